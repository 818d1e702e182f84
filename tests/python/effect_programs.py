"""Random Python functions with effects, as source text, and the worlds that they are called in.

Every value is a small whole number, so results are exact in any order and no branch sits on a rounding edge.
The generator keeps to that by running each candidate statement, and dropping those that fail or grow too far.
"""

import contextlib
import io
import math
import re
import textwrap
import warnings

import numpy as np

CALLS = 3
LARGEST_VALUE = 100
LARGEST_PRODUCT = 100_000  # in elements
PARAMETERS = ("a", "b", "p", "q", "idx", "k", "box", "log", "rng")

PRELUDE = """
def same(x):
    return x

def bump(x, by=1):
    x += by
    return x

def split(x):
    return x[1:], x[:-1], x * 2

def combine(*arrays, scale=1):
    return arrays[0] * scale - arrays[-1]

def write_then_fail(x):
    x[0] = 2
    raise KeyError
"""


class Box:
    """An object with attributes."""

    def step(self):
        self.u = (self.u + self.k) % 5
        return self.u


class World:
    """A function's arguments and globals. Worlds of one seed are equal, and change alike between calls.

    a, b, G and box.u are vectors; p, q, H and box.w are matrices with rows as long as those.
    """

    def __init__(self, seed):
        self._random = np.random.default_rng([seed, 0])
        # Large worlds reach the usual size threshold. Their sums would round in float32.
        self._is_large = self._random.random() < 0.1
        self.dtypes = ["int64", "float64", "float64", "int32", *([] if self._is_large else ["float32"])]
        self.box = Box()
        self.arguments = {"box": self.box, "log": [], "rng": np.random.default_rng(1)}
        self.globals = {"np": np, "LOG": [], "RNG": np.random.default_rng(2)}
        exec(PRELUDE, self.globals)
        self._resize()
        self._change_numbers()

    def define(self, source):
        exec(source, self.globals)
        return self.globals.pop("function")

    def arguments_for(self, function):
        code = function.__code__
        return [self.arguments[name] for name in code.co_varnames[: code.co_argcount]]

    def variables(self):
        """The globals that are data."""
        return {name: value for name, value in self.globals.items() if name.isupper() and name.isidentifier()}

    def change(self):
        """Mostly keeps the shapes and dtypes, so that a cached program is a candidate for the next call."""
        changes = [self._overwrite] * 4 + [self._rebind] * 3 + [self._change_numbers] * 2
        changes += [self._alias, self._alias, self._resize]
        for _ in range(self._random.integers(1, 3)):
            self._pick(changes)()

    def _pick(self, options):
        return options[self._random.integers(len(options))]

    def _array(self, shape, dtype=None):
        return self._random.integers(-3, 7, shape).astype(dtype or self._pick(self.dtypes))

    def _places(self):
        names = [(self.arguments, "abpq"), (self.globals, "GH"), (vars(self.box), "uw")]
        return [(holder, name) for holder, letters in names for name in letters]

    def _resize(self):
        rows, columns = (int(n) for n in self._random.integers([2, 4], [6, 13]))
        columns += 20_000 * self._is_large
        self._shape = rows, columns
        usual = self._pick(self.dtypes)
        for holder, name in self._places():
            shape = self._shape if name in "pqHw" else columns
            holder[name] = self._array(shape, self._pick([usual, usual, None]))
        if self._random.random() < 0.2:
            self.arguments["q"] = np.asfortranarray(self.arguments["q"])
        self.arguments["idx"] = self._random.integers(-2, 2, 5)
        for _ in range(self._pick([0, 0, 1, 2])):
            self._alias()

    def _alias(self):
        given, longer = self.arguments, self._array(self._shape[1] + 1, self.arguments["a"].dtype)
        holder, aliases = self._pick(
            [
                (given, {"b": given["a"]}),
                (given, {"b": given["a"][::-1]}),
                (given, {"a": longer[1:], "b": longer[:-1]}),
                (given, {"a": given["p"][1]}),
                (given, {"q": given["p"]}),
                (given, {"q": given["p"][::-1]}),
                (given, {"a": self.globals["G"]}),
                (given, {"b": self.globals["H"][0]}),
                (given, {"p": self.box.w}),
                (vars(self.box), {"u": given["a"]}),
            ]
        )
        holder.update(aliases)

    def _overwrite(self):
        for holder, name in self._places():
            if self._random.random() < 0.6:
                holder[name][...] = self._array(holder[name].shape)
        self.arguments["idx"][:] = self._random.integers(-2, 2, 5)

    def _rebind(self):
        for holder, name in self._places():
            if self._random.random() < 0.5:
                holder[name] = self._array(holder[name].shape, holder[name].dtype)

    def _change_numbers(self):
        numbers = [0, 1, 2, 2, 3, -1, 1.0, 2.0]
        self.arguments["k"], self.globals["K"], self.box.k = (self._pick(numbers) for _ in range(3))


