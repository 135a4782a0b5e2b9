"""The arguments of a compute instance."""

import hashlib
import re
from collections.abc import Iterator
from typing import Annotated

from ..diagnostics import Diagnostic, invalid_argument
from ..values import Json, Values, get_path, is_known
from . import schedules as timetable
from . import scripts
from .arguments import NONE_IF_EMPTY, Arg, Change, ignore_case, matching, one_of, seconds_in, whole_number
from .compute import VirtualMachineSpec, name_rule

_OWN = "properties.properties"
_USER = f"{_OWN}.personalComputeInstanceSettings.assignedUser"
_GUID = matching(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", "use a GUID")
_LONGEST_NAME = 24


class InstanceSpec(VirtualMachineSpec):
    kind = "ComputeInstance"
    noun = "instance"
    compute_types = ("ComputeInstance",)
    can_be_recreated = False
    unwritable_change = Change.REFUSED

    compute_name: Annotated[
        str,
        name_rule(
            rf"[a-zA-Z](?![a-zA-Z0-9-]*-\d+$)[a-zA-Z0-9-]{{2,{_LONGEST_NAME - 1}}}",
            "3 to 24 letters, digits and hyphens, with a letter first and no ending like `-1`, unique in the region",
        ),
    ]
    idle_minutes_before_shutdown: Annotated[
        int | None,
        whole_number(15, 3 * 24 * 60),
        Arg(
            Change.IN_PLACE,
            "Minutes without use after which it stops: 15 to 4320.",
            path=f"{_OWN}.idleTimeBeforeShutdown",
            encode=lambda minutes: f"PT{minutes}M",
            decode=lambda duration: seconds_in(duration) // 60 if duration else None,
            action="updateIdleShutdownSetting?api-version=2021-07-01",
            other_names=("idle_time_before_shutdown_minutes", "idle_time_before_shutdown"),
        ),
    ] = None
    schedules: Annotated[
        timetable.Schedules | None,
        NONE_IF_EMPTY,
        Arg(
            Change.IN_PLACE,
            f"Up to {timetable.MOST_SCHEDULES} `Schedule`s that start or stop it.",
            path=f"{_OWN}.schedules.computeStartStop",
            normalize=timetable.meaning,
            encode=timetable.encode,
            decode=timetable.decode,
            action="updateSchedules?api-version=2021-03-01-preview",
            cleared=[],
        ),
    ] = None
    setup_scripts: Annotated[
        scripts.SetupScripts | None,
        NONE_IF_EMPTY,
        Arg(
            Change.REFUSED,
            "A `Script` each for `creation` and `startup`.",
            path=f"{_OWN}.setupScripts.scripts",
            encode=scripts.encode,
            decode=scripts.decode,
            may_be_omitted=True,
            overridable=True,  # No recording shows in what form they come back.
        ),
    ] = None
    assigned_user_object_id: Annotated[
        str | None,
        _GUID,
        Arg(
            Change.REFUSED,
            "The Microsoft Entra object id of the one person who may use it.",
            path=f"{_USER}.objectId",
            normalize=ignore_case,
            default_doc="whoever creates it",
            other_names=("create_on_behalf_of", "assign_to_user", "user_object_id"),
        ),
    ] = None
    assigned_user_tenant_id: Annotated[
        str | None,
        _GUID,
        Arg(
            Change.REFUSED,
            "That person's tenant.",
            path=f"{_USER}.tenantId",
            normalize=ignore_case,
            other_names=("user_tenant_id",),
        ),
    ] = None
    remote_login_port_public_access: Annotated[
        str,
        one_of("Disabled", "Enabled"),
        Arg(
            Change.REFUSED,
            "`Enabled` opens SSH, for the user `azureuser`.",
            path=f"{_OWN}.sshSettings.sshPublicAccess",
            other_names=("ssh_public_access_enabled", "ssh_public_access"),
        ),
    ] = "Disabled"
    admin_user_ssh_key: Annotated[
        str | None,
        NONE_IF_EMPTY,
        Arg(
            Change.REFUSED,
            "The public key for SSH.",
            path=f"{_OWN}.sshSettings.adminPublicKey",
            normalize=str.split,
            may_be_omitted=True,
            other_names=("ssh_key_value", "admin_user_ssh_public_key", "ssh_settings"),
        ),
    ] = None

    @classmethod
    def conflicts(cls, values: Values) -> Iterator[Diagnostic]:
        yield from super().conflicts(values)
        pair = ("assigned_user_object_id", "assigned_user_tenant_id")
        for given, other in (pair, pair[::-1]):
            if given in values and is_known(values[given]) and other not in values:
                yield invalid_argument(other, f"is missing beside {given}; add it")

    @classmethod
    def implied(cls, values: Values) -> Json:
        """As Microsoft's client sends them."""
        with_ssh = values.get("remote_login_port_public_access") == "Enabled" and "admin_user_ssh_key" in values
        return {f"{_OWN}.computeInstanceAuthorizationType": "personal", "properties.disableLocalAuth": not with_ssh}

    @classmethod
    def inferred(cls, body: Json) -> Values:
        """Azure has left enableNodePublicIp out of its answers, but a running instance shows its addresses."""
        addresses = get_path(body, f"{_OWN}.connectivityEndpoints") or {}
        if addresses.get("publicIpAddress"):
            return {"enable_node_public_ip": True}
        running = get_path(body, f"{_OWN}.state") == "Running" and addresses.get("privateIpAddress")
        return {"enable_node_public_ip": False} if running else {}


def unique_name(name: str, workspace_id: str) -> str:
    """Return a valid name with a suffix that is always the same for one workspace."""
    suffix = "-w" + hashlib.sha256(workspace_id.lower().encode()).hexdigest()[:5]
    return re.sub("-+$", "", name[: _LONGEST_NAME - len(suffix)]) + suffix
