"""Acts as a Python program: declares each resource that the real program asks for, and answers with its outputs."""

from functools import partial
from typing import Any

import pulumi
from google.protobuf.json_format import MessageToDict
from pulumi import Output, Resource, ResourceOptions

from pulumi_amlcompute.host.hidden_inputs import get_respelled_names
from pulumi_amlcompute.host.internals.parts import DYNAMIC_PACKAGE
from pulumi_amlcompute.host.internals.plugin import make_construct_response, represent_resource, run_and_wait
from pulumi_amlcompute.host.networks import warn_of_unseen_updates
from pulumi_amlcompute.host.refusals import fail_if_refused, get_refusal_file
from pulumi_amlcompute.host.registration import argument_error
from pulumi_amlcompute.model.camel_case import to_snake_case
from pulumi_amlcompute.model.diagnostics import REFUSAL_TYPE, Diagnostic, invalid_argument
from pulumi_amlcompute.model.planning.state import name_in_urn, type_in_urn
from pulumi_amlcompute.model.values import Json, leaves

from .options import list_option_urns, options_from_argument, translate_options
from .protocol import list_urns, value_of, with_dependencies
from .provider import ProviderSettings
from .resources import Resources
from .schema import ARM_ID, EXTRA_OPTIONS, PACKAGE, find_class, find_object_token, list_python_names, load_schema
from .values import Translator, from_python

_SAME_PROVIDER_ARGUMENTS = ("identity", "identityIds", "subnet", "subnetId")
"""The arguments through which a compute's checks reach the component that the value comes from."""
_NETWORK_ARGUMENTS = ("subnetId", "subnetName", "virtualNetworkId")


