"""Run spark-submit: pass on what it prints, and on a signal stop all that it started."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Iterable
from typing import IO, NamedTuple

from freqpairs.cli.submit.package import APPLICATION_NAME
from freqpairs.cli.submit.plan import Submission

SECONDS_TO_STOP = 10

# Java and Spark print these without going through the log.
_NOISE = re.compile(rb"WARNING: (Using incubator modules|package sun\.)|Setting Spark log level")


class _Process(NamedTuple):
    parent: int
    command: str


def supervise(submission: Submission, signals: list[int]) -> int:
    """Run the command until it ends, or until a signal appears in `signals`. Returns its status."""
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
    """Copy lines to the file descriptor `target`. This keeps reading even if our own reader has left."""
    for line in lines:
        if quiet and _NOISE.match(line):
            continue
        # spark-submit merges the driver's messages into its output, so they are told apart again here.
        descriptor = 2 if line.startswith(b"freqpairs: ") else target
        with contextlib.suppress(OSError), open(descriptor, "wb", closefd=False) as stream:
            stream.write(line)


def stop(process: "subprocess.Popen[bytes]") -> None:
    """Stop spark-submit and its descendants.

    The Python driver is asked first, as it cleans up and the JVM then ends by itself. Then all are asked, then killed.
    """
    if not shutil.which("ps"):  # A slim image may lack it. The driver then ends once its JVM has.
        process.terminate()
        return
    # Descendants are remembered, as one whose parent has ended can no longer be traced to it.
    family = {process.pid}

    def living() -> dict[int, _Process]:
        process.poll()
        table = _processes()
        while children := {pid for pid, each in table.items() if each.parent in family} - family:
            family.update(children)
        family.intersection_update(table)
        return {pid: table[pid] for pid in family}

    def signal_and_wait(pids: Iterable[int], number: int) -> None:
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        deadline = time.monotonic() + SECONDS_TO_STOP
        while living() and time.monotonic() < deadline:
            time.sleep(0.1)

    drivers = [
        pid
        for pid, (parent, command) in living().items()
        if parent == process.pid and APPLICATION_NAME in command and "org.apache.spark" not in command
    ]
    if drivers:
        signal_and_wait(drivers, signal.SIGTERM)
    for number in (signal.SIGTERM, signal.SIGKILL):
        signal_and_wait(living(), number)


def _processes() -> dict[int, _Process]:
    """Every running process, by its id. This asks `ps`, as psutil may not be installed."""
    listing = subprocess.run(
        ["ps", "-Aww", "-o", "pid=", "-o", "ppid=", "-o", "stat=", "-o", "args="],
        capture_output=True,
        start_new_session=True,  # This puts it out of reach of a second Ctrl-C.
        check=False,
    )
    # The state Z is that of a process that has ended.
    rows = re.findall(r"(?m)^ *(\d+) +(\d+) +[^Z ]\S* +(.*)", listing.stdout.decode(errors="replace"))
    return {int(pid): _Process(int(parent), command) for pid, parent, command in rows}
