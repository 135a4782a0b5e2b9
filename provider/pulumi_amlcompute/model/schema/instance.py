"""The arguments of a compute instance."""

import hashlib
from collections.abc import Iterator
from itertools import permutations
from typing import Annotated, Any

from ..diagnostics import Diagnostic, missing_argument
from ..ids import GUID
from ..spelling import spelled_as
from ..values import Json, Values, get_path, is_known
from .arguments import Change, argument, decode_text, decode_word, ignore_case, seconds_in
from .compute import PROPERTIES, VirtualMachineSpec, name_argument, size_argument
from .schedules import MAX_SCHEDULES, Schedules, decode_schedules, encode_schedules, normalize_schedules
from .scripts import SetupScripts, decode_scripts, encode_scripts
from .validators import NONE_IF_EMPTY, OptionalText, matching, one_of, whole_number

_GUID = matching(GUID, "Use a GUID.")
_MAX_NAME_LENGTH = 24
NAME_PATTERN = rf"[a-zA-Z](?![a-zA-Z0-9-]*-\d+$)[a-zA-Z0-9-]{{2,{_MAX_NAME_LENGTH - 1}}}"
_PREVIEW_API = "2023-08-01-preview"
"""No stable version has root access, OS patching or the release of quota. azure-ai-ml creates computes with this."""
RESIZE_SIZES_ACTION = f"getAllowedVmSizesForResize?api-version={_PREVIEW_API}"
"""The POST that lists the sizes to which one instance can be resized. It changes nothing."""


def _kept_setting(doc: str, key: str, azure_default: object, **details: Any) -> Any:
    """Declare a setting that is sent only if the program or a replacement asks. An update needs an `action`."""
    return argument(
        Change.IN_PLACE,
        doc,
        path=f"{PROPERTIES}.{key}",
        may_be_omitted=True,
        left_alone=True,
        kept_by_replacement=True,
        azure_default=azure_default,
        default_doc=f"the existing instance's value, which a replacement keeps, or else `{azure_default}`",
        **details,
    )


