"""Gradients where finite differences say nothing.

At ties, kinks and singular points the expected slopes are PyTorch's. At the ends of a type's range
they are closed forms, in float64.
"""

import math

import numpy as np
import plait
import pytest
from support import assert_close, parse, run_plait, single_node
from support.arrays import sigmoid


def gradients(model, feeds, seed=1, optimize=True):
    """Of the sum of the only output times `seed`, for each input."""
    (y,) = run_plait(model, feeds)
    derived = plait.load(model.SerializeToString()).grad().to_bytes()
    seeds = {model.graph.output[0].name + "_grad": np.full_like(y, seed)} if y.ndim else {}
    return run_plait(derived, {**feeds, **seeds}, optimize)[1:]


@pytest.mark.parametrize(
    ("op", "attrs", "inputs", "slopes"),
    [
        ("Abs", {}, [[0]], [[0]]),
        ("Relu", {}, [[0]], [[0]]),
        ("LeakyRelu", {"alpha": 0.25}, [[0]], [[0.25]]),
        ("Elu", {"alpha": 2.0}, [[0]], [[2]]),
        ("Celu", {"alpha": 2.0}, [[0]], [[1]]),
        ("Selu", {}, [[0]], [[1.7580993]]),
        ("HardSwish", {}, [[-3, 3]], [[0, 1]]),
        ("HardSigmoid", {"alpha": 0.25}, [[-2, 2]], [[0, 0]]),
        ("Shrink", {"bias": 0.5}, [[-0.5, 0.5]], [[0, 0]]),
        ("ThresholdedRelu", {}, [[1]], [[0]]),
        ("PRelu", {}, [[0], [0.25]], [[0.25], [0]]),
        ("Clip", {}, [[-1, 1], -1, 1], [[1, 1], 0, 0]),
        ("Clip", {}, [[0, 1, 2], 1, 1], [[0, 1, 0], 0, 1]),
        ("Max", {}, [[1], [1]], [[0.5], [0.5]]),
        ("ReduceMax", {}, [[1, 1, 0]], [[0.5, 0.5, 0]]),
        ("ReduceL2", {}, [[0, 0]], [[0, 0]]),
        ("Pow", {}, [[0, 0, 0, 0], [0, 1, 2, 0.5]], [[0, 1, 0, np.inf], [0, 0, 0, 0]]),
        ("Sqrt", {}, [[0]], [[np.inf]]),
    ],
)
def test_slopes(op, attrs, inputs, slopes):
    model, feeds = single_node(op, [np.float32(x) for x in inputs], **attrs)
    assert_close(gradients(model, feeds), [np.float32(slope) for slope in slopes])


@pytest.mark.parametrize(
    ("node", "opset", "slopes"),
    [
        ("Clip(x, zero, six)", 21, [0, 0, 1, 0, 0]),
        ("Clip<min = 0.0, max = 6.0>(x)", 10, [0, 0, 1, 0, 0]),
        ("Clip(x, zero, seven)", 21, [0, 1, 1, 1, 1]),
        ("Clip(x, zero)", 21, [0, 1, 1, 1, 1]),
    ],
)
def test_only_a_clip_from_0_to_6_is_flat_at_its_ends(node, opset, slopes):
    bounds = {"zero": np.float32(0), "six": np.float32(6), "seven": np.float32(7)}
    model = parse(f"g (float[5] x) => (y) {{ y = {node} }}", opset, bounds)
    assert_close(gradients(model, {"x": np.float32([-1, 0, 3, 6, 7])}), [np.float32(slopes)], 0)


@pytest.mark.parametrize(
    ("body", "slopes"),
    [
        ("s = Add(x, three) c = Clip(s, zero, six) y = Div(c, six)", [0, 0, 1 / 6, 0, 0]),
        (
            "s = Add(x, three) c = Clip(s, zero, six) m = Mul(x, c) y = Div(m, six)",
            [0, 0, 0.5, 1, 1],
        ),
        (
            "c = Clip(x, minus, three) s = Add(c, three) y = Div(s, six)",
            [0, 1 / 6, 1 / 6, 1 / 6, 0],
        ),
        (
            "c = Clip(x, minus, three) s = Add(c, three) m = Mul(x, s) y = Div(m, six)",
            [0, -0.5, 0.5, 1.5, 1],
        ),
        ("h = HardSigmoid<alpha = -0.125>(x) y = Mul(x, h)", [1, 1.25, 0.5, -0.25, 0]),
    ],
)
def test_a_spelt_out_ramp_has_the_kinks_of_its_parts(body, slopes):
    numbers = {"minus": -3, "zero": 0, "three": 3, "six": 6}
    constants = {name: np.float32(number) for name, number in numbers.items()}
    model = parse(f"g (float[5] x) => (y) {{ {body} }}", 21, constants)
    assert_close(gradients(model, {"x": np.float32([-4, -3, 0, 3, 4])}), [np.float32(slopes)])


