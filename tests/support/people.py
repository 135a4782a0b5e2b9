"""Users and a group for the tests of PersonalInstance and WorkspaceAccess."""

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.model.azure.roles import role_name
from support.grants import assignments

ANALYST = "aaaaaaaa-0000-0000-0000-000000000001"
VISITOR = "bbbbbbbb-0000-0000-0000-000000000002"
TEAM = "cccccccc-0000-0000-0000-000000000003"
PEOPLE = f"ANALYST, VISITOR, TEAM = {ANALYST!r}, {VISITOR!r}, {TEAM!r}\n"
"""The part of a program that names them."""


def roles_of(azure, principal):
    granted = [each["properties"] for each in assignments(azure)]
    return {role_name(each["roleDefinitionId"]) for each in granted if each["principalId"] == principal}


def turn_keys_off(azure):
    for store in azure.cloud.world.of_type("Microsoft.MachineLearningServices/workspaces/datastores"):
        if store["id"].lower().startswith(f"{seed.WORKSPACE}/datastores/workspace".lower()):
            store["properties"]["credentials"] = {"credentialsType": "None"}
