"""Gradients through products by compressed weights, against the dequantised weights in numpy."""

import ml_dtypes
import numpy as np
import onnx
import plait
import pytest
from support import assert_close, parse, run_ort, run_plait
from support.plans import planned_operators


def packed(codes, bits):
    """The last axis of `codes`, in bytes from the low bits up."""
    fields = 8 // bits
    padding = [(0, 0)] * (codes.ndim - 1) + [(0, -codes.shape[-1] % fields)]
    groups = np.pad(codes, padding).reshape(*codes.shape[:-1], -1, fields)
    return np.bitwise_or.reduce(groups << np.uint8(bits * np.arange(fields)), axis=-1)


def nbits_model(k, n, bits=4, block=32, zeros=None, dtype=np.float32):
    """A MatMulNBits with a bias, its codes less their zeros, and its constants."""
    rng, blocks = np.random.default_rng(k), -(-k // block)
    codes = rng.integers(0, 1 << bits, (n, blocks, block), np.uint8)
    points = rng.integers(0, 1 << bits, (n, blocks), np.uint8)
    scales = dtype(rng.integers(1, 8, (n, blocks)) / 1024)
    constants = {"codes": packed(codes, bits), "scales": scales, "bias": dtype(rng.normal(size=n))}
    if zeros:
        points = points if zeros == "packed" else dtype(points + 0.5)
        constants["zeros"] = packed(points, bits) if zeros == "packed" else points
    else:
        points[:] = 1 << (bits - 1)
    kind = "float16" if dtype == np.float16 else "float"
    text = f"""g ({kind}[B,M,{k}] x) => ({kind}[B,M,{n}] y) {{
        y = com.microsoft.MatMulNBits<K={k}, N={n}, bits={bits}, block_size={block}>(
            x, codes, scales, {"zeros" if zeros else '""'}, "", bias) }}"""
    model = parse(text, constants=constants).SerializeToString()
    return model, codes - np.float32(points)[..., None], constants


def dequantised(centred, constants, k):
    return (centred * np.float32(constants["scales"])[..., None]).reshape(len(centred), -1)[:, :k]


def feeds_for(k, n, rows, dtype=np.float32):
    rng = np.random.default_rng(rows)
    return {
        "x": dtype(rng.normal(size=(1, rows, k))),
        "y_grad": dtype(rng.normal(size=(1, rows, n))),
    }


@pytest.mark.parametrize("rows", [1, 9])
@pytest.mark.parametrize(
    "bits, k, zeros, dtype",
    [
        (4, 128, None, np.float32),
        (4, 150, "packed", np.float32),
        (4, 150, "float", np.float32),
        (4, 160, "packed", np.float16),
        (2, 150, "packed", np.float32),
        (8, 150, None, np.float32),
        (8, 128, "packed", np.float32),
    ],
)
def test_a_saved_gradient_multiplies_by_compressed_weights(any_isa, bits, k, zeros, dtype, rows):
    model, centred, constants = nbits_model(k, 140, bits, zeros=zeros, dtype=dtype)
    weights, feeds = dequantised(centred, constants, k), feeds_for(k, 140, rows, dtype)
    saved = onnx.load_from_string(plait.load(model).grad().to_bytes())
    assert {node.domain for node in saved.graph.node} == {""}
    expected = [dtype(feeds["x"] @ weights.T + constants["bias"]), dtype(feeds["y_grad"] @ weights)]
    for run in (run_plait, run_ort):
        assert_close(run(saved, feeds), expected, 1e-4 if dtype == np.float32 else 1e-2)
    steps = planned_operators(saved, feeds)
    assert {"MatMulNBits", "MatMulNBitsTransposed"} <= set(steps) and "BitShift" not in steps


def test_scales_zeros_and_bias_have_gradients():
    k, n = 150, 140
    model, centred, constants = nbits_model(k, n, zeros="float")
    feeds = feeds_for(k, n, 5)
    gradient = plait.load(model).grad(wrt=["x", "scales", "zeros", "bias"]).to_bytes()
    x, dy = feeds["x"][0], feeds["y_grad"][0]
    dw = np.pad(dy.T @ x, [(0, 0), (0, -k % 32)]).reshape(centred.shape)
    expected = [
        feeds["y_grad"] @ dequantised(centred, constants, k),
        (dw * centred).sum(-1),
        -dw.sum(-1) * constants["scales"],
        dy.sum(0),
    ]
    assert_close(run_plait(onnx.load_from_string(gradient), feeds)[1:], expected, 1e-4)


def test_forward_mode_passes_through_the_gradient_operator():
    model, centred, constants = nbits_model(150, 140, zeros="packed")
    x = feeds_for(150, 140, 3)["x"]
    tangents = onnx.load_from_string(plait.load(model).grad(forward=True).to_bytes())
    got = run_plait(tangents, {each.name: x for each in tangents.graph.input})
    assert_close(got[1], x @ dequantised(centred, constants, 150).T, 1e-4)


def test_the_gradient_of_dequantised_blocks_reads_them_compressed(any_isa):
    rng = np.random.default_rng(0)
    codes, scales = rng.integers(-8, 8, (150, 140)), np.float32(rng.uniform(0, 0.1, (5, 140)))
    text = """g (float[B,M,150] x) => (float[B,M,140] y) {
        w = DequantizeLinear<axis=0, block_size=32>(codes, scales)  y = MatMul(x, w) }"""
    model = parse(text, constants={"codes": codes.astype(ml_dtypes.int4), "scales": scales})
    saved = onnx.load_from_string(plait.load(model.SerializeToString()).grad().to_bytes())
    weights, feeds = np.float32(codes) * scales.repeat(32, 0)[:150], feeds_for(150, 140, 7)
    assert_close(run_plait(saved, feeds), [feeds["x"] @ weights, feeds["y_grad"] @ weights.T], 1e-4)
    assert {"CompressedMatMul", "CompressedMatMulTransposed"} <= set(
        planned_operators(saved, feeds)
    )


@pytest.mark.parametrize("zeros", [None, "packed"])
def test_a_saved_gradient_never_holds_the_weights_as_floats(tmp_path, zeros):
    k = n = 4096
    model, centred, constants = nbits_model(k, n, zeros=zeros)
    plait.load(model).grad().save(tmp_path / "gradient.onnx")
    assert (tmp_path / "gradient.onnx").stat().st_size < 1.1 * len(model)
    feeds, weights = feeds_for(k, n, 8), dequantised(centred, constants, k)
    loaded = plait.load(tmp_path / "gradient.onnx", max_memory=weights.nbytes * 3 // 4)
    _, got = plait.InferenceSession(loaded).run(None, feeds)
    assert_close(got, feeds["y_grad"] @ weights, 1e-4)
