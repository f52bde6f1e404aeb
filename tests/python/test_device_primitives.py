"""Each primitive of a device against the CPU's plain path, on ragged and empty shapes.

The sizes are chosen for a device of two compute units, on which they reach every tile and every way
of cutting the work. test_oclgrind.py runs all of this again, so they are as small as that allows.
"""

import ml_dtypes
import numpy as np
import plait
import pytest
from onnx import TensorProto, helper
from support import assert_close, parse, run_plait, single_node
from support.arrays import normal
from support.devices import DEVICE, DRIVER, counting, device_session, operators_on

pytestmark = pytest.mark.usefixtures("quiet_numpy")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def conform(model, feeds, step, tolerance=2e-5):
    """One session computes all on the device, by `step` among others, for each of the feeds."""
    session = device_session(model)
    assert step in operators_on(session, DRIVER)
    assert not operators_on(session, "cpu")
    for feed in feeds:
        assert_close(session.run(None, feed), run_plait(model, feed, optimize=False), tolerance)


def conform_node(op, cases, step=None, tolerance=2e-5, **options):
    """The same for one node with open sizes. Each case lists its inputs."""
    made = [single_node(op, inputs, symbolic=True, **options) for inputs in cases]
    conform(made[0][0], [feeds for _, feeds in made], step or op, tolerance)


def conform_gradient(rng, model, feeds, step, tolerance=1e-4):
    """The gradient of the output y, for all inputs of floats."""
    wrt = [name for name, x in feeds[0].items() if x.dtype == np.float32]
    gradient = plait.load(model).grad(wrt=wrt).to_bytes()
    seeds = [normal(rng, *run_plait(model, feed, optimize=False)[0].shape) for feed in feeds]
    seeded = [feed | {"y_grad": seed} for feed, seed in zip(feeds, seeds, strict=True)]
    conform(gradient, seeded, step, tolerance)


def integers(rng, low, high, *shape, dtype=np.int64):
    return rng.integers(low, high, shape).astype(dtype)


# map

SPECIALS = np.float32([0, -0.0, 1, -1, 0.5, 2.5, -3, 40, -90, 1e-20, np.inf, -np.inf, np.nan])
OF_ONE_FLOAT = [
    "Abs", "Neg", "Sign", "Floor", "Ceil", "Round", "Reciprocal", "Sqrt", "Exp", "Log", "Erf",
    "Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh", "Tanh",
    "Sigmoid", "Relu", "LeakyRelu", "ThresholdedRelu", "HardSigmoid", "HardSwish", "Mish",
    "Softplus", "Softsign", "Elu", "Selu", "Celu", "Shrink", "Gelu", "IsNaN", "IsInf",
]  # fmt: skip
OF_TWO_NUMBERS = [
    "Add", "Sub", "Mul", "Div", "Pow", "Min", "Max", "PRelu", "Equal", "Less", "LessOrEqual",
    "Greater",
]  # fmt: skip


def one_per_row(calls, dtype):
    """A model whose row i is call i on x and y. A chain of choices makes a few programs of all."""
    number = getattr(TensorProto, dtype.upper())
    nodes = [
        f"""f{i} = {call} c{i} = Cast<to = {number}>(f{i}) is{i} = Equal(row{i}, one)
            row{i + 1} = Sub(row{i}, one) z{i + 1} = Where(is{i}, c{i}, z{i})"""
        for i, call in enumerate(calls)
    ]
    return parse(
        f"""g ({dtype}[r, n, n] x, {dtype}[r, n, n] y, int64[r, n, n] row0) => (z{len(calls)}) {{
            z0 = Identity(x) {" ".join(nodes)}
        }}""",
        constants={"one": np.int64(1)},
    )


def conform_functions(calls, dtype, values, **tolerances):
    model = one_per_row(calls, dtype)
    arrays = np.broadcast_arrays(
        values[:, None], values, np.arange(len(calls)).reshape(-1, 1, 1) + 1
    )
    feed = dict(zip(["x", "y", "row0"], arrays, strict=True))
    session = device_session(model)
    assert not operators_on(session, "cpu")
    (got,), (expected,) = session.run(None, feed), run_plait(model, feed, optimize=False)
    for call, own, wanted in zip(calls, got, expected, strict=True):
        if tolerances:
            np.testing.assert_allclose(own, wanted, err_msg=call, **tolerances)
        else:
            np.testing.assert_array_equal(own, wanted, err_msg=call)


