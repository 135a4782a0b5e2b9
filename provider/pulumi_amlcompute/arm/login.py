"""Tokens, from azure-identity. Nothing here is ever stored."""

import json
import logging
import re
import shutil
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar
from urllib.parse import quote

from ..model.diagnostics import AmlComputeError
from ..model.values import Json, get_path
from .clouds import Cloud, cloud_named, custom_cloud
from .errors import Response, TransientError, describe_response
from .login_settings import LoginSettings, Method
from .transport import Transport

if TYPE_CHECKING:
    from azure.core.credentials import TokenCredential

T = TypeVar("T")
_TIMEOUT = 30
_RENEW_BEFORE = 120
_HOW_TO_LOG_IN = (
    "Run `az login`, or set ARM_CLIENT_ID, ARM_TENANT_ID and ARM_SUBSCRIPTION_ID with ARM_CLIENT_SECRET or "
    "ARM_USE_OIDC=true (docs/login.md)."
)

# azure-identity logs each failure to stderr, where Pulumi would show it beside our own message.
logging.getLogger("azure.identity").addHandler(logging.NullHandler())
logging.getLogger("msal").addHandler(logging.NullHandler())


class LoginError(AmlComputeError):
    pass


def _raise_if_busy(exchange: Any) -> None:
    """azure-identity reports an outage as it does a wrong secret, and only an outage is worth waiting for."""
    response = exchange.http_response
    if response.status_code == 429 or response.status_code >= 500:
        answer = Response(response.status_code, {name.lower(): value for name, value in response.headers.items()}, b"")
        raise TransientError(f"The login service answered {answer.status}.", answer.retry_after)


class Credentials(Protocol):
    def cloud(self) -> Cloud: ...
    def subscription_id(self) -> str: ...
    def token(self) -> str: ...
    def discard(self, token: str) -> None: ...


