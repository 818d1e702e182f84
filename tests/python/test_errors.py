"""Bad input raises what NumPy would, with a message that names the cause."""

import numpy as np
import pytest
from numpy.exceptions import AxisError

import kerna

A = np.ones((2, 3), np.float32)


def assert_raises(kind, words, function, *args, **kwargs):
    with pytest.raises(kind) as caught:
        function(*args, **kwargs)
    for word in words:
        assert word in str(caught.value)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("", []),
        ("# only a comment", []),
        ("a +", ["line 1"]),
        ("b = a\nb + * 2", ["line 2, column 5"]),
        ("b = a\r\nb $ 2", ["line 2, column 3", "$"]),
        ("größe + ?", ["column 9"]),
        ("(a + b", ["("]),
        ("a + b)", [")"]),
        ("a b", ["column 3"]),
        ("a\0b", ["column 2"]),
        ("1.2.3", ["line 1"]),
        ("frobnicate(a)", ["frobnicate"]),
        ("a.frobnicate()", ["frobnicate"]),
        ("out + 1", ["out"]),
        ("a and b", ["&"]),
        ("a or b", ["|"]),
        ("not a", ["~"]),
        ("0 < a < 1", ["&"]),
    ],
)
def test_syntax_errors(source, words):
    assert_raises(SyntaxError, words, kerna.compile, source)


@pytest.mark.parametrize(
    ("source", "word"),
    [
        ("a.argsort()", "argsort"),
        ("put(a, 0, 1)", "put"),
        ("np.median(a)", "median"),
        ("sort(a)", "sort"),
        ("argsort(a)", "argsort"),
        ("a * 2j", "complex"),
        ("astype(a, np.complex64)", "complex"),
        ("a[a > 0]", "mask"),
    ],
)
def test_refusals_are_by_name(source, word):
    assert_raises(NotImplementedError, [word], kerna.evaluate, source, A)


@pytest.mark.parametrize(
    ("source", "kind", "words"),
    [
        ("b = a.T\na + b", ValueError, ["(2, 3)", "(3, 2)", "line 2"]),
        ("a @ a", ValueError, ["(2, 3)"]),
        ("a @ 2", ValueError, []),
        ("a.reshape(4, -1)", ValueError, ["(2, 3)"]),
        ("a.reshape(-1, -1)", ValueError, ["-1"]),
        ("broadcast_to(a, (4, 3))", ValueError, ["(2, 3)", "(4, 3)"]),
        ("sum_to(a, a.T)", ValueError, ["(2, 3)", "(3, 2)"]),
        ("squeeze(a, 0)", ValueError, ["squeeze"]),
        ("transpose(a, (0, 0))", ValueError, []),
        ("sum(a, axis=(0, -2))", ValueError, []),
        ("a[::0]", ValueError, ["step"]),
        ("argmax(a[:0])", ValueError, ["argmax"]),
        ("sum(a, axis=2)", AxisError, ["axis 2"]),
        ("swapaxes(a, 0, -3)", AxisError, ["axis -3"]),
        ("expand_dims(a, 3)", AxisError, ["axis 3"]),
        ("a[2]", IndexError, ["2"]),
        ("a[0, -4]", IndexError, ["-4", "3"]),
        ("a[0, 0, 0]", IndexError, ["too many"]),
        ("a[..., ...]", IndexError, []),
        ("a.shape[2]", IndexError, ["2"]),
        ("a << 1", TypeError, ["float32"]),
        ("~a", TypeError, ["float32"]),
        ("(a > 0) - (a > 1)", TypeError, ["bool"]),
        ("exp(a, a, a)", TypeError, ["exp"]),
        ("where(a)", TypeError, ["where"]),
        ("sum(a, axes=0)", TypeError, ["axes"]),
        ("sum(a, axis=0.5)", TypeError, ["axis"]),
        ("argmax(a, axis=(0, 1))", TypeError, ["axis"]),
        ("a + None", TypeError, ["None"]),
        ("len(sum(a))", TypeError, ["len"]),
        ("uint8(a) + -1", OverflowError, ["-1", "uint8"]),
        ("int32(a) ** -1", ValueError, ["negative"]),
        ("broadcast_to(a, (10**14, 2, 3)) + 1", MemoryError, []),
    ],
)
def test_errors_that_depend_on_the_operands(source, kind, words):
    assert_raises(kind, words, kerna.evaluate, source, A)


def test_a_bare_second_argument_of_max_names_both_meanings():
    assert_raises((SyntaxError, TypeError), ["axis", "maximum"], kerna.evaluate, "max(a, 0)", A)


