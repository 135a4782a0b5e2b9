"""Azure's clouds and their hosts."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from ..model.diagnostics import AmlComputeError
from ..model.values import get_path
from .errors import Response, describe_response


@dataclass(frozen=True)
class Cloud:
    name: str
    """As the Azure CLI calls it."""
    resource_manager: str
    authority: str
    audience: str
    ml_domains: tuple[str, ...] = ()
    """Where the Machine Learning service's own APIs live. Their parent domains also hold customers' machines."""
    custom: bool = False

    def owns(self, url: str) -> bool:
        """Whether a token for this cloud may be sent to the URL."""
        try:
            target, manager = urlsplit(url), urlsplit(self.resource_manager)
            host, port = target.hostname or "", target.port or 443
        except ValueError:
            return False
        if target.scheme != "https" or "@" in target.netloc or "\\" in url:
            return False
        is_manager = (host, port) == (manager.hostname, manager.port or 443)
        return is_manager or (port == 443 and host.endswith(self.ml_domains))


def _cloud(name: str, manager: str, login: str, *ml_domains: str) -> Cloud:
    return Cloud(name, f"https://{manager}", f"https://{login}", f"https://{manager}", ml_domains)


CLOUDS = {
    "public": _cloud(
        "AzureCloud", "management.azure.com", "login.microsoftonline.com", ".api.azureml.ms", ".experiments.azureml.net"
    ),
    "usgovernment": _cloud(
        "AzureUSGovernment", "management.usgovcloudapi.net", "login.microsoftonline.us", ".api.ml.azure.us"
    ),
    "china": _cloud("AzureChinaCloud", "management.chinacloudapi.cn", "login.chinacloudapi.cn", ".api.ml.azure.cn"),
}


def cloud_named(name: str) -> Cloud:
    for key, cloud in CLOUDS.items():
        if name.lower() in (key, cloud.name.lower(), f"azure{key}cloud"):
            return cloud
    raise AmlComputeError(
        f"the cloud {name!r} is not known. Set azure-native:environment or ARM_ENVIRONMENT to one of "
        f"{', '.join(CLOUDS)}, or ARM_METADATA_HOSTNAME for a custom cloud."
    )


def custom_cloud(host: str, metadata: Response) -> Cloud:
    """Read the document at a custom cloud's /metadata/endpoints."""
    manager, authority = (
        get_path(metadata.body, "resourceManager"),
        get_path(metadata.body, "authentication.loginEndpoint"),
    )
    if metadata.status != 200 or not (manager and authority):
        raise AmlComputeError(
            f"{host} does not describe a cloud. {describe_response('GET /metadata/endpoints', metadata)} "
            "Check ARM_METADATA_HOSTNAME."
        )
    if not all(str(url).startswith("https://") for url in (manager, authority)):
        raise AmlComputeError(f"{host} names endpoints that are not HTTPS. Check ARM_METADATA_HOSTNAME.")
    audience = (get_path(metadata.body, "authentication.audiences") or [manager])[0]
    name = str(metadata.body.get("name", host))
    return Cloud(name, manager.rstrip("/"), authority.rstrip("/"), audience.rstrip("/"), custom=True)
