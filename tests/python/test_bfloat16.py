"""Under `precision="bfloat16"`, products round their operands where the CPU has the instructions.

The oracle is ONNX Runtime in float32, on operands that numpy has rounded.
"""

import os
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import plait
import pytest
import toys
from support import assert_close, run_ort, run_plait, single_node, with_constants
from support.formulas import build
from support.plans import planned_operators

ROUNDS = bool(
    re.search(r"\b(avx512_)?bf16\b", Path("/proc/cpuinfo").read_text())
) and not re.search("portable|avx2|-avx512|-neon|-bf16", os.environ.get("PLAIT_ISA", ""))


def rounded(array):
    return array.astype(ml_dtypes.bfloat16).astype(np.float32) if ROUNDS else array


def draw(*shapes):
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape).astype(np.float32) for shape in shapes]


def run(model, feeds, **settings):
    """The outputs, which have the same bits on one thread and on five."""
    results = []
    for threads in (1, 5):
        options = plait.SessionOptions(precision="bfloat16", **settings)
        options.intra_op_num_threads = threads
        results.append(plait.InferenceSession(plait.load(model), options).run(None, feeds))
    assert_close(*results, 0)
    return results[0]


def relative_error(got, expected):
    return np.linalg.norm(got - expected) / np.linalg.norm(expected)


def check_node(op, x, w, bias=None, **attrs):
    def model(x, w):
        return single_node(op, [x, w] + [bias] * (bias is not None), constant=(1, 2), **attrs)

    got = run(*model(x, w), enable_winograd=False)
    assert_close(got, run_ort(*model(rounded(x), rounded(w))))


@pytest.mark.parametrize("shape", [(77,), (1, 77), (3, 41, 77)])
def test_matmul(shape):
    check_node("MatMul", *draw(shape, (77, 130)))


def test_gemm_of_transposes():
    check_node("Gemm", *draw((77, 9), (33, 77), (33,)), transA=1, transB=1)


@pytest.mark.parametrize(
    ("image", "weights", "attrs"),
    [
        ((2, 24, 9, 11), (40, 24, 1, 1), {}),
        ((2, 24, 9, 11), (16, 24, 1, 1), {"strides": [2, 2]}),
        ((2, 3, 31, 29), (70, 3, 7, 7), {"strides": [2, 2], "pads": [3, 3, 3, 3]}),
        ((1, 17, 12, 13), (20, 17, 3, 3), {"dilations": [2, 3], "pads": [1, 9, 7, 2]}),
        ((3, 5, 40), (16, 5, 5), {"auto_pad": "SAME_LOWER", "strides": [3]}),
        ((1, 8, 2), (16, 8, 5), {"pads": [6, 2]}),
        ((2, 3, 5, 6, 7), (17, 3, 2, 3, 1), {"pads": [1, 0, 1, 0, 2, 1]}),
    ],
)
def test_convolutions(image, weights, attrs):
    check_node("Conv", *draw(image, weights, weights[:1]), **attrs)


@pytest.mark.parametrize(
    ("channels", "side", "window", "attrs"),
    [
        (96, 70, 3, "pads = [1, 1, 1, 1]"),
        (48, 9, 5, "strides = [2, 2], pads = [2, 2, 2, 2]"),
        (160, 6, 4, "strides = [3, 1]"),
        (40, 9, 3, "strides = [1, 1]"),
    ],
)
def test_projection_of_a_depthwise_convolution(channels, side, window, attrs):
    """The operands of the first are whole, so that its sums are exact in either engine."""
    x, depth, project = draw(
        (2, channels, side, side), (channels, 1, window, window), (24, channels, 1, 1)
    )
    x, depth = np.round(30 * x), np.round(30 * depth)
    first = f"Relu(Conv<group = {channels}, {attrs}>(x, depth))"
    model, _ = build(f"y = Conv({first}, project)", {"x": x.shape}, {})
    with_constants(model, {"depth": depth, "project": project})
    inner, _ = build(f"y = {first}", {"x": x.shape}, {})
    (filtered,) = run_ort(with_constants(inner, {"depth": depth}), {"x": x})
    assert "Bottleneck" in planned_operators(model, {"x": x})
    expected = np.einsum(
        "nchw,mc->nmhw", rounded(filtered), rounded(project)[:, :, 0, 0], dtype=float
    )
    assert relative_error(run(model, {"x": x})[0], expected) < 1e-6


def test_joined_products_of_which_one_is_too_narrow_to_round():
    formulas = "y = Concat<axis = -1>(MatMul(x, few), MatMul(x, many))"
    model, feeds = build(formulas, {"x": ("S", 40)}, {"few": (40, 3), "many": (40, 70)})
    (got,), (exact,) = run(model, feeds), run_ort(model, feeds)
    assert_close(got[:, :3], exact[:, :3])
    assert 1e-3 * ROUNDS <= relative_error(got[:, 3:], exact[:, 3:]) < 4e-3


@pytest.mark.parametrize("causal", [0, 1])
def test_attention(causal):
    """Rounding the softmax's terms leaves an error under 2**-9 for each."""
    q, k, v = draw((2, 4, 101, 33), (2, 2, 101, 33), (2, 2, 101, 70))
    (got,) = run(*single_node("Attention", [q, k, v], opset=23, is_causal=causal))
    operands = [rounded(x) for x in (q, k, v)]
    (expected,) = run_ort(*single_node("Attention", operands, opset=23, is_causal=causal))
    assert 1e-4 * ROUNDS <= relative_error(got, expected) < 2**-9


@pytest.mark.parametrize(("op", "gates"), [("LSTM", 4), ("GRU", 3)])
def test_recurrent_layers(op, gates):
    x, w, r = draw((7, 3, 40), (2, gates * 32, 40), (2, gates * 32, 32))
    attrs = {"hidden_size": 32, "direction": "bidirectional"}
    model, feeds = single_node(op, [x, w / 8, r / 8], constant=(1, 2), **attrs)
    assert 1e-4 * ROUNDS <= relative_error(run(model, feeds)[0], run_ort(model, feeds)[0]) < 1e-2


@pytest.mark.parametrize("name", ["bert", "gpt2", "whisper", "resnet", "mobilenet_v2"])
def test_exported_models_stay_near_float32(name):
    export = toys.get(f"{name}.dynamo")
    feeds = export.make_inputs()
    assert relative_error(run(export.path, feeds)[0], run_ort(export.path, feeds)[0]) < 2e-2


def test_without_the_instructions_nothing_changes(monkeypatch):
    monkeypatch.setenv("PLAIT_ISA", "-bf16")
    model, feeds = single_node("MatMul", draw((9, 77), (77, 33)), constant=(1,))
    assert_close(run(model, feeds), run_plait(model, feeds), 0)


@pytest.mark.parametrize("is_mixed", [False, True])
def test_a_model_of_bfloat16_needs_no_option(is_mixed):
    """Between its nodes values stay float32, so the second product shows whether it rounds."""
    narrow = "Cast<to = 16>"
    x, u, w = (a.astype(ml_dtypes.bfloat16) for a in draw((9, 40), (40, 50), (50, 33)))
    formulas = f"y = Cast<to = 1>(MatMul(MatMul({narrow}(x), u), w))"
    model, _ = build(
        formulas + "; y1 = MatMul(x, fine)" * is_mixed, {"x": x.shape}, {"fine": (40, 2)}
    )
    with_constants(model, {"u": u, "w": w})
    x, u, w = (a.astype(np.float32) for a in (x, u, w))
    inner = x @ u if is_mixed else rounded(x @ u)
    assert relative_error(run_plait(model, {"x": x})[0], inner @ w) < 3e-4
