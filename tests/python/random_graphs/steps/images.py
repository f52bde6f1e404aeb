"""The layers and blocks of networks for images, whose channels are the second axis."""

import numpy as np

from random_graphs.sizes import fixed, is_never_empty, least, need, product, with_axis
from random_graphs.steps.elementwise import activation, residual
from random_graphs.steps.products import linear
from random_graphs.steps.reductions import norm
from random_graphs.steps.windows import conv


def batch_norm(b, x):
    need(x.rank > 1)
    row = [fixed(x.shape[1])]
    terms = [b.weight(row, 0.3, 1), b.weight(row), b.weight(row), b.weight(row, 0.1, 1)]
    return b.op("BatchNormalization", [x, *terms], x.shape)


def channel_constant(b, x):
    """Arithmetic with one number for each channel."""
    need(x.rank > 2)
    constant = b.weight([fixed(x.shape[1])] + [1] * (x.rank - 2), 0.2, b.pick(1.5, -1.5))
    kind = b.pick("Add", "Mul", "Sub", "Div")
    return b.op(kind, [x, constant]) if kind == "Div" else b.either_way(kind, x, constant)


def _normalise(b, kind, x, **attributes):
    terms = [b.weight([x.shape[1]], 0.3, 1), b.weight([x.shape[1]])]
    return b.op(kind, [x, *terms], x.shape, epsilon=1e-2, **attributes)


def image_norm(b, x):
    """Instance or group normalisation, the latter also as PyTorch exports it."""
    need(x.rank > 2 and least(product(x.shape[2:])) > 3)
    channels = fixed(x.shape[1])
    groups = b.pick(*(n for n in (1, 2, 4, channels) if channels % n == 0))
    if b.opset >= 21 and b.chance(0.3):
        return _normalise(b, "GroupNormalization", x, num_groups=groups)
    if groups == channels:
        return _normalise(b, "InstanceNormalization", x)
    grouped = b.reshape(x, [x.shape[0], groups, product([channels // groups, *x.shape[2:]])])
    y = b.keep(_normalise(b, "InstanceNormalization", grouped))
    return b.op("Reshape", [y, b.shape_of(x)], x.shape)


def shuffle_channels(b, x):
    need(2 < x.rank < 6 and fixed(x.shape[1]) % 2 == 0)
    y = b.reshape(x, with_axis(x.shape, 1, 2, x.shape[1] // 2))
    return b.reshape(b.transpose(y, [0, 2, 1, *range(3, y.rank)]), x.shape)


def resize(b, x):
    """Resizes by whole factors, or to given sizes."""
    need(x.rank == 4 and is_never_empty(x.shape))
    scales = [1, 1, b.pick(1, 2, 2, 3), b.pick(1, 2, 2)]
    mode = b.pick("nearest", "linear")
    places = b.pick(
        "half_pixel", "asymmetric", "align_corners" if mode == "linear" else "asymmetric"
    )
    nothing = b.constant([], np.float32)
    if mode == "nearest" or b.chance(0.5):
        shape = [product(pair) for pair in zip(x.shape, scales, strict=True)]
        inputs = [x, nothing, b.constant(scales, np.float32)]
    else:
        shape = [*x.shape[:2], b.pick(3, 8, 15), b.pick(2, 9, 16)]
        inputs = [x, nothing, nothing if b.opset < 13 else None, b.sizes_of(shape, x)]
        mode = b.pick("linear", "cubic")
    return b.op("Resize", inputs, shape, mode=mode, coordinate_transformation_mode=places)


def squeeze_and_excite(b, x):
    need(3 <= x.rank <= 5 and is_never_empty(x.shape))
    kind = b.pick("GlobalAveragePool", "GlobalAveragePool", "GlobalMaxPool")
    summary = b.op(kind, [x], x.shape[:2] + [1] * (x.rank - 2))
    gate = b.op("Sigmoid", [conv(b, summary, taps=1, groups=1, width=fixed(x.shape[1]))])
    gated = b.keep(b.either_way("Mul", x, b.keep(gate)))
    return conv(b, gated, taps=b.pick(1, 3), groups=1)


def conv_block(b, x, **options):
    """A convolution, and what may be fused into it."""
    y = conv(b, x, **options)
    return b.epilogue(y, batch_norm, channel_constant, residual, activation, residual)


def bottleneck(b, x):
    """MobileNet's block: a depthwise convolution between two pointwise ones."""
    y = b.epilogue(conv(b, x, taps=1, groups=1), batch_norm, activation) if b.chance(0.8) else x
    need(y.rank > 2)
    y = conv(b, y, taps=b.pick(3, 3, 5, 7), groups=fixed(y.shape[1]), width=y.shape[1])
    y = b.epilogue(y, batch_norm, activation)
    return conv_block(b, y, taps=1, groups=1, width=fixed(x.shape[1])) if b.chance(0.8) else y


def channels_last_block(b, x):
    """ConvNeXt's block: layers along the channels, between two transposes."""
    need(x.rank > 2)
    y = b.epilogue(b.transpose(x, [0, *range(2, x.rank), 1]), norm, linear, linear)
    need(y.rank == x.rank)
    return b.epilogue(b.transpose(y, [0, x.rank - 1, *range(1, x.rank - 1)]), residual)
