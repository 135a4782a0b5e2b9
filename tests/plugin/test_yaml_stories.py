"""Programs in YAML, on Pulumi's own YAML host. Each promise must hold as it does in Python."""

import time

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.login import read_claims
from support import checkpoints
from support.grants import CONTRIBUTOR, DATASETS, granted
from support.outside import scale, writes
from support.reporting import changes, failure_codes, findings, json_report
from support.stack import assert_mentions, codes_in

SIZE = "Standard_D8ds_v5"
WRITES = {"data": {"accountId": "${LAKE}", "container": "datasets", "write": True}}
OTHER_SUBSCRIPTION = "99999999-0000-0000-0000-000000000000"


def declare(token, options=None, **properties):
    return {"type": token, "properties": properties, "options": options or {}}


def cluster(options=None, **properties):
    given = {"workspaceId": "${WORKSPACE}", "vmSize": SIZE, "maxNodes": 1} | properties
    return declare("amlcompute:index:AmlCompute", options, **given)


def component(name, options=None, **properties):
    return declare(f"amlcompute:components:{name}", options, workspaceId="${WORKSPACE}", **properties)


def write(stack, outputs=None, **resources):
    return stack.write_yaml({"resources": resources, "outputs": outputs or {}})


def test_the_life_of_a_stack(stack, outside, azure, environment):
    def program(storage=WRITES, train_nodes=1, **others):
        return write(
            stack,
            {"id": "${busy.armId}", "grants": "${jobs.requiredGrants}"},
            jobs=component("ComputeIdentity", storage=storage),
            train=component("TrainingCluster", vmSize=SIZE, maxNodes=train_nodes, identity="${jobs}"),
            busy=cluster(identityIds=["${jobs.identityId}"], tags={"costCenter": "a", "on_call": "b"}),
            **others,
        )

    program(spare=cluster()).deploy()
    assert granted(azure) == {(DATASETS, CONTRIBUTOR)}
    assert stack.exports()["id"] == outside.id("busy")
    assert stack.exports()["grants"][0]["roleDefinitionId"].endswith(CONTRIBUTOR)
    assert outside.get("busy")["tags"].keys() == {"costCenter", "on_call", "amlcompute-owner"}

    outside.set_max_nodes("spare", 3)
    preview = program(train_nodes=2, spare=cluster()).preview("--refresh", "--show-sames")
    assert preview.operations == {"train-cluster": "update", "spare": "update"}
    assert changes(json_report(environment, preview.stdout)).keys() == {"train", "spare"}
    stack.deploy("--refresh")
    assert [scale(outside.get(name))["maxNodeCount"] for name in ("train", "spare")] == [2, 1]

    # Both refusals, and the removal that is planned after them, reach the report.
    too_large = {name: cluster(minNodes=500, maxNodes=500) for name in ("first", "second")}
    preview = program(train_nodes=2, **too_large).preview("--show-sames", fails=True)
    report = json_report(environment, preview.stdout)
    assert changes(report).keys() == {"first", "second", "spare"}
    assert {name for name, _ in findings(report, "error")} == {"first", "second"}
    assert failure_codes(report) == ["preflight-failed"]
    assert "Refusal" not in str(report)
    since = len(azure.arm_requests)
    assert "preflight-failed" in stack.run("up", "--yes", fails=True).codes

    # YAML says only that `identityIds` depends on the component. The preview must still know of the grant.
    outside.run_jobs("busy", "fit")
    outside.run_jobs("spare", "tune")
    preview = program(storage={}, train_nodes=2, spare=cluster()).preview("--show-sames")
    assert "jobs-running" in preview.codes
    assert failure_codes(json_report(environment, preview.stdout, "--fail-on", "busy")) == ["gate-failed"]
    assert_mentions(stack.failing_up(), "jobs-running", "fit")
    assert_mentions(program(train_nodes=2).failing_up(), "jobs-running", "tune")
    assert writes(azure, since) == []

    stack.destroy(AMLCOMPUTE_FORCE="busy,spare")
    assert (outside.names(), granted(azure)) == (set(), set())


