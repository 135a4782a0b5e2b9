"""Ends the processes that a test started. Also a pytest plugin, which does so when a test times out."""

import signal
from contextlib import suppress

import psutil
import pytest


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
