"""Runs at the start of every Python process that the tests launch, since conftest.py puts this folder on PYTHONPATH.

One `pulumi` command starts four short-lived Python processes. Each would spend a quarter of its time collecting
garbage among the modules that it imports, once while it imports them and again when it exits.
"""

import atexit
import gc
import os
import signal
import sys

FORKED_COMMANDS = (
    "-m pip list ",
    "-m pulumi.dynamic ",
    "-m pulumi_amlcompute_plugin ",
    "-m amlcompute_sandbox.engine.azure_native ",
)

gc.set_threshold(500_000)
atexit.register(gc.freeze)

arguments = sys.orig_argv[2:] if sys.orig_argv[1:2] == ["-u"] else sys.orig_argv[1:]
is_program = "".join(arguments[:1]).endswith("pulumi-language-python-exec")
if os.environ.get("AMLCOMPUTE_TEST_FORK_SERVER") and (is_program or " ".join(arguments).startswith(FORKED_COMMANDS)):
    from forking import run_in_fork

    run_in_fork(arguments)

# The engine interrupts a program whose run has failed. On a busy machine, Pulumi's own script then prints the
# traceback of a KeyboardInterrupt, which the harness would take for a fault of this project.
if is_program:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
