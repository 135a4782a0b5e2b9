"""Keeps a command that runs in the sandbox away from real clouds.

It builds environment variables that point at the emulator and hold none of the user's credentials. Pulumi config takes
precedence over those variables, so it also refuses config that holds a login.
"""

import itertools
import json
import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import distribution, version
from pathlib import Path
from urllib.parse import unquote

from pulumi_amlcompute.project_files import CONFIG_SUFFIXES, read_config_file
from pulumi_amlcompute.user_files import FileError

from .emulator import seed
from .emulator.server import Emulator
from .engine.install import YAML_HOST_VERSION, Engine, Notify, find_yaml_host, write_launcher
from .engine.packages import installed_packages
from .errors import SandboxError

STACK = "sandbox"
PASSPHRASE = "sandbox"

_SOURCE_VARIABLE = "AMLCOMPUTE_CLONE_OR_WHEEL"
"""Tells the templates' requirements.txt where this package is."""
_INSTALLING_COMMANDS = (["install"], ["new"], ["package", "add"])
_DEPLOYING_COMMANDS = (["preview"], ["up"], ["refresh"], ["destroy"])

_CLOUD_VARIABLE = re.compile(
    r"(AZURE|SYSTEM_OIDC|(ARM|AWS|GOOGLE|CLOUDSDK|PULUMI|IDENTITY|MSAL|MSI|IMDS|ACTIONS_ID_TOKEN)_).*"
    # What Azure Pipelines and its AzureCLI task give to a script. Windows spells every name in upper case.
    r"|(?i:SYSTEM_ACCESSTOKEN|idToken|servicePrincipalId|servicePrincipalKey|tenantId)"
)
_HARMLESS_VARIABLE_PREFIXES = (
    "PULUMI_DEBUG_",
    "PULUMI_EXPERIMENTAL",
    "PULUMI_PARALLEL",
    "PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES",
)
_PROXY_VARIABLES = ("NO_PROXY", "no_proxy")
_CERTIFICATE_VARIABLES = ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "CURL_CA_BUNDLE")
_HARMLESS_CONFIG_KEYS = ("location", "subscriptionId", "tenantId", "partnerId", "disablePulumiPartnerId")
"""The keys that neither hold a credential nor choose a cloud or a way to log in."""
_LOGIN_CONFIG_KEY = re.compile(rf"azure(-native)?:(?!({'|'.join(_HARMLESS_CONFIG_KEYS)})$).+", re.IGNORECASE)
_LONG_OPTION_WITH_VALUE = re.compile(r"(--[^=]+)=(.*)", re.DOTALL)
_SHORT_OPTION_WITH_VALUE = re.compile(r"(-\w)=?(.+)", re.DOTALL)


