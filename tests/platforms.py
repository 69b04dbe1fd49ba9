"""Marks for the tests that cannot run on Windows, or under Wine."""

import sys

import pytest


def not_on_windows(reason):
    return pytest.mark.skipif(sys.platform == "win32", reason=reason)


needs_links = not_on_windows("Windows makes symbolic links only with a privilege, and Wine makes none")
needs_spark = not_on_windows("on Windows, only runs in process are tested")
