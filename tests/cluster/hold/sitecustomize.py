"""On PYTHONPATH, this stops one process at a known point, so that a test can strike exactly there.

The process links $HOLD_FILE to its id, and waits until the link is gone. No other process waits after it.
"""

import os
import signal
import socket
import sys
import threading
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


def hold_thread():
    """Hold a task of a run in process, but let it go when the run is being stopped, as a real one would end."""

    def profile(frame, event, _):
        if event == "call" and frame.f_globals.get("__name__") == "freqpairs.stages.items":
            os.symlink(str(os.getpid()), os.environ["HOLD_FILE"])
            sys.setprofile(None)
            while signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
                time.sleep(0.05)

    threading.setprofile(profile)


def hold_java_call(method, is_due):
    """Off a mounted disk, the driver asks the JVM for each change over a socket."""
    send, sent = socket.socket.sendall, []

    def sendall(self, data, *flags):
        sent.append(bytes(data[:200]))
        if b"\n%b\n" % method in sent[-1] and is_due(b"".join(sent)):
            hold()
        return send(self, data, *flags)

    socket.socket.sendall = sendall


def hold_publishing():
    """Just before the draft gets the name of the output."""

    def audit(event, arguments):
        if event == "os.rename" and ".freqpairs-new-" in os.path.basename(str(arguments[0])):
            hold()

    # Before it come the trial renames of the early check and of the draft, and that of the earlier result.
    hold_java_call(b"rename", lambda sent: sent.count(b"\nrename\n") == 4)
    sys.addaudithook(audit)


match os.environ.get("HOLD_AT"):
    case "counting items":
        hold_task_of("freqpairs.stages.items")
    case "counting pairs":
        hold_task_of("freqpairs.stages.pairs")
    case "second rename":
        hold_publishing()
    case "a thread":
        hold_thread()
    case "upload":
        hold_java_call(b"close", lambda sent: b"\ncopyBytes\n" in sent)

if __name__ == "__main__":  # as PySpark's daemon, for a packed environment's Python, which looks for no such module
    from pyspark import daemon

    daemon.manager()
