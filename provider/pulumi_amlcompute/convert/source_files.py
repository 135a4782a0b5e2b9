"""Recognises the source files of Terraform and Bicep, which only their own tools can evaluate, and says what to run."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..user_files import FileError, name_of_input, skip_leading

_EXPORT = "For computes that exist in Azure, you can also run `amlcompute export -g GROUP -w WORKSPACE`."
_COMMENT_OR_SPACE = r"\s+|#.*|//.*|/\*(?s:.*?)\*/"


def _advise_terraform(path: Path) -> str:
    folder = [] if path.parent == Path() else [f"-chdir={path.parent}"]
    command = shlex.join(["terraform", *folder, "show", "-json"])
    return (
        f"Convert its state: `{command} | amlcompute convert -`. "
        "For a child module, use the folder of the root module. With OpenTofu, run `tofu` in place of `terraform`."
    )


def _advise_bicep(path: Path) -> str:
    return f"Convert its template: `az bicep build --file {_quote(path)} --stdout | amlcompute convert -`."


def _advise_bicep_parameters(path: Path) -> str:
    # Bicep's own choice, main.json, is also the name that it gives the template.
    built = _quote(path.with_suffix(".built.parameters.json"))
    return (
        f"Run `az bicep build-params --file {_quote(path)} --outfile {built}`, "
        "and convert that file together with the template that `az bicep build` writes."
    )


def _quote(path: Path) -> str:
    """Return the path as one argument of a command, which does not take it for an option."""
    return shlex.quote(f"./{path}" if str(path).startswith("-") else str(path))


@dataclass(frozen=True)
class _Language:
    noun: str
    suffixes: tuple[str, ...]
    first_statement: str
    """A pattern for how such a file begins, after its comments. No file that `convert` reads begins like that."""
    advise: Callable[[Path], str]


_LANGUAGES = (
    _Language(
        "a Terraform configuration",
        (".tf", ".tofu", ".tf.json", ".tofu.json"),
        r'(resource|data|provider|variable|module|output|check) +"'
        r"|(terraform|locals|import|moved|removed) *\{",
        _advise_terraform,
    ),
    _Language(
        "a file of Terraform variables",
        (".tfvars", ".tfvars.json"),
        r'[\w-]+ += +(["\[{\d]|true\b|false\b|<<)',
        _advise_terraform,
    ),
    _Language("a Bicep parameter file", (".bicepparam",), r"using +('|none\b)", _advise_bicep_parameters),
    _Language(
        "a Bicep file",
        (".bicep",),
        r"targetScope *=|@[\w.]+\(|param +\w+ +\w|(var|metadata|type) +\w+ *=|(resource|module) +\w+ +'|import +[{*']",
        _advise_bicep,
    ),
)


def reject_source_file(name: str, text: str) -> None:
    """Raise FileError if the file's name, or else its first statement, shows that it is Terraform or Bicep source."""
    start = skip_leading(_COMMENT_OR_SPACE, text)
    by_name = [each for each in _LANGUAGES if name.lower().endswith(each.suffixes)]
    by_content = [each for each in _LANGUAGES if re.compile(each.first_statement).match(text, start)]
    for language in by_name or by_content:
        is_piped = name == name_of_input(Path("-"))
        path = Path(f"FILE{language.suffixes[0]}" if is_piped else name)
        cause = f"This is {language.noun}, which `convert` does not evaluate."
        raise FileError(name, cause, remedy=f"{language.advise(path)} {_EXPORT}", code="source-file")
