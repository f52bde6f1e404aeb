"""ONNX Runtime's own operators, and the experimental ones of early ONNX."""

import numpy as np

from gradient_cases import fed, normal, op

_IMAGES = normal("N", 2, 3, 4)
_CONTRIB = {"domain": "com.microsoft", "opset": 1}
_CODES = np.arange(3, 250, 21, dtype=np.uint8)

CASES = [
    op("ImageScaler", _IMAGES, scale=0.5, bias=[1.0, -1.0], opset=7),
    op("Crop", _IMAGES, border=[1, 0, 1, 1], opset=7),
    op("Crop", _IMAGES, border=[1, 1, 0, 0], scale=[1, 2], opset=7),
    op("Affine", _IMAGES, alpha=2.0, beta=1.0, opset=7),
    op("Scale", _IMAGES, scale=3.0, opset=7),
    op("ScaledTanh", _IMAGES, alpha=1.5, beta=0.5, opset=7),
    op("ParametricSoftplus", _IMAGES, alpha=0.5, beta=2.0, opset=7),
    op("DynamicSlice", _IMAGES, [1], [3], [3], opset=7),
    op("MeanVarianceNormalization", _IMAGES, across_channels=1, normalize_variance=0, opset=7),
    op("CDist", normal("N", 3), normal("M", 3), **_CONTRIB),
    op("CDist", normal("N", 3), normal("M", 3), metric="euclidean", **_CONTRIB),
    op(
        "MatMulBnb4",
        normal("N", 6),
        _CODES,
        normal(2),
        K=6,
        N=4,
        block_size=16,
        quant_type=1,
        float64=False,
        **_CONTRIB,
    ),
    op(
        "GatherBlockQuantized",
        _CODES.reshape(3, 4),
        fed([2, 5, 0]),
        normal(3, 1),
        block_size=16,
        float64=False,
        **_CONTRIB,
    ),
]
