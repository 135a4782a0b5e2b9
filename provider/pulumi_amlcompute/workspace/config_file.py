"""What a `config.json` says, as Azure ML studio hands it out or as Microsoft's SDKs write it."""

import re
from collections.abc import Mapping
from typing import Any

from ..model import ids
from ..user_files import FileError

KEYS = ("subscription_id", "resource_group", "workspace_name")
REMEDY = "Download the workspace's config.json from Azure ML studio."


def workspace_in(config: Mapping[str, Any], name: str) -> ids.ArmId:
    """Return the id of the workspace. The keys of `config` are in lower case, and `name` is the file's."""
    if scope := config.get("scope"):
        # azureml-core's `write_config` uses this form. A project's scope goes on below the workspace.
        if workspace := ids.try_parse("/".join(str(scope).strip().split("/")[:9]), ids.WORKSPACE):
            return workspace
        raise FileError(name, f"its Scope is not the id of a workspace. {REMEDY}")
    if missing := [key for key in KEYS if config.get(key) in (None, "")]:
        raise FileError(name, f"it lacks {', '.join(missing)}. {REMEDY}")
    for key in KEYS:
        if not isinstance(config[key], str) or not re.fullmatch(ids.SEGMENT, config[key].strip()):
            raise FileError(name, f"its {key} is not a valid name. Give it as Azure shows it, in quotes.")
    subscription, group, workspace_name = (config[key].strip() for key in KEYS)
    return ids.ArmId(subscription, group, ids.WORKSPACE, (workspace_name,))
