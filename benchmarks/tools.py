"""Sets up the tools that are compared: this provider from Python and from YAML, the floor and OpenTofu.

All declare the same clusters.
"""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, Protocol

import yaml

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.world import World
from amlcompute_sandbox.engine.install import Engine
from amlcompute_sandbox.isolation import install_plugins_for

OURS = "ours"
OURS_FROM_YAML = "ours, from YAML"
FLOOR = "floor"
OPENTOFU = "OpenTofu"

# What a Pulumi program declares. OpenTofu has only bare clusters.
BARE_CLUSTER = "AmlCompute"
TRAINING_CLUSTER = "TrainingCluster"

# The kinds of work that are timed.
CREATE = "create"
PREVIEW = "preview"
REFRESH = "refresh"
UPDATE = "update"
DESTROY = "destroy"

# Where OpenTofu is in its conda environment.
TOFU_EXECUTABLE = Path("bin/tofu")

_YAML_EXAMPLE = Path(__file__).parents[1] / "examples" / "yaml" / "Pulumi.yaml"
"""The README's program, in YAML."""

_PARALLELISM = 100
_VM_SIZE = "Standard_NC24ads_A100_v4"
_OTHER_ARGUMENTS = {
    BARE_CLUSTER: "",
    # As in the README.
    TRAINING_CLUSTER: (
        f"subnet_id={seed.SUBNET!r}, storage={{"
        f"'datasets': StorageAccess({seed.LAKE!r}, container='datasets'), "
        f"'models': StorageAccess({seed.LAKE!r}, container='models', write=True)}}"
    ),
}

Clusters = dict[str, tuple[str, int]]
"""Each cluster's workspace ID and maximum node count, by cluster name."""


class Tool(Protocol):
    """An infrastructure tool, with a project in `folder`."""

    folder: Path
    environment: dict[str, str]
    commands: Mapping[str, list[str]]
    """The command for each kind of work. The two preview commands fail if they find a change."""

    def write_program(self, workspace_by_cluster: Mapping[str, str], max_nodes: int) -> None:
        """Write the program or configuration that declares these clusters."""

    def existing_clusters(self, world: World) -> Clusters:
        """Return the clusters that the tool has created."""


def _clusters_in_emulator(world: World) -> Clusters:
    clusters = {}
    for compute in world.computes.values():
        settings = compute["settings"]
        if compute["state"] != "Succeeded":
            # This matches no expected cluster, and shows the state in the error message.
            clusters[compute["name"]] = (compute["state"], 0)
        elif settings["vmSize"].lower() == _VM_SIZE.lower():
            clusters[compute["name"]] = (compute["workspace"], settings["scaleSettings"]["maxNodeCount"])
    return clusters


class PulumiTool:
    """Pulumi with this project's provider."""

    _import_lines: ClassVar[Mapping[str, str]] = {
        BARE_CLUSTER: "from pulumi_amlcompute import AmlCompute",
        TRAINING_CLUSTER: "from pulumi_amlcompute_components import StorageAccess, TrainingCluster",
    }

    def __init__(self, folder: Path, environment: Mapping[str, str], resource: str) -> None:
        self._resource = resource
        self.folder = folder
        self.environment = dict(environment)
        options = ["--non-interactive", f"--parallel={_PARALLELISM}"]
        up = ["pulumi", "up", "--yes", "--skip-preview", *options]
        self.commands: Mapping[str, list[str]] = {
            CREATE: up,
            PREVIEW: ["pulumi", "preview", "--expect-no-changes", *options],
            REFRESH: ["pulumi", "preview", "--expect-no-changes", "--refresh", *options],
            UPDATE: up,
            DESTROY: ["pulumi", "destroy", "--yes", "--skip-preview", *options],
        }
        (folder / "Pulumi.yaml").write_text("name: bench\nruntime: python\n")
        self._run_pulumi("stack", "init", environment["PULUMI_STACK"])

    def write_program(self, workspace_by_cluster: Mapping[str, str], max_nodes: int) -> None:
        arguments = f"vm_size={_VM_SIZE!r}, max_nodes={max_nodes}, {_OTHER_ARGUMENTS[self._resource]}"
        (self.folder / "__main__.py").write_text(
            f"{self._import_lines[self._resource]}\n\n"
            f"for name, workspace in {workspace_by_cluster!r}.items():\n"
            f"    {self._resource}(name, workspace_id=workspace, {arguments})\n"
        )

    def existing_clusters(self, world: World) -> Clusters:
        return _clusters_in_emulator(world)

    def _run_pulumi(self, *arguments: str) -> bytes:
        command = ["pulumi", "--non-interactive", *arguments]
        return subprocess.check_output(command, cwd=self.folder, env=self.environment)


