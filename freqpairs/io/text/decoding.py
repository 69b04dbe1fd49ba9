"""Turn a file's bytes into chunks of whole UTF-8 lines that each end in a newline."""

import codecs
from collections.abc import Iterable, Iterator

from freqpairs import limits
from freqpairs.errors import UsageError, WrongGuess, excerpt
from freqpairs.io.files.input_files import ARCHIVE_REMEDY, InputFile, Piece
from freqpairs.kernels.scans import has_byte, is_ascii

# How files begin that are not text, whatever their names say.
_NOT_TEXT = {
    (b"PK\x03\x04",): "is a workbook or a zip archive. Give --format xlsx, or end its name in .zip",
    (b"\xd0\xcf\x11\xe0",): "is a workbook. Give --format xlsx",
    (b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!\x1a"): ARCHIVE_REMEDY,
    (b"\x1f\x8b",): "is compressed with gzip. Add .gz to its name",
    (b"PAR1\x15",): "is a Parquet file. Give --format parquet",
    (b"ARROW1\0\0",): "is a Feather file. Give --format feather",
    (b"SQLite format 3\0",): (
        "is a SQLite database. Pipe a query in, as in: sqlite3 -csv -header FILE 'SELECT ...' | freqpairs mine - ..."
    ),
    (b'{"',): "looks like JSON. Give --format json",
}
# Text holds a few kinds of control character at most, such as Hive's separators. A binary file holds many.
_CONTROLS = set(range(32)) - set(b"\t\n\v\f\r")
_ALL_BUT_CONTROLS = bytes(set(range(256)) - _CONTROLS)
_MOST_KINDS_OF_CONTROL = 5


def require_text(head: bytes, file: InputFile, encoding: str) -> None:
    """Refuse a file whose first bytes show that it is not text in this encoding."""
    for beginnings, remedy in _NOT_TEXT.items():
        if head.startswith(beginnings):
            raise UsageError(f"{file.shown} {remedy}")
    if head.startswith(codecs.BOM_UTF8) and encoding != "utf-8":
        raise UsageError(f"{file.shown} is marked as UTF-8, not {encoding}. Drop --encoding")


def whole_lines(blocks: Iterable[bytes], file: InputFile, encoding: str, *, complete: bool = True) -> Iterator[bytes]:
    """Decode blocks that are cut anywhere. If they are not `complete`, the last may end inside a character."""
    rest = b""
    for block in as_utf8(blocks, file, encoding, complete=complete):
        block = rest + block
        # A carriage return at the very end may be half of a Windows line end.
        cut = block.rfind(b"\n") + 1
        cut = max(cut, block.rfind(b"\r", cut, -1) + 1)
        rest = block[cut:]
        if len(rest) > limits.LINE_BYTES:
            raise UsageError(
                f"{file.shown} has a line of over {limits.LINE_BYTES >> 20} MB, which is the limit: "
                f"{excerpt(rest, 60)}. Put each basket or row on a line of its own"
            )
        if cut:
            yield _with_newlines(block[:cut])
    if rest:
        yield _with_newlines(rest + b"\n")


def as_utf8(blocks: Iterable[bytes], file: InputFile, encoding: str, *, complete: bool = True) -> Iterator[bytes]:
    """Recode blocks as UTF-8, and drop byte-order marks and stray zero bytes."""
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        for number, block in enumerate(blocks):
            if number == 0:
                _refuse_binary(block[: 1 << 15], file, encoding)
            inside_a_character = bool(decoder.getstate()[0])
            if encoding != "utf-8" or not is_ascii(block) or inside_a_character:
                # Files that were joined have byte-order marks in the middle too.
                block = decoder.decode(block).replace("\ufeff", "").encode()
            yield _without_zero_bytes(block, file, encoding) if has_byte(block, b"\0") else block
        decoder.decode(b"", complete)
    except UnicodeError as error:
        place = ""
        if isinstance(error, UnicodeDecodeError):
            place = f" at {excerpt(error.object[max(0, error.start - 40) : error.end + 20])}"
        raise UsageError(
            f"{file.shown} is not valid {encoding}{place}. Name its encoding with --encoding: cp1252 is usual "
            "for Windows and Excel, and utf-16 for Excel's Unicode text"
        ) from None


def _refuse_binary(start: bytes, file: InputFile, encoding: str) -> None:
    """No --encoding can mend a file that is not text, and some would decode it without an error."""
    if encoding.startswith(("utf-16", "utf-32")) or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return
    controls = start.translate(None, _ALL_BUT_CONTROLS)
    if 50 * len(controls) > len(start) and len(set(controls)) > _MOST_KINDS_OF_CONTROL:
        raise UsageError(
            f"{file.shown} is a binary file, not text. Export its data as CSV or Parquet. If it is already Parquet, "
            "ORC, Avro, Feather or a workbook, give --format. If it is compressed, unpack it. If it is UTF-16, give "
            "--encoding utf-16-le or utf-16-be"
        )


def _without_zero_bytes(block: bytes, file: InputFile, encoding: str) -> bytes:
    """Drop the few zero bytes that real exports hold. Many of them mean that the file is not text in this encoding."""
    cleaned = block.replace(b"\0", b"")
    if len(block) - len(cleaned) > max(2, len(block) // 5) or bytes(64) in block:
        raise UsageError(
            f"{file.shown} is full of zero bytes, so it is damaged or not {encoding} text. If it is UTF-16, give "
            "--encoding utf-16-le or utf-16-be. If it is not text, give --format"
        )
    return cleaned


def _with_newlines(lines: bytes) -> bytes:
    if not has_byte(lines, b"\r"):
        return lines
    return lines.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def skip_lines(chunks: Iterable[bytes], count: int, piece: Piece | None = None) -> Iterator[bytes]:
    """Skip the first lines of a file. A later `piece` of it has none of them."""
    if piece and piece.start:
        count = 0
    for chunk in chunks:
        if count:
            *skipped, chunk = chunk.split(b"\n", count)
            count -= len(skipped)
        if chunk:
            yield chunk
    if count and piece and not piece.is_whole:
        raise bad_cut(piece.file)


def bad_cut(file: InputFile) -> WrongGuess:
    """The error that makes the run start again, with each file read whole by one task."""
    return WrongGuess(f"{file.shown} cannot be cut at just any line end")
