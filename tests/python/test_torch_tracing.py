"""PyTorch's tensors without storage, its tracers and its compiler. Skipped if it is missing."""

import pytest

import kerna
from test_frameworks import run_script

torch = pytest.importorskip("torch")

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::FutureWarning"
)  # within PyTorch

PROGRAM = kerna.compile("a * 2 + 1")
JITTED = kerna.jit(lambda a: a * 2 + 1, strict=True)


@pytest.fixture(autouse=True)
def open_the_shortcut():
    """After the first tensor, plain ones take a shortcut, which must let none of these through."""
    PROGRAM(torch.ones(1))


def into_out(a):
    return PROGRAM(a, out=torch.empty_like(a))


def by_lookup(a):
    a = a * 2
    return kerna.evaluate("a + one", one=1)


CALLS = {
    "program": lambda a: PROGRAM(a),
    "jit": lambda a: JITTED(a),
    "evaluate": lambda a: kerna.evaluate("a * 2 + 1", a),
    "out": into_out,
    "lookup": by_lookup,
    "new context": lambda a: kerna.Context().compile("a * 2 + 1,")(a)["out0"],
    "new jit": lambda a: kerna.jit(lambda b: b * 2 + 1)(a),
}


class Wrapper(torch.Tensor):
    def __new__(cls, offset):
        return torch.Tensor._make_wrapper_subclass(cls, (4,), strides=(1,), storage_offset=offset)

    @classmethod
    def __torch_dispatch__(cls, *_):
        return NotImplemented


def with_storage_of(nbytes, tensor):
    tensor.untyped_storage().resize_(nbytes)
    return tensor


def fake():
    return torch._subclasses.FakeTensorMode().from_tensor(torch.ones(8))


WITHOUT_STORAGE = {
    "fake": fake,
    "fake slice": lambda: fake()[1:],
    "empty fake": lambda: fake()[:0],
    "meta": lambda: torch.ones(8, device="meta")[1:],
    "uninitialized": torch.nn.parameter.UninitializedBuffer,
    "wrapper": lambda: Wrapper(0),
    "wrapper slice": lambda: Wrapper(2),
    "functional": lambda: torch._to_functional_tensor(torch.ones(8)[1:]),
    "zeros": lambda: torch._efficientzerotensor(8)[1:],
    "freed": lambda: with_storage_of(0, torch.ones(8)),
    "freed slice": lambda: with_storage_of(0, torch.ones(8)[1:]),
    "freed and negated": lambda: with_storage_of(0, (torch.ones(8) * 1j).conj().imag),
    "shrunk": lambda: with_storage_of(28, torch.ones(2, 4).T),
    "shrunk to before its start": lambda: with_storage_of(4, torch.ones(8)[5]),
}


@pytest.mark.parametrize("kind", WITHOUT_STORAGE)
def test_a_tensor_without_storage_is_refused(kind):
    tensor = WITHOUT_STORAGE[kind]()
    for call in (PROGRAM, JITTED, lambda a: PROGRAM([[a]]), lambda out: PROGRAM(1.0, out=out)):
        with pytest.raises(TypeError, match="storage"):
            call(tensor)


@pytest.mark.parametrize("transform", [torch.func.vmap, torch.func.functionalize])
def test_a_transformed_tensor_is_refused(transform):
    with pytest.raises(TypeError, match="without storage"):
        transform(lambda a: PROGRAM(a[1:]))(torch.ones(3, 3))


def test_tensors_with_storage_pass():
    class Plain(torch.Tensor):
        pass

    x = torch.arange(4.0)
    for tensor in (x.as_subclass(Plain), torch.from_numpy(x.numpy()[1:]), x[3].expand(9), torch.ones(0, 3)):
        assert PROGRAM(tensor).tolist() == (tensor * 2 + 1).tolist()
    from torch.utils.flop_counter import FlopCounterMode

    with torch.device("cpu"), FlopCounterMode(display=False):
        assert PROGRAM(x).tolist() == [1, 3, 5, 7]


