"""ONNX Runtime's own tools, each as a function from one model file to another."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import onnx
import onnxruntime
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers import float16, optimizer

import feeds

Samples = Sequence[feeds.Arrays]


def _without_annotations(path: Path) -> onnx.ModelProto:
    """The tools transpose some weights, and then trip over the shapes that exporters noted."""
    model = onnx.load(path)
    del model.graph.value_info[:]
    return model


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, samples: Samples) -> None:
        self._samples = iter(samples)

    def get_next(self) -> feeds.Arrays | None:
        return next(self._samples, None)


def _dynamic(weights: QuantType, source: Path, target: Path, samples: Samples) -> None:
    quantization.quantize_dynamic(_without_annotations(source), target, weight_type=weights)


def _static(
    form: QuantFormat,
    activations: QuantType,
    source: Path,
    target: Path,
    samples: Samples,
    per_channel: bool = True,
) -> None:
    model, reader = _without_annotations(source), _Calibration(samples)
    quantization.quantize_static(
        model, target, reader, form, per_channel=per_channel, activation_type=activations
    )


def _four_bit(source: Path, target: Path, samples: Samples) -> None:
    quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=True)
    quantizer.process()
    onnx.save(quantizer.model.model, target)


def _half(source: Path, target: Path, samples: Samples) -> None:
    onnx.save(float16.convert_float_to_float16(onnx.load(source), keep_io_types=True), target)


def _extended(source: Path, target: Path, samples: Samples) -> None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options)


def _transformer(source: Path, target: Path, samples: Samples) -> None:
    kind = "gpt2" if "gpt2" in source.name else "bert"
    optimizer.optimize_model(str(source), kind, opt_level=0).save_model_to_file(str(target))


TOOLS: dict[str, Callable[[Path, Path, Samples], None]] = {
    "dynamic": partial(_dynamic, QuantType.QUInt8),
    "dynamic_int8": partial(_dynamic, QuantType.QInt8),
    "qdq": partial(_static, QuantFormat.QDQ, QuantType.QInt8),
    "qdq_uint8": partial(_static, QuantFormat.QDQ, QuantType.QUInt8),
    "qdq_tensor": partial(_static, QuantFormat.QDQ, QuantType.QUInt8, per_channel=False),
    "qoperator": partial(_static, QuantFormat.QOperator, QuantType.QUInt8),
    "4bit": _four_bit,
    "float16": _half,
    "extended": _extended,
    "transformer": _transformer,
}
