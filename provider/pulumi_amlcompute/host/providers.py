"""Finds the explicit providers that a resource's options give it. This runs in the user's program."""

from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import pulumi
from pulumi import Output, ProviderResource, ResourceOptions

from .internals.parts import DYNAMIC_PACKAGE
from .internals.program import check_program

AZURE_PACKAGE = "azure-native"

_subscriptions: WeakKeyDictionary[ProviderResource, Output[Any]] = WeakKeyDictionary()


class ExplicitProviderBase(ProviderResource):
    """Starts a dynamic host of its own, which gets these inputs in place of the stack's config."""

    def __init__(
        self, name: str, login: Mapping[str, Any], config: Mapping[str, Any], opts: ResourceOptions | None
    ) -> None:
        """`login` has the arguments for an azure-native provider with the same login."""
        check_program()
        self._login = login
        self._config = dict(config)
        self._azure_provider: ProviderResource | None = None
        super().__init__(DYNAMIC_PACKAGE, name, dict(config), opts)

    def _get_azure_provider(self) -> ProviderResource:
        """Return an azure-native provider with this login. It is declared on first use."""
        if self._azure_provider is None:
            import pulumi_azure_native

            opts = ResourceOptions(parent=self)
            self._azure_provider = pulumi_azure_native.Provider(self.pulumi_resource_name, opts=opts, **self._login)
        return self._azure_provider


def find_provider(opts: ResourceOptions, package: str) -> ProviderResource | None:
    """Return the provider of this package that the options name, or else the one that the parent passes down."""
    if given := _find_given_provider(opts, package):
        return given
    return opts.parent.get_provider(f"{package}:index:Resource") if opts.parent else None


def _find_given_provider(opts: ResourceOptions, package: str) -> ProviderResource | None:
    listed = opts.providers.values() if isinstance(opts.providers, Mapping) else opts.providers or ()
    return next((each for each in (opts.provider, *listed) if each and each.package == package), None)


def with_azure_provider(opts: ResourceOptions | None) -> ResourceOptions | None:
    """Return a component's options so that its azure-native children use the login of its `Provider`, if it has one.

    An azure-native provider that is given beside that `Provider`, or nearer to the component, is kept.
    """
    if opts is None:
        return None
    ours = find_provider(opts, DYNAMIC_PACKAGE)
    if _find_given_provider(opts, DYNAMIC_PACKAGE):
        # A Provider that is passed to this component overrides an azure-native provider that it inherits.
        azure_provider = _find_given_provider(opts, AZURE_PACKAGE)
    else:
        azure_provider = find_provider(opts, AZURE_PACKAGE)
    if azure_provider or not isinstance(ours, ExplicitProviderBase):
        return opts
    return ResourceOptions.merge(opts, ResourceOptions(providers=[ours._get_azure_provider()]))


def find_provider_subscription(opts: ResourceOptions) -> Any:
    """Return the subscription of the resource's `Provider`, or else of its explicit azure-native provider, or None."""
    ours = find_provider(opts, DYNAMIC_PACKAGE)
    if isinstance(ours, ExplicitProviderBase) and "subscription_id" in ours._login:
        return ours._login["subscription_id"]
    provider = find_provider(opts, AZURE_PACKAGE)
    if provider is None:
        return None
    if provider not in _subscriptions:
        _subscriptions[provider] = _ask_for_subscription(provider)
    return _subscriptions[provider]


def _ask_for_subscription(provider: ProviderResource) -> Output[Any]:
    def read_subscription(client: Mapping[str, Any] | None) -> Any:
        # In a preview, a provider with an unknown input answers with nothing.
        missing = Output.from_input(pulumi.UNKNOWN) if pulumi.runtime.is_dry_run() else None
        return (client or {}).get("subscriptionId") or missing

    # A provider does not return its subscription as an output, and may have taken it from a variable.
    options = pulumi.InvokeOutputOptions(provider=provider)
    client = pulumi.runtime.invoke_output(f"{AZURE_PACKAGE}:authorization:getClientConfig", {}, options)
    return client.apply(read_subscription)
