"""What checking a model finds."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from plait import _core

if TYPE_CHECKING:
    from plait._model import Model


class Report(dict[str, Any]):
    """The result of `Model.check`: the object that `plait check --json` prints, as a dict.

    Its keys are "ok", "symbols", "values", "requires", "errors" and "warnings". It is true when the
    model has no errors.
    """

    def __init__(
        self, handle: _core.ReportHandle, wrap: Callable[[_core.ModelHandle], Model]
    ) -> None:
        super().__init__(json.loads(_core.report_json(handle)))
        self._handle = handle
        self._wrap = wrap

    @property
    def ok(self) -> bool:
        """Whether some input can run, and no dynamic size is forced to one value."""
        return bool(self["ok"])

    @property
    def requires(self) -> list[dict[str, Any]]:
        """Each "condition" on the input sizes, with its "node" and the sizes that it "fails_at"."""
        return list(self["requires"])

    @property
    def errors(self) -> list[dict[str, str]]:
        """The "node" and "message" of each error; for a forced size, the "dynamic" axis to fix."""
        return list(self["errors"])

    @property
    def warnings(self) -> list[dict[str, str]]:
        """The "node" and "message" of each warning."""
        return list(self["warnings"])

    def shape(self, name: str) -> list[int | str] | None:
        """A value's sizes, each a number or a formula; None if its rank is unknown."""
        sizes: list[int | str] | None = self["values"][name]["shape"]
        return sizes

    def to_dot(self) -> str:
        """The graph for Graphviz, with shapes on the edges and faults in red."""
        return _core.report_dot(self._handle)

    def annotated(self) -> Model:
        """The model with the inferred shapes declared on its values."""
        return self._wrap(_core.report_annotate(self._handle))

    def __bool__(self) -> bool:
        return self.ok

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return dict, (dict(self),)
