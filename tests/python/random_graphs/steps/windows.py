"""Convolutions and pools, along one to three axes."""

import math

from random_graphs.builder import MOST_ELEMENTS
from random_graphs.sizes import fixed, is_never_empty, least, lift, need, plus, product

# Around the widths of the kernels' vectors and tiles.
CHANNELS = (1, 2, 3, 4, 6, 8, 12, 16, 17, 24, 32, 33, 48, 64, 72, 128, 200)


def _span(taps, dilation):
    return (taps - 1) * dilation + 1


def _ceil_div(a, b):
    return -(-a // b)


def _places(size, pads, span, stride, ceil_mode=False):
    """How many windows fit along an axis."""
    room = plus(size, *pads, -span)
    return lift(lambda n: (_ceil_div(n, stride) if ceil_mode else n // stride) + 1, room)


def window(b, x, taps, is_pool=False):
    """The attributes of a window of mostly `taps` a side, and the spatial sizes of its result."""
    sides, axes = x.shape[2:], x.rank - 2
    need(1 <= axes <= 3)
    kernel = [taps] * axes if b.chance(0.75) else [b.pick(1, 2, 3, 5) for _ in sides]
    is_usual = b.chance(0.6)
    strides = [1 if is_usual else b.pick(1, 2, 2, 3) for _ in sides]
    dilations = [1 if b.chance(0.85) else b.pick(2, 3) for _ in sides]
    spans = list(map(_span, kernel, dilations))
    pads = [span // 2 if is_usual else b.random.randint(0, span - is_pool) for span in spans * 2]
    need(not is_pool or all(pad < kernel[i % axes] for i, pad in enumerate(pads)))
    attributes = {"kernel_shape": kernel, "strides": strides, "dilations": dilations}
    if max(dilations) == 1 and b.chance(0.1) and all(kernel[i] >= strides[i] for i in range(axes)):
        attributes["auto_pad"] = b.pick("SAME_UPPER", "SAME_LOWER")
        sizes = [lift(_ceil_div, sides[i], strides[i]) for i in range(axes)]
    else:
        attributes["pads"] = pads
        sizes = [_places(sides[i], pads[i::axes], spans[i], strides[i]) for i in range(axes)]
    need(is_never_empty(sizes + sides))
    return attributes, sizes


def conv(b, x, taps=None, groups=None, width=None):
    """A convolution to `width` channels. What is not given is chosen."""
    attributes, sizes = window(b, x, taps or b.pick(1, 3, 3, 3, 5, 7, 2, 4))
    if taps == 1:
        attributes, sizes = {"kernel_shape": [1] * len(sizes)}, x.shape[2:]
    channels = fixed(x.shape[1])
    groups = groups or b.pick(1, 1, 1, channels, *(n for n in (2, 3, 4) if channels % n == 0))
    width = width or b.pick(channels, groups * max(1, b.pick(*CHANNELS) // groups))
    shape = [width, channels // groups, *attributes["kernel_shape"]]
    need(math.prod(shape) < MOST_ELEMENTS)
    inputs = [x, b.weight(shape, math.prod(shape[1:]) ** -0.5), *b.maybe(b.weight([width]), 0.7)]
    return b.op("Conv", inputs, [x.shape[0], width, *sizes], group=groups, **attributes)


def _transposed_window(b, sides):
    """The kernel and attributes of a transposed convolution, and its result's spatial sizes."""
    kernel = [b.pick(1, 2, 3, 4) for _ in sides]
    strides = [b.pick(1, 2, 2, 3) for _ in sides]
    dilations = [b.pick(1, 1, 1, 2) for _ in sides]
    pads = [b.pick(0, 0, 1, 2) for _ in sides * 2]
    extra = [b.random.randrange(stride) for stride in strides]
    sizes = []
    for i, side in enumerate(sides):
        reach = _span(kernel[i], dilations[i]) + extra[i] - sum(pads[i :: len(sides)])
        sizes.append(plus(product([plus(side, -1), strides[i]]), reach))
    need(is_never_empty(sizes + sides))
    attributes = {"strides": strides, "dilations": dilations, "pads": pads, "output_padding": extra}
    return kernel, attributes, sizes


def conv_transpose(b, x):
    need(3 <= x.rank <= 5)
    channels = fixed(x.shape[1])
    groups = b.pick(1, 1, channels, *(n for n in (2, 3) if channels % n == 0))
    kernel, attributes, sizes = _transposed_window(b, x.shape[2:])
    width = groups * max(1, b.pick(*CHANNELS[:9]) // groups)
    weights = b.weight([channels, width // groups, *kernel], (channels // groups) ** -0.5)
    inputs = [x, weights, *b.maybe(b.weight([width]), 0.7)]
    return b.op("ConvTranspose", inputs, [x.shape[0], width, *sizes], group=groups, **attributes)


def _places_rounded_up(sides, kernel_shape, strides, pads):
    """The sizes under `ceil_mode`, if no window starts past the image: opsets differ on those."""
    sizes = []
    for i, side in enumerate(sides):
        size = _places(side, pads[i :: len(sides)], kernel_shape[i], strides[i], ceil_mode=True)
        need(least(plus(side, pads[i], product([plus(size, -1), -strides[i]]))) > 0)
        sizes.append(size)
    return sizes


def pool(b, x):
    attributes, sizes = window(b, x, b.pick(2, 3), is_pool=True)
    need(max(attributes.pop("dilations")) == 1)
    if "pads" in attributes and b.chance(0.3):
        sizes = _places_rounded_up(x.shape[2:], **attributes)
        attributes["ceil_mode"] = 1
    shape = [*x.shape[:2], *sizes]
    if b.chance(0.5):
        return b.op("MaxPool", [x], shape, **attributes)
    return b.op("AveragePool", [x], shape, count_include_pad=b.pick(0, 1), **attributes)
