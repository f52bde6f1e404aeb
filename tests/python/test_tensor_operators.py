"""The operators that move, pick and resample elements, on seeded random shapes and attributes.

Each generator below draws one node. Its oracle is numpy where that has the operator, or else ONNX
Runtime or onnx's reference evaluator, whichever follows the specification for what was drawn.
"""

import os
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np
import plait
import pytest
from support import assert_close, parse, run_ort, run_plait, run_reference, single_node

DRAWS = int(os.environ.get("PLAIT_TEST_DRAWS", "30"))
TYPES = [np.float32, np.float64, np.float16, ml_dtypes.bfloat16, np.int64, np.uint8, bool, object]
END = np.iinfo(np.int64).max


@dataclass
class Node:
    op: str
    inputs: list
    expected: object = run_ort
    """The outputs, or the oracle that computes them."""
    attributes: dict = field(default_factory=dict)
    outputs: int = 1
    opset: int = 21


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def integer(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def integers(self, low, high, shape):
        return np.asarray(self.rng.integers(low, high + 1, shape))

    def one_of(self, *options):
        return options[self.rng.integers(len(options))]

    def shape(self, least_rank=0, least_size=0):
        sizes = [size for size in (0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 9) if size >= least_size]
        return [self.one_of(*sizes) for _ in range(self.integer(least_rank, 4))]

    def floats(self, *shape):
        return np.asarray(self.rng.standard_normal(shape), np.float32)

    def tensor(self, shape, dtype=None):
        dtype = dtype or self.one_of(*TYPES)
        values = self.integers(0, 1 if dtype is bool else 99, shape)
        return values.astype(str).astype(object) if dtype is object else values.astype(dtype)

    def axis(self, rank):
        return self.integer(-rank, rank - 1)

    def axes(self, rank):
        chosen = self.rng.permutation(rank)[: self.integer(1, rank)]
        return [int(axis) - self.one_of(0, rank) for axis in chosen]

    def indices(self, size, shape):
        return self.integers(-size, size - 1, shape)


def transpose(d):
    x = d.tensor(d.shape(1))
    perm = d.rng.permutation(x.ndim).tolist()
    return Node("Transpose", [x], [x.transpose(perm)], {"perm": perm})


def expand(d):
    shape = d.shape()
    x = d.tensor([d.one_of(1, size) for size in shape[d.integer(0, len(shape)) :]])
    target = np.array([d.one_of(1, size, size) for size in shape], np.int64)
    return Node("Expand", [x, target], [np.broadcast_to(x, np.broadcast_shapes(x.shape, target))])


def slice_(d):
    x = d.tensor(d.shape(1))
    axes = d.axes(x.ndim)
    starts, ends = (
        [d.one_of(d.integer(-6, 6), d.integer(-3, 3), END, -END) for _ in axes] for _ in "se"
    )
    steps = [d.one_of(1, 1, 2, -1, -3) for _ in axes]
    cuts = [slice(None)] * x.ndim
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        cuts[axis] = slice(max(start, -x.shape[axis]), end, step)
    return Node("Slice", [x, starts, ends, axes, steps], [x[tuple(cuts)]])


def split(d):
    x = d.tensor(d.shape(1))
    axis = d.axis(x.ndim)
    parts = np.split(x, np.sort(d.integers(0, x.shape[axis], d.integer(0, 11))), axis)
    return Node(
        "Split", [x, [part.shape[axis] for part in parts]], parts, {"axis": axis}, len(parts)
    )


def concat(d):
    node = split(d)
    return Node("Concat", node.expected, node.inputs[:1], node.attributes)


def tile(d):
    x = d.tensor(d.shape(1))
    repeats = d.integers(0, 3, x.ndim)
    return Node("Tile", [x, repeats], [np.tile(x, repeats)])


def pad(d):
    mode = d.one_of("constant", "edge", "reflect", "wrap")
    x = d.tensor(d.shape(1, least_size=int(mode != "constant")))
    axes, value, y, amounts = (
        d.axes(x.ndim),
        d.tensor([], x.dtype.type if x.dtype != object else object),
        x,
        [],
    )
    for axis in axes:
        spare = max(x.shape[axis] - 1, 0)
        before = d.integer(-spare, 7)
        after = d.integer(-spare - min(before, 0), 7)
        amounts.append((before, after))
        kept = np.arange(max(-before, 0), x.shape[axis] + min(after, 0))
        widths = (max(before, 0), max(after, 0))
        picks = np.pad(
            kept, widths, mode, **({"constant_values": -1} if mode == "constant" else {})
        )
        filler = np.broadcast_to(value, np.delete(y.shape, axis))
        y = np.concatenate([y, np.expand_dims(filler, axis)], axis).take(picks, axis)
    return Node("Pad", [x, np.transpose(amounts).ravel(), value, axes], [y], {"mode": mode})


def trilu(d):
    x, k, upper = d.tensor(d.shape(2), np.float32), d.integer(-5, 5), d.integer(0, 1)
    return Node("Trilu", [x, k], [(np.triu if upper else np.tril)(x, k)], {"upper": upper})


def range_(d):
    ends = [d.integer(-9, 9), d.integer(-9, 9), d.one_of(1, 2, -1, -4)]
    dtype, unit = d.one_of((np.int64, 1), (np.int16, 1), (np.float32, 0.25), (np.float64, 1))
    inputs = [np.array(end * unit, dtype) for end in ends]
    return Node("Range", inputs, [(np.arange(*ends) * unit).astype(dtype)])


def gather(d):
    x = d.tensor(d.shape(1, least_size=1))
    axis = d.axis(x.ndim)
    indices = d.indices(x.shape[axis], d.shape()[:2]).astype(d.one_of(np.int32, np.int64))
    return Node(
        "Gather", [x, indices], [np.asarray(x.take(indices, axis), x.dtype)], {"axis": axis}
    )


def gather_elements(d):
    x = d.tensor(d.shape(1, least_size=1), d.one_of(np.float32, np.int64, np.int32, np.float64))
    axis = d.axis(x.ndim)
    shape = [d.integer(1, size) for size in x.shape]
    shape[axis] = d.integer(1, 6)
    return Node("GatherElements", [x, d.indices(x.shape[axis], shape)], run_ort, {"axis": axis})


def scatter_elements(d):
    node = gather_elements(d)
    x, indices = node.inputs
    attributes = node.attributes | {"reduction": d.one_of("none", "add", "mul", "max", "min")}
    updates = d.tensor(indices.shape, x.dtype.type) % 4
    return Node("ScatterElements", [x, indices, updates], run_ort, attributes)


def tuples(d, x, batch):
    sizes = x.shape[batch : d.integer(batch + 1, x.ndim)]
    leading = [*x.shape[:batch], *d.shape(1, least_size=1)[:2]]
    return np.stack([d.indices(size, leading) for size in sizes], -1)


def gather_nd(d):
    x = d.floats(*d.shape(1, least_size=1))
    batch = d.integer(0, x.ndim - 1)
    return Node("GatherND", [x, tuples(d, x, batch)], run_ort, {"batch_dims": batch})


def scatter_nd(d):
    x = d.tensor(d.shape(1, least_size=1), d.one_of(np.float32, np.int32, np.uint8))
    indices = tuples(d, x, 0)
    updates = d.tensor(indices.shape[:-1] + x.shape[indices.shape[-1] :], x.dtype.type)
    name, function = d.one_of(("add", np.add), ("max", np.maximum), ("min", np.minimum))
    y = x.copy()
    function.at(y, tuple(np.moveaxis(indices, -1, 0)), updates)
    return Node("ScatterND", [x, indices, updates], [y], {"reduction": name})


def with_int32_indices(d):
    node = d.one_of(gather_nd, scatter_nd)(d)
    if node.op == "GatherND":
        node.expected = run_ort(*single_node(node.op, node.inputs, **node.attributes))
    node.inputs[1], node.opset = node.inputs[1].astype(np.int32), 29
    return node


def scattered_mean(d):
    node = d.one_of(scatter_elements, scatter_nd)(d)
    node.inputs[2] = node.inputs[2] - node.inputs[2].dtype.type(50)
    return Node(
        node.op, node.inputs, run_reference, node.attributes | {"reduction": "mean"}, opset=29
    )


def top_k(d):
    x = d.tensor(d.shape(1), d.one_of(np.float32, np.float16, np.int32, np.uint64)) % 7
    axis, largest = d.axis(x.ndim), d.integer(0, 1)
    k = d.integer(0, x.shape[axis])
    order = np.argsort(x.astype(float) * (-1 if largest else 1), axis, kind="stable")
    order = order.take(np.arange(k), axis)
    expected = [np.take_along_axis(x, order, axis), order]
    return Node("TopK", [x, [k]], expected, {"axis": axis, "largest": largest}, 2)


def non_zero(d):
    x = d.tensor(d.shape(1), d.one_of(np.float32, np.int64)) % 2
    return Node("NonZero", [x], [np.array(x.nonzero())])


def compress(d):
    x = d.tensor(d.shape(1), d.one_of(np.float32, np.uint8, object))
    axis = d.one_of(None, d.axis(x.ndim))
    condition = d.tensor([d.integer(0, x.size if axis is None else x.shape[axis])], bool)
    return Node("Compress", [x, condition], [np.compress(condition, x, axis)], {"axis": axis})


def unique(d):
    x = d.tensor(d.shape(1, least_size=1), np.float32) % 2 - 1
    attributes = {"axis": d.one_of(None, d.axis(x.ndim)), "sorted": d.integer(0, 1)}
    return Node("Unique", [x], run_ort, attributes, 4)


def one_hot(d):
    indices = d.integers(-5, 5, d.shape(1, least_size=1))
    return Node(
        "OneHot",
        [indices, d.integer(1, 4), d.floats(2)],
        run_ort,
        {"axis": d.axis(indices.ndim + 1)},
    )


def reverse_sequence(d):
    x, batch = d.floats(*d.shape(2, least_size=1)), d.integer(0, 1)
    lengths = d.integers(1, x.shape[1 - batch], x.shape[batch])
    return Node(
        "ReverseSequence", [x, lengths], run_ort, {"batch_axis": batch, "time_axis": 1 - batch}
    )


def center_crop_pad(d):
    x = d.floats(*d.shape(1, least_size=1))
    axes = d.axes(x.ndim)
    return Node("CenterCropPad", [x, d.integers(1, 8, len(axes))], run_reference, {"axes": axes})


def blocks(d):
    block, (n, c, h, w) = d.integer(1, 3), d.integers(1, 3, 4)
    attributes = {"blocksize": block, "mode": d.one_of("DCR", "CRD")}
    if d.integer(0, 1):
        x = d.floats(n, c, h * block, w * block)
        return Node("SpaceToDepth", [x], run_reference, attributes, opset=28)
    return Node("DepthToSpace", [d.floats(n, c * block**2, h, w)], run_ort, attributes)


def col2im(d):
    """ONNX Runtime misplaces blocks in three dimensions when the pads are uneven."""
    rank = d.integer(2, 3)
    image, block = d.integers(3, 5, rank), d.integers(1, 2, rank)
    strides, dilations, pads = (
        d.integers(1, 2, rank),
        d.integers(1, 2, rank),
        d.integers(0, 2, 2 * rank),
    )
    count = np.prod(
        (image + pads[:rank] + pads[rank:] - dilations * (block - 1) - 1) // strides + 1
    )
    attributes = {
        "strides": strides.tolist(),
        "dilations": dilations.tolist(),
        "pads": pads.tolist(),
    }
    return Node(
        "Col2Im", [d.floats(2, 2 * block.prod(), count), image, block], run_reference, attributes
    )


def resize(d):
    """ONNX Runtime resizes only some axes."""
    x = d.floats(*d.shape(1, least_size=3))
    axes = sorted(axis % x.ndim for axis in d.axes(x.ndim))
    mode = d.one_of("nearest", "linear", "cubic")
    coordinates = d.one_of(
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "tf_crop_and_resize",
    )
    attributes = {"mode": mode, "coordinate_transformation_mode": coordinates, "axes": axes}
    if mode == "nearest":
        attributes["nearest_mode"] = d.one_of(
            "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"
        )
    else:
        attributes |= {"antialias": d.integer(0, 1), "exclude_outside": d.integer(0, 1)}
    roi = None
    if coordinates == "tf_crop_and_resize":
        roi = np.float32(d.rng.uniform(-0.2, 0.3, (2, len(axes))) + np.array([[0], [0.8]])).ravel()
    # The reference evaluator finds ties between pixels only where the scale is a power of two.
    factors = (1, 2, 4) if mode == "nearest" else (0.75, 1, 1.5, 2, 3.25)
    scales = np.float32([d.one_of(*factors) for _ in axes])
    if mode == "nearest" or d.integer(0, 1):
        return Node("Resize", [x, roi, scales], run_reference, attributes)
    return Node("Resize", [x, roi, None, d.integers(2, 8, len(axes))], run_reference, attributes)


def old_resize(d):
    op, opset, factors = d.one_of(
        ("Upsample", 9, (1, 1.5, 2, 3)), ("Resize", 10, (0.6, 0.75, 1, 2.5))
    )
    scales = np.float32([1, 1, d.one_of(*factors), d.one_of(*factors)])
    x = d.floats(2, 2, d.integer(2, 7), d.integer(2, 7))
    return Node(op, [x, scales], run_ort, {"mode": d.one_of("nearest", "linear")}, opset=opset)


def grid_sample(d):
    mode = d.one_of("nearest", "linear", "cubic")
    rank = 2 if mode == "cubic" else d.integer(2, 3)
    attributes = {
        "mode": mode,
        "padding_mode": d.one_of("zeros", "border", "reflection"),
        "align_corners": d.integer(0, 1),
    }
    x, grid = d.floats(2, 3, *d.integers(2, 5, rank)), d.floats(2, *d.integers(1, 7, rank), rank)
    return Node("GridSample", [x, grid], run_ort, attributes, opset=20)


def affine_grid(d):
    rank = d.integer(2, 3)
    inputs = [d.floats(2, rank, rank + 1), [2, 3, *d.integers(2, 4, rank)]]
    return Node("AffineGrid", inputs, run_ort, {"align_corners": d.integer(0, 1)})


def boxes(d, count):
    corners = d.rng.uniform(-2, 7, (count, 2))
    return np.float32(np.hstack([corners, corners + d.rng.uniform(0.1, 6, (count, 2))]))


def roi_align(d):
    attributes = {
        "mode": d.one_of("avg", "max"),
        "coordinate_transformation_mode": d.one_of("half_pixel", "output_half_pixel"),
        "output_height": d.integer(1, 3),
        "output_width": d.integer(1, 3),
        "sampling_ratio": d.integer(0, 2),
        "spatial_scale": d.one_of(0.5, 1.0),
    }
    return Node(
        "RoiAlign", [d.floats(2, 3, 6, 8), boxes(d, 4), d.integers(0, 1, 4)], run_ort, attributes
    )


def max_roi_pool(d):
    regions = np.hstack([np.float32(d.integers(0, 1, (4, 1))), boxes(d, 4)])
    attributes = {"pooled_shape": d.integers(1, 3, 2).tolist(), "spatial_scale": d.one_of(0.5, 1.0)}
    return Node("MaxRoiPool", [d.floats(2, 3, 6, 8), regions], run_ort, attributes)


def suppression(d):
    count = d.integer(1, 30)
    inputs = [
        boxes(d, 2 * count).reshape(2, count, 4),
        d.floats(2, 3, count).round(1),
        [d.integer(0, 20)],
        np.float32([d.rng.uniform()]),
        d.one_of(None, d.floats(1)),
    ]
    return Node("NonMaxSuppression", inputs, run_ort, {"center_point_box": 0})


GENERATORS = [
    transpose, expand, slice_, split, concat, tile, pad, trilu, range_, gather, gather_elements,
    scatter_elements, gather_nd, scatter_nd, top_k, non_zero, compress, unique, one_hot,
    reverse_sequence, center_crop_pad, blocks, col2im, resize, old_resize, grid_sample, affine_grid,
    roi_align, max_roi_pool, suppression, with_int32_indices, scattered_mean,
]  # fmt: skip


@pytest.mark.parametrize("generator", GENERATORS, ids=lambda generator: generator.__name__)
def test_random_nodes(generator):
    for seed in range(DRAWS):
        d = Draw(seed)
        node = generator(d)
        model, feeds = single_node(
            node.op,
            node.inputs,
            outputs=node.outputs,
            opset=node.opset,
            constant=d.one_of((), range(1, 99), range(1, 99), range(99)),
            symbolic=d.one_of(False, True) and node.op not in ("Col2Im", "AffineGrid"),
            **node.attributes,
        )
        expected = node.expected(model, feeds) if callable(node.expected) else node.expected
        try:
            for optimize in (False, True):
                assert_close(run_plait(model, feeds, optimize), expected, 2e-5)
        except (AssertionError, plait.Error) as error:
            error.add_note(f"seed {seed}: {node.op} {node.attributes}")
            raise


STEPS = [
    "Transpose<perm = [2, 0, 1]>({x})",
    "Transpose<perm = [0, 2, 1]>({x})",
    "Slice({x}, last, before_all, one, minus_two)",
    "Slice({x}, zero, after_all, last, two)",
    "Tile({x}, repeats)",
    "Reshape({x}, merged)",
    "Concat<axis = 1>({x}, {x})",
    "Gather<axis = 2>({x}, picks)",
    "Pad({x}, pads)",
    'Pad<mode = "wrap">({x}, pads)',
    "Trilu({x})",
    "ReduceMax({x}, one)",
    "Softmax<axis = 0>({x})",
    "Mul({x}, {x})",
    "Tanh({x})",
    "CumSum({x}, axis)",
]
STEP_CONSTANTS = {
    "zero": [0], "one": [1], "two": [2], "last": [-1], "minus_two": [-2], "axis": 1,
    "before_all": [-END], "after_all": [END], "repeats": [1, 2, 1], "merged": [1, 0, -1],
    "picks": [-1, 0, 0], "pads": [0, 1, 0, 1, 0, 1],
}  # fmt: skip


@pytest.mark.parametrize("seed", range(2 * DRAWS))
def test_random_chains_pass_views_on(seed):
    d = Draw(seed)
    steps = [f"v{i + 1} = " + d.one_of(*STEPS).format(x=f"v{i}") for i in range(6)]
    text = f"g (float[A,B,C] v0) => (float[?,?,?] v6, float[?,?,?] v3) {{ {' '.join(steps)} }}"
    model = parse(text, constants=STEP_CONSTANTS)
    feeds = {"v0": d.floats(*d.integers(1, d.one_of(4, 40), 3))}
    for optimize in (False, True):
        assert_close(run_plait(model, feeds, optimize, threads=2), run_ort(model, feeds), 1e-4)


X = np.zeros((2, 3), np.float32)
IMAGE = np.zeros((1, 1, 4, 4), np.float32)
REFUSALS = [
    ("Gather", [X, [2]], {}, "index 2 is out of range"),
    ("Gather", [X, [-END - 1]], {}, "out of range"),
    ("GatherElements", [X, [[-4]]], {"axis": 1}, "index -4 is out of range"),
    ("GatherElements", [X, [[0], [0], [0]]], {"axis": 1}, "longer in the indices"),
    ("GatherND", [X, [[0, 3]]], {}, "index 3 is out of range"),
    ("GatherND", [X, [[0, 0, 0]]], {}, "too long"),
    ("ScatterElements", [X, [[2]], X[:1, :1]], {}, "index 2 is out of range"),
    ("ScatterND", [X, [[-3]], X[:1]], {}, "index -3 is out of range"),
    ("ScatterND", [X, [[0]], X[:1]], {"reduction": "median"}, "none of: none, add"),
    ("Slice", [X, [0], [1], [0], [0]], {}, "step of axis 0 is 0"),
    ("Slice", [X, [0, 0], [1, 1], [0, -2]], {}, "sliced twice"),
    ("Split", [X, [3]], {}, "sum of its parts"),
    ("Transpose", [X], {"perm": [0, 0]}, "not an order"),
    ("Tile", [X, [1, -1]], {}, "negative"),
    ("Pad", [X, [-2, 0, -1, 0]], {}, "take more than"),
    ("Pad", [X[:0], [1, 0, 0, 0]], {"mode": "edge"}, "no elements"),
    ("Range", [0, 1, 0], {}, "delta is 0"),
    ("TopK", [X, [4]], {"outputs": 2}, "cannot take 4"),
    ("ReverseSequence", [X, [0, 3, 0]], {}, "length 3"),
    ("Resize", [X, None, np.float32([1, np.nan])], {}, "out of range"),
    ("Resize", [X[:0], None, None, [1, 3]], {}, "no elements"),
    ("RoiAlign", [IMAGE, IMAGE[0, 0, :1], [1]], {}, "image 1 of a batch of 1"),
    ("DepthToSpace", [IMAGE], {"blocksize": 2}, "not a multiple of 4"),
    ("TensorScatter", [IMAGE, IMAGE, [1]], {"opset": 24}, "do not fit"),
]


@pytest.mark.parametrize("constant", [(), (1, 2, 3, 4)])
@pytest.mark.parametrize(("op", "inputs", "attributes", "words"), REFUSALS)
def test_bad_arguments_are_refused(op, inputs, attributes, words, constant):
    with pytest.raises(plait.Error, match=words):
        run_plait(*single_node(op, inputs, constant=constant, **attributes))


@pytest.mark.parametrize("mode", ["align_corners", "tf_crop_and_resize"])
def test_corners_align_whatever_the_scale(mode):
    for scale, expected in [(0.5, [0, 9, 18]), (1.5, range(0, 20, 2))]:
        inputs = [np.arange(0, 21, 3, np.float32), np.float32([0, 1]), np.float32([scale])]
        node = single_node("Resize", inputs, mode="linear", coordinate_transformation_mode=mode)
        assert_close(run_plait(*node), [np.float32(expected)])


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.uint64, np.float16, np.float32])
def test_a_scattered_mean_does_not_overflow(dtype):
    is_float = np.issubdtype(dtype, np.floating)
    limits = (np.finfo if is_float else np.iinfo)(dtype)
    low, high = limits.min, limits.max
    data, updates = np.array([high, low, low, 7], dtype), np.array([high, high, low, high], dtype)
    middle = 0 if is_float else (low + high) // 2
    inputs = [data, [0, 0, 1, 2], updates]
    model, feeds = single_node("ScatterElements", inputs, opset=29, reduction="mean")
    assert_close(run_plait(model, feeds), [np.array([high, low, middle, 7], dtype)], 0)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize(
    ("shape", "scales", "sizes", "policy"),
    [
        ((0, 4), [1, 2], None, None),
        ((1, 4), [0.5, 2], None, None),
        ((3, 4), None, [0, 3], None),
        ((1, 9), None, [5, 2], "not_larger"),
        ((9, 1), None, [2, 5], "not_larger"),
    ],
)
def test_an_empty_resize_has_a_gradient_of_zero(mode, symbolic, shape, scales, sizes, policy):
    x = np.ones(shape, np.float32)
    options = {"constant": (2, 3), "symbolic": symbolic, "keep_aspect_ratio_policy": policy}
    model, feeds = single_node(
        "Resize", [x, None, scales and np.float32(scales), sizes], mode=mode, **options
    )
    (y,) = run_plait(model, feeds)
    assert y.size == 0
    gradient = plait.load(model).grad(["y0"], ["x0"]).to_bytes()
    for optimize in (False, True):
        assert_close(run_plait(gradient, feeds | {"y0_grad": y}, optimize)[-1], 0 * x)
