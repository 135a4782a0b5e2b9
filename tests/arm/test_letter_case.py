"""A state means the same in whatever letter case Azure writes it."""

import re

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute.model.azure.computes import LiveCompute
from pulumi_amlcompute.model.azure.runs import Run
from pulumi_amlcompute.model.azure.storage import EndpointConnection, OutboundRule
from support.driver import Bench, refused

WORDS = rb'"(InProgress|Succeeded|Failed|Creating|Deleting|Running|Enabled|Disabled|NotSpecified|Linux|Dedicated)"'


def rewrite_responses(bench, pattern, replacement):
    handle = bench.azure.handle

    def rewrite(request):
        status, headers, content = handle(request)
        return status, headers, re.sub(pattern, replacement, content)

    bench.azure.handle = rewrite


def whole_life(bench, kind):
    """Return the messages, the stored state and the seconds that a create, a refresh and a delete take."""
    driver = bench.driver("box", kind, subnet_id=seed.SUBNET, enable_node_public_ip=False)
    started = bench.clock.seconds
    driver.converge()
    stored = driver.stored
    driver.destroy()
    return driver.codes, stored.values, stored.outputs["provisioning_state"], round(bench.clock.seconds - started)


@pytest.mark.parametrize("kind", ["AmlCompute", "ComputeInstance"])
@pytest.mark.parametrize("change_case", [bytes.lower, bytes.upper])
def test_a_whole_life_is_the_same_in_another_letter_case(bench, kind, change_case):
    rewrite_responses(bench, WORDS, lambda match: change_case(match[0]))

    assert whole_life(bench, kind) == whole_life(Bench(), kind)


@pytest.mark.parametrize("status", [b"failed", b"FAILED", b"Canceled", b"canceled", b"Cancelled", b"CANCELLED"])
def test_an_operation_that_has_ended_is_not_polled_again(bench, status):
    bench.gpu.up()
    bench.azure.cloud.provisioning_seconds = 0
    bench.azure.faults.append(Fault("fail-later", "PUT"))
    rewrite_responses(bench, rb'(?<="status": ")Failed', status)
    bench.azure.requests.clear()

    with refused("operation-failed", "BadRequest"):
        bench.gpu.up(max_nodes=9)

    assert sum("OperationsStatus" in each.path for each in bench.azure.requests) == 1


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (("succeeded", "jobrunning"), ("Succeeded", "JobRunning")),
        (("Cancelled", "STOPPED"), ("Canceled", "Stopped")),
        (("migrating", "hibernated"), ("migrating", "hibernated")),
    ],
)
def test_a_known_state_gets_one_spelling_and_another_is_kept(written, expected):
    live = LiveCompute({"properties": {"provisioningState": written[0], "properties": {"state": written[1]}}})
    assert (live.provisioning_state, live.instance_state) == expected


def test_the_states_of_runs_and_private_endpoints():
    connection = {"properties": {"privateLinkServiceConnectionState": {"status": "approved"}}}
    assert EndpointConnection.model_validate(connection).status == "Approved"
    assert OutboundRule.model_validate({"status": "ACTIVE"}).status == "Active"
    assert not Run.model_validate({"runId": "a", "status": "Cancelled"}).active
