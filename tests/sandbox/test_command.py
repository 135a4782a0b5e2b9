"""The `amlcompute-sandbox` command. Most tests call it in this process, with a `pulumi` that does nothing."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from amlcompute_sandbox.command import main
from amlcompute_sandbox.emulator import seed
from support.shared import REPOSITORY

COMMAND = Path(sys.executable).with_name("amlcompute-sandbox")
CLUSTER = f"{seed.WORKSPACE}/computes/cpu-cluster"
GET_SCRIPT = """
import json, os, sys, requests

base = "https://" + os.environ["ARM_METADATA_HOSTNAME"]
form = {"client_secret": os.environ["ARM_CLIENT_SECRET"]}
token = requests.post(f"{base}/{os.environ['ARM_TENANT_ID']}/oauth2/v2.0/token", form).json()["access_token"]
answers = [
    requests.get(f"{base}{path}?api-version=2025-06-01", headers={"Authorization": f"Bearer {token}"})
    for path in sys.argv[1:]
]
print(json.dumps([[answer.status_code, answer.json()] for answer in answers]))
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my project").mkdir()
    return tmp_path / "my project"


@pytest.fixture
def quickstart(folder):
    shutil.copy(REPOSITORY / "Pulumi.yaml", folder)
    shutil.copytree(REPOSITORY / "examples" / "quickstart", folder / "examples" / "quickstart")
    return folder


@pytest.fixture
def world_file(folder):
    (folder / ".amlcompute-sandbox").mkdir()
    return folder / ".amlcompute-sandbox" / "world.json"


@pytest.fixture
def sandbox(tmp_path, folder, monkeypatch, capfd):
    """A function that runs the command in this process, checks its exit status, and returns its `out` and `err`."""
    fake_pulumi = tmp_path / "bin" / "pulumi"
    fake_pulumi.parent.mkdir()
    fake_pulumi.write_text("#!/bin/sh\n")
    fake_pulumi.chmod(0o755)
    monkeypatch.setenv("PATH", str(fake_pulumi.parent), prepend=os.pathsep)
    monkeypatch.delenv("AMLCOMPUTE_ENGINE", raising=False)

    def run(*arguments, status=0, cwd=folder):
        monkeypatch.chdir(cwd)
        monkeypatch.setattr(sys, "argv", [COMMAND.name, *arguments])
        with pytest.raises(SystemExit) as exit_info:
            sys.exit(main())
        output = capfd.readouterr()
        assert exit_info.value.code == status, output
        assert "Traceback" not in output.out + output.err
        return output

    return run


@pytest.fixture
def get(sandbox):
    """A function that reads ARM paths from inside a sandbox, and returns the status and the body of each."""

    def run(*paths, options=(), **keywords):
        return json.loads(sandbox(*options, "python", "-c", GET_SCRIPT, *paths, **keywords).out)

    return run


def test_the_quickstart_is_deployed_and_kept_between_runs(engine, quickstart, sandbox, get, monkeypatch):
    with monkeypatch.context() as real_pulumi:
        real_pulumi.setenv("PATH", str(engine.binary.parent), prepend=os.pathsep)
        deployed = sandbox("--fault", "503:PUT:computes", "pulumi", "up", "--yes", "--skip-preview")
        preview = ["pulumi", "--cwd", quickstart.name, "preview", "--refresh", "--expect-no-changes"]
        previewed = sandbox(*preview, cwd=quickstart.parent)
    assert "emulator" in deployed.err
    assert str(engine.binary) in deployed.err
    assert "6 created" in deployed.out
    assert "6 unchanged" in previewed.out

    ((status, cluster),) = get(CLUSTER, cwd=quickstart / "examples")
    assert status == 200
    assert cluster["properties"]["provisioningState"] == "Succeeded"
    assert (quickstart / ".amlcompute-sandbox" / ".gitignore").read_text() == "*\n"


def test_two_projects_that_share_a_sandbox_can_use_a_stack_reference(engine, folder, sandbox, get, monkeypatch):
    programs = {
        "base": f"pulumi.export('workspace_id', {seed.WORKSPACE!r})",
        "team": (
            "from pulumi_amlcompute import AmlCompute\n"
            "base = pulumi.StackReference(f'{pulumi.get_organization()}/base/{pulumi.get_stack()}')\n"
            "AmlCompute('cpu-cluster', workspace_id=base.require_output('workspace_id'), vm_size='Standard_DS3_v2')"
        ),
    }
    with monkeypatch.context() as real_pulumi:
        real_pulumi.setenv("PATH", str(engine.binary.parent), prepend=os.pathsep)
        for name, program in programs.items():
            (folder / name).mkdir()
            (folder / name / "Pulumi.yaml").write_text(f"name: {name}\nruntime: python\n")
            (folder / name / "__main__.py").write_text(f"import pulumi\n{program}\n")
            sandbox("--share", "..", "pulumi", "up", "--yes", "--skip-preview", cwd=folder / name)

    ((_, computes),) = get(f"{seed.WORKSPACE}/computes")
    assert len(computes["value"]) == 1
    assert not (folder / "team" / ".amlcompute-sandbox").exists()


