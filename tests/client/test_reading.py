"""The client's calls that read from Azure."""

from datetime import date

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute import AmlComputeError, Workspace
from pulumi_amlcompute.model.azure.computes import LiveCompute
from pulumi_amlcompute.workspace import Compute, NotFound
from support.attachable import ATTACHABLE, add_attachable
from support.capacity import set_limit, use_recorded_capacity
from support.shared import SHARED, exchanges, needs_shared

A100, A100_FAMILY = "Standard_NC24ads_A100_v4", "standardNCADSA100v4Family"


def names(results):
    return [getattr(each, "name", None) or each.id for each in results]


def size(workspace, name):
    return next(each for each in workspace.sizes() if each.name == name)


def test_computes_of_every_kind_come_from_every_page(bench, workspace, box):
    add_attachable(bench.world)
    bench.driver("aks", "AttachedCompute").up(**ATTACHABLE["aks"])
    bench.gpu.up(max_nodes=3, identity_ids=[seed.IDENTITY], tags={"team": "vision"})
    bench.azure.cloud.page_size = 1

    aks, instance, gpu = workspace.computes()

    assert (aks.type, aks.namespace, aks.vm_size) == ("Kubernetes", "training", None)
    assert (instance.type, instance.status.state, instance.max_nodes) == ("ComputeInstance", "Running", None)
    assert (gpu.max_nodes, gpu.identity_ids, gpu.tags["team"]) == (3, (seed.IDENTITY,), "vision")
    assert workspace.compute("GPU") == gpu


def test_an_unknown_name_suggests_the_nearest_and_a_missing_workspace_is_no_missing_compute(bench, workspace):
    bench.outside.make("gpu-a100")
    with pytest.raises(NotFound, match=r"\[compute-not-found\].*'gpu-a10'.*'gpu-a100'"):
        workspace.compute("gpu-a10")
    bench.azure.faults.append(Fault("403", path="computes$"))
    with pytest.raises(NotFound, match="`amlcompute list`"):
        workspace.compute("gpu-a10")

    elsewhere = Workspace(f"{seed.WORKSPACE}x")
    for call in (elsewhere.computes, elsewhere.sizes, lambda: elsewhere.compute("gpu")):
        with pytest.raises(AmlComputeError, match=r"\[workspace-missing\].*'workspacex'") as raised:
            call()
        assert not isinstance(raised.value, NotFound)


def test_a_status_is_fresh_and_holds_failures_and_notices(bench, workspace):
    bench.gpu.up()
    assert workspace.status("gpu").current_nodes == 0

    bench.outside.run_jobs("gpu", "one", "two")
    bench.outside.record("gpu")["notices"] = [{"error": {"code": "DiskFull", "message": "No space."}}]
    status = workspace.status("gpu")
    assert (status.current_nodes, status.node_counts["running"], status.errors) == (2, 2, ("DiskFull: No space.",))

    bench.outside.fail("gpu")
    status = workspace.status("gpu")
    assert (status.state, status.current_nodes, status.errors) == ("Failed", None, ("Broken: The nodes cannot start.",))


def test_nodes_come_from_every_page_and_only_from_a_cluster(bench, workspace, box):
    bench.gpu.up()
    bench.outside.run_jobs("gpu", "a", "b", "c")
    bench.azure.cloud.page_size = 2
    assert [(node.state, node.run_id) for node in workspace.nodes("gpu")] == [("running", run) for run in "abc"]
    with pytest.raises(AmlComputeError, match=r"\[wrong-compute-type\].*dev-box.*ComputeInstance"):
        workspace.nodes("dev-box")


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, "abc"),
        ({"status": "queued"}, "ac"),
        ({"type": "azureml.ScriptRun"}, "a"),
        ({"tags": "team"}, "ab"),
        ({"tags": {"team": "vision"}}, "a"),
        ({"properties": {"commit": None}}, "b"),
        ({"status": "Queued", "properties": {"commit": "1"}}, ""),
    ],
)
def test_runs_are_filtered_across_pages(bench, workspace, filters, expected):
    bench.gpu.up()
    bench.outside.queue_jobs("gpu", "a", runType="azureml.scriptrun", tags={"team": "vision"})
    bench.outside.queue_jobs("gpu", "ended", status="Completed", tags={"team": "vision"})
    bench.outside.queue_jobs("gpu", "b", status="Running", tags={"team": "speech"}, properties={"commit": "1"})
    bench.outside.queue_jobs("gpu", "c")
    bench.azure.cloud.page_size = 1
    assert names(workspace.runs("gpu", **filters)) == list(expected)


def test_no_result_holds_a_secret(bench, workspace):
    add_attachable(bench.world)
    for name, arguments in ATTACHABLE.items():
        bench.driver(name, "AttachedCompute").up(**arguments)
    bench.driver("dev-box", "ComputeInstance").up(setup_scripts={"startup": {"path": "a", "arguments": "hunter2"}})
    bench.gpu.up(admin_username="admin", admin_user_password="hunter2")
    links = {
        "git": "https://me:hunter2@example.com/repo.git",
        "log": "https://a.example.com/log?sv=1&sig=hunter2%3D&se=2",
        "data": "abfss://datasets@lake.example.com/a@b",
    }
    bench.outside.queue_jobs("gpu", "run", properties=links, tags=links)
    echoed = bench.outside.get("vm")
    echoed["properties"]["properties"]["administratorAccount"] = {"password": "hunter2"}

    (run,) = workspace.runs("gpu")
    results = [run, *workspace.computes(), Compute.from_live(LiveCompute(echoed))]

    assert "hunter2" in str(bench.outside.get("dev-box"))
    assert "hunter2" not in "".join(each.model_dump_json() + repr(each) for each in results)
    assert run.properties == {
        "git": "https://[secret]@example.com/repo.git",
        "log": "https://a.example.com/log?sv=1&sig=[secret]&se=2",
        "data": links["data"],
    }


