"""The channels-last fusions: each gives the plain path's result, and near misses do not fuse."""

import re

import numpy as np
import onnx
import plait
import pytest
from support import assert_same_as_plain, parse, run_plait
from support.plans import planned_operators

CHANNELS = 20
CONV = "Conv<pads = [1, 1, 1, 1]>"
DEPTHWISE = "Conv<group = 40, pads = [1, 1, 1, 1]>"
SHAPES = {
    "w": (20, 20, 3, 3),
    "w_by_4": (20, 5, 3, 3),
    "w_up": (20, 20, 4, 4),
    "w_expand": (40, 20, 1, 1),
    "w_depth": (40, 1, 3, 3),
    "w_depth5": (40, 1, 5, 5),
    "w_own": (20, 1, 3, 3),
    "w_project": (20, 40, 1, 1),
    "w_mix": (20, 20, 1, 1),
    "vector": (20,),
    "other_vector": (20,),
    "wide_vector": (40,),
    "four": (4,),
    "per_channel": (20, 1, 1),
    "per_column": (20,),
}
LITERALS = {
    "variance": np.linspace(0.5, 2, 20, dtype=np.float32),
    "infinite": np.full((20, 1, 1), np.inf, np.float32),
    "zero": np.float32(0),
    "six": np.float32(6),
    "spatial": [2, 3],
    "channel": [1],
    "rows": [2],
    "flat": [-1],
    "last": [-1],
    "before_first": [-(2**40)],
    "begin": [2],
    "end": [12],
    "border": [0, 0, 1, 2, 0, 0, 0, 1],
    "trim": [0, 0, -1, 0, 0, 0, 0, 1],
    "doubling": np.array([1, 1, 2, 2], np.float32),
    "into_groups": [0, 4, -1],
    "into_pairs": [0, 4, 5, -1],
}


def build(body, sizes=("N", "H", "W")):
    """A model of `body` on the image `x`, with those constants that it names."""
    rng = np.random.default_rng(0)
    known = {name: rng.normal(0, 0.3, shape).astype(np.float32) for name, shape in SHAPES.items()}
    named = set(re.findall(r"\w+", body))
    constants = {name: value for name, value in (known | LITERALS).items() if name in named}
    batch, height, width = sizes
    return parse(
        f"g (float[{batch}, 20, {height}, {width}] x) => (y) {{ {body} }}", constants=constants
    )


def image(batch=2, height=9, width=20):
    shape = (batch, CHANNELS, height, width)
    return {"x": np.random.default_rng(1).standard_normal(shape).astype(np.float32)}


def conv_then(rest):
    return f"c = {CONV}(x, w, vector) {rest}"


def between_convs(middle, weights="w"):
    return conv_then(f"{middle} y = Conv(m, {weights})")


NORM = "BatchNormalization(c, vector, other_vector, vector, variance)"
BOTTLENECK = (
    "e = Conv(x, w_expand, wide_vector) a = Clip(e, zero, six) d = {}(a, {}) "
    "n = BatchNormalization(d, wide_vector, wide_vector, wide_vector, squares) "
    "s = HardSwish(n) p = Conv(s, w_project, vector) {}"
).replace("e =", "squares = Exp(wide_vector) e =", 1)

