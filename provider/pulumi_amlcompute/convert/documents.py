"""Parses YAML and JSON into one kind of tree, in which every value keeps its spelling and its line number."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import yaml

from ..user_files import (
    MAX_DEPTH,
    FileError,
    depth_error,
    duplicate_key_error,
    find_json_start,
    limit_error,
    locate_json,
    rewrite_strings_and_comments,
    scan_tokens,
    skip_leading,
)
from ..yaml_composer import YamlComposer, yaml_error
from .drafts import Text
from .placeholders import mask_in_yaml, quote_in_json, unmask

_MAX_ALIASED_VALUES = 200_000
_MAX_ENTRIES = 100_000
"""In one list or mapping, because a reader opens all of them at once."""
_STANDARD_TAG = re.compile(r"tag:yaml\.org,2002:(str|int|float|bool|null|timestamp|map|seq|merge|value)")
_BLANK_LINES_OR_AZ_WARNING = r"[ \t\n]*\n|(?:WARNING\b|Class \w+: This is an experimental|Command group ).*\n"
_NO_BREAK_SPACE = re.compile(r"^[^#:\n]*:\xa0", re.MULTILINE)
# A search for a pattern that begins with `^` is slow. This one finds the dashes, and then looks at what precedes them.
_YAML_SEPARATOR = re.compile(r"---(?<!.---)(?!\S)")
_JSON_OPENING = r'(?:\[\s*)?(?:\{\s*["}/]|(?<=[\[\s])[\]/])'
# JSON either opens the file, or has a bracket in the first column of a later line, which YAML does not.
_JSON_AT_START = re.compile(rf"\s*(?!\s)(?://|/\*|{_JSON_OPENING})")
_JSON_ON_LATER_LINE = re.compile(rf"\n(?=[\[{{]){_JSON_OPENING}")


@dataclass(frozen=True, slots=True)
class Node:
    """A value in a file. Every scalar is text, because only a format's reader knows whether `no` means false."""

    value: "Text | list[Node] | dict[Text, Node]"
    line: int
    """For a value in a mapping, the line of its key."""
    null: bool = False
    quoted: bool = False
    """Whether the value is a string in JSON, which tells "0" from 0."""


def parse_documents(text: str, name: str) -> list[Node]:
    """Return the documents of a YAML or JSON text. Raise FileError if it is broken."""
    first_content = skip_leading(_BLANK_LINES_OR_AZ_WARNING, text)
    content = "\n" * text.count("\n", 0, first_content) + text[first_content:]
    if _YAML_SEPARATOR.search(content) or not _has_json(content):
        return _parse_yaml(content, name)
    if "deploymenttemplate.json" in text[:2000].lower():
        text = rewrite_strings_and_comments(text, find_json_start(text, name), _join_lines)
    value, text, start = locate_json(quote_in_json(text), name)
    tokens = scan_tokens(text, start)
    return [_convert_json(value, tokens, name)]


def _has_json(text: str) -> bool:
    has_brackets_in_first_column = "\n[" in text or "\n{" in text
    return bool(_JSON_AT_START.match(text) or (has_brackets_in_first_column and _JSON_ON_LATER_LINE.search(text)))


def _join_lines(spelling: str) -> str:
    """ARM allows line breaks in an expression, and JSON does not. Move them behind it, to keep the line numbers."""
    if not (spelling.startswith('"[') and spelling.endswith(']"')):
        return spelling
    return spelling.replace("\n", " ").replace("\t", " ") + "\n" * spelling.count("\n")


def _convert_json(value: Any, tokens: Iterator[tuple[int, str]], name: str, key_line: int = 0) -> Node:
    """Return the tree for a parsed value, and consume its tokens. A list or a dict is reused, to save memory."""
    own_line, spelling = next(tokens)
    line = key_line or own_line
    if value is None:
        return Node("", line, null=True)
    if not isinstance(value, list | dict):
        quoted = isinstance(value, str)
        return Node(value if quoted else spelling, line, quoted=quoted)
    _check_entries(len(value), name, line)
    if isinstance(value, list):
        value[:] = [_convert_json(item, tokens, name) for item in value]
    else:
        for key, member in value.items():
            line_of_key, _ = next(tokens)
            value[key] = _convert_json(member, tokens, name, line_of_key)
    next(tokens)  # The closing bracket.
    return Node(value, line)


def _check_entries(count: int, name: str, line: int) -> None:
    if count > _MAX_ENTRIES:
        raise limit_error(name, f"A list or a mapping has more than {_MAX_ENTRIES:,} entries.", line)


