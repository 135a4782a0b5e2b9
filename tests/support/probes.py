"""One probe for each behaviour of a compute that the emulator only assumes, and that a guarantee rests on.

A probe takes a `Guest`. Its docstring states the assumption. It returns if that held, and may return what it saw.
No probe starts a node: those that need nodes or jobs read the workspace's existing clusters, and never write to them.
The probes of an instance start a billed machine, so they are tried only if AMLCOMPUTE_TEST_INSTANCES is 1.
"""

import os
from itertools import islice
from typing import NamedTuple
from urllib.parse import quote

from amlcompute_sandbox.emulator.machines import parse_duration
from amlcompute_sandbox.emulator.messages import ApiError
from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.arm.deadline import Deadline
from pulumi_amlcompute.arm.errors import ArmError
from pulumi_amlcompute.arm.jobs import JobReader
from pulumi_amlcompute.arm.workspaces import WorkspaceCache
from pulumi_amlcompute.model import ids
from pulumi_amlcompute.model.azure.computes import IN_PROGRESS, LiveCompute
from pulumi_amlcompute.model.azure.runs import is_active
from pulumi_amlcompute.model.schema.instance import RESIZE_SIZES_ACTION, InstanceSpec
from pulumi_amlcompute.model.values import get_path
from support.guest import read_workspace
from support.outside import scale, settings

HELD = "held"
DID_NOT_HOLD = "did not hold"
NOT_TRIED = "could not be tried"
NAME = "probe"
PROBES = {}
INSTANCES_VARIABLE = "AMLCOMPUTE_TEST_INSTANCES"

_WITHOUT_PROBE = (
    "A cluster can be deleted while it runs a job. A probe would have to start a node.",
    "A second PUT that omits the SSH password removes it. Azure never returns the password.",
    "A failed update or delete leaves the cluster as it was. A probe cannot make one fail.",
    "ARM's job list leaves out the steps of a pipeline. A probe would have to run one.",
    "A resize keeps the files on an instance's disk. A probe would have to log in to the machine.",
    "The policy check reads a field that is left out as missing, and applies no Modify policy first. A probe would "
    "have to assign a policy.",
)
_READ_SECONDS = 60
_MAX_JOBS = 200
_MAX_CLUSTERS = 10
_SYSTEM_IDENTITY = {"type": "SystemAssigned"}


class Refuted(Exception):
    """Azure does not behave as assumed."""


class CannotTry(Exception):
    """The workspace or the login lacks something that the probe needs."""


class Result(NamedTuple):
    verdict: str
    name: str
    detail: str

    def __str__(self):
        return f"{self.name}: {PROBES[self.name].__doc__} {self.detail}".strip()


def run_probe(name, guest):
    """Return a probe's result. A missing permission, an outage or a throttled request refutes nothing."""
    try:
        return Result(HELD, name, PROBES[name](guest) or "")
    except Refuted as refuted:
        return Result(DID_NOT_HOLD, name, str(refuted))
    except (CannotTry, AmlComputeError) as error:
        return Result(NOT_TRIED, name, str(error))


def summarize(results):
    """Return the results under a heading for each verdict, and then the assumptions that no probe can try."""
    verdicts = (HELD, DID_NOT_HOLD, NOT_TRIED)
    sections = {verdict: [each for each in results if each.verdict == verdict] for verdict in verdicts}
    sections["have no probe"] = _WITHOUT_PROBE
    lines = []
    for heading, entries in sections.items():
        lines.append(f"{len(entries)} {heading}")
        lines += [f"  {entry}" for entry in entries]
    return "\n".join(lines)


def _probe(function):
    PROBES[function.__name__] = function
    return function


def _deadline(guest):
    return Deadline(guest.arm.clock, _READ_SECONDS)


def _expect(what, actual, expected):
    if actual != expected:
        raise Refuted(f"Azure gave {actual!r} for {what}, and not {expected!r}.")


def _refute_unless_forbidden(error):
    if error.status in (401, 403):
        raise error
    raise Refuted(error.diagnostic.cause) from None


def _create(guest, body):
    if failure := guest.operate("PUT", NAME, body).failure:
        raise CannotTry(f"Azure could not create the compute: {failure}")
    return guest.get(NAME)


def _put_again(guest, body):
    try:
        failure = guest.operate("PUT", NAME, body).failure
    except ArmError as error:
        _refute_unless_forbidden(error)
    if failure:
        raise Refuted(f"The second PUT failed: {failure}")
    return guest.get(NAME)


