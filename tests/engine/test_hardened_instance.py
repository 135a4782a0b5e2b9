"""Resizing and replacing a hardened instance, through the real engine."""

from support.outside import settings, writes
from support.reporting import changes, failure_codes, findings, json_report

HARDENED = {"enableSSO": False, "enableRootAccess": False}


def instance(size, more=""):
    return f'ComputeInstance("locked-box", workspace_id=WORKSPACE, vm_size={size!r}, {more})'


def test_a_new_size_keeps_the_instance_and_a_forced_replacement_keeps_its_hardening(stack, outside, azure, environment):
    stack.write(instance("Standard_DS3_v2", "enable_root_access=False")).up()
    outside.record("locked-box")["settings"]["customServices"] = [{"name": "rstudio"}]
    created_on = outside.created_on("locked-box")
    since = len(azure.arm_requests)

    # The preview and the report show an update, with its cost and the job that it would end.
    outside.run_jobs("locked-box", "notebook")
    preview = stack.write(instance("Standard_DS4_v2", "enable_sso=False")).preview("--show-sames", "--refresh")
    assert preview.operations == {"locked-box": "update"}
    report = json_report(environment, preview.stdout, "--fail-on", "busy")
    change = changes(report)["locked-box"]
    assert (change["action"], change["jobs"]["names"]) == ("update", ["notebook"])
    assert [change["cost"][side]["at_max"]["low"] for side in ("before", "after")] == [211.7, 423.4]
    assert ("locked-box", "instance-restarts") in findings(report, "warning")
    assert failure_codes(report) == ["gate-failed"]

    outside.run_jobs("locked-box")
    stack.deploy()
    assert writes(azure, since) == [("POST", "resize"), ("POST", "enableSso")]
    assert (settings(outside.get("locked-box"))["vmSize"], outside.created_on("locked-box")) == (
        "STANDARD_DS4_V2",
        created_on,
    )

    # A size from the studio is neither undone nor priced as if it were.
    outside.record("locked-box")["settings"]["vmSize"] = "STANDARD_DS2_V2"
    preview = stack.write(instance("Standard_DS4_v2", "idle_minutes_before_shutdown=30")).preview("--refresh")
    change = changes(json_report(environment, preview.stdout))["locked-box"]
    assert [each["name"] for each in change["fields"]] == ["idle_minutes_before_shutdown"]
    assert [change["cost"][side]["at_max"]["low"] for side in ("before", "after")] == [109.5, 109.5]
    assert [change["cost"][side]["at_min"]["low"] for side in ("before", "after")] == [109.5, 0]

    # Azure does not list a size of another family, so only a forced replacement gives it.
    assert "cannot-update-in-place" in stack.write(instance("Standard_D8ds_v5")).preview(fails=True).codes
    replaced = stack.up("--replace", stack.urn("locked-box"))
    assert {"settings-kept", "disk-erased"} <= set(replaced.codes)
    assert "customServices" in replaced.output
    live = settings(outside.get("locked-box"))
    assert (live["vmSize"], {key: live[key] for key in HARDENED}) == ("STANDARD_D8DS_V5", HARDENED)
