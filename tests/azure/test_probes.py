"""Each probe holds on the emulator, does not hold on an Azure that behaves otherwise, and harms no other compute."""

import json
import uuid

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from amlcompute_sandbox.emulator.messages import Request
from support.assignment_probes import assignment_keeps_its_mark
from support.grants import assignments
from support.guest import Guest
from support.loopback import client_for
from support.outside import DEFAULT_SIZES, EmulatedOutside, scale, settings
from support.probes import DID_NOT_HOLD, HELD, INSTANCES_VARIABLE, NOT_TRIED, PROBES, Result, run_probe, summarize
from support.stateful.oracle import is_write


@pytest.fixture
def probe(bench, monkeypatch):
    """Run a probe on a managed network, beside a busy cluster that has the name of the probe's own."""
    monkeypatch.setenv(INSTANCES_VARIABLE, "1")
    owner = EmulatedOutside(bench.azure, bench.clock, seed.MANAGED_WORKSPACE)
    owner.make("probe")
    bench.clock.sleep(60)
    owner.run_jobs("probe", "first", "second", "third")
    bench.azure.cloud.page_size = 2
    before = owner.get("probe")
    assignments_before = assignments(bench.azure)

    def run(name):
        with Guest(client_for(bench.azure, bench.clock), owner.workspace, DEFAULT_SIZES) as guest:
            result = run_probe(name, guest)
        assert (owner.names(), owner.get("probe")) == ({"probe"}, before)
        written = [each.path for each in bench.azure.arm_requests if is_write(each)]
        assert all(path.startswith(guest.id("")) or "/roleAssignments/" in path for path in written)
        assert assignments(bench.azure) == assignments_before
        puts = [each.body for each in bench.azure.requests if each.method == "PUT" and "/computes/" in each.path]
        assert not any(settings(body).get("scaleSettings", {}).get("minNodeCount") for body in puts)
        return result

    return run


def answering(path, change, after_puts=0):
    """Return a deviation that lets `change` alter each successful response whose URL has `path` in it."""

    def deviate(azure):
        handle = azure.handle

        def altered(request):
            status, headers, content = handle(request)
            puts = sum(each.method == "PUT" for each in azure.requests)
            if path in request.url and status == 200 and puts >= after_puts:
                body = json.loads(content)
                change(body)
                content = json.dumps(body).encode()
            return status, headers, content

        azure.handle = altered

    return deviate


def cluster_has(change, after_puts=2):
    return answering("-probe?", change, after_puts)


def failing(kind, method="", path="", skip=0):
    return lambda azure: azure.faults.append(Fault(kind, method, path, times=None, skip=skip))


def refusing(status, matches):
    def deviate(azure):
        handle = azure.handle
        azure.handle = lambda request: (status, {}, b"{}") if matches(request) else handle(request)

    return deviate


def ignoring(parameter):
    def deviate(azure):
        handle = azure.handle
        azure.handle = lambda old: handle(
            Request(old.method, old.url.replace(parameter, "x"), old.headers, old.content)
        )

    return deviate


def accepting_overlapping_puts(azure):
    handle = azure.handle

    def accept(request):
        status, headers, content = handle(request)
        return 201 if status == 409 else status, headers, content

    azure.handle = accept


def sends_a_subnet(request):
    return request.method == "PUT" and "subnet" in settings(request.body)


def new_created_on(body):
    body["properties"]["createdOn"] = str(uuid.uuid4())


def add_violation_without_effect(body):
    body["contentEvaluationResult"]["policyEvaluations"].append({"evaluationResult": "NonCompliant"})


