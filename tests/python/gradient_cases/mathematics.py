import numpy as np

from gradient_cases import distinct, fed, given, graph, normal, op, uniform

ANYWHERE = """Abs Neg Exp Erf Sin Cos Atan Sinh Cosh Tanh Asinh Relu LeakyRelu Elu Selu Sigmoid
HardSigmoid Softplus Softsign Mish Gelu ThresholdedRelu Shrink"""
PAIRS = [
    (("N", 3), ("N", 3)),
    (("N", 1, 3), ("M", 1)),
    ((), ("N",)),
]
REDUCTIONS = "Sum Mean Prod Min Max L1 L2 SumSquare LogSumExp"
NEWEST = {"opset": 29, "onnxruntime": False}
LABELS = [[0, 2], [1, 2], [3, 0]]


def reductions(name, draw):
    return [
        op(name, draw("N", 3, "M")),
        op(name, draw("N", 3, "M"), [0, -1], keepdims=0),
        op(name, draw("N", 3), fed([-1]), keepdims=0),
        op(name, draw("N", 2), np.int64([]), noop_with_empty_axes=1),
    ]


def positive(*shape):
    return uniform(0.5, 2, *shape)


CASES = [
    *(op(name, distinct("N", 3)) for name in ANYWHERE.split()),
    *(op(name, positive("N", 3)) for name in ("Reciprocal", "Sqrt", "Log")),
    *(op(name, uniform(-0.8, 0.8, "N", 3)) for name in ("Tan", "Asin", "Acos", "Atanh")),
    op("Acosh", uniform(1.3, 3, "N")),
    *(op(name, given([-1, 0, 1])) for name in ("Atan", "Asinh")),
    op("Expm1", normal("N", 3), **NEWEST),
    op("Log1p", uniform(-0.7, 2, "N", 3), **NEWEST),
    op("Gelu", normal("N", 3), approximate="tanh"),
    op("GeGLU", normal("N", 3), normal("N", 3), **NEWEST),
    op("GeGLU", normal("N"), normal("N"), approximate="tanh", **NEWEST),
    op("SwiGLU", normal("N", 3), normal("N", 3), alpha=1.5, opset=28),
    op("Celu", distinct("N", 3), alpha=2.0, opset=28),
    op("LeakyRelu", distinct("N", 3), alpha=-0.5),
    op("HardSigmoid", distinct("N", 3), alpha=0.7, beta=0.4),
    op("HardSwish", given([-4, -2, 0.5, 2.5, 4])),
    op("Swish", normal("N", 3), alpha=1.5, opset=24),
    op("PRelu", distinct("N", 3, 2), normal(3, 1)),
    op("Clip", distinct("N", 3), given(-1), given(1)),
    op("Clip", distinct("N", 3), given(1), given(-1)),
    op("Clip", distinct("N", 3), None, given(0.5)),
    op("Clip", distinct("N", 3), given(0.5)),
    op("Clip", given([-1, 0.5, 5.5, 7]), 0.0, 6.0),
    *(
        op(name, normal(*x), positive(*y))
        for name in ("Add", "Sub", "Mul", "Div", "Min", "Max")
        for x, y in PAIRS
    ),
    op("Mul", normal("N", 3), normal("M", 3), sizes={"N": (1, 4), "M": (4, 1)}),
    op("Div", normal("N"), 3.0),
    *(op(name, normal("N", 3), normal(3), normal()) for name in ("Sum", "Mean", "Min", "Max")),
    op("Mod", given([5.3, -5.3, 0.4]), given([[2], [-1.5]]), fmod=1),
    op("Mod", given([5.3, -5.3, 0.4]), given([[2], [-1.5]]), opset=28),
    op("Pow", positive("N", 3), normal(3)),
    op("Pow", normal("N", 3), [0, 1, 4]),
    *(op("Pow", positive("N"), exponent) for exponent in (0.0, 1.0, 2.0, 3.0, 0.5, -1.5)),
    op("Where", fed([[True], [False]]), normal(3), normal("N", 1, 1)),
    op("CastLike", normal("N"), 1.0),
    graph(
        "widen",
        "g (real[N] x) => (real[?] y) { wide = Cast<to = 11>(x) y = CastLike(wide, x) }",
        normal("N"),
    ),
    *(case for name in REDUCTIONS.split() for case in reductions("Reduce" + name, distinct)),
    *reductions("ReduceLogSum", positive),
    op("ReduceProd", given([[2, 3, 5], [7, 0, -2], [0, 6, 0], [0, 0, 0]]), [1]),
    *(
        op(name, x, axis, exclusive=exclusive, reverse=reverse, opset=opset)
        for name, opset, x in [
            ("CumSum", 21, normal("N", 3)),
            ("CumProd", 26, given([[2, 0, -1, 3], [0, 1.5, 0, 2]])),
        ]
        for exclusive, reverse, axis in [(0, 0, 1), (0, 1, fed(-1)), (1, 0, -1), (1, 1, 0)]
    ),
    op("LogCumSumExp", normal("N", 3), **NEWEST),
    op("LogCumSumExp", given([[1, 1, 0, 2], [3, -1, 3, 0]]), axis=-1, **NEWEST),
    op("Dropout", normal("N", 3)),
    op("Dropout", normal("N", 3), 0.5, fed(False)),
    *(
        op(name, normal(3, 4, 2), fed(LABELS), *weights, reduction=reduction, ignore_index=ignored)
        for name in ("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
        for reduction, weights, ignored in [
            ("mean", [], None),
            ("mean", [positive(4)], 2),
            ("none", [], 0),
        ]
    ),
    op("SoftmaxCrossEntropyLoss", normal(3, 4, 2), fed(LABELS), outputs=2, reduction="sum"),
    op("MeanVarianceNormalization", normal("N", 2, 2, 3)),
    op("LpNormalization", distinct("N", 3), p=1),
    op("LpNormalization", normal("N", 3), axis=0),
    op("Det", normal("B", "N", "N")),
    op("Det", given([[1, 2, 3], [2, 4, 6], [0, 1, -1]])),
    op("DFT", normal("B", "N", 2)),
    op("DFT", normal("B", 5, 1), 3),
    op("DFT", normal(2, 3, 2, 2), 5, fed(1), inverse=1),
    *(op("DFT", normal("B", 5, 1), length, onesided=1) for length in (None, 8)),
    *(op("DFT", normal("B", 4, 2), length, onesided=1, inverse=1) for length in (None, 4, 9)),
    # ONNX Runtime gets the forward transform wrong when an odd length drops bins.
    op("DFT", normal("B", 4, 2), 5, onesided=1, inverse=1, onnxruntime=False),
    op("STFT", normal("B", "N", 1), 2, normal(4), sizes={"N": (8, 11)}),
    *(
        op(
            name,
            given(0.1),
            2,
            *[positive("N")] * (2 + states),
            outputs=1 + states,
            domain="ai.onnx.preview.training",
            opset=1,
            onnxruntime=False,
            norm_coefficient=0.1,
            **attrs,
        )
        for name, states, attrs in [
            ("Adagrad", 1, {}),
            ("Adam", 2, {}),
            ("Momentum", 1, {"alpha": 0.9, "beta": 0.5, "mode": "nesterov"}),
        ]
    ),
]
