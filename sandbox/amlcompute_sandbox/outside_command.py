"""The arguments of `amlcompute-sandbox outside`. Each verb is the method of `Outside` that has its name."""

import argparse
import json
from collections.abc import Sequence
from typing import Any

from .policy_files import read_definition


def parse_action(words: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """Return the name of a method of `Outside`, and its arguments as JSON data."""
    parser = _build_parser()
    arguments = vars(parser.parse_args(words))
    verb = arguments.pop("verb")
    if verb == "edit" and all(value is None for name, value in arguments.items() if name != "compute"):
        parser.error("`edit` needs a setting to change, such as --max-nodes 8")
    if verb == "assign-policy":
        arguments["definition"] = read_definition(arguments["definition"])
    for name in ("tags", "parameters"):
        if arguments.get(name):
            arguments[name] = dict(arguments[name])
    return verb.replace("-", "_"), arguments


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="amlcompute-sandbox outside",
        description="Change the emulated Azure as someone would outside Pulumi, between commands or while one runs.",
    )
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="VERB")

    def add_verb(name: str, summary: str, on_compute: bool = True) -> argparse.ArgumentParser:
        verb = verbs.add_parser(name, help=summary, description=summary)
        if on_compute:
            verb.add_argument("compute", metavar="COMPUTE", help="the compute's name in Azure, or its id")
        return verb

    verb = add_verb("start-job", "start a job on one node, or queue it, and print its name")
    verb.add_argument("job", metavar="JOB", nargs="?", help="default: job-1, job-2 and so on")

    verb = add_verb("end-job", "end a job")
    verb.add_argument("job", metavar="JOB", nargs="?", help="default: all of the compute's jobs")

    verb = add_verb("add-schedule", "schedule a nightly pipeline on a compute")
    verb.add_argument("name", metavar="NAME")

    verb = add_verb("disable-schedule", "disable a pipeline's schedule", on_compute=False)
    verb.add_argument("name", metavar="NAME", help="the schedule's name, or its id")

    verb = add_verb("edit", "change a compute, as in the studio")
    verb.add_argument("--min-nodes", type=int, metavar="N", help="of a cluster")
    verb.add_argument("--max-nodes", type=int, metavar="N", help="of a cluster")
    verb.add_argument("--tag", type=_pair, action="append", dest="tags", metavar="NAME=VALUE", help="of a cluster")
    verb.add_argument("--vm-size", metavar="SIZE", help="of an instance")
    verb.add_argument("--idle-minutes", type=int, metavar="N", help="until an instance shuts down; 0 means never")

    verb = add_verb("remove-grant", "delete one role assignment", on_compute=False)
    verb.add_argument("holder", metavar="HOLDER", help="a compute, a user-assigned identity, or a principal id")
    verb.add_argument("role", metavar="ROLE", nargs="?", help="the role's name or GUID, if the holder has several")
    verb.add_argument("--scope", help="the scope's id or its last segment, such as a container's name")

    verb = add_verb("assign-policy", "assign an Azure Policy, and print the assignment's id", on_compute=False)
    verb.add_argument("name", metavar="NAME")
    verb.add_argument("definition", metavar="FILE", help="a policy definition or rule in JSON; - is standard input")
    verb.add_argument(
        "--parameter",
        type=_parameter,
        action="append",
        dest="parameters",
        metavar="NAME=VALUE",
        help="the value is text, or a list in JSON",
    )
    verb.add_argument("--scope", help="the id of a resource group or a subscription (default: the sandbox's)")
    verb.add_argument("--message", help="the non-compliance message")
    return parser


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} needs a name and a value; write NAME=VALUE")
    return name, value


def _parameter(text: str) -> tuple[str, Any]:
    name, value = _pair(text)
    try:
        return name, json.loads(value) if value.startswith("[") else value
    except (ValueError, RecursionError):
        raise argparse.ArgumentTypeError(f"""{value!r} is not a list in JSON; write '{name}=["a", "b"]'""") from None
