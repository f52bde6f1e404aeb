"""What differentiating and training share."""

from collections.abc import Iterable
from typing import TypeAlias

Names: TypeAlias = str | Iterable[str] | None


def as_names(names: Names) -> tuple[str, ...]:
    """One name, several or none, as a tuple."""
    return (names,) if isinstance(names, str) else tuple(names or ())
