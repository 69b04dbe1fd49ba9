"""Check quotes before Arrow parses them. Left to itself, a parser reads on past a stray quote and swallows rows."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from freqpairs import limits
from freqpairs.errors import UsageError, excerpt
from freqpairs.io.files.input_files import Piece
from freqpairs.io.text.decoding import bad_cut
from freqpairs.io.text.separators import delimiter_for
from freqpairs.kernels.scans import has_byte
from freqpairs.stages.rows import Counters

# These match a quoted field up to its closing quote, with the quotes inside it doubled or after a backslash.
_OPEN_FIELD = rb'"[^"]*+(?>""[^"]*+)*+'
_OPEN_BACKSLASH_FIELD = rb'"[^"\\]*+(?>\\[\s\S][^"\\]*+)*+'


@dataclass
class BadRows:
    """Stops the run at a broken row of a piece, or counts the row if --skip-bad-rows was given."""

    piece: Piece
    skip: bool
    counters: Counters = field(default_factory=Counters)

    def report(self, row: bytes | str, fault: str, remedy: str = "Mend the row") -> None:
        if not self.skip:
            raise UsageError(
                f"{self.piece.file.shown} has a row with {fault}: {excerpt(row)}. "
                f"{remedy}, or leave such rows out with --skip-bad-rows"
            )
        self.counters["bad_rows"] += 1

    def doubt_the_cut(self) -> None:
        """A fault in part of a file may only mean that the file was cut inside a quoted field."""
        if not self.piece.is_whole:
            raise bad_cut(self.piece.file)

    def take(self) -> Counters:
        """Hand over the counters so far, to travel with the rows, and start new ones."""
        taken = self.counters
        self.counters = Counters()
        return taken


class Quoting:
    """The rules of one separator and one --quoting style, as patterns that tell valid records from broken ones."""

    def __init__(self, separator: str, style: str) -> None:
        self._style, self._separator = style, separator
        delimiter = delimiter_for(separator)
        # `edge` holds the characters that end a field, and `blanks` matches the spaces that may pad a quoted one.
        if delimiter == " ":
            edge, blanks = b" \t\n", b""
        else:
            edge, blanks = re.escape(delimiter.encode()) + b"\n", b" *+"
        opened = _OPEN_BACKSLASH_FIELD if style == "backslash" else _OPEN_FIELD
        # A quote opens a field only at the field's start. Anywhere else, as in `12" pan`, it is a character.
        quoted = rb'(?<![^%b])%b%b"%b(?=[%b])' % (edge, blanks, opened, blanks, edge)
        self._quoted = re.compile(quoted)
        plain_quote = rb'(?<=[^%b])"' % edge
        unclosed = rb"(?<![^%b])%b%b\Z" % (edge, blanks, opened)
        self._unclosed = re.compile(unclosed)
        # The patterns of valid text and of whole valid records, for when more lines may follow and for when none do.
        self._valid: dict[bool, tuple[re.Pattern[bytes], re.Pattern[bytes]]] = {}
        for more in (False, True):
            # Spaces before a quote that never closes are text, but only the end of the file can show that.
            guard = b"(?!%b)" % unclosed if more else b""
            text = _valid_text(b'[^"]', edge, quoted, plain_quote, guard)
            line = _valid_text(b'[^"\n]', edge.removesuffix(b"\n"), quoted, plain_quote, guard)
            self._valid[more] = re.compile(text), re.compile(rb"(?>%b\n)*+" % line)
        self._may_touch_quote = np.zeros(256, bool)
        self._may_touch_quote[list(f'{delimiter}\n"'.encode())] = True
        self._padded = (delimiter.encode() + b' "', b'\n "', b'  "') if blanks else ()

    def applies_to(self, chunk: bytes) -> bool:
        """Whether the chunk may hold a quoted field."""
        return self._style != "none" and has_byte(chunk, b'"')

    def records(self, chunks: Iterable[bytes], bad: BadRows) -> Iterator[bytes]:
        """Recut chunks of lines into chunks of whole records, in the form of RFC 4180."""
        carried = b""
        for chunk in chunks:
            good, carried = self._split(carried + chunk, bad, more=len(carried) < limits.LINE_BYTES)
            yield good
        if carried:
            bad.doubt_the_cut()
            yield self._split(carried, bad, more=False)[0]

    def _split(self, chunk: bytes, bad: BadRows, *, more: bool) -> tuple[bytes, bytes]:
        """Return the valid records, and the start of a last one that is still open, if `more` lines may follow."""
        if not self.applies_to(chunk) or (self._style == "doubled" and self._pair_up(chunk)):
            return chunk, b""
        valid, valid_records = self._valid[more]
        good: list[bytes] = []
        position = 0
        carried = b""
        while (fault := _end_of(valid, chunk, position)) < len(chunk):
            record_start = _end_of(valid_records, chunk, position)
            good.append(chunk[position:record_start])
            position = len(chunk)
            if more and self._unclosed.match(chunk, fault):
                carried = chunk[record_start:]
                break
            bad.doubt_the_cut()
            position = chunk.index(b"\n", fault) + 1
            remedy = 'Give --quoting backslash if quotes are written \\", or --quoting none if no field is quoted'
            row = chunk[record_start : position - 1]
            row = row.replace(delimiter_for(self._separator).encode(), self._separator.encode())
            bad.report(row, "a stray quote", remedy)
        return b"".join(map(self._standard, [*good, chunk[position:]])), carried

    def _standard(self, records: bytes) -> bytes:
        """Drop the spaces before quoted fields, and turn escaped quotes into doubled ones.

        The records must be whole. In part of one, the inside of a field could be taken for a field.
        """
        if self._padded and (records.startswith(b' "') or any(padding in records for padding in self._padded)):
            records = self._quoted.sub(lambda match: match[0].lstrip(b" "), records)
        return self._quoted.sub(_double_quotes, records) if self._style == "backslash" else records

    def _pair_up(self, chunk: bytes) -> bool:
        """Whether the quotes open and close fields in turn. Most files pass this check, which is far quicker."""
        data = np.frombuffer(chunk, np.uint8)
        quotes = np.flatnonzero(data == ord('"'))
        # For a quote at position 0, index -1 is the chunk's last byte. That is a newline, which may touch a quote.
        neighbours = data.take(quotes[::2] - 1), data.take(quotes[1::2] + 1)
        return len(quotes) % 2 == 0 and all(self._may_touch_quote.take(each).all() for each in neighbours)


def _valid_text(character: bytes, edge: bytes, quoted: bytes, plain_quote: bytes, guard: bytes) -> bytes:
    """A pattern for any run of quoted fields, plain quotes and other characters."""
    unpadded = rb"%b++(?<! )" % character
    # Spaces before the next quote may be its field's padding, so this stops where that field starts.
    whole_fields = rb"%b*[%b]" % (character, edge)
    rest_of_field = rb"%b%b++" % (guard, character)
    return rb"(?>%b)*+" % b"|".join([unpadded, quoted, plain_quote, whole_fields, rest_of_field])


def _end_of(pattern: re.Pattern[bytes], chunk: bytes, position: int) -> int:
    match = pattern.match(chunk, position)
    return match.end() if match else position


def _double_quotes(quoted: re.Match[bytes]) -> bytes:
    return re.sub(rb'\\([\\"])', lambda escaped: b'""' if escaped[1] == b'"' else b"\\", quoted[0])
