"""The arguments of attached compute: a resource that exists apart from the workspace."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator

from .. import ids
from ..diagnostics import Diagnostic, invalid_argument
from ..values import UNKNOWN, Values, is_known
from .arguments import NONE_IF_EMPTY, Arg, Change, ignore_case, matching, whole_number
from .compute import ComputeSpec, name_rule

_OWN = "properties.properties"
_ACCOUNT = f"{_OWN}.administratorAccount"
# The resource's type, the compute's type, and an API version with which to read the resource.
_ATTACHABLE = (
    ("Microsoft.ContainerService/managedClusters", "Kubernetes", "2024-05-01"),
    ("Microsoft.Kubernetes/connectedClusters", "Kubernetes", "2024-01-01"),
    ("Microsoft.Compute/virtualMachines", "VirtualMachine", "2024-07-01"),
    ("Microsoft.Synapse/workspaces/bigDataPools", "SynapseSpark", "2021-06-01"),
    ("Microsoft.Databricks/workspaces", "Databricks", "2024-05-01"),
    ("Microsoft.HDInsight/clusters", "HDInsight", "2021-06-01"),
    ("Microsoft.DataLakeAnalytics/accounts", "DataLakeAnalytics", "2016-11-01"),
)
COMPUTE_TYPES = {resource_type: kind for resource_type, kind, _ in _ATTACHABLE}
_SSH = ("admin_username", "admin_user_password", "admin_user_private_key", "ssh_port")
OWN_ARGUMENTS = {
    "Kubernetes": ("namespace",),
    "VirtualMachine": _SSH,
    "HDInsight": _SSH,
    "Databricks": ("databricks_access_token", "databricks_workspace_url"),
    "DataLakeAnalytics": ("data_lake_store_account_name",),
}
_DEFAULTS = {"namespace": "default", "ssh_port": 22}


def compute_type_of(resource_id: object) -> str | None:
    """Return ARM's `computeType` for the resource with this id."""
    return next(
        (kind for resource_type, kind in COMPUTE_TYPES.items() if ids.try_parse(resource_id, resource_type)), None
    )


def api_version_of(resource_id: str) -> str:
    return next(version for resource_type, _, version in _ATTACHABLE if ids.try_parse(resource_id, resource_type))


def _attachable(resource_id: str) -> str:
    if compute_type_of(resource_id) is None:
        raise ValueError(f"{resource_id!r} cannot be attached; use the ARM id of one of {', '.join(COMPUTE_TYPES)}")
    return resource_id


def _setting(doc: str, path: str, *other_names: str, secret: bool = False, default: str | None = None) -> Arg:
    """Only a virtual machine was recorded, so any of these may be missing from an answer."""
    return Arg(
        Change.FIXED, doc, path, may_be_omitted=True, secret=secret, default_doc=default, other_names=other_names
    )


class AttachedSpec(ComputeSpec):
    kind = "AttachedCompute"
    noun = "attached compute"
    compute_types = tuple(dict.fromkeys(COMPUTE_TYPES.values()))
    delete_action = "Detach"

    compute_name: Annotated[
        str, name_rule(r"[a-zA-Z][a-zA-Z0-9-]{1,31}", "2 to 32 letters, digits and hyphens, with a letter first")
    ]
    resource_id: Annotated[
        str,
        AfterValidator(_attachable),
        Arg(
            Change.FIXED,
            "The ARM id of what is attached. Its type decides the kind of compute.",
            path="properties.resourceId",
            normalize=ignore_case,
            other_names=("kubernetes_cluster_id", "synapse_spark_pool_id"),
        ),
    ]
    namespace: Annotated[
        str | None,
        matching(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", "use up to 63 lower-case letters, digits and hyphens"),
        _setting("Kubernetes: where jobs run. It must exist.", f"{_OWN}.namespace", default="`default`"),
    ] = None
    admin_username: Annotated[
        str | None,
        NONE_IF_EMPTY,
        _setting("Virtual machine, HDInsight: the SSH login.", f"{_ACCOUNT}.username", "username", "ssh_settings"),
    ] = None
    admin_user_password: Annotated[
        str | None,
        NONE_IF_EMPTY,
        _setting("Its password. Always a secret.", f"{_ACCOUNT}.password", "password", "admin_password", secret=True),
    ] = None
    admin_user_private_key: Annotated[
        str | None,
        NONE_IF_EMPTY,
        _setting(
            "The text of its private key. Always a secret.",
            f"{_ACCOUNT}.privateKeyData",
            "private_key_file",
            "ssh_private_key_file",
            secret=True,
        ),
    ] = None
    ssh_port: Annotated[
        int | None, whole_number(1, 65535), _setting("Its port.", f"{_OWN}.sshPort", default="`22`")
    ] = None
    databricks_access_token: Annotated[
        str | None,
        NONE_IF_EMPTY,
        _setting(
            "Databricks: the token. Always a secret.", f"{_OWN}.databricksAccessToken", "access_token", secret=True
        ),
    ] = None
    databricks_workspace_url: Annotated[
        str | None, NONE_IF_EMPTY, _setting("Databricks: the workspace's address.", f"{_OWN}.workspaceUrl")
    ] = None
    data_lake_store_account_name: Annotated[
        str | None,
        NONE_IF_EMPTY,
        _setting("Data Lake Analytics: its store.", f"{_OWN}.dataLakeStoreAccountName"),
    ] = None

    @classmethod
    def conflicts(cls, values: Values) -> Iterator[Diagnostic]:
        yield from super().conflicts(values)
        if (kind := compute_type_of(values["resource_id"])) is None:
            return
        for name in dict.fromkeys(name for names in OWN_ARGUMENTS.values() for name in names):
            if name in values and is_known(values[name]) and name not in OWN_ARGUMENTS.get(kind, ()):
                yield invalid_argument(name, f"does not apply to {kind}, which resource_id names; remove it")

    @classmethod
    def complete(cls, values: Values) -> Values:
        own = OWN_ARGUMENTS.get(cls.compute_type(values), ())
        if values["resource_id"] is UNKNOWN:
            return super().complete(values)
        return super().complete({**{name: value for name, value in _DEFAULTS.items() if name in own}, **values})

    @classmethod
    def compute_type(cls, values: Values) -> str:
        return compute_type_of(values["resource_id"]) or ""
