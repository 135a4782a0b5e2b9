"""Handles one request: authenticates it, applies rate limits and injected faults, and routes it to its handler.

This module uses no sockets, so a test can call it directly. `server` puts it behind HTTPS.
"""

import threading
import uuid
from collections.abc import Iterable

from . import (
    authorization,
    capacity,
    computes,
    faults,
    history,
    login,
    networks,
    policy,
    private_endpoints,
    resources,
    services,
    workloads,
    workspaces,
)
from .cloud import Cloud
from .compute_versions import check_name
from .faults import Fault
from .messages import ApiError, Request, Response, not_modelled
from .operations import complete_due_operations
from .rate_limits import RateLimits

_AUTHENTICATED_ROUTES = (
    computes.routes,
    workspaces.routes,
    workloads.routes,
    capacity.routes,
    authorization.routes,
    policy.routes,
    resources.routes,
    networks.routes,
    private_endpoints.routes,
    services.routes,
    history.routes,
)


class Azure:
    """The emulated Azure. Hold `lock` to read or change its world while it serves requests."""

    def __init__(self, cloud: Cloud, injected_faults: Iterable[Fault] = ()) -> None:
        self.cloud = cloud
        self.faults = list(injected_faults)
        self.lock = threading.RLock()
        self.requests: list[Request] = []
        """Every request received so far, including logins."""
        self._rate_limits = RateLimits()

    @property
    def arm_requests(self) -> list[Request]:
        """The requests that went to Azure Resource Manager, as opposed to the login service or the run history."""
        return [request for request in self.requests if request.is_for_arm]

    def advance(self) -> None:
        """Complete the operations that are due by now. Every request does this first."""
        with self.lock:
            complete_due_operations(self.cloud.world, self.cloud.clock())

    def handle(self, request: Request) -> tuple[int, dict[str, str], bytes]:
        """Return the response's status, headers and content. Raise NoAnswer if a fault drops the connection."""
        with self.lock:
            self.requests.append(request)
            headers = {"x-ms-request-id": str(uuid.uuid4())}
            try:
                response = self._dispatch(request, headers)
            except ApiError as error:
                response = error.response
            except (KeyError, TypeError, AttributeError, ValueError) as error:
                # Handlers do not validate the shape of a body, so an unexpected shape ends up here.
                response = not_modelled(f"this request ({error!r})").response
            request.status = response.status
            if response.body is not None:
                headers["content-type"] = "text/html" if isinstance(response.body, bytes) else "application/json"
            return response.status, headers | response.headers, response.content

    def _dispatch(self, request: Request, response_headers: dict[str, str]) -> Response:
        """Run the request's handler. The rate limit header is added to `response_headers`, so errors have it too."""
        if handler := login.routes.find_handler(request):
            return handler(self.cloud, request)
        login.authenticate(self.cloud, request)
        if request.is_for_arm:
            if "api-version" not in request.query:  # documented.
                raise ApiError(400, "MissingApiVersionParameter", "The api-version parameter is required.")
            check_name(request)
            if self.cloud.rate_limits:
                response_headers.update(self._rate_limits.consume(request, self.cloud.clock()))
        request.fault = faults.select(self.faults, request)
        if response := faults.inject_before_handler(request, self.cloud.tokens):
            return response
        self.advance()
        for routes in _AUTHENTICATED_ROUTES:
            if handler := routes.find_handler(request):
                response = handler(self.cloud, request)
                return faults.inject_after_handler(request, response)
        raise not_modelled(f"{request.method} {request.path}")
