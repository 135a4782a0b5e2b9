"""YAML and JSON as one kind of tree, in which every value keeps its spelling and its line."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from ..user_files import MOST_DEPTH, TOO_DEEP, FileError, json_tokens
from .drafts import Text

_MOST_REPEATED = 200_000
"""How many values the aliases of a file may stand for. A hundred characters count as one more."""
_NULLS = ("", "~", "null", "Null", "NULL")
_STANDARD_TAG = re.compile(r"!|tag:yaml\.org,2002:(str|int|float|bool|null|timestamp|map|seq|merge)")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

_AZ_NOTICES = re.compile(r"\A(?:(?:WARNING\b|Class \w+: This is an experimental|Command group ).*\n|[ \t]*\n)+")
_JSON_OPENING = r'(?:\[\s*)?(?:\{\s*["}/]|(?<=[\[\s])[\]/])'
_JSON_AT_ONCE = re.compile(rf"\s*(?://|/\*|{_JSON_OPENING})")
# YAML has no bracket in the first column, except to open a whole document.
_JSON_BELOW = re.compile(rf"^(?=[\[{{]){_JSON_OPENING}", re.MULTILINE)
_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|("[^"\\]*(?:\\.[^"\\]*)*")', re.DOTALL)


@dataclass(frozen=True, slots=True)
class Node:
    value: "Text | list[Node] | dict[Text, Node]"
    """A scalar is text, whatever it looks like: only its reader knows whether `no` is a word."""
    line: int
    null: bool = False


def documents_in(text: str, name: str) -> list[Node]:
    """Return the documents of a YAML or JSON text. Raise FileError for a broken one."""
    bare = _AZ_NOTICES.sub(lambda notices: "\n" * notices[0].count("\n"), text)
    if not re.search(r"^---(?:\s|$)", bare, re.MULTILINE) and (_JSON_AT_ONCE.match(bare) or _JSON_BELOW.search(bare)):
        return [_from_json(text, name)]
    try:
        return [document for document in _YamlTrees(name).read(bare) if not document.null]
    except yaml.MarkedYAMLError as error:
        raise _explained(error, bare, name) from None
    except yaml.reader.ReaderError:
        control = re.search(r"[^\t\n\x20-\x7e\x85\xa0-\ufffd\U00010000-\U0010ffff]", bare)
        line = control and bare.count("\n", 0, control.start()) + 1
        raise FileError(name, "it holds a control character. Remove it, or check the file's kind.", line) from None


def _from_json(text: str, name: str) -> Node:
    if "deploymenttemplate.json" in text[:2000].lower():
        text = _COMMENT_OR_STRING.sub(_on_one_line, text)
    open_nodes: list[Any] = []
    key: tuple[str, int] | None = None
    for token, line in json_tokens(text, name):
        if token in ("]", "}"):
            closed: Node = open_nodes.pop()
            if not open_nodes:
                break
            continue
        scalar = json.loads(token) if token[0] == '"' else "" if token == "null" else token
        if open_nodes and isinstance(open_nodes[-1].value, dict) and key is None:
            key = scalar, line
            continue
        value = [] if token == "[" else {} if token == "{" else scalar
        node = Node(value, key[1] if key else line, token == "null")
        if key:
            open_nodes[-1].value[key[0]], key = node, None
        elif open_nodes:
            open_nodes[-1].value.append(node)
        if token in ("[", "{"):
            open_nodes.append(node)
    return closed


def _on_one_line(found: re.Match[str]) -> str:
    """A template may break an expression over lines, which JSON forbids. The lines below keep their numbers."""
    if found[1] and found[1].startswith('"[') and found[1].endswith(']"'):
        return re.sub(r"[\n\t]", " ", found[1]) + "\n" * found[1].count("\n")
    return found[0]


def _explained(error: yaml.MarkedYAMLError, text: str, name: str) -> FileError:
    # What is never closed is found at the end of the file, and begins where the context does.
    unclosed = error.context_mark and re.search("quoted|flow|simple key", error.context or "")
    mark = error.context_mark if unclosed else error.problem_mark
    lines = text.rstrip().split("\n")
    line = min(mark.line + 1, len(lines)) if mark else 1
    if "nesting depth" in str(error.problem):  # libyaml looks ahead, and has a limit of its own.
        return FileError(name, TOO_DEEP, line)
    if "\t" in lines[line - 1].removesuffix(lines[line - 1].lstrip()):
        return FileError(name, "it is indented with a tab, which YAML forbids. Use spaces.", line)
    for suspect in range(max(1, line - 1), line + 1):  # The parser may notice a line late.
        if ":\xa0" in lines[suspect - 1]:
            return FileError(name, "a no-break space follows a colon. Use an ordinary space.", suspect)
    cause = " ".join(filter(None, [error.problem, error.context]))
    return FileError(name, f"it is not valid YAML ({cause}). Correct it.", line)


def _line_of(event: Any) -> int:
    return int(event.start_mark.line) + 1


@dataclass
class _Measured:
    """A node, with the size and the depth that it has once its aliases are spelled out."""

    node: Node
    size: int = 1
    depth: int = 0
    anchor: str | None = None
    members: list[Node] = field(default_factory=list)


class _YamlTrees:
    """Builds from the parser's events, so that nothing is constructed, recursed into or expanded unmeasured."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._anchors: dict[str, _Measured] = {}
        self._repeated = 0

    def read(self, text: str) -> Iterator[Node]:
        open_nodes: list[_Measured] = []
        for event in yaml.parse(text, _LOADER):
            if isinstance(event, yaml.CollectionEndEvent):
                done = self._closed(open_nodes.pop())
            elif isinstance(event, yaml.NodeEvent):
                done = self._begun(event)
            else:
                continue
            if len(open_nodes) + done.depth > MOST_DEPTH:
                raise FileError(self._name, TOO_DEEP, _line_of(event))
            if isinstance(event, yaml.CollectionStartEvent):
                open_nodes.append(done)
                continue
            if done.anchor:
                self._anchors[done.anchor] = done
            if not open_nodes:
                yield done.node
                continue
            parent = open_nodes[-1]
            parent.members.append(done.node)
            parent.size, parent.depth = parent.size + done.size, max(parent.depth, done.depth + 1)

    def _begun(self, event: Any) -> _Measured:
        line = _line_of(event)
        if isinstance(event, yaml.AliasEvent):
            return self._repeat(str(event.anchor), line)
        if event.tag and not _STANDARD_TAG.fullmatch(event.tag):
            raise FileError(self._name, "a value begins with !, which YAML takes for a type. Put it in quotes.", line)
        if isinstance(event, yaml.ScalarEvent):
            null = not event.style and event.value in _NULLS and not str(event.tag).endswith(":str")
            return _Measured(Node(event.value, line, null), 1 + len(event.value) // 100, anchor=event.anchor)
        return _Measured(Node({} if isinstance(event, yaml.MappingStartEvent) else [], line), 1, 1, event.anchor)

    def _repeat(self, anchor: str, line: int) -> _Measured:
        if anchor not in self._anchors:
            raise FileError(self._name, "an alias has no finished anchor above it. If * is text, use quotes.", line)
        self._repeated += self._anchors[anchor].size
        if self._repeated > _MOST_REPEATED:
            cause = f"its aliases expand to more than {_MOST_REPEATED:,} values. Check that it is the right file."
            raise FileError(self._name, cause, line)
        return self._anchors[anchor]

    def _closed(self, collection: _Measured) -> _Measured:
        value, members = collection.node.value, collection.members
        if isinstance(value, list):
            value += members
        elif isinstance(value, dict):
            value |= self._mapping(members[::2], members[1::2])
        return collection

    def _mapping(self, keys: list[Node], values: list[Node]) -> dict[Text, Node]:
        own: dict[Text, Node] = {}
        merged: dict[Text, Node] = {}
        for key, value in zip(keys, values, strict=True):
            if not isinstance(key.value, str):
                raise FileError(self._name, "a key is not text. If it is a {{ placeholder }}, fill it in.", key.line)
            if key.value in own:
                raise FileError(self._name, "a key is there twice in one mapping. Keep one.", key.line)
            if key.value != "<<":
                own[key.value] = Node(value.value, key.line, value.null)
                continue
            for source in value.value if isinstance(value.value, list) else [value]:
                if not isinstance(source.value, dict):
                    raise FileError(self._name, "<< merges only mappings. Correct it.", key.line)
                merged = {**source.value, **merged}
        return {**merged, **own}
