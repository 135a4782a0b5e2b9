"""Parses and evaluates the expressions of an ARM template, such as `[concat(parameters('team'), '-gpu')]`."""

import re
from collections import deque
from typing import Any

from .functions import GET_MEMBER, ExpressionError, Function, call, check_length

_TOKEN = re.compile(r"\s*('[^']*(?:''[^']*)*'|-?\d+|[A-Za-z_$][\w$]*|\S)")
_Expression = str | tuple[str, list["_Expression"]]
"""A constant, or a function's name and its arguments."""


def evaluate(text: str, template_functions: dict[str, Function]) -> Any:
    """Return the value of a string in a template. `template_functions` has those such as `parameters`."""
    if not (text.startswith("[") and text.endswith("]")):
        return text
    if text.startswith("[["):
        return text[1:]
    check_length(len(text))
    tokens = deque(_TOKEN.findall(text[1:-1]))
    expression = _parse_expression(tokens)
    _expect(tokens, "")
    return _compute(expression, template_functions)


def _compute(expression: _Expression, functions: dict[str, Function]) -> Any:
    if isinstance(expression, str):
        return expression
    name, arguments = expression
    if name == "if" and len(arguments) == 3:  # The branch that is not taken may be invalid, so it is not evaluated.
        condition, *arguments = arguments
        outcome = _compute(("bool", [condition]), functions)
        if isinstance(outcome, str):
            return _compute(arguments[0] if outcome == "true" else arguments[1], functions)
    return call(name, [_compute(argument, functions) for argument in arguments], functions)


def _parse_expression(tokens: deque[str]) -> _Expression:
    expression = _parse_operand(tokens)
    while tokens and tokens[0] in (".", "["):
        if _take(tokens) == ".":
            expression = (GET_MEMBER, [expression, _take(tokens)])
        else:
            expression = (GET_MEMBER, [expression, _parse_expression(tokens)])
            _expect(tokens, "]")
    return expression


def _parse_operand(tokens: deque[str]) -> _Expression:
    token = _take(tokens)
    if len(token) > 1 and token.startswith("'"):
        return token[1:-1].replace("''", "'")
    if token[-1:].isdigit() and not token[0].isalpha():
        return token
    while tokens and tokens[0] == ".":  # A user-defined function has a namespace.
        token += _take(tokens) + _take(tokens)
    _expect(tokens, "(")
    arguments: list[_Expression] = []
    while tokens and tokens[0] != ")":
        if arguments:
            _expect(tokens, ",")
        arguments.append(_parse_expression(tokens))
    _expect(tokens, ")")
    return token.lower(), arguments


def _take(tokens: deque[str]) -> str:
    return tokens.popleft() if tokens else ""


def _expect(tokens: deque[str], token: str) -> None:
    if _take(tokens) != token:
        expected = repr(token) if token else "the end of the expression"
        raise ExpressionError(f"This expression has a syntax error: {expected} was expected.", "Correct it.")
