"""evaluate() finds the inputs that it is not given among its caller's variables."""

import weakref

import numpy as np
import pytest

import kerna

a, b = 100, 10


@pytest.mark.parametrize("evaluate", [kerna.evaluate, kerna.Context().evaluate], ids=["module", "context"])
def test_arguments_win_over_locals_and_locals_over_globals(evaluate):
    a = np.arange(3)
    assert evaluate("a * b + 1").tolist() == [1, 11, 21]
    assert evaluate("a * b + 1", b=2).tolist() == [1, 3, 5]
    assert evaluate("a * b + 1", 2) == 21
    assert evaluate("a * b + 1", out=a) is a
    assert a.tolist() == [1, 11, 21]


def test_dicts_take_the_place_of_scopes():
    a = 1
    assert kerna.evaluate("a + b", local_dict={"a": 2}) == 12
    assert kerna.evaluate("a + b", local_dict={}) == 110
    assert kerna.evaluate("a + b", global_dict={"a": 5, "b": 3}) == a + 3


def test_a_name_that_is_nowhere():
    for name in ("nowhere", "print"):
        with pytest.raises(TypeError, match=f"'{name}' is missing.*variable"):
            kerna.evaluate(f"a + {name}")


def test_a_dict_by_position_points_to_local_dict():
    for text in ("p + 1", "p + q"):
        with pytest.raises(TypeError, match="local_dict="):
            kerna.evaluate(text, {"p": 1, "q": 2})


def test_names_are_normalized():
    micro = "\N{MICRO SIGN}"
    assert kerna.evaluate(f"{micro} + a", **{micro: 1}) == 101


def test_other_scopes():
    class Body:
        a = 1
        total = kerna.evaluate("a + b")

    assert (Body.a, Body.total) == (1, 11)
    assert [kerna.evaluate("a + b") for a in range(2)] == [10, 11]
    script = {"kerna": kerna}
    exec("x = 2; y = kerna.evaluate('x * x')", script)
    assert (script["x"], script["y"]) == (2, 4)


def test_the_callers_variables_are_left_as_they_were():
    def deletes():
        x = np.ones(3)
        reference = weakref.ref(x)
        kerna.evaluate("x + 1")
        del x
        return reference()

    def keeps_locals(x):
        variables = locals()
        kerna.evaluate("x + 1")
        return variables["x"]

    assert deletes() is None
    assert keeps_locals(4) == 4


def test_programs_are_reused():
    context = kerna.Context()
    assert [context.evaluate("a * b") for a in range(3)] == [0, 10, 20]
    assert context.stats()["plans"] == 1
