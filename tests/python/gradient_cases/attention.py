"""Attention and its relatives."""

import numpy as np

from gradient_cases import fed, normal, op, uniform

_QKV = normal("B", 4, "S", 3), normal("B", 2, 3, 3), normal("B", 2, 3, 2)
_SQUARE = [normal(2, 1, 3, 2)] * 3
_PACKED = normal("B", "S", 4), normal("B", "S", 2), normal("B", "S", 3)
_HEADS = {"q_num_heads": 2, "kv_num_heads": 1}
_PAST = normal("B", 1, 2, 2), normal("B", 1, 2, 3)
_ANGLES = normal(5, 2), normal(5, 2), fed(np.array([[4, 0, 1]]))
_NEWEST = {"opset": 29, "onnxruntime": False}

CASES = [
    op("Attention", *_QKV, normal("S", 3), softcap=2.0, opset=23),
    op("Attention", *_PACKED, None, *_PAST, is_causal=1, outputs=3, opset=23, **_HEADS),
    # Some rows see nothing.
    op("Attention", *_SQUARE, fed([[False, True, True]] * 3), is_causal=1, opset=23),
    op(
        "Attention",
        *_SQUARE,
        None,
        None,
        None,
        fed([2, 0]),
        is_causal=1,
        left_window_size=0,
        opset=25,
    ),
    op("FlexAttention", *_QKV, domain="ai.onnx.preview", opset=1, onnxruntime=False),
    op("RotaryEmbedding", normal(1, "H", 3, 4), *_ANGLES, opset=23, float64=False),
    op(
        "RotaryEmbedding",
        normal(1, 3, 12),
        *_ANGLES,
        num_heads=2,
        interleaved=1,
        rotary_embedding_dim=4,
        opset=23,
        float64=False,
    ),
    op(
        "LinearAttention",
        *_PACKED,
        normal("B", 1, 2, 3),
        uniform(-1, 0, "B", "S", 2),
        uniform(0, 0.5, "B", "S", 1),
        outputs=2,
        float64=False,
        **_HEADS,
        **_NEWEST,
    ),
    op(
        "LinearAttention",
        normal("B", "S", 2),
        normal("B", "S", 2),
        normal("B", "S", 4),
        update_rule="linear",
        q_num_heads=1,
        kv_num_heads=1,
        v_num_heads=2,
        outputs=3,
        float64=False,
        **_NEWEST,
    ),
    op(
        "CausalConvWithState",
        normal("B", 2, "S"),
        normal(2, 1, 3),
        normal(2),
        normal("B", 2, 4),
        dilation=2,
        activation="silu",
        outputs=2,
        float64=False,
        **_NEWEST,
    ),
]
