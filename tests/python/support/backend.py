"""The backend tests that the installed onnx package generates, or ships with a model file."""

import copy
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
READERS = {
    "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
    "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
    "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
    "map_type": (onnx.MapProto, numpy_helper.to_dict),
}


@cache
def backend_cases():
    with warnings.catch_warnings(action="ignore"):  # The generators overflow on purpose.
        return [*load_model_tests(kind="node"), *load_model_tests(kind="simple")]


def read_values(folder, prefix, declared):
    values = []
    for index in range(len(list(folder.glob(f"{prefix}_*.pb")))):
        message, convert = READERS[declared[index].type.WhichOneof("value")]
        values.append(convert(message.FromString((folder / f"{prefix}_{index}.pb").read_bytes())))
    return values


def as_array(value):
    """A generated value in the form that a stored one is read in."""
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    if isinstance(value, list):
        return [as_array(item) for item in value]
    return None if value is None else np.asarray(value)


def load(case):
    """A copy of the case's model, and pairs of its inputs and expected outputs."""
    if case.model:
        return copy.deepcopy(case.model), [
            (as_array(list(x)), as_array(list(y))) for x, y in case.data_sets
        ]
    folder = Path(case.model_dir)
    model = onnx.load(folder / "model.onnx")
    graph = model.graph
    return model, [
        (read_values(each, "input", graph.input), read_values(each, "output", graph.output))
        for each in sorted(folder.glob("test_data_set_*"))
    ]
