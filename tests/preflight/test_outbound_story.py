"""The preview, the report and the doctor agree on which clusters have no way out of their subnets."""

import json

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.doctor import run_doctor
from pulumi_amlcompute.model import ids
from pulumi_amlcompute.workspace.connection import Connection
from support.capacity import add_route_table
from support.reporting import findings, json_report
from support.stack import name_in

PROGRAM = """
subnets = {{
    "nat": {{"egress": "nat"}},
    "existing": {{"egress": "existing"}},
    "closed": {{"egress": "existing", "default_outbound_access": False}},
    "routed": {{"egress": "route_table", "route_table_id": {table!r}}},
}}
common = {{"workspace_id": WORKSPACE, "vm_size": "Standard_D8ds_v5", "max_nodes": 1}}
TrainingCluster("plain", subnet_id=SUBNET, **common)
for number, (name, arguments) in enumerate(subnets.items(), start=1):
    subnet = ComputeSubnet(name, virtual_network_id=VNET, address_prefix=f"10.0.{{number}}.0/24", **arguments)
    cluster(name, subnet_id=subnet.subnet_id, enable_node_public_ip=False, **common)
"""
CODE = "no-outbound-access"


def test_only_the_subnets_with_no_way_out_are_reported(stack, azure, environment, outside):
    world = azure.cloud.world
    world.find(seed.SUBNET)["properties"]["defaultOutboundAccess"] = False
    stack.write(PROGRAM.format(table=add_route_table(world, {"0.0.0.0/0": "VirtualAppliance"})))

    preview = stack.preview().json
    (warned,) = (name_in(each["urn"]) for each in preview["diagnostics"] if f"[{CODE}]" in each["message"])
    assert warned == "plain-cluster"
    report = json_report(environment, json.dumps({**preview, "diagnostics": []}))
    assert [code for _, code in findings(report, "warning")] == [CODE]

    # The new subnets can be read only once they exist.
    lines = stack.run("up", "--yes", "--skip-preview").output.splitlines()
    assert any(CODE in line and "subnet closed" in line for line in lines)
    diagnoses = run_doctor(Connection(outside.arm, ids.parse(seed.WORKSPACE, ids.WORKSPACE)), None)
    assert {each.name for each in diagnoses for finding in each.findings if finding.rule == CODE} == {"plain", "closed"}
    notices = findings(json_report(environment, stack.preview("--show-sames").stdout), "info")
    assert sorted(name for name, code in notices if code == CODE) == ["closed", "plain"]
