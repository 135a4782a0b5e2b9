"""The preflight for a workspace that the same run creates."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from pulumi.output import UNKNOWN

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.host.keys import DECLARED_WORKSPACE, HAS_PENDING_DEPENDENCIES, REFUSAL_FILE
from pulumi_amlcompute.model.diagnostics import Diagnostic
from pulumi_amlcompute.model.settings import Settings
from support.capacity import set_limit

SIZE = "Standard_D8ds_v5"
FAMILY = "standardDDSv5Family"
MISSPELT = "Standard_D8ds_v55"
NO_QUOTA = "Standard_NC40ads_H100_v5"
OTHER_SUBSCRIPTION = "99999999-0000-0000-0000-000000000000"
CREATED = {"is_created_by_this_run": True, "uses_login_subscription": True}
OWN_REGION = {**CREATED, "location": "East US"}
WOULD_FAIL = "would fail"


class Run:
    """One preview of several computes in a new workspace."""

    def __init__(self, bench, preflight="error"):
        self.bench = bench
        bench.gpu.settings = Settings(preflight=preflight)
        self.host = bench.gpu.new_host()

    def check(self, declared, name="gpu", kind="AmlCompute", **arguments):
        """Return the checked inputs, with the key WOULD_FAIL if the program would have to fail the preview."""
        given = {"workspace_id": UNKNOWN, "vm_size": SIZE, DECLARED_WORKSPACE: declared, HAS_PENDING_DEPENDENCIES: True}
        with TemporaryDirectory() as folder:
            file = Path(folder, "refused")
            inputs = self.bench.driver(name, kind).plan(
                self.host, {**given, REFUSAL_FILE: str(file), **arguments}, True, False
            )[1]
            return {**inputs, WOULD_FAIL: True} if file.exists() else inputs

    @property
    def findings(self):
        """The severity and the code of each message, except those about what must wait."""
        parsed = map(Diagnostic.from_printed, self.bench.gpu.messages)
        return [(each.severity, each.code) for each in parsed if each.code not in ("not-checked", "workspace-assumed")]


@pytest.fixture
def run(bench):
    return Run(bench)


def test_every_certain_error_is_named_and_none_ends_the_checks(run):
    checked = [run.check(OWN_REGION, f"gpu-{n}", vm_size=size) for n, size in enumerate([MISSPELT, NO_QUOTA, SIZE])]

    assert run.findings == [("error", "size-not-offered"), ("error", "no-quota")]
    assert [each.get(WOULD_FAIL) for each in checked] == [True, True, None]


def test_with_preflight_warn_the_preview_does_not_fail(bench):
    run = Run(bench, preflight="warn")

    assert WOULD_FAIL not in run.check(OWN_REGION, vm_size=MISSPELT)
    assert run.findings == [("error", "size-not-offered")]


def test_valid_computes_get_one_notice_of_what_must_wait_and_store_no_assumption(bench, run):
    checked = run.check(OWN_REGION)
    run.check(OWN_REGION, "cpu", subnet_id=UNKNOWN, enable_node_public_ip=False)
    run.check(OWN_REGION, "box", "ComputeInstance")

    assert bench.gpu.codes == ["not-checked"]
    assert (checked["location"], checked["workspace_id"], checked["subscription_id"]) == (UNKNOWN,) * 3
    assert not {DECLARED_WORKSPACE, REFUSAL_FILE, WOULD_FAIL} & checked.keys()


@pytest.mark.parametrize(
    ("declared", "arguments", "named"),
    [
        ({**CREATED, "group_location": "eastus"}, {}, "resource group"),
        ({**CREATED, "default_location": "eastus", "group_location": "nowhere"}, {}, "azure-native:location"),
        ({"is_created_by_this_run": True, "location": "eastus"}, {}, "login"),
        ({"location": "eastus", "uses_login_subscription": True}, {}, "login"),
        # The workspace may exist already, and hold this very cluster.
        ({}, {"location": "eastus"}, "eastus"),
    ],
)
def test_what_rests_on_an_assumption_is_a_warning_that_names_it(bench, run, declared, arguments, named):
    checked = [
        run.check(declared, f"gpu-{n}", vm_size=size, **arguments) for n, size in enumerate([MISSPELT, NO_QUOTA])
    ]

    assert run.findings == [("warning", "size-not-offered"), ("warning", "no-quota")]
    assert not any(WOULD_FAIL in each for each in checked)
    assert bench.gpu.codes.count("workspace-assumed") == 1
    assert all(named in bench.gpu.message(code) for code in ("size-not-offered", "no-quota", "workspace-assumed"))


def test_the_location_argument_comes_before_the_region_of_the_workspace(bench, run):
    assert run.check({**CREATED, "location": "westeurope"}, location="eastus", vm_size=MISSPELT)[WOULD_FAIL]
    assert "eastus" in bench.gpu.message("size-not-offered")


@pytest.mark.parametrize(
    ("declared", "arguments"),
    [(CREATED, {}), (OWN_REGION, {"location": UNKNOWN}), ({**OWN_REGION, "hides_subscription": True}, {})],
)
def test_nothing_is_read_without_a_region_and_a_subscription(bench, run, declared, arguments):
    bench.gpu.link.send = None

    assert WOULD_FAIL not in run.check(declared, vm_size=MISSPELT, **arguments)
    assert bench.gpu.codes == ["not-checked"]


@pytest.mark.parametrize(
    ("declared", "arguments", "expected"),
    [
        ({}, {}, seed.SUBSCRIPTION),
        ({"subscription": OTHER_SUBSCRIPTION}, {}, OTHER_SUBSCRIPTION),
        ({"subscription": OTHER_SUBSCRIPTION}, {"workspace_id": f"{seed.WORKSPACE}-new"}, seed.SUBSCRIPTION),
    ],
)
def test_the_region_is_read_in_the_subscription_of_the_workspace(
    bench, run, monkeypatch, declared, arguments, expected
):
    urls = []
    send = bench.gpu.link.send
    monkeypatch.setattr(bench.gpu.link, "send", lambda method, url, *rest: urls.append(url) or send(method, url, *rest))

    run.check({**OWN_REGION, **declared}, **arguments)

    regional = [url for url in urls if "/locations/eastus/" in url]
    assert [f"/subscriptions/{expected}/" in url for url in regional] == [True, True]
    assert not [url for url in urls if "planned" in url]


def test_a_login_with_no_subscription_does_not_fail_the_preview(bench, run):
    def refuse():
        raise AmlComputeError("Set ARM_SUBSCRIPTION_ID.", code="login-incomplete")

    bench.gpu.link.subscription_id = refuse

    assert WOULD_FAIL not in run.check(OWN_REGION, vm_size=MISSPELT)
    assert "ARM_SUBSCRIPTION_ID" in bench.gpu.said
    assert run.findings == []


@pytest.mark.parametrize(("limit", "expected"), [(64, []), (63, [("warning", "quota-shared")])])
def test_quota_is_summed_over_the_clusters_even_if_they_have_one_name(bench, run, limit, expected):
    set_limit(bench.world, FAMILY, limit)

    for name in ("first", "second"):
        run.check(OWN_REGION, name, compute_name="cpu", max_nodes=4)

    assert run.findings == expected


def test_idle_nodes_are_priced(run):
    run.check(OWN_REGION, min_nodes=1)

    assert run.findings == [("warning", "idle-cost")]


@pytest.mark.parametrize("declared", [CREATED, OWN_REGION], ids=["no region", "a region"])
@pytest.mark.parametrize(
    ("workspace_kind", "kind", "subnet_id", "warns"),
    [
        ("Hub", "AmlCompute", None, True),
        ("project", "AmlCompute", None, True),
        ("Project", "ComputeInstance", UNKNOWN, True),
        ("Project", "ComputeInstance", None, False),
        ("Default", "AmlCompute", None, False),
    ],
)
def test_the_kind_that_the_program_gives_its_workspace_is_checked(
    run, declared, workspace_kind, kind, subnet_id, warns
):
    run.check({**declared, "kind": workspace_kind}, kind=kind, subnet_id=subnet_id)

    assert (("warning", "workspace-kind") in run.findings) is warns
