"""Matrix products, softmaxes and layer normalisations."""

from gradient_cases import fed, normal, op

_PICKS = fed([[2, 0], [2, 2], [0, 2]])
_NEWEST = {"opset": 29, "onnxruntime": False}

CASES = [
    op("MatMul", normal("N", 3), normal(3, "M")),
    op("MatMul", normal("B", "N", 3), normal(3, 2)),
    op("MatMul", normal("B", 1, 2, 3), normal("H", 3, 2)),
    op("MatMul", normal("K"), normal("B", "K", 2)),
    op("MatMul", normal("B", 2, "K"), normal("K")),
    op("MatMul", normal("K"), normal("K")),
    op("Gemm", normal("N", 3), normal(3, 2), normal(2)),
    op("Gemm", normal(3, "N"), normal(3, 2), normal("N", 1), transA=1, alpha=0.5, beta=-2.0),
    op("Gemm", normal("N", 3), normal(2, 3), transB=1),
    op("Gemm", normal(3, "N"), normal(2, 3), normal(), transA=1, transB=1),
    op("Gemm", normal("B", 3, "N"), normal(3, 2), normal("N", 1), transA=1, beta=2.0, opset=29),
    op("Gemm", normal(3), normal(2, 3), normal(2), transB=1, opset=29),
    op("GroupedMatMul", normal(3, "K"), normal(3, "K", "N"), _PICKS, normal(3, "N"), **_NEWEST),
    op("GroupedMatMul", normal(3, "K"), normal(3, "N", "K"), _PICKS, transB=1, **_NEWEST),
    op("Einsum", normal("B", 2, 3), normal("B", 3, "N"), equation="bij,bjk->bki"),
    op("Einsum", normal("N", "N", 2), normal(2), normal(3), equation="iij,j,k"),
    op("Softmax", normal("N", 3)),
    op("Softmax", normal(2, "N", 3), axis=1),
    op("Softmax", normal(2, "N", 3), opset=11),
    op("LogSoftmax", normal("N", 3), axis=0),
    op("LayerNormalization", normal("N", 4), normal(4), normal(4)),
    op("LayerNormalization", normal("N", 2, 3), normal(3), axis=1, epsilon=0.1),
    op("LayerNormalization", normal("N", 4), normal(4), normal(1), outputs=3, float64=False),
    op("RMSNormalization", normal("N", 2, 3), normal(2, 3), axis=-2, opset=23),
]
