"""The elementwise operators, against numpy in float64 and against ONNX Runtime."""

import math

import ml_dtypes
import numpy as np
import plait
import pytest
from support import (
    assert_close,
    assert_same_as_oracles,
    parse,
    run_ort,
    run_plait,
    run_reference,
    single_node,
)
from support.arrays import sigmoid

INTEGERS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
SPECIAL = [0.0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2.5, -2.5, 3, -3, np.inf, -np.inf, np.nan]


def apply(op, *inputs, opset=29, **attrs):
    return run_plait(*single_node(op, inputs, opset=opset, **attrs))[0]


def numbers(dtype):
    """Every magnitude in both signs, the usual range densely, and the special values."""
    sizes = np.concatenate([np.logspace(-30, 30, 601), np.linspace(0, 12, 1001)])
    return np.concatenate([sizes, -sizes, SPECIAL]).astype(dtype)


IN_NUMPY = (
    "Abs Sign Floor Ceil Round Reciprocal Sqrt Exp Expm1 Log Log1p Sin Cos Tan Sinh Cosh Tanh"
)
INVERSES = "Asin Acos Atan Asinh Acosh Atanh"
UNARY = [
    *((op, {}, getattr(np, op.lower())) for op in IN_NUMPY.split()),
    *((op, {}, getattr(np, "arc" + op[1:])) for op in INVERSES.split()),
    ("Neg", {}, np.negative),
    ("Erf", {}, np.vectorize(math.erf)),
    ("Relu", {}, lambda x: np.maximum(x, 0)),
    ("Sigmoid", {}, sigmoid),
    ("Softplus", {}, lambda x: np.logaddexp(0, x)),
    ("Softsign", {}, lambda x: x / (1 + abs(x))),
    ("Mish", {}, lambda x: x * np.tanh(np.logaddexp(0, x))),
    ("Swish", {"alpha": 0.5}, lambda x: x * sigmoid(x / 2)),
    ("LeakyRelu", {"alpha": 0.25}, lambda x: np.where(x < 0, x / 4, x)),
    ("ThresholdedRelu", {"alpha": 1.5}, lambda x: np.where(x > 1.5, x, 0)),
    ("Elu", {"alpha": 2.0}, lambda x: np.where(x > 0, x, 2 * np.expm1(x))),
    ("Selu", {"alpha": 2.0, "gamma": 3.0}, lambda x: 3 * np.where(x > 0, x, 2 * np.expm1(x))),
    ("Celu", {"alpha": 2.0}, lambda x: np.where(x > 0, x, 2 * np.expm1(x / 2))),
    ("Shrink", {"lambd": 1.0, "bias": 0.5}, lambda x: np.where(abs(x) > 1, x - np.sign(x) / 2, 0)),
]


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-13)])
@pytest.mark.parametrize(("op", "attrs", "formula"), UNARY, ids=[case[0] for case in UNARY])
def test_each_result_is_accurate_to_a_few_places(op, attrs, formula, dtype, tolerance):
    x = numbers(dtype)
    with np.errstate(all="ignore"):
        expected = formula(x.astype(np.float64)).astype(dtype)
    np.testing.assert_allclose(apply(op, x, **attrs), expected, rtol=tolerance, atol=1e-35)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize(
    ("op", "attrs"),
    [
        ("Gelu", {}),
        ("Gelu", {"approximate": "tanh"}),
        ("HardSigmoid", {}),
        ("HardSigmoid", {"alpha": -0.5, "beta": 0.25}),
        ("HardSwish", {}),
        ("Selu", {}),
        ("Elu", {}),
        ("LeakyRelu", {}),
    ],
)
def test_activations_in_every_float_type(op, attrs, dtype):
    x = np.linspace(-6, 6, 1201).astype(dtype)
    expected = run_reference(*single_node(op, [x.astype(np.float32)], opset=22, **attrs))[0]
    tolerance = max(1e-6, float(ml_dtypes.finfo(dtype).eps))
    assert_close(apply(op, x, **attrs), expected.astype(dtype), tolerance)


