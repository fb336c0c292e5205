"""The one way a kernel is compiled: without the GIL, and with a disk cache that no damage can make unsafe.

numba notices an edit only in a kernel's own file, so kernels that call one another share a file.
The cache and the linking replace private parts of numba's, which is why pyproject.toml caps its version.
"""

import contextlib
import functools
import hashlib
import logging
import pickle
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.extending import _Intrinsic
from numba.core.serialize import dumps

from edge.compiled.linking import Kernel, KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# A card image brings kernels that were compiled for these processors, those of the Pi 4 and the Pi 5, in this folder.
PI_PROCESSORS = ("cortex-a72", "cortex-a76")
SHIPPED_KERNELS = Path(sys.prefix, "sawline-kernels")
_CHECKSUM_BYTES = hashlib.sha256().digest_size


@functools.cache
def _say_compiling() -> None:
    logging.getLogger(__name__).warning("compiling kernels for this processor; later starts are quick")


@functools.cache
def _digest_of(file: str) -> bytes:
    return hashlib.sha256(Path(file).read_bytes()).digest()


class _CheckedFiles:
    """One file for each signature and processor: a checksum, then the machine code.

    numba's own files have no checksum, so a flipped byte would be run. Ours also covers all that the code was made
    from. A file that is damaged, out of date or another kernel's is therefore passed over, and written again.
    """

    def __init__(self, stem: Path, source_stamp: object, module_globals: dict[str, object]) -> None:
        self._stem, self._source_stamp, self._globals = stem, source_stamp, module_globals

    def load(self, key: tuple) -> object:
        own = self._path(key)
        for path in own, SHIPPED_KERNELS / own.name:
            with contextlib.suppress(OSError):
                stored = path.read_bytes()
                checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
                if checksum == self._checksum(key, code):
                    return pickle.loads(code)
        return None

    def save(self, key: tuple, data: object) -> None:
        code, path = dumps(data), self._path(key)
        partial = path.with_suffix(f".{uuid.uuid4().hex[:8]}.partial")  # Another process may be saving it too.
        try:
            partial.write_bytes(self._checksum(key, code) + code)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def _path(self, key: tuple) -> Path:
        signature, processor, *_ = key
        return Path(f"{self._stem}.{hashlib.sha256(repr((signature, processor)).encode()).hexdigest()[:12]}.nbc")

    def _checksum(self, key: tuple, code: bytes) -> bytes:
        # Constants are compiled in, and may be imported from a file that has changed since.
        constants = {name: value for name, value in self._globals.items() if isinstance(value, int | float)}
        # So is vector code.
        emitters = (value for value in self._globals.values() if isinstance(value, _Intrinsic))
        sources = sorted({_digest_of(file) for each in emitters for file in getattr(each, "source_files", ())})
        made_from = (numba.__version__, self._source_stamp, constants, sources, key)
        return hashlib.sha256(repr(made_from).encode() + code).digest()


class _CheckedCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stem, stamp = Path(self.cache_path, self._impl.filename_base), self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(stem, stamp, function.__globals__)

    def _index_key(self, sig: object, codegen: object) -> tuple:
        signature, (triple, processor, features), code = super()._index_key(sig, codegen)
        # Every such core runs the same code, but each version of Linux lists its features differently.
        return signature, (triple, processor, "" if processor in PI_PROCESSORS else features), code

    def load_overload(self, sig: object, target_context: object) -> object:
        try:
            loaded = super().load_overload(sig, target_context)
        except Exception:  # A whole file may still name a class that has moved, and unpickling can raise anything.
            loaded = None
        if loaded is None:
            _say_compiling()
        return loaded

    def save_overload(self, sig: object, data: object) -> None:
        with contextlib.suppress(OSError):  # A full disk costs the next start its speed, and no more.
            super().save_overload(sig, data)


def kernel(function: Function, nogil: bool = True) -> Function:
    """Compile `function` at its first call. Division follows numpy, so that loops with one still vectorise."""
    options = {"nopython": True, "nogil": nogil, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = Kernel(function, targetoptions=options, pipeline_class=KernelCompiler)
    with contextlib.suppress(RuntimeError):  # No folder is writable: compile at each start.
        compiled._cache = _CheckedCache(function)
    return cast(Function, compiled)


def brief_kernel(function: Function) -> Function:
    """A kernel that takes a few microseconds whatever it is given: less than handing over the GIL would."""
    return kernel(function, nogil=False)
