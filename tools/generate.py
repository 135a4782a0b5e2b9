"""The argument tables of docs/reference.md. `make docs` writes them."""

import re
import sys
from pathlib import Path

from pulumi_amlcompute.model.schema.kinds import SPECS
from pulumi_amlcompute.model.schema.spec import Spec


def table(spec: type[Spec]) -> str:
    rows = ["| Argument | Default | A change | Meaning |", "| --- | --- | --- | --- |"]
    for name, arg in spec.arguments().items():
        fallback = "required" if spec.model_fields[name].is_required() else "none"
        default = arg.default_doc or (f"`{spec.defaults()[name]}`" if name in spec.defaults() else fallback)
        rows.append(f"| `{name}` | {default} | {arg.change.value} | {arg.doc} |")
    return "\n".join(rows)


def with_current_tables(page: str) -> str:
    """Return the page with the table after each `<!-- arguments: Kind -->` made anew."""
    marked = re.compile(r"^(<!-- arguments: (\w+) -->\n)(?:\|.*\n)*", re.MULTILINE)
    return marked.sub(lambda match: f"{match[1]}{table(SPECS[match[2]])}\n", page)


if __name__ == "__main__":
    file = Path(sys.argv[1])
    file.write_text(with_current_tables(file.read_text()))
