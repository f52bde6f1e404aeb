"""Operators that move, pick and resample elements."""

import numpy as np

from gradient_cases import distinct, fed, given, graph, normal, op, uniform

END = np.iinfo(np.int64).max
IMAGE = normal("N", 2, "H", "W")
SIDES = {"H": (4, 5), "W": (5, 3)}
LONG = {"L": (5, 6)}


def scales(*values):
    return np.array(values, np.float32)


VIEWS = [
    op("Transpose", normal("N", 2, 3), perm=[1, 2, 0]),
    op("Transpose", normal("N", 2, 3)),
    op("Expand", normal("N", 1), [2, 1, 3]),
    op("Expand", normal("N", 1), fed([2, 1, 3])),
    op("Split", normal("N", 5), [1, 0, 4], axis=-1, outputs=3),
    op("Split", normal("L", 2), num_outputs=2, outputs=2, sizes=LONG),
    op("Slice", normal("N", "L"), [-4, 1], [-1, END], [1, 0], sizes=LONG),
    op("Slice", normal("N", "L"), [-2], [-END], [-1], [-2], sizes=LONG),
    op("Slice", normal("N", "L"), fed([-9]), fed([3]), [1], sizes=LONG),
    op("Slice", normal("N", "L"), fed([4]), fed([0]), fed([1]), fed([-3]), sizes=LONG),
    op("Slice", normal("N", "L"), starts=[1], ends=[3], axes=[1], opset=9, sizes=LONG),
    op("Concat", normal("N", "A"), normal("N", 2), normal("N", "B"), axis=-1),
    op("Tile", normal("N", 2), [2, 3]),
    op("Tile", normal("N", 2), fed([3, 1])),
    op("Range", given(0.5), 3.1, given(0.6)),
    op("Trilu", normal(2, "N", 4), 1),
    op("Trilu", normal("N", 4), fed(-1), upper=0),
    op("CenterCropPad", normal("L", "N"), [2, 5], sizes=LONG),
    op("Pad", normal("N", "L"), [1, -1, 0, 2], normal(), sizes=LONG),
    op("Pad", normal("N", "L"), fed([2, -2]), None, fed([-1]), sizes=LONG),
    *[
        op("Pad", normal("N", "L"), pads, mode=mode, sizes=LONG)
        for mode in ("edge", "reflect", "wrap")
        for pads in ([1, 2, 0, 3], fed([0, 2, 1, 1]))
    ],
    op("SpaceToDepth", normal("N", 2, 4, 2), blocksize=2),
    op("SpaceToDepth", normal("N", 2, 4, 2), blocksize=2, mode="CRD", opset=28, onnxruntime=False),
    op("DepthToSpace", normal("N", 8, "H", 2), blocksize=2),
    op("DepthToSpace", normal("N", 8, "H", 2), blocksize=2, mode="CRD"),
    op(
        "Col2Im",
        normal("N", 8, 6),
        [4, 4],
        [2, 2],
        strides=[2, 1],
        dilations=[1, 2],
        pads=[1, 0, 1, 0],
    ),
]

CELLS = [[0, 2, 0], [-1, 0, 0]]
TUPLES = [[1, 0], [0, -1], [1, 0]]
INDEXING = [
    op("Gather", normal("L", 3), [[0, 4], [-1, 0]], sizes=LONG),
    op("Gather", normal("N", "L", 2), fed([1, 1, -2]), axis=1, sizes=LONG),
    op("Gather", normal("N", 3), 1, axis=-1),
    op("GatherElements", normal(3, "L"), CELLS, axis=1, sizes=LONG),
    op("GatherND", normal("N", 3, "C"), TUPLES),
    op("GatherND", normal(2, "N", 3), fed([[[1], [1]], [[0], [-1]]]), batch_dims=1),
    op("Scatter", normal(2, "L"), [[0, 2], [1, 0]], normal(2, 2), axis=1, opset=9, sizes=LONG),
    op("ScatterElements", normal(2, "L"), [[0, 2], [-1, 0]], normal(2, 2), axis=1, sizes=LONG),
    op("ScatterND", normal("N", 3, 2), TUPLES[:2], normal(2, 2)),
    # Some updates are overwritten.
    op("ScatterElements", normal(2, "L"), fed(CELLS), normal(2, 3), axis=1, sizes=LONG),
    op("ScatterND", normal("N", 3, 2), TUPLES, normal(3, 2)),
    op("ScatterElements", normal(2, 3), CELLS, normal(2, 3), axis=1, reduction="mean", opset=29),
    op("ScatterND", normal("N", 3, 2), TUPLES, normal(3, 2), reduction="mean", opset=29),
    op("GatherND", normal("N", 3, "C"), np.int32(TUPLES), opset=29, onnxruntime=False),
    *[
        case
        for how in ("add", "mul", "max", "min")
        for case in (
            op(
                "ScatterElements",
                normal(2, "L"),
                CELLS,
                normal(2, 3),
                axis=1,
                reduction=how,
                sizes=LONG,
            ),
            op("ScatterND", normal("N", 3, 2), TUPLES, normal(3, 2), reduction=how),
        )
    ],
    op("ScatterElements", normal(2), [0, 0, 0, 1, 1], given([0, 2, 3, 0, 0]), reduction="mul"),
    op(
        "TensorScatter",
        normal(2, 4, "C"),
        normal(2, 2, "C"),
        fed([1, 3]),
        mode="circular",
        opset=24,
    ),
    op("TopK", distinct("L", "N"), [2], axis=0, outputs=2, sizes=LONG),
    op("TopK", distinct("N", 4), fed([3]), largest=0, outputs=2),
    op("Compress", normal("N", 4), fed([True, False, True]), axis=1),
    op("Compress", normal("N", 4), [False, True, True, False, True]),
    op("Unique", distinct("N", 2)),
    op("Unique", distinct("N", 2), axis=0, sorted=0),
    op("OneHot", [0, -1, 5], 3, normal(2)),
    op("ReverseSequence", normal("L", 2, 2), [3, 5], sizes=LONG),
]


