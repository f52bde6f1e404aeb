"""Writes the models in this folder: the smallest that reach most of plait, for the C tests."""

from pathlib import Path

import numpy as np
import onnx
import onnx.parser

TINY_CNN = """
<ir_version: 10, opset_import: ["": 17]>
tiny_cnn (float[batch, 2, height, 4] x) => (float[batch, 8] y)
<int64[1] zero = {0}, int64[1] one = {1}, int64[1] rest = {-1}> {
    convolved = Conv <pads = [1, 1, 1, 1]> (x, filters)
    active = Relu(convolved)
    pooled = GlobalAveragePool(active)
    shape = Shape(pooled)
    samples = Slice(shape, zero, one)
    target = Concat <axis = 0> (samples, rest)
    flat = Reshape(pooled, target)
    scores = MatMul(flat, weights)
    y = Softmax(scores)
}
"""

CONTROL_FLOW = """
<ir_version: 10, opset_import: ["": 17, "local": 1]>
control_flow (float[n] x, bool flip) => (float[n] y) <int64 trips = {20}> {
    y = Loop(trips, , x) <body = step (int64 i, bool go, float[n] a) => (bool go, float[n] b) {
        b = If(flip) <
            then_branch = yes () => (float[n] p) { p = local.Leak <slope = 0.5> (a) },
            else_branch = no () => (float[n] q) { q = Add(a, x) }
        >
    }>
}
<domain: "local", opset_import: ["": 17]>
Leak <slope> (a) => (b) { b = LeakyRelu <alpha: float = @slope> (a) }
"""

BRANCHES = """
<ir_version: 10, opset_import: ["": 17, "plugins": 1]>
branches (float[batch, n] x, float[k] z, bool cached, bool[1] fast) => (float[batch, ?] y)
<int64[3] by2 = {0, -1, 2}, int64[3] by4 = {0, -1, 4}, int64[1] one = {1}, int64[1] three = {3},
 float[2, 1] w = {1, 2}, float[batch, n] p> {
    p = plugins.Plugin(x)
    parts = If(cached) <
        then_branch = quarters () => (float[?, ?, ?] a) { a = Reshape(p, by4) },
        else_branch = halves () => (float[?, ?, ?] b) { b = Reshape(p, by2) }
    >
    frozen = Reshape(z, three)
    other = If(fast) <
        then_branch = faulty () => (float[?] c) { c = MatMul(frozen, w) },
        else_branch = sound () => (float[?] d) { d = Neg(frozen) }
    >
    size = Shape <start = 1> (x)
    single = Equal(size, one)
    squeezed = If(single) <
        then_branch = squeeze () => (float[?] e) { e = Squeeze(x, one) },
        else_branch = keep () => (float[?, ?] f) { f = Identity(x) }
    >
    y = Softmax <axis = 1> (squeezed)
}
"""

HYBRID = """
<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
hybrid (float[1, 8, n] x, float[n, 2] scores) => (float[1, n, 8] y, float[1, 1, 8, 8] state)
<uint8[2, 1, 4] up = {1, 35, 69, 103, 137, 171, 205, 239}, float[2, 1] up_scales = {0.1, 0.2},
 uint8[2, 8, 1] down = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}> {
    convolved, last = com.microsoft.CausalConvWithState <activation = "silu"> (x, taps)
    tokens = Transpose <perm = [0, 2, 1]> (convolved)
    read, state = com.microsoft.LinearAttention
        <q_num_heads = 1, kv_num_heads = 1, update_rule = "linear"> (tokens, tokens, tokens)
    y = com.microsoft.QMoE <fc2_expert_weight_bits = 8>
        (read, scores, up, up_scales, , down, down_scales)
}
"""

TANGLED = """
<ir_version: 10, opset_import: ["": 17]>
tangled (float[1, 1, h, w] x, float[n] head, float[k] tail, float[a, b] z)
    => (float[2, 1, ?] y, float[?] least, float[6] flat)
<int64[3] row = {1, 1, -1}, int64[1] six = {6}, int64[1] most = {500}> {
    padded = MaxPool <kernel_shape = [4, 4], strides = [4, 4], pads = [1, 1, 1, 1]> (x)
    cropped = MaxPool <kernel_shape = [4, 4], strides = [4, 4]> (x)
    p = Reshape(padded, row)
    c = Reshape(cropped, row)
    y = Concat <axis = 0> (p, c)
    joined = Concat <axis = 0> (head, tail)
    length = Shape(joined)
    room = Sub(most, length)
    least = ConstantOfShape(room)
    flat = Reshape(z, six)
}
"""


def write(text, **weights):
    model = onnx.parser.parse_model(text)
    for name, shape in weights.items():
        array = np.random.default_rng(0).standard_normal(shape, np.float32) / 4
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, Path(__file__).with_name(f"{model.graph.name}.onnx"))


if __name__ == "__main__":
    write(TINY_CNN, filters=(16, 2, 3, 3), weights=(16, 8))
    write(CONTROL_FLOW)
    write(BRANCHES)
    write(HYBRID, taps=(8, 1, 2), down_scales=(2, 8))
    write(TANGLED)
