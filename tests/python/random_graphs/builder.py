"""The graph under construction, and the parts that steps make it from."""

import random
from dataclasses import dataclass

import numpy as np
from onnx import helper, numpy_helper

from random_graphs.sizes import (
    RUNS,
    Misfit,
    at,
    broadcast,
    from_runs,
    greatest,
    is_never_empty,
    is_static,
    need,
    product,
)

MOST_ELEMENTS = 200_000
# Last inputs that once were attributes: the opset that changed each, and the attribute's name.
FORMER_ATTRIBUTES = {
    "Split": (13, "split"),
    "Unsqueeze": (13, "axes"),
    "ReduceSum": (13, "axes"),
    **{"Reduce" + kind: (18, "axes") for kind in ("Mean", "Max", "Min", "L1", "L2", "LogSumExp")},
}


@dataclass
class Value:
    name: str
    shape: list

    @property
    def rank(self):
        return len(self.shape)


class Builder:
    """One graph and its feeds. The seed chooses one of `families`, and all else."""

    def __init__(self, seed, families):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.family = self.pick(*families)
        is_quantised = self.family.name == "quantised"
        self.dtype = np.float16 if not is_quantised and self.chance(0.1) else np.float32
        self.onnx_type = helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))
        self.opset = self.pick(13, 17, 21, 21, 21, 13 if is_quantised else 11)
        self.nodes, self.inputs, self.initializers = [], [], []
        self.feeds = [{} for _ in range(RUNS)]
        self.constants = {}  # The initializers' arrays, by name.
        self.values = []  # What a later step may read, or the graph give as an output.
        self.steps = []  # The names of the steps taken.
        self.depth = 0  # How many subgraphs enclose the next node.
        self.has_empty_values = False
        self._names_sizes = self.chance(0.7)
        self._name_count = 0
        self._last_weights = {}

    # Choices

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, share):
        return self.random.random() < share

    def maybe(self, value, share):
        """An optional last input: a list that holds `value`, or is empty."""
        return [value] if self.chance(share) else []

    def size(self, *choices, varies=0.5):
        if self.chance(varies):
            return from_runs([self.pick(*choices) for _ in range(RUNS)])
        return self.pick(*choices)

    def axis(self, x):
        need(x.rank > 0)
        axis = self.random.randrange(x.rank)
        return axis - x.rank if self.chance(0.3) else axis

    def narrowed(self, shape):
        """A shape that broadcasts to `shape`."""
        shape = [size if self.chance(0.5) else 1 for size in shape]
        return shape[self.random.randint(0, len(shape)) :] if self.chance(0.5) else shape

    # Operands

    def name(self):
        self._name_count += 1
        return f"v{self._name_count}"

    def declare(self, name, dims=None):
        """The declaration of a value of the graph's float type."""
        return helper.make_tensor_value_info(name, self.onnx_type, dims)

    def constant(self, array, dtype=None):
        name, array = self.name(), np.asarray(array, dtype or self.dtype)
        self.initializers.append(numpy_helper.from_array(array, name))
        self.constants[name] = array
        return Value(name, list(array.shape))

    def ints(self, numbers):
        return self.constant(numbers, np.int64)

    def scalar(self, number, x):
        """A constant of one element, of any rank that broadcasts to `x`."""
        return self.constant(np.full([1] * self.pick(0, 0, 0, min(1, x.rank), x.rank), number))

    def input(self, shape, make=None, dtype=None):
        """A new input of the graph. `make` gives its elements from its sizes, for each run."""
        need(greatest(product(shape)) < MOST_ELEMENTS)
        name, dtype = self.name(), np.dtype(dtype or self.dtype)
        if self._names_sizes:
            dims = [s if isinstance(s, int) else "n" + "_".join(map(str, s)) for s in shape]
        else:
            dims = [s if isinstance(s, int) and self.chance(0.9) else None for s in shape]
        onnx_type = helper.np_dtype_to_tensor_dtype(dtype)
        self.inputs.append(helper.make_tensor_value_info(name, onnx_type, dims))
        for run, feed in enumerate(self.feeds):
            sizes = [at(size, run) for size in shape]
            feed[name] = np.asarray((make or self.numbers.standard_normal)(sizes)).astype(dtype)
        return Value(name, list(shape))

    def flags(self, shape, share):
        """A boolean input, about `share` of which is true."""
        return self.input(shape, lambda sizes: self.numbers.random(sizes) < share, bool)

    def weight(self, shape, scale=1.0, shift=0.0):
        """Normal numbers: mostly a new constant, else a shared one, a default or an input."""
        need(greatest(product(shape)) < 100 * MOST_ELEMENTS)
        fits_16_bits = self.chance(0.15)  # plait packs such weights in half the room.

        def make(sizes):
            array = np.asarray(self.numbers.standard_normal(sizes) * scale + shift)
            return array.astype(np.float16) if fits_16_bits else array

        if self.chance(0.06) or not is_static(shape):
            return self.input(shape, make)
        key = (*shape, scale, shift)
        if key not in self._last_weights or self.chance(0.7):
            weight = self._last_weights[key] = self.constant(make(shape))
            if self.chance(0.02):  # A default, which the second run overrides.
                self.inputs.append(self.declare(weight.name, shape))
                self.feeds[1][weight.name] = make(shape).astype(self.dtype)
        weight = self._last_weights[key]
        return self.keep(weight) if self.chance(0.1) else weight

    def like(self, x):
        """An earlier value or a new input, of the shape of `x`."""
        twins = [value for value in self.values if value.shape == x.shape]
        return self.pick(*twins) if twins and self.chance(0.8) else self.input(x.shape)

    def keep(self, value):
        """Sometimes gives `value` to other readers, which a fusion must then respect."""
        if self.chance(0.25):
            self.values.append(value)
        return value

    # Nodes

    def op(self, kind, inputs, shape=None, **attributes):
        """Adds a node, whose result has `shape` or else that of its inputs, broadcast."""
        given = [x for x in inputs if x]
        shape = broadcast(*(x.shape for x in given)) if shape is None else list(shape)
        need(greatest(product(shape)) < MOST_ELEMENTS)
        if kind != "Resize":  # There an empty tensor stands for an absent input.
            self.has_empty_values |= not all(is_never_empty(x.shape) for x in given)
        names = [x.name if x else "" for x in inputs]
        since, attribute = FORMER_ATTRIBUTES.get(kind, (0, None))
        if self.opset < since:
            attributes[attribute] = self.constants[names.pop()].tolist()
        result = Value(self.name(), shape)
        self.nodes.append(helper.make_node(kind, names, [result.name], **attributes))
        return result

    def another_output(self, shape):
        """Gives the last node one more output."""
        result = Value(self.name(), list(shape))
        self.nodes[-1].output.append(result.name)
        return result

    def either_way(self, kind, x, y):
        return self.op(kind, self.pick([x, y], [y, x]))

    def scaled(self, x, factor):
        if self.chance(0.5):
            return self.op("Div", [x, self.scalar(1 / factor, x)])
        return self.either_way("Mul", x, self.scalar(factor, x))

    def shape_of(self, x):
        return self.op("Shape", [x], [x.rank])

    def sizes_of(self, shape, x):
        """A tensor that holds `shape`, whose free sizes are read from `x` or an earlier value."""
        if is_static(shape):
            return self.ints(shape)
        parts = [self._read_size(size, x) for size in shape]
        return self.op("Concat", parts, [len(shape)], axis=0)

    def _read_size(self, size, x):
        if isinstance(size, int):
            return self.ints([size])
        source = next((value for value in [x, *self.values] if size in value.shape), None)
        need(source)
        return self.op(
            "Gather", [self.shape_of(source), self.ints([source.shape.index(size)])], [1]
        )

    def reshape(self, x, shape):
        need(is_never_empty(shape))
        new = [i for i, size in enumerate(shape) if isinstance(size, tuple) and size not in x.shape]
        target = [-1 if i in new[:1] else size for i, size in enumerate(shape)]
        return self.op("Reshape", [x, self.sizes_of(target, x)], shape)

    def transpose(self, x, order):
        return self.op("Transpose", [x], [x.shape[axis] for axis in order], perm=order)

    def swap(self, x):
        """Swaps the last two axes."""
        return self.transpose(x, [*range(x.rank - 2), x.rank - 1, x.rank - 2])

    # Steps

    def try_step(self, x, step=None):
        """The result of `step`, or of any step of the family; `x` if the step does not suit it."""
        step = step or self.pick(*self.family.steps)
        lengths = len(self.nodes), len(self.values), len(self.steps)
        try:
            self.steps.append(step.__name__)
            return step(self, x)
        except Misfit:
            for items, length in zip((self.nodes, self.values, self.steps), lengths, strict=True):
                del items[length:]
            return x

    def epilogue(self, x, *steps):
        """Takes about half of `steps`, in order."""
        for step in steps:
            if self.chance(0.5):
                x = self.try_step(x, step)
                if self.chance(0.3):
                    self.keep(x)
        return x
