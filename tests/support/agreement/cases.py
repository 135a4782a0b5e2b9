"""Generates a stack, a change to its program, and what happens in Azure between the two, from a seed."""

from copy import deepcopy
from dataclasses import dataclass, field
from random import Random

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from support.capacity import add_lock, security_rule, set_limit
from support.healthy_cluster import FAMILY, SIZE
from support.outside import required_tag

OTHER_SIZE = "Standard_E16as_v4"
SPARE_IDENTITY = f"{seed.IDENTITY}-spare"
"""No component uses it, so it can be missing without failing a component's lookup."""
SECURITY_GROUP = f"{seed.NETWORK_GROUP}/providers/Microsoft.Network/networkSecurityGroups/nodes"
RSA_KEY = {"admin_username": "operator", "admin_user_ssh_key": "ssh-rsa AAAAB3"}
ED25519_KEY = {"admin_username": "operator", "admin_user_ssh_key": "ssh-ed25519 AAAAC3"}
WEAK_PASSWORD = {"admin_username": "admin", "admin_user_password": "P@ssw0rd"}
PRIVATE = {"subnet_id": seed.SUBNET, "enable_node_public_ip": False}

CLUSTER, INSTANCE, TRAINING, GRANT = "AmlCompute", "ComputeInstance", "TrainingCluster", "RoleAssignment"
CLUSTERS = (CLUSTER, TRAINING)
COMPUTES = (*CLUSTERS, INSTANCE)


class Code(str):
    """An argument that is written into the program as it is."""

    __repr__ = str.__str__


def identity(access):
    """Return the argument that gives a TrainingCluster the seeded identity, with these grants."""
    return {"identity": Code(f"ComputeIdentity('team', workspace_id=WORKSPACE, identity_id=IDENTITY, {access})")}


READS_LAKE = "storage={'data': StorageAccess(LAKE)}"


@dataclass
class Declared:
    """A resource of a program."""

    kind: str
    name: str
    arguments: dict

    @property
    def compute_name(self):
        return self.arguments.get("compute_name", self.name)

    def __str__(self):
        arguments = "".join(f", {name}={value!r}" for name, value in self.arguments.items())
        return f"{self.kind}({self.name!r}, workspace_id=WORKSPACE{arguments})"


REQUIRED = {
    CLUSTER: {"vm_size": SIZE, "max_nodes": 4},
    INSTANCE: {"vm_size": SIZE, "assigned_user_object_id": seed.CALLER, "assigned_user_tenant_id": seed.TENANT},
    TRAINING: {"vm_size": SIZE, "max_nodes": 4, **identity(READS_LAKE)},
    GRANT: {"scope": seed.REGISTRY, "role": "AcrPull", "principal_type": "ServicePrincipal"},
}

VALID_ARGUMENTS = [
    (COMPUTES, {"subnet_id": seed.SUBNET}),
    (COMPUTES, PRIVATE),
    ((CLUSTER, INSTANCE), PRIVATE),
    ((CLUSTER, INSTANCE), {"identity_ids": [seed.IDENTITY]}),
    ((CLUSTER, INSTANCE), {"identity_ids": [SPARE_IDENTITY]}),
    ((CLUSTER, INSTANCE), {"vm_size": "Standard_DS3_v2"}),
    ((CLUSTER,), {"identity_type": "SystemAssigned"}),
    ((CLUSTER,), {"remote_login_port_public_access": "Enabled", **RSA_KEY}),
    ((CLUSTER,), {"vm_priority": "LowPriority"}),
    (CLUSTERS, {"min_nodes": 1}),
    (CLUSTERS, {"max_nodes": 60}),
    (COMPUTES, {"tags": {"team": "vision"}}),
]
"""The kinds that take them, and arguments that a healthy Azure accepts. A repeated entry is chosen more often."""

NEW_ARGUMENTS = [
    *VALID_ARGUMENTS,
    (COMPUTES, {"vm_size": OTHER_SIZE}),
    (COMPUTES, {"vm_size": OTHER_SIZE}),
    (COMPUTES, {"vm_size": "Standard_NC40ads_H100_v5"}),
    (COMPUTES, {"vm_size": f"{SIZE}5"}),
    (COMPUTES, {"subnet_id": f"{seed.SUBNET}-misspelt"}),
    ((CLUSTER, INSTANCE), {"compute_name": "renamed"}),
    ((CLUSTER, INSTANCE), {"identity_ids": []}),
    ((CLUSTER, INSTANCE), {"identity_ids": [f"{seed.IDENTITY}-misspelt"]}),
    ((CLUSTER,), ED25519_KEY),
    ((CLUSTER,), WEAK_PASSWORD),
    (CLUSTERS, {"max_nodes": 1}),
    ((TRAINING,), identity("storage={'data': StorageAccess(LAKE, container='models')}")),
    ((TRAINING,), identity("storage={'data': StorageAccess(LAKE, write=True)}")),
    ((TRAINING,), identity("storage=None")),
    ((TRAINING,), identity(f"{READS_LAKE}, workspace_storage=True")),
    ((GRANT,), {"role": "Reader"}),
    ((GRANT,), {"scope": seed.LAKE}),
]


