"""Put a result in place whole or not at all, in the way that its filesystem allows."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial

from freqpairs.backends.paths import LocalPath, Path
from freqpairs.errors import UsageError
from freqpairs.io.output.folders import DRAFT_MARK, Folder
from freqpairs.io.output.objects import ObjectFolder


class Destination:
    def __init__(self, path: Path, inputs: Sequence[Path], *, overwrite: bool) -> None:
        """Check that a result can go there."""
        if not (there := path.as_seen_on_host()):
            raise UsageError(
                f"Spark Connect cannot rename files, so it cannot publish {path} whole. Give --output-table, or a "
                "folder on a disk that is mounted on the server"
            )
        self.is_one_object, self.is_remote, self.run_on_host = (
            not path.renames_folders,
            there is not path,
            path.run_on_host,
        )
        kind = ObjectFolder if self.is_one_object else Folder
        self._folder = self.run_on_host(
            partial(kind, there, list(filter(None, (i.as_seen_on_host() for i in inputs))), overwrite)
        )
        self.path = self._folder.path

    def check_writable(self, format: str | None = None) -> None:
        folder = self._folder
        if format and isinstance(folder, ObjectFolder):
            folder.require_one_object(f"part-00000.{format}")
        self.run_on_host(lambda: folder.new_draft().delete())

    @contextlib.contextmanager
    def draft(self) -> Iterator[Path]:
        """A folder to fill, which is published if the block ends well."""
        folder, run_on_host = self._folder, self.run_on_host
        draft, is_gone = run_on_host(folder.new_draft), False
        try:
            if isinstance(folder, ObjectFolder):
                with tempfile.TemporaryDirectory(prefix="freqpairs-") as here:
                    yield LocalPath(here)
                    folder.upload(draft, LocalPath(here))
                return
            try:
                yield draft
            except Exception:
                if run_on_host((draft / DRAFT_MARK).exists):
                    raise
            run_on_host(partial(folder.commit, draft))
            is_gone = True
        finally:
            if not is_gone:
                run_on_host(draft.delete)
