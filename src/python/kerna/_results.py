"""What a program with several outputs returns."""

import unicodedata
from typing import Any, SupportsIndex


class Results(tuple[Any, ...]):
    """A tuple of outputs that also takes their names: ``results[1]`` or ``results["hi"]``."""

    __module__ = "kerna"

    _positions: dict[str, int]  # set by the call, and shared by all results of a program

    def __getitem__(self, key: SupportsIndex | slice | str) -> Any:
        if isinstance(key, str):
            key = self._positions[unicodedata.normalize("NFKC", key)]  # as the parser does with names
        return tuple.__getitem__(self, key)
