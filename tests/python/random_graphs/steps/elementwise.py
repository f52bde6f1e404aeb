"""Activations, arithmetic and logic."""

import math

from onnx import TensorProto

from random_graphs.builder import MOST_ELEMENTS
from random_graphs.sizes import lift, need

CAST_TYPES = (
    TensorProto.UINT8,
    TensorProto.INT8,
    TensorProto.INT32,
    TensorProto.INT64,
    TensorProto.DOUBLE,
)


def _about(b, number, x):
    """A constant of a formula, or sometimes a near miss that must not be taken for it."""
    return b.scalar(number * (1.02 if b.chance(0.1) else 1), x)


def _times(b, x, number):
    return b.either_way("Mul", x, _about(b, number, x))


def _plus(b, x, number):
    return b.either_way("Add", x, _about(b, number, x))


def _clip(b, x):
    bounds = b.pick((0, 6), (-1, 1), (None, 0.5), (0.2, None), (1, -1), (0.3, 0.3))
    return b.op("Clip", [x, *(None if bound is None else b.constant(bound) for bound in bounds)])


def _gelu(b, x):
    curve = b.keep(b.op("Erf", [b.op("Div", [x, _about(b, math.sqrt(2), x)])]))
    return _times(b, b.either_way("Mul", x, _plus(b, curve, 1)), 0.5)


def _gelu_tanh(b, x):
    cube = _times(b, b.op("Pow", [x, b.constant(3)]), 0.044715)
    curve = b.op("Tanh", [_times(b, b.either_way("Add", x, cube), 0.7978845608)])
    return b.either_way("Mul", _times(b, x, 0.5), _plus(b, curve, 1))


def _silu(b, x):
    return b.either_way("Mul", x, b.keep(b.op("Sigmoid", [x])))


def _quick_gelu(b, x):
    return b.either_way("Mul", x, b.op("Sigmoid", [_times(b, x, b.pick(1.702, -1.0))]))


def _hard_ramp(b, x):
    """HardSwish or HardSigmoid, written out."""
    ramp = b.op("Clip", [_plus(b, x, 3), b.constant(0), b.constant(6)])
    return b.op("Div", [b.either_way("Mul", x, ramp) if b.chance(0.6) else ramp, _about(b, 6, x)])


def _mish(b, x):
    return b.either_way("Mul", x, b.op("Tanh", [b.op("Softplus", [x])]))


ACTIVATIONS = (
    *("Relu", "Relu", "Relu", "Sigmoid", "Tanh", "LeakyRelu", "HardSigmoid", "HardSwish"),
    *("Elu", "Softplus", "Neg", "Abs", "PRelu"),
    *(_clip, _clip, _gelu, _gelu_tanh, _silu, _quick_gelu, _hard_ramp, _mish),
)


def activation(b, x):
    """An activation, as one operator or as exporters write it out."""
    kind = b.pick(*ACTIVATIONS)
    if callable(kind):
        return kind(b, x)
    if kind in ("LeakyRelu", "HardSigmoid"):
        return b.op(kind, [x], alpha=b.pick(0.1, 0.2, 1.5, -0.3))
    if kind == "PRelu":
        return b.op(kind, [x, b.weight(b.narrowed(x.shape))])
    need(kind != "HardSwish" or b.opset >= 14)
    return b.op(kind, [x])


def arithmetic(b, x):
    """Arithmetic with a weight, or with a number that may leave `x` as it is."""
    kind = b.pick("Add", "Add", "Mul", "Mul", "Sub", "Div", "Max", "Min", "Sum")
    if kind == "Div":
        return b.op(kind, [x, b.weight(b.narrowed(x.shape), 0.1, b.pick(2, -2))])
    if b.chance(0.15):
        return b.either_way(kind, x, b.scalar(b.pick(0, 1, -1, 2), x))
    return b.either_way(kind, x, b.weight(b.narrowed(x.shape)))


def residual(b, x):
    """Arithmetic with a value of the same shape, or one that broadcasts in some runs only."""
    kind = b.pick("Add", "Add", "Add", "Add", "Sum", "Mul", "Sub")
    if b.chance(0.15):
        shape = [lift(min, size, b.size(1, MOST_ELEMENTS, varies=1)) for size in x.shape]
        return b.either_way(kind, x, b.input(shape))
    return b.either_way(kind, x, b.like(x))


def select(b, x):
    flags = b.flags(b.narrowed(x.shape), 0.6)
    other = b.like(x) if b.pick(True, False) else b.scalar(0.5, x)
    return b.op("Where", [flags, *b.pick([x, other], [other, x])])


def idle(b, x):
    """A node that changes nothing."""
    kind = b.pick("Identity", "Cast", "Dropout", "Sum")
    return b.op(kind, [x], to=b.onnx_type) if kind == "Cast" else b.op(kind, [x])


def logic(b, x):
    """Comparisons and logic, whose result is cast and joined with `x`."""
    flags = b.op(b.pick("Greater", "Less"), [b.input(b.narrowed(x.shape)), b.constant(0.25)])
    other = b.flags(x.shape, 0.5)
    flags = b.op(b.pick("And", "Or", "Xor"), [b.op("Not", [flags]), other])
    if b.chance(0.5):
        flags = b.op("Cast", [flags], to=b.pick(*CAST_TYPES))
    return b.either_way(b.pick("Mul", "Add"), x, b.keep(b.op("Cast", [flags], to=b.onnx_type)))
