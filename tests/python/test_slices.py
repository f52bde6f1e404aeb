"""A batch that outgrows the cache runs in slices, where that changes no result."""

import json
from pathlib import Path

import numpy as np
import onnx
import plait
import pytest
from support import assert_close, parse, run_ort, run_plait
from support.command import run_command

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

RNG = np.random.default_rng(0)
CONSTANTS = {
    "w": RNG.normal(0, 0.3, (4, 4, 3, 3)).astype(np.float32),
    "zero": [0],
    "one": [1],
    "last": [-1],
    "before_first": [-(2**40)],
    "corner": np.zeros((1, 1, 1, 1), np.int64),
    "mark": np.ones((1, 1, 1, 1), np.float32),
    "doubled": [4, 12, 12],
    "shift": [1, 0, 0, 0, -1, 0, 0, 0],
}
FEEDS = {
    "x": RNG.standard_normal((7, 4, 6, 6), np.float32),
    "z": RNG.standard_normal((7, 4, 6, 6), np.float32),
    "shared": RNG.standard_normal((4, 1, 1), np.float32),
}
SAMPLE_BYTES = FEEDS["x"][0].nbytes
COUNT = "n = Shape<end = 1>(x)"

APART = {
    "a second input": "y = Add(c, z)",
    "an input without samples": "y = Mul(c, shared)",
    "a view": "y = Transpose<perm = [0, 3, 1, 2]>(c)",
    "a reshape by the batch": f"{COUNT} s = Concat<axis = 0>(n, last) y = Reshape(c, s)",
    "a resize by the batch": f"{COUNT} s = Concat<axis = 0>(n, doubled) y = Resize(c, , , s)",
}
TOGETHER = {
    "a softmax over samples": "y = Softmax<axis = 0>(c)",
    "a mean over samples": "m = ReduceMean(c, zero) y = Sub(c, m)",
    "a division by their number": f"{COUNT} f = Cast<to = 1>(n) y = Div(c, f)",
    "a reversal": "y = Slice(c, last, before_first, zero, last)",
    "a shift": "y = Pad(c, shift)",
    "indices that count samples": "p, y = MaxPool<kernel_shape = [2, 2]>(c)",
    "samples on another axis": "y = Transpose<perm = [1, 0, 2, 3]>(c)",
    "an operand for the first": "y = ScatterElements<axis = 1>(c, corner, mark)",
    "an output without samples": "y = Shape(c)",
}


def build(rest):
    inputs = "float[N, 4, 6, 6] x, float[N, 4, 6, 6] z, float[4, 1, 1] shared"
    text = f"g ({inputs}) => (y, c) {{ c = Conv<pads = [1, 1, 1, 1]>(x, w) {rest} }}"
    return parse(text, constants=CONSTANTS)


def count_slices(model):
    onnx.save(model, "model.onnx")
    np.savez("feeds.npz", **FEEDS)
    run_command("bench", "model.onnx", "feeds.npz", "--runs=1", "--trace=trace.json")
    steps = json.loads(Path("trace.json").read_text())["traceEvents"]
    return [step["name"] for step in steps].count("ImageConv")


@pytest.mark.parametrize("name", APART | TOGETHER)
def test_only_samples_that_stay_apart_are_sliced(name, monkeypatch):
    monkeypatch.setenv("PLAIT_CACHE_BYTES", "2")
    model = build((APART | TOGETHER)[name])
    assert count_slices(model) == (7 if name in APART else 1)
    assert_close(run_plait(model, FEEDS), run_ort(model, FEEDS))


@pytest.mark.parametrize(("samples", "slices"), [(0, 1), (2, 4), (3, 3), (7, 1)])
def test_a_slice_has_as_many_samples_as_fit_half_the_cache(samples, slices, monkeypatch):
    monkeypatch.setenv("PLAIT_CACHE_BYTES", str(2 * samples * 2 * SAMPLE_BYTES))
    model = build("y = Softmax<axis = 1>(c)")
    assert count_slices(model) == slices
    results = run_plait(model, FEEDS)
    assert_close(results, run_ort(model, FEEDS))
    assert_close(run_plait(model, FEEDS, threads=2), results, 0)


def test_a_sliced_run_gives_only_the_outputs_that_are_wanted(monkeypatch):
    monkeypatch.setenv("PLAIT_CACHE_BYTES", "2")
    model = build("y = Add(c, z)")
    assert_close(plait.InferenceSession(model).run(["c"], FEEDS), run_ort(model, FEEDS)[1:])


@pytest.mark.parametrize("step", [1, 2])
def test_slices_fill_a_bound_output_whatever_its_strides(step, monkeypatch):
    monkeypatch.setenv("PLAIT_CACHE_BYTES", "2")
    model = build("y = Add(c, z)")
    bound = np.full((7, 4, 6, 6 * step), np.nan, np.float32)[..., ::step]
    plait.InferenceSession(model).run(None, FEEDS, out={"y": bound})
    assert_close(bound, run_ort(model, FEEDS)[0])


def test_a_cache_size_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("PLAIT_CACHE_BYTES", "large")
    with pytest.raises(plait.Error, match="PLAIT_CACHE_BYTES is 'large'"):
        plait.InferenceSession(build("y = Relu(c)"))
