"""HTTPS through azure-core, which is loaded with the first request."""

import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol
from urllib.parse import urlsplit

from ..model.diagnostics import AmlComputeError
from .errors import Response, TransientError

if TYPE_CHECKING:
    from azure.core.pipeline.transport import RequestsTransport

_CONNECTIONS = 32


class Transport(Protocol):
    def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, timeout: float) -> Response:
        """Make one attempt, following no redirect. Raise Transient if no answer comes."""


class HttpsTransport:
    """One pool of connections for all threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._transport: RequestsTransport | None = None

    def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, timeout: float) -> Response:
        transport = self._opened()
        from azure.core.exceptions import AzureError
        from azure.core.rest import HttpRequest
        from requests import RequestException

        request = HttpRequest(method, url, headers={"User-Agent": "pulumi-amlcompute", **headers}, content=body)
        try:
            response = transport.send(request, connection_timeout=timeout, read_timeout=timeout)
            return Response(response.status_code, {k.lower(): v for k, v in response.headers.items()}, response.read())
        except (AzureError, RequestException) as error:
            host = urlsplit(url).netloc
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise AmlComputeError(
                    f"the certificate of {host} is not trusted. Behind a proxy, set REQUESTS_CA_BUNDLE to its CA."
                ) from None
            raise TransientError(f"No answer from {host}: {error}") from None

    def _opened(self) -> "RequestsTransport":
        with self._lock:
            if self._transport is None:
                import requests
                from azure.core.pipeline.transport import RequestsTransport

                session = requests.Session()
                # Without an auth of its own, requests would replace the token with an entry from ~/.netrc.
                session.auth = lambda request: request
                session.mount("https://", requests.adapters.HTTPAdapter(pool_maxsize=_CONNECTIONS, pool_block=True))
                self._transport = RequestsTransport(session=session, session_owner=False)
            return self._transport
