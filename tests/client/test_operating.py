"""Waiting for a compute, and starting, stopping and restarting an instance."""

import pytest

from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.workspace import NotFound, TimedOut
from support.outside import writes


def begin_create(bench, size="Standard_DS3_v2"):
    settings = {"vmSize": size, "scaleSettings": {"minNodeCount": 2, "maxNodeCount": 3}}
    body = {"location": "eastus", "properties": {"computeType": "AmlCompute", "properties": settings}}
    bench.outside.arm.send("PUT", bench.outside.id("gpu"), bench.outside._deadline(), body)


def actions(bench):
    return [action for _, action in writes(bench.azure)]


def test_wait_ends_with_provisioning_or_with_the_nodes_and_shows_progress(bench, workspace):
    begin_create(bench)
    messages = []

    provisioned = workspace.wait("gpu", progress=messages.append)
    grown = workspace.wait("gpu", nodes=2, progress=messages.append)

    assert (provisioned.state, provisioned.current_nodes, grown.current_nodes) == ("Succeeded", 0, 2)
    creating, scaling = messages
    assert "Creating" in creating
    assert "0 of 2" in scaling


def test_wait_counts_only_usable_nodes_and_times_out_with_azures_notices(bench, workspace):
    bench.gpu.up()
    bench.outside.record("gpu").pop("scaleDue", None)
    bench.outside.record("gpu").update(
        nodes=[{"nodeState": state} for state in ("idle", "preparing", "unusable")],
        notices=[{"error": {"code": "ClusterCoreQuotaReached"}}],
    )
    began = bench.clock.seconds
    with pytest.raises(TimedOut, match=r"\[timed-out\].*90s.*1 of 2.*ClusterCoreQuotaReached"):
        workspace.wait("gpu", nodes=2, timeout=90)
    assert bench.clock.seconds - began == pytest.approx(90, abs=1)
    assert workspace.wait("gpu", nodes=1, timeout=0).current_nodes == 3


def test_wait_sees_nodes_that_become_ready_just_before_the_time_limit(bench, workspace):
    bench.gpu.up(min_nodes=1)
    began = bench.clock.seconds
    bench.outside.record("gpu").update(nodes=[], scaleDue=began + 598)

    assert workspace.wait("gpu", nodes=1, timeout=600).current_nodes == 1
    assert bench.clock.seconds - began == pytest.approx(599, abs=1)


def test_wait_fails_as_soon_as_it_cannot_succeed(bench, workspace, box):
    bench.outside.make("cpu")
    with pytest.raises(AmlComputeError, match=r"\[above-max-nodes\].*5.*4"):
        workspace.wait("cpu", nodes=5)
    with pytest.raises(AmlComputeError, match=r"\[wrong-compute-type\].*dev-box"):
        workspace.wait("dev-box", nodes=1)
    box["power"] = "SetupFailed"
    with pytest.raises(AmlComputeError, match=r"\[instance-unusable\].*dev-box.*SetupFailed"):
        workspace.wait("dev-box")
    begin_create(bench, "Standard_NC6s_v3")
    with pytest.raises(AmlComputeError, match=r"\[provisioning-failed\].*gpu.*ClusterMinNodesExceedCoreQuota"):
        workspace.wait("gpu")
    bench.outside.arm.send("DELETE", bench.outside.id("cpu"), bench.outside._deadline())
    with pytest.raises(NotFound, match=r"\[compute-not-found\].*cpu"):
        workspace.wait("cpu")


def test_an_instance_is_switched_only_when_it_needs_it(bench, workspace, box):
    calls = (workspace.start, workspace.stop, workspace.stop, workspace.start, workspace.restart)
    assert [call("dev-box").state for call in calls] == ["Running", "Stopped", "Stopped", "Running", "Running"]
    assert actions(bench) == ["stop", "start", "restart"]


def test_a_switch_that_is_under_way_is_waited_for_first(bench, workspace, box):
    assert workspace.stop("dev-box", wait=False).state == "Stopping"
    assert workspace.start("dev-box", wait=False).state == "Starting"
    assert workspace.wait("dev-box").state == "Running"
    assert actions(bench) == ["stop", "start"]


