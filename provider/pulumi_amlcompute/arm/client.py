"""Requests to ARM: the token, pacing, retries and pages."""

import json
import os
import random
from collections.abc import Callable, Iterator
from typing import TypeVar
from urllib.parse import quote, urlsplit

from ..model.diagnostics import AmlComputeError
from ..model.settings import ConfigLookup
from ..model.values import Json
from .deadline import Clock, Deadline
from .errors import ArmError, Response, TransientError, describe_response
from .login import Credentials, Login
from .login_settings import LoginSettings
from .pacing import Pacer, bucket_of
from .transport import HttpsTransport, Transport

T = TypeVar("T")
ML_API = "2025-06-01"
REQUEST_TIMEOUT = 30


def retry(attempt: Callable[[], T], deadline: Deadline) -> T:
    """Repeat an attempt, with backoff, while it fails in a way that may pass."""
    backoff = 0.25
    while True:
        try:
            return attempt()
        except TransientError as failure:
            pause = max(failure.retry_after, backoff * random.uniform(0.75, 1.25))
            deadline.pause(pause, "retrying a failed request", str(failure))
            backoff = min(backoff * 2, 30)


class ArmClient:
    """Safe to share between threads. A target is an ARM path, or a URL that Azure handed out."""

    def __init__(self, credentials: Credentials, transport: Transport, clock: Clock) -> None:
        self.credentials = credentials
        self.clock = clock
        self._transport = transport
        self._pacers: dict[tuple[str, str], Pacer] = {}

    @staticmethod
    def logged_in(config: ConfigLookup = lambda key: None) -> "ArmClient":
        """Return a client that logs in with its first request."""
        transport = HttpsTransport()
        return ArmClient(Login(LoginSettings(config, os.environ), transport), transport, Clock())

    def send(
        self, method: str, target: str, deadline: Deadline, body: Json | None = None, api: str = ML_API
    ) -> Response:
        """Make one attempt and return a 2xx answer. Raise Transient or ArmError otherwise."""
        url = self._url(target, api)
        path = urlsplit(url).path
        request = f"{method} {'/'.join(path.split('/')[-2:])}"
        content = None if body is None else json.dumps(body).encode()
        for last_try in (False, True):
            token = self.credentials.token()
            answer = self._paced(method, url, token, content, deadline)
            if answer.status != 401 or last_try:
                break
            self.credentials.discard(token)
        if answer.status in (408, 429) or (answer.status >= 500 and answer.status != 501):
            raise TransientError(describe_response(request, answer), answer.retry_after)
        if not 200 <= answer.status < 300:
            raise ArmError(request, answer)
        return answer

    def fetch(
        self, target: str, deadline: Deadline, api: str = ML_API, method: str = "GET", body: Json | None = None
    ) -> Response:
        """Return an answer that holds a JSON object, riding out passing faults. For calls that are safe to repeat."""

        def attempt() -> Response:
            answer = self.send(method, target, deadline, body, api)
            if not isinstance(answer.body, dict):
                raise TransientError(describe_response(f"{method} {urlsplit(target).path}", answer))
            return answer

        return retry(attempt, deadline)

    def find(self, target: str, deadline: Deadline, api: str = ML_API) -> Json | None:
        """Return the resource, or None on a 404. A 403 must never read as "gone"."""
        try:
            return dict(self.fetch(target, deadline, api).body)
        except ArmError as error:
            # A subscription that the login cannot see is a 404 too, and proves nothing about what is in it.
            if error.status == 404 and error.arm_code != "SubscriptionNotFound":
                return None
            raise

    def items(
        self,
        target: str,
        deadline: Deadline,
        api: str = ML_API,
        method: str = "GET",
        key: str = "value",
        seconds_per_page: float | None = None,
    ) -> Iterator[Json]:
        """Yield the items of every page."""
        seen = {target}
        while True:
            answer = self.fetch(
                target, deadline.within(seconds_per_page) if seconds_per_page else deadline, api, method
            )
            yield from answer.body.get(key) or ()
            target = answer.body.get("nextLink")
            if not target:
                return
            if target in seen:
                raise AmlComputeError(
                    f"Azure's pages of a list lead in a circle (request id: {answer.request_id}). Try again later."
                )
            seen.add(target)

    def _url(self, target: str, api: str) -> str:
        cloud = self.credentials.cloud()
        if target.startswith("/"):
            path, _, query = target.partition("?")
            version = "" if "api-version=" in query else f"api-version={api}"
            return f"{cloud.resource_manager}{quote(path, safe='/()')}?{'&'.join(filter(None, [version, query]))}"
        if not cloud.owns(target):
            raise AmlComputeError(
                f"Azure pointed to {urlsplit(target).netloc}, which is not a host of {cloud.name}; it was not called."
            )
        return target

    def _paced(self, method: str, url: str, token: str, content: bytes | None, deadline: Deadline) -> Response:
        bucket, subscription = bucket_of(method), "/".join(urlsplit(url).path.lower().split("/")[:3])
        pacer = self._pacers.setdefault((subscription, bucket), Pacer(bucket, self.clock))
        if wait := pacer.reserve():
            deadline.pause(wait, "waiting for ARM's rate limit")
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json"}
        if content is not None:
            headers["Content-Type"] = "application/json"
        answer = self._transport.send(method, url, headers, content, max(1, min(REQUEST_TIMEOUT, deadline.remaining)))
        remaining = answer.headers.get(f"x-ms-ratelimit-remaining-subscription-{bucket}", "")
        if remaining.isdecimal():
            pacer.observe(int(remaining))
        return answer