def test_functions_of_floats():
    """Near 0, the CPU's Gelu is as exact as `atol`."""
    calls = [f"{name}(x)" for name in OF_ONE_FLOAT] + [f"{name}(x, y)" for name in OF_TWO_NUMBERS]
    conform_functions([*calls, "Mod<fmod = 1>(x, y)"], "float", SPECIALS, rtol=1e-5, atol=1e-7)


def test_tanh_reaches_its_limits():
    """Or a gradient would not vanish there."""
    session = device_session(parse("g (float[n] x) => (y) { y = Tanh(x) }"))
    assert session.run(None, {"x": np.float32([11, -50, np.inf])})[0].tolist() == [1, -1, 1]


@pytest.mark.parametrize("dtype", ["int32", "uint64"])
def test_functions_of_integers(dtype):
    limits = np.iinfo(dtype)
    values = np.array([0, 1, 2, 7, 64, limits.max, limits.min, limits.max - 2], dtype)
    names = [*OF_TWO_NUMBERS, "Mod", "BitwiseAnd", "BitwiseXor"]
    if dtype == "uint64":
        names.remove("Pow")
        names += [f'BitShift<direction = "{way}">' for way in ("LEFT", "RIGHT")]
    else:
        values = np.concatenate([values, -values[1:4]])
    calls = [*(f"{name}(x, y)" for name in names), "Abs(x)", "Sign(x)", "BitwiseNot(x)"]
    conform_functions(calls, dtype, values)


def test_casts():
    types = ["FLOAT16", "BFLOAT16", "DOUBLE", "INT8", "UINT16", "INT64", "UINT64", "BOOL"]
    numbers = [getattr(TensorProto, name) for name in types]
    nodes = " ".join(f"t{to} = Cast<to = {to}>(y) z{to} = Cast<to = 1>(t{to})" for to in numbers)
    outputs = ", ".join(f"t{to}, z{to}" for to in numbers)
    model = parse(f"g (float[n] x) => ({outputs}) {{ y = Neg(x) {nodes} }}")
    values = np.concatenate([SPECIALS, np.float32([300.7, -65520, 1e19, -1e19, 6e-8, 1.00391])])
    conform(model, [{"x": values}], "Elementwise", 0)


def test_broadcasts_of_more_axes_than_a_walk_has(rng):
    shapes = [([2, 1, 3, 1, 2, 1, 2, 1], [1, 2, 1, 2, 1, 2, 1, 3]), ([1] * 7 + [1031], [1] * 8)]
    shapes.append(([1, 0, *[1] * 6], [1] * 8))
    conform_node("Add", [[normal(rng, *a), normal(rng, *b)] for a, b in shapes])


# copy


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.int64])
def test_copies(rng, dtype):
    name = TensorProto.DataType.Name(helper.np_dtype_to_tensor_dtype(np.dtype(dtype))).lower()
    model = parse(
        f"""g ({name}[a, b, c] x) => (y, z) {{
            turned = Transpose<perm = [2, 0, 1]>(x)
            y = Concat<axis = 1>(turned, turned)
            back = Slice(x, last, before, last, last)
            z = Tile(back, repeats)
        }}""",
        constants={"last": [-1], "before": [-1000], "repeats": [1, 2, 1]},
    )
    shapes = [(2, 19, 35), (1, 1, 1), (3, 0, 2), (5, 2, 3)]
    conform(
        model, [{"x": integers(rng, 0, 200, *shape, dtype=dtype)} for shape in shapes], "Concat"
    )


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
def test_pads(rng, mode):
    cases = [[normal(rng, *shape), [2, -1, 1, 5], np.float32(7)] for shape in [(3, 5), (4, 37)]]
    conform_node("Pad", cases, constant=[1, 2], mode=mode)


