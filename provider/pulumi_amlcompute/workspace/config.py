"""Finds and reads the `config.json` that Azure ML studio offers for download, and that Microsoft's SDKs write."""

import os
from pathlib import Path

from ..model import ids
from ..model.diagnostics import AmlComputeError
from ..user_files import FileError, parse_json, read_file
from .config_file import REMEDY, workspace_in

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
    raise NoConfig(f"There is no config.json in {resolved}, in its .azureml folder or in a directory above it.", REMEDY)


def read_config(file: Path) -> ids.ArmId:
    """Return the id of the workspace that the file names."""
    name = str(file)
    document = parse_json(read_file(file, _MAX_MEGABYTES), name)
    if not isinstance(document, dict):
        raise FileError(name, "The file holds a list instead of a workspace's settings.", remedy=REMEDY)
    config: dict[str, object] = {}
    for key, value in document.items():
        if config.setdefault(key.strip().lower(), value) != value:
            raise FileError(name, "A key appears in two letter cases, with different values.", remedy="Keep only one.")
    return workspace_in(config, name)
