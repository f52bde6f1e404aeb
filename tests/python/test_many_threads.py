"""Layers of realistic sizes have work for many threads, and give the same bits on any number."""

import json
from pathlib import Path

import onnx
import pytest
from support import assert_close, run_ort, run_plait
from support.command import run_command
from support.formulas import build

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

PADDED = "pads = [1, 1, 1, 1]"


def window(channels, side):
    shapes = {"x": (1, channels, side, side)}, {"w": (channels, channels, 3, 3)}
    return (f"y = Sigmoid(Mul(Conv<{PADDED}>(x, w), 0.02))", *shapes)


def bottleneck(side):
    formula = f"y = Conv(Conv<group = 192, {PADDED}>(Relu(Conv(x, expand)), w), project)"
    weights = {"expand": (192, 32, 1, 1), "w": (192, 1, 3, 3), "project": (32, 192, 1, 1)}
    return formula, {"x": (1, 32, side, side)}, weights


def linear(rows):
    weights = {"w": (768, 750), "b": (750,)}
    return "y = Relu(Add(Add(MatMul(x, w), b), r))", {"x": (rows, 768), "r": (rows, 750)}, weights


def projections(width):
    formula = "y0 = MatMul(x, q); y1 = MatMul(x, k); y2 = MatMul(x, v)"
    return formula, {"x": (1, 768)}, {"q": (768, width), "k": (768, 128), "v": (768, 128)}


def attention(queries, keys):
    formula = "y = MatMul(Softmax(Mul(MatMul(q, Transpose<perm = [0, 2, 1]>(k)), 0.125)), v)"
    return formula, {"q": (12, queries, 64), "k": (12, keys, 64), "v": (12, keys, 64)}, {}


LAYERS = {
    "winograd in blocks": window(64, 56),
    "winograd in strips": window(128, 28),
    "winograd on few tiles": window(512, 7),
    "pointwise": ("y = Conv(x, w)", {"x": (1, 1024, 7, 7)}, {"w": (256, 1024, 1, 1)}),
    "bottleneck in bands": bottleneck(64),
    "product": linear(128),
    "product of one row": linear(1),
    "joined products of one row": projections(512),
    "attention": attention(128, 128),
    "attention of one query": attention(1, 512),
}
# These are done soonest by fewer than 32 threads, or cannot be cut so finely.
TOO_COARSE = {
    "bottleneck on few lines": bottleneck(28),
    "joined products whose panels do not line up": projections(500),
}


@pytest.mark.parametrize("name", LAYERS | TOO_COARSE)
def test_results_are_right_on_many_threads(name):
    model, feeds = build(*(LAYERS | TOO_COARSE)[name])
    alone = run_plait(model, feeds)
    assert_close(alone, run_ort(model, feeds), 1e-4)
    for threads in (16, 64):
        assert_close(run_plait(model, feeds, threads=threads), alone, 0)


def test_both_directions_of_a_recurrent_layer_are_right_on_many_threads():
    formula = 'y = LSTM<hidden_size = 32, direction = "bidirectional">(x, Mul(w, 0.1), Mul(r, 0.1))'
    model, feeds = build(formula, {"x": (50, 2, 64)}, {"w": (2, 128, 64), "r": (2, 128, 32)})
    results = run_plait(model, feeds, threads=16)
    assert_close(results, run_ort(model, feeds))
    assert_close(results, run_plait(model, feeds), 0)


def threads_of_steps(model, threads):
    onnx.save(model, "model.onnx")
    run_command("bench", "model.onnx", "--runs=1", f"--threads={threads}", "--trace=trace.json")
    steps = json.loads(Path("trace.json").read_text())["traceEvents"]
    return [step["args"]["threads"] for step in steps]


@pytest.mark.parametrize("name", LAYERS)
def test_a_heavy_step_has_work_for_32_threads(name):
    assert round(max(threads_of_steps(build(*LAYERS[name])[0], 32))) == 32


def test_the_profile_counts_only_threads_that_have_work():
    assert threads_of_steps(build("y = Relu(x)", {"x": (8,)})[0], 32) == [1]
    assert threads_of_steps(build(*linear(128))[0], 3) == [3]
