import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.model.planning.omitted_defaults import omit_defaults, restore_defaults
from pulumi_amlcompute.model.values import UNKNOWN

COMPLETE = {
    "__defaulted": "min_nodes workspace_name",
    "workspace_id": seed.WORKSPACE,
    "workspace_name": "workspace",
    "min_nodes": 0,
}


@pytest.mark.parametrize(
    ("change", "omitted"),
    [
        ({}, {"min_nodes", "workspace_name"}),
        ({"__defaulted": "workspace_name"}, {"workspace_name"}),
        ({"min_nodes": 1}, {"workspace_name"}),
        ({"workspace_name": "Workspace"}, {"min_nodes"}),
        ({"__secrets": ["workspace_id", "workspace_name"]}, {"min_nodes"}),
        ({"workspace_id": UNKNOWN, "workspace_name": UNKNOWN}, {"min_nodes"}),
    ],
)
def test_only_what_can_be_restored_is_omitted(change, omitted):
    properties = COMPLETE | change

    stored = omit_defaults(properties)

    assert properties.keys() - stored.keys() == omitted
    assert restore_defaults(stored) == properties