def _create_instance(guest):
    if os.environ.get(INSTANCES_VARIABLE) != "1":
        raise CannotTry(f"An instance is billed. Set {INSTANCES_VARIABLE}=1 to let the probe start one.")
    # If the run is killed before it deletes the instance, the idle shutdown stops it.
    properties = {"vmSize": guest.size, "idleTimeBeforeShutdown": "PT15M"}
    location = read_workspace(guest.arm, guest.workspace).location
    body = {"location": location, "properties": {"computeType": "ComputeInstance", "properties": properties}}
    return _create(guest, body)


def _post_action(guest, argument, body):
    """Send the provider's action for an argument. Return the instance as it is once the operation has ended."""
    try:
        failure = guest.operate("POST", NAME, body, to=f"/{InstanceSpec.arguments()[argument].action}").failure
    except ArmError as error:
        _refute_unless_forbidden(error)
    if failure:
        raise CannotTry(f"Azure accepted the request, and then failed, perhaps for lack of quota: {failure}")
    return guest.get(NAME)


def _resize(guest, created, state):
    """Resize the instance to the smallest other size on its list, and expect it in this state afterwards."""
    try:
        listed = guest.arm.fetch(f"{guest.id(NAME)}/{RESIZE_SIZES_ACTION}", _deadline(guest), method="POST").body
    except ArmError as error:
        _refute_unless_forbidden(error)
    others = [each for each in listed.get("value") or [] if each["name"].lower() != guest.size.lower()]
    if not others:
        raise CannotTry(f"Azure lists no other size for an instance of {guest.size}.")
    size = min(others, key=lambda each: (each.get("gpus") or 0, each["vCPUs"]))["name"]
    resized = _post_action(guest, "vm_size", {"targetVMSize": size})
    _expect("vmSize", settings(resized)["vmSize"].lower(), size.lower())
    _expect("createdOn", resized["properties"]["createdOn"], created["properties"]["createdOn"])
    _expect("the state", settings(resized)["state"], state)
    return f"Azure listed sizes of {', '.join(sorted({each['family'] for each in others}))}."


def _existing_clusters(guest):
    computes = map(LiveCompute, guest.arm.items(f"{guest.workspace}/computes", _deadline(guest)))
    return [each for each in computes if each.compute_type == "AmlCompute" and each.provisioning_state == "Succeeded"]


def _read_history(guest, cluster_id, query):
    """Return one page of a cluster's runs."""
    deadline = _deadline(guest)
    try:
        services = guest.arm.fetch(read_workspace(guest.arm, guest.workspace).discovery_url, deadline).body
        history = (services.get("history") or services.get("api", "")).rstrip("/")
        page = guest.arm.fetch(f"{history}/history/v1.0{quote(cluster_id)}/runs?{query}", deadline).body
    except ArmError as error:
        _refute_unless_forbidden(error)
    if not isinstance(page.get("value"), list):
        raise Refuted(f"The page has no list named value. Its keys are {sorted(page)}.")
    return page


@_probe
def history_answers(guest):
    """The run history takes ARM's token, and returns an empty list for a new cluster."""
    _create(guest, guest.cluster_body())
    _expect("the runs", _read_history(guest, guest.id(NAME), "$top=500")["value"], [])


@_probe
def history_lists_active_jobs(guest):
    """A job that is queued or running on a cluster is in that cluster's run history."""
    clusters = {each.id.lower() for each in _existing_clusters(guest)}

    def is_active_on_a_cluster(job):
        is_on_a_cluster = str(get_path(job, "properties.computeId")).lower() in clusters
        is_command = get_path(job, "properties.jobType") == "Command"
        return is_on_a_cluster and is_command and is_active(str(get_path(job, "properties.status")))

    def find_active_jobs():
        jobs = islice(guest.arm.items(f"{guest.workspace}/jobs", _deadline(guest)), _MAX_JOBS)
        return {job["name"]: job["properties"] for job in jobs if is_active_on_a_cluster(job)}

    jobs = find_active_jobs()
    if not jobs:
        raise CannotTry("No command job is queued or running on a cluster of this workspace.")
    name, job = next(iter(jobs.items()))
    reader = JobReader(guest.arm, WorkspaceCache(guest.arm))
    try:
        cluster = ids.parse(job["computeId"], ids.COMPUTE)
        runs = reader.list_active_runs(cluster, _deadline(guest))
    except ArmError as error:
        _refute_unless_forbidden(error)
    if name in [run.id for run in runs]:
        return f"The job's status was {job['status']}."
    if name not in find_active_jobs():
        raise CannotTry(f"The job {name} ended during the probe.")
    raise Refuted(f"The job {name} is {job['status']}, but is not among the active runs of {cluster.name}.")


