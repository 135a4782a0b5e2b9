"""The report of a preview that failed after the provider printed its errors as warnings."""

import json

from pulumi_amlcompute.model.diagnostics import Diagnostic
from support.reporting import NO_LOGIN, failure_codes, findings, json_report, run_report

STACK = "urn:pulumi:dev::shop::pulumi:pulumi:Stack::shop-dev"
CLUSTER = "urn:pulumi:dev::shop::pulumi-python:dynamic/amlcompute:AmlCompute::gpu"


def message(urn, severity, text):
    return {"urn": urn, "severity": severity, "message": f"{text}\n"}


def test_the_cause_comes_before_the_error_that_ended_the_preview():
    misspelt = Diagnostic("error", "size-not-offered", "The VM size Standard_D8ds_v55 is not offered.")
    costly = Diagnostic("warning", "idle-cost", "min_nodes keeps 1 node running.")
    messages = [
        message(STACK, "error", "[preflight-failed] Azure would refuse the computes that are marked would-fail."),
        message(CLUSTER, "warning", costly.as_warning()),
        message(CLUSTER, "warning", misspelt.as_warning()),
    ]
    preview = json.dumps({"diagnostics": messages})

    report = json_report(NO_LOGIN, preview)
    comment = run_report(NO_LOGIN, preview).stdout

    assert findings(report, "error") == [("gpu", "size-not-offered"), (None, "preview-failed")]
    assert failure_codes(report) == ["preview-failed"]
    assert comment.index("Standard_D8ds_v55") < comment.index("preflight-failed")
