"""Sizes that come from float arithmetic: running, checking and ONNX Runtime all agree on them."""

import itertools
import random

import numpy as np
import plait
import pytest
from support import assert_close, parse, run_ort, run_plait, single_node
from support.command import run_command
from support.shapes import Observer, Score, accepts, evaluate, predict

FRACTIONS = [2, 0.5, 1.5, 3.25, 300, 1 / 3, 1 / 300, 0.7, 0.6, 1.1]
ROUNDED = [1.3, 0.9999, 2.1, 1.41421, 1.0009765625]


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


@pytest.mark.parametrize("scale", FRACTIONS + ROUNDED)
def test_a_resized_length(scale):
    text = 'g (float[N] x) => (float[?] y) { y = Resize(x, "", scale) }'
    model = parse(text, constants={"scale": np.float32([scale])})
    score = judge(model, [*range(1, 400), *range(600, 12000, 300)])
    assert "y" in score.exact
    (size,) = plait.load(model).check().shape("y")
    assert ("lambda" in size) == (scale in ROUNDED)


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
    ("ends", "step"),
    [
        ("zero, length", 0.25),
        ("length, zero", -1.5),
        ("half, length", 2),
        ("zero, length", 0.1),
        ("zero, length", 0.7),
    ],
)
def test_a_range_with_a_fractional_step(ends, step):
    text = f"""g (float[N] x) => (float[?] y) {{
        count = Size(x) length = Cast<to = 1>(count) y = Range({ends}, step)
    }}"""
    constants = {"zero": 0, "half": 0.5, "step": step}
    model = parse(text, constants={name: np.float32(n) for name, n in constants.items()})
    assert "y" in judge(model, range(1, 80)).exact


def test_a_range_whose_quotient_is_nearly_whole():
    for ends in itertools.product([0, 0.1, 1.7], [0.3, 1.1, 2.1, 2.8], [0.1, 0.3, 0.7]):
        model, feeds = single_node("Range", [np.float32(end) for end in ends])
        assert_close(run_plait(model, feeds), run_ort(model, feeds))


def lengths_model(body, **constants):
    """`body` makes a float `size` from the floats `h` and `w`, and the output has that length."""
    text = f"""g (float[H,W] x) => (y) {{
        s = Shape(x) both = Cast<to = 1>(s) h, w = Split<num_outputs = 2>(both) {body}
        n = Cast<to = 7>(size) y = ConstantOfShape(n) }}"""
    return parse(text, constants={name: np.float32(n) for name, n in constants.items()})


def assert_exact(model, shapes):
    report, observer, score = plait.load(model).check(), Observer(model), Score()
    session = plait.InferenceSession(model.SerializeToString())
    for shape in shapes:
        feeds = {"x": np.zeros(shape, np.float32)}
        observed = observer.shapes(feeds)
        assert accepts(report, feeds) == (observed is not None), shape
        if observed:
            assert session.run(None, feeds)[0].shape == observed["y"], shape
            score.add(predict(report, feeds), observed)
    assert score.exact == score.seen
    return report


DETECTOR = """short = ReduceMin(both) long = ReduceMax(both)
    a = Reciprocal(short) b = Reciprocal(long) p = Mul(a, least) q = Mul(b, most)
    scale = Min(p, q) scaled = Mul(h, scale) whole = Floor(scaled)"""


def test_a_detector_keeps_the_rounding_of_its_scale():
    model = lengths_model(DETECTOR + " size = Identity(whole)", least=800, most=1333)
    report = assert_exact(model, [(h, w) for h in range(1, 200) for w in (h, 150)])
    (size,) = report.shape("y")
    squares = [evaluate(size, {"H": n, "W": n}) for n in range(1, 200)]
    assert set(squares) == {799, 800} and all(type(each) is int for each in squares)
    assert [each["condition"] for each in report.requires] == ["H >= 1", "W >= 1"]


@pytest.mark.parametrize(
    "body",
    [
        DETECTOR + " cells = Div(whole, cell) up = Ceil(cells) size = Mul(up, cell)",
        "area = Mul(h, w) size = Sqrt(area)",
        "area = Mul(h, w) root = Pow(area, half) size = Ceil(root)",
        "ratio = Div(h, w) scaled = Mul(ratio, cell) size = Round(scaled)",
        "ratio = Div(h, w) tall = Greater(ratio, odd) size = Where(tall, ratio, w)",
        "ratio = Div(h, w) clipped = Clip(ratio, half, odd) size = Mul(clipped, least)",
        "root = Sqrt(h) both_ways = Add(root, w) size = Div(least, both_ways)",
        "a = Mul(h, odd) b = Mul(a, odd) size = Sub(b, cell)",
        "ratios = Div(least, both) scale = ReduceMin(ratios) size = Mul(scale, w)",
        """d = Cast<to = 11>(h) e = Cast<to = 11>(w) ratio = Div(d, e) scaled = Mul(ratio, e)
        size = Floor(scaled)""",
        """ratio = Div(cell, h) k = Constant<value_floats = [1.0]>()
        scales = Concat<axis = 0>(ratio, k) r = Resize(x, "", scales) size = Shape<end = 1>(r)""",
    ],
)
def test_sizes_through_floats_are_exact(body):
    model = lengths_model(body, least=800, most=1333, cell=32, half=0.5, odd=1.3)
    assert_exact(model, itertools.product(range(1, 100, 4), (1, 2, 7, 49, 64)))


def random_float_size(seed):
    rng, names = random.Random(seed), ["h", "w"]
    constants = {f"c{i}": rng.choice([0.1, 0.5, 0.7, 1 / 3, 1.3, 2, 3, 7, 224]) for i in range(3)}
    lines = []
    for step in range(rng.randint(2, 4)):
        op = rng.choice(["Add", "Mul", "Mul", "Div", "Div", "Min", "Max", "Sqrt", "Ceil"])
        operands = [names[-1], rng.choice([*names, *constants])]
        operands = operands[:1] if op in ("Sqrt", "Ceil") else rng.sample(operands, 2)
        lines.append(f"v{step} = {op}({', '.join(operands)})")
        names.append(f"v{step}")
    last = f"m = Min({names[-1]}, most) size = {rng.choice(['Floor', 'Ceil', 'Round'])}(m)"
    return lengths_model(" ".join([*lines, last]), most=5000, **constants)


@pytest.mark.parametrize("seed", range(60))
def test_random_float_arithmetic(seed):
    assert_exact(random_float_size(seed), itertools.product((1, 3, 10, 30, 41), (1, 6, 10, 49, 90)))


def test_a_float_that_makes_no_size_may_divide_by_zero():
    text = """g (float[N] x) => (y) {
        n = Size(x) f = Cast<to = 1>(n) share = Reciprocal(f) y = Mul(x, share) }"""
    assert not plait.load(parse(text)).check().requires


def test_the_command_names_the_rounding(tmp_path):
    model = lengths_model("size = Div(h, w)")
    (path := tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    assert "float32[floor(float32(H/W))]" in run_command("check", path).stdout
