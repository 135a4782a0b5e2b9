"""HTTP responses from Azure, and the errors for a request or a login that fails."""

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
    403: "Give the login a role that allows this action: Reader to read a workspace, and AzureML Compute Operator as "
    "well to change its computes. If Azure names a policy, comply with that policy instead.",
}


@dataclass(frozen=True)
class Response:
    """An HTTP response. The names of its headers are in lower case."""

    status: int
    headers: Mapping[str, str]
    content: bytes

    @cached_property
    def body(self) -> Any:
        """The parsed JSON, or None if the content is not JSON."""
        try:
            return json.loads(self.content)
        except ValueError:
            return None

    @property
    def request_id(self) -> str:
        return self.headers.get("x-ms-request-id") or self.headers.get("x-ms-correlation-request-id") or "none given"

    @property
    def retry_after(self) -> float:
        """The seconds that the server asks us to wait, or 0."""
        text = self.headers.get("retry-after", "")
        return float(text) if text.isdecimal() else 0

    @property
    def is_outage(self) -> bool:
        """Whether the server is throttling or failing, so that the same request may succeed later."""
        return self.status == 429 or self.status >= 500


class ArmError(AmlComputeError):
    """Azure refused a request, and would refuse it again."""

    default_code = "azure-refused"

    def __init__(self, request: str, response: Response) -> None:
        remedy = _REMEDIES.get(response.status, "Correct the problem that Azure describes.")
        super().__init__(describe_response(request, response), remedy)
        self.status = response.status
        self.arm_code = str(get_path(response.body, "error.code") or response.status)


class TransientError(AmlComputeError):
    """A failure that a retry may fix. If the request was a write, that write may have succeeded."""

    def __init__(self, cause: str, retry_after: float = 0) -> None:
        super().__init__(cause, "Try again later.", code="azure-unavailable")
        self.retry_after = retry_after


class LoginError(AmlComputeError):
    """The login is not configured correctly, or was refused."""

    default_code = "login-failed"


def describe_response(request: str, response: Response) -> str:
    """Return a sentence with the status, Azure's own error codes and messages, and the request id."""
    reason = describe_errors(response.body) or ("the body is not JSON" if response.content else "no reason given")
    return f"Azure answered {response.status} to {request}: {reason} (request id: {response.request_id})."


def raise_if_untrusted(error: BaseException, host: str) -> None:
    """Raise an error that is not retried if a connection failed because of the host's TLS certificate."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        remedy = "If a proxy inspects TLS, set REQUESTS_CA_BUNDLE to the file with its CA certificate."
        raise LoginError(f"The certificate of {host} is not trusted.", remedy, code="untrusted-certificate") from None
