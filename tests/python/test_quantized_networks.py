"""Quantised networks stay in integers and channels-last, and give what their float nodes do.

The oracle is ONNX Runtime with no optimisation, which computes each node between a dequantisation
and a quantisation in float32. Scales are powers of two, so that is exact, and the bytes must agree.
"""

import re

import numpy as np
import pytest
from support import assert_close, assert_gives, parse, run_ort, run_plait
from support.plans import planned_operators


class Network:
    """A graph in QDQ form. In its text, `y := Op(...)` is rounded to a coding of its own."""

    def __init__(self, dtype, seed=0):
        self.dtype, self.rng, self.constants = dtype, np.random.default_rng(seed), {}

    def weights(self, name, *shape, axis=0, symmetric=True):
        """Adds the dequantised weights `name`, and returns their node."""
        dtype, middle = (np.int8, 0) if symmetric else (np.uint8, 128)
        zeros = middle + self.rng.integers(-9, 9, shape[axis]) * (not symmetric)
        exponent = -7 - round(np.log2(np.prod(shape) / shape[axis]) / 2)
        self.constants |= {
            f"{name}_q": (middle + self.rng.integers(-128, 128, shape)).astype(dtype),
            f"{name}_s": np.float32(2.0 ** (exponent + self.rng.integers(0, 2, shape[axis]))),
            f"{name}_z": zeros.astype(dtype),
            f"{name}_bias": np.float32(self.rng.integers(-16, 16, shape[axis]) / 16),
        }
        return f"{name} = DequantizeLinear<axis = {axis}>({name}_q, {name}_s, {name}_z)\n"

    def _round(self, found):
        name = found[1]
        zero = np.iinfo(self.dtype).min + self.rng.integers(100, 156)
        self.constants[f"{name}_z"] = self.dtype(zero)
        self.constants[f"{name}_s"] = np.float32(2.0 ** self.rng.integers(-6, -4))
        return f"""{name}_r = {found[2]}
            {name}_q = QuantizeLinear({name}_r, {name}_s, {name}_z)
            {name} = DequantizeLinear({name}_q, {name}_s, {name}_z)"""

    def check(self, text, shape, may_tie=False):
        """Holds `y` to the oracle, for an input `x` of this shape. Returns the plan's operators."""
        body = re.sub(r"(\w+) := (.*)", self._round, f"x := Identity(given)\n{text}")
        sizes = ",".join(["N", *map(str, shape[1:])])
        model = parse(f"g (float[{sizes}] given) => (float[] y) {{ {body} }}", 21, self.constants)
        feeds = {"given": np.float32(self.rng.standard_normal(shape))}
        (expected,), (got,) = run_ort(model, feeds), run_plait(model, feeds)
        assert len(np.unique(expected)) > 8
        if may_tie:  # The arithmetic is not exact, so what lies by a tie may fall either way.
            assert np.abs(got - expected).max() <= self.constants["y_s"]
            assert np.mean(got != expected) < 0.08
        else:
            assert_close([got], [expected], 0)
        assert_close(run_plait(model, feeds, threads=32), [got], 0)
        return planned_operators(model, feeds)


@pytest.fixture(params=[np.uint8, np.int8])
def net(request):
    return Network(request.param)


def on_integers(plan):
    """The plan's work between its one quantisation and its one dequantisation."""
    assert plan["QuantizeLinear"] == plan["DequantizeLinear"] == 1
    return {op: n for op, n in plan.items() if not op.endswith(("izeLinear", "Transpose"))}


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize(
    ("image", "weights", "window"),
    [
        ((3, 20, 71), (10, 3, 7, 7), "strides = [2, 2], pads = [3, 3, 3, 3]"),
        ((3, 9, 9), (10, 3, 1, 2), "strides = [3, 3]"),
        ((1, 90), (70, 1, 5), 'auto_pad = "SAME_LOWER"'),
        ((37, 5, 5), (20, 37, 1, 1), "group = 1"),
        ((40, 6, 6), (9, 40, 3, 3), "dilations = [5, 5], pads = [5, 5, 5, 5]"),
        ((64, 23, 25), (70, 64, 3, 3), "pads = [1, 0, 1, 2]"),
        ((48, 5, 5), (72, 4, 3, 3), "group = 12, pads = [1, 1, 1, 1]"),
        ((14, 5, 5), (28, 1, 3, 3), "group = 14"),
        ((70, 9, 9), (70, 1, 3, 3), "group = 70, strides = [2, 2], pads = [0, 0, 1, 1]"),
        ((20, 4, 5, 6), (20, 1, 3, 3, 5), "group = 20, pads = [1, 1, 2, 1, 1, 2]"),
        ((6, 13, 13), (6, 1, 13, 13), "group = 6, pads = [6, 6, 6, 6]"),
    ],
)
def test_convolutions(any_isa, image, weights, window, symmetric):
    net = Network(np.int8 if symmetric else np.uint8)
    text = net.weights("w", *weights, symmetric=symmetric) + f"y := Conv<{window}>(x, w, w_bias)"
    assert on_integers(net.check(text, (2, *image))) == {"Int8Conv": 1}


