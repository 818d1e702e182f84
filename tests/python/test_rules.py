"""The planner's optional rules, on random programs with the thresholds shrunk. Each rule must be seen to fire
alone and with each other rule, in a call whose plan is proved and whose results are right.

Planning is far cheaper than compiling. So these tests plan thousands of calls, and run the few that show
something new. For a long run with random thresholds: KERNA_TEST_CASES=5000 pytest tests/python/test_rules.py
"""

import functools
import itertools
import os
import re
from pathlib import Path

import numpy as np
import pytest

from calls import JoinedCall
from contexts import SHRUNK, TARGETS, THREAD_COUNTS, context_for, tuned_context
from sized_calls import SizedCall
from sized_programs import RowProgram, SizedProgram
from sparse_calls import SparseCall
from update_programs import StencilProgram, UpdateCall, UpdateProgram

TUNING = Path(__file__).parents[2] / "src" / "tuning"
RULES = re.findall(r'ROW\(\w+, "(\w+)"\)', (TUNING / "rules.h").read_text())

# Every rule can fire on this one.
TARGET = "x86-64-v3"
needs_target = pytest.mark.skipif(TARGET not in TARGETS, reason=f"this CPU does not run {TARGET}")

MOST_SEEDS = 40_000
FIRST, COUNT = int(os.environ.get("KERNA_TEST_FIRST", "0")), int(os.environ.get("KERNA_TEST_CASES", "90"))

# The rules that must be on before a rule has anything to work with
NEEDS = {
    "panel": ["share_tiles"],
    "halos": ["share_tiles"],
    "pack_factors": ["product_axes"],
    "register_block": ["product_axes"],
    "product_tiles": ["product_axes", "register_block"],
    "unroll_inner_axis": ["lanes_across_rows"],
    "pack_lanes": ["lanes_across_rows", "unroll_inner_axis"],
    "overrun_rows": ["vectors"],
    "reuse_shuffles": ["lanes_across_rows", "unroll_inner_axis"],
    "prefetch_tile": ["share_tiles", "tiles"],
}

# These never fire in a kernel over a sparse matrix's rows.
DENSE_RULES = [
    "split_reduction", "panel", "join_axes", "lanes_across_picks", "unroll_inner_axis", "pack_lanes",
    "unroll_interleaved", "tiles", "reuse_shuffles", "read_streams", "prefetch_tile", "kept_axis_inside",
    "interior", "halos",
]  # fmt: skip
# These fire only on a product, whose stage takes none of the rules for other loops.
PRODUCT_RULES = ["product_axes", "pack_factors", "register_block", "product_tiles"]
# These can fire in a scatter's kernel.
SCATTER_RULES = ["frugal_order", "vectors", "prefetch_picks", "prefetch_ahead"]


def pairs_with(rule, others):
    return {frozenset([rule, other]) for other in others if other != rule}


# Two rules must fire in one kernel, except for these pairs, which must fire in one plan.
IN_ONE_PLAN = {
    # These apply to a whole plan.
    *pairs_with("frugal_order", RULES),
    *pairs_with("recompute", RULES),
    *(pair for rule in PRODUCT_RULES for pair in pairs_with(rule, set(RULES) - set(PRODUCT_RULES))),
    # It applies to a kernel over a sparse matrix's rows, whose lanes run along the entries.
    *pairs_with("overrun_rows", [*DENSE_RULES, "bound_totals"]),
    # It applies to a scatter, which is a kernel of its own.
    *pairs_with("reuse_row_values", set(RULES) - set(SCATTER_RULES)),
    # One is for kernels that read their tiles again, and the other for those that do not.
    frozenset(["prefetch_tile", "read_streams"]),
    # One stream is settled sooner than several.
    frozenset(["stop_early", "read_streams"]),
}


# Random programs hardly ever fire these together, so they have a test of their own.
RARE_PAIR = frozenset(["in_place", "lanes_across_picks"])


def random_call(seed):
    """Its operands have a few KiB."""
    if seed % 4 == 3:
        rng = np.random.default_rng(seed)
        kind = StencilProgram if seed % 16 == 3 else UpdateProgram
        return UpdateCall(kind(rng, int(256 * 16 ** rng.random())))
    seed -= seed // 4
    rng = np.random.default_rng(seed)
    if seed % 3 == 0:
        return SparseCall(rng, most_entries=600)
    kind = SizedProgram if seed % 3 == 1 else RowProgram
    return SizedCall(kind(rng, int(1024 * 16 ** rng.random()), most_bytes=2**18))


def rules_in(text):
    return {rule for line in re.findall(r"rules: (.*)", text) for rule in line.split()}