@pytest.mark.parametrize("optimize", [False, True])
def test_relu6_between_convolutions_is_flat_at_its_ends(optimize):
    """The optimiser folds the Clip into the first one, and its gradient into the second's."""
    text = """g (float[1,16,4,9] x) => (y) {
        c = Conv(x, w) r = Clip(c, zero, six) y = Conv(r, w)
    }"""
    identity = np.eye(16, dtype=np.float32)[:, :, None, None]
    model = parse(text, constants={"w": identity, "zero": np.float32(0), "six": np.float32(6)})
    x = np.random.default_rng(0).integers(-1, 8, (1, 16, 4, 9)).astype(np.float32)
    assert_close(gradients(model, {"x": x}, 1, optimize), [np.float32((x > 0) & (x < 6))], 0)


@pytest.mark.parametrize(
    "branch",
    [
        *(
            f"{op}(x)"
            for op in ("Sqrt", "Log", "Reciprocal", "Exp", "Cosh", "Asin", "Acosh", "Atanh")
        ),
        "Expm1(x)",
        "Log1p(x)",
        "Div(x, x)",
        "Pow(x, x)",
        "ReduceLogSum(x)",
    ],
)
def test_a_discarded_branch_passes_nothing_back(branch):
    text = f"g (float[4] x, bool[4] take) => (y) {{ t = {branch} y = Where(take, t, x) }}"
    feeds = {"x": np.float32([0, -1001, 1, 1000]), "take": np.zeros(4, bool)}
    assert_close(gradients(parse(text, opset=29), feeds), [np.ones(4, np.float32)], 0)


def test_the_mean_of_more_elements_than_float16_can_count():
    model, feeds = single_node("ReduceMean", [np.ones(2**16, np.float16)])
    assert_close(gradients(model, feeds), [np.full(2**16, 2.0**-16, np.float16)], 0)


# The ends of the range


pytestmark = pytest.mark.usefixtures("quiet_numpy")


def whole_range(dtype, count=300):
    """Every magnitude of a type in both signs, with 0, the neighbours of 1, and infinity."""
    limits = np.finfo(dtype)
    sizes = np.geomspace(float(limits.smallest_subnormal), float(limits.max), count)
    sizes = np.concatenate([sizes, [0, 1 - limits.epsneg, 1, 1 + limits.eps, np.inf]])
    return np.concatenate([sizes, -sizes]).astype(dtype)


def vanishing(factor, x):
    """factor * x, for a factor that goes to 0 faster than x grows."""
    return np.where(factor == 0, 0, factor * x)


def slope_of_gate(u, x_times_slope_of_u):
    return sigmoid(u) + vanishing(sigmoid(u) * sigmoid(-u), x_times_slope_of_u)


def slope_of_gelu(x):
    density = np.exp(-x * x / 2) / math.sqrt(2 * math.pi)
    return np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2 + vanishing(density, x)


def slope_of_tanh_gelu(x):
    linear = math.sqrt(8 / math.pi) * x
    return slope_of_gate(linear * (1 + 0.044715 * x * x), linear * (1 + 0.134145 * x * x))


def slope_of_mish(x):
    softplus = np.logaddexp(0, x)
    return np.tanh(softplus) + vanishing(sigmoid(x) / np.cosh(softplus) ** 2, x)