# The fields of these templates are the methods of Fields. Within a template, each keeps one value.

ELEMENTWISE = [
    *("{x} + {y}", "{x} - {y}", "{x} * {y}", "{x} * {s}", "{s} - {x}", "{x} + {c}", "-{x}", "abs({x})"),
    *("{x} * {y} + {z}", "{x} // 2", "{x} % 3", "{x} ** 2", "{x} * 4 / 2", "np.sign({x})", "{x} * ({m})"),
    *("np.maximum({x}, {y})", "np.minimum({x}, {s})", "np.subtract({x}, {y})", "np.clip({x}, -1, 4)"),
    *("np.where({m}, {x}, {y})", "np.where({m}, {s}, {x})", "{x}.clip(0, {c})", "{x}[::-1] + {y}"),
    *("({x} + {y}).astype(np.{dtype})", "{x} - {x}.max()", "{x} - {x}.min(axis={axis}, keepdims=True)"),
    *("combine({x}, {y}, scale={c})", "{x}.copy()"),
]
MASKS = ["{x} > {c}", "{x} <= {y}", "{x} % 2 == 0", "({x} > 0) & ({y} != {c})", "~({x} < {s})", "{x} > 99"]
CONDITIONS = [
    *("{x}.sum() > {y}.sum()", "({m}).any()", "({m}).all()", "({e}).sum() % 2", "{x}.flat[0] > 1", "{s} > 1"),
    *("{x} is {y}", "len({x}) % 2", "({e}).dtype == np.float64", "np.shares_memory({x}, {y})"),
]
VALUES = [
    *["{e}"] * 8,
    *("({e}) - ({f})", "np.where({m}, {e}, {f})", "{product}", "{product}", "{product}"),
    *("({e}).sum()", "({e}).sum(axis={axis})", "np.max({e}, axis={axis})", "{x}.min()", "({m}).sum()"),
    *("{x}.sum({axis}, keepdims=True)", "{x}.argmax(axis={axis})", "np.sign({x}).prod(axis={axis})"),
    *("np.count_nonzero({m})", "np.cumsum({e}, axis={axis})", "{x}.cumsum()", "np.diff({x})"),
    *("np.maximum.accumulate({x}, axis={axis})", "{x}[1:] - {x}[:-1]", "{vector}[:3, None] * {vector}[:4]"),
    *("{x}[{m}].sum()", "({e})[{m}].sum()", "{x}[{m}] * {c}", "{x}[idx] + {c}", "np.sort({e})"),
    *("np.concatenate([{x}, {e}])", "np.roll({x}, 1)", "np.bincount(idx + 2, minlength=4)"),
]
# Whether these give a view, a copy or the array itself is part of what is compared.
VIEWS = [
    *("{x}[{part}]", "{x}[{part}]", "{x}[..., {part}]", "{x}.T", "{x}[None]", "{x}[:, None]", "{x}[0]"),
    *("{x}[..., -1]", "{x}[...]", "{x}", "({e})[{part}]", "({e}).T", "{flat}.ravel()", "{flat}.reshape(-1)"),
    *("{flat}.reshape(1, -1)", "{flat}.reshape({flat}.shape[::-1])", "{x}.flatten()", "np.asarray({x})"),
    *("{x}.astype(np.{dtype}, copy=False)", "{x}.astype(np.{dtype})", "np.array({x})", "+{x}", "{x} * 1"),
    *("same({x})", "{x}.squeeze()", "{x}[{m}]", "{x}[idx]"),
]
PURE = [
    *["{t} = {value}"] * 16,
    *["{t} = {view}"] * 7,
    "{t} = {m}",
    "{local} = {rebound}",
    "{t}, _, {u} = split({x})",
    "{t}, {u} = {e}, {f}\n{t}, {u} = {u}, {t}",
    "{t} = np.zeros({x}.shape, np.{dtype})\n{t}[{part}] = ({e})[{part}]",
    "{t} = np.empty_like({x})\n{t}[:1] = {c}\n{t}[1:] = {x}[:-1]",
    "{t} = np.full_like({x}, {c})",
]
WRITES = [
    *("{x} += {e}", "{x} -= {y}", "{x} *= {s}", "{x} %= 5", "{x} += {x}[::-1]", "{x}[1:] += {x}[:-1]"),
    *("{x}[...] = {e}", "{x}[{part}] = {s}", "{x}[{part}] = ({e})[{part}]", "{x}[1:] = {x}[:-1]"),
    *("{x}[..., {part}] -= {c}", "{x}[0] = {c}", "{x}[-1] += {s}", "{x}.T[0] = {c}", "{x}[:] = {x}[::-1]"),
    *("{x}[{m}] = {s}", "{x}[{m}] += {c}", "{x}[{m}] = ({e})[{m}]", "{x}[idx] = {c}", "{x}[idx] += {c}"),
    *("{x}[idx] = ({e})[idx]", "np.add.at({x}, idx, {c})", "np.maximum.at({x}, idx, ({e})[idx])"),
    *("np.add({x}, {y}, out={x})", "np.subtract({y}, {e}, {x})", "np.clip({e}, 0, 3, out={x})"),
    *("np.add({y}, {c}, out={x}, where={m})", "np.cumsum({x} % 2, axis={axis}, out={x})"),
    *("np.sum({matrix} % 2, axis=0, out={vector})", "{x}.clip(0, 2, {x})", "{x}.fill({c})", "{x}.sort()"),
    *("np.copyto({x}, {e})", "np.copyto({x}, {c}, where={m})", "np.putmask({x}, {m}, {c})", "bump({x})"),
    *("{flat}.ravel()[1] = {c}", "{x}[0], {x}[-1] = {x}[-1], {x}[0]", "{x}.flat[::2] = {c}"),
]
UPDATES = [
    *["{write}"] * 12,
    "{t} = {e}\n{write}",
    "{t} = {x}[{part}]\n{t} += {c}",
    "{t} = {e}\n{u} = {t}[{part}]\n{u} -= {c}",
    "{t} = {e}\n{u} = {t}.T\n{t}[0] = {c}",
    "{t} = {x}[{m}]\n{x}[{m}] = {t} + {c}",
    "{t} = np.multiply({x}, {c}, out={x})",
    "{t} = ({e}) + bump({x}, {c})",
    "{t} = {x} + bump({x})",
]
# These define no name, so that they can stand in a branch.
EFFECTS = [
    *["{write}"] * 8,
    *["{local} = {rebound}"] * 2,
    *("box.u = (box.u + {vector}) % 5", "box.w = {matrix}", "box.u = {vector}[::-1]", "box.kept = {value}"),
    *("box.k += 1", "box.step()", "G = (G - {vector}) % 4", "G = {vector}", "K = int({x}.max())"),
    *("log.append({value})", "LOG.append({view})", "log.append(({x}, dict(kept=[{e}])))", "log[:] = [{e}]"),
    *("print({e})", "print(({e}).sum(), {x}.shape)", "print(f'{{{x}.max()}} {{{e}!r}}')"),
    *("rng.shuffle({x})", "{x} += RNG.integers(2, size={x}.shape)"),
]
FAILURES = [
    *("{x} + np.ones(({x}.shape[-1] + 2,))", "{x}[len({x})]", "{x}[idx + len({x})]", "{x}.sum(axis=5)"),
    *("{x}[idx + len({x})] = {c}", "np.add.at({x}, idx + len({x}), 1)", "({e})[idx * 3].sum()"),
    *("{x}[:2] + {x}[{m}]", "{x}[{m}].max()", "{x}[:0].min()", "{x}.reshape(7, 11)", "{x} @ {x}[1:]"),
    *("{x}[1:] = {x}", "{x} //= 1.0", "{x}[({m})[1:]]", "{x} & 1", "bool({e})", "6 // k"),
    "write_then_fail({x})",
]
PYTHON = [
    *["{effect}"] * 10,
    "if {condition}:\n{block}",
    "if {condition}:\n{block}\nelse:\n{other_block}",
    "if {condition}:\n{block}\n    return {e}, {x}",
    "{t} = {e} if {condition} else {f}",
    "for _ in range({c}):\n{block}",
    "for _ in range(3):\n{block}\n    if {condition}:\n        break\nelse:\n{other_block}",
    "for i in range(2):\n    {x}[i] = ({x}[i - 1] + i) % 5\n{block}",
    "for row in {matrix}[:3]:\n    row += {c}\n{block}",
    "{t} = 0\nwhile {t} < 3:\n    {t} += 1\n{block}\n    if {condition}:\n        break",
    "{t} = abs({x}) + {c}\nwhile {t}.max() > 1:\n    {t} = {t} // 2",
    "try:\n{block}\n    {failure}\n{other_block}\nexcept Exception as error:\n    log.append(type(error))",
    "try:\n    {failure}\nexcept (IndexError, ValueError):\n{block}\nfinally:\n{other_block}",
    "try:\n    {t} = {e}\n    {failure}\nexcept Exception:\n{block}",
    "{t} = {e}\ndef advance():\n    nonlocal {t}\n    {t} = {t} + {x}\nadvance()\n{write}\nadvance()",
    "def change():\n    {x}[0] = {c}\n    return {e}\n{t} = ({f}) - change()",
    "later = lambda: {e}\n{write}\n{t} = later()",
    "{t}, {u} = [{x} + i for i in range(2)]",
    "{t} = sum(({e}) * i for i in range(3)) % 7",
    "terms = ({x} + i for i in range(2))\n{t} = next(terms)\n{write}\n{u} = next(terms)",
    "named = {{'old': {e}, 'same': {x}}}\nnamed['same'] += 1\n{t} = named['old']",
    "a, b = b, a",
    "box.u, G = G, box.u",
    "{t} = box.step()",
    "{t} = {x} is {y}",
    "{t} = isinstance({value}, np.ndarray)",
    "log.append(type({value}))",
    "{t} = len({x}[{m}]) % 7",
    "{t} = float(({e}).sum()) % 7",
    "{t} = ({e}).max().item()",
    "{t} = {x} + rng.integers(3, size={x}.shape)",
    "{t} = {x} * int(RNG.integers(3))",
]
# Functions of the first two kinds are straight-line, and can be replayed.
KINDS = {"pure": PURE, "updates": PURE + UPDATES * 2, "python": PURE + UPDATES + PYTHON * 2}


