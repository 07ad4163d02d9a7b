"""Keeps what numba compiles for PyTensor in bayesbio's cache. This module is imported only in the worker.

numba's own cache has no checksums, loads pickles whoever wrote them, and cannot read one folder and write another.
"""

import pickle
from typing import Any

import numba
import pytensor
from numba.core import caching, serialize

from bayesbio.inference.workers import cache


class _CachedFunction:
    """Takes the place of numba's `IndexDataCacheFile`, which holds one function's machine code for each signature."""

    def __init__(self, cache_path: object, filename_base: str, source_stamp: object) -> None:
        self.identity = (filename_base, source_stamp, numba.__version__, pytensor.__version__)

    def load(self, signature: object) -> Any:
        if (path := cache.find("pymc", (self.identity, signature))) is None:
            return None
        saved_signature, code = pickle.loads(path.read_bytes())
        return code if saved_signature == signature else None  # two types may print alike

    def save(self, signature: object, code: object) -> None:
        content = serialize.dumps((signature, code))  # type: ignore[no-untyped-call]
        cache.built("pymc", (self.identity, signature), lambda path: path.write_bytes(content))


def use_our_cache() -> None:
    caching.IndexDataCacheFile = _CachedFunction  # type: ignore[assignment, misc]
