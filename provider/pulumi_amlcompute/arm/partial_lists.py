"""Reads as much of one of ARM's lists as it can, for a caller that must say what it could not check."""

from dataclasses import dataclass
from itertools import islice

from ..model.diagnostics import AmlComputeError
from ..model.values import Json
from .client import ArmClient, Page, follow_pages
from .deadline import Deadline, TimedOut
from .errors import ArmError

RETRY_SECONDS = 15
"""How long a request is retried by default. A caller that cannot do without the answer reads again with more."""
FRESH_SECONDS = 5
"""For this long the computes of a workspace share a list, and a step may go ahead on what was read."""


@dataclass(frozen=True)
class Shortfall:
    """Why something was not read in full."""

    reason: str
    is_permanent: bool
    """Whether it would fail again, however long it was retried."""

    @staticmethod
    def from_error(error: AmlComputeError) -> "Shortfall":
        return Shortfall(_describe_failure(error), is_permanent=not isinstance(error, TimedOut))


OUT_OF_TIME = Shortfall("the time ran out", is_permanent=False)


@dataclass(frozen=True)
class PartialList:
    items: list[Json]
    shortfall: Shortfall | None = None
    """None if this is the whole list."""
    page_count: int = 0
    is_not_found: bool = False
    """Whether Azure says that the list's parent does not exist."""


def _describe_failure(error: AmlComputeError) -> str:
    """Return why a read failed, to be put in parentheses."""
    if isinstance(error, ArmError):
        # Without a code in the body, `arm_code` repeats the status.
        return f"{error.status} {error.arm_code}".removesuffix(f" {error.status}")
    if isinstance(error, TimedOut) and error.last_failure:
        error = error.last_failure
    return error.diagnostic.cause.rstrip(".")


def read_list(
    arm: ArmClient, path: str, deadline: Deadline, retry_seconds: float, max_pages: int | None = None
) -> PartialList:
    """Read pages until the list ends, a request fails, the deadline passes or there are `max_pages` of them."""
    pages: list[Page] = []
    shortfall = None
    is_not_found = False
    try:
        for page in islice(follow_pages(path, lambda link: arm.fetch(link, deadline.within(retry_seconds))), max_pages):
            pages.append(page)
            if page.next_link and deadline.remaining <= 0:
                shortfall = OUT_OF_TIME
                break
    except AmlComputeError as error:
        shortfall = Shortfall.from_error(error)
        is_not_found = isinstance(error, ArmError) and error.is_not_found and not pages
    values = [value for page in pages for value in page.items]
    items = [value for value in values if isinstance(value, dict)]
    # A page that has no list of items must not read as an empty list.
    is_malformed = len(items) < len(values) or any("items" not in page.model_fields_set for page in pages)
    if is_malformed and not shortfall:
        shortfall = Shortfall("a page or an item has an unexpected form", is_permanent=True)
    return PartialList(items, shortfall, len(pages), is_not_found)
