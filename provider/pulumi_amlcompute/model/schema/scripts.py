"""A compute instance's setup scripts: their form in a program, and the conversion to and from ARM's form."""

import base64
import re
from typing import Annotated, Any

from pydantic import AfterValidator
from typing_extensions import TypedDict

from ..azure.responses import AzureModel, parse_as
from ..diagnostics import InvalidValue
from ..values import Json, drop_none
from .arguments import OrPlaceholder, decode_text
from .validators import whole_number

_ARM_KEYS = {"creation": "creationScript", "startup": "startupScript"}


class Script(TypedDict, total=False):
    """One setup script. Give either `path` or `inline`."""

    path: str
    """The path of the script in the workspace's file share."""
    inline: str
    """The text of the script."""
    arguments: str
    """The command-line arguments for the script."""
    timeout_minutes: Annotated[int, whole_number(1)]
    """The number of minutes that the script may run."""


def _check_script(script: Json) -> Json:
    if bool(script.get("path")) == bool(script.get("inline")):
        raise InvalidValue("The script needs either path or inline.", "Give exactly one of them.")
    return {key: value for key, value in script.items() if value}


class SetupScripts(TypedDict, total=False):
    """The scripts of an instance. `creation` runs once, when it is created, and `startup` runs at every start."""

    creation: Annotated[Script, AfterValidator(_check_script)]
    startup: Annotated[Script, AfterValidator(_check_script)]


def encode_scripts(scripts: Json) -> Json:
    return {arm_key: _encode_script(scripts[key]) for key, arm_key in _ARM_KEYS.items() if key in scripts}


def _encode_script(script: Json) -> Json:
    if "inline" in script:
        body = {"scriptSource": "inline", "scriptData": base64.b64encode(script["inline"].encode()).decode()}
    else:
        body = {"scriptSource": "workspaceStorage", "scriptData": script["path"]}
    timeout = f"{script['timeout_minutes']}m" if "timeout_minutes" in script else None
    return drop_none({**body, "scriptArguments": script.get("arguments"), "timeout": timeout})


class _ArmScript(AzureModel):
    script_source: Any = None
    script_data: OrPlaceholder[str] = ""
    script_arguments: OrPlaceholder[str] = ""
    timeout: Any = None


def decode_scripts(value: object) -> Json | None:
    """Convert ARM's scripts to the program's form. Raise ValueError if they are malformed."""
    body = parse_as(Json, value)
    scripts = {key: _ArmScript.model_validate(body.get(arm_key) or {}) for key, arm_key in _ARM_KEYS.items()}
    return {key: _decode_script(script) for key, script in scripts.items() if script.script_data} or None


def _decode_script(script: _ArmScript) -> Json:
    decoded: Json = {"path": script.script_data}
    if str(script.script_source).lower() == "inline":
        # A script that another tool uploaded in another encoding must not make the whole instance unreadable.
        decoded = {"inline": base64.b64decode(decode_text(script.script_data)).decode("utf-8", errors="replace")}
    if script.script_arguments:
        decoded["arguments"] = script.script_arguments
    if minutes := re.fullmatch(r"(\d+)m", str(script.timeout)):
        decoded["timeout_minutes"] = int(minutes[1])
    return decoded
