"""MoE and QMoE, against ONNX Runtime, and against numpy where its CPU kernels lack a feature."""

from functools import partial

import numpy as np
import onnx
import plait
import pytest
from support import (
    assert_close,
    assert_gives,
    assert_same_as_oracles,
    assert_same_as_plain,
    run_ort,
    run_plait,
    single_node,
)
from support.arrays import normal
from support.command import run_command

rng = np.random.default_rng(19)
floats = partial(normal, rng)

EXPERTS, HIDDEN, INNER = 5, 32, 96
SWIGLU = {"activation_type": "swiglu", "swiglu_fusion": 1}
GPT_OSS = SWIGLU | {
    "activation_alpha": 1.702,
    "activation_beta": 1.0,
    "swiglu_limit": 0.7,
    "normalize_routing_weights": 1,
}


def node(op, inputs, fed=False, **options):
    constant = () if fed else [i for i in range(2, len(inputs)) if i != 14]
    return single_node(op, inputs, domain="com.microsoft", constant=constant, **{"k": 2} | options)


def tokens(*shape, hidden=HIDDEN):
    return [floats(*shape, hidden), floats(int(np.prod(shape)), EXPERTS)]


def float_layer(n, k):
    return [floats(EXPERTS, n, k) / np.float32(k**0.5), floats(EXPERTS, n)]


def float_layers(fusion=2):
    return [*float_layer(fusion * INNER, HIDDEN), *float_layer(HIDDEN, INNER)]


def codes(*shape):
    return rng.integers(0, 256, shape).astype(np.uint8)


