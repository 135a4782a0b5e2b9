"""Sends requests to Azure Resource Manager (ARM), with the token, rate limits, retries and paging."""

import json
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlsplit

from pydantic import AliasChoices, Field

from ..model.azure.responses import AzureModel, UnexpectedResponse, parse_response
from ..model.schema.instance import NAME_PATTERN
from ..model.settings import ConfigLookup
from ..model.values import Json
from .deadline import Clock, Deadline, retry
from .errors import ArmError, Response, TransientError, describe_response
from .login import Login, read_claims
from .login_settings import LoginSettings
from .transport import REQUEST_TIMEOUT_SECONDS, Transport

ML_API = "2025-06-01"
_COMPUTE_API = "2026-05-01"
"""Unlike ML_API, this has an instance's idle time and single sign-on.

This version rejects compute names over 24 characters, or with an ending like `-2`.
"""
_COMPUTE_PATH = re.compile(r"/workspaces/[^/]+/computes(?:/(?P<name>[^/]+)(?:/[^/]+)?)?$", re.IGNORECASE)
# ARM's token buckets, per subscription and principal: (size, refill per second).
_BUCKETS = {"reads": (250, 25), "writes": (200, 10), "deletes": (200, 10)}
# Tokens that are left unused, because a whole connection pool's requests can reach ARM at the same moment.
_SAFETY_MARGIN = 35


class Page(AzureModel):
    """One page of a list. ARM links to the next page, whereas the run history gives a continuation token."""

    items: list[Any] = Field([], validation_alias=AliasChoices("nodes", "value"))
    """Any item is accepted here, so that a malformed one cannot hide the others."""
    next_link: str = ""
    continuation_token: str = ""


class ArmClient:
    """Safe to share between threads.

    A `target` is an ARM path, or a full URL that Azure returned. Omit `api` for a path of Azure Machine Learning.
    """

    def __init__(self, credentials: Login, transport: Transport, clock: Clock) -> None:
        self.credentials = credentials
        self.clock = clock
        self._transport = transport
        self._pacers: dict[tuple[str, str], _Pacer] = {}

    @staticmethod
    def logged_in(config: ConfigLookup = lambda key: None, transport: Transport | None = None) -> "ArmClient":
        """Return a client that logs in when it makes its first request."""
        transport = transport or Transport()
        return ArmClient(Login(LoginSettings(config, os.environ), transport), transport, Clock())

    def caller_id(self, deadline: Deadline) -> str | None:
        """Return the login's Microsoft Entra object id, or None if its token does not show one."""
        return read_claims(retry(self.credentials.token, deadline)).oid

    def caller_is_application(self, deadline: Deadline) -> bool:
        """Return whether the login's token shows that it is not a person's."""
        return read_claims(retry(self.credentials.token, deadline)).idtyp == "app"

    def send(
        self, method: str, target: str, deadline: Deadline, body: Json | None = None, api: str | None = None
    ) -> Response:
        """Make one attempt, and return a 2xx response. Raise TransientError or ArmError for any other."""
        url = self._build_url(target, api)
        token = self.credentials.token()
        response = self._send_paced(method, url, token, body, deadline)
        if response.status == 401:
            self.credentials.discard(token)
            if not response.needs_interactive_login:
                response = self._send_paced(method, url, self.credentials.token(), body, deadline)
        if 200 <= response.status < 300:
            return response
        request = f"{method} {'/'.join(urlsplit(url).path.split('/')[-2:])}"
        if response.status == 408 or (response.is_outage and response.status != 501):
            raise TransientError(describe_response(request, response), response.retry_after, response.is_outage)
        raise ArmError(request, response)

    def fetch(
        self, target: str, deadline: Deadline, api: str | None = None, method: str = "GET", body: Json | None = None
    ) -> Response:
        """Retry until the response holds a JSON object. Use this only for requests that are safe to repeat."""

        def attempt() -> Response:
            response = self.send(method, target, deadline, body, api)
            if not isinstance(response.body, dict):
                raise TransientError(describe_response(f"{method} {urlsplit(target).path}", response))
            return response

        return retry(attempt, deadline)

    def find(self, target: str, deadline: Deadline, api: str | None = None) -> Json | None:
        """Return the resource, or None if Azure says that it does not exist. Any other failure is raised."""
        try:
            return dict(self.fetch(target, deadline, api).body)
        except ArmError as error:
            if error.is_not_found:
                return None
            raise

    def items(
        self, target: str, deadline: Deadline, api: str | None = None, page_seconds: float = 0, method: str = "GET"
    ) -> Iterator[Json]:
        """Yield the items of every page of a list. `page_seconds` also limits the time for each page."""

        def fetch_page(link: str) -> Response:
            page_deadline = deadline.within(page_seconds) if page_seconds else deadline
            # Microsoft's client asks for later pages with a GET. No second page of a POST was recorded, so try both.
            if method != "GET" and link != target:
                with suppress(ArmError):
                    return self.fetch(link, page_deadline, api)
            return self.fetch(link, page_deadline, api, method)

        for page in follow_pages(target, fetch_page):
            if not all(isinstance(item, dict) for item in page.items):
                raise UnexpectedResponse("Azure returned an item of a list in an unexpected form.", "Try again later.")
            yield from page.items

    def _build_url(self, target: str, api: str | None) -> str:
        cloud = self.credentials.cloud()
        if target.startswith("/"):
            path, _, query = target.partition("?")
            if "api-version=" not in query:
                query = f"api-version={api or _choose_version(path)}&{query}".rstrip("&")
            return f"{cloud.resource_manager}{quote(path, safe='/()')}?{query}"
        if not cloud.owns(target):
            cause = f"Azure linked to {urlsplit(target).netloc}, which is not a host of {cloud.name}."
            raise UnexpectedResponse(cause, "The link was not followed. Check azure-native:environment and any proxy.")
        return target

    def _send_paced(self, method: str, url: str, token: str, body: Json | None, deadline: Deadline) -> Response:
        bucket = _find_bucket(method)
        subscription = "/".join(urlsplit(url).path.lower().split("/")[:3])
        pacer = self._pacers.setdefault((subscription, bucket), _Pacer(bucket, self.clock))
        if seconds := pacer.reserve():
            deadline.pause(seconds, "waiting for ARM's rate limit")

        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json"}
        content = None
        if body is not None:
            headers["Content-Type"] = "application/json"
            content = json.dumps(body).encode()
        timeout = max(1, min(REQUEST_TIMEOUT_SECONDS, deadline.remaining))
        response = self._transport.send(method, url, headers, content, timeout)

        remaining = response.headers.get(f"x-ms-ratelimit-remaining-subscription-{bucket}", "")
        if remaining.isdecimal():
            pacer.observe(int(remaining))
        return response


