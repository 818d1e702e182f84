"""A program with its operands, which can be planned, or run and checked."""

import re


class Call:
    """A subclass sets these, and defines check_results:

    statements  a list of assignments
    results     a list of expressions
    inputs      a dict of operands
    out         a list with an array or None for each result. It may hold inputs, so a call runs only once.
    """

    @property
    def source(self):
        return "; ".join([*self.statements, "".join(f"{result}, " for result in self.results)])

    def __str__(self):
        return self.source

    def arguments(self, context):
        program = context.compile(self.source)
        return program, [self.inputs[name] for name in program.input_names]

    def plan(self, context):
        program, inputs = self.arguments(context)
        return program.dump(*inputs, out=tuple(self.out))

    def check(self, context):
        print(self, flush=True)  # pytest shows it when the test fails
        program, inputs = self.arguments(context)
        self.check_results(program(*inputs, out=tuple(self.out)))


def renamed(text):
    """Variables are a letter and perhaps a number."""
    return re.sub(r"\b[a-z]\d*\b", r"other_\g<0>", text)


class JoinedCall(Call):
    """Two calls as one program."""

    def __init__(self, first, second):
        self.first, self.second = first, second
        self.statements = [*first.statements, *map(renamed, second.statements)]
        self.results = [*first.results, *map(renamed, second.results)]
        self.inputs = first.inputs | {renamed(name): x for name, x in second.inputs.items()}
        self.out = [*first.out, *second.out]

    def __str__(self):
        return f"{self.first}\njoined with\n{self.second}"

    def check_results(self, results):
        self.first.check_results(results[: len(self.first.results)])
        self.second.check_results(results[len(self.first.results) :])