def test_celu():
    assert_same_as_oracles(*single_node("Celu", [np.linspace(-6, 6, 99, dtype="f")], alpha=2.0))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("op", ["Expm1", "Log1p"])
def test_the_least_numbers_and_both_zeros_come_through(op, dtype):
    least = np.finfo(dtype).smallest_subnormal
    x = np.array([0.0, -0.0, least, -least], dtype)
    assert apply(op, x).tobytes() == x.tobytes()


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize(
    ("op", "attrs", "gate"),
    [
        ("SwiGLU", {}, sigmoid),
        ("SwiGLU", {"alpha": 0.5}, lambda x: sigmoid(x / 2)),
        ("GeGLU", {}, lambda x: np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2),
        (
            "GeGLU",
            {"approximate": "tanh"},
            lambda x: (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
        ),
    ],
)
def test_gated_linear_units(op, attrs, gate, dtype):
    inputs = np.random.default_rng(0).normal(0, 2, (2, 7, 151)).astype(dtype)
    x, y = inputs.astype(np.float64)
    expected = (x * gate(x) * y).astype(dtype)
    assert_close(apply(op, *inputs, **attrs), expected, 4 * float(ml_dtypes.finfo(dtype).eps))


@pytest.mark.parametrize("op", ["SwiGLU", "GeGLU"])
def test_gated_linear_units_do_not_broadcast(op):
    inputs = [np.ones((2, 3), "f"), np.ones((1, 3), "f")]
    with pytest.raises(plait.Error, match=op):
        run_plait(*single_node(op, inputs, opset=29, symbolic=True))


BINARY = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Min": np.minimum,
    "Max": np.maximum,
    "Equal": np.equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
}
BITWISE = {"BitwiseAnd": np.bitwise_and, "BitwiseOr": np.bitwise_or, "BitwiseXor": np.bitwise_xor}


def all_pairs(values):
    return values[:, None], values


def integer_extremes(dtype):
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    values = [low, low + 1, -7, -2, -1, 0, 1, 2, 3, 7, high // 2, high - 1, high]
    return np.array([value for value in values if value >= low], dtype)


def wrapped(formula, x, y):
    """Python's exact integer arithmetic, wrapped into the type of `x`."""
    exact = np.frompyfunc(formula, 2, 1)(x.astype(object), y.astype(object))
    return (exact % 2**64).astype(np.uint64).astype(x.dtype)


def truncated(x, y):
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1) if y else 0


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_special_floats(dtype):
    x, y = all_pairs(np.array(SPECIAL, dtype))
    with np.errstate(all="ignore"):
        for op, formula in {**BINARY, "Div": np.divide}.items():
            np.testing.assert_array_equal(apply(op, x, y), formula(x, y), op, strict=True)
        np.testing.assert_array_equal(apply("Mod", x, y, fmod=1), np.fmod(x, y))
        np.testing.assert_array_equal(apply("Mod", x, y), np.mod(x, y))
        np.testing.assert_allclose(apply("Pow", x, y), x**y, rtol=2 * np.finfo(dtype).eps)
    assert_close(apply("IsNaN", y), np.isnan(y))
    assert_close(apply("IsInf", y), np.isinf(y))
    assert_close(apply("IsInf", y, detect_negative=0), np.isposinf(y))
    assert_close(apply("IsInf", y, detect_positive=0), np.isneginf(y))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_are_exact_and_never_trap(dtype):
    x, y = all_pairs(integer_extremes(dtype))
    for op, formula in {**BINARY, **BITWISE}.items():
        assert_close(apply(op, x, y), formula(x, y))
    assert_close(apply("Div", x, y), wrapped(truncated, x, y))
    assert_close(apply("Mod", x, y), wrapped(lambda a, b: a % b if b else 0, x, y))
    remainders = wrapped(lambda a, b: a - truncated(a, b) * b if b else 0, x, y)
    assert_close(apply("Mod", x, y, fmod=1), remainders)
    for op, formula in {"Abs": np.abs, "Sign": np.sign, "BitwiseNot": np.invert}.items():
        assert_close(apply(op, y), formula(y))
    assert_close(apply("Clip", y, dtype(2), y[-2]), np.clip(y, 2, y[-2]))


