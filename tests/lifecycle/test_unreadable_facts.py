"""What cannot be checked is not destroyed."""

import json

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute.model.settings import Settings
from support.driver import refused
from support.outside import writes

DELETE_TIMEOUT = 45 * 60
JOB_LISTS = "^/history|/jobs$"
LISTS = {
    "/schedules$": "uses-not-checked",
    "/batchEndpoints$": "uses-not-checked",
    "/deployments$": "uses-not-checked",
    "/onlineEndpoints$": "uses-not-checked",
    JOB_LISTS: "jobs-not-checked",
}
PRIVATE_LINK = {"code": "UserError", "message": "Access was denied based on workspace private link configuration."}


@pytest.fixture
def gpu(bench):
    bench.gpu.up()
    bench.outside.add_batch_deployment("score", "blue", "cpu")
    bench.gpu.messages.clear()
    return bench.gpu


def fail(bench, kind, path, **options):
    bench.azure.faults.append(Fault(kind, path=path, **{"times": None, **options}))


def intercept(bench, answer):
    """Let `answer` see each request first. If it returns None, the emulator answers."""
    handle = bench.azure.handle
    bench.azure.handle = lambda request: answer(request) or handle(request)


def after(bench, seconds, action):
    """Call `action` once, before the first request that is sent this many seconds from now."""
    due = bench.clock.seconds + seconds
    actions = [action]

    def act(request):
        if actions and bench.clock.seconds >= due:
            actions.pop()()

    intercept(bench, act)


def make_private(bench, **properties):
    bench.world.require(seed.WORKSPACE)["properties"].update(publicNetworkAccess="Disabled", **properties)


def deny_by_private_link(bench, *lists):
    denial = (502, {}, json.dumps({"error": PRIVATE_LINK}).encode())
    intercept(bench, lambda request: denial if request.path.endswith(lists) else None)


@pytest.mark.parametrize("path", LISTS)
@pytest.mark.parametrize("when_busy", ["refuse", "wait"])
def test_a_list_that_is_forbidden_refuses_at_once(bench, gpu, path, when_busy):
    gpu.settings = Settings(when_busy)
    fail(bench, "403", path)
    began = bench.clock.seconds

    with refused(LISTS[path], "403", "Reader", "AMLCOMPUTE_FORCE=gpu"):
        gpu.destroy()

    assert bench.clock.seconds - began < 5
    assert writes(bench.azure) == [("PUT", "gpu")]


@pytest.mark.parametrize("path", LISTS)
@pytest.mark.parametrize("fault", ["503", "stall"])
def test_an_outage_is_retried_until_the_deadline_and_then_refuses(bench, gpu, path, fault):
    fail(bench, fault, path)
    began = bench.clock.seconds

    with refused(LISTS[path], "AMLCOMPUTE_FORCE=gpu"):
        gpu.destroy()

    assert bench.clock.seconds - began == pytest.approx(DELETE_TIMEOUT, abs=30)
    assert writes(bench.azure) == [("PUT", "gpu")]


@pytest.mark.parametrize("path", [*LISTS, "^/history"])
def test_an_idle_cluster_is_deleted_once_an_outage_has_ended(bench, gpu, path):
    fail(bench, "503", path)
    after(bench, 600, bench.azure.faults.clear)

    gpu.destroy()

    assert (bench.outside.names(), gpu.codes) == (set(), [])


@pytest.mark.parametrize("seconds", [17, 300])
def test_a_schedule_is_found_after_throttling(bench, gpu, seconds):
    bench.outside.add_schedule("nightly", "gpu")
    until = bench.clock.seconds + seconds

    def throttle(request):
        left = round(until - bench.clock.seconds)
        return (429, {"retry-after": str(left)}, b"") if left > 0 and request.path.endswith("/schedules") else None

    intercept(bench, throttle)

    with refused("in-use", "nightly"):
        gpu.destroy()


def test_a_job_that_was_read_refuses_without_waiting_for_another_list(bench, gpu):
    bench.outside.run_jobs("gpu", "train-1")
    fail(bench, "503", "/schedules$")
    began = bench.clock.seconds

    with refused("jobs-running", "train-1"):
        gpu.destroy()

    assert bench.clock.seconds - began < 30


@pytest.mark.parametrize("path", LISTS)
def test_force_deletes_at_once_and_says_what_was_not_checked(bench, gpu, path):
    gpu.settings = Settings(force=frozenset({"gpu"}))
    fail(bench, "503", path)
    began = bench.clock.seconds

    gpu.destroy()

    assert "503" in gpu.message(LISTS[path])
    assert bench.clock.seconds - began < 60
    assert bench.outside.names() == set()


@pytest.mark.parametrize("path", LISTS)
@pytest.mark.parametrize("fault", ["403", "stall"])
def test_a_preview_warns_soon_of_what_up_refuses(bench, gpu, path, fault):
    fail(bench, fault, path)
    began = bench.clock.seconds

    assert gpu.preview(compute_name="new") == "replace"

    assert "`pulumi up`" in gpu.message(LISTS[path])
    assert bench.clock.seconds - began < 40
    with refused(LISTS[path]):
        gpu.up(compute_name="new")


