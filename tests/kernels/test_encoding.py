import datetime
import itertools
import random
import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from freqpairs.kernels import texts, word_table
from freqpairs.kernels.encoding import Lookup, encode, hash_rows, positions_in, spans_of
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
    values = np.random.default_rng(1).integers(0, 2_000_000, 900_000) << 32
    codes, firsts = encode(pa.array(values))
    assert len(firsts) > word_table.FIRST_SLOTS // 2
    assert codes.tolist() == naive_codes(values.tolist())
    assert np.array_equal(positions_in([pa.array(values[firsts])], [pa.array(values)]), codes)


@pytest.mark.parametrize("seed", range(5))
def test_a_crowded_table_grows_many_times(monkeypatch, seed):
    monkeypatch.setattr(word_table, "FIRST_SLOTS", 2)
    values = (np.random.default_rng(seed).zipf(1.2, 10_000) - 1).tolist()
    assert encode(pa.array(values)).codes.tolist() == naive_codes(values)


def test_texts_whose_hashes_collide_stay_apart(monkeypatch):
    fingerprint = texts._fingerprint

    def colliding_at_first(data, starts, ends, seed, words):
        hashed = fingerprint(data, starts, ends, seed, words)
        if seed == 0:
            words[:] = 1
        return hashed

    monkeypatch.setattr(texts, "_fingerprint", colliding_at_first)
    assert encode(pa.array(["A, a long item", "B, a long item", "A, a long item"])).codes.tolist() == [0, 1, 0]


@pytest.mark.parametrize("length", [1, 7, 8, 9, 16, 21])
def test_texts_that_share_a_prefix_get_exact_codes(length):
    rng = random.Random(length)
    prefix = "".join(rng.choices("ab\0", k=length))
    values = [prefix + "".join(rng.choices("a\0", k=rng.randint(0, 10))) for _ in range(500)]
    # The last text shares less of the prefix than the others do, as it ends or differs early.
    for shared in range(length + 1):
        for last in (prefix[:shared], prefix[:shared] + "c" + prefix[shared + 1 :]):
            assert encode(pa.array([*values, last])).codes.tolist() == naive_codes([*values, last])


def test_endings_are_cut_as_a_pattern_cuts_them():
    values = ["".join(letters) for size in range(6) for letters in itertools.product("a07.=", repeat=size)]
    data, starts, ends = texts.without_endings(spans_of(pa.array(values)))
    stems = [data[start:end].tobytes().decode() for start, end in zip(starts, ends, strict=True)]
    assert stems == [re.sub(r"(?<=.)(\.0{0,2}|=\d\d?)$", "", value) for value in values]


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


def random_columns(rng, size, null_share):
    words = ["".join(rng.choices("ab", k=length)) for length in (0, 1, 7, 8, 8, 9, 16, 17, 40, 40)]
    pools = words, [0, 1, -1, 2**63 - 1]
    return [[None if rng.random() < null_share else rng.choice(pool) for _ in range(size)] for pool in pools]


@pytest.mark.parametrize("used", [[0], [1], [0, 1], [1, 0, 1]])
@pytest.mark.parametrize(("size", "null_share"), [(0, 0), (6, 0), (12, 0.3)])
def test_a_lookup_finds_rows_as_a_dict_does(used, size, null_share):
    rng, types = random.Random(size), [pa.string(), pa.int64()]

    def rows_of(columns):
        return list(zip(*(columns[i] for i in used), strict=True))

    def as_arrow(rows):
        return [pa.array([None] * 3 + [row[place] for row in rows], types[i])[3:] for place, i in enumerate(used)]

    known = list(dict.fromkeys(rows_of(random_columns(rng, size, null_share))))
    lookup = Lookup(as_arrow(known))
    for share in 0, 0.2:
        rows = rows_of(random_columns(rng, 300, share))
        assert lookup.positions(as_arrow(rows)).tolist() == [known.index(r) if r in known else len(known) for r in rows]
        assert encode(*as_arrow(rows)).codes.tolist() == naive_codes(rows)
    assert lookup.positions(as_arrow([])).tolist() == []


@pytest.mark.parametrize("length", [8, 9, 16, 17, 33])
def test_a_lookup_compares_every_byte_when_hashes_match(monkeypatch, length):
    def always_colliding(data, starts, ends, seed, words):
        words[:] = 1 << 63
        return True

    monkeypatch.setattr(texts, "_fingerprint", always_colliding)
    others = ["a" * place + "b" + "a" * (length - place - 1) for place in range(length)] + ["a" * (length + 1)]
    found = Lookup([pa.array(["a" * length])]).positions([pa.array(["a" * length, *others])])
    assert found.tolist() == [0] + [1] * len(others)


def test_a_lookup_refuses_what_it_would_get_wrong():
    with pytest.raises(ValueError, match="distinct"):
        Lookup([pa.array([1, 1])])
    with pytest.raises(TypeError, match="int32"):
        Lookup([pa.array([-1])]).positions([pa.array([-1], pa.int32())])


@pytest.mark.parametrize(("small", "large"), [(pa.string(), pa.large_string()), (pa.binary(), pa.large_binary())])
def test_large_texts_are_like_small_ones(small, large):
    values = pa.array(["cut off", "a rather long item", "b", None, "a rather long item"], large)[1:]
    assert encode(values).codes.tolist() == [0, 1, 2, 0]
    assert hash_rows([values]).tolist() == hash_rows([values.cast(small)]).tolist()
    assert positions_in([pa.array(["b", "a rather long item"], small)], [values]).tolist() == [1, 0, 2, 1]


def test_texts_that_differ_in_one_place_or_in_order_hash_apart():
    values = [b"x" * place + bytes([byte]) + b"x" * (70 - place) for place in range(70) for byte in range(120)]
    values += [b"".join(order) for order in itertools.permutations([bytes([byte]) * 8 for byte in range(6)])]
    values += [bytes(length) for length in range(100)]
    assert len(set(hash_rows([pa.array(values)]).tolist())) == len(values)


@pytest.mark.parametrize("length", [0, 1, 62, 63, 64, 127, 128])
@pytest.mark.parametrize("pattern", ["a", "a ", " ", "\n"])
def test_lines_that_end_around_the_edge_of_a_stretch(length, pattern):
    text = (pattern * length)[:length] + "\n"
    offsets, codes, items = split_lines(text.encode(), b" ")
    tokens = items.take(codes).to_pylist()
    assert [tokens[a:b] for a, b in itertools.pairwise(offsets)] == [line.split() for line in text.splitlines()]
