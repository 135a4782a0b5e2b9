"""What must never show as a change."""

from amlcompute_sandbox.emulator import seed
from support.outside import writes
from support.stack import assert_mentions


def test_another_spelling_and_what_azure_withholds_or_fills_in_are_no_change(stack, outside, azure):
    world = azure.cloud.world
    second = f"{seed.IDENTITY}-2"
    world.add(second, "eastus", principalId="p", clientId="c")
    world.policy_tags = {"cost-centre": "42"}
    world.policy_disables_local_auth = True
    withheld_or_filled_in = """
        cluster("ssh", admin_username="admin", admin_user_password="correct horse",
                admin_user_ssh_key="ssh-rsa AAAA\\n", remote_login_port_public_access="Enabled", max_nodes=MOST)
        cluster("far", location="westus", identity_type="SystemAssigned", max_nodes=MOST)
        cluster("private", enable_node_public_ip=False, subnet_id=SUBNET, tags={"team": "a"}, max_nodes=MOST)
        pulumi.export("subnet", cluster("managed", workspace_id=MANAGED_WORKSPACE, max_nodes=MOST).subnet_id)
    """
    first_spelling = f"""
        for name in ("respelled", "grown"):
            cluster(name, vm_priority="low_priority", location="eastus", subnet_id=SUBNET, tags={{"Team": "a"}},
                    identity_ids=[IDENTITY, {second!r}], idle_seconds_before_scaledown=120, max_nodes=2)
    """
    second_spelling = f"""
        for name, most in (("respelled", 2), ("grown", 3)):
            AmlCompute(name, compute_name=name.upper(), resource_group_name="SANDBOX", workspace_name="Workspace",
                       vm_size="STANDARD_DS3_V2", vm_priority="LowPriority", location="East US", tags={{"team": "a"}},
                       vnet_resourcegroup_name="Network", vnet_name="VNET", subnet_name="default",
                       identity_ids=[{second.upper()!r}, IDENTITY.lower()], adopt=True, max_nodes=most)
    """

    result = stack.write("MOST = 2", withheld_or_filled_in, first_spelling).deploy()
    assert "value-overridden" in result.codes
    assert_mentions(result.output, "disable_local_auth")
    far = outside.get("far")
    assert (far["location"], far["properties"]["computeLocation"]) == ("eastus", "westus")
    assert stack.exports()["subnet"].endswith("/managed/subnets/compute")

    # Beside a real change, only the real change shows.
    del outside.record("private")["settings"]["enableNodePublicIp"]
    stack.refresh()
    preview = stack.write("MOST = 3", withheld_or_filled_in, second_spelling).preview()
    assert {name: preview.changes(name) for name in preview.steps} == {
        name: {"max_nodes": (2, 3)} for name in ("ssh", "far", "private", "managed", "grown")
    }

    stack.up()
    assert writes(azure).count(("PUT", "respelled")) == 1
    assert stack.outputs("respelled")["vm_size"] == "Standard_DS3_v2"
    assert outside.get("private")["tags"].items() >= {("cost-centre", "42"), ("team", "a")}
    assert outside.record("ssh")["settings"]["userAccountCredentials"]["adminUserPassword"] == "correct horse"
    stack.destroy()
    assert world.computes == {}