class Unsuitable(Exception):
    """A candidate statement cannot be completed, or breaks the bounds."""


def broadcasts_to(array, target):
    pairs = zip(array.shape[::-1], target.shape[::-1], strict=False)
    return array.ndim <= target.ndim and all(extent in (1, wanted) for extent, wanted in pairs)


def is_plainly_laid_out(array):
    return array.flags.c_contiguous and (array.base is None or array.base.flags.c_contiguous)


class Fields(dict):
    """The fields of one template, each chosen when it is first met."""

    def __init__(self, function, **chosen):
        super().__init__(chosen)
        self.function, self.pick = function, function.pick

    def __missing__(self, field):
        self[field] = getattr(self, field)()
        return self[field]

    def fill(self, templates):
        return self.pick(templates).format_map(self)

    def _about_x(self, templates):
        return Fields(self.function, x=self["x"]).fill(templates)

    def _array(self, is_suitable, *others):
        """An array that suits in every call. The latest names are the likeliest, which makes chains."""
        scopes = self.function.scopes
        names = [
            name
            for name in self.function.names(np.ndarray)
            if all(is_suitable(*(scope[n] for n in (name, *others))) for scope in scopes)
        ]
        return self.pick(names[-3:] if self.function.chance(0.5) else names)

    def x(self):
        return self._array(lambda array: array.ndim > 0)

    def y(self):
        return self._array(broadcasts_to, self["x"])

    z = y

    def vector(self):
        return self._array(lambda array, a: array.shape == a.shape, "a")

    def matrix(self):
        return self._array(lambda array, p: array.shape == p.shape, "p")

    def flat(self):
        """An array to reshape. Whether that copies depends on strides, which results need not keep."""
        return self.pick("pq") if self.function.chance(0.2) else self._array(is_plainly_laid_out)

    def local(self):
        return self.pick([name for name in self.function.names(np.ndarray) if name.startswith("t")])

    def rebound(self):
        return Fields(self.function, x=self["local"]).fill(ELEMENTWISE)

    def t(self):
        self.function.name_count += 1
        return f"t{self.function.name_count}"

    u = t

    def c(self):
        return self.pick([1, 2, 3])

    def s(self):
        return self.pick([self.c(), *self.function.names(int | float | np.number)])

    def axis(self):
        return self.pick([0, -1])

    def part(self):
        return self.pick(["1:", ":-1", "::2", "::-1", "1:3", ":"])

    def dtype(self):
        return self.pick(self.function.dtypes)

    def e(self):
        return self._about_x(ELEMENTWISE)

    f = e

    def m(self):
        return self._about_x(MASKS)

    def product(self):
        def fits(right, left):
            size = math.prod(left.shape[:-1]) * math.prod(right.shape[:-1])
            return 0 < right.ndim <= 2 and right.shape[-1] == left.shape[-1] and size <= LARGEST_PRODUCT

        form = self.pick(["{} @ {}.T", "np.dot({}, {}.T)", "np.inner({}, {})"])
        return form.format(self["x"], self._array(fits, self["x"]))

    def value(self):
        return self.pick(["{}", "{}", "({}) % 7", "np.clip({}, -5, 9)"]).format(self._about_x(VALUES))

    def view(self):
        return self._about_x(VIEWS)

    def condition(self):
        return Fields(self.function).fill(CONDITIONS)

    def write(self):
        if self.function.kind == "updates" and not re.fullmatch(r"[abpq]|t\d+", self["x"]):
            raise Unsuitable
        return self._about_x(WRITES)

    def effect(self):
        return Fields(self.function).fill(EFFECTS)

    def failure(self):
        return Fields(self.function).fill(FAILURES)

    def block(self):
        return textwrap.indent("\n".join(self.effect() for _ in range(self.pick([1, 1, 2]))), "    ")

    other_block = block