# These are right to a few places of their own size.
SLOPES = [
    ("Reciprocal", {}, lambda x: -1 / x**2),
    ("Sqrt", {}, lambda x: 0.5 / np.sqrt(x)),
    ("Exp", {}, np.exp),
    ("Expm1", {}, np.exp),
    ("Log", {}, lambda x: 1 / x),
    ("Log1p", {}, lambda x: 1 / (1 + x)),
    ("Tan", {}, lambda x: 1 / np.cos(x) ** 2),
    ("Asin", {}, lambda x: 1 / np.sqrt(1 - x * x)),
    ("Acos", {}, lambda x: -1 / np.sqrt(1 - x * x)),
    ("Atan", {}, lambda x: 1 / (1 + x * x)),
    ("Sinh", {}, np.cosh),
    ("Cosh", {}, np.sinh),
    ("Asinh", {}, lambda x: 1 / np.sqrt(x * x + 1)),
    ("Acosh", {}, lambda x: 1 / np.sqrt(x * x - 1)),
    ("Atanh", {}, lambda x: 1 / (1 - x * x)),
    ("Softplus", {}, sigmoid),
    ("Softsign", {}, lambda x: 1 / (1 + abs(x)) ** 2),
    ("Elu", {"alpha": 2.0}, lambda x: np.where(x > 0, 1, 2 * np.exp(x))),
    ("Selu", {"alpha": 2.0, "gamma": 3.0}, lambda x: np.where(x > 0, 3, 6 * np.exp(x))),
    ("Celu", {"alpha": 0.5}, lambda x: np.where(x > 0, 1, np.exp(2 * x))),
]
# As in PyTorch, these are right to a few places of 1, which is about their greatest.
BOUNDED_SLOPES = [
    ("Sigmoid", {}, lambda x: sigmoid(x) * sigmoid(-x)),
    ("Tanh", {}, lambda x: 1 / np.cosh(x) ** 2),
    ("Erf", {}, lambda x: 2 / math.sqrt(math.pi) * np.exp(-x * x)),
    ("Swish", {"alpha": 2.0}, lambda x: slope_of_gate(2 * x, 2 * x)),
    ("HardSwish", {}, lambda x: np.select([x <= -3, x < 3], [0, x / 3 + 0.5], 1)),
    ("Mish", {}, slope_of_mish),
    ("Gelu", {}, slope_of_gelu),
    ("Gelu", {"approximate": "tanh"}, slope_of_tanh_gelu),
]


def assert_right_where_finite(model, feeds, slopes, seed=1, least_scale=0):
    """Where the output and the true slope are finite in their type, so is the gradient."""
    (y,) = run_plait(model, feeds)
    limits = np.finfo(y.dtype)
    # The vector kernels give 0 for some results that are too small for a normal float32.
    floor = max(8 * float(limits.smallest_subnormal), 4e-38, 8 * limits.eps * least_scale)
    for optimize in (False, True):
        for got, slope in zip(gradients(model, feeds, seed, optimize), slopes, strict=True):
            expected = np.broadcast_to(slope * seed, got.shape)
            finite = np.isfinite(y) & (abs(expected) < 0.99 * float(limits.max))
            assert finite.any()
            np.testing.assert_allclose(got[finite], expected[finite], 8 * limits.eps, floor)


NARROW_AND_WIDE = pytest.mark.parametrize("dtype", [np.float16, np.float32])


@NARROW_AND_WIDE
@pytest.mark.parametrize("case", SLOPES + BOUNDED_SLOPES, ids=lambda case: case[0])
def test_slopes_over_the_whole_range(case, dtype):
    op, attrs, slope = case
    x = whole_range(dtype)
    model, feeds = single_node(op, [x], opset=29, **attrs)
    expected = [slope(x.astype(np.float64))]
    assert_right_where_finite(model, feeds, expected, least_scale=case in BOUNDED_SLOPES)


@pytest.mark.parametrize(
    ("op", "inputs", "slope"),
    [
        ("Log", [2.0**-20], 2.0**20),
        ("Reciprocal", [2.0**-10], -(2.0**20)),
        ("Div", [0, 2.0**-20], 2.0**20),
        ("ReduceLogSum", [2.0**-20], 2.0**20),
    ],
)
def test_a_small_gradient_passes_a_slope_that_float16_cannot_hold(op, inputs, slope):
    model, feeds = single_node(op, [np.float16([x]) for x in inputs])
    assert gradients(model, feeds, 2.0**-10, optimize=False)[0] == slope * 2.0**-10


