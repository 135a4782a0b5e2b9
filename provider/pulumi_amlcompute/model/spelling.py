"""Help with a mistyped name."""

import difflib
import re
from collections.abc import Iterable
from functools import cache
from typing import Any


def normalize_region(value: Any) -> str:
    """`East US` and `eastus` are one region."""
    return str(value).lower().replace(" ", "")


@cache
def family_key(family: str) -> str:
    """Azure's calls spell one family in different ways."""
    return re.sub(r"[\s_]", "", family).lower()


def closest_name(wanted: str, names: Iterable[str]) -> str | None:
    """Return the name that was probably meant. Letter case does not count."""
    spelled = {name.lower(): name for name in names}
    close = difflib.get_close_matches(wanted.lower(), spelled, n=1)
    longer = sorted((name for name in spelled if wanted and wanted.lower() in name), key=len)
    return next((spelled[name] for name in (*close, *longer)), None)


def did_you_mean(wanted: str, names: Iterable[str]) -> str:
    """Return a sentence, or nothing if no name is near."""
    return f"Did you mean {name!r}?" if (name := closest_name(wanted, names)) else ""
