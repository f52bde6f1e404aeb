"""Scoring `plait check` on an export: its formulas, its conditions, and its sizes of data."""

import re
from collections import Counter

import onnx
import plait

from support import shapes as judge

UNKNOWN = re.compile(r"\bunknown\d+\b")
USUAL_BOUND = re.compile(r"^the positions depend on data.* needs (.*)$")
# The operators whose outputs have sizes that the elements of their inputs decide.
CHOOSERS = {"NonZero", "NonMaxSuppression", "Unique", "Compress", "If"}


def usual_bounds(report):
    """The conditions that the warnings about positions state."""
    found = (USUAL_BOUND.match(each["message"]) for each in report["warnings"])
    return [match[1] for match in found if match]


def is_warned_of(report, feeds):
    sizes = judge.bind(report, feeds)
    return not all(judge.evaluate(bound, sizes) for bound in usual_bounds(report))


def unknowns_in(report, name):
    return set(UNKNOWN.findall(str(report["values"].get(name, {}).get("shape"))))


def sizes_of_data(model, report):
    """The unknowns that first appear where the graph's data, and not its sizes, decide a size."""
    data, seen, rightful = {each.name for each in model.graph.input}, set(), set()
    for node in model.graph.node:
        new = set().union(*(unknowns_in(report, name) for name in node.output)) - seen
        seen |= new
        if node.op_type in ("Shape", "Size"):
            reads_data = bool(unknowns_in(report, node.input[0]) & rightful)
        else:
            reads_data = not data.isdisjoint(node.input)
        if reads_data:
            data.update(node.output)
            rightful |= new if node.op_type in CHOOSERS else set()
    return rightful


def predict(report, feeds, observed, names):
    """The report's shapes, once each unknown in `names` has the size that it is first seen with."""
    sizes = judge.bind(report, feeds)
    shapes = {name: value["shape"] for name, value in report["values"].items()}
    for name, seen in observed.items():
        for claim, size in zip(shapes.get(name) or (), seen, strict=False):
            if claim in names:
                sizes.setdefault(claim, size)
    formulas = {size for shape in shapes.values() for size in shape or ()}
    values = {formula: judge.evaluate(formula, sizes) for formula in formulas}
    return {name: shape and [values[size] for size in shape] for name, shape in shapes.items()}


def exceeds_a_bound(report, feeds, observed):
    """Whether a size that depends on data is seen to be larger than the report allows."""
    sizes = judge.bind(report, feeds)
    bounds = {
        name: judge.evaluate(each["at_most"], sizes) for name, each in report["unknowns"].items()
    }
    return any(
        bounds.get(claim) is not None and size > bounds[claim]
        for name, seen in observed.items()
        for claim, size in zip(report.shape(name) or (), seen, strict=False)
    )


def score_run(report, feeds, ran):
    """A run that failed may be `refused` by a condition, or else `warned` of."""
    refused = not judge.accepts(report, feeds)
    if ran:
        return Counter(runs=1, alarms=int(refused))
    warned = not refused and is_warned_of(report, feeds)
    return Counter(runs=1, failed=1, refused=int(refused), warned=int(warned))


def score_export(export, grid):
    """Counts runs and values. A value is `of_data` if one of its sizes depends on data."""
    model = judge.without_annotations(onnx.load(export.path))
    report, observer = plait.load(model).check(), judge.Observer(model)
    names, score, counts = sizes_of_data(model, report), judge.Score(), Counter()
    for sizes in judge.grid_of(export, grid):
        feeds = export.make_inputs(**sizes)
        seen = observer.shapes(feeds)
        counts += score_run(report, feeds, seen is not None)
        if seen:
            score.add(predict(report, feeds, seen, names), seen)
            counts.update(wrong=int(exceeds_a_bound(report, feeds, seen)))
    of_data = {name for name in score.seen if unknowns_in(report, name) & names}
    counts.update(values=len(score.seen), of_data=len(of_data))
    counts.update(exact=len(score.exact), wrong=len(score.wrong))
    return counts
