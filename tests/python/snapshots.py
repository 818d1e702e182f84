"""Compares all that can be seen of two runs of a function: results, arguments, output and exceptions."""

import contextlib
import io
import itertools
import re

import numpy as np

NUMPY_SCALARS = {bool: np.bool_, int: np.integer, float: np.floating}


class Snapshot:
    """All that can be seen from some named objects at one moment, by path."""

    def __init__(self, roots):
        self.types, self.facts, self.values = {}, {}, {}
        first_paths, arrays = {}, {}
        pending = list(roots.items())
        for path, value in pending:
            # Not isinstance, which a stand-in for an array could fool.
            kind = self.types[path] = type(value)
            if issubclass(kind, np.ndarray | list | dict):
                # Holding the object keeps its id from being reused.
                first, _ = first_paths.setdefault(id(value), (path, value))
                if first != path:
                    self.facts[path] = f"the same object as {first}"
                    continue
            if issubclass(kind, np.ndarray):
                arrays[path] = np.asarray(value)
            pending.extend((path + step, part) for step, part in self._record(path, kind, value))
        self.overlaps = {
            pair for pair in itertools.combinations(arrays, 2) if np.shares_memory(*map(arrays.get, pair))
        }

    def _record(self, path, kind, value):
        """Returns the parts of the value."""
        if issubclass(kind, np.ndarray):
            self.facts[path] = value.dtype, value.shape, "writable" if value.flags.writeable else "read-only"
            if kind is np.ma.MaskedArray:
                return [(".mask", np.ma.getmaskarray(value).copy()), (".filled()", value.filled(0).copy())]
            if value.dtype == object:
                return [(".tolist()", value.tolist())]
            self.values[path] = np.array(value)
        elif issubclass(kind, np.number | np.bool_ | int | float):
            self.values[path] = np.array(value)
        elif issubclass(kind, list | tuple):
            self.facts[path] = len(value)
            return [(f"[{index}]", item) for index, item in enumerate(value)]
        elif issubclass(kind, dict):
            self.facts[path] = list(value)
            return [(f"[{key!r}]", item) for key, item in value.items()]
        elif kind is np.random.Generator:
            self.facts[path] = value.bit_generator.state
        elif hasattr(value, "__dict__") and not issubclass(kind, type):
            return [(".__dict__", vars(value))]
        else:
            self.facts[path] = repr(value)
        return []

    def assert_matches(self, expected, when):
        for path, kind in expected.types.items():
            where, found = f"{when}: {path}", self.types.get(path)
            may_be_numpy = path.startswith("results") and kind in NUMPY_SCALARS
            assert found is kind or (may_be_numpy and issubclass(found, NUMPY_SCALARS[kind])), where
            assert self.facts.get(path) == expected.facts.get(path), where
            if path in expected.values:
                assert_close(self.values[path], expected.values[path], where)
        assert self.overlaps == expected.overlaps, f"{when}: which arrays share memory"


def assert_close(actual, expected, where):
    if expected.dtype.kind in "fc":
        np.testing.assert_allclose(actual, expected, rtol=16 * np.finfo(expected.dtype).eps, err_msg=where)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=where)


def observe_call(function, arguments, state, results):
    """Earlier results stay in `results`, so that a later call cannot change or reuse them unseen."""
    raised = None
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            results.append(function(*arguments))
        except Exception as error:
            raised = error
    # A zero may have either sign, which also moves the columns of a printed array.
    printed = re.findall(r"[][(),]|[^][(),\s]+", re.sub(r"-(0\.0*)(?!\d)", r"\1", output.getvalue()))
    roots = {"raised": type(raised), "printed": " ".join(printed), **state(), "results": results}
    return Snapshot(roots), raised


def assert_same_calls(actual, expected):
    for call, ((seen, raised), (wanted, plainly_raised)) in enumerate(zip(actual, expected, strict=True), 1):
        if raised is not None and type(raised) is not type(plainly_raised):
            raise AssertionError(f"call {call}: the plain function raises {plainly_raised!r}") from raised
        seen.assert_matches(wanted, f"call {call}")
