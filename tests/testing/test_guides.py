"""The program in each guide under docs/how-to runs as it is written, and declares what the guide says."""

import datetime
import re

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.testing import Mocks
from support.mocked import evaluate
from support.shared import REPOSITORY

GROUP_ID = "66666666-6666-6666-6666-666666666666"
USER_ID = "66666666-6666-6666-6666-777777777777"
# The values that the guides leave to the reader.
GIVEN = {
    "workspace_id": seed.WORKSPACE,
    "lake_id": seed.LAKE,
    "group_id": GROUP_ID,
    "user_id": USER_ID,
    "subscription_id": seed.SUBSCRIPTION,
    "tenant_id": seed.TENANT,
    "client_id": seed.CLIENT,
}


class RecordingMocks(Mocks):
    def __init__(self):
        super().__init__()
        self.resources = {}

    def new_resource(self, args):
        self.resources[args.name] = args
        return super().new_resource(args)


def declared_by(*guides, then=""):
    """Run the guides' programs in order, and then more code. Return the resources by name."""
    pages = [(REPOSITORY / "docs" / "how-to" / f"{guide}.md").read_text() for guide in guides]
    blocks = [block for page in pages for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL)]
    mocks = RecordingMocks()
    evaluate(lambda: exec("\n".join([*blocks, then]), dict(GIVEN)), mocks)
    return mocks.resources


def test_the_clusters_of_a_team_share_one_identity():
    resources = declared_by("add-a-team")

    (identity,) = resources["vision-cpu-cluster"].inputs["identity_ids"]
    assert resources["vision-gpu-cluster"].inputs["identity_ids"] == [identity]
    assert {"vision-grant-datasets", "vision-grant-models"} <= resources.keys()


def test_the_teams_group_becomes_a_data_scientist_and_its_person_gets_an_instance():
    inputs = [each.inputs for each in declared_by("add-a-team").values()]

    (grant,) = (each for each in inputs if each.get("principal_id") == GROUP_ID)
    assert (grant["role"], grant["scope"].lower()) == ("AzureML Data Scientist", seed.WORKSPACE.lower())
    assert [each["compute_name"] for each in inputs if each.get("assigned_user_object_id") == USER_ID] == ["desk-one"]


@pytest.mark.parametrize(
    ("time", "min_nodes"),
    [("2026-01-05 07:59", 0), ("2026-01-05 08:00", 2), ("2026-01-05 18:00", 0), ("2026-01-10 12:00", 0)],
)
def test_nodes_are_warm_only_in_office_hours_on_a_weekday(monkeypatch, time, min_nodes):
    class Frozen(datetime.datetime):
        @classmethod
        def now(cls, tz=None):
            return cls.fromisoformat(time).replace(tzinfo=tz)

    monkeypatch.setattr(datetime, "datetime", Frozen)

    assert declared_by("warm-nodes")["train-cluster"].inputs["min_nodes"] == min_nodes


def test_the_way_past_the_quota_is_low_priority():
    assert declared_by("quota")["train-cluster"].inputs["vm_priority"] == "lowpriority"


def test_default_tags_reach_the_children_of_components_and_yield_to_their_own():
    own = "TrainingCluster('own', workspace_id=workspace_id, vm_size='Standard_D8ds_v5', tags={'cost-center': '1'})"

    resources = declared_by("default-tags", "add-a-team", then=own)

    tags = {name: each.inputs["tags"]["cost-center"] for name, each in resources.items() if "tags" in each.inputs}
    assert tags == {
        "vision-identity": "4711",
        "vision-cpu-cluster": "4711",
        "vision-gpu-cluster": "4711",
        "own-cluster": "1",
    }


def test_the_cluster_and_its_identity_use_the_explicit_login():
    resources = declared_by("subscriptions")

    assert "::research" in resources["train-cluster"].provider
    assert "::research" in resources["train-identity-identity"].provider
