"""Imports the third-party libraries once, and forks a copy of itself for each process that forking.py hands over.

Those imports are half of the CPU time of a `pulumi` command. Each copy still imports the product's own code, and has
the streams, variables and folder of the process that it replaces. Standard input is the socket on which to listen.
"""

import gc
import importlib.util
import marshal
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

from forking import describe_interpreter

from amlcompute_sandbox.engine.azure_native.package_schema import package_schema

LIBRARIES = ("pulumi", "azure.identity", "requests", "pydantic.type_adapter", "pydantic.fields")
AZURE_NATIVE = "pulumi_azure_native"
AZURE_NATIVE_MODULES = ("authorization", "containerregistry", "machinelearningservices", "network", "storage")


class HiddenAzureNative:
    """An import hook that keeps the loaded SDK out of `sys.modules` until it is imported, since the product looks."""

    def __init__(self):
        for name in AZURE_NATIVE_MODULES:
            # The SDK loads a module when one of its attributes is first read.
            hasattr(importlib.import_module(f"{AZURE_NATIVE}.{name}"), "outputs")
        names = [name for name in sys.modules if name.partition(".")[0] == AZURE_NATIVE]
        self.modules = {name: sys.modules.pop(name) for name in names}

    def find_spec(self, name, *_):
        if name != AZURE_NATIVE:
            return None
        return importlib.util.spec_from_file_location(name, self.modules[name].__file__, loader=self)

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        sys.modules.update(self.modules)


@cache
def output_of(*arguments):
    return subprocess.run([sys.executable, *arguments], stdout=subprocess.PIPE, check=True).stdout


def serve(listener):
    """Return, in each forked copy, the arguments of `run`. The server itself exits when pytest has gone."""
    pytest_pid = os.getppid()
    listener.settimeout(1)
    supervisors = []
    while os.getppid() == pytest_pid:
        supervisors = [pid for pid in supervisors if os.waitpid(pid, os.WNOHANG) == (0, 0)]
        streams = []
        # Nobody may have called, or the caller may have been killed already.
        with suppress(OSError, EOFError), listener.accept()[0] as connection:
            streams = socket.recv_fds(connection, 1, 3)[1]
            with connection.makefile("rb") as requests:
                interpreter, executable, arguments, folder, variables = marshal.load(requests)
            if interpreter != describe_interpreter(sys.path[1:]):
                pass
            elif arguments[:3] == ["-m", "pip", "list"]:
                # No test installs a package in the environment of the tests.
                with open(streams[1], "wb", closefd=False) as stdout:
                    stdout.write(output_of(*arguments))
                connection.sendall(b"%d\n0\n" % (2**31 - 1))  # No process has this ID.
            elif pid := os.fork():
                supervisors.append(pid)
            else:
                listener.close()
                fork_under_supervision(connection, streams)
                return streams, executable, arguments, folder, variables
        for stream in streams:
            os.close(stream)
    sys.exit()


def fork_under_supervision(connection, streams):
    """Return in a new process. This one reports that process's ID and status, and kills it if the caller dies."""
    os.setsid()
    pid = os.fork()
    if not pid:
        return

    def wait_for_caller():
        with suppress(OSError):
            connection.recv(1)
        os.killpg(0, signal.SIGKILL)

    try:
        for stream in streams:
            os.close(stream)
        threading.Thread(target=wait_for_caller).start()
        connection.sendall(b"%d\n" % pid)
        connection.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    finally:
        os.killpg(0, signal.SIGKILL)


def run(streams, executable, arguments, folder, variables):
    """Do what `python ARGUMENTS` does."""
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    sys.executable = executable
    sys.orig_argv = [executable, "-u", *arguments]
    if arguments[0] == "-m":
        sys.argv, sys.path[0] = arguments[1:], folder
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    else:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # As in sitecustomize.py: the only script is Pulumi's own.
        sys.argv, sys.path[0] = arguments, str(Path(arguments[0]).parent)
        runpy.run_path(arguments[0], run_name="__main__")


if __name__ == "__main__":
    for library in LIBRARIES:
        importlib.import_module(library)
    package_schema()  # The stand-in for azure-native caches what it reads for this.
    sys.meta_path.insert(0, HiddenAzureNative())
    gc.freeze()
    run(*serve(socket.socket(fileno=os.dup(0))))
