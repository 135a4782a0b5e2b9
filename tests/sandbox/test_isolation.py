"""Which Pulumi config the sandbox refuses, and which programs it puts first on PATH."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest

from amlcompute_sandbox.engine.install import Engine
from amlcompute_sandbox.errors import SandboxError
from amlcompute_sandbox.isolation import folder_of, refuse_real_logins, sandbox_environment
from pulumi_amlcompute.arm.login_settings import LoginSettings
from pulumi_amlcompute.project_files import find_project

PROJECT = "name: test\nruntime: python\n"
LOGIN = "config:\n  azure-native:clientId: abc\n"


@pytest.fixture
def check(tmp_path, monkeypatch):
    """A function that writes files and checks a command. It returns the error message, or None if there is none."""
    monkeypatch.chdir(tmp_path)

    def refusal(files, command="pulumi up"):
        for name, content in {"Pulumi.yaml": PROJECT, **files}.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        words = shlex.split(command)
        try:
            refuse_real_logins(find_project(folder_of(words)), tmp_path / "home", words)
        except SandboxError as error:
            return str(error)
        return None

    return refusal


@pytest.mark.parametrize(
    "files",
    [
        {"Pulumi.yaml": PROJECT + LOGIN},
        {"Pulumi.sandbox.yaml": LOGIN.replace("\n", "\r\n").encode("utf-8-sig")},
        {"Pulumi.sandbox.yaml": LOGIN.encode("utf-16")},
        {"Pulumi.sandbox.yaml": "shared: &shared\n  azure-native:clientId: abc\nconfig:\n  <<: *shared\n"},
        {"Pulumi.yaml": PROJECT + "stackConfigDir: stacks\n", "stacks/Pulumi.sandbox.yaml": LOGIN},
        {"Pulumi.yaml": PROJECT + "config: stacks\n", "stacks/Pulumi.sandbox.yaml": LOGIN},
        {"Pulumi.json": '{\n\t"name": "test"\n}', "Pulumi.sandbox.json": '{"config": {"azure-native:clientId": "a"}}'},
        {"home/state/.pulumi/stacks/test/other.json": "{}", "Pulumi.other.yaml": LOGIN},
    ],
)
def test_a_login_key_is_found_wherever_pulumi_would_read_it(check, files):
    assert "azure-native:clientId in " in check(files)


@pytest.mark.parametrize(
    "command",
    [
        "pulumi up --stack organization/test/prod",
        "pulumi up -sprod",
        "pulumi up --config-file=Pulumi.prod.yaml",
        "pulumi -C inner up --config-file inner.yaml",
        "pulumi up --config=azure-native:clientId=abc",
        "pulumi up -cazure-native:clientId=abc",
        "pulumi config set azure-native:clientId abc",
    ],
)
def test_a_login_key_is_found_through_the_command_line(check, command):
    assert "azure-native:clientId in " in check({"Pulumi.prod.yaml": LOGIN, "inner/inner.yaml": LOGIN}, command)


@pytest.mark.parametrize(
    "key", ["clientSecret", "clientCertificatePath", "oidcToken", "useMsi", "metadataHost", "environment", "tenantIds"]
)
def test_a_credential_or_a_choice_of_cloud_is_refused_beside_harmless_config(check, key):
    message = check({"Pulumi.sandbox.yaml": f"config:\n  azure-native:subscriptionId: a\n  azure-native:{key}: b\n"})
    assert f"azure-native:{key} in " in message
    assert "subscriptionId" not in message


def test_a_cloud_secrets_provider_is_refused(check):
    provider = "azurekeyvault://vault.test/keys/k"
    assert "--secrets-provider" in check({}, f"pulumi stack init other --secrets-provider {provider}")
    assert "Pulumi.sandbox.yaml" in check({"Pulumi.sandbox.yaml": f"secretsprovider: {provider}\n"})


@pytest.mark.parametrize(
    "files",
    [
        {"Pulumi.prod.yaml": LOGIN},
        {"Pulumi.sandbox.yaml": ""},
        {"Pulumi.sandbox.yaml": "config:\n  azure-native:location: eastus\n  amlcompute:whenBusy: wait\n"},
        {"Pulumi.sandbox.yaml": "config:\n  azure-native:subscriptionId: abc\n  azure-native:tenantId: abc\n"},
        {"Pulumi.sandbox.yaml": "config:\n  test:build: 2025-13-01\n  test:operator: =\n"},
    ],
)
def test_harmless_config_passes(check, files):
    assert check(files) is None


def test_an_error_in_yaml_gives_the_line_number_but_not_its_text(check):
    message = check({"Pulumi.sandbox.yaml": "config:\n  test:password: hunter2: x\n"})
    assert "Pulumi.sandbox.yaml" in message
    assert "line 2" in message
    assert "hunter2" not in message


def test_no_variable_that_a_login_reads_is_inherited(tmp_path, monkeypatch, emulator):
    names = {"servicePrincipalKey", "IDTOKEN"}

    class Recorder(dict):
        def get(self, name):
            names.add(name)
            return super().get(name)

    LoginSettings({}.get, Recorder(ARM_USE_OIDC="true", ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID="connection"))
    for name in names:
        monkeypatch.setenv(name, "the-real-thing")
    monkeypatch.setenv("SYSTEM_TEAMPROJECTID", "kept")

    variables = sandbox_environment(tmp_path / "home", emulator, Engine(tmp_path / "pulumi", ""))

    assert {"SYSTEM_ACCESSTOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "idToken"} <= names
    assert [name for name, value in variables.items() if value == "the-real-thing"] == []
    assert variables["SYSTEM_TEAMPROJECTID"] == "kept"


def test_a_python_beside_the_users_pulumi_does_not_hide_the_sandbox_python(tmp_path, monkeypatch, emulator):
    for name in ("pulumi", "python"):
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    path = sandbox_environment(tmp_path / "home", emulator, Engine(tmp_path / "pulumi", ""))["PATH"]
    assert shutil.which("pulumi", path=path) == str(tmp_path / "pulumi")
    assert shutil.which("python", path=path) == str(Path(sys.executable).with_name("python"))
