"""Previews from the real engine, which are made once for a test run and shared between xdist's workers.

Each worker serves its own copy of the emulator's world, so a test may change that without disturbing the others.
"""

import json
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from filelock import FileLock

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.azure import Azure
from amlcompute_sandbox.emulator.cloud import Cloud
from amlcompute_sandbox.emulator.server import Emulator
from amlcompute_sandbox.emulator.world import World
from amlcompute_sandbox.isolation import sandbox_environment
from support.attachable import ATTACHABLE, add_attachable
from support.outside import EmulatedOutside
from support.reporting import HOSTILE
from support.stack import DEPENDANT, Stack

SHARED = f"""
def node(name, **arguments):
    return cluster(name, **{{"vm_size": "Standard_D8ds_v5", **arguments}})

def train(container, **arguments):
    storage = {{"data": StorageAccess(LAKE, container=container)}}
    TrainingCluster("train", workspace_id=WORKSPACE, subnet_id=SUBNET, storage=storage, **arguments)

secret = pulumi.Output.secret
AKS = {ATTACHABLE["aks"]!r}
node("steady", min_nodes=1, max_nodes=2, subnet_id=SUBNET)
node("drifted")
node("vanished", max_nodes=1)
"""
BEFORE = """
train("datasets", vm_size="Standard_NC4as_T4_v3")
node("gone", max_nodes=3)
node("kept", max_nodes=1, opts=ResourceOptions(retain_on_delete=True))
node("tagged", max_nodes=1, tags={"team": "vision", "same": "x"})
node("badge", max_nodes=1, identity_ids=[IDENTITY])
node("locked", max_nodes=1, admin_username="op", admin_user_password="hunter2-old", description=secret("hunter2-text"))
node("ignored", max_nodes=1, opts=ResourceOptions(ignore_changes=["max_nodes"]))
AttachedCompute("aks", workspace_id=WORKSPACE, **AKS)
"""
AFTER = f"""
train("models", vm_size="Standard_NC24ads_A100_v4", min_nodes=1, max_nodes=8)
node("tagged", max_nodes=1, tags={{"team": {HOSTILE!r}, "same": "x", "a|`@b": "c"}}, description={HOSTILE!r})
node("badge", max_nodes=1)
node("locked", max_nodes=1, admin_username="op", admin_user_password="hunter2-new", description=secret("hunter2-text"))
node("ignored", max_nodes=1, opts=ResourceOptions(ignore_changes=["max_nodes"]))
node("legacy", max_nodes=6, adopt=True)
node("spot", vm_priority="lowpriority", max_nodes=5)
ComputeInstance("dev-box", workspace_id=WORKSPACE, vm_size="Standard_D8ds_v5")
WorkspaceQuota("cap", workspace_id=WORKSPACE, limits={{"standardEASv4Family": 32}})
ComputeIdentity({HOSTILE.replace("::", "")!r}, workspace_id=WORKSPACE, identity_name="wide",
                storage={{"all": StorageAccess(LAKE, write=True)}})
ComputeIdentity("narrow", workspace_id=WORKSPACE,
                storage={{"one": StorageAccess(LAKE, container="models", write=True), "all": StorageAccess(LAKE)}})
"""

KINDS_SHARED = """
D8 = "Standard_D8ds_v5"

def node(name, **arguments):
    return cluster(name, **{"vm_size": D8, "max_nodes": 1, **arguments})

def read(name, compute):
    AmlCompute.get(name, f"{WORKSPACE}/computes/{compute}")

def quota(name, **limits):
    WorkspaceQuota(name, workspace_id=WORKSPACE, limits=limits)

node("forced")
node("steady", vm_size="Standard_E16as_v4", max_nodes=3)
"""
KINDS_BEFORE = """
node("released")
node("swapped")
read("taken", "theirs")
ComputeInstance("old-box", workspace_id=WORKSPACE, vm_size=D8)
quota("lowered", standardEASv4Family=64)
quota("lifted", standardDDSv5Family=200)
"""
KINDS_AFTER = """
read("released", "released")
read("swapped", "released")
node("taken", compute_name="theirs", max_nodes=4, adopt=True)
quota("lowered", standardEASv4Family=32)
quota("too-high", standardNCSv3Family=6)
TrainingCluster("typo", workspace_id=WORKSPACE, vm_size=D8, subnet_id=f"{SUBNET}s",
                storage={"all": StorageAccess(LAKE)})
cluster("h100", vm_size="Standard_NC40ads_H100_v5")
cluster("k80", vm_size="Standard_NC6")
"""

