"""Integer products and convolutions, and the fusions that lead to them."""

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
from support.plans import planned_operators

TYPES = [np.uint8, np.int8]


def codes(rng, dtype, *shape):
    """Mostly the extremes, which is where other kernels saturate."""
    info = np.iinfo(dtype)
    wide = rng.integers(info.min - 200, info.max + 200, shape)
    return np.asarray(np.clip(wide, info.min, info.max), dtype)


@pytest.mark.parametrize("seed", range(12))
def test_products_are_exact(any_isa, seed):
    rng = np.random.default_rng(seed)
    a_type, b_type = TYPES[seed % 2], TYPES[seed // 2 % 2]
    m, n, k = rng.integers(1, 110, 3)
    a = codes(rng, a_type, *[(m, k), (2, m, k), (2, 1, m, k)][seed % 3])
    b = codes(rng, b_type, *((3, k, n) if a.ndim == 4 else (k, n)))
    a_zero = codes(rng, a_type, *((m,) if a.ndim == 2 else ()))
    b_zero = codes(rng, b_type, *((3, 1, n) if b.ndim == 3 else (n,)))
    expected = (np.int32(a) - a_zero[..., None]) @ (np.int32(b) - b_zero)
    for constant in [(), (1, 3)]:
        model = single_node("MatMulInteger", [a, b, a_zero, b_zero], constant=constant)
        assert_close(run_plait(*model, threads=2), [expected])


@pytest.mark.parametrize("seed", range(16))
def test_convolutions_are_exact(any_isa, seed):
    rng = np.random.default_rng(seed)
    rank, group = 1 + seed % 3, int(rng.choice([1, 2, 19]))
    channels, filters = (1, 1) if group == 19 else (rng.choice([3, 8]), rng.choice([5, 70]))
    x = codes(rng, TYPES[seed % 2], 2, group * channels, *rng.integers(5, 9, rank))
    w = codes(rng, TYPES[seed // 2 % 2], group * filters, channels, *rng.integers(1, 4, rank))
    x_zero, w_zero = codes(rng, x.dtype), codes(rng, w.dtype, len(w))
    window = {
        "group": group,
        "strides": rng.integers(1, 3, rank).tolist(),
        "dilations": rng.integers(1, 3, rank).tolist(),
        "pads": rng.integers(0, 3, 2 * rank).tolist(),
    }
    # These sums are small enough to be exact in float32.
    centred = [np.float32(x) - x_zero, np.float32(w) - w_zero.reshape(-1, *[1] * (rank + 1))]
    (expected,) = run_ort(*single_node("Conv", centred, **window))
    for constant in [(), (1, 3)]:
        model = single_node("ConvInteger", [x, w, x_zero, w_zero], constant=constant, **window)
        assert_close(run_plait(*model, threads=2), [np.int32(expected)])


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int16])
@pytest.mark.parametrize(("axis", "block"), [(0, 0), (2, 0), (1, 2), (2, 8)])
def test_quantising_follows_the_reference(any_isa, dtype, axis, block):
    rng = np.random.default_rng(0)
    x = np.float32(rng.integers(-600, 600, (2, 5, 21)) / 4)  # Many ties.
    shape = list(x.shape) if block else [x.shape[axis]]
    if block:
        shape[axis] = -(-shape[axis] // block)
    parameters = [np.float32(rng.choice([0.5, 1, 2], shape)), dtype(rng.integers(0, 9, shape))]
    for op in ("QuantizeLinear", "DequantizeLinear"):
        model = single_node(op, [x, *parameters], axis=axis, block_size=block)
        assert_same_as_oracles(*model, 0, [run_reference])
        (x,) = run_reference(*model)


def conv(axis):
    return f"""w = DequantizeLinear<axis = {axis}>(wq, ws)
        bias = DequantizeLinear<axis = 0>(bq, bs)
        c = Conv<pads = [1, 1, 1, 1]>(a, w, bias)"""


def product(axis):
    return f"w = DequantizeLinear<axis = {axis}>(mq, ms)  c = MatMul(a, w)"


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    ("nodes", "coding", "step", "fuses"),
    [
        (conv(0), "c, t, z", "Int8Conv", True),
        (conv(0) + " r = Relu(c)", "r, t, low", "Int8Conv", True),
        (conv(0) + " r = Relu(c)", "r, t, z", "Int8Conv", True),
        (conv(1), "c, t, z", "Int8Conv", False),
        (product(1), "c, t, z", "QLinearMatMul", True),
        (product(0), "c, t, z", "QLinearMatMul", False),
        ("b = DequantizeLinear(x, t, low)  c = Add(a, b)", "c, t, z", "Lookup", True),
        ("b = DequantizeLinear(mq, t)  c = Add(a, b)", "c, t, z", "QuantizedAdd", True),
        ("c = Tanh(a)", "c, s, z", "Lookup", True),
        ("c = Mul(a, ms)", "c, s, z", "Lookup", False),
        (
            "c = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(a)",
            "c, s, z",
            "QuantizedPool",
            True,
        ),
        ("c = MaxPool<kernel_shape = [2, 2]>(a)", "c, t, z", "QuantizedPool", True),
    ],
)
def test_fusions_differ_only_by_rounding(nodes, coding, step, fuses, dtype):
    rng = np.random.default_rng(1)
    constants = {
        "s": np.float32(0.05),
        "t": np.float32(0.113),
        "z": dtype(7),
        "low": dtype(np.iinfo(dtype).min),
        "wq": codes(rng, np.int8, 4, 4, 3, 3),
        "ws": np.float32(rng.uniform(1, 2, 4) / 2000),
        "bq": np.int32([900, -700, 5, 0]),
        "mq": codes(rng, np.int8, 6, 6),
        "ms": np.float32(rng.uniform(1, 2, 6) / 500),
    }
    constants["bs"] = constants["ws"] * constants["s"]
    name = np.dtype(dtype).name
    text = f"""g ({name}[N,4,6,6] x) => ({name}[] y) {{
        a = DequantizeLinear(x, s, z)  {nodes}  y = QuantizeLinear({coding}) }}"""
    model, feeds = parse(text, constants=constants), {"x": codes(rng, dtype, 2, 4, 6, 6)}
    difference = run_plait(model, feeds)[0].astype(int) - run_ort(model, feeds)[0]
    assert np.abs(difference).max() <= 1 and np.mean(difference != 0) < 0.02
    assert (step in planned_operators(model, feeds)) == fuses


@pytest.mark.parametrize("rows", [1, 9])
@pytest.mark.parametrize(
    ("decode", "step"),
    [
        ("w = DequantizeLinear(signed, columns)", "CompressedMatMul"),
        ("w = DequantizeLinear<axis = 0>(signed, columns)", "CompressedMatMulTransposed"),
        ("v = DequantizeLinear<axis = 0>(signed, columns)  w = Transpose(v)", "CompressedMatMul"),
        (
            "w = DequantizeLinear<axis = 0, block_size = 32>(nibbles, blocks, zeros)",
            "CompressedMatMul",
        ),
    ],
)
def test_weights_stay_compressed(any_isa, decode, step, rows):
    rng = np.random.default_rng(2)
    constants = {
        "signed": codes(rng, np.int8, 133, 133),
        "columns": np.float32(rng.uniform(1, 2, 133)),
        "nibbles": rng.integers(-8, 8, (133, 133)).astype(ml_dtypes.int4),
        "blocks": np.float32(rng.uniform(1, 2, (5, 133))),
        "zeros": rng.integers(-8, 8, (5, 133)).astype(ml_dtypes.int4),
    }
    text = f"g (float[M,133] x) => (float[] y) {{ {decode} p = MatMul(x, w) y = Add(p, columns) }}"
    model = parse(text, constants=constants)
    feeds = {"x": np.float32(rng.standard_normal((rows, 133)))}
    assert_same_as_oracles(model, feeds)
    assert step in planned_operators(model, feeds)


def test_fake_quantisation_passes_gradients_unless_it_saturates():
    constants = {"s": np.float32([0.5, 1]), "z": np.int8([0, 100])}
    text = """g (float[N,2] x) => (float[N,2] y) {
        q = QuantizeLinear(x, s, z)  y = DequantizeLinear(q, s, z) }"""
    gradient = plait.load(parse(text, constants=constants)).grad().to_bytes()
    feeds = {"x": np.float32([[1.2, 1.2], [50, 50], [-90, -90]]), "y_grad": np.full((3, 2), 2, "f")}
    expected = np.float32([[[1, 1], [50, 27], [-64, -90]], [[2, 2], [2, 0], [0, 2]]])
    for run in (run_plait, run_ort):
        assert_close(run(gradient, feeds), list(expected))


def between_roundings(node):
    return parse(
        f"""g (float[1,1,1,2] x) => (y) <float step = {{0.5}}, uint8 zero = {{100}}> {{
            a = QuantizeLinear(x, step, zero)
            b = com.microsoft.{node}
            y = DequantizeLinear(b, step, zero)
        }}""",
        constants={"w": np.full((1, 1, 1, 1), 102, np.uint8)},
    )


def test_a_gradient_passes_through_an_integer_sum():
    model = between_roundings("QLinearAdd(a, step, zero, a, step, zero, step, zero)")
    feeds = {"x": np.float32([[[[1, 70]]]]), "y_grad": np.float32([[[[3, 3]]]])}
    # The second sum saturates.
    assert run_plait(plait.load(model).grad(), feeds)[1].ravel().tolist() == [6, 0]


def test_a_gradient_through_an_integer_convolution_is_refused():
    model = between_roundings("QLinearConv(a, step, zero, w, step, zero, step, zero)")
    with pytest.raises(plait.Error, match=r"QLinearConv.*rounded integers"):
        plait.load(model).grad()


@pytest.mark.parametrize("setting", ["", "-vnni", "-avx512"])
@pytest.mark.parametrize(("size", "groups"), [(7, 1), (30, 2), (60, 1), (30, 22)])
def test_threads_share_the_patches_of_a_convolution(monkeypatch, setting, size, groups):
    monkeypatch.setenv("PLAIT_ISA", setting)
    rng = np.random.default_rng(3)
    filters = 22 if groups == 22 else 140
    constants = {"w": codes(rng, np.int8, filters, 22 // groups, 3, 3), "zero": np.int8(-5)}
    text = f"""g (int8[1,22,H,H] x) => (int32[] y) {{
        y = ConvInteger<group = {groups}, pads = [1, 1, 1, 1]>(x, w, zero) }}"""
    model, feeds = parse(text, constants=constants), {"x": codes(rng, np.int8, 1, 22, size, size)}
    assert_close(run_plait(model, feeds, threads=3), run_ort(model, feeds))
