"""Text means the same wherever a block of it ends."""

import random
from types import SimpleNamespace

import pytest

from freqpairs.io.text.quoting import BadRows, Quoting
from tests import naive


@pytest.mark.parametrize("style", ["doubled", "backslash"])
@pytest.mark.parametrize("separator", [";", " "])
def test_records_are_the_same_from_one_block_and_from_a_block_a_line(separator, style):
    rng, quoting = random.Random(1), Quoting(separator, style)

    def read(chunks):
        bad = BadRows(SimpleNamespace(is_whole=True), skip=True)
        return b"".join(quoting.records(chunks, bad)), bad.counters

    for _ in range(3000):
        text = "".join(rng.choices(['"', '"', '""', ' "', ";", ";", "\n", "\n", " ", "x", "\\"], k=14)) + "\n"
        assert read(text.encode().splitlines(keepends=True)) == read([text.encode()]), text


@pytest.mark.parametrize("partitions", [1, 7])
@pytest.mark.parametrize(
    ("line", "separator", "basket"),
    [
        ('a;"x\n "";y\nz"', ";", ["a", 'x\n ";y\nz']),
        ('a; "x\ny;w\nz"', ";", ["a", "x\ny;w\nz"]),
        ('"x y" a\fb', "space", ["a", "b", "x y"]),
    ],
)
def test_quoted_items_in_many_blocks(cli, save, line, separator, basket, partitions):
    path = save("b.txt", f"{line}\n" * 2000)
    options = "--lines", "--separator", separator, "--task-memory", "32k", "--partitions", partitions
    assert cli("mine", path, "--min-count", 1, *options).pairs == naive.pair_counts([basket] * 2000, 1)


def test_only_the_first_line_names_the_separator(cli, save):
    path = save("b.txt", "a;b\n" + "sep=x\n" * 5000)
    assert (
        cli("mine", path, "--min-count", 1, "--lines", "--separator", ";", "--task-memory", "32k").summary["baskets"]
        == 5001
    )
