"""The real azure-identity, against loopback and a fake `az`."""

import base64
import json
import os
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from unittest.mock import Mock

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.serialization import pkcs12

from amlcompute_sandbox.emulator import login as emulated_login
from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.messages import NoAnswer
from pulumi_amlcompute.arm import clouds
from pulumi_amlcompute.arm.client import ArmClient
from pulumi_amlcompute.arm.deadline import Deadline
from pulumi_amlcompute.arm.errors import LoginError, Response, TransientError
from pulumi_amlcompute.arm.login_settings import LoginSettings, Method
from pulumi_amlcompute.model.diagnostics import AmlComputeError

SECRET = "s3cret~Value.1"
TOKEN_PATH = f"/{seed.TENANT}/oauth2/v2.0/token"
CLOUDS = [
    ("public", "AzureCloud", "https://management.azure.com", "https://login.microsoftonline.com"),
    ("usgovernment", "AzureUSGovernment", "https://management.usgovcloudapi.net", "https://login.microsoftonline.us"),
    ("china", "AzureChinaCloud", "https://management.chinacloudapi.cn", "https://login.chinacloudapi.cn"),
]
AUDIENCES = {
    "AzureCloud": "https://management.core.windows.net/",
    "AzureUSGovernment": "https://management.core.usgovcloudapi.net/",
    "AzureChinaCloud": "https://management.core.chinacloudapi.cn/",
}
"""`active_directory_resource_id` of each cloud in the Azure CLI, under which `az login` caches its token."""
FAKE_AZ = """\
#!{python} -S
import json, pathlib, sys

folder = pathlib.Path(__file__).parent
with (folder / "calls").open("a") as calls:
    print(*sys.argv[1:], file=calls)
answer = json.loads((folder / "answers.json").read_text())[sys.argv[2]]
sys.exit(answer) if isinstance(answer, str) else print(json.dumps(answer))
"""


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path):
    """No variable, `az` or proxy of this machine is in reach, and no name but loopback resolves."""
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "*")
    resolve = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"a login tried to reach {host}")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture
def connect(monkeypatch, emulator):
    """Return a client of the emulator's cloud. None unsets a variable."""
    emulator.azure.cloud.client_secret = SECRET

    def client(config=(), **variables):
        defaults = {
            "REQUESTS_CA_BUNDLE": emulator.authority,
            "ARM_METADATA_HOSTNAME": emulator.host,
            "ARM_SUBSCRIPTION_ID": seed.SUBSCRIPTION,
            "ARM_TENANT_ID": seed.TENANT,
            "ARM_CLIENT_ID": seed.CLIENT,
        }
        for name, value in (defaults | variables).items():
            if value is not None:
                monkeypatch.setenv(name, str(value))
        return ArmClient.logged_in({f"azure-native:{key}": value for key, value in dict(config).items()}.get)

    return client


@pytest.fixture
def serve(monkeypatch, azure):
    """Give the emulator answers for a path, one for each request. After them it answers as usual."""
    handle = azure.handle
    queues = {}

    def handler(request):
        if not queues.get(request.path):
            return handle(request)
        azure.requests.append(request)
        if (answer := queues[request.path].pop(0)) is None:
            raise NoAnswer
        return answer[0], {"content-type": "application/json"}, json.dumps(answer[1]).encode()

    monkeypatch.setattr(azure, "handle", handler)
    return lambda path, *answers: queues.update({path: list(answers)})


class FakeAz:
    def __init__(self, folder, token):
        self.folder = folder
        self.token = token
        (folder / "az").write_text(FAKE_AZ.format(python=sys.executable))
        (folder / "az").chmod(0o755)
        (folder / "calls").touch()
        self.answer()

    def answer(self, cloud="AzureCloud", lifetime=3600, error=None):
        account = {"id": "the-cli-default", "environmentName": cloud}
        token = {"accessToken": self.token, "expires_on": int(time.time()) + lifetime}
        answers = {"show": error or account, "get-access-token": error or token}
        (self.folder / "answers.json").write_text(json.dumps(answers))

    @property
    def calls(self):
        return (self.folder / "calls").read_text().splitlines()


@pytest.fixture
def az(tmp_path, azure):
    return FakeAz(tmp_path, emulated_login.issue_token(azure.cloud))


