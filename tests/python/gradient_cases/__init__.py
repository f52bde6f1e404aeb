"""The vocabulary of the tables that test_gradient_rules.py checks against finite differences.

Each module here lists `CASES` for one family of operators:

    op("Conv", normal("N", 2, "H"), normal(4, 2, 3), strides=[2], sizes={"H": (6, 7)})
    op("Clip", normal("N", 3), None, 0.5)
    graph("square", "g (real[N] x) => (real[?] y) { y = Mul(x, x) }", normal("N"))

An operand is one of:

    normal(...), uniform(...), distinct(...), given(array)   an input that is differentiated
    fed(array)                                               an input that is not
    a number, list or array                                  a constant
    None                                                     left out

Floats take the type under test, except that numpy float32 constants, such as Resize's scales, stay
as they are. A size that is a string is symbolic, and each case runs at two settings of those.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import onnx
import onnx.parser
from onnx import helper, numpy_helper


@dataclass(frozen=True)
class Input:
    shape: tuple
    draw: Callable
    differentiated: bool = True


def normal(*shape):
    return Input(shape, lambda rng, dims: rng.standard_normal(dims))


def uniform(low, high, *shape):
    return Input(shape, lambda rng, dims: rng.uniform(low, high, dims))


def distinct(*shape):
    """Elements well apart from each other and from zero, for operators with ties or kinks."""

    def draw(rng, dims):
        count = int(np.prod(dims))
        return ((rng.permutation(count) - count // 2 + 0.37) * 4 / max(count, 1)).reshape(dims)

    return Input(shape, draw)


def given(values):
    return Input(np.shape(values), lambda rng, dims: np.array(values, np.float64))


def fed(values):
    return Input(np.shape(values), lambda rng, dims: np.array(values), differentiated=False)


def as_type(values, dtype):
    array = np.asarray(values)
    return array.astype(dtype) if array.dtype == np.float64 else array


@dataclass(frozen=True)
class Case:
    name: str
    build: Callable
    """From a numpy float type to the model."""
    inputs: list
    sizes: dict = field(default_factory=dict)
    """For a symbol, its size in both settings or a pair of sizes. The others get small ones."""
    float64: bool = True
    """False if the operator's schema lacks float64. Differences are then coarse."""
    onnxruntime: bool = True
    """False if ONNX Runtime cannot run the forward model, or gets it wrong."""

    def feeds(self, setting, dtype):
        """The inputs at setting 0 or 1, by name."""
        symbols = dict.fromkeys(s for x in self.inputs for s in x.shape if isinstance(s, str))
        chosen = {
            symbol: np.broadcast_to(self.sizes.get(symbol, 2 + (i + setting) % 3), 2)[setting]
            for i, symbol in enumerate(symbols)
        }
        rng = np.random.default_rng(setting)
        arrays = [x.draw(rng, tuple(chosen.get(s, s) for s in x.shape)) for x in self.inputs]
        names = [each.name for each in self.build(dtype).graph.input]
        return {name: as_type(array, dtype) for name, array in zip(names, arrays, strict=True)}


def _element_type(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def op(op_type, *operands, outputs=1, opset=21, domain="", **rest):
    """One node. The other keywords are the fields of `Case`, or else attributes."""
    options = {key: rest.pop(key) for key in ("sizes", "float64", "onnxruntime") if key in rest}
    named = [("" if x is None else f"x{i}", x) for i, x in enumerate(operands)]

    def declare(name, x, dtype):
        sample = np.zeros(()) if x.differentiated else x.draw(None, None)
        return helper.make_tensor_value_info(
            name, _element_type(as_type(sample, dtype).dtype), x.shape
        )

    def build(dtype):
        results = [f"y{i}" for i in range(outputs)]
        body = helper.make_graph(
            [helper.make_node(op_type, [n for n, _ in named], results, domain=domain, **rest)],
            op_type,
            [declare(name, x, dtype) for name, x in named if isinstance(x, Input)],
            [onnx.ValueInfoProto(name=name) for name in results],
            [
                numpy_helper.from_array(as_type(x, dtype), name)
                for name, x in named
                if name and not isinstance(x, Input)
            ],
        )
        opsets = {"": 21, domain: opset}
        imports = [helper.make_opsetid(*each) for each in opsets.items()]
        return helper.make_model(body, opset_imports=imports, ir_version=10)

    return Case(op_type, build, [x for x in operands if isinstance(x, Input)], **options)


def graph(name, text, *inputs, opset=21, **options):
    """A model in ONNX's text form, with the word `real` for the float type under test."""

    def build(dtype):
        header = f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>'
        return onnx.parser.parse_model(
            header + text.replace("real", "double" if dtype == np.float64 else "float")
        )

    return Case(name, build, list(inputs), **options)
