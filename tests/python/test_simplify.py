"""`plait simplify`."""

import numpy as np
import onnx
import plait
import pytest
import toys
from onnx import numpy_helper
from support import assert_close, parse, run_ort
from support.command import run_command


def simplify(model, dims=None):
    simplified = onnx.load_from_string(plait.load(model).simplify(dims).to_bytes())
    onnx.checker.check_model(simplified, full_check=True)
    return simplified


def operators(model):
    return [node.op_type for node in model.graph.node]


@pytest.mark.parametrize("export", toys.exports(), ids=str)
def test_exports_keep_their_outputs(export):
    simplified = simplify(export.path)
    for sample in export.samples():
        assert_close(run_ort(simplified, sample.inputs), run_ort(export.path, sample.inputs))


def reshaped_to(*entries):
    return parse(f"""g (float[N,T,6] x) => (float[] y)
    <int64[1] two = {{2}}, int64[1] three = {{3}}, int64[1] six = {{6}}> {{
        n = Shape<end = 1>(x)
        t = Shape<start = 1, end = 2>(x)
        rows = Mul(n, t)
        columns = Mul(t, six)
        target = Concat<axis = 0>({", ".join(entries)})
        y = Reshape<allowzero = 1>(x, target) }}""")


@pytest.mark.parametrize(
    "entries, target",
    [
        (("n", "t", "two", "three"), [0, 0, 2, 3]),
        (("rows", "six"), [-1, 6]),
        (("n", "columns"), None),  # [0, -1] would fail on an empty batch.
        (("t", "n", "six"), None),
    ],
)
def test_targets_become_constant_where_that_is_exact(entries, target):
    model = reshaped_to(*entries)
    simplified = simplify(model)
    if target:
        assert operators(simplified) == ["Reshape"]
        assert numpy_helper.to_array(simplified.graph.initializer[0]).tolist() == target
    for shape in [(2, 3, 6), (0, 3, 6), (2, 0, 6)]:
        feeds = {"x": np.ones(shape, np.float32)}
        assert_close(run_ort(simplified, feeds), run_ort(model, feeds))


def test_dead_and_duplicate_nodes_go_and_large_constants_stay_folded_up():
    model = parse("""g (float[1] x) => (float[?] y) <int64[1] half = {2000000}> {
        unused = Sin(x)
        size = Add(half, half)
        ramp = ConstantOfShape<value = float[1] {2}>(size)
        a = Exp(x)
        b = Exp(x)
        sum = Add(a, b)
        y = Mul(sum, ramp) }""")
    assert sorted(operators(simplify(model))) == ["Add", "ConstantOfShape", "Exp", "Mul"]


@pytest.mark.usefixtures("in_scratch_folder")
def test_command_specialises():
    onnx.save(reshaped_to("t", "n", "six"), "m.onnx")
    run_command("simplify", "m.onnx", "--dim", "N=2", "-o", "out.onnx")
    model = plait.load("out.onnx")
    assert (model.inputs[0].shape, model.outputs[0].shape) == ([2, "T", 6], ["T", 2, 6])
    assert operators(onnx.load("out.onnx")) == ["Reshape"]
