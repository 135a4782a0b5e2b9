"""Starts the fork server, and ends the processes of a test. Also a pytest plugin, which does so on a timeout."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from support.startup.forking import SOCKET_VARIABLE

FAST_STARTUP = Path(__file__).parent / "startup"
FRESH_PROCESSES = {SOCKET_VARIABLE: ""}
"""The variables for a command whose Python processes are not to be forked from the server."""


def start_fork_server(config):
    """Until pytest ends, have the Python processes that the engine starts forked from startup/fork_server.py."""
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    address = f"{folder.name}/socket"
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        command = [sys.executable, "-u", FAST_STARTUP / "fork_server.py"]
        server = subprocess.Popen(command, stdin=listener, stdout=subprocess.DEVNULL, start_new_session=True)
    config.add_cleanup(server.wait)
    config.add_cleanup(server.kill)
    os.environ[SOCKET_VARIABLE] = address


def stop_passing_on_ignored_signals():
    """Let the processes that tests start receive the signals that this run was told to ignore.

    `nohup` ignores SIGHUP, and a shell's background job ignores SIGINT and SIGQUIT. A new program inherits an ignored
    signal, but not a handler. With a handler that does nothing, the run itself still survives the signal.
    """
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def kill_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def kill_with_descendants(pid):
    process = psutil.Process(pid)
    kill_all([process, *process.children(recursive=True)])


@pytest.hookimpl(wrapper=True)
def pytest_timeout_set_timer():
    """Kill a test's processes before its timeout is raised, while the engine's plugins can still be traced to it."""
    result = yield
    raise_timeout = signal.getsignal(signal.SIGALRM)

    def kill_and_raise(*arguments):
        kill_all(psutil.Process().children(recursive=True))
        raise_timeout(*arguments)

    signal.signal(signal.SIGALRM, kill_and_raise)
    return result
