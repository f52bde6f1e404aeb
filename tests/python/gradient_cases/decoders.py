"""The layers of onnxruntime-genai's decoders."""

import numpy as np

from gradient_cases import fed, given, normal, op, uniform

_CONTRIB = {"domain": "com.microsoft", "opset": 1, "float64": False}
# Far enough apart that no difference changes the choice of experts.
_SCORES = given([[0.1, 0.9, -0.6], [1.0, -0.4, 0.3], [-0.8, 0.2, 0.7], [0.5, 1.1, -0.2]])
_SWIGLU = {"k": 2, "activation_type": "swiglu", "swiglu_fusion": 1, **_CONTRIB}
_TOKENS = normal("B", "S", 4)


def _small(*shape):
    return uniform(-0.5, 0.5, *shape)


def _codes(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


CASES = [
    op(
        "MoE",
        normal(4, 3),
        _SCORES,
        _small(3, 4, 3),
        _small(3, 4),
        _small(3, 3, 2),
        normal(3, 3),
        **_SWIGLU,
    ),
    op(
        "QMoE",
        _small(2, 2, 8),
        _SCORES,
        _codes(3, 16, 4),
        np.full((3, 16), 0.05),
        _small(3, 16),
        _codes(3, 8, 4),
        uniform(0.05, 0.2, 3, 8),
        **_SWIGLU,
    ),
    op(
        "LinearAttention",
        _small("B", "S", 2),
        _small("B", "S", 2),
        _TOKENS,
        normal("B", 2, 2, 2),
        uniform(-1, 0, "B", "S", 2),
        uniform(0, 1, "B", "S", 2),
        q_num_heads=1,
        kv_num_heads=2,
        outputs=2,
        **_CONTRIB,
    ),
    op(
        "GatedDeltaNet",
        _small("B", 2, 1, 2),
        _small("B", 2, 1, 2),
        normal("B", 2, 2, 3),
        None,
        *[normal("B", 2, 2)] * 2,
        normal("B", 2, 3, 2),
        *[_small(2)] * 2,
        gate_activation="softplus",
        beta_activation="sigmoid",
        outputs=2,
        **_CONTRIB,
    ),
    op(
        "CausalConvWithState",
        _TOKENS,
        normal(4, 1, 3),
        None,
        normal("B", 2, 4),
        channels_last=1,
        outputs=2,
        **_CONTRIB,
    ),
    op("GatedRMSNorm", _TOKENS, normal(2), _TOKENS, epsilon=0.5, **_CONTRIB),
    op("GatedAdd", _TOKENS, _TOKENS, normal("B", "S", 1), **_CONTRIB),
    op("LinearAttentionGate", _TOKENS, normal(4), normal(4), _TOKENS, outputs=2, **_CONTRIB),
    op(
        "MRotaryEmbedding",
        normal(2, 1, 6),
        fed([[[0], [1]], [[2], [0]], [[1], [1]]]),
        *[normal(3, 3)] * 2,
        mrope_section=[1, 1, 1],
        num_heads=1,
        **_CONTRIB,
    ),
    op(
        "DecoderMaskedMultiHeadAttention",
        *[normal("B", 1, 4)] * 3,
        None,
        None,
        *[normal("B", 2, 3, 2)] * 2,
        np.int32([1]),
        num_heads=2,
        past_present_share_buffer=1,
        outputs=3,
        **_CONTRIB,
    ),
    *(
        op(
            "GroupQueryAttention",
            normal(2, 2, 4),
            *[normal(2, 2, 2)] * 2,
            *[normal(2, 1, 3, 2)] * 2,
            fed(np.int32([2, 4])),
            np.int32(5),
            num_heads=2,
            kv_num_heads=1,
            local_window_size=2,
            sliding_window_cache=slides,
            outputs=3,
            **_CONTRIB,
        )
        for slides in (0, 1)
    ),
]