def test_a_reshape_with_a_target_from_the_run_is_a_view(rng):
    model = parse(
        "g (float[n, 6] x, int64[2] to) => (y) { r = Relu(x) v = Reshape(r, to) y = Neg(v) }"
    )
    feeds = [{"x": normal(rng, 4, 6), "to": np.int64(to)} for to in ([3, 8], [-1, 2])]
    conform(model, feeds, "Neg")
    assert "Reshape" in operators_on(device_session(model), "none")


# reduce

FOLDED_SHAPES = [(3, 5, 7), (1, 1, 9001), (1, 700, 3), (40, 2, 1), (2, 0, 3), (0, 2, 3)]


@pytest.mark.parametrize("axes", [[2], [1], [0, 2]], ids=str)
@pytest.mark.parametrize("op", ["ReduceMean", "ReduceMax", "ReduceL1"])
def test_folds(rng, op, axes):
    conform_node(op, [[normal(rng, *shape), axes] for shape in FOLDED_SHAPES], constant=[1])


@pytest.mark.parametrize("op", ["ReduceProd", "ReduceMin", "ReduceSumSquare"])
def test_folds_of_integers(rng, op):
    cases = [[integers(rng, -3, 4, *shape), [1]] for shape in [(3, 19, 2), (2, 0, 1)]]
    conform_node(op, cases, constant=[1])


@pytest.mark.parametrize("last", [0, 1])
def test_positions_of_extremes(rng, last):
    cases = [[integers(rng, 0, 4, *shape, dtype=np.float32)] for shape in [(3, 90, 1), (1, 5, 37)]]
    cases[0][0][1, [5, 60]] = np.nan
    conform_node("ArgMax", cases, axis=1, select_last_index=last)


@pytest.mark.parametrize(("exclusive", "reverse"), [(0, 0), (1, 1)])
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_scans(rng, dtype, exclusive, reverse):
    shapes = [(2, 301, 1), (1, 9, 35), (1, 0, 1)]
    cases = [[integers(rng, -9, 9, *shape, dtype=dtype), 1] for shape in shapes]
    conform_node("CumSum", cases, constant=[1], exclusive=exclusive, reverse=reverse)


@pytest.mark.parametrize("largest", [0, 1])
def test_rankings(rng, largest):
    cases = [
        [integers(rng, 0, 9, *shape, dtype=np.float32), [3]] for shape in [(2, 70, 1), (1, 3, 5)]
    ]
    cases[0][0][0, 7] = np.nan
    conform_node("TopK", cases, constant=[1], outputs=2, axis=1, largest=largest)


# row


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax"])
def test_softmax(rng, op):
    cases = [
        [9 * normal(rng, *shape)] for shape in [(3, 37, 1), (1, 1100, 1), (2, 5, 35), (0, 2, 1)]
    ]
    cases[0][0][0, :9], cases[0][0][1] = -np.inf, -np.inf
    conform_node(op, cases, axis=1)


def norm_feeds(rng):
    return [
        {"x": 5 + normal(rng, rows, width), "scale": normal(rng, width), "bias": normal(rng, width)}
        for rows, width in [(9, 37), (1, 1030), (0, 4)]
    ]


NORM_INPUTS = "float[n, c] x, float[c] scale, float[c] bias"


def test_layer_norm(rng):
    model = parse(
        f"g ({NORM_INPUTS}) => (y, m, r) {{ y, m, r = LayerNormalization(x, scale, bias) }}"
    )
    conform(model, norm_feeds(rng), "LayerNormalization")


@pytest.mark.parametrize(
    "call", ["LayerNormalization(x, scale, bias)", "RMSNormalization(x, scale)"]
)
def test_norm_gradient(rng, call):
    model = parse(f"g ({NORM_INPUTS}) => (float[n, c] y) {{ y = {call} }}", opset=23)
    conform_gradient(rng, model, norm_feeds(rng), "NormGradient")


IMAGE_NORMS = {
    "group": "n = GroupNormalization<num_groups = 2>(c, scale, bias) y = Relu(n)",
    "batch": """n, m, v = BatchNormalization<training_mode = 1>(c, scale, bias, zeros, zeros)
                y = HardSwish(n)""",
}


