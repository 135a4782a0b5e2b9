"""Mocks for `pulumi.runtime.set_mocks`, which pass each resource and function to the mock of its provider."""

import os
import uuid
from collections.abc import Callable, Mapping
from typing import Any

import pulumi
from pulumi.runtime import MockCallArgs, MockResourceArgs, rpc

from ..emulator import seed
from ..errors import SandboxError
from ..isolation import STACK
from .declared import Declared, RecordingMonitor
from .mock_azure_native import MockAzureNative, ProviderSettings
from .mock_computes import MockComputes
from .programs import run_program

_COMPUTE_PREFIX = "pulumi-python:dynamic/amlcompute:"
_EXTERNAL_GRANT = f"{_COMPUTE_PREFIX}ExternalGrant"
_AZURE_PREFIX = "azure-native:"
_AZURE_PROVIDER = "pulumi:providers:azure-native"


class Mocks(pulumi.runtime.Mocks):
    """Stands in for this project's provider and for azure-native, with no engine, login or network.

    A compute's outputs hold the defaults that a deployment would give them, and ids have ARM's shape. A resource of any
    other provider gets its inputs as outputs. To change an answer, override `new_resource` or `call`.
    """

    def __init__(self) -> None:
        self._azure = MockAzureNative()
        self._computes = MockComputes(self._azure.region_of)
        self._providers: dict[str, dict[str, Any]] = {}
        """The inputs of each explicit azure-native provider, by its id."""
        self._monitor: RecordingMonitor | None = None

    def run(
        self,
        program: str | os.PathLike[str] | Callable[[], object],
        *,
        stack: str = STACK,
        config: Mapping[str, Any] | None = None,
        passphrase: str | None = None,
    ) -> dict[str, Any]:
        """Run a program to its end, and return the stack's outputs with secrets in plain text.

        Args:
            program: The folder that holds Pulumi.yaml or one below it, or a function that declares resources.
            stack: The stack's name. A project's program gets the config in this stack's file and in Pulumi.yaml.
            config: Values that override the files. None removes a key from the stack's file.
            passphrase: Decrypts `secure:` values. If omitted, the sandbox's passphrase is tried, and a value that it
                does not decrypt is a placeholder.
        """
        if self._monitor:
            raise SandboxError("these mocks hold the resources of an earlier run. Use a new Mocks() for each run.")
        self._monitor = RecordingMonitor(self)
        run_program(program, self._monitor, stack, config or {}, passphrase)
        return self._monitor.stack_outputs

    def declared(self, type: str | None = None) -> list[Declared]:
        """Return the resources and components that `run` registered, sorted by type and name.

        `type` selects by a whole type token, or by its last part, such as `AmlCompute`.
        """
        if self._monitor is None:
            # `set_mocks` alone does not tell the mocks a resource's parent.
            raise SandboxError("no program has run. Call run(...) with a project's folder or a function first.")
        chosen = [each for each in self._monitor.declared if type in (None, each.type, each.type.rpartition(":")[2])]
        return sorted(chosen, key=lambda each: (each.type, each.name))

    def new_resource(self, args: MockResourceArgs) -> tuple[str | None, dict[str, Any]]:
        """Return a resource's id and outputs. Raise RunError for arguments that the provider would refuse."""
        settings = self._settings(args.provider)
        if args.typ.startswith(_COMPUTE_PREFIX) and args.typ != _EXTERNAL_GRANT:
            kind = args.typ.removeprefix(_COMPUTE_PREFIX)
            return self._computes.register(kind, args.name, args.inputs, args.resource_id, settings.subscription)
        if args.typ.startswith(_AZURE_PREFIX):
            return self._azure.register(args.typ, args.name, args.inputs, args.resource_id, settings)
        if args.typ == _AZURE_PROVIDER:
            provider_id = str(uuid.uuid4())
            self._providers[provider_id] = args.inputs
            return provider_id, args.inputs
        return args.resource_id or f"{args.name}-id", args.inputs

    def call(self, args: MockCallArgs) -> Any:
        """Return a function's result as a dict. Raise RunError for a function that is not an azure-native lookup."""
        result = None
        if args.token.startswith(_AZURE_PREFIX):
            result = self._azure.look_up(args.token, args.args, self._settings(args.provider))
        if result is None:
            raise pulumi.RunError(
                f"The mocks have no answer for the function {args.token}. Subclass Mocks, and answer it in `call`."
            )
        return result

    def _settings(self, provider_reference: str | None) -> ProviderSettings:
        """Return the settings of an explicit provider, or else of the default one, which reads the stack's config."""
        provider_id = (provider_reference or "").rpartition("::")[2]
        explicit = self._providers.get(provider_id)

        def setting(key: str) -> Any:
            if explicit is None:
                return pulumi.runtime.get_config(f"{_AZURE_PREFIX}{key}")
            return rpc.unwrap_rpc_secret(explicit.get(key))

        return ProviderSettings(setting("subscriptionId") or seed.SUBSCRIPTION, setting("location"))
