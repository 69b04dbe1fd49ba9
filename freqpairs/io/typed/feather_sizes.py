"""Tell how much memory a Feather file's batch will take, without reading it.

Arrow unpacks a whole batch in one step, which nothing can interrupt, and PyArrow does not tell its size beforehand.
The sizes stand in the file's metadata, whose layout is set by Arrow's `File.fbs` and `Message.fbs`.
"""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

# These are the numbers of fields in the metadata's tables.
_FOOTER_BATCHES = 3
_MESSAGE_HEADER = 2
_BATCH_ROWS = 0
_BATCH_BUFFERS = 2
_BATCH_COMPRESSION = 3
_BATCH_VIEW_BUFFERS = 4

_FILE_END = struct.Struct("<i6s")  # the length of the footer, and the word ARROW1
_CONTINUATION = b"\xff" * 4  # A message begins with this and its length. Before Arrow 0.15 it had only the length.


class BatchSize(NamedTuple):
    rows: int
    nbytes: int  # the peak while some of its columns are read, at which they are there both packed and unpacked


class FeatherSizes:
    """Measures some columns of each batch, in a file that Arrow has opened and found to have this schema."""

    def __init__(self, source: pa.NativeFile, schema: pa.Schema, places: Sequence[int]) -> None:
        self._source = source
        self._places = places
        footer_end = source.size() - _FILE_END.size
        footer_bytes, _ = _FILE_END.unpack(source.read_at(_FILE_END.size, footer_end))
        footer = _FlatTable.root(source.read_at(footer_bytes, footer_end - footer_bytes))
        self._batches = footer.vector(_FOOTER_BATCHES, "<qi4xq")

        # A batch lists the buffers of all its columns in a row, so a column's place follows from those before it.
        self._counts_before = [(0, 0)]
        for data_type in schema.types[: max(places) + 1]:
            buffers_before, views_before = self._counts_before[-1]
            buffers, views = _count_buffers(data_type)
            self._counts_before.append((buffers_before + buffers, views_before + views))

    def of_batch(self, number: int) -> BatchSize:
        try:
            return self._measure(number)
        except struct.error:
            raise pa.ArrowInvalid(f"the metadata of batch {number + 1} is damaged") from None

    def _measure(self, number: int) -> BatchSize:
        start, message_bytes, _ = self._batches[number]
        message = self._source.read_at(message_bytes, start)
        prefix_bytes = 8 if message.startswith(_CONTINUATION) else 4
        batch = _FlatTable.root(message[prefix_bytes:]).table(_MESSAGE_HEADER)
        buffers = batch.vector(_BATCH_BUFFERS, "<qq")
        view_buffers = [count for (count,) in batch.vector(_BATCH_VIEW_BUFFERS, "<q")]
        is_compressed = batch.has(_BATCH_COMPRESSION)

        def first_buffer(place: int) -> int:
            buffers_before, views_before = self._counts_before[place]
            return buffers_before + sum(view_buffers[:views_before])

        nbytes = 0
        for place in self._places:
            for offset, stored_bytes in buffers[first_buffer(place) : first_buffer(place + 1)]:
                nbytes += stored_bytes
                if is_compressed and stored_bytes:
                    # The buffer begins with its unpacked length, or with -1 if it was left as it is.
                    (unpacked_bytes,) = struct.unpack("<q", self._source.read_at(8, start + message_bytes + offset))
                    nbytes += max(0, unpacked_bytes)
        return BatchSize(batch.integer(_BATCH_ROWS), nbytes)


def _count_buffers(data_type: pa.DataType) -> tuple[int, int]:
    """Return how many buffers a column always has in a file, and how many views, each of which has some more."""
    if isinstance(data_type, pa.BaseExtensionType):
        return _count_buffers(data_type.storage_type)
    buffers = data_type.num_buffers
    if pa.types.is_null(data_type) or pa.types.is_union(data_type) or pa.types.is_run_end_encoded(data_type):
        buffers -= 1  # These have no bitmap of nulls.
    views = int(pa.types.is_string_view(data_type) or pa.types.is_binary_view(data_type))
    for child in range(data_type.num_fields):
        child_buffers, child_views = _count_buffers(data_type.field(child).type)
        buffers += child_buffers
        views += child_views
    return buffers, views


class _FlatTable:
    """A table in the FlatBuffers encoding, whose fields are known by their numbers."""

    def __init__(self, data: bytes, pointer: int) -> None:
        self._data = data
        self._start = self._follow(pointer)
        self._directory = self._start - self._number("<i", self._start)

    @classmethod
    def root(cls, data: bytes) -> "_FlatTable":
        return cls(data, 0)

    def has(self, field: int) -> bool:
        return self._offset(field) > 0

    def integer(self, field: int) -> int:
        return self._number("<q", self._start + self._offset(field)) if self.has(field) else 0

    def table(self, field: int) -> "_FlatTable":
        return _FlatTable(self._data, self._start + self._offset(field))

    def vector(self, field: int, layout: str) -> list[tuple[int, ...]]:
        """Return the elements, each unpacked by the `struct` module's `layout`."""
        if not self.has(field):
            return []
        start = self._follow(self._start + self._offset(field))
        nbytes = self._number("<I", start) * struct.calcsize(layout)
        return list(struct.iter_unpack(layout, self._data[start + 4 : start + 4 + nbytes]))

    def _offset(self, field: int) -> int:
        """Return where a field lies within the table, or 0 if it is absent."""
        entry = 4 + 2 * field  # The directory begins with its own length and the table's.
        if entry >= self._number("<H", self._directory):
            return 0
        return self._number("<H", self._directory + entry)

    def _follow(self, pointer: int) -> int:
        return pointer + self._number("<I", pointer)

    def _number(self, layout: str, position: int) -> int:
        return int(struct.unpack_from(layout, self._data, position)[0])
