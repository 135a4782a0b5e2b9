"""HTTP responses from Azure, and the errors for a request or a login that fails."""

import json
import re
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
    "well to change its computes.",
}
_NOT_FOUND_CODES = ("resourcenotfound", "parentresourcenotfound", "resourcegroupnotfound", "notfound")
"""The codes for a resource or a parent that does not exist. Microsoft.Network uses the last one for a subnet."""
_UNEXPLAINED_404_REMEDY = (
    "This answer does not say that the resource is gone. Check that the login can see the subscription, that "
    "azure-native:environment names its cloud, and that no proxy answers in Azure's place (HTTPS_PROXY)."
)


@dataclass(frozen=True)
class Response:
    """An HTTP response. The names of its headers are in lower case."""

    status: int
    headers: Mapping[str, str]
    content: bytes

    @staticmethod
    def of(received: Any, content: bytes = b"") -> "Response":
        """Convert a response of requests or of azure-core."""
        headers = {name.lower(): value for name, value in received.headers.items()}
        return Response(received.status_code, headers, content)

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
        # Azure ML has been seen to answer 502 to a request that a workspace's private link does not allow.
        is_callers_fault = (self.status, self.arm_code) == (502, "UserError")
        return self.status == 429 or (self.status >= 500 and not is_callers_fault)

    @property
    def arm_code(self) -> str:
        """The code of the error in the body, or an empty string."""
        return str(get_path(self.body, "error.code") or "")

    @property
    def claims_challenge(self) -> str:
        """What a 401 wants a person to prove by logging in again, such as MFA, in base64. Empty if it wants nothing."""
        # The value goes into a command that the user copies, so nothing but base64 may match.
        match = re.search(r'\bclaims="([A-Za-z0-9+/][A-Za-z0-9+/_=-]*)"', self.headers.get("www-authenticate", ""))
        return match[1] if match and self.status == 401 else ""

    @property
    def needs_interactive_login(self) -> bool:
        """Whether Azure accepts who the caller is, but not how they logged in. Renewing the token does not help."""
        # With a 403, the same code is about a region that the subscription may not use.
        return bool(self.claims_challenge) or (self.status, self.arm_code) == (401, "RequestDisallowedByAzure")

    @property
    def is_not_found(self) -> bool:
        """Whether Azure itself says that the resource, or one of its parents, does not exist.

        Other 404s say nothing about the resource: they come from a proxy, or are about an API version that this cloud
        lacks or a subscription that the login cannot see.
        """
        if self.status != 404:
            return False
        if self.content:
            return self.arm_code.lower() in _NOT_FOUND_CODES
        # The 404 for a missing compute has no body, so only ARM's own headers tell it from a proxy's.
        return any(name.startswith("x-ms-") for name in self.headers)


class ArmError(AmlComputeError):
    """Azure refused a request, and would refuse it again."""

    default_code = "azure-refused"

    def __init__(self, request: str, response: Response) -> None:
        super().__init__(describe_response(request, response), _choose_remedy(response))
        self.status = response.status
        self.arm_code = response.arm_code or str(response.status)
        self.reason = describe_errors(response.body)
        """Azure's own codes and messages, with no word of ours."""
        self.is_not_found = response.is_not_found
        """True if the resource or a parent does not exist. The status 404 alone does not mean that."""


class TransientError(AmlComputeError):
    """A failure that a retry may fix. If the request was a write, that write may have succeeded."""

    def __init__(self, cause: str, retry_after: float = 0, is_outage: bool = False) -> None:
        super().__init__(cause, "Try again later.", code="azure-unavailable")
        self.retry_after = retry_after
        self.is_outage = is_outage
        """Whether the service itself said that it is throttling or failing, which shows that it can be reached."""


class LoginError(AmlComputeError):
    """The login is not configured correctly, or was refused."""

    default_code = "login-failed"


def _choose_remedy(response: Response) -> str:
    if response.needs_interactive_login:
        challenge = response.claims_challenge
        command = f"az login --claims-challenge {challenge}" if challenge else "az login"
        return (
            f"Log in again, with multifactor authentication: run `az logout`, then `{command}` (Azure CLI 2.76 or "
            "later). Add `--tenant` if the subscription is not in your home tenant. Automation should log in as a "
            "service principal or a managed identity instead."
        )
    if response.arm_code == "RequestDisallowedByPolicy":
        return "Azure Policy denied this. Comply with the policy that Azure names, or ask its owner for an exemption."
    if response.status == 404 and not response.is_not_found:
        return _UNEXPLAINED_404_REMEDY
    return _REMEDIES.get(response.status, "Correct the problem that Azure describes.")


def describe_response(request: str, response: Response) -> str:
    """Return a sentence with the status, Azure's own error codes and messages, and the request id."""
    reason = describe_errors(response.body) or ("the body is not JSON" if response.content else "no reason given")
    return f"Azure answered {response.status} to {request}: {reason} (request id: {response.request_id})."


def raise_if_untrusted(error: BaseException, host: str) -> None:
    """Raise an error that is not retried if a connection failed because of the host's TLS certificate."""
    import ssl

    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        # azure-core keeps the error that it wraps in an attribute of its own.
        cause = getattr(cause, "inner_exception", None) or cause.__cause__ or cause.__context__
    if cause:
        remedy = "If a proxy inspects TLS, set REQUESTS_CA_BUNDLE to the file with its CA certificate."
        raise LoginError(f"The certificate of {host} is not trusted.", remedy, code="untrusted-certificate") from None
