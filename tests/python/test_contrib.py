"""ONNX Runtime's own operators, one at a time, against ONNX Runtime."""

from functools import partial

import ml_dtypes
import numpy as np
import onnx
import plait
import pytest
from support import assert_close, assert_same_as_oracles, run_ort, run_plait, single_node
from support.arrays import normal
from support.plans import planned_operators

rng = np.random.default_rng(8)


floats = partial(normal, rng)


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


def borrowing(length, cached):
    """A layer with no keys of its own, over another's cache."""
    new, cache = floats(1, 0, 32), floats(1, 2, cached, 16)
    inputs = [floats(1, length, 64), new, new, cache, -cache, ints(cached - 1), np.int32(cached)]
    options = {"outputs": 3, "num_heads": 4, "kv_num_heads": 2, "do_rotary": 1}
    return contrib("GroupQueryAttention", *inputs, *tables(8), **options)


def gathered(table, *rest, indices=((1, -2, 6), (-7, 0, -6)), **options):
    inputs = [table, np.array(indices), *rest]
    return contrib("GatherBlockQuantized", *inputs, constant=(0, 3), **options)


def small(dtype, *shape):
    """Floats of few bits, or integers from 0 to 5."""
    return rng.uniform(0, 6, shape).astype(dtype)


def bnb4(k, n, block, kind, **options):
    inputs = [floats(2, 3, k), codes(-(-k * n // 2)), scales(-(-k * n // block))]
    return contrib("MatMulBnb4", *inputs, K=k, N=n, block_size=block, quant_type=kind, **options)


def quantised_embedding(dtype, segments):
    shapes = [(2, 8), (6, 8), (2, 8) if segments else None, (8,), (8,)]

    def for_each_table(make):
        return [shape and make(shape) for shape in shapes]

    inputs = [IDS, 1 - IDS if segments else None]
    inputs += [*for_each_table(lambda shape: codes(*shape).view(dtype)), PADDING]
    inputs += for_each_table(lambda _: scales()) + for_each_table(lambda _: codes().view(dtype))
    return contrib("QEmbedLayerNormalization", *inputs, outputs=2, epsilon=1e-2)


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
ACTIVATION_PARAMETERS = {"activation_alpha": 0.4, "activation_beta": 0.7, "activation_gamma": 1.5}
PLACES = np.array([[3, 0, 1], [5, 2, 2]])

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
    contrib("FusedMatMul", floats(8), floats(3, 8), transA=1, transB=1),
    contrib("FusedMatMul", floats(5, 2, 3, 4), floats(2, 3, 4, 2), transBatchA=1),
    *(
        contrib("FusedGemm", X[0], floats(8, 4), activation=name, **ACTIVATION_PARAMETERS)
        for name in ("Selu", "Celu", "HardSigmoid", "ScaledTanh", "ParametricSoftplus")
    ),
    contrib("FusedConv", *CONV, floats(3), floats(1, 3, 3, 3), activation="Relu"),
    contrib("FusedConv", *CONV, activation="Clip", activation_params=[-1.0, 2.0]),
    contrib("SimplifiedLayerNormalization", X, ROW, domain="", epsilon=1e-3),
    contrib("SimplifiedLayerNormalization", X, floats(5, 8), domain="", axis=1, outputs=2),
    contrib("SkipSimplifiedLayerNormalization", X, floats(2, 5, 8), ROW, outputs=4),
    contrib("SkipLayerNormalization", X, floats(2, 5, 8), ROW, floats(8), floats(8), epsilon=1e-3),
    contrib("SkipSimplifiedLayerNormalization", X, floats(2, 5, 8), ROW, floats(8), epsilon=1e-3),
    contrib("EmbedLayerNormalization", IDS, 1 - IDS, *TABLES, ROW, floats(8), PADDING, outputs=3),
    quantised_embedding(np.uint8, segments=True),
    quantised_embedding(np.int8, segments=False),
    contrib("Attention", *QKV, num_heads=2),
    contrib("Attention", *QKV, ints([1], [1]), num_heads=2),
    contrib("Attention", *QKV, ints(5, 2, 0, 5, 7, 0, 5, 7), num_heads=2),
    contrib("Attention", *QKV, np.int32(floats(2, 5, 5) > -1), num_heads=2, mask_filter_value=-2.0),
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
        *[floats(3, 2, 4)] * 3,
        None,
        ints(2, 1, 2, *[0, 2, 3, 5] * 2),
        num_heads=2,
    ),
    contrib("MultiHeadAttention", floats(2, 1, 8), X, -X, num_heads=2, unidirectional=1),
    contrib("MultiHeadAttention", floats(2, 3, 8), X, -X, num_heads=2, unidirectional=1),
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
    contrib("RotaryEmbedding", X, np.int64(IDS), *tables(4), num_heads=1, rotary_embedding_dim=4),
    grouped(4, 0),
    grouped(4, 0, lengths=ints(4, 2)),
    grouped(4, 0, lengths=ints(4, 2), causal=0),
    grouped(3, 0, *tables(8), PLACES, lengths=ints(3, 3), do_rotary=1),
    grouped(3, 2, *tables(8), PLACES[:1], do_rotary=1),
    borrowing(2, 2),
    borrowing(1, 5),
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
    gathered(codes(6, 16), scales(6, 4), codes(6, 1), block_size=16, bits=2),
    gathered(
        small(ml_dtypes.int4, 6, 20), scales(6, 2), small(ml_dtypes.int4, 6, 2), block_size=16
    ),
    gathered(
        small(ml_dtypes.uint4, 20, 6), scales(2, 6), block_size=16, gather_axis=1, quantize_axis=0
    ),
    gathered(small(ml_dtypes.int4, 20, 2), scales(2, 2), block_size=16, quantize_axis=0),
    gathered(small(ml_dtypes.float8_e4m3fn, 6, 32), scales(6, 2), block_size=16),
    gathered(
        small(ml_dtypes.float8_e5m2, 6, 2, 3), scales(1, 2, 1), block_size=0, quantize_axis=-1
    ),
    bnb4(16, 5, 16, 0),
    bnb4(21, 7, 32, 1),
    contrib("MatMulNBits", X, codes(0, 1, 8), scales(0, 1), K=8, N=3, block_size=16),
    contrib(
        "MatMulNBits",
        X,
        codes(3, 0, 8),
        scales(3, 1),
        None,
        None,
        floats(3),
        K=8,
        N=3,
        block_size=16,
    ),
    contrib("CDist", X[0], floats(3, 8)),
    contrib("CDist", np.float64(X[0]), np.float64(floats(3, 8)), metric="euclidean"),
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


def quantised_softmax(version):
    case = contrib("QLinearSoftmax", *coded(3, 4, 5), np.float32(1 / 256), np.uint8(0), axis=1)
    case.values[0].graph.node[0].attribute.append(onnx.helper.make_attribute("opset", version))
    return case


RESULT = np.float32(0.03), np.uint8(100)
INTEGER_CASES = [
    contrib("QLinearAdd", *coded(2, 3, 40), *coded(2, 3, 40), *RESULT, constant=(1, 2, 4, 5, 6, 7)),
    contrib("QLinearAdd", *coded(2, 3, 4), *coded(4), *RESULT),
    contrib("QLinearMul", *coded(2, 3, 4), *coded(3, 1), *RESULT),
    contrib("QLinearSigmoid", *coded(3, 50), *RESULT, constant=(1, 2, 3, 4)),
    contrib("QLinearLeakyRelu", *coded(3, 50), *RESULT, alpha=0.3),
    quantised_softmax(13),
    quantised_softmax(12),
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
    (expected,) = run_ort(model, feeds)
    for optimize in (False, True):
        (got,) = run_plait(model, feeds, optimize)
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        assert np.abs(got.astype(int) - expected).max() <= 1


def with_shapes(model, rename):
    """A copy with each input's sizes given names of their own, or else with no shapes at all."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    for each in model.graph.input:
        for axis, size in enumerate(each.type.tensor_type.shape.dim):
            size.dim_param = f"{each.name}_{axis}"
        if not rename:
            each.type.tensor_type.ClearField("shape")
    return model


@pytest.mark.parametrize("rename", [True, False], ids=["sizes", "ranks"])
@pytest.mark.parametrize(("model", "feeds"), FLOAT_CASES + INTEGER_CASES)
def test_shapes_may_be_known_only_at_run_time(model, feeds, rename):
    vague, expected = with_shapes(model, rename), run_plait(model, feeds, optimize=False)
    for optimize in (False, True):
        assert_close(run_plait(vague, feeds, optimize), expected, 2e-5)


def test_a_wrong_rank_is_refused_at_run_time():
    model, feeds = contrib("MultiHeadAttention", X, X, X, None, PADDING, num_heads=2).values
    for name in feeds:
        with pytest.raises(plait.Error, match="MultiHeadAttention"):
            run_plait(with_shapes(model, False), feeds | {name: feeds[name][None, None]})


@pytest.mark.parametrize(("model", "feeds"), FLOAT_CASES + INTEGER_CASES[:1])
def test_lowering_gives_standard_onnx(model, feeds, tmp_path):
    plait.load(model.SerializeToString()).simplify().save(tmp_path / "lowered.onnx")
    lowered = onnx.load(tmp_path / "lowered.onnx")
    onnx.checker.check_model(lowered, full_check=True)
    assert [each.domain for each in lowered.opset_import] == [""]
    assert_close(run_ort(lowered, feeds), run_ort(model, feeds), 2e-5)


def test_a_table_of_float4():
    table, factors = small(ml_dtypes.float4_e2m1fn, 3, 16), scales(3, 1)
    case = gathered(table, factors, indices=[2, 0], block_size=16)
    assert_close(run_plait(*case.values), [(np.float32(table) * factors)[[2, 0]]])


def test_bnb4_weights_may_be_taken_untransposed():
    model, feeds = bnb4(8, 8, 16, 1).values
    (transposed,) = run_ort(
        model, feeds | {"x0": np.resize(np.eye(8, dtype=np.float32), (2, 3, 8))}
    )
    model.graph.node[0].attribute.append(onnx.helper.make_attribute("transB", 0))
    (got,) = run_plait(model, feeds)
    assert_close(got[..., :6], feeds["x0"] @ transposed.reshape(6, 8).T)


def test_omitted_weights_may_be_overridden():
    model, feeds = nbits(4, 16, 3, 16, 2, "packed", constant=()).values
    model = with_shapes(model, rename=True)
    lowered = plait.load(model.SerializeToString()).simplify().to_bytes()
    for given in (feeds, feeds | {"x1": codes(0, 1, 8), "x2": scales(0, 1), "x3": codes(0, 1)}):
        assert_close(run_plait(model, given), run_ort(model, given))
        assert_close(run_ort(lowered, given), run_ort(model, given))


def test_a_sample_of_padding_in_float16_keeps_its_scores():
    inputs = [*(np.float16(each / 2) for each in QKV), PADDING * ints([0], [1])]
    for penalty in (-10000.0, -3.4e38):
        case = contrib("Attention", *inputs, num_heads=2, mask_filter_value=penalty)
        assert_same_as_oracles(*case.values, 5e-3)


def test_chunks_that_are_padded_on_the_right():
    extra = [*tables(8), *[None] * 7, ints(2, 1)]
    model, feeds = grouped(3, 6, *extra, lengths=ints(5, 2), do_rotary=1).values
    got, expected = run_plait(model, feeds), run_ort(model, feeds)
    for sample, (added, total) in enumerate([(2, 5), (1, 2)]):
        assert_close(got[0][sample, :added], expected[0][sample, :added], 2e-5)
        assert_close(got[1][sample, :, :total], expected[1][sample, :, :total], 2e-5)


HIDDEN_ROW = np.where(np.arange(5)[:, None] == 1, np.float32(-np.inf), floats(1, 1, 5, 5))


@pytest.mark.parametrize(
    ("case", "blind_rows"),
    [
        (grouped(5, 0, local_window_size=0), [0, 1, 2, 3, 4]),
        (grouped(5, 0, lengths=ints(2, 5), local_window_size=2), [3, 4]),
        (grouped(5, 0, None, None, None, HIDDEN_ROW), [1]),
        (contrib("MultiHeadAttention", X, X, X, None, None, HIDDEN_ROW, num_heads=2), [1]),
        (
            contrib(
                "Attention",
                *QKV,
                1 - PADDING,
                num_heads=2,
                unidirectional=1,
                mask_filter_value=-np.inf,
            ),
            [0, 1, 2],
        ),
    ],
)
def test_a_row_that_sees_nothing_gives_zeros(case, blind_rows):
    for optimize in (False, True):
        y = run_plait(*case.values, optimize)[0]
        assert np.isfinite(y).all()
        assert np.flatnonzero(~y[0].any(-1)).tolist() == blind_rows


@pytest.mark.parametrize(
    ("model", "feeds"),
    [
        contrib("Attention", *QKV, ints(1, 2, 3, 4, 5, 5), num_heads=2),
        contrib("Attention", *QKV, PADDING[:, :3], num_heads=2),
        contrib("MultiHeadAttention", X, X, X, None, None, floats(1, 1, 5, 3), num_heads=2),
        contrib("RotaryEmbedding", X, np.arange(5), *tables(4)),
        contrib("RotaryEmbedding", X, np.array([[1], [1]]), *tables(4)),
        contrib(
            "RotaryEmbedding", X, np.array([0]), *tables(1), num_heads=1, rotary_embedding_dim=4
        ),
        contrib(
            "GroupQueryAttention",
            X,
            X,
            X,
            None,
            None,
            ints(7, 7),
            np.int32(8),
            num_heads=1,
            kv_num_heads=1,
        ),
        contrib("EmbedLayerNormalization", IDS, IDS, *TABLES[:2], None, ROW, ROW),
        gathered(codes(6, 24), scales(6, 4), block_size=16),
        contrib("MatMulBnb4", X, codes(7), scales(1), K=8, N=2, block_size=16, quant_type=0),
    ],
)
def test_operands_that_do_not_fit_are_refused(model, feeds):
    with pytest.raises(plait.Error, match=model.graph.node[0].op_type):
        run_plait(model, feeds)


@pytest.mark.parametrize(
    ("model", "feeds"),
    [
        contrib("QLinearLeakyRelu", *coded(3), np.float32(0.5), np.uint8(100)),
        contrib("Binarizer", X, domain="ai.onnx.ml"),
        contrib(
            "LabelEncoder",
            ints(0, 1).astype(np.int64),
            domain="ai.onnx.ml",
            keys_int64s=[1],
            values_int64s=[5],
        ),
    ],
)
def test_a_known_domain_need_not_be_imported(model, feeds):
    expected, domain = run_ort(model, feeds), model.opset_import.pop().domain
    with pytest.warns(UserWarning, match=f"uses {domain} without importing it"):
        assert_close(run_plait(model, feeds), expected)
    loaded = plait.load(model.SerializeToString())
    assert domain in [each.domain for each in onnx.load_from_string(loaded.to_bytes()).opset_import]
    for written in (loaded, loaded.simplify()):
        assert_close(run_ort(written.to_bytes(), feeds), expected)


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


def test_a_large_quantised_lstm_decodes_its_weights_once():
    w, scale, zero = weights(1, 640, 2560), scales(1), np.zeros(1, np.int8)
    inputs = [floats(1, 1, 640), w, w[:, ::-1], *[None] * 5, scale, zero, scale, zero]
    options = {"domain": "com.microsoft", "constant": range(1, 12), "hidden_size": 640}
    assert planned_operators(*single_node("DynamicQuantizeLSTM", inputs, **options)) == {"LSTM": 1}


@pytest.mark.parametrize(
    ("case", "feature"),
    [
        (contrib("Attention", *QKV, num_heads=2, do_rotary=1), "do_rotary"),
        (grouped(1, 2, kv_cache_bit_width=8), "kv_cache_bit_width"),
        (grouped(1, 2, causal=0, local_window_size=2), "local_window_size"),
        (contrib("CDist", X[0], X[1], metric="cosine"), "cosine"),
        (grouped(1, 2, sliding_window_cache=1), "sliding_window_cache without"),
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