def _parse_yaml(text: str, name: str) -> list[Node]:
    documents = []
    try:
        composer = _TreeComposer(mask_in_yaml(text), name)
        while composer.check_node():
            documents.append(composer.convert(composer.get_node()))
    except yaml.MarkedYAMLError as error:
        raise _explain_yaml_error(error, text, name) from None
    except yaml.reader.ReaderError as error:
        line = text.partition(chr(error.character))[0].count("\n") + 1
        raise yaml_error(name, line, "The file contains a control character.", "Remove it.") from None
    return [document for document in documents if not document.null]


class _TreeComposer(YamlComposer):
    """Builds our tree, with a limit on what aliases expand to. No value is ever constructed from a tag."""

    def __init__(self, text: str, name: str) -> None:
        super().__init__(text, name)
        self._converted: set[yaml.Node] = set()
        self._aliased_values = 0
        self._line = 1

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        # Only null matters here, and the patterns for numbers need memory for each part of a long `1:1:1...`.
        return super().resolve(kind, value and value[:10], implicit)  # type: ignore[no-untyped-call]

    def convert(self, node: Any, depth: int = 0) -> Node:
        """Return our tree for one of PyYAML's nodes, with its aliases expanded."""
        self._count(node)
        line = node.start_mark.line + 1
        if not _STANDARD_TAG.fullmatch(node.tag):
            raise yaml_error(self._name, line, "A value begins with !, which names a YAML type.", "Put it in quotes.")
        if isinstance(node, yaml.ScalarNode):
            return Node(unmask(node.value), line, null=node.tag.endswith(":null"))
        if depth >= MAX_DEPTH:
            raise depth_error(self._name, self._line)
        _check_entries(len(node.value), self._name, line)
        if isinstance(node, yaml.SequenceNode):
            return Node([self.convert(item, depth + 1) for item in node.value], line)
        pairs = [(self.convert(key, depth + 1), self.convert(value, depth + 1)) for key, value in node.value]
        return Node(self._build_mapping(pairs), line)

    def _count(self, node: Any) -> None:
        """Count a node that an alias repeats. A hundred characters of text count as one more value."""
        if node not in self._converted:
            self._converted.add(node)
            self._line = node.start_mark.line + 1
            return
        self._aliased_values += 1 + len(node.value) // 100
        if self._aliased_values > _MAX_ALIASED_VALUES:
            raise limit_error(self._name, f"Aliases expand to more than {_MAX_ALIASED_VALUES:,} values.", self._line)

    def _build_mapping(self, pairs: list[tuple[Node, Node]]) -> dict[Text, Node]:
        own: dict[Text, Node] = {}
        sources: list[dict[Text, Node]] = []
        for key, value in pairs:
            if not isinstance(key.value, str):
                raise yaml_error(self._name, key.line, "A key is not text.", "Fill in any {{ placeholder }}.")
            if key.value in own:
                raise duplicate_key_error(self._name, key.line)
            if key.value != "<<":
                own[key.value] = replace(value, line=key.line)
                continue
            for source in value.value if isinstance(value.value, list) else [value]:
                if not isinstance(source.value, dict):
                    raise yaml_error(self._name, key.line, "The key << can merge only mappings.", "Give it a mapping.")
                sources.append(source.value)
        merged = {key: value for source in reversed(sources) for key, value in source.items()}
        return merged | own


def _explain_yaml_error(error: yaml.MarkedYAMLError, text: str, name: str) -> FileError:
    # The parser notices an unclosed quote or bracket at the end of the file. The context says where it was opened.
    unclosed = error.context_mark and re.search("quoted|flow|simple key", error.context or "")
    position = error.context_mark if unclosed else error.problem_mark
    line = min(position.line + 1, text.rstrip().count("\n") + 1) if position else 1
    line_start = next(islice(re.finditer("^", text, re.MULTILINE), line - 1, None)).start()
    content = text[line_start:].partition("\n")[0]
    if "nesting depth" in str(error.problem):  # libyaml reads ahead, so it may reach its own limit first.
        return depth_error(name, line)
    if re.match(r"\s*\t", content):
        return yaml_error(name, line, "The line is indented with a tab, which YAML forbids.", "Use spaces.")
    if content.startswith("```"):
        return yaml_error(name, line, "The file contains a Markdown code fence.", "Remove the lines with ```.")
    # The parser may notice this several lines late.
    if misspaced := _NO_BREAK_SPACE.search(text, 0, line_start + len(content)):
        line = text.count("\n", 0, misspaced.start()) + 1
        return yaml_error(name, line, "A no-break space follows a colon.", "Use an ordinary space.")
    problem = " ".join(filter(None, [error.problem, error.context]))
    return yaml_error(name, line, f"The file is not valid YAML ({problem}).", "Correct this line.")
