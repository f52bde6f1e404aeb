"""What checking a model finds."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from plait import _core

if TYPE_CHECKING:
    from plait._model import Model

ExpectedShape: TypeAlias = str | Iterable[int | str | None]


def spell_shapes(shapes: Mapping[str, ExpectedShape]) -> tuple[tuple[str, str], ...]:
    """Each value with its sizes as one text, in which "?" stands for None."""

    def spell(shape: ExpectedShape) -> str:
        if isinstance(shape, str):
            return shape
        return ", ".join("?" if size is None else str(size) for size in shape)

    return tuple((name, spell(shape)) for name, shape in shapes.items())


def split_dims(
    dims: Mapping[str, int | range],
) -> tuple[tuple[tuple[str, int], ...], tuple[tuple[str, int, int, int], ...]]:
    """The fixed sizes, and each range as its name, its least and greatest sizes, and its step."""
    sizes, ranges = [], []
    for name, size in dims.items():
        if not isinstance(size, range):
            sizes.append((name, size))
        elif size:
            ranges.append((name, min(size[0], size[-1]), max(size[0], size[-1]), abs(size.step)))
        else:
            raise ValueError(f"the range of {name} is empty")
    return tuple(sizes), tuple(ranges)


class Report(dict[str, Any]):
    """The result of `Model.check`: the object that `plait check --json` prints, as a dict.

    Its keys are "ok", "symbols", "values", "requires", "peak_bytes", "errors", "warnings" and
    more, which docs/shapes.md describes. It is true when the model passes.
    """

    def __init__(
        self, handle: _core.ReportHandle, wrap: Callable[[_core.ModelHandle], Model]
    ) -> None:
        super().__init__(json.loads(_core.report_json(handle)))
        self._handle = handle
        self._wrap = wrap

    @property
    def ok(self) -> bool:
        """Whether there are no errors, nor any warnings if the check was strict."""
        return bool(self["ok"])

    @property
    def requires(self) -> list[dict[str, Any]]:
        """Each "condition" on the input sizes, with its "node" and the sizes that it "fails_at"."""
        return list(self["requires"])

    @property
    def requires_if(self) -> list[dict[str, Any]]:
        """The same for subgraphs that data chooses. Each also says "when" it applies."""
        return list(self["requires_if"])

    @property
    def subgraphs(self) -> list[dict[str, Any]]:
        """The "node", "attribute", "when" and "values" of each subgraph that a run may reach."""
        return list(self["subgraphs"])

    @property
    def errors(self) -> list[dict[str, Any]]:
        """The "node" and "message" of each error.

        That of a frozen size has the "dynamic" axis to fix, and that of a range has "fails_at".
        """
        return list(self["errors"])

    @property
    def warnings(self) -> list[dict[str, Any]]:
        """The "node" and "message" of each warning."""
        return list(self["warnings"])

    @property
    def peak_bytes(self) -> str | None:
        """A formula for the most bytes that values hold at once, besides the weights."""
        formula: str | None = self["peak_bytes"]
        return formula

    def brief(self) -> dict[str, Any]:
        """The same for people to read: long formulas use names, which "parts" spells out."""
        found: dict[str, Any] = json.loads(_core.report_brief_json(self._handle))
        return found

    def shape(self, name: str) -> list[int | str] | None:
        """A value's sizes, each a number or a formula; None if its rank is unknown."""
        sizes: list[int | str] | None = self["values"][name]["shape"]
        return sizes

    def to_dot(self) -> str:
        """The graph for Graphviz, with shapes on the edges and faults in red."""
        return _core.report_dot(self._handle)

    def to_html(self) -> str:
        """A web page that shows the graph and this report, and needs no other file."""
        return _core.report_html(self._handle)

    def annotated(self) -> Model:
        """The model with the inferred shapes declared on its values."""
        return self._wrap(_core.report_annotate(self._handle))

    def __bool__(self) -> bool:
        return self.ok

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return dict, (dict(self),)