PYTHON = """
    from pulumi_azure_native import storage

    login = Provider("login", client_id="other-client", client_secret="hunter2", tenant_id="t", use_msi=False)
    box = storage.BlobContainer("box", account_name="lake", resource_group_name="sandbox", container_name="box")
    nodes = ComputeSubnet("nodes", virtual_network_id=VNET, address_prefix="10.0.9.0/24", egress="nat",
                          extra_rules=[dict(name="ssh", priority=400, access="Deny", direction="Inbound", protocol="*",
                                            source_port_range="*")])
    jobs = ComputeIdentity("jobs", workspace_id=WORKSPACE, roles={"seeAll": Grant(STORAGE, "Reader")},
                           storage={"myBox": StorageAccess(LAKE, container=box.name, datastore="my_box")})
    TrainingCluster("train", workspace_id=WORKSPACE, vm_size="Standard_D8ds_v5", identity=jobs, subnet=nodes,
                    cluster_opts=ResourceOptions(ignore_changes=["max_nodes"]))
    cluster("plain", vm_size="Standard_D8ds_v5", max_nodes=1, identity_ids=[jobs.identity_id],
            subnet_id=nodes.subnet_id, description=pulumi.Output.secret("hunter3"),
            admin_username="admin1", admin_user_password="Hunter4!pass",
            opts=ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(delete="5m"), replace_on_changes=["max_nodes"],
                                 additional_secret_outputs=["principal_id"], depends_on=[box]))
    cluster("other", vm_size="Standard_D8ds_v5", max_nodes=1, opts=ResourceOptions(provider=login))
    PersonalInstance("ada", workspace_id=WORKSPACE, vm_size="Standard_D8ds_v5", user_object_id=USER,
                     schedules=[dict(action="stop", cron="0 18 * * *", time_zone="UTC")])
    WorkspaceAccess("people", workspace_id=WORKSPACE, users={"adaL": USER})
    WorkspaceQuota("quota", workspace_id=WORKSPACE, limits={"standardDDSv5Family": 90})
"""
USER = "11111111-2222-3333-4444-555555555555"
RULE = {"name": "ssh", "priority": 400, "access": "Deny", "direction": "Inbound", "protocol": "*"}
SAME_IN_YAML = {
    "login": declare(
        "pulumi:providers:amlcompute", clientId="other-client", clientSecret="hunter2", tenantId="t", useMsi=False
    ),
    "box": declare(
        "azure-native:storage:BlobContainer", accountName="lake", resourceGroupName="sandbox", containerName="box"
    ),
    "nodes": declare(
        "amlcompute:components:ComputeSubnet",
        virtualNetworkId="${VNET}",
        addressPrefix="10.0.9.0/24",
        egress="nat",
        extraRules=[RULE | {"sourcePortRange": "*"}],
    ),
    "jobs": component(
        "ComputeIdentity",
        roles={"seeAll": {"scope": "${STORAGE}", "role": "Reader"}},
        storage={"myBox": {"accountId": "${LAKE}", "container": "${box.name}", "datastore": "my_box"}},
    ),
    "train": component(
        "TrainingCluster",
        vmSize=SIZE,
        identity="${jobs}",
        subnet="${nodes}",
        clusterOpts={"ignoreChanges": ["maxNodes"]},
    ),
    "plain": cluster(
        {
            "customTimeouts": {"delete": "5m"},
            "replaceOnChanges": ["maxNodes"],
            "additionalSecretOutputs": ["principalId"],
            "dependsOn": ["${box}"],
        },
        identityIds=["${jobs.identityId}"],
        subnetId="${nodes.subnetId}",
        description={"fn::secret": "hunter3"},
        adminUsername="admin1",
        adminUserPassword="Hunter4!pass",
    ),
    "other": cluster({"provider": "${login}"}),
    "ada": component(
        "PersonalInstance",
        vmSize=SIZE,
        userObjectId=USER,
        schedules=[{"action": "stop", "cron": "0 18 * * *", "timeZone": "UTC"}],
    ),
    "people": component("WorkspaceAccess", users={"adaL": USER}),
    "quota": declare("amlcompute:index:WorkspaceQuota", workspaceId="${WORKSPACE}", limits={"standardDDSv5Family": 90}),
}


def read_state(stack):
    """Return what state holds about each resource but the providers, without what differs from run to run."""
    passphrase = stack.environment["PULUMI_CONFIG_PASSPHRASE"]
    state = {}
    for each in checkpoints.read_decrypted_resources(stack.checkpoint, passphrase):
        if not each["type"].startswith("pulumi:"):
            kept = ("id", "parent", "inputs", "outputs", "ignoreChanges", "customTimeouts", "additionalSecretOutputs")
            sources = {name: sorted(urns) for name, urns in each.get("propertyDependencies", {}).items() if urns}
            facts = {key: each.get(key) for key in kept} | {"dependencies": sorted(each.get("dependencies", ()))}
            state |= {(each["urn"], key): value for key, value in (facts | {"sources": sources}).items()}
    return state


