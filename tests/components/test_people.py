"""PersonalInstance and WorkspaceAccess through the real engine. tests/in_process/test_people.py has the variations."""

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.model.azure.roles import BLOB_CONTRIBUTOR, DATA_SCIENTIST, FILE_CONTRIBUTOR
from support.grants import assignments, grant_writes
from support.outside import settings
from support.people import ANALYST, PEOPLE, TEAM, VISITOR, roles_of, turn_keys_off
from support.reporting import NO_LOGIN, json_report
from support.stack import assert_mentions, codes_in

ALL_ROLES = {DATA_SCIENTIST, BLOB_CONTRIBUTOR, FILE_CONTRIBUTOR}
BOX = """
    subnet = ComputeSubnet("nodes", virtual_network_id=VNET, address_prefix="10.0.1.0/26", egress="nat")
    evening = Schedule(action="stop", cron="0 20 * * *", time_zone="Europe/Berlin")
    PersonalInstance("analyst-box", workspace_id=WORKSPACE, vm_size="{}", user_object_id={}, subnet=subnet,
                     user_storage=True, schedules=[evening])
"""
AZURE_NATIVE = """
    from pulumi_azure_native import authorization

    for name, scope, role in [
        ("jobs", WORKSPACE, "f6c7c914-8db3-469d-8ca1-694a8f32e121"),
        ("blobs", STORAGE, "ba92f5b4-2d11-453d-a403-e96b0029c9fe"),
        ("files", STORAGE, "69566ab7-960f-475b-8e7c-b3118f30c6bd"),
    ]:
        authorization.RoleAssignment(
            f"submitters-{name}", scope=scope, principal_id=TEAM, principal_type="Group",
            role_definition_id=f"{GROUP.split('/resourceGroups')[0]}/providers/Microsoft.Authorization/roleDefinitions/{role}",
        )
"""
TEAMS = """
    def moved(args):
        if args.name.startswith("vision-group-team-"):
            old_name = "submitters-" + args.name.removeprefix("vision-group-team-")
            old_type = "azure-native:authorization:RoleAssignment"
            args.opts.aliases = [pulumi.Alias(name=old_name, type_=old_type, parent=pulumi.ROOT_STACK_RESOURCE)]
        return pulumi.ResourceTransformationResult(args.props, args.opts)

    WorkspaceAccess("vision", workspace_id=WORKSPACE, groups={{"team": TEAM}}, users={}, workspace_storage=True,
                    opts=ResourceOptions(transformations={}))
    WorkspaceAccess("speech", workspace_id=WORKSPACE, users={{"analyst": ANALYST}}, workspace_storage=True)
    cluster("train", identity_ids=[IDENTITY])
"""


def test_a_personal_instance_is_private_is_resized_in_place_and_keeps_its_disk(stack, outside, azure):
    turn_keys_off(azure)
    created = stack.write(PEOPLE, BOX.format("Standard_DS3_v2", "ANALYST")).up()

    assert not created.codes & {"user-role", "idle-shutdown-blocked", "no-assigned-user"}
    body = outside.get("analyst-box")
    assert settings(body)["personalComputeInstanceSettings"]["assignedUser"] == {
        "objectId": ANALYST,
        "tenantId": seed.TENANT,
    }
    assert stack.outputs("analyst-box-instance")["enable_node_public_ip"] is False
    assert settings(body)["sshSettings"]["sshPublicAccess"] == "Disabled"
    assert settings(body)["idleTimeBeforeShutdown"] == "PT1H"
    assert settings(body)["schedules"]["computeStartStop"][0]["cron"]["timeZone"] == "W. Europe Standard Time"
    assert not body.get("identity")
    assert not [each for each in stack.resources["analyst-box-instance"]["dependencies"] if "RoleAssignment" in each]
    assert roles_of(azure, ANALYST) == {BLOB_CONTRIBUTOR, FILE_CONTRIBUTOR}

    created_on = outside.created_on("analyst-box")
    refusal = stack.write(PEOPLE, BOX.format("Standard_DS3_v2", "VISITOR")).failing_up()
    assert_mentions(refusal, "assigned_user_object_id")
    assert "cannot-update-in-place" in codes_in(refusal)
    # Azure cannot have both subnets, so Pulumi would delete the old one first, and what is in it before that.
    moved = BOX.format("Standard_DS3_v2", "ANALYST").replace('egress="nat"', 'egress="nat", subnet_name="other"')
    assert "disk-kept" in codes_in(stack.write(PEOPLE, moved).failing_up())
    stack.write(PEOPLE, BOX.format("Standard_DS2_v2", "ANALYST")).deploy()
    assert outside.created_on("analyst-box") == created_on
    assert settings(outside.get("analyst-box"))["vmSize"].lower() == "standard_ds2_v2"
    assert (roles_of(azure, ANALYST), roles_of(azure, VISITOR)) == ({BLOB_CONTRIBUTOR, FILE_CONTRIBUTOR}, set())


def test_teams_move_from_azure_native_share_a_person_and_lose_one_while_jobs_run(stack, outside, azure):
    stack.write(PEOPLE, AZURE_NATIVE).run("up", "--yes", "--skip-preview")
    before = {each["id"] for each in assignments(azure)}

    stack.write(PEOPLE, TEAMS.format('{"analyst": ANALYST, "visitor": VISITOR}', "[moved]"))
    report = json_report(NO_LOGIN, stack.preview().stdout)
    assert {each["principal"] for each in report["access"]} == {"vision/analyst", "vision/visitor"}
    assert "account-wide-write" not in {each["code"] for each in report["findings"]}
    since = len(azure.arm_requests)
    stack.run("up", "--yes", "--skip-preview")
    assert grant_writes(azure, since) == ["PUT"] * 6
    assert before < {each["id"] for each in assignments(azure)}

    outside.run_jobs("train", "fit")
    since = len(azure.arm_requests)
    stack.write(PEOPLE, TEAMS.format("{}", "[]")).deploy()
    assert grant_writes(azure, since).count("DELETE") == 3
    assert [roles_of(azure, each) for each in (TEAM, ANALYST, VISITOR)] == [ALL_ROLES, ALL_ROLES, set()]

    outside.run_jobs("train")
    stack.destroy()
    assert assignments(azure) == []