GUARDED_SHARED = """
def node(name, **arguments):
    return cluster(name, **{"vm_size": "Standard_D8ds_v5", "max_nodes": 1, **arguments})

def moving(name, compute_name, **arguments):
    node(name, compute_name=compute_name, opts=ResourceOptions(delete_before_replace=False), **arguments)

def training(name, **access):
    storage = {"data": StorageAccess(LAKE, **access)}
    TrainingCluster(name, workspace_id=WORKSPACE, vm_size="Standard_D8ds_v5", max_nodes=1, storage=storage)
"""
GUARDED_BEFORE = """
node("nightly")
node("scoring")
node("unused")
node("kept", opts=ResourceOptions(retain_on_delete=True))
node("resized")
node("renamed", compute_name="old-name")
moving("moved", "small")
training("narrowed")
training("widened", container="models")
training("secret", container=pulumi.Output.secret("models"))
node("gains")
"""
GUARDED_AFTER = """
node("resized", vm_size="Standard_E16as_v4")
node("renamed", compute_name="new-name")
moving("moved", "large", vm_size="Standard_E16as_v4")
training("narrowed", container="models")
training("widened")
training("secret", container=pulumi.Output.secret("datasets"))
node("gains", identity_ids=[IDENTITY])
node("found", adopt=True, identity_type="SystemAssigned")
"""

SWAP_BEFORE = """
from pulumi_azure_native.machinelearningservices import Compute

for name in ("adopted", "imported", "read", "retained", "unrelated", "shared"):
    Compute(
        f"native-{name}", compute_name=name, location="eastus",
        resource_group_name=WORKSPACE.split("/")[4], workspace_name=WORKSPACE.split("/")[8],
        properties={
            "compute_type": "AmlCompute",
            "disable_local_auth": True,
            "properties": {
                "vm_size": "Standard_DS3_v2",
                "scale_settings": {"max_node_count": 4},
                "remote_login_port_public_access": "Disabled",
            },
        },
        opts=ResourceOptions(retain_on_delete=name == "retained"),
    )
"""
SWAP_AFTER = """
cluster("adopted", adopt=True)
cluster("imported", opts=ResourceOptions(import_=f"{WORKSPACE}/computes/imported"))
AmlCompute.get("read", f"{WORKSPACE}/computes/read")
cluster("retained", adopt=True)
"""
SWAP_SHARED = 'cluster("shared", adopt=True)'

NEW_WORKSPACE = """
from pulumi_azure_native import Provider
from pulumi_azure_native.machinelearningservices import Workspace
from pulumi_azure_native.resources import ResourceGroup

SIZE = "Standard_D8ds_v5"
group = ResourceGroup("group", location="eastus")
workspace = Workspace("own-region", resource_group_name=group.name, location="eastus")
TrainingCluster("misspelt", workspace_id=workspace.id, vm_size=SIZE + "5")
cluster("h100", workspace_id=workspace.id, vm_size="Standard_NC40ads_H100_v5")
AmlCompute("by-name", resource_group_name=group.name, workspace_name=workspace.name, vm_size=SIZE, max_nodes=2)

no_region = Workspace("no-region", resource_group_name=group.id.apply(lambda text: text.rpartition("/")[2]))
cluster("assumed", workspace_id=no_region.id, vm_size=SIZE + "5")

other = Provider("other", subscription_id="99999999-0000-0000-0000-000000000000")
far = Workspace("far", resource_group_name="far", location="eastus", opts=ResourceOptions(provider=other))
cluster("elsewhere", workspace_id=far.id, vm_size=SIZE)
"""

REVIEW_SHARED = """
cluster("open", vm_size="Standard_D8ds_v5", remote_login_port_public_access="Enabled",
        admin_username="op", admin_user_password="hunter2-Long")
cluster("private", vm_size="Standard_D8ds_v5", subnet_id=SUBNET, enable_node_public_ip=False)
cluster("ageing", vm_size="Standard_DS3_v2")
ComputeIdentity("reader", workspace_id=WORKSPACE, storage={"data": StorageAccess(LAKE)})
"""
REVIEW_AFTER = """
later = dependant("new-lake", LAKE).result
cluster("public", vm_size="Standard_D8ds_v5")
cluster("closed", vm_size="Standard_D8ds_v5", subnet_id=SUBNET, enable_node_public_ip=False)
TrainingCluster("train", workspace_id=WORKSPACE, vm_size="Standard_D8ds_v5", storage={"data": StorageAccess(later)})
ComputeIdentity("spare", workspace_id=WORKSPACE, storage={"data": StorageAccess(later, write=True)})
ComputeIdentity("admin", workspace_id=WORKSPACE, roles={"all": Grant(GROUP.rsplit("/", 2)[0], "Owner")})
"""


