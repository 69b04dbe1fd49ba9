"""Turn a kernel into an object file that needs nothing of Numba's to run."""

from collections.abc import Iterator
from functools import cache
from types import FunctionType
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core.datamodel import default_manager
from numba.extending import intrinsic

from freqpairs.kernels.loader import intrinsics
from freqpairs.kernels.loader.arguments import ARRAY_FIELDS, POINTER_FIELDS, ArrayType

# Without its runtime, Numba counts no references and refuses to allocate. NumPy's error model never raises.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def compile_kernel(
    function: Any, signature: tuple[Any, ...], result_count: int, name: str, target_machine: Any
) -> bytes:
    """Return an object file whose only public symbol is `name`."""
    if numba.config.DISABLE_JIT:
        raise RuntimeError("freqpairs cannot compile its kernels while NUMBA_DISABLE_JIT is set. Unset it for one run")
    numba_signature = _return_type(result_count)(*map(_numba_type, signature))
    dispatcher = numba.njit(numba_signature, **_OPTIONS)(_with_helpers(function))
    [(parameter_types, compiled)] = dispatcher.overloads.items()
    module = llvm.parse_assembly(dispatcher.inspect_llvm(parameter_types), llvm.create_context())
    entry_point = module.get_function(compiled.fndesc.mangled_name)
    _check_calling_convention(entry_point, parameter_types)
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration:
            symbol.linkage = "internal"
        elif not symbol.name.startswith("llvm."):
            # LLVM would abort any process that loads the kernel and lacks this symbol.
            raise TypeError(f"the kernel {function.__name__} must stand alone, but it needs {symbol.name}")
    entry_point.name = name
    entry_point.linkage = "external"
    return bytes(target_machine.emit_object(module))


def _return_type(result_count: int) -> Any:
    if result_count == 0:
        return numba.void
    if result_count == 1:
        return numba.int64
    return numba.types.UniTuple(numba.int64, result_count)


def _numba_type(argument_type: Any) -> Any:
    if argument_type is int:
        return numba.int64
    if isinstance(argument_type, ArrayType):
        return numba.types.Array(numba.from_dtype(argument_type.dtype), 1, "C", readonly=not argument_type.is_written)
    return numba.types.Tuple([_numba_type(member) for member in argument_type])


def _check_calling_convention(entry_point: Any, parameter_types: tuple[Any, ...]) -> None:
    """Refuse machine code that expects other words than `arguments` passes, as it would follow wrong pointers."""
    # The function returns a status, and first takes the addresses for its results and for an exception.
    expected = ["i32", "pointer", "pointer"]
    has_known_fields = True
    for parameter in _flattened(parameter_types):
        if isinstance(parameter, numba.types.Array):
            expected += ["pointer" if field in POINTER_FIELDS else "i64" for field in ARRAY_FIELDS]
            # Most of the fields have the same type, so the types alone would not show a change of order.
            has_known_fields &= tuple(default_manager[parameter]._fields) == ARRAY_FIELDS
        else:
            expected.append("i64")
    actual = ["pointer" if each.is_pointer else str(each) for each in entry_point.global_value_type.elements]
    if actual != expected or not has_known_fields:
        raise RuntimeError(
            f"Numba {numba.__version__} passes arguments in a way that this version of freqpairs does not know. "
            "Install freqpairs again with pip, which then installs a Numba that it supports"
        )


def _flattened(numba_types: Any) -> Iterator[Any]:
    for numba_type in numba_types:
        if isinstance(numba_type, numba.types.BaseTuple):
            yield from _flattened(numba_type)
        else:
            yield numba_type


def _with_helpers(function: Any) -> FunctionType:
    """Return a copy of the function that calls Numba's forms of its helpers. Its own module is left unchanged."""
    global_names = dict(function.__globals__)
    for name in function.__code__.co_names:
        if hasattr(global_names.get(name), "compiled_as"):
            global_names[name] = _numba_helper(global_names[name])
    return FunctionType(function.__code__, global_names)


@cache
def _numba_helper(function: Any) -> Any:
    if function.compiled_as == "instruction":
        return intrinsic(getattr(intrinsics, function.__name__))
    return numba.njit(inline="always", **_OPTIONS)(_with_helpers(function))
