"""Finding where two models part."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from plait import _core
from plait._options import precision_number

if TYPE_CHECKING:
    from plait._model import Source


class Comparison(dict[str, Any]):
    """The result of `compare`: the object that `plait compare --json` prints, as a dict.

    It is true when no value differs.
    """

    @property
    def ok(self) -> bool:
        """Whether no value differs."""
        return bool(self["ok"])

    @property
    def first(self) -> dict[str, Any] | None:
        """The first "value" that differs, with its "node" and the "difference" in words."""
        return None if self.ok else dict(self["first"])

    def __bool__(self) -> bool:
        return self.ok


def compare(
    a: Source,
    b: Source | None = None,
    feeds: Mapping[str, Any] | None = None,
    *,
    rtol: float | None = None,
    atol: float = 1e-6,
    outputs_only: bool = False,
    dims: Mapping[str, int] | None = None,
    seed: int = 0,
    threads: int = 0,
    winograd: bool = True,
    device: str = "cpu",
    precision: str = "float32",
) -> Comparison:
    """Runs two models on `feeds`, and finds the first value that differs.

    Without `b`, it holds the optimised plan of `a` against the plain one on the CPU; `device` and
    `precision` are for the first. Inputs that are not fed are made up, from `seed` and at the sizes
    in `dims`. By default `rtol` is 1e-3, or 2e-2 with 16-bit floats or a device's lower precision.
    """
    from plait._model import load  # That module imports this one.

    if rtol is not None and rtol < 0:
        raise ValueError(f"rtol cannot be negative, but is {rtol}")
    report = _core.compare(
        load(a)._handle,
        None if b is None else load(b)._handle,
        dict(feeds or {}),
        tuple((dims or {}).items()),
        -1 if rtol is None else rtol,
        atol,
        outputs_only,
        not winograd,
        threads,
        seed,
        device,
        precision_number(precision),
    )
    return Comparison(json.loads(report))
