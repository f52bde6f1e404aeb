"""Operators on rows that are long enough for their vector loops, and that leave those a tail."""

import numpy as np
import plait
import pytest
from support import assert_close, parse, run_ort, run_plait, run_reference, single_node

pytestmark = pytest.mark.usefixtures("any_isa", "quiet_numpy")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def apply(op, *inputs, **attrs):
    return run_plait(*single_node(op, inputs, **attrs), threads=2)


def assert_as_in_ort(op, *inputs, tolerance=0, **attrs):
    node = single_node(op, inputs, **attrs)
    assert_close(run_plait(*node, threads=2), run_ort(*node), tolerance)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_remainders_of_floats_are_exact(rng, dtype):
    limits = np.finfo(dtype)
    powers = rng.integers(limits.minexp - limits.nmant, limits.maxexp, 20_000)
    y = np.ldexp(rng.uniform(-1, 1, powers.shape), powers).astype(dtype)
    multiples = (y * np.round(np.exp2(rng.uniform(-2, 30, y.shape)))).astype(dtype)
    ends = np.array([0, -0.0, 1, -3, limits.max, limits.smallest_subnormal, np.inf, np.nan], dtype)
    near = [np.nextafter(multiples, multiples * factor) for factor in (0, 1, 2)]
    for a, b in [(near, y), (-multiples, rng.permutation(y)), (ends[:, None], ends)]:
        [got], expected = apply("Mod", a, b, fmod=1), np.fmod(a, b)
        np.testing.assert_array_equal(got, expected)
        np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(expected[got == 0]))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4"])
