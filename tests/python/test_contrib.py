"""ONNX Runtime's own operators, one at a time, against ONNX Runtime."""

import numpy as np
import onnx
import plait
import pytest
from onnx import helper
from support import assert_close, assert_same_as_oracles, run_ort, run_plait, single_node

rng = np.random.default_rng(8)


def floats(*shape):
    return rng.standard_normal(shape).astype(np.float32)


def codes(*shape):
    return rng.integers(0, 256, shape).astype(np.uint8)


def weights(*shape):
    """Of 7 bits, with which ONNX Runtime's kernels cannot saturate on any CPU."""
    return rng.integers(-64, 64, shape).astype(np.int8)


def ints(*values):
    return np.array(values, np.int32)


def scales(*shape):
    return rng.uniform(0.01, 0.03, shape).astype(np.float32)


def contrib(op, *inputs, domain="com.microsoft", **options):
    return pytest.param(*single_node(op, list(inputs), domain=domain, **options), id=op)


def tables(pairs):
    angles = floats(16, pairs)
    return np.cos(angles), np.sin(angles)


def grouped(length, past, *extra, packed=False, lengths=None, outputs=3, **options):
    lengths = ints(past + length) if lengths is None else lengths
    q, k, v = (floats(len(lengths), length, width) for width in (64, 32, 32))
    qkv = [np.concatenate([q, k, v], 2), None, None] if packed else [q, k, v]
    filled = (np.arange(past) < lengths[:, None] - length)[:, None, :, None]
    caches = [floats(len(lengths), 2, past, 16) * filled for _ in "kv"]
    inputs = [*qkv, *caches, lengths - 1, lengths.max(), *extra]
    return contrib(
        "GroupQueryAttention", *inputs, outputs=outputs, num_heads=4, kv_num_heads=2, **options
    )


