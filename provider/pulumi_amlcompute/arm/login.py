"""Gets access tokens from azure-identity, with the method that the login settings select. No token is stored."""

import base64
import json
import logging
import re
import shutil
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from ..model.azure.responses import AzureModel, parse_response
from ..model.diagnostics import AmlComputeError
from ..model.planning.secrets import redact_secrets
from .cache import Cache
from .clouds import Cloud, find_cloud, parse_custom_cloud
from .errors import LoginError, Response, TransientError, describe_response, raise_if_untrusted
from .login_settings import EXPLICIT_PROVIDER_ADVICE, LoginSettings, Method
from .oidc import HOW_TO_GIVE_RENEWABLE_TOKEN, find_token_sources
from .transport import REQUEST_TIMEOUT_SECONDS, Transport

_RENEW_BEFORE_SECONDS = 120
_EXCHANGE_BEFORE_SECONDS = 60
_HOW_TO_LOG_IN = (
    "Run `az login`, or set ARM_CLIENT_ID, ARM_TENANT_ID and ARM_SUBSCRIPTION_ID with ARM_CLIENT_SECRET or "
    "ARM_USE_OIDC=true."
)
_HOW_TO_MATCH_SUBJECT = (
    "Give the identity a federated credential with exactly the issuer, subject and audience that were presented, in "
    "the same letter case. In Azure DevOps, copy them from the service connection. GitHub writes the subject as "
    "`repo:OWNER/NAME:...` for some repositories, and as `repo:OWNER@ID/NAME@ID:...` for others."
)
_EXPIRED_ASSERTION = re.compile(r"\bAADSTS700024\b")
_NO_MATCHING_CREDENTIAL = re.compile(r"\bAADSTS(70021|70021[123]|7002138)\b")

# azure-identity logs each failure to stderr, where Pulumi would show it beside our own message.
logging.getLogger("azure.identity").addHandler(logging.NullHandler())
logging.getLogger("msal").addHandler(logging.NullHandler())


class _CliAccount(AzureModel):
    id: str
    environment_name: str = ""


