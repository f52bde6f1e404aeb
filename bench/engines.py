"""How each runtime is made to run a model. An engine is imported only in the process that times it.

An engine is a function that does its imports and any work that is not to be timed, and returns a
function that opens the model, which returns a function that runs it once.
"""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Arrays = dict[str, Any]
Run = Callable[[], Sequence[Any]]
Open = Callable[[], Run]


@dataclass(frozen=True)
class Job:
    """A model of the catalog, with its inputs."""

    name: str
    path: Path
    inputs: Arrays
    threads: int


def _session(runtime: Any, source: object, threads: int, **settings: str) -> Any:
    options = runtime.SessionOptions(**settings)
    options.intra_op_num_threads = threads
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.log_severity_level = 3
    return runtime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def _opener(runtime: Any, job: Job, **settings: str) -> Open:
    def open_model() -> Run:
        run, inputs = _session(runtime, str(job.path), job.threads, **settings).run, job.inputs
        return lambda: run(None, inputs)

    return open_model


def plait(job: Job, precision: str = "float32", isa: str = "") -> Open:
    if isa:
        os.environ["PLAIT_ISA"] = isa
    import plait

    return _opener(plait, job, precision=precision)


def onnxruntime(job: Job) -> Open:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return _opener(onnxruntime, job)


def openvino(job: Job, precision: str = "f32", isa: str = "") -> Open:
    if isa:
        os.environ["ONEDNN_MAX_CPU_ISA"] = os.environ["OV_CPU_MAX_ISA"] = isa
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # It then sends nothing.
    import openvino

    # On a CPU that has bfloat16, the default precision is not float32.
    settings = {
        "INFERENCE_NUM_THREADS": job.threads,
        "INFERENCE_PRECISION_HINT": precision,
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_CPU_PINNING": False,
    }

    def open_model() -> Run:
        request = openvino.Core().compile_model(job.path, "CPU", settings).create_infer_request()
        return lambda: request.infer(job.inputs, share_inputs=True).to_tuple()

    return open_model


# Forward and backward. It gives the output, and then the gradient of each weight.


def _cotangent(shape: Sequence[int]) -> Any:
    import numpy as np

    return np.random.default_rng(0).standard_normal(tuple(shape), dtype=np.float32)


def plait_gradients(job: Job) -> Open:
    import plait

    (output,) = _session(plait, str(job.path), job.threads).run(None, job.inputs)

    def open_model() -> Run:
        model = plait.load(job.path)
        seed = {f"{model.outputs[0].name}_grad": _cotangent(output.shape)}
        run = _session(plait, model.grad(wrt_weights=True), job.threads).run
        inputs = job.inputs | seed
        return lambda: run(None, inputs)

    return open_model
