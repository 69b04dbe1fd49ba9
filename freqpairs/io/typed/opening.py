"""Open a Parquet, ORC or Feather file wherever its bytes are, and explain what Arrow raises while it is read."""

import contextlib
import os
import re
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa

from freqpairs.backends import machine
from freqpairs.backends.base import Backend
from freqpairs.errors import ArrowCannotRead, OutOfMemory, UsageError, printable
from freqpairs.io.files.input_files import InputFile
from freqpairs.io.files.unpacking import opened, unpacked
from freqpairs.io.typed.formats import FORMATS, Reader, only_arrow_reads

UNPACKED_BLOCK_BYTES = 1 << 24
# Arrow says these of valid files. Its other errors mean damage, which Spark, as it checks less, might read as data.
_UNSUPPORTED_BY_ARROW = re.compile(
    r"(?i)not (yet )?(implemented|supported)|unsupported|out of range for nanosecond|time zone file|logical type|"
    r"map keys must|exceeded size limit"
)


@contextlib.contextmanager
def open_reader(file: InputFile, format: str, footer: Any = None, backend: Backend | None = None) -> Iterator[Reader]:
    """Open the file with its format's reader. A `footer` that was parsed earlier is not parsed again."""
    with open_bytes(file, format, backend) as source:
        yield FORMATS[format](source, footer)


@contextlib.contextmanager
def open_bytes(file: InputFile, format: str, backend: Backend | None) -> Iterator[pa.NativeFile]:
    """Open the file's bytes. Whatever Arrow raises while they are open becomes an error that names the file."""
    try:
        with contextlib.ExitStack() as stack:
            if file.compression:
                packed = stack.enter_context(opened(file, backend))
                source = pa.BufferReader(_unpacked_whole(packed, file))
            elif isinstance(file.content, pa.NativeFile):
                source = file.content
            elif file.content is not None:
                source = pa.BufferReader(file.content)
            elif backend:
                source = pa.PythonFile(stack.enter_context(opened(file, backend)), "r")
            else:
                file.require_unchanged()
                source = pa.OSFile(os.fsencode(file.local or ""))
            with source:
                yield source
    except MemoryError:
        raise
    except (OSError, pa.ArrowException) as error:
        reason = f"{file.shown} as {format}: {printable(str(error))}"
        is_unsupported = isinstance(error, pa.ArrowNotImplementedError) or _UNSUPPORTED_BY_ARROW.search(str(error))
        spark_could_try = not only_arrow_reads(format) and not file.compression
        if is_unsupported and spark_could_try:
            raise ArrowCannotRead(f"Arrow cannot read {reason}") from None
        raise UsageError(f"cannot read {reason}. Copy or write it again") from None


def _unpacked_whole(packed: IO[bytes], file: InputFile) -> bytearray:
    """These formats are read from their end, which a compressed stream cannot be."""
    content = bytearray()
    for block in unpacked(packed, file, UNPACKED_BLOCK_BYTES):
        # The margin is for the block itself, and for the unpacking of the next.
        if machine.memory().free < 3 * len(block):
            raise OutOfMemory(f"{file.shown} does not fit in memory once it is unpacked", "Unpack it on disk first")
        content += block
    return content
