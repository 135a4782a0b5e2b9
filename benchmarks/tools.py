"""The three tools, each given the same clusters to declare."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.world import World

PARALLEL = 100
SIZE = "Standard_DS2_v2"
WORKS = CREATE, PREVIEW, REFRESH, UPDATE, DESTROY = "create", "preview", "refresh", "update", "destroy"
OURS, FLOOR, OPENTOFU = "ours", "floor", "OpenTofu"


class Contender(Protocol):
    folder: Path
    environment: dict[str, str]
    commands: Mapping[str, list[str]]
    """By work. A preview fails if it finds a change."""

    def declare(self, clusters: Mapping[str, str], max_nodes: int) -> None:
        """`clusters` gives each name's workspace."""

    def made(self, world: World) -> dict[str, tuple[str, int]]:
        """Return the workspace and the most nodes of each cluster that exists."""


def _in_azure(world: World) -> dict[str, tuple[str, int]]:
    return {
        each["name"]: (each["workspace"], each["settings"]["scaleSettings"]["maxNodeCount"])
        for each in world.computes.values()
        if each["state"] == "Succeeded" and each["settings"]["vmSize"].lower() == SIZE.lower()
    } | {each["name"]: (each["state"], 0) for each in world.computes.values() if each["state"] != "Succeeded"}


class Ours:
    _import = "from pulumi_amlcompute import AmlCompute as Cluster"

    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self.folder, self.environment = folder, dict(environment)
        run = ["--non-interactive", f"--parallel={PARALLEL}"]
        up, preview = ["pulumi", "up", "--yes", "--skip-preview", *run], ["pulumi", "preview", "--expect-no-changes"]
        self.commands: Mapping[str, list[str]] = {
            CREATE: up,
            PREVIEW: [*preview, *run],
            REFRESH: [*preview, "--refresh", *run],
            UPDATE: up,
            DESTROY: ["pulumi", "destroy", *up[2:]],
        }
        (folder / "Pulumi.yaml").write_text("name: bench\nruntime: python\n")
        self._pulumi("stack", "init", environment["PULUMI_STACK"])

    def declare(self, clusters: Mapping[str, str], max_nodes: int) -> None:
        (self.folder / "__main__.py").write_text(
            f"{self._import}\n\nfor name, workspace in {clusters!r}.items():\n"
            f"    Cluster(name, workspace_id=workspace, vm_size={SIZE!r}, max_nodes={max_nodes})\n"
        )

    def made(self, world: World) -> dict[str, tuple[str, int]]:
        return _in_azure(world)

    def _pulumi(self, *arguments: str) -> bytes:
        command = ["pulumi", "--non-interactive", *arguments]
        return subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, check=True).stdout


class Floor(Ours):
    _import = "from benchmarks.floor import Cluster"

    def __init__(self, folder: Path, environment: Mapping[str, str], seconds: float) -> None:
        variables = {"FLOOR_SECONDS": str(seconds), "PYTHONPATH": str(Path(__file__).parent.parent)}
        super().__init__(folder, {**environment, **variables})

    def made(self, world: World) -> dict[str, tuple[str, int]]:
        """The floor's clusters exist in state only."""
        resources = json.loads(self._pulumi("stack", "export"))["deployment"].get("resources", ())
        outputs = [each["outputs"] for each in resources if "compute_name" in each.get("outputs", ())]
        return {each["compute_name"]: (each["workspace_id"], each["max_nodes"]) for each in outputs}


class OpenTofu:
    def __init__(self, folder: Path, environment: Mapping[str, str], prefix: Path) -> None:
        """`prefix` is a conda environment with opentofu and terraform-provider-azurerm."""
        plugin = next(prefix.glob("plugins/**/terraform-provider-azurerm*"))
        overrides = f'dev_overrides {{ "hashicorp/azurerm" = {json.dumps(str(plugin.parent))} }}'
        (folder / "tofurc").write_text(f"provider_installation {{\n{overrides}\n}}\n")
        self.folder = folder
        self.environment = {**environment, "CHECKPOINT_DISABLE": "1", "TF_CLI_CONFIG_FILE": str(folder / "tofurc")}
        tofu, run = str(prefix / "bin" / "tofu"), ["-input=false", f"-parallelism={PARALLEL}"]
        apply, plan = [tofu, "apply", "-auto-approve", *run], [tofu, "plan", "-detailed-exitcode", *run]
        self.commands: Mapping[str, list[str]] = {
            CREATE: apply,
            PREVIEW: [*plan, "-refresh=false"],
            REFRESH: plan,
            # Pulumi does not refresh unasked.
            UPDATE: [*apply, "-refresh=false"],
            DESTROY: [*apply, "-refresh=false", "-destroy"],
        }

    def declare(self, clusters: Mapping[str, str], max_nodes: int) -> None:
        provider = {
            "features": {},
            "metadata_host": self.environment["ARM_METADATA_HOSTNAME"],
            "resource_provider_registrations": "none",
            "enhanced_validation": {"locations": False, "resource_providers": False},
            **dict.fromkeys(["use_cli", "use_msi", "use_oidc"], False),
        }
        cluster = {
            "location": seed.REGION,
            # As Azure reports it. In any other spelling, azurerm replaces the cluster on every run.
            "vm_size": SIZE.upper(),
            "vm_priority": "Dedicated",
            "scale_settings": {
                "min_node_count": 0,
                "max_node_count": max_nodes,
                "scale_down_nodes_after_idle_duration": "PT2M",
            },
        }
        # A block for each: OpenTofu evaluates a `for_each` anew for every instance, which would handicap it.
        blocks = {name: {**cluster, "name": name, "machine_learning_workspace_id": at} for name, at in clusters.items()}
        configuration = {
            "terraform": {"required_providers": {"azurerm": {"source": "hashicorp/azurerm"}}},
            "provider": {"azurerm": provider},
            "resource": {"azurerm_machine_learning_compute_cluster": blocks},
        }
        (self.folder / "main.tf.json").write_text(json.dumps(configuration))

    def made(self, world: World) -> dict[str, tuple[str, int]]:
        return _in_azure(world)
