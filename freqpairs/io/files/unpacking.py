"""Open an input file and read its bytes, whatever it is compressed with."""

import bz2
import contextlib
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import IO

import pyarrow as pa

from freqpairs.backends.base import Backend, T
from freqpairs.errors import UsageError, excerpt, printable
from freqpairs.io.cluster import cluster_of
from freqpairs.io.files.globs import is_ignored_name
from freqpairs.io.files.input_files import HADOOP_COMPRESSIONS, InputFile

# Reading the start of a remote file is mostly waiting, so many are read at once.
REMOTE_THREADS = 16


def look_into(files: Sequence[InputFile], look: Callable[[InputFile, Backend | None], T], backend: Backend) -> list[T]:
    """Call `look` on each file, to plan a scan. It may run on another machine, where it gets no backend."""
    if not files:
        return []
    if files[0].is_piped:
        return [look(file, None) for file in files]
    if all(file.opens_directly for file in files):
        return backend.path(files[0].uri).run_on_host(lambda: [look(file, None) for file in files])
    with ThreadPoolExecutor(REMOTE_THREADS) as threads:
        return list(threads.map(lambda file: look(file, backend), files))


@contextlib.contextmanager
def opened(file: InputFile, backend: Backend | None = None) -> Iterator[IO[bytes]]:
    """The file as it is stored. Only the driver has a `backend`, through which it opens any filesystem."""
    try:
        if file.content is not None:
            yield pa.BufferReader(file.content)
        elif backend and not file.is_piped:
            with backend.path(file.uri).open() as raw:
                yield raw
        else:
            file.require_unchanged()
            with open(file.local or "", "rb") as raw:
                yield raw
            file.require_unchanged()
    except (OSError, EOFError, zlib.error) as error:
        remedy = ". If the archive was cut short or damaged, copy it again" if file.compression else ""
        cause = printable(getattr(error, "strerror", None) or str(error))
        raise UsageError(f"cannot read {file.shown}: {cause}{remedy}") from None


def unpacked(raw: IO[bytes], file: InputFile, size: int) -> Iterator[bytes]:
    """The contents, in blocks of at most `size`."""
    if file.compression == "bz2":
        yield from _bz2_blocks(raw, size)
    elif file.compression == "zip":
        with _zip_errors(), zipfile.ZipFile(raw).open(file.member or "") as member:
            yield from iter(partial(member.read, size), b"")
    else:
        codec = {"gz": "gzip", "zst": "zstd"}.get(file.compression or "")
        yield from iter(partial((pa.CompressedInputStream(raw, codec) if codec else raw).read, size), b"")


def head(size: int, file: InputFile, backend: Backend | None) -> bytes:
    """The first `size` bytes of the contents."""
    if backend and file.compression in HADOOP_COMPRESSIONS:
        return cluster_of(backend, f"Hadoop's .{file.compression} codec").unpacked_head(file.uri, size)
    start = b""
    with opened(file, backend) as raw:
        for block in unpacked(raw, file, size):
            start += block
            if len(start) >= size:
                break
    return start[:size]


def with_member(file: InputFile, backend: Backend | None) -> InputFile:
    """Look into a zip archive for the one file that it must hold."""
    with opened(file, backend) as raw, _zip_errors():
        paths = [each.filename for each in zipfile.ZipFile(raw).infolist() if not each.is_dir()]
    names = [
        path for path in paths if not path.startswith("__MACOSX/") and not is_ignored_name(path.rpartition("/")[2])
    ]
    if len(names) != 1:
        shown = [excerpt(name, 40) for name in names[:3]]
        if len(names) > 3:
            shown.append("...")
        examples = f" ({', '.join(shown)})" if shown else ""
        remedy = "Unpack it"
        if file.is_piped:
            remedy += ", or give --format xlsx if it is a workbook"
        raise UsageError(f"{file.shown} must hold one table, but holds {len(names):,} files{examples}. {remedy}")
    return replace(file, member=names[0])


@contextlib.contextmanager
def _zip_errors() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, RuntimeError) as error:  # A password or an unknown method gives the second.
        raise OSError(str(error)) from None


def _bz2_blocks(raw: IO[bytes], size: int) -> Iterator[bytes]:
    """Unpack bzip2 a member at a time.

    Arrow's reader crashes on an empty member, and Python's `bz2.open` silently drops a later one that is damaged.
    """
    pending = raw.read(1 << 16)
    while pending:
        member = bz2.BZ2Decompressor()
        while not member.eof:
            if member.needs_input and not pending:
                pending = raw.read(1 << 16)
                if not pending:
                    raise EOFError("it ends in the middle of its data")
            block = member.decompress(pending, size)
            pending = b""
            if block:
                yield block
        pending = member.unused_data or raw.read(1 << 16)
