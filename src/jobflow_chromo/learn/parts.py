"""The check on the parts that a combinatorial space is made of."""

from collections import Counter
from collections.abc import Hashable, Sequence

from jobflow_chromo.schemas.errors import InputError


def require_distinct(space: str, **parts: Sequence[Hashable]) -> None:
    """Raise `InputError` unless each kind of part has some members, and none of them twice."""
    for kind, members in parts.items():
        if not members:
            raise InputError(f"{space} needs at least one {kind}")
        [(member, count)] = Counter(members).most_common(1)
        if count > 1:
            raise InputError(f"the {kind} {member} is listed more than once")
