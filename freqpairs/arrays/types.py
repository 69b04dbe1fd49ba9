"""The few Arrow types that the stages see, whatever a file or a frame stores."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

_LISTS = pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType
_PLAIN = {
    **dict.fromkeys([pa.large_string(), pa.string_view()], pa.string()),
    **dict.fromkeys([pa.large_binary(), pa.binary_view()], pa.binary()),
    pa.float16(): pa.float32(),
    pa.date64(): pa.date32(),
}


def is_list(data_type: pa.DataType) -> bool:
    return isinstance(data_type, _LISTS) and not pa.types.is_map(data_type)


def with_leaves(data_type: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    if is_list(data_type):
        return pa.list_(with_leaves(data_type.value_type, change))
    if pa.types.is_struct(data_type):
        return pa.struct([(field.name, with_leaves(field.type, change)) for field in data_type])
    return change(data_type)


def plain_type(data_type: pa.DataType) -> pa.DataType:
    """
    >>> str(plain_type(pa.large_list(pa.dictionary(pa.int8(), pa.large_string()))))
    'list<item: string>'
    """

    def plain(leaf: pa.DataType) -> pa.DataType:
        if pa.types.is_dictionary(leaf) or pa.types.is_run_end_encoded(leaf):
            return plain_type(leaf.value_type)
        if isinstance(leaf, pa.BaseExtensionType):
            return plain_type(leaf.storage_type)
        if pa.types.is_timestamp(leaf):  # as in Spark
            return pa.timestamp("us", leaf.tz and "UTC")
        return pa.binary() if pa.types.is_fixed_size_binary(leaf) else _PLAIN.get(leaf, leaf)

    return with_leaves(data_type, plain)


def common_type(one: pa.DataType, other: pa.DataType) -> pa.DataType | None:
    """A type that holds the values of both, if they differ only in width."""
    if one == other or pa.types.is_null(other):
        return one
    if pa.types.is_null(one):
        return other
    if is_list(one) and is_list(other):
        element = common_type(one.value_type, other.value_type)
        return None if element is None else pa.list_(element)
    if any(both(one) and both(other) for both in (pa.types.is_integer, pa.types.is_decimal, pa.types.is_struct)):
        try:
            return pa.unify_schemas([pa.schema({"": each}) for each in (one, other)], promote_options="permissive")[
                0
            ].type
        except pa.ArrowException:
            return None
    return None


def with_values(lists: pa.Array, values: pa.Array) -> pa.Array:
    """Lists as long as `lists`, of other values."""
    ends = pc.cumulative_sum(pc.list_value_length(lists).fill_null(0).cast(pa.int32()))
    offsets = pa.concat_arrays([pa.array([0], pa.int32()), ends])
    return pa.ListArray.from_arrays(offsets, values, mask=lists.is_null() if lists.null_count else None)
