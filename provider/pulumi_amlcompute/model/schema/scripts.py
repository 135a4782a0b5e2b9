"""The scripts that set an instance up."""

import base64
import re
from typing import Annotated

from pydantic import AfterValidator
from typing_extensions import TypedDict

from ..values import Json, drop_none
from .arguments import whole_number

_WIRE_NAMES = {"creation": "creationScript", "startup": "startupScript"}


class Script(TypedDict, total=False):
    """Either `path`, in the workspace's file share, or `inline`, the script's text."""

    path: str
    inline: str
    arguments: str
    timeout_minutes: Annotated[int, whole_number(1)]


def _checked(script: Json) -> Json:
    if bool(script.get("path")) == bool(script.get("inline")):
        raise ValueError("needs either path or inline; give one of them")
    return {key: value for key, value in script.items() if value}


class SetupScripts(TypedDict, total=False):
    """`creation` runs once, and `startup` at every start."""

    creation: Annotated[Script, AfterValidator(_checked)]
    startup: Annotated[Script, AfterValidator(_checked)]


def encode(scripts: Json) -> Json:
    def one(script: Json) -> Json:
        inline = "inline" in script
        return drop_none(
            {
                "scriptSource": "inline" if inline else "workspaceStorage",
                "scriptData": base64.b64encode(script["inline"].encode()).decode() if inline else script["path"],
                "scriptArguments": script.get("arguments"),
                "timeout": f"{script['timeout_minutes']}m" if "timeout_minutes" in script else None,
            }
        )

    return {wire: one(scripts[key]) for key, wire in _WIRE_NAMES.items() if key in scripts}


def decode(scripts: Json) -> Json | None:
    def one(script: Json) -> Json:
        data, minutes = script["scriptData"], re.fullmatch(r"(\d+)m", str(script.get("timeout")))
        inline = str(script.get("scriptSource")).lower() == "inline"
        source = {"inline": base64.b64decode(data).decode(errors="replace")} if inline else {"path": data}
        extras = {"arguments": script.get("scriptArguments") or None, "timeout_minutes": minutes and int(minutes[1])}
        return drop_none({**source, **extras})

    found = {key: scripts.get(wire) or {} for key, wire in _WIRE_NAMES.items()}
    return {key: one(script) for key, script in found.items() if script.get("scriptData")} or None
