"""Connects the lifecycle to Pulumi's host for dynamic providers. Every workaround for that host lives here."""

import gc

_USUAL_THRESHOLDS = range(1, 10_000)

# Pulumi's processes keep nearly all that they allocate, so at Python's usual rate the garbage collector frees little.
if gc.get_threshold()[0] in _USUAL_THRESHOLDS:
    gc.set_threshold(50_000)