@pytest.mark.parametrize("kind", IMAGE_NORMS)
def test_image_norms(rng, kind):
    model = parse(
        f"""g (float[b, 6, h, w] x, float[6] scale, float[6] bias) => (float[b, 6, h, w] y) {{
            c = MaxPool<kernel_shape = [1, 1]>(x) {IMAGE_NORMS[kind]}
        }}""",
        constants={"zeros": np.zeros(6, np.float32)},
    )
    feeds = [
        {"x": 3 + normal(rng, b, 6, h, w), "scale": normal(rng, 6), "bias": normal(rng, 6)}
        for b, h, w in [(3, 2, 5), (1, 33, 35)]
    ]
    conform(model, feeds, "ImageNorm" if kind == "group" else "ImageBatchNorm", 1e-4)
    conform_gradient(rng, model, feeds, "ImageNormGradient")


# gemm

# Rows, depth and columns: small tiles, spans, few rows, vectors and none, and nothing.
PRODUCT_SIZES = [(67, 19, 5), (8, 100, 68), (3, 1030, 19), (1, 8, 68), (5, 0, 3), (0, 4, 4)]


@pytest.mark.parametrize("turned", ["", "a", "b", "ab"])
def test_products(rng, turned):
    lines = [f"{x}2 = Transpose({x})" if x in turned else f"{x}2 = Identity({x})" for x in "ab"]
    model = parse(
        f"g (float[?, ?] a, float[?, ?] b) => (y) {{ {' '.join(lines)} y = MatMul(a2, b2) }}"
    )
    pairs = [{"a": normal(rng, m, k), "b": normal(rng, k, n)} for m, k, n in PRODUCT_SIZES]
    feeds = [{x: pair[x].T.copy() if x in turned else pair[x] for x in pair} for pair in pairs]
    conform(model, feeds, "MatMul")


def test_large_tiles(rng):
    conform_node("MatMul", [[normal(rng, 251, 12), normal(rng, 12, 244)]])


def test_stacks_of_products(rng):
    shapes = [([2, 1, 2, 5, 3], [1, 2, 1, 3, 4]), ([1, 2, 3, 2, 3], [1, 1, 1, 3, 2])]
    conform_node("MatMul", [[normal(rng, *a), normal(rng, *b)] for a, b in shapes])


def test_an_epilogue(rng):
    constants = {"w": normal(rng, 100, 9), "bias": normal(rng, 9), "factor": normal(rng, 9)}
    model = parse(
        """g (float[n, 100] x, float[n, 9] residual, float[n, 9] skip) => (y) {
            p = MatMul(x, w) b = Add(p, bias) r = Add(b, residual)
            a = Gelu(r) f = Mul(a, factor) y = Add(f, skip)
        }""",
        constants=constants,
    )
    feeds = [
        {"x": normal(rng, n, 100), "residual": normal(rng, n, 9), "skip": normal(rng, n, 9)}
        for n in (2, 7)
    ]
    conform(model, feeds, "Linear")
    assert len(operators_on(device_session(model), DRIVER)) == 1


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_weights_of_16_bits(rng, dtype):
    cases = [[normal(rng, 5, k).astype(dtype), normal(rng, k, 8).astype(dtype)] for k in (12, 7)]
    conform_node("MatMul", cases, tolerance=1e-2)


