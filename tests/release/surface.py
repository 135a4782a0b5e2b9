"""Prints the public surface of the installed pulumi-amlcompute as JSON: all that a user's program or script relies on.

It reaches the provider only as users and Pulumi do, so it runs unchanged when internal modules move. Run it as a
process of its own, because it replaces the environment with one that leads to an emulator on loopback.
"""

import argparse
import ast
import base64
import contextlib
import enum
import importlib
import inspect
import io
import json
import os
import pickle
import re
import socket
import sys
import tempfile
import typing
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import entry_points
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import typer
from pulumi.runtime.proto import provider_pb2

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.azure import Azure
from amlcompute_sandbox.emulator.cloud import Cloud
from amlcompute_sandbox.emulator.server import Emulator
from amlcompute_sandbox.emulator.world import World
from amlcompute_sandbox.outside import Outside
from pulumi_amlcompute.cli.main import app

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
STATE = FIXTURES / "state-1-every-kind"
PREVIEWS = FIXTURES / "release-9d95d04"

MODULES = (
    "pulumi_amlcompute",
    "pulumi_amlcompute.workspace",
    "pulumi_amlcompute_components",
    "amlcompute_sandbox",
    "amlcompute_sandbox.testing",
)
# These build a result from one of Azure's raw answers. The docs never offered them.
INTERNAL_METHODS = {"from_arm", "from_history", "from_observed"}
# The docs list the rules of the preflight and of the doctor in sections of their own, which lack these.
REPORT_RULES = ("account-wide-write", "drift", "not-checked", "preview-failed")
OUR_VARIABLES = re.compile(r"(AMLCOMPUTE_|ARM_|ACTIONS_ID_TOKEN_).*|AZURE_ENVIRONMENT|COLUMNS")

# The arguments of each verb that has `--output json`, in the order in which they run.
JSON_VERBS = {
    "list": [],
    "show": ["dev-box"],
    "nodes": ["drifted"],
    "runs": ["drifted"],
    "uses": ["plain"],
    "wait": ["plain"],
    "sizes": [],
    "usage": [],
    "quota": [],
    "doctor": [],
    "report": [str(PREVIEWS / "preview-changes.json")],
    "stop": ["plain-box"],
    "start": ["plain-box"],
    "restart": ["plain-box"],
}


def describe_module(name):
    module = importlib.import_module(name)
    return {member: describe_member(getattr(module, member)) for member in module.__all__}


def describe_member(member):
    if inspect.isclass(member):
        return describe_class(member)
    if inspect.isfunction(member):
        return describe_function(member)
    return {}


def describe_class(cls):
    if issubclass(cls, BaseException):
        return {"bases": sorted(base.__name__ for base in cls.__mro__[1:-1])}
    if hasattr(cls, "__required_keys__"):
        return {"keys": sorted(cls.__annotations__), "required": sorted(cls.__required_keys__)}

    classes = [base for base in cls.__mro__ if base.__module__.startswith(MODULES)]
    attributes = {name for base in classes for name in find_attributes(base)}
    methods = {}
    for name in {name for base in classes for name in vars(base)} - INTERNAL_METHODS:
        member = getattr(cls, name, None)
        if name.startswith(("_", "model_")):
            continue
        if inspect.isroutine(member):
            methods[name] = describe_function(member)
        elif isinstance(member, property):
            attributes.add(name)

    description = {"attributes": sorted(attributes), "methods": methods}
    # Users read the client's results and never construct them, so a result may gain a required field.
    if not hasattr(cls, "model_fields"):
        description["constructor"] = describe_function(cls.__init__, find_declared_keywords(classes))
    return description


def parse_class(cls):
    """Return a class's syntax tree, which is empty if its `__module__` names a module that only re-exports it."""
    # Not `getsource(cls)`: for a re-exported class, Python 3.13 and later return unrelated lines.
    module = ast.parse(inspect.getsource(inspect.getmodule(cls)))
    for node in ast.walk(module):
        if isinstance(node, ast.ClassDef) and node.name == cls.__name__:
            return node
    return ast.parse("class Empty: ...").body[0]


def walk_class_body(statements):
    """Yield a class's statements, with those under an `if` such as `if TYPE_CHECKING`."""
    for statement in statements:
        if isinstance(statement, ast.If):
            yield from walk_class_body(statement.body + statement.orelse)
        else:
            yield statement