def make_story_previews(folder, environment, outside):
    """Deploy a stack, change Azure behind its back, and preview a program with every kind of action."""
    add_attachable(outside.azure.cloud.world)
    stack = Stack(folder, environment).write(SHARED, BEFORE)
    stack.run("up", "--yes", "--skip-preview")
    unchanged = stack.preview()

    outside.make("legacy", size="Standard_D8ds_v5", max_nodes=2)
    outside.set_max_nodes("drifted", 2)
    outside.set_max_nodes("ignored", 3)
    outside.delete("vanished")
    outside.run_jobs("train", "epoch-1", "epoch-2")
    outside.run_jobs("badge", "@everyone")
    outside.run_jobs("steady", "unaffected")
    stack.write(SHARED, AFTER)
    return {
        "unchanged": unchanged,
        "changed": stack.preview("--show-sames", "--refresh"),
        "detailed": stack.preview("--show-sames", "--refresh", "--show-secrets", "--show-replacement-steps"),
    }


def make_kinds_previews(folder, environment, outside):
    """Preview instances, quotas, components and `.get`, in a program that has four preflight errors."""
    outside.make("theirs", size="Standard_D8ds_v5")
    stack = Stack(folder, environment, name="other").write(KINDS_SHARED, KINDS_BEFORE)
    stack.run("up", "--yes", "--skip-preview")
    outside.run_jobs("swapped", "running")
    outside.queue_jobs("forced", "queued")
    stack.write(KINDS_SHARED, KINDS_AFTER)
    return {
        "warned": stack.preview("--show-sames", "--replace", stack.urn("forced"), AMLCOMPUTE_PREFLIGHT="warn"),
        "failed": stack.preview("--show-sames", "--refresh", fails=True),
    }


def make_guarded_previews(folder, environment, outside):
    """Preview every way to delete a cluster or take its access, while jobs, schedules and deployments use them."""
    stack = Stack(folder, environment).write(GUARDED_SHARED, GUARDED_BEFORE)
    stack.run("up", "--yes", "--skip-preview")
    outside.add_schedule("nightly-run", "nightly")
    outside.add_batch_deployment("score", "blue", "scoring")
    outside.add_batch_deployment("score", "pipeline", "unused", pipeline=True)
    for name in ("kept", "resized", "small"):
        outside.add_schedule(f"on-{name}", name)
    outside.add_schedule("paused", "old-name", enabled=False)
    outside.set_image_build_compute("old-name")
    identity = {"type": "UserAssigned", "userAssignedIdentities": {seed.IDENTITY: {}}}
    outside.make("found", size="Standard_D8ds_v5", identity=identity)
    for name in ("kept", "small", "narrowed", "widened", "secret", "gains", "found"):
        outside.run_jobs(name, f"job-on-{name}")
    stack.write(GUARDED_SHARED, GUARDED_AFTER)
    previews = {
        "changed": stack.preview("--show-sames", "--refresh"),
        "detailed": stack.preview("--show-sames", "--show-replacement-steps", "--refresh"),
        "no_sames": stack.preview(),
    }

    outside.add_schedule("paused", "old-name")
    previews["refused"] = stack.preview("--show-sames", fails=True)
    outside.add_schedule("paused", "old-name", enabled=False)

    # The new cluster is created, and the old one refuses to go.
    stack.write(GUARDED_SHARED, GUARDED_BEFORE.replace('"small"', '"larger"'))
    stack.failing_up()
    previews["pending_unlisted"] = stack.preview("--show-sames")
    previews["pending_in_steps"] = stack.preview("--show-sames", "--show-replacement-steps")
    previews["pending"] = stack.preview("--show-sames", "--refresh")
    previews["pending_forced"] = stack.preview("--show-sames", "--refresh", "--config", "amlcompute:whenBusy=force")
    return previews