class Login:
    """Logs in on first use, once for all threads."""

    def __init__(self, settings: LoginSettings, transport: Transport) -> None:
        self._settings = settings
        self._transport = transport
        self._lock = threading.RLock()
        self._known: dict[str, Any] = {}
        self._token, self._expires = "", 0.0
        self._assertion = ""

    def cloud(self) -> Cloud:
        return self._once("cloud", self._find_cloud)

    def subscription_id(self) -> str:
        if self._settings.method is Method.CLI and not self._settings["subscriptionId"]:
            return str(self._cli_account()["id"])
        return self._settings.require("subscriptionId")

    def token(self) -> str:
        with self._lock:
            if time.time() > self._expires - _RENEW_BEFORE:
                self._token, self._expires = self._new_token()
            return self._token

    def discard(self, token: str) -> None:
        """Forget a token that Azure refused, unless another thread has renewed it already."""
        with self._lock:
            if token == self._token:
                self._expires = 0

    def _once(self, key: str, find: Callable[[], T]) -> T:
        with self._lock:
            if key not in self._known:
                self._known[key] = find()
            found: T = self._known[key]
            return found

    def _find_cloud(self) -> Cloud:
        settings = self._settings
        if host := settings["metadataHost"].removeprefix("https://").rstrip("/"):
            url = f"https://{host}/metadata/endpoints?api-version=2022-09-01"
            answer = self._transport.send("GET", url, {}, None, _TIMEOUT)
            if answer.status == 429 or answer.status >= 500:
                raise TransientError(describe_response("GET /metadata/endpoints", answer), answer.retry_after)
            return custom_cloud(host, answer)
        if settings.method is not Method.CLI:
            return cloud_named(settings["environment"] or "public")
        active = cloud_named(self._cli_account().get("environmentName") or "public")
        wanted = cloud_named(settings["environment"]) if settings["environment"] else active
        if wanted != active:
            raise LoginError(
                f"the Azure CLI is logged in to {active.name}, and the stack is set to {wanted.name}. "
                f"Run `az cloud set --name {wanted.name}` and `az login`."
            )
        return active

    def _cli_account(self) -> Json:
        def ask() -> Json:
            az = shutil.which("az")
            if az is None:
                raise LoginError(f"no Azure login is set up, and the Azure CLI is not installed. {_HOW_TO_LOG_IN}")
            try:
                command = [az, "account", "show", "--output", "json"]
                result = subprocess.run(
                    command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=_TIMEOUT, check=False
                )
                if result.returncode == 0:
                    return dict(json.loads(result.stdout))
                reason = result.stderr.strip()
            except (OSError, ValueError, subprocess.TimeoutExpired) as error:
                reason = str(error)
            raise LoginError(f"the Azure CLI has no login ({reason}). {_HOW_TO_LOG_IN}")

        return self._once("account", ask)

    def _new_token(self) -> tuple[str, float]:
        cloud, method = self.cloud(), self._settings.method
        from azure.core.exceptions import AzureError, ServiceRequestError, ServiceResponseError

        try:
            # A new credential each time: an old one would hand back the token that it has cached.
            granted = self._credential(cloud).get_token(f"{cloud.audience}/.default")
        except (AzureError, OSError, ValueError, TypeError) as error:
            cause = error.__cause__ or error
            if isinstance(cause, TransientError):
                raise cause from None
            if "CERTIFICATE_VERIFY_FAILED" in str(cause):
                raise LoginError(
                    f"the certificate of {cloud.authority} is not trusted. "
                    "Behind a proxy, set REQUESTS_CA_BUNDLE to its CA."
                ) from None
            if method is not Method.MANAGED_IDENTITY and isinstance(cause, ServiceRequestError | ServiceResponseError):
                raise TransientError(f"No answer from {cloud.authority}: {cause}") from None
            reason = self._without_secrets(str(getattr(error, "message", error))).partition("\n")[0].strip()
            remedy = _HOW_TO_LOG_IN if method is Method.CLI else "Check its settings (docs/login.md)."
            raise LoginError(f"login with {method.value} failed: {reason.rstrip('.')}. {remedy}") from None
        return granted.token, granted.expires_on

    def _without_secrets(self, text: str) -> str:
        for secret in filter(None, [*self._settings.secrets, self._assertion]):
            text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])", "[secret]", text)
        return text

    def _credential(self, cloud: Cloud) -> "TokenCredential":
        from azure import identity

        settings, method = self._settings, self._settings.method
        if method is Method.CLI:
            if settings["tenantId"] or not settings["subscriptionId"]:
                return identity.AzureCliCredential(tenant_id=settings["tenantId"], process_timeout=_TIMEOUT)
            return identity.AzureCliCredential(subscription=settings["subscriptionId"], process_timeout=_TIMEOUT)
        if method is Method.MANAGED_IDENTITY:
            return identity.ManagedIdentityCredential(client_id=settings["clientId"] or None)
        options: dict[str, Any] = {
            "authority": cloud.authority,
            "disable_instance_discovery": cloud.custom or settings.on("disableInstanceDiscovery"),
            "connection_timeout": _TIMEOUT,
            "read_timeout": _TIMEOUT,
        }
        if method is Method.DEFAULT_CHAIN:
            return identity.DefaultAzureCredential(**options)
        # The caller retries, within its own deadline.
        options |= {"retry_total": 0, "raw_response_hook": _raise_if_busy}
        principal = settings.require("tenantId"), settings.require("clientId")
        if method is Method.CERTIFICATE:
            password = settings["clientCertificatePassword"] or None
            return identity.CertificateCredential(
                *principal, settings["clientCertificatePath"], password=password, **options
            )
        if method is Method.SECRET:
            return identity.ClientSecretCredential(*principal, settings["clientSecret"], **options)
        self._assertion = self._oidc_token().strip()
        if not self._assertion:
            raise LoginError("login with OIDC found an empty token. Check ARM_OIDC_TOKEN or ARM_OIDC_TOKEN_FILE_PATH.")
        return identity.ClientAssertionCredential(*principal, lambda: self._assertion, **options)

    def _oidc_token(self) -> str:
        settings = self._settings
        if settings["oidcToken"]:
            return settings["oidcToken"]
        if settings["oidcTokenFilePath"]:
            return Path(settings["oidcTokenFilePath"]).read_text(encoding="utf-8-sig")
        if not settings["oidcRequestUrl"]:
            raise LoginError(
                "login with OIDC found no token. In GitHub Actions, give the job `permissions: id-token: write`; "
                "elsewhere set ARM_OIDC_TOKEN or ARM_OIDC_TOKEN_FILE_PATH."
            )
        url, audience = settings["oidcRequestUrl"], settings["oidcAudience"] or "api://AzureADTokenExchange"
        if not url.startswith(("https://", "http://")):
            raise LoginError(f"login with OIDC needs a URL in {settings.names_of('oidcRequestUrl')}.")
        url += f"{'&' if '?' in url else '?'}audience={quote(audience, safe='')}"
        headers = {"Authorization": f"Bearer {settings.require('oidcRequestToken').strip()}"}
        answer = self._transport.send("GET", url, headers, None, _TIMEOUT)
        if token := get_path(answer.body, "value"):
            return str(token)
        failure = f"login with OIDC failed: the token service answered {answer.status} and gave no token."
        if answer.status == 429 or answer.status >= 500:
            raise TransientError(failure, answer.retry_after)
        raise LoginError(f"{failure} Check {settings.names_of('oidcRequestToken')}.")
