"""The emulator's HTTP types: requests, responses, errors, and the table that routes a request to its handler."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timezone
from functools import cached_property, partial
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

Json = dict[str, Any]

ML = "Microsoft.MachineLearningServices"

# Regular expressions from which the routes' paths are built.
SUBSCRIPTION_PATH = r"/subscriptions/(?P<subscription>[^/]+)"
GROUP_PATH = r"/subscriptions/[^/]+/resourceGroups/[^/]+"
WORKSPACE_PATH = rf"(?P<workspace_id>{GROUP_PATH}/providers/{ML}/workspaces/[^/]+)"
REGION_PATH = rf"{SUBSCRIPTION_PATH}/providers/{ML}/locations/(?P<region>[^/]+)"


@dataclass
class Request:
    """An HTTP request. The emulator fills in `fault` and `status` while it handles the request."""

    method: str
    url: str
    headers: dict[str, str] = field(default_factory=dict)
    """Header names must be in lower case."""
    content: bytes = b""
    fault: str = ""
    """The kind of fault that is injected into this request, if any."""
    status: int = 0
    """The status of the response, or 0 if none was sent."""

    @cached_property
    def origin(self) -> str:
        """The URL's scheme, host and port."""
        return f"https://{urlsplit(self.url).netloc}"

    @cached_property
    def path(self) -> str:
        """The decoded path, without repeated or trailing slashes."""
        decoded = unquote(urlsplit(self.url).path)
        return re.sub("/+", "/", decoded).rstrip("/")

    @cached_property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.url).query))

    @property
    def is_for_arm(self) -> bool:
        return self.path.lower().startswith("/subscriptions/")

    @property
    def bearer_token(self) -> str:
        return self.headers.get("authorization", "").removeprefix("Bearer ")

    @property
    def form(self) -> dict[str, str]:
        """The content, parsed as a URL-encoded form."""
        return dict(parse_qsl(self.content.decode()))

    @property
    def body(self) -> Json:
        """The content, parsed as a JSON object. Raises a 400 if it is not one."""
        try:
            return dict(json.loads(self.content or b"{}"))
        except (ValueError, TypeError):
            raise ApiError(400, "InvalidRequestContent", "The request content is not a JSON object.") from None


@dataclass
class Response:
    """An HTTP response."""

    status: int
    body: Any = None
    """Data to send as JSON, bytes to send unchanged, or None for no body."""
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def content(self) -> bytes:
        if self.body is None:
            return b""
        if isinstance(self.body, bytes):
            return self.body
        return json.dumps(self.body).encode()


class ApiError(Exception):
    """Raised by a handler to send an error response in ARM's format."""

    def __init__(self, status: int, code: str, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.response = Response(status, {"error": {"code": code, "message": message}}, headers or {})


class NoAnswer(Exception):
    """Raised to close the connection without a response, after waiting for `seconds`."""

    def __init__(self, seconds: float = 0) -> None:
        self.seconds = seconds


def not_modelled(feature: str) -> ApiError:
    """Return the 501 for something that the emulator does not implement."""
    return ApiError(501, "NotModelled", f"The sandbox does not model {feature}.")


def format_timestamp(epoch_seconds: float) -> str:
    """Format a time as Azure does. recorded: there are seven fractional digits, and the offset is `+00:00`."""
    # Python gives six digits, so the format appends a seventh.
    return datetime.fromtimestamp(epoch_seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%f1+00:00")


Handler = Callable[..., Response]
"""Takes the `Cloud`, the `Request`, and a keyword argument for each named group in its route's path."""


class Routes:
    """A table of handlers by HTTP method and path."""

    def __init__(self) -> None:
        self._routes: list[tuple[str, re.Pattern[str], Handler]] = []

    def on(self, method: str, path_pattern: str) -> Callable[[Handler], Handler]:
        """Return a decorator that registers a handler. The pattern must match the whole path, ignoring case."""

        def register(handler: Handler) -> Handler:
            self._routes.append((method, re.compile(path_pattern, re.IGNORECASE), handler))
            return handler

        return register

    def find_handler(self, request: Request) -> Handler | None:
        """Return the first matching handler, with the arguments from the request's path already bound."""
        for method, path_pattern, handler in self._routes:
            if method == request.method and (match := path_pattern.fullmatch(request.path)):
                return partial(handler, **match.groupdict())
        return None
