"""Match the ids of two tables, whatever their types: 7, "7" and 7.0 are one id."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.errors import UsageError
from freqpairs.io.cleaning import Cleaning
from freqpairs.kernels.encoding import Lookup, encode
from freqpairs.kernels.jit import Array
from freqpairs.lazy import cached_property

_ZEROS_AFTER_THE_POINT = r"^(-?\d+)(?:\.0*|(\.\d*[1-9])0*)$"


def comparable(ids: pa.Array, other: pa.DataType, *, fold: bool) -> pa.Array:
    """Spell ids so that they equal those of the type `other`, once these are spelled too. Text stays text.

    >>> comparable(pa.array([" 7.0", "007"]), pa.int64(), fold=False).to_pylist()
    ['7', '007']
    >>> comparable(pa.array([1e15, 2.5]), pa.string(), fold=False).to_pylist()
    ['1000000000000000', '2.5']
    """
    kind, cleaning = ids.type, Cleaning(is_text=True)
    ids = cleaning.values(ids, fold=fold)
    if kind == other:
        return ids
    try:
        texts = ids.cast(pa.string())
    except pa.ArrowInvalid:
        raise UsageError(f"ids that are bytes cannot be matched with {other}. Convert them with hex()") from None
    if pa.types.is_floating(kind):  # which Arrow would spell as 1e+15
        is_whole = pc.and_(pc.equal(pc.trunc(ids), ids), pc.less(pc.abs(ids), 2.0**63))
        return pc.coalesce(pc.if_else(is_whole, ids, None).cast(pa.int64(), safe=False).cast(pa.string()), texts)
    if not pa.types.is_integer(kind) and pc.match_substring(texts, ".").true_count:
        texts = pc.replace_substring_regex(texts, _ZEROS_AFTER_THE_POINT, r"\1\2")
    return texts


class Ids:
    """Distinct ids, spelled by `comparable`, among which others are found."""

    def __init__(self, keys: pa.Array, kind: pa.DataType, *, fold: bool) -> None:
        """`kind` is the type that they had before."""
        self.keys, self._kind, self._fold = keys, kind, fold

    @classmethod
    def of(cls, ids: pa.Array, other: pa.DataType, *, fold: bool) -> tuple["Ids", Array, Array]:
        """Also gives the position of each of `ids`, and the first of them at each position."""
        keys = comparable(ids, other, fold=fold)
        codes, firsts = encode(keys)
        return cls(keys.take(firsts), ids.type, fold=fold), codes, firsts

    def __len__(self) -> int:
        return len(self.keys)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "lookup"}

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup([self.keys])

    def positions(self, others: pa.Array) -> Array:
        """An id that is absent gets `len(self)`."""
        if not len(self) or not len(others):
            return np.zeros(len(others), np.uint32)
        return self.lookup.positions([comparable(others, self._kind, fold=self._fold)])
