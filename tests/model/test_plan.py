import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.model.owner_tag import OwnerTag, owner_hash
from pulumi_amlcompute.model.planning.plan import plan, refresh_state
from pulumi_amlcompute.model.planning.state import Inputs, ResourceMetadata, State
from pulumi_amlcompute.model.schema.cluster import ClusterSpec
from pulumi_amlcompute.model.values import UNKNOWN

BASE = {"workspace_id": seed.WORKSPACE, "compute_name": "gpu", "vm_size": "Standard_DS3_v2", "location": "eastus"}


def stored(**values):
    return State(ClusterSpec.complete({**BASE, **values}), ResourceMetadata("AmlCompute"))


def planned(state, replace_on=(), **values):
    declared = Inputs(
        ClusterSpec.complete({**BASE, **values}), ResourceMetadata("AmlCompute", replace_on=list(replace_on))
    )
    return {each.name: each.change.value for each in plan(ClusterSpec, state, declared)}


@pytest.mark.parametrize(
    ("name", "value", "effect"),
    [
        ("workspace_id", seed.MANAGED_WORKSPACE, "replaces"),
        ("compute_name", "cpu", "replaces"),
        ("vm_size", "Standard_DS2_v2", "replaces"),
        ("vm_size", UNKNOWN, "replaces"),
        ("vm_priority", "lowpriority", "replaces"),
        ("subnet_id", seed.SUBNET, "replaces"),
        ("enable_node_public_ip", False, "replaces"),
        ("remote_login_port_public_access", "Enabled", "replaces"),
        ("admin_user_password", "x", "replaces"),
        ("disable_local_auth", False, "replaces"),
        ("location", "westus", "replaces"),
        ("os_type", "Windows", "replaces"),
        ("min_nodes", 1, "in place"),
        ("max_nodes", UNKNOWN, "in place"),
        ("idle_seconds_before_scaledown", 0, "in place"),
        ("identity_type", "SystemAssigned", "in place"),
        ("tags", {"a": "b"}, "in place"),
        ("description", "text", "in place"),
        ("adopt", True, None),
        ("wait_for_min_nodes", True, None),
        ("location", "East US", None),
    ],
)
def test_what_a_change_does(name, value, effect):
    assert planned(stored(), **{name: value}) == ({name: effect} if effect else {})


def test_a_fixed_property_changes_only_if_the_program_changed_it_and_the_live_value_differs():
    state, _ = refresh_state(ClusterSpec, stored(), {"subnet_id": seed.SUBNET})
    state = State.from_properties(state.to_properties())

    assert state.values["subnet_id"] == seed.SUBNET
    assert planned(state) == planned(state, subnet_id=seed.SUBNET) == {}
    assert planned(state, subnet_id=f"{seed.SUBNET}2") == {"subnet_id": "replaces"}


@pytest.mark.parametrize(
    ("path", "effect"),
    [
        ("tags", "replaces"),
        ("*", "replaces"),
        ("tags.a", "replaces"),
        ('tags["a"]', "replaces"),
        ("tags.b", "in place"),
    ],
)
def test_replace_on_changes_follows_paths(path, effect):
    assert planned(stored(tags={"a": "1", "b": "1"}), [path], tags={"a": "2", "b": "1"}) == {"tags": effect}


def test_the_owner_tag_keeps_its_released_form():
    assert owner_hash("organization", "urn") == "c4ed46c34f834593e3522ced863270bd"
    assert OwnerTag.from_tags({"AmlCompute-Owner": "1:owner:mark"}) == OwnerTag("owner", "mark")
    assert OwnerTag.from_tags({"amlcompute-owner": "2:later:format"}) == OwnerTag("foreign", "foreign")
