"""A stand-in for pulumi-language-python, the plugin through which the Pulumi CLI runs a Python program or plugin.

The sandbox uses it when it builds the CLI with Go, because that build does not include the real plugin. The stand-in
follows `virtualenv` in Pulumi.yaml, and ignores `toolchain` and `typechecker`.
"""

import importlib
import importlib.util
import json
import os
import selectors
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import grpc
from google.protobuf import empty_pb2

from .packages import installed_packages, required_plugins
from .plugin import serve

_EXIT_ERROR_ALREADY_LOGGED = 32
"""The exit status with which a program says that it has already reported its own error."""


def _import_grpc_stub(name: str) -> ModuleType:
    """Import one of Pulumi's gRPC modules without running the `__init__.py` files above it, which load the whole SDK.

    The CLI starts this host twice for each command, so its start-up time matters.
    """
    for package in ("pulumi", "pulumi.runtime", "pulumi.runtime.proto"):
        if package not in sys.modules and (spec := importlib.util.find_spec(package)):
            sys.modules[package] = importlib.util.module_from_spec(spec)
    return importlib.import_module(f"pulumi.runtime.proto.{name}")


if TYPE_CHECKING:
    from pulumi.runtime.proto import language_pb2, language_pb2_grpc, plugin_pb2
else:
    language_pb2 = _import_grpc_stub("language_pb2")
    language_pb2_grpc = _import_grpc_stub("language_pb2_grpc")
    plugin_pb2 = _import_grpc_stub("plugin_pb2")


class LanguageHost(language_pb2_grpc.LanguageRuntimeServicer):
    """The calls of Pulumi's `LanguageRuntime` gRPC service that the CLI needs to run a program."""

    def __init__(self, engine_address: str) -> None:
        self._engine_address = engine_address

    def GetPluginInfo(self, request: Any, context: Any) -> plugin_pb2.PluginInfo:
        return plugin_pb2.PluginInfo(version="1.0.0")

    def GetRequiredPackages(self, request: Any, context: Any) -> language_pb2.GetRequiredPackagesResponse:
        installed = installed_packages(_existing_virtualenv(request.info, context))
        packages = [plugin_pb2.PackageDependency(kind="resource", **each) for each in required_plugins(installed)]
        return language_pb2.GetRequiredPackagesResponse(packages=packages)

    def InstallDependencies(self, request: Any, context: Any) -> Iterator[language_pb2.InstallDependenciesResponse]:
        """Create the project's virtual environment, if it names one, and install its requirements.txt."""
        folder = Path(request.info.program_directory)
        virtualenv = _virtualenv(request.info)
        commands = [[sys.executable, "-m", "venv", str(virtualenv)]] if virtualenv else []
        if (folder / "requirements.txt").exists():
            commands.append([_python_of(virtualenv), "-m", "pip", "install", "-r", "requirements.txt"])
        for command in commands:
            result = subprocess.run(command, cwd=folder, capture_output=True, check=False)
            yield language_pb2.InstallDependenciesResponse(stdout=result.stdout, stderr=result.stderr)
            if result.returncode:
                context.abort(grpc.StatusCode.UNKNOWN, f"`{shlex.join(command)}` exited with {result.returncode}")

    def Cancel(self, request: Any, context: Any) -> Any:
        return empty_pb2.Empty()

    def Run(self, request: Any, context: Any) -> language_pb2.RunResponse:
        """Run the program in a new Python process, and wait until it exits."""
        settings = {
            "project": request.project,
            "stack": request.stack,
            "organization": request.organization,
            "monitor": request.monitor_address,
            "engine": self._engine_address,
            "parallel": request.parallel,
            "dry_run": request.dryRun,
            "root_directory": request.info.root_directory,
        }
        environment = {
            **os.environ,
            "PULUMI_CONFIG": json.dumps(dict(request.config)),
            "PULUMI_CONFIG_SECRET_KEYS": json.dumps(list(request.configSecretKeys)),
        }
        virtualenv = _existing_virtualenv(request.info, context)
        if virtualenv:
            environment["VIRTUAL_ENV"] = str(virtualenv)
            environment["PATH"] = os.pathsep.join([str(virtualenv / "bin"), os.environ["PATH"]])
        script = str(Path(__file__).with_name("run_program.py"))
        command = [_python_of(virtualenv), "-u", script, json.dumps(settings), request.info.entry_point]
        status = subprocess.run(command, cwd=request.pwd, env=environment, check=False).returncode
        if status == _EXIT_ERROR_ALREADY_LOGGED:
            # `bail` makes the CLI fail without adding a message of its own.
            return language_pb2.RunResponse(bail=True)
        if status != 0:
            return language_pb2.RunResponse(error=f"Program exited with non-zero exit code: {status}")
        return language_pb2.RunResponse()

    def RunPlugin(self, request: Any, context: Any) -> Iterator[language_pb2.RunPluginResponse]:
        """Run a folder that has a PulumiPlugin.yaml, and pass on its output until it exits.

        The CLI ends the plugin together with this host, as one process group. It may still call the plugin after it
        has cancelled this call, and would report a plugin that had gone by then as crashed.
        """
        virtualenv = _existing_virtualenv(request.info, context)
        command = [_python_of(virtualenv), "-u", request.info.program_directory, *request.args]
        environment = dict(variable.split("=", 1) for variable in request.env)
        pipe = subprocess.PIPE
        with subprocess.Popen(command, cwd=request.pwd, env=environment, stdout=pipe, stderr=pipe) as process:
            for stream, output in _read_output(process):
                yield language_pb2.RunPluginResponse(**{stream: output})
        yield language_pb2.RunPluginResponse(exitcode=process.returncode)


def _read_output(process: Any) -> Iterator[tuple[str, Any]]:
    """Yield "stdout" or "stderr" with each piece of output, as soon as the process writes it."""
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ, "stdout")
        selector.register(process.stderr, selectors.EVENT_READ, "stderr")
        while selector.get_map():
            for stream, _ in selector.select():
                if output := os.read(stream.fd, 65536):
                    yield stream.data, output
                else:
                    selector.unregister(stream.fd)


def _virtualenv(program_info: Any) -> Path | None:
    """Return the folder that `virtualenv` names in Pulumi.yaml, or None if that option is not set."""
    name = dict(program_info.options).get("virtualenv")
    return Path(program_info.root_directory, name) if name else None


def _existing_virtualenv(program_info: Any, context: Any) -> Path | None:
    """Like `_virtualenv`, but fail the gRPC call if the folder has no Python."""
    virtualenv = _virtualenv(program_info)
    if not Path(_python_of(virtualenv)).exists():
        cause = f"The option `virtualenv` names {virtualenv}, which is not a virtual environment."
        context.abort(grpc.StatusCode.UNKNOWN, f"{cause} Run `pulumi install` to create it.")
    return virtualenv


def _python_of(virtualenv: Path | None) -> str:
    return str(virtualenv / "bin" / "python") if virtualenv else sys.executable


if __name__ == "__main__":
    host = LanguageHost(engine_address=sys.argv[-1])
    serve(lambda server: language_pb2_grpc.add_LanguageRuntimeServicer_to_server(host, server))
