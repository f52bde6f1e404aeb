"""Quantised layers, and compressed weights.

The layers' scales are powers of two, so that the arithmetic is exact and every engine rounds the
same ties.
"""

import math
from typing import NamedTuple

import numpy as np
from onnx import TensorProto, helper

from random_graphs.builder import Value
from random_graphs.sizes import fixed, need
from random_graphs.steps.layout import concat, gather, pad, permute, regroup, slice_axis
from random_graphs.steps.products import WIDTHS, flipped_if
from random_graphs.steps.windows import CHANNELS, window

CODE_TYPES = TensorProto.UINT8, TensorProto.INT8, TensorProto.UINT4, TensorProto.INT4


class Coding(NamedTuple):
    scale: float
    zero: Value


def _coding(b):
    dtype = b.pick(np.uint8, np.int8)
    zero = b.pick(0, 0, 3, 100) + b.pick(0, 128 if dtype == np.uint8 else -128)
    return Coding(b.pick(1 / 16, 1 / 32), b.constant(zero, dtype))


def _quantise(b, x, coding):
    return b.op("QuantizeLinear", [x, b.constant(coding.scale), coding.zero], x.shape)


def _requantise(b, x, coding=None):
    coding = coding or _coding(b)
    codes = _quantise(b, x, coding)
    return b.op("DequantizeLinear", [codes, b.constant(coding.scale), coding.zero], x.shape)


def _weights(b, shape, axis):
    """Dequantised weights whose outputs lie along `axis`, and their scales."""
    dtype, layout = b.pick(np.int8, np.int8, np.uint8), b.pick([], [shape[axis]])
    middle, fan_in = 128 if dtype == np.uint8 else 0, math.prod(shape) // shape[axis]
    codes = b.numbers.integers(-64, 64, shape) * b.pick(1, 2) + middle
    scales = 2.0 ** (b.numbers.integers(-7, -5, layout) - round(math.log2(fan_in) / 2))
    zeros = b.numbers.integers(-3, 4, layout) * b.pick(0, 1) + middle
    inputs = [b.constant(codes, dtype), b.constant(scales), b.constant(zeros, dtype)]
    return b.op("DequantizeLinear", inputs, shape, axis=axis), scales


def _bias(b, width, scales):
    codes = b.constant(b.numbers.integers(-2000, 2000, width), np.int32)
    return b.op("DequantizeLinear", [codes, b.constant(scales)], [width], axis=0)


def _mostly_requantise(b, x):
    if b.chance(0.85):
        return _requantise(b, b.op("Relu", [x]) if b.chance(0.3) else x)
    return x


def _conv(b, x, coding):
    attributes, sizes = window(b, x, b.pick(1, 3, 3, 5))
    channels = fixed(x.shape[1])
    groups = b.pick(1, 1, channels, 2 - channels % 2)
    width = groups * max(1, b.pick(*CHANNELS) // groups)
    weights, scales = _weights(b, [width, channels // groups, *attributes["kernel_shape"]], axis=0)
    inputs = [x, weights, *b.maybe(_bias(b, width, scales * coding.scale), 0.7)]
    y = b.op("Conv", inputs, [x.shape[0], width, *sizes], group=groups, **attributes)
    # It must stay in integers: in floats, Winograd's rounding would break the ties.
    unsigned = Coding(1 / 16, b.constant(0, np.uint8))
    return _requantise(b, b.op("Relu", [y]), unsigned) if b.chance(0.3) else _requantise(b, y)


def _product(b, x, coding):
    need(x.rank > 0)
    depth, width = fixed(x.shape[-1]), b.pick(*WIDTHS, 300)
    shape = [*x.shape[:-1], width]
    if x.rank == 2 and b.chance(0.5):
        weights, scales = _weights(b, [width, depth], axis=0)
        y = b.op("Gemm", [x, weights, _bias(b, width, scales * coding.scale)], shape, transB=1)
    else:
        weights, _ = _weights(b, [depth, width], axis=1)
        y = b.op("MatMul", [x, weights], shape)
    return _mostly_requantise(b, y)


def _move(b, x, coding):
    step = b.pick(permute, slice_axis, gather, regroup, concat, pad)
    return _requantise(b, b.try_step(x, step), coding)


def _residual(b, x, _):
    return _mostly_requantise(b, b.op("Add", [x, _requantise(b, b.like(x))]))


def quantised_layer(b, x):
    """A float operator between pairs of QuantizeLinear and DequantizeLinear."""
    layer, coding = b.pick(_conv, _conv, _product, _product, _move, _residual), _coding(b)
    return layer(b, b.keep(_requantise(b, x, coding)), coding)


def integer_product(b, x):
    """MatMulInteger with its scale and bias, as dynamic quantisation writes it."""
    need(x.rank > 1)
    coding, width = _coding(b), b.pick(*WIDTHS)
    codes = _quantise(b, x, coding)
    weights = b.constant(b.numbers.integers(-64, 64, [fixed(x.shape[-1]), width]), np.int8)
    zeros = b.constant(b.numbers.integers(-3, 4, b.pick([], [width])), np.int8)
    y = b.op("MatMulInteger", [codes, weights, coding.zero, zeros], [*x.shape[:-1], width])
    factors = b.constant(2.0 ** b.numbers.integers(-14, -11, b.pick([], [1], [width])))
    y = b.either_way("Mul", b.op("Cast", [y], to=TensorProto.FLOAT), factors)
    return b.either_way("Add", y, b.constant(b.numbers.integers(-9, 9, width) / 8))


def _compressed_weights(b, depth, width, flip, block):
    """A matrix of 4-bit or 8-bit codes, with a scale for all, for each column or for each block."""
    dtype = helper.tensor_dtype_to_np_dtype(b.pick(*CODE_TYPES))
    low = -8 if np.dtype(dtype).name.startswith("int") else 0
    layout = flipped_if(flip, [math.ceil(depth / block), width]) if block else b.pick([], [width])
    codes = b.constant(b.numbers.integers(low, low + 16, flipped_if(flip, [depth, width])), dtype)
    zeros = b.constant(b.numbers.integers(low, low + 16, layout), dtype)
    scales = b.constant(b.numbers.uniform(0.1, 0.2, layout) * depth**-0.5)
    depth_axis, width_axis = flipped_if(flip, [0, 1])
    inputs, axis = [codes, scales, *b.maybe(zeros, 0.6)], depth_axis if block else width_axis
    weights = b.op("DequantizeLinear", inputs, codes.shape, axis=axis, block_size=block)
    return b.swap(weights) if flip else weights


def compressed_product(b, x):
    """A float product by weights so many that plait keeps them compressed."""
    need(x.rank > 0 and b.opset >= 21)
    depth, flip, block = fixed(x.shape[-1]), b.chance(0.4), b.pick(0, 0, 16, 32, 128)
    width = 16384 // depth + b.pick(1, 8, 30)
    need(width < 1100)
    weights = _compressed_weights(b, depth, width, flip, block)
    y = b.op("MatMul", [x, weights], [*x.shape[:-1], width])
    return b.either_way("Add", y, b.weight([width])) if b.chance(0.6) else y
