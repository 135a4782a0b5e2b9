"""Finds the object behind each URN that the program mentions. The engine sends only the URN."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import Any

import pulumi
from pulumi import Output, Resource

from pulumi_amlcompute.host.internals.plugin import read_resource, represent_resource
from pulumi_amlcompute.host.networks import check_previewed_update
from pulumi_amlcompute.model.camel_case import to_snake_case
from pulumi_amlcompute.model.planning.state import type_in_urn

from .protocol import UNKNOWN_TEXT, list_urns, urn_of_provider, value_of
from .provider import is_default_provider
from .values import Translator

_ComponentOutput = tuple[Any, set[Resource]]
"""An output's value, and the resources that it depends on."""


class Resources:
    """The resources of one run: those that this process has declared, and those that it has read from the engine."""

    def __init__(self) -> None:
        self.declared: dict[str, Resource] = {}
        self.provider_options = pulumi.ResourceOptions()
        """The options that give a resource this process's explicit provider, if it has one."""
        self._component_outputs: dict[str, list[_ComponentOutput]] = {}
        self._reads: dict[str, Awaitable[Resource]] = {}

    async def add(self, urn: str, resource: Resource, outputs: Iterable[Output[Any]]) -> None:
        """Remember a resource that this process has declared, and the children that its outputs come from."""
        self.declared[urn] = resource
        if isinstance(resource, pulumi.ComponentResource):
            found = [(await each.future(with_unknowns=True), await each.resources()) for each in outputs]
            self._component_outputs[urn] = found
            for child in {child for _, sources in found for child in sources}:
                self.declared[str(await child.urn.future())] = child

    async def find(self, urn: str) -> Resource:
        return (await self.find_all([urn]))[urn]

    async def find_all(self, urns: Iterable[str]) -> dict[str, Resource]:
        for urn in (wanted := set(urns)):
            if urn not in self.declared and urn not in self._reads:
                self._reads[urn] = asyncio.ensure_future(self._read(urn))
        return {urn: self.declared.get(urn) or await self._reads[urn] for urn in wanted}

    def find_component_sources(self, urn: str, value: Any) -> set[Resource] | None:
        """Return the children that a value comes from, or None if the URN is not that of one of our components.

        YAML says only that a value depends on the component. Through the children, a compute finds its grants.
        """
        if urn not in self._component_outputs:
            return None
        outputs = self._component_outputs[urn]
        matching = [each for each in outputs if each[0] == value] or outputs
        return {source for _, sources in matching for source in sources}

    async def _read(self, urn: str) -> Resource:
        found = await read_resource(urn)
        provider_urn = urn_of_provider(found.get("provider", ""))
        if not provider_urn and not type_in_urn(urn).startswith("pulumi:providers:"):
            return represent_resource(urn)
        state = {**found["state"], "id": found["id"] or UNKNOWN_TEXT}
        translator = Translator({}, lambda *_: set(), [])
        known = {
            name: translator.to_python(value, {})
            for name, value in state.items()
            if value_of(value) != UNKNOWN_TEXT and not any(list_urns(value))
        }
        outputs = {"id": pulumi.UNKNOWN} | {to_snake_case(name): value for name, value in known.items()}
        # In the preview of a create or an update, azure-native's known outputs are the ones that repeat an input.
        # So a resource with no provisioning state is changing.
        is_changing = pulumi.runtime.is_dry_run() and "provisioningState" not in known
        provider: Any = None
        if provider_urn and not is_default_provider(provider_urn):
            provider = await self.find(provider_urn)
        resource = represent_resource(urn, outputs, outputs if is_changing else {}, provider)
        if is_changing and "id" in known:
            await check_previewed_update(urn, known, self.provider_options)
        return resource