def sandbox_environment(home: Path, emulator: Emulator, engine: Engine) -> dict[str, str]:
    """Return this process's environment variables, with the sandbox's settings in place of any cloud credentials.

    This also creates the folders in `home` that the variables name, and installs the stand-in azure-native plugin.
    """
    for folder in ("state", "pulumi", "azure"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    _install_azure_native(home, version("pulumi-azure-native"))
    inherited = {name: value for name, value in os.environ.items() if _is_safe_to_inherit(name)}
    return {
        **inherited,
        "PATH": _search_path(engine),
        **dict.fromkeys(_PROXY_VARIABLES, "127.0.0.1,localhost"),
        **dict.fromkeys(_CERTIFICATE_VARIABLES, str(emulator.authority)),
        "ARM_METADATA_HOSTNAME": emulator.host,
        "ARM_SUBSCRIPTION_ID": seed.SUBSCRIPTION,
        "ARM_TENANT_ID": seed.TENANT,
        "ARM_CLIENT_ID": seed.CLIENT,
        "ARM_CLIENT_SECRET": emulator.azure.cloud.client_secret,
        "AZURE_CONFIG_DIR": str(home / "azure"),
        "PULUMI_HOME": str(home / "pulumi"),
        "PULUMI_BACKEND_URL": f"file://{home / 'state'}",
        "PULUMI_STACK": STACK,
        "PULUMI_CONFIG_PASSPHRASE": PASSPHRASE,
        "PULUMI_PYTHON_CMD": sys.executable,
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        "PULUMI_IGNORE_AMBIENT_PLUGINS": "true",
    }


def install_plugins_for(project: Path, home: Path, engine: Engine, notify: Notify) -> None:
    """Install in the sandbox's PULUMI_HOME the plugins that a project needs and the engine lacks."""
    language, virtualenv = _read_runtime(project)
    # uv's default needs no option, because Pulumi chooses uv when it finds uv.lock.
    for package in installed_packages(virtualenv or project.parent / ".venv"):
        if package.name.replace("_", "-") == "pulumi-azure-native":
            _install_azure_native(home, package.version)
    if language != "python":
        folder = _plugin_folder(home, "resource-amlcompute", version("pulumi-amlcompute"))
        write_launcher(folder / "pulumi-resource-amlcompute", "pulumi_amlcompute_plugin")
    if language == "yaml" and not engine.has_yaml_host:
        host = find_yaml_host(notify)
        link = _plugin_folder(home, "language-yaml", YAML_HOST_VERSION) / host.name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(host)


def require_virtualenv(project: Path, command: Sequence[str]) -> None:
    """Raise SandboxError if the command needs a virtual environment that the project names and lacks.

    Pulumi's Python host would create an empty one, and then fail to reach a package index from inside the sandbox.
    """
    _, virtualenv = _read_runtime(project)
    if virtualenv and not virtualenv.exists() and pulumi_words(command)[:1] in _DEPLOYING_COMMANDS:
        raise SandboxError(
            f"`virtualenv` in {project.name} names {virtualenv}, which does not exist. "
            "Run `amlcompute-sandbox pulumi install` to create it."
        )


def _read_runtime(project: Path) -> tuple[object, Path | None]:
    """Return a project's language, and the folder that its option `virtualenv` names."""
    runtime = _read_config_file(project).get("runtime")
    if not isinstance(runtime, Mapping):
        return runtime, None
    options = runtime.get("options")
    name = options.get("virtualenv") if isinstance(options, Mapping) else None
    return runtime.get("name"), project.parent / str(name) if name else None


def _install_azure_native(home: Path, sdk_version: str) -> None:
    """Pulumi accepts only the plugin whose version is exactly that of the SDK."""
    folder = _plugin_folder(home, "resource-azure-native", sdk_version)
    write_launcher(folder / "pulumi-resource-azure-native", f"{__package__}.engine.azure_native")


def _plugin_folder(home: Path, kind_and_name: str, plugin_version: str) -> Path:
    return home / "pulumi" / "plugins" / f"{kind_and_name}-v{plugin_version}"


def environment_for(command: Sequence[str], environment: Mapping[str, str]) -> Mapping[str, str]:
    """Return the sandbox's variables for a command.

    A command that installs packages keeps the user's certificates and proxy settings, because it must reach a package
    index. It does not run the program.
    """
    words = pulumi_words(command)
    if not any(words[: len(each)] == each for each in _INSTALLING_COMMANDS):
        return environment
    restored = (*_PROXY_VARIABLES, *_CERTIFICATE_VARIABLES)
    others = {name: value for name, value in environment.items() if name not in restored}
    return _own_source() | others | {name: os.environ[name] for name in restored if name in os.environ}


def pulumi_words(command: Sequence[str]) -> list[str]:
    """Return the words of a `pulumi` command that are not options, such as `package`, `add` and a folder."""
    if Path(command[0]).name != "pulumi":
        return []
    folders = _option_values(command, "--cwd", "-C")
    return [word for word in command[1:] if not word.startswith("-") and word not in folders]


def _own_source() -> dict[str, str]:
    """Return the variable that names the clone or wheel from which the sandbox was installed, if there was one."""
    origin = json.loads(distribution("pulumi-amlcompute").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin or not origin.get("url", "").startswith("file://"):
        return {}
    return {_SOURCE_VARIABLE: unquote(origin["url"].removeprefix("file://"))}


def _is_safe_to_inherit(variable: str) -> bool:
    return variable.startswith(_HARMLESS_VARIABLE_PREFIXES) or not _CLOUD_VARIABLE.fullmatch(variable)


def _search_path(engine: Engine) -> str:
    """Return a PATH on which the sandbox's own Python and the engine's `pulumi` are found first."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    # Add the engine's folder only when needed: a folder such as /usr/bin would put another Python first.
    if shutil.which("pulumi", path=path) == str(engine.binary):
        return path
    return os.pathsep.join([str(engine.binary.parent), path])


def folder_of(command: Sequence[str]) -> Path:
    """Return the folder in which a command works: the value of Pulumi's --cwd, or else the current folder."""
    folders = _option_values(command, "--cwd", "-C")
    if folders and Path(command[0]).name == "pulumi":
        return Path(folders[-1]).resolve()
    return Path.cwd()


def refuse_real_logins(project: Path | None, home: Path, command: Sequence[str]) -> None:
    """Raise SandboxError if the command could use Pulumi config with an Azure login or a cloud secrets provider."""
    if any(_is_cloud_secrets_provider(value) for value in _option_values(command, "--secrets-provider")):
        raise SandboxError(
            "--secrets-provider names a cloud service, which the sandbox must not reach. "
            "Remove the option: the sandbox encrypts secrets with a passphrase."
        )
    source_by_key = dict.fromkeys(_config_keys_in_command(command), "the command")
    for file in _config_files(project, home, command):
        content = _read_config_file(file)
        if _is_cloud_secrets_provider(content.get("secretsprovider")):
            raise SandboxError(
                f"{file} uses a cloud service as its secrets provider, which the sandbox must not reach. "
                "Use a stack that was created in the sandbox."
            )
        config = content.get("config")
        if isinstance(config, Mapping):
            source_by_key.update({str(key): str(file) for key in config})
    logins = [f"{key} in {source}" for key, source in source_by_key.items() if _LOGIN_CONFIG_KEY.fullmatch(key)]
    if logins:
        raise SandboxError(
            f"{', '.join(logins)} could make Pulumi use real Azure instead of the emulator. "
            f"Keep login settings only in the config of your real stacks. The sandbox uses the stack {STACK!r}."
        )


def _is_cloud_secrets_provider(provider: object) -> bool:
    """Pulumi names a cloud secrets provider by a URL, such as `azurekeyvault://...`."""
    return "://" in str(provider)


def _option_values(command: Sequence[str], *names: str) -> list[str]:
    """Return the values that a command line gives to an option, as `--name value`, `--name=value` or `-nvalue`."""
    words: list[str] = []
    for word in command:
        option_with_value = _LONG_OPTION_WITH_VALUE.fullmatch(word) or _SHORT_OPTION_WITH_VALUE.fullmatch(word)
        words += option_with_value.groups() if option_with_value else [word]
    return [value for name, value in itertools.pairwise(words) if name in names]


def _config_keys_in_command(command: Sequence[str]) -> list[str]:
    """Return the config keys that the command line may set. For `pulumi config set`, every word counts as one."""
    assignments = _option_values(command, "--config", "-c")
    if "config" in command and ("set" in command or "set-all" in command):
        assignments += command
    return [assignment.partition("=")[0] for assignment in assignments]


def _config_files(project: Path | None, home: Path, command: Sequence[str]) -> list[Path]:
    """Return the existing files from which the command could read Pulumi config."""
    files = []
    for name in _option_values(command, "--config-file"):
        files += [Path(name), folder_of(command) / name]
    if project:
        files.append(project)
        folder = stack_config_folder(project)
        for stack in _usable_stacks(home, command):
            files += [folder / f"Pulumi.{stack}{suffix}" for suffix in CONFIG_SUFFIXES]
    return [file for file in files if file.is_file()]


def _usable_stacks(home: Path, command: Sequence[str]) -> set[str]:
    """Return the sandbox's own stack, the stacks that the command names, and all others in the sandbox's backend."""
    in_command = [name.rpartition("/")[2] for name in _option_values(command, "--stack", "-s")]
    in_backend = [file.stem for file in (home / "state").glob(".pulumi/stacks/*/*.json")]
    return {STACK, *in_command, *in_backend}


def stack_config_folder(project: Path) -> Path:
    """Return the folder that holds the config files of a project's stacks."""
    settings = _read_config_file(project)
    # `config` with a text value is the older spelling of `stackConfigDir`.
    for key in ("stackConfigDir", "config"):
        folder = settings.get(key)
        if folder and isinstance(folder, str):
            return project.parent / folder
    return project.parent


def _read_config_file(file: Path) -> Mapping[str, object]:
    """Return the top-level mapping of a project or stack file. Raise SandboxError if the file cannot be parsed."""
    try:
        return read_config_file(file)
    except FileError as error:
        raise SandboxError(str(error)) from None
