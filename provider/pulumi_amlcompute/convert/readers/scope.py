"""Evaluates the parts of an ARM template. Nothing is evaluated until a compute needs it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, repeat
from typing import Any

from pydantic import StrictInt, StrictStr, ValidationError

from ...model.azure.responses import parse_as
from ...user_files import FileError, limit_error
from ..documents import Node
from ..drafts import ConfigRef, FromConfig, Text, has_secret, is_literal, lacks_key, parts_of, to_config_key
from ..fields import Field
from ..placeholders import is_unfilled_value, stands_for_secret
from .expressions import GET_MEMBER, GET_OUTPUT, Call, Expression, parse
from .functions import FUNCTIONS, SHALLOW_FUNCTIONS, TARGET_FUNCTIONS, Function, Lambda, Target, inspected_by
from .template_values import (
    Budget,
    CannotEvaluate,
    ExpressionError,
    OverLimit,
    Real,
    Unevaluated,
    parse_scalar,
    reasons_in,
    require,
    scalar_of,
    spell,
    to_node,
    to_object,
    why_unknown,
)

DEPLOYMENT = "microsoft.resources/deployments"
_MAX_COPIES = 800  # This is ARM's own limit.
_PARAMETER_KINDS = {"int": int, "bool": bool, "object": object, "secureobject": object, "array": object}


def resources_of(parent: Field) -> dict[Any, Field]:
    """Return the resources of a template or a resource, by their symbolic names or else by their positions."""
    listed = parent["resources"]
    return listed.members() if listed.is_mapping else dict(enumerate(listed.items()))


def _by_name(section: Field) -> dict[str, tuple[str, Field]]:
    return {str(name).lower(): (name, declaration) for name, declaration in section.members().items()}


class Template:
    """The declarations of one template. Those of a module are shared by all of its copies."""

    def __init__(self, source: Field) -> None:
        self.source = source
        self._modules: dict[int, Template] = {}

    def module(self, source: Field) -> "Template":
        return self._modules.setdefault(id(source.node), Template(source.as_root()))

    @cached_property
    def parameters(self) -> dict[str, tuple[str, Field]]:
        return _by_name(self.source["parameters"])

    @cached_property
    def variables(self) -> dict[str, tuple[str, Field]]:
        return _by_name(self.source["variables"])

    @cached_property
    def outputs(self) -> dict[str, tuple[str, Field]]:
        return _by_name(self.source["outputs"])

    @cached_property
    def variable_loops(self) -> dict[str, Field]:
        return {str(loop["name"].as_text()).lower(): loop for loop in self.source["variables.copy"].items()}

    @cached_property
    def functions(self) -> dict[str, Field]:
        return {
            f"{group['namespace'].as_text()}.{name}".lower(): function
            for group in self.source["functions"].items()
            for name, function in group["members"].members().items()
        }

    @cached_property
    def deployments(self) -> dict[Any, Field]:
        return {key: each for key, each in resources_of(self.source).items() if each["type"].as_keyword() == DEPLOYMENT}

    def type_of(self, declaration: Field) -> Field:
        """Return the declaration that has the `type`, which a `$ref` such as `#/definitions/a/items` may name."""
        pointer = str(declaration["$ref"].as_text())
        if not pointer.startswith("#/definitions/"):
            return declaration
        target = self.source["definitions"]
        for step in pointer.split("/")[2:]:
            parts = {str(at): item for at, item in enumerate(target.items())} if target.is_list else target.members()
            found = parts.get(step.replace("~1", "/").replace("~0", "~"))
            if found is None:
                return declaration
            target = found
        return self.type_of(target)


@dataclass
class Deployment:
    """One use of a template, with the values of its parameters."""

    template: Template
    passed: dict[str, Callable[[], Any]]
    """Gives the entry for a parameter, such as `{"value": 1}`, by its lower-case name."""
    target: Target = field(default_factory=Target)
    budget: Budget = field(default_factory=Budget)
    is_module: bool = False
    defaults_taken: dict[str, Any] = field(default_factory=dict)
    cache: dict[tuple[str, Any], Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Scope:
    """A place in a deployment: the loops, lambdas and user-defined function that are around an expression."""

    deployment: Deployment
    loops: dict[str, int] = field(default_factory=dict)
    """Each loop's index by its lower-case name. That of a resource's loop is also under the empty name."""
    lambda_variables: dict[str, Any] = field(default_factory=dict)
    function_arguments: dict[str, Any] = field(default_factory=dict)

    def value_of(self, source: Field) -> Any:
        """Return the field's value with every expression evaluated. Raise FileError if one is wrong."""
        try:
            self.deployment.budget.spend(1)
            value = self._evaluate_field(source)
            self.deployment.budget.measure(value)
        except ExpressionError as error:
            cause, remedy = error.args
            raise FileError(source.file, cause, source.node.line, remedy=remedy, code="invalid-expression") from None
        except OverLimit as error:
            raise limit_error(source.file, error.args[0], source.node.line) from None
        return value

    def resolve(self, source: Field) -> Field:
        """Return the evaluated field, for a reader."""
        value = self.value_of(source)
        self.spend(self.deployment.budget.measure(value), source)
        return Field(to_node(value, source.node), source.file, source.path)

    def text_of(self, source: Field) -> Text:
        text = spell(self.value_of(source))
        if not source or not isinstance(text, Text):
            raise source.error("This must be text.", "Give a name.") if source else source.missing_error()
        return text

    def spend(self, steps: int, source: Field) -> None:
        """Count steps outside of `value_of`. Raise FileError at `source` if they exceed the limit."""
        try:
            self.deployment.budget.spend(steps)
        except OverLimit as error:
            raise limit_error(source.file, error.args[0], source.node.line) from None

    def count_copies(self, loop: Field) -> int | ConfigRef:
        count = self.resolve(loop["count"]).as_int()
        if isinstance(count, ConfigRef) or (count is not None and 0 <= count <= _MAX_COPIES):
            return count
        raise loop["count"].error(f"The number of copies is not between 0 and {_MAX_COPIES}.", "Correct it.")

    def copies(self, loop: Field, count: int, *, of_resource: bool = False) -> Iterator["Scope"]:
        name = str(loop["name"].as_text()).lower()
        for index in range(count):
            yield replace(self, loops=self.loops | dict.fromkeys([name, ""] if of_resource else [name], index))

    def template_of(self, module: Field) -> Field:
        """Return the template inside a deployment resource, which an expression such as a variable may give."""
        template = module["properties.template"]
        return template if template.is_mapping else self.resolve(template)

    def enter(self, module: Field, template: Field, target: Target) -> "Scope":
        """Return the scope of a deployment resource's template, which is deployed to `target`."""
        default = "inner" if self.deployment.template.source["languageVersion"] else "outer"
        is_inner = (module["properties.expressionEvaluationOptions.scope"].as_keyword() or default) == "inner"
        # A template that an expression gave has already been evaluated in this scope. The expressions that remain in
        # it were escaped with `[[`, and ARM evaluates those in the module's own scope.
        if not is_inner and module["properties.template"].is_mapping:
            return self
        if link := module["properties.parametersLink"]:
            remedy = "Put that file's values under `parameters`."
            raise link.error("This module's parameters are in another file.", remedy, code="cannot-keep")
        parameters = module["properties.parameters"]
        if not parameters.is_mapping:
            parameters = self.resolve(parameters)
        self.spend(len(parameters.members()) // 10, module)
        passed: dict[str, Callable[[], Any]] = {
            name: partial(self.value_of, entry) for name, (_, entry) in _by_name(parameters).items()
        }
        declarations = self.deployment.template.module(template)
        return Scope(Deployment(declarations, passed, target, self.deployment.budget, is_module=True))

    def target_of(self, resource: Field, outer: Target) -> Target:
        """Return where a resource is deployed. As in ARM, an empty subscription or group is the outer one."""
        self._reject_scope(resource["scope"])

        def choose(key: str, inherited: Text) -> Text:
            return self.text_of(resource[key]) if self.value_of(resource[key]) else inherited

        return Target(choose("subscriptionId", outer.subscription), choose("resourceGroup", outer.group))

    def _reject_scope(self, scope: Field) -> None:
        """Raise unless `scope` is the tenant or a management group, where a module inside has to name the group."""
        value = self.value_of(scope)
        if value and value != "/" and "managementgroup" not in f"{scope.node.value} {value}".lower():
            cause = "This scope may put a compute in another resource group, and the program cannot keep it."
            remedy = "Replace it with the keys subscriptionId and resourceGroup on the module."
            raise scope.error(cause, remedy, code="cannot-keep")

    def _evaluate_field(self, source: Field) -> Any:
        if isinstance(source.node.value, list):
            items = (Field(node, source.file, source.path) for node in source.node.value)
            return [self.value_of(item) for item in items]
        if not source.is_mapping:
            value = scalar_of(source.node)
            self.deployment.budget.spend(self.deployment.budget.measure(value) - 1)
            return self._evaluate(parse(value)) if isinstance(value, str) else value
        pairs = []
        for key, member in source.members().items():
            if str(key).lower() == "copy" and member.is_list:
                pairs += [(self.text_of(loop["name"]), self._evaluate_loop(loop)) for loop in member.items()]
            else:
                key_node = Node(key, member.node.line, quoted=True)
                name = self.text_of(Field(key_node, source.file, member.path)) if key else key
                pairs.append((name, self.value_of(member)))
        return to_object(pairs)

    def _evaluate_loop(self, loop: Field) -> Any:
        count = self.count_copies(loop)
        if isinstance(count, ConfigRef):
            return Unevaluated(kind=object, reason=why_unknown(count))
        return [copy.value_of(loop["input"]) for copy in self.copies(loop, count)]

    def _evaluate(self, expression: Expression) -> Any:
        self.deployment.budget.spend(1)
        if not isinstance(expression, Call):
            return expression
        name = expression.name.lower()
        if name == "if" and len(expression.arguments) == 3:
            return self._choose(*expression.arguments)
        if name == "lambda" and expression.arguments:
            return Lambda(partial(self._apply, expression.arguments))
        value = self._call(expression.name, [self._evaluate(argument) for argument in expression.arguments])
        self.deployment.budget.measure(value)
        return value

    def _choose(self, condition: Expression, if_true: Expression, if_false: Expression) -> Any:
        outcome = self._evaluate(condition)
        if isinstance(outcome, bool):  # The branch that is not taken may be invalid, so it is not evaluated.
            return self._evaluate(if_true if outcome else if_false)
        unknown = self._unevaluated("if", [outcome])
        branches = self._unevaluated("if", [self._evaluate(if_true), self._evaluate(if_false)])
        return replace(unknown, secret=branches.secret)

    def _apply(self, definition: tuple[Expression, ...], *values: Any) -> Any:
        require(len(definition) <= len(values) + 1)
        *names, body = definition
        variables = {str(name).lower(): value for name, value in zip(names, values, strict=False)}
        return replace(self, lambda_variables=self.lambda_variables | variables)._evaluate(body)

    def _call(self, spelled_name: str, arguments: list[Any]) -> Any:
        name = spelled_name.lower()
        budget = self.deployment.budget
        if name in SHALLOW_FUNCTIONS and len(arguments) <= 2:
            budget.spend(sum(len(each) // 20 for each in arguments if isinstance(each, dict)))
            budget.spend(sum(len(each) // 20 for each in arguments if isinstance(each, str) and not each.isascii()))
        else:
            budget.spend(sum(budget.measure(each) - 1 for each in arguments))
        if any(map(is_unfilled_value, inspected_by(name, arguments))):
            return replace(self._unevaluated(name, arguments), reason="a placeholder that is not filled in")
        if name in SCOPE_FUNCTIONS:
            types, method = SCOPE_FUNCTIONS[name]
            implementation: Callable[..., Any] = partial(method, self)
        elif name in TARGET_FUNCTIONS:
            types, function = TARGET_FUNCTIONS[name]
            implementation = partial(function, self.deployment.target)
        elif name in FUNCTIONS:
            types, implementation = FUNCTIONS[name]
        elif name in self.deployment.template.functions:
            types, implementation = list, partial(self._call_user_function, name)
        else:
            return replace(self._unevaluated(name, arguments), reason=f"{spelled_name[:80]}()")
        try:
            checked = parse_as(types, arguments)
        except ValidationError:
            return self._unevaluated(spelled_name, arguments)
        try:
            value = implementation(*checked)
        except CannotEvaluate as error:
            return self._unevaluated(spelled_name, [*error.args, *arguments])
        if isinstance(value, Text) and name not in SCOPE_FUNCTIONS:
            budget.spend(budget.measure(value) - 1)
        return value

    def _unevaluated(self, function: str, arguments: list[Any]) -> Unevaluated:
        self.deployment.budget.spend(self.deployment.budget.measure(arguments))
        if function == GET_OUTPUT:
            return Unevaluated(reason="reference()")
        if function == GET_MEMBER and not any(isinstance(each, FromConfig) for each in arguments):
            reason = "a property or index that is not known to exist"
        elif is_literal(arguments):
            reason = f"{function[:80]}() with arguments that it cannot take"
        else:
            reason = why_unknown(arguments)
        return Unevaluated(secret=stands_for_secret(arguments), reason=reason)

    def _once(self, section: str, name: Any, evaluate: Callable[["Scope"], Any]) -> Any:
        """Evaluate a declaration the first time that it is used, outside of all loops and lambdas."""
        cache = self.deployment.cache
        if (section, name) not in cache:
            cache[section, name] = evaluate(Scope(self.deployment))
        return cache[section, name]

    def _get_variable(self, name: str) -> Any:
        template = self.deployment.template
        key = name.lower()
        if key in template.variables:
            return self._once("variables", key, lambda scope: scope.value_of(template.variables[key][1]))
        if key in template.variable_loops:
            return self._once("variables", key, lambda scope: scope._evaluate_loop(template.variable_loops[key]))
        raise ExpressionError(f"{name[:80]!r} is not among the template's variables.", "Declare it.")

    def _get_parameter(self, name: str) -> Any:
        parameters = self.deployment.template.parameters
        key = name.lower()
        if key in self.function_arguments:
            return self.function_arguments[key]
        if key not in parameters:
            raise ExpressionError(f"{name[:80]!r} is not among the template's parameters.", "Declare it.")
        return self._once("parameters", key, lambda scope: scope._evaluate_parameter(*parameters[key]))

    def _evaluate_parameter(self, name: str, declaration: Field) -> Any:
        """Return the value that was passed, else the default, else a reference to config. A secret is hidden."""
        deployment = self.deployment
        declared_type = deployment.template.type_of(declaration)
        kind = declared_type["type"].as_keyword()
        # Each use of a module may have a different value, so its parameters cannot be config keys.
        key = "" if deployment.is_module else to_config_key(name)
        setting = ConfigRef(key, _PARAMETER_KINDS.get(kind, str), secret=kind.startswith("secure"))
        value = _value_in(deployment.passed[name.lower()]()) if name.lower() in deployment.passed else None
        if value is None and declaration.has("defaultValue"):
            value = self.value_of(declaration["defaultValue"])
            if is_literal(value) and not (setting.secret and value):
                deployment.defaults_taken[name] = value
        elif value is None:
            is_nullable = declaration["nullable"].as_bool() or declared_type["nullable"].as_bool()
            return None if is_nullable else replace(setting, key=to_config_key(name))
        if isinstance(value, FromConfig) and lacks_key(value):
            secret = setting.secret or has_secret(value)
            if key or secret or isinstance(value, ConfigRef):
                return Unevaluated(key, setting.kind, secret, reason=why_unknown(value))
        if setting.secret and value:  # No part of a secret may appear in the program.
            return _hide(value, key, setting.kind)
        return self._conform(value, declared_type)

    def _conform(self, value: Any, declaration: Field) -> Any:
        """Give a value its declared type if only its spelling differs, and hide the parts that are declared secure."""
        self.deployment.budget.spend(1)
        declared = self.deployment.template.type_of(declaration)
        kind = declared["type"].as_keyword()
        if kind.startswith("secure") and value:
            return _hide(value, "", _PARAMETER_KINDS.get(kind, str))
        if isinstance(value, list):
            types = chain(declared["prefixItems"].items(), repeat(declared["items"]))
            return [self._conform_part(item, item_type) for item, item_type in zip(value, types, strict=False)]
        if isinstance(value, dict):
            return self._conform_object(value, declared)
        if kind in ("int", "bool") and isinstance(value, str | Real):
            parsed = parse_scalar(spell(value).strip().lower().removesuffix(".0"))
            return parsed if type(parsed) is _PARAMETER_KINDS[kind] else value
        return spell(value) if kind == "string" else value

    def _conform_part(self, value: Any, declaration: Field) -> Any:
        """`items` and `additionalProperties` may be missing or a Boolean, which declares no type."""
        return self._conform(value, declaration) if declaration.is_mapping else value

    def _conform_object(self, value: dict[Any, Any], declared: Field) -> Any:
        variants = _by_name(declared["discriminator.mapping"])
        types = {name: member for name, (_, member) in _by_name(declared["properties"]).items()}
        self.deployment.budget.spend(len(variants) + len(types) + len(value))
        tag_name = str(declared["discriminator.propertyName"].as_text()).lower()
        tag = next((str(item).lower() for key, item in value.items() if str(key).lower() == tag_name), "")
        # If it is not known which variant of a union this is, what is secure in any of them is hidden.
        for _, variant in [variants[tag]] if tag in variants else variants.values():
            value = self._conform(value, variant)
            if not isinstance(value, dict):
                return value
        others = declared["additionalProperties"]
        return {key: self._conform_part(item, types.get(str(key).lower(), others)) for key, item in value.items()}

    def _get_copy_index(self, *arguments: str | int) -> int:
        name = next((each.lower() for each in arguments if isinstance(each, str)), "")
        require(name in self.loops)
        return self.loops[name] + sum(each for each in arguments if isinstance(each, int))

    def _get_lambda_variable(self, name: str) -> Any:
        require(name.lower() in self.lambda_variables)
        return self.lambda_variables[name.lower()]

    def _call_user_function(self, name: str, *values: Any) -> Any:
        function = self.deployment.template.functions[name]
        self.deployment.budget.spend(len(function["parameters"].items()))
        names = [str(parameter["name"].as_text()).lower() for parameter in function["parameters"].items()]
        require(len(names) == len(values))
        scope = Scope(self.deployment, function_arguments=dict(zip(names, values, strict=True)))
        return scope.value_of(function["output.value"])

    def _get_output(self, module: Any, name: str) -> dict[str, Any]:
        """Return an output of a module that is in this template, and has no loop."""
        require(isinstance(module, Text))
        inner = self._once("modules", module, lambda scope: scope._enter_referenced(module))
        outputs = inner.deployment.template.outputs
        require(inner.deployment is not self.deployment and name.lower() in outputs)
        output = outputs[name.lower()][1]

        def evaluate(scope: Scope) -> Any:
            value = scope._evaluate_loop(output["copy"]) if output["copy"] else scope.value_of(output["value"])
            return {"value": scope._conform(value, output)}

        found: dict[str, Any] = inner._once("outputs", name.lower(), evaluate)
        return found

    def _enter_referenced(self, module: Text) -> "Scope":
        """Return the scope of the module with this symbolic name, name or id."""
        deployments = self.deployment.template.deployments
        if module in deployments:
            found = [deployments[module]]
        else:
            found = [each for each in deployments.values() if _is_named(module, self.text_of(each["name"]))]
        require(len(found) == 1 and not found[0]["copy"])
        template = self.template_of(found[0])
        require(template.is_mapping)
        return self.enter(found[0], template, self.target_of(found[0], self.deployment.target))


SCOPE_FUNCTIONS: dict[str, Function] = {
    "parameters": (tuple[StrictStr], Scope._get_parameter),
    "variables": (tuple[StrictStr], Scope._get_variable),
    "lambdavariables": (tuple[StrictStr], Scope._get_lambda_variable),
    "copyindex": (list[StrictStr | StrictInt], Scope._get_copy_index),
    GET_OUTPUT: (tuple[Any, StrictStr], Scope._get_output),
}
"""The functions that depend on where they are called. Each takes the scope first."""


def _is_named(module: Text, name: Text) -> bool:
    """Whether `module` is this name of a deployment, or an id that ends in it."""
    parts = parts_of(module)
    for index, part in enumerate(parts):
        if isinstance(part, str) and "/deployments/" in part:
            rest = (part.rpartition("/deployments/")[2], *parts[index + 1 :])
            return tuple(filter(None, rest)) == parts_of(name)
    return module == name


def _hide(secret: Any, key: str, kind: type) -> ConfigRef:
    if isinstance(secret, ConfigRef):
        return replace(secret, secret=True)
    return Unevaluated(key, kind, secret=True, reason="a secure value, which is never printed")


def _value_in(entry: Any) -> Any:
    """Return the value that an entry of a parameter file, or of a module's `parameters`, gives."""
    members = {str(key).lower(): item for key, item in entry.items()} if isinstance(entry, dict) else {}
    if "value" in members:
        return members["value"]
    if "reference" in members:
        return Unevaluated(secret=True, reason="a secret in Key Vault")
    reason = next(iter(reasons_in(entry)), "a parameter that is passed without a plain value")
    return Unevaluated(secret=has_secret(entry), reason=reason)
