"""What the optimiser made of a model."""

import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import plait

COMMAND = Path(plait.__file__).parent / "bin" / "plait"


def planned_operators(model, feeds):
    """How often each operator runs in the optimised plan of a ModelProto or a path."""
    with tempfile.TemporaryDirectory() as folder:
        path, trace, inputs = Path(folder, "model.onnx"), Path(folder, "trace.json"), []
        if isinstance(model, onnx.ModelProto):
            onnx.save(model, path)
        else:
            path = model
        for index, (name, array) in enumerate(feeds.items()):
            file = Path(folder, f"{index}.pb")
            onnx.save_tensor(onnx.numpy_helper.from_array(np.asarray(array)), file)
            inputs.append(f"{name}={file}")
        command = [COMMAND, "bench", path, *inputs, "--runs=1", f"--trace={trace}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return Counter(event["name"] for event in json.loads(trace.read_text())["traceEvents"])
