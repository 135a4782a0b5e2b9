"""The variations of PersonalInstance and WorkspaceAccess. tests/components/test_people.py has the stories."""

import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.model.azure.roles import BLOB_CONTRIBUTOR, DATA_SCIENTIST, FILE_CONTRIBUTOR
from support.grants import grant_writes
from support.healthy_cluster import SIZE, HealthyCluster
from support.in_process_stack import InProcessStack
from support.loopback import client_for
from support.outside import settings
from support.people import ANALYST, PEOPLE, TEAM, VISITOR, roles_of, turn_keys_off
from support.reporting import NO_LOGIN, json_report, run_report
from support.stack import assert_mentions

STOP = 'schedules=[{"action": "stop", "cron": "0 20 * * *", "time_zone": "Europe/Berlin"}]'
WITH_IDENTITY = 'identity=ComputeIdentity("dev", workspace_id=WORKSPACE, identity_id=IDENTITY)'
ON_ANOTHER_ACCOUNT = f"""
from pulumi_amlcompute import RoleAssignment
for role in ({BLOB_CONTRIBUTOR!r}, {FILE_CONTRIBUTOR!r}):
    RoleAssignment(role, workspace_id=WORKSPACE, scope=pulumi.Output.from_input(LAKE), role=role,
                   principal_id=ANALYST, principal_type="User")
"""


def box(*arguments, user="ANALYST", workspace="WORKSPACE"):
    required = f'"box", workspace_id={workspace}, vm_size="{SIZE}", user_object_id={user}'
    return f"PersonalInstance({', '.join([required, *arguments])})"


def access(people, name="team", workspace="WORKSPACE", storage=True):
    return f"WorkspaceAccess({name!r}, workspace_id={workspace}, {people}, workspace_storage={storage!r})"


@pytest.mark.parametrize(
    ("workspace", "arguments", "is_public"),
    [("WORKSPACE", [], True), ("WORKSPACE", ["subnet_id=SUBNET"], False), ("MANAGED_WORKSPACE", [], False)],
)
def test_an_instance_is_private_wherever_it_can_be(stack, workspace, arguments, is_public):
    preview = stack.write(PEOPLE, box(*arguments, workspace=workspace)).preview()

    assert preview.operations == {"box-instance": "create"}
    assert preview.inputs["box-instance"]["enable_node_public_ip"] is is_public


def test_idle_shutdown_can_be_turned_off_and_another_name_for_a_time_zone_is_no_change(stack, outside):
    stack.write(PEOPLE, box(STOP)).up()
    stack.refresh()
    assert stack.resources["box-instance"].outputs["schedules"][0]["time_zone"] == "Europe/Berlin"
    windows = STOP.replace("Europe/Berlin", "W. Europe Standard Time")
    assert stack.write(PEOPLE, box(windows)).preview().operations == {}

    stack.write(PEOPLE, box(STOP.replace("Europe/Berlin", "asia/tokyo"), "idle_minutes_before_shutdown=0")).up()

    live = settings(outside.get("box"))
    assert live["schedules"]["computeStartStop"][0]["cron"]["timeZone"] == "Tokyo Standard Time"
    assert not live.get("idleTimeBeforeShutdown")


@pytest.mark.parametrize("changed", [box(user="VISITOR"), box("subnet_id=SUBNET"), box('compute_name="other"')])
def test_an_edit_never_erases_the_disk(stack, outside, changed):
    stack.write(PEOPLE, box()).up()
    created_on = outside.created_on("box")

    refusal = stack.write(PEOPLE, changed).up(fails=True)

    assert refusal.codes & {"disk-kept", "cannot-update-in-place"}
    assert outside.created_on("box") == created_on


def test_a_stop_schedule_ends_the_finding_about_idle_shutdown_in_the_preview_and_the_doctor():
    bench = HealthyCluster()
    stack = InProcessStack(client_for(bench.azure, bench.clock))

    blocked = stack.write(PEOPLE, box(WITH_IDENTITY)).up()
    assert "idle-shutdown-blocked" in blocked.codes
    assert "idle-shutdown-blocked" in {each.rule for each in bench.findings("box")}

    assert not stack.write(PEOPLE, box(WITH_IDENTITY, STOP)).up().codes
    assert not bench.findings("box")

    for useless in ("schedules=[]", STOP.replace("stop", "start"), STOP.replace("}", ', "enabled": False}')):
        assert "idle-shutdown-blocked" in stack.write(PEOPLE, box(WITH_IDENTITY, useless)).preview().codes


@pytest.mark.parametrize(
    ("parts", "warns"),
    [
        ([box()], True),
        ([box("user_storage=True")], False),
        ([box("user_storage=True", user="pulumi.Output.secret(ANALYST)")], False),
        ([box(), access("users={'analyst': ANALYST.upper()}")], False),
        ([access("groups={'team': TEAM}"), box()], False),
        ([box(), access("users={'visitor': VISITOR}")], True),
        ([access("users={'visitor': pulumi.Output.from_input(VISITOR)}"), box()], True),
        ([box(), access("users={'analyst': ANALYST}", storage=False)], True),
        ([ON_ANOTHER_ACCOUNT, box()], True),
        ([box(), access("users={'analyst': ANALYST}", workspace="MANAGED_WORKSPACE")], True),
    ],
)
def test_a_keyless_workspace_warns_unless_the_program_grants_the_storage_roles(stack, azure, parts, warns):
    turn_keys_off(azure)

    preview = stack.write(PEOPLE, *parts).preview()

    assert ("user-role" in preview.codes) == ("user_storage=True" in preview.output) == warns
    assert "not-checked" not in preview.codes