def make_fx(**options):
    from torch.fx.experimental.proxy_tensor import make_fx

    return lambda module, x: make_fx(module, **options)(x)


TRACERS = [
    (r"torch\.jit\.trace", torch.jit._trace.trace),  # PyTorch 2.16 has dropped the public name
    ("make_fx", make_fx()),
    ("make_fx", make_fx(pre_dispatch=True)),
    ("make_fx", make_fx(tracing_mode="symbolic")),
    (r"torch\.export", lambda module, x: torch.export.export(module, (x,), strict=False).module()),
    (r"torch\.fx", lambda module, x: torch.fx.symbolic_trace(module)),
]


def module_of(call):
    return type("Caller", (torch.nn.Module,), {"forward": lambda self, x: call(x.sin()).cos()})()


@pytest.mark.parametrize(("name", "trace"), TRACERS)
@pytest.mark.parametrize("call", ["program", "jit", "out", "lookup"])
def test_a_tracer_is_refused_by_name(name, trace, call):
    with pytest.raises(TypeError, match=f"traced by {name}"):
        trace(module_of(CALLS[call]), torch.ones(3))


def test_a_list_of_traced_tensors_is_refused():
    with pytest.raises(TypeError, match="traced by make_fx"):
        make_fx()(lambda x: torch.from_numpy(PROGRAM([x, x])), torch.ones(3))


@pytest.fixture(scope="module")
def custom_op():
    schema = "(Tensor a) -> Tensor"
    op = torch.library.custom_op("kerna_tests::call", CALLS["jit"], mutates_args=(), schema=schema)
    op.register_fake(lambda a: torch.empty_like(a))
    return torch.ops.kerna_tests.call


@pytest.mark.parametrize("trace", [trace for _, trace in TRACERS])
def test_a_custom_operator_can_be_traced(trace, custom_op):
    module, x = module_of(custom_op), torch.arange(3.0)
    assert torch.equal(trace(module, torch.ones(3))(x), module(x))


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("call", CALLS)
def test_a_call_runs_within_torch_compile(call):
    torch.compiler.reset()
    operations = []

    def backend(graph, _):
        operations.extend(node.target for node in graph.graph.nodes)
        return graph

    compiled = torch.compile(module_of(CALLS[call]), backend=backend)
    for x in (torch.ones(3), torch.arange(3.0), torch.arange(5.0)):
        assert torch.equal(compiled(x), (x.sin() * 2 + 1).cos())
    assert {"sin", "cos"} <= set(operations)


def test_scipy_is_not_compiled():
    matrix = pytest.importorskip("scipy.sparse").coo_array([[1.0, 0], [2, 3]])
    torch.compiler.reset()
    graphs = []

    @torch.compile(backend=lambda graph, _: graphs.append(graph) or graph)
    def function(x):
        return kerna.evaluate("s * x", matrix, x)

    assert function(torch.full((2,), 2.0)).toarray().tolist() == [[2, 0], [4, 6]]
    assert not graphs


@pytest.mark.parametrize("call", ["jit(lambda a: a + 1)(x)", "evaluate('x + 1')"])
def test_the_first_call_of_a_process_may_be_compiled(call):
    script = f"""
import warnings, kerna, torch
warnings.simplefilter("error", UserWarning)
@torch.compile(backend="eager")
def function(x):
    x = x * 2
    return kerna.{call}
assert [function(torch.tensor(k)).item() for k in range(3)] == [1, 3, 5]
print("done")
"""
    run_script("torch", script)


def test_a_variable_that_torch_compile_has_dropped_is_refused():
    @torch.compile(backend="eager")
    def function(x):
        x = x * 2
        torch._dynamo.graph_break()
        return kerna.evaluate("x + 1", global_dict={"x": 0})

    with pytest.raises(TypeError, match=r"torch\.compile has not kept the variable 'x'"):
        function(torch.ones(3))
