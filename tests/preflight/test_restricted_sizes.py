"""Sizes that Azure retires or has closed to new subscriptions, and low-priority nodes that it bills as Spot."""

import re
from datetime import date

import pytest

from pulumi_amlcompute.model.azure.capacity import SPOT_ESTIMATE
from pulumi_amlcompute.model.azure.hardware import can_recommend, find_retirement, is_restricted_family
from pulumi_amlcompute.review.quotas import REQUEST_QUOTA
from pulumi_amlcompute.review.rules.workspace_limits import FamilyLimits, check_limits_allowed
from support.capacity import set_limit, use_recorded_capacity
from support.driver import refused
from support.shared import needs_shared

DS3, D8 = "Standard_DS3_v2", "Standard_D8ds_v5"
FAMILIES = {DS3: "standardDSv2Family", D8: "standardDDSv5Family"}
RESTRICTED = {
    date(2028, 5, 1): ["D1", "DS14", "D3_v2", "DS3_v2", "DS12-2_v2", "DS15i_v2", "D2_v2_Promo", "L8s"],
    date(2028, 11, 15): ["B1ls", "B8ms", "A2_v2", "A8m_v2", "F4", "F4s", "F72s_v2", "G2", "GS5-16", "L8s_v2"],
    date(2029, 11, 15): ["D4_v3", "D2s_v3", "E20_v3", "E4s_v3", "E64-16s_v3", "E64is_v3"],
}
UNRESTRICTED = {
    date(2026, 6, 30): ["DC1s_v2", "DC8_v2"],
    date(2026, 9, 1): ["DC4as_cc_v5", "EC20ads_cc_v5"],
    date(2027, 3, 31): ["M192is_v2", "M192ims_v2", "M192ids_v2", "M192idms_v2"],
    date(2027, 5, 31): ["HB120rs_v2", "HB120-16rs_v2", "HC44rs", "HC44-32rs", "NP10s", "NP40s"],
    date(2029, 10, 31): ["DC2s_v3", "DC48ds_v3"],
}


def sizes_named(text):
    return set(re.findall(r"Standard_\w+", str(text)))


@pytest.mark.parametrize(("sizes_by_date", "restricted"), [(RESTRICTED, True), (UNRESTRICTED, False)])
def test_each_series_has_microsofts_date_and_a_successor_that_is_not_retiring(sizes_by_date, restricted):
    for day, sizes in sizes_by_date.items():
        for size in sizes:
            retirement = find_retirement(f"Standard_{size}")
            assert (retirement.on, retirement.capacity_restricted) == (day, restricted), size
            assert can_recommend(retirement.successor), size


@needs_shared
def test_recorded_sizes_and_their_families_agree_on_the_restriction(bench):
    use_recorded_capacity(bench.world)

    by_family = {size["name"] for size in bench.world.sizes if is_restricted_family(size["family"])}
    retirements = {size["name"]: find_retirement(size["name"]) for size in bench.world.sizes}

    assert by_family == {name for name, each in retirements.items() if each and each.capacity_restricted}
    assert DS3 in by_family


def test_a_restricted_size_that_has_quota_is_created_with_a_warning(bench):
    assert bench.gpu.up(vm_size=DS3) == "create"
    assert "2026" in bench.gpu.message("size-retiring")

    bench.gpu.messages.clear()
    assert bench.gpu.preview(vm_size=DS3) == "same"
    assert not bench.gpu.codes


@pytest.mark.parametrize("wanted", ["Standard_DS3v2", "Standard_B4ms", "Standard_D4ds_v5"])
def test_no_closest_size_is_retiring(bench, wanted):
    with refused("size-not-offered", D8) as caught:
        bench.gpu.preview(vm_size=wanted)

    assert all(map(can_recommend, sizes_named(caught.value) - {wanted}))


def test_a_retiring_size_whose_successor_is_not_on_offer_gets_one_that_is(bench):
    bench.gpu.preview(vm_size="Standard_DS3_v2")

    assert D8 in sizes_named(bench.gpu.message("size-retiring"))


@pytest.mark.parametrize("size", FAMILIES)
def test_a_refusal_advises_neither_a_restricted_size_nor_more_quota_for_one(bench, size):
    set_limit(bench.world, FAMILIES[size], 0)

    with refused("no-quota") as caught:
        bench.gpu.preview(vm_size=size)

    offered = re.findall(r"vm_size='(\w+)'", str(caught.value))
    assert offered
    assert all(map(can_recommend, offered))
    assert (REQUEST_QUOTA in str(caught.value)) is (size == D8)


@pytest.mark.parametrize("size", FAMILIES)
@pytest.mark.parametrize(("code", "max_nodes"), [("quota-reach", 20), ("quota-shared", 4)])
def test_a_warning_advises_more_quota_only_where_azure_grants_it(bench, size, code, max_nodes):
    set_limit(bench.world, FAMILIES[size], 32)
    bench.outside.make("other", size=size, max_nodes=8)

    bench.gpu.preview(vm_size=size, max_nodes=max_nodes)

    assert (REQUEST_QUOTA in bench.gpu.message(code)) is (size == D8)
    assert [each for each in bench.gpu.codes if each.startswith("quota-")] == [code]


@pytest.mark.parametrize(("size", "family"), FAMILIES.items())
def test_a_workspace_limit_that_is_too_high_advises_more_quota_only_where_azure_grants_it(size, family):
    (finding,) = check_limits_allowed({family: 9}, {family.lower(): FamilyLimits(family, 8, 8)})

    assert (REQUEST_QUOTA in finding.remedy) is (size == D8)


def test_the_total_over_all_families_can_still_be_raised(bench):
    set_limit(bench.world, "TotalDedicatedCores", 8)

    bench.gpu.preview(vm_size=DS3, max_nodes=4)

    assert REQUEST_QUOTA in bench.gpu.message("quota-reach")


@needs_shared
def test_a_subscription_with_no_dedicated_quota_is_offered_a_newer_size_at_low_priority(bench):
    use_recorded_capacity(bench.world)
    set_limit(bench.world, FAMILIES[DS3], 0)

    with refused("no-quota") as caught:
        bench.gpu.preview(vm_size=DS3)

    (size,) = re.findall(r"vm_size='(\w+)' with vm_priority='lowpriority'", str(caught.value))
    assert sizes_named(caught.value) == {DS3, size}
    assert can_recommend(size)
    assert bench.gpu.up(vm_size=size, vm_priority="lowpriority") == "create"


@pytest.mark.parametrize("tier", ["LowPriority", "Spot"])
def test_either_tier_prices_low_priority_nodes_as_an_estimate(bench, tier):
    (size,) = (each for each in bench.world.sizes if each["name"] == D8)
    size["estimatedVMPrices"]["values"][0]["vmTier"] = tier

    bench.gpu.preview(vm_size=D8, vm_priority="lowpriority", min_nodes=1)
    assert "65.70 USD" in bench.gpu.message("idle-cost")
    assert SPOT_ESTIMATE in bench.gpu.message("idle-cost")

    bench.gpu.messages.clear()
    bench.gpu.preview(vm_size=D8, min_nodes=1)
    assert SPOT_ESTIMATE not in bench.gpu.message("idle-cost")
