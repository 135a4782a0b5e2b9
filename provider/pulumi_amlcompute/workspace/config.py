"""Finds and reads the `config.json` that Azure ML studio offers for download, and that Microsoft's SDKs write."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..model import ids
from ..model.diagnostics import AmlComputeError
from ..user_files import FileError, parse_json, read_file

CONFIG_KEYS = ("subscription_id", "resource_group", "workspace_name")
_REMEDY = "Download the workspace's config.json from Azure ML studio."
_FOLDERS = (".azureml", "aml_config", ".")
_FILES = ("config.json", "project.json")
_MAX_MEGABYTES = 1


class NoConfig(AmlComputeError):
    """The search found no config.json."""

    default_code = "config-not-found"


def find_config(start: Path) -> Path:
    """Return `start` if it is a file. If it is a directory, search in it and in the directories above it.

    The order is azureml-core's, so that both find the same workspace: a distant `.azureml/config.json` is preferred to
    a nearby `config.json`.
    """
    # Unlike Path's methods, those of os.path do not raise for an unknown user or a directory that may not be read.
    resolved = Path(os.path.realpath(os.path.expanduser(start)))  # noqa: PTH111
    if not os.path.isdir(resolved):  # noqa: PTH112
        # Resolving would break the path of a pipe. If the file is missing, reading it reports that.
        return start if os.path.exists(start) else resolved  # noqa: PTH110
    directories = (resolved, *resolved.parents)
    candidates = (directory / folder / file for folder in _FOLDERS for file in _FILES for directory in directories)
    if found := next(filter(os.path.isfile, candidates), None):
        return found
    raise NoConfig(f"There is no config.json in {resolved}, its .azureml folder or a directory above it.", _REMEDY)


def read_config(file: Path) -> ids.ArmId:
    """Return the id of the workspace that the file names."""
    name = str(file)
    document = parse_json(read_file(file, _MAX_MEGABYTES), name)
    if not isinstance(document, dict):
        raise FileError(name, "The file holds a list instead of a workspace's settings.", remedy=_REMEDY)
    config: dict[str, object] = {}
    for key, value in document.items():
        if config.setdefault(key.strip().lower(), value) != value:
            raise FileError(name, "A key appears in two letter cases, with different values.", remedy="Keep only one.")
    return parse_workspace_id(config, name)


def parse_workspace_id(config: Mapping[str, Any], name: str) -> ids.ArmId:
    """Return the workspace's id. The keys of `config` must be in lower case. `name` is the file's name, for errors."""
    if scope := config.get("scope"):
        # azureml-core's `write_config` uses this form. A project's scope has more segments after the workspace.
        if workspace := ids.try_parse("/".join(str(scope).strip().split("/")[:9]), ids.WORKSPACE):
            return workspace
        raise FileError(name, "The Scope is not the id of a workspace.", remedy=_REMEDY)
    if missing := [key for key in CONFIG_KEYS if config.get(key) in (None, "")]:
        raise FileError(name, f"The file lacks {', '.join(missing)}.", remedy=_REMEDY)
    for key in CONFIG_KEYS:
        if not isinstance(config[key], str) or not re.fullmatch(ids.SEGMENT, config[key].strip()):
            raise FileError(name, f"The {key} is not a valid name.", remedy="Write it as Azure shows it, in quotes.")
    subscription, group, workspace_name = (config[key].strip() for key in CONFIG_KEYS)
    return ids.ArmId(subscription, group, ids.WORKSPACE, (workspace_name,))
