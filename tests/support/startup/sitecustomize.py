"""Runs at the start of every Python process that the tests launch, since conftest.py puts this folder on PYTHONPATH.

One `pulumi` command starts four short-lived Python processes. Each would spend a quarter of its time collecting
garbage among the modules that it imports, once while it imports them and again when it exits.
"""

import atexit
import gc

gc.set_threshold(500_000)
atexit.register(gc.freeze)