@_probe
def history_pages(guest):
    """The run history's continuation token leads to the next runs."""
    for cluster in _existing_clusters(guest)[:_MAX_CLUSTERS]:
        runs = _read_history(guest, cluster.id, "$top=2")["value"]
        if len(runs) < 2:
            continue
        first = _read_history(guest, cluster.id, "$top=1")
        if len(first["value"]) > 1:
            raise CannotTry("The run history ignores $top, so a second page cannot be forced.")
        if not first.get("continuationToken"):
            raise Refuted(f"The first of several runs of {cluster.name} came without a continuation token.")
        query = f"$top=1&$continuationToken={quote(first['continuationToken'], safe='')}"
        second = _read_history(guest, cluster.id, query)
        if not {run.get("runId") for run in second["value"]} - {run.get("runId") for run in first["value"]}:
            raise Refuted(f"The second page for {cluster.name} has no new run.")
        return
    raise CannotTry("No cluster that was read has two runs.")


@_probe
def node_pages(guest):
    """The nextLink of listNodes answers a GET or a POST with the next nodes."""
    largest = max(_existing_clusters(guest), key=lambda cluster: cluster.machines, default=None)
    if largest is None:
        raise CannotTry("The workspace has no cluster whose nodes could be listed.")
    first = guest.arm.fetch(f"{largest.id}/listNodes", _deadline(guest), method="POST").body
    seen = {node.get("nodeId") for node in first.get("nodes") or []}
    if not first.get("nextLink"):
        raise CannotTry(f"The largest cluster has {len(seen)} nodes, and they fit on one page.")
    refusals = []
    for method in ("GET", "POST"):
        try:
            second = guest.arm.fetch(first["nextLink"], _deadline(guest), method=method).body
        except ArmError as error:
            refusals.append(error.diagnostic.cause)
            continue
        if not {node.get("nodeId") for node in second.get("nodes") or []} - seen:
            raise Refuted(f"The page that answered the {method} has no new node.")
        return f"A {method} answered, after a page of {len(seen)}."
    raise Refuted(" ".join(refusals))


@_probe
def managed_subnet(guest):
    """On a managed network, a second PUT may send back the subnet that Azure filled in."""
    if not read_workspace(guest.arm, guest.workspace).managed_network:
        raise CannotTry("The workspace has no managed network.")
    subnet = settings(_create(guest, guest.cluster_body())).get("subnet")
    if not subnet:
        raise Refuted("Azure filled in no subnet, so an update has none to send back.")
    updated = _put_again(guest, guest.cluster_body(max_nodes=1, subnet=subnet))
    _expect("maxNodeCount", scale(updated)["maxNodeCount"], 1)


@_probe
def tags_are_replaced(guest):
    """A second PUT changes the tags that it names, such as the owner tag, and removes the others."""
    _create(guest, guest.cluster_body(tags={"changed": "1:a:b", "omitted": "yes"}))
    tags = _put_again(guest, guest.cluster_body(tags={"changed": "1:c:d"})).get("tags") or {}
    _expect("the changed tag", tags.get("changed"), "1:c:d")
    _expect("the omitted tag", tags.get("omitted"), None)


@_probe
def identity_is_kept(guest):
    """A second PUT keeps the principal of a system-assigned identity, and so its grants."""
    created = _create(guest, guest.cluster_body(identity=_SYSTEM_IDENTITY))
    principal = get_path(created, "identity.principalId")
    if not principal:
        raise Refuted("The new cluster has no principal id.")
    updated = _put_again(guest, guest.cluster_body(identity=_SYSTEM_IDENTITY, max_nodes=1))
    _expect("the principal id", get_path(updated, "identity.principalId"), principal)


@_probe
def identity_is_removed(guest):
    """A second PUT with the identity type None removes the identity."""
    _create(guest, guest.cluster_body(identity=_SYSTEM_IDENTITY))
    updated = _put_again(guest, guest.cluster_body(identity={"type": "None"}))
    _expect("the identity type", get_path(updated, "identity.type") or "None", "None")


