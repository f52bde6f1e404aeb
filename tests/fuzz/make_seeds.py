"""Writes the fuzzers' first inputs: make_seeds.py FOLDER fills FOLDER/model, /file and /value."""

import io
import json
import struct
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.loader import load_model_tests

LARGEST_SEED = 32 << 10
MODELS = Path(__file__).parents[2] / "models"
# In the order of pl_value_format, which is a seed's first byte.
FORMATS = ["npy", "npz", "safetensors", "json", "csv", "picture"]
# In the order that exercise_untrusted_value() gives the first byte.
MESSAGES = [TensorProto, onnx.SequenceProto, onnx.MapProto, onnx.OptionalProto]

with warnings.catch_warnings(action="ignore"):  # The generators overflow on purpose.
    NODE_TESTS = [case for case in load_model_tests(kind="node") if "expanded" not in case.name]


def as_tensor(value):
    return value if isinstance(value, TensorProto) else numpy_helper.from_array(np.asarray(value))


def with_constant_operands(case):
    """A node test with its later inputs made constants, so that mutating reaches them."""
    model = onnx.load_from_string(case.model.SerializeToString())
    operands = list(enumerate(zip(model.graph.input, case.data_sets[0][0], strict=False)))
    for index, (declared, value) in reversed(operands[1:]):
        if declared.type.HasField("tensor_type") and value is not None and model.ir_version > 3:
            model.graph.initializer.append(as_tensor(value))
            model.graph.initializer[-1].name = declared.name
            del model.graph.input[index]
    return model.SerializeToString()


def model_seeds():
    yield from map(with_constant_operands, NODE_TESTS)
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
    for case in NODE_TESTS:
        if case.name.startswith("test_image_decoder"):
            yield "picture", case.data_sets[0][0][0].tobytes()


def file_seeds():
    return (bytes([FORMATS.index(extension)]) + contents for extension, contents in files())


def tensors():
    """One of each element type in its typed field, and one in `raw_data`."""
    yield helper.make_tensor("text", TensorProto.STRING, [2], [b"a", "é層".encode()])
    for dtype in sorted(helper.get_all_tensor_dtypes() - {TensorProto.STRING}):
        array = np.ones((1, 3), helper.tensor_dtype_to_np_dtype(dtype))
        yield helper.make_tensor("typed", dtype, array.shape, array)
        yield numpy_helper.from_array(array)


def values():
    yield from tensors()
    numbers = numpy_helper.from_array(np.arange(2, dtype=np.float32))
    sequence = onnx.SequenceProto(tensor_values=[numbers, numbers])
    by_number = onnx.MapProto(key_type=TensorProto.INT64, keys=[3, -1], values=sequence)
    by_name = onnx.MapProto(key_type=TensorProto.STRING, string_keys=[b"a", b""], values=sequence)
    yield from (sequence, by_number, by_name, onnx.OptionalProto(name="none"))
    contents = {
        "tensor": numbers,
        "sequence": sequence,
        "map": by_name,
        "optional": onnx.OptionalProto(tensor_value=numbers),
    }
    sparse = [
        helper.make_sparse_tensor(numbers, as_tensor(at), [2, 3])
        for at in ([1, 4], [[0, 1], [1, 2]])
    ]
    for kind, message in [*contents.items(), *(("sparse_tensor", each) for each in sparse)]:
        yield onnx.SequenceProto(**{f"{kind}_values": [message]})
        yield onnx.OptionalProto(**{f"{kind}_value": message})


def value_seeds():
    return (bytes([MESSAGES.index(type(each))]) + each.SerializeToString() for each in values())


def main(folder):
    for target, seeds in [
        ("model", model_seeds()),
        ("file", file_seeds()),
        ("value", value_seeds()),
    ]:
        (folder / target).mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(seed for seed in seeds if len(seed) <= LARGEST_SEED):
            (folder / target / f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
