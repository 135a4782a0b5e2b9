"""An instance's size and single sign-on change in place, or not at all."""

import pytest

from amlcompute_sandbox.emulator.faults import Fault
from amlcompute_sandbox.emulator.messages import ApiError
from pulumi_amlcompute.model.settings import Settings
from pulumi_amlcompute.model.values import UNKNOWN
from support.driver import listed_codes, refused
from support.outside import settings, writes

OLD = "Standard_DS3_v2"
LARGER = "Standard_DS4_v2"
SMALLER = "Standard_DS2_v2"
UNLISTED = "Standard_D8ds_v5"
RESIZE = ("POST", "resize")
SET_SSO = ("POST", "enableSso")
WAYS_FORWARD = ("ignore_changes=['vm_size']", "--replace")


@pytest.fixture
def box(bench):
    """A running instance. The log of requests starts after its create."""
    bench.azure.cloud.provisioning_seconds = 90
    box = bench.driver("dev-box", "ComputeInstance")
    box.up()
    bench.azure.requests.clear()
    box.messages.clear()
    return box


def live(bench):
    return settings(bench.outside.get("dev-box"))


def change_in_studio(bench, **changes):
    bench.outside.record("dev-box")["settings"].update(changes)


@pytest.mark.parametrize("state", ["Running", "Stopped"])
def test_a_new_size_resizes_the_instance_and_neither_stops_nor_starts_it(bench, box, state):
    if state == "Stopped":
        bench.outside.write("POST", "dev-box", to="/stop")
    created_on = bench.outside.created_on("dev-box")

    assert box.preview(vm_size=LARGER) == "update"
    assert ("instance-restarts" in box.codes) is (state == "Running")
    assert box.converge(vm_size=LARGER, idle_minutes_before_shutdown=30) == "update"

    assert writes(bench.azure) == [RESIZE, ("POST", "updateIdleShutdownSetting")]
    assert (live(bench)["vmSize"], live(bench)["state"]) == (LARGER.upper(), state)
    assert bench.outside.created_on("dev-box") == created_on


@pytest.mark.parametrize("preflight", ["error", "off"])
def test_a_size_that_azure_does_not_list_is_refused_and_replace_gives_it(bench, box, preflight):
    box.settings = Settings(preflight=preflight)

    for run in (box.preview, box.up):
        with refused("cannot-update-in-place", UNLISTED, SMALLER, LARGER, *WAYS_FORWARD):
            run(vm_size=UNLISTED, idle_minutes_before_shutdown=30)

    assert writes(bench.azure) == []
    assert box.converge(vm_size=UNLISTED, replace=True) == "replace"


def test_a_list_that_azure_refuses_fails_the_preview(bench, box):
    bench.azure.faults.append(Fault("404-resource-type", "POST", "ForResize", times=None))

    with refused("azure-refused", *WAYS_FORWARD):
        box.preview(vm_size=LARGER)


@pytest.mark.parametrize(("fault", "code"), [("403", "azure-refused"), ("503", "timed-out")])
def test_a_list_that_only_the_preview_may_be_unable_to_read_is_required_by_up(bench, box, fault, code):
    bench.azure.faults.append(Fault(fault, "POST", "ForResize", times=None))

    assert box.preview(vm_size=LARGER) == "update"
    assert fault in box.message("not-checked")
    with refused(code, fault):
        box.up(vm_size=LARGER)

    assert writes(bench.azure) == []


def test_if_azure_resizes_only_a_stopped_instance_the_user_stops_it(bench, box, monkeypatch):
    dispatch = bench.azure._dispatch

    def refuse_while_running(request, headers):
        if request.path.endswith("/resize") and live(bench)["state"] == "Running":
            raise ApiError(400, "UserError", "Stop it first.")
        return dispatch(request, headers)

    monkeypatch.setattr(bench.azure, "_dispatch", refuse_while_running)

    with refused("azure-refused", "amlcompute stop", *WAYS_FORWARD):
        box.up(vm_size=LARGER, enable_sso=False)

    assert (writes(bench.azure), live(bench)["state"]) == ([RESIZE], "Running")
    bench.outside.write("POST", "dev-box", to="/stop")
    assert box.converge(vm_size=LARGER) == "update"


@pytest.mark.parametrize(("fault", "code"), [("fail-later", "operation-failed"), ("ignore", "write-not-applied")])
def test_a_resize_that_did_not_happen_is_an_error_and_the_next_run_repeats_it(bench, box, fault, code):
    bench.azure.faults.append(Fault(fault, "POST", "/resize"))

    with refused(code):
        box.up(vm_size=LARGER)

    assert box.converge(vm_size=LARGER) == "update"
    assert writes(bench.azure) == [RESIZE, RESIZE]


@pytest.mark.parametrize(
    "fault", [("drop-after", "POST", "/resize"), ("403", "GET", "OperationResults"), ("503", "GET", "OperationResults")]
)
def test_a_resize_whose_outcome_is_not_reported_is_awaited_and_not_repeated(bench, box, fault):
    bench.azure.faults.append(Fault(*fault))

    box.up(vm_size=LARGER)

    assert (writes(bench.azure), live(bench)["vmSize"]) == ([RESIZE], LARGER.upper())


