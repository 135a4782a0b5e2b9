"""Lists role assignments as widely as the login may."""

from collections.abc import Callable, Sequence

from ..arm.parallel import read_all
from ..model.azure.storage import RoleAssignment
from ..model.diagnostics import CannotCheck


def list_in_subscription_or_groups(
    list_in: Callable[[str], list[RoleAssignment]], subscription_scope: str, group_scopes: Sequence[str]
) -> tuple[list[RoleAssignment], list[CannotCheck]]:
    """Return the role assignments that were found and the failures, of which the subscription's is the first.

    A login that may not read a subscription can usually still read the resource groups that it works in, so those are
    listed instead. The result is complete only if nothing failed.
    """

    def attempt(scope: str) -> list[RoleAssignment] | CannotCheck:
        try:
            return list_in(scope)
        except CannotCheck as error:
            return error

    results = [attempt(subscription_scope)]
    if isinstance(results[0], CannotCheck):
        results += read_all(attempt, group_scopes)
    found = [each for result in results if isinstance(result, list) for each in result]
    return found, [result for result in results if isinstance(result, CannotCheck)]