def find_attributes(cls):
    """Return the public names that a class annotates or assigns to `self`."""
    tree = parse_class(cls)
    names = set(inspect.get_annotations(cls))
    names |= {each.target.id for each in walk_class_body(tree.body) if isinstance(each, ast.AnnAssign)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self":
            names.add(node.attr)
    return {name for name in names if not name.startswith("_")}


def find_declared_keywords(classes):
    """Return the keywords of every `__init__` in the source, including those that only type checkers see."""
    for cls in classes:
        functions = [each for each in walk_class_body(parse_class(cls).body) if isinstance(each, ast.FunctionDef)]
        constructors = [each for each in functions if each.name == "__init__"]
        if constructors:
            return [argument.arg for each in constructors for argument in each.args.kwonlyargs]
    return []


def describe_function(function, declared_keywords=()):
    """Describe the calls that work at run time. Types are left out, so a parameter may gain one."""
    parameters = {}
    required = []
    signature = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for position, parameter in enumerate(signature):
        if parameter.kind is parameter.VAR_KEYWORD:
            # Python lets a caller leave out any name that `**keywords` collects, which means the same as None.
            for name in [*declared_keywords, *find_unpacked_keys(parameter.annotation)]:
                parameters.setdefault(name, {"passed_by": ["keyword"], "default": "None"})
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            parameters[parameter.name] = describe_parameter(parameter, position)
            if parameter.default is parameter.empty:
                required.append(parameter.name)
    return {"parameters": parameters, "required": sorted(required)}


def find_unpacked_keys(annotation):
    """Return the keys of the TypedDict in `Unpack[...]`, or none for another annotation."""
    return [key for argument in typing.get_args(annotation) for key in getattr(argument, "__annotations__", ())]


def describe_parameter(parameter, position):
    description = {"passed_by": []}
    if parameter.kind is not parameter.POSITIONAL_ONLY:
        description["passed_by"].append("keyword")
    if parameter.kind is not parameter.KEYWORD_ONLY:
        description["passed_by"].append(f"position {position}")
    if parameter.default is not parameter.empty:
        description["default"] = repr(parameter.default)
    return description


def describe_seed():
    return {name: value for name, value in vars(seed).items() if name.isupper() and is_seeded_value(name, value)}


def is_seeded_value(name, value):
    # ML is a namespace that `seed` imports, and nothing that it seeds.
    return isinstance(value, str) and not name.startswith("_") and name != "ML"


def describe_command(command):
    """Describe a Typer command. A user never types an argument's name, so arguments go by position."""
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    options = [each for each in command.params if each.param_type_name == "option"]
    named = {f"argument {position}": each for position, each in enumerate(arguments)}
    named |= {max(each.opts, key=len): each for each in options}
    return {
        "parameters": {name: describe_command_parameter(each) for name, each in named.items()},
        "required": sorted(name for name, each in named.items() if each.required),
        "help": sorted(command.context_settings.get("help_option_names", ())),
    }


def describe_command_parameter(parameter):
    description = {"repeatable": parameter.multiple or parameter.nargs == -1}
    if parameter.param_type_name == "option":
        description["flags"] = sorted(parameter.opts + parameter.secondary_opts)
        description["takes_value"] = not parameter.is_flag
    if isinstance(parameter.default, enum.Enum):
        description["default"] = parameter.default.value
        description["choices"] = sorted(each.value for each in type(parameter.default))
    elif getattr(parameter, "is_flag", False):
        description["default"] = bool(parameter.default)
    elif not parameter.required:
        description["default"] = parameter.default
    return description


def run_script(name, *arguments):
    """Run a console script in this process, and return its standard output whatever its exit status."""
    (script,) = entry_points(group="console_scripts", name=name)
    output = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    with mock.patch.object(sys, "argv", [name, *arguments]), contextlib.redirect_stdout(output):
        try:
            script.load()()
        except SystemExit as ended:
            if isinstance(ended.code, str):
                print(ended.code, file=sys.stderr)
    return output.buffer.getvalue().decode()


def describe_sandbox_command():
    """Run the sandbox on a `pulumi` that does nothing, so that it needs no engine. Return its flags."""
    parse = argparse.ArgumentParser.parse_known_args
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, PATH=folder),
        mock.patch.object(argparse.ArgumentParser, "parse_known_args", autospec=True, side_effect=parse) as spy,
    ):
        pulumi = Path(folder) / "pulumi"
        pulumi.write_text("#!/bin/sh\n")
        pulumi.chmod(0o755)
        start = Path.cwd()
        os.chdir(folder)
        run_script("amlcompute-sandbox", "pulumi", "version")
        os.chdir(start)
    parser = spy.call_args.args[0]
    return {flag: {"default": action.default} for action in parser._actions for flag in action.option_strings}


@contextlib.contextmanager
def emulate_azure():
    """Serve the fixture's world with a job and a schedule, and set the variables that the sandbox would."""
    world = World.load(STATE / "world.json")
    busy = world.computes[f"{seed.WORKSPACE}/computes/drifted".lower()]
    busy["nodes"] = [{"nodeState": "running", "runId": "epoch-1"}]
    busy["runs"] = [{"runId": "epoch-2", "status": "Queued"}]
    cloud = Cloud(world, provisioning_seconds=0, rate_limits=False)
    Outside(lambda: Azure(cloud)).add_schedule("plain", "nightly")
    with Emulator(Azure(cloud)) as emulator:
        variables = {
            "PATH": "",
            "REQUESTS_CA_BUNDLE": str(emulator.authority),
            "ARM_METADATA_HOSTNAME": emulator.host,
            "ARM_SUBSCRIPTION_ID": seed.SUBSCRIPTION,
            "ARM_TENANT_ID": seed.TENANT,
            "ARM_CLIENT_ID": seed.CLIENT,
            "ARM_CLIENT_SECRET": cloud.client_secret,
        }
        with mock.patch.dict(os.environ, variables, clear=True):
            yield


