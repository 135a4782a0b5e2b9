"""Runs `amlcompute report` in this process, and picks its output apart."""

import json
import os
import re
from collections import Counter
from unittest import mock

from markdown_it import MarkdownIt
from typer.testing import CliRunner

from pulumi_amlcompute.cli.main import app

HOSTILE = "@team #1 :tada: <img src=x> [a](https://x.example) `` ` | \\| **b**\n# c \u202e<!-- ü"
NO_LOGIN = {"PATH": ""}


def run_report(environment, preview, *arguments):
    with mock.patch.dict(os.environ, environment, clear=True):
        return CliRunner().invoke(app, ["report", *map(str, arguments)], input=preview, catch_exceptions=False)


def json_report(environment, preview, *arguments):
    result = run_report(environment, preview, "--output", "json", *arguments)
    report = json.loads(result.stdout)
    assert result.exit_code == bool(report["failures"])
    return report


def changes(report):
    return {each["name"]: each for each in report["changes"]}


def findings(report, level):
    """Return the resource's name and the code of each finding at a level."""
    return [(each["name"], each["code"]) for each in report["findings"] if each["level"] == level]


def failure_codes(report):
    return [re.match(r"\[([a-z-]+)\] ", each)[1] for each in report["failures"]]


def rendered(markdown):
    """Return every token of a comment, the inline ones included."""
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    return [token for block in blocks for token in (block.children or [block])]


def foreign_html(tokens):
    """Return the HTML among the tokens, other than the report's own line breaks and folds."""
    own = r"<br>|<details><summary>[\w ,:-]+</summary>\n|</details>\n?"
    return [each.content for each in tokens if each.type.startswith("html") and not re.fullmatch(own, each.content)]


def only_steps(preview, *names):
    """Return a preview's text with only the steps and the messages of these resources."""
    document = json.loads(preview)
    for key in ("steps", "diagnostics"):
        document[key] = [each for each in document.get(key, ()) if each.get("urn", "").rpartition("::")[2] in names]
    document["changeSummary"] = Counter(step["op"] for step in document["steps"])
    return json.dumps(document)


def other_step(op, resource_type, old=None, new=None, name="it", **old_state):
    """Return a step for a resource of another provider. `old` and `new` are its inputs."""
    state = {"type": resource_type, "custom": True}
    return {
        "op": op,
        "urn": f"urn:pulumi:dev::test::{resource_type}::{name}",
        "oldState": None if old is None else {**state, "id": name, "inputs": old, **old_state},
        "newState": None if new is None else {**state, "inputs": new},
    }


def preview_of(*steps):
    return json.dumps({"steps": steps, "changeSummary": Counter(step["op"] for step in steps)})


def texts(report, code):
    """Return the text of each finding that has this code."""
    return [each["text"] for each in report["findings"] if each["code"] == code]


def in_view(comment):
    """Return a comment without what is folded."""
    return re.sub(r"<details>.*?</details>", "", comment, flags=re.DOTALL)
