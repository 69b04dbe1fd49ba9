"""Who may open a local file or folder. A result that replaces another is given the same readers."""

import contextlib
import ctypes
import os
import stat
import sys

if sys.platform == "win32":
    _DACL_SECURITY_INFORMATION = 4
    _NO_ACLS_ERRORS = 1, 50  # ERROR_INVALID_FUNCTION and ERROR_NOT_SUPPORTED, as on a memory stick
    _advapi32 = ctypes.WinDLL("advapi32", use_last_error=True)

    def make_folder_like(path: str, model: str) -> None:
        """Make a folder and its parents. What is put in it is open to nobody whom the `model` keeps out."""
        os.makedirs(path)
        copy_access(path, model)

    def copy_access(path: str, model: str) -> None:
        """Give `path` the access control list of the `model`."""
        wanted = _security_descriptor(model)
        if wanted == _security_descriptor(path):
            return  # On a network share, a user may be allowed to write and yet not to set permissions.
        if not _advapi32.SetFileSecurityW(path, _DACL_SECURITY_INFORMATION, wanted):
            raise ctypes.WinError(ctypes.get_last_error())

    def _security_descriptor(path: str) -> bytes:
        """Return a path's access control list in Windows' own form. It is empty on a filesystem that has none."""
        buffer = ctypes.create_string_buffer(1 << 17)  # A list takes at most 64 KiB.
        size = ctypes.c_ulong()
        if _advapi32.GetFileSecurityW(path, _DACL_SECURITY_INFORMATION, buffer, len(buffer), ctypes.byref(size)):
            return buffer.raw[: _advapi32.GetSecurityDescriptorLength(buffer)]
        if ctypes.get_last_error() in _NO_ACLS_ERRORS:
            return b""
        raise ctypes.WinError(ctypes.get_last_error())

else:
    _ACL_ATTRIBUTES = "system.posix_acl_access", "system.posix_acl_default"

    def make_folder_like(path: str, model: str) -> None:
        """Make a folder and its parents. It is never open to anybody whom the `model` keeps out."""
        os.makedirs(path, 0o700)
        copy_access(path, model)
        os.chmod(path, os.stat(path).st_mode | 0o700)  # Otherwise its owner might be unable to fill it.

    def copy_access(path: str, model: str) -> None:
        """Give `path` the mode, group and access control lists of the `model`, and if possible its owner."""
        wanted = os.stat(model)
        if os.stat(path).st_gid != wanted.st_gid:
            os.chown(path, -1, wanted.st_gid)
        with contextlib.suppress(PermissionError):  # Only root can give a file away.
            os.chown(path, wanted.st_uid, -1)
        wanted_acls = _acls(model)
        for name in _acls(path).keys() - wanted_acls.keys():  # These were inherited from the parent folder.
            os.removexattr(path, name)
        for name, acl in wanted_acls.items():
            os.setxattr(path, name, acl)
        if os.stat(path).st_mode != wanted.st_mode:
            os.chmod(path, stat.S_IMODE(wanted.st_mode))

    def _acls(path: str) -> dict[str, bytes]:
        try:
            return {name: os.getxattr(path, name) for name in os.listxattr(path) if name in _ACL_ATTRIBUTES}
        except (AttributeError, OSError):  # Python cannot read them on macOS, and some filesystems have none.
            return {}