@pytest.mark.parametrize(("script", "status"), [("exit 7", 7), ("kill -TERM $$", 143)])
def test_the_exit_status_of_the_command_is_passed_on(sandbox, script, status):
    assert sandbox("--", "sh", "-c", f"echo hello; {script}", status=status).out == "hello\n"


def test_the_help_shows_a_command_that_works_on_the_seeded_workspace(sandbox):
    help_text = sandbox("--help").out
    assert seed.WORKSPACE in help_text
    (example,) = [line.split() for line in help_text.splitlines() if " -w " in line]
    assert example[0] == COMMAND.name
    assert json.loads(sandbox(*example[1:], "--output", "json").out) == []


def test_credentials_are_hidden(sandbox, folder, monkeypatch):
    for name in [
        "ARM_CLIENT_SECRET",
        "ARM_OIDC_TOKEN",
        "AZURE_CLIENT_SECRET",
        "AZURE_CONFIG_DIR",
        "AZUREML_RUN_TOKEN",
        "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
        "SYSTEM_OIDCREQUESTURI",
        "IDENTITY_HEADER",
        "AWS_SECRET_ACCESS_KEY",
        "GOOGLE_CREDENTIALS",
        "PULUMI_ACCESS_TOKEN",
        "PULUMI_BACKEND_URL",
        "PULUMI_CONFIG_PASSPHRASE_FILE",
    ]:
        monkeypatch.setenv(name, "the-real-thing")
    monkeypatch.setenv("ARMADILLO", "kept")
    variables = sandbox("env").out
    assert "the-real-thing" not in variables
    assert "ARMADILLO=kept" in variables
    assert "ARM_METADATA_HOSTNAME=127.0.0.1:" in variables
    assert f"PULUMI_HOME={folder.resolve() / '.amlcompute-sandbox' / 'pulumi'}" in variables


@pytest.mark.parametrize(
    ("arguments", "reaches_an_index"),
    [
        (["install"], True),
        (["--cwd", ".", "install"], True),
        (["new", "template"], True),
        (["package", "add", "./amlcompute"], True),
        (["up", "-m", "install"], False),
        ([], False),
    ],
)
def test_only_a_command_that_installs_packages_keeps_the_certificates_of_the_user(
    sandbox, tmp_path, monkeypatch, arguments, reaches_an_index
):
    (tmp_path / "bin" / "pulumi").write_text("#!/bin/sh\nenv\n")
    monkeypatch.setenv("SSL_CERT_FILE", "company.pem")
    monkeypatch.setenv("ARM_CLIENT_SECRET", "the-real-thing")
    monkeypatch.delenv("REQUESTS_CA_BUNDLE", raising=False)

    variables = sandbox("pulumi", *arguments).out

    assert ("SSL_CERT_FILE=company.pem" in variables) == reaches_an_index
    assert ("REQUESTS_CA_BUNDLE=" not in variables) == reaches_an_index
    assert "the-real-thing" not in variables


def test_an_install_is_told_where_the_sandbox_came_from_unless_the_user_says_otherwise(sandbox, tmp_path, monkeypatch):
    (tmp_path / "bin" / "pulumi").write_text('#!/bin/sh\necho "$AMLCOMPUTE_CLONE_OR_WHEEL"\n')
    monkeypatch.delenv("AMLCOMPUTE_CLONE_OR_WHEEL", raising=False)
    assert Path(sandbox("pulumi", "install").out.strip()).samefile(REPOSITORY)

    monkeypatch.setenv("AMLCOMPUTE_CLONE_OR_WHEEL", "/my.whl")
    assert sandbox("pulumi", "install").out == "/my.whl\n"


@pytest.mark.parametrize("command", ["preview", "up", "refresh", "destroy"])
def test_a_missing_virtualenv_is_named_with_the_command_that_creates_it(sandbox, folder, command):
    (folder / "Pulumi.yaml").write_text("name: test\nruntime: {name: python, options: {virtualenv: env}}\n")

    message = sandbox("pulumi", command, status=1).err

    assert str(folder / "env") in message
    assert "amlcompute-sandbox pulumi install" in message
    sandbox("pulumi", "install")


@pytest.mark.parametrize(
    ("runtime", "has_host", "is_fetched"), [("yaml", False, True), ("yaml", True, False), ("python", False, False)]
)
def test_the_yaml_host_is_fetched_only_for_a_yaml_project_and_an_engine_without_one(
    sandbox, tmp_path, folder, monkeypatch, runtime, has_host, is_fetched
):
    monkeypatch.setattr("amlcompute_sandbox.isolation.find_yaml_host", lambda notify: tmp_path / "pulumi-language-yaml")
    (folder / "Pulumi.yaml").write_text(f"name: test\nruntime: {runtime}\n")
    if has_host:
        (tmp_path / "bin" / "pulumi-language-yaml").touch(0o755)

    sandbox("pulumi", "up")

    assert any(folder.glob(".amlcompute-sandbox/pulumi/plugins/language-yaml-*")) == is_fetched


