"""Keep machine code in the user's cache folder. Whatever goes wrong here is only a cache miss, and never an error.

Whoever can write to the cache can run code as this user, so it is used only where nobody else can write.
"""

import contextlib
import hashlib
import os
import stat
import sys
from pathlib import Path

CHECKSUM_BYTES = 32
# Python raises a RuntimeError for a user who has no home.
_UNAVAILABLE = OSError, RuntimeError


def read(name: str) -> bytes | None:
    """Return the code that is stored under a name, or None if it is missing, damaged or not to be trusted."""
    with contextlib.suppress(*_UNAVAILABLE):
        folder = _folder()
        _require_private(folder, folder.stat())
        with (folder / name).open("rb") as file:
            # The open file is checked as well, as the folder may have been swapped since it was checked.
            _require_private(folder / name, os.fstat(file.fileno()))
            checksum = file.read(CHECKSUM_BYTES)
            code = file.read()
        if checksum == _checksum(name, code):
            return code
    return None


def write(name: str, code: bytes) -> None:
    """Store code under a name. Other processes may be using the same file, so it appears whole or not at all."""
    with contextlib.suppress(*_UNAVAILABLE):
        folder = _folder()
        folder.mkdir(0o700, parents=True, exist_ok=True)
        _require_private(folder, folder.stat())
        draft = folder / f"draft_{os.urandom(16).hex()}"
        try:
            draft.touch(0o600, exist_ok=False)
            draft.write_bytes(_checksum(name, code) + code)
            draft.replace(folder / name)
        finally:
            draft.unlink(missing_ok=True)


def _folder() -> Path:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen, "freqpairs")
    if sys.platform != "linux":
        import platformdirs

        return platformdirs.user_cache_path("freqpairs", appauthor=False)
    # platformdirs gives the same answer on Linux, but every executor of a cluster would then need it installed.
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "freqpairs")


def _require_private(path: Path, status: os.stat_result) -> None:
    if hasattr(os, "geteuid"):
        others_may_write = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
        is_private = status.st_uid == os.geteuid() and not others_may_write
    else:
        # On Windows, `stat` gives no owner or permissions, but a user's profile folder is closed to other users.
        is_private = path.resolve().is_relative_to(Path.home().resolve())
    if not is_private:
        raise PermissionError(f"another user may be able to write to {path}")


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()
