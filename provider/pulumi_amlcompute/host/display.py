"""Shows messages in Pulumi's output."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import grpc

from ..model.diagnostics import Diagnostic
from ..model.planning.secrets import redact_diagnostic, redact_secrets
from .internals.provider import send_to_engine

Level = Literal["progress", "info", "warning"]
Log = Callable[[str, Level, str], None]
"""Takes a resource's URN, a level and the text."""


def log_to_engine(urn: str, level: Level, text: str) -> None:
    """Show the text beside the resource. If the engine cannot be reached, print it to standard error."""
    try:
        send_to_engine(urn, "WARNING" if level == "warning" else "INFO", text, ephemeral=level == "progress")
    except grpc.RpcError:
        if level != "progress":
            print(text, file=sys.stderr)


@dataclass
class Display:
    """Shows the messages about one resource, with its secrets removed."""

    urn: str
    secrets: list[Any]
    log: Log
    _has_shown_text: bool = False

    def progress(self, message: str) -> None:
        self._has_shown_text = True
        self.log(self.urn, "progress", redact_secrets(message, self.secrets))

    def end_progress(self) -> None:
        """Clear the resource's status. Pulumi would repeat the last message in every later line about the resource."""
        if self._has_shown_text:
            self.log(self.urn, "progress", " ")

    def report(self, diagnostic: Diagnostic) -> None:
        self._has_shown_text = True
        diagnostic = redact_diagnostic(diagnostic, self.secrets)
        if diagnostic.severity == "info":
            self.log(self.urn, "info", str(diagnostic))
        else:
            self.log(self.urn, "warning", diagnostic.as_warning())