def nbits(bits, k, n, block, rows, zeros=None, constant=(1, 2, 3), bias=None):
    blocks = -(-k // block)
    points = {None: None, "packed": codes(n, -(-blocks * bits // 8)), "float": floats(n, blocks)}
    inputs = [floats(rows, k), codes(n, blocks, block * bits // 8), scales(n, blocks)]
    inputs += [points[zeros], None, bias]
    return contrib("MatMulNBits", *inputs, K=k, N=n, bits=bits, block_size=block, constant=constant)


X, ROW = floats(2, 5, 8), floats(8)
QKV = X, floats(8, 24), floats(24)
CONV = floats(1, 2, 5, 5), floats(3, 2, 3, 3)
PADDING = np.array([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]], np.int32)
IDS = rng.integers(0, 2, (2, 5)).astype(np.int32)
TABLES = floats(2, 8), floats(6, 8), floats(2, 8)
PAST = floats(2, 2, 2, 4), floats(2, 2, 2, 4)

FLOAT_CASES = [
    contrib("Gelu", X),
    contrib("BiasGelu", X, ROW),
    contrib("FastGelu", X, ROW),
    contrib("QuickGelu", X, alpha=1.3),
    contrib("FusedMatMul", X, floats(2, 3, 8), transB=1, alpha=0.5),
    contrib(
        "FusedMatMul", floats(5, 2, 8), floats(5, 2, 3), transA=1, transBatchA=1, transBatchB=1
    ),
    contrib(
        "FusedGemm", X[0], floats(8, 4), floats(4), activation="LeakyRelu", activation_alpha=0.2
    ),
    contrib("FusedConv", *CONV, floats(3), floats(1, 3, 3, 3), activation="Relu"),
    contrib("FusedConv", *CONV, activation="Clip", activation_params=[-1.0, 2.0]),
    contrib("SimplifiedLayerNormalization", X, ROW, domain="", epsilon=1e-3),
    contrib("SkipLayerNormalization", X, floats(2, 5, 8), ROW, floats(8), floats(8), epsilon=1e-3),
    contrib("SkipSimplifiedLayerNormalization", X, floats(2, 5, 8), ROW, floats(8), epsilon=1e-3),
    contrib("EmbedLayerNormalization", IDS, 1 - IDS, *TABLES, ROW, floats(8), PADDING, outputs=3),
    contrib("Attention", *QKV, num_heads=2),
    contrib("Attention", *QKV, ints(3, 5), num_heads=2),
    contrib("Attention", *QKV, ints(4, 5, 1, 2), num_heads=2, scale=0.3),
    contrib("Attention", *QKV, PADDING, None, floats(1, 2, 5, 5), num_heads=2),
    contrib("Attention", *QKV, None, np.stack(PAST), outputs=2, num_heads=2, unidirectional=1),
    contrib("Attention", X, floats(8, 20), floats(20), num_heads=2, qkv_hidden_sizes=[8, 8, 4]),
    contrib(
        "MultiHeadAttention", floats(2, 3, 8), X, floats(2, 5, 4), floats(20), PADDING, num_heads=2
    ),
    contrib("MultiHeadAttention", X, *PAST, num_heads=2),
    contrib(
        "MultiHeadAttention",
        X,
        -X,
        X,
        None,
        None,
        floats(2, 1, 5, 7),
        *PAST,
        outputs=3,
        num_heads=2,
        unidirectional=1,
    ),
    contrib("RotaryEmbedding", X, np.array([3]), *tables(2)),
    contrib("RotaryEmbedding", X, np.int64(IDS), *tables(1), num_heads=2, rotary_embedding_dim=2),
    contrib("RotaryEmbedding", floats(2, 2, 5, 4), np.int64(IDS), *tables(2), interleaved=1),
    grouped(4, 0),
    grouped(1, 5, scale=0.2, softcap=2.0),
    grouped(3, 4, *tables(8), do_rotary=1, packed=True),
    grouped(1, 4, *tables(8), do_rotary=1, rotary_interleaved=1),
    grouped(6, 0, local_window_size=3),
    grouped(2, 3, None, None, None, floats(1, 4, 2, 5), floats(4)),
    grouped(2, 3, smooth_softmax=1),
    grouped(1, 4, *tables(8), lengths=ints(3, 5), do_rotary=1),
    nbits(4, 64, 70, 32, 1),
    nbits(4, 100, 9, 16, 7, "packed", bias=floats(9)),
    nbits(4, 48, 20, 16, 2, "float", constant=()),
    nbits(8, 80, 33, 32, 1, "packed"),
    nbits(8, 80, 33, 32, 5),
    nbits(2, 64, 12, 32, 3),
    contrib("GatherBlockQuantized", codes(6, 24), IDS, scales(6, 3), codes(6, 2), block_size=16),
    contrib("GatherBlockQuantized", codes(6, 32), IDS, scales(6, 2), block_size=16, bits=8),
    contrib("DynamicQuantizeMatMul", X, weights(8, 6), scales(6), None, floats(6)),
    contrib(
        "MatMulIntegerToFloat", codes(2, 3, 7), codes(7, 5), scales(), scales(5), codes(), codes(5)
    ),
    contrib(
        "QGemm",
        codes(3, 7),
        scales(),
        codes(),
        weights(5, 7),
        scales(5),
        np.zeros(5, np.int8),
        ints(1, 20, -300, 4, 5),
        transB=1,
        alpha=0.5,
    ),
    contrib(
        "QAttention",
        codes(2, 5, 8),
        weights(8, 24),
        floats(24),
        scales(),
        scales(),
        PADDING,
        np.uint8(128),
        np.int8(0),
        num_heads=2,
    ),
]


def coded(*shape):
    return codes(*shape), scales(), np.uint8(120)


RESULT = np.float32(0.03), np.uint8(100)
INTEGER_CASES = [
    contrib("QLinearAdd", *coded(2, 3, 40), *coded(2, 3, 40), *RESULT, constant=(1, 2, 4, 5, 6, 7)),
    contrib("QLinearAdd", *coded(2, 3, 4), *coded(4), *RESULT),
    contrib("QLinearMul", *coded(2, 3, 4), *coded(3, 1), *RESULT),
    contrib("QLinearSigmoid", *coded(3, 50), *RESULT, constant=(1, 2, 3, 4)),
    contrib("QLinearLeakyRelu", *coded(3, 50), *RESULT, alpha=0.3),
    contrib("QLinearSoftmax", *coded(3, 4, 5), np.float32(1 / 256), np.uint8(0), axis=1),
    contrib("QLinearConcat", *RESULT, *coded(2, 3), *coded(2, 5), axis=1),
    contrib(
        "QLinearAveragePool", *coded(1, 6, 6, 3), *RESULT, kernel_shape=[3, 2], channels_last=1
    ),
    contrib("QLinearGlobalAveragePool", *coded(2, 3, 5, 5), *RESULT),
    contrib("QLinearWhere", floats(3, 4) > 0, *coded(3, 4), *coded(3, 4), *RESULT),
    contrib("QGemm", *coded(3, 8), weights(8, 5), scales(), np.int8(3), None, *RESULT),
]


@pytest.mark.parametrize(("model", "feeds"), FLOAT_CASES)
def test_float_results(model, feeds):
    assert_same_as_oracles(model, feeds, 2e-5)


@pytest.mark.parametrize(("model", "feeds"), INTEGER_CASES)
def test_integer_results_differ_only_by_rounding(model, feeds):
    if model.graph.node[0].op_type == "QLinearSoftmax":
        model.graph.node[0].attribute.append(helper.make_attribute("opset", 13))
    (expected,) = run_ort(model, feeds)
    for optimize in (False, True):
        (got,) = run_plait(model, feeds, optimize)
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        assert np.abs(got.astype(int) - expected).max() <= 1


@pytest.mark.parametrize(("model", "feeds"), FLOAT_CASES + INTEGER_CASES[:1])
def test_lowering_gives_standard_onnx(model, feeds, tmp_path):
    plait.load(model.SerializeToString()).simplify().save(tmp_path / "lowered.onnx")
    lowered = onnx.load(tmp_path / "lowered.onnx")
    onnx.checker.check_model(lowered, full_check=True)
    assert [each.domain for each in lowered.opset_import] == [""]
    assert_close(run_ort(lowered, feeds), run_ort(model, feeds), 2e-5)


def test_quantised_lstm_is_the_lstm_of_its_weights():
    x, w, r = floats(4, 2, 3), weights(2, 3, 20), weights(2, 5, 20)
    w_scale, r_scale, zeros = scales(2, 20), scales(2), np.zeros((2, 20), np.int8)
    options = {"outputs": 3, "hidden_size": 5, "direction": "bidirectional"}
    inputs = [x, w, r, *[None] * 5, w_scale, zeros, r_scale, zeros[:, 0].copy()]
    quantised = single_node("DynamicQuantizeLSTM", inputs, domain="com.microsoft", **options)
    decoded = [
        each.swapaxes(1, 2).copy() for each in (w * w_scale[:, None], r * r_scale[:, None, None])
    ]
    assert_close(run_plait(*quantised), run_ort(*single_node("LSTM", [x, *decoded], **options)))


@pytest.mark.parametrize(
    ("case", "feature"),
    [
        (contrib("Attention", *QKV, num_heads=2, do_rotary=1), "do_rotary"),
        (grouped(1, 2, sliding_window_cache=1), "sliding_window_cache"),
        (contrib("FusedGemm", floats(3, 8), floats(8, 4), activation="Cube"), "Cube"),
        (
            contrib(
                "MatMulNBits",
                floats(1, 16),
                codes(2, 1, 8),
                scales(2),
                None,
                ints(*[0] * 16),
                K=16,
                N=2,
                block_size=16,
            ),
            "g_idx",
        ),
    ],
)
def test_missing_features_are_refused_at_load_by_name(case, feature):
    with pytest.raises(plait.Error, match=feature):
        plait.InferenceSession(case.values[0].SerializeToString())
