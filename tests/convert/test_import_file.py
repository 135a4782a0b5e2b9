"""`amlcompute export --import-file` puts computes into a stack, and the first `pulumi up` adopts them."""

import json
import re
import shlex
import subprocess
from dataclasses import replace

import pytest
import yaml
from pulumi.output import UNKNOWN

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.convert.export import export_import_file
from pulumi_amlcompute.host.keys import OTHER_MANAGERS
from pulumi_amlcompute.lifecycle.session import Session
from pulumi_amlcompute.model import ids
from pulumi_amlcompute.model.owner_tag import OWNER_TAG_NAME, OwnerTag
from pulumi_amlcompute.model.settings import Settings
from pulumi_amlcompute.workspace.connection import Connection
from support.attachable import ATTACHABLE, add_attachable
from support.convertible import CLUSTERS, INSTANCES, make_every_kind_unowned, make_unowned
from support.driver import Driver, refused
from support.outside import writes
from support.stack import Stack, changed_inputs, codes_in

EVERY_KIND = [
    pytest.param(name, kind, arguments, id=name)
    for kind, computes in {"AmlCompute": CLUSTERS, "ComputeInstance": INSTANCES, "AttachedCompute": ATTACHABLE}.items()
    for name, arguments in computes.items()
]


def amlcompute(environment, *arguments, **options):
    return subprocess.run(["amlcompute", *arguments], env=environment, capture_output=True, text=True, **options)


def export(bench):
    connection = Connection(bench.gpu.arm, ids.parse(seed.WORKSPACE, ids.WORKSPACE))
    session = Session(connection.arm, Settings())
    return export_import_file(session, connection.list_computes(), connection.id, connection.get_workspace())


def import_into(driver, text):
    """Store the file's only entry, as `pulumi import` does."""
    (entry,) = json.loads(text)["resources"]
    driver.id, driver.inputs, driver.outputs = entry["id"], entry["inputs"], entry["outputs"]
    return driver


def imported(bench, name="gpu", kind="AmlCompute", **arguments):
    make_unowned(bench.azure, bench.clock, name, kind, **arguments)
    return import_into(bench.driver(name, kind), export(bench)[0])


def test_every_kind_is_imported_by_the_printed_command_and_adopted_by_one_update(tmp_path, environment, azure, outside):
    make_every_kind_unowned(azure, outside.arm.clock)
    Driver(azure, outside.arm.clock, "owned", stack="other").up()
    names = {*CLUSTERS, *INSTANCES, *ATTACHABLE}
    requests = len(azure.arm_requests)
    stack = Stack(tmp_path / "project", environment)
    arguments = ["export", "--workspace-id", seed.WORKSPACE, "--secrets-to-stack", "sandbox"]

    result = amlcompute(environment, *arguments, "--import-file", "my import.json", cwd=stack.folder, check=True)
    (command,) = re.findall(r"^ +pulumi (import .*)", result.stderr, re.MULTILINE)
    assert "warning" not in stack.run(*shlex.split(command), "--yes", "--skip-preview").output
    assert codes_in(stack.refresh("--expect-no-changes")) == set()

    assert stack.resources.keys() == yaml.safe_load(result.stdout)["resources"].keys() == names
    assert all(resource["protect"] for resource in stack.resources.values())
    file_text = (stack.folder / "my import.json").read_text()
    assert not re.search("hunter2|swordfish", file_text + result.stdout + result.stderr + stack.checkpoint.read_text())

    program = amlcompute(environment, *arguments, cwd=stack.folder, check=True).stdout
    (stack.folder / "__main__.py").write_text(re.sub(r'import_=f".*?",', "", program), encoding="utf-8")
    stack.run("config", "set", "--secret", "ssh-adminUserPassword", "hunter2")
    preview = stack.preview()
    assert preview.operations == dict.fromkeys(names, "update")
    report = amlcompute(environment, "report", "-", "--output", "json", input=preview.stdout, check=True).stdout
    assert {each["code"] for each in json.loads(report)["findings"] if each["level"] in ("warning", "error")} == {
        "adopting"
    }
    stack.deploy()

    assert sorted(writes(azure, requests)) == sorted(("PUT", name) for name in CLUSTERS)
    assert not re.search("hunter2|swordfish", stack.checkpoint.read_text())