@_probe
def size_is_fixed(guest):
    """A second PUT with another size is accepted, and neither resizes nor recreates the cluster."""
    created = _create(guest, guest.cluster_body())
    updated = _put_again(guest, guest.cluster_body(guest.other_size))
    _expect("vmSize", settings(updated)["vmSize"].lower(), guest.size.lower())
    _expect("createdOn", updated["properties"]["createdOn"], created["properties"]["createdOn"])


@_probe
def description_is_fixed(guest):
    """A second PUT with another description is accepted, and the description stays."""
    body = guest.cluster_body()
    body["properties"]["description"] = "first"
    _create(guest, body)
    body["properties"]["description"] = "second"
    _expect("the description", _put_again(guest, body)["properties"].get("description"), "first")


@_probe
def idle_time_is_returned(guest):
    """An idle time of over an hour comes back as an ISO 8601 duration of the same length."""
    requested = {"maxNodeCount": 1, "nodeIdleTimeBeforeScaleDown": "PT5430S"}
    duration = scale(_create(guest, guest.cluster_body(scaleSettings=requested))).get("nodeIdleTimeBeforeScaleDown")
    try:
        _expect("the idle seconds", parse_duration(duration), 5430)
    except ApiError:
        raise Refuted(f"Azure gave {duration!r} for the idle time.") from None
    return f"Azure wrote it as {duration}."


@_probe
def public_ip_is_returned(guest):
    """A cluster reports enableNodePublicIp if the PUT that created it gave a value."""
    created = _create(guest, guest.cluster_body(enableNodePublicIp=True))
    _expect("enableNodePublicIp", settings(created).get("enableNodePublicIp"), True)


@_probe
def policy_check_answers(guest):
    """Azure Policy checks the body of a cluster that does not exist, and gives the effect of each violated policy."""
    try:
        evaluations = guest.check_policy(NAME, guest.cluster_body(), includeAuditEffect=True)
    except ArmError as error:
        _refute_unless_forbidden(error)
    if evaluations is None:
        raise Refuted("The answer has no policyEvaluations.")
    effects = [get_path(each, "effectDetails.policyEffect") for each in evaluations]
    if not all(effects):
        raise Refuted("A violated policy has no policyEffect.")
    return f"The effects were {effects}."


@_probe
def overlapping_put_is_refused(guest):
    """A PUT is refused with 409 while another operation on the cluster is under way."""
    body = guest.cluster_body()
    guest.start("PUT", NAME, body)
    if LiveCompute(guest.get(NAME) or {}).provisioning_state not in IN_PROGRESS:
        raise CannotTry("The create was not seen in progress.")
    try:
        guest.start("PUT", NAME, body)
    except ArmError as error:
        if error.status != 409:
            _refute_unless_forbidden(error)
        return f"The code was {error.arm_code}."
    raise Refuted("Azure accepted the second PUT. Repeat the probe, in case the create had just ended.")


@_probe
def recreated_cluster_is_new(guest):
    """A cluster that is deleted and created again has the new size and a new createdOn, which tells it from the old."""
    old = _create(guest, guest.cluster_body())
    guest.delete(NAME)
    if guest.get(NAME):
        raise Refuted("The cluster still exists after its delete has ended.")
    new = _create(guest, guest.cluster_body(guest.other_size))
    _expect("vmSize", settings(new)["vmSize"].lower(), guest.other_size.lower())
    if new["properties"]["createdOn"] == old["properties"]["createdOn"]:
        raise Refuted("The new cluster has the createdOn of the old one.")


@_probe
def running_instance_is_resized(guest):
    """A running instance can be resized to a listed size. It keeps its createdOn, and runs afterwards."""
    return _resize(guest, _create_instance(guest), "Running")


@_probe
def stopped_instance_is_resized(guest):
    """A stopped instance can be resized to a listed size. It keeps its createdOn, and stays stopped."""
    created = _create_instance(guest)
    if failure := guest.operate("POST", NAME, to="/stop").failure:
        raise CannotTry(f"Azure could not stop the instance: {failure}")
    return _resize(guest, created, "Stopped")


@_probe
def single_sign_on_changes(guest):
    """The login that created an instance can turn its single sign-on off and on, at once and with no restart."""
    _create_instance(guest)
    for wanted in (False, True):
        changed = settings(_post_action(guest, "enable_sso", {"enableSSO": wanted}))
        _expect("enableSSO", changed.get("enableSSO"), wanted)
        _expect("the state", changed["state"], "Running")