def test_every_result_loads_again_from_its_json(bench, workspace):
    schedule = {"action": "start", "frequency": "week", "hours": [8], "minutes": [0], "week_days": ["monday"]}
    bench.driver("dev-box", "ComputeInstance").up(schedules=[schedule])
    bench.gpu.up(identity_ids=[seed.IDENTITY])
    bench.outside.run_jobs("gpu", "run")
    results = [workspace.status("gpu"), *workspace.computes(), *workspace.nodes("gpu"), *workspace.runs("gpu")]
    results += [*workspace.sizes(), *workspace.usages(), *workspace.quotas()]

    assert len(set(map(type, results))) == 7
    assert [type(each).model_validate_json(each.model_dump_json()) for each in results] == results


def test_one_compute_of_an_odd_form_hides_no_other(bench, workspace, box):
    bench.gpu.up()
    box["settings"]["idleTimeBeforeShutdown"] = "soon"
    odd, gpu = workspace.computes()
    assert "idle_minutes_before_shutdown" in odd.status.errors[0]
    assert gpu.max_nodes == 4


@needs_shared
def test_every_recorded_compute_reads():
    recordings = (file.stem for file in (SHARED / "azure" / "recorded").glob("*.json"))
    answers = [each["response"]["body"] or {} for name in recordings for each in exchanges(name)]
    bodies = [body for answer in answers for body in answer.get("value", [answer])]
    computes = [Compute.from_live(LiveCompute(body)) for body in bodies if "computeType" in body.get("properties", ())]

    assert {each.type for each in computes} >= {"AmlCompute", "ComputeInstance", "VirtualMachine"}
    assert {each.status.state for each in computes} >= {"Creating", "Succeeded", "Running", "Stopped", "Failed"}
    assert all(each.vm_size or each.resource_id for each in computes)
    assert all(Compute.model_validate_json(each.model_dump_json()) == each for each in computes)


def test_the_nodes_of_a_size_follow_the_tightest_free_quota(bench, workspace):
    assert (size(workspace, A100).dedicated_nodes, size(workspace, A100).lowpriority_nodes) == (384 // 24, 300 // 24)
    bench.gpu.up(vm_size=A100)
    bench.outside.run_jobs("gpu", "a", "b")
    assert size(workspace, A100).dedicated_nodes == 14
    set_limit(bench.world, "TotalDedicatedCores", 300)
    assert size(workspace, A100).dedicated_nodes == 10
    bench.driver("quota", "WorkspaceQuota").up(limits={A100_FAMILY: 96})
    assert size(workspace, A100).dedicated_nodes == 2


@pytest.mark.parametrize(("path", "low_priority"), [("usages", None), ("quotas", 12)])
def test_quota_that_cannot_be_read_leaves_only_the_node_counts_unknown(bench, workspace, path, low_priority):
    bench.azure.faults.append(Fault("403", path=path, times=None))
    found = size(workspace, A100)
    assert (found.gpu_model, found.dedicated_nodes, found.lowpriority_nodes) == ("A100", None, low_priority)


@needs_shared
def test_azures_own_sizes(bench, workspace):
    use_recorded_capacity(bench.world)
    sizes = {each.name: each for each in workspace.sizes()}

    h100, v100 = sizes["Standard_ND96isr_H100_v5"], sizes["Standard_NC6s_v3"]
    assert (h100.gpus, h100.gpu_model, h100.gpu_memory_gb, h100.dedicated_nodes) == (8, "H100", 80, None)
    assert (v100.retires_on, v100.successor, v100.hourly()) == (date(2025, 9, 30), A100, (3.06, 3.06))
    only_for_endpoints = {each["name"] for each in bench.world.sizes if each["supportedComputeTypes"] == ["MIR"]}
    assert only_for_endpoints
    assert not only_for_endpoints & sizes.keys()


def test_usages_and_quotas_of_this_region_or_another(bench, workspace):
    bench.gpu.up(vm_size=A100)
    bench.outside.run_jobs("gpu", "a")
    bench.driver("quota", "WorkspaceQuota").up(limits={A100_FAMILY: 96})

    def used(*location):
        return [
            (row.used, row.limit)
            for row in workspace.usages(*location)
            if (row.kind, row.name) == ("family", A100_FAMILY)
        ]

    assert (used(), used("West US")) == ([(24, 384)], [(0, 384)])
    limits = {row.workspace_id: row.limit for row in workspace.quotas() if row.family == A100_FAMILY}
    assert limits == {None: 384, seed.WORKSPACE: 96, seed.MANAGED_WORKSPACE: 384}


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda _: Workspace("workspace"), "workspace_id"),
        (lambda it: it.compute("../other"), "../other"),
        (lambda it: it.status(None), "None"),
        (lambda it: it.sizes("eastus/../x"), "eastus/../x"),
        (lambda it: it.runs("gpu", status="Runing"), "'Running'"),
        (lambda it: it.runs("gpu", status="Completed"), "Completed"),
        (lambda it: it.runs("gpu", tags=["a"]), "tags"),
        (lambda it: it.wait("gpu", nodes=-1), "nodes"),
        (lambda it: it.wait("gpu", timeout=float("nan")), "timeout"),
        (lambda it: it.start("gpu", progress=True), "progress"),
    ],
)
def test_a_wrong_call_is_refused_before_any_request(bench, workspace, call, named):
    with pytest.raises(AmlComputeError, match=named) as raised:
        call(workspace)
    assert raised.value.code == "invalid-argument"
    assert bench.azure.requests == []
