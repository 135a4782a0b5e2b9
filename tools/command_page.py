"""Writes `docs/command.md` from the Typer app: each verb with its options. `--help` explains the options."""

import inspect
import re
from typing import Any

import typer

from pulumi_amlcompute.cli.main import app
from pulumi_amlcompute.cli.options import open_workspace

from .markdown import render_page, render_table

_WORKSPACE_OPTIONS = inspect.signature(open_workspace).parameters


def render_command_page() -> str:
    group: Any = typer.main.get_command(app)
    verbs = [(_render_synopsis(name, verb), _summarize(verb.help)) for name, verb in group.commands.items()]
    workspace_options = [each for each in group.commands["show"].params if each.name in _WORKSPACE_OPTIONS]
    blocks = [
        _render_help(group.help),
        "Results go to standard output. Progress, notes and errors go to standard error. "
        "An error starts with its [code](diagnostics.md), unless it is a mistake in the options.",
        "## Verbs",
        "`amlcompute VERB --help` explains each option. `--output` is `table`, `json` or `yaml`, and for the report "
        "`markdown` or `json`. The options without a verb are: "
        + ", ".join(f"`{_render_usage(each)}`" for each in group.params)
        + ".",
        render_table(("Verb", "Purpose"), verbs),
        "## Naming the workspace",
        "`WORKSPACE` stands for these options. With none of them, the workspace is the one in the nearest "
        "[`config.json`](client.md#naming-the-workspace).",
        render_table(("Option", "Meaning"), [(_render_spellings(each), each.help) for each in workspace_options]),
    ]
    return render_page("The amlcompute command", "provider/pulumi_amlcompute/cli", blocks)


def _render_synopsis(name: str, verb: Any) -> str:
    words = dict.fromkeys(_render_in_synopsis(parameter) for parameter in verb.params)
    return f"`{name} {' '.join(words)}`"


def _render_in_synopsis(parameter: Any) -> str:
    if parameter.name in _WORKSPACE_OPTIONS:
        return "[WORKSPACE]"
    usage = _render_usage(parameter)
    return usage if parameter.required else f"[{usage}]"


def _render_usage(parameter: Any) -> str:
    """Return an argument's name, or an option's long flag with the name of its value."""
    if parameter.param_type_name == "argument":
        return f"{parameter.metavar}..." if parameter.nargs == -1 else str(parameter.metavar)
    flag: str = max(parameter.opts, key=len)
    if parameter.is_flag:
        return flag
    return f"{flag} {parameter.metavar or parameter.name.upper()}"


def _render_spellings(option: Any) -> str:
    short_flags = [flag for flag in option.opts if not flag.startswith("--")]
    return ", ".join(f"`{each}`" for each in [_render_usage(option), *short_flags])


def _summarize(text: str) -> str:
    """Return the first paragraph of a verb's help, on one line."""
    return _render_help(text).partition("\n\n")[0].replace("\n", " ")


def _render_help(text: str) -> str:
    # A terminal shows the name of a variable bare, and Markdown needs it as code.
    return re.sub(r"\b[A-Z]+_[A-Z_*]+", r"`\g<0>`", inspect.cleandoc(text))
