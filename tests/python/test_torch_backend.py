"""torch.compile(backend="kerna") on whole functions and models. Skipped if PyTorch is missing."""

import copy
import functools
import importlib
import subprocess
import sys
import textwrap
import weakref

import pytest

import kerna
from command import needs_command, succeed

torch = pytest.importorskip("torch")
kerna_torch = importlib.import_module("kerna.torch")
nn, functional = torch.nn, torch.nn.functional

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")  # in PyTorch


@pytest.fixture(autouse=True)
def fresh_start():
    torch.compiler.reset()
    torch.manual_seed(0)


def compiled(function, **options):
    return torch.compile(function, backend="kerna", **options)


def fallbacks_of(function, *args):
    """Returns the result, the count of programs that ran, and the operators that were left to PyTorch."""
    with kerna_torch.profile() as profile:
        result = function(*args)
    return result, profile.programs.calls, {name for name, _ in profile.fallbacks}


def train(model, *args):
    model.zero_grad()
    loss = model(*args).double().square().mean()
    loss.backward()
    return loss, [parameter.grad for parameter in model.parameters()], list(model.buffers())


def encoder():
    layer = nn.TransformerEncoderLayer(32, 4, 64, 0.0, "gelu", batch_first=True)
    return nn.Sequential(nn.Embedding(50, 32, padding_idx=0), layer, nn.Linear(32, 7))


def convolutions():
    return nn.Sequential(
        *(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(3, 2, 1)),
        *(nn.Conv2d(8, 8, 3, groups=2), nn.GroupNorm(2, 8), nn.SiLU(), nn.AdaptiveAvgPool2d(1)),
        *(nn.Flatten(), nn.Linear(8, 4)),
    )


@pytest.mark.usefixtures("no_refusals")
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-12), ("bfloat16", 3e-2)])
def test_a_transformer_trains_with_no_fallback(dtype, tolerance):
    model, ids = encoder().to(getattr(torch, dtype)), torch.randint(50, (3, 10))
    actual, programs, fallbacks = fallbacks_of(train, compiled(copy.deepcopy(model), fullgraph=True), ids)
    torch.testing.assert_close(actual, train(model, ids), rtol=tolerance, atol=tolerance)
    if dtype != "float64":  # whose attention PyTorch may keep
        assert (programs, fallbacks) == (2, set())


@pytest.mark.usefixtures("no_refusals")
@pytest.mark.parametrize("dynamic", [False, True])
def test_batch_norm_keeps_its_statistics(dynamic):
    model = convolutions()
    twin = compiled(copy.deepcopy(model), dynamic=dynamic)
    for size in (4, 6, 4):
        images = torch.randn(size, 3, 8 + size, 12)
        actual, _, fallbacks = fallbacks_of(train, twin, images)
        torch.testing.assert_close(actual, train(model, images), rtol=1e-4, atol=1e-5)
        assert fallbacks - {"aten.as_strided.default"} == {
            "aten.convolution.default",
            "aten.convolution_backward.default",
        }
    with torch.no_grad():
        torch.testing.assert_close(twin.eval()(images), model.eval()(images))


@pytest.mark.usefixtures("no_refusals")
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_strides_are_eager_modes_wherever_they_can_be_seen(memory_format):
    weight = torch.randn(4, 4, 3, 3)

    def function(x):
        first = functional.conv2d(x, weight)
        second = functional.conv2d(first.relu(), weight).tanh()
        third = functional.conv2d(second * 2, weight)
        strided = second.as_strided((5,), (3,))
        return first, second, third.flatten(2).sort().values, strided + 1, (x.permute(3, 1, 0, 2) + 1)[1:]

    x = torch.randn(2, 4, 70, 80).contiguous(memory_format=memory_format)
    for actual, expected in zip(compiled(function)(x), function(x), strict=True):
        torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4, check_stride=True)


