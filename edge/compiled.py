"""The one way a kernel is compiled: without the GIL, and with a disk cache that mends itself.

numba notices an edit only in a kernel's own file, so kernels that call one another share a file.
"""

import contextlib
import functools
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


@functools.cache
def _say_compiling() -> None:
    logging.getLogger(__name__).warning("compiling kernels for this processor; later starts are quick")


class _MendingCache(FunctionCache):
    def load_overload(self, sig: object, target_context: object) -> object:
        try:
            loaded = super().load_overload(sig, target_context)
        except Exception:  # A power cut leaves torn files, and unpickling those can raise anything.
            loaded = None
            with contextlib.suppress(OSError):
                self.flush()
        if loaded is None:
            _say_compiling()
        return loaded

    def save_overload(self, sig: object, data: object) -> None:
        with contextlib.suppress(OSError):  # A full disk costs the next start its speed, and no more.
            super().save_overload(sig, data)


def kernel(function: Function, nogil: bool = True) -> Function:
    """Compile `function` at its first call. Division follows numpy, so that loops with one still vectorise."""
    compiled = numba.njit(nogil=nogil, error_model="numpy")(function)
    with contextlib.suppress(RuntimeError):  # No folder is writable: compile at each start.
        compiled._cache = _MendingCache(function)
    return cast(Function, compiled)


def brief_kernel(function: Function) -> Function:
    """A kernel that takes a few microseconds whatever it is given: less than handing over the GIL would."""
    return kernel(function, nogil=False)
