"""`plait simplify --opset`, against onnx's checker and ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnx
import plait
import pytest
import toys
from support import assert_close, parse, run_ort, run_plait, single_node, with_constants
from support.arrays import ramp
from support.backend import backend_cases, load
from support.command import run_command
from support.runners import ORT_REFUSALS


def convert(model, opset):
    converted = onnx.load_from_string(plait.load(model).simplify(opset=opset).to_bytes())
    onnx.checker.check_model(converted, full_check=True)
    assert {each.domain: each.version for each in converted.opset_import}[""] == opset
    return converted


@pytest.mark.parametrize("export", toys.exports(), ids=str)
def test_toys_match_pytorch_at_old_and_new_opsets(export):
    oldest = 16 if export.path.stem.startswith("gnn") else 11  # It scatters with a sum.
    for opset in (oldest, 14 if oldest < 14 else 18, 25):
        sample = export.sample(1)
        results = run_ort(convert(export.path, opset), sample.inputs)
        for got, name in zip(results, export.outputs, strict=True):
            assert_close(got, sample.outputs[name].astype(got.dtype), 1e-4)


@pytest.mark.parametrize("path", [path for _, path in toys.conversions()], ids=lambda p: p.stem)
def test_quantised_and_fused_toys_keep_their_results_and_size(path):
    (export,) = [export for export, each in toys.conversions() if each == path]
    feeds = export.sample(1).inputs
    newer, older = (plait.load(path).simplify(opset=opset) for opset in (21, 11))
    onnx.checker.check_model(older.to_bytes(), full_check=True)
    for got, expected in zip(*(run_ort(m.to_bytes(), feeds) for m in (older, newer)), strict=True):
        assert np.abs(got - expected).max() <= 3e-3 * np.abs(expected).max()
    before, after = older.changes["weight_bytes"]
    assert after < 1.3 * before


# Operators of the backend's node tests whose every case, on the usual types, fits opset 11.
EXPRESSIBLE = """ArgMax ArgMin Attention BatchNormalization Celu Clip DequantizeLinear Einsum Expm1
    GRU GatherND Gelu GreaterOrEqual GridSample GroupNormalization HardSwish Hardmax LSTM
    LayerNormalization LessOrEqual Log1p LogSoftmax Max MaxPool Min Mish Mod Pow QuantizeLinear
    RMSNormalization RNN ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceSum Relu
    Reshape RoiAlign RotaryEmbedding Shape Softmax SpaceToDepth Split Squeeze Swish Trilu
    Unsqueeze"""
# And those of which only some cases do, or that are younger.
SOMETIMES = "AveragePool DFT LpPool OptionalGetElement Pad Resize ScatterElements ScatterND"


def node_tests(operator):
    """Each case as a model in which axes and shapes are constant, with its feeds and results."""
    for case in backend_cases():
        if not case.model or [node.op_type for node in case.model.graph.node] != [operator]:
            continue
        model, ((inputs, expected), *_) = load(case)
        arrays = [each for each in inputs + expected if isinstance(each, np.ndarray)]
        if "expanded" in case.name or any(each.dtype.isbuiltin != 1 for each in arrays):
            continue
        feeds = {each.name: value for each, value in zip(model.graph.input, inputs, strict=True)}
        for each in list(model.graph.input)[1:]:
            if feeds[each.name].dtype in (np.int32, np.int64) and feeds[each.name].ndim <= 1:
                model.graph.input.remove(each)
                with_constants(model, {each.name: feeds.pop(each.name)})
        yield case.name, model, feeds, expected


def run_anywhere(model, feeds):
    """ONNX Runtime lacks kernels for some types and opsets, which plait then reads afresh."""
    try:
        return run_ort(model, feeds)
    except ORT_REFUSALS:
        return run_plait(model, feeds, optimize=False)


def is_faithful(got, expected):
    if isinstance(expected, list):
        return all(is_faithful(*pair) for pair in zip(got, expected, strict=True))
    if (got.dtype, got.shape) != (expected.dtype, expected.shape):
        return False
    rtol, atol = (1e-2, 2e-3) if expected.dtype == np.float16 else (1e-3, 1e-5)
    return np.allclose(got, expected, rtol, atol, equal_nan=True)


@pytest.mark.parametrize("operator", EXPRESSIBLE.split() + SOMETIMES.split())
def test_node_tests(operator):
    converted = 0
    stride = 6 if operator == "Attention" else 1
    for name, model, feeds, expected in list(node_tests(operator))[::stride]:
        for opset in (11, 13, 17):
            try:
                older = convert(model, opset)
            except plait.Error as refusal:
                assert operator in SOMETIMES.split(), (name, refusal)
                assert "cannot express node" in str(refusal)
                continue
            converted += 1
            assert is_faithful(run_anywhere(older, feeds), expected) or is_stored_amiss(
                model, older, feeds, expected
            ), (name, opset)
    assert converted > 0


def is_stored_amiss(model, older, feeds, expected):
    """Whether ONNX Runtime misses the stored result on the original too, and plait's conversion
    gives what its run of the original does."""
    return not is_faithful(run_anywhere(model, feeds), expected) and is_faithful(
        run_plait(older, feeds), run_plait(model, feeds)
    )


@pytest.mark.parametrize("count", [0, 3])
def test_a_reshape_whose_size_data_decides_may_be_empty(count):
    text = """g (float[N] x) => (int64[2,?,1] y) <int64[1] two = {2}, int64[1] one = {1}> {
        found = NonZero(x)
        twice = Concat<axis = 1>(found, found)
        count = Shape<start = 1>(found)
        target = Concat<axis = 0>(two, count, one)
        flat = Flatten<axis = 2>(twice)
        y = Reshape<allowzero = 1>(flat, target) }"""
    model, feeds = parse(text), {"x": np.float32(np.arange(5) < count)}
    assert plait.load(model).simplify(opset=13).warnings == []
    assert_close(run_ort(convert(model, 13), feeds), run_ort(model, feeds))


def test_a_reshape_that_cannot_take_empty_inputs_any_more_is_warned_of():
    text = """g (float[N,T] x) => (float[T,N] y) {
        t = Transpose(x) target = Shape(t) y = Reshape<allowzero = 1>(x, target) }"""
    (warning,) = plait.load(parse(text)).simplify(opset=13).warnings
    assert "empty" in warning
    assert plait.load(parse(text)).simplify(opset=14).warnings == []


@pytest.mark.parametrize("length", [7, 8, 9])
def test_an_uneven_split_holds_at_every_size(length):
    model, feeds = single_node("Split", [ramp(length, 2)], outputs=3, num_outputs=3, symbolic=True)
    for opset in (11, 13):
        assert_close(run_ort(convert(model, opset), feeds), run_ort(model, feeds))


def test_blocks_of_four_bit_codes_are_stored_in_bytes():
    text = """g (float[1,96] x) => (float[1,96] y) {
        w = DequantizeLinear<axis = 0, block_size = 32>(codes, small)
        v = DequantizeLinear<axis = 0, block_size = 32>(codes, large)
        inner = MatMul(x, w)
        y = MatMul(inner, v) }"""
    model = parse(text, constants={"small": ramp(3, 96) / 999, "large": ramp(3, 96)})
    codes = np.random.default_rng(0).integers(-8, 8, 96 * 96).tolist()
    model.graph.initializer.append(
        onnx.helper.make_tensor("codes", onnx.TensorProto.INT4, [96, 96], codes)
    )
    older, feeds = convert(model, 13), {"x": ramp(1, 96)}
    large = [each.data_type for each in older.graph.initializer if each.dims == [96, 96]]
    assert large == [onnx.TensorProto.INT8]
    assert_close(run_ort(older, feeds), run_ort(model, feeds))


def test_nodes_in_subgraphs_are_converted():
    text = """g (bool c, float[2,3,4] x) => (float[2,3,4] y) {
        y = If(c) <then_branch = a () => (float[2,3,4] s) { s = Softmax<axis = 1>(x) },
                   else_branch = b () => (float[2,3,4] t) { t = Gelu(x) }> }"""
    for condition in (True, False):
        feeds = {"c": np.array(condition), "x": ramp(2, 3, 4) / 9}
        assert_close(run_ort(convert(parse(text), 11), feeds), run_ort(parse(text), feeds))


@pytest.mark.parametrize("opset, ir_version", [(11, 6), (14, 7), (18, 8), (20, 9), (29, 14)])
def test_the_format_is_as_old_as_the_opset(opset, ir_version):
    model, _ = single_node("Relu", [ramp(2)])
    assert convert(model, opset).ir_version == ir_version


@pytest.mark.usefixtures("in_scratch_folder")
def test_a_refusal_names_the_nodes_and_writes_nothing():
    text = """g (int32[4] x, int64[1] axes) => (int32[?] y) {
        [flip] flipped = BitwiseNot(x)
        [total] y = ReduceSum(flipped, axes) }"""
    onnx.save(parse(text), "m.onnx")
    refusal = run_command("simplify", "m.onnx", "--opset", 11, "-o", "out.onnx", status=1).stderr
    assert "node 'flip' (BitwiseNot): BitwiseNot needs opset 18" in refusal
    assert "node 'total' (ReduceSum): its input 'axes' would have to be constant" in refusal
    for opset in (10, 30):
        done = run_command("simplify", "m.onnx", "--opset", opset, "-o", "out.onnx", status=1)
        assert "opsets 11 to 29" in done.stderr
    assert not Path("out.onnx").exists()


def test_a_long_refusal_counts_the_nodes_that_it_has_no_room_for():
    nodes = " ".join(f"x{i + 1} = BitwiseNot(x{i})" for i in range(500))
    with pytest.raises(plait.Error, match=r"; and \d+ more$") as refusal:
        plait.load(parse(f"g (int32[4] x0) => (int32[4] x500) {{ {nodes} }}")).simplify(opset=11)
    message = str(refusal.value)
    assert message.count("node '") + int(message.split()[-2]) == 500