@pytest.fixture
def certificate(tmp_path):
    """A PFX file whose password is SECRET, and its public key."""
    key = rsa.generate_private_key(65537, 2048)
    now = datetime.now(timezone.utc)
    name = x509.Name.from_rfc4514_string("CN=deployer")
    signed = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(1)).sign(
        key, hashes.SHA256()
    )
    encryption = serialization.BestAvailableEncryption(SECRET.encode())
    file = tmp_path / "deployer.pfx"
    file.write_bytes(pkcs12.serialize_key_and_certificates(None, key, signed, None, encryption))
    return file, key.public_key()


def works(arm):
    return arm.find(seed.WORKSPACE, Deadline(arm.clock, 20))["name"] == "workspace"


def failure(arm, code="login-failed"):
    """Return the message of the error with which the login fails, after checking its code and remedy."""
    with pytest.raises(AmlComputeError) as raised:
        arm.credentials.token()
    assert raised.value.code == code
    assert isinstance(raised.value, TransientError) == (code == "azure-unavailable")
    assert raised.value.diagnostic.remedy
    assert "docs/" not in str(raised.value)
    return str(raised.value)


def requests_to(azure, path=TOKEN_PATH):
    return [request for request in azure.requests if request.path == path]


def test_client_secret(connect, azure, emulator):
    assert works(connect(ARM_CLIENT_SECRET=SECRET))
    (request,) = requests_to(azure)
    assert request.form["client_id"] == seed.CLIENT
    assert request.form["scope"] == f"{emulator.url}/.default"


def test_each_client_has_its_own_secret_and_a_token_that_names_it(connect, azure):
    azure.cloud.other_clients["second"] = "second-secret"
    login = {"ARM_TENANT_ID": "other-tenant", "ARM_CLIENT_ID": "second"}
    assert "AADSTS7000215" in failure(connect(ARM_CLIENT_SECRET=SECRET, **login))
    assert works(connect(ARM_CLIENT_SECRET="second-secret", **login))
    claims = emulated_login.read_claims(azure.arm_requests[-1].bearer_token)
    assert (claims["tid"], claims["appid"]) == ("other-tenant", "second")


def test_a_certificate_signs_the_request(connect, azure, certificate):
    file, public_key = certificate
    assert works(connect(ARM_CLIENT_CERTIFICATE_PATH=file, ARM_CLIENT_CERTIFICATE_PASSWORD=SECRET))
    (request,) = requests_to(azure)
    signed, _, signature = request.form["client_assertion"].rpartition(".")
    public_key.verify(base64.urlsafe_b64decode(signature + "=="), signed.encode(), padding.PKCS1v15(), hashes.SHA256())
    assert json.loads(base64.urlsafe_b64decode(signed.split(".")[1] + "=="))["sub"] == seed.CLIENT


def test_a_certificate_that_does_not_open_fails_without_trying_another_method(connect, azure, certificate, az):
    arm = connect(
        ARM_CLIENT_CERTIFICATE_PATH=certificate[0], ARM_CLIENT_CERTIFICATE_PASSWORD="mistyped", ARM_CLIENT_SECRET=SECRET
    )
    message = failure(arm)
    assert Method.CERTIFICATE.value in message
    assert "mistyped" not in message
    assert (requests_to(azure), az.calls) == ([], [])


@pytest.mark.parametrize("variable", ["ARM_CLIENT_CERTIFICATE_PATH", "ARM_OIDC_TOKEN_FILE_PATH"])
def test_a_missing_file_is_named(connect, tmp_path, variable):
    assert str(tmp_path / "absent") in failure(connect(ARM_USE_OIDC="true", **{variable: tmp_path / "absent"}))


def test_a_pem_key_with_a_password_that_it_does_not_need_is_a_failed_login(connect, tmp_path):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "key.pem").write_bytes(pem)
    arm = connect(ARM_CLIENT_CERTIFICATE_PATH=tmp_path / "key.pem", ARM_CLIENT_CERTIFICATE_PASSWORD=SECRET)
    assert SECRET not in failure(arm)


def test_a_malformed_tenant_id_is_a_failed_login(connect):
    assert Method.SECRET.value in failure(connect(ARM_CLIENT_SECRET=SECRET, ARM_TENANT_ID="not a tenant"))


