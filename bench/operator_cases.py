"""One node of each operator, in its common types and at a size at which it is used."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from onnx import TensorProto

RNG = np.random.default_rng(0)
# Activations of a transformer and of a CNN, and a photograph in either layout.
TOKENS, IMAGE = (8, 128, 384), (1, 64, 80, 80)
PHOTO, PIXELS = (1, 3, 480, 640), (1, 480, 640, 3)
FLOATS, NUMBERS = ("f4", "f2", "f8"), ("f4", "f2", "f8", "i4", "i8")


@dataclass(frozen=True)
class Fed:
    """An input that is fed on each run. Other inputs are constants. Floats lie between the bounds,
    and integers from the first up to the second."""

    shape: tuple[int, ...]
    dtype: str = "f4"
    low: float = 1
    high: float = 100

    def draw(self) -> np.ndarray:
        values = RNG.uniform(self.low, self.high, self.shape)
        if self.dtype == "O":
            return np.char.add("Word ", values.astype(int).astype(str)).astype(object)
        return (
            values > (self.low + self.high) / 2 if self.dtype == "?" else values.astype(self.dtype)
        )


@dataclass(frozen=True)
class Case:
    op: str
    inputs: list[Any]
    attributes: dict[str, Any] = field(default_factory=dict)
    outputs: int = 1
    note: str = ""

    @property
    def name(self) -> str:
        first = next(each for each in self.inputs if isinstance(each, Fed))
        dtype = "string" if first.dtype == "O" else np.dtype(first.dtype).name
        return f"{self.op} {dtype} {self.note}".strip()


def case(op: str, *inputs: Any, note: str = "", outputs: int = 1, **attributes: Any) -> Case:
    return Case(op, list(inputs), attributes, outputs, note)


def signed(shape: tuple[int, ...] = TOKENS, dtype: str = "f4") -> Fed:
    return Fed(shape, dtype, -3, 3) if dtype[0] != "u" else Fed(shape, dtype, 0, 256)


def weights(*shape: int, dtype: str = "f4") -> np.ndarray:
    return Fed(shape, dtype, 0.01, 0.1).draw() if dtype[0] == "f" else Fed(shape, dtype).draw()


def indices(shape: tuple[int, ...], count: int) -> Fed:
    return Fed(shape, "i8", 0, count)


def unary() -> Iterator[Case]:
    names = """Acos Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid
        HardSwish IsInf IsNaN LeakyRelu Log Mish Reciprocal Round Selu Shrink Sigmoid Sin Sinh
        Softplus Softsign Sqrt Tan Tanh ThresholdedRelu"""
    for op in names.split():
        for dtype in FLOATS:
            yield case(op, Fed(TOKENS, dtype, 0.01, 0.99))
    yield case("Acosh", Fed(TOKENS))
    for dtype in (*NUMBERS, "i1"):
        yield from (case(op, signed(TOKENS, dtype)) for op in ("Abs", "Neg", "Relu", "Sign"))
        yield case("Clip", signed(TOKENS, dtype), np.array(0, dtype), np.array(2, dtype))
    yield case("Not", Fed(TOKENS, "?"))
    yield case("BitwiseNot", Fed(TOKENS, "i4"))
    yield case("Dropout", signed())
    yield case("Identity", signed())
    casts = "f4:FLOAT16 f4:DOUBLE f4:INT32 f4:INT64 f4:UINT8 f4:INT8 f4:BOOL f2:FLOAT f8:FLOAT "
    casts += (
        "f8:INT64 u1:FLOAT u1:INT32 i4:FLOAT i4:INT64 i8:FLOAT i8:INT32 i8:BOOL ?:FLOAT ?:INT64"
    )
    for source, target in (pair.split(":") for pair in casts.split()):
        to = getattr(TensorProto, target)
        yield case("Cast", Fed(TOKENS, source), to=to, note=f"to {target.lower()}")


def binary() -> Iterator[Case]:
    for dtype in (*NUMBERS, "u1"):
        x, row = Fed(TOKENS, dtype, 1, 12), Fed(TOKENS[-1:], dtype, 1, 12)
        for op in [
            "Add",
            "Sub",
            "Mul",
            "Div",
            "Min",
            "Max",
            "Equal",
            "Less",
            "LessOrEqual",
            "Greater",
            "GreaterOrEqual",
        ]:
            yield case(op, x, x)
        yield case("Add", x, row, note="and a row")
        yield case("Div", x, np.array(3, dtype), note="by a scalar")
        yield case("Mod", x, x, fmod=int(dtype[0] == "f"))
        yield case("Where", Fed(TOKENS, "?"), x, x, note=f"of {np.dtype(dtype).name}")
        yield case("Pow", x, np.array(2, dtype), note="squared")
    for dtype in FLOATS:
        x = Fed(TOKENS, dtype, 0.1, 3)
        yield from (case("Pow", x, x), case("Sum", x, x, x), case("Mean", x, x, x))
        yield case("PRelu", signed(IMAGE, dtype), weights(64, 1, 1, dtype=dtype))
    for op in ("And", "Or", "Xor"):
        yield case(op, Fed(TOKENS, "?"), Fed(TOKENS, "?"))
        yield case(f"Bitwise{op}", Fed(TOKENS, "i4"), Fed(TOKENS, "i4"))
    for dtype in ("u1", "u4"):
        yield case("BitShift", Fed(TOKENS, dtype), np.array(3, dtype), direction="RIGHT")


def reductions() -> Iterator[Case]:
    for dtype in NUMBERS:
        x = Fed(TOKENS, dtype, 0.99, 1.01) if dtype[0] == "f" else Fed(TOKENS, dtype, 1, 2)
        for axis in (2, 1):
            note, varied = f"on axis {axis}", Fed(TOKENS, dtype)
            for op in ["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare"]:
                yield case(f"Reduce{op}", x, [axis], note=note)
            yield case("ArgMax", varied, axis=axis, note=note)
            yield case("ArgMin", varied, axis=axis, note=note)
            yield case("CumSum", x, np.int64(axis), note=note)
        yield case("TopK", Fed((8, 50000), dtype, 0, 6e4), [50], outputs=2)
    for dtype in FLOATS:
        for op in ("ReduceLogSum", "ReduceLogSumExp"):
            yield case(op, Fed(TOKENS, dtype, 0.1, 3), [2])
        for op in ("Softmax", "LogSoftmax", "Hardmax"):
            yield case(op, signed(TOKENS, dtype))
            yield case(op, signed(IMAGE, dtype), axis=1, note="of channels")
    short = signed((50000, 4))
    yield from (case(op, short, [1], note="of short rows") for op in ("ReduceSum", "ReduceMax"))
    yield from (case(op, short, axis=1, note="of short rows") for op in ("ArgMax", "Softmax"))
    yield case("ReduceMax", signed(TOKENS, "u1"), [2])
    yield case("TopK", Fed((64, 1000)), [1000], outputs=2, note="as a sort")


def movement() -> Iterator[Case]:
    for dtype in ("f4", "f2", "u1", "i8"):
        x, image = signed(TOKENS, dtype), signed(IMAGE, dtype)
        yield case("Transpose", x, perm=[0, 2, 1])
        yield case("Transpose", signed((8, 128, 6, 64), dtype), perm=[0, 2, 1, 3], note="of heads")
        yield case("Transpose", signed(PIXELS, dtype), perm=[0, 3, 1, 2], note="to planes")
        yield case("Transpose", signed(PHOTO, dtype), perm=[0, 2, 3, 1], note="to pixels")
        yield case("Concat", x, x, axis=2)
        yield case("Concat", *[signed((50000, 2), dtype)] * 2, axis=1, note="of short rows")
        yield case("Split", x, axis=2, num_outputs=3, outputs=3)
        yield case("Slice", x, [0], [192], [2])
        yield case("Slice", image, [0, 0], [80, 80], [2, 3], [2, 2], note="with steps")
        yield case("Slice", signed(PIXELS, dtype), [-1], [-4], [3], [-1], note="to swap colours")
        yield case("Tile", x, [1, 1, 2])
        yield case("Expand", signed((8, 128, 1), dtype), list(TOKENS))
        for mode in ("constant", "reflect", "edge"):
            yield case("Pad", image, [0, 0, 2, 2] * 2, mode=mode, note=mode)
        yield case("Gather", signed((30000, 96), dtype), indices((8, 512), 30000))
        yield case("Gather", x, indices((200,), 384), axis=2, note="of columns")
        yield case("GatherElements", x, indices(TOKENS, 384), axis=2)
        yield case("GatherND", x, indices((50000, 3), 8))
        yield case(
            "ScatterElements", x, indices((8, 128, 1), 384), signed((8, 128, 1), dtype), axis=2
        )
        yield case("ScatterND", x, [[1], [5]], signed((2, 128, 384), dtype))
        yield case("Compress", x, Fed((384,), "?"), axis=2)
        yield case("NonZero", Fed(TOKENS, dtype, 0, 2))
        yield case("Trilu", x)
        yield case("DepthToSpace", image, blocksize=2, mode="CRD")
        yield case("SpaceToDepth", image, blocksize=2)
    x = signed()
    yield from (case("Reshape", x, [-1, 384]), case("Flatten", x), case("Unsqueeze", x, [0]))
    yield from (case("Squeeze", signed(IMAGE), [0]), case("Shape", x), case("Size", x))
    yield case("NonZero", Fed(TOKENS, "?"))
    yield case(
        "ScatterElements", x, indices(TOKENS, 128), x, axis=1, reduction="add", note="adding"
    )
    yield case("ReverseSequence", x, [100] * 8, batch_axis=0, time_axis=1)
    yield case("CenterCropPad", signed(PHOTO), [400, 400], axes=[2, 3])
    yield case("OneHot", indices((4000,), 100), np.int64(100), np.array([0, 1], "f"))
    yield case("Unique", indices((100000,), 5000), outputs=4)
    yield case("EyeLike", signed((600, 600)))
    yield case("ConstantOfShape", Fed((2,), "i8", 600, 601))
    for dtype in ("f4", "i8"):
        yield case("Range", Fed((), dtype, 0, 0), np.array(400000, dtype), np.array(1, dtype))


def pictures() -> Iterator[Case]:
    for dtype in ("f4", "u1"):
        for mode in ("nearest", "linear", "cubic"):
            # ONNX Runtime clips bytes between the two axes, so these leave room to overshoot.
            photo, pixels = Fed(PHOTO, dtype, 64, 192), Fed(PIXELS, dtype, 64, 192)
            for x, sizes, note in (
                (signed(IMAGE, dtype), [1, 64, 160, 160], "doubling"),
                (photo, [1, 3, 224, 224], "of planes"),
                (pixels, [1, 224, 224, 3], "of pixels"),
                (pixels, [1, 720, 960, 3], "enlarging pixels"),
            ):
                yield case("Resize", x, None, None, sizes, mode=mode, note=f"{mode}, {note}")
        sizes = [1, 3, 224, 224]
        yield case("Resize", photo, None, None, sizes, mode="linear", antialias=1, note="antialias")
    image, corners = signed(IMAGE), np.sort(Fed((3000, 2, 2), "f4", 0, 80).draw(), 1).reshape(-1, 4)
    for mode in ("nearest", "linear", "cubic"):
        yield case("GridSample", image, Fed((1, 80, 80, 2), "f4", -1, 1), mode=mode, note=mode)
    yield case("AffineGrid", signed((4, 2, 3)), [4, 3, 224, 224])
    yield case("RoiAlign", image, corners[:100], [0] * 100, output_height=7, output_width=7)
    yield case("MaxRoiPool", image, np.pad(corners[:100], [(0, 0), (1, 0)]), pooled_shape=[7, 7])
    scores = Fed((1, 4, 3000), "f4", 0, 1)
    yield case("NonMaxSuppression", corners[None], scores, [100], np.array([0.5], "f"))
    yield case("Col2Im", signed((1, 32 * 9, 62 * 62)), [64, 64], [3, 3])


def layers() -> Iterator[Case]:
    window: dict[str, Any] = {"kernel_shape": [3, 3], "strides": [2, 2]}
    for dtype in FLOATS:
        x, image, each = signed(TOKENS, dtype), signed(IMAGE, dtype), weights(64, dtype=dtype)
        yield case("MatMul", x, weights(384, 384, dtype=dtype))
        yield case("Gemm", signed((256, 384), dtype), weights(384, 384, dtype=dtype), transB=1)
        yield case("Einsum", x, x, equation="bik,bjk->bij")
        yield case("Conv", image, weights(64, 64, 3, 3, dtype=dtype))
        yield case("ConvTranspose", image, weights(64, 16, 2, 2, dtype=dtype), strides=[2, 2])
        yield from (case(op, image, **window) for op in ("MaxPool", "AveragePool", "LpPool"))
        yield from (case(f"Global{op}Pool", image) for op in ("Max", "Average", "Lp"))
        yield case("BatchNormalization", image, each, each, each, each)
        yield case("InstanceNormalization", image, each, each)
        yield case("GroupNormalization", image, each, each, num_groups=8)
        yield case("LayerNormalization", x, weights(384, dtype=dtype))
        yield case("RMSNormalization", x, weights(384, dtype=dtype))
        yield case("LpNormalization", x)
    image, heads = signed(IMAGE), signed((2, 6, 256, 64))
    yield case("MatMul", Fed((256, 256), "i4"), Fed((256, 256), "i4"))
    yield case("Conv", signed((1, 64, 4000)), weights(64, 64, 5), note="of a signal")
    yield case("Conv", signed((1, 16, 24, 24, 24)), weights(16, 16, 3, 3, 3), note="of a volume")
    yield case("Conv", image, weights(64, 1, 3, 3), group=64, note="depthwise")
    yield case("DeformConv", image, weights(16, 64, 3, 3), signed((1, 18, 78, 78)))
    yield case("MaxPool", signed(IMAGE, "u1"), **window)
    yield case("MaxPool", image, **window, outputs=2, note="with indices")
    places = np.arange(np.prod(IMAGE)).reshape(IMAGE) * 4
    yield case("MaxUnpool", image, places, kernel_shape=[2, 2], strides=[2, 2])
    yield from (case("LRN", image, size=5), case("MeanVarianceNormalization", image))
    yield case("Attention", heads, heads, heads)
    yield case("RotaryEmbedding", heads, weights(2, 256, 32), weights(2, 256, 32))
    for op, gates in {"RNN": 1, "GRU": 3, "LSTM": 4}.items():
        matrix = weights(1, 128 * gates, 128) - 0.055
        yield case(op, signed((50, 8, 128)), matrix, matrix, hidden_size=128)
    for op in ("SoftmaxCrossEntropyLoss", "NegativeLogLikelihoodLoss"):
        yield case(op, signed((400, 1000)), indices((400,), 1000))
    yield case("Det", signed((1000, 8, 8)))
    yield case("DFT", signed((256, 512, 1)), None, np.int64(1))
    yield case("STFT", signed((1, 48000, 1)), np.int64(160), weights(400))


def thin() -> Iterator[Case]:
    """Too few channels or columns to fill a vector."""
    window: dict[str, Any] = {"kernel_shape": [3, 3], "strides": [2, 2]}
    yield case("Conv", signed((1, 1, 48000)), weights(1, 1, 41), strides=[3], note="resampling")
    yield case("Conv", signed((1, 1, 48000, 1)), weights(1, 1, 41, 1), note="of a column")
    for channels in (1, 3):
        picture, note = signed((1, channels, 256, 256)), f"of {channels}×256×256"
        yield case("Conv", picture, weights(channels, 1, 5, 5), group=channels, note=note)
        factors = weights(channels)
        yield case("InstanceNormalization", picture, factors, factors, note=note)
        yield case("GridSample", picture, signed((1, 256, 256, 2)), note=note)
        for op in ("MaxPool", "AveragePool"):
            yield case(op, picture, kernel_shape=[9, 9], pads=[4] * 4, note=f"{note}, by 9×9")
            yield case(op, picture, **window, note=f"{note}, at stride 2")
    signal, points = signed((1, 1, 48000)), signed((50000, 3))
    yield case("Resize", signal, None, None, [1, 1, 96000], mode="linear", note="of a signal")
    features, kernel = signed((1, 32, 128, 128)), weights(32, 3, 4, 4)
    yield case("ConvTranspose", features, kernel, strides=[2, 2], note="to 3 channels")
    yield case("MatMul", points, weights(3, 3), note="of 3 columns")
    yield case("CumSum", points, np.int64(1), note="of 3 columns")
    yield case("TopK", points, [1], outputs=2, note="of 3 columns")


def quantized() -> Iterator[Case]:
    scale, zero, x = np.float32(0.05), np.uint8(128), signed(TOKENS, "u1")
    image, matrix, kernel = signed(IMAGE, "u1"), (384, 384), (64, 64, 3, 3)
    for dtype in ("u1", "i1"):
        origin = np.array(3, dtype)
        yield case("QuantizeLinear", signed(), scale, origin, note=f"to {origin.dtype}")
        yield case("DequantizeLinear", signed(TOKENS, dtype), scale, origin)
    yield case("DynamicQuantizeLinear", signed(), outputs=3)
    yield case("MatMulInteger", x, weights(*matrix, dtype="i1"), zero)
    yield case("ConvInteger", image, weights(*kernel, dtype="u1"), zero)
    for op, fed, shape in (("QLinearMatMul", x, matrix), ("QLinearConv", image, kernel)):
        stored = weights(*shape, dtype="i1")
        yield case(op, fed, scale, zero, stored, scale, np.int8(0), np.float32(10), zero)


def features() -> Iterator[Case]:
    table, words = signed((4000, 40)), Fed((20000,), "O")
    codes, names = Fed((20000,), "i8"), [f"Word {i}" for i in range(100)]
    column = [0.5] * 40
    yield case("ml.Scaler", table, offset=column, scale=column)
    yield case("ml.Imputer", table, imputed_value_floats=column)
    yield from (case("ml.Normalizer", table, norm="L2"), case("ml.Binarizer", table))
    yield case("ml.ArrayFeatureExtractor", table, list(range(0, 40, 3)))
    yield case("ml.FeatureVectorizer", table, table, inputdimensions=[40, 40])
    yield case("ml.LabelEncoder", words, keys_strings=names, values_int64s=range(100))
    yield case("ml.LabelEncoder", codes, keys_int64s=range(100), values_floats=[0.5] * 100)
    yield case("ml.CategoryMapper", codes, cats_strings=names, cats_int64s=range(100))
    yield case("ml.OneHotEncoder", words, cats_strings=names[:20])
    yield case("ml.OneHotEncoder", codes, cats_int64s=range(20))
    yield case("ml.ZipMap", signed((2000, 10)), classlabels_strings=names[:10])
    yield from (case("StringConcat", words, words), case("StringSplit", words, outputs=2))
    yield from (case("Equal", words, words), case("Gather", words, indices((20000,), 20000)))
    yield case("RegexFullMatch", words, pattern=r"\w+ [0-4]+")
    yield case("StringNormalizer", words, case_change_action="LOWER", locale="C")
    lengths: dict[str, Any] = {
        "min_gram_length": 1,
        "max_gram_length": 1,
        "max_skip_count": 0,
        "mode": "TF",
    }
    pool: dict[str, Any] = {"pool_strings": names, "ngram_counts": [0], "ngram_indexes": range(100)}
    yield case("TfIdfVectorizer", Fed((1000, 20), "O"), **lengths, **pool)


def cases() -> Iterator[Case]:
    for group in (unary, binary, reductions, movement, pictures, layers, thin, quantized, features):
        yield from group()
