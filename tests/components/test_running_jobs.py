"""A running job keeps its access. These stories need the real engine, because it decides the order of the steps."""

import json
from concurrent.futures import ThreadPoolExecutor
from time import sleep

from amlcompute_sandbox.emulator import seed
from support.grants import CONTRIBUTOR, DATASETS, READER, assignments, grant_writes, granted
from support.outside import writes
from support.stack import DEPENDANT, assert_mentions, codes_in

TRAIN = 'TrainingCluster("train", workspace_id=WORKSPACE, vm_size="Standard_DS3_v2", {})'
READS = 'storage={"data": StorageAccess(LAKE, container="datasets")}'
WRITES = 'storage={"data": StorageAccess(LAKE, container="datasets", write=True)}'
SHARED = """
    jobs = ComputeIdentity("jobs", workspace_id=WORKSPACE, {})
    TrainingCluster("idle", workspace_id=WORKSPACE, vm_size="Standard_DS3_v2", identity=jobs)
    cluster("busy", identity_ids=[jobs.identity_id])
"""


def assert_refused(stack, azure, *mentions, arguments=()):
    """Demand that `pulumi up` fails because of the job `fit`, and deletes nothing."""
    since = len(azure.arm_requests)
    output = stack.failing_up(*arguments)
    assert "jobs-running" in codes_in(output), output
    assert_mentions(output, "fit", *mentions)
    assert [each for each in writes(azure, since) if each[0] == "DELETE"] == []


def test_a_busy_training_cluster_may_gain_access_and_loses_none(stack, outside, azure):
    stack.write(TRAIN.format(READS)).deploy()
    outside.run_jobs("train", "fit")

    stack.write(TRAIN.format(WRITES)).deploy()
    assert granted(azure) == {(DATASETS, CONTRIBUTOR)}

    preview = stack.write(TRAIN.format("storage={}")).preview()
    assert preview.operations == {"train-identity-grant-data": "delete"}
    assert "jobs-running" in preview.codes
    assert_refused(stack, azure, "train-identity-grant-data", arguments=["--refresh", "--continue-on-error"])
    assert_refused(stack.write(TRAIN.format("")), azure, stack.outputs("train-identity-identity")["name"])
    assert "jobs-running" in codes_in(stack.write("").failing_up())
    assert granted(azure) == {(DATASETS, CONTRIBUTOR)}

    # The first refusal has created the narrower role assignment, and the second must still see the loss.
    stack.write(TRAIN.format(READS))
    assert_refused(stack, azure, "Storage Blob Data Contributor")
    assert_refused(stack, azure, "Storage Blob Data Contributor")
    assert "revoking-access" in stack.deploy(AMLCOMPUTE_FORCE="train").codes
    assert granted(azure) == {(DATASETS, READER)}
    outside.run_jobs("train")


def test_a_grant_refuses_by_itself_where_no_compute_of_the_program_can(stack, outside, azure):
    program = """
        container = dependant("container", {}).urn.apply(lambda _: "datasets")
        ComputeIdentity("jobs", workspace_id=WORKSPACE, identity_id=IDENTITY,
                        storage={{"data": StorageAccess(LAKE, container=container)}})
        busy = cluster("busy", identity_type="SystemAssigned,UserAssigned", identity_ids=[IDENTITY])
        RoleAssignment("own", workspace_id=WORKSPACE, scope=STORAGE, role="Reader", principal_id=busy.principal_id,
                       principal_type="ServicePrincipal")
    """
    stack.write(DEPENDANT, program.format(1)).deploy()
    outside.run_jobs("busy", "fit")
    since = len(azure.arm_requests)

    assert "jobs-running" in codes_in(stack.destroy("--target", stack.urn("jobs-grant-data"), fails=True))
    assert "jobs-running" in codes_in(stack.destroy("--target", stack.urn("own"), fails=True))
    stack.deploy("--replace", stack.urn("own"))
    assert_refused(stack.write(DEPENDANT, program.format(2)), azure, "busy", "jobs-grant-data")

    assert writes(azure, since) == [("PUT", stack.outputs("own")["name"])]
    outside.run_jobs("busy")


def test_a_shared_identity_is_kept_until_its_last_busy_compute_is_idle(stack, outside, azure):
    stack.write(SHARED.format(f'{READS}, identity_name="first"')).deploy()
    (old_assignment,) = assignments(azure)
    outside.run_jobs("busy", "fit")

    stack.write(SHARED.format(f'{READS}, identity_name="first", grants="external"')).deploy()
    assert assignments(azure) == [old_assignment]
    stack.write(SHARED.format(f'{READS}, identity_name="first"')).deploy()
    stack.write(SHARED.format(f'{READS}, identity_name="second"'))
    assert_refused(stack, azure, "busy", "first")
    (identity_id,) = outside.get("busy")["identity"]["userAssignedIdentities"]
    assert identity_id.endswith("/first")

    since = len(azure.arm_requests)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(stack.deploy, AMLCOMPUTE_WHEN_BUSY="wait")
        while sum(each.path.endswith("/busy/listNodes") for each in azure.arm_requests[since:]) < 2:
            assert not waiting.done(), waiting.result().output
            sleep(0.05)
        revoked_while_busy = grant_writes(azure, since)
        outside.run_jobs("busy")
        waiting.result()

    assert revoked_while_busy == []
    assert ("PUT", "busy") in writes(azure, since)
    assert writes(azure, since)[-2:] == [("DELETE", old_assignment["name"]), ("DELETE", "first")]


def test_the_grants_input_causes_no_change_or_request_and_keeps_a_secret(stack, outside, azure):
    secret = 'storage={"data": StorageAccess(LAKE, container=pulumi.Output.secret("datasets"))}'
    stack.write(TRAIN.format(secret)).deploy()
    assert "datasets" not in json.dumps(stack.resources["train-cluster"])
    # The first release stored no grants, so the first run after it checks the access once, and changes nothing.
    stack.edit_state(lambda properties: properties.pop("__grants", None))
    outside.run_jobs("train", "fit")

    stack.run("up", "--yes", "--expect-no-changes")

    since = len(azure.arm_requests)
    stack.run("up", "--yes", "--expect-no-changes")
    # The components look up the workspace in every run.
    assert {each.path.lower() for each in azure.arm_requests[since:]} == {seed.WORKSPACE.lower()}

    stack.refresh()
    cluster = stack.resources["train-cluster"]
    assert list(cluster["inputs"]["__grants"]) == ["train-identity-grant-data"]
    assert not cluster["propertyDependencies"].get("__grants")
    assert "datasets" not in json.dumps(cluster)
    preview = stack.write(TRAIN.format("storage={}")).preview()
    assert "jobs-running" in preview.codes
    assert "datasets" not in preview.messages
    outside.run_jobs("train")
