"""Rewrites keep a model's meaning, and leave its graph whole."""

import numpy as np
import plait
import pytest
from support import assert_close, assert_gives, assert_same_as_oracles, parse, run_plait
from support.command import run_command
from support.formulas import build
from support.plans import planned_operators


def convolve(x, w):
    """In float64, with the padding that keeps the size."""
    padded = np.pad(np.float64(x), [(0, 0), (0, 0), *[(k // 2, k // 2) for k in w.shape[2:]]])
    windows = np.lib.stride_tricks.sliding_window_view(padded, w.shape[2:], (2, 3))
    return np.einsum("nchwij,ocij->nohw", windows, np.float64(w), optimize=True)


# Float16


def test_a_cast_to_float16_rounds():
    model = parse(
        """g (float[3] x) => (bool[?] inf, bool[?] equal, float16[?] whole, float[?] lost) {
            narrow = Cast<to = 10>(x)
            inf = IsInf(narrow)
            equal = Equal(narrow, tenth)
            small = Min(narrow, ten)
            whole = Floor(small)
            doubled = Add(small, small)
            wide = Cast<to = 1>(doubled)
            lost = Sub(wide, x)
        }""",
        constants={"tenth": np.float16(0.1), "ten": np.float16(10)},
    )
    x = np.float32([70000, 0.1, 2.9999])
    lost = 2 * np.float32(np.float16([10, 0.1, 3])) - x
    expected = [x > 65504, np.array([False, True, False]), np.float16([10, 0, 3]), lost]
    assert_gives(model, {"x": x}, expected, 0)


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("IsInf(sum)", [True, False]),
        ("Greater(sum, a)", [True, False]),
        ("Cast<to = 6>(small)", [1025, 1025]),
        ("Floor(small)", [1025, 1025]),
    ],
)
def test_a_step_function_sees_float16_as_it_is_rounded(step, expected):
    model = parse(
        f"""g (float16[2] a, float16[2] b) => (y) {{
            sum = Add(a, b)
            lower = Min(a, limit)
            small = Add(lower, most)
            y = {step}
        }}""",
        constants={"limit": np.float16(1024), "most": np.float16(0.75)},
    )
    feeds = {"a": np.float16([60000, 2048]), "b": np.float16([60000, 0.5])}
    for optimize in (False, True):
        assert run_plait(model, feeds, optimize)[0].tolist() == expected


# Quantised biases

QUANTIZED_LAYERS = {
    "Conv": ((1, 1, 2, 2), (2, 1, 1, 1), "Int8Conv"),
    "Gemm<transB = 1>": ((4, 1), (2, 1), "QGemm"),
}


@pytest.mark.parametrize("layer", QUANTIZED_LAYERS)
@pytest.mark.parametrize(
    ("weight_scale", "bias", "bias_scale"),
    [
        (0.125, [12, -20], 0.0625),
        (1e-9, [12, -20], 0.5),  # In the sums' units it passes 32 bits.
        (1.0, [3, -5], 0.25),  # It is finer than those units.
        (2**-26, [2**31 - 9, -(2**31) + 9], 2**-27),  # With a sum it passes 32 bits.
    ],
)
def test_a_quantized_bias_keeps_its_value(layer, weight_scale, bias, bias_scale):
    x_shape, w_shape, fused = QUANTIZED_LAYERS[layer]
    x, w = np.uint8([3, 4, 7, 9]).reshape(x_shape), np.int8([5, -3]).reshape(w_shape)
    scales = {"w_scale": np.float32(weight_scale), "b_scale": np.float32(bias_scale)}
    model = parse(
        f"""g (uint8{list(x_shape)} x) => (y)
        <float half = {{0.5}}, float step = {{0.25}}, uint8 middle = {{128}}> {{
            image = DequantizeLinear(x, half)
            kernel = DequantizeLinear(w, w_scale)
            offset = DequantizeLinear(b, b_scale)
            real = {layer}(image, kernel, offset)
            y = QuantizeLinear(real, step, middle)
        }}""",
        constants={"w": w, "b": np.int32(bias), **scales},
    )
    real = np.outer(x * 0.5, w * weight_scale) + np.multiply(bias, bias_scale)
    codes = np.uint8(np.clip(np.rint(real / 0.25) + 128, 0, 255))
    assert_gives(model, {"x": x}, [codes.T.reshape(1, 2, 2, 2) if layer == "Conv" else codes], 1e-6)
    assert fused in planned_operators(model, {"x": x})


def test_a_deep_quantized_product_does_not_wrap():
    depth = 70000
    model = parse(
        f"""g (uint8[1,{depth}] x) => (y) <float one = {{1}}> {{
            a = DequantizeLinear(x, one)
            b = DequantizeLinear(w, one)
            y = MatMul(a, b)
        }}""",
        constants={"w": np.full((depth, 1), -128, np.int8)},
    )
    feeds = {"x": np.full((1, depth), 255, np.uint8)}
    assert_gives(model, feeds, [np.float32([[-128 * 255 * depth]])], 1e-3)


# Winograd's method

RNG = np.random.default_rng(0)
MIXED = np.float32(RNG.standard_normal((64, 64, 3, 3)))
HOLED = np.float32(RNG.uniform(1, 2, (1, 64, 48, 48)))
HOLED[:, :, 13:42, 9:30] = 0
HOLE = (..., slice(14, 41), slice(10, 29))


def convolution_then(rest, weights=MIXED):
    return parse(
        f"""g (float[1,64,48,48] x) => (y)
        <float zero = {{0}}, float tiny = {{1e-12}}, float half = {{0.5}}, int64[1] axis = {{1}}> {{
            c = Conv<pads = [1, 1, 1, 1]>(x, w)
            {rest}
        }}""",
        constants={"w": weights},
    )


@pytest.mark.parametrize(
    "rest",
    [
        "y = Greater(c, zero)",
        "y = Sign(c)",
        "y = Cast<to = 9>(c)",
        "r = Relu(c) y = Sqrt(r)",
        "a = Abs(c) y = Pow(a, half)",
        "s = Add(c, tiny) y = Div(tiny, s)",
        "s = Mul(c, c) t = ReduceSum(s, axis) y = Sqrt(t)",
        "p = MaxPool<kernel_shape = [1, 1]>(c) j = Concat<axis = 1>(p, x) y = Equal(j, zero)",
        "d = Conv<pads = [0, 0, 0, 0]>(c, w) y = Less(d, zero)",
    ],
)
def test_windows_of_zeros_stay_exact_where_noise_would_show(rest):
    model, inside = convolution_then(rest), (..., slice(14, 39), slice(10, 27))
    (got,), (plain,) = (run_plait(model, {"x": HOLED}, optimize) for optimize in (True, False))
    assert len(np.unique(plain[inside])) == 1
    np.testing.assert_array_equal(got[inside], plain[inside])


@pytest.mark.parametrize("weights", [np.abs(MIXED), -np.abs(MIXED), np.rint(MIXED)])
def test_blurs_and_stencils_keep_their_zeros(weights):
    (y,) = run_plait(convolution_then("y = Identity(c)", weights), {"x": HOLED})
    assert_close(y, np.float32(convolve(HOLED, weights)))
    assert not y[HOLE].any()


@pytest.mark.usefixtures("in_scratch_folder")
def test_winograd_has_a_switch():
    model = plait.load(convolution_then("y = Identity(c)"))
    (usual,) = plait.InferenceSession(model).run(None, {"x": HOLED})
    options = plait.SessionOptions(enable_winograd=False)
    (direct,) = plait.InferenceSession(model, options).run(None, {"x": HOLED})
    assert usual[HOLE].any() and not direct[HOLE].any()
    assert_close(direct, np.float32(convolve(HOLED, MIXED)))

    model.save("model.onnx")
    np.save("x.npy", HOLED)
    run_command("run", "model.onnx", "x.npy", "--no-winograd", "-o", "y.npy")
    assert_close(np.load("y.npy"), direct, 0)


# The graph's structure


@pytest.mark.parametrize("outputs", ["y, b, c", "a, y, c", "a, b, y"])
def test_a_split_with_unused_outputs(outputs):
    model = parse(
        f"""g (float[1,9,6,6] x) => (y) {{
            image = Conv(x, w)
            {outputs} = Split<axis = 1, num_outputs = 3>(image)
        }}""",
        constants={"w": MIXED[:9, :9, :1, :1]},
    )
    assert_same_as_oracles(model, {"x": HOLED[:, :9, :6, :6]})


@pytest.mark.parametrize(
    "inner",
    [
        """If(flag) <then_branch = b () => (float[2] q) <float[2] c = {1, 2}> {
                         d = Neg(c) q = Add(x, d) },
                     else_branch = e () => (float[2] r) { r = Abs(x) }>""",
        """Loop(one, flag, x) <body = b (int64 i, bool go, float[2] v) => (bool on, float[2] q)
               <float[2] c = {1, 2}> { on = Identity(go) d = Neg(c) q = Add(v, d) }>""",
    ],
    ids=["If", "Loop"],
)
def test_graphs_within_an_inlined_branch_keep_their_constants(inner):
    model = parse(f"""
        g (float[2] x, bool flag) => (float[2] y) <int64 one = {{1}}, int64 two = {{2}}> {{
            size = Size(x)
            known = Equal(size, two)
            y = If(known) <then_branch = a () => (float[2] p) {{ p = {inner} }},
                           else_branch = f () => (float[2] s) {{ s = Neg(x) }}>
        }}""")
    feeds = {"x": np.float32([10, 20]), "flag": np.array(True)}
    for each in (model, plait.load(model).simplify()):
        assert_gives(each, feeds, [np.float32([9, 18])], 1e-6)


@pytest.mark.parametrize(
    ("back", "reshapes"), [("[-1, 2, 6]", 0), ("[-1, 6, 2]", 2), ("[2, -1, 6]", 2)]
)
def test_a_reshape_that_undoes_another_is_dropped(back, reshapes):
    formulas = f"y = Softmax(Reshape(Reshape(Softmax(x), [-1, 6]), {back}))"
    model, feeds = build(formulas, {"x": ("S", 2, 6)})
    assert planned_operators(model, feeds)["Reshape"] == reshapes
    assert_same_as_oracles(model, feeds)
