"""Finding and reading config.json."""

import json

import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute import AmlComputeError, Workspace
from pulumi_amlcompute.user_files import FileError
from support.shared import SHARED, needs_shared

CONFIG = {"subscription_id": seed.SUBSCRIPTION, "resource_group": "sandbox", "workspace_name": "workspace"}
TEXT = json.dumps(CONFIG, indent=2)


@needs_shared
def test_a_users_file():
    found = Workspace.from_config(SHARED / "user-files" / "workspace-config.json")
    assert "/resourceGroups/example-azure-ml/" in found.id
    assert found.id.endswith("/workspaces/example-azure-ml-workspace")


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        f"// ours\n{TEXT}".encode(),
        json.dumps({**CONFIG, "resource_group": " sandbox ", "location": "eastus"}).encode(),
        json.dumps({key.title(): value for key, value in CONFIG.items()}).encode(),
        json.dumps({"Id": None, "Scope": seed.WORKSPACE}).encode(),
        json.dumps({"Scope": f"{seed.WORKSPACE}/projects/old"}).encode(),
    ],
)
def test_each_way_of_saving_it_names_the_same_workspace(tmp_path, content):
    (tmp_path / "config.json").write_bytes(content)
    assert Workspace.from_config(tmp_path).id == seed.WORKSPACE


def test_the_search_goes_upwards_in_azureml_cores_order(tmp_path, monkeypatch):
    order = [
        "a/.azureml/config.json",
        ".azureml/config.json",
        "a/b/.azureml/project.json",
        "aml_config/config.json",
        "a/b/config.json",
        "config.json",
        "a/b/project.json",
    ]
    for rank, path in enumerate(order):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(json.dumps({**CONFIG, "workspace_name": f"w{rank}"}))
    monkeypatch.chdir(tmp_path / "a" / "b")
    for rank, path in enumerate(order):
        assert Workspace.from_config().id.endswith(f"/w{rank}")
        (tmp_path / path).unlink()
    with pytest.raises(AmlComputeError, match=r"^\[config-not-found\]"):
        Workspace.from_config()


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (json.dumps({**CONFIG, "Workspace_Name": "other"}), ""),
        ("", ""),
        ("[]", ""),
        (TEXT[:-20], ""),
        ('{"resource_group": "a"}', "subscription_id, workspace_name"),
        (json.dumps({**CONFIG, "subscription_id": "<SUBSCRIPTION_ID>"}), "subscription_id"),
        (json.dumps({**CONFIG, "workspace_name": "a/../b"}), "workspace_name"),
        (json.dumps({**CONFIG, "resource_group": 7}), "resource_group"),
        (json.dumps({"Scope": seed.STORAGE}), "Scope"),
    ],
)
def test_a_bad_file_is_named_with_the_keys_at_fault(tmp_path, text, keys):
    (tmp_path / "config.json").write_text(text)
    with pytest.raises(FileError) as raised:
        Workspace.from_config(tmp_path)
    diagnostic = raised.value.diagnostic
    assert diagnostic.subjects[0].endswith("config.json")
    assert keys in diagnostic.cause
    assert diagnostic.code
    assert diagnostic.remedy


def test_a_mistyped_path_does_not_fall_back_on_a_file_above_it(tmp_path):
    (tmp_path / "config.json").write_text(TEXT)
    with pytest.raises(FileError, match=r"prod\.json"):
        Workspace.from_config(tmp_path / "prod.json")
