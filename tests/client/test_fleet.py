"""`amlcompute list` for a whole subscription or resource group."""

import json
import sys
import threading

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute.workspace.connection import Connection

A100 = "Standard_NC24ads_A100_v4"
A100_MONTH = round(3.67 * 730, 2)
FAR = seed.WORKSPACE.replace("/sandbox/", "/network/")
EVERYWHERE = ("list", "--subscription", seed.SUBSCRIPTION)


def make_instance(bench, name, identity=None, **settings):
    properties = {"computeType": "ComputeInstance", "properties": {"vmSize": A100, **settings}}
    bench.outside.write("PUT", name, {"location": seed.REGION, "identity": identity, "properties": properties})


def read(amlcompute, *arguments):
    result = amlcompute(*arguments, "-o", "json")
    fleet = json.loads(result.out)
    assert result.status == bool(fleet["unread"])
    return fleet, {each["name"]: each for each in fleet["computes"]}


@pytest.fixture
def fleet(bench):
    """An owned cluster that costs more than the forgotten instance in another workspace."""
    seed.add_workspace(bench.azure.cloud.world, FAR)
    bench.gpu.up(workspace_id=FAR, vm_size=A100, min_nodes=2, max_nodes=4)
    make_instance(bench, "forgotten")
    bench.outside.age("forgotten", hours=200 * 24 + 1)


def test_an_old_unowned_instance_with_no_shutdown_comes_first_and_is_marked(amlcompute, fleet):
    result = amlcompute(*EVERYWHERE)
    first, second = result.rows[1:3]
    assert (result.status, result.err) == (0, "")
    assert first[:8] == [
        "sandbox/workspace",
        "forgotten",
        "instance",
        "Running",
        A100.upper(),
        "1/1",
        "200",
        "2,679.10",
    ]
    assert "!" in first
    assert second[:2] == ["network/workspace", "gpu"]
    assert "!" not in second


def test_the_json_has_each_cost_and_the_total(amlcompute, fleet):
    result, computes = read(amlcompute, *EVERYWHERE)
    gpu = computes["gpu"]
    assert (gpu["owned"], computes["forgotten"]["owned"], gpu["workspace_id"]) == (True, False, FAR)
    assert [gpu[key]["high"] for key in ("monthly_cost_now", "monthly_cost_at_most")] == [5358.2, 10716.4]
    assert result["total"]["monthly_cost_now"]["high"] == pytest.approx(3 * A100_MONTH)
    assert result["total"]["monthly_cost_at_most"]["high"] == pytest.approx(5 * A100_MONTH)
    assert result["total"]["is_complete"]


def test_a_group_alone_lists_only_its_workspaces(amlcompute, fleet):
    result, computes = read(amlcompute, "list", "-g", "network")
    assert (result["workspaces"], list(computes)) == ([FAR], ["gpu"])


def test_only_an_instance_that_nothing_stops_is_always_on(amlcompute, bench):
    def scheduled(action, status):
        cron = {"expression": "0 18 * * *", "timeZone": "UTC"}
        return {"computeStartStop": [{"action": action, "status": status, "triggerType": "Cron", "cron": cron}]}

    make_instance(bench, "idle", idleTimeBeforeShutdown="PT30M")
    make_instance(bench, "blocked", {"type": "SystemAssigned"}, idleTimeBeforeShutdown="PT30M")
    make_instance(bench, "evening", schedules=scheduled("Stop", "Enabled"))
    make_instance(bench, "paused", schedules=scheduled("Stop", "Disabled"))
    make_instance(bench, "morning", schedules=scheduled("Start", "Enabled"))
    make_instance(bench, "stopped")
    assert amlcompute("stop", "stopped").status == 0
    _, computes = read(amlcompute, *EVERYWHERE)
    assert {name for name, each in computes.items() if each["always_on"]} == {"blocked", "paused", "morning"}
    stopped = computes["stopped"]
    assert (stopped["monthly_cost_now"]["high"], stopped["monthly_cost_at_most"]["high"]) == (0, A100_MONTH)


@pytest.mark.parametrize(("path", "listed"), [("/network/.*/computes", 1), ("/vmSizes", 2)])
def test_what_cannot_be_read_is_named_and_fails_the_command(amlcompute, bench, fleet, path, listed):
    bench.azure.faults.append(Fault("403", path=path, times=None))
    result, computes = read(amlcompute, *EVERYWHERE)
    assert FAR in [each["workspace_id"] for each in result["unread"]]
    assert (len(computes), result["total"]["is_complete"]) == (listed, False)
    table = amlcompute(*EVERYWHERE)
    assert table.status == 1
    assert "network/workspace" in table.err
    assert "network/workspace" in table.out.partition("\n\n")[2]


def test_a_size_without_a_price_makes_the_total_incomplete(amlcompute, bench, fleet):
    world = bench.azure.cloud.world
    next(each for each in world.sizes if each["name"] == A100)["estimatedVMPrices"]["values"] = []
    result, _ = read(amlcompute, *EVERYWHERE)
    assert (len(result["unpriced"]), result["total"]["is_complete"]) == (2, False)


def test_workspaces_are_read_at_once_with_progress_on_a_terminal(amlcompute, monkeypatch):
    both_started = threading.Barrier(2, timeout=20)
    monkeypatch.setattr(Connection, "list_computes", lambda *_: both_started.wait() * [])
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    result = amlcompute(*EVERYWHERE, "-o", "json")
    assert len(json.loads(result.out)["workspaces"]) == 2
    assert "2 of 2" in result.err