@pytest.mark.parametrize("dtype", INTEGERS[4:])
def test_shifts_past_the_width_give_zero(dtype):
    x, y = integer_extremes(dtype)[:, None], np.array([0, 1, 7, 8, 31, 32, 63, 64, 200], dtype)
    assert_close(apply("BitShift", x, y, direction="LEFT"), wrapped(lambda a, b: a << b, x, y))
    assert_close(apply("BitShift", x, y, direction="RIGHT"), wrapped(lambda a, b: a >> b, x, y))


@pytest.mark.parametrize("dtype", INTEGERS[:4])
def test_signed_shifts_fill_with_the_sign(dtype):
    x, y = integer_extremes(dtype)[:, None], np.array([-128, -1, 0, 1, 7, 8, 31, 63, 64], dtype)
    long = np.where(y < 0, 64, y)
    assert_close(apply("BitShift", x, y, direction="LEFT"), wrapped(lambda a, b: a << b, x, long))
    assert_close(apply("BitShift", x, y, direction="RIGHT"), wrapped(lambda a, b: a >> b, x, long))


def test_a_floored_remainder_of_floats_is_written_at_an_opset_that_allows_it():
    x, y = np.float32([5.5, -5.5]), np.float32([-2, 2])
    model, feeds = single_node("Mod", [x, y], opset=28)
    simplified = plait.load(model.SerializeToString()).simplify().to_bytes()
    assert_close(run_ort(simplified, feeds), [np.mod(x, y)], 0)


def test_powers_of_mixed_types():
    assert_close(apply("Pow", np.int64([3, -3]), np.int32(39)), np.int64([3**39, -(3**39)]))
    assert_close(apply("Pow", np.int32([1, -1, 2, 0]), np.int64(-3)), np.int32([1, -1, 0, 0]))
    assert_close(apply("Pow", np.int32([9, 10]), np.float32(0.5)), np.int32([3, 3]))
    assert_close(apply("Pow", np.float32([-1]), np.int64(2**24 + 1)), np.float32([-1]))


@pytest.mark.parametrize("exponent", [-2, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4, 5])
def test_constant_exponents(exponent):
    x = np.linspace(-4, 4, 101, dtype=np.float32)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(apply("Pow", x, np.float32(exponent)), x**exponent, rtol=1e-6)


def random_broadcast(rng, count):
    """Shapes that broadcast together, with rows on either side of every block size."""
    shape = rng.choice(
        [0, 1, 2, 3, 5, 17, 49, 200, 513, 1100], rng.integers(0, 5), p=[0.01] + [0.11] * 9
    )
    while shape.prod() > 200_000:
        shape[rng.choice(np.flatnonzero(shape > 5))] = 3
    stretched = [np.where(rng.random(len(shape)) < 0.3, 1, shape) for _ in range(count)]
    return [tuple(own[rng.integers(0, len(own) + 1) * (rng.random() < 0.3) :]) for own in stretched]


@pytest.mark.parametrize("seed", range(150))
def test_broadcasts_and_layouts(seed):
    """Each input is stored with its axes shuffled, so that the operator sees a strided view."""
    rng = np.random.default_rng(seed)
    dtype = np.dtype(rng.choice(["float32"] * 3 + ["float16", "float64", "int32", "uint8"]))
    x, y, z = (np.asarray(rng.integers(0, 9, shape), dtype) for shape in random_broadcast(rng, 3))
    name = {"float32": "float", "float64": "double"}.get(dtype.name, dtype.name)
    feeds, declared, lines = {}, [], []
    for key, array in {"x": x, "y": y, "z": z}.items():
        order = rng.permutation(array.ndim) if rng.random() < 0.4 else np.arange(array.ndim)
        feeds[key + "0"] = stored = array.transpose(order).copy()
        declared.append(f"{name}{list(stored.shape) or ''} {key}0")
        view = f"Transpose<perm = {np.argsort(order).tolist()}>" if array.ndim else "Identity"
        lines.append(f"{key} = {view}({key}0)")
    lines += ["d = Sub(x, y)", "less = Less(x, z)", "w = Where(less, d, z)", "m = Max(x, y, z)"]
    model = parse(f"g ({', '.join(declared)}) => (d, w, m) {{ {' '.join(lines)} }}")
    expected = [
        np.subtract(x, y),
        np.where(x < z, np.subtract(x, y), z),
        np.maximum(np.maximum(x, y), z),
    ]
    assert_close(run_plait(model, feeds, optimize=False), expected, 0)
    assert_close(run_plait(model, feeds, threads=2), expected, 0)


