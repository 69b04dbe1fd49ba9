"""A standard output that cannot be written. Each case needs a process, as Python flushes again when it exits."""

import os
import subprocess
import sys

import pytest

from tests.platforms import not_on_windows

pytestmark = not_on_windows("the redirections are those of a POSIX shell")


def run(redirection, *arguments):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", sys.executable, "-m", "freqpairs", *map(str, arguments)]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux")
@pytest.mark.parametrize(("redirection", "cause"), [(">/dev/full", "No space left"), (">&-", "is closed")])
def test_a_failure_to_print_gets_one_line(save, redirection, cause):
    for arguments in (["mine", save("b.dat", "a b\na b\n"), "--min-count", 1], ["mine", "--help"], ["--version"]):
        done = run(redirection, *arguments)
        last = done.stderr.splitlines()[-1]
        assert done.returncode == 1 and "Traceback" not in done.stderr
        assert last.startswith("freqpairs: error: cannot print") and cause in last


def test_a_run_that_prints_nothing_needs_no_standard_output(save, tmp_path):
    done = run(">&-", "mine", save("b.dat", "a b\na b\n"), "--min-count", 1, "--output", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "out/_SUCCESS").exists()