def all_pairs(xs, ys):
    return [each.ravel() for each in np.meshgrid(xs, ys)]


@NARROW_AND_WIDE
def test_quotients_over_the_whole_range(dtype):
    inputs = all_pairs(whole_range(dtype, 40), whole_range(dtype, 41))
    x, y = np.float64(inputs)
    # The divisor's slope is taken from the quotient, and shares its rounding.
    quotient = np.float64(inputs[0] / inputs[1])
    assert_right_where_finite(*single_node("Div", inputs), [1 / y, -quotient / y])
    model, feeds = single_node("Mod", [dtype([-0.9, 0.1]) * np.finfo(dtype).max] * 2, opset=28)
    feeds["x1"] = dtype([0.7, 0.7]) * np.finfo(dtype).max
    assert_right_where_finite(model, feeds, [1, np.array([2, 0])])


@NARROW_AND_WIDE
@pytest.mark.parametrize("constant", [(), (1,)])
@pytest.mark.parametrize("n", [-2, -0.5, 0, 2**-7, 0.5, 1, 2, 3, np.inf])
def test_powers_over_the_whole_range(n, constant, dtype):
    base = np.unique(abs(whole_range(dtype)))
    base = base[base >= np.finfo(np.float32).smallest_normal]
    exponent = dtype(n) if constant else np.full_like(base, n)
    x, power = np.float64(base), np.float64(base) ** n
    slopes = [vanishing(x ** (n - 1), n) if n else 0 * power, vanishing(power, np.log(x))]
    model, feeds = single_node("Pow", [base, exponent], constant=constant)
    assert_right_where_finite(model, feeds, slopes[: len(feeds)])


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


@NARROW_AND_WIDE
@pytest.mark.parametrize(
    ("op", "slope"),
    [
        ("ReduceL2", lambda x: x / np.linalg.norm(x, axis=1, keepdims=True)),
        ("ReduceLogSum", lambda x: 1 / x.sum(1, keepdims=True)),
        ("ReduceLogSumExp", softmax),
    ],
)
def test_reductions_over_the_whole_range(op, slope, dtype):
    sizes = whole_range(dtype)
    x = sizes[np.isfinite(sizes) & (sizes != 0), None] * dtype([1, 1, 0.75])
    model, feeds = single_node(op, [x, np.int64([1])], constant=[1])
    # An exponential magnifies the rounding of its argument.
    least_scale = op == "ReduceLogSumExp"
    assert_right_where_finite(model, feeds, [slope(np.float64(x))], least_scale=least_scale)


@NARROW_AND_WIDE
def test_log_cum_sum_exp_over_the_whole_range(dtype):
    x = whole_range(dtype)[:, None] * dtype([0.75, 1, 1, 0.5])
    x = x[np.isfinite(x).all(1)]
    shares = [np.pad(softmax(np.float64(x[:, :n])), [(0, 0), (0, 4 - n)]) for n in range(1, 5)]
    model, feeds = single_node("LogCumSumExp", [x], opset=29, axis=1)
    assert_right_where_finite(model, feeds, [sum(shares)], least_scale=1)


def test_masked_elements_of_log_cum_sum_exp_get_no_gradient():
    model, feeds = single_node("LogCumSumExp", [np.float32([-np.inf, 0, -np.inf, 0])], opset=29)
    assert_close(gradients(model, feeds, [0, 1, 1, 1]), [np.float32([0, 2.5, 0, 0.5])])


@pytest.mark.parametrize(("dtype", "large"), [(np.float16, 2.0**10), (np.float32, 2.0**80)])
def test_a_part_of_a_product_may_overflow(dtype, large):
    x = np.array([1, 1 / large, large, large])
    model, feeds = single_node("ReduceProd", [dtype(x)])
    assert_right_where_finite(model, feeds, [large / x])
    model, feeds = single_node("CumProd", [dtype(x), np.int64(0)], opset=26)
    assert_right_where_finite(model, feeds, [np.cumsum(np.cumprod(x)[::-1])[::-1] / x])


def test_more_ties_than_float16_can_count():
    model, feeds = single_node("ReduceMax", [np.ones(2**16, np.float16)])
    assert_close(gradients(model, feeds, 1, False), [np.full(2**16, 2.0**-16, np.float16)], 0)
