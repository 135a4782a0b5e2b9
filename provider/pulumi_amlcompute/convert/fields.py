"""Reads values out of a document by type, and remembers which of its keys nobody has read."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..model.values import drop_none
from ..user_files import FileError
from .documents import Node
from .drafts import Deferred, Setting, Text, settings_in

_TRUTHS = dict.fromkeys(["true", "yes", "on", "y", "t", "1"], True)
_TRUTHS |= dict.fromkeys(["false", "no", "off", "n", "f", "0"], False)
_PLACEHOLDER = re.compile(r"<[\w .-]+>|\$\{[^{}]+\}|\$\([\w.]+\)|\{\{[^{}]+\}\}|\A\$[A-Za-z_]\w*\Z")


def squeezed(key: object) -> str:
    """`maxInstances`, `Max_Instances` and `max-instances` are one key."""
    return re.sub(r"[\s_-]", "", str(key)).lower()


def is_placeholder(value: object) -> bool:
    return isinstance(value, str) and bool(_PLACEHOLDER.search(value))


def retyped(value: Deferred, kind: type) -> Setting:
    """Return a setting of this type. Text with settings in it can have no other, so a new setting stands for it."""
    return replace(value, kind=kind) if isinstance(value, Setting) else Setting(kind=kind)


class Field:
    """A place in a document. It is false, and reads as None, if the key is missing or its value is empty."""

    def __init__(self, node: Node, file: str, path: str = "") -> None:
        self.node, self.file, self.path = node, file, path
        self._read = self._opened = False

    def __bool__(self) -> bool:
        value = self.node.value
        return not self.node.null and bool(value.strip() if isinstance(value, str) else value)

    def __getitem__(self, path: str) -> "Field":
        """Return the field at a dotted path, in any letter case."""
        key, _, rest = path.partition(".")
        if isinstance(self.node.value, Deferred):
            # Whatever is inside an object that is not known may be set, or not.
            self._read = True
            secret = any(setting.secret for setting in settings_in(self.node.value))
            found = [self._child(key, Node(Setting(secret=secret, optional=True), self.node.line))]
        else:
            self._expect(dict, "keys with values")
            self._opened = True
            found = self._by_key.get(squeezed(key)) or [self._child(key, Node("", self.node.line, null=True))]
        if len(found) > 1:
            raise found[1].error(f"is the same key as {found[0].path} in line {found[0].node.line}. Keep one.")
        return found[0][rest] if rest else found[0]

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node.value, dict)

    @property
    def is_list(self) -> bool:
        return isinstance(self.node.value, list)

    def has(self, *keys: str) -> bool:
        return any(squeezed(key) in self._by_key for key in keys)

    def error(self, cause: str) -> FileError:
        return FileError(self.file, f"{self.path}: {cause}" if self.path else cause, self.node.line)

    def message(self, text: str) -> str:
        return str(self.error(text))

    def as_root(self) -> "Field":
        """Return the same value, for messages whose paths begin here."""
        self._read = True
        return Field(self.node, self.file)

    def skip(self) -> None:
        self._read = True

    def text(self) -> Any:
        """Return the text without the space around it, or a setting."""
        value = self.verbatim()
        return value.strip() if isinstance(value, str) else value

    def word(self) -> str:
        """Return the text in the form in which words are compared, or "" if it is not known."""
        text = self.text()
        return squeezed(text) if isinstance(text, str) else ""

    def verbatim(self) -> Any:
        self._expect(str | Deferred, "a single value")
        self._read = True
        value = self.node.value if self else None
        return replace(value, kind=str) if isinstance(value, Setting) else value

    def number(self) -> Any:
        text = self._scalar(int)
        if not isinstance(text, str):
            return text
        if re.fullmatch(r"0+[1-7][0-7]+", text):
            raise self.error(f"{text} is octal to some readers and decimal to others. Remove the leading zero.")
        if not re.fullmatch(r"[+-]?[0-9]{1,12}(\.0+)?", text):
            raise self.error(f"{text[:40]!r} is not a whole number. Write digits only, with no unit.")
        return int(text.partition(".")[0])

    def flag(self) -> Any:
        text = self._scalar(bool)
        if not isinstance(text, str):
            return text
        if text.lower() not in _TRUTHS:
            raise self.error(f"{text[:40]!r} is neither true nor false. Use one of the two.")
        return _TRUTHS[text.lower()]

    def items(self) -> list["Field"]:
        """Return the items of a list that are not empty. Anything else counts as a list of one."""
        self._opened |= self.is_list
        return [item for item in (self._children.values() if self.is_list else [self]) if item]

    def members(self) -> dict[Any, "Field"]:
        """Return the fields of a mapping by their keys as they are spelled."""
        self._expect(dict, "keys with values")
        self._opened = True
        return self._children

    def shaped(self, shape: Any) -> Any:
        """Read by an example such as `{"hours": [int], "zone": str}`, and return plain data with those keys."""
        if not isinstance(shape, dict | list):
            return {str: self.text, int: self.number, bool: self.flag}[shape]()
        if isinstance(self.node.value, Deferred):
            return retyped(self.verbatim(), object)
        if isinstance(shape, list):
            return [item.shaped(shape[0]) for item in self.items()] or None
        return drop_none({key: self[key].shaped(inner) for key, inner in shape.items()}) or None

    def unread(self) -> Iterator["Field"]:
        """Yield the outermost fields that hold something and were not read."""
        if self._read or not self:
            return
        if self._opened:
            for child in self._children.values():
                yield from child.unread()
        else:
            yield self

    def _scalar(self, kind: type) -> Any:
        text = self.text()
        if isinstance(text, Deferred):
            return retyped(text, kind)
        return Setting(kind=kind) if is_placeholder(text) else text

    def _expect(self, kind: Any, wanted: str) -> None:
        if self and not isinstance(self.node.value, kind):
            found = "a list" if self.is_list else "keys with values" if self.is_mapping else "a single value"
            raise self.error(f"holds {found}. Give it {wanted}, and check the indentation.")

    def _child(self, key: Text | int, node: Node) -> "Field":
        if isinstance(key, int):
            return Field(node, self.file, f"{self.path}[{key}]")
        name = "*" if not isinstance(key, str) else key if re.fullmatch(r"[\w$.-]{1,80}", key) else repr(key[:80])
        return Field(node, self.file, f"{self.path}.{name}" if self.path else name)

    @cached_property
    def _children(self) -> dict[Any, "Field"]:
        value = self.node.value
        inside: Any = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        return {key: self._child(key, node) for key, node in inside}

    @cached_property
    def _by_key(self) -> dict[str, list["Field"]]:
        found: dict[str, list[Field]] = {}
        for key, child in self._children.items():
            found.setdefault(squeezed(key), []).append(child)
        return found
