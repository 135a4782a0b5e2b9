"""Validators for the choices, numbers, text and SSH keys that a program passes. A bad value raises InvalidValue."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from ..diagnostics import InvalidValue
from ..spelling import spelled_as

_PRIVATE_KEY = re.compile(r"PRIVATE KEY-|PuTTY-User-Key-File")
_PUBLIC_KEY = re.compile(r"\s*(?P<algorithm>(?:ssh|ecdsa|sk)-\S+)\s+AAAA")
# A key that is only base64 can hold slashes too, but it never starts with one and has no dot or underscore.
_KEY_FILE_PATH = re.compile(r"(?:[~./\\%$]|[A-Za-z]:[\\/]).*|.*(?:\.(?:pub|pem|ppk|key)|\bid_\w+)")


@dataclass(frozen=True)
class Choices:
    """The check behind `one_of`. It is an object so that `make docs` can list the words."""

    words: tuple[str, ...]
    synonyms: tuple[tuple[str, str], ...] = ()

    def __call__(self, value: Any) -> Any:
        synonyms = dict(self.synonyms)
        word = spelled_as(*self.words, *synonyms)(value)
        if word not in (*self.words, *synonyms):
            raise InvalidValue(f"The value {value!r} is not allowed.", f"Use {' or '.join(map(repr, self.words))}.")
        return synonyms.get(word, word)


def one_of(*words: str, **synonyms: str) -> BeforeValidator:
    """Accept these words, in any case and with any separators. A synonym is replaced by the word that it stands for."""
    return BeforeValidator(Choices(words, tuple(synonyms.items())))


def whole_number(minimum: int, maximum: int = 2**31 - 1) -> BeforeValidator:
    """Accept 4, 4.0 (Pulumi has one number type) and "4" (stack config is text)."""

    def convert(value: Any) -> int:
        is_whole_float = isinstance(value, float) and value.is_integer()
        is_digits = isinstance(value, str) and re.fullmatch(r"-?\d{1,12}", value)
        if not (type(value) is int or is_whole_float or is_digits):
            raise InvalidValue(f"The value {value!r} is not a whole number.", f"Use one such as {max(minimum, 2)}.")
        number = int(value)
        if number < minimum:
            raise InvalidValue(f"The value {number} is too small.", f"Use at least {minimum}.")
        if number > maximum:
            raise InvalidValue(f"The value {number} is too large.", f"Use at most {maximum}.")
        return number

    return BeforeValidator(convert)


def matching(pattern: str, remedy: str) -> AfterValidator:
    """Accept text that matches the whole pattern."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise InvalidValue(f"The value {text!r} is not valid.", remedy)
        return text

    return AfterValidator(check)


NONE_IF_EMPTY = AfterValidator(lambda value: value or None)
OptionalText = Annotated[str | None, NONE_IF_EMPTY]


def is_private_key(value: object) -> bool:
    return isinstance(value, str) and _PRIVATE_KEY.search(value) is not None


def public_key_algorithm(text: str) -> str | None:
    """Return the algorithm of a public key in OpenSSH's format, such as `ssh-rsa`, or None for any other text."""
    match = _PUBLIC_KEY.match(text)
    return match["algorithm"] if match else None


def is_file_path(text: str) -> bool:
    """Return whether the text is the path of a key's file, and not the key."""
    return not public_key_algorithm(text) and _KEY_FILE_PATH.fullmatch(text.strip()) is not None
