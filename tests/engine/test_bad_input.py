"""Bad input gets a clear error and changes nothing. The harness fails any command that prints a traceback."""

import json
import os

import pytest

from support.outside import writes
from support.stack import assert_mentions, codes_in


@pytest.mark.portable
def test_every_problem_of_a_resource_comes_at_once(stack):
    stack.write(
        'cluster("gpu_1", min_nodes=5, max_nodes=2, idle_seconds_before_scaledown=2.5, vnet_name="v", tier="x")'
    )

    output = stack.failing_up()

    assert codes_in(output) >= {"invalid-argument", "conflicting-arguments"}
    problems = [line for line in output.splitlines() if codes_in(line)]
    for data in (
        ["compute_name", "gpu_1"],
        ["min_nodes", "5", "max_nodes", "2"],
        ["idle_seconds_before_scaledown", "2.5"],
        ["subnet_name", "vnet_name"],
        ["tier", "vm_priority"],
    ):
        assert any(all(each in problem for each in data) for problem in problems), (data, problems)


def test_no_login_says_how_to_log_in(stack, azure, tmp_path):
    az = tmp_path / "bin" / "az"
    az.parent.mkdir()
    az.write_text("#!/bin/sh\necho 'Please run az login.' >&2\nexit 1\n")
    az.chmod(0o755)
    path = f"{az.parent}{os.pathsep}{stack.environment['PATH']}"

    output = stack.write('cluster("gpu")').failing_up(ARM_CLIENT_SECRET="", PATH=path)

    assert "login-failed" in codes_in(output)
    assert_mentions(output, "`az login`", "ARM_CLIENT_ID")
    assert writes(azure) == []


def test_no_secret_is_in_the_clear_in_state_output_or_errors(stack, outside, azure):
    azure.cloud.client_secret = "hush-login"
    stack.environment["ARM_CLIENT_SECRET"] = "hush-login"
    network = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/network/providers/Microsoft.Network"
    azure.cloud.world.add(f"{network}/virtualNetworks/vnet/subnets/hush-subnet", addressPrefix="10.0.1.0/24")
    program = """
        secret = pulumi.Output.secret
        cluster("gpu", admin_username="admin", admin_user_password="hush-password", description=secret(TEXT),
                tags={"token": secret("hush-tag")}, vnet_resourcegroup_name="network", vnet_name="vnet",
                subnet_name=secret("hush-subnet"), vm_priority=PRIORITY)

        opts = ResourceOptions(additional_secret_outputs=["principal_id"])
        cpu = cluster("cpu", identity_type="SystemAssigned", max_nodes=MOST, opts=opts)
        pulumi.export("principal", cpu.principal_id)
    """
    created = stack.write('TEXT, PRIORITY, MOST = "hush-text", None, 1', program).deploy("--diff").output
    principal = stack.exports()["principal"]
    assert principal == outside.get("cpu")["identity"]["principalId"]

    previewed = stack.write('TEXT, PRIORITY, MOST = "hush-other", None, 2', program).run("preview", "--diff").output
    # Azure ignores the new description, which puts both texts in a warning and in the provider's metadata.
    updated = stack.deploy("--diff").output
    (warning,) = (line for line in updated.splitlines() if "[value-overridden]" in line)
    assert warning.count("'[secret]'") == 2

    outside.edit("gpu", lambda body: body["tags"].update(token="hush-drift"))
    refreshed = stack.refresh("--diff")
    drift = stack.preview().output

    refused = stack.write('TEXT, PRIORITY, MOST = "x", pulumi.Output.secret("hush-bad"), 2', program).failing_up()
    assert "invalid-argument" in codes_in(refused)
    assert_mentions(refused, "vm_priority", "'[secret]'")

    everything = json.dumps([created, previewed, updated, refreshed, drift, refused, stack.checkpoint.read_text()])
    assert "hush" not in everything
    assert principal not in everything


def test_a_program_that_just_exits_fails_with_its_exit_code(stack):
    assert_mentions(stack.write("import os; os._exit(37)").preview(fails=True).messages, "37")
