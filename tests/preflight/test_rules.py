"""When preflight runs, and its rules on Azure's recorded sizes and usage."""

from datetime import date

import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.model.azure.hardware import gpus_of, retirement_of
from pulumi_amlcompute.model.azure.network import network_rules
from pulumi_amlcompute.preflight.rules.security_groups import blocker
from support.capacity import add_subnet, security_rule, set_limit, use_recorded_capacity
from support.outside import writes
from support.shared import needs_shared

A100 = "Standard_NC24ads_A100_v4"


@needs_shared
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"vm_size": A100}, "StandardNCADSA100v4Family in eastus allows 0"),
        ({"vm_size": "Standard_NC4as_T4_v3"}, "Standard NCASv3_T4 Family in eastus allows 0"),
        ({"vm_size": "Standard_NV6ads_A10_v5"}, "not offered for clusters"),
        ({"vm_size": "Standard_ND96amsr_A100_v4", "vm_priority": "lowpriority"}, "not offered at low priority"),
        ({"vm_size": "Standard_DS4_v2", "min_nodes": 13, "max_nodes": 13}, "needs 104 cores"),
        ({"vm_size": "Standard_D8ds_v6"}, "The closest are Standard_D8ds_v"),
    ],
)
def test_recorded_capacity_refuses(bench, arguments, words):
    use_recorded_capacity(bench.world)

    with pytest.raises(AmlComputeError, match=words):
        bench.gpu.preview(**arguments)


@needs_shared
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (
            {"vm_size": "Standard_ND96isr_H100_v5"},
            "Not checked: quota, because Azure reports no usage for standardNDSH",
        ),
        ({"vm_size": "Standard_D96ads_v5", "min_nodes": 1}, f"for {4.94 * 730:,.2f} to {9.36 * 730:,.2f} USD"),
        ({"vm_size": "Standard_DS4_v2", "max_nodes": 12}, "reaches only 11 of 12 nodes: 92 of the 100 cores"),
    ],
)
def test_recorded_capacity_warns(bench, arguments, words):
    use_recorded_capacity(bench.world)
    set_limit(bench.world, "standardDADSv5Family", 96)

    assert bench.gpu.preview(**arguments) == "create"

    assert words in bench.gpu.said


@needs_shared
def test_every_recorded_gpu_size_has_a_model_and_the_same_count_but_one(bench):
    use_recorded_capacity(bench.world)

    differing = {
        size["name"] for size in bench.world.sizes if size["gpus"] != getattr(gpus_of(size["name"]), "count", 0)
    }

    assert differing == {"Standard_ND96isr_H100_v5"}


@pytest.mark.parametrize(
    ("size", "day", "successor"),
    [
        ("STANDARD_NC6_Promo", date(2023, 8, 31), "NC4as_T4_v3"),
        ("Standard_NC24rs_v3", date(2025, 9, 30), "NC96ads_A100_v4"),
        ("Standard_NV8as_v4", date(2026, 9, 30), "NC4as_T4_v3"),
        ("Standard_DS3_v2", date(2028, 5, 1), "D4ds_v5"),
        ("Standard_DS13_v2", date(2028, 5, 1), "E8ds_v5"),
        ("Standard_F72s_v2", date(2028, 11, 15), "D96ds_v5"),
    ],
)
def test_retirements(size, day, successor):
    assert (retirement_of(size).on, retirement_of(size).successor) == (day, f"Standard_{successor}")


@pytest.mark.parametrize("size", ["D2s_v3", "D4_v3", "NC4as_T4_v3", "NV6ads_A10_v5", "ND40rs_v2", "B2s_v2", "L8s_v3"])
def test_look_alikes_do_not_retire(size):
    assert retirement_of(f"Standard_{size}") is None


def test_only_a_higher_minimum_can_fail_an_update(bench):
    bench.gpu.up(vm_size=A100, min_nodes=1)
    set_limit(bench.world, "standardNCADSA100v4Family", 0)
    since = len(bench.azure.arm_requests)

    assert bench.gpu.up(vm_size=A100, min_nodes=1, max_nodes=3, tags={"a": "b"}) == "update"
    assert not any("/usages" in each.path for each in bench.azure.arm_requests[since:])
    assert bench.gpu.up(vm_size=A100, min_nodes=1, max_nodes=9) == "update"
    assert "of 9 nodes" in bench.gpu.said
    with pytest.raises(AmlComputeError, match="needs 48 cores"):
        bench.gpu.preview(vm_size=A100, min_nodes=2, max_nodes=9)


def test_a_cluster_keeps_its_own_nodes_and_its_slot(bench):
    subnet = add_subnet(bench.world, "small", "10.0.9.0/28")
    bench.gpu.up(vm_size=A100, subnet_id=subnet)
    bench.outside.run_jobs("gpu", "a", "b", "c")
    set_limit(bench.world, "standardNCADSA100v4Family", 11 * 24)
    set_limit(bench.world, "TotalClusters", 1)

    bench.gpu.preview(vm_size=A100, subnet_id=subnet, max_nodes=11)
    assert "Preflight" not in bench.gpu.said
    assert bench.gpu.preview(vm_size="Standard_D8ds_v5") == "replace"


def test_adoption_is_no_create(bench):
    bench.outside.make("gpu", size=A100)
    set_limit(bench.world, "standardNCADSA100v4Family", 0)

    assert bench.gpu.converge(vm_size=A100, adopt=True) == "create"


def test_a_replacement_whose_warning_was_not_met_by_the_run_keeps_the_old_cluster(bench):
    bench.gpu.up()
    bench.world.find(seed.WORKSPACE)["properties"]["privateLinkCount"] = 0
    private = {"subnet_id": seed.SUBNET, "enable_node_public_ip": False}

    assert bench.gpu.preview(**private) == "replace"
    with pytest.raises(AmlComputeError, match=r"(?s)old cluster was not deleted.*no private endpoint"):
        bench.gpu.up(**private)

    assert writes(bench.azure) == [("PUT", "gpu")]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([], {"azureml-inbound": ("DenyAllInBound", 44224)}),
        ([("in", "Inbound", "Allow", "Internet", "*")], {}),
        ([("in", "Inbound", "Allow", "*", "*", "Udp")], {"azureml-inbound": ("DenyAllInBound", 44224)}),
        ([("in", "Inbound", "Allow", "*", "*"), ("x", "Outbound", "Deny", "*", "5831")], {"azureml-udp": ("x", 5831)}),
        ([("in", "Inbound", "Allow", "*", "*"), ("x", "Outbound", "Deny", "*", "5831", "Tcp")], {}),
        ([("in", "Inbound", "Allow", "*", "*"), ("x", "Outbound", "Deny", "*", "*", "*", "10.9.0.0/16")], {}),
    ],
)
def test_security_groups_are_read_by_priority_protocol_and_address(rules, expected):
    group = {"properties": {"securityRules": [security_rule(100 + n, *rule) for n, rule in enumerate(rules)]}}

    found = {rule.name: blocker(group, rule, ["10.0.0.0/24"]) for rule in network_rules("eastus", node_public_ip=True)}

    assert {name: hit for name, hit in found.items() if hit} == expected


def test_growth_on_a_size_that_is_no_longer_listed_is_a_warning(bench):
    bench.gpu.up(vm_size="Standard_D8ds_v5")
    bench.world.sizes[:] = [size for size in bench.world.sizes if size["name"] != "Standard_D8ds_v5"]

    assert bench.gpu.preview(vm_size="Standard_D8ds_v5", max_nodes=5) == "update"
    assert "is not offered for clusters in eastus. It may get no more nodes" in bench.gpu.said