def test_the_printed_yaml_declares_the_imported_computes(tmp_path, environment, azure, outside):
    make_every_kind_unowned(azure, outside.arm.clock)
    make_unowned(azure, outside.arm.clock, "pulumi", tags={"cost_centre": "1e3", "a$b": "${x} $$"})
    requests = len(azure.arm_requests)
    stack = Stack(tmp_path / "project", environment).write_yaml()
    arguments = ["--workspace-id", seed.WORKSPACE, "--secrets-to-stack=sandbox", "--import-file=import.json"]

    declarations = amlcompute(environment, "export", *arguments, cwd=stack.folder, check=True).stdout
    stack.run("import", "--file=import.json", "--generate-code=false", "--yes")
    stack.run("config", "set", "--secret", "ssh-adminUserPassword", "hunter2")
    with (stack.folder / "Pulumi.yaml").open("a") as project:
        project.write(declarations)
    before = {name: resource["inputs"] for name, resource in stack.resources.items()}
    stack.deploy()

    changed = {name: changed_inputs(before[name], each["inputs"]).keys() for name, each in stack.resources.items()}
    assert {name: keys for name, keys in changed.items() if keys} == {
        "box": {"setup_scripts"},
        "ssh": {"admin_user_password"},
    }
    assert sorted(writes(azure, requests)) == sorted(("PUT", name) for name in [*CLUSTERS, "pulumi"])
    assert not re.search("hunter2|swordfish", stack.checkpoint.read_text())


@pytest.mark.parametrize(("name", "kind", "arguments"), EVERY_KIND)
def test_the_first_update_leaves_the_state_of_an_adoption(bench, name, kind, arguments):
    add_attachable(bench.world)
    driver = imported(bench, name, kind, **arguments)
    adopter = bench.driver(name, kind)

    assert driver.converge(**arguments, adopt=True) == "update"
    adopter.converge(**arguments, adopt=True)

    assert driver.stored.is_adopted
    ours, expected = driver.stored, adopter.stored
    assert (ours.meta, ours.server_overrides) == (expected.meta, expected.server_overrides)
    for argument, declaration in driver.lifecycle.spec.arguments().items():
        assert declaration.same(ours.values.get(argument), expected.values.get(argument)), argument


@pytest.mark.parametrize(
    ("kind", "declared", "code"),
    [
        ("AmlCompute", {"description": "ours", "vm_size": "Standard_DS2_v2"}, "adoption-mismatch"),
        ("AmlCompute", {}, "adoption-mismatch"),
        ("AmlCompute", {"description": "ours", "compute_name": "other"}, "import-id-mismatch"),
        ("ComputeInstance", {"description": "ours", "vm_size": "Standard_DS2_v2"}, "adoption-mismatch"),
    ],
)
def test_a_program_that_differs_is_refused_and_replaces_nothing(bench, kind, declared, code):
    driver = imported(bench, "gpu", kind, description="ours")
    requests = len(bench.azure.arm_requests)

    with refused(code):
        driver.up(**declared)

    assert writes(bench.azure, requests) == []


def test_the_first_update_makes_a_change_that_the_program_spells_out_and_keeps_other_tags(bench):
    gpu = imported(bench, max_nodes=2, tags={"team": "vision"})

    assert gpu.converge(max_nodes=3) == "update"

    live = bench.outside.get("gpu")
    assert live["properties"]["properties"]["scaleSettings"]["maxNodeCount"] == 3
    assert live["tags"].keys() == {"team", OWNER_TAG_NAME}
    assert OwnerTag.from_tags(live["tags"]).adopted


@pytest.mark.parametrize("argument", ["workspace_id", "vm_size", "subnet_id", "identity_ids", "tags"])
def test_an_unknown_value_previews_no_replacement(bench, argument):
    assert imported(bench).preview(**{argument: UNKNOWN}) == "update"


@pytest.mark.parametrize("command", ["up", "refresh", "destroy"])
def test_a_second_stack_that_imports_the_same_file_leaves_the_cluster_to_the_first(bench, command):
    make_unowned(bench.azure, bench.clock, "gpu")
    text, _ = export(bench)
    first, second = (import_into(bench.driver(stack=stack), text) for stack in ("dev", "prod"))
    first.up()
    requests = len(bench.azure.arm_requests)

    if command == "up":
        with refused("not-ours"):
            second.up()
    else:
        getattr(second, command)()
        assert (second.outputs, second.codes) == (None, ["left-in-place"])

    assert writes(bench.azure, requests) == []


def test_a_compute_that_azure_native_manages_in_the_same_stack_is_refused(bench):
    gpu = imported(bench)

    with refused("deleted-by-other-provider"):
        gpu.up(**{OTHER_MANAGERS: {gpu.id: "urn:native"}})