@pytest.mark.usefixtures("no_refusals", "own_products")
@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_pointwise_convolutions_fuse(memory_format, dynamic):
    model = nn.Sequential(
        *(nn.Conv2d(6, 40, 1, stride=2), nn.BatchNorm2d(40), nn.ReLU(), nn.Conv2d(40, 40, 3, groups=40)),
        *(nn.Conv2d(40, 9, 1, bias=False), nn.SiLU(), nn.Conv2d(9, 5, 1)),
    )
    twin = compiled(copy.deepcopy(model), dynamic=dynamic)
    images = torch.randn(3, 6, 61, 50).contiguous(memory_format=memory_format)
    torch.testing.assert_close(train(twin, images), train(model, images), rtol=1e-4, atol=1e-5)
    with torch.no_grad(), kerna_torch.profile() as profile:
        torch.testing.assert_close(twin.eval()(images), model.eval()(images), check_stride=True)
    assert (profile.programs.calls, [row.calls for row in profile.fallbacks.values()]) == (2, [1])


@pytest.mark.usefixtures("no_refusals")
@pytest.mark.parametrize("dynamic", [False, True])
def test_attention_with_shared_heads_fuses(dynamic):
    def attend(query, key, value):
        return functional.scaled_dot_product_attention(query, key, value, is_causal=True, enable_gqa=True)

    def step(function):
        result = function(*operands)
        return result, torch.autograd.grad(result.square().sum(), operands)

    operands = [torch.randn(2, heads, 37, 16, requires_grad=True) for heads in (9, 3, 3)]
    actual, programs, fallbacks = fallbacks_of(step, compiled(attend, dynamic=dynamic))
    torch.testing.assert_close(actual, step(attend), rtol=1e-4, atol=1e-4)
    backward = "aten._scaled_dot_product_flash_attention_for_cpu_backward.default"
    assert (programs, fallbacks) == ((1, {backward}) if dynamic else (2, set()))


@pytest.mark.usefixtures("no_refusals")
def test_an_optimizers_step_is_one_program():
    models = [first := encoder(), copy.deepcopy(first)]
    optimizers = [torch.optim.AdamW(model.parameters()) for model in models]
    step = compiled(optimizers[0].step)
    for _ in range(2):
        train(models[1], torch.randint(50, (3, 10)))
        for ours, theirs in zip(*(model.parameters() for model in models), strict=True):
            ours.grad = theirs.grad.clone()
        assert fallbacks_of(step)[1:] == (1, set())
        optimizers[1].step()
    torch.testing.assert_close(models[0].state_dict(), models[1].state_dict())


@pytest.mark.usefixtures("no_refusals")
def test_dynamic_shapes_reuse_kernels():
    model = encoder().eval()
    twin, compiles = compiled(model, dynamic=True), []
    with torch.no_grad():
        for batch, length in [(2 + i % 5, 40 + i) for i in range(24)]:
            ids = torch.randint(50, (batch, length))
            torch.testing.assert_close(twin(ids), model(ids), rtol=1e-4, atol=1e-5)
            compiles.append(kerna.stats()["compiles"])
    assert compiles[-1] - compiles[11] <= 2


@pytest.mark.usefixtures("no_refusals")
def test_sizes_that_depend_on_values():
    def function(x):
        picked = (x * 2)[x > 0]
        return picked.exp().sum() / picked.shape[0], torch.cat([picked, picked + 1])

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        twin = compiled(function, fullgraph=True)
        for x in (*torch.randn(3, 20), -torch.ones(20), torch.eye(20)[3]):
            torch.testing.assert_close(twin(x), function(x), equal_nan=True)


@pytest.mark.usefixtures("no_refusals")
def test_inputs_are_changed_and_views_stay_views():
    def function(x, cache, position):
        x.mul_(2)
        cache[:, position] = x
        return x[1:], cache.sum()

    x, cache = torch.ones(3), torch.zeros(3, 4)
    view, total = compiled(function)(x, cache, 1)
    assert (x.tolist(), cache[:, 1].tolist(), total) == ([2] * 3, [2] * 3, 6)
    assert view.data_ptr() == x[1:].data_ptr()


@torch.library.custom_op("kerna_tests::address", mutates_args=())
def address(x: torch.Tensor) -> torch.Tensor:
    return torch.tensor(x.data_ptr())


address.register_fake(lambda x: torch.empty((), dtype=torch.int64))


@pytest.mark.usefixtures("no_refusals")
def test_pytorchs_operators_get_tensors_with_no_copy():
    def function(x):
        y = x + 1
        return y, address(y.T[1:]), address(x[1])

    x = torch.ones(3, 4)
    y, of_result, of_input = compiled(function)(x)
    assert (of_result, of_input) == (y.T[1:].data_ptr(), x[1].data_ptr())


