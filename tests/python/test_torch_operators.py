"""Each lowered operator against eager mode, on the sample inputs of PyTorch's OpInfo, with its gradients.

For all samples: KERNA_TEST_CASES=1000 pytest tests/python/test_torch_operators.py
"""

import os
import random
import warnings

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("expecttest")  # PyTorch's test data imports it.

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    from torch._functorch.aot_autograd import aot_function
    from torch.testing._internal.common_methods_invocations import op_db
    from torch.utils import _pytree

    from kerna.torch import _backend, _lowering
    from kerna.torch._decompositions import decompositions
    from kerna.torch._lowerings import LOWERINGS

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.usefixtures("no_refusals", "own_products")]

SAMPLES = int(
    os.environ.get("KERNA_TEST_CASES", "2")
)  # for each operator and dtype, and twice that in float32
DTYPES = [torch.float32, torch.float64, torch.bfloat16, torch.int64, torch.uint8, torch.bool]
if "KERNA_TEST_CASES" in os.environ:
    DTYPES += [torch.float16, torch.int32]

NAMES = """
abs exp exp2 expm1 log log2 log10 log1p sqrt erf erfc sigmoid reciprocal sin cos tan asin acos atan sinh
cosh tanh asinh acosh atanh atan2 hypot logaddexp maximum minimum fmax fmin copysign bitwise_not bitwise_and
bitwise_or bitwise_xor neg mul div true_divide rsqrt clamp clamp_min clamp_max add sub rsub floor_divide
remainder fmod pow __rpow__ floor ceil trunc round sign sgn eq ne lt le gt ge logical_and logical_or
logical_xor logical_not isnan isinf isfinite where masked_fill clone float double bfloat16 long byte bool
lerp addcmul nan_to_num square sum mean prod amax amin max min any all argmax argmin var var_mean std cumsum
cumprod logsumexp linalg.vector_norm softmax log_softmax native_layer_norm view reshape unsqueeze squeeze
expand permute transpose t narrow select split split_with_sizes unbind diagonal cat stack constant_pad_nd
flip roll repeat tril triu zeros_like ones_like full_like new_zeros new_ones new_full fill index_select
gather __getitem__ index_put index_add scatter scatter_add slice_scatter select_scatter mm bmm mv dot matmul
addmm baddbmm addmv einsum
"""
FUNCTIONAL = """
relu silu gelu leaky_relu elu hardtanh softplus embedding_bag
embedding linear layer_norm batch_norm group_norm rms_norm
max_pool2d avg_pool2d adaptive_avg_pool2d scaled_dot_product_attention cross_entropy mse_loss
binary_cross_entropy_with_logits normalize conv1d conv2d
"""
WANTED = {*NAMES.split(), *(f"nn.functional.{name}" for name in FUNCTIONAL.split())}
INFOS = [
    info
    for info in op_db
    if info.name in WANTED and info.variant_test_name not in ("complex", "without_cudnn")
]
TOLERANCES = {torch.float64: 1e-9, torch.float32: 2e-4, torch.float16: 5e-3, torch.bfloat16: 4e-2}

lowered = set()


@pytest.fixture(autouse=True)
def note_what_is_lowered(monkeypatch):
    add = _lowering.Lowered.add

    def noting(self, node, symbols):
        add(self, node, symbols)
        if node in self:
            lowered.add(node.target)

    monkeypatch.setattr(_lowering.Lowered, "add", noting)


def run(function, tensors, with_gradients):
    """Returns the results, the operands afterwards, and their gradients."""
    torch.manual_seed(0)
    tensors = [x.detach().clone().requires_grad_(with_gradients and x.requires_grad) for x in tensors]
    results = [x for x in _pytree.tree_leaves(function(*tensors)) if isinstance(x, torch.Tensor)]
    if differentiable := [x for x in results if x.requires_grad]:
        torch.manual_seed(1)
        torch.autograd.backward(differentiable, [torch.randn(x.shape).to(x.dtype) for x in differentiable])
    gradients = [torch.zeros_like(x) if x.grad is None else x.grad for x in tensors if x.requires_grad]
    return results, tensors, gradients


def assert_close(actual, expected):
    tolerance = max(TOLERANCES.get(x.dtype, 0) for x in _pytree.tree_leaves(expected))
    for got, wanted in zip(_pytree.tree_leaves(actual), _pytree.tree_leaves(expected), strict=True):
        is_float = wanted.is_floating_point() and wanted.numel()
        scale = wanted.detach().double().nan_to_num(0, 0, 0).abs().max().item() if is_float else 0
        rtol = tolerance if is_float else 0
        torch.testing.assert_close(got, wanted, rtol=rtol, atol=rtol * max(scale, 1), equal_nan=True)


