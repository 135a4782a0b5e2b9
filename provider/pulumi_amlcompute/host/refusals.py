"""Lets a preview show every change and every refusal, and fail only at its end. This runs in the user's program.

The provider prints a refusal and creates a file, because `diff` returns nothing that the program can see.
"""

import tempfile
import uuid
from pathlib import Path

import pulumi

from ..model.diagnostics import PREFLIGHT_FAILED, Diagnostic
from .internals.program import call_at_end
from .saved_state import once_per_run


@once_per_run
def get_refusal_file() -> Path:
    """Return the file that the provider creates if it refuses a step."""
    file = Path(tempfile.gettempdir(), f"amlcompute-{uuid.uuid4()}")
    call_at_end(lambda: fail_if_refused(file))
    return file


def fail_if_refused(file: Path) -> None:
    """Raise RunError if the provider has created the file since the last call."""
    if file.exists():
        file.unlink()
        cause = "`pulumi up` would fail on each resource whose warning is marked would-fail."
        remedy = "Do what those warnings say. If a preflight check is wrong, run with AMLCOMPUTE_PREFLIGHT=warn."
        raise pulumi.RunError(str(Diagnostic("error", PREFLIGHT_FAILED, cause, remedy)))
