"""Products by constant weights use Winograd's inner product where the CPU gains by it.

The oracle is ONNX Runtime, or numpy in float64.
"""

import os
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import plait
import pytest
from support import assert_close, run_ort, run_plait, single_node
from support.formulas import build

ZEN_5 = re.search(r"AuthenticAMD\ncpu family\s*: (\d+)", Path("/proc/cpuinfo").read_text())
PAIRS = bool(ZEN_5 and int(ZEN_5[1]) >= 26) and not os.environ.get("PLAIT_ISA")

INPUTS = {"x": (3, 37, 401), "across": (5, 401, 37), "r": (3, 37, 340)}
WEIGHTS = {"w": (401, 340), "v": (401, 200), "narrow": (401, 5), "t": (340, 401), "b": (340,)}


def small_weights(formulas, inputs, weights, dtype=np.float32):
    """A model whose constants have the size of a network's weights, and are exact in `dtype`."""
    model, feeds = build(formulas, inputs, weights)
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            values = (onnx.numpy_helper.to_array(tensor) * 0.05).astype(dtype).astype(np.float32)
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
    return model, feeds


def run(model, feeds, **settings):
    options = plait.SessionOptions(**settings)
    return plait.InferenceSession(plait.load(model), options).run(None, feeds)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize(
    "formulas",
    [
        "y = MatMul(x, w)",
        "y = Gemm<transB = 1>(Flatten<axis = 2>(x), t, b)",
        "y = MatMul(Transpose<perm = [0, 2, 1]>(across), w)",
        "y = Relu(Add(Add(MatMul(x, w), b), r))",
        "y = Add(Mul(Gelu(MatMul(x, w)), b), r)",
        "y = Add(MatMul(x, w), Neg(r))",
        "y = Concat<axis = -1>(MatMul(x, narrow), Add(MatMul(x, w), b), MatMul(x, v))",
    ],
)
def test_layers_match_and_can_be_summed_directly(formulas, dtype, monkeypatch):
    model, feeds = small_weights(formulas, INPUTS, WEIGHTS, dtype)
    got, direct = run_plait(model, feeds), run(model, feeds, enable_winograd=False)
    assert_close(got, run_ort(model, feeds), 1e-5)
    assert_close(run_plait(model, feeds, threads=5), got, 0)
    if PAIRS:
        assert not np.array_equal(got[0], direct[0])
        monkeypatch.setenv("PLAIT_ISA", "-adders")
        assert_close(run_plait(model, feeds), direct, 0)


@pytest.mark.parametrize(("kind", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
@pytest.mark.parametrize("threads", [1, 2, 5])
def test_recurrent_layers_use_it_for_their_inputs(kind, gates, threads):
    size = 384 // gates
    formulas = f'y = {kind}<hidden_size = {size}, direction = "bidirectional">(x, w, r)'
    weights = {"w": (2, 384, 401), "r": (2, 384, size)}
    model, feeds = small_weights(formulas, {"x": (9, 3, 401)}, weights)
    got = run_plait(model, feeds, threads=threads)
    assert_close(got, run_ort(model, feeds), 1e-5)
    assert not PAIRS or not np.array_equal(got[0], run(model, feeds, enable_winograd=False)[0])


def unlike_units(rng):
    units = 10 ** rng.uniform(0, 6, 400)
    return rng.standard_normal((50, 400)) * units, rng.normal(0, 0.1, (400, 384)) / units[:, None]


def filter_bank(rng):
    """A spectrum that falls by 100 dB, and bands in no order."""
    distances = np.abs(np.arange(400)[:, None] - rng.uniform(0, 400, 384))
    return rng.uniform(size=(50, 400)) * np.logspace(5, -5, 400), np.maximum(1 - distances / 30, 0)


@pytest.mark.parametrize("operands", [unlike_units, filter_bank])
def test_small_terms_are_not_lost(operands):
    x, w = (each.astype(np.float32) for each in operands(np.random.default_rng(0)))
    (got,) = run_plait(*single_node("MatMul", [x, w], constant=(1,)))
    x, w = x.astype(np.float64), w.astype(np.float64)
    assert np.all(np.abs(got - x @ w) <= 1e-6 * (np.abs(x) @ np.abs(w)))


def test_one_hot_rows_pick_their_weights_exactly():
    w = np.random.default_rng(0).normal(0, 0.05, (340, 384)).astype(np.float32)
    (got,) = run_plait(*single_node("MatMul", [np.eye(340, dtype=np.float32), w], constant=(1,)))
    np.testing.assert_array_equal(got, w)


@pytest.mark.parametrize("order", [("narrow", "w"), ("w", "narrow")])
def test_a_joined_matrix_too_narrow_to_round_keeps_its_own_rows(order):
    formulas = f"y = Concat<axis = -1>(MatMul(x, {order[0]}), MatMul(x, {order[1]}))"
    weights = {"narrow": (8200, 8), "w": (8200, 64)}
    model, feeds = small_weights(formulas, {"x": (30, 8200)}, weights, ml_dtypes.bfloat16)
    feeds["x"] = feeds["x"].astype(ml_dtypes.bfloat16).astype(np.float32)
    assert_close(run(model, feeds, precision="bfloat16"), run_ort(model, feeds), 1e-5)