def compare(function, tensors, with_gradients=False, dynamic=False):
    """Returns False if AOTAutograd does not match eager mode even with PyTorch's own operators."""
    try:
        expected = run(function, tensors, with_gradients)
        # Without Dynamo, PyTorch cannot trace a few of its own decompositions for dynamic shapes.
        options = {"dynamic": True, "decompositions": decompositions()} if dynamic else {}
        traced = run(aot_function(function, lambda graph, _: graph, **options), tensors, with_gradients)
        assert_close(traced, expected)
    except Exception:
        return False
    actual = run(aot_function(function, **_backend.aot_options(), dynamic=dynamic), tensors, with_gradients)
    assert_close(actual, expected)
    for got, eager, reference in zip(actual[0], expected[0], traced[0], strict=True):
        assert order_of(got) in (order_of(eager), order_of(reference))
    return True


def order_of(x):
    return [stride for stride, extent in zip(x.stride(), x.shape, strict=True) if extent > 1 and x.numel()]


def compare_sample(info, sample, with_gradients, dynamic=False):
    leaves, form = _pytree.tree_flatten((sample.input, sample.args, sample.kwargs))

    def function(*tensors):
        rest = iter(tensors)
        x, args, kwargs = _pytree.tree_unflatten(
            [next(rest) if torch.is_tensor(x) else x for x in leaves], form
        )
        return info.op(x, *args, **kwargs)

    print(sample.summary())  # pytest shows it when the test fails
    return compare(function, list(filter(torch.is_tensor, leaves)), with_gradients, dynamic)


