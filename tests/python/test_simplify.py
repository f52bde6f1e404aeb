"""`plait simplify`."""

import json

import numpy as np
import onnx
import plait
import pytest
import toys
from onnx import helper, numpy_helper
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


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(dtype)


def statistics(channels, dtype=np.float32):
    drawn = normal(4, channels, dtype=dtype)
    return {"scale": drawn[0], "shift": drawn[1], "mean": drawn[2], "var": drawn[3] ** 2 + 1}


def assert_simplifies(model, feeds, expected_operators, tolerance=1e-5):
    simplified = simplify(model)
    assert operators(simplified) == expected_operators
    assert_close(run_ort(simplified, feeds), run_ort(model, feeds), tolerance)
    return simplified


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("opset", [9, 21])
@pytest.mark.parametrize(
    "convolution, weights",
    [
        ("Conv(x, w, b)", (6, 4, 3, 3)),
        ("Conv<group = 2>(x, w)", (6, 2, 3, 3)),
        ("ConvTranspose<strides = [2, 2]>(x, w, b)", (4, 6, 3, 3)),
        ("ConvTranspose<group = 2>(x, w)", (4, 3, 2, 2)),
    ],
)
def test_batch_norms_fold_into_convolutions(convolution, weights, opset, dtype):
    kind = "float" if dtype == np.float32 else "float16"
    constants = {"w": normal(*weights, dtype=dtype), "b": normal(6, dtype=dtype)}
    text = f"""g ({kind}[N,4,H,W] x) => ({kind}[N,6,?,?] y) {{
        summed = {convolution}
        once = BatchNormalization<epsilon = 0.5>(summed, scale, shift, mean, var)
        twice = BatchNormalization(once, shift, scale, mean, var)
        y = Neg(twice) }}"""
    model = parse(text, opset, constants | statistics(6, dtype))
    feeds, tolerance = {"x": normal(2, 4, 5, 6, dtype=dtype)}, 1e-5 if kind == "float" else 3e-3
    simplified = assert_simplifies(
        model, feeds, [convolution.split("(")[0].split("<")[0], "Neg"], tolerance
    )
    assert simplified.graph.node[0].output == ["twice"]
    assert len(simplified.graph.initializer) == 2


@pytest.mark.parametrize(
    "inputs, ending",
    [
        ("", "z = BatchNormalization(c, scale, shift, mean, var) y = Add(c, z)"),
        (", float[2] fed", "y = BatchNormalization(c, scale, fed, mean, var)"),
        ("", "y, m, v = BatchNormalization<training_mode = 1>(c, scale, shift, mean, var)"),
    ],
)
def test_batch_norms_that_cannot_fold_stay(inputs, ending):
    text = f"g (float[N,2,5] x{inputs}) => (float[N,2,3] y) {{ c = Conv(x, w) {ending} }}"
    model = parse(text, constants={"w": normal(2, 2, 3)} | statistics(2))
    feeds = {"x": normal(3, 2, 5)} | ({"fed": normal(2)} if inputs else {})
    assert_simplifies(model, feeds, operators(model))


def test_a_fold_that_would_overflow_float16_is_not_made():
    constants = statistics(1, np.float16) | {"scale": np.float16([6e4]), "w": np.float16([[[9]]])}
    text = """g (float16[1,1,2] x) => (float16[1,1,2] y) {
        c = Conv(x, w) y = BatchNormalization(c, scale, shift, mean, var) }"""
    assert operators(simplify(parse(text, constants=constants))) == ["Conv", "BatchNormalization"]


@pytest.mark.parametrize(
    "pad, amounts, window, folds",
    [
        ("Pad(x, amounts)", [0, 0, 1, 0, 0, 0, 2, 3], "pads = [0, 1, 1, 0]", True),
        ("Pad(x, amounts, zero, axes)", [1, 0, 2, 3], 'auto_pad = "VALID"', True),
        ("Pad(x, amounts, one)", [0, 0, 1, 1, 0, 0, 1, 1], "group = 1", False),
        ('Pad<mode = "edge">(x, amounts)', [0, 0, 1, 1, 0, 0, 1, 1], "group = 1", False),
        ("Pad(x, amounts)", [0, 0, -1, 1, 0, 0, 1, 1], "group = 1", False),
        ("Pad(x, amounts)", [1, 0, 1, 1, 0, 0, 1, 1], "group = 1", False),
        ("Pad(x, amounts)", [0, 0, 1, 0, 0, 0, 2, 1], 'auto_pad = "SAME_UPPER"', False),
    ],
)
def test_pads_of_zeros_fold_into_convolutions(pad, amounts, window, folds):
    constants = {"amounts": amounts, "axes": [-1, 2], "w": normal(3, 2, 3, 3)}
    text = f"""g (float[N,2,H,W] x) => (float[?,3,?,?] y) <float zero = {{0}}, float one = {{1}}> {{
        padded = {pad}
        y = Conv<strides = [2, 2], {window}>(padded, w) }}"""
    model = parse(text, constants=constants)
    assert_simplifies(model, {"x": normal(1, 2, 6, 7)}, ["Conv"] if folds else ["Pad", "Conv"])


def test_weights_that_an_old_file_lists_as_inputs_are_folded_and_go():
    text = """g (float[1,1,4] x, float[2,1,3] w, float[2] scale, float[2] shift, float[2] mean,
                 float[2] var) => (float[1,2,2] y) {
        c = Conv(x, w) y = BatchNormalization(c, scale, shift, mean, var) }"""
    model = parse(text, 8, {"w": normal(2, 1, 3)} | statistics(2))
    model.ir_version = 3
    simplified = assert_simplifies(model, {"x": normal(1, 1, 4)}, ["Conv"])
    assert [each.name for each in simplified.graph.input] == ["x"]


