"""pandas stores a Period as a count from 1970, in frames and files alike. It is read as the text pandas shows."""

import json

import pyarrow as pa

from freqpairs.arrays import plain
from freqpairs.errors import UsageError, excerpt


def frequency_of(field: pa.Field) -> str | None:
    """The frequency of a column of periods, such as M for months, or None for any other column."""
    value_type = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    if getattr(value_type, "extension_name", None) == "pandas.period":
        return str(value_type.freq)
    # Until pandas has registered its types, Arrow leaves their description in the field.
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") == b"pandas.period":
        return str(json.loads(metadata[b"ARROW:extension:metadata"])["freq"])
    return None


def periods_as_text(periods: pa.Array, frequency: str, name: str) -> pa.Array:
    counts = plain(periods, pa.int64()).dictionary_encode()
    try:
        import pandas as pd

        texts = [str(pd.Period(ordinal=count, freq=frequency)) for count in counts.dictionary.to_pylist()]
    except (ImportError, ValueError):
        raise UsageError(
            f"the column {excerpt(name)} holds periods, which only the pandas that wrote them can read. Install it, "
            "or save the column with astype('string')"
        ) from None
    return pa.DictionaryArray.from_arrays(counts.indices, pa.array(texts, pa.string()))