class YamlTool(PulumiTool):
    """Pulumi with this project's plugin, and a YAML program. It declares only the README's `TrainingCluster`."""

    def __init__(self, folder: Path, environment: Mapping[str, str], engine: Engine) -> None:
        super().__init__(folder, environment, TRAINING_CLUSTER)
        install_plugins_for(_YAML_EXAMPLE, Path(environment["PULUMI_HOME"]).parent, engine, print)

    def write_program(self, workspace_by_cluster: Mapping[str, str], max_nodes: int) -> None:
        example = yaml.safe_load(_YAML_EXAMPLE.read_bytes())
        (cluster,) = example["resources"].values()
        resources = {
            name: cluster | {"properties": cluster["properties"] | {"workspaceId": workspace, "maxNodes": max_nodes}}
            for name, workspace in workspace_by_cluster.items()
        }
        # JSON is YAML too, and has no anchors for the values that the clusters share.
        (self.folder / "Pulumi.yaml").write_text(json.dumps(example | {"name": "bench", "resources": resources}))


class FloorTool(PulumiTool):
    """Pulumi with a provider that only sleeps for the provisioning time."""

    _import_lines: ClassVar[Mapping[str, str]] = {
        BARE_CLUSTER: "from benchmarks.floor import Cluster as AmlCompute",
        TRAINING_CLUSTER: "from benchmarks.floor_training import StorageAccess, TrainingCluster",
    }

    def __init__(
        self, folder: Path, environment: Mapping[str, str], resource: str, provisioning_seconds: float
    ) -> None:
        repository = Path(__file__).parent.parent
        variables = {"FLOOR_SECONDS": str(provisioning_seconds), "PYTHONPATH": str(repository)}
        super().__init__(folder, {**environment, **variables}, resource)

    def existing_clusters(self, world: World) -> Clusters:
        """Read the clusters from Pulumi's state, because the floor never calls the emulator."""
        deployment = json.loads(self._run_pulumi("stack", "export"))["deployment"]
        clusters = {}
        for resource in deployment.get("resources", ()):
            outputs = resource.get("outputs", {})
            if "compute_name" in outputs:
                clusters[outputs["compute_name"]] = (outputs["workspace_id"], outputs["max_nodes"])
        return clusters


class OpenTofuTool:
    """OpenTofu with the azurerm provider, both from the conda environment at `prefix`."""

    def __init__(self, folder: Path, environment: Mapping[str, str], prefix: Path) -> None:
        plugin = next(prefix.glob("plugins/**/terraform-provider-azurerm*"))
        overrides = f'dev_overrides {{ "hashicorp/azurerm" = {json.dumps(str(plugin.parent))} }}'
        cli_config = folder / "tofurc"
        cli_config.write_text(f"provider_installation {{\n{overrides}\n}}\n")
        self.folder = folder
        self.environment = {**environment, "CHECKPOINT_DISABLE": "1", "TF_CLI_CONFIG_FILE": str(cli_config)}
        tofu = str(prefix / TOFU_EXECUTABLE)
        options = ["-input=false", f"-parallelism={_PARALLELISM}"]
        apply = [tofu, "apply", "-auto-approve", *options]
        plan = [tofu, "plan", "-detailed-exitcode", *options]
        # Pulumi refreshes only when asked to, so `-refresh=false` keeps the comparison fair.
        self.commands: Mapping[str, list[str]] = {
            CREATE: apply,
            PREVIEW: [*plan, "-refresh=false"],
            REFRESH: plan,
            UPDATE: [*apply, "-refresh=false"],
            DESTROY: [*apply, "-refresh=false", "-destroy"],
        }

    def write_program(self, workspace_by_cluster: Mapping[str, str], max_nodes: int) -> None:
        provider = {
            "features": {},
            "metadata_host": self.environment["ARM_METADATA_HOSTNAME"],
            "resource_provider_registrations": "none",
            "enhanced_validation": {"locations": False, "resource_providers": False},
            "use_cli": False,
            "use_msi": False,
            "use_oidc": False,
        }
        common_arguments = {
            "location": seed.REGION,
            # Azure returns the size in upper case. With any other spelling, azurerm replaces the cluster on every run.
            "vm_size": _VM_SIZE.upper(),
            "vm_priority": "Dedicated",
            "scale_settings": {
                "min_node_count": 0,
                "max_node_count": max_nodes,
                "scale_down_nodes_after_idle_duration": "PT2M",
            },
        }
        # One block per cluster: OpenTofu evaluates a `for_each` again for every instance, which would slow it down.
        blocks = {
            name: {**common_arguments, "name": name, "machine_learning_workspace_id": workspace_id}
            for name, workspace_id in workspace_by_cluster.items()
        }
        configuration = {
            "terraform": {"required_providers": {"azurerm": {"source": "hashicorp/azurerm"}}},
            "provider": {"azurerm": provider},
            "resource": {"azurerm_machine_learning_compute_cluster": blocks},
        }
        (self.folder / "main.tf.json").write_text(json.dumps(configuration))

    def existing_clusters(self, world: World) -> Clusters:
        return _clusters_in_emulator(world)
