"""`plait check` against ONNX Runtime: on exports, backend tests and random shape arithmetic."""

import random
import sys

import hard
import numpy as np
import onnx
import plait
import pytest
import toys
from onnx import helper, numpy_helper
from support import assert_close, run_ort, run_plait
from support.backend import backend_cases, load
from support.command import ROOT, run_program
from support.scoring import is_warned_of, score_export, usual_bounds
from support.shapes import Observer, Score, accepts, grid_of, predict, without_annotations

# These find their positions in the data, where no condition on sizes can reach. Each has a table of
# 24, and RoBERTa starts at row 2.
USUAL_BOUNDS = {"roberta": ["seq <= 22"], "gpt2": ["past_seq <= 24"]}


@pytest.mark.parametrize("export", toys.exports(), ids=str)
def test_exports(export):
    model = without_annotations(onnx.load(export.path))
    report, observer, score = plait.load(model).check(), Observer(model), Score()
    assert report.ok and len(report.warnings) == len(USUAL_BOUNDS.get(export.name, []))
    assert usual_bounds(report) == USUAL_BOUNDS.get(export.name, [])
    for sizes in grid_of(export, 8):
        feeds = export.make_inputs(**sizes)
        shapes = observer.shapes(feeds)
        if shapes is not None or not is_warned_of(report, feeds):
            assert accepts(report, feeds) == (shapes is not None), sizes
        score.add(predict(report, feeds), shapes or {})
    assert score.exact == score.seen
    assert all(each["fails_at"] for each in report.requires)


@pytest.mark.models
def test_hard_exports():
    if not hard.exports():
        run_program(sys.executable, ROOT / "models" / "export_hard.py")
    assert len({export.name for export in hard.exports()}) >= 15
    for export in hard.exports():
        n = score_export(export, 24)
        assert n["refused"] + n["warned"] == n["failed"] and n["alarms"] == 0, str(export)
        assert n["exact"] == n["values"] and n["wrong"] == 0, str(export)


def generalise(model, feeds):
    """Gives each size of each input a name, and makes short lists of numbers constants."""
    for declared in list(model.graph.input):
        array = feeds.get(declared.name)
        if array is not None and array.dtype != object and array.ndim <= 1 and array.size <= 8:
            model.graph.initializer.append(numpy_helper.from_array(array, declared.name))
            model.graph.input.remove(declared)
        elif array is not None:
            for axis, dim in enumerate(declared.type.tensor_type.shape.dim):
                dim.dim_param = f"{declared.name}_{axis}"
    return model


def test_no_shape_of_a_backend_test_is_wrong():
    judged = []
    for case in backend_cases():
        model, ((given, stored), *_) = load(case)
        graph = model.graph
        if not all(x.type.HasField("tensor_type") for x in [*graph.input, *graph.output]):
            continue
        weights = {x.name for x in graph.initializer}
        feeds = dict(
            zip([x.name for x in graph.input if x.name not in weights], given, strict=True)
        )
        outputs = dict(zip([x.name for x in graph.output], stored, strict=True))
        report, score = plait.load(generalise(model, feeds)).check(), Score()
        score.add(predict(report, feeds), {name: x.shape for name, x in outputs.items()})
        faults = [each for each in report.errors if "declared dynamic" not in each["message"]]
        judged.append((case.name, not faults and accepts(report, feeds) and not score.wrong))
    assert len(judged) > 2000 and [name for name, right in judged if not right] == []