class InstanceSpec(VirtualMachineSpec):
    """One user's virtual machine in an Azure Machine Learning workspace.

    A replacement erases the user's disk, so a change is made in place or refused.
    """

    kind = "ComputeInstance"
    noun = "instance"
    compute_types = ("ComputeInstance",)
    can_be_recreated = False

    compute_name: str = name_argument(
        NAME_PATTERN,
        "3 to 24 letters, digits and hyphens, starting with a letter, with no ending like `-1`, unique in the region",
    )
    vm_size: str = size_argument(
        Change.RESIZE,
        "A new size must be one that Azure lists for resizing this instance. "
        "A size that someone chose in the studio stays until the program's value changes.",
        action=f"resize?api-version={_PREVIEW_API}",
        action_key="targetVMSize",
    )
    idle_minutes_before_shutdown: Annotated[int | None, whole_number(15, 3 * 24 * 60)] = argument(
        Change.IN_PLACE,
        "The number of idle minutes, from 15 to 4320, after which Azure stops the instance.",
        path=f"{PROPERTIES}.idleTimeBeforeShutdown",
        encode=lambda minutes: f"PT{minutes}M",
        decode=lambda duration: seconds_in(duration) // 60 if duration else None,
        action="updateIdleShutdownSetting?api-version=2021-07-01",
        other_names=("idle_time_before_shutdown_minutes", "idle_time_before_shutdown"),
    )
    schedules: Schedules | None = argument(
        Change.IN_PLACE,
        f"Up to {MAX_SCHEDULES} `Schedule` dictionaries, each of which starts or stops the instance. "
        "If the program omits the argument, those from a policy or from the studio are left alone. "
        "`[]` removes them, once a refresh has found them.",
        path=f"{PROPERTIES}.schedules.computeStartStop",
        normalize=normalize_schedules,
        encode=encode_schedules,
        decode=decode_schedules,
        action="updateSchedules?api-version=2021-03-01-preview",
        cleared=[],
        left_alone=True,
    )
    setup_scripts: Annotated[SetupScripts | None, NONE_IF_EMPTY] = argument(
        Change.REFUSED,
        "A `Script` that runs once, under the key `creation`, and one that runs at every start, under `startup`.",
        path=f"{PROPERTIES}.setupScripts.scripts",
        encode=encode_scripts,
        decode=decode_scripts,
        may_be_omitted=True,
        overridable=True,  # No recording shows in what form Azure returns scripts.
        secret_from_azure=True,
    )
    assigned_user_object_id: Annotated[str | None, _GUID] = argument(
        Change.REFUSED,
        "The Microsoft Entra object id of the one user who may use the instance.",
        path=f"{PROPERTIES}.personalComputeInstanceSettings.assignedUser.objectId",
        normalize=ignore_case,
        default_doc="the login that creates the instance",
        other_names=("create_on_behalf_of", "assign_to_user", "user_object_id"),
    )
    assigned_user_tenant_id: Annotated[str | None, _GUID] = argument(
        Change.REFUSED,
        "The tenant id of the user in `assigned_user_object_id`. Give both or neither.",
        path=f"{PROPERTIES}.personalComputeInstanceSettings.assignedUser.tenantId",
        normalize=ignore_case,
        other_names=("user_tenant_id",),
    )
    remote_login_port_public_access: Annotated[str, one_of("Disabled", "Enabled")] = argument(
        Change.REFUSED,
        "Whether the SSH port is open, for the user `azureuser`.",
        default="Disabled",
        path=f"{PROPERTIES}.sshSettings.sshPublicAccess",
        decode=spelled_as("Disabled", "Enabled"),
        other_names=("ssh_public_access_enabled", "ssh_public_access"),
    )
    admin_user_ssh_key: OptionalText = argument(
        Change.REFUSED,
        "The public SSH key of the user `azureuser`.",
        path=f"{PROPERTIES}.sshSettings.adminPublicKey",
        normalize=str.split,
        decode=decode_text,
        may_be_omitted=True,
        other_names=("ssh_key_value", "admin_user_ssh_public_key", "ssh_settings"),
    )
    enable_sso: bool | None = _kept_setting(
        "Whether single sign-on is on, so that code on the instance can act as its user. "
        "Azure turns it off on an instance that has a setup script and is created for another user.",
        "enableSSO",
        azure_default=True,
        overridable=True,
        action="enableSso?api-version=2024-04-01-preview",
    )
    enable_root_access: bool | None = _kept_setting(
        "Whether the instance's user has root access.",
        "enableRootAccess",
        azure_default=True,
        api_version=_PREVIEW_API,
    )
    enable_os_patching: bool | None = _kept_setting(
        "Whether Azure patches the operating system.",
        "enableOSPatching",
        azure_default=False,
        api_version=_PREVIEW_API,
    )
    release_quota_on_stop: bool | None = _kept_setting(
        "Whether a stopped instance gives its quota back. It then starts only if enough quota is free.",
        "releaseQuotaOnStop",
        azure_default=False,
        api_version=_PREVIEW_API,
    )
    application_sharing_policy: Annotated[str | None, one_of("Personal", "Shared")] = _kept_setting(
        "Who may use the instance's applications: only its creator, or any workspace user with a suitable role.",
        "applicationSharingPolicy",
        azure_default="Shared",
        decode=decode_word("Personal", "Shared"),
    )
    disable_local_auth: bool | None = argument(
        Change.REFUSED,
        "Whether to turn local authentication off, so that only Microsoft Entra logins work.",
        path="properties.disableLocalAuth",
        may_be_omitted=True,
        left_alone=True,
        overridable=True,  # A built-in Azure policy rewrites it.
        default_doc="the existing instance's value, which a replacement keeps. "
        "A new instance gets `True`, or `False` if SSH is open and has a key",
        other_names=("local_auth_enabled",),
    )

    @classmethod
    def conflicts(cls, values: Values) -> Iterator[Diagnostic]:
        yield from super().conflicts(values)
        for given, other in permutations(["assigned_user_object_id", "assigned_user_tenant_id"]):
            if given in values and is_known(values[given]) and other not in values:
                yield missing_argument([other], f"This argument is required with {given}.", f"Add {other}.")

    @classmethod
    def implied(cls, values: Values) -> Json:
        """These are the values that Microsoft's own client sends."""
        uses_ssh = values.get("remote_login_port_public_access") == "Enabled" and "admin_user_ssh_key" in values
        return {
            f"{PROPERTIES}.computeInstanceAuthorizationType": "personal",
            "properties.disableLocalAuth": not uses_ssh,
        }

    @classmethod
    def inferred(cls, body: Json) -> Values:
        """Azure can leave enableNodePublicIp out of a response, but a running instance shows its addresses."""
        if get_path(body, f"{PROPERTIES}.connectivityEndpoints.publicIpAddress"):
            return {"enable_node_public_ip": True}
        is_running = ignore_case(get_path(body, f"{PROPERTIES}.state")) == "running"
        if is_running and get_path(body, f"{PROPERTIES}.connectivityEndpoints.privateIpAddress"):
            return {"enable_node_public_ip": False}
        return {}


def unique_name(name: str, workspace_id: str) -> str:
    """Return a valid instance name with a suffix that is always the same for one workspace."""
    suffix = "-w" + hashlib.sha256(workspace_id.lower().encode()).hexdigest()[:5]
    return name[: _MAX_NAME_LENGTH - len(suffix)].rstrip("-") + suffix
