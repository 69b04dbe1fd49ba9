"""A cache is never a fault. Each run here is a new process, which has loaded no kernel yet."""

import importlib.util
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import freqpairs
from freqpairs.kernels.loader import disk_cache
from tests.platforms import not_on_windows

pytestmark = not_on_windows("these tests use the cache folders, permissions and forks of POSIX")

PACKAGE = Path(freqpairs.__file__).parent
needs_owners = pytest.mark.skipif(not hasattr(os, "geteuid"), reason="files have no owner or mode here")
COUNT = """
import sys, numpy
from freqpairs.kernels.baskets import count_codes
assert count_codes(numpy.uint16([2, 0, 2]), 3).tolist() == [1, 0, 2]
print("compiled" if "numba" in sys.modules else "loaded")
"""


def start(script=COUNT, path=PACKAGE.parent, **settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))}
    environment = inherited | {name: str(value) for name, value in settings.items()} | {"PYTHONPATH": str(path)}
    command = [sys.executable, "-P", "-c", script]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def outcome(process):
    printed = process.communicate(timeout=120)[0]
    assert process.returncode == 0, printed
    return printed.strip()


def run(*arguments, **settings):
    return outcome(start(*arguments, **settings))


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    assert run(HOME=home) == "compiled"
    return home / ".cache"


@pytest.mark.parametrize("setting", ["NUMBA_CACHE_DIR", "XDG_CACHE_HOME"])
def test_a_later_process_needs_no_numba(filled, setting):
    assert run(**{setting: filled}) == "loaded"


def test_a_zipped_package_finds_the_same_code(filled, tmp_path):
    with zipfile.ZipFile(tmp_path / "shipped.zip", "w") as archive:
        for source in PACKAGE.rglob("*.py"):
            archive.write(source, source.relative_to(PACKAGE.parent))
    script = COUNT + "assert 'shipped.zip' in sys.modules['freqpairs'].__file__"
    assert run(script, tmp_path / "shipped.zip", NUMBA_CACHE_DIR=filled) == "loaded"


@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda stored: stored[:-100],
        lambda stored: stored[:200] + bytes([stored[200] ^ 1]) + stored[201:],
    ],
    ids=["empty", "cut", "corrupt"],
)
def test_a_damaged_file_is_replaced(filled, tmp_path, damage):
    [file] = shutil.copytree(filled / "freqpairs", tmp_path / "freqpairs").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [run(NUMBA_CACHE_DIR=tmp_path) for _ in range(2)] == ["compiled", "loaded"]


def test_a_folder_that_cannot_be_made_means_compiling(tmp_path):
    (tmp_path / "file").touch()
    assert run(HOME=tmp_path / "file") == "compiled"


def test_a_full_disk_means_compiling_and_leaves_nothing(tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run(full + COUNT, NUMBA_CACHE_DIR=tmp_path, PYTHONDONTWRITEBYTECODE=1) == "compiled"
    assert list((tmp_path / "freqpairs").iterdir()) == []


@pytest.mark.parametrize(
    ("method", "error"), [("home", RuntimeError("no home")), ("write_bytes", PermissionError("a read-only home"))]
)
def test_a_missing_or_read_only_home_is_a_miss(monkeypatch, tmp_path, method, error):
    def fail(*_):
        raise error

    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    with monkeypatch.context() as failing:
        failing.setattr(Path, method, fail)
        disk_cache.write("name", b"code")
        assert disk_cache.read("name") is None
    disk_cache.write("name", b"code")
    assert disk_cache.read("name") == b"code"


@pytest.fixture
def stored(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    disk_cache.write("name", b"code")
    assert disk_cache.read("name") == b"code"
    return tmp_path / "freqpairs" / "name"


@needs_owners
@pytest.mark.parametrize("mode", [0o770, 0o707, 0o1777])
def test_a_folder_that_others_can_write_is_not_used(stored, mode):
    stored.parent.chmod(mode)
    assert disk_cache.read("name") is None
    disk_cache.write("other", b"code")
    assert list(stored.parent.iterdir()) == [stored]


@needs_owners
def test_a_file_that_others_can_write_is_replaced_by_a_private_one(stored):
    stored.chmod(0o666)
    assert disk_cache.read("name") is None
    umask = os.umask(0)
    try:
        disk_cache.write("name", b"new code")
    finally:
        os.umask(umask)
    assert disk_cache.read("name") == b"new code"


@needs_owners
def test_another_users_folder_is_not_used(stored, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: stored.stat().st_uid + 1)
    assert disk_cache.read("name") is None


def test_without_user_ids_only_a_folder_in_the_users_profile_is_used(stored, monkeypatch, tmp_path):
    monkeypatch.delattr(os, "geteuid", raising=False)
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    assert disk_cache.read("name") == b"code"
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "elsewhere")
    assert disk_cache.read("name") is None


def test_outside_linux_the_platforms_cache_folder_is_used(monkeypatch, tmp_path):
    platformdirs = pytest.importorskip("platformdirs")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda name, **_: tmp_path / "Caches" / name)
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(sys, "platform", "darwin")
        disk_cache.write("name", b"code")
    assert (tmp_path / "Caches/freqpairs/name").is_file()


def test_another_version_of_numba_compiles_again(filled, tmp_path):
    (tmp_path / "numba").mkdir()
    (tmp_path / "numba/__init__.py").write_text("print('compiled'); raise SystemExit")
    version = Path(importlib.util.find_spec("numba").origin).with_name("_version.py").read_text()
    path = f"{tmp_path}{os.pathsep}{PACKAGE.parent}"
    (tmp_path / "numba/_version.py").write_text(version)
    assert run(COUNT, path, NUMBA_CACHE_DIR=filled) == "loaded"
    (tmp_path / "numba/_version.py").write_text(version.replace('"version": "', '"version": "1'))
    assert run(COUNT, path, NUMBA_CACHE_DIR=filled) == "compiled"


def test_processes_may_start_together(tmp_path):
    assert "compiled" in list(map(outcome, [start(NUMBA_CACHE_DIR=tmp_path) for _ in range(3)]))
    assert len(list((tmp_path / "freqpairs").iterdir())) == 1
    assert run(NUMBA_CACHE_DIR=tmp_path) == "loaded"


def test_a_child_forked_while_a_thread_compiles_can_compile(tmp_path):
    script = """
import os, signal, sys, threading, time, warnings, numpy
from freqpairs.kernels.baskets import count_codes
warnings.simplefilter("ignore", DeprecationWarning)
threading.Thread(target=count_codes, args=(numpy.uint16([0]), 1)).start()
while "numba" not in sys.modules:
    time.sleep(0.001)
if os.fork() == 0:
    signal.alarm(100)
    print(count_codes(numpy.uint32([1, 1]), 2).tolist(), flush=True)
    os._exit(0)
os.wait()
"""
    assert run(script, NUMBA_CACHE_DIR=tmp_path) == "[0, 2]"


def test_a_callers_numba_works_before_and_after(tmp_path):
    own = "import numba, numpy; assert numba.njit(lambda n: numpy.arange(n).sum())(4) == 6\n"
    assert run(own + COUNT + own, NUMBA_CACHE_DIR=tmp_path) == "compiled"
