"""On PYTHONPATH, this stops one process at a known point, so that a test can strike exactly there.

The process links $HOLD_FILE to its id, and waits until the link is gone. No other process waits after it.
"""

import os
import socket
import sys
import time


def hold():
    link = os.environ["HOLD_FILE"]
    try:
        os.mkdir(f"{link}.taken")
    except FileExistsError:
        return
    os.symlink(str(os.getpid()), link)
    while os.path.islink(link):
        time.sleep(0.05)


def hold_task_of(module):
    def audit(event, arguments):
        if event == "pickle.find_class" and arguments[0] == module and "pyspark.worker" in sys.modules:
            hold()

    sys.addaudithook(audit)


def hold_second_rename():
    """The driver asks the JVM for each rename over a socket."""
    send, renames = socket.socket.sendall, []

    def sendall(self, data, *flags):
        if b"\nrename\n" in data:
            renames.append(data)
            if len(renames) == 2:
                hold()
        return send(self, data, *flags)

    socket.socket.sendall = sendall


match os.environ.get("HOLD_AT"):
    case "counting items":
        hold_task_of("freqpairs.stages.items")
    case "counting pairs":
        hold_task_of("freqpairs.stages.pairs")
    case "second rename":
        hold_second_rename()
