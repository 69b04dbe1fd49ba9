"""Load the machine code of kernels with llvmlite alone, from the cache if it is there."""

import ctypes
import hashlib
import importlib.util
import logging  # noqa: F401  (see the comment on forking below)
import os
import sys
import threading
from collections.abc import Callable, Iterator
from functools import cache
from types import ModuleType
from typing import Any

from freqpairs.kernels.loader import disk_cache

MachineFunction = Callable[..., int]

# These environment variables, each with NUMBA_ in front, change the code that Numba generates.
_NUMBA_SETTINGS = "BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "DEBUGINFO"

_lock = threading.RLock()
# A fork waits until no thread is compiling, or the child would inherit locks that no one is left to free.
# `logging` is imported up front because its import registers fork hooks of its own. If Numba imported it while a fork
# was waiting here, only the second half of those hooks would run.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def load(
    function: Callable[..., Any], signature: tuple[Any, ...], result_count: int, word_count: int
) -> MachineFunction:
    """Return a kernel's machine code for one signature, as a function that returns 0 on success.

    It takes an address for the results, an address for an exception, and then `word_count` words of arguments.
    """
    with _lock:
        import llvmlite.binding as llvm

        settings = [os.environ.get(f"NUMBA_{setting}") for setting in _NUMBA_SETTINGS]
        key = repr((_toolchain(), settings, signature, result_count, *_definition(function)))
        name = f"{function.__name__.strip('_')}_{hashlib.sha256(key.encode()).hexdigest()[:32]}"
        engine = _engine()
        if not engine.get_function_address(name):
            code = disk_cache.read(name)
            if code is None:
                from freqpairs.kernels.loader.compiler import compile_kernel

                code = compile_kernel(function, signature, result_count, name, _target_machine())
                disk_cache.write(name, code)
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            engine.finalize_object()
        prototype = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, *[ctypes.c_int64] * word_count)
        return prototype(engine.get_function_address(name))


def _definition(function: Any) -> Iterator[Any]:
    """Yield a function's code, helpers and constants. They come from memory, as the files may have changed by now."""
    code = function.__code__
    yield code.co_name, code.co_code, code.co_consts, code.co_names
    for name in code.co_names:
        value = function.__globals__.get(name)
        if hasattr(value, "compiled_as"):
            yield from _definition(value)
        elif not isinstance(value, ModuleType):
            yield value


@cache
def _toolchain() -> tuple[Any, ...]:
    """Return what decides the machine code of every kernel: the tools, their versions and the processor."""
    import llvmlite

    sources = hashlib.sha256()
    for module in "arguments", "compiler", "intrinsics":
        sources.update(_read_from_package("freqpairs.kernels.loader", f"{module}.py"))
    # This file holds Numba's version. Asking Numba or `importlib.metadata` for it would slow down every start.
    sources.update(_read_from_package("numba", "_version.py"))
    return sources.digest(), sys.implementation.cache_tag, llvmlite.__version__, _processor()


def _read_from_package(package: str, file_name: str) -> bytes:
    """Read a file of a package without importing it. The package may be in a zip file."""
    spec: Any = importlib.util.find_spec(package)
    if spec is None:
        raise ModuleNotFoundError(f"No module named {package!r}", name=package)
    return bytes(spec.loader.get_data(os.path.join(os.path.dirname(spec.origin), file_name)))


@cache
def _processor() -> tuple[str, str, str]:
    """Return the target triple, and the name and features of this machine's processor."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list the features on every system.
        features = ""
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def _target_machine() -> Any:
    import llvmlite.binding as llvm

    triple, name, features = _processor()
    target = llvm.Target.from_triple(triple)
    # These are the relocations that LLVM's loader supports on each architecture, as Numba chooses them.
    if target.name.startswith("x86"):
        relocation = "static"
    elif target.name.startswith("ppc"):
        relocation = "pic"
    else:
        relocation = "default"
    # On Windows, `jit=True` also makes the object file ELF, which is the format that the engine loads there.
    return target.create_target_machine(name, features, opt=2, reloc=relocation, codemodel="jitdefault", jit=True)


@cache
def _engine() -> Any:
    """Return an execution engine apart from Numba's, so that a caller who uses Numba never sees our code."""
    import llvmlite.binding as llvm

    return llvm.create_mcjit_compiler(llvm.parse_assembly("", llvm.create_context()), _target_machine())
