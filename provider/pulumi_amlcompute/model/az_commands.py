"""Builds every command that messages suggest, quoted for a POSIX shell.

Each `az` command names its subscription. An id among the options is not enough: `az lock delete --ids` drops the id's
subscription, and acts in the CLI's default one.
"""

import shlex

from .ids import ArmId


def amlcompute_command(verb: str, compute: ArmId) -> str:
    return shlex.join(["amlcompute", verb, compute.name, "--workspace-id", str(compute.parent)])


def az_command(command: str, target: ArmId | str, *options: str) -> str:
    """Return a command that acts in the subscription of `target`, which is the id of what it reads or changes.

    `command` is not quoted, so text from Azure or from a program must go into `options`.
    """
    # `ids.try_parse` needs a resource group, which the id of a lock on a subscription does not have.
    subscription = str(target).split("/")[2]
    return f"az {command} {shlex.join([*options, '--subscription', subscription])}"


def az_ml(command: str, workspace: ArmId, *options: str, workspace_option: str = "--workspace-name") -> str:
    """Return an `az ml` command. It names the workspace in full, so it needs no `az` defaults."""
    target = (workspace_option, workspace.name, "--resource-group", workspace.group)
    return az_command(f"ml {command}", workspace, *options, *target)


def az_grant(role: str, scope: str, principal_id: str, principal_type: str | None = None) -> str:
    """Return the command that assigns a role. Without `principal_type`, the CLI looks the type up."""
    assignee = ["--assignee-object-id", principal_id]
    if principal_type:
        assignee += ["--assignee-principal-type", principal_type]
    return az_command("role assignment create", scope, *assignee, "--role", role, "--scope", scope)