@pytest.mark.parametrize("size", [4, 100])  # Inference computes the elements of small weights.
@pytest.mark.parametrize("opset", [None, 11])
def test_quantised_weights_stay_quantised(size, opset):
    codes = np.random.default_rng(0).integers(-128, 128, (size, size, 1), np.int8)
    constants = {"codes": codes, "steps": normal(size) ** 2} | statistics(size)
    text = f"""g (float[1,{size},3] x) => (float[1,{size},3] y) {{
        stored = DequantizeLinear<axis = 0>(codes, steps)
        w = Transpose<perm = [1, 0, 2]>(stored)
        c = Conv(x, w)
        y = BatchNormalization(c, scale, shift, mean, var) }}"""
    model, feeds = parse(text, constants=constants), {"x": normal(1, size, 3)}
    simplified = onnx.load_from_string(plait.load(model).simplify(opset=opset).to_bytes())
    assert_close(run_ort(simplified, feeds), run_ort(model, feeds))
    stored = [numpy_helper.to_array(each) for each in simplified.graph.initializer]
    if opset is None or size > 8:  # Without the operator, a few codes are like any constant.
        assert [each.dtype for each in stored if each.size > size] == [np.int8]
    assert ("DequantizeLinear" in operators(simplified)) == (opset is None)


def test_weights_stored_as_float16_stay_so():
    text = "g (float[1,32] x) => (float[1,32] y) { w = Cast<to = 1>(h) y = MatMul(x, w) }"
    model = parse(text, constants={"h": normal(32, 32, dtype=np.float16)})
    assert_simplifies(model, {"x": normal(1, 32)}, ["Cast", "MatMul"])


def with_unknown_operator(opset, is_declared):
    """ONNX Runtime has com.microsoft's Inverse, and plait does not."""
    text = """g (float[N,3,3] x) => (float[N,2,1] y) <float a = {1}, float b = {2}> {
        three = Add(a, b)
        scaled = Mul(x, three)
        inverse = com.microsoft.Inverse(scaled)
        soft = Softmax<axis = 1>(inverse)
        c = Conv(soft, w)
        y = BatchNormalization(c, scale, shift, mean, var) }"""
    model = parse(text, opset, {"w": normal(2, 3, 3)} | statistics(2))
    if is_declared:
        model.graph.value_info.append(helper.make_tensor_value_info("inverse", 1, ["N", 3, 3]))
    return model


@pytest.mark.parametrize("is_declared", [False, True])
@pytest.mark.parametrize("opset", [9, 11, 17])
def test_unknown_operators_pass_through(opset, is_declared):
    model, feeds = with_unknown_operator(opset, is_declared), {"x": normal(2, 3, 3)}
    (warning,) = plait.load(model).simplify().warnings
    assert "com.microsoft:Inverse" in warning
    simplified = simplify(model)
    assert_close(run_ort(simplified, feeds), run_ort(model, feeds))
    assert not {"Add", "BatchNormalization"} & set(operators(simplified))
    assert simplified.graph.value_info == model.graph.value_info
    assert [(each.domain, each.version) for each in simplified.opset_import] == [
        ("", max(opset, 11)),
        ("com.microsoft", 1),
    ]


def test_the_subgraph_of_an_unknown_operator_keeps_its_meaning():
    body = onnx.parser.parse_graph("b () => (float[2,3,4] s) { s = Softmax<axis = 1>(x) }")
    model = parse("g (float[2,3,4] x) => (float[2,3,4] y) { y = com.microsoft.Twice(x) }", 11)
    model.graph.node[0].attribute.append(helper.make_attribute("body", body))
    simplified = simplify(model)
    assert simplified.opset_import[0].version == 11
    assert simplified.graph.node[0].attribute[0].g.node == body.node
    with pytest.raises(plait.Error, match=r"opset 13 cannot express node 's' \(Softmax\)"):
        plait.load(model).simplify(opset=13)


def test_a_misused_operator_is_not_taken_for_an_unknown_one():
    with pytest.raises(plait.Error, match="has no attribute 'slope'"):
        plait.load(parse("g (float[2] x) => (float[2] y) { y = Relu<slope = 1>(x) }")).simplify()


@pytest.mark.usefixtures("in_scratch_folder")
def test_command_prints_what_changed():
    text = """g (float[1,2,5] x) => (float[1,2,5] y, float[1,2,5] again) {
        padded = Pad(x, amounts)
        c = Conv(padded, w)
        y = BatchNormalization(c, scale, shift, mean, var)
        again = Relu(y) }"""
    constants = {"amounts": [0, 0, 1, 0, 0, 1], "w": normal(2, 2, 3)} | statistics(2)
    onnx.save(parse(text, 17, constants), "m.onnx")
    lines = run_command("simplify", "m.onnx", "-o", "out.onnx").stdout.splitlines()
    assert ["nodes", "4", "2"] in [line.split() for line in lines]
    assert "folded 1 Pad node into convolutions" in lines
    changes = json.loads(run_command("simplify", "m.onnx", "-o", "out.onnx", "--json").stdout)
    assert changes == plait.load("m.onnx").simplify().changes
    assert changes == {
        "opset": [17, 21],
        "nodes": [4, 2],
        "weight_bytes": [6 * 8 + (12 + 8) * 4, (12 + 2) * 4],
        "operators": {"BatchNormalization": [1, 0], "Pad": [1, 0]},
        "folded": {"BatchNormalization": 1, "Pad": 1},
    }
