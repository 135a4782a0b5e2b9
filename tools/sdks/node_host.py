"""A stand-in for pulumi-language-nodejs, through which the tests run a TypeScript program.

It starts the runner in `@pulumi/pulumi`, as the real host does. It cannot install dependencies or generate an SDK.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from amlcompute_sandbox.engine.language_host import LanguageHost
from amlcompute_sandbox.engine.plugin import serve

if TYPE_CHECKING:
    from pulumi.runtime.proto import language_pb2, language_pb2_grpc, plugin_pb2
else:
    from amlcompute_sandbox.engine.language_host import language_pb2, language_pb2_grpc, plugin_pb2


class NodeHost(LanguageHost):
    def GetRequiredPackages(self, request: Any, context: Any) -> language_pb2.GetRequiredPackagesResponse:
        """Name the plugin of each installed SDK, so that the engine must find it as it must for a user."""
        manifests = Path(request.info.program_directory).glob("node_modules/@*/*/package.json")
        plugins = [json.loads(manifest.read_bytes()).get("pulumi", {}) for manifest in manifests]
        packages = [
            plugin_pb2.PackageDependency(kind="resource", name=plugin["name"], version=plugin.get("version"))
            for plugin in plugins
            if plugin.get("resource")
        ]
        return language_pb2.GetRequiredPackagesResponse(packages=packages)

    def Run(self, request: Any, context: Any) -> language_pb2.RunResponse:
        command = [
            "node",
            "node_modules/@pulumi/pulumi/cmd/run",
            f"--organization={request.organization}",
            f"--project={request.project}",
            f"--stack={request.stack}",
            f"--root-directory={request.info.root_directory}",
            f"--monitor={request.monitor_address}",
            f"--engine={self._engine_address}",
            f"--parallel={request.parallel}",
            *(["--dry-run"] if request.dryRun else []),
            request.info.entry_point,
        ]
        environment = {
            **os.environ,
            "PULUMI_CONFIG": json.dumps(dict(request.config)),
            "PULUMI_CONFIG_SECRET_KEYS": json.dumps(list(request.configSecretKeys)),
            "PULUMI_NODEJS_TYPESCRIPT": "true",
        }
        status = subprocess.run(command, cwd=request.pwd, env=environment, check=False).returncode
        return language_pb2.RunResponse(error=f"The program exited with {status}." if status else "")


if __name__ == "__main__":
    host = NodeHost(engine_address=sys.argv[-1])
    serve(lambda server: language_pb2_grpc.add_LanguageRuntimeServicer_to_server(host, server))
