"""The size of a Feather batch is known before it is read."""

import pyarrow as pa
import pytest

from freqpairs.io.typed.feather_sizes import FeatherSizes

ROWS = 3000


def every_layout():
    texts = [f"a text that is too long to lie in a view: {row}" for row in range(ROWS)]
    numbers = pa.array(range(ROWS))
    views = pa.array(texts, pa.string_view())
    columns = {
        "null": pa.nulls(ROWS),
        "view": pa.concat_arrays([views[:10], pa.array(texts[10:], pa.string_view())]),
        "union": pa.UnionArray.from_sparse(pa.array([0] * ROWS, pa.int8()), [numbers, pa.array(texts)]),
        "runs": pa.RunEndEncodedArray.from_arrays(pa.array(range(1, ROWS + 1)), numbers),
        "struct": pa.StructArray.from_arrays([views, numbers], ["view", "number"]),
        "map": pa.array([[(text, 1)] for text in texts], pa.map_(pa.string(), pa.int8())),
        "extension": pa.array([b"x" * 16] * ROWS, pa.uuid()),
        "list": pa.array([[text, None] for text in texts]),
        "dictionary": pa.array(["a", "b"] * (ROWS // 2)).dictionary_encode(),
        "text": pa.array(texts),
        "number": numbers,
    }
    return pa.record_batch(columns)


def written(batches, **options):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, batches[0].schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        for batch in batches:
            writer.write_batch(batch)
    return sink.getvalue()


@pytest.mark.parametrize("options", [{}, {"compression": "lz4"}, {"compression": "zstd"}, {"use_legacy_format": True}])
def test_each_column_is_measured_whatever_stands_before_it(options):
    batch = every_layout()
    content = written([batch[:0], batch], **options)
    for place, column in enumerate(pa.ipc.open_file(content).get_batch(1).columns):
        sizes = FeatherSizes(pa.BufferReader(content), batch.schema, [place])
        assert sizes.of_batch(0).rows == 0
        rows, nbytes = sizes.of_batch(1)
        unpacked = sum(buffer.size for buffer in column.buffers() if buffer)
        assert rows == ROWS
        most = 1.6 * unpacked if "compression" in options else unpacked
        assert unpacked - 64 <= nbytes <= most + 64, batch.schema.names[place]


def test_damaged_metadata_is_refused(cli, save):
    content = bytearray(written([pa.record_batch({"items": [["a", "b"]]})]))
    second_message = content.index(b"\xff" * 4, 12)
    content[second_message + 8 : second_message + 12] = b"\x7f" * 4
    cli("mine", save("b.feather", bytes(content)), "--min-count", 1).refused("cannot read", "damaged")
