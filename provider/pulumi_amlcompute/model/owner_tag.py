"""The Azure tag that records which Pulumi resource owns a compute. Its form is a stored format and must not change."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

OWNER_TAG_NAME = "amlcompute-owner"
IMPORTED = "a"
"""The creation id in an import file. It counts as an adoption, and no tag has it, so a tag means another owner."""
_FORMAT = "1"
_RANDOM_DIGITS = 16


def owner_hash(organization: str, urn: str) -> str:
    return hashlib.sha256(f"{organization}\n{urn}".encode()).hexdigest()[:32]


def stack_mark(provider_id: str) -> str:
    return hashlib.sha256(provider_id.encode()).hexdigest()[:8]


@dataclass(frozen=True)
class OwnerTag:
    owner: str
    """The `owner_hash` of the resource."""
    creation_id: str
    """Tells one create or adoption from the next: `c` or `a`, followed by random digits.

    The digits after the first 16, if there are any, are the `stack_mark` of the stack that wrote the tag.
    """

    @staticmethod
    def for_create(owner: str, random_digits: str, stack_mark: str = "") -> "OwnerTag":
        return OwnerTag(owner, f"c{random_digits}{stack_mark}")

    def is_from_other_stack(self, stack_mark: str) -> bool:
        """Whether the tag is known to come from another stack than this one, even if the two have the same name."""
        written_by = self.creation_id[1 + _RANDOM_DIGITS :]
        return bool(written_by and stack_mark) and written_by != stack_mark

    def as_adoption(self) -> "OwnerTag":
        """Return the tag of the same run for a compute that the run did not create."""
        return OwnerTag(self.owner, f"a{self.creation_id[1:]}")

    @property
    def adopted(self) -> bool:
        """Whether the compute existed before its owner did. If so, it is never deleted as a failed create."""
        return self.creation_id.startswith("a")

    def __str__(self) -> str:
        return f"{_FORMAT}:{self.owner}:{self.creation_id}"

    @staticmethod
    def from_tags(tags: Mapping[str, str]) -> "OwnerTag | None":
        """Return the owner tag among a compute's tags. A tag in an unknown form counts as someone else's."""
        text = next((value for name, value in tags.items() if name.lower() == OWNER_TAG_NAME), None)
        if text is None:
            return None
        match str(text).split(":"):
            case [version, owner, creation_id] if version == _FORMAT:
                return OwnerTag(owner, creation_id)
        return OwnerTag("foreign", "foreign")
