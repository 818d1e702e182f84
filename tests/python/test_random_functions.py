"""Random functions with effects, under each tier of jit, against their plain selves.

For a long run: KERNA_TEST_CASES=2000 pytest tests/python/test_random_functions.py
"""

import copy
import functools
import os

import pytest

from effect_programs import CALLS, RandomFunction, World
from snapshots import assert_same_calls, observe_call
from tiers import WAYS

FIRST, COUNT = int(os.environ.get("KERNA_TEST_FIRST", "0")), int(os.environ.get("KERNA_TEST_CASES", "60"))


def plain(function):
    return function


def calls_in_a_world(case, decorator):
    world, results = World(case.seed), []
    function = world.define(case.source)
    decorated = decorator(function)
    for _ in range(CALLS):
        arguments = world.arguments_for(function)
        yield observe_call(decorated, arguments, lambda: world.arguments | world.variables(), results)
        world.change()


random_function = functools.cache(RandomFunction)


def check_seed(seed, decorator):
    case = random_function(seed)
    print(f"seed {seed}, {case.kind}\n{case.source}")
    assert_same_calls(calls_in_a_world(case, decorator), calls_in_a_world(case, plain))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_a_random_function_does_what_its_plain_self_does(seed, way):
    check_seed(seed, WAYS[way])


def copying_arguments(function):
    return lambda *arguments: function(*copy.deepcopy(arguments))


def copying_results(function):
    return lambda *arguments: copy.deepcopy(function(*arguments))


def calling_twice(function):
    return lambda *arguments: (function(*arguments), function(*arguments))[1]


@pytest.mark.parametrize("wrong", [copying_arguments, copying_results, calling_twice])
def test_a_wrong_decorator_is_noticed(wrong):
    with pytest.raises(AssertionError):
        for seed in range(30):
            check_seed(seed, wrong)