def test_a_job_is_not_killed_by_a_resize_unless_that_is_forced(bench, box):
    bench.outside.run_jobs("dev-box", "notebook")

    assert box.preview(vm_size=LARGER) == "update"
    assert "notebook" in box.message("jobs-running")
    with refused("jobs-running", "notebook"):
        box.up(vm_size=LARGER)
    assert writes(bench.azure) == []

    box.settings = Settings(force=frozenset({"dev-box"}))
    box.up(vm_size=LARGER)
    assert (writes(bench.azure), box.codes.count("killing-jobs")) == ([RESIZE], 1)


def test_a_resize_can_wait_for_a_job(bench, box, monkeypatch):
    bench.outside.run_jobs("dev-box", "notebook")
    box.settings = Settings("wait")
    job_ends = bench.clock.monotonic() + 600
    sleep = bench.clock.sleep

    def sleep_and_end_job(seconds):
        sleep(seconds)
        if bench.clock.monotonic() > job_ends:
            bench.outside.run_jobs("dev-box")
        else:
            assert writes(bench.azure) == []

    monkeypatch.setattr(bench.clock, "sleep", sleep_and_end_job)

    box.up(vm_size=LARGER)

    assert (writes(bench.azure), bench.clock.monotonic() > job_ends) == ([RESIZE], True)


def test_the_preflight_checks_the_new_size_and_its_quota(bench, box):
    with refused("size-not-offered", "Standard_DS44_v2"):
        box.preview(vm_size="Standard_DS44_v2")

    family = next(row for row in bench.world.usages if row["name"]["value"] == "standardDSv2Family")
    family["limit"] = 7
    with refused("no-quota", "8 cores") as caught:
        box.up(vm_size=LARGER)
    assert listed_codes(caught.value)[0] == "no-quota"

    # The instance's own four cores are free for its new size.
    family["limit"] = 8
    box.converge(vm_size=LARGER)
    assert "quota-reach" not in box.codes


def test_an_unknown_size_is_previewed_as_an_update(box):
    assert box.preview(vm_size=UNKNOWN) == "update"
    assert "not-checked" in box.codes


def test_a_size_from_the_studio_stays_until_the_program_asks_for_another(bench, box):
    change_in_studio(bench, vmSize=SMALLER.upper())

    assert box.up(refresh=True) == "same"
    assert SMALLER.upper() in box.message("permanent-drift")
    bench.world.sizes[:] = [each for each in bench.world.sizes if each["name"] != OLD]
    assert box.converge(idle_minutes_before_shutdown=30) == "update"
    assert live(bench)["vmSize"] == SMALLER.upper()

    box.converge(idle_minutes_before_shutdown=30, vm_size=LARGER)
    assert live(bench)["vmSize"] == LARGER.upper()


@pytest.mark.parametrize("refresh", [False, True])
def test_a_program_that_follows_the_studio_writes_nothing_and_disturbs_no_job(bench, box, refresh):
    change_in_studio(bench, vmSize=UNLISTED.upper())
    bench.outside.run_jobs("dev-box", "notebook")

    assert box.up(vm_size=UNLISTED, refresh=refresh) == "update"
    assert box.converge(vm_size=UNLISTED) == "same"
    assert writes(bench.azure) == []


def test_an_adoption_never_resizes(bench, box):
    box.forget()

    with refused("adoption-mismatch", f"vm_size='{OLD.upper()}'"):
        box.up(adopt=True, vm_size=LARGER)


def test_single_sign_on_changes_in_place_even_during_a_job(bench, box):
    bench.outside.run_jobs("dev-box", "notebook")

    for wanted in (False, True):
        assert box.converge(enable_sso=wanted) == "update"
        assert live(bench)["enableSSO"] is wanted

    assert writes(bench.azure) == [SET_SSO, SET_SSO]


def test_declared_single_sign_on_is_put_back_and_undeclared_is_left_alone(bench, box):
    box.up(enable_sso=False)
    change_in_studio(bench, enableSSO=True)
    assert box.up(refresh=True, enable_sso=False) == "update"

    box.converge()
    box.converge(replace=True)
    assert live(bench)["enableSSO"] is False

    change_in_studio(bench, enableSSO=True)
    assert box.up(refresh=True) == "same"
    assert writes(bench.azure).count(SET_SSO) == 2


def test_declaring_the_single_sign_on_that_state_has_writes_it_if_azure_has_another(bench, box):
    change_in_studio(bench, enableSSO=False)
    box.refresh()
    change_in_studio(bench, enableSSO=True)

    box.up(enable_sso=False)

    assert live(bench)["enableSSO"] is False


@pytest.mark.parametrize(
    ("fault", "code", "data"),
    [("403", "azure-refused", "ignore_changes=['enable_sso']"), ("ignore", "write-not-applied", "enable_sso")],
)
def test_single_sign_on_that_stays_on_is_an_error(bench, box, fault, code, data):
    bench.azure.faults.append(Fault(fault, "POST", "/enableSso"))

    with refused(code, data):
        box.up(enable_sso=False)

    assert writes(bench.azure) == [SET_SSO]
