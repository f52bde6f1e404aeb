"""Kinds of fault found in other runtimes. Expected values follow from the standard."""

import itertools
from functools import partial

import numpy as np
import pytest
from support import arrays, assert_gives, parse, single_node

LIMITS = np.iinfo(np.int64)


ramp = partial(arrays.ramp, start=1)


def check(model, feeds, *expected):
    assert_gives(model, feeds, expected)


@pytest.mark.parametrize(
    ("declared", "allowzero", "shape"),
    [("0,4,5", 1, (0, 0, 7)), ("N,4,5", 1, (0, 0, 7)), ("0,4,5", 0, (10, 0, 7))],
)
def test_a_chain_of_reshapes_keeps_the_meaning_of_zero(declared, allowzero, shape):
    model = parse(f"""
        g (float[{declared}] x) => (float[?,?,?] y)
        <int64[2] first = {{10, -1}}, int64[3] second = {{0, 0, 7}}> {{
            flat = Reshape(x, first)
            y = Reshape<allowzero = {allowzero}>(flat, second)
        }}""")
    check(model, {"x": ramp(0, 4, 5)}, ramp(*shape))


@pytest.mark.parametrize("axis", range(-3, 4))
def test_flatten_takes_every_axis_from_end_to_end(axis):
    x = ramp(2, 3, 2)
    check(*single_node("Flatten", [x], axis=axis), x.reshape(int(np.prod(x.shape[:axis])), -1))


@pytest.mark.parametrize("constant", [(), (1, 2, 3, 4)])
@pytest.mark.parametrize("step", [LIMITS.min, -2, -1, 1, 3, LIMITS.max])
def test_slice_clamps_the_limits_of_int64(step, constant):
    x = ramp(5)
    for start, end in itertools.product([LIMITS.min, -1, 0, 2, LIMITS.max], repeat=2):
        inputs = [x, [start], [end], [0], [step]]
        # Unlike numpy, ONNX starts a backward slice at the first element if it is given less.
        expected = x[max(start, -len(x)) : end : step]
        check(*single_node("Slice", inputs, constant=constant, symbolic=True), expected)


@pytest.mark.parametrize(
    ("padding", "sums"),
    [
        ({"auto_pad": "SAME_LOWER"}, [12, 24, 40, 36]),
        ({"auto_pad": "SAME_UPPER"}, [24, 40, 36, 28]),
        ({"pads": [0, 3]}, [40, 36, 28, 16]),
    ],
)
def test_average_pool_counts_padding_at_both_ends(padding, sums):
    x = 4 * ramp(1, 1, 4)
    model, feeds = single_node("AveragePool", [x], kernel_shape=[4], count_include_pad=1, **padding)
    check(model, feeds, np.float32([[sums]]) / 4)


@pytest.mark.parametrize(("opset", "axes"), [(6, (1, 2)), (11, (1, 2)), (13, (2,))])
@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax", "Hardmax"])
def test_softmaxes_keep_the_axes_of_their_opset(op, opset, axes):
    x = ramp(2, 2, 3) / 4
    shares = np.exp(x) / np.exp(x).sum(axis=axes, keepdims=True)
    is_greatest = x == x.max(axis=axes, keepdims=True)
    expected = {"Softmax": shares, "LogSoftmax": np.log(shares), "Hardmax": np.float32(is_greatest)}
    check(*single_node(op, [x], opset=opset), expected[op])


@pytest.mark.parametrize("known", [False, True])
@pytest.mark.parametrize(("trips", "go"), [(0, True), (-1, True), (3, False)])
def test_a_loop_that_never_runs_gives_empty_scans(trips, go, known):
    control = {"trips": np.array(trips), "go": np.array(go)}
    model = parse(
        f"""g ({"" if known else "int64 trips, bool go, "}float[2] x)
                => (float[?] last, int64 count) {{
            last, history = Loop(trips, go, x) <
                body = step (int64 i, bool more, float[2] v)
                        => (bool again, float[2] doubled, float[2] seen) {{
                    again = Identity(more)
                    doubled = Add(v, v)
                    seen = Identity(v)
                }}>
            count = Size(history)
        }}""",
        constants=control if known else {},
    )
    check(model, {"x": ramp(2)} | ({} if known else control), ramp(2), np.array(0))


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect"])
@pytest.mark.parametrize(
    ("consumer", "reduce"),
    [
        ("MaxPool<kernel_shape = [2], strides = [2]>(padded)", np.max),
        ("AveragePool<kernel_shape = [2], strides = [2]>(padded)", np.mean),
        ("Conv<strides = [2]>(padded, ones)", np.sum),
    ],
)
def test_padding_ahead_of_a_window_keeps_its_values(consumer, reduce, mode):
    model = parse(f"""
        g (float[1,1,4] x) => (float[?,?,?] y)
        <int64[6] pads = {{0, 0, 1, 0, 0, 1}}, float[1,1,2] ones = {{1, 1}}> {{
            padded = Pad<mode = "{mode}">(x, pads)
            y = {consumer}
        }}""")
    x = -ramp(1, 1, 4)
    check(model, {"x": x}, reduce(np.pad(x[0, 0], 1, mode).reshape(1, 1, 3, 2), axis=3))


def test_a_fed_input_overrides_its_initializer():
    model = parse("""
        g (float[2] x, float[2] gain = {1, 1}, float[2] offset = {100, 200}) => (float[?] y) {
            squared = Mul(gain, gain)
            scaled = Mul(x, squared)
            y = Add(scaled, offset)
        }""")
    check(model, {"x": ramp(2), "gain": np.float32([3, 4])}, np.float32([109, 232]))
    check(model, {"x": ramp(2)}, np.float32([101, 202]))


def test_overridden_shapes_and_weights_are_not_frozen():
    model = parse("""
        g (float[2,2] x, float[2,2] w = {1, 0, 0, 1}, int64[2] shape = {4, 1}) => (float[?,?] y) {
            product = MatMul(x, w)
            y = Reshape(product, shape)
        }""")
    x = ramp(2, 2)
    check(model, {"x": x}, x.reshape(4, 1))
    check(model, {"x": x, "w": x, "shape": np.array([1, 4])}, (x @ x).reshape(1, 4))
