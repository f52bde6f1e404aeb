"""Reductions, positions of extremes and running totals, against numpy and ONNX Runtime."""

import numpy as np
import plait
import pytest
from support import assert_close, assert_same_as_oracles, run_ort, run_plait, single_node

REDUCTIONS = {
    "ReduceSum": np.sum,
    "ReduceMean": np.mean,
    "ReduceProd": np.prod,
    "ReduceMin": np.min,
    "ReduceMax": np.max,
    "ReduceL1": lambda x, **how: np.sum(abs(x), **how),
    "ReduceL2": lambda x, **how: np.sqrt(np.sum(x * x, **how)),
    "ReduceSumSquare": lambda x, **how: np.sum(x * x, **how),
    "ReduceLogSum": lambda x, **how: np.log(np.sum(x, **how)),
    "ReduceLogSumExp": lambda x, **how: np.log(np.sum(np.exp(x), **how)),
}


def apply(op, *inputs, opset=26, threads=1, **attrs):
    return run_plait(*single_node(op, inputs, opset=opset, **attrs), threads=threads)[0]


def random_shape(rng, least_rank=0):
    shape = rng.choice([1, 2, 3, 9, 16, 37, 130, 1030, 4200], rng.integers(least_rank, 5))
    while shape.prod() > 150_000:
        shape[rng.choice(np.flatnonzero(shape > 3))] = 2
    return shape


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("op", REDUCTIONS)
def test_any_axes(op, seed):
    rng = np.random.default_rng([seed, len(op)])
    shape, dtype = random_shape(rng), rng.choice(["float32", "float32", "float64"])
    x = np.asarray(rng.normal(*((1, 1e-3) if op == "ReduceProd" else (1, 1)), shape), dtype)
    x = abs(x) if op == "ReduceLogSum" else x
    axes = rng.permutation(x.ndim)[: rng.integers(0, x.ndim + 1)]
    axes -= x.ndim * rng.integers(0, 2, len(axes))
    keepdims, noop = (int(flag) for flag in rng.integers(0, 2, 2))
    chosen = tuple(axes) if len(axes) or noop else None
    expected = REDUCTIONS[op](x.astype(np.float64), axis=chosen, keepdims=bool(keepdims))
    attrs = {"keepdims": keepdims, "noop_with_empty_axes": noop, "constant": [1] * (seed % 2)}
    got = apply(op, x, axes, **attrs)
    assert_close(got, np.asarray(expected, dtype), 1e-4 if op == "ReduceProd" else 2e-6)
    assert_close(apply(op, x, axes, threads=2, **attrs), got, 0)


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
@pytest.mark.parametrize("axes", [None, [1], [0, -1]])
@pytest.mark.parametrize("op", REDUCTIONS)
def test_axes_as_an_attribute(op, axes, dtype):
    x = np.random.default_rng(0).integers(1, 3, (2, 3, 4)).astype(dtype)
    expected = REDUCTIONS[op](x, axis=axes and tuple(axes), keepdims=True).astype(dtype)
    assert_close(apply(op, x, opset=11, axes=axes), expected)


@pytest.mark.parametrize(("shape", "axis"), [((3_000_000,), 0), ((1_000_000, 3), 0)])
def test_long_sums_stay_accurate(shape, axis):
    means = apply("ReduceMean", np.full(shape, 0.1, np.float32), np.int64([axis]))
    np.testing.assert_allclose(means, np.float32(0.1), rtol=3e-6)


def test_narrow_floats_are_summed_wide():
    assert apply("ReduceMean", np.full(10_000, 100, np.float16)) == 100


def test_large_integers_are_exact():
    x = np.int64([2**62 + 1, -(2**62), 2**62 + 3])
    assert apply("ReduceSum", x).item() == 2**62 + 4
    assert apply("ReduceMax", x).item() == 2**62 + 3
    assert apply("ArgMax", x).item() == 2
    assert apply("ReduceMin", np.uint64([2**63, 1])).item() == 1


@pytest.mark.parametrize(
    ("op", "dtype", "expected"),
    [
        ("ReduceSum", np.float32, 0),
        ("ReduceL2", np.float16, 0),
        ("ReduceProd", np.int32, 1),
        ("ReduceMax", np.float32, -np.inf),
        ("ReduceMin", np.float64, np.inf),
        ("ReduceMax", np.int8, -128),
        ("ReduceMin", np.uint32, 2**32 - 1),
        ("ReduceMin", np.int64, 2**63 - 1),
        ("ReduceMax", bool, False),
        ("ReduceMin", bool, True),
        ("ReduceLogSumExp", np.float32, -np.inf),
    ],
)
def test_empty_sets(op, dtype, expected):
    x = np.zeros((2, 0, 3), dtype)
    assert_close(apply(op, x, np.int64([1])), np.full((2, 1, 3), expected, dtype))
    assert_close(apply(op, x, keepdims=0), np.array(expected, dtype))
    assert apply(op, x, np.int64([0])).shape == (1, 0, 3)


