"""Find items that are counted apart, though a person would take them for one, so that a notice can name them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.kernels.baskets import count_codes, take_runs
from freqpairs.kernels.encoding import encode, hash_rows, hash_texts, spans_of
from freqpairs.kernels.jit import Array, offsets_of
from freqpairs.kernels.texts import kinds_of_bytes, without_endings


def at_a_glance(items: pa.Array) -> pa.Array:
    """Return the items in lower case, in ordinary characters, and without an ending such as .0 or =2."""
    return _stems(_folded(items)) if pa.types.is_string(items.type) else items


def hashes_at_a_glance(items: pa.Array) -> Array:
    """Hash the items as `at_a_glance` spells them, without copying their stems.

    Items with one hash go to one shard. Longer endings count, so that items like user=123456 are spread over all.
    """
    if not pa.types.is_string(items.type):
        return hash_rows([items])
    return hash_texts(without_endings(spans_of(_folded(items))))


def lookalikes(items: pa.Array) -> list[str]:
    """Return two of these distinct items that look alike, for each way in which any do.

    >>> lookalikes(pa.array(["Tea", "tea", "7", "7.0", "age=1", "age=2"]))
    ['Tea', 'tea', '7', '7.0']
    """
    if not pa.types.is_string(items.type):
        return []
    examples = []
    lower = _folded(items)
    stems = _stems(items)
    if lower is not items and not lower.equals(items):
        codes, firsts = encode(lower)
        twins = pa.table({"lower": lower, "item": items}).filter(count_codes(codes, len(firsts))[codes] > 1)
        examples += twins.sort_by([("lower", "ascending"), ("item", "ascending")])["item"][:2].to_pylist()
    if stems is not items:
        is_stem = pc.equal(stems, items)
        longer = items.filter(pc.and_not(pc.is_in(stems, items.filter(is_stem)), is_stem))
        for ending in r"^\d+\.00?$", r"=\d\d?$", r"\.$":
            if item := pc.min(longer.filter(pc.match_substring_regex(longer, ending))).as_py():
                examples += [_stems(pa.array([item]))[0].as_py(), item]
    return examples


def _folded(items: pa.Array) -> pa.Array:
    """Return the items in lower case, with full-width letters and no-break spaces made ordinary."""
    data = spans_of(items).data
    has_capitals, has_non_ascii = kinds_of_bytes(data)
    if not has_non_ascii:
        return pc.ascii_lower(items) if has_capitals else items
    if (data == 0xEF).any():  # Full-width letters begin with this byte.
        is_wide = pc.match_substring_regex(items, r"[\x{ff01}-\x{ff5e}]")
        items = pc.replace_with_mask(items, is_wide, pc.utf8_normalize(items.filter(is_wide), "NFKC"))
    return pc.replace_substring(pc.utf8_lower(items), "\N{NO-BREAK SPACE}", " ")


def _stems(items: pa.Array) -> pa.Array:
    """Return the items without endings such as .0 or =2."""
    texts = spans_of(items)
    data, starts, ends = without_endings(texts)
    if np.array_equal(ends, texts.ends):
        return items
    offsets = offsets_of(ends - starts, np.int32)
    return pa.StringArray.from_buffers(
        len(items), pa.py_buffer(offsets), pa.py_buffer(take_runs(data, starts, offsets))
    )
