"""The behaviour of the resources' constructors: validate the arguments, then register the resource with Pulumi."""

from typing import ClassVar

import pulumi
from pulumi import dynamic
from typing_extensions import Self

from .._provider import Provider
from ..host.grants import describe_ownership
from ..host.options import apply_when_known, parse_timeouts
from ..host.people_roles import note_assignment
from ..host.registration import argument_error, is_only_read, list_argument_problems, register
from ..model.diagnostics import missing_argument
from ..model.planning.assignments import DERIVED_NAMES
from ..model.planning.state import OUTPUT_NAMES
from ..model.schema.spec import Spec
from ..model.values import Values, drop_none


def collect_arguments(parameters: Values) -> Values:
    """Return the arguments among a constructor's `locals()`, including the unknown ones."""
    not_arguments = ("self", "resource_name", "opts", "unknown")
    declared = {name: value for name, value in parameters.items() if name not in not_arguments}
    return {**declared, **parameters["unknown"]}


class SpecResource(dynamic.Resource):
    """A resource whose arguments are declared by a spec."""

    _spec: ClassVar[type[Spec]]
    _extra_outputs: ClassVar[tuple[str, ...]] = ()

    def _register(self, name: str, arguments: Values, opts: pulumi.ResourceOptions | None) -> None:
        opts = opts or pulumi.ResourceOptions()
        outputs = dict.fromkeys([*self._spec.arguments(), *self._extra_outputs])
        if is_only_read(opts):
            arguments = {}
        else:
            self._validate(name, arguments, opts)
        register(self, Provider(), self._spec, name, self._complete(name, outputs | drop_none(arguments), opts), opts)

    def _complete(self, name: str, props: Values, opts: pulumi.ResourceOptions) -> Values:
        """Return the properties with any hidden inputs that only this kind of resource has."""
        return props

    def _validate(self, name: str, arguments: Values, opts: pulumi.ResourceOptions) -> None:
        """Raise RunError with every problem in the plain values. The provider checks Outputs once they are known."""
        spec = self._spec
        problems = parse_timeouts(opts)[1]
        if not name:
            remedy = f"Pass it first, as in {spec.kind}('gpu', ...)."
            problems.append(missing_argument(["resource_name"], "The Pulumi resource needs a name.", remedy))
        problems += list_argument_problems(spec, arguments)
        if problems:
            raise argument_error(spec.noun, name, problems)


class AssignmentResource(SpecResource):
    """A role assignment."""

    _extra_outputs = DERIVED_NAMES

    name: pulumi.Output[str]
    """The GUID that names the role assignment in Azure."""
    role_definition_id: pulumi.Output[str]
    """The role's full id."""

    def _register(self, name: str, arguments: Values, opts: pulumi.ResourceOptions | None) -> None:
        creates_first = pulumi.ResourceOptions(delete_before_replace=False)
        super()._register(name, arguments, pulumi.ResourceOptions.merge(creates_first, opts))

    def _complete(self, name: str, props: Values, opts: pulumi.ResourceOptions) -> Values:
        # The value is needed twice, and an awaitable can be awaited only once.
        principal_id = apply_when_known(props["principal_id"], lambda known: known)
        note_assignment({**props, "principal_id": principal_id})
        return {**props, "principal_id": principal_id, **describe_ownership(name, principal_id, opts)}


class ComputeResource(SpecResource):
    """A compute of any kind."""

    _extra_outputs = OUTPUT_NAMES

    principal_id: pulumi.Output[str | None]
    """The principal id of the system-assigned identity, if there is one."""
    provisioning_state: pulumi.Output[str]
    """Azure's provisioning state, as of the last create, update or refresh."""
    created_on: pulumi.Output[str]
    """The time at which Azure created the compute."""

    def _register(self, name: str, arguments: Values, opts: pulumi.ResourceOptions | None) -> None:
        compute_name = apply_when_known(arguments.get("compute_name"), lambda given: name if given is None else given)
        super()._register(name, {**arguments, "compute_name": compute_name}, opts)

    @classmethod
    def get(cls, resource_name: str, id: pulumi.Input[str], opts: pulumi.ResourceOptions | None = None) -> Self:
        """Read an existing compute without managing it.

        Args:
            resource_name: The name of the resource in the Pulumi stack.
            id: The compute's ARM id.
            opts: Pulumi's resource options.
        """
        resource = cls.__new__(cls)
        resource._register(resource_name, {}, pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(id=id)))
        return resource
