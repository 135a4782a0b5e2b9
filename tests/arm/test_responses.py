"""Responses that are incomplete or malformed, and bugs of ours, which must not be mistaken for them."""

import json
from unittest.mock import Mock

import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute import AmlComputeError, Workspace
from pulumi_amlcompute.arm.client import ArmClient
from pulumi_amlcompute.arm.deadline import Deadline
from pulumi_amlcompute.arm.errors import ArmError, Response
from pulumi_amlcompute.arm.jobs import JobReader
from pulumi_amlcompute.arm.partial_lists import read_list
from pulumi_amlcompute.arm.workspaces import WorkspaceCache
from pulumi_amlcompute.model import ids
from pulumi_amlcompute.model.azure import capacity, runs
from pulumi_amlcompute.model.azure.capacity import Quota, Usage, VmSize
from pulumi_amlcompute.model.azure.computes import LiveCompute
from pulumi_amlcompute.model.azure.responses import parse_response
from pulumi_amlcompute.model.azure.runs import Node, Run
from pulumi_amlcompute.workspace import results
from support.loopback import client_for

CLUSTER = {"id": "id", "name": "gpu", "properties": {"computeType": "AmlCompute"}}


@pytest.fixture
def workspace(bench, monkeypatch):
    """A client of a workspace that has the cluster `gpu`."""
    bench.outside.make("gpu")
    monkeypatch.setattr(ArmClient, "logged_in", lambda: client_for(bench.azure, bench.clock))
    return Workspace(seed.WORKSPACE)


@pytest.fixture
def serve(bench):
    """Return a function that sets the response body for every path with a given ending."""

    def set_body(ending, body):
        handle = bench.azure.handle
        response = (200, {}, json.dumps(body).encode())
        bench.azure.handle = lambda request: response if request.path.endswith(ending) else handle(request)

    return set_body


@pytest.mark.parametrize(
    ("call", "ending", "body", "field"),
    [
        (["sizes"], "/vmSizes", {"value": [{"name": "Standard_D2"}]}, "vCPUs"),
        (["usages"], "/usages", {"value": [{"name": {"value": "family"}, "limit": None}]}, "limit"),
        (["usages"], "/workspace", {"name": "workspace"}, "location"),
        (["quotas"], "/quotas", {"value": [{"name": {"value": "family"}}]}, "limit"),
        (["computes"], "/computes", {"value": "hunter2"}, "value"),
        (["nodes", "gpu"], "/listNodes", {"nodes": [{"port": 22}]}, "nodeId"),
        (["runs", "gpu"], "/runs", {"value": [{"runId": "a", "tags": "hunter2"}]}, "tags"),
    ],
)
def test_a_malformed_response_names_the_field_and_not_its_value(workspace, serve, call, ending, body, field):
    serve(ending, body)
    with pytest.raises(AmlComputeError) as raised:
        getattr(workspace, call[0])(*call[1:])
    assert raised.value.code == "unexpected-response"
    assert field in raised.value.diagnostic.cause
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("bug", [KeyError, TypeError, AttributeError])
def test_a_bug_of_ours_is_not_reported_as_a_malformed_response(bench, workspace, monkeypatch, bug):
    bench.outside.queue_jobs("gpu", "run", tags={"team": "vision"})
    monkeypatch.setattr(capacity, "_USAGE_KINDS", Mock(**{"get.side_effect": bug}))
    monkeypatch.setattr(runs, "_CREDENTIAL_IN_URL", Mock(**{"sub.side_effect": bug}))
    monkeypatch.setattr(results, "from_wire", Mock(side_effect=bug))
    for call in (workspace.usages, workspace.computes, lambda: workspace.runs("gpu")):
        with pytest.raises(bug):
            call()


@pytest.mark.parametrize(
    "odd",
    [
        {"id": None, "tags": {"count": 1, "empty": None}},
        {"tags": "text", "identity": []},
        {"properties": {"computeType": "AmlCompute", "properties": {"nodeStateCounts": {"idleNodeCount": "many"}}}},
        {"properties": {"computeType": "AmlCompute", "properties": {"currentNodeCount": "two", "errors": 7}}},
        {"properties": {"computeType": "AmlCompute", "properties": {"scaleSettings": {"maxNodeCount": "four"}}}},
        {"properties": {"computeType": "Unheard", "properties": "text"}},
    ],
)
def test_an_odd_compute_is_listed_with_the_others(workspace, serve, odd):
    serve("/computes", {"value": [CLUSTER | odd | {"name": "odd"}, CLUSTER]})
    assert [compute.name for compute in workspace.computes()] == ["gpu", "odd"]


