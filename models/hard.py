"""Lists the exports of the hard architectures that are in the cache. Needs only numpy."""

import json
from pathlib import Path

import feeds
import toys

HELD_OUT = {"mobilevit", "funnel", "speech2text"}
"""These were first checked after the work on the others was done."""


def folder() -> Path:
    return feeds.cache_folder() / "hard"


class Export(toys.Export):
    """It has sizes and inputs like a toy's, but no samples or variants."""

    @property
    def path(self) -> Path:
        return folder() / f"{self}.onnx"


def exports() -> list[Export]:
    """What `export_hard.py` has written."""
    found = []
    for path in sorted(folder().glob("*.onnx")):
        name, exporter = path.stem.split(".")
        entry = json.loads((folder() / f"{name}.json").read_text())
        inputs = [feeds.Input(**each) for each in entry["inputs"]]
        found.append(Export(name, exporter, inputs, entry["outputs"], entry["sizes"], {}))
    return found
