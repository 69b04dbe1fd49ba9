"""Put one file in place on this machine's disk, whole or not at all: `--output-file`, and the page of `--report`.

The file is written under a hidden name beside its place, and then renamed. As with folders, a run that publishes
removes the drafts of all other runs, so a killed run leaves nothing behind for long.
"""

import contextlib
import os
import uuid
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import IO

from freqpairs.backends.paths import CLOSE_IT_FIRST, IS_WINDOWS, LocalPath, Path, reason
from freqpairs.errors import RunError, UsageError, excerpt, redact
from freqpairs.io.output.folders import require_apart


class AtomicFile:
    """A file that has been checked and can be written. It is made before the counting, so a wrong name costs no run."""

    def __init__(self, location: str, option: str, require_replaceable: Callable[[LocalPath], None]) -> None:
        """`option` names the file in messages. `require_replaceable` raises for an existing file that must stay."""
        self._shown = excerpt(redact(location))
        self._option = option
        self._require_replaceable = require_replaceable
        path = LocalPath.of(location)
        if path is None:
            raise UsageError(f"{option} writes to the driver's disk, but {self._shown} is a URL. Give a local path")
        if not os.path.basename(location) or os.path.isdir(path.local):
            raise UsageError(f"{option} needs a file, but {self._shown} is a folder. Add the file's name")
        self.path = path.resolved()
        try:
            self._check_existing_file()
            folder = self.path.parent
            while not folder.exists() and folder.parent.uri != folder.uri:
                folder = folder.parent
            # `tempfile` is not used, as on Windows it tries for ever in a folder that may not be written to.
            trial = folder / f".freqpairs-{uuid.uuid4().hex[:12]}"
            trial.write(b"")
            trial.delete()
        except OSError as error:
            raise UsageError(f"cannot write {self._shown}: {reason(error)}. Choose another folder") from None

    @contextlib.contextmanager
    def draft(self) -> Iterator[IO[bytes]]:
        """Give a file to fill, and publish it if the block ends without an error."""
        folder = self.path.parent
        # The file's own name may be too long to add to, so its drafts are known by a checksum of it.
        prefix = f".freqpairs-{zlib.crc32(os.fsencode(self.path.name)):08x}-"
        draft = folder / f"{prefix}{uuid.uuid4().hex[:12]}"
        try:
            os.makedirs(folder.local, exist_ok=True)
            with self._create(draft) as file:
                if IS_WINDOWS and self.path.exists():  # There the mode of a new file does not make it private.
                    draft.copy_access(self.path)
                yield file
            self._commit(draft)
            for leftover in folder.children(prefix):
                leftover.path.delete()
        except OSError as error:
            raise RunError(f"cannot write {self._shown}: {reason(error)}") from None
        finally:
            draft.delete()

    def _create(self, draft: Path) -> IO[bytes]:
        """A draft of an existing file is private until it takes over that file's access."""
        mode = 0o600 if self.path.exists() else 0o666
        return open(draft.local or "", "xb", opener=lambda name, flags: os.open(name, flags, mode))

    def _commit(self, draft: LocalPath) -> None:
        if not draft.exists():
            raise RunError(f"cannot write {self._shown}; most likely another run published it at the same time")
        if self.path.exists():  # A first file puts nothing at risk, so it does not wait for the disk.
            draft.flush()
            draft.copy_access(self.path)
        self._check_existing_file()  # One may have appeared during a long run.
        try:
            draft.replace(self.path)
        except PermissionError as error:
            if IS_WINDOWS:
                raise RunError(f"cannot replace {self._shown}: {reason(error)}. {CLOSE_IT_FIRST}") from None
            raise

    def _check_existing_file(self) -> None:
        if not self.path.exists():
            return
        if not os.path.isfile(self.path.local):
            raise UsageError(f"{self._option} needs a plain file, and {self._shown} is not one. Choose another name")
        self._require_replaceable(self.path)


def result_file(location: str, inputs: Sequence[Path], *, overwrite: bool) -> AtomicFile:
    """Check a file for a result's rows, under the rules for folders."""

    def require_apart_from_inputs(path: LocalPath) -> None:
        for input_path in inputs:
            # A Spark Connect server may share this disk, so its paths count as if they were here.
            on_host = input_path.as_seen_on_host()
            if on_host and on_host.local:
                with contextlib.suppress(OSError):  # The reader will say why the input cannot be listed.
                    require_apart(path, on_host)

    def require_overwrite(path: LocalPath) -> None:
        if not overwrite:
            raise UsageError(f"the output {path} already exists. Give --overwrite to replace it, or name another file")

    path = LocalPath.of(location)
    if path is None:
        raise UsageError(
            f"--output-file writes to the driver's disk, but {excerpt(redact(location))} is a URL. Give a local path, "
            "or give the URL to --output, with --single-file"
        )
    # The overlap comes first, so that nobody is told to overwrite their input.
    require_apart_from_inputs(path.resolved())
    return AtomicFile(location, "--output-file", require_overwrite)