def source_of(statements, ending):
    body = "\n".join([*statements, ending])
    parameters = [name for name in PARAMETERS if re.search(rf"\b{name}\b", body)]
    if re.search(r"\b[GK] \S{0,2}= ", body):
        body = f"global G, K\n{body}"
    return f"def function({', '.join(parameters)}):\n{textwrap.indent(body, '    ')}\n"


def check_bounds(scope):
    for value in scope.values():
        is_numeric = isinstance(value, np.ndarray | np.number | int | float)
        if is_numeric and not np.all(np.abs(value) <= LARGEST_VALUE):
            raise Unsuitable


class RandomFunction:
    """`source` defines `function`, to be called CALLS times in World(seed), with change() after each."""

    def __init__(self, seed):
        self.seed, self._random = seed, np.random.default_rng([seed, 1])
        self.kind = self.pick(["pure", "updates", "python", "python"])
        self.dtypes, self.name_count = World(seed).dtypes, 0
        self.statements, self.scopes = [], self._run([])
        failures = []
        for position in range(self._random.integers(4, 13)):
            with contextlib.suppress(Unsuitable):
                failures.append((position, Fields(self).failure()))
            self._add_statement()
        ending = self._ending()
        if self.chance(0.2):
            self._insert_failure(*self.pick(failures))
        self.source = source_of(self.statements, ending)

    def chance(self, probability):
        return self._random.random() < probability

    def pick(self, options):
        if not options:
            raise Unsuitable
        return options[self._random.integers(len(options))]

    def names(self, kind):
        """Those that have this type in every call, oldest first."""
        names = ["G", "H", "K", "box.u", "box.w", "box.k"] if self.kind == "python" or self.seed % 2 else []
        names += ["a", "b", "p", "q", "k", *(f"t{number + 1}" for number in range(self.name_count))]
        return [name for name in names if all(isinstance(scope.get(name), kind) for scope in self.scopes)]

    def _run(self, statements, tolerated=()):
        """The values of all names after each call, but for those calls that return early."""
        world, scopes = World(self.seed), []
        function = world.define(source_of(statements, "return locals()"))
        for _ in range(CALLS):
            result = None
            with warnings.catch_warnings(action="error"), contextlib.redirect_stdout(io.StringIO()):
                try:
                    result = function(*world.arguments_for(function))
                except tolerated:
                    pass
                except Exception as error:
                    raise Unsuitable from error
            state = world.arguments | world.variables() | {f"box.{n}": v for n, v in vars(world.box).items()}
            check_bounds(state)
            if isinstance(result, dict):
                check_bounds(result)
                scopes.append(state | result)
            world.change()
        return scopes

    def _add_statement(self):
        while True:
            template = self.pick(KINDS[self.kind])
            # Several tries each, or the templates with many fields would be rare.
            for _ in range(4):
                count = self.name_count
                with contextlib.suppress(Unsuitable):
                    statements = [*self.statements, template.format_map(Fields(self))]
                    if scopes := self._run(statements):
                        self.statements, self.scopes = statements, scopes
                        return
                self.name_count = count

    def _insert_failure(self, position, failure):
        """An uncaught one, in some calls or all: what precedes it must happen, and what follows must not."""
        statements = [*self.statements[:position], failure, *self.statements[position:]]
        with contextlib.suppress(Unsuitable):
            self._run(statements, tolerated=(ArithmeticError, LookupError, TypeError, ValueError))
            self.statements = statements

    def _ending(self):
        names = self.names(np.ndarray | np.generic | int | float)
        computed = [name for name in names if name.startswith("t")]
        results = [name for name in computed[:-1] if self.chance(0.5)] + computed[-1:]
        if not results or self.chance(0.3):
            results.append(self.pick(names))
        form = self.pick(["return {}"] * 6 + ["return [{}]", "return {{'results': ({},)}}"])
        return form.format(", ".join(results))