class Program:
    """A random graph of sizes, and of tensors that are cut and shaped by them."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.nodes, self.constants = [], []
        self.tensors = ["x"]
        self.sizes = [self.size_of("x", axis) for axis in (0, 1)]

    def emit(self, op, *inputs, **attrs):
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], **attrs))
        return name

    def constant(self, *values, dtype=np.int64):
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(values, dtype), name))
        return name

    def size_of(self, tensor, axis):
        return self.emit("Shape", tensor, start=axis, end=axis + 1)

    def size(self):
        rng = self.rng
        return rng.choice(self.sizes) if rng.random() < 0.7 else self.constant(rng.randint(-3, 6))

    def add_size(self):
        rng, a, b = self.rng, self.rng.choice(self.sizes), self.size()
        kind = rng.choice(["plain", "plain", "divide", "where", "float"])
        if kind == "plain":
            size = self.emit(rng.choice(["Add", "Sub", "Mul", "Min", "Max"]), a, b)
        elif kind == "divide":
            op, attrs = rng.choice([("Div", {}), ("Mod", {}), ("Mod", {"fmod": 1})])
            size = self.emit(op, a, self.constant(rng.choice([2, 3, 4, -2])), **attrs)
        elif kind == "where":
            test = self.emit(rng.choice(["Equal", "Less", "GreaterOrEqual"]), a, b)
            size = self.emit("Where", test, self.size(), self.size())
        else:
            size = self.emit("Cast", a, to=onnx.TensorProto.FLOAT)
            for _ in range(rng.randint(1, 2)):
                number = self.constant(rng.choice([0.5, 0.7, 0.6, 1.5, 3, 7, 1 / 3]), dtype="f")
                size = self.emit(rng.choice(["Mul", "Div", "Add"]), size, number)
            size = self.emit(rng.choice(["Floor", "Ceil", "Identity"]), size)
            size = self.emit("Cast", size, to=onnx.TensorProto.INT64)
        self.sizes.append(size)

    def add_tensor(self):
        rng, x = self.rng, self.rng.choice(self.tensors)
        axis, op = rng.randint(0, 1), rng.choice(["Slice", "Slice", "Reshape", "Add", "Concat"])
        if op == "Slice":
            step = self.constant(rng.choice([1, 1, 2, -1]))
            y = self.emit(op, x, self.size(), self.size(), self.constant(axis), step)
        elif op == "Reshape":
            parts = rng.sample([self.size(), rng.choice([self.constant(-1), self.size()])], 2)
            y = self.emit(op, x, self.emit("Concat", *parts, axis=0))
        else:
            attrs = {"axis": axis} if op == "Concat" else {}
            y = self.emit(op, x, rng.choice(self.tensors), **attrs)
        self.tensors.append(y)
        self.sizes.append(self.size_of(y, axis))

    def model(self):
        for _ in range(6):
            self.add_size() if self.rng.random() < 0.6 else self.add_tensor()
        self.emit("Concat", *self.sizes, axis=0)
        x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["N", "T"])
        names = [self.nodes[-1].output[0], *self.tensors[1:]]
        outputs = [onnx.ValueInfoProto(name=name) for name in names]
        graph = helper.make_graph(self.nodes, "g", [x], outputs, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


@pytest.mark.parametrize("seed", range(120))
def test_random_shape_arithmetic(seed):
    model = Program(seed).model()
    report, observer, score = plait.load(model).check(), Observer(model), Score()
    runs, joined = [], [x for n in model.graph.node if n.op_type == "Concat" for x in n.input]
    for shape in [(n, t) for n in (0, 1, 2, 5) for t in (0, 1, 2, 3, 6, 10, 15)]:
        feeds = {"x": np.ones(shape, np.float32)}
        shapes = observer.shapes(feeds)
        # Against the specification, ONNX Runtime lets Concat ignore the shape of an empty input.
        if shapes is not None and all(0 not in (shapes | {"x": shape}).get(x, ()) for x in joined):
            runs.append(feeds)
        if report.ok and accepts(report, feeds) and shapes is not None:
            score.add(predict(report, feeds), shapes)
    assert not score.wrong
    # The optimiser takes the formulas' word for the elements of shapes.
    for feeds in runs[:: 1 + len(runs) // 6]:
        assert_close(run_plait(model, feeds), run_ort(model, feeds))