DEVIATIONS = [
    (assignment_keeps_its_mark.__name__, answering("/roleAssignments?", lambda page: page.update(value=[]))),
    ("history_answers", failing("404", path="^/history")),
    ("history_answers", answering("/history/", lambda page: page.pop("value"))),
    ("history_lists_active_jobs", answering("/history/", lambda page: page.update(value=[]))),
    ("history_pages", ignoring("$continuationToken")),
    ("history_pages", answering("/history/", lambda page: page.pop("continuationToken"))),
    ("node_pages", refusing(405, lambda request: "listNodes" in request.path and "$skip" in request.query)),
    ("node_pages", answering("$skip", lambda page: page.update(nodes=[]))),
    ("managed_subnet", refusing(400, sends_a_subnet)),
    ("managed_subnet", failing("fail-later", "PUT", skip=1)),
    ("managed_subnet", cluster_has(lambda body: settings(body).update(subnet=None), after_puts=1)),
    ("tags_are_replaced", failing("ignore", "PUT")),
    ("tags_are_replaced", cluster_has(lambda body: body["tags"].update(omitted="yes"))),
    ("identity_is_kept", cluster_has(lambda body: body["identity"].update(principalId="another"))),
    ("identity_is_removed", failing("ignore", "PUT")),
    ("size_is_fixed", cluster_has(lambda body: settings(body).update(vmSize=DEFAULT_SIZES[1]))),
    ("size_is_fixed", cluster_has(new_created_on)),
    ("description_is_fixed", cluster_has(lambda body: body["properties"].update(description="second"))),
    ("idle_time_is_returned", cluster_has(lambda body: scale(body).update(nodeIdleTimeBeforeScaleDown="PT90M"), 1)),
    ("idle_time_is_returned", cluster_has(lambda body: scale(body).update(nodeIdleTimeBeforeScaleDown="1:30:30"), 1)),
    ("public_ip_is_returned", cluster_has(lambda body: settings(body).pop("enableNodePublicIp"), after_puts=1)),
    ("policy_check_answers", refusing(400, lambda request: "PolicyInsights" in request.path)),
    ("policy_check_answers", answering("PolicyInsights", lambda body: body.pop("contentEvaluationResult"))),
    ("policy_check_answers", answering("PolicyInsights", add_violation_without_effect)),
    ("overlapping_put_is_refused", accepting_overlapping_puts),
    ("recreated_cluster_is_new", cluster_has(lambda body: settings(body).update(vmSize=DEFAULT_SIZES[0]))),
    ("recreated_cluster_is_new", cluster_has(lambda body: body["properties"].update(createdOn="same"), after_puts=1)),
    ("running_instance_is_resized", refusing(409, lambda request: request.path.endswith("/resize"))),
    ("running_instance_is_resized", failing("404-resource-type", "POST", "ForResize")),
    ("running_instance_is_resized", failing("ignore", "POST", "/resize")),
    ("running_instance_is_resized", cluster_has(new_created_on, after_puts=1)),
    ("stopped_instance_is_resized", cluster_has(lambda body: settings(body).update(state="Running"), after_puts=1)),
    ("single_sign_on_changes", failing("ignore", "POST", "/enableSso")),
]


@pytest.mark.parametrize("name", PROBES)
def test_a_probe_holds_on_the_emulator(probe, name):
    result = probe(name)

    assert result.verdict == HELD, result.detail


@pytest.mark.parametrize(("name", "deviate"), DEVIATIONS, ids=[name for name, _ in DEVIATIONS])
def test_a_probe_does_not_hold_where_azure_behaves_otherwise(bench, probe, name, deviate):
    deviate(bench.azure)

    result = probe(name)

    assert result.verdict == DID_NOT_HOLD, result.detail


def test_every_probe_is_tried_against_a_deviation():
    assert {name for name, _ in DEVIATIONS} == set(PROBES)


@pytest.mark.parametrize(
    ("name", "obstruct"),
    [
        ("history_answers", failing("403", path="^/history")),
        ("history_pages", failing("stall", path="^/history")),
        ("tags_are_replaced", failing("fail-later", "PUT")),
        ("tags_are_replaced", failing("403", "PUT", skip=1)),
        ("size_is_fixed", failing("drop-after", "PUT")),
    ],
)
def test_a_missing_permission_or_an_outage_refutes_nothing(bench, probe, name, obstruct):
    obstruct(bench.azure)

    assert probe(name).verdict == NOT_TRIED


@pytest.mark.parametrize("name", ["history_lists_active_jobs", "history_pages", "node_pages", "managed_subnet"])
def test_a_probe_that_finds_nothing_to_try_does_not_claim_to_hold(bench, name):
    bench.outside.make("idle")

    assert run_probe(name, bench.outside).verdict == NOT_TRIED


def test_no_probe_creates_an_instance_unless_the_user_allows_it(bench, monkeypatch):
    monkeypatch.delenv(INSTANCES_VARIABLE, raising=False)

    for name in PROBES:
        with Guest(client_for(bench.azure, bench.clock), seed.WORKSPACE, DEFAULT_SIZES) as guest:
            run_probe(name, guest)

    puts = [each.body for each in bench.azure.requests if each.method == "PUT" and "/computes/" in each.path]
    assert {body["properties"]["computeType"] for body in puts} == {"AmlCompute"}


def test_the_summary_lists_each_probe_under_its_verdict():
    results = [Result(NOT_TRIED, "node_pages", "why"), Result(HELD, "size_is_fixed", "")]

    lines = [line.partition(":")[0].strip() for line in summarize(results).splitlines()]

    assert lines[:5] == [f"1 {HELD}", "size_is_fixed", f"0 {DID_NOT_HOLD}", f"1 {NOT_TRIED}", "node_pages"]
