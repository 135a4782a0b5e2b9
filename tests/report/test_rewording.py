"""The report matches the provider's warnings by code, so their wording is free to change."""

import codecs
import json
from dataclasses import replace

import pytest

from pulumi_amlcompute.model.diagnostics import Diagnostic
from support.reporting import NO_LOGIN, json_report


def reword_warnings(text):
    """Scramble the text of every warning, and keep its code and severity."""
    preview = json.loads(text)
    warnings = [each for each in preview["diagnostics"] if each["severity"] == "warning"]
    assert len(warnings) > 2
    for each in warnings:
        diagnostic = Diagnostic.from_printed(each["message"].removeprefix("warning: "))
        reworded = replace(diagnostic, cause=codecs.encode(diagnostic.cause, "rot13"))
        each["message"] = f"warning: {reworded.as_warning() if reworded.code else reworded.text}"
    return json.dumps(preview)


def decisions(report):
    return {
        "verdict": report["verdict"],
        "failures": report["failures"],
        "actions": [(each["name"], each["action"], each["jobs"]) for each in report["changes"]],
        "findings": [(each["name"], each["level"], each["code"]) for each in report["findings"]],
    }


@pytest.mark.parametrize("logged_in", [True, False])
def test_rewording_every_warning_changes_no_action_level_or_verdict(story, kinds, logged_in):
    for source, preview in ((story, story.changed), (kinds, kinds.warned)):
        environment = source.environment if logged_in else NO_LOGIN
        original = json_report(environment, preview, "--fail-on", "warning")
        reworded = json_report(environment, reword_warnings(preview), "--fail-on", "warning")

        assert decisions(reworded) == decisions(original)
        assert "adopt" in {each["action"] for each in reworded["changes"]}
