"""`amlcompute-sandbox demo`: a guided tour from the first preview of a GPU cluster to its deletion.

The tour runs the real Pulumi engine against the emulator, in a temporary folder.
"""

import tempfile
from pathlib import Path

import yaml
from rich.console import Console
from rich.syntax import Syntax

from .emulator import seed
from .engine.install import Engine
from .errors import SandboxError
from .outside import Outside
from .running import Sandbox, running

_CONFIG = {"workspaceId": seed.WORKSPACE, "subnetId": seed.SUBNET, "storageId": seed.LAKE}
_PROGRAM = """\
import pulumi
from pulumi_amlcompute_components import StorageAccess, TrainingCluster

config = pulumi.Config()
lake = config.require("storageId")

TrainingCluster(
    "train",
    workspace_id=config.require("workspaceId"),
    vm_size="{vm_size}",
    max_nodes={max_nodes},
    subnet_id=config.require("subnetId"),
    storage={{
        "datasets": StorageAccess(lake, container="datasets"),
        "models": StorageAccess(lake, {models_container}write=True),
    }},
)
"""
_DIAGRAM = """\
identity --+-- reads lake/datasets --+--> cluster "train", in the subnet, with no public address
           +-- writes lake/models ---+
"""
_REPORT_COMMAND = "pulumi preview --json --show-sames --refresh | amlcompute report"
_SIZE_WITH_QUOTA = "Standard_NC24ads_A100_v4"
_SIZE_WITHOUT_QUOTA = "Standard_NC40ads_H100_v5"
_EXIT_COMMAND_NOT_FOUND = 127


def run_demo(engine: Engine) -> None:
    """Run the whole tour. Raise SandboxError if a step does not end as expected."""
    with tempfile.TemporaryDirectory(prefix="amlcompute-demo-") as folder_name:
        folder = Path(folder_name)
        project = {"name": "demo", "runtime": "python", "config": _CONFIG}
        (folder / "Pulumi.yaml").write_text(yaml.safe_dump(project))
        with running(folder / ".amlcompute-sandbox", engine) as sandbox:
            sandbox.select_stack(folder)
            _run_steps(_Tour(sandbox, folder))


class _Tour:
    """The demo's Pulumi project, and the console on which its steps are shown."""

    def __init__(self, sandbox: Sandbox, folder: Path) -> None:
        self.sandbox = sandbox
        self.folder = folder
        self.console = Console(highlight=False)
        self._step_number = 0

    def start_step(self, title: str) -> None:
        self._step_number += 1
        self.console.print()
        self.console.rule(f"[bold]{self._step_number}. {title}", align="left")

    def write_program(self, max_nodes: int, vm_size: str = _SIZE_WITH_QUOTA, grant_whole_account: bool = False) -> str:
        """Write the project's `__main__.py`, and return its text."""
        models_container = "" if grant_whole_account else 'container="models", '
        program = _PROGRAM.format(vm_size=vm_size, max_nodes=max_nodes, models_container=models_container)
        (self.folder / "__main__.py").write_text(program)
        return program

    def run(self, command: str, expect_failure: bool = False) -> None:
        """Show a command and run it. Raise SandboxError if it does not end as expected."""
        self.console.print(f"$ {command}", style="bold", markup=False, soft_wrap=True)
        arguments = ["sh", "-c", command] if "|" in command else command.split()
        status = self.sandbox.run(arguments, self.folder)
        failed = status != 0
        if failed != expect_failure or status == _EXIT_COMMAND_NOT_FOUND:
            raise SandboxError(f"the demo stopped, because `{command}` exited with the unexpected status {status}.")


def _run_steps(tour: _Tour) -> None:
    emulator = tour.sandbox.emulator
    azure = emulator.azure
    outside = Outside(lambda: azure)

    tour.start_step("Declare a GPU cluster that can read and write data, and preview it")
    program = tour.write_program(max_nodes=4)
    tour.console.print(Syntax(program, "python", background_color="default"))
    tour.console.print(_DIAGRAM, soft_wrap=True)
    tour.run("pulumi preview")

    tour.start_step("Create it")
    tour.run("pulumi up --yes --skip-preview")
    (cluster_id,) = azure.cloud.world.computes

    tour.start_step("Raise max_nodes to 8: an update in place")
    tour.write_program(max_nodes=8)
    tour.run("pulumi up --yes --skip-preview --diff")

    tour.start_step("Someone sets the maximum to 2 in the portal: a refresh finds the drift")
    outside.edit(cluster_id, max_nodes=2)
    tour.run("pulumi up --yes --skip-preview --refresh --diff")

    tour.start_step("Ask for H100s, for which there is no quota: the preview refuses")
    tour.write_program(max_nodes=8, vm_size=_SIZE_WITHOUT_QUOTA)
    tour.run("pulumi preview", expect_failure=True)

    tour.start_step("Report that change, and a wider grant, while a job runs")
    tour.write_program(max_nodes=8, vm_size=_SIZE_WITHOUT_QUOTA, grant_whole_account=True)
    outside.start_job(cluster_id, "finetune-42")
    tour.run(_REPORT_COMMAND, expect_failure=True)

    tour.start_step("The job ends, but a schedule uses the cluster: its removal is refused")
    outside.end_job(cluster_id)
    outside.add_schedule(cluster_id, "nightly-retrain")
    tour.run("pulumi destroy --yes --skip-preview", expect_failure=True)

    tour.start_step("The schedule is disabled. Destroy the cluster")
    outside.disable_schedule("nightly-retrain")
    tour.run("pulumi destroy --yes --skip-preview")
    tour.console.print(
        f"\nNo Azure was touched: all {len(azure.requests)} requests went to the emulator on "
        f"{emulator.host}, which now has {len(azure.cloud.world.computes)} computes.",
        soft_wrap=True,
    )