def test_limits_are_named():
    assert_raises(ValueError, ["32"], kerna.evaluate, "a + 1", np.ones((1,) * 33))
    assert_raises(ValueError, ["32"], kerna.evaluate, "a[None]", np.ones((1,) * 32))
    assert_raises(ValueError, ["64 MiB"], kerna.compile, "a" + " " * 2**26)
    assert_raises(ValueError, ["nest"], kerna.compile, "(" * 1001 + "a" + ")" * 1001)
    assert_raises(ValueError, ["nest"], kerna.compile, "-" * 100_000 + "a")
    assert_raises(ValueError, [], kerna.evaluate, "broadcast_to(a, (2**40, 2**40, 2, 3)) + 1", A)
    assert kerna.evaluate("(" * 990 + "a" + " + 1)" * 990, 0) == 990


@pytest.mark.parametrize(
    ("args", "kwargs", "words"),
    [
        ([A], {}, ["'b' is missing", "('a', 'b')"]),
        ([A, A, A], {}, ["3 given and 2 needed"]),
        ([A, A], {"a": A}, ["'a' is given twice"]),
        ([A, A], {"c": A}, ["no input 'c'"]),
        ([A], {"b\0": A}, ["no input"]),
        ([A, None], {}, ["'b'", "NoneType"]),
        ([A, "text"], {}, ["'b'", "<U4"]),
        ([A, 1j], {}, ["'b'", "complex128"]),
        ([A, A.astype(object)], {}, ["'b'", "object"]),
        ([A, A.astype(np.longdouble)], {}, ["'b'"]),
        ([A, np.ma.masked_array(A)], {}, ["'b'", "masked"]),
        ([A, A], {"out": [0]}, ["list"]),
        ([A, A], {"out": np.empty((2, 3), int)}, ["float32", "int64"]),
    ],
)
def test_wrong_arguments(args, kwargs, words):
    assert_raises(TypeError, words, kerna.compile("a + b"), *args, **kwargs)


def test_values_that_cannot_be_operands():
    assert_raises(ValueError, ["'a'"], kerna.evaluate, "a", [[1], [2, 3]])
    assert_raises(OverflowError, ["'a'", "64 bits"], kerna.evaluate, "a", 2**64)
    assert_raises(TypeError, ["bytes"], kerna.compile, b"a")
    assert_raises(TypeError, ["list"], kerna.evaluate, ["a"])


def test_refused_outputs_stay_unwritten():
    program = kerna.compile("a + 1, a * 2")
    good, memory = np.zeros((2, 3), np.float32), np.zeros(6, np.float32)
    for bad, words in [
        (np.zeros((3, 2), np.float32), ["(2, 3)", "(3, 2)"]),
        (np.zeros((1, 2, 3), np.float32), ["(1, 2, 3)"]),
        (np.broadcast_to(memory.reshape(2, 3), (2, 3)), ["read-only"]),
        (np.ndarray((2, 3), np.float32, memory, strides=(4, 4)), ["overlap"]),
        (good[::-1], ["overlap"]),
    ]:
        assert_raises(ValueError, words, program, A, out=(good, bad))
        assert not good.any()
        assert not bad.any()
    assert_raises(TypeError, ["tuple"], program, A, out=good)
    assert_raises(ValueError, ["1 given and 2 needed"], program, A, out=(good,))


def test_bad_settings():
    assert_raises(ValueError, ["pentium", "x86-64-v3"], kerna.Context, target="pentium")
    assert_raises(ValueError, ["best", "general"], kerna.Context, plan="best")
    assert_raises(ValueError, ["threads", "0"], kerna.Context, threads=0)
    assert_raises(ValueError, ["-1"], kerna.Context, pool_bytes=-1)
    assert_raises(ValueError, ["threads"], kerna.set_threads, -1)
    assert_raises(TypeError, ["float"], kerna.set_threads, 1.5)
    assert_raises(ValueError, ["'llvm'", "'ir'"], kerna.compile("a").dump, A, stage="llvm")


@pytest.mark.parametrize(
    "source", ["a.astype('{}')", "pad(a, 1, '{}')", "take(a, [0], mode='{}')", "a + '{}'"]
)
def test_a_message_quotes_a_string_without_its_control_characters(source):
    with pytest.raises((TypeError, ValueError), match=r"the string 'f\?\[2J'"):
        kerna.evaluate(source.format("f\x1b[2J"), a=np.ones(2))
