"""A call of a random dense program, with guard pages around every operand."""

import numpy as np

from calls import Call
from guarded import Guarded
from operands import Layout
from reference import assert_same, assert_within


def output_for(case, value, free_inputs):
    """An input to overwrite, or else a new array: in NumPy's layout for the result, or in any."""
    shape, dtype = value.array.shape, value.array.dtype.newbyteorder("=")
    for name, guarded in free_inputs.items():
        fits = (guarded.array.shape, guarded.array.dtype) == (shape, dtype) and 0 not in guarded.layout.steps
        if fits and case.rng.random() < 0.25:
            return free_inputs.pop(name)
    order = sorted(range(len(shape)), key=lambda axis: -abs(value.array.strides[axis]))
    usual = Layout(tuple(order), (1,) * len(shape))
    layout = usual if case.rng.random() < 0.7 else case.layout_for(shape, dtype, writable=True)
    return Guarded(shape, dtype, layout, at_end=case.rng.random() < 0.7)


def check_value(actual, value):
    if value.error is not None:
        assert_within(actual, value.array, value.error)
    elif not np.array_equal(actual, value.array):
        assert_same(actual.astype(actual.dtype.newbyteorder("=")), value.array, signed_zeros=False)


class SizedCall(Call):
    def __init__(self, case):
        self.case = case
        free_inputs = dict(case.inputs)
        self.outputs = [output_for(case, value, free_inputs) for value in case.outputs]
        if len(free_inputs) < len(case.inputs):
            for value in case.outputs:
                value.array = value.array.copy("K")  # it may be a view of an input that is overwritten
        for guarded in free_inputs.values():
            guarded.forbid_writes()
        self.statements, self.results = case.statements, [value.name for value in case.outputs]
        self.inputs = {name: guarded.array for name, guarded in case.inputs.items()}
        self.out = [guarded.array for guarded in self.outputs]

    def __str__(self):
        inputs = self.case.inputs
        lines = [f"{name}: {x.array.dtype}{x.array.shape} {x.layout}" for name, x in inputs.items()]
        for name, guarded in zip(self.results, self.outputs, strict=True):
            lines.append(f"{name}: {'in place' if guarded in inputs.values() else guarded.layout}")
        return "\n".join([self.source, *lines])

    def check_results(self, results):
        for result, value, guarded in zip(results, self.case.outputs, self.outputs, strict=True):
            check_value(result, value)
            guarded.assert_only_elements_were_written()