@pytest.mark.parametrize("group", ["TEAM", "pulumi.Output.from_input(TEAM)"])
@pytest.mark.parametrize(("members", "warns"), [([ANALYST], False), ([VISITOR], True)])
def test_a_group_that_has_its_roles_counts_only_for_its_members(stack, azure, group, members, warns):
    turn_keys_off(azure)
    azure.cloud.world.group_members[TEAM] = members
    team = access(f"groups=dict(team={group})")
    stack.write(PEOPLE, team).up()

    assert ("user-role" in stack.write(PEOPLE, team, box()).preview().codes) == warns


def test_a_person_keeps_a_role_for_as_long_as_any_component_grants_it(stack, azure):
    vision, speech = (access("users={'analyst': ANALYST}", name) for name in ("vision", "speech"))
    own = box("user_storage=True")
    stack.write(PEOPLE, vision, speech, own).up()

    for parts in ([own, speech, vision], [speech, own], [vision, own]):
        stack.write(PEOPLE, *parts).up()
        assert roles_of(azure, ANALYST) == {DATA_SCIENTIST, BLOB_CONTRIBUTOR, FILE_CONTRIBUTOR}
    assert "DELETE" not in grant_writes(azure, 0)

    stack.write(PEOPLE, own).up()
    assert roles_of(azure, ANALYST) == {BLOB_CONTRIBUTOR, FILE_CONTRIBUTOR}


def test_a_duplicate_that_an_output_hides_gets_a_coded_error(stack):
    hidden = access("users={'analyst': pulumi.Output.from_input(ANALYST)}", "speech")

    assert (
        "duplicate-grant" in stack.write(PEOPLE, access("users={'analyst': ANALYST}"), hidden).preview(fails=True).codes
    )


def test_a_person_is_removed_even_if_azure_hides_the_principal_of_a_busy_cluster(stack, outside, azure):
    train = 'cluster("train", identity_ids=[IDENTITY])'
    stack.write(PEOPLE, train, access("users={'analyst': ANALYST, 'visitor': VISITOR}")).up()
    outside.run_jobs("train", "fit")
    outside.record("train")["identity"]["userAssignedIdentities"] = {seed.IDENTITY: {}}

    stack.write(PEOPLE, train, access("users={'analyst': ANALYST}")).up()

    assert roles_of(azure, VISITOR) == set()
    outside.run_jobs("train")


def test_the_report_names_people_by_their_keys_and_does_not_warn_of_the_workspaces_storage(stack):
    program = access("groups={'all-staff': TEAM}, users={'visitor': VISITOR}"), box("user_storage=True")

    report = json_report(NO_LOGIN, stack.write(PEOPLE, *program).preview().stdout)

    assert {each["principal"] for each in report["access"]} == {"team/all-staff", "team/visitor", "box/user"}
    assert "account-wide-write" not in {each["code"] for each in report["findings"]}


@pytest.mark.parametrize(
    ("program", "argument"),
    [
        (box(user="None"), "user_object_id"),
        (box(user="'analyst@example.com'"), "user_object_id"),
        (box("user_tenant_id='contoso'"), "user_tenant_id"),
        (box("user_storage='yes'"), "user_storage"),
        (box("assigned_user_object_id=VISITOR"), "assigned_user_object_id"),
        (box("idle_minutes_before_shutdown=5", "user_storage=True"), "idle_minutes_before_shutdown"),
        (box(STOP.replace("Berlin", "Atlantis"), "storage={}"), "schedules"),
        (box("idle_minutes_before_shutdown=False"), "idle_minutes_before_shutdown"),
        (box("max_nodes=1"), "max_nodes"),
        (box(workspace="None"), "workspace_id"),
        (access("users=[ANALYST]"), "users"),
        (access("groups={'team': 'Vision'}"), "groups['team']"),
        (access("users={'analyst': ANALYST}", storage="false"), "workspace_storage"),
        (access("users={'analyst': ANALYST}", workspace="None"), "workspace_id"),
    ],
)
def test_bad_input_is_refused_before_anything_is_registered(stack, program, argument):
    refusal = stack.write(PEOPLE, program).up(fails=True)

    assert refusal.error_code == "invalid-arguments"
    assert_mentions(refusal.error, argument)
    assert not stack.registrations


def test_the_report_shows_both_ids_when_a_key_gets_another_group(stack):
    stack.write(PEOPLE, access("groups={'all': TEAM}")).up()

    preview = stack.write(PEOPLE, access("groups={'all': VISITOR}")).preview()

    rows = [each for each in run_report(NO_LOGIN, preview.stdout).stdout.splitlines() if "team/all" in each]
    assert sorted((TEAM in row, "loses" in row, VISITOR in row, "gains" in row) for row in rows) == [
        (False, False, True, True),
        (True, True, False, False),
    ]
