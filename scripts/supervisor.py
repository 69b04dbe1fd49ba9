"""Run spark-submit for submit.py: pass on what it prints, and on a signal stop all that it started."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import IO, NamedTuple

APPLICATION = Path(__file__).resolve().parents[1] / "jobs" / "frequent_pairs.py"
SECONDS_TO_STOP = 10

# Java and Spark print these without going through the log.
_NOISE = re.compile(rb"WARNING: (Using incubator modules|package sun\.)|Setting Spark log level")


class Submission(NamedTuple):
    command: list[str]
    environment: dict[str, str]
    quiet: bool


def supervise(submission: Submission, signals: list[int]) -> int:
    process = subprocess.Popen(
        submission.command,
        env=os.environ | submission.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # Ctrl-C must leave the JVM up, for the driver to remove its draft with.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),
    )
    relays = [
        threading.Thread(target=relay, args=(source, target, submission.quiet), daemon=True)
        for source, target in ((process.stdout, 1), (process.stderr, 2))
    ]
    for thread in relays:
        thread.start()
    while process.poll() is None and not signals:
        time.sleep(0.05)
    if process.poll() is None:
        stop(process)
    for thread in relays:
        thread.join(SECONDS_TO_STOP)
    return process.wait()


def relay(lines: IO[bytes], target: int, quiet: bool) -> None:
    for line in lines:
        if quiet and _NOISE.match(line):
            continue
        # spark-submit merges the driver's messages into its output. Keep reading even if our reader has left.
        descriptor = 2 if line.startswith(b"freqpairs: ") else target
        with contextlib.suppress(OSError), open(descriptor, "wb", closefd=False) as stream:
            stream.write(line)


def stop(process: "subprocess.Popen[bytes]") -> None:
    """Ask the Python driver first, as it cleans up and the JVM then ends by itself. Then ask everyone, then insist."""
    family = {process.pid}

    def living() -> dict[int, tuple[int, str]]:
        process.poll()
        table = processes()
        while born := {pid for pid, (parent, _) in table.items() if parent in family} - family:
            family.update(born)
        family.intersection_update(table)
        return {pid: table[pid] for pid in family}

    def signal_and_wait(pids: Iterable[int], number: int) -> None:
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        deadline = time.monotonic() + SECONDS_TO_STOP
        while living() and time.monotonic() < deadline:
            time.sleep(0.1)

    if not shutil.which("ps"):  # as in a slim image; the driver ends once its JVM has
        process.terminate()
        return
    drivers = [
        pid
        for pid, (parent, command) in living().items()
        if parent == process.pid and APPLICATION.name in command and "org.apache.spark" not in command
    ]
    if drivers:
        signal_and_wait(drivers, signal.SIGTERM)
    for number in (signal.SIGTERM, signal.SIGKILL):
        signal_and_wait(living(), number)


def processes() -> dict[int, tuple[int, str]]:
    """The parent and the command line of each running process."""
    listing = subprocess.run(
        ["ps", "-Aww", "-o", "pid=", "-o", "ppid=", "-o", "stat=", "-o", "args="],
        capture_output=True,
        start_new_session=True,  # out of reach of a second Ctrl-C
        check=False,
    )
    rows = re.findall(r"(?m)^ *(\d+) +(\d+) +[^Z ]\S* +(.*)", listing.stdout.decode(errors="replace"))
    return {int(pid): (int(parent), command) for pid, parent, command in rows}
