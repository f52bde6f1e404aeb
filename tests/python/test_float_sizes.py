"""Sizes that come from float arithmetic: running, checking and ONNX Runtime all agree on them."""

import itertools

import numpy as np
import plait
import pytest
from support import assert_close, parse, run_ort, run_plait, single_node
from support.shapes import Observer, Score, predict

HAVE_FORMULAS = [2, 0.5, 1.5, 3.25, 300, 1 / 3, 1 / 300, 0.7, 0.6, 1.1]
HAVE_NONE = [1.3, 0.9999, 2.1, 1.41421, 1.0009765625]


def judge(model, lengths):
    """Holds each run to ONNX Runtime's, and scores the report's formulas."""
    report, observer, score = plait.load(model).check(), Observer(model), Score()
    session = plait.InferenceSession(model.SerializeToString())
    for length in lengths:
        feeds = {"x": np.zeros(length, np.float32)}
        observed = observer.shapes(feeds)
        assert session.run(None, feeds)[0].shape == observed["y"], length
        score.add(predict(report, feeds), observed)
    assert not score.wrong
    return score


@pytest.mark.parametrize("scale", HAVE_FORMULAS + HAVE_NONE)
def test_a_resized_length(scale):
    text = 'g (float[N] x) => (float[?] y) { y = Resize(x, "", scale) }'
    model = parse(text, constants={"scale": np.float32([scale])})
    score = judge(model, [*range(1, 400), *range(600, 12000, 300)])
    assert ("y" in score.exact) == (scale in HAVE_FORMULAS)


def test_simplifying_keeps_a_length_that_float32_rounds_down():
    text = """g (float[90] x) => (float[?] y) {
        resized = Resize(x, "", scale) length = Shape(resized) y = Reshape(resized, length)
    }"""
    model = parse(text, constants={"scale": np.float32([1.3])})
    feeds = {"x": np.arange(90, dtype=np.float32)}
    (y,) = run_ort(plait.load(model).simplify().to_bytes(), feeds)
    assert y.shape == (116,)
    assert_close(y, run_ort(model, feeds)[0])


@pytest.mark.parametrize(
    ("ends", "step", "has_formula"),
    [
        ("zero, length", 0.25, True),
        ("length, zero", -1.5, True),
        ("half, length", 2, True),
        ("zero, length", 0.1, False),
        ("zero, length", 0.7, False),
    ],
)
def test_a_range_with_a_fractional_step(ends, step, has_formula):
    text = f"""g (float[N] x) => (float[?] y) {{
        count = Size(x) length = Cast<to = 1>(count) y = Range({ends}, step)
    }}"""
    constants = {"zero": 0, "half": 0.5, "step": step}
    model = parse(text, constants={name: np.float32(n) for name, n in constants.items()})
    assert ("y" in judge(model, range(1, 80)).exact) == has_formula


def test_a_range_whose_quotient_is_nearly_whole():
    for ends in itertools.product([0, 0.1, 1.7], [0.3, 1.1, 2.1, 2.8], [0.1, 0.3, 0.7]):
        model, feeds = single_node("Range", [np.float32(end) for end in ends])
        assert_close(run_plait(model, feeds), run_ort(model, feeds))
