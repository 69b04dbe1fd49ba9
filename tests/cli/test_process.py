"""The command as a process of its own, where the systems differ most: pipes, code pages and Ctrl-C."""

import os
import subprocess
import sys
from pathlib import Path

import freqpairs

COMMAND = sys.executable, "-m", "freqpairs", "mine"
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(freqpairs.__file__).parents[1])}


def test_pipes_carry_bytes_unchanged_under_any_code_page(tmp_path):
    variables = ENVIRONMENT | {"PYTHONIOENCODING": "cp437", "TMPDIR": str(tmp_path)}

    def mine(*options):
        baskets = "köln 東京\r\n".encode()
        run = subprocess.run([*COMMAND, "-", "--top", "1", *options], input=baskets, env=variables, capture_output=True)
        assert run.returncode == 0, run.stderr
        return run.stdout

    csv = mine("--output-file", "-", "--output-format", "csv")
    assert "\nköln,東京,1,".encode() in csv
    assert b"\r" not in csv
    assert mine().decode("cp437").splitlines()[1].split()[:2] == ["köln", r"\u6771\u4eac"]
    assert os.listdir(tmp_path) == []


def test_ctrl_c_in_the_middle_of_writing_leaves_nothing(save, tmp_path):
    program = """
import signal
from freqpairs import cli
from freqpairs.io.output.checksums import ChecksumWriter

write = ChecksumWriter.write

def interrupted(self, data):
    signal.raise_signal(signal.SIGINT)
    return write(self, data)

ChecksumWriter.write = interrupted
cli.run()
"""
    arguments = "mine", save("b.dat", "a b\n"), "--top", "1", "--output-format", "csv", "--output", tmp_path / "out"
    run = subprocess.run([sys.executable, "-c", program, *arguments], env=ENVIRONMENT, capture_output=True, text=True)
    assert (run.returncode, run.stderr.splitlines()[-1]) == (130, "freqpairs: interrupted")
    assert os.listdir(tmp_path) == ["b.dat"]


def test_a_reader_that_leaves_early_is_no_failure(save):
    arguments = save("b.dat", "a b\n"), "--top", "1"
    with subprocess.Popen(
        [*COMMAND, *arguments], env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as run:
        run.stdout.close()
        assert b"rror" not in run.stderr.read()
    assert run.returncode == 0
