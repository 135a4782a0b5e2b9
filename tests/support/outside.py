"""Someone else at work in the workspace: the portal, another tool, a job."""

from amlcompute_sandbox import outside
from amlcompute_sandbox.emulator import seed, workloads
from amlcompute_sandbox.emulator.azure import Azure
from amlcompute_sandbox.emulator.ids import resource_group_id_of
from amlcompute_sandbox.emulator.policy_conditions import COMPUTE_TYPE
from pulumi_amlcompute.arm.client import ML_API
from pulumi_amlcompute.arm.computes import ComputeClient
from pulumi_amlcompute.arm.deadline import Clock, Deadline
from pulumi_amlcompute.model import ids
from support.loopback import client_for

DEFAULT_SIZES = ("Standard_DS3_v2", "Standard_DS2_v2")
POSTS_THAT_READ = ("listNodes", "NameAvailability", "ForResize", "checkPolicyRestrictions")


def scale(body):
    return body["properties"]["properties"]["scaleSettings"]


def settings(body):
    return body["properties"]["properties"]


def allowed_sizes(*sizes):
    """Return the condition of a policy that forbids a cluster or an instance of any other size."""
    return _for_machines({"field": f"{COMPUTE_TYPE}/vmSize", "notIn": list(sizes)})


def allowed_regions(*regions):
    """Return the condition of a policy that forbids a resource with any other `location`."""
    return {"field": "location", "notIn": list(regions)}


def required_tag(name):
    """Return the condition of a policy that forbids a resource without this tag."""
    return {"field": f"tags[{name}]", "exists": "false"}


def no_public_address():
    """Return the condition of a policy that forbids a cluster or an instance unless it turns public addresses off."""
    return _for_machines({"field": f"{COMPUTE_TYPE}/enableNodePublicIp", "notEquals": False})


def _for_machines(condition):
    is_compute = {"field": "type", "equals": COMPUTE_TYPE}
    has_machines = {"field": f"{COMPUTE_TYPE}/computeType", "in": ["AmlCompute", "ComputeInstance"]}
    return {"allOf": [is_compute, has_machines, condition]}


class Outside:
    """Works through ARM alone, so it serves a real subscription too.

    In Azure, each compute's name starts with `prefix`. These methods take and return names without it, and do not see
    the computes that lack it.
    """

    def __init__(self, arm, workspace=seed.WORKSPACE, prefix="", sizes=DEFAULT_SIZES):
        self.arm = arm
        self.workspace = workspace
        self.prefix = prefix
        self.size, self.other_size = sizes
        self.own = set()
        """Names that are expected to outlive the stack."""

    def _deadline(self):
        return Deadline(self.arm.clock, 1200)

    def id(self, name):
        return f"{self.workspace}/computes/{self.prefix}{name}"

    def names(self):
        names = [body["name"] for body in self.arm.items(f"{self.workspace}/computes", self._deadline())]
        return {name.removeprefix(self.prefix) for name in names if name.startswith(self.prefix)}

    def get(self, name):
        return self.arm.find(self.id(name), self._deadline())

    def created_on(self, name):
        return self.get(name)["properties"]["createdOn"]

    def start(self, method, name, body=None, to=""):
        """Send a request that changes a compute, and return the response without waiting for the operation."""
        return self.arm.send(method, self.id(name) + to, self._deadline(), body)

    def operate(self, method, name, body=None, to=""):
        """Send a request that changes a compute, and return the result of its operation."""
        computes = ComputeClient(self.arm)
        compute = ids.parse(self.id(name), ids.COMPUTE)
        computes.wait_until_settled(compute, self._deadline())
        accepted = self.start(method, name, body, to)
        return computes.wait_for_operation(accepted, compute, "", self._deadline())

    def write(self, method, name, body=None, to=""):
        """Like `operate`, but return the compute as it is afterwards."""
        self.operate(method, name, body, to)
        return self.get(name)

    def make(self, name, *arguments, **more):
        """Make the cluster that `cluster_body` describes."""
        self.own.add(name)
        return self.write("PUT", name, self.cluster_body(*arguments, **more))

    def cluster_body(self, size=None, max_nodes=4, identity=None, tags=None, **more):
        """Return the body of a PUT for a cluster that differs from the provider's defaults only as asked."""
        inner = {
            "vmSize": size or self.size,
            "scaleSettings": {"maxNodeCount": max_nodes},
            "remoteLoginPortPublicAccess": "Disabled",
        }
        properties = {"computeType": "AmlCompute", "disableLocalAuth": True, "properties": inner | more}
        location = self.arm.find(self.workspace, self._deadline())["location"]
        return {"location": location, "identity": identity, "tags": tags, "properties": properties}

    def edit(self, name, change):
        """Read, let `change` alter the body, and write back."""
        body = self.get(name)
        change(body)
        return self.write("PUT", name, body)

    def set_max_nodes(self, name, count):
        self.edit(name, lambda body: scale(body).update(maxNodeCount=count))

    def delete(self, name):
        self.own.discard(name)
        self.write("DELETE", name, to="?underlyingResourceAction=Delete")

    def check_policy(self, name, body, scope=None, api="2024-10-01", **more):
        """Return the policies that a compute's body would violate, or None if Azure's answer has no such list."""
        scope = scope or resource_group_id_of(self.workspace)
        content = {**body, "type": COMPUTE_TYPE, "name": f"{self.prefix}{name}"}
        details = {"resourceContent": content, "apiVersion": ML_API, "scope": self.workspace}
        path = f"{scope}/providers/Microsoft.PolicyInsights/checkPolicyRestrictions"
        answer = self.arm.fetch(path, self._deadline(), api, "POST", {"resourceDetails": details, **more}).body
        return (answer.get("contentEvaluationResult") or {}).get("policyEvaluations")

    def put(self, path, properties):
        """Write a child of the workspace, such as `schedules/nightly`."""
        self.arm.send("PUT", f"{self.workspace}/{path}", self._deadline(), {"properties": properties})

    def remove(self, path):
        """Delete a child of the workspace, such as `schedules/nightly` or `batchEndpoints/score`."""
        self.arm.send("DELETE", f"{self.workspace}/{path}", self._deadline())

    def add_schedule(self, name, compute=None, enabled=True, **job):
        """Make or replace a schedule of a pipeline whose default is the compute of this name."""
        definition = {"jobType": "Pipeline", "settings": {"default_compute": compute and self.id(compute)}, **job}
        self.put(f"schedules/{name}", outside.schedule_properties(definition, enabled))

    def add_batch_deployment(self, endpoint, name, compute, pipeline=False):
        """Make a batch endpoint, and a deployment of a model. Azure hides the compute of a `pipeline` deployment."""
        self.put(f"batchEndpoints/{endpoint}", {"authMode": "AADToken"})
        properties = {"compute": self.id(compute)}
        if pipeline:
            component = {"deploymentConfigurationType": "PipelineComponent", "settings": {"default_compute": compute}}
            properties = {"deploymentConfiguration": component}
        self.put(f"batchEndpoints/{endpoint}/deployments/{name}", properties)

    def add_kubernetes_endpoint(self, name, compute):
        self.put(f"onlineEndpoints/{name}", {"authMode": "Key", "compute": self.id(compute)})