def make_swap_previews(folder, environment, outside):
    """Preview a program that drops azure-native's `Compute` resources, and declares their clusters with ours."""
    stack = Stack(folder, environment).write(SWAP_BEFORE)
    stack.run("up", "--yes", "--skip-preview")
    # Without this consent, the provider itself refuses each adoption.
    take = {"AMLCOMPUTE_TAKE": "adopted,imported,retained,shared"}
    stack.write(SWAP_BEFORE, SWAP_SHARED).run("up", "--yes", "--skip-preview", **take)
    return {"swapped": stack.write(SWAP_AFTER, SWAP_SHARED).preview("--show-sames", **take)}


def make_new_workspace_previews(folder, environment, outside):
    """Try to deploy, and then preview, a program that creates its workspaces and has two preflight errors."""
    stack = Stack(folder, environment).write(NEW_WORKSPACE)
    previews = {"refused_up": stack.run("up", "--yes", fails=True)}
    assert stack.resources == {}
    return {**previews, "first": stack.preview("--show-sames", AMLCOMPUTE_PREFLIGHT="warn")}


def make_review_previews(folder, environment, outside):
    """Preview risky values, wide roles and scopes that are not known yet, after a grant was deleted outside."""
    stack = Stack(folder, environment).write(REVIEW_SHARED)
    stack.run("up", "--yes", "--skip-preview")
    unchanged = stack.preview("--show-sames", "--refresh")
    grant_id = stack.resources["reader-grant-data"]["id"]
    del outside.azure.cloud.world.resources[grant_id.lower()]
    stack.write(DEPENDANT, REVIEW_SHARED, REVIEW_AFTER)
    return {"unchanged": unchanged, "changed": stack.preview("--show-sames", "--refresh")}


@contextmanager
def serve(world, home, engine):
    """Yield an emulated Azure, and the environment variables that lead to it."""
    with Emulator(Azure(Cloud(world, provisioning_seconds=0.05, rate_limits=False))) as emulator:
        yield emulator.azure, sandbox_environment(home, emulator, engine)


@contextmanager
def share_previews(make_previews, config, tmp_path_factory, engine):
    """Yield the text of each preview by name, with `azure` and `environment`. Only the first worker runs Pulumi."""
    run_folder = tmp_path_factory.getbasetemp()
    if hasattr(config, "workerinput"):
        run_folder = run_folder.parent
    previews_file = run_folder / f"{make_previews.__name__}.json"
    world_file = run_folder / f"{make_previews.__name__}-world.json"
    folder = tmp_path_factory.mktemp("report")

    with FileLock(f"{previews_file}.lock"):
        if not previews_file.exists():
            with serve(seed.seeded_world(), folder / "home", engine) as (azure, environment):
                previews = make_previews(folder / "project", environment, EmulatedOutside(azure))
                world_file.write_text(azure.cloud.world.dumps())
            previews_file.write_text(json.dumps({name: each.stdout for name, each in previews.items()}))

    with serve(World.load(world_file), folder / "home", engine) as (azure, environment):
        yield SimpleNamespace(azure=azure, environment=environment, **json.loads(previews_file.read_text()))


@pytest.fixture(scope="session")
def story(pytestconfig, tmp_path_factory, engine):
    with share_previews(make_story_previews, pytestconfig, tmp_path_factory, engine) as shared:
        yield shared


@pytest.fixture(scope="session")
def kinds(pytestconfig, tmp_path_factory, engine):
    with share_previews(make_kinds_previews, pytestconfig, tmp_path_factory, engine) as shared:
        yield shared


@pytest.fixture(scope="session")
def guarded(pytestconfig, tmp_path_factory, engine):
    with share_previews(make_guarded_previews, pytestconfig, tmp_path_factory, engine) as shared:
        yield shared


@pytest.fixture(scope="session")
def review(pytestconfig, tmp_path_factory, engine):
    with share_previews(make_review_previews, pytestconfig, tmp_path_factory, engine) as shared:
        yield shared


@pytest.fixture(scope="session")
def swap(pytestconfig, tmp_path_factory, engine):
    with share_previews(make_swap_previews, pytestconfig, tmp_path_factory, engine) as shared:
        yield shared


@pytest.fixture(scope="session")
def new(pytestconfig, tmp_path_factory, engine):
    with share_previews(make_new_workspace_previews, pytestconfig, tmp_path_factory, engine) as shared:
        yield shared
