"""Put a result in place on an object store, where only the writing of one object is atomic.

So all rows are in one object, whose name is always the same. A run makes it on the driver's disk, and has only an empty
draft in the store. To publish, it removes the drafts of all other runs, and it goes on only while its own is there.
A store that is not known to write an object atomically takes new results, but never has one replaced.
"""

import re
from collections.abc import Sequence

from freqpairs import summary
from freqpairs.backends.paths import Path
from freqpairs.errors import UsageError
from freqpairs.io.output.folders import DRAFT_MARK, Folder

_ONLY_PART = re.compile(r"part-00000\.\w+")


class ObjectFolder(Folder):
    """The prefix that a result goes to on an object store."""

    def new_draft(self) -> Path:
        return self._marked_folder("new")

    def require_one_object(self, name: str) -> None:
        """Refuse an earlier result that writing the object `name` would not replace whole."""
        parts = [entry.path.name for entry in self.path.children("part-")] if self.path.exists() else []
        if parts not in ([], [name]):
            held = f"{len(parts):,} files" if len(parts) > 1 else f"the file {parts[0]}"
            raise UsageError(
                f"the result in {self.path} is in {held}, which an object store cannot replace with {name} in one "
                "step. Name a new folder, which can then be overwritten in the same format, or give --output-table "
                "a Delta or Iceberg table"
            )

    def upload(self, draft: Path, filled: Path) -> None:
        """Make the local folder `filled` the result, unless another run removes the `draft` meanwhile."""

        def require_draft() -> None:
            if not (draft / DRAFT_MARK).exists():
                raise self.lost_race()

        [part] = (entry.path.name for entry in filled.children("part-"))
        require_draft()
        for other in self._leftovers(draft):
            other.delete()
        self._require_replaceable(self.path)
        self.require_one_object(part)
        # Until the new summary is there, this mark says that the folder is ours, and no summary describes other rows.
        (self.path / DRAFT_MARK).write(b"")
        try:
            for name in ("_SUCCESS", summary.FILE_NAME):
                require_draft()
                (self.path / name).delete()
            for name in (part, summary.FILE_NAME, "_SUCCESS"):
                (self.path / name).put(filled / name, require_draft)
        finally:
            if (self.path / summary.FILE_NAME).exists():
                (self.path / DRAFT_MARK).delete()

    def _require_replaceable(self, folder: Path) -> bool:
        if not folder.replaces_objects_atomically and (folder / summary.FILE_NAME).exists():
            raise UsageError(
                f"the output {self.path} holds a result, and this store may empty an object before it writes the new "
                "one, so a failed upload would lose it. Name a new folder, or give --output-table a Delta or Iceberg "
                "table"
            )
        return super()._require_replaceable(folder)

    def _result_files(self, folder: Path, names: Sequence[str]) -> set[str]:
        if DRAFT_MARK in names:
            return {DRAFT_MARK, summary.FILE_NAME, "_SUCCESS", *filter(_ONLY_PART.fullmatch, names)}
        return super()._result_files(folder, names)
