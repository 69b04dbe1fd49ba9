import os
import sys
from pathlib import Path

import pytest

from tests.cluster.processes import Command, environment


@pytest.fixture
def start(tmp_path, tmp_path_factory):
    """Start a command in `tmp_path`, as from a shell in which this Python's environment is active."""
    commands = []
    (tmp_path / "temp files").mkdir()
    usual = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "TMPDIR": tmp_path / "temp files",
        "XDG_CACHE_HOME": tmp_path_factory.getbasetemp() / "cache",
    }

    def run(*words, **variables):
        commands.append(Command(words, environment(**usual | variables), tmp_path))
        return commands[-1]

    yield run
    for command in commands:
        command.close()