def resize(*operands, **attributes):
    return op("Resize", IMAGE, *operands, sizes=SIDES, **attributes)


CROP = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 2.0}
RESIZING = [
    *[
        case
        for mode in ("nearest", "linear", "cubic")
        for case in (
            resize(None, scales(1, 1, 2, 0.7), mode=mode),
            resize(None, None, [7, 2], axes=[3, 2], mode=mode),
            resize(scales(0.1, -0.2, 0.9, 0.83), None, [3, 4], axes=[2, 3], mode=mode, **CROP),
        )
    ],
    resize(
        None,
        None,
        fed([3, 7]),
        axes=[2, 3],
        mode="linear",
        coordinate_transformation_mode="align_corners",
    ),
    resize(None, scales(1, 1, 0.5, 0.7), mode="linear", antialias=1),
    resize(None, scales(1, 1, 0.5, 1.5), mode="cubic", antialias=1, exclude_outside=1),
    resize(None, None, [7, 7], axes=[2, 3], mode="linear", keep_aspect_ratio_policy="not_larger"),
    op("Resize", normal("N", 2, "L"), None, scales(1, 1, 2.5), mode="linear", sizes=LONG),
    resize(
        None, scales(1, 1, 0.7, 1.5), mode="linear", coordinate_transformation_mode="align_corners"
    ),
    op("Upsample", IMAGE, scales(1, 1, 2, 3), opset=9),
]

BOXES = [[0.3, 0.2, 2.6, 3.1], [-1.7, 1.1, 1.3, 6.2]]
SAMPLING = [
    *[
        op(
            "GridSample",
            IMAGE,
            uniform(-1.4, 1.4, "N", 2, 2, 2),
            mode=mode,
            padding_mode=padding,
            align_corners=align,
            sizes=SIDES,
        )
        for mode, padding, align in (
            ("linear", "zeros", 0),
            ("linear", "border", 1),
            ("linear", "reflection", 0),
            ("nearest", "zeros", 1),
            ("cubic", "zeros", 0),
            ("cubic", "reflection", 1),
        )
    ],
    op("GridSample", normal(1, 2, 2, "H", 3), uniform(-1.2, 1.2, 1, 2, 1, 2, 3)),
    op("AffineGrid", normal(2, 2, 3), [2, 1, 3, 2]),
    op("AffineGrid", normal(1, 3, 4), fed([1, 1, 2, 3, 2]), align_corners=1),
    op("RoiAlign", IMAGE, given(BOXES), [1, 0], output_height=2, output_width=2, sizes=SIDES),
    op("RoiAlign", IMAGE, BOXES, [1, 0], output_width=2, sampling_ratio=2, mode="max", sizes=SIDES),
    op("RoiAlign", IMAGE, BOXES, [0, 0], output_height=2, spatial_scale=0.5, opset=10, sizes=SIDES),
    op(
        "MaxRoiPool",
        distinct("N", 2, 4, 5),
        [[1.0, 0, 1, 3, 3], [0, 3, 0, 8, 2]],
        pooled_shape=[2, 2],
    ),
]

CASES = [
    *VIEWS,
    *INDEXING,
    *RESIZING,
    *SAMPLING,
    graph(
        "SplitPartUnused",
        "g (real[N,4] x) => (real[?,?] y) { a, y = Split<axis = 1, num_outputs = 2>(x) }",
        normal("N", 4),
    ),
]
