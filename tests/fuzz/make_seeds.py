"""Writes the fuzzers' first inputs: make_seeds.py FOLDER fills FOLDER/model and FOLDER/file."""

import io
import json
import struct
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

LARGEST_SEED = 32 << 10
BACKEND_TESTS = Path(onnx.__file__).parent / "backend/test/data"
MODELS = Path(__file__).parents[2] / "models"
# In the order of pl_value_format, which is a seed's first byte.
FORMATS = ["npy", "npz", "safetensors", "json", "csv", "picture"]


def with_constant_operands(folder):
    """A backend test with its later inputs made constants, so that mutating reaches them."""
    model = onnx.load(folder / "model.onnx")
    for index, value in reversed(list(enumerate(model.graph.input))[1:]):
        data = folder / f"test_data_set_0/input_{index}.pb"
        if value.type.HasField("tensor_type") and data.exists() and model.ir_version > 3:
            model.graph.initializer.append(onnx.load_tensor(data))
            model.graph.initializer[-1].name = value.name
            del model.graph.input[index]
    return model.SerializeToString()


def model_seeds():
    for path in sorted(BACKEND_TESTS.glob("*/*/model.onnx")):
        if "expanded" not in path.parent.name:
            yield with_constant_operands(path.parent)
    for path in sorted(MODELS.rglob("*.onnx")):
        if path.stat().st_size <= LARGEST_SEED:
            yield path.read_bytes()


def saved(save, *arrays, **named):
    buffer = io.BytesIO()
    save(buffer, *arrays, **named)
    return buffer.getvalue()


def files():
    numbers = np.arange(6, dtype=np.float32).reshape(2, 3)
    arrays = [numbers, numbers.T, numbers.astype(">i8"), numbers > 2, np.array(["a", "é層"])]
    for array in [*arrays, np.array([b"ab"]), np.array(1j), np.zeros((0, 2), np.float16)]:
        yield "npy", saved(np.save, array)
    yield "npz", saved(np.savez, x=numbers, y=arrays[4])
    yield "npz", saved(np.savez_compressed, x=numbers)
    header = json.dumps({"w": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}}).encode()
    yield "safetensors", struct.pack("<Q", len(header)) + header + numbers.tobytes()
    for value in [numbers.tolist(), {"a": [1, 2], "b": {"c": ["x"]}}, [[True], [1, 2.5], None]]:
        yield "json", json.dumps(value).encode()
    for text in ["1,2\n3,4\n", '\ufeffTitle\r\n\r\n"a";"b"\r\n1,5;-2e3\r\n', "x\ty\nnan\t1\n"]:
        yield "csv", text.encode()
    yield "csv", "a,b\n1,2\n".encode("utf-16")
    for path in sorted(BACKEND_TESTS.glob("node/test_image_decoder*/*/input_0.pb")):
        yield "picture", numpy_helper.to_array(onnx.load_tensor(path)).tobytes()


def file_seeds():
    return (bytes([FORMATS.index(extension)]) + contents for extension, contents in files())


def main(folder):
    for target, seeds in [("model", model_seeds()), ("file", file_seeds())]:
        (folder / target).mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(seed for seed in seeds if len(seed) <= LARGEST_SEED):
            (folder / target / f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
