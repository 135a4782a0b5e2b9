"""The arguments of an AmlCompute cluster."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import StrictBool

from ..diagnostics import Diagnostic, invalid_argument
from ..spelling import normalize_region
from ..values import UNKNOWN, Values, is_known
from .arguments import NONE_IF_EMPTY, Arg, Change, matching, one_of, seconds_in, spelled_as, whole_number
from .compute import VirtualMachineSpec, name_rule

_SCALE = "properties.properties.scaleSettings"
_ADMIN = "properties.properties.userAccountCredentials"


class ClusterSpec(VirtualMachineSpec):
    kind = "AmlCompute"
    noun = "cluster"
    compute_types = ("AmlCompute",)
    supports_put_update = True
    preserved_paths = ("properties.properties.isolatedNetwork", "properties.properties.virtualMachineImage")

    compute_name: Annotated[
        str,
        name_rule(
            r"[a-zA-Z][a-zA-Z0-9-]{1,30}[a-zA-Z0-9]",
            "3 to 32 letters, digits and hyphens, with a letter first and no hyphen last",
        ),
    ]
    vm_priority: Annotated[
        str,
        one_of("dedicated", "lowpriority"),
        Arg(
            Change.FIXED,
            "`dedicated` or `lowpriority`.",
            path="properties.properties.vmPriority",
            encode=spelled_as("Dedicated", "LowPriority"),
            decode=spelled_as("dedicated", "lowpriority"),
            other_names=("tier", "priority"),
        ),
    ] = "dedicated"
    min_nodes: Annotated[
        int,
        whole_number(0),
        Arg(
            Change.IN_PLACE,
            "Nodes that stay on, and are billed, when idle.",
            path=f"{_SCALE}.minNodeCount",
            other_names=("min_instances", "min_node_count"),
        ),
    ] = 0
    max_nodes: Annotated[
        int,
        whole_number(0),
        Arg(
            Change.IN_PLACE,
            "The most nodes that the cluster grows to.",
            path=f"{_SCALE}.maxNodeCount",
            other_names=("max_instances", "max_node_count"),
        ),
    ] = 4
    idle_seconds_before_scaledown: Annotated[
        int,
        whole_number(0),
        Arg(
            Change.IN_PLACE,
            "Seconds that a node may idle before it is released.",
            path=f"{_SCALE}.nodeIdleTimeBeforeScaleDown",
            encode=lambda seconds: f"PT{seconds}S",
            decode=seconds_in,
            other_names=("idle_time_before_scale_down", "node_idle_time_before_scale_down"),
        ),
    ] = 120
    remote_login_port_public_access: Annotated[
        str,
        one_of("Disabled", "Enabled", "NotSpecified"),
        Arg(
            Change.FIXED,
            "`Enabled` opens SSH to the internet, and so does `NotSpecified` without a subnet.",
            path="properties.properties.remoteLoginPortPublicAccess",
            # Azure reports NotSpecified only until it has decided.
            decode=lambda access: None if access == "NotSpecified" else access,
            other_names=("ssh_public_access_enabled",),
        ),
    ] = "Disabled"
    admin_username: Annotated[
        str | None,
        NONE_IF_EMPTY,
        Arg(
            Change.FIXED,
            "The nodes' administrator account.",
            path=f"{_ADMIN}.adminUserName",
            other_names=("ssh_settings", "admin_user_name"),
        ),
    ] = None
    admin_user_password: Annotated[
        str | None,
        NONE_IF_EMPTY,
        Arg(
            Change.FIXED,
            "The administrator's password. Always a secret.",
            path=f"{_ADMIN}.adminUserPassword",
            may_be_omitted=True,
            secret=True,
            other_names=("admin_password",),
        ),
    ] = None
    admin_user_ssh_key: Annotated[
        str | None,
        NONE_IF_EMPTY,
        Arg(
            Change.FIXED,
            "The administrator's public key.",
            path=f"{_ADMIN}.adminUserSshPublicKey",
            normalize=str.split,
            other_names=("ssh_key_value", "admin_user_ssh_public_key"),
        ),
    ] = None
    disable_local_auth: Annotated[
        StrictBool,
        Arg(
            Change.FIXED,
            "Allow only Microsoft Entra logins.",
            path="properties.disableLocalAuth",
            overridable=True,  # A built-in policy rewrites it.
            default_doc="`True`, unless an admin is given",
            other_names=("local_auth_enabled",),
        ),
    ] = True
    location: Annotated[
        str | None,
        matching(r"[A-Za-z][A-Za-z0-9 ]*", "use a region's name, such as eastus"),
        Arg(
            Change.FIXED,
            "The region of the nodes.",
            path="properties.computeLocation",
            fallback_path="location",
            normalize=normalize_region,
            encode=normalize_region,
            default_doc="the workspace's",
            other_names=("region", "compute_location"),
        ),
    ] = None
    os_type: Annotated[
        str,
        one_of("Linux", "Windows"),
        Arg(Change.FIXED, "`Linux` or `Windows`.", path="properties.properties.osType"),
    ] = "Linux"
    wait_for_min_nodes: Annotated[
        StrictBool, Arg(Change.NEVER, "Finish a create or an update only when `min_nodes` nodes are ready.")
    ] = False

    @classmethod
    def conflicts(cls, values: Values) -> Iterator[Diagnostic]:
        yield from super().conflicts(values)
        least, most = values["min_nodes"], values["max_nodes"]
        if is_known(least, most) and least > most:
            yield invalid_argument(
                ("min_nodes", "max_nodes"),
                f"min_nodes ({least}) is above max_nodes ({most}); lower it, or raise max_nodes to {least}",
            )
        logins = tuple(name for name in ("admin_user_password", "admin_user_ssh_key") if name in values)
        if "admin_username" not in values and any(is_known(values[name]) for name in logins):
            yield invalid_argument("admin_username", f"is missing beside {', '.join(logins)}; add it")

    @classmethod
    def complete(cls, values: Values) -> Values:
        if "admin_username" in values:
            values = {"disable_local_auth": UNKNOWN if values["admin_username"] is UNKNOWN else False, **values}
        values = super().complete(values)
        if values["remote_login_port_public_access"] == "NotSpecified":
            values["remote_login_port_public_access"] = "Disabled" if "subnet_id" in values else "Enabled"
        return values
