"""A long program holds about as much memory as NumPy does when it runs the same text line by line."""

import re
import tracemalloc

import numpy as np
import pytest

from contexts import TARGETS, context_for
from reference import numpy_evaluate

LINES = 40
SIDE = 500


def repeat(line, last):
    return "".join(line.format(k=k + 1) + "\n" for k in range(LINES)) + last


def listed(name):
    return ", ".join(f"{name}{k + 1}" for k in range(LINES))


PROGRAMS = {
    "shares of a total": repeat("e = exp(x * 0.0{k}); s = s + e / sum(e)", "s"),
    "shares of a row": repeat("e = exp(x * 0.0{k}); s = e / sum(e, axis=1, keepdims=True) + s", "s"),
    "shares of a column": repeat("e = exp(x * 0.0{k}); s = s + e / sum(e, axis=0)", "s"),
    "indexed shares": repeat("e = exp(x * 0.0{k}); s = e / sum(e, axis=1, keepdims=True) + s", "s[i[:240]]"),
    "transposes": repeat("e = exp(x * 0.0{k}); s = s + e + e.T", "s"),
    "products": repeat("s = s + (x[:, :4] + {k}) @ x[:4]", "s"),
    "rotations": repeat("s = s + concatenate([x[{k}:], x[:{k}]])", "s"),
    "reshapes": repeat("s = s + reshape(reshape((x * {k}).T, -1), x.shape)", "s"),
    "growing joins": repeat("x = concatenate([x[1:] + x[:-1], x[:2] * 2])", "x"),
    "shrinking values": repeat("x = tanh(x[1:] + x[:-1])", "x"),
    "lasting totals": repeat("x = tanh(x + x[::-1]); m{k} = sum(x)", f"stack([{listed('m')}])"),
    "small outputs": repeat("e = exp(x * 0.0{k}); m{k} = (e / sum(e))[:2] * 2", listed("m")),
    "an indexed value with two uses": "e = exp(x); (e / (1 + e))[i][:, i[:3]]",
    "pairs that share an index": "x[many, many] + x[many[::-1], many] + x[many, many[::-1]]",
    "pairs of a computed value": "e = exp(x); e[many, many] * e[many[::-1], many]",
    "a chain of pairs": repeat("many = t[many, many[::-1]]", "many"),
    "pairs with long indices": f"x[many{' * 1' * 22}, many{' + 0' * 22}]",
}


@pytest.mark.parametrize("mode", [TARGETS[-1], "general"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_temporaries_are_near_numpys(name, mode, rng):
    program = context_for(mode).compile(PROGRAMS[name])
    operands = {
        "x": rng.random((SIDE, SIDE)),
        "s": rng.random((SIDE, SIDE)),
        "t": rng.integers(0, SIDE, (SIDE, SIDE)),
        "i": rng.integers(0, SIDE, SIDE),
        "many": rng.integers(0, SIDE, 100_000),
    }
    inputs = {name: operands[name] for name in program.input_names}
    tracemalloc.start()
    expected = numpy_evaluate(PROGRAMS[name], **inputs)
    numpy_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    temporary_bytes = int(re.search(r"temporaries: (\d+)", program.dump(**inputs))[1])
    assert temporary_bytes <= 2 * numpy_bytes
    np.testing.assert_allclose(program(**inputs), expected, rtol=1e-10)
