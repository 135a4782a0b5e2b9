"""What every message has in common: its code, and no secret."""

import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.lifecycle import check
from pulumi_amlcompute.model.diagnostics import Diagnostic, not_checked
from support.driver import ProviderBug, refused


@pytest.mark.parametrize(
    "diagnostic",
    [
        Diagnostic("warning", "quota-reach", "Cause.", "Remedy."),
        Diagnostic("error", "no-quota", "Cause:", "Remedy.", details=("[would-fail] one", "two")),
        not_checked("the name", "a reason", code="name-not-checked"),
    ],
)
def test_a_printed_warning_keeps_its_code_severity_and_text(diagnostic):
    parsed = Diagnostic.from_printed(diagnostic.as_warning())

    assert (parsed.code, parsed.severity, parsed.text) == (diagnostic.code, diagnostic.severity, diagnostic.text)


def test_an_error_made_from_plain_text_reads_as_that_text():
    assert str(AmlComputeError("Plain text")) == "Plain text"


def test_a_secret_that_is_a_word_of_a_code_is_hidden_and_the_code_is_not(bench):
    bench.gpu.options = {"secrets": ["description", "vm_size"]}

    with refused("no-quota") as caught:
        bench.gpu.preview(vm_size="Standard_NC40ads_H100_v5", description="quota")

    assert "NC40ads" not in str(caught.value)
    assert " quota " not in str(caught.value)


def test_a_bug_of_ours_fails_the_preview_with_a_traceback_that_holds_no_secret(bench, monkeypatch):
    def broken(call):
        raise KeyError(call.step.inputs.values["description"])

    monkeypatch.setattr(check, "review_step", broken)
    bench.gpu.options = {"secrets": ["description"]}

    with pytest.raises(ProviderBug, match=r"(?s)Traceback.*KeyError: '\[secret\]'"):
        bench.gpu.preview(description="hunter2-hunter2")


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        ("AmlCompute", {"workspace_id": None, "resource_group_name": "sandbox", "workspace_name": "workspace"}),
        ("AmlCompute", {"identity_type": "SystemAssigned", "subnet_id": seed.SUBNET, "min_nodes": 1}),
        ("ComputeInstance", {"schedules": [{"action": "stop", "cron": "0 18 * * *"}]}),
        ("WorkspaceQuota", {"limits": {"standardDSv2Family": 8}}),
    ],
)
def test_an_unchanged_preview_says_nothing_and_neither_logs_in_nor_sends_a_request(bench, kind, arguments):
    driver = bench.driver("steady", kind)
    driver.up(**arguments)
    driver.messages.clear()
    driver.arm.credentials = None

    assert driver.preview(**arguments) == "same"
    assert driver.messages == []
