"""The notice about a role that an identity has in Azure, and that the program does not declare."""

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute.model.azure import roles
from support.grants import assignments
from support.outside_roles import add_assignment, add_custom_role
from support.reporting import findings, json_report, texts
from support.stack import Stack

MODELS = f"{seed.LAKE}/blobServices/default/containers/models"
PROGRAM = """
ComputeIdentity("team", workspace_id=WORKSPACE, storage=STORAGE, roles={"own": Grant(LAKE, "Lister", external=True)})
ComputeIdentity("existing", workspace_id=WORKSPACE, identity_id=IDENTITY, storage={"all": StorageAccess(LAKE)})
ComputeIdentity("bare", workspace_id=WORKSPACE, identity_name="bare")
"""
KEPT = 'STORAGE = {"kept": StorageAccess(LAKE, container="datasets")}'
REVOKED = 'STORAGE["revoked"] = StorageAccess(LAKE, container="models")'


def test_only_a_role_that_the_program_does_not_declare_gets_a_notice(tmp_path, environment, azure):
    world = azure.cloud.world
    custom = add_custom_role(world, "Lister", actions=["*/read"])
    stack = Stack(tmp_path / "project", environment).write(KEPT, REVOKED, PROGRAM)
    stack.run("up", "--yes", "--skip-preview")
    team = stack.resources["team-identity"]["outputs"]["principalId"]
    add_assignment(world, team, custom, seed.LAKE)
    preview = stack.write(KEPT, PROGRAM).preview("--show-sames", "--refresh").stdout
    assert len(assignments(azure)) == 4
    report = json_report(environment, preview)
    assert (texts(report, "undeclared-role"), findings(report, "not checked")) == ([], [])

    add_assignment(world, team, roles.BLOB_CONTRIBUTOR, MODELS)
    add_assignment(world, world.require(seed.IDENTITY)["properties"]["principalId"], "Owner", seed.GROUP)
    add_assignment(world, stack.resources["bare-identity"]["outputs"]["principalId"], custom, seed.LAKE)
    add_assignment(world, seed.CALLER, "Owner", seed.GROUP)
    expected = [(name, "undeclared-role") for name in ("bare", "existing", "team")]
    azure.requests.clear()
    report = json_report(environment, preview, "--fail-on", "warning")
    assert (sorted(findings(report, "info")), report["failures"]) == (expected, [])
    assert any(f"{roles.BLOB_CONTRIBUTOR} on lake/models" in each for each in texts(report, "undeclared-role"))
    whole_subscription = f"{seed.SUBSCRIPTION}/providers/Microsoft.Authorization/roleAssignments"
    assert sum(each.path.endswith(whole_subscription) for each in azure.requests) == 1

    azure.faults.append(Fault("403", path=whole_subscription, times=None))
    report = json_report(environment, preview)
    assert sorted(findings(report, "info")) == expected
    assert len(findings(report, "not checked")) == 1

    stack.write(KEPT.replace('"datasets"', 'pulumi.Output.secret("datasets")'), PROGRAM)
    secret_scopes = stack.preview("--show-sames", "--refresh").stdout
    notices = texts(json_report(environment, secret_scopes), "undeclared-role")
    assert len(notices) == 3
    assert not any("lake" in each for each in notices)
