"""An earlier result outlasts what the disk or the store can do to a run that replaces it."""

import errno
import os
import shutil

import pyarrow as pa
import pytest

import freqpairs
from freqpairs.backends.paths import LocalPath
from tests.platforms import needs_spark, not_on_windows


@pytest.fixture
def old(cli, save):
    return cli("mine", save("old.dat", "a b c\n"), "--min-count", 1).folder


@pytest.fixture
def new():
    return freqpairs.mine(pa.table({"items": [["x", "y"]]}), min_count=1)


@not_on_windows("Windows cannot flush a folder")
def test_the_new_result_is_flushed_before_the_old_one_goes(old, new, monkeypatch):
    events, rename, rmtree = [], os.rename, shutil.rmtree

    def note_rename(source, target):
        events.append("set aside" if source == str(old) else "rename")
        rename(source, target)

    monkeypatch.setattr(os, "fsync", lambda descriptor: events.append(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(os, "rename", note_rename)
    monkeypatch.setattr(shutil, "rmtree", lambda path: (events.append("delete"), rmtree(path)))
    new.write(old, overwrite=True)
    set_aside, deleted = events.index("set aside"), events.index("delete")
    assert {path.stat().st_ino for path in [old, *old.iterdir()]} <= set(events[:set_aside])
    assert old.parent.stat().st_ino in events[set_aside:deleted]


def test_a_failed_flush_keeps_the_old_result(old, new, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(freqpairs.RunError, match="No space"):
        new.write(old, overwrite=True)
    assert (freqpairs.load(old).summary.pairs, list(old.parent.iterdir())) == (3, [old])


def test_a_mount_that_cannot_rename_folders_is_refused_before_counting(cli, save, new, tmp_path, monkeypatch):
    def unsupported(source, target):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    monkeypatch.setattr(os, "rename", unsupported)
    out = tmp_path / "bucket/out"
    # A run that counted would be refused for its --min-baskets.
    cli("mine", save("b.dat", "a b\n"), "--top", 1, "--min-baskets", 9, output=out).refused("cannot rename", "gcsfuse")
    with pytest.raises(freqpairs.UsageError, match="cannot rename"):
        new.write(out)
    assert list(out.parent.iterdir()) == []


def test_a_store_that_empties_an_object_first_is_not_overwritten(cli, save, tmp_path, monkeypatch):
    monkeypatch.setattr(LocalPath, "renames_folders", False)
    monkeypatch.setattr(LocalPath, "put", lambda path, file, last_check: shutil.copyfile(file.local, path.local))
    path = save("b.dat", "a b\na b c\n")
    out = tmp_path / "out"
    out.mkdir()  # a real store needs no folder
    assert cli("mine", path, "--min-count", 1, output=out).status == 0
    run = cli("mine", path, "--min-count", 2, "--overwrite", output=out)
    assert run.status == 2 and "a failed upload would lose it" in run.err
    assert freqpairs.load(out).summary.pairs == 3
    monkeypatch.setattr(LocalPath, "replaces_objects_atomically", True)
    assert cli("mine", path, "--min-count", 2, "--overwrite", output=out).status == 0
    assert freqpairs.load(out).summary.pairs == 1


@needs_spark
def test_only_known_stores_replace_an_object_atomically():
    from freqpairs.spark.classic.paths import HadoopPath

    schemes = "s3", "s3a", "gs", "abfs", "abfss", "wasbs", "ftp"
    paths = {scheme: HadoopPath(None, None, f"{scheme}://bucket/out") for scheme in schemes}
    assert [scheme for scheme, path in paths.items() if path.replaces_objects_atomically] == ["s3", "s3a", "gs"]
