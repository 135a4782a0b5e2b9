"""Sends the stand-in's requests to the emulator, with azure-native's retries and errors.

documented: provider/pkg/azure/client_azcore.go. Only the waits are shorter.
"""

import json
import os
import ssl
import time
from dataclasses import dataclass
from functools import cache
from http.client import HTTPException, HTTPMessage, HTTPSConnection
from urllib.parse import urlencode, urlsplit

from ...errors import SandboxError
from . import Json

_RETRIES = 3
_RETRIED_STATUSES = (408, 429, 500, 502, 503, 504)
_WAIT_SECONDS = 0.1
_TOKEN_MARGIN_SECONDS = 300


class AzureError(SandboxError):
    """An error response, or an operation that failed, in the plugin's words."""

    def __init__(self, status: int, body: Json) -> None:
        error = body.get("error", {})
        details = [f'{key.capitalize()}="{error[key]}"' for key in ("code", "message") if key in error]
        super().__init__(" ".join([f"Status={status}", *details]))
        self.status = status


@dataclass(frozen=True)
class Response:
    status: int
    headers: HTTPMessage
    content: bytes

    @property
    def body(self) -> Json:
        """The content as a JSON object. Raises SandboxError if a success has other content."""
        try:
            return dict(json.loads(self.content or "{}"))
        except ValueError:
            if self.status >= 400:
                return {}
            raise SandboxError(f"unexpected response from Azure: {self.content!r}") from None


class Client:
    """Logs in with the sandbox's variables, and renews its token before it expires."""

    def __init__(self) -> None:
        self._token = ""
        self._renew_at = 0.0

    def call(self, method: str, target: str, body: Json | None = None) -> Response:
        """Send a request to a path with its query, and return the response. Raise AzureError if it is an error."""
        content = None if body is None else json.dumps(body)
        response = _send_with_retries(method, target, content, {"Authorization": f"Bearer {self._get_token()}"})
        if response.status == 401:  # The request fails, but the next one gets a new token.
            self._renew_at = 0
        if response.status >= 400:
            raise AzureError(response.status, response.body)
        return response

    def wait(self, accepted: Response) -> None:
        """Wait for the operation that a response announces, if any. Raise AzureError if it fails, with no retry."""
        if "azure-asyncoperation" not in accepted.headers:
            return
        url = urlsplit(accepted.headers["azure-asyncoperation"])
        while True:
            response = self.call("GET", f"{url.path}?{url.query}")
            if response.body["status"] == "Succeeded":
                return
            if response.body["status"] in ("Failed", "Canceled"):
                raise AzureError(response.status, response.body)
            time.sleep(_WAIT_SECONDS)

    def _get_token(self) -> str:
        if time.time() >= self._renew_at:
            form = urlencode({"client_secret": os.environ["ARM_CLIENT_SECRET"]})
            body = _send_with_retries("POST", f"/{os.environ['ARM_TENANT_ID']}/oauth2/v2.0/token", form, {}).body
            self._token = body["access_token"]
            self._renew_at = time.time() + body["expires_in"] - _TOKEN_MARGIN_SECONDS
        return self._token


def _send_with_retries(method: str, target: str, content: str | None, headers: dict[str, str]) -> Response:
    for _ in range(_RETRIES):
        try:
            response = _send(method, target, content, headers)
        except (OSError, HTTPException):
            time.sleep(_WAIT_SECONDS)
            continue
        if response.status not in _RETRIED_STATUSES:
            return response
        time.sleep(float(response.headers.get("retry-after", _WAIT_SECONDS)))
    return _send(method, target, content, headers)


@cache
def _tls_context(authority_file: str) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=authority_file)


def _send(method: str, target: str, content: str | None, headers: dict[str, str]) -> Response:
    context = _tls_context(os.environ["SSL_CERT_FILE"])
    connection = HTTPSConnection(os.environ["ARM_METADATA_HOSTNAME"], timeout=30, context=context)
    try:
        connection.request(method, target, content, headers)
        response = connection.getresponse()
        return Response(response.status, response.headers, response.read())
    finally:
        connection.close()
