"""Reductions, and the normalisations that are written with them."""

import numpy as np

from random_graphs.sizes import least, need


def reduce(b, x):
    """Subtracts a reduction from `x`, or leaves it to later steps."""
    need(x.rank > 0)
    axes = b.random.sample(range(x.rank), b.random.randint(1, x.rank))
    keepdims = b.pick(0, 1)
    kind = b.pick("Mean", "Mean", "Sum", "Max", "Min", "L2", "L1", "LogSumExp")
    need(kind == "Sum" or all(least(x.shape[axis]) > 0 for axis in axes))
    shape = [1 if i in axes else s for i, s in enumerate(x.shape) if keepdims or i not in axes]
    y = b.op("Reduce" + kind, [x, b.ints(axes)], shape, keepdims=keepdims)
    if keepdims and b.chance(0.7):
        return b.op("Sub", [x, b.keep(y)])
    b.values.append(y)
    return x


def softmax(b, x):
    return b.op(b.pick("Softmax", "LogSoftmax"), [x], axis=b.axis(x))


def running_sum(b, x):
    need(b.dtype == np.float32)
    return b.op("CumSum", [x, b.ints(b.axis(x))], x.shape, reverse=b.pick(0, 1))


def _mean(b, x, axes):
    """The mean along `axes`, or as a near miss along the last axis."""
    axes = axes if b.chance(0.95) else [-1]
    shape = [1 if i in axes or i - x.rank in axes else size for i, size in enumerate(x.shape)]
    return b.keep(b.op("ReduceMean", [x, b.ints(axes)], shape))


def _square(b, x):
    """The square, or as a near miss the fourth power."""
    if b.chance(0.4):
        return b.op("Mul", [x, x])
    return b.op("Pow", [x, b.constant(b.pick(2, 2, 2, 4 if b.dtype == np.float32 else 2))])


def _divide_by_root(b, x, variance):
    form = b.pick("divide", "reciprocal", "power")
    if form == "divide":
        return b.op("Div", [x, b.op("Sqrt", [variance])])
    if form == "reciprocal":
        return b.either_way("Mul", x, b.op("Reciprocal", [b.op("Sqrt", [variance])]))
    return b.either_way("Mul", x, b.op("Pow", [variance, b.constant(b.pick(-0.5, -0.5, -1))]))


def _layer_norm(b, x, count):
    row = x.shape[-count:]
    terms = [b.weight(row, 0.3, 1), b.weight(row)]
    need(all(least(size) > 2 for size in row))
    return b.op("LayerNormalization", [x, *terms], x.shape, axis=-count, epsilon=1e-2)


def norm(b, x):
    """Layer or RMS normalisation, mostly written out."""
    need(x.rank > 0)
    count = b.pick(1, 1, 1, min(2, x.rank))
    axes = list(range(-count, 0)) if b.chance(0.85) else [b.axis(x)]
    need(all(least(x.shape[axis]) > 2 for axis in axes))
    row = x.shape[-count:] if b.chance(0.7) else b.narrowed(x.shape)
    if b.chance(0.2) and b.opset >= 17:
        return _layer_norm(b, x, count)
    y = b.keep(b.op("Sub", [x, _mean(b, x, axes)])) if b.chance(0.6) else x
    variance = _mean(b, _square(b, y), axes)
    y = _divide_by_root(b, y, b.either_way("Add", variance, b.scalar(b.pick(1e-2, 0.1), x)))
    for kind in ("Mul", "Add"):
        if b.chance(0.7):
            y = b.either_way(kind, b.keep(y), b.weight(row) if b.chance(0.9) else b.like(y))
    return y
