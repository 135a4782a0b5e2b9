"""A stand-in for pulumi-language-python, the plugin through which the Pulumi CLI runs a Python program.

The sandbox uses it when it builds the CLI with Go, because that build does not include the real plugin. The stand-in
runs programs with the sandbox's own Python, and ignores `virtualenv` and `toolchain` in Pulumi.yaml.
"""

import importlib
import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from google.protobuf import empty_pb2

from . import EXIT_ERROR_ALREADY_LOGGED
from .plugin import serve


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
        return language_pb2.GetRequiredPackagesResponse()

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
        program = str(Path(request.info.program_directory) / request.info.entry_point)
        command = [sys.executable, "-u", "-m", f"{__package__}.run_program", json.dumps(settings), program]
        status = subprocess.run(command, cwd=request.pwd, env=environment, check=False).returncode
        if status == EXIT_ERROR_ALREADY_LOGGED:
            # `bail` makes the CLI fail without adding a message of its own.
            return language_pb2.RunResponse(bail=True)
        if status != 0:
            return language_pb2.RunResponse(error=f"Program exited with non-zero exit code: {status}")
        return language_pb2.RunResponse()


if __name__ == "__main__":
    host = LanguageHost(engine_address=sys.argv[-1])
    serve(lambda server: language_pb2_grpc.add_LanguageRuntimeServicer_to_server(host, server))
