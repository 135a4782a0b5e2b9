"""Parses YAML into PyYAML's nodes, for every reader of users' YAML files."""

from typing import IO, Any

import yaml

from .user_files import MAX_DEPTH, FileError, count_error, depth_error

_MAX_YAML_VALUES = 300_000
"""Keys count too. PyYAML takes many times the time and the memory for a value that the JSON parser takes."""


class YamlComposer(yaml.composer.Composer, yaml.resolver.Resolver):
    """PyYAML's composer, with limits on depth and size. It accepts tabs between values and an anchor defined twice."""

    def __init__(self, source: str | IO[bytes], name: str) -> None:
        yaml.composer.Composer.__init__(self)
        yaml.resolver.Resolver.__init__(self)
        # libyaml's parser is faster and accepts tabs between values. Its own composer has no limit on depth.
        parser: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)(source)
        self.check_event = parser.check_event
        self.peek_event = parser.peek_event
        self.get_event = parser.get_event
        self._name = name
        self._depth = 0
        self._values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()
        line = event.start_mark.line + 1
        if self._depth > MAX_DEPTH:
            raise depth_error(self._name, line)
        self._values += 1
        if self._values > _MAX_YAML_VALUES:
            raise count_error(self._name, _MAX_YAML_VALUES)
        if not isinstance(event, yaml.AliasEvent):
            self.anchors.pop(event.anchor, None)  # YAML lets a file define an anchor again, and PyYAML does not.
        elif event.anchor not in self.anchors:  # PyYAML's own error would quote the text, which may be a password.
            cause = "A value begins with *, which makes it an alias, but no anchor of that name is above it."
            raise yaml_error(self._name, line, cause, "If it is text, put it in quotes.")
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


def yaml_error(name: str, line: int, cause: str, remedy: str) -> FileError:
    return FileError(name, cause, line, remedy=remedy, code="invalid-yaml")
