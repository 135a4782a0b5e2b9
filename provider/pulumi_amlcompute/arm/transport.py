"""Sends HTTPS requests through requests, which is slow to import and so is loaded only for the first request."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..model.diagnostics import AmlComputeError
from .cache import Cache
from .errors import Response, TransientError, raise_if_untrusted

if TYPE_CHECKING:
    import requests

REQUEST_TIMEOUT_SECONDS = 30
CONNECTIONS = 32


class Transport:
    """One pool of connections for all threads."""

    def __init__(self) -> None:
        self._cache = Cache()

    def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, timeout: float) -> Response:
        """Make one attempt, without following redirects. Raise TransientError if no response arrives."""
        session = self._cache.get("session", _open_session)
        from requests import RequestException

        host = url.split("/")[2]
        try:
            response = session.request(method, url, headers=headers, data=body, timeout=timeout, allow_redirects=False)
        except RequestException as error:
            raise_if_untrusted(error, host)
            raise TransientError(f"No answer came from {host} ({error}).") from None
        except (OSError, UnicodeError) as error:
            cause = f"The request to {host} could not be sent ({error})."
            raise AmlComputeError(cause, "Check REQUESTS_CA_BUNDLE and the login.", code="request-not-sent") from None
        return Response.of(response, response.content)


def _open_session() -> "requests.Session":
    import requests

    session = requests.Session()
    session.headers["User-Agent"] = "pulumi-amlcompute"
    # Without an auth of its own, requests would replace the token with an entry from ~/.netrc.
    session.auth = lambda request: request
    session.mount("https://", requests.adapters.HTTPAdapter(pool_maxsize=CONNECTIONS, pool_block=True))
    return session
