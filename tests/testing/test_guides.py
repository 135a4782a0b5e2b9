"""The program in each guide runs in the sandbox as it is written, and declares what the guide says."""

import datetime

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.testing import Mocks, Sandbox
from support.guides import HOW_TO, blocks_in
from support.mocked import evaluate

GROUP_ID = "11111111-aaaa-aaaa-aaaa-111111111111"
USER_ID = "11111111-bbbb-bbbb-bbbb-111111111111"
# These hold a policy pack and a project with tests, which test_day_two.py and test_documented_examples.py run.
NOT_PROGRAMS = {"enforce-rules", "test-your-stack"}


class RecordingMocks(Mocks):
    def __init__(self):
        super().__init__()
        self.resources = {}

    def new_resource(self, args):
        self.resources[args.name] = args
        return super().new_resource(args)


def programs_in(guides):
    """Return code that runs the guides' programs in order. None of them sees the names of another."""
    return "".join(f"exec({block!r}, {{}})\n" for guide in guides for block in blocks_in(guide, "python"))


def declared_by(*guides, then=""):
    """Run the guides' programs in order, and then more code. Return the resources by name."""
    mocks = RecordingMocks()
    evaluate(lambda: exec(programs_in(guides) + then, {}), mocks)
    return mocks.resources


def test_every_python_program_comes_up_in_the_sandbox(tmp_path, engine):
    """One stack holds them all, because each run of the engine takes seconds."""
    guides = sorted({page.stem for page in HOW_TO.glob("*.md")} - NOT_PROGRAMS)
    (tmp_path / "Pulumi.yaml").write_text("name: guides\nruntime: python\n")
    (tmp_path / "__main__.py").write_text(programs_in(guides))

    with Sandbox(tmp_path) as sandbox:
        created = sandbox.up("--skip-preview").changes["create"]

    clusters = {name.removesuffix("-cluster") for name in created if name.endswith("-cluster")}
    assert clusters == {"vision-cpu", "vision-gpu", "tagged", "h100", "research-gpu", "daytime"}


def test_the_yaml_program_comes_up_in_the_sandbox(tmp_path, engine):
    program, _runtime = blocks_in("../languages", "yaml")
    (tmp_path / "Pulumi.yaml").write_text(program)

    with Sandbox(tmp_path) as sandbox:
        created = sandbox.up("--skip-preview").changes["create"]

    assert {"train-cluster", "train-identity-grant-datasets"} <= set(created)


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

    assert declared_by("warm-nodes")["daytime-cluster"].inputs["min_nodes"] == min_nodes


def test_the_way_past_the_quota_is_low_priority():
    assert declared_by("quota")["h100-cluster"].inputs["vm_priority"] == "lowpriority"


def test_default_tags_reach_the_children_of_components_and_yield_to_their_own():
    own = (
        "from pulumi_amlcompute_components import TrainingCluster\n"
        f"TrainingCluster('own', workspace_id={seed.WORKSPACE!r}, vm_size='Standard_D8ds_v5', "
        "tags={'cost-center': '1'})"
    )

    resources = declared_by("default-tags", "add-a-team", then=own)

    tags = {name: each.inputs["tags"]["cost-center"] for name, each in resources.items() if "tags" in each.inputs}
    assert tags == {
        "tagged-cluster": "4711",
        "vision-identity": "4711",
        "vision-cpu-cluster": "4711",
        "vision-gpu-cluster": "4711",
        "own-cluster": "1",
    }


def test_the_cluster_and_its_identity_use_the_explicit_login():
    resources = declared_by("subscriptions")

    assert "::research" in resources["research-gpu-cluster"].provider
    assert "::research" in resources["research-gpu-identity-identity"].provider