def test_a_missing_ca_bundle_is_named(connect, tmp_path):
    arm = connect(ARM_CLIENT_SECRET=SECRET, REQUESTS_CA_BUNDLE=tmp_path / "absent")
    assert str(tmp_path / "absent") in failure(arm, "request-not-sent")


@pytest.mark.parametrize("bug", [TypeError, ValueError])
def test_a_bug_of_ours_is_not_reported_as_a_failed_login(connect, monkeypatch, bug):
    monkeypatch.setattr(LoginSettings, "require", Mock(side_effect=bug))
    with pytest.raises(bug):
        connect(ARM_CLIENT_SECRET=SECRET).credentials.token()


def test_a_fixed_oidc_token_is_used_if_the_other_sources_give_none(connect, azure, emulator):
    others = {"ARM_OIDC_TOKEN_FILE_PATH": "absent", "ACTIONS_ID_TOKEN_REQUEST_URL": f"{emulator.url}/github"}
    assert works(connect(ARM_USE_OIDC="true", ARM_OIDC_TOKEN="fixed", **others))
    assert [request.form["client_assertion"] for request in requests_to(azure)] == ["fixed"]


def test_a_token_file_is_read_again_when_azure_refuses_the_old_token(connect, azure, tmp_path):
    file = tmp_path / "token"
    file.write_text("first\r\n", encoding="utf-8-sig")
    arm = connect(ARM_USE_OIDC="true", ARM_OIDC_TOKEN_FILE_PATH=file)
    assert works(arm)
    file.write_text("second\n")
    azure.cloud.tokens.clear()
    assert works(arm)
    assert [request.form["client_assertion"] for request in requests_to(azure)] == ["first", "second"]


@pytest.mark.parametrize(
    ("prefix", "audience"), [("ACTIONS_ID_TOKEN", None), ("ARM_OIDC", "api://AzureADTokenExchangeUSGov")]
)
def test_github_actions(connect, azure, emulator, serve, prefix, audience):
    serve("/github", (503, {}), (200, {"value": "from-github"}))
    request = {f"{prefix}_REQUEST_URL": f"{emulator.url}/github?api-version=2.0", f"{prefix}_REQUEST_TOKEN": "job\n"}
    assert works(connect(ARM_USE_OIDC="true", ARM_OIDC_AUDIENCE=audience, **request))
    sent = requests_to(azure, "/github")[-1]
    assert sent.headers["authorization"] == "Bearer job"
    assert sent.query == {"api-version": "2.0", "audience": audience or "api://AzureADTokenExchange"}
    assert requests_to(azure)[0].form["client_assertion"] == "from-github"


def test_github_refuses(connect, emulator, serve):
    serve("/github", (403, {"message": SECRET}))
    request = {"ACTIONS_ID_TOKEN_REQUEST_URL": f"{emulator.url}/github", "ACTIONS_ID_TOKEN_REQUEST_TOKEN": SECRET}
    message = failure(connect(ARM_USE_OIDC="true", **request))
    assert "403" in message
    assert SECRET not in message


@pytest.mark.parametrize(
    ("variables", "code", "setting"),
    [
        ({}, "login-incomplete", "id-token: write"),
        ({"ARM_OIDC_TOKEN_FILE_PATH": os.devnull}, "login-incomplete", "ARM_OIDC_TOKEN_FILE_PATH"),
        ({"ARM_OIDC_REQUEST_URL": "/no-host"}, "login-failed", "azure-native:oidcRequestUrl"),
    ],
)
def test_oidc_without_a_token_fails_without_trying_another_method(connect, az, variables, code, setting):
    assert setting in failure(connect(ARM_USE_OIDC="true", **variables), code)
    assert az.calls == []


@pytest.fixture
def managed_identity(emulator):
    """App Service's variables, so that the metadata service of a VM is never asked."""
    return {"ARM_USE_MSI": "true", "IDENTITY_ENDPOINT": f"{emulator.url}/identity", "IDENTITY_HEADER": "proof"}


@pytest.mark.parametrize("client_id", [None, seed.CLIENT])
def test_managed_identity(connect, azure, emulator, serve, managed_identity, client_id):
    token = emulated_login.issue_token(azure.cloud)
    serve("/identity", (200, {"access_token": token, "expires_on": int(time.time()) + 3600}))
    assert works(connect(ARM_CLIENT_ID=client_id, ARM_TENANT_ID=None, **managed_identity))
    (request,) = requests_to(azure, "/identity")
    assert request.headers["x-identity-header"] == "proof"
    assert (request.query["resource"], request.query.get("client_id")) == (emulator.url, client_id)


