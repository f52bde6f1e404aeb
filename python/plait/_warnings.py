"""Warnings that point at the user's own line."""

import difflib
import inspect
import warnings
from collections.abc import Iterable


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warns the nearest caller outside the package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__", "") in ("plait", "plait.onnxruntime"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def suggestion(name: str, known: Iterable[str], likeness: float = 0.6) -> str:
    """The end of a message about a wrong name, which is empty if no known one is so much alike."""
    closest = difflib.get_close_matches(name, list(known), 1, likeness)
    return f"; did you mean {closest[0]!r}?" if closest else ""
