"""Put a result in place whole or not at all, with only renames, which are atomic on local disks and HDFS.

A run writes to a hidden draft beside the output. To publish, it renames any earlier result aside, renames its
draft into place, and deletes what it set aside. It then removes the drafts of all other runs, dead or alive:
a live one finds its draft gone and is refused, so two runs never mix their files.
"""

import contextlib
import os
import uuid
from collections.abc import Iterator, Sequence

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from freqpairs import summary
from freqpairs.errors import RunError, UsageError, excerpt, redact
from freqpairs.io.hadoop import HadoopPath

_LARGEST_SUMMARY = 64 << 20
# Lies in a draft from its first moment. If it is gone, the draft was removed, whatever tasks wrote there since.
DRAFT_MARK = "_draft"


class Destination:
    def __init__(self, spark: SparkSession, location: str, inputs: Sequence[str], *, overwrite: bool) -> None:
        """Check that a result can go there, and restore the earlier one if a run was killed in replacing it."""
        self.path = HadoopPath.of(spark, location).resolved()
        self._overwrite = overwrite
        self._prefix = f".{self.path.name}.freqpairs-"
        if self.path.local and os.path.ismount(self.path.local):
            raise UsageError(f"the output {self.path} is a mount point, which cannot be renamed. Name a folder in it")
        try:
            for each in inputs:
                _require_apart(self.path, HadoopPath.of(spark, each))
            self._restore()
            self._require_replaceable(self.path)
        except Py4JJavaError as error:
            raise self._unwritable(error) from None

    def check_writable(self) -> None:
        self._new_draft().delete()

    @contextlib.contextmanager
    def draft(self) -> Iterator[HadoopPath]:
        """A folder to fill, which is published if the block ends well."""
        draft = self._new_draft()
        try:
            try:
                yield draft
            except Exception:
                if (draft / DRAFT_MARK).exists():
                    raise
            if not (draft / DRAFT_MARK).delete():
                raise self._lost_race()
            self._swap_in(draft)
        finally:
            draft.delete()

    def _new_draft(self) -> HadoopPath:
        draft = self._sibling("new")
        try:
            (draft / DRAFT_MARK).write(b"")
        except Py4JJavaError as error:
            raise self._unwritable(error) from None
        return draft

    def _swap_in(self, draft: HadoopPath) -> None:
        # Listed first: what another run sets aside after this moment may be this very result.
        leftovers = [
            entry.path for entry in self.path.parent.children_starting(self._prefix) if entry.path.uri != draft.uri
        ]
        old = self._sibling("old")
        try:
            if self._require_replaceable(self.path) and not self.path.rename(old):
                raise self._lost_race()
            if old.exists():
                self._require_replaceable(old)  # it may have changed just before the rename
            if not self._move(draft):
                raise self._lost_race()
        except BaseException:
            if old.exists():  # where the path is taken, this stays until a later run has published
                self._move(old)
            raise
        for path in (old, *leftovers):
            self._discard(path)

    def _move(self, folder: HadoopPath) -> bool:
        """Rename a folder to the output path, if that is free. Where it is taken, Hadoop moves the folder into it."""
        if self.path.exists() or not folder.rename(self.path):
            return False
        nested = self.path / folder.name
        if nested.exists():
            nested.rename(folder)
            return False
        return True

    def _discard(self, folder: HadoopPath) -> None:
        """Renamed first, so that a half-deleted result is never taken for one to restore."""
        trash = self._sibling("trash")
        if folder.exists() and folder.rename(trash):
            trash.delete()

    def _restore(self) -> None:
        if not self.path.exists():
            set_aside = self.path.parent.children_starting(f"{self._prefix}old-")
            if set_aside:
                self._move(max(set_aside, key=lambda entry: entry.modified).path)

    def _require_replaceable(self, folder: HadoopPath) -> bool:
        """Whether the folder is there. It may be empty, or with `overwrite` hold a result and nothing else."""
        entry = folder.entry()
        if entry is None:
            return False
        if not entry.is_folder:
            raise UsageError(f"the output {self.path} is a file. Name a folder that does not exist yet")
        names = [child.path.name for child in folder.children()]
        ours = {summary.FILE_NAME, "_SUCCESS"} if summary.FILE_NAME in names else set()
        if ours:
            try:
                ours.update(
                    (summary.read_summary((folder / summary.FILE_NAME).read(_LARGEST_SUMMARY)).output or {})["files"]
                )
            except (UsageError, KeyError):
                ours.clear()
        if foreign := [name for name in names if name not in ours and name[1:].removesuffix(".crc") not in ours]:
            raise UsageError(
                f"the output {self.path} already exists, and holds {excerpt(foreign[0])}, which is not part of a "
                "freqpairs result. Even --overwrite leaves such a folder alone. Name another, or move that file away"
            )
        if names and not self._overwrite:
            raise UsageError(
                f"the output {self.path} already exists. Give --overwrite to replace it, or name another folder"
            )
        return True

    def _sibling(self, role: str) -> HadoopPath:
        return self.path.parent / f"{self._prefix}{role}-{uuid.uuid4().hex[:12]}"

    def _lost_race(self) -> RunError:
        return RunError(
            f"could not move the result to {self.path}; most likely another run published there at the same time"
        )

    def _unwritable(self, error: Py4JJavaError) -> UsageError:
        reason = excerpt(redact(error.java_exception.toString()))
        return UsageError(f"cannot write to {self.path.parent}: {reason}. Name a folder that you may write to")


def _require_apart(output: HadoopPath, given: HadoopPath) -> None:
    """Refuse output that would replace the input, or that the next run would read as input."""
    inputs = [each.resolved() for each in ([given] if given.exists() else (entry.path for entry in given.glob()))]
    overlaps = any(path.contains(output) or output.contains(path) for path in inputs)
    if overlaps or (not given.exists() and given.would_match(output)):
        raise UsageError(f"the output {output} overlaps the input {given}. Write it somewhere else")