def test_log_sum_exp_at_the_ends_of_the_range():
    x = np.float32([[1000, 1000], [-1000, -np.inf], [-np.inf, -np.inf], [np.inf, 0]])
    expected = np.logaddexp(x[:, :1], x[:, 1:])
    assert_close(apply("ReduceLogSumExp", x, np.int64([1])), expected, 1e-7)


@pytest.mark.parametrize("opset", [11, 17, 18, 27])
@pytest.mark.parametrize("op", ["ReduceLogSum", "ReduceLogSumExp"])
def test_logarithms_of_integers_before_opset_28(op, opset):
    x = np.int32([[1, 20, 30], [4, 5, 6]])
    model, feeds = single_node(op, [x], opset=opset)
    simplified = plait.load(model.SerializeToString()).simplify().to_bytes()
    for got in (run_plait(model, feeds), run_ort(simplified, feeds)):
        assert_close(got, [REDUCTIONS[op](x, keepdims=True).astype(np.int32)])


@pytest.mark.parametrize("seed", range(60))
def test_extremes_with_ties_and_nan(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(-20, 1, random_shape(rng, 1)).astype(rng.choice(["f4", "f4", "f8", "i1"]))
    if x.dtype.kind == "f":
        x[rng.random(x.shape) < 0.005] = np.nan
    axis = int(rng.integers(-x.ndim, x.ndim))
    for name, find, fold in [("Max", np.argmax, np.max), ("Min", np.argmin, np.min)]:
        assert_close(apply("Arg" + name, x, axis=axis, keepdims=0), find(x, axis))
        last = x.shape[axis] - 1 - find(np.flip(x, axis), axis, keepdims=True)
        assert_close(apply("Arg" + name, x, axis=axis, select_last_index=1), last)
        assert_close(apply("Reduce" + name, x, np.int64([axis])), fold(x, axis, keepdims=True), 0)


@pytest.mark.parametrize("seed", range(40))
def test_running_totals(seed):
    rng = np.random.default_rng(seed)
    x = rng.choice([-1, 1], random_shape(rng, 1)).astype(rng.choice(["f4", "f8", "i4", "i8"]))
    axis = np.int64(rng.integers(-x.ndim, x.ndim))
    attrs = {"exclusive": seed % 2, "reverse": seed // 2 % 2}
    assert_same_as_oracles(*single_node("CumSum", [x, axis], **attrs), 0)
    assert_same_as_oracles(*single_node("CumProd", [x, axis], opset=26, **attrs), 0)


@pytest.mark.parametrize("seed", range(20))
def test_log_cum_sum_exp(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(0, 10 ** (seed % 4), random_shape(rng, 1)).astype(rng.choice(["f2", "f4", "f8"]))
    axis = int(rng.integers(-x.ndim, x.ndim))
    expected = np.logaddexp.accumulate(x.astype(np.float64), axis).astype(x.dtype)
    got = apply("LogCumSumExp", x, opset=29, threads=2, axis=axis)
    assert_close(got, expected, 4 * np.finfo(x.dtype).eps)


def test_log_cum_sum_exp_of_special_numbers():
    inf, nan = np.inf, np.nan
    x = np.float32([[-inf, -inf, 1, -inf], [0, inf, inf, -inf], [inf, nan, inf, 0]])
    expected = [[-inf, -inf, 1, 1], [0, inf, inf, inf], [inf, nan, nan, nan]]
    assert_close(apply("LogCumSumExp", x, opset=29, axis=1), np.float32(expected), 0)


@pytest.mark.parametrize(
    ("op", "shape", "more", "message"),
    [
        ("ReduceSum", (2, 3), [np.int64([2])], "axis 2"),
        ("ReduceSum", (2, 3), [np.int64([1, -1])], "twice|repeated|more than once"),
        ("ArgMax", (0, 3), [], "axis 0 is empty"),
        ("CumSum", (2, 3), [np.int64(-3)], "axis -3"),
        ("LogCumSumExp", (), [], "axis 0"),
    ],
)
def test_refusals(op, shape, more, message):
    with pytest.raises(plait.Error, match=message):
        apply(op, np.ones(shape, "f"), *more, opset=29)
