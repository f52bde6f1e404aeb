"""Pieces for models that the text format cannot spell, because they are wrong or odd."""

import resource

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node as node

from support.command import IS_SANITIZED, run_command

X = np.arange(6, dtype=np.float32).reshape(2, 3) - 2
WEIGHTS = np.arange(6, dtype=np.float32).reshape(2, 3)


def value(name, shape=(2, 3), dtype=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, dtype, shape)


def constant(name, values, dtype=None):
    return numpy_helper.from_array(np.array(values, dtype), name)


def imports(opset=17):
    return [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]


def model(nodes, initializers=(), *, inputs=None, outputs=None, opset=17, functions=(), **graph):
    """From the input x to the output y, unless told otherwise."""
    inputs = [value("x")] if inputs is None else inputs
    outputs = [value("y", None)] if outputs is None else outputs
    main = helper.make_graph(nodes, "main", inputs, outputs, initializers, **graph)
    return helper.make_model(main, opset_imports=imports(opset), ir_version=10, functions=functions)


def adding(weights):
    return model([node("Add", ["x", "w"], ["y"])], [weights])


def external(location, dims=WEIGHTS.shape, **entries):
    """The initializer w, with its elements in another file."""
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=dims)
    tensor.data_location = TensorProto.EXTERNAL
    for key, text in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(text))
    return tensor


def function(name, nodes, inputs=("a",), outputs=("b",), **options):
    return helper.make_function("local", name, inputs, outputs, nodes, imports(), **options)


def call(name, inputs, outputs, **options):
    return node(name, inputs, outputs, domain="local", **options)


def varint(number):
    groups = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


def field(number, contents):
    """A length-prefixed field in protobuf's wire format."""
    return varint(number << 3 | 2) + varint(len(contents)) + contents


def run_capped(*words, status):
    """Runs the command within 4 GiB and 20 s of processor time.

    ASan reserves terabytes of addresses and is slow, so there the budget is the only bound.
    """
    if IS_SANITIZED:
        return run_command(words[0], "--max-memory=4G", *words[1:], status=status, timeout=300)

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    return run_command(*words, status=status, preexec_fn=cap, timeout=300)