def test_an_update_that_was_interrupted_after_its_write_is_finished(bench):
    gpu = imported(bench)
    before = gpu.inputs, gpu.outputs
    gpu.up()
    gpu.inputs, gpu.outputs = before

    assert gpu.converge() == "update"


def test_a_cluster_that_has_failed_or_gone_since_the_import_is_not_created_again(bench):
    gpu = imported(bench)

    bench.outside.fail("gpu")
    with refused("cannot-adopt-failed"):
        gpu.up()
    bench.world.computes.clear()
    with refused("compute-gone"):
        gpu.up()


@pytest.mark.parametrize("is_declared", [False, True])
def test_an_imported_instance_is_deleted_only_by_force(bench, is_declared):
    box = imported(bench, "box", "ComputeInstance")
    if is_declared:
        box.up()

    with refused("disk-kept"):
        box.destroy()
    box.settings = replace(box.settings, force=frozenset({"box"}))
    box.destroy()

    assert bench.outside.names() == set()


def test_a_destroy_straight_after_the_import_keeps_a_busy_cluster(bench):
    gpu = imported(bench)
    bench.outside.run_jobs("gpu", "a-long-job")

    with refused("jobs-running", "a-long-job"):
        gpu.destroy()


def test_text_that_looks_like_a_credential_reaches_neither_the_file_nor_refreshed_state(bench):
    arguments = {"description": "password = hunter2", "tags": {"HF_TOKEN": "swordfish", "team": "vision"}}
    gpu = imported(bench, **arguments)
    text, program = export(bench)

    gpu.refresh()

    assert not re.search("hunter2|swordfish", f"{text}{program.text}{gpu.inputs}{gpu.outputs}{gpu.said}")
    assert program.secrets == {"gpu-description": "password = hunter2", "gpu-tag-HF_TOKEN": "swordfish"}
    assert yaml.safe_load(program.text)["config"].keys() == program.secrets.keys()
    assert gpu.converge(**arguments) == "update"


def test_the_yaml_has_camel_case_arguments_and_keeps_the_users_text_as_text(bench):
    tags = {"cost_centre": "1e3", "a$b": "${secret}", "fn::readFile": "notes.txt"}
    make_unowned(bench.azure, bench.clock, "pulumi", max_nodes=8, tags=tags)

    text = export(bench)[1].text

    assert '"1e3"' in text
    assert yaml.safe_load(text)["resources"] == {
        "pulumi_": {
            "name": "pulumi",
            "type": "amlcompute:index:AmlCompute",
            "properties": {
                "workspaceId": seed.WORKSPACE,
                "vmSize": "STANDARD_DS3_V2",
                "maxNodes": 8,
                "tags": {"cost_centre": "1e3", "a$$b": "$${secret}"},
            },
            "options": {"protect": True},
        }
    }


def test_the_command_can_be_repeated_but_overwrites_no_file(tmp_path, environment, outside):
    outside.make("gpu")
    (tmp_path / "mine.json").write_text("mine")

    def write(name):
        return amlcompute(environment, "export", "--workspace-id", seed.WORKSPACE, "--import-file", tmp_path / name)

    assert [write("new.json").returncode, write("new.json").returncode] == [0, 0]
    for result in map(write, ["mine.json", "missing/new.json"]):
        assert (result.returncode, result.stdout, codes_in(result.stderr)) == (1, "", {"file-not-written"})
    assert (tmp_path / "mine.json").read_text() == "mine"


def test_an_imported_cluster_that_azure_native_is_about_to_delete_is_refused(tmp_path, environment, outside):
    stack = Stack(tmp_path / "project", environment).write("""
        from pulumi_azure_native import machinelearningservices as ml

        properties = {"vm_size": "Standard_DS3_v2", "scale_settings": {"max_node_count": 4}}
        ml.Compute("native", compute_name="gpu", resource_group_name="sandbox", workspace_name="workspace",
                   location="eastus", properties={"compute_type": "AmlCompute", "properties": properties})
    """)
    stack.run("up", "--yes", "--skip-preview")
    amlcompute(environment, "export", "--workspace-id", seed.WORKSPACE, "--import-file=import.json", cwd=stack.folder)
    stack.run("import", "--file=import.json", "--generate-code=false", "--yes", "--skip-preview")
    stack.write('cluster("gpu", disable_local_auth=False, remote_login_port_public_access="Enabled")')

    assert "deleted-by-other-provider" in codes_in(stack.failing_up())
    assert outside.names() == {"gpu"}
