"""`Sandbox`: config, the changes that it reports, and its answers to mistakes."""

import json

import pytest
import yaml

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.errors import SandboxError
from amlcompute_sandbox.testing import Sandbox, config_files
from amlcompute_sandbox.testing.results import find_changes, find_codes

PROGRAM = f"""\
import pulumi
from pulumi_amlcompute import AmlCompute

for name, arguments in pulumi.Config().require_object("clusters").items():
    AmlCompute(name, workspace_id={seed.WORKSPACE!r}, **arguments)
pulumi.export("stack", pulumi.get_stack())
pulumi.export("switch", pulumi.Config().require_secret("switch"))
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "Pulumi.yaml").write_text("name: mine\nruntime: python\nstackConfigDir: stacks\n")
    (tmp_path / "__main__.py").write_text(PROGRAM)
    (tmp_path / "stacks").mkdir()
    return tmp_path


def test_a_stack_has_its_own_config_and_a_variable_can_force_a_replacement(project, engine, monkeypatch):
    (project / "stacks" / "Pulumi.dev.yaml").write_text("config:\n  mine:switch: on\n")
    with Sandbox(project, stack="dev") as sandbox:
        sandbox.config["clusters"] = {"cpu": {"vm_size": "Standard_DS3_v2"}}
        sandbox.up("--skip-preview")
        assert sandbox.outputs() == {"stack": "dev", "switch": "on"}

        sandbox.edit_cluster(cluster="cpu", max_nodes=7)
        sandbox.set_schedule("cpu", "nightly", enabled=False)
        sandbox.set_running_jobs("cpu", "job")
        sandbox.config["clusters"]["cpu"]["vm_size"] = "Standard_DS2_v2"
        with pytest.raises(SandboxError, match="jobs-running"):
            sandbox.up()
        monkeypatch.setenv("AMLCOMPUTE_FORCE", "cpu")
        assert sandbox.up("--skip-preview").changes == {"replace": ["cpu"]}

        sandbox.config["azure-native:clientSecret"] = "secret"
        with pytest.raises(SandboxError, match="azure-native:clientSecret"):
            sandbox.preview()
    with pytest.raises(SandboxError, match="with Sandbox"):
        sandbox.outputs()


def test_a_login_in_the_stack_file_is_refused_at_the_start(project, engine):
    (project / "stacks" / "Pulumi.prod.yaml").write_text("config:\n  azure-native:clientSecret: secret\n")

    with pytest.raises(SandboxError, match="azure-native:clientSecret"), Sandbox(project, stack="prod"):
        pass


def test_a_folder_that_is_not_in_a_project_is_refused(project):
    with pytest.raises(SandboxError, match="misspelt"):
        Sandbox(project / "misspelt")


@pytest.mark.parametrize(
    ("project_name", "setting", "stack_file"),
    [
        ("Pulumi.yaml", "", "Pulumi.dev.yaml"),
        ("Pulumi.yml", "", "Pulumi.dev.yml"),
        ("Pulumi.json", "", "Pulumi.dev.json"),
        ("Pulumi.yaml", "stackConfigDir", "stacks/Pulumi.dev.yaml"),
        ("Pulumi.yaml", "config", "stacks/Pulumi.dev.yaml"),
    ],
)
def test_config_comes_from_the_stack_file_that_pulumi_would_read(tmp_path, project_name, setting, stack_file):
    project_file = tmp_path / project_name
    project_file.write_text(json.dumps({setting: "stacks"} if setting else {}))
    (tmp_path / "stacks").mkdir()
    for name in ("Pulumi.dev.json", "Pulumi.dev.yaml", "Pulumi.dev.yml", "stacks/Pulumi.dev.yaml"):
        (tmp_path / name).write_text(json.dumps({"config": {"source": name}}))

    text = config_files.read_stack_config(project_file, "dev")

    assert yaml.safe_load(text) == {"config": {"source": stack_file}}


def test_config_overrides_and_removes_keys_in_either_spelling():
    text = "encryptionsalt: salt\nconfig:\n  a: 1\n  mine:b: 2\n  mine:c: 3\n  other:a: 4\n"

    merged = config_files.with_config(text, "mine", {"mine:a": [5], "b": None})

    assert yaml.safe_load(merged) == {"encryptionsalt": "salt", "config": {"mine:a": [5], "mine:c": 3, "other:a": 4}}


def test_changes_leave_out_failed_steps_components_and_the_preview_of_an_update():
    def event(kind, name, op="create", custom=True, planning=False):
        step = {"op": op, "urn": f"urn:pulumi:s::p::a:b:C::{name}", "type": "a:b:C", "new": {"custom": custom}}
        return {kind: {"metadata": step, "planning": planning}}

    events = [
        event("resourcePreEvent", "planned", planning=True),
        event("resourcePreEvent", "component", custom=False),
        event("resourcePreEvent", "unchanged", op="same"),
        event("resourcePreEvent", "made"),
        event("resourcePreEvent", "failed"),
        event("resOpFailedEvent", "failed"),
    ]

    assert find_changes(events, is_preview=False) == {"create": ["made"]}
    assert find_changes(events, is_preview=True) == {"create": ["planned"]}


def test_codes_leave_out_the_other_words_in_brackets():
    assert find_codes("[no-quota] [would-fail] The key [secret] is [unknown] here.") == {"no-quota"}