class Program:
    """One run of one provider. The engine starts a process for the default provider and for each explicit one."""

    def __init__(self, settings: ProviderSettings) -> None:
        self._settings = settings
        self._resources = Resources()
        self._has_declared_refusal = False
        get_respelled_names().update(list_python_names())

    async def construct(self, request: Any) -> Any:
        """Declare the resource, and answer once it and all its checks have finished. Raise RunError for bad input."""
        response = await run_and_wait(partial(self._declare, request))
        if request.dryRun:
            try:
                fail_if_refused(get_refusal_file())
            except pulumi.RunError as error:
                await run_and_wait(partial(self._fail_at_end, error))
        return response

    async def _declare(self, request: Any) -> Any:
        declaration = load_schema()["resources"].get(request.type)
        if declaration is None:
            cause = f"This release of pulumi-amlcompute has no resource {request.type}."
            raise pulumi.RunError(str(Diagnostic("error", "unknown-resource", cause, "Upgrade pulumi-amlcompute.")))
        properties = declaration["inputProperties"]
        inputs = _read_inputs(request)
        in_arguments = set(list_urns(inputs))
        resources = await self._resources.find_all([*in_arguments, *list_option_urns(request)])
        python_class = find_class(request.type)

        problems = self._check_same_provider(inputs)
        arguments = self._make_translator(resources, problems).to_python(inputs, {"properties": properties})
        for name, value_type in properties.items():
            python_name = to_snake_case(name)
            if find_object_token(value_type) == f"{PACKAGE}:index:Options" and python_name in arguments:
                arguments[python_name] = _read_options(name, arguments[python_name], properties, problems)
        extra_options = arguments.pop(to_snake_case(EXTRA_OPTIONS), None)
        if extra_options and extra_options.import_ and issubclass(python_class, pulumi.ComponentResource):
            remedy = "To import its compute, put importId in clusterOpts or instanceOpts."
            problems.append(invalid_argument(EXTRA_OPTIONS, "A component cannot be imported.", remedy))
        if problems:
            raise argument_error(python_class.__name__, request.name, problems)

        options = translate_options(request, resources, in_arguments, properties)
        options = ResourceOptions.merge(options, extra_options)
        options = ResourceOptions.merge(options, self._resources.provider_options)
        if request.dryRun:
            places = (value_of(inputs[name]) for name in _NETWORK_ARGUMENTS if name in inputs)
            await warn_of_unseen_updates([str(each).lower() for each in places], in_arguments, options)
        # With None for a required argument that is left out, the user gets the usual error and not a TypeError.
        missing = dict.fromkeys(map(to_snake_case, declaration.get("requiredInputs", ())))
        resource = python_class(request.name, opts=options, **(missing | arguments))

        outputs = {
            name: _read_output(resource, name).apply(partial(from_python, value_type=value_type))
            for name, value_type in declaration["properties"].items()
        }
        # Answer with the Python resource's URN. A wrapper would change it, and a stack could not change its language.
        urn = str(await resource.urn.future())
        await self._resources.add(urn, resource, outputs.values())
        return await make_construct_response(urn, outputs)

    def _make_translator(self, resources: dict[str, Resource], problems: list[Diagnostic]) -> Translator:
        def find_sources(urn: str, value: Any) -> set[Resource]:
            return self._resources.find_component_sources(urn, value) or {resources[urn]}

        return Translator(resources, find_sources, problems)

    def _check_same_provider(self, inputs: Json) -> list[Diagnostic]:
        """Return an error for each argument that needs a component which another provider's process has declared."""
        return [
            invalid_argument(
                name,
                "The value comes from a component that has another amlcompute provider, so it cannot be checked.",
                "Give both the same provider.",
            )
            for name in _SAME_PROVIDER_ARGUMENTS
            if any(
                f"{PACKAGE}:" in type_in_urn(urn) and urn not in self._resources.declared
                for urn in list_urns(inputs.get(name))
            )
        ]

    async def declare_provider(self) -> None:
        """For an explicit provider, declare the `Provider` that a Python program would have declared."""
        urn = self._settings.urn
        properties = load_schema()["provider"]["inputProperties"]
        if self._settings.is_default:
            if names := sorted(self._settings.inputs.keys() & properties.keys()):
                cause = "The default provider takes its login from the `azure-native:` config, and not from these."
                remedy = "Set them there, or declare a provider whose name is not `default`."
                raise argument_error("Provider", name_in_urn(urn), [invalid_argument(names, cause, remedy)])
            return
        problems: list[Diagnostic] = []
        login = self._make_translator({}, problems).to_python(self._settings.login, {"properties": properties})
        if problems:
            raise argument_error("Provider", name_in_urn(urn), problems)
        # The engine does not name a provider's parent, which a Python program's URN includes.
        alias = urn.replace(f"pulumi:providers:{PACKAGE}::", f"pulumi:providers:{DYNAMIC_PACKAGE}::")
        options = ResourceOptions(depends_on=[represent_resource(urn)], aliases=[alias] if "$" in alias else None)
        provider = find_class(f"{PACKAGE}:index:Provider")(name_in_urn(urn), opts=options, **login)
        self._resources.provider_options = ResourceOptions(providers=[provider])

    async def _fail_at_end(self, error: pulumi.RunError) -> None:
        """Make the preview fail once the engine has planned every step. An error from this call would end it now."""
        if self._has_declared_refusal:
            return
        self._has_declared_refusal = True
        urn = self._settings.urn
        own: Any = await self._resources.find(urn)
        name = "preview" if self._settings.is_default else name_in_urn(urn)
        await pulumi.CustomResource(REFUSAL_TYPE, name, {}, ResourceOptions(provider=own)).urn.future()
        if not self._settings.engine_reached_refusal:
            # With `--target`, the engine skips the resource of REFUSAL_TYPE.
            raise error
        pulumi.log.error(str(error))


def _read_inputs(request: Any) -> Json:
    """Return the arguments, each with its dependencies. Not every language sends those inside the values."""
    inputs = dict(MessageToDict(request.inputs))
    for name, dependencies in request.inputDependencies.items():
        if name in inputs and dependencies.urns and not any(list_urns(inputs[name])):
            inputs[name] = with_dependencies(inputs[name], dependencies.urns)
    return inputs


def _read_options(name: str, given: Any, properties: Json, problems: list[Diagnostic]) -> ResourceOptions | None:
    if isinstance(given, dict):
        plain = {key: value for key, value in given.items() if key != "import_id"}
        if not any(isinstance(each, Output) for each in leaves(plain)):
            return options_from_argument(given, properties)
    problems.append(invalid_argument(name, "Options cannot be secret, unknown or an output.", "Give plain values."))
    return None


def _read_output(resource: Resource, name: str) -> Output[Any]:
    return Output.from_input(getattr(resource, "id" if name == ARM_ID else to_snake_case(name)))
