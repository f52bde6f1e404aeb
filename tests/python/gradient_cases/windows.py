"""Convolutions, pools and the normalisations of channels."""

from gradient_cases import distinct, fed, graph, normal, op, uniform

LINE = {"H": (6, 7)}
PLANE = {"H": (5, 6), "W": (5, 4)}
STATISTICS = (normal(3), normal(3), normal(3), uniform(0.5, 2, 3))
TRAINING = """g (real[N, 3, 4, 2] x, real[3] g, real[3] b, real[3] m, real[3] v) => (y) {
    y, next_m, next_v = BatchNormalization<training_mode = 1>(x, g, b, m, v)
}"""


def on_line(op_type, draw, *rest, **attributes):
    return op(op_type, draw("N", 2, "H"), *rest, sizes=LINE, **attributes)


def on_plane(op_type, draw, *rest, **attributes):
    return op(op_type, draw("N", 2, "H", "W"), *rest, sizes=PLANE, **attributes)


CASES = [
    on_line("Conv", normal, normal(3, 2, 3), normal(3), strides=[2], pads=[1, 0]),
    on_line("Conv", normal, normal(4, 1, 2), group=2, dilations=[2], strides=[3]),
    on_line("Conv", normal, normal(2, 2, 3), auto_pad="SAME_UPPER", strides=[2]),
    on_line("Conv", normal, normal(2, 2, 4), auto_pad="SAME_LOWER", strides=[3]),
    on_plane("Conv", normal, normal(2, 1, 3, 3), group=2, pads=[1, 1, 1, 1]),
    on_plane("Conv", normal, normal(3, 2, 2, 3), strides=[2, 1], dilations=[2, 1]),
    op("Conv", normal(1, 2, 6), normal(3, 2, 3), strides=[2]),
    op("Conv", normal("N", "C", 7), normal("M", "C", "K")),
    op("Conv", normal("N", 1, 3, 4, 3), normal(2, 1, 2, 2, 2), strides=[1, 2, 2]),
    on_line("ConvTranspose", normal, normal(2, 3, 3), normal(3), strides=[2], pads=[1, 0]),
    on_line("ConvTranspose", normal, normal(2, 2, 2), group=2, strides=[3], output_padding=[2]),
    on_line("ConvTranspose", normal, normal(2, 1, 3), auto_pad="SAME_UPPER", strides=[2]),
    on_line("ConvTranspose", normal, normal(2, 1, 3), output_shape=[12], strides=[2]),
    on_plane("ConvTranspose", normal, normal(2, 1, 2, 2), strides=[2, 1], dilations=[1, 2]),
    on_plane("MaxPool", distinct, kernel_shape=[3, 2], strides=[2, 1], pads=[1, 0, 1, 1]),
    on_line("MaxPool", distinct, kernel_shape=[2], strides=[2], dilations=[2], ceil_mode=1),
    on_plane("MaxPool", distinct, kernel_shape=[2, 2], storage_order=1, outputs=2),
    on_plane("AveragePool", normal, kernel_shape=[2, 2], strides=[2, 2]),
    on_plane("AveragePool", normal, kernel_shape=[3, 2], strides=[2, 1], pads=[1, 0, 1, 1]),
    on_line("AveragePool", normal, kernel_shape=[3], strides=[2], ceil_mode=1),
    on_line(
        "AveragePool",
        normal,
        kernel_shape=[3],
        strides=[2],
        pads=[1, 1],
        ceil_mode=1,
        count_include_pad=1,
    ),
    on_line("AveragePool", normal, kernel_shape=[3], strides=[2], auto_pad="SAME_LOWER"),
    op("AveragePool", normal("N", "C", 6), kernel_shape=[2], dilations=[2]),
    on_plane("LpPool", distinct, kernel_shape=[2, 2], strides=[1, 2]),
    on_line("LpPool", distinct, kernel_shape=[3], pads=[1, 1], p=3),
    on_plane("GlobalAveragePool", normal),
    on_plane("GlobalMaxPool", distinct),
    on_line("GlobalLpPool", distinct),
    on_line("GlobalLpPool", distinct, p=3),
    op("MaxUnpool", normal(1, 1, 3), fed([[[1, 2, 5]]]), kernel_shape=[2], strides=[2]),
    op("MaxUnpool", normal(1, 2, 2), fed([[[1, 1], [5, 7]]]), [1, 2, 4], kernel_shape=[2]),
    op("BatchNormalization", normal("N", 3, "H"), *STATISTICS),
    op("BatchNormalization", normal("N", 3, 4), *STATISTICS, training_mode=1, outputs=3),
    on_plane("InstanceNormalization", normal, normal(2), normal(2)),
    op("GroupNormalization", normal("N", 4, "H"), normal(4), normal(4), num_groups=2),
    # Float32 images have a gradient operator, unless the running statistics need gradients too.
    graph("training", TRAINING, normal("N", 3, 4, 2), *STATISTICS, float64=False),
    op("InstanceNormalization", normal("N", 2, 5, 3), normal(2), normal(2), float64=False),
    op("GroupNormalization", normal("N", 6, "H", 3), *[normal(6)] * 2, num_groups=2, float64=False),
    op("LRN", normal("N", 4, "H", 2), size=3, alpha=0.5),
    op(
        "DeformConv",
        normal("N", 2, 3, 4),
        normal(2, 2, 2, 2),
        uniform(0.2, 0.8, "N", 8, 2, 3),
        normal(2),
        normal("N", 4, 2, 3),
    ),
]
