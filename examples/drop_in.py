"""A program written for ONNX Runtime. Only its import of `ort` has been changed."""

from pathlib import Path

import numpy as np
import plait as ort  # It was: import onnxruntime as ort

MODELS = Path(__file__).parent.parent / "models"

options = ort.SessionOptions()
options.intra_op_num_threads = 1
options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
session = ort.InferenceSession(MODELS / "digits.onnx", options, providers=["CPUExecutionProvider"])

(image,), (scores,) = session.get_inputs(), session.get_outputs()
print(f"{image.name}: {image.type} {image.shape} -> {scores.name}: {scores.type} {scores.shape}")

data = np.load(MODELS / "digits_held_out.npz")
(logits,) = session.run([scores.name], {image.name: data["image"]})
print(f"accuracy on {len(logits)} digits: {np.mean(logits.argmax(1) == data['label']):.1%}")
