"""Compares names that have several spellings, and suggests the right one for a mistyped name."""

import difflib
import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any


def normalize_region(value: Any) -> str:
    """Return the one spelling of a region: `East US` becomes `eastus`."""
    return str(value).lower().replace(" ", "")


def normalize_word(word: object) -> str:
    """Remove case and separators, so that `maxInstances`, `Max_Instances` and `max-instances` are equal."""
    return re.sub(r"[\s_-]", "", str(word)).lower()


def spelled_as(*words: str) -> Callable[[Any], Any]:
    """Return a function that maps these words, in any case and with any separators, to the spelling given here.

    The function returns any other value unchanged.
    """
    spellings = {normalize_word(word): word for word in words}
    return lambda value: spellings.get(normalize_word(value), value)


@cache
def family_key(family: str) -> str:
    """Return a key that is the same for every way in which Azure spells one VM family."""
    return re.sub(r"[\s_]", "", family).lower()


def closest_name(wanted: str, names: Iterable[str], *, typos_only: bool = False) -> str | None:
    """Return the name that was probably meant. Letter case does not count.

    With `typos_only`, the names must be more alike, and a name is not suggested only because it contains `wanted`.
    """
    spelled = {name.lower(): name for name in names}
    close = difflib.get_close_matches(wanted.lower(), spelled, n=1, cutoff=0.7 if typos_only else 0.6)
    longer = [] if typos_only else sorted((name for name in spelled if wanted and wanted.lower() in name), key=len)
    return next((spelled[name] for name in (*close, *longer)), None)


def did_you_mean(wanted: str, names: Iterable[str]) -> str:
    """Return a sentence that suggests a name, or an empty string if none is close."""
    return f"Did you mean {name!r}?" if (name := closest_name(wanted, names)) else ""
