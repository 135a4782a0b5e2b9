"""Every fault at every request, on a virtual clock."""

import pytest

from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute.model.diagnostics import AmlComputeError
from support.driver import Bench, refused
from support.outside import scale, writes

PASSING = ["throttle", "500", "503", "504-after", "drop", "drop-after", "stall", "not-json", "expired-token"]


def whole_life(bench):
    bench.gpu.up()
    bench.gpu.up(max_nodes=9)
    bench.gpu.refresh()
    assert scale(bench.outside.get("gpu"))["maxNodeCount"] == bench.gpu.stored.values["max_nodes"] == 9
    bench.gpu.destroy()
    assert bench.outside.names() == set()


@pytest.mark.parametrize("kind", PASSING)
def test_a_passing_fault_at_any_request_is_ridden_out(kind):
    undisturbed = Bench()
    undisturbed.azure.cloud.provisioning_seconds = 0.2
    whole_life(undisturbed)

    for position in range(len(undisturbed.azure.requests)):
        bench, fault = Bench(), Fault(kind, skip=position)
        bench.azure.cloud.provisioning_seconds = 0.2
        bench.azure.faults.append(fault)
        whole_life(bench)
        assert fault.times == 0
        assert [each.status for each in bench.azure.requests if each.status in (400, 409)] == []


@pytest.mark.parametrize("method", ["GET", "PUT"])
@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        ("throttle", r"^\[timed-out\].*429.*SubscriptionRequestsThrottled.*request id: \w"),
        ("503", r"^\[timed-out\].*503.*InternalServerError.*request id: \w"),
        ("stall", r"^\[timed-out\].*No answer"),
        ("expired-token", r"401.*ExpiredAuthenticationToken.*request id: \w"),
        ("403", r"403.*AuthorizationFailed.*request id: \w.*role"),
    ],
)
def test_a_lasting_fault_ends_within_the_timeout_with_its_reason(bench, method, kind, reason):
    bench.gpu.options = {"timeouts": {"create": 100, "read": 100}}
    bench.azure.faults.append(Fault(kind, method, times=None))
    started = bench.clock.seconds

    with pytest.raises(AmlComputeError, match=reason):
        bench.gpu.up()

    assert bench.clock.seconds - started < 102


def test_retry_after_is_honoured(bench):
    bench.azure.cloud.retry_after, bench.azure.cloud.provisioning_seconds = 7, 20

    bench.gpu.up()

    assert sum("OperationsStatus" in each.path for each in bench.azure.requests) == 3


@pytest.mark.parametrize("kind", ["403", "503", "not-json", "404-resource-type", "404-proxy"])
def test_a_refresh_that_cannot_read_keeps_the_cluster_in_state(bench, kind):
    bench.gpu.up()
    bench.azure.faults.append(Fault(kind, times=None))

    with pytest.raises(AmlComputeError, match="request id"):
        bench.gpu.refresh()

    assert bench.gpu.stored


@pytest.mark.parametrize("gone", ["compute", "workspace", "group"])
def test_a_404_for_the_cluster_or_a_parent_drops_it_and_a_delete_succeeds(bench, gone):
    bench.gpu.up()
    stored = bench.gpu.stored
    bench.world.computes.clear()
    for resource_id in {"compute": [], "workspace": [stored.workspace_id], "group": list(bench.world.resources)}[gone]:
        del bench.world.resources[str(resource_id).lower()]

    bench.gpu.refresh()
    assert bench.gpu.stored is None
    bench.gpu.stored = stored
    bench.gpu.destroy()
    assert writes(bench.azure) == [("PUT", "gpu")]


@pytest.mark.parametrize("kind", ["403", "404"])
def test_an_operation_that_cannot_be_read_is_followed_on_the_cluster_itself(bench, kind):
    bench.azure.faults.append(Fault(kind, path="OperationsStatus", times=None))
    whole_life(bench)

    bench.azure.faults.append(Fault("fail-later", "PUT"))
    with refused("operation-failed", "RequestDisallowedByPolicy"):
        bench.gpu.up()
    assert bench.outside.names() == set()


def test_a_change_that_is_accepted_and_ignored_names_the_field(bench):
    bench.gpu.up(tags={"old": "x"})
    bench.azure.faults.append(Fault("ignore", "PUT"))

    with refused("write-not-applied", "{'old': 'x'}", "max_nodes is 4, not 9"):
        bench.gpu.up(max_nodes=9)

    assert bench.gpu.converge(max_nodes=9) == "update"


def test_a_create_that_comes_back_with_another_size_is_removed(bench):
    bench.outside.make("gpu", size="Standard_DS2_v2")
    bench.outside.write("DELETE", "gpu", to="?underlyingResourceAction=Detach")

    with refused("write-not-applied", "STANDARD_DS2_V2", "Standard_DS3_v2"):
        bench.gpu.up()

    assert bench.outside.names() == set()
    assert bench.gpu.converge() == "create"


def test_a_failed_update_or_delete_is_explained_and_keeps_the_cluster(bench):
    bench.gpu.up()
    bench.azure.faults += [Fault("fail-later", "PUT"), Fault("fail-later", "DELETE")]

    with refused("operation-failed", "update", "BadRequest", "request id"):
        bench.gpu.up(max_nodes=9)
    with refused("operation-failed", "delete", "BadRequest", "request id"):
        bench.gpu.destroy()

    assert bench.gpu.converge(max_nodes=9) == "update"


def test_a_failed_create_that_cannot_be_removed_says_so_and_the_next_run_heals(bench):
    bench.azure.faults += [Fault("fail-later", "PUT"), Fault("403", "DELETE")]
    with refused("operation-failed", "pulumi destroy", "AuthorizationFailed"):
        bench.gpu.up()

    bench.gpu.converge()

    assert "Failed" in bench.gpu.message("resuming-create")


@pytest.mark.parametrize(
    ("kind", "reason"), [("next-link-loop", "links back to a page"), ("next-link-foreign", "not a host of")]
)
def test_a_bad_next_link_ends_the_list_and_gets_no_token(bench, kind, reason):
    bench.azure.faults.append(Fault(kind, times=None))

    with pytest.raises(AmlComputeError, match=reason):
        list(bench.gpu.arm.items(f"{bench.outside.workspace}/computes", bench.outside._deadline()))

    assert not any("localhost" in each.url for each in bench.azure.requests)