def test_a_python_stack_opens_from_yaml_with_no_change(stack, azure):
    azure.cloud.other_clients["other-client"] = "hunter2"
    stack.write(f"    USER = {USER!r}", PYTHON).run("up", "--yes", "--skip-preview")
    # The second run reads the datastore that the first one created.
    stack.run("up", "--yes", "--skip-preview")
    before = read_state(stack)
    since = len(azure.arm_requests)

    assert write(stack, **SAME_IN_YAML).preview().operations == {}
    output = stack.run("up", "--yes", "--skip-preview").output

    after = read_state(stack)
    assert {key: (value, after[key]) for key, value in before.items() if value != after[key]} == {}
    assert after.keys() == before.keys()
    assert writes(azure, since) == []
    assert "unter" not in stack.checkpoint.read_text() + output
    stack.destroy()
    deletes = [each for each in azure.arm_requests if each.method == "DELETE" and each.path.endswith("/other")]
    assert [read_claims(each.bearer_token)["appid"] for each in deletes] == ["other-client"]


def test_options_reach_the_provider(stack, outside):
    group = declare("azure-native:resources:ResourceGroup", {"retainOnDelete": True}, location="eastus")
    outside.make("found", size=SIZE, max_nodes=1)
    outside.own.discard("found")
    write(
        stack,
        group=group,
        child=cluster({"parent": "${group}"}),
        ignoring=cluster(tags={"costCenter": "a"}),
        moving=cluster(),
        loose=cluster(),
        before=cluster(computeName="renamed"),
        found=cluster(extraOptions={"importId": outside.id("found")}),
    ).deploy()

    preview = write(
        stack,
        group=group,
        child=cluster({"parent": "${group}"}, vmPriority="lowpriority"),
        ignoring=cluster({"ignoreChanges": ["maxNodes", "tags.costCenter"]}, maxNodes=2, tags={"costCenter": "b"}),
        moving=cluster(computeName="moved", extraOptions={"deleteBeforeReplace": False}),
        after=cluster(
            {"aliases": ["urn:pulumi:sandbox::test::amlcompute:index:AmlCompute::before"]}, computeName="renamed"
        ),
        loose=component("TrainingCluster", vmSize=SIZE, maxNodes=1, clusterOpts={"aliases": [stack.urn("loose")]}),
        found=cluster({"replaceOnChanges": ["maxNodes"]}, maxNodes=2),
    ).preview("--show-replacement-steps", fails=True)

    assert preview.operations.items() >= {"moving": "replace", "found": "replace", "after": "update"}.items()
    assert preview.operations["loose-cluster"] == "update"
    assert not preview.operations.keys() & {"ignoring", "before"}
    assert "delete" not in preview.operations.values()
    assert (
        next(each["op"] for each in preview.json["steps"] if each["urn"].endswith("::moving")) == "create-replacement"
    )
    # The parent's option would leave the old cluster in the way of the new one.
    (refusal,) = (each for each in preview.json["diagnostics"] if "[would-fail]" in each["message"])
    assert refusal["urn"] == stack.urn("child")
    assert_mentions(refusal["message"], "retainOnDelete")

    # The engine skips the resource that fails a preview at its end, so the plugin fails it at once.
    assert "preflight-failed" in stack.preview("--target", stack.urn("child"), fails=True).codes
    write(
        stack,
        group=declare("azure-native:resources:ResourceGroup", location="eastus"),
        child=cluster({"parent": "${group}"}),
    ).deploy()


@pytest.mark.parametrize(
    ("resources", "code", "mention"),
    [
        ({"gpu": cluster(minNodes=2)}, "invalid-arguments", "maxNodes"),
        (
            {
                "login": declare("pulumi:providers:amlcompute"),
                "jobs": component("ComputeIdentity", {"provider": "${login}"}),
                "gpu": cluster(identityIds=["${jobs.identityId}"]),
            },
            "invalid-argument",
            "identityIds",
        ),
        (
            {"jobs": component("ComputeIdentity", identityName="identity", resourceGroupName="sandbox")},
            "identity-exists",
            "identityName",
        ),
        (
            {
                "default": declare("pulumi:providers:amlcompute", clientId="other"),
                "gpu": cluster({"provider": "${default}"}),
            },
            "invalid-argument",
            "clientId",
        ),
        (
            {"train": component("TrainingCluster", vmSize=SIZE, extraOptions={"importId": "id"})},
            "invalid-argument",
            "clusterOpts",
        ),
        ({name: component("WorkspaceAccess", users={"ada": USER}) for name in "ab"}, "duplicate-grant", "would-fail"),
    ],
    ids=[
        "an argument",
        "an identity of another provider",
        "an error after the constructor",
        "a login for the default provider",
        "an import of a component",
        "a role that two components share",
    ],
)
def test_a_preview_fails_with_the_arguments_in_camel_case(stack, resources, code, mention):
    output = write(stack, **resources).run("preview", fails=True).output

    assert code in codes_in(output)
    assert_mentions(output, mention)
    assert "Unexpected" not in output