def test_a_missing_managed_identity_fails_without_trying_another_method(connect, serve, managed_identity, az):
    serve("/identity", (400, {"statusCode": 400, "message": "No such identity."}))
    assert Method.MANAGED_IDENTITY.value in failure(connect(**managed_identity))
    assert az.calls == []


@pytest.mark.parametrize(
    ("tenant", "subscription", "ending"),
    [
        (None, None, ""),
        (None, seed.SUBSCRIPTION, f" --subscription {seed.SUBSCRIPTION}"),
        (seed.TENANT, seed.SUBSCRIPTION, f" --tenant {seed.TENANT}"),
    ],
)
def test_azure_cli(connect, az, emulator, tenant, subscription, ending):
    arm = connect(ARM_TENANT_ID=tenant, ARM_SUBSCRIPTION_ID=subscription)
    assert works(arm)
    assert az.calls == [f"account get-access-token --output json --resource {emulator.url}{ending}"]
    assert arm.credentials.subscription_id() == (subscription or "the-cli-default")


@pytest.mark.parametrize(("key", "name", "manager", "authority"), CLOUDS)
def test_the_hosts_of_each_cloud(key, name, manager, authority):
    for spelling in (key, key.upper(), name):
        cloud = clouds.find_cloud(spelling)
        assert (cloud.name, cloud.resource_manager, cloud.authority) == (name, manager, authority)


@pytest.mark.parametrize(("key", "name"), [(None, "AzureCloud"), *(row[:2] for row in CLOUDS)])
def test_a_service_principal_asks_for_its_clouds_scope(connect, azure, emulator, monkeypatch, key, name):
    for each, cloud in clouds.CLOUDS.items():
        monkeypatch.setitem(clouds.CLOUDS, each, replace(cloud, authority=emulator.url, resource_manager=emulator.url))
    variables = {"ARM_ENVIRONMENT": key, "ARM_DISABLE_INSTANCE_DISCOVERY": "true", "ARM_METADATA_HOSTNAME": None}
    assert works(connect(ARM_CLIENT_SECRET=SECRET, **variables))
    assert requests_to(azure)[0].form["scope"] == f"{AUDIENCES[name]}/.default"


@pytest.mark.parametrize(("name", "manager"), [row[1:3] for row in CLOUDS])
def test_the_cli_picks_the_cloud_and_its_scope(az, name, manager):
    az.answer(cloud=name)
    login = ArmClient.logged_in().credentials
    assert (login.token(), login.cloud().resource_manager) == (az.token, manager)
    assert az.calls[-1].endswith(f"--resource {AUDIENCES[name]}")


def test_a_custom_clouds_audience_is_used_as_it_is_spelled():
    authentication = {"loginEndpoint": "https://login.test/", "audiences": ["https://core.test/"]}
    body = json.dumps({"resourceManager": "https://arm.test/", "authentication": authentication})
    assert clouds.parse_custom_cloud("cloud.test", Response(200, {}, body.encode())).audience == "https://core.test/"


@pytest.mark.parametrize("name", ["usgov", "USGovernmentL4", "AzureUSGovernmentCloud"])
def test_azure_natives_other_names_for_the_us_government_cloud(name):
    assert clouds.find_cloud(name).name == "AzureUSGovernment"


def test_the_cli_must_be_in_the_configured_cloud(az):
    arm = ArmClient.logged_in({"azure-native:environment": "china"}.get)
    assert "az cloud set --name AzureChinaCloud" in failure(arm, "wrong-cloud")
    assert az.calls == ["account show --output json"]


def test_an_unknown_cloud_lists_the_known_ones():
    with pytest.raises(AmlComputeError, match=r"\[unknown-cloud\].*'german'.*public, usgovernment, china"):
        clouds.find_cloud("german")


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (404, {}),
        (200, []),
        (200, {"resourceManager": "http://arm.test", "authentication": {"loginEndpoint": "https://login.test"}}),
    ],
)
def test_a_host_that_describes_no_usable_cloud(status, body):
    with pytest.raises(LoginError, match=r"\[unknown-cloud\].*ARM_METADATA_HOSTNAME"):
        clouds.parse_custom_cloud("cloud.test", Response(status, {}, json.dumps(body).encode()))


