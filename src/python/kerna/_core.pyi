from collections.abc import Callable
from typing import Any, Literal, Protocol, TypeAlias, final

from numpy.typing import NDArray

class _Sparse(Protocol):
    def tocsr(self) -> Any: ...

class _Tensor(Protocol):
    def data_ptr(self) -> int: ...

_Output: TypeAlias = NDArray[Any] | _Sparse | _Tensor | None
_Out: TypeAlias = _Output | tuple[_Output, ...]
_Layout: TypeAlias = tuple[str, tuple[int, ...]]

version: str
MAX_TEXT_BYTES: int

def layout_of(operand: object, name: str, /) -> _Layout: ...
def sort_arguments(
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    static: set[str | int],
    sort_other: Callable[[str | int, Any, list[Any], list[Any], list[Any]], None],
    /,
) -> tuple[tuple[Any, ...], list[Any], list[Any]]: ...

@final
class Tensor:
    def __new__(cls, capsule: object, source: object, name: str, is_torch: bool, /) -> Tensor: ...

@final
class Program:
    @property
    def source(self) -> str: ...
    @property
    def input_names(self) -> tuple[str, ...]: ...
    @property
    def output_names(self) -> tuple[str, ...]: ...
    @property
    def _constant_names(self) -> tuple[str, ...]: ...
    def __call__(self, /, *inputs: object, out: _Out = None, **named_inputs: object) -> Any: ...
    def dump(
        self,
        /,
        *inputs: object,
        stage: Literal["plan", "ir", "opt", "asm"] = "plan",
        out: _Out = None,
        **named_inputs: object,
    ) -> str: ...
    def __copy__(self) -> Program: ...
    def __deepcopy__(self, memo: object, /) -> Program: ...
    def _infer(self, /, *inputs: _Layout | float) -> _Layout: ...

@final
class Context:
    def __new__(
        cls,
        *,
        threads: int = 0,
        target: str | None = None,
        plan: str | None = None,
        log: int = 0,
        cache_dir: bytes | None = None,
        cache_bytes: int = 0,
        code_bytes: int = 0,
        bundles: bytes | None = None,
        record: bytes | None = None,
        jit: int = 0,
        perf: int = 0,
    ) -> Context: ...
    def compile(self, source: str, /) -> Program: ...
    def load_bundle(self, path: bytes, /) -> None: ...
    def load_bundle_bytes(self, bundle: bytes | bytearray | memoryview, /) -> None: ...
    def stats(self) -> dict[str, int]: ...
    def target(self) -> str: ...
    def get_threads(self) -> int: ...
    def set_threads(self, threads: int, /) -> None: ...
    def set_pool_limit(self, nbytes: int, /) -> None: ...
    def trim_pool(self) -> None: ...