def pairs_in(text):
    return set(map(frozenset, itertools.combinations(rules_in(text), 2)))


def pairs_shown_by(plan):
    in_kernels = set().union(*map(pairs_in, plan.split("\nwave ")))
    return in_kernels | (pairs_in(plan) & IN_ONE_PLAN)


def check(call, context):
    call.check(context)
    assert context.stats()["unproved"] == 0


@functools.cache
def fired_rules(seed):
    return rules_in(random_call(seed).plan(context_for(TARGET, SHRUNK)))


def seeds_that_fire(rule, count):
    return itertools.islice((seed for seed in range(MOST_SEEDS) if rule in fired_rules(seed)), count)


@needs_target
@pytest.mark.parametrize("rule", RULES)
def test_each_rule_fires_alone(rule):
    allowed = [rule, *NEEDS.get(rule, [])]
    settings = "".join(f", {name}=on" for name in allowed)
    context = tuned_context(f"{SHRUNK}, rules=off{settings}", target=TARGET)
    for seed in seeds_that_fire(rule, 30):
        fired = rules_in(random_call(seed).plan(context))
        assert fired <= set(allowed)
        if rule in fired:
            return check(random_call(seed), context)
    pytest.fail(f"{rule} has not fired. If it needs other rules, list them in NEEDS.")


@needs_target
def test_each_rule_fires_with_each_other(capsys):
    context = context_for(TARGET, SHRUNK)
    unseen = set(map(frozenset, itertools.combinations(RULES, 2))) - {RARE_PAIR}

    def check_if_new(call):
        shown = pairs_shown_by(call.plan(context))
        if shown & unseen:
            check(call, context)
            unseen.difference_update(shown)

    for seed in range(MOST_SEEDS):
        if unseen <= IN_ONE_PLAN:
            break
        check_if_new(random_call(seed))
    for pair in sorted(unseen & IN_ONE_PLAN, key=sorted):
        for seeds in itertools.product(*(seeds_that_fire(rule, 8) for rule in sorted(pair))):
            if pair in unseen:
                check_if_new(JoinedCall(*map(random_call, seeds)))
    capsys.readouterr()  # The programs that passed say nothing about a missing pair.
    assert sorted(map(sorted, unseen)) == [], (
        "these pairs never fired together. If they cannot share a kernel, see DENSE_RULES and IN_ONE_PLAN. "
        "Otherwise add a program that fires both to sized_programs.py."
    )


@needs_target
def test_an_update_in_place_runs_its_lanes_across_picked_rows():
    rng = np.random.default_rng(0)
    u, table, i = rng.random((301, 4)), rng.random((50, 3)), rng.integers(0, 50, 301)
    expected = np.column_stack([u[:, :3] + table[i], u[:, 3]])
    program = context_for(TARGET, SHRUNK).compile("u[:, :3] += table[i]; u")
    assert RARE_PAIR in pairs_shown_by(program.dump(u, table, i, out=u))
    np.testing.assert_array_equal(program(u, table, i, out=u), expected)


def threshold_ranges():
    text = (TUNING / "thresholds.h").read_text().replace("KN_VAST)", "KN_MIB(1024))")
    text = re.sub(r"KN_(KIB|MIB)\((\d+)\)", lambda m: str(int(m[2]) << {"KIB": 10, "MIB": 20}[m[1]]), text)
    rows = re.findall(r"ROW\((\w+), (\d+), (\d+), (\d+)\)", text)
    assert len(rows) == text.count("    ROW(")
    return {name: (int(least), min(int(most), 4 * int(usual))) for name, usual, least, most in rows}


def random_settings(rng):
    """Some thresholds take any value that they may, the least one most often, and some rules are off."""
    settings = [SHRUNK]
    for name, (least, most) in threshold_ranges().items():
        if rng.random() < 0.3:
            settings.append(f"{name}={least + int((most - least + 1) ** max(rng.uniform(-0.3, 1), 0)) - 1}")
    chance = rng.choice([0, 0.1, 0.5])
    return ", ".join(settings + [f"{rule}=off" for rule in RULES if rng.random() < chance])


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_any_tuning_gives_right_results(seed):
    rng = np.random.default_rng([seed, 1])
    settings, target = random_settings(rng), rng.choice(TARGETS)
    print(f"seed {seed}, {target}, KERNA_TUNING={settings}")
    plan = "general" if rng.random() < 0.1 else "specialized"
    context = tuned_context(settings, target=target, plan=plan, threads=rng.choice(THREAD_COUNTS))
    check(random_call(seed), context)