def coded_layer(n, k, bits, block):
    """The weights, scales, bias and zero points."""
    blocks = (k // block,) if block else ()
    scales = rng.uniform(0.2, 0.6, (EXPERTS, n, *blocks)).astype(np.float32) / 2**bits
    zeros = (n, -(-blocks[0] * bits // 8)) if block else (n * bits // 8,)
    return codes(EXPERTS, n, k * bits // 8), scales, floats(EXPERTS, n), codes(EXPERTS, *zeros)


def coded_layers(bits=4, block=16, zeros=False, hidden=HIDDEN, fusion=2, second_bits=None):
    first = coded_layer(fusion * INNER, hidden, bits, block)
    second = coded_layer(hidden, INNER, second_bits or bits, block)
    return [*first[:3], *second[:3], *([None] * 3 + [first[3], second[3]] if zeros else [])]


@pytest.mark.parametrize("fed", [False, True])
@pytest.mark.parametrize("normalised", [0, 1])
@pytest.mark.parametrize("activation", ["relu", "gelu", "silu", "identity"])
def test_plain_activations(activation, normalised, fed):
    options = {"activation_type": activation, "normalize_routing_weights": normalised}
    assert_same_as_oracles(*node("MoE", tokens(7) + float_layers(1), fed, **options))
    inputs = tokens(7) + coded_layers(fusion=1)
    assert_same_as_oracles(*node("QMoE", inputs, fed, block_size=16, **options))


@pytest.mark.parametrize("shape", [(1,), (2, 3), (1, 70)])
@pytest.mark.parametrize("k", [1, 3, EXPERTS])
@pytest.mark.parametrize("options", [SWIGLU, GPT_OSS])
def test_swiglu(shape, k, options):
    for case in (
        node("MoE", tokens(*shape) + float_layers(), k=k, **options),
        node("QMoE", tokens(*shape) + coded_layers(), k=k, block_size=16, **options),
    ):
        assert_same_as_oracles(*case)
        assert_same_as_plain(*case)


@pytest.mark.parametrize("zeros", [False, True])
@pytest.mark.parametrize(
    ("bits", "block", "hidden"),
    [*((bits, 0, hidden) for bits in (2, 4, 8) for hidden in (20, 32)), (2, 16, 64), (4, 16, 64)],
)
def test_formats(bits, block, hidden, zeros):
    inputs = tokens(6, hidden=hidden) + coded_layers(bits, block, zeros, hidden)
    options = {"expert_weight_bits": bits, "block_size": block or None}
    assert_same_as_oracles(*node("QMoE", inputs, **options, **SWIGLU), tolerance=2e-5)


def test_blocks_of_8_bits():
    """ONNX Runtime's QMoE rounds the activations for these, so its MoE is the oracle."""
    x, layers, plain = tokens(6), coded_layers(8, 16, zeros=True), []
    for (packed, scales, bias), zeros in [(layers[:3], layers[9]), (layers[3:6], layers[10])]:
        plain += [(np.float32(packed) - zeros.repeat(16, 2)) * scales.repeat(16, 2), bias]
    case = node("QMoE", x + layers, expert_weight_bits=8, block_size=16, **GPT_OSS)
    assert_gives(*case, run_ort(*node("MoE", x + plain, **GPT_OSS)), 2e-5)


@pytest.mark.parametrize("normalised", [0, 1])
def test_mixing_weights_apart_from_the_scores(normalised):
    inputs = [*tokens(6), *coded_layers(zeros=True), None, np.abs(floats(6, EXPERTS))]
    options = {"block_size": 16, "normalize_routing_weights": normalised}
    assert_same_as_oracles(*node("QMoE", inputs, **options, **SWIGLU))


def test_equal_scores():
    x, scores = tokens(9)
    assert_same_as_oracles(*node("MoE", [x, np.sign(scores), *float_layers()], **SWIGLU))


def test_early_files_declare_the_weights_transposed():
    w1, b1, w2, b2 = float_layers()
    inputs = [w1.reshape(EXPERTS, HIDDEN, -1), b1, w2.reshape(EXPERTS, INNER, -1), b2]
    assert_same_as_oracles(*node("MoE", tokens(4) + inputs, **SWIGLU))
    inputs = coded_layers(block=0)
    inputs[0] = inputs[0].reshape(EXPERTS, HIDDEN, -1)
    inputs[3] = inputs[3].reshape(EXPERTS, INNER, -1)
    assert_same_as_oracles(*node("QMoE", tokens(4) + inputs, fed=True, **SWIGLU))


def test_float16():
    inputs = [x if x.dtype == np.uint8 else np.float16(x) for x in tokens(5) + coded_layers()]
    assert_same_as_oracles(*node("QMoE", inputs, block_size=16, **SWIGLU), tolerance=5e-3)


def test_no_tokens():
    assert_gives(*node("MoE", tokens(2, 0) + float_layers(), **SWIGLU), [floats(2, 0, HIDDEN)])


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def gelu(x):
    return x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))


def top_two(scores):
    return np.where(scores >= np.sort(scores)[:, -2:-1], softmax(scores), 0)


def mixed(x, shares, layers, activate):
    """Every expert's result, weighted by `shares`."""
    (w2, b2), ups = layers[2:4], zip(layers[::4], layers[1::4], strict=True)
    inner = activate(*(np.einsum("tk,enk->ten", x, w) + b for w, b in ups))
    return [np.float32(np.einsum("te,ten->tn", shares, np.einsum("tek,enk->ten", inner, w2) + b2))]


@pytest.mark.parametrize(
    ("options", "activate"),
    [
        ({"activation_type": "relu2"}, lambda h: np.maximum(h, 0) ** 2),
        ({"activation_type": "silu"}, lambda g, v: g * sigmoid(g) * v),
        (
            {"activation_type": "swiglu", "activation_beta": 2.0},
            lambda g, v: g * sigmoid(g) * (v + 2),
        ),
        (
            {"activation_type": "geglu", "swiglu_fusion": 1},
            lambda h: gelu(h[..., ::2]) * h[..., 1::2],
        ),
        (
            {"activation_type": "geglu", "swiglu_fusion": 2},
            lambda h: gelu(h[..., :INNER]) * h[..., INNER:],
        ),
        (
            {"activation_type": "swiglu", "swiglu_limit": 0.5, "swiglu_limit_after_activation": 1},
            lambda g, v: np.minimum(g * sigmoid(g), 0.5) * np.clip(v, -0.5, 0.5),
        ),
    ],
)
def test_activations_that_only_cuda_has(options, activate):
    x, scores = tokens(6)
    layers = float_layers(2 if "swiglu_fusion" in options else 1)
    layers += float_layer(INNER, HIDDEN) if activate.__code__.co_argcount == 2 else []
    expected = mixed(x, top_two(scores), layers, activate)
    assert_gives(*node("MoE", [x, scores, *layers], **options), expected)


def test_each_projection_has_its_own_bits():
    def decoded(packed, scales, bits):
        fields = (packed[..., None] >> np.arange(0, 8, bits)) % 2**bits - 2 ** (bits - 1)
        return fields.reshape(*scales.shape, -1) * scales[..., None]

    (x, scores), layers = tokens(6), coded_layers(2, 0, fusion=1, second_bits=8)
    third = coded_layer(INNER, HIDDEN, 4, 0)[:3]
    plain = [decoded(*layers[:2], 2), layers[2], decoded(*layers[3:5], 8), layers[5]]
    plain += [decoded(*third[:2], 4), third[2]]
    shares = top_two(scores) / top_two(scores).sum(1, keepdims=True)
    expected = mixed(x, shares, plain, lambda g, v: np.maximum(g, 0) * v)
    bits = {"fc1_expert_weight_bits": 2, "fc2_expert_weight_bits": 8}
    assert_gives(*node("QMoE", [x, scores, *layers, *third], **bits), expected)


def test_sparse_mixer():
    x, layers = tokens(20)[0], float_layers(1)
    scores = 1 + floats(20, EXPERTS) / 40
    shares = np.zeros(scores.shape)
    for row, share in zip(scores, shares, strict=True):
        for own in np.argsort(row)[-2:]:
            rivals = (row <= row[own]) & (row[own] - row <= 0.02 * row[own])
            share[own] = np.exp(row[own]) / np.exp(row[rivals]).sum()
    model, feeds = node("MoE", [x, scores, *layers], use_sparse_mixer=1, activation_type="identity")
    assert_gives(model, feeds, mixed(x, shares, layers, lambda h: h))


def test_an_expert_that_is_not_chosen_is_not_computed():
    (x, scores), layers = tokens(6), float_layers()
    scores[:, 3] = -50
    expected = run_ort(*node("MoE", [x, scores, *layers], **SWIGLU))
    for each in layers:
        each[3] = np.nan
    assert_gives(*node("MoE", [x, scores, *layers], **SWIGLU), expected)


@pytest.mark.parametrize("op", ["MoE", "QMoE"])
def test_simplify_writes_standard_operators(op):
    layers, block = (float_layers(), None) if op == "MoE" else (coded_layers(zeros=True), 16)
    model, feeds = node(op, tokens(2, 3) + layers, block_size=block, **GPT_OSS)
    written = plait.load(model).simplify().to_bytes()
    assert {each.domain for each in onnx.load_from_string(written).graph.node} == {""}
    assert_close(run_ort(written, feeds), run_ort(model, feeds))


def test_the_gradient_kernels_agree_with_the_gradient_model():
    model, feeds = node("QMoE", tokens(9) + coded_layers(zeros=True), block_size=16, **GPT_OSS)
    feeds["y0_grad"] = floats(9, HIDDEN)
    loaded = plait.load(model)
    expected = run_ort(loaded.grad("y0", ["x0", "x1"]).to_bytes(), feeds)[-2:]
    assert_close(list(loaded.gradients(feeds, "y0", ["x0", "x1"]).values()), expected, 2e-5)


def test_the_command_verifies_a_gradient(tmp_path):
    model, feeds = node("MoE", tokens(3) + float_layers(), **SWIGLU)
    onnx.save(model, tmp_path / "experts.onnx")
    np.savez(tmp_path / "feeds.npz", **feeds)
    said = run_command("grad", tmp_path / "experts.onnx", tmp_path / "feeds.npz", "--verify")
    assert "match float64 finite differences" in said.stdout


def changed(inputs, index, value):
    return [*inputs[:index], value, *inputs[index + 1 :]]


FLOAT, CODED = tokens(3) + float_layers(), tokens(3) + coded_layers(zeros=True)


@pytest.mark.parametrize(
    ("op", "inputs", "options", "words"),
    [
        ("MoE", FLOAT, {"k": 6}, "k must be"),
        ("MoE", FLOAT, {"k": 0}, "k must be"),
        ("MoE", FLOAT, {"activation_type": "cube"}, "cube"),
        ("MoE", FLOAT, {"swiglu_fusion": 0}, "fc3"),
        ("MoE", FLOAT, {"swiglu_fusion": 3}, "swiglu_fusion"),
        ("MoE", FLOAT, {"k": 3, "use_sparse_mixer": 1}, "use_sparse_mixer"),
        ("MoE", changed(FLOAT, 0, floats(3, 16)), {}, "inner sizes"),
        ("MoE", changed(FLOAT, 1, floats(4, EXPERTS)), {}, "rows of their scores"),
        ("MoE", changed(FLOAT, 1, floats(3, 4)), {}, "axis 1 of input 1"),
        ("MoE", changed(FLOAT, 2, floats(4, 2 * INNER, HIDDEN)), {}, "axis 0 of input 2"),
        ("MoE", changed(FLOAT, 3, floats(EXPERTS, INNER)), {}, "MoE"),
        ("MoE", changed(FLOAT, 4, floats(0, HIDDEN, INNER)), {}, "empty"),
        ("QMoE", CODED, {"block_size": 32}, "QMoE"),
        ("QMoE", CODED, {"block_size": 12}, "block_size"),
        ("QMoE", CODED, {"quant_type": "fp4"}, "quant_type"),
        ("QMoE", CODED, {"weights_prepacked": 1}, "weights_prepacked"),
        ("QMoE", CODED, {"expert_weight_bits": 3}, "expert_weight_bits"),
        ("QMoE", changed(CODED, 3, None), {}, "scales"),
        ("QMoE", changed(CODED, 11, codes(EXPERTS, 1, 1)), {"block_size": 16}, "QMoE"),
        ("QMoE", [*CODED, None, None, floats(EXPERTS)], {}, "global scale"),
    ],
)
def test_what_does_not_fit_is_refused(op, inputs, options, words):
    with pytest.raises(plait.Error, match=words):
        run_plait(*node(op, inputs, **SWIGLU | options))
