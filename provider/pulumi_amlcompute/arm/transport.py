"""Sends HTTPS requests through requests, which is slow to import and so is loaded only for the first request."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from ..model.diagnostics import AmlComputeError
from .cache import Cache
from .errors import Response, TransientError, raise_if_untrusted

if TYPE_CHECKING:
    import ssl

    import requests

REQUEST_TIMEOUT_SECONDS = 30
CONNECTIONS = 32
_HEADERS = {"User-Agent": "pulumi-amlcompute", "Accept": "*/*", "Accept-Encoding": "gzip, deflate"}


class Transport:
    """One pool of connections for each host, which all threads share."""

    def __init__(self) -> None:
        self._routes = Cache()

    def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, timeout: float) -> Response:
        """Make one attempt, without following redirects. Raise TransientError if no response arrives."""
        scheme, _, host = url.split("/")[:3]
        origin = f"{scheme}//{host}"
        from requests import Request, RequestException

        try:
            request = Request(method, url, {**_HEADERS, **headers}, data=body).prepare()
            response = self._routes.get(origin, lambda: _open_route(origin))(request, timeout=timeout)
            return Response.of(response, response.content)
        except RequestException as error:
            raise_if_untrusted(error, host)
            raise TransientError(f"No answer came from {host} ({error}).") from None
        except (OSError, UnicodeError) as error:
            cause = f"The request to {host} could not be sent ({error})."
            raise AmlComputeError(cause, "Check REQUESTS_CA_BUNDLE and the login.", code="request-not-sent") from None


def _open_route(origin: str) -> Callable[..., "requests.Response"]:
    """Return a function that sends a prepared request to this origin, with the environment's proxy and certificates.

    A `requests.Session` would go through the whole environment for every request, which costs more than sending it.
    """
    import requests

    settings = requests.Session().merge_environment_settings(origin, {}, None, None, None)
    # These sizes are for a proxy's pool. The next line replaces the direct pool, to give it the TLS context.
    adapter = requests.adapters.HTTPAdapter(pool_maxsize=CONNECTIONS, pool_block=True)
    adapter.init_poolmanager(1, CONNECTIONS, block=True, ssl_context=_create_shared_context())
    return partial(adapter.send, proxies=settings["proxies"], verify=settings["verify"] or True)


def _create_shared_context() -> "ssl.SSLContext":
    """Return urllib3's usual TLS settings, changed so that the CA bundle is parsed once and not for each connection."""
    from urllib3.util.ssl_ import create_urllib3_context

    context = create_urllib3_context()
    load = context.load_verify_locations
    loaded = Cache()

    def load_once(*locations: Any) -> None:
        loaded.get(locations, lambda: load(*locations))

    context.load_verify_locations = load_once  # type: ignore[method-assign, assignment]
    return context
