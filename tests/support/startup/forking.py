"""Hands this process's work to the fork server (fork_server.py), and behaves as the forked copy does.

It imports almost nothing, because its own start is all that is left of the cost.
"""

import marshal
import os
import signal
import socket
import sys

SOCKET_VARIABLE = "AMLCOMPUTE_TEST_FORK_SERVER"
FORWARDED_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)


def describe_interpreter(path):
    """Return what a process cannot change once it has started. The server takes only processes that are like it."""
    return path, tuple(sys.flags), sys.stdout.encoding, sys.warnoptions


def run_in_fork(arguments):
    """Run `python ARGUMENTS` in a copy of the server, and exit as it does. Return if the server does not take it."""
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
        # A test's timeout kills the server too, unless the test runs in a worker.
        if connection.connect_ex(os.environ[SOCKET_VARIABLE]):
            return
        socket.send_fds(connection, [b"\0"], [0, 1, 2])
        request = describe_interpreter(sys.path), sys.executable, arguments, os.getcwd(), dict(os.environ)  # noqa: PTH109
        connection.sendall(marshal.dumps(request))
        # Until the copy is known, a signal ends this process, and so the copy.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        pid = replies.readline()
        if not pid:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            return
        for number in FORWARDED_SIGNALS:
            signal.signal(number, lambda number, _: _forward(int(pid), number))
        status = int(replies.readline() or -signal.SIGKILL)
    if status < 0:
        for number in FORWARDED_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(-status)
    os._exit(status)


def _forward(pid, number):
    try:
        os.kill(pid, number)
    except ProcessLookupError:
        return