# Each body, and the operators that are left to run, Transposes and shape arithmetic aside.
CASES = {
    "norm and relu": (conv_then(f"n = {NORM} y = Relu(n)"), "ImageConv"),
    "arithmetic": (
        conv_then(
            "a = Mul(per_channel, c) b = Sub(a, six) d = Div(b, per_channel) "
            "y = Add(d, per_channel)"
        ),
        "ImageConv",
    ),
    "residual": (conv_then("a = Add(x, c) y = Clip(a, zero, six)"), "ImageConv"),
    "own input as residual": (conv_then(f"d = {CONV}(c, w) y = Add(d, c)"), "ImageConv ImageConv"),
    "residual twice": (
        conv_then(f"d = {CONV}(x, w) a = Add(d, c) r = Relu(a) y = Add(r, c)"),
        "ImageConv ImageConv Add",
    ),
    "skip after silu": (conv_then("s = Sigmoid(c) a = Mul(c, s) y = Add(a, x)"), "ImageConv"),
    "grouped": ("c = Conv<group = 4, strides = [2, 1]>(x, w_by_4) y = Tanh(c)", "ImageConv"),
    "transposed": (
        f"c = ConvTranspose<strides = [2, 2], pads = [1, 1, 1, 1]>(x, w_up) n = {NORM} "
        "y = LeakyRelu(n)",
        "ImageConv",
    ),
    "zero padding": (f"p = Pad(x, border) y = {CONV}(p, w)", "ImageConv"),
    "other padding": (f"p = Pad(x, border, six) y = {CONV}(p, w)", "Pad ImageConv"),
    "negative padding": (f"p = Pad(x, trim) y = {CONV}(p, w)", "Pad ImageConv"),
    "padding of a max pool": (
        "p = Pad(x, border) y = MaxPool<kernel_shape = [2, 2]>(p)",
        "Pad ImagePool",
    ),
    "constant along columns": (conv_then("y = Mul(c, per_column)"), "ImageConv Mul"),
    "reversed subtraction": (conv_then("y = Sub(per_channel, c)"), "ImageConv Sub"),
    "infinite scale": (conv_then("y = Mul(c, infinite)"), "ImageConv Mul"),
    "scale after activation": (conv_then("r = Relu(c) y = Mul(r, per_channel)"), "ImageConv Mul"),
    "broadcast addend": (
        conv_then("g = GlobalMaxPool(x) y = Add(c, g)"),
        "ImageConv ReduceMax Add",
    ),
    "result used twice": (
        conv_then("r = Relu(c) y = Concat<axis = 1>(r, c)"),
        "ImageConv Relu Concat",
    ),
    "norm before its conv": (
        f"c = AveragePool<kernel_shape = [2, 2]>(x) n = {NORM} r = Relu(n) y = {CONV}(r, w)",
        "ImagePool MulAdd ImageConv",
    ),
    "instance norm": (
        conv_then("n = InstanceNormalization(c, vector, other_vector) y = Relu(n)"),
        "ImageConv ImageNorm",
    ),
    "exported group norm": (
        conv_then(
            "g = Reshape(c, into_groups) n = InstanceNormalization(g, four, four) s = Shape(c) "
            "r = Reshape(n, s) a = Mul(r, per_channel) b = Add(a, per_channel) y = Gelu(b)"
        ),
        "ImageConv ImageNorm",
    ),
    "squeeze and excite": (
        between_convs("g = GlobalAveragePool(c) e = Conv(g, w_mix) s = Sigmoid(e) m = Mul(c, s)"),
        "ImageConv ReduceMean ImageConv ImageConv",
    ),
    "excitation with an epilogue": (
        conv_then("g = GlobalMaxPool(c) m = Mul(g, c) d = Conv(m, w_mix) y = Add(d, c)"),
        "ImageConv ReduceMax ImageConv",
    ),
    "a factor for each row": (
        between_convs("g = ReduceMean(c, rows) m = Mul(c, g)"),
        "ImageConv ReduceMean Mul ImageConv",
    ),
    "mean without its axes": (
        conv_then("y = ReduceMean<keepdims = 0>(c, spatial)"),
        "ImageConv ReduceMean",
    ),
    "sum over channels": (
        conv_then("y = ReduceSum<keepdims = 0>(c, channel)"),
        "ImageConv ReduceSum",
    ),
    "sum over rows": (conv_then("y = ReduceSum<keepdims = 0>(c, rows)"), "ImageConv ReduceSum"),
    "concat": (
        between_convs("m = Concat<axis = -3>(c, x)", "w_project"),
        "ImageConv Concat ImageConv",
    ),
    "split": (
        between_convs("a, b = Split<axis = 1, num_outputs = 2>(c) m = Concat<axis = 1>(b, a)"),
        "ImageConv Split Concat ImageConv",
    ),
    "slice": (between_convs("m = Slice(c, begin, end, rows)"), "ImageConv Slice ImageConv"),
    "reflection": (
        between_convs('m = Pad<mode = "reflect">(c, border)'),
        "ImageConv Pad ImageConv",
    ),
    "resize": (
        between_convs('m = Resize<mode = "linear">(c, , doubling)'),
        "ImageConv Resize ImageConv",
    ),
    "softmax": (between_convs("m = Softmax<axis = 1>(c)"), "ImageConv Softmax ImageConv"),
    "log softmax": (between_convs("m = LogSoftmax<axis = 1>(c)"), "ImageConv LogSoftmax ImageConv"),
    "shuffle": (
        between_convs(
            "g = Reshape(c, into_pairs) t = Transpose<perm = [0, 2, 1, 3]>(g) s = Shape(c) "
            "m = Reshape(t, s)"
        ),
        "ImageConv Gather ImageConv",
    ),
    "another transposition": (
        between_convs(
            "g = Reshape(c, into_pairs) t = Transpose<perm = [0, 1, 3, 2]>(g) s = Shape(c) "
            "m = Reshape(t, s)"
        ),
        "ImageConv Reshape Reshape ImageConv",
    ),
    "bottleneck": (BOTTLENECK.format(DEPTHWISE, "w_depth", "y = Add(p, x)"), "Bottleneck"),
    "wide result used twice": (
        BOTTLENECK.format(DEPTHWISE, "w_depth", "y = Concat<axis = 1>(p, a, s)"),
        "ImageConv ImageConv ImageConv Concat",
    ),
    "strided neighbour": (
        f"e = Conv<strides = [2, 2]>(x, w_expand) y = {DEPTHWISE}(e, w_depth)",
        "ImageConv ImageConv",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_fusions_and_near_misses(name):
    body, expected = CASES[name]
    model = build(body, sizes=("N", "H", 20 if "per_column" in body else "W"))
    assert_same_as_plain(model, image())
    steps = [
        op
        for op in planned_operators(model, image()).elements()
        if op not in ("Transpose", "Sizes")
    ]
    assert sorted(steps) == sorted(expected.split())


@pytest.mark.parametrize(
    "name",
    [name for name, (body, _) in CASES.items() if "y = Conv(m" in body and "another" not in name],
)
def test_layout_is_kept_between_convolutions(name):
    assert planned_operators(build(CASES[name][0]), image())["Transpose"] == 2


@pytest.mark.parametrize(
    "batch, height, width", [(1, 97, 150), (2, 50, 70), (3, 6, 700), (1, 7, 8)]
)
@pytest.mark.parametrize(
    "body",
    [
        BOTTLENECK.format(DEPTHWISE, "w_depth", "y = Add(p, x)"),
        BOTTLENECK.format(
            "Conv<group = 40, strides = [2, 2], pads = [1, 2, 2, 0]>", "w_depth5", "y = Relu(p)"
        ),
        BOTTLENECK.format(
            "Conv<group = 40, dilations = [2, 3], pads = [9, 1, 8, 0]>", "w_depth", "y = Relu(p)"
        ),
        "e = Conv(x, w_expand) "
        'y = Conv<group = 40, strides = [4, 1], auto_pad = "SAME_UPPER">(e, w_depth)',
        "d = Conv<group = 20>(x, w_own) y = Conv(d, w_mix)",
    ],
)
def test_bottlenecks_in_bands(body, batch, height, width):
    model = build(body)
    assert "Bottleneck" in planned_operators(model, image())
    assert_same_as_plain(model, image(batch, height, width))


def test_channels_may_be_symbolic():
    body = f"p = MaxPool<kernel_shape = [2, 2]>(x) m = Mul(p, six) s = Add(m, six) y = {CONV}(s, w)"
    model = build(body)
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "C"
    assert {"ImagePool", "ImageConv"} <= planned_operators(model, image()).keys()
    assert_same_as_plain(model, image())


def test_bottleneck_of_an_empty_image():
    body = BOTTLENECK.format("Conv<group = 40, pads = [2, 2, 2, 2]>", "w_depth", "y = Relu(p)")
    assert_same_as_plain(
        build(body.replace("Conv(x,", 'Conv<auto_pad = "SAME_UPPER">(x,')), image(1, 0, 4)
    )


# The backward pass

BACKWARD = {
    "residual block": (
        conv_then(f"r = Relu(c) d = {CONV}(r, w) a = Add(d, x) y = Relu(a)"),
        {"WeightGradient": 2, "ClampMask": 1},
    ),
    "strided": (
        "y = Conv<strides = [2, 3], dilations = [2, 1], pads = [1, 0, 2, 1]>(x, w)",
        {"WeightGradient": 1},
    ),
    "grouped": ("y = Conv<group = 4, strides = [2, 2]>(x, w_by_4, vector)", {"WeightGradient": 1}),
    "inverted residual": (
        f"e = Conv(x, w_expand) a = Clip(e, zero, six) d = {DEPTHWISE}(a, w_depth) "
        "y = Conv(d, w_project)",
        {"WeightGradient": 3, "ClampMask": 0},
    ),
    "transposed": (
        "y = ConvTranspose<strides = [2, 2], pads = [1, 1, 1, 1]>(x, w_up)",
        {"WeightGradient": 1},
    ),
    "max pool": (
        conv_then("y = MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(c)"),
        {"MaxPoolGradient": 1},
    ),
    "average pool": (conv_then("y = AveragePool<kernel_shape = [2, 2], strides = [2, 2]>(c)"), {}),
}


@pytest.mark.parametrize("sizes", [("N", "H", "W"), (2, 9, 20), (1, 9, 20)])
@pytest.mark.parametrize("name", BACKWARD)
def test_backward_patterns(name, sizes):
    body, expected = BACKWARD[name]
    forward, feeds = build(body, sizes=sizes), image(1 if sizes[0] == 1 else 2)
    weights = [each.name for each in forward.graph.initializer if each.dims]
    model = plait.load(forward.SerializeToString()).grad(wrt=["x", *weights])
    model = onnx.load_from_string(model.to_bytes())
    (y,) = run_plait(forward, feeds)
    feeds["y_grad"] = np.random.default_rng(2).standard_normal(y.shape).astype(np.float32)
    assert_same_as_plain(model, feeds)
    planned = planned_operators(model, feeds)
    assert {op: planned[op] for op in expected} == expected
    assert not {"Conv", "ConvTranspose", "Where", "ScatterElements"} & planned.keys()


SWAP = "Transpose<perm = [1, 0, 2, 3]>"
SCATTER = (
    "p, i = MaxPool<kernel_shape = [2, 2], storage_order = {}>(x) s = Shape(x) z = Expand({}, s) "
    "a = Reshape(z, flat) b = Reshape(i, flat) c = Reshape(p, flat) "
    'd = ScatterElements<reduction = "{}">(a, b, c) y = Reshape(d, s)'
)


@pytest.mark.parametrize(
    "body, fused",
    [
        (f"t = {SWAP}(x) c = Conv<pads = [1, 1, 1, 1]>(t, t) y = {SWAP}(c)", "WeightGradient"),
        (f"t = {SWAP}(x) c = Conv<pads = [1, 1, 1, 1]>(t, t, vector) y = {SWAP}(c)", None),
        (
            f"t = {SWAP}(x) c = Conv<pads = [2, 2, 2, 2]>(t, t) s = Slice(c, begin, end, rows) "
            f"y = {SWAP}(s)",
            None,
        ),
        (SCATTER.format(0, "zero", "add"), "MaxPoolGradient"),
        (SCATTER.format(1, "zero", "add"), None),
        (SCATTER.format(0, "six", "add"), None),
        (SCATTER.format(0, "zero", "max"), None),
        (conv_then("t = Greater(c, zero) y = Where(t, x, zero)"), "ClampMask"),
        (conv_then("t = Greater(c, zero) y = Where(t, x, six)"), None),
        (conv_then("t = Greater(zero, c) y = Where(t, x, zero)"), None),
    ],
)
def test_near_misses_of_backward_patterns(body, fused):
    model = build(body, sizes=(2, 9, 20))
    assert_same_as_plain(model, image())
    planned = planned_operators(model, image()).keys()
    assert planned & {"WeightGradient", "MaxPoolGradient", "ClampMask"} == {fused} - {None}


# Whole networks

LAYERS = [
    f"{CONV}({{0}}, w, vector)",
    "Conv({0}, w_mix)",
    "Conv<group = 20, pads = [1, 1, 1, 1]>({0}, w_own, vector)",
    "Conv<group = 4, dilations = [2, 2], pads = [2, 2, 2, 2]>({0}, w_by_4)",
    "ConvTranspose<pads = [1, 1, 1, 1]>({0}, w)",
    "MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>({0})",
    'AveragePool<kernel_shape = [2, 3], auto_pad = "SAME_LOWER">({0})',
    "BatchNormalization({0}, vector, other_vector, vector, variance)",
    "InstanceNormalization({0}, vector, other_vector)",
    "Relu({0})",
    "Tanh({0})",
    "HardSwish({0})",
    "PRelu({0}, per_channel)",
    "Mul({0}, per_channel)",
    "Sub({0}, per_channel)",
    "Add({0}, {1})",
    "Add({1}, {0})",
    "Sum({0}, {1}, {0})",
    "Max({1}, {0})",
    "Softmax<axis = 1>({0})",
    "Softmax<axis = 2>({0})",
    "Slice({0}, last, before_first, channel, last)",
    "Slice({0}, last, before_first, rows, last)",
]


@pytest.mark.parametrize("seed", range(150))
def test_random_networks(seed):
    rng = np.random.default_rng(seed)
    names, body = ["x"], ""
    for i in range(12):
        first = names[-1] if rng.random() < 0.8 else rng.choice(names)
        layer = rng.choice(LAYERS[:4] if rng.random() < 0.3 else LAYERS)
        body += f"v{i} = {layer.format(first, rng.choice(names))} "
        names.append(f"v{i}")
    model = build(f"{body} y = Concat<axis = 1>({names[-1]}, {rng.choice(names)})")
    assert_same_as_plain(model, image(*rng.integers((1, 3, 3), (3, 24, 24))))
