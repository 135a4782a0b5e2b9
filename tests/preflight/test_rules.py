"""When preflight runs, and its rules on Azure's recorded sizes and usage."""

import re
from datetime import date
from ipaddress import IPv4Network

import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.model.azure.hardware import find_gpus, find_retirement
from pulumi_amlcompute.model.azure.network import network_rules
from pulumi_amlcompute.model.azure.network_resources import SecurityGroup
from pulumi_amlcompute.model.azure.security_groups import find_denial
from pulumi_amlcompute.review.registry import all_rules
from support.capacity import add_subnet, security_rule, set_limit, use_recorded_capacity
from support.outside import writes
from support.shared import needs_shared

A100 = "Standard_NC24ads_A100_v4"


@needs_shared
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"vm_size": A100}, r"\[no-quota\].* 24 cores .* StandardNCADSA100v4Family .* eastus .* 0\."),
        ({"vm_size": "Standard_NC4as_T4_v3"}, r"\[no-quota\].* Standard NCASv3_T4 Family .* eastus .* 0\."),
        ({"vm_size": "Standard_NV6ads_A10_v5"}, r"\[size-not-offered\].* clusters"),
        ({"vm_size": "Standard_ND96amsr_A100_v4", "vm_priority": "lowpriority"}, r"\[size-not-offered\].*vm_priority"),
        ({"vm_size": "Standard_DS4_v2", "min_nodes": 13, "max_nodes": 13}, r"\[no-quota\].* 104 cores"),
        ({"vm_size": "Standard_D8ds_v6"}, r"\[size-not-offered\].* Standard_D8ds_v[45]"),
    ],
)
def test_recorded_capacity_refuses(bench, arguments, expected):
    use_recorded_capacity(bench.world)

    with pytest.raises(AmlComputeError, match=expected):
        bench.gpu.preview(**arguments)


@needs_shared
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"vm_size": "Standard_ND96isr_H100_v5"}, r"\[not-checked\].* quota.* standardNDSH"),
        ({"vm_size": "Standard_D96ads_v5", "min_nodes": 1}, r"\[idle-cost\].* 3,606\.20 to 6,832\.80 USD"),
        ({"vm_size": "Standard_DS4_v2", "max_nodes": 12}, r"\[quota-reach\].* 12,.* 11 nodes \(92 cores"),
    ],
)
def test_recorded_capacity_warns(bench, arguments, expected):
    use_recorded_capacity(bench.world)
    set_limit(bench.world, "standardDADSv5Family", 96)

    assert bench.gpu.preview(**arguments) == "create"

    assert re.search(expected, bench.gpu.said)


@needs_shared
def test_every_recorded_gpu_size_has_a_model_and_the_same_count_but_one(bench):
    use_recorded_capacity(bench.world)

    differing = {
        size["name"] for size in bench.world.sizes if size["gpus"] != getattr(find_gpus(size["name"]), "count", 0)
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
def test_a_retiring_size_has_a_date_and_a_successor(size, day, successor):
    assert (find_retirement(size).on, find_retirement(size).successor) == (day, f"Standard_{successor}")


@pytest.mark.parametrize(
    "size", ["D2s_v4", "HB120rs_v3", "NC4as_T4_v3", "NV6ads_A10_v5", "ND40rs_v2", "B2s_v2", "L8s_v3"]
)
def test_look_alikes_do_not_retire(size):
    assert find_retirement(f"Standard_{size}") is None


def test_only_a_higher_minimum_can_fail_an_update(bench):
    bench.gpu.up(vm_size=A100, min_nodes=1)
    set_limit(bench.world, "standardNCADSA100v4Family", 0)
    since = len(bench.azure.arm_requests)

    assert bench.gpu.up(vm_size=A100, min_nodes=1, max_nodes=3, tags={"a": "b"}) == "update"
    assert not any("/usages" in each.path for each in bench.azure.arm_requests[since:])
    assert bench.gpu.up(vm_size=A100, min_nodes=1, max_nodes=9) == "update"
    assert re.search(r"\[quota-reach\].* 9,", bench.gpu.said)
    with pytest.raises(AmlComputeError, match=r"\[no-quota\].* 48 cores"):
        bench.gpu.preview(vm_size=A100, min_nodes=2, max_nodes=9)


def test_a_cluster_keeps_its_own_nodes_and_its_slot(bench):
    subnet = add_subnet(bench.world, "small", "10.0.9.0/28")
    bench.gpu.up(vm_size=A100, subnet_id=subnet)
    bench.outside.run_jobs("gpu", "a", "b", "c")
    set_limit(bench.world, "standardNCADSA100v4Family", 11 * 24)
    set_limit(bench.world, "TotalClusters", 1)

    bench.gpu.preview(vm_size=A100, subnet_id=subnet, max_nodes=11)
    assert [code for each in all_rules() for code in each.codes if code in bench.gpu.codes] == []
    assert bench.gpu.preview(vm_size="Standard_D8ds_v5") == "replace"


def test_an_adoption_needs_no_quota(bench):
    bench.outside.make("gpu", size=A100)
    set_limit(bench.world, "standardNCADSA100v4Family", 0)

    assert bench.gpu.converge(vm_size=A100, adopt=True) == "create"


def test_a_replacement_whose_warning_was_not_met_by_the_run_keeps_the_old_cluster(bench):
    bench.gpu.up()
    bench.world.find(seed.WORKSPACE)["properties"]["privateLinkCount"] = 0
    private = {"subnet_id": seed.SUBNET, "enable_node_public_ip": False}

    assert bench.gpu.preview(**private) == "replace"
    with pytest.raises(AmlComputeError, match=r"\[no-private-endpoint\]"):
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
    body = {"properties": {"securityRules": [security_rule(100 + n, *rule) for n, rule in enumerate(rules)]}}
    group = SecurityGroup.model_validate(body)
    subnet = [IPv4Network("10.0.0.0/24")]

    found = {rule.name: find_denial(group, rule, subnet) for rule in network_rules("eastus", node_public_ip=True)}

    assert {name: hit for name, hit in found.items() if hit} == expected


def test_growth_on_a_size_that_is_no_longer_listed_is_a_warning(bench):
    bench.gpu.up(vm_size="Standard_D8ds_v5")
    bench.world.sizes[:] = [size for size in bench.world.sizes if size["name"] != "Standard_D8ds_v5"]

    assert bench.gpu.preview(vm_size="Standard_D8ds_v5", max_nodes=5) == "update"
    assert "[size-not-offered]" in bench.gpu.said
