"""Runs a project's program or a function in this process, under mocks, and leaves the process as it was."""

import asyncio
import os
import runpy
import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pulumi
from pulumi.runtime import settings
from pulumi.runtime.mocks import MockMonitor

from pulumi_amlcompute.project_files import find_project

from ..errors import SandboxError
from . import config_files
from .program_config import ProgramConfig, config_of_function, config_of_project

_PROJECT_OF_FUNCTION = "project"


def run_program(
    program: str | os.PathLike[str] | Callable[[], object],
    monitor: MockMonitor,
    stack: str,
    overrides: Mapping[str, Any],
    passphrase: str | None,
) -> None:
    """Run a program until all of its resources are registered. `Mocks.run` describes the arguments."""
    if callable(program):
        config = config_of_function(_PROJECT_OF_FUNCTION, overrides)
        _run(program, monitor, _PROJECT_OF_FUNCTION, stack, config, Path.cwd())
        return
    start = Path(program).resolve()
    project_file = find_project(start) if start.is_dir() else None
    if project_file is None:
        raise SandboxError(f"{start} is not in a Pulumi project. Pass the folder of Pulumi.yaml to run(...).")
    project = config_files.read_project_name(project_file)
    config = config_of_project(project_file, stack, overrides, passphrase)
    main = _find_main(project_file)
    with _working_in(main.parent):
        _run(
            lambda: runpy.run_path(str(main), run_name="__main__"), monitor, project, stack, config, project_file.parent
        )


def _find_main(project_file: Path) -> Path:
    setting = config_files.find_entry(config_files.parse(project_file), "main")
    main = project_file.parent / str(setting.value if setting else "")
    if main.is_dir():
        main /= "__main__.py"
    if not main.is_file():
        raise SandboxError(f"the program {main} does not exist. Create it, or correct `main` in {project_file}.")
    return main.resolve()


def _run(
    function: Callable[[], object], monitor: MockMonitor, project: str, stack: str, config: ProgramConfig, root: Path
) -> None:
    def call() -> None:
        function()

    async def run() -> None:
        settings.reset_options(root_directory=str(root))
        pulumi.runtime.set_all_config(config.values, config.secret_keys)
        pulumi.runtime.set_mocks(monitor.mocks, project, stack, False, monitor=monitor, organization="organization")
        # `set_mocks` makes a stack that has already registered its outputs.
        settings.set_root_resource(None)  # type: ignore[arg-type]
        await pulumi.runtime.run_in_stack(call)

    # A new thread has its own event loop and its own Pulumi settings, so those of other tests stay as they are.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, run()).result()


@contextmanager
def _working_in(folder: Path) -> Iterator[None]:
    """Work in a program's folder, and import its modules anew: they may read config or declare resources on import."""
    earlier_folder = Path.cwd()
    earlier_modules = _remove_modules(folder)
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        _remove_modules(folder)
        sys.modules.update(earlier_modules)
        sys.path.remove(str(folder))
        os.chdir(earlier_folder)


def _remove_modules(folder: Path) -> dict[str, Any]:
    """Remove the imported modules that have the name of a module or a package in the folder, and return them."""
    names = set()
    for path in folder.iterdir():
        is_namespace_package = path.is_dir() and not getattr(sys.modules.get(path.name), "__file__", None)
        if path.suffix == ".py" or is_namespace_package or any(path.glob("__init__.py")):
            names.add(path.name.removesuffix(".py"))
    names -= {"__main__", *sys.stdlib_module_names}
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in names}