def test_a_live_compute_keeps_its_body_and_treats_null_or_empty_as_not_reported():
    own = {"nodeStateCounts": {"idleNodeCount": None, "runningNodeCount": 2}, "errors": {"code": "DiskFull"}}
    body = {"tags": None, "identity": {"principalId": ""}, "properties": {"provisioningState": "", "properties": own}}
    live = LiveCompute(body)
    assert live.body is body
    assert live.outputs == {"principal_id": None, "provisioning_state": "Unknown", "created_on": ""}
    assert (live.tags, live.node_counts, live.notices) == ({}, {"idle": 0, "running": 2}, "DiskFull")


SPOT_AND_STANDARD = [{"vmTier": "Spot"}, {"vmTier": "Standard", "osType": "Linux", "retailPrice": 2}]


@pytest.mark.parametrize(
    ("model", "body", "expected"),
    [
        (
            VmSize,
            {"name": "a", "vCPUs": 1, "gpus": None, "estimatedVMPrices": {"values": SPOT_AND_STANDARD}},
            {"gpus": 0, "currency": "USD", "prices": ({"os_type": "Linux", "priority": "dedicated", "hourly": 2},)},
        ),
        (Usage, {"name": {"value": "a"}, "limit": -1, "currentValue": None}, {"kind": "other", "limit": None}),
        (Quota, {"name": {"value": "a"}, "limit": -1, "id": None}, {"limit": None, "workspace_id": None}),
        (Node, {"nodeId": "a", "nodeState": None}, {"state": "unknown", "port": None}),
        (Run, {"runId": "a", "status": "", "tags": {"bare": None, "n": 1}}, {"tags": {"bare": None, "n": "1"}}),
    ],
)
def test_optional_fields_may_be_missing_and_the_result_loads_again(model, body, expected):
    result = parse_response(model, body, "an item")
    assert result.model_dump(include=set(expected)) == expected
    assert model.model_validate_json(result.model_dump_json()) == result
    assert model.model_validate(result.model_dump()) == result


def test_an_incomplete_node_or_a_malformed_history_does_not_hide_a_running_job(bench, workspace, serve):
    serve("/listNodes", {"nodes": [{}, {"runId": "train", "nodeState": "running"}]})
    serve("/runs", {"value": [{}]})
    arm = client_for(bench.azure, bench.clock)
    compute = ids.parse(bench.outside.id("gpu"), ids.COMPUTE)

    jobs = JobReader(arm, WorkspaceCache(arm)).jobs_on(compute, LiveCompute(CLUSTER), Deadline(bench.clock, 60))

    assert (jobs.names, jobs.busy_nodes) == (("train",), 1)
    assert "runId" in jobs.queue_error


def test_a_403_names_the_roles_that_are_needed():
    error = ArmError("PUT computes/gpu", Response(403, {}, b""))
    assert error.code == "azure-refused"
    assert "AzureML Compute Operator" in error.diagnostic.remedy
    assert "docs/" not in str(error)


@pytest.mark.parametrize(
    ("body", "items", "is_whole"),
    [({"value": []}, [], True), ({}, [], False), ({"value": None}, [], False), ({"value": [1, {}]}, [{}], False)],
)
def test_a_malformed_page_keeps_its_good_items_and_is_not_a_whole_list(bench, serve, body, items, is_whole):
    serve("/schedules", body)
    arm = client_for(bench.azure, bench.clock)

    listed = read_list(arm, f"{seed.WORKSPACE}/schedules", Deadline(bench.clock, 60), retry_seconds=15)

    assert (listed.items, listed.shortfall is None) == (items, is_whole)


def test_a_list_that_must_be_whole_fails_on_a_malformed_item(workspace, serve):
    serve("/computes", {"value": [CLUSTER, "hunter2"]})

    with pytest.raises(AmlComputeError) as raised:
        workspace.computes()

    assert raised.value.code == "unexpected-response"