def test_access_is_not_taken_away_while_the_jobs_cannot_be_read(bench):
    bench.gpu.up(identity_ids=[seed.IDENTITY])
    fail(bench, "403", JOB_LISTS)

    with refused("jobs-not-checked"):
        bench.gpu.up()


def test_a_queued_job_is_found_at_the_end_of_a_long_and_slow_job_list(bench, gpu):
    bench.azure.cloud.page_size = 2
    bench.outside.queue_jobs("gpu", "waiting", createdUtc="2020-01-01T00:00:00Z")
    bench.outside.queue_jobs("gpu", *(f"old-{n}" for n in range(60)), status="Completed")
    fail(bench, "403", "^/history")
    intercept(bench, lambda request: bench.clock.sleep(5 * request.path.endswith("/jobs")))

    with refused("jobs-running", "waiting"):
        gpu.destroy()

    bench.outside.record("gpu")["runs"].pop(0)
    gpu.destroy()
    assert bench.outside.names() == set()


def test_a_queued_job_counts_although_the_next_page_of_the_history_fails(bench, gpu):
    bench.azure.cloud.page_size = 1
    bench.outside.queue_jobs("gpu", "step", parentRunId="pipeline")
    bench.outside.queue_jobs("gpu", "old", status="Completed")
    fail(bench, "403", "^/history", skip=1)

    with refused("jobs-running", "step"):
        gpu.destroy()


def test_arms_job_list_does_not_stand_in_for_a_history_that_has_an_outage(bench, gpu):
    bench.outside.queue_jobs("gpu", "step", parentRunId="pipeline")
    fail(bench, "503", "^/history")
    after(bench, 100, bench.azure.faults.clear)

    with refused("jobs-running", "step"):
        gpu.destroy()


def test_arms_job_list_does_not_stand_in_while_a_pipeline_hides_its_steps(bench, gpu):
    bench.outside.add_job("nested", "Running", jobs={"inner": {"type": "pipeline", "componentId": "inner"}})
    fail(bench, "403", "^/history")

    with refused("jobs-not-checked", "nested"):
        gpu.destroy()


def test_a_schedule_that_is_made_during_a_wait_for_jobs_refuses(bench, gpu):
    gpu.settings = Settings("wait")
    bench.outside.run_jobs("gpu", "train-1")
    after(bench, 5, lambda: bench.outside.add_schedule("nightly", "gpu"))
    after(bench, 5, lambda: bench.outside.run_jobs("gpu"))

    with refused("in-use", "nightly"):
        gpu.destroy()


@pytest.mark.parametrize("seconds", [6, 40])
def test_a_job_that_starts_while_a_list_is_retried_refuses(bench, gpu, seconds):
    fail(bench, "503", "/schedules$")
    after(bench, seconds, bench.azure.faults.clear)
    after(bench, seconds, lambda: bench.outside.run_jobs("gpu", "train-1"))

    with refused("jobs-running", "train-1"):
        gpu.destroy()


def test_an_endpoint_that_is_deleted_while_the_lists_are_read_does_not_refuse(bench, gpu):
    def delete_endpoint(request):
        if request.path.endswith("/deployments"):
            bench.outside.remove("batchEndpoints/score")

    intercept(bench, delete_endpoint)

    gpu.destroy()

    assert bench.outside.names() == set()


def test_a_cluster_that_is_scaling_up_is_busy(bench, gpu):
    bench.outside.record("gpu")["nodesForJobs"] = 2

    with refused("jobs-running", "2 nodes"):
        gpu.destroy()


def test_a_cluster_that_is_scaling_up_to_min_nodes_is_idle(bench):
    bench.gpu.up(min_nodes=2)
    bench.outside.record("gpu").update(nodes=[], scaleDue=bench.clock.seconds + 600)
    assert bench.outside.get("gpu")["properties"]["properties"]["allocationState"] == "Resizing"

    bench.gpu.destroy()

    assert bench.outside.names() == set()


@pytest.mark.parametrize("fault", ["403", "503", "stall"])
@pytest.mark.parametrize("is_legacy", [False, True])
def test_an_idle_private_workspace_is_destroyed_from_outside(bench, gpu, fault, is_legacy):
    make_private(bench, v1LegacyMode=is_legacy)
    fail(bench, fault, "^/history|^/discovery")
    if is_legacy:
        deny_by_private_link(bench, "/jobs", "/schedules", "/batchEndpoints", "/onlineEndpoints")
    began = bench.clock.seconds

    gpu.destroy()

    hidden = ["uses-hidden"] if is_legacy else []
    assert (bench.outside.names(), gpu.codes) == (set(), ["queue-not-checked", *hidden])
    assert bench.clock.seconds - began < 60


def test_a_private_link_that_denies_a_list_refuses_at_once(bench, gpu):
    make_private(bench)
    deny_by_private_link(bench, "/schedules")
    began = bench.clock.seconds

    with refused("uses-not-checked", "502"):
        gpu.destroy()

    assert bench.clock.seconds - began < 5