class Login:
    """Logs in on first use. All threads share one token."""

    def __init__(self, settings: LoginSettings, transport: Transport) -> None:
        self._settings = settings
        self._transport = transport
        self._cache = Cache()
        self._lock = threading.Lock()
        self._token = ""
        self._expires_on = 0
        self._was_refused = False

    def cloud(self) -> Cloud:
        """Return the configured cloud. The default is the Azure CLI's cloud for a CLI login, and otherwise public."""
        return self._cache.get("cloud", self._find_cloud)

    def subscription_id(self) -> str:
        """Return the configured subscription. Only a login with the Azure CLI has a default."""
        if self._settings.method is Method.CLI and not self._settings["subscriptionId"]:
            return self._get_cli_account().id
        return self._settings.require("subscriptionId")

    def token(self) -> str:
        """Return a token for ARM, renewing it shortly before it expires."""
        with self._lock:
            if self._was_refused or time.time() > self._expires_on - _RENEW_BEFORE_SECONDS:
                self._renew()
            return self._token

    def _renew(self) -> None:
        try:
            self._token, self._expires_on = self._request_token()
        except LoginError as error:
            # A fixed OIDC token cannot buy a second access token, so use the first for as long as it lasts.
            if error.code != "oidc-token-expired" or time.time() >= self._expires_on:
                raise
        self._was_refused = False

    def discard(self, token: str) -> None:
        """Have a token that Azure refused renewed, unless another thread has already done so."""
        with self._lock:
            if token == self._token:
                self._was_refused = True

    def schedule_login_before_oidc_expiry(self) -> None:
        """Arrange to log in shortly before a fixed OIDC token expires, unless a request has done so by then.

        The OIDC token lasts minutes, and the access token that it buys an hour or more. A run can spend those minutes
        on other resources before it first needs Azure. This returns at once, and only the first call has an effect.
        """
        self._cache.get("timer", self._start_login_timer)

    def _start_login_timer(self) -> None:
        expires_on = read_claims(self._settings["oidcToken"].strip()).exp
        if self._settings.method is not Method.OIDC or expires_on is None or expires_on <= time.time():
            return
        seconds = min(expires_on - _EXCHANGE_BEFORE_SECONDS - time.time(), threading.TIMEOUT_MAX)
        timer = threading.Timer(seconds, self._try_to_log_in)
        timer.daemon = True
        timer.start()

    def _try_to_log_in(self) -> None:
        # The run may never need Azure. If it does, its first request logs in again and reports the failure.
        with suppress(AmlComputeError):
            self.token()

    def _find_cloud(self) -> Cloud:
        if host := self._settings["metadataHost"].removeprefix("https://").rstrip("/"):
            url = f"https://{host}/metadata/endpoints?api-version=2022-09-01"
            response = self._transport.send("GET", url, {}, None, REQUEST_TIMEOUT_SECONDS)
            if response.is_outage:
                raise TransientError(describe_response("GET /metadata/endpoints", response), response.retry_after)
            return parse_custom_cloud(host, response)
        if self._settings.method is not Method.CLI:
            return find_cloud(self._settings["environment"] or "public")
        active = find_cloud(self._get_cli_account().environment_name or "public")
        wanted = find_cloud(self._settings["environment"] or active.name)
        if wanted != active:
            cause = f"The Azure CLI is logged in to {active.name}, but the configured cloud is {wanted.name}."
            raise LoginError(cause, f"Run `az cloud set --name {wanted.name}` and `az login`.", code="wrong-cloud")
        return active

    def _get_cli_account(self) -> _CliAccount:
        return self._cache.get("CLI account", _read_cli_account)

    def _request_token(self) -> tuple[str, int]:
        """Return a new token and the time at which it expires."""
        if self._settings.method is not Method.OIDC:
            return self._request_with_credential()
        # A job can have a source that the identity does not trust, beside a fixed token that it does.
        failures: list[LoginError | TransientError] = []
        for read_oidc_token in find_token_sources(self._settings, self._transport):
            try:
                return self._request_with_credential(read_oidc_token())
            except (LoginError, TransientError) as error:
                failures.append(error)
        raise _combine_failures(failures)

    def _request_with_credential(self, oidc_token: str = "") -> tuple[str, int]:
        from azure.core.exceptions import AzureError, ServiceRequestError, ServiceResponseError

        cloud = self.cloud()
        method = self._settings.method
        create_credential = self._choose_credential(cloud, oidc_token)
        try:
            # A new credential is created each time, because an old one would return the token that it has cached.
            token = create_credential().get_token(f"{cloud.audience}/.default")
        # get_token raises AzureError. The constructors raise ValueError for a malformed id or certificate, OSError
        # for an unreadable file, and TypeError if a PEM key needs a password and has none, or the reverse.
        except (AzureError, ValueError, OSError, TypeError) as error:
            original = error.__cause__ or error
            if isinstance(original, TransientError):
                raise original from None
            raise_if_untrusted(original, cloud.authority)
            unreachable = isinstance(original, ServiceRequestError | ServiceResponseError)
            if unreachable and method is not Method.MANAGED_IDENTITY:
                raise TransientError(f"No answer came from {cloud.authority} ({original}).") from None
            message = redact_secrets(str(getattr(error, "message", error)), [*self._settings.secrets, oidc_token])
            raise _explain_refusal(method, message) from None
        return token.token, token.expires_on

    def _choose_credential(self, cloud: Cloud, oidc_token: str) -> Callable[[], Any]:
        """Return the constructor of azure-identity's credential for the configured method, with its arguments."""
        from azure import identity

        settings = self._settings
        if settings.method is Method.CLI:
            # The CLI refuses to take both a tenant and a subscription.
            subscription = None if settings["tenantId"] else settings["subscriptionId"] or None
            account: dict[str, Any] = {"tenant_id": settings["tenantId"], "subscription": subscription}
            return partial(identity.AzureCliCredential, **account, process_timeout=REQUEST_TIMEOUT_SECONDS)
        if settings.method is Method.MANAGED_IDENTITY:
            return partial(identity.ManagedIdentityCredential, client_id=settings["clientId"] or None)
        options: dict[str, Any] = {
            "authority": cloud.authority,
            "disable_instance_discovery": cloud.custom or settings.is_on("disableInstanceDiscovery"),
            "connection_timeout": REQUEST_TIMEOUT_SECONDS,
            "read_timeout": REQUEST_TIMEOUT_SECONDS,
        }
        if settings.method is Method.DEFAULT_CHAIN:
            return partial(identity.DefaultAzureCredential, **options)
        # The library must not retry, because the caller does that within its own deadline.
        options |= {"retry_total": 0, "raw_response_hook": _raise_on_outage}
        options |= {"tenant_id": settings.require("tenantId"), "client_id": settings.require("clientId")}
        if settings.method is Method.CERTIFICATE:
            options["certificate_path"] = settings["clientCertificatePath"]
            options["password"] = settings["clientCertificatePassword"] or None
            return partial(identity.CertificateCredential, **options)
        if settings.method is Method.SECRET:
            return partial(identity.ClientSecretCredential, client_secret=settings["clientSecret"], **options)
        return partial(identity.ClientAssertionCredential, func=lambda: oidc_token, **options)


