"""Azure's clouds (public, US Government, China, or a custom one) and the hosts that belong to each."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from pydantic import ValidationError

from ..model.azure.responses import AzureModel, at
from .errors import LoginError, Response, describe_response


@dataclass(frozen=True)
class Cloud:
    """One cloud's URLs. `name` is the name that the Azure CLI uses."""

    name: str
    resource_manager: str
    authority: str
    audience: str
    ml_domains: tuple[str, ...] = ()
    """The domains of the Machine Learning service's own APIs. Their parent domains also hold customers' VMs."""
    custom: bool = False

    def owns(self, url: str) -> bool:
        """Return whether a token for this cloud may be sent to the URL."""
        try:
            target = urlsplit(url)
            port = target.port or 443
        except ValueError:
            return False
        if target.scheme != "https" or "@" in target.netloc or "\\" in url:
            return False
        host = target.hostname or ""
        manager = urlsplit(self.resource_manager)
        is_manager = host == manager.hostname and port == (manager.port or 443)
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


def find_cloud(name: str) -> Cloud:
    """Return the cloud with this name, as azure-native or the Azure CLI spells it."""
    for key, cloud in CLOUDS.items():
        if name.lower() in (key, cloud.name.lower(), f"azure{key}cloud"):
            return cloud
    remedy = f"Set azure-native:environment or ARM_ENVIRONMENT to one of {', '.join(CLOUDS)}, or ARM_METADATA_HOSTNAME."
    raise LoginError(f"The Azure cloud {name!r} is not known.", remedy, code="unknown-cloud")


class _Metadata(AzureModel):
    name: str = ""
    resource_manager: str
    authority: str = at("authentication.loginEndpoint")
    audiences: tuple[str, ...] = at("authentication.audiences", ())


def parse_custom_cloud(host: str, response: Response) -> Cloud:
    """Return the cloud that the response from a host's /metadata/endpoints describes."""
    remedy = "Check ARM_METADATA_HOSTNAME or azure-native:metadataHost."
    try:
        metadata = _Metadata.model_validate(response.body if response.status == 200 else None)
    except ValidationError:
        cause = f"The host {host} does not describe a cloud. {describe_response('GET /metadata/endpoints', response)}"
        raise LoginError(cause, remedy, code="unknown-cloud") from None
    manager = metadata.resource_manager.rstrip("/")
    if not (manager.startswith("https://") and metadata.authority.startswith("https://")):
        raise LoginError(f"The host {host} lists endpoints that do not use HTTPS.", remedy, code="unknown-cloud")
    audience = metadata.audiences[0].rstrip("/") if metadata.audiences else manager
    return Cloud(metadata.name or host, manager, metadata.authority.rstrip("/"), audience, custom=True)