def test_weights_too_heavy_for_winograd_are_summed_directly():
    net = Network(np.uint8)
    text = net.weights("w", 64, 128, 3, 3) + "p := Add(x, far)\n y := Conv(p, w)"
    net.constants |= {"far": np.float32(9), "w_q": np.full((64, 128, 3, 3), 127, np.int8)}
    net.constants["w_s"] = np.float32(2.0**-19 * np.linspace(1, 2, 64))
    assert net.check(text, (1, 128, 26, 26), may_tie=True)["Int8Conv"] == 1


def test_a_block_is_one_step_for_each_convolution(any_isa, net):
    text = (
        net.weights("w", 72, 24, 1, 1)
        + net.weights("d", 72, 1, 3, 3)
        + net.weights("v", 24, 72, 1, 1)
        + net.weights("u", 24, 24, 3, 3)
        + """high = Constant<value_float = 1.5>()
        a := Conv(x, w, w_bias)
        gate := HardSigmoid<alpha = 0.25>(a)
        b := Mul(a, gate)
        c = Conv<group = 72, pads = [1, 1, 1, 1]>(b, d)
        e := Clip(c, , high)
        f := Conv(e, v)
        sum := Add(x, f)
        g := Conv<pads = [1, 1, 1, 1]>(sum, u)
        h := Sub(sum, g)
        slope = Constant<value = float[1, 1, 1] {0.125}>()
        i := PRelu(h, slope)
        y := Conv(i, w)"""
    )
    plan = net.check(text, (2, 24, 9, 10))
    assert on_integers(plan) == {"Int8Conv": 5} and plan["Transpose"] == 2


def test_squeeze_and_excitation(any_isa, net):
    text = (
        net.weights("w", 40, 40, 1, 1)
        + """a := Conv(x, w)
        mean := GlobalAveragePool(a)
        b := Conv(mean, w, w_bias)
        scaled := Mul(b, a)
        y := Conv(scaled, w)"""
    )
    plan = net.check(text, (3, 40, 8, 4))
    assert on_integers(plan) == {"Int8Conv": 3, "QuantizedPool": 1, "QuantizedMul": 1}
    assert plan["Transpose"] == 2


@pytest.mark.parametrize("shape", [(), (7,), (12, 1, 1), (5, 7), (2, 1, 5, 1), (3, 1, 1, 1, 1)])
@pytest.mark.parametrize("op", ["Add(x, c)", "Mul(c, x)", "Sub(c, x)"])
def test_arithmetic_broadcasts(op, shape):
    net = Network(np.int8)
    net.constants |= {"q": net.rng.integers(-25, 25, shape, np.int8) | 33, "s": np.float32(1 / 32)}
    plan = net.check(f"c = DequantizeLinear(q, s)\n y := {op}", (2, 12, 5, 7))
    assert set(on_integers(plan)) <= {"QuantizedAdd", "QuantizedMul", "Lookup"}


@pytest.mark.parametrize(
    "pool",
    [
        "MaxPool<kernel_shape = [3, 2], strides = [2, 2], ceil_mode = 1>(x)",
        "MaxPool<kernel_shape = [2, 2], dilations = [2, 3], pads = [1, 1, 0, 1]>(x)",
        "AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(x)",
        "AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1], count_include_pad = 1>(x)",
        "AveragePool<kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1>(x)",
        "AveragePool<kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1, count_include_pad=1>(x)",
        "ReduceMean(x, last)",
        "ReduceMean<keepdims = 0>(x, inner)",
    ],
)
def test_pools(net, pool):
    net.constants |= {"last": np.int64([-1, -2]), "inner": np.int64([1, 2])}
    plan = net.check(f"y := {pool}", (9, 5, 8, 7), may_tie="Max" not in pool)
    assert plan["QuantizedPool"] == 1 and plan["QuantizeLinear"] == 1


