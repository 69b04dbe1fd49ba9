"""Spark's times in ORC files.

Spark stores an instant as the time on its own clock, and each stripe's footer names that clock's zone. Arrow gives the
clock time and does not say the zone, so the zone is read from the footer here.
"""

import zlib
from collections.abc import Callable, Collection

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import orc

from freqpairs.arrays.types import is_list, with_values
from freqpairs.conditions.times import Integers, Zone
from freqpairs.errors import UsageError, excerpt

# These are the numbers of fields in ORC's protocol buffers.
_TAIL_POSTSCRIPT, _TAIL_FOOTER = 1, 2
_POSTSCRIPT_COMPRESSION = 2
_FOOTER_STRIPE = 3
_WRITER_ZONE = 3
_STRIPE_OFFSET, _INDEX_LENGTH, _DATA_LENGTH, _FOOTER_LENGTH = 1, 2, 3, 4
_CODECS = {1: "zlib", 2: "snappy", 3: "lzo", 4: "lz4", 5: "zstd", 6: "brotli"}
_LZ4_FRAME_HEADER = bytes.fromhex("04224d18607073")


def spark_writer_zone(source: pa.NativeFile, shown: str) -> Zone | None:
    """The zone of the Spark that wrote the file, or None if the times need no shift.

    Other writers, such as Hive, mean a time with no zone, which is read as UTC.
    """
    file = orc.ORCFile(source)
    if b"org.apache.spark.version" not in file.metadata or not file.nstripes:
        return None
    tail = _Message(file.reader.serialized_file_tail())
    stripe = _Message(_Message(tail.parts[_TAIL_FOOTER]).parts[_FOOTER_STRIPE])
    start = sum(stripe.numbers.get(field, 0) for field in (_STRIPE_OFFSET, _INDEX_LENGTH, _DATA_LENGTH))
    source.seek(start)
    footer = source.read(stripe.numbers[_FOOTER_LENGTH])
    try:
        if compression := _Message(tail.parts[_TAIL_POSTSCRIPT]).numbers.get(_POSTSCRIPT_COMPRESSION):
            footer = _decompressed(footer, _CODECS[compression], shown)
        name = _Message(footer).parts.get(_WRITER_ZONE, b"UTC").decode()
    except (LookupError, ValueError, zlib.error):
        raise OSError("the footer of a stripe is damaged") from None
    return None if name in ("UTC", "Etc/UTC", "GMT") else known_zone(name, f"the writer of {shown}")


def known_zone(name: str, owner: str) -> Zone:
    """The zone of this name, which is refused if this machine lacks its rules."""
    zone = Zone.named(name)
    if zone.rules is None:
        raise UsageError(
            f"the time zone of {owner}, {excerpt(name)}, is not known here. Install tzdata, or save the data as Parquet"
        )
    return zone


def with_times_moved(table: pa.Table, names: Collection[str], move: Callable[[Integers], Integers]) -> pa.Table:
    """Apply `move`, which works on microseconds, to every time in these columns."""
    for place, field in enumerate(table.schema):
        if field.name in names and "timestamp" in str(field.type) and len(table):
            chunks = [_moved(chunk, move) for chunk in table.column(place).chunks]
            table = table.set_column(place, field.name, pa.chunked_array(chunks))
    return table


def _moved(array: pa.Array, move: Callable[[Integers], Integers]) -> pa.Array:
    if is_list(array.type):
        return with_values(array, _moved(pc.list_flatten(array), move))
    if pa.types.is_struct(array.type):
        children = [_moved(child, move) for child in array.flatten()]
        return pa.StructArray.from_arrays(children, [field.name for field in array.type], mask=array.is_null())
    if not pa.types.is_timestamp(array.type):
        return array
    per_microsecond = 1000 if array.type.unit == "ns" else 1
    ticks = array.view(pa.int64())
    microseconds = ticks.fill_null(0).to_numpy() // per_microsecond
    shifts = (move(microseconds) - microseconds) * per_microsecond
    return pc.add_checked(ticks, pa.array(shifts)).view(array.type)


class _Message:
    """The first value of each field of a protocol buffer, as far as ORC's footers use the format."""

    def __init__(self, data: bytes) -> None:
        self.numbers: dict[int, int] = {}
        self.parts: dict[int, bytes] = {}
        position = 0
        while position < len(data):
            key, position = _varint(data, position)
            number, position = _varint(data, position)
            field, wire_type = divmod(key, 8)
            if wire_type == 0:
                self.numbers.setdefault(field, number)
            else:
                self.parts.setdefault(field, data[position : position + number])
                position += number


def _varint(data: bytes, position: int) -> tuple[int, int]:
    """The number that starts here, and the position after it."""
    value = 0
    for length in range(10):
        byte = data[position + length]
        value |= (byte & 0x7F) << (7 * length)
        if byte < 0x80:
            return value, position + length + 1
    raise ValueError("a number has no end")


def _decompressed(data: bytes, codec: str, shown: str) -> bytes:
    """Each chunk starts with three bytes that give its length, and say whether it was left as it is."""
    chunks = []
    while data:
        length, is_plain = divmod(int.from_bytes(data[:3], "little"), 2)
        chunk, data = data[3 : 3 + length], data[3 + length :]
        if is_plain:
            chunks.append(chunk)
        elif codec == "zlib":
            chunks.append(zlib.decompress(chunk, -zlib.MAX_WBITS))
        elif codec == "snappy":
            chunks.append(pa.decompress(chunk, _varint(chunk, 0)[0], codec, asbytes=True))
        elif codec == "lzo":
            raise UsageError(
                f"LZO compression hides the time zone of {shown}. Save it with another compression, or as Parquet"
            )
        else:
            if codec == "lz4":  # Arrow decodes a block of unknown size only inside a frame.
                chunk = _LZ4_FRAME_HEADER + length.to_bytes(4, "little") + chunk + bytes(4)
            chunks.append(pa.CompressedInputStream(pa.BufferReader(chunk), codec).read())
    return b"".join(chunks)
