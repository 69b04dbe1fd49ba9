"""A result that is not as it was written is refused, with an error of our own."""

import contextlib
import json
import random
import zlib

import pyarrow as pa
import pytest

import freqpairs
from freqpairs.io.output import write
from tests import naive

FORMATS = "parquet", "csv", "json"


@pytest.fixture(scope="module")
def result():
    return freqpairs.recommend(pa.table({"items": [[*"abc"], [*"ab"], [*"cd"]]}), min_count=1)


def checksums_of(folder):
    contents = {part.name: part.read_bytes() for part in folder.glob("part-*")}
    return {name: {"bytes": len(content), "crc32": zlib.crc32(content)} for name, content in contents.items()}


def with_a_bit_changed(content, chance):
    changed = bytearray(content)
    changed[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
    return changed


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("place", ["", pytest.param("viewfs://elsewhere", id="spark")])
def test_the_summary_has_the_checksum_of_every_part(cli, save, tmp_path, format, place):
    path, out = save("b.dat", naive.as_lines(naive.random_baskets(2))), tmp_path / "out"
    run = cli("mine", path, "--min-count", 1, "--partitions", 3, "--output-format", format, output=f"{place}{out}")
    assert run.status == 0, run.err
    summary = freqpairs.load(f"{place}{out}").summary
    assert summary.output["checksums"] == checksums_of(out) != {}


@pytest.mark.parametrize("format", FORMATS)
def test_any_change_to_a_part_is_refused(result, tmp_path, format):
    result.write(tmp_path, output_format=format, single_file=True)
    [part] = tmp_path.glob("part-*")
    content, chance = part.read_bytes(), random.Random(1)
    for changed in [content[:-1], content + b"\n", *(with_a_bit_changed(content, chance) for _ in range(40))]:
        part.write_bytes(changed)
        with pytest.raises(freqpairs.UsageError, match=f"{part.name} is not as it was written"):
            freqpairs.load(tmp_path)


def test_a_second_attempt_at_a_task_does_not_replace_the_part(result, tmp_path, monkeypatch):
    write_part = write._write_part

    def twice(folder, encoder, schema, number, tables):
        tables = list(tables)
        yield from write_part(folder, encoder, schema, number, tables)
        list(write_part(folder, encoder, schema, number, [table[::-1] for table in tables]))

    monkeypatch.setattr(write, "_write_part", twice)
    assert result.write(tmp_path).output["checksums"] == checksums_of(tmp_path)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("format", FORMATS)
def test_a_damaged_summary_is_refused(result, tmp_path, format):
    good = json.loads(result.write(tmp_path, output_format=format).to_json())
    changes = [
        *({name: "x"} for name in ("command", "baskets", "pairs", "options", "columns", "output", "notices")),
        *({"output": good["output"] | {name: 7}} for name in ("files", "format", "checksums")),
        {"output": good["output"] | {"files": [7]}},
        {"output": good["output"] | {"files": good["output"]["files"][:1] * 2}},
        {"output": good["output"] | {"format": "orc"}},
        {"output": good["output"] | {"checksums": {}}},
        {"options": {"rank_by": "nothing"}},
        {"seconds": {"write": float("nan")}},
        *({"columns": {name.replace(old, "x"): kind for name, kind in good["columns"].items()}} for old in "ks"),
    ]
    for text in ["", "[]", "[" * 100_000, *(json.dumps(good | change) for change in changes)]:
        (tmp_path / "_summary.json").write_text(text)
        with pytest.raises(freqpairs.UsageError, match=r"again,? to a new folder"):
            freqpairs.load(tmp_path)


@pytest.mark.parametrize("format", FORMATS)
def test_a_changed_bit_in_a_summary_never_changes_the_rows(result, tmp_path, format):
    content, chance = result.write(tmp_path, output_format=format).to_json().encode(), random.Random(2)
    for _ in range(100):
        (tmp_path / "_summary.json").write_bytes(with_a_bit_changed(content, chance))
        with contextlib.suppress(freqpairs.UsageError):
            assert freqpairs.load(tmp_path).to_arrow() == result.to_arrow()