def deny_reads(path):
    return lambda bench, name: bench.azure.faults.append(Fault("403", "GET", path, times=None))


def remove(resource_id):
    return lambda bench, name: bench.world.resources.pop(resource_id.lower(), None)


def update(resource_id, **properties):
    def change(bench, name):
        if resource := bench.world.find(resource_id):
            resource["properties"].update(properties)

    return change


def if_exists(change):
    return lambda bench, name: name in bench.outside.names() and change(bench.outside, name)


def take_name(bench, name):
    if name not in bench.outside.names():
        bench.outside.make(name, SIZE)


def close_security_group(bench, name):
    bench.world.add(
        SECURITY_GROUP, seed.REGION, securityRules=[security_rule(100, "shut", "Outbound", "Deny", "*", "*")]
    )
    update(seed.SUBNET, networkSecurityGroup={"id": SECURITY_GROUP})(bench, name)


FIREWALL = {"defaultAction": "Deny", "virtualNetworkRules": []}
BLOB_STORE = f"{seed.WORKSPACE}/datastores/workspaceblobstore"

STATES_OF_COMPUTE = {
    "running job": if_exists(lambda outside, name: outside.run_jobs(name, f"{name}-1", f"{name}-2")),
    "queued job": if_exists(lambda outside, name: outside.queue_jobs(name, f"{name}-3")),
    "schedule": if_exists(lambda outside, name: outside.add_schedule(f"on-{name}", name)),
    "taken name": take_name,
}
STATES_OF_AZURE = {
    "a policy that demands a tag": lambda bench, name: bench.outside.assign_policy("tagged", required_tag("owner")),
    "no subnet": remove(seed.SUBNET),
    "no identity": remove(SPARE_IDENTITY),
    "no private endpoint": update(seed.WORKSPACE, privateLinkCount=0),
    "no way out": update(seed.SUBNET, defaultOutboundAccess=False),
    "small subnet": update(seed.SUBNET, addressPrefix="10.0.0.0/29"),
    "delegated subnet": update(seed.SUBNET, delegations=[{"properties": {"serviceName": "Microsoft.Web/serverFarms"}}]),
    "closed security group": close_security_group,
    "low quota": lambda bench, name: set_limit(bench.world, FAMILY, 16),
    "no quota": lambda bench, name: set_limit(bench.world, FAMILY, 0),
    "lock": lambda bench, name: add_lock(bench.world, seed.GROUP),
    "keyless datastore": update(BLOB_STORE, credentials={"credentialsType": "None"}),
    "keys turned off": update(seed.STORAGE, allowSharedKeyAccess=False),
    "firewalled storage": update(seed.STORAGE, networkAcls=FIREWALL),
    "firewalled lake": update(seed.LAKE, networkAcls=FIREWALL),
    "403 on identities": deny_reads(f"{SPARE_IDENTITY}$"),
    "403 on subnets": deny_reads("/virtualNetworks/"),
    "403 on quota": deny_reads("/usages$"),
    "403 on sizes": deny_reads("/vmSizes$"),
    "403 on locks": deny_reads("/locks$"),
    "403 on schedules": deny_reads("/schedules$"),
    "403 on datastores": deny_reads("/datastores$"),
}
"""Each takes the Bench and the name of a compute. One more entry here is one more state in every agreement test."""


@dataclass
class Case:
    seed: int
    before: list = field(default_factory=list)
    after: list = field(default_factory=list)
    states: list = field(default_factory=list)
    """What happens in Azure after the first program is deployed: the name of a state, and the name of a compute."""

    def prepare(self, bench):
        bench.world.add(SPARE_IDENTITY, seed.REGION, principalId=seed.CLIENT, clientId="spare", tenantId=seed.TENANT)

    def disturb(self, bench):
        # What someone does to a compute comes first, because Azure may refuse that in one of the other states.
        for state, name in sorted(self.states, key=lambda each: each[0] in STATES_OF_AZURE):
            (STATES_OF_COMPUTE | STATES_OF_AZURE)[state](bench, name)

    def __str__(self):
        parts = {"Deployed": self.before, "Then in Azure": self.states, "Then the program": self.after}
        lines = [f"  {title}:" + "".join(f"\n    {each}" for each in items) for title, items in parts.items() if items]
        return "\n".join(lines)


