"""Computes and nodes as the client reports them. Only the fields named here are taken over, so no secret is."""

import copy
from typing import Any

from ..model.azure.computes import FAILED, LiveCompute, describe_errors
from ..model.azure.record import Record
from ..model.diagnostics import AmlComputeError
from ..model.planning.wire import from_wire
from ..model.schema.attached import AttachedSpec
from ..model.schema.kinds import spec_for_compute_type
from ..model.values import Json, drop_none, get_path

_OWN = "properties.properties"


class Status(Record):
    """What changes by itself."""

    name: str
    state: str
    """A provisioned instance's own state, such as Running or Stopped; else the provisioning state."""
    provisioning_state: str
    allocation_state: str | None
    current_nodes: int | None
    target_nodes: int | None
    node_counts: dict[str, int] | None
    errors: tuple[str, ...]
    """Why provisioning failed, then faults in scaling or on nodes, and mere notices."""

    @staticmethod
    def from_observed(live: LiveCompute) -> "Status":
        notices = (describe_errors(each) for each in get_path(live.body, f"{_OWN}.errors") or ())
        return Status(
            name=live.name,
            state=(live.provisioning_state == "Succeeded" and live.instance_state) or live.provisioning_state,
            provisioning_state=live.provisioning_state,
            allocation_state=get_path(live.body, f"{_OWN}.allocationState"),
            current_nodes=get_path(live.body, f"{_OWN}.currentNodeCount"),
            target_nodes=get_path(live.body, f"{_OWN}.targetNodeCount"),
            node_counts=live.node_counts,
            errors=tuple(filter(None, [live.failure if live.provisioning_state in FAILED else "", *notices])),
        )


class Compute(Record):
    """A setting has the name of the resource's argument. It is None where it does not apply, or Azure does not say."""

    name: str
    type: str
    id: str
    status: Status
    location: str | None = None
    created_on: str | None = None
    description: str | None = None
    tags: dict[str, str]
    identity_type: str | None = None
    identity_ids: tuple[str, ...] | None = None
    principal_id: str | None = None
    vm_size: str | None = None
    vm_priority: str | None = None
    os_type: str | None = None
    min_nodes: int | None = None
    max_nodes: int | None = None
    idle_seconds_before_scaledown: int | None = None
    subnet_id: str | None = None
    enable_node_public_ip: bool | None = None
    remote_login_port_public_access: str | None = None
    disable_local_auth: bool | None = None
    idle_minutes_before_shutdown: int | None = None
    schedules: tuple[dict[str, Any], ...] | None = None
    assigned_user_object_id: str | None = None
    resource_id: str | None = None
    namespace: str | None = None

    @staticmethod
    def from_observed(live: LiveCompute) -> "Compute":
        body, status = copy.deepcopy(live.body), Status.from_observed(live)
        # A script can hold a secret, which an error about its form would quote.
        (get_path(body, _OWN) or {}).pop("setupScripts", None)
        try:
            # The kinds that no resource here covers, such as AKS, are attached ones too.
            settings = from_wire(spec_for_compute_type(live.compute_type) or AttachedSpec, LiveCompute(body))
        except AmlComputeError as error:  # One odd compute must not hide the others in a list.
            settings, status = {}, status.model_copy(update={"errors": (*status.errors, str(error))})
        own = {
            "name": live.name,
            "type": live.compute_type,
            "id": body["id"],
            "status": status,
            "location": get_path(body, "properties.computeLocation") or body.get("location"),
            "created_on": live.created_on or None,
            "tags": live.tags,
            "principal_id": live.principal_id,
        }
        return Compute(**{name: settings[name] for name in settings.keys() & Compute.model_fields} | drop_none(own))


class Node(Record):
    id: str
    state: str
    run_id: str | None
    private_ip: str | None
    public_ip: str | None
    port: int | None
    """For SSH, at the public address."""

    @staticmethod
    def from_arm(body: Json) -> "Node":
        return Node(
            id=body["nodeId"],
            state=str(body.get("nodeState") or "unknown").lower(),
            run_id=body.get("runId"),
            private_ip=body.get("privateIpAddress"),
            public_ip=body.get("publicIpAddress"),
            port=body.get("port"),
        )