@pytest.mark.parametrize(
    ("url", "owner"),
    [
        ("https://management.azure.com/subscriptions", "public"),
        ("https://MANAGEMENT.azure.com:443/x", "public"),
        ("https://eastus.api.azureml.ms/history", "public"),
        ("https://eastus.experiments.azureml.net/history", "public"),
        ("https://management.usgovcloudapi.net/x", "usgovernment"),
        ("https://usgovvirginia.api.ml.azure.us/x", "usgovernment"),
        ("https://management.chinacloudapi.cn/x", "china"),
        ("https://chinaeast2.api.ml.azure.cn/x", "china"),
        ("https://someones-vm.eastus.instances.azureml.ms/", None),
        ("https://someones-model.chinaeast2.inference.ml.azure.cn/", None),
        ("http://management.azure.com/x", None),
        ("https://management.azure.com:8443/x", None),
        ("https://management.azure.com:port/x", None),
        ("https://management.azure.com.example.test/x", None),
        ("https://management.azure.com@example.test/x", None),
        ("https://example.test\\.api.azureml.ms/x", None),
        ("https://example.test/.api.azureml.ms", None),
        ("", None),
    ],
)
def test_which_cloud_owns_a_url(url, owner):
    assert [key for key, cloud in clouds.CLOUDS.items() if cloud.owns(url)] == ([owner] if owner else [])


def test_a_custom_cloud_owns_only_its_own_port(connect, emulator):
    cloud = connect(ARM_ENVIRONMENT="china").credentials.cloud()
    urls = [f"{emulator.url}/x", "https://127.0.0.1:1/x", "https://management.chinacloudapi.cn/x"]
    assert [cloud.owns(url) for url in urls] == [True, False, False]


def test_the_first_configured_method_is_the_one():
    order = [
        ("ARM_USE_DEFAULT_AZURE_CREDENTIAL", Method.DEFAULT_CHAIN),
        ("ARM_CLIENT_CERTIFICATE_PATH", Method.CERTIFICATE),
        ("ARM_CLIENT_SECRET", Method.SECRET),
        ("ARM_USE_OIDC", Method.OIDC),
        ("ARM_USE_MSI", Method.MANAGED_IDENTITY),
        ("ARM_CLIENT_ID", Method.CLI),
    ]
    for first, (_, method) in enumerate(order):
        assert LoginSettings({}.get, {variable: "true" for variable, _ in order[first:]}).method is method


@pytest.mark.parametrize(
    ("config", "variable", "on"),
    [(None, "True", False), (None, "1", False), (True, "", True), (False, "true", False), ("", "true", True)],
)
def test_a_switch_is_on_only_for_true(config, variable, on):
    assert LoginSettings({"azure-native:useOidc": config}.get, {"ARM_USE_OIDC": variable}).is_on("useOidc") is on


def test_arm_environment_beats_azure_environment():
    assert LoginSettings({}.get, {"AZURE_ENVIRONMENT": "china"})["environment"] == "china"
    assert LoginSettings({}.get, {"AZURE_ENVIRONMENT": "china", "ARM_ENVIRONMENT": "public"})["environment"] == "public"


def test_config_beats_variables(connect):
    arm = connect({"clientSecret": SECRET, "subscriptionId": "from-config"}, ARM_CLIENT_SECRET="stale")
    assert works(arm)
    assert arm.credentials.subscription_id() == "from-config"


def test_a_wrong_secret_fails_without_trying_another_method(connect, azure, az):
    message = failure(connect(ARM_CLIENT_SECRET="leftover", ARM_USE_OIDC="true", ARM_OIDC_TOKEN="good"))
    assert Method.SECRET.value in message
    assert "AADSTS7000215" in message
    assert (len(requests_to(azure)), az.calls) == (1, [])


@pytest.mark.parametrize("variable", ["ARM_TENANT_ID", "ARM_CLIENT_ID", "ARM_SUBSCRIPTION_ID"])
def test_a_missing_id_is_named(connect, variable):
    login = connect(ARM_CLIENT_SECRET=SECRET, **{variable: None}).credentials
    with pytest.raises(AmlComputeError, match=rf"\[login-incomplete\].*azure-native:\w+ or {variable}"):
        (login.subscription_id(), login.token())


