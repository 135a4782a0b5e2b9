"""ARM's answers, and its refusals in a user's terms."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..model.azure.computes import describe_errors
from ..model.diagnostics import AmlComputeError
from ..model.values import get_path

_REMEDIES = {
    401: "Check that the login belongs to the subscription's tenant.",
    403: "Give the login a role that allows this (docs/login.md lists them), or see the policy that Azure names.",
}


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    """With lower-case names."""
    content: bytes

    @cached_property
    def body(self) -> Any:
        """The JSON body, or None if there is none."""
        try:
            return json.loads(self.content)
        except ValueError:
            return None

    @property
    def request_id(self) -> str:
        return self.headers.get("x-ms-request-id") or self.headers.get("x-ms-correlation-request-id") or "none given"

    @property
    def retry_after(self) -> float:
        text = self.headers.get("retry-after", "")
        return float(text) if text.isdecimal() else 0


class ArmError(AmlComputeError):
    """Azure refused a request, and would do so again."""

    default_code = "azure-refused"

    def __init__(self, request: str, answer: Response) -> None:
        self.status = answer.status
        self.arm_code = str(get_path(answer.body, "error.code") or answer.status)
        super().__init__(f"{describe_response(request, answer)} {_REMEDIES.get(answer.status, '')}".strip())


class TransientError(AmlComputeError):
    """A failure that may pass. If the request was a write, it may have gone through."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def describe_response(request: str, answer: Response) -> str:
    reason = describe_errors(answer.body) or ("its body is not JSON" if answer.content else "no reason given")
    return f"Azure answered {answer.status} to {request}: {reason} (request id: {answer.request_id})."
