"""The LLVM code of each stub in `kernels.instructions`, which also says what they do.

Each public function is a Numba intrinsic. It takes the types of the arguments, and returns a signature together with
a function that generates the code. Only portable LLVM is used, so the code compiles for any processor.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils

_WORD = ir.IntType(64)
_LINE_BYTES = 64


def prefetch(_typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature.args, arguments, ir.IntType(8), bytes_accessed=0)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        for_reading, into_every_level, as_data = cgutils.int32_t(0), cgutils.int32_t(3), cgutils.int32_t(1)
        builder.call(function, [address, for_reading, into_every_level, as_data])

    return numba.void(array, index), generate


def load_word(_typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, arguments, _WORD, bytes_accessed=8), align=1)

    return numba.uint64(array, index), generate


def equal_in_line(_typing_context: Any, array: Any, index: Any, value: Any) -> Any:
    return _compare_line("==", array, index)


def above_in_line(_typing_context: Any, array: Any, index: Any, value: Any) -> Any:
    return _compare_line(">", array, index)


def masked_above_in_line(_typing_context: Any, array: Any, index: Any, value: Any, mask: Any) -> Any:
    return _compare_line(">", array, index, is_masked=True)


def copy_line(_typing_context: Any, target: Any, place: Any, source: Any, index: Any) -> Any:
    if not target.mutable:
        return None  # Numba reports this as a typing error.

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        line = ir.VectorType(_WORD, _LINE_BYTES // 8)
        source_address = _address(context, builder, signature.args[2:], arguments[2:], line, _LINE_BYTES)
        target_address = _address(context, builder, signature.args, arguments, line, _LINE_BYTES)
        builder.store(builder.load(source_address, align=1), target_address, align=1)

    return numba.void(target, place, source, index), generate


def leading_zeros(_typing_context: Any, word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctlz(*arguments, cgutils.false_bit)

    return numba.uint64(numba.uint64), generate


def count_ones(_typing_context: Any, word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(*arguments)

    return numba.uint64(numba.uint64), generate


def trailing_zeros(_typing_context: Any, word: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(*arguments, cgutils.false_bit)

    return numba.uint64(numba.uint64), generate


def folded_product(_typing_context: Any, one: Any, other: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(builder.zext(arguments[0], wide), builder.zext(arguments[1], wide))
        high_half = builder.lshr(product, wide(64))
        return builder.trunc(builder.xor(product, high_half), _WORD)

    return numba.uint64(numba.uint64, numba.uint64), generate


def _compare_line(comparison: str, array: Any, index: Any, *, is_masked: bool = False) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = arguments[2]
        vector = ir.VectorType(value.type, 8 * _LINE_BYTES // array.dtype.bitwidth)
        elements = builder.load(_address(context, builder, signature.args, arguments, vector, _LINE_BYTES), align=1)
        if is_masked:
            elements = builder.and_(elements, _in_every_lane(builder, vector, arguments[3]))
        outcomes = builder.icmp_unsigned(comparison, elements, _in_every_lane(builder, vector, value))
        return builder.zext(builder.bitcast(outcomes, ir.IntType(vector.count)), _WORD)

    if is_masked:
        return numba.uint64(array, index, array.dtype, array.dtype), generate
    return numba.uint64(array, index, array.dtype), generate


def _in_every_lane(builder: Any, vector: Any, value: Any) -> Any:
    """LLVM fills a vector with one value by putting it in the first lane, and shuffling that lane into all others."""
    in_first_lane = builder.insert_element(vector(None), value, cgutils.int32_t(0))
    all_zeros = ir.VectorType(cgutils.int32_t, vector.count)(None)
    return builder.shuffle_vector(in_first_lane, in_first_lane, all_zeros)


def _address(context: Any, builder: Any, types: Any, arguments: Any, pointee: Any, bytes_accessed: int) -> Any:
    """Return the address of `array[index]`, where the array and the index are the first two of the arguments."""
    array = context.make_array(types[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], types[1], numba.intp)
    if context.enable_boundscheck and bytes_accessed:
        element_count = bytes_accessed // context.get_abi_sizeof(context.get_data_type(types[0].dtype))
        last_index = builder.add(index, index.type(element_count - 1))
        cgutils.do_boundscheck(context, builder, index, array.nitems)
        cgutils.do_boundscheck(context, builder, last_index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [index]), pointee.as_pointer())
