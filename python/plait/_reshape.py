"""Resolving a reshape's target without a model."""

from __future__ import annotations

import json
import operator
from collections.abc import Iterable
from typing import SupportsIndex, TypeAlias

from plait import _core

# In the order of plait_dialect.
_DIALECTS = ("onnx", "allowzero", "torch", "keras", "mxnet", "singa")
_MXNET_REVERSE = len(_DIALECTS)

Size: TypeAlias = int | str | None
Sizes: TypeAlias = str | SupportsIndex | Iterable[SupportsIndex | str | None]


class Reshaped(tuple[Size, ...]):
    """A shape of numbers, formulas and `None`, with the conditions under which it holds."""

    requires: tuple[str, ...] = ()


def _as_text(sizes: Sizes) -> str:
    if isinstance(sizes, str):
        return sizes
    entries = sizes if isinstance(sizes, Iterable) else [sizes]
    return ",".join(_entry_text(entry) for entry in entries)


def _entry_text(size: SupportsIndex | str | None) -> str:
    if size is None or size in ("?", "None"):
        return "?"
    # The brackets keep a formula one entry. The second pair is for a list of one, which loses one.
    return f"(({size}))" if isinstance(size, str) else str(operator.index(size))


def resolve_reshape(
    shape: Sizes, target: Sizes, dialect: str = "onnx", *, reverse: bool = False
) -> Reshaped:
    """The shape that `shape` takes under `target`, or `Error` with the reason why there is none.

    A size is a number, a name, a formula such as `"H*W"`, or `None` if it has no name; a list may
    also be text, as in the command. `dialect` is "onnx", "allowzero", "torch", "keras", "mxnet" or
    "singa", whose target is the axis of a Flatten. `reverse` is MXNet's.
    """
    if dialect not in _DIALECTS:
        raise ValueError(f"the dialect is one of {', '.join(_DIALECTS)}, not {dialect!r}")
    if reverse and dialect != "mxnet":
        raise ValueError("only the mxnet dialect has reverse")
    number = _MXNET_REVERSE if reverse else _DIALECTS.index(dialect)
    found = json.loads(_core.resolve_reshape(number, _as_text(shape), _as_text(target)))
    result = Reshaped(found["shape"])
    result.requires = tuple(found["requires"])
    return result
