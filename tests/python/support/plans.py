"""What the optimiser made of a model."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx


def planned_operators(model, feeds):
    """How often each operator runs in the optimised plan of a ModelProto or a path."""
    with tempfile.TemporaryDirectory() as folder:
        path, inputs, trace = (Path(folder, name) for name in ("m.onnx", "in.npz", "trace.json"))
        if isinstance(model, onnx.ModelProto):
            onnx.save(model, path)
        else:
            path = model
        np.savez(inputs, **feeds)
        command = ["-m", "plait", "bench", path, inputs, "--runs=1", f"--trace={trace}"]
        subprocess.run([sys.executable, *command], check=True, stdout=subprocess.DEVNULL)
        return Counter(event["name"] for event in json.loads(trace.read_text())["traceEvents"])