@pytest.mark.usefixtures("no_refusals")
def test_random_numbers_and_other_operators_fall_back():
    def function(x):
        y = functional.dropout(x * 2, 0.5) + torch.randn(8)
        return torch.fft.rfft(y).abs().sum() + y.sort().values, x.long() // x.long().clamp(1, 1)

    x = torch.randn(4, 8)
    torch.manual_seed(1)
    expected = function(x)
    torch.manual_seed(1)
    with kerna_torch.profile() as profile:
        torch.testing.assert_close(compiled(function)(x), expected)
    assert profile.fallbacks["aten.sort.default", "it has no lowering"].calls == 1
    for words in ("Kerna's programs", "aten.abs.default: Kerna lacks torch.complex64", "divisor may be zero"):
        assert words in str(profile)


@pytest.mark.parametrize(("torch_seconds", "fallbacks"), [(0.95, set()), (0.5, {"aten.addmm.default"})])
def test_a_large_product_goes_to_the_quicker_library(monkeypatch, torch_seconds, fallbacks):
    measuring, times = importlib.import_module("kerna.torch._measuring"), [torch_seconds, 1.0]
    monkeypatch.setattr(measuring, "best_seconds", lambda function: (function(), times.pop())[1])
    monkeypatch.setattr(
        measuring, "_is_torch_quicker", functools.cache(measuring._is_torch_quicker.__wrapped__)
    )
    monkeypatch.setattr(kerna._default(), "_has_bundles", False)
    model, x = nn.Sequential(nn.Linear(128, 128), nn.Linear(128, 8)), torch.randn(128, 128)
    with torch.no_grad():
        actual, programs, seen = fallbacks_of(compiled(model), x)
        torch.testing.assert_close(actual, model(x))
    assert (programs, seen) == (1, fallbacks)


def test_a_bad_index_raises():
    lookup = compiled(lambda table, ids: functional.embedding(ids, table) * 2)
    for bad in (-1, 3):
        with pytest.raises(IndexError):
            lookup(torch.ones(3, 2), torch.tensor([0, bad]))


def test_a_graph_whose_program_is_refused_still_runs(monkeypatch, caplog):
    monkeypatch.setattr("kerna.torch._graphs.write", lambda *_: ("no_such_function(x)", {}))
    twin = compiled(lambda x: x + 1)
    assert [twin(torch.ones(2)).tolist() for _ in range(2)] == [[2, 2]] * 2
    assert caplog.text.count("was refused") == 1


def test_another_device_is_handed_back():
    result, programs, _ = fallbacks_of(compiled(lambda x: x.sin() + 1), torch.ones(3, device="meta"))
    assert (result.is_meta, programs) == (True, 0)


def test_pytorchs_count_of_threads_holds():
    twin, before = compiled(lambda x: x + 1), torch.get_num_threads()
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            twin(torch.ones(2))
            assert kerna.get_threads() == threads
    finally:
        torch.set_num_threads(before)
        kerna.set_threads(before)


def test_no_input_is_kept_alive():
    twin, x = compiled(lambda x: (x + 1).sort().values), torch.ones(4)
    twin(torch.ones(4))
    twin(x)
    reference = weakref.ref(x)
    del x
    assert reference() is None


APPLICATION = """
    import torch
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.GELU(), torch.nn.LayerNorm(32))
    x = torch.randn(5, 16)
    result = torch.compile(model, backend="kerna")(x)
    result.sum().backward()
    torch.testing.assert_close(result, model(x))
    import kerna
    stats = kerna.stats()
    print(stats["compiles"] > 0, stats["fallbacks"], "codegen" in open("/proc/self/maps").read())
"""


@needs_command[0]
@pytest.mark.usefixtures("empty_folder")
def test_a_model_starts_from_a_bundle_with_no_import_and_no_llvm(monkeypatch):
    def run():
        command = [sys.executable, "-c", textwrap.dedent(APPLICATION)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()

    monkeypatch.setenv("KERNA_RECORD", "model.jsonl")
    assert run() == ["True", "0", "True"]
    monkeypatch.delenv("KERNA_RECORD")
    succeed("precompile", "model.jsonl", "-o", "model.kerna")
    monkeypatch.setenv("KERNA_BUNDLES", "model.kerna")
    assert run() == ["False", "0", "False"]
