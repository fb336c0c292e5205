"""Makes compiling quicker: all that a kernel calls becomes a part of it.

numba would optimise each function by itself, wrap it for C and turn it into machine code, and then do so again in
its caller. It does that for its own `min`, `np.empty` and the like too.
"""

import functools
import gc
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags, compile_extra
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.target_extension import CPU, dispatcher_registry
from numba.core.types.misc import unliteral
from numba.core.typing import make_concrete_template


class _Library(JITCodeLibrary):
    def _optimize_functions(self, _module: object) -> None:
        """The passes over the finished module repeat these."""


class _PartLibrary(_Library):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class KernelCompiler(Compiler):
    def compile_extra(self, function: Any) -> object:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _Part(CPUDispatcher):
    """When compiled code calls it, it is only translated, and left for the caller to finish."""

    @functools.cached_property
    def _parts(self) -> dict[tuple, Any]:
        return {}

    def get_call_template(self, args: tuple, kws: dict) -> tuple:
        python_signature, args = self._compiler.fold_argument_types(args, kws)
        if (args := tuple(args)) not in self._parts:
            flags = self.targetdescr.options.parse_as_flags(Flags(), self.targetoptions)
            flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
            library = _PartLibrary(self.targetctx.codegen(), self.__qualname__)
            part = compile_extra(self.typingctx, self.targetctx, self.py_func, args, None, flags, self.locals, library)
            self.targetctx.insert_user_function(part.fndesc, part.fndesc, [library])
            self._parts[args] = part
        template = make_concrete_template(self.__name__, self.__name__, [self._parts[args].signature])
        return template, python_signature, args, {}

    def get_overload(self, args: tuple) -> object:
        return self._parts[tuple(args)].fndesc


class Kernel(_Part):
    def get_call_template(self, args: tuple, kws: dict) -> tuple:
        """Once for each type of argument, and not once for each constant."""
        return super().get_call_template(tuple(map(unliteral, args)), kws)

    def compile(self, signature: object) -> object:
        with global_compiler_lock:
            usual, collecting = dispatcher_registry[CPU], gc.isenabled()
            dispatcher_registry.update({CPU: _Part})  # numba makes its own functions with this.
            gc.disable()  # It would search the compiler's many objects again and again.
            try:
                return super().compile(signature)
            finally:
                dispatcher_registry.update({CPU: usual})
                if collecting:
                    gc.enable()
