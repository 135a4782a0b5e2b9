"""The `config.json` that Azure ML studio hands out, and that Microsoft's SDKs write."""

import os
from pathlib import Path

from ..model import ids
from ..model.diagnostics import AmlComputeError
from ..user_files import FileError, parse_json, read_file
from .config_file import REMEDY, workspace_in

_FOLDERS = (".azureml", "aml_config", ".")
_FILES = ("config.json", "project.json")
_MOST_MEGABYTES = 1


class NoConfig(AmlComputeError):
    pass


def find_config(start: Path) -> Path:
    """Return the file itself, or search from a directory upwards.

    The order is azureml-core's, so that both find one workspace: a far `.azureml` beats a near bare `config.json`.
    """
    try:
        here = Path(os.path.realpath(os.path.expanduser(start)))  # noqa: PTH111 - Path's raises for an unknown user.
        if not start.is_dir() and start.exists():
            return start
        if not here.exists():
            raise FileError(str(start), "it does not exist. Check the path.")
        if not here.is_dir():
            return here
    except OSError as error:
        raise FileError(str(start), f"it cannot be read ({error.strerror}). Check the path.") from None
    candidates = (each / folder / file for folder in _FOLDERS for file in _FILES for each in (here, *here.parents))
    # Unlike Path.is_file, this passes over a directory that may not be read.
    if found := next(filter(os.path.isfile, candidates), None):
        return found
    raise NoConfig(f"there is no config.json in {here}, its .azureml or a directory above it. {REMEDY}")


def read_config(file: Path) -> ids.ArmId:
    """Return the id of the workspace that the file names."""
    name = str(file)
    config = parse_json(read_file(file, _MOST_MEGABYTES), name)
    if not isinstance(config, dict):
        raise FileError(name, f"it holds a list, and no workspace. {REMEDY}")
    spelled, config = config, {key.strip().lower(): value for key, value in config.items()}
    if any(config[key.strip().lower()] != value for key, value in spelled.items()):
        raise FileError(name, "a key is there twice, in two letter cases and with two values. Keep one.")
    return workspace_in(config, name)
