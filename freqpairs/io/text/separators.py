"""Find what separates the cells of a text, and let parsers that split at one byte split at any separator."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.errors import UsageError
from freqpairs.io.files.input_files import InputFile

SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}  # A tie goes to the first.
WHITE_SPACE = " "
COLONS = "::"
# ASCII's unit separator takes the place of a separator of several bytes.
_STAND_IN = "\x1f"
_QUOTED = re.compile(r'"[^"\n]*"')


def separator_name(separator: str) -> str:
    return {**SEPARATORS, WHITE_SPACE: "white space"}.get(separator, separator)


def separator_counts(lines: Sequence[str], candidates: Iterable[str] = SEPARATORS) -> Counter[str]:
    """Count the lines that hold each separator outside quotes. `most_common` keeps ties in the candidates' order."""
    text = "\n".join(lines)
    if '"' in text:
        text = _QUOTED.sub("q", text)
        lines = text.split("\n")
    counts = {each: len([line for line in lines if each in line]) for each in candidates if each in text}
    if "\t" in counts and not any("\t" in line.strip() for line in lines):  # Tabs at the ends are only padding.
        del counts["\t"]
    return Counter(counts)


def line_separator(lines: Sequence[str], format: str, source: str) -> str:
    """The separator of a file with a basket a line.

    >>> [line_separator(lines, "text", "") for lines in (["tea;nuts, salted", "tea;jam"], ["1 2"], ["1::2"])]
    [';', ' ', '::']
    """
    counts = separator_counts(lines, [*SEPARATORS, COLONS])
    colons = counts.pop(COLONS, 0)
    default = {"csv": ",", "tsv": "\t"}.get(format, WHITE_SPACE)
    separator = counts.most_common(1)[0][0] if counts else default
    lines_with_it = counts[separator]
    if colons and colons >= lines_with_it and 3 * colons > sum(map(bool, lines)):
        cells = [cell for line in lines for cell in line.strip().split(separator) if cell]
        if len(cells) == sum(bool(line.strip()) for line in lines):
            return COLONS
        # If every cell has as many, the colons are part of the names, as in std::map.
        if len({cell.count(COLONS) for cell in cells}) > 1:
            raise UsageError(
                f"the lines of {source} have both :: and {separator_name(separator)}s. Say which separates the cells "
                "with --separator, such as --separator ::"
            )
    if lines_with_it and format == "text":
        spaced = sum(" " in line.strip() for line in lines) - lines_with_it
        if 4 * lines_with_it < spaced:
            raise UsageError(
                f"of the first lines of {source}, {spaced:,} have only spaces and only {lines_with_it:,} a "
                f"{separator_name(separator)}. Say which separates the items with --separator, such as --separator "
                "space"
            )
    return separator


def delimiter_for(separator: str) -> str:
    """The one byte at which the parsers split."""
    return separator if len(separator.encode()) == 1 else _STAND_IN


def delimited(chunks: Iterable[bytes], separator: str, file: InputFile) -> Iterator[bytes]:
    """Put the delimiter in the separator's place, even between quotes. `restored` undoes that."""
    for chunk in chunks:
        if delimiter_for(separator) == separator:
            yield chunk
        elif _STAND_IN.encode() in chunk:
            raise UsageError(
                f"{file.shown} holds the control character 0x1F, so --separator must be one ASCII character"
            )
        else:
            yield chunk.replace(separator.encode(), _STAND_IN.encode())


def restored(cells: pa.Array, separator: str) -> pa.Array:
    """Put the separator back where `delimited` replaced it inside quotes."""
    return cells if delimiter_for(separator) == separator else pc.replace_substring(cells, _STAND_IN, separator)
