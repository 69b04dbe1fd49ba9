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
    """A folder that has been checked and can take a result.

    Under Spark Connect only the server can open it, so every change goes through `run_on_host`.
    """

    def __init__(self, path: Path, inputs: Sequence[Path], *, overwrite: bool) -> None:
        path_on_host = path.as_seen_on_host()
        if not path_on_host:
            raise UsageError(
                f"Spark Connect cannot rename files, so it cannot publish {path} whole. Give --output-table, or a "
                "folder on a disk that is mounted on the server"
            )
        self.is_one_object = not path.renames_folders
        self.is_remote = path_on_host is not path
        self.run_on_host = path.run_on_host
        inputs_on_host = [each.as_seen_on_host() for each in inputs]
        visible_inputs = [each for each in inputs_on_host if each]
        folder_class = ObjectFolder if self.is_one_object else Folder
        self._folder = self.run_on_host(partial(folder_class, path_on_host, visible_inputs, overwrite))
        self.path = self._folder.path

    def check_writable(self, format: str | None = None) -> None:
        """Make a draft and remove it, so that a folder that cannot be written is found before the counting."""
        folder = self._folder
        if format and isinstance(folder, ObjectFolder):
            folder.require_one_object(f"part-00000.{format}")
        self.run_on_host(lambda: folder.new_draft().delete())

    @contextlib.contextmanager
    def draft(self) -> Iterator[Path]:
        """Give a folder to fill, and publish it if the block ends without an error."""
        folder = self._folder
        draft = self.run_on_host(folder.new_draft)
        was_renamed = False
        try:
            if isinstance(folder, ObjectFolder):
                with tempfile.TemporaryDirectory(prefix="freqpairs-") as local_folder:
                    yield LocalPath(local_folder)
                    folder.upload(draft, LocalPath(local_folder))
                return
            try:
                yield draft
            except Exception:
                # If another run has removed the draft, that is the cause, and `commit` will say so.
                if self.run_on_host((draft / DRAFT_MARK).exists):
                    raise
            self.run_on_host(partial(folder.commit, draft))
            was_renamed = True
        finally:
            if not was_renamed:
                self.run_on_host(draft.delete)