@pytest.mark.parametrize(("bits", "zeros"), [(4, False), (4, True), (8, True)])
def test_coded_weights(rng, bits, zeros):
    k, n, block, blocks = 42, 19, 16, 3
    constants = {
        "codes": integers(rng, 0, 256, n, blocks, block * bits // 8, dtype=np.uint8),
        "scales": normal(rng, n * blocks) / 2**bits,
        "zeros": integers(rng, 0, 256, n * -(-blocks * bits // 8), dtype=np.uint8),
    }
    model = parse(
        f"""g (float[m, {k}] x) => (float[m, {n}] y) {{
            y = com.microsoft.MatMulNBits<K = {k}, N = {n}, bits = {bits}, block_size = {block}>(
                x, codes, scales{", zeros" * zeros})
        }}""",
        constants=constants,
    )
    feeds = [{"x": normal(rng, m, k)} for m in (1, 6)]
    conform(model, feeds, "MatMulNBits")
    loaded = plait.load(model)
    for feed in feeds:
        seeded = feed | {"y_grad": normal(rng, len(feed["x"]), n)}
        assert_close(loaded.gradients(seeded, device=DEVICE), loaded.gradients(seeded), 2e-5)


# conv

# The weights' shape, the attributes, and the images' spatial sizes.
CONVOLUTIONS = {
    "picture": ((5, 3, 3, 3), "strides = [2, 2], pads = [1, 0, 1, 2]", [(9, 8), (2, 1)]),
    "vectors": ((4, 12, 3, 3), "dilations = [2, 1], pads = [2, 1, 2, 1]", [(3, 4)]),
    "groups": ((18, 2, 2), "group = 2, strides = [3]", [(11,)]),
    "volume": ((3, 2, 2, 1, 2), "pads = [1, 0, 0, 0, 0, 1]", [(2, 2, 3)]),
    "depthwise": ((5, 1, 3, 3), "group = 5, strides = [2, 1], pads = [1, 1, 1, 1]", [(7, 40)]),
    "narrow": ((6, 2, 2, 2), "group = 2, dilations = [2, 1]", [(4, 3)]),
}


@pytest.mark.parametrize("kind", CONVOLUTIONS)
def test_convolutions(rng, kind):
    shape, attributes, sizes = CONVOLUTIONS[kind]
    groups = int(attributes[len("group = ")]) if attributes.startswith("group") else 1
    channels, axes = shape[1] * groups, ", ".join("hwd"[: len(shape) - 2])
    head = f"g (float[n, {channels}, {axes}] x, float{list(shape)} k) => (y)"
    model = parse(f"{head} {{ y = Conv<{attributes}>(x, k) }}")
    feeds = [{"x": normal(rng, 2, channels, *size), "k": normal(rng, *shape)} for size in sizes]
    feeds.append(feeds[0] | {"x": feeds[0]["x"][:0]})
    conform(model, feeds, "ImageConv")
    conform_gradient(rng, model, feeds, "WeightGradient")


def test_a_transposed_convolution_with_an_epilogue(rng):
    model = parse(
        """g (float[n, 3, h, w] x, float[n, 2, ?, ?] residual) => (y) {
            c = ConvTranspose<strides = [2, 3], dilations = [2, 1], pads = [1, 0, 0, 1]>(x, k, bias)
            y = Add(c, residual)
        }""",
        constants={"k": normal(rng, 3, 2, 2, 4), "bias": normal(rng, 2)},
    )
    conform(
        model, [{"x": normal(rng, 1, 3, 3, 2), "residual": normal(rng, 1, 2, 6, 6)}], "ImageConv"
    )


POOLS = ["MaxPool<", "AveragePool<", "AveragePool<count_include_pad = 1, "]


@pytest.mark.parametrize("call", POOLS)
def test_pools(rng, call):
    window = "kernel_shape = [3, 2], strides = [2, 1], pads = [1, 0, 1, 1], ceil_mode = 1"
    model = parse(f"g (float[n, 3, h, w] x) => (y) {{ y = {call}{window}>(x) }}")
    feeds = [{"x": integers(rng, 0, 5, n, 3, 6, 5, dtype=np.float32)} for n in (3, 0)]
    conform(model, feeds, "ImagePool")
    if call == POOLS[0]:
        conform_gradient(rng, model, feeds, "MaxPoolGradient")


# recurrent


@pytest.mark.parametrize(("op", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_recurrent_layers(rng, op, gates):
    size, linear = 37, ", linear_before_reset = 1" * (op == "GRU")
    shapes = {"w": (2, gates * size, 3), "r": (2, gates * size, size), "b": (2, 2 * gates * size)}
    model = parse(
        f"""g (float[t, n, 3] x, int32[n] lengths) => (float[t, 2, n, {size}] y, last) {{
            y, last = {op}<hidden_size = {size}, direction = "bidirectional"{linear}>(
                x, w, r, b, lengths)
        }}""",
        constants={name: normal(rng, *shape) / 6 for name, shape in shapes.items()},
    )
    feeds = [
        {"x": normal(rng, 3, len(each), 3), "lengths": np.int32(each)} for each in ([3, 1], [])
    ]
    conform(model, feeds, f"{op}Steps")
    loaded, seeded = plait.load(model), feeds[0] | {"y_grad": normal(rng, 3, 2, 2, size)}
    got, expected = (
        loaded.gradients(seeded, wrt_weights=True, device=each) for each in (DEVICE, "cpu")
    )
    assert_close(got, expected, 1e-4)


@pytest.mark.devices
def test_a_recurrent_layer_whose_steps_take_a_product(rng):
    shapes = {"w": (1, 1024, 3), "r": (1, 1024, 256)}
    model = parse(
        "g (float[t, n, 3] x) => (y) { y = LSTM<hidden_size = 256>(x, w, r) }",
        constants={name: normal(rng, *shape) / 16 for name, shape in shapes.items()},
    )
    conform(model, [{"x": normal(rng, 3, 17, 3)}], "LSTMSteps")


def test_quantizing(rng):
    model = parse(
        """g (float[n, 3, m] x) => (q, y) {
            q = QuantizeLinear(x, scales, zeros) y = DequantizeLinear(q, scales, zeros)
        }""",
        constants={"scales": np.float32([0.5, 0.01, 2]), "zeros": np.int8([3, -9, 0])},
    )
    x = np.round(40 * normal(rng, 2, 3, 45)) / 4
    conform(model, [{"x": x}, {"x": x[:0]}], "QuantizeLinear", 0)


# attention


def attention_model(size, terms="", attributes="", key_heads=1):
    return parse(
        f"""g (float[b, 2, n, {size}] q, float[b, {key_heads}, m, {size}] k,
               float[b, {key_heads}, m, {size}] v {terms and f", {terms}[n, m] mask"})
            => (float[b, 2, n, {size}] y) {{
            y = Attention{attributes}(q, k, v {terms and ", mask"})
        }}""",
        opset=23,
    )


def attention_feed(rng, size, queries, keys, key_heads=1, batch=1):
    return {
        "q": normal(rng, batch, 2, queries, size),
        "k": normal(rng, batch, key_heads, keys, size),
        "v": normal(rng, batch, key_heads, keys, size),
    }


def test_attention(rng):
    """Low tiles, tall ones, spans of keys, and none."""
    sizes = [(17, 70), (35, 9), (1, 520), (2, 0), (0, 3)]
    conform(attention_model(5), [attention_feed(rng, 5, *each) for each in sizes], "Attention")


def test_causal_attention_with_wide_heads(rng):
    model = attention_model(66, attributes="<is_causal = 1>")
    conform(model, [attention_feed(rng, 66, 3, 3)], "Attention")


@pytest.mark.parametrize("terms", ["float", "bool"])
def test_attention_with_a_mask(rng, terms):
    model = attention_model(4, terms, "<softcap = 2.0>", key_heads=2)
    mask = normal(rng, 5, 6) if terms == "float" else rng.random((5, 6)) < 0.6
    feeds = [attention_feed(rng, 4, 5, 6, key_heads=2, batch=2) | {"mask": mask}]
    conform(model, feeds, "Attention")


def test_attention_gradient(rng):
    model = attention_model(5, "float", "<is_causal = 1>", key_heads=2)
    feeds = [attention_feed(rng, 5, n, m, 2) | {"mask": normal(rng, n, m)} for n, m in [(66, 65)]]
    conform_gradient(rng, model, feeds, "AttentionGradient")


# index


def test_gathers(rng):
    data = normal(rng, 3, 7, 5)
    picks = [integers(rng, -7, 7, *shape, dtype=np.int32) for shape in [(2, 13), (0, 2)]]
    conform_node("Gather", [[data, each] for each in picks], axis=1)
    conform_node("GatherElements", [[data, integers(rng, -7, 7, 2, 30, 5)]], axis=1)
    model, feeds = single_node("GatherND", [data, integers(rng, -5, 5, 3, 4, 2)], batch_dims=1)
    conform(model, [feeds], "GatherND")


@pytest.mark.parametrize("reduction", ["none", "add", "max"])
def test_scatters(rng, reduction):
    data = normal(rng, 9, 5)
    cases = [[data, integers(rng, -9, 9, n, 3), normal(rng, n, 3)] for n in (70, 0)]
    conform_node("ScatterElements", cases, reduction=reduction)
    inputs = [data, integers(rng, -9, 9, 4, 10, 1), normal(rng, 4, 10, 5)]
    model, feeds = single_node("ScatterND", inputs, reduction=reduction)
    conform(model, [feeds], "ScatterND")


@pytest.mark.parametrize("index", [7, -8, 2**40])
def test_an_index_out_of_range_is_an_error_of_that_run_alone(rng, index):
    model = parse(
        """g (float[7, 3] x, int64[n] i) => (y) { [pick] p = Gather(x, i) [after] y = Relu(p) }"""
    )
    session, x = device_session(model), normal(rng, 7, 3)
    message = rf"^node 'pick' \(Gather\): index {index} is out of range for an axis of size 7"
    with pytest.raises(plait.Error, match=message):
        session.run(None, {"x": x, "i": np.int64([0, index, 1])})
    assert_close(session.run(None, {"x": x, "i": np.int64([6])}), [np.maximum(x[6:], 0)])


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize(rng, mode):
    scales = np.float32([1, 1, 1.5, 0.6])
    cases = [[normal(rng, *shape), None, scales] for shape in [(1, 2, 5, 9), (0, 1, 2, 2)]]
    conform_node("Resize", cases, constant=[2], mode=mode)


def test_counting(rng):
    conform_node("Range", [[np.int64(a), np.int64(b), np.int64(-3)] for a, b in [(900, 2), (0, 1)]])
    conform_node("Range", [[np.float32(0.5), np.float32(30), np.float32(0.25)]])
    conform_node("Trilu", [[normal(rng, 2, 5, 7), -1]], constant=[1], upper=0)
    cases = [[integers(rng, -6, 6, 3, 4), 5, np.float32([2, 9])]]
    conform_node("OneHot", cases, constant=[1], axis=1)


# The decoder's and the trainer's own


@pytest.mark.parametrize("interleaved", [0, 1])
def test_heads_turn_into_a_cache(rng, interleaved):
    new, past = normal(rng, 2, 3, 24), [normal(rng, 2, 1, 4, 6) for _ in "kv"]
    lengths, tables = [np.int32([6, 4]), np.int32(7)], [normal(rng, 7, 2) for _ in "cs"]
    inputs = [new, None, None, *past, *lengths, *tables, *[None] * 5, *normal(rng, 2, 6)]
    options = {"num_heads": 2, "kv_num_heads": 1, "do_rotary": 1, "rotary_interleaved": interleaved}
    model, feeds = single_node(
        "GroupQueryAttention", inputs, domain="com.microsoft", outputs=3, **options
    )
    conform(model, [feeds], "GroupQueryAttention")


@pytest.mark.parametrize(
    "settings", [{}, {"optimizer": "sgd"}, {"optimizer": "sgd", "momentum": 0.5}], ids=str
)
def test_the_optimiser(rng, settings):
    start, grads = ({"w": normal(rng, 8203), "b": normal(rng, 1)} for _ in range(2))
    model = parse("g (float[n] x) => (y) { h = Mul(x, w)  y = Add(h, b) }", constants=start)
    trainers = [
        plait.Trainer(model, {"x": start["w"]}, loss="own", clip_norm=9, device=each, **settings)
        for each in (DEVICE, "cpu")
    ]
    for trainer in 2 * trainers:
        trainer.apply(grads)
    assert_close(*(trainer.weights for trainer in trainers), 1e-6)


def test_dropout_draws_what_the_cpu_draws():
    text = """g (float[n, 300] x) => (y) <float share = {0.25}, bool on = {1}> {
        h = Mul(x, w)  y = Dropout(h, share, on) }"""
    batch = {"x": np.ones((1, 300), np.float32)}
    model = parse(text, constants={"w": batch["x"]})
    there, here = (plait.Trainer(model, batch, loss="own", device=each) for each in (DEVICE, "cpu"))
    for _ in range(2):
        with counting(DEVICE) as moved:
            grads = there.gradients(batch)[0]
        assert_close(grads, here.gradients(batch)[0], 1e-7)
        assert moved["downloaded_bytes"] < 1.5 * batch["x"].nbytes
