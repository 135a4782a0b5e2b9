"""Speeds up programs that declare many resources.

Pulumi's SDK scans all pending outputs whenever one resource finishes, which takes quadratic time.
"""

from collections.abc import Iterable
from typing import Any


def untrack(outputs: Iterable[Any]) -> None:
    """Exclude a resource's outputs from that scan. They resolve with its `id`, which the SDK still waits for.

    The SDK's method is private. If a later SDK removes it, programs only become slower.
    """
    for output in outputs:
        if stop_tracking := getattr(type(output), "_untrack", None):
            stop_tracking(output)
