"""A RoleAssignment's own rules. The stories in which the engine's order matters are in tests/components."""

import pulumi
import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute.host.keys import STACK_MARK
from pulumi_amlcompute.model.settings import Settings
from support.driver import refused
from support.grants import CONTRIBUTOR, DATASETS, READER, assignments, grant_writes, granted

PRINCIPAL = "44444444-4444-4444-4444-444444444444"
CUSTOM = "bbbbbbbb-0000-0000-0000-00000000000b"
DEFINITIONS = "/providers/Microsoft.Authorization/roleDefinitions"
SUBSCRIPTION = f"/subscriptions/{seed.SUBSCRIPTION}"


def driver(bench, stack="dev"):
    defaults = {"scope": DATASETS, "role": READER, "principal_id": PRINCIPAL, "principal_type": "ServicePrincipal"}
    grant = bench.driver("data", "RoleAssignment", stack, **defaults)
    grant.options = {"owning_stack": stack, "create_first": True}
    return grant


def by_hand(bench, role=READER, scope=DATASETS, **more):
    path = f"{scope}/providers/Microsoft.Authorization/roleAssignments/by-hand"
    definition = f"{SUBSCRIPTION}{DEFINITIONS}/{role}"
    bench.world.add(path, **{"scope": scope, "principalId": PRINCIPAL, "roleDefinitionId": definition, **more})


@pytest.fixture
def grant(bench):
    return driver(bench)


@pytest.fixture
def held(bench, grant):
    """The grant exists, and a busy cluster of another stack has its identity."""
    bench.driver("train", stack="other").up(identity_ids=[seed.IDENTITY])
    grant.up()
    bench.outside.run_jobs("train", "fit")
    return grant


def test_a_grant_is_kept_while_a_compute_that_holds_its_principal_is_busy(bench, held):
    with refused("jobs-running", "train", "fit", "Storage Blob Data Reader"):
        held.destroy()
    assert granted(bench.azure) == {(DATASETS, READER)}

    held.settings = Settings(force=frozenset({"train"}))
    held.destroy()
    assert (held.codes, granted(bench.azure)) == (["revoking-access"], set())


def test_a_refusal_names_every_busy_compute_that_shares_the_role(bench, held):
    for name in ("tune", "idle"):
        bench.driver(name, stack="other").up(identity_ids=[seed.IDENTITY])
    bench.outside.run_jobs("tune", "search")

    for forced in (set(), {"train"}):
        held.settings = Settings(force=frozenset(forced))
        with refused("jobs-running", "AMLCOMPUTE_FORCE=train,tune."):
            held.destroy()

    held.settings = Settings(force=frozenset({"train", "tune"}))
    held.destroy()
    assert granted(bench.azure) == set()


@pytest.mark.parametrize(("identity_ids", "forced"), [([seed.IDENTITY], "gpu,tune"), (None, "gpu")])
def test_a_cluster_that_loses_a_role_names_the_others_only_if_they_lose_it_too(bench, identity_ids, forced):
    bench.gpu.options["grants"] = {"data": {"principal": PRINCIPAL, "role": READER, "scope": DATASETS, "argument": ""}}
    for each in (bench.gpu, bench.driver("tune")):
        each.up(identity_ids=[seed.IDENTITY])
    bench.outside.run_jobs("gpu", "fit")
    bench.outside.run_jobs("tune", "search")
    bench.gpu.options["grants"] = {}

    with refused("jobs-running", f"AMLCOMPUTE_FORCE={forced}."):
        bench.gpu.up(identity_ids=identity_ids)


def test_a_busy_compute_with_another_identity_is_no_obstacle(bench, grant):
    bench.gpu.up(identity_type="SystemAssigned")
    bench.outside.run_jobs("gpu", "fit")
    grant.up()

    grant.destroy()

    assert granted(bench.azure) == set()


@pytest.mark.parametrize("wider", [{"role": CONTRIBUTOR}, {"scope": seed.LAKE}])
def test_a_busy_compute_may_get_a_wider_grant_but_not_a_narrower_one(bench, held, wider):
    assert held.converge(**wider) == "replace"
    wide = granted(bench.azure)
    assert wide == {(wider.get("scope", DATASETS), wider.get("role", READER))}

    with refused("jobs-running"):
        held.up()
    assert granted(bench.azure) == wide | {(DATASETS, READER)}

    held.up(**wider)
    assert granted(bench.azure) == wide


@pytest.mark.parametrize("limit", [{"condition": "only some blobs"}, {"principalId": "team"}])
def test_a_wider_grant_with_a_condition_or_through_a_group_does_not_count(bench, held, limit):
    bench.world.group_members["team"] = [PRINCIPAL]
    by_hand(bench, CONTRIBUTOR, **limit)

    with refused("jobs-running"):
        held.destroy()


@pytest.mark.parametrize("fault", ["403", "503", "404", "404-proxy"])
def test_a_list_of_computes_that_cannot_be_read_refuses(bench, grant, fault):
    grant.up()
    bench.azure.faults.append(Fault(fault, "GET", "/computes$", times=None))

    with refused("holders-unknown", "AMLCOMPUTE_FORCE=data"):
        grant.destroy()
    assert granted(bench.azure) == {(DATASETS, READER)}

    grant.settings = Settings(force=frozenset({"data"}))
    grant.destroy()
    assert granted(bench.azure) == set()


def test_a_grant_outlives_its_workspace_and_can_still_be_deleted(bench, grant):
    grant.up(workspace_id=f"{seed.WORKSPACE}-gone")

    grant.destroy()

    assert granted(bench.azure) == set()


