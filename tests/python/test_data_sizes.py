"""Sizes that depend on data, or on the trips of a loop: their names, bounds and formulas."""

import numpy as np
import plait
import pytest
from support import assert_same_as_oracles, parse
from support.command import run_command
from support.shapes import Observer, Score, evaluate, predict

CONSTANTS = {"zero": np.int64(0), "one": np.int64(1), "far": np.int64([2**62])}
CONSTANTS |= {"zeros": np.int64([0]), "ones": np.int64([1]), "threes": np.int64([3])}

NMS = "b = Expand(x, boxes) s = Expand(x, scores) k = NonMaxSuppression(b, s, threes)"


@pytest.mark.parametrize(
    ("inputs", "body", "most"),
    [
        ("float[2,3] x", "j = NonZero(x) k = Transpose(j)", 6),
        ("float[6] x, bool[4] c", "k = Compress(x, c)", 4),
        ("float[2,3] x", "k = Unique(x)", 6),
        ("float[1] x", NMS, 6),
    ],
)
def test_a_size_of_data_keeps_its_name_and_its_bound(inputs, body, most):
    def first_size(limit):
        text = f"g ({inputs}) => (y) {{ {body} y = Slice(k, zeros, limit) }}"
        shapes = {"boxes": np.int64([1, 5, 4]), "scores": np.int64([1, 2, 5])}
        model = parse(text, constants=CONSTANTS | shapes | {"limit": np.int64([limit])})
        return plait.load(model).check().shape("y")[0]

    assert first_size(most) == "unknown0"
    assert first_size(most - 1) == f"min(unknown0, {most - 1})"


def test_a_bound_may_be_a_formula_and_outlasts_a_branch():
    text = """g (float[N] x, bool c) => (y) {
        k = If(c) <then_branch = a () => (p) { j = NonZero(x) p = Squeeze(j, zeros) },
                   else_branch = b () => (q) { h = Slice(x, ones, far) q = Cast<to = 7>(h) }>
        s = Shape(x) y = Slice(k, zeros, s) }"""
    report = plait.load(parse(text, constants=CONSTANTS)).check()
    assert report.shape("y") == report.shape("k") and report.shape("y")[0].startswith("unknown")


def test_a_length_that_is_computed_from_data_has_one_name():
    text = """g (int64[batch] lengths) => (y) {
        n = ReduceMax<keepdims = 0>(lengths) r = Range(zero, n, one)
        s = Unsqueeze(n, zeros) y = Range(one, n, one) z = ConstantOfShape(s) }"""
    report = plait.load(parse(text, constants=CONSTANTS)).check()
    shapes = [report.shape(name) for name in "ryz"]
    assert shapes == [["max(unknown0, 0)"], ["max(unknown0 - 1, 0)"], ["unknown0"]]


def test_a_long_chain_of_selections_is_followed():
    steps = " ".join(
        f"c{i} = Cast<to = 9>(x{i}) x{i + 1} = Compress(x{i}, c{i})" for i in range(500)
    )
    text = f"g (float[N] x0) => (y) {{ {steps} s = Shape(x0) y = Slice(x500, zeros, s) }}"
    report = plait.load(parse(text, constants=CONSTANTS)).check()
    assert report.shape("y") == report.shape("x500")


def test_an_integer_of_data_is_not_folded_like_a_size():
    text = """g (int64[N] x) => (y) { n = ReduceMax(x) f = Cast<to = 1>(n) m = Cast<to = 7>(f)
        y = Sub(n, m) }"""
    assert_same_as_oracles(parse(text), {"x": np.int64([3, 2**24 + 1])})


SELECTION = """g (float[N,2] x) => (y) { [find] j = NonZero(x) k = Slice(j, ones, far, ones)
    y = Concat<axis = 1>(j, k) }"""


def test_the_report_states_each_bound(tmp_path):
    model = parse(SELECTION, constants=CONSTANTS)
    report = plait.load(model).check()
    assert report["unknowns"] == {"unknown0": {"node": "find", "at_most": "2*N"}}
    for x in (np.ones((3, 2), np.float32), np.eye(2, dtype=np.float32), np.zeros((2, 2), "f")):
        size = evaluate(report.shape("y")[1], {"unknown0": np.count_nonzero(x)})
        assert size == Observer(model).shapes({"x": x})["y"][1]
    (path := tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    assert "unknown0  from 'find'  at most 2*N" in run_command("check", path).stdout


def test_a_size_that_grows_with_each_trip_is_a_formula():
    text = """g (float[N,T] x) => (joined, stacked) {
        s = Shape<start = 1>(x) trips = Squeeze(s) empty = SequenceEmpty()
        joined, list = Loop(trips, "", x, empty) <body = b (int64 i, bool go, float[?,?] a,
                seq(float[?,?]) l) => (bool on, float[?,?] c, seq(float[?,?]) m) {
            on = Identity(go) c = Concat<axis = 0>(a, x) m = SequenceInsert(l, x) }>
        stacked = ConcatFromSequence<axis = 0, new_axis = 1>(list) }"""
    model = parse(text)
    report, observer, score = plait.load(model).check(), Observer(model), Score()
    for shape in [(1, 1), (2, 5), (3, 20)]:
        feeds = {"x": np.zeros(shape, np.float32)}
        score.add(predict(report, feeds), observer.shapes(feeds))
    assert {"joined", "stacked"} <= score.exact
