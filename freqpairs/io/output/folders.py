"""Put a result in place whole or not at all, with only renames, which are atomic on local disks and HDFS.

A run writes to a hidden draft beside the output. To publish, it renames any earlier result aside, renames its
draft into place, and deletes what it set aside once the new result is safely on the disk. It then removes the drafts
of all other runs, dead or alive: a live one finds its draft gone and is refused, so two runs never mix their files.
"""

import contextlib
import os
import uuid
from collections.abc import Sequence

from freqpairs import summary
from freqpairs.backends.paths import CLOSE_IT_FIRST, IS_WINDOWS, Path, reason
from freqpairs.errors import RunError, UsageError, excerpt
from freqpairs.io.files.globs import Glob

_LARGEST_SUMMARY = 64 << 20
# The file managers of macOS and Windows leave these in a folder that was only looked at.
_FOLDER_VIEW_FILES = ".DS_Store", "Thumbs.db"
# A draft holds this file from the start. If it is gone, the draft was removed, whatever tasks wrote there since.
DRAFT_MARK = "_draft"


class Folder:
    """The folder that a result goes to. Its methods run on a machine that can change it."""

    def __init__(self, path: Path, inputs: Sequence[Path], overwrite: bool) -> None:
        """Check that a result can go there, and restore the earlier one if a run was killed in replacing it."""
        self.path = path.resolved()
        self._overwrite = overwrite
        self._prefix = f".{self.path.name}.freqpairs-"
        if self.path.local and os.path.ismount(self.path.local):
            raise UsageError(f"the output {self.path} is a mount point, which cannot be renamed. Name a folder in it")
        try:
            for input_path in inputs:
                require_apart(self.path, input_path)
            self._restore()
            self._require_replaceable(self.path)
        except OSError as error:
            raise self._unwritable(error) from None

    def commit(self, draft: Path) -> None:
        """Make a filled draft the result."""
        if not (draft / DRAFT_MARK).delete():
            raise self.lost_race()
        if self.path.exists():  # A first result puts nothing at risk, so it does not wait for the disk.
            self._flush(draft)
        self._keep_access(draft)
        self._swap_in(draft)

    def new_draft(self) -> Path:
        """Make an empty draft. It is renamed once, so that a mount which cannot do that is found out early."""
        trial = self._marked_folder("trial")
        draft = self._sibling("new")
        if trial.rename(draft):
            return draft
        if not trial.delete():
            raise self.lost_race()
        raise UsageError(
            f"the filesystem of {self.path.parent} cannot rename folders, so a result cannot appear there whole. "
            "If it is a mounted bucket, as with gcsfuse, name the bucket by its URL, such as gs://bucket/pairs. "
            "Or write to another disk, and copy the result"
        )

    def _marked_folder(self, role: str) -> Path:
        draft = self._sibling(role)
        try:
            draft.make_folder(like=self.path if self.path.exists() else None)
            (draft / DRAFT_MARK).write(b"")
        except OSError as error:
            draft.delete()
            raise self._unwritable(error) from None
        return draft

    def _flush(self, draft: Path) -> None:
        """Wait until the draft is on the disk."""
        with contextlib.suppress(FileNotFoundError):  # Another run is publishing, which the swap will notice.
            for entry in draft.children():
                entry.path.flush()
            draft.flush()

    def _keep_access(self, draft: Path) -> None:
        """Open the new files and their folder to those who could read the earlier ones."""
        if not self.path.exists():
            return
        with contextlib.suppress(FileNotFoundError):  # Another run is publishing, which the swap will notice.
            earlier_parts = self.path.children("part-")
            if earlier_parts:
                for entry in draft.children():
                    entry.path.copy_access(earlier_parts[0].path)
            if self.path.exists():
                draft.copy_access(self.path)

    def _swap_in(self, draft: Path) -> None:
        """Rename the earlier result aside and the draft into its place. On a failure, put the earlier one back."""
        # These are listed first, because what another run sets aside later may be this very result.
        leftovers = self._leftovers(draft)
        old = self._sibling("old")
        try:
            if self._require_replaceable(self.path) and not self.path.rename(old):
                if IS_WINDOWS and self.path.local and self.path.exists():
                    raise RunError(f"cannot replace {self.path}. {CLOSE_IT_FIRST}")
                raise self.lost_race()
            if old.exists():
                self._require_replaceable(old)  # It may have changed just before the rename.
            if not self._move_to_output(draft):
                raise self.lost_race()
        except BaseException:
            if old.exists():  # If the path is taken by now, this stays until a later run has published.
                self._move_to_output(old)
            raise
        if old.exists():
            self.path.parent.flush()  # Otherwise a power cut could undo the renames and keep the deletion.
        for path in (old, *leftovers):
            self._discard(path)

    def _move_to_output(self, folder: Path) -> bool:
        """Rename a folder to the output path, if that is free. Where it is taken, Hadoop moves the folder into it."""
        if self.path.exists() or not folder.rename(self.path):
            return False
        nested = self.path / folder.name
        if nested.exists():
            nested.rename(folder)
            return False
        return True

    def _discard(self, folder: Path) -> None:
        """Delete a folder. It is renamed first, so that a half-deleted result is never taken for one to restore."""
        trash = self._sibling("trash")
        if folder.exists() and folder.rename(trash):
            trash.delete()

    def _restore(self) -> None:
        """Put back the result that a killed run had set aside."""
        if self.path.exists():
            return
        parent = self.path.parent.entry()
        if parent and parent.is_folder:
            set_aside = self.path.parent.children(f"{self._prefix}old-")
            if set_aside:
                self._move_to_output(max(set_aside, key=lambda entry: entry.modified).path)

    def _require_replaceable(self, folder: Path) -> bool:
        """Return whether the folder exists. It must be empty or, with `overwrite`, hold a result and nothing else."""
        entry = folder.entry()
        if entry is None:
            return False
        if not entry.is_folder:
            raise UsageError(f"the output {self.path} is a file. Name a folder that does not exist yet")
        names = [child.path.name for child in folder.children() if child.path.name not in _FOLDER_VIEW_FILES]
        ours = self._result_files(folder, names)
        # Hadoop keeps the checksum of a local file NAME in .NAME.crc.
        foreign = [name for name in names if name not in ours and name[1:].removesuffix(".crc") not in ours]
        if foreign:
            raise UsageError(
                f"the output {self.path} already exists, and holds {excerpt(foreign[0])}, which is not part of a "
                "freqpairs result. Even --overwrite leaves such a folder alone. Name another, or move that file away"
            )
        if names and not self._overwrite:
            raise UsageError(
                f"the output {self.path} already exists. Give --overwrite to replace it, or name another folder"
            )
        return True

    def _result_files(self, folder: Path, names: Sequence[str]) -> set[str]:
        """The files that the folder's summary lists as its result, if it has one."""
        if summary.FILE_NAME in names:
            with contextlib.suppress(UsageError):
                stored = summary.read_summary((folder / summary.FILE_NAME).read(_LARGEST_SUMMARY))
                if stored.output:
                    return {summary.FILE_NAME, "_SUCCESS", *stored.output["files"]}
        return set()

    def _leftovers(self, draft: Path) -> list[Path]:
        """List what other runs, dead or alive, have put beside the output."""
        return [entry.path for entry in self.path.parent.children(self._prefix) if entry.path.uri != draft.uri]

    def _sibling(self, role: str) -> Path:
        """Make up a hidden name beside the output."""
        return self.path.parent / f"{self._prefix}{role}-{uuid.uuid4().hex[:12]}"

    def lost_race(self) -> RunError:
        return RunError(
            f"could not move the result to {self.path}; most likely another run published there at the same time"
        )

    def _unwritable(self, error: OSError) -> UsageError:
        return UsageError(
            f"cannot write to {self.path.parent}: {reason(error)}. "
            "Name a folder that you may write to, and of a group that you are in"
        )


def require_apart(output: Path, input_path: Path) -> None:
    """Refuse output that would replace the input, or that the next run would read as input."""
    glob = Glob(input_path.resolved())
    matches = [entry.path for entry in glob.entries()] if glob else [input_path]
    resolved = [path.resolved() for path in matches]
    if any(path.contains(output) or output.contains(path) for path in resolved) or (glob and glob.covers(output)):
        raise UsageError(f"the output {output} overlaps the input {input_path}. Write it somewhere else")