@pytest.mark.parametrize("info", INFOS, ids=lambda info: f"{info.name}.{info.variant_test_name}".rstrip("."))
def test_an_operator(info):
    compared = 0
    for dtype in filter(info.supported_dtypes("cpu").__contains__, DTYPES):
        has_gradients = info.supports_autograd and dtype == torch.float32
        samples = list(info.sample_inputs("cpu", dtype, requires_grad=has_gradients))
        random.Random(f"{info.name} {dtype}").shuffle(samples)
        for sample in samples[: SAMPLES * (2 if dtype == torch.float32 else 1)]:
            compared += compare_sample(info, sample, has_gradients)
        for sample in samples[-1 - SAMPLES // 4 :] if dtype == torch.float32 else ():
            compared += compare_sample(info, sample, has_gradients, dynamic=True)
    assert compared


aten, prims = torch.ops.aten, torch.ops.prims
X = torch.linspace(-2, 3, 24).reshape(4, 6)
INTS = torch.arange(-12, 12).reshape(4, 6)
SPECIAL = torch.tensor([0.0, -0.0, torch.inf, -torch.inf, torch.nan, 1.5, -2.5, 1e-40])

# What OpInfo's samples do not reach, or reach only by chance
OTHERS = {
    "numbers": (
        lambda x: [getattr(aten, n).Scalar(x, 3) for n in ("add", "sub", "mul", "div", "copysign")],
        X,
    ),
    "numbers in bits": (lambda i: [i & 5, i | 5, i ^ 5], INTS),
    "numbers in comparisons": (lambda i: [i == 2, i != 2.5, i < 2.5, i <= 2, i > -1, i >= 0.5], INTS),
    "numbers that wrap": (lambda i: [i + 300, i * -1, i - 1, i > -1, i + 0.5], INTS.to(torch.uint8)),
    "integer division": (lambda i: [i // 5, i % -5, i.fmod(5), i.div(5, rounding_mode="trunc"), i**3], INTS),
    "division by a number": (lambda x: [aten.div.Scalar_mode(x, 2, rounding_mode="floor"), x**2.5, 2**x], X),
    "bounds": (
        lambda x: [x.clamp(-1, 1), x.clamp_min(0), x.clamp_max(0), x.clamp(x[0], x[2]), x.clamp_min(x[1])],
        X,
    ),
    "mixed dtypes": (
        lambda x: [x + x.long(), x.bfloat16() * x[0, 0].double(), x.long() / 2, (x > 0) * 2.5],
        X,
    ),
    "special values": (
        lambda x: [
            x.relu(),
            x.sign(),
            x.round(),
            x.clamp(-1, 1),
            x.max(),
            x.argmin(),
            x.softmax(0),
            x.sigmoid(),
        ],
        SPECIAL,
    ),
    "reductions": (
        lambda x: [
            x.sum(),
            x.mean(),
            x.prod(),
            x.prod(1),
            x.min(),
            x.any(),
            x.any(0),
            x.any((0, 1)),
            x.all(0),
        ],
        X,
    ),
    "more reductions": (
        lambda x: [x.all(), x.all((0, 1)), x.mean(1), prims.var(x, [1], 1), x.var(0), x.sum(0)],
        X,
    ),
    "rows that are all masked": (lambda x: aten._safe_softmax(x.masked_fill(x < 0.5, -torch.inf), 1), X),
    "views": (
        lambda x: [y + 1 for y in (x.squeeze(), x[None].squeeze(0), aten.squeeze.dims(x[None], [0]))],
        X,
    ),
    "more views": (lambda x: [y + 1 for y in (aten.alias(x), x.detach(), aten._unsafe_view(x + 1, [24]))], X),
    "parts": (lambda x: [y + 1 for y in (*x.split(3), *x.split([1, 5], 1), *x.unbind(), x.diagonal(1))], X),
    "factories": (
        lambda x: [
            x + torch.zeros(6) + torch.ones(6) + torch.full((6,), 2) + torch.tensor([1.5]),
            torch.where(x > 0, x, 2.0),
        ],
        X,
    ),
    "ranges": (
        lambda x: (
            x
            + torch.arange(6)
            + torch.arange(1, 7) * torch.arange(0, 3, 0.5)
            + prims.iota(6, start=2, step=-1, dtype=torch.int32, device="cpu", requires_grad=False)
        ),
        X,
    ),
    "copies": (
        lambda x: [
            aten.copy(x, x[0].long()),
            prims.convert_element_type(x, torch.int8),
            x.fill_(x[0, 1] * 1),
        ],
        X,
    ),
    "fills": (
        lambda x: [aten.fill.Scalar(x, 2) + x, x.masked_fill(x > 0, x[0, 0]), x.masked_fill(x > 0, 1)],
        X,
    ),
    "unchecked indices": (
        lambda i: [aten._unsafe_index(i, [i[2] % 4]), aten._unsafe_index_put(i, [i[2] % 4], i[0], True)],
        INTS,
    ),
    "masks and scatters": (
        lambda i: [i.index_put((i > 0,), i[0, 0]), i.scatter(0, i[:1] % 4, 7), i.scatter(0, i[:1] % 4, i)],
        INTS,
    ),
    "bags": (
        lambda x: torch.nn.functional.embedding_bag(
            torch.arange(6) % 4, x, torch.tensor([0, 2, 2]), padding_idx=1
        ),
        X,
    ),
    "an empty part": (lambda x: torch.cat([torch.tensor([]), x]), X),
    "batch norm": (lambda x: torch.nn.functional.batch_norm(x, x[0].detach(), x[3].detach(), x[1], x[2]), X),
    "attention": (
        lambda x: torch.nn.functional.scaled_dot_product_attention(*[x.view(1, 2, 4, 3)] * 3, is_causal=True),
        X,
    ),
    "attention with shared heads": (
        lambda x: torch.nn.functional.scaled_dot_product_attention(
            x.view(1, 4, 2, 3), x.view(1, 2, 4, 3).sin(), x.view(1, 2, 4, 3).cos(), enable_gqa=True
        ),
        X,
    ),
    "pointwise convolutions": (
        lambda x: [
            torch.nn.functional.conv1d(x[None], x.T[..., None], x[0], stride=4),
            torch.nn.functional.conv2d(x.view(2, 2, 3, 2), x.view(12, 2, 1, 1), stride=(2, 1), dilation=2),
            torch.nn.functional.conv3d(x.view(1, 3, 2, 2, 2), x.view(8, 3, 1, 1, 1), stride=[2]),
            torch.nn.functional.conv1d(x[None], x.T[..., None], padding=1),
            torch.nn.functional.conv1d(x[None], x.view(12, 2, 1), groups=2),
            torch.nn.functional.conv_transpose1d(x[None], x[..., None], stride=2),
        ],
        X,
    ),
    "a multiply-add": (lambda x: prims.fma(x, x[0], x * 2), X),
    "pooling": (
        lambda x: [
            *torch.nn.functional.max_pool2d(x[None], 3, 2, 1, return_indices=True),
            torch.nn.functional.avg_pool2d(x[None], 3, 2, 1, count_include_pad=False),
            torch.nn.functional.avg_pool2d(x[None], 3, 2, ceil_mode=True),
            torch.nn.functional.max_pool2d(x[None], 3, 2, ceil_mode=True),
            torch.nn.functional.adaptive_avg_pool2d(x[None], 2),
        ],
        X,
    ),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_uses(name):
    function, x = OTHERS[name]
    assert compare(function, [x])
    if x is X and name not in (
        "copies",
        "a multiply-add",
        "reductions",
        "more reductions",
        "division by a number",
    ):  # These lack a derivative.
        assert compare(function, [x.clone().requires_grad_()], with_gradients=True)


def test_every_lowering_has_run(request):
    if sum(item.path == request.path for item in request.session.items) <= len(INFOS) + len(OTHERS):
        pytest.skip("it needs the whole file")
    only_with_dynamic_shapes = {aten.true_divide.Tensor}  # test_torch_backend.py has it, in batch norm.
    assert sorted(map(str, LOWERINGS.keys() - lowered - only_with_dynamic_shapes)) == []
