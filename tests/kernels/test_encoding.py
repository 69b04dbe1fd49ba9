import datetime
import random
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from freqpairs.kernels import encoding
from freqpairs.kernels.encoding import encode, hash_rows, positions_in
from freqpairs.kernels.tokens import split_lines


def naive_codes(values):
    seen = {}
    return [seen.setdefault(value, len(seen)) for value in values]


@pytest.mark.parametrize("seed", range(5))
def test_texts_of_every_length_get_exact_codes(seed):
    rng = random.Random(seed)
    words = ["".join(rng.choices("ab\0é", k=rng.randint(0, 20))) for _ in range(300)]
    values = rng.choices([*words, None], k=2000)
    codes, firsts = encode(pa.array(["cut off", *values])[1:])
    assert codes.tolist() == naive_codes(values)
    assert [values[first] for first in firsts] == list(dict.fromkeys(values))


@pytest.mark.parametrize(
    "values",
    [
        [0, -1, 2**63 - 1, 0, None, -1],
        [1.5, 2.5, 1.5],
        [True, False, True],
        [b"\xff", b"", b"\xff"],
        [Decimal("1.10"), Decimal("1.20"), Decimal("1.10")],
        [datetime.date(2024, 1, 1), datetime.date(2024, 1, 2), datetime.date(2024, 1, 1)],
    ],
)
def test_other_types(values):
    assert encode(pa.array(values)).codes.tolist() == naive_codes(values)


def test_the_table_grows():
    values = np.random.default_rng(1).integers(0, 400_000, 900_000) << 32
    assert encode(pa.array(values)).codes.tolist() == naive_codes(values.tolist())


def test_texts_whose_hashes_collide_stay_apart(monkeypatch):
    fingerprint = encoding._fingerprint

    def colliding_at_first(data, starts, ends, seed, words):
        hashed = fingerprint(data, starts, ends, seed, words)
        if seed == 0:
            words[:] = 1
        return hashed

    monkeypatch.setattr(encoding, "_fingerprint", colliding_at_first)
    assert encode(pa.array(["a long item A", "a long item B", "a long item A"])).codes.tolist() == [0, 1, 0]


def test_compound_values_are_not_concatenated():
    columns = pa.array(["1", "12", "1"]), pa.array(["23", "3", "23"])
    assert encode(*columns).codes.tolist() == [0, 1, 0]
    hashes = hash_rows(columns)
    assert hashes[0] == hashes[2] != hashes[1]


def test_positions():
    assert positions_in([pa.array(["x", "y"])], [pa.array(["y", "q", "x", "r"])]).tolist() == [1, 2, 0, 2]


@pytest.mark.parametrize("seed", range(5))
def test_lines_split_as_python_splits_them(seed):
    rng = random.Random(seed)
    lines = ["".join(rng.choices("abé \t", [9, 9, 1, 3, 1], k=rng.randint(0, 40))) for _ in range(200)]
    offsets, codes, items = split_lines("".join(f"{line}\n" for line in lines).encode(), b" \t")
    tokens = items.take(codes).to_pylist()
    assert [tokens[offsets[i] : offsets[i + 1]] for i in range(len(offsets) - 1)] == [line.split() for line in lines]
