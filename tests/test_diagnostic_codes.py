"""Every message has a code, and the catalogue behind the docs has exactly the codes that the source uses."""

import ast
import re

from tools.diagnostics_page import load_sections

from pulumi_amlcompute.model import diagnostics
from support.shared import REPOSITORY

SOURCES = [file for folder in ("provider", "components", "plugin") for file in (REPOSITORY / folder).rglob("*.py")]
NODES = [(file, node) for file in SOURCES for node in ast.walk(ast.parse(file.read_text()))]
CODE = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
# The position of the code, for the callables that take it as a positional argument.
CODE_POSITIONS = {"Diagnostic": 1, "warn": 0}


def name_of(function):
    return getattr(function, "id", None) or getattr(function, "attr", None)


def expressions_that_give_a_code(node):
    if isinstance(node, ast.Call):
        yield from (keyword.value for keyword in node.keywords if keyword.arg == "code")
        position = CODE_POSITIONS.get(name_of(node.func))
        if position is not None:
            yield from node.args[position : position + 1]
    elif isinstance(node, ast.Assign) and name_of(node.targets[0]) in ("code", "default_code"):
        yield node.value
    elif isinstance(node, ast.FunctionDef):
        arguments = node.args
        defaults = zip(reversed(arguments.args), reversed(arguments.defaults), strict=False)
        yield from (default for argument, default in defaults if argument.arg == "code")


def possible_values(expression):
    if isinstance(expression, ast.IfExp):
        return [*possible_values(expression.body), *possible_values(expression.orelse)]
    return [expression.value] if isinstance(expression, ast.Constant) else []


def codes_in_the_source():
    expressions = [each for _, node in NODES for each in expressions_that_give_a_code(node)]
    texts = {text for each in expressions for text in possible_values(each)}
    constants = {diagnostics.NOT_CHECKED, diagnostics.ADOPTING, diagnostics.JOBS_RUNNING}
    return constants | {text for text in texts if isinstance(text, str) and CODE.fullmatch(text)}


def documented_codes():
    return [code for section in load_sections() for row in section.rows for code in row.codes]


def test_every_code_in_the_source_is_documented_once():
    documented = documented_codes()

    assert sorted(codes_in_the_source() - set(documented)) == []
    assert len(documented) == len(set(documented))


def test_every_documented_code_is_still_in_the_source():
    literals = {node.value for _, node in NODES if isinstance(node, ast.Constant)}

    assert [code for code in documented_codes() if code not in literals] == []


def test_no_error_is_raised_without_a_code():
    calls = [(file, node) for file, node in NODES if isinstance(node, ast.Call)]
    errors = [(file, node) for file, node in calls if name_of(node.func) == "AmlComputeError"]

    assert len(errors) > 20
    assert [f"{file.name}:{node.lineno}" for file, node in errors if not any(expressions_that_give_a_code(node))] == []


def test_no_message_or_docstring_points_to_a_docs_folder_that_the_wheel_lacks():
    files = [*SOURCES, *(REPOSITORY / "sandbox").rglob("*.py")]

    assert [file.name for file in files if re.search(r"(?<![\w/])docs/\w", file.read_text())] == []
