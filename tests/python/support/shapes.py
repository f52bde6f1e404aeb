"""Judging a report of `plait check` against what ONNX Runtime does."""

import random
from dataclasses import dataclass, field

import onnx
import onnxruntime

# Tiny, odd, around powers of two, and past the toys' position tables.
GRID = (1, 2, 3, 4, 5, 7, 8, 12, 13, 16, 17, 24, 31, 32, 33, 48, 64, 65, 100)


def without_annotations(model):
    """A copy that declares only its inputs' shapes and its outputs' types."""
    bare = onnx.ModelProto()
    bare.CopyFrom(model)
    graphs = [bare.graph]
    for graph in graphs:
        del graph.value_info[:]
        for output in graph.output:
            for dim in output.type.tensor_type.shape.dim:
                dim.Clear()
        graphs += [a.g for node in graph.node for a in node.attribute if a.HasField("g")]
    return bare


class Observer:
    """Runs a model in ONNX Runtime, and gives the shape of every tensor that a node makes."""

    def __init__(self, model):
        exposed = without_annotations(model)
        del exposed.graph.output[:]
        self.names = [name for node in model.graph.node for name in node.output if name]
        exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in self.names)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(exposed.SerializeToString(), options)

    def tensors(self, feeds):
        """The tensors by name, or None if the run fails."""
        try:
            values = self._session.run(None, feeds)
        except Exception:  # ONNX Runtime's errors share no narrower base.
            return None
        pairs = zip(self.names, values, strict=True)
        return {name: value for name, value in pairs if hasattr(value, "shape")}

    def shapes(self, feeds):
        """The shapes by name, or None if the run fails."""
        tensors = self.tensors(feeds)
        return tensors and {name: value.shape for name, value in tensors.items()}


def evaluate(formula, sizes):
    """The value of a size or a condition, or None if it depends on more than `sizes`."""
    if not isinstance(formula, str):
        return formula
    try:
        return eval(formula, {"__builtins__": {"min": min, "max": max}}, sizes)
    except NameError:
        return None


def bind(report, feeds):
    """The value of each of the report's symbols."""
    return {name: feeds[x].shape[axis] for name, (x, axis) in report["symbols"].items()}


def accepts(report, feeds):
    sizes = bind(report, feeds)
    return all(evaluate(each["condition"], sizes) for each in report["requires"])


def predict(report, feeds):
    """The shape of each value, with None for a size or a rank that the report leaves open."""
    sizes = bind(report, feeds)
    shapes = {name: value["shape"] for name, value in report["values"].items()}
    return {name: shape and [evaluate(n, sizes) for n in shape] for name, shape in shapes.items()}


@dataclass
class Score:
    """The values seen, and those whose predicted shapes were at some size open, or wrong."""

    seen: set = field(default_factory=set)
    open: set = field(default_factory=set)
    wrong: set = field(default_factory=set)

    def add(self, predicted, observed):
        for name, shape in observed.items():
            self.seen.add(name)
            claim = predicted.get(name)
            if claim is None or None in claim:
                self.open.add(name)
            if claim is not None and (
                len(claim) != len(shape)
                or any(a is not None and a != b for a, b in zip(claim, shape, strict=True))
            ):
                self.wrong.add(name)

    @property
    def exact(self):
        return self.seen - self.open - self.wrong


def grid_of(export, count):
    """Sizes at which to try an export: its own, each of those varied alone, and all at once."""
    rng = random.Random(export.name)
    choices = {"batch": (1, 2, 3), "past": (0, *GRID)}
    grid = list(export.sizes)
    while len(grid) < count:
        names = list(grid[0])
        varied = names if len(grid) % 3 == 0 else [rng.choice(names[1:] or names)]
        grid.append(grid[0] | {name: rng.choice(choices.get(name, GRID)) for name in varied})
    return grid
