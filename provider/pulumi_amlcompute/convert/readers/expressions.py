"""Parses and evaluates the expressions of an ARM template, such as `[concat(parameters('team'), '-gpu')]`."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from .functions import GET_MEMBER, TO_BOOL, ExpressionError, Function, call, check_length, find_function

_TOKEN = re.compile(r"\s*('[^']*(?:''[^']*)*'|-?\d+|[A-Za-z_$][\w$]*|\S)")
_Lazy = Callable[[], Any]


def evaluate(text: str, template_functions: dict[str, Function]) -> Any:
    """Return the value of a string in a template. `template_functions` has those such as `parameters`."""
    if not (text.startswith("[") and text.endswith("]")):
        return text
    if text.startswith("[["):
        return text[1:]
    check_length(len(text))
    parser = _Parser(text[1:-1], template_functions)
    compute_value = parser.parse_expression()
    parser.expect("")
    return compute_value()


def _constant(value: str) -> _Lazy:
    return lambda: value


def _call_lazily(function: Function | None, *arguments: _Lazy) -> Any:
    return call(function, [argument() for argument in arguments])


class _Parser:
    """Turns an expression into a Python function, so that `if` evaluates only the branch that it takes."""

    def __init__(self, source: str, template_functions: dict[str, Function]) -> None:
        self._tokens = iter(_TOKEN.findall(source))
        self._next = next(self._tokens, "")
        self._template_functions = template_functions

    def expect(self, token: str) -> None:
        if self._take() != token:
            expected = repr(token) if token else "the end of the expression"
            raise ExpressionError(f"This expression has a syntax error: {expected} was expected.", "Correct it.")

    def parse_expression(self) -> _Lazy:
        value = self._parse_operand()
        while self._next in (".", "["):
            if self._take() == ".":
                key = _constant(self._take())
            else:
                key = self.parse_expression()
                self.expect("]")
            value = partial(_call_lazily, GET_MEMBER, value, key)
        return value

    def _take(self) -> str:
        token = self._next
        self._next = next(self._tokens, "")
        return token

    def _parse_operand(self) -> _Lazy:
        token = self._take()
        if len(token) > 1 and token.startswith("'"):
            return _constant(token[1:-1].replace("''", "'"))
        if token[-1:].isdigit() and not token[0].isalpha():
            return _constant(token)
        while self._next == ".":  # A user-defined function has a namespace.
            token += self._take() + self._take()
        self.expect("(")
        arguments: list[_Lazy] = []
        while self._next not in (")", ""):
            if arguments:
                self.expect(",")
            arguments.append(self.parse_expression())
        self.expect(")")
        return partial(self._call, token.lower(), arguments)

    def _call(self, name: str, arguments: list[_Lazy]) -> Any:
        if name == "if" and len(arguments) == 3:
            condition, if_true, if_false = arguments
            branch = {"true": if_true, "false": if_false}.get(_call_lazily(TO_BOOL, condition))
            return branch() if branch else _call_lazily(None, if_true, if_false)
        values = [argument() for argument in arguments]
        return call(self._template_functions.get(name) or find_function(name, values), values)