@pytest.mark.parametrize(
    ("runtime", "virtualenv"), [("{name: python, options: {virtualenv: env}}", "env"), ("python", ".venv")]
)
def test_the_stand_in_serves_the_version_of_azure_native_that_the_project_has(sandbox, folder, runtime, virtualenv):
    (folder / "Pulumi.yaml").write_text(f"name: test\nruntime: {runtime}\n")
    package = folder / virtualenv / "lib" / "python3.12" / "site-packages" / "pulumi_azure_native-3.99.0.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: pulumi_azure_native\nVersion: 3.99.0\n")

    sandbox("sh", "-c", 'test -x "$PULUMI_HOME/plugins/resource-azure-native-v3.99.0/pulumi-resource-azure-native"')


def test_a_login_in_stack_config_is_refused_before_anything_runs(sandbox, quickstart):
    (quickstart / "Pulumi.sandbox.yaml").write_text("config:\n  azure-native:clientSecret: hunter2\n")
    message = sandbox("touch", "ran", status=1).err
    assert "azure-native:clientSecret" in message
    assert "hunter2" not in message
    assert not (quickstart / "ran").exists()


def test_a_fault_affects_as_many_requests_as_asked(get):
    options = ["--fault", "503:get:workspaces/managed:2", "--fault", "403::workspaces/workspace:always"]
    answers = get(*[seed.MANAGED_WORKSPACE, seed.WORKSPACE] * 3, options=options)
    assert [status for status, _ in answers] == [503, 403, 503, 403, 200, 403]


def test_a_request_that_the_emulator_does_not_model_gets_a_501(get):
    ((status, body),) = get(f"{seed.WORKSPACE}/featuresets")
    assert status == 501
    assert body["error"]["code"] == "NotModelled"
    assert "featuresets" in body["error"]["message"]


@pytest.mark.parametrize(
    ("arguments", "status", "expected"),
    [
        ([], 2, ["`pulumi up`"]),
        (["no-such-program"], 1, ["'no-such-program'"]),
        (["--fault", "gremlin", "true"], 1, ["'gremlin'", "throttle"]),
        (["--fault", "500:::often", "true"], 1, ["'often'", "--fault", "`always`"]),
        (["--fault", "500:computes", "true"], 1, ["'computes'", "--fault", "500::computes"]),
        (["--share", "no-such-folder", "true"], 2, ["--share", "'no-such-folder'"]),
        (["--latency-seconds", "nan", "true"], 2, ["--latency-seconds", "'nan'"]),
        (["--fault", "500", "demo"], 2, ["`demo`", "options"]),
    ],
)
def test_a_wrong_call_is_explained(sandbox, arguments, status, expected):
    message = sandbox(*arguments, status=status).err.partition("error: ")[2]
    for text in expected:
        assert text in message


def test_a_sandbox_folder_that_cannot_be_created_is_named(sandbox, folder):
    (folder / ".amlcompute-sandbox").touch()
    assert ".amlcompute-sandbox" in sandbox("true", status=1).err


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"version": 1, "resou', "damaged"),
        ("[]", "damaged"),
        ('{"version": 1, "resources": {"/a": []}}', "/a"),
        ('{"version": 1, "computes": {"/a": {}}}', "damaged"),
        ('{"version": 1, "operations": {"a": {"due": "x"}}}', "damaged"),
        pytest.param("[" * 100_000, "damaged", id="deep"),
        ('{"version": 99, "new": 1}', "newer"),
    ],
)
def test_a_world_file_that_cannot_be_read_is_left_unchanged(sandbox, world_file, text, expected):
    world_file.write_text(text)
    message = sandbox("true", status=1).err
    assert world_file.name in message
    assert expected in message
    assert world_file.read_text() == text


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_keeps_the_earlier_world(sandbox, world_file):
    shutil.copy(Path(__file__).with_name("world-v1.json"), world_file)
    earlier = world_file.read_bytes()
    world_file.with_suffix(".draft").symlink_to("/dev/full")

    assert world_file.name in sandbox("true", status=1).err
    assert world_file.read_bytes() == earlier


def test_a_world_file_of_version_1_still_opens(get, world_file):
    """The fixture is what the quickstart left behind in release 0.1.0. Never regenerate it."""
    shutil.copy(Path(__file__).with_name("world-v1.json"), world_file)
    ((status, cluster),) = get(CLUSTER)
    assert status == 200
    assert cluster["properties"]["properties"]["scaleSettings"]["maxNodeCount"] == 4
    assert cluster["tags"]["amlcompute-owner"].startswith("1:")


def test_one_sandbox_runs_at_a_time_and_a_terminated_one_saves_its_world(sandbox, folder, world_file):
    script = "import time; print('started', flush=True); time.sleep(60)"
    with subprocess.Popen([COMMAND, "python", "-c", script], cwd=folder, stdout=subprocess.PIPE, text=True) as first:
        try:
            assert first.stdout.readline() == "started\n"
            assert "another sandbox" in sandbox("true", status=1).err
        finally:
            first.terminate()
    assert first.returncode == 128 + signal.SIGTERM
    assert seed.WORKSPACE.lower() in json.loads(world_file.read_text())["resources"]