@pytest.mark.parametrize("action", ["stop", "restart"])
def test_a_job_is_killed_only_by_force(bench, workspace, box, action):
    bench.outside.run_jobs("dev-box", "train")
    with pytest.raises(AmlComputeError, match=r"\[jobs-running\].*train.*--force"):
        getattr(workspace, action)("dev-box")
    assert actions(bench) == []
    getattr(workspace, action)("dev-box", force=True)
    assert actions(bench) == [action]


@pytest.mark.parametrize(("fault", "requests"), [("drop-after", 1), ("504-after", 1), ("drop", 2), ("throttle", 2)])
@pytest.mark.parametrize("seconds", [0.01, 5])
def test_a_lost_answer_never_restarts_twice(bench, workspace, box, fault, requests, seconds):
    bench.azure.cloud.provisioning_seconds = seconds
    bench.azure.faults.append(Fault(fault, "POST"))
    assert workspace.restart("dev-box").state == "Running"
    assert actions(bench) == ["restart"] * requests


def test_an_operation_that_may_not_be_read_is_followed_on_the_instance(bench, workspace, box):
    bench.azure.faults.append(Fault("403", path="OperationsStatus", times=None))
    assert workspace.stop("dev-box").state == "Stopped"


def test_a_switch_that_fails_is_explained(bench, workspace, box):
    def fail_the_operation(_):
        bench.world.operations[box["pending"]["operation"]]["error"] = {"message": "No capacity."}

    with pytest.raises(AmlComputeError, match=r"\[operation-failed\].*dev-box.*BadRequest: No capacity\. \(request id"):
        workspace.restart("dev-box", progress=fail_the_operation)


def test_what_cannot_be_switched_gets_no_write(bench, workspace, box):
    bench.outside.make("gpu")
    with pytest.raises(AmlComputeError, match=r"\[wrong-compute-type\].*gpu.*AmlCompute"):
        workspace.stop("gpu")
    bench.outside.write("POST", "dev-box", to="/stop")
    with pytest.raises(AmlComputeError, match=r"\[instance-stopped\].*dev-box"):
        workspace.restart("dev-box")
    bench.outside.fail("dev-box")
    with pytest.raises(AmlComputeError, match=r"\[provisioning-failed\].*dev-box.*Broken"):
        workspace.start("dev-box")
    assert actions(bench) == []


@pytest.mark.parametrize("action", ["stop", "restart"])
def test_a_queue_that_cannot_be_read_is_searched_through_arm_and_warned_of(bench, workspace, box, amlcompute, action):
    bench.azure.faults.append(Fault("403", path="^/history", times=None))
    bench.outside.queue_jobs("dev-box", "waiting")
    with pytest.raises(AmlComputeError, match=r"\[jobs-running\].*waiting"):
        getattr(workspace, action)("dev-box")
    box["runs"].clear()

    with pytest.warns(UserWarning, match=r"\[queue-not-checked\].*403") as caught:
        getattr(workspace, action)("dev-box")
    workspace.start("dev-box")
    result = amlcompute(action, "dev-box")

    assert caught[0].filename == __file__
    assert (result.status, actions(bench).count(action)) == (0, 2)
    assert result.err.startswith("warning: [queue-not-checked]")


@pytest.mark.parametrize("action", ["stop", "restart"])
@pytest.mark.parametrize("fault", ["403", "503"])
def test_an_instance_whose_jobs_cannot_be_read_is_switched_only_by_force(bench, workspace, box, action, fault):
    bench.azure.faults.append(Fault(fault, path="^/history|/jobs$", times=None))

    with pytest.raises(AmlComputeError, match=rf"\[jobs-not-checked\].*{fault}.*--force"):
        getattr(workspace, action)("dev-box")

    assert actions(bench) == []
    getattr(workspace, action)("dev-box", force=True)
    assert actions(bench) == [action]


def test_a_stop_outlasts_an_outage_of_the_job_lists(bench, workspace, box):
    bench.azure.faults.append(Fault("503", path="^/history|/jobs$", times=20))

    assert workspace.stop("dev-box").state == "Stopped"