def generate_change(number):
    random = Random(number)
    case = Case(number)
    kinds = [random.choice([CLUSTER, CLUSTER, CLUSTER, INSTANCE]) for _ in range(random.randint(1, 2))]
    kinds += random.choice([[], [TRAINING], [GRANT]])
    case.before = [_declare(random, kind, f"old{index}", VALID_ARGUMENTS) for index, kind in enumerate(kinds)]
    if GRANT in kinds:
        # The first compute holds the grant.
        case.before[0].arguments.pop("identity_type", None)
        case.before[0].arguments["identity_ids"] = [seed.IDENTITY]
    case.after = deepcopy(case.before)
    changed = [random.choice(_EDITS)(random, case, index) for index in range(random.choice([1, 1, 2]))]
    for declared in filter(None, changed):
        name = "old0" if declared.kind == GRANT else declared.compute_name
        is_new = name.startswith("new")
        if is_new and random.random() < 0.2:
            case.states.append(("taken name", name))
        if not is_new and random.random() < 0.6:
            case.states.append((random.choice(["running job", "queued job", "schedule"]), name))
    case.states += _choose_states(random, random.randint(0, 3))
    return case


def generate_live_compute(number):
    """Return a case with one compute, and no change to its program."""
    random = Random(number)
    declared = _declare(random, random.choice([CLUSTER, CLUSTER, INSTANCE]), "old0", VALID_ARGUMENTS, (2, 5))
    return Case(number, [declared], states=_choose_states(random, random.randint(2, 4)))


def _choose_states(random, count):
    return [(state, "old0") for state in random.sample(list(STATES_OF_AZURE), count)]


def _declare(random, kind, name, choices, counts=(0, 3)):
    declared = Declared(kind, name, dict(REQUIRED[kind]))
    if kind == GRANT:
        declared.arguments["principal_id"] = seed.seeded_world().find(seed.IDENTITY)["properties"]["principalId"]
        return declared
    for _ in range(random.randint(*counts)):
        _set_arguments(random, declared, choices)
    return declared


def _set_arguments(random, declared, choices):
    chosen = random.choice([arguments for kinds, arguments in choices if declared.kind in kinds])
    if "identity_ids" in chosen or "identity_type" in chosen:
        declared.arguments.pop("identity_ids", None)
        declared.arguments.pop("identity_type", None)
    declared.arguments |= chosen


def _create(random, case, index):
    case.after.append(_declare(random, random.choice([CLUSTER, CLUSTER, INSTANCE]), f"new{index}", NEW_ARGUMENTS))
    return case.after[-1]


def _adopt(random, case, index):
    case.after.append(_declare(random, CLUSTER, f"theirs{index}", VALID_ARGUMENTS, (0, 1)))
    case.after[-1].arguments["adopt"] = True
    case.states.append(("taken name", case.after[-1].name))
    return case.after[-1]


def _change(random, case, index):
    """Depending on the arguments, this is an update, a resize, a replacement or a new name in Azure."""
    if not case.after:
        return None
    declared = random.choice(case.after)
    earlier = deepcopy(declared)
    while declared == earlier:
        _set_arguments(random, declared, NEW_ARGUMENTS)
    return earlier


def _rename(random, case, index):
    """Give a resource another name in Pulumi, with no alias, and keep its name in Azure."""
    candidates = [each for each in case.after if each.kind != TRAINING]
    if not candidates:
        return None
    declared = random.choice(candidates)
    if declared.kind != GRANT:
        declared.arguments["compute_name"] = declared.compute_name
    declared.name += "-renamed"
    return declared


def _remove(random, case, index):
    return case.after.pop(random.randrange(len(case.after))) if case.after else None


def _revoke(random, case, index):
    grants = [each for each in case.after if each.kind == GRANT]
    case.after = [each for each in case.after if each.kind != GRANT]
    return grants[0] if grants else _change(random, case, index)


def _change_credentials(random, case, index):
    clusters = [each for each in case.after if each.kind == CLUSTER]
    if not clusters:
        return None
    clusters[0].arguments |= random.choice([RSA_KEY, ED25519_KEY, WEAK_PASSWORD])
    return clusters[0]


_EDITS = [*[_change] * 6, *[_create] * 3, *[_remove, _revoke, _change_credentials] * 2, _adopt, _rename]
"""Each edits the second program, and returns the resource that it touched. The common ones are listed more often."""