class EmulatedOutside(Outside):
    """Has its own front end to the emulator's cloud, so its requests meet no fault and are not logged."""

    def __init__(self, azure, clock=None, workspace=seed.WORKSPACE):
        front_end = Azure(azure.cloud)
        front_end.lock = azure.lock
        super().__init__(client_for(front_end, clock or Clock()), workspace)
        self.azure = azure
        self.actions = outside.Outside(lambda: self.azure)

    def record(self, name):
        """Return the emulator's own record of a compute, which a test may change."""
        self.azure.advance()
        return self.azure.cloud.world.computes[self.id(name).lower()]

    def run_jobs(self, name, *run_ids):
        self.actions.set_running_jobs(self.id(name), *run_ids)

    def queue_jobs(self, name, *run_ids, status="Queued", **more):
        self.record(name)["runs"] += [{"runId": run_id, "status": status, **more} for run_id in run_ids]

    def add_job(self, name, status="Completed", **properties):
        """Make a job that ARM knows and the run history does not, and return its id."""
        job = {"properties": {"jobType": "Pipeline", "status": status, **properties}}
        return workloads.store(self.azure.cloud, f"{self.workspace}/jobs/{name}", job)["id"]

    def set_image_build_compute(self, name):
        self.azure.cloud.world.require(self.workspace)["properties"]["imageBuildCompute"] = name

    def assign_policy(self, name, condition, effect="Deny", scope=None, reason=None):
        """Assign a policy, by default to the workspace's resource group, and return the assignment's id."""
        scope = scope or resource_group_id_of(self.workspace)
        rule = {"if": condition, "then": {"effect": effect}}
        return self.actions.assign_policy(name, rule, scope=scope, message=reason)

    def fail(self, name, message="The nodes cannot start."):
        self.record(name).update(state="Failed", errors=[{"error": {"code": "Broken", "message": message}}])

    def recover(self, name):
        self.record(name).update(state="Succeeded", errors=None)

    def age(self, name, hours=2):
        """Make a compute older. State identifies a compute by createdOn, so it must be in no stack."""
        self.record(name)["created"] -= hours * 3600

    def finish_operations(self):
        for operation in self.azure.cloud.world.operations.values():
            operation["due"] = min(operation["due"], self.azure.cloud.clock())


def writes(azure, since=0):
    """Return (method, last path segment) of each request that changes something."""
    changing = [each for each in azure.arm_requests[since:] if each.method != "GET"]
    changing = [each for each in changing if not each.path.endswith(POSTS_THAT_READ)]
    return [(each.method, each.path.rpartition("/")[2]) for each in changing]
