"""plait runs, checks and differentiates ONNX models.

`plait.InferenceSession` has the interface of ONNX Runtime's sessions, and `plait.load` gives a
`Model` to check, repair, differentiate or train.
"""

import importlib
from typing import Any

from plait._batches import Batches
from plait._compare import Comparison, compare
from plait._core import version as __version__
from plait._dataset import Dataset, read_picture
from plait._devices import Device, device, devices
from plait._environment import set_default_logger_severity, set_seed
from plait._errors import Error, Status
from plait._generator import Generator
from plait._io_binding import IOBinding
from plait._losses import Loss
from plait._model import Model, Verification, load
from plait._options import ExecutionMode, GraphOptimizationLevel, RunOptions, SessionOptions
from plait._ort_value import OrtValue
from plait._providers import get_available_providers, get_device
from plait._report import Report
from plait._reshape import Reshaped, resolve_reshape
from plait._session import InferenceSession
from plait._signature import Cache, ModelMetadata, NodeArg
from plait._thread_pool import ThreadPool
from plait._trainer import Metrics, Progress, Trainer

__all__ = [
    "Batches",
    "Dataset",
    "Loss",
    "Metrics",
    "Progress",
    "Trainer",
    "Cache",
    "Comparison",
    "Device",
    "Error",
    "ExecutionMode",
    "Generator",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "Model",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "Report",
    "Reshaped",
    "RunOptions",
    "SessionOptions",
    "Status",
    "ThreadPool",
    "Verification",
    "__version__",
    "compare",
    "device",
    "devices",
    "get_available_providers",
    "get_device",
    "load",
    "resolve_reshape",
    "read_picture",
    "set_default_logger_severity",
    "set_seed",
]


def __getattr__(name: str) -> Any:
    """Imports on first use the modules that need other packages, and ONNX Runtime's rarer names."""
    if name in ("backend", "onnxruntime", "ray", "torch"):
        return importlib.import_module(f"plait.{name}")
    if not name.startswith("_"):
        stand_in = importlib.import_module("plait.onnxruntime")
        if name in stand_in.__all__ and callable(getattr(stand_in, name)):
            return getattr(stand_in, name)
    raise AttributeError(f"module 'plait' has no attribute '{name}'")
