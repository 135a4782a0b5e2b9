"""Sends a job's token to the API that CI names, and to nothing else."""

import json
import re
import time
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from ..arm.errors import Response, TransientError
from ..arm.transport import REQUEST_TIMEOUT_SECONDS, Transport
from ..model.diagnostics import AmlComputeError
from ..model.planning.secrets import redact_secrets

Variables = Mapping[str, str]
T = TypeVar("T")

_TOKEN = re.compile(r"[\w.~+/=-]+", re.ASCII)
_URL = re.compile(r"https?://[^\s/?#@]+(/[^?#]*)?")
_MAX_MESSAGE_LENGTH = 500
_RATE_LIMIT_MESSAGE = re.compile(rb"rate limit|abuse detection", re.IGNORECASE)
_RATE_LIMIT_SECONDS = 60
"""How long GitHub asks a client to wait if the answer gives no time."""


def read_variable(variables: Variables, name: str) -> str:
    """Return a variable that CI sets by itself."""
    if value := variables.get(name, "").strip():
        return value
    remedy = "CI sets it for each job. If the command runs in a container, pass the variable into the container."
    raise AmlComputeError(f"{name} is not set.", remedy, code="ci-incomplete")


def read_url(variables: Variables, name: str) -> str:
    """Return the URL in a variable, without a slash at its end."""
    url = read_variable(variables, name)
    if not _URL.fullmatch(url):
        raise AmlComputeError(f"{name} is not the URL of an API.", "Leave it as CI sets it.", code="ci-incomplete")
    return url.rstrip("/")


def read_token(variables: Variables, name: str, expression: str) -> str:
    """Return the job's token. `expression` is how a pipeline refers to that."""
    token = variables.get(name, "").strip()
    # The error for an invalid header would quote the token.
    if not _TOKEN.fullmatch(token):
        remedy = f"Add `{name}: {expression}` under the step's `env`."
        raise AmlComputeError(f"{name} does not hold a token.", remedy, code="ci-incomplete")
    return token


def _find_rate_limit_wait(response: Response) -> float:
    """Return the seconds until the rate limit ends, or 0 if a failed request did not meet one.

    The status does not tell: GitHub also reports a limit as 403, and its GraphQL API as 200.
    """
    if response.retry_after:
        return response.retry_after
    is_used_up = response.headers.get("x-ratelimit-remaining") == "0"
    reset = response.headers.get("x-ratelimit-reset", "")
    if is_used_up and reset.isdecimal():
        return max(0, int(reset) - time.time()) + 1
    if is_used_up or response.status == 429 or _RATE_LIMIT_MESSAGE.search(response.content):
        return _RATE_LIMIT_SECONDS
    return 0


class Api:
    """A client for the API of GitHub or Azure Repos, which keeps its token out of messages."""

    def __init__(self, service: str, token: str, headers: Mapping[str, str], permission_remedy: str) -> None:
        """`permission_remedy` says how to give the token the right to comment."""
        self._service = service
        self._token = token
        self._headers = {**headers, "Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._permission_remedy = permission_remedy
        self._transport = Transport()

    def redact(self, text: str) -> str:
        return redact_secrets(text, [self._token])

    def call(self, method: str, url: str, shape: type[T], body: Any = None) -> T:
        """Make one attempt, and return the answer as `shape`. Raise TransientError if another attempt may succeed.

        Build `url` from CI's variables and from numbers, never from a link in an answer. No redirect is followed.
        """
        content = None if body is None else json.dumps(body).encode()
        try:
            response = self._transport.send(method, url, self._headers, content, REQUEST_TIMEOUT_SECONDS)
        except TransientError as error:
            raise TransientError(self.redact(error.diagnostic.cause)) from None
        request = f"{method} {url}"
        if response.status not in (200, 201):
            raise self._explain(request, response)
        try:
            return TypeAdapter(shape).validate_python(response.body)
        except ValidationError:
            cause = f"The answer to {request} is not what {self._service} documents{self._quote_message(response)}."
            if wait := _find_rate_limit_wait(response):
                raise TransientError(cause, wait) from None
            raise AmlComputeError(cause, "Check whether a proxy answered instead.", code="comment-failed") from None

    def _explain(self, request: str, response: Response) -> AmlComputeError:
        status = response.status
        cause = f"{self._service} answered {request} with status {status}{self._quote_message(response)}."
        wait = _find_rate_limit_wait(response)
        if wait or response.is_outage:
            return TransientError(cause, wait)
        if status == 401:
            remedy = f"The token is not valid or has expired. {self._permission_remedy}"
            return AmlComputeError(cause, remedy, code="comment-refused")
        # A 404 can also hide a private repository.
        if status == 404:
            remedy = f"Check that this repository has a pull request of that number. {self._permission_remedy}"
            return AmlComputeError(cause, remedy, code="comment-refused")
        # Azure DevOps answers a bad token with 203 and a login page.
        if status in (203, 403):
            return AmlComputeError(cause, self._permission_remedy, code="comment-refused")
        remedy = "Check that the pull request is open and not locked."
        if 300 <= status < 400:
            remedy = "A redirect is not followed, to keep the token safe. If the repository moved, start a new run."
        return AmlComputeError(cause, remedy, code="comment-failed")

    def _quote_message(self, response: Response) -> str:
        try:
            # GraphQL has a list of errors.
            message = str(response.body.get("message") or response.body["errors"][0]["message"])
        except (LookupError, TypeError, AttributeError):
            return ""
        return f" ({self.redact(message)[:_MAX_MESSAGE_LENGTH]})"