def _choose_version(path: str) -> str:
    """Return the API version for a path of Azure Machine Learning.

    A compute's type is not known until it has been read. So every list of computes, and every compute whose name
    could be an instance's, gets the version that instances need.
    """
    match = _COMPUTE_PATH.search(path)
    may_hold_instance = match and (match["name"] is None or re.fullmatch(NAME_PATTERN, match["name"]))
    return _COMPUTE_API if may_hold_instance else ML_API


def follow_pages(
    link: str, fetch_page: Callable[[str], Response], link_after: Callable[[Page], str] = lambda page: page.next_link
) -> Iterator[Page]:
    """Yield a list's pages, from the page at this link to the last, for which `link_after` returns an empty string."""
    visited: set[str] = set()
    while link:
        visited.add(link)
        response = fetch_page(link)
        page = parse_response(Page, response.body, "a page of a list")
        yield page
        link = link_after(page)
        if link in visited:
            cause = f"Azure's list links back to a page that was already read (request id: {response.request_id})."
            raise UnexpectedResponse(cause, "Try again later.")


def _find_bucket(method: str) -> str:
    """Return the name of the token bucket that ARM charges for an HTTP method."""
    return {"GET": "reads", "DELETE": "deletes"}.get(method, "writes")


class _Pacer:
    """A local copy of one of ARM's token buckets. Safe to share between threads."""

    def __init__(self, bucket: str, clock: Clock) -> None:
        size, self._rate = _BUCKETS[bucket]
        self._size = size - _SAFETY_MARGIN
        self._tokens = float(self._size)
        self._clock = clock
        self._updated = clock.monotonic()
        self._lock = threading.Lock()

    def reserve(self) -> float:
        """Take a token, and return the seconds to wait before using it."""
        with self._lock:
            self._refill()
            self._tokens -= 1
            return max(0, -self._tokens / self._rate)

    def observe(self, remaining: int) -> None:
        """Adjust to the count that ARM reports: lower if others share the login, higher if the limits are larger."""
        with self._lock:
            self._refill()
            if remaining > self._size + _SAFETY_MARGIN:
                self._tokens = self._size
            else:
                self._tokens = min(self._tokens, remaining)

    def _refill(self) -> None:
        now = self._clock.monotonic()
        self._tokens = min(self._size, self._tokens + (now - self._updated) * self._rate)
        self._updated = now