def test_one_stack_never_takes_or_deletes_the_assignment_of_another(bench, grant):
    other = driver(bench, "prod")
    grant.up()
    with refused("grant-exists", "AMLCOMPUTE_TAKE=data"):
        other.preview()

    assignments(bench.azure)[0]["properties"]["condition"] = "only some blobs"
    other.settings = Settings(take=frozenset({"data"}))
    other.up()
    grant.destroy()

    (kept,) = assignments(bench.azure)
    assert (grant.codes, kept["properties"]["condition"]) == (["left-in-place"], "only some blobs")
    other.destroy()
    assert assignments(bench.azure) == []


def test_an_assignment_with_no_mark_is_taken_only_if_state_holds_it(bench, grant):
    grant.up()
    (assignment,) = assignments(bench.azure)
    assignment["properties"]["description"] = None
    grant.forget()

    with refused("grant-exists"):
        grant.up()
    grant.options["claims"] = f"{assignment['name']}:"
    assert grant.converge() == "create"


def test_a_grant_that_exists_under_another_name_is_refused_by_the_preview_or_else_explained(bench, grant):
    by_hand(bench)
    with refused("grant-exists", "by-hand", "external=True"):
        grant.preview()

    bench.azure.faults.append(Fault("403", "GET", "/roleAssignments$", times=None))
    with refused("grant-exists", "RoleAssignmentExists", "external=True"):
        grant.up()
    assert grant.codes == ["not-checked"]


@pytest.mark.parametrize("similar", [{"scope": seed.LAKE}, {"role": CONTRIBUTOR}, {"principalId": "team"}])
def test_a_similar_grant_is_no_obstacle(bench, grant, similar):
    bench.world.group_members["team"] = [PRINCIPAL]
    by_hand(bench, **similar)

    assert grant.converge() == "create"


def test_a_new_principal_is_waited_for_and_a_wrong_one_is_named(bench, grant):
    bench.gpu.up(identity_type="SystemAssigned")
    bench.outside.record("gpu")["createdAt"] = bench.azure.cloud.clock()

    grant.up(principal_id=bench.gpu.outputs["principal_id"], principal_type=None)
    assert grant_writes(bench.azure, 0).count("PUT") > 1

    bench.outside.record("gpu")["createdAt"] = float("inf")
    with refused("principal-not-found", "principal_id"):
        grant.up(principal_id=bench.gpu.outputs["principal_id"], principal_type=None, role="Reader")


@pytest.mark.parametrize(
    "fault", [Fault("504-after", "PUT"), Fault("drop-after", "PUT"), Fault("404", "GET", "roleAssignments/", times=4)]
)
def test_a_lost_answer_or_a_read_that_lags_leaves_the_grant_in_state(bench, grant, fault):
    bench.azure.faults.append(fault)

    assert grant.converge() == "create"
    assert len(assignments(bench.azure)) == 1


def test_a_grant_that_was_deleted_in_azure_is_created_again_after_a_refresh(bench, grant):
    grant.up()
    del bench.world.resources[grant.id.lower()]

    assert grant.up(refresh=True) == "create"
    assert granted(bench.azure) == {(DATASETS, READER)}


@pytest.mark.parametrize(
    "role",
    ["storage blob data reader", READER.upper(), f"{DEFINITIONS}/{READER}", f"{SUBSCRIPTION}{DEFINITIONS}/{READER}"],
)
def test_another_spelling_of_a_role_changes_nothing_and_sends_no_request(bench, grant, role):
    grant.up()
    since = len(bench.azure.arm_requests)

    assert grant.up(role=role, scope=DATASETS.upper()) == "same"
    assert bench.azure.arm_requests[since:] == []


def test_any_other_role_is_looked_up_by_its_name_once(bench, grant):
    name = "Lake's lister & reader/50%"
    with refused("unknown-role", "'Storage Blob Data Reader'"):
        grant.preview(role="Blob Data Reader")
    bench.world.add(f"{SUBSCRIPTION}{DEFINITIONS}/{CUSTOM}", roleName=name, permissions=[])

    grant.up(role=name)
    since = len(bench.azure.arm_requests)

    assert (grant.up(role=name), grant.up(role=CUSTOM)) == ("same", "update")
    assert (bench.azure.arm_requests[since:], granted(bench.azure)) == ([], {(DATASETS, CUSTOM)})


@pytest.mark.parametrize("argument", ["scope", "role", "principal_id", "workspace_id"])
def test_an_unknown_value_previews_as_a_create_or_a_replacement(grant, argument):
    assert grant.preview(**{argument: pulumi.UNKNOWN}) == "create"
    grant.up()
    assert grant.preview(**{argument: pulumi.UNKNOWN}) == "replace"


@pytest.mark.parametrize(
    "bad",
    [{"scope": "lake"}, {"scope": f"{seed.LAKE}/../.."}, {"role": " "}, {"role": seed.LAKE}, {"principal_id": "')"}],
)
def test_a_bad_argument_is_named(grant, bad):
    with refused("invalid-argument", *bad):
        grant.preview(**bad)


def test_a_secret_scope_stays_out_of_the_id_and_marks_the_role_definition(grant):
    grant.options["secrets"] = ["scope"]

    grant.converge()

    assert "lake" not in grant.id
    assert grant.outputs["__secrets"] == ["role_definition_id", "scope"]


def test_a_new_stack_with_the_name_of_an_earlier_one_does_not_take_its_grant(bench):
    driver(bench).up(**{STACK_MARK: "aaaaaaaa"})

    with refused("grant-exists"):
        driver(bench).up(**{STACK_MARK: "bbbbbbbb"})

    assert driver(bench).up(**{STACK_MARK: "aaaaaaaa"}) == "create"