@contextlib.contextmanager
def record_variables():
    """Yield a set that collects the name of every environment variable that is looked up."""
    names = set()
    environment_class = type(os.environ)
    look_up = environment_class.__getitem__

    def record(environment, name):
        names.add(os.fsdecode(name))
        return look_up(environment, name)

    with mock.patch.object(environment_class, "__getitem__", record):
        yield names


def run_json_verb(verb, arguments):
    workspace = [] if verb == "report" else ["--workspace-id", seed.WORKSPACE]
    return json.loads(run_script("amlcompute", verb, *arguments, *workspace, "--output", "json"))


def find_key_paths(value, path=""):
    """Return the path of every key in a JSON value, such as `[].status.name`."""
    paths = set()
    if isinstance(value, list):
        for item in value:
            paths |= find_key_paths(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            paths |= {f"{path}.{key}", *find_key_paths(item, f"{path}.{key}")}
    return paths


def find_config_keys():
    """Load the provider from state and refresh a cluster, as Pulumi does. Return the config keys that it asks for."""
    resources = json.loads((STATE / "export.json").read_text())["deployment"]["resources"]
    (cluster,) = (each for each in resources if each["urn"].endswith("::plain"))
    provider = pickle.loads(base64.b64decode(cluster["outputs"]["__provider"]))
    get = mock.Mock(return_value=None)

    def serve(request):
        provider.configure(SimpleNamespace(config=SimpleNamespace(get=get)))
        provider.read(request.id, cluster["outputs"])

    # Pulumi's host is given the engine's address, and serves each request in a pool of threads.
    with socket.create_server(("127.0.0.1", 0)) as engine, ThreadPoolExecutor(1) as pool:
        sys.argv.append(f"127.0.0.1:{engine.getsockname()[1]}")
        pool.submit(serve, provider_pb2.ReadRequest(id=cluster["id"])).result()
    return sorted({call.args[0] for call in get.call_args_list})


def find_possible_rule_ids():
    """Return every string in the provider's source that has the form of a rule id. No command lists the rules."""
    package = Path(importlib.import_module("pulumi_amlcompute").__file__).parent
    strings = set()
    for file in package.rglob("*.py"):
        nodes = ast.walk(ast.parse(file.read_bytes()))
        strings |= {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    return {each for each in strings if re.fullmatch(r"[a-z]+(-[a-z]+)*", each)}


def find_documented_rule_ids(docs):
    """Return the codes in the sections about the preflight and the doctor, and the report's own rule ids."""
    ids = set(REPORT_RULES)
    for section in (docs / "diagnostics.md").read_text().split("\n## "):
        if section.startswith(("Preflight", "Doctor")):
            first_cells = re.findall(r"^(?:\| |Other codes: )([^|\n]+)", section, re.MULTILINE)
            ids.update(re.findall(r"`([a-z-]+)`", " ".join(first_cells)))
    return ids


def list_rules(findings, key):
    # Which rule about a size's retirement applies depends on today's date.
    return sorted({each[key] for each in findings} - {"size-retired", "size-retiring"})


def compute_surface():
    with emulate_azure(), record_variables() as variables:
        outputs = {verb: run_json_verb(verb, arguments) for verb, arguments in JSON_VERBS.items()}
        second_report = run_json_verb("report", [str(PREVIEWS / "preview-new-stack.json")])
        # Only a table looks up the terminal's width.
        run_script("amlcompute", "list", "--workspace-id", seed.WORKSPACE)
        config_keys = find_config_keys()
        sandbox_flags = describe_sandbox_command()
    json_keys = {verb: find_key_paths(output) for verb, output in outputs.items()}
    json_keys["report"] |= find_key_paths(second_report)
    command = typer.main.get_command(app)
    return {
        "python": {name: describe_module(name) for name in MODULES},
        "seed": describe_seed(),
        "amlcompute": describe_command(command),
        "verbs": {name: describe_command(verb) for name, verb in command.commands.items()},
        "amlcompute-sandbox": sandbox_flags,
        "config_keys": config_keys,
        "variables": sorted(filter(OUR_VARIABLES.fullmatch, variables)),
        "rule_ids": sorted(find_possible_rule_ids()),
        "rules_found": {
            "doctor": list_rules([finding for compute in outputs["doctor"] for finding in compute["findings"]], "rule"),
            "report": list_rules(outputs["report"]["findings"], "code"),
        },
        "json_keys": {verb: sorted(keys) for verb, keys in json_keys.items()},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--docs", type=Path, help="for a snapshot: the release's docs, which say what is a rule id")
    options = parser.parse_args()
    surface = compute_surface()
    if options.docs:
        surface["rule_ids"] = sorted(find_documented_rule_ids(options.docs))
    print(json.dumps(surface, indent=2, sort_keys=True))


if __name__ == "__main__":
    main()