def test_a_window_counts_nothing_beyond_the_padding():
    text = """g (uint8[1,1,2] x) => (y) <float s = {1}> {
        a = DequantizeLinear(x, s)
        b = AveragePool<kernel_shape = [4], strides = [2], pads = [1, 0], count_include_pad = 1>(a)
        y = QuantizeLinear(b, s) }"""
    assert_gives(parse(text), {"x": np.uint8([[[30, 60]]])}, [np.uint8([[[30]]])])


def test_skips_and_enlargements_move_bytes(net):
    net.constants |= {"twice": np.float32([1, 1, 2, 2]), "pads": np.int64([0, 0, 1, 0, 0, 0, 0, 2])}
    text = (
        net.weights("w", 16, 8, 1, 1)
        + net.weights("t", 8, 6, 2, 2, axis=1)
        + net.weights("v", 5, 22, 3, 3)
        + """a := Conv(x, w)
        left, right = Split<axis = 1, num_outputs = 2>(a)
        l := Identity(left)
        r := Identity(right)
        small := MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(l)
        near := Resize(small, , twice)
        up := ConvTranspose<strides = [2, 2]>(small, t, t_bias)
        all := Concat<axis = 1>(near, up, r)
        padded := Pad(all, pads)
        y := Conv(padded, v)"""
    )
    steps = on_integers(net.check(text, (2, 8, 6, 10)))
    assert steps["Int8Conv"] == 3 and steps["QuantizedConcat"] == 1
    assert not steps.keys() & {"ImageConv", "ImagePool"}


def test_halves_are_read_in_place_and_shuffled(any_isa, net):
    net.constants |= {"apart": np.int64([0, 2, 40, 5, 6]), "whole": np.int64([0, 80, 5, 6])}
    text = net.weights("w", 80, 80, 1, 1) + net.weights("v", 40, 40, 1, 1)
    text += (
        net.weights("d", 40, 1, 3, 3)
        + """a := Conv(x, w)
        left, right = Split<axis = 1, num_outputs = 2>(a)
        l := Conv(left, v)
        r := Conv<group = 40, pads = [1, 1, 1, 1]>(right, d)
        both := Concat<axis = 1>(l, r)
        groups = Reshape(both, apart)
        exchanged = Transpose<perm = [0, 2, 1, 3, 4]>(groups)
        shuffled := Reshape(exchanged, whole)
        y := Conv(shuffled, w)"""
    )
    steps = on_integers(net.check(text, (2, 80, 5, 6)))
    assert steps["Int8Conv"] == 4 and steps["Gather"] == 1


def test_a_convolution_whose_result_stays_float_takes_an_epilogue(any_isa, net):
    text = (
        net.weights("w", 24, 12, 3, 3)
        + net.weights("d", 24, 1, 3, 3)
        + """
        a = Conv<group = 2, pads = [1, 1, 1, 1]>(x, w, w_bias)
        b = Relu(a)
        c = Conv<group = 24, pads = [1, 1, 1, 1]>(x, d, d_bias)
        sum = Add(c, b)
        y = Abs(sum)"""
    )
    plan = net.check(text, (2, 24, 5, 6))
    assert plan.keys() == {"QuantizeLinear", "Transpose", "Int8Conv"}


def test_a_dynamic_convolution_is_one_step():
    rng = np.random.default_rng(0)
    constants = {
        "w": rng.integers(0, 256, (20, 6, 3, 3), np.uint8),
        "ws": np.float32(0.01),
        "wz": np.uint8(120),
        "bias": np.float32(rng.standard_normal((1, 20, 1, 1))),
    }
    text = """g (float[N,6,H,W] x) => (float[] y) {
        q, s, z = DynamicQuantizeLinear(x)
        sums = ConvInteger<pads = [1, 1, 1, 1]>(q, w, z, wz)
        reals = Cast<to = 1>(sums)
        scale = Mul(s, ws)
        scaled = Mul(reals, scale)
        biased = Add(scaled, bias)
        y = Relu(biased) }"""
    model = parse(text, constants=constants)
    feeds = {"x": np.float32(rng.standard_normal((2, 6, 90, 100)))}
    assert_close(run_plait(model, feeds, threads=4), run_ort(model, feeds))
    assert planned_operators(model, feeds).keys() == {
        "DynamicQuantizeLinear",
        "Transpose",
        "Int8Conv",
    }