def test_logic():
    x, y = np.random.default_rng(0).random((2, 7, 151)) < 0.5
    for op, formula in {"And": np.logical_and, "Or": np.logical_or, "Xor": np.logical_xor}.items():
        for other in (y, y[0], y[:, :1], np.True_):
            assert_close(apply(op, x, other), formula(x, other))
    assert_close(apply("Not", x), ~x)
    assert_close(apply("Equal", x, y), x == y)


@pytest.mark.parametrize("dtype", [bool, np.int16, np.int32, np.complex64, np.complex128, str])
def test_where_moves_any_type(dtype):
    rng = np.random.default_rng(0)
    condition = rng.random((300, 3)) < 0.5
    x, y = (rng.integers(-2, 3, shape).astype(dtype) for shape in [(3,), (300, 1)])
    assert_close(apply("Where", condition, x, y), np.where(condition, x, y))


def test_equal_strings():
    x = np.array(["", "a", "ab", "é"], object)
    assert_close(apply("Equal", *all_pairs(x)), np.eye(4, dtype=bool))


def test_a_variadic_input_may_come_again():
    model = parse("g (float[9] a, float[9] b) => (y) { x = Neg(a) y = Mean(x, b, b, x) }")
    assert_same_as_oracles(
        model, dict(zip("ab", np.arange(18, dtype="f").reshape(2, 9), strict=True))
    )


@pytest.mark.parametrize(("low", "high"), [(None, None), (-1, None), (None, 1), (-1, 1), (2, 1)])
def test_clip(low, high):
    x = np.float32([-3, -1, 0, 1, 3, np.nan])
    bounds = [None if bound is None else np.float32(bound) for bound in (low, high)]
    expected = np.minimum(np.maximum(x, -9 if low is None else low), 9 if high is None else high)
    assert_close(apply("Clip", x, *bounds), expected, 0)
    assert_close(apply("Clip", x, opset=6, min=bounds[0], max=bounds[1]), expected, 0)


@pytest.mark.parametrize("attrs", [{}, {"min": 0.0}, {"max": 0.0}])
def test_the_default_bounds_of_an_old_clip_are_finite(attrs):
    x = np.float32([-np.inf, -1, 1, np.inf])
    assert_same_as_oracles(*single_node("Clip", [x], opset=10, **attrs), 0)


def test_broadcasting_before_opset_7():
    x, y = np.arange(24, dtype="f").reshape(2, 3, 4) - 9, np.float32([1, 2, 3])
    assert_close(apply("Mul", x, y, opset=6, broadcast=1, axis=1), x * y[:, None])
    assert_close(apply("Less", x, x[0], opset=6, broadcast=1), x < x[0])
    assert_close(apply("PRelu", x, y, opset=6), np.where(x < 0, x * y[:, None], x))


@pytest.mark.parametrize(
    ("op", "shapes", "attrs", "message"),
    [
        ("Add", [(2, 3), (4,)], {}, "broadcast"),
        ("Add", [(2, 3), (3,)], {"opset": 6, "broadcast": 1, "axis": 2}, "do not fit"),
        ("PRelu", [(3,), (2, 3)], {}, "broadcast"),
        ("Clip", [(3,), (3,)], {}, "one element"),
        ("Gelu", [(3,)], {"approximate": "fast"}, "'fast'"),
        ("GeGLU", [(3,), (3,)], {"approximate": "fast"}, "'fast'"),
        ("Mod", [(3,), (3,)], {"fmod": 2}, "fmod is 2"),
    ],
)
def test_refusals(op, shapes, attrs, message):
    with pytest.raises(plait.Error, match=message):
        apply(op, *(np.ones(shape, "f") for shape in shapes), **attrs)