NEW_WORKSPACE = """
    resources:
      azure:
        type: pulumi:providers:azure-native
        properties: {subscriptionId: "%s", location: eastus}
      workspace:
        type: azure-native:machinelearningservices:Workspace
        properties: {resourceGroupName: sandbox, workspaceName: research}
        options: {provider: "${azure}"}
"""


def test_a_new_workspace_is_checked_in_the_subscription_of_its_provider(stack, azure):
    azure.cloud.world.add(seed.GROUP.replace(seed.SUBSCRIPTION, OTHER_SUBSCRIPTION), seed.REGION)
    gpu = cluster(workspaceId="${workspace.id}", vmSize="Standard_D8ds_v55")

    preview = stack.write_yaml(NEW_WORKSPACE % OTHER_SUBSCRIPTION, {"resources": {"gpu": gpu}}).preview(fails=True)

    assert "size-not-offered" in preview.codes
    assert {each.path.split("/")[2] for each in azure.arm_requests if "vmSizes" in each.path} == {OTHER_SUBSCRIPTION}


def test_the_programs_own_network_cannot_delete_a_subnet_and_an_unknown_login_deletes_nothing(stack):
    def program(login, **network):
        return write(
            stack,
            network=declare(
                "azure-native:network:VirtualNetwork",
                resourceGroupName="sandbox",
                location="eastus",
                addressSpace={"addressPrefixes": ["10.8.0.0/16"]},
                **network,
            ),
            nodes=declare(
                "amlcompute:components:ComputeSubnet",
                virtualNetworkId="${network.id}",
                addressPrefix="10.8.1.0/24",
                egress="existing",
            ),
            login=declare("pulumi:providers:amlcompute", **login),
            gpu=cluster({"provider": "${login}"}),
        )

    inline = [{"name": "other", "addressPrefix": "10.8.2.0/24"}]
    assert "inline-subnets" in program({}, subnets=inline).preview().codes
    program({}).deploy()

    assert "subnet-would-be-deleted" in program({}, subnets=inline).preview(fails=True).codes
    # An update of the network makes this output unknown.
    preview = program({"clientId": "${network.resourceGuid}"}, tags={"a": "b"}).preview()
    assert preview.operations.keys() <= {"network", "gpu"}
    assert preview.operations.get("gpu") != "delete"
    program({}).destroy()


def test_the_programs_own_subnet_keeps_its_way_out_under_a_busy_cluster(stack, outside):
    def program(subnet_id, **subnet):
        place = {"resourceGroupName": "network", "virtualNetworkName": "vnet", "subnetName": "own"}
        return write(
            stack,
            gateway=declare("azure-native:network:NatGateway", resourceGroupName="network", location="eastus"),
            subnet=declare("azure-native:network:Subnet", **place, addressPrefix="10.0.9.0/24", **subnet),
            gpu=cluster({"protect": bool(subnet)}, subnetId=subnet_id),
        )

    program("${subnet.id}", natGateway={"id": "${gateway.id}"}).deploy()
    assert stack.resources["gpu"]["protect"]
    outside.run_jobs("gpu", "fit")

    refused = program("${subnet.id}").run("up", "--yes", fails=True, AMLCOMPUTE_WHEN_BUSY="wait")
    assert_mentions(refused.output, "jobs-running", "fit")
    assert "not-checked" in program(stack.resources["subnet"]["id"]).preview().codes
    outside.run_jobs("gpu")


def test_the_plugin_creates_a_fleet_at_once(stack, azure):
    """Each registration holds a thread, and Python's default pool has at most 32."""
    fleet = {f"cluster-{number}": cluster(vmPriority="lowpriority") for number in range(34)}
    start = time.time()
    give_up_at = start + 120
    azure.cloud.rate_limits = False
    # No create ends until all have begun.
    azure.cloud.clock = lambda: time.time() if len(writes(azure)) >= len(fleet) or time.time() > give_up_at else start

    write(stack, **fleet).run("up", "--yes", "--skip-preview", "--parallel=100")

    assert time.time() < give_up_at
    stack.destroy("--parallel=100")
