"""Asks the preview, the report, `up` and the doctor about one stack, and says where their answers differ."""

import json
import re
from unittest import mock

from typer.testing import CliRunner

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.arm.client import ArmClient
from pulumi_amlcompute.cli.main import app
from support.driver import Bench
from support.in_process_stack import InProcessStack
from support.loopback import client_for
from support.reporting import failure_codes, json_report

AZURE_REFUSES = ("azure-refused", "operation-failed")
"""With these, the provider sent a write and Azure refused it. A preview can only warn of that."""

ONLY_FOR_A_CREATE = {
    *("name-taken", "name-taken-in-region", "name-not-checked", "name-reserved", "no-slot"),
    *("credentials-missing", "credentials-weak", "ssh-key-format", "ssh-key-invalid", "ssh-key-for-other-user"),
}
"""A live compute has its name and its slot, and Azure does not return its credentials."""

CODE_WHEN_LIVE = {"identity-missing": "identity-gone"}


class Surfaces(Bench):
    """A stack in process, with the `amlcompute` command logged in to the same Azure."""

    def __init__(self):
        super().__init__()
        self.stack = self.new_stack()

    def new_stack(self, name="sandbox"):
        return InProcessStack(client_for(self.azure, self.clock), name=name)

    def deploy(self, *program):
        return self.stack.write(*map(str, program)).up(converge=False)

    def report(self, preview, gates="busy", **variables):
        with self._logged_in():
            return json_report(variables, preview.stdout, "--fail-on", gates)

    def doctor_codes(self, name):
        with self._logged_in():
            arguments = ["doctor", name, "--workspace-id", seed.WORKSPACE, "--output", "json"]
            result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        (diagnosis,) = json.loads(result.stdout)
        return {each["rule"] for each in diagnosis["findings"]}

    def preview_as_new(self, name, declaration):
        """Take a live compute out of Azure, and return the preview of a stack that would create it."""
        del self.world.computes[self.outside.id(name).lower()]
        return self.new_stack("other").write(str(declaration)).preview(fails=None)

    def _logged_in(self):
        return mock.patch.object(ArmClient, "logged_in", return_value=client_for(self.azure, self.clock))


def preview_codes(preview):
    """Return the codes of the messages in a preview's JSON, without the two that only label other messages."""
    messages = [each["message"] for each in json.loads(preview.stdout).get("diagnostics", ())]
    found = re.findall(r"(?:^|: |  - )\[([a-z][a-z0-9-]+)\] ", "\n".join(messages), re.MULTILINE)
    return set(found) - {"preflight-failed", "would-fail", "secret"}


def report_codes(report):
    return {each["code"] for each in report["findings"]}


def lost_in_report(preview, report):
    return preview_codes(preview) - report_codes(report)


def missed_by_doctor(preview, doctor_codes):
    return {CODE_WHEN_LIVE.get(code, code) for code in preview_codes(preview) - ONLY_FOR_A_CREATE} - doctor_codes


def run_up(stack, preview):
    """Do what `pulumi up` does after its preview. Return how it ends, and the error if there is one."""
    if preview.error:
        return "refused", preview.error
    outcome = stack.up(fails=None, converge=False)
    if not outcome.error:
        return "done", ""
    return ("failed in Azure" if outcome.error_code in AZURE_REFUSES else "refused"), outcome.error


def verdicts_differ(preview, report, ending):
    """Return whether `report --fail-on busy` and `pulumi up` differ, other than in the two ways that they may."""
    failures = set(failure_codes(report))
    if ending == "refused":
        return not failures
    if ending == "failed in Azure" and len(preview.operations) > 1:
        # The run ended before its other steps, so it does not show whether one of those would have been refused.
        return False
    # Whoever sets a gate relies on it, so one that could not be checked fails even if nothing was at risk.
    return bool(failures - {"gate-not-checked"})