def test_no_login_and_no_cli():
    message = failure(ArmClient.logged_in())
    assert "`az login`" in message
    assert "ARM_CLIENT_ID" in message


def test_a_cli_whose_federated_login_has_expired(connect, az):
    az.answer(error="ERROR: AADSTS700024: Client assertion is not within its valid time range.\nRun az login")
    assert "ARM_USE_OIDC=true" in failure(connect(), "oidc-token-expired")


def test_a_subject_that_no_federated_credential_has_is_shown_with_githubs_two_forms(connect, serve):
    description = "AADSTS700213: No matching federated identity record found for subject 'repo:a@1/b@2:pull_request'."
    serve(TOKEN_PATH, (401, {"error": "invalid_client", "error_description": description}))
    message = failure(connect(ARM_USE_OIDC="true", ARM_OIDC_TOKEN="fixed"))
    assert all(text in message for text in ("repo:a@1/b@2:pull_request", "repo:OWNER/NAME", "repo:OWNER@ID/NAME@ID"))


def test_a_cli_that_is_logged_out(az):
    az.answer(error="ERROR: Please run 'az login' to setup account.")
    assert "ERROR: Please run" in failure(ArmClient.logged_in())


@pytest.mark.parametrize("variable", ["ARM_CLIENT_SECRET", "ARM_OIDC_TOKEN", "ARM_OIDC_TOKEN_FILE_PATH"])
def test_a_secret_that_the_service_repeats_is_not_shown(connect, serve, tmp_path, capfd, variable):
    (tmp_path / "token").write_text(SECRET)
    serve(TOKEN_PATH, (400, {"error": "invalid_client", "error_description": f"'{SECRET}' is wrong.\r\nTrace: 1"}))
    value = tmp_path / "token" if variable.endswith("PATH") else SECRET
    message = failure(connect(ARM_USE_OIDC="true", **{variable: value}))
    assert "'[secret]' is wrong." in message
    assert "Trace" not in message
    assert SECRET not in "".join(capfd.readouterr())


@pytest.mark.parametrize("path", [TOKEN_PATH, f"/{seed.TENANT}/v2.0/.well-known/openid-configuration"])
@pytest.mark.parametrize("outage", [(503, {}), (429, {"error": "throttled"}), None], ids=["503", "429", "hang-up"])
def test_an_outage_of_the_login_service_is_retried(connect, serve, path, outage):
    serve(path, outage, outage)
    arm = connect(ARM_CLIENT_SECRET=SECRET)
    assert SECRET not in failure(arm, "azure-unavailable")
    assert works(arm)


def test_an_untrusted_login_service_fails_at_once(connect, monkeypatch):
    arm = connect(ARM_CLIENT_SECRET=SECRET)
    arm.credentials.cloud()
    monkeypatch.delenv("REQUESTS_CA_BUNDLE")
    assert "REQUESTS_CA_BUNDLE" in failure(arm, "untrusted-certificate")


def test_an_untrusted_metadata_host_fails_at_once(connect, monkeypatch):
    arm = connect(ARM_CLIENT_SECRET=SECRET)
    monkeypatch.delenv("REQUESTS_CA_BUNDLE")
    assert "REQUESTS_CA_BUNDLE" in failure(arm, "untrusted-certificate")


def in_100_threads(task):
    together = threading.Barrier(100)

    def run(_):
        together.wait()
        return task()

    with ThreadPoolExecutor(100) as threads:
        return set(threads.map(run, range(100)))


def test_100_threads_share_one_token_and_one_renewal(connect, azure):
    arm = connect(ARM_CLIENT_SECRET=SECRET)
    (token,) = in_100_threads(arm.credentials.token)
    assert len(requests_to(azure)) == 1
    (renewed,) = in_100_threads(lambda: arm.credentials.discard(token) or arm.credentials.token())
    assert renewed != token
    assert len(requests_to(azure)) == 2


def test_100_threads_share_one_run_of_the_cli(az):
    assert in_100_threads(ArmClient.logged_in().credentials.token) == {az.token}
    assert [call.split()[1] for call in az.calls] == ["show", "get-access-token"]


def test_a_token_is_renewed_before_it_expires(az):
    login = ArmClient.logged_in().credentials
    az.answer(lifetime=60)
    first = login.token()
    az.token = "renewed"
    az.answer()
    assert (first != "renewed", login.token()) == (True, "renewed")