def test_quotients_next_to_whole_numbers(rng, dtype):
    most = np.iinfo(dtype).max
    y = np.exp2(rng.uniform(0, np.log2(most), 5001)).astype(np.int64)
    x = (most // y * y - rng.integers(0, 2, y.shape)).astype(dtype)
    assert_close(apply("Div", x, y.astype(dtype)), [(x // y).astype(dtype)])


def test_a_mean_of_long_rows_of_integers_does_not_wrap():
    x = np.full((2, 100), 2**31 - 1, np.int32)
    assert_close(apply("ReduceMean", x, [1]), [x[:, :1]])


@pytest.mark.parametrize("stray", [-0.9, 2.0**62, -(2.0**63), 2.0**63, -np.inf, np.nan])
def test_doubles_truncate(rng, stray):
    x = rng.normal(0, 1e12, 101)
    x[21] = stray
    expected = np.nan_to_num(x).astype(np.int64)
    expected[x >= 2.0**63], expected[x <= -(2.0**63)] = 2**63 - 1, -(2**63)
    assert_close(apply("Cast", x, to=7), [expected])


@pytest.mark.parametrize("axis", [0, 1])
def test_sums_and_products_of_doubles(rng, axis):
    x = rng.uniform(0.9, 1.1, (7, 601)) * rng.choice([-1, 1], (7, 601))
    for op in ("Sum", "L1", "L2", "Prod", "Min"):
        assert_as_in_ort("Reduce" + op, x, [axis], tolerance=1e-12)


def test_extremes_of_doubles_with_both_infinities(rng):
    x = rng.normal(size=(45, 45))
    x[:, 3], x[:, 11] = np.inf, -np.inf
    for rows in (x, np.where(np.eye(45), np.nan, x)):
        assert_close(apply("ReduceMax", rows, [1]), [rows.max(1, keepdims=True)], 0)
        assert_close(apply("ArgMin", rows, axis=1), [rows.argmin(1, keepdims=True)])


@pytest.mark.parametrize("dtype", ["f4", "f8", "i1", "i4", "u4", "i8", "u8"])
@pytest.mark.parametrize("largest", [0, 1])
def test_top_k(rng, dtype, largest):
    x = rng.integers(-100, 100, (4, 9001)).astype(dtype)
    x[1].sort()
    x[2] = x[1, ::-1]
    if x.dtype.kind == "f":
        x[0, [3, 5000]] = x[3, :99] = np.nan
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    order = np.argsort(-ranks if largest else ranks, kind="stable")[:, :70]
    got = apply("TopK", x, [70], outputs=2, largest=largest)
    assert_close(got, [np.take_along_axis(x, order, 1), order], 0)


@pytest.mark.parametrize("dtype", ["f4", "i1", "i8"])
@pytest.mark.parametrize("axis", [None, 0])
def test_unique(rng, dtype, axis):
    x = rng.choice(rng.normal(0, 1e12, 40).astype("i8").astype(dtype), (3000, 2))
    values, firsts, inverse, counts = np.unique(x, True, True, True, axis)
    expected = [values, firsts, inverse.ravel(), counts]
    assert_close(apply("Unique", x, outputs=4, axis=axis), expected, 0)


@pytest.mark.parametrize("dtype", [np.int16, np.int32, np.int64])
@pytest.mark.parametrize("bounds", [(-30000, 30000, 7), (2500, -3, -1)])
def test_ranges(dtype, bounds):
    assert_close(apply("Range", *map(dtype, bounds)), [np.arange(*bounds, dtype=dtype)])


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8"])
@pytest.mark.parametrize("block", [2, 3, 4, 5])
def test_blocks(rng, dtype, block):
    x = rng.integers(0, 250, (2, 2 * block**2, 3, 37)).astype(dtype)
    node = single_node("DepthToSpace", [x], blocksize=block)
    [expected] = run_reference(*node)
    assert_close(run_plait(*node), [expected], 0)
    assert_close(apply("SpaceToDepth", expected, blocksize=block), [x], 0)


@pytest.mark.parametrize(("strides", "count"), [([1, 1], 7 * 39), ([2, 2], 4 * 20)])
def test_col2im(rng, strides, count):
    x = rng.integers(-9, 9, (2, 3 * 6, count)).astype("f4")
    assert_as_in_ort("Col2Im", x, [6, 39], [2, 3], strides=strides, pads=[1] * 4)


SHARED_INDICES = """g ({type}[3,50] x, int64[70] places, {type}[3,70] updates) => (y) {{
    shape = Shape(updates)
    indices = Expand(places, shape)
    y = ScatterElements<axis = 1, reduction = "{how}">(x, indices, updates)
}}"""


@pytest.mark.parametrize(("name", "dtype"), [("float", "f4"), ("int32", "i4")])
@pytest.mark.parametrize("how", ["none", "add", "max"])
def test_scattering_stretches(rng, name, dtype, how):
    model = parse(SHARED_INDICES.format(type=name, how=how))
    x, updates = (rng.integers(-9, 9, (3, length)).astype(dtype) for length in (50, 70))
    feeds = {"x": x, "places": np.r_[5:42, -13:19, 7], "updates": updates}
    assert_close(run_plait(model, feeds), run_reference(model, feeds), 0)
    with pytest.raises(plait.Error, match="index 50 is out of range"):
        run_plait(model, feeds | {"places": np.r_[0:35, 20:55]})


@pytest.mark.parametrize("index_type", ["i4", "i8"])
def test_the_first_stray_index_is_named(rng, index_type):
    x = rng.normal(size=(300, 301)).astype("f4")
    indices = rng.integers(-301, 301, x.shape).astype(index_type)
    assert_close(
        apply("GatherElements", x, indices, axis=1), [np.take_along_axis(x, indices, 1)], 0
    )
    indices[[200, 299], 7] = -302, 301
    for op, more in [("GatherElements", []), ("ScatterElements", [x])]:
        with pytest.raises(plait.Error, match="index -302 is out of range"):
            apply(op, x, indices, *more, axis=1)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_sampling_many_channels(rng, mode):
    x, grid = rng.normal(size=(2, 21, 9, 11)), rng.uniform(-1.3, 1.3, (2, 23, 25, 2))
    assert_as_in_ort("GridSample", x.astype("f4"), grid.astype("f4"), mode=mode, tolerance=2e-5)


@pytest.mark.parametrize(("dtype", "length"), [("f4", 2), ("f4", 4), ("f8", 2), ("u1", 8)])
def test_short_rows_that_repeat(rng, dtype, length):
    x, y = (rng.integers(0, 99, (*shape, length)).astype(dtype) for shape in [(9, 1), (1, 301)])
    assert_close(apply("Add", x, y), [x + y], 0)


def test_batch_norm_of_doubles(rng):
    x, each = rng.normal(size=(2, 3, 5, 7)), rng.uniform(1, 2, (4, 3))
    assert_as_in_ort("BatchNormalization", x, *each, tolerance=1e-12)
