"""Judges `plait fix` on the exports of `models/export_frozen.py`, against PyTorch's results."""

import json
from dataclasses import dataclass

import feeds
import numpy as np
import plait
import toys

from . import run_ort
from .shapes import accepts, bind, evaluate


@dataclass
class Outcome:
    verdict: str
    """"repaired", "refused", "wrong", or "warned" if it is wrong only where it says it guesses."""
    detail: str
    bounded: bool = False
    """The repair states that it does not take some sizes which PyTorch takes."""


def exports(group):
    return sorted((feeds.cache_folder() / "frozen" / group).glob("*.onnx"))


def compare(model, sample):
    """Whether the model gives PyTorch's outputs; None if it does not run."""
    try:
        results = run_ort(model, sample.inputs)
    except Exception:  # ONNX Runtime's errors share no base class.
        return None
    return all(
        a.shape == b.shape and np.abs(a - b).max() <= 1e-4 * np.abs(b).max()
        for a, b in zip(results, sample.outputs.values(), strict=True)
    )


def guesses(fixed, sizes):
    """Whether a warning calls the repair a guess at these sizes."""
    conditions = [each.partition("the repair is a guess unless ")[2] for each in fixed.warnings]
    return not all(evaluate(each, sizes) for each in conditions if each)


def judge(path, with_batch):
    """A repair must match at every size that it accepts, and fail at those that it does not.

    One that accepts none of the other sizes counts as refused.
    """
    stem = path.with_name(path.name.partition(".")[0])
    index = json.loads(stem.with_suffix(".json").read_text())
    dynamic = {
        name: {int(axis): size for axis, size in axes.items() if with_batch or size != "batch"}
        for name, axes in index["axes"].items()
    }
    try:
        fixed = plait.load(path).fix(dynamic)
    except plait.Error as error:
        return Outcome("refused", str(error))
    model, report, matches, bounded = fixed.to_bytes(), fixed.check(), 0, False
    warned = None
    for number, sizes in enumerate(index["sizes"]):
        sample = toys.Sample.load(stem.with_suffix(".npz"), number)
        if not sample.inputs or (sizes["batch"] > 1) != with_batch:
            continue
        same, accepted = compare(model, sample), accepts(report, sample.inputs)
        if same is False and guesses(fixed, bind(report, sample.inputs)):
            warned = Outcome("warned", f"differs at {sizes}")
        elif same is False or (same is None and accepted):
            return Outcome("wrong", f"{'fails' if same is None else 'differs'} at {sizes}")
        bounded |= same is None
        matches += bool(same) and {**sizes, "batch": 1} != index["sizes"][0]
    if warned:
        return warned
    shown = [f"{name}: {each.evidence}" for name, each in fixed.verified.items()]
    return Outcome("repaired" if matches else "refused", "; ".join(shown + fixed.warnings), bounded)
