"""Works out which workspace the contents of a `config.json` name. `amlcompute convert` uses this too."""

import re
from collections.abc import Mapping
from typing import Any

from ..model import ids
from ..user_files import FileError

KEYS = ("subscription_id", "resource_group", "workspace_name")
REMEDY = "Download the workspace's config.json from Azure ML studio."


def workspace_in(config: Mapping[str, Any], name: str) -> ids.ArmId:
    """Return the workspace's id. The keys of `config` must be in lower case. `name` is the file's name, for errors."""
    if scope := config.get("scope"):
        # azureml-core's `write_config` uses this form. A project's scope has more segments after the workspace.
        if workspace := ids.try_parse("/".join(str(scope).strip().split("/")[:9]), ids.WORKSPACE):
            return workspace
        raise FileError(name, "The Scope is not the id of a workspace.", remedy=REMEDY)
    if missing := [key for key in KEYS if config.get(key) in (None, "")]:
        raise FileError(name, f"The file lacks {', '.join(missing)}.", remedy=REMEDY)
    for key in KEYS:
        if not isinstance(config[key], str) or not re.fullmatch(ids.SEGMENT, config[key].strip()):
            raise FileError(name, f"The {key} is not a valid name.", remedy="Write it as Azure shows it, in quotes.")
    subscription, group, workspace_name = (config[key].strip() for key in KEYS)
    return ids.ArmId(subscription, group, ids.WORKSPACE, (workspace_name,))
