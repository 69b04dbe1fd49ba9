"""Standard input, kept in a temporary file for as long as the run lasts.

A pipe can be read only once and in order. A run samples its input, cuts it among tasks, and may start again.
"""

import atexit
import gc
import os
import shutil
import sys
import tempfile
from dataclasses import replace
from io import BufferedReader
from typing import Self, cast

from freqpairs.backends.paths import LocalPath, reason
from freqpairs.errors import EmptyInput, UsageError, printable
from freqpairs.io.files.input_files import InputFile
from freqpairs.lazy import cached_property

LOCATION = "-"
_COPY_BYTES = 1 << 20
# A pipe has no name to tell its compression, so its copy gets an extension from its first bytes.
_EXTENSIONS = {
    b"\x1f\x8b": ".gz",
    b"\x28\xb5\x2f\xfd": ".zst",
    b"PK\x03\x04": ".zip",
    **{b"BZh%d1AY&SY" % level: ".bz2" for level in range(1, 10)},
}


class StandardInput:
    """A context that deletes the copy when it ends."""

    def __init__(self, format: str | None) -> None:
        if sys.stdin is None or sys.stdin.isatty():
            raise UsageError("the input - means standard input, but nothing is piped in. Pipe the data, or name a file")
        self._format = format
        self._folder: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder is None:
            return
        shutil.rmtree(self._folder, ignore_errors=True)
        # Windows deletes no open file, and the traceback of a failure may still hold a reader of this one.
        if os.path.exists(self._folder):
            atexit.register(_delete_once_closed, self._folder)

    @cached_property
    def file(self) -> InputFile:
        """The copy. It is made on first use, so that a mistake in the options does not use up the pipe."""
        try:
            self._folder = tempfile.mkdtemp(prefix="freqpairs-")  # Only its owner may open this folder.
            path = LocalPath.of(self._copy(cast(BufferedReader, sys.stdin.buffer), self._folder))
        except OSError as error:
            raise UsageError(
                f"cannot copy standard input to {printable(tempfile.gettempdir())}: {reason(error)}. Set TMPDIR to a "
                "folder with room for all of it, or name a file as the input"
            ) from None
        entry = path.entry() if path else None
        assert entry
        return replace(InputFile.of(entry), shown="standard input", is_piped=True)

    def redirected_from(self) -> list[str]:
        """The file that a shell's `<` opened, where the system tells it. No output may replace that file."""
        path = os.path.realpath("/dev/stdin")
        return [f"file:{path}"] if os.path.isfile(path) else []

    def _copy(self, stream: BufferedReader, folder: str) -> str:
        start = stream.read(_COPY_BYTES)
        if not start:
            raise EmptyInput("standard input is empty")
        extension = ""
        if self._format != "xlsx":  # A workbook is itself a zip archive.
            extension = next((ending for magic, ending in _EXTENSIONS.items() if start.startswith(magic)), "")
        path = os.path.join(folder, f"input{extension}")
        with open(path, "wb") as copy:
            copy.write(start)
            # `read` would wait on a slow pipe until it had all the bytes, and meanwhile miss a signal to stop.
            while piece := stream.read1(_COPY_BYTES):
                copy.write(piece)
        return path


def _delete_once_closed(folder: str) -> None:
    """Collect the readers that are no longer used, which closes their files, and then delete the folder."""
    gc.unfreeze()
    gc.collect()
    shutil.rmtree(folder, ignore_errors=True)
