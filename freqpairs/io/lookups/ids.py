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
    """Spell ids so that they can be compared with ids of the type `other`, which must pass through here too.

    Ids of two different types are compared as text. `fold` ignores letter case.

    >>> comparable(pa.array([" 7.0", "007"]), pa.int64(), fold=False).to_pylist()
    ['7', '007']
    >>> comparable(pa.array([1e15, 2.5]), pa.string(), fold=False).to_pylist()
    ['1000000000000000', '2.5']
    """
    ids = Cleaning(is_text=True).values(ids, fold=fold)
    if ids.type == other:
        return ids
    try:
        texts = ids.cast(pa.string())
    except pa.ArrowInvalid:
        raise UsageError(f"ids that are bytes cannot be matched with {other}. Convert them with hex()") from None
    if pa.types.is_floating(ids.type):  # Arrow would spell a large whole number like 1e+15.
        is_whole = pc.and_(pc.equal(pc.trunc(ids), ids), pc.less(pc.abs(ids), 2.0**63))
        return pc.coalesce(pc.if_else(is_whole, ids, None).cast(pa.int64(), safe=False).cast(pa.string()), texts)
    if not pa.types.is_integer(ids.type) and pc.match_substring(texts, ".").true_count:
        texts = pc.replace_substring_regex(texts, _ZEROS_AFTER_THE_POINT, r"\1\2")
    return texts


class Ids:
    """Distinct ids, spelled by `comparable`, among which others are found."""

    def __init__(self, keys: pa.Array, original_type: pa.DataType, *, fold: bool) -> None:
        self.keys = keys
        self._original_type = original_type
        self._fold = fold

    @classmethod
    def of(cls, ids: pa.Array, other: pa.DataType, *, fold: bool) -> tuple["Ids", Array, Array]:
        """Return the distinct ids, the position of each of `ids` among them, and where each first came in `ids`."""
        keys = comparable(ids, other, fold=fold)
        codes, firsts = encode(keys)
        return cls(keys.take(firsts), ids.type, fold=fold), codes, firsts

    def __len__(self) -> int:
        return len(self.keys)

    def __getstate__(self) -> dict[str, Any]:
        """A task builds the hash table itself, which is cheaper than sending it."""
        return {name: value for name, value in vars(self).items() if name != "lookup"}

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup([self.keys])

    def contains(self, others: pa.Array) -> Array:
        return self.positions(others) < len(self)

    def positions(self, others: pa.Array) -> Array:
        """The position of each of `others` among these ids. One that is absent gets `len(self)`."""
        if not len(self) or not len(others):
            return np.zeros(len(others), np.uint32)
        return self.lookup.positions([comparable(others, self._original_type, fold=self._fold)])
