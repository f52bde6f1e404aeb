"""Running a model (a ModelProto, bytes or a path) in plait and in the two oracles."""

from pathlib import Path

import onnx
import onnxruntime
import plait
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi import onnxruntime_pybind11_state as _errors

CPU, OPENCL = "CPUExecutionProvider", "OpenCLExecutionProvider"

# What ONNX Runtime raises for a model that it cannot load or run.
ORT_REFUSALS = (
    _errors.Fail,
    _errors.InvalidArgument,
    _errors.InvalidGraph,
    _errors.NotImplemented,
    _errors.RuntimeException,
)


def _run(engine, model, feeds, optimize, threads, provider=CPU):
    options = engine.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    if not optimize:
        options.graph_optimization_level = engine.GraphOptimizationLevel.ORT_DISABLE_ALL
    if isinstance(model, onnx.ModelProto):
        model = model.SerializeToString()
    source = str(model) if isinstance(model, Path) else model
    return engine.InferenceSession(source, options, [provider]).run(None, feeds)


def run_plait(model, feeds, optimize=True, threads=1):
    return _run(plait, model, feeds, optimize, threads)


def run_opencl(model, feeds, optimize=True):
    return _run(plait, model, feeds, optimize, 1, OPENCL)


def run_ort(model, feeds, optimize=False):
    return _run(onnxruntime, model, feeds, optimize, 1)


def run_reference(model, feeds):
    return ReferenceEvaluator(str(model) if isinstance(model, Path) else model).run(None, feeds)
