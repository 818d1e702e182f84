"""Bundles serve scans, scatters, overlapping assignments and pads."""

import numpy as np
import pytest

import kerna
from command import needs_command, succeed
from contexts import TARGETS
from reference import assert_same

pytestmark = needs_command


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("cumsum(t, axis=1)", "running sum"),
        ("cumsum(t)", ":parts"),
        ("t[i[:9]] = v[:9]; t", ":checked"),
        ("t[i] = v; t", ":keys"),
        ("add.at(t, i, v); t", ":errors"),
        ("bincount(i % 10, v[:, 0], 10)", "sum of itself"),
        ("t[1:-1] = t[2:] + t[:-2]; t", ":aside"),
        ("pad(t, 2, 'reflect') * 2", "interior"),
    ],
)
def test_a_bundle_serves(source, shown, rng):
    arrays = {
        "t": rng.random((100_000, 8), np.float32),
        "i": rng.integers(0, 100_000, 40_000),
        "v": rng.random((40_000, 8), np.float32),
    }

    def run(context):
        program = context.compile(source)
        inputs = {name: arrays[name].copy() for name in program.input_names}
        out = inputs["t"] if program.output_names == ("t",) else None
        return program, inputs, out, program(**inputs, out=out)

    program, inputs, out, expected = run(kerna.Context(target=TARGETS[-1], record="calls.jsonl"))
    assert shown in program.dump(**inputs, out=out)
    succeed("precompile", "calls.jsonl", "-o", "calls.kerna", "--target", TARGETS[-1])
    shipped = kerna.Context(bundles="calls.kerna", jit=False)
    assert_same(run(shipped)[-1], expected)
    assert shipped.stats()["fallbacks"] == 0