def _explain_refusal(method: Method, message: str) -> LoginError:
    reason = message.partition("\n")[0].strip().rstrip(".")
    cause = f"The login with {method.value} failed: {reason}."
    # A certificate also makes an assertion, but a new one each time, so only a wrong clock makes that one expire.
    if _EXPIRED_ASSERTION.search(message) and method is not Method.CERTIFICATE:
        cause += " The OIDC token behind this login has expired: such a token lasts only 5 to 10 minutes."
        return LoginError(cause, HOW_TO_GIVE_RENEWABLE_TOKEN, code="oidc-token-expired")
    if _NO_MATCHING_CREDENTIAL.search(message):
        return LoginError(cause, _HOW_TO_MATCH_SUBJECT)
    if method is Method.CLI:
        return LoginError(cause, _HOW_TO_LOG_IN)
    remedy = (
        f"Check the ARM_* variables and azure-native:* config keys for {method.value}. {EXPLICIT_PROVIDER_ADVICE} "
        "A refresh or a destroy uses the config that the last `pulumi up` saved, unless you pass --run-program."
    )
    return LoginError(cause, remedy)


def _combine_failures(failures: list[LoginError | TransientError]) -> AmlComputeError:
    """Return a failure that a retry may fix if there is one, and otherwise an error that explains every failure."""
    for failure in failures:
        if isinstance(failure, TransientError):
            return failure
    causes = dict.fromkeys(failure.diagnostic.cause for failure in failures)
    remedies = dict.fromkeys(failure.diagnostic.remedy for failure in failures)
    return LoginError(" ".join(causes), " ".join(remedies), code=failures[0].code)


def _read_cli_account() -> _CliAccount:
    az = shutil.which("az")
    if az is None:
        raise LoginError("No Azure login is set up, and the Azure CLI is not installed.", _HOW_TO_LOG_IN)
    command = [az, "account", "show", "--output", "json"]
    try:
        result = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=REQUEST_TIMEOUT_SECONDS
        )
        if result.returncode == 0:
            return parse_response(_CliAccount, json.loads(result.stdout), "the Azure CLI's account")
        reason = result.stderr.strip()
    except (OSError, UnicodeDecodeError, json.JSONDecodeError, subprocess.TimeoutExpired) as error:
        reason = str(error)
    raise LoginError(f"The Azure CLI has no usable login: `az account show` failed ({reason}).", _HOW_TO_LOG_IN)


def _raise_on_outage(exchange: Any) -> None:
    # azure-identity reports an outage in the same way as a wrong secret, but only an outage is worth retrying.
    response = Response.of(exchange.http_response)
    if response.is_outage:
        raise TransientError(f"The login service answered {response.status}.", response.retry_after)


class _TokenClaims(AzureModel):
    oid: str | None = None
    """The Microsoft Entra object id of the login."""
    exp: int | None = None
    """When the token expires, in seconds since 1970."""
    idtyp: str | None = None
    """`app` for a service principal or a managed identity. A token need not have this claim."""


def read_claims(token: str) -> _TokenClaims:
    """Return a JWT's claims, unverified. Any other token has none: no issuer promises that its tokens can be read."""
    try:
        _header, claims, _signature = token.split(".")
        return _TokenClaims.model_validate_json(base64.urlsafe_b64decode(f"{claims}=="))
    except ValueError:
        return _TokenClaims()
