"""The families of graphs, and the model and feeds that a seed makes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper
from support.graphs import IR_VERSION

from random_graphs.builder import Builder
from random_graphs.sizes import Misfit
from random_graphs.steps import (
    control_flow,
    elementwise,
    images,
    layout,
    products,
    quantised,
    reductions,
    sequences,
    windows,
)


@dataclass(frozen=True)
class Family:
    """A kind of network: the shape of its first input, and its steps, repeated to be likelier."""

    name: str
    first_shape: Callable
    steps: tuple


def _batch(b):
    return b.size(1, 1, 2, 3) if b.chance(0.95) else (2, 0, 1)


def _image_shape(b, batch):
    sides = {1: (1, 5, 16, 50, 131), 2: (1, 3, 4, 7, 8, 12, 14, 17, 24, 29, 57), 3: (1, 3, 4, 6, 9)}
    axes, channels = b.pick(1, 2, 2, 2, 2, 3), b.pick(*windows.CHANNELS)
    return [batch, channels, *(b.size(*sides[axes], varies=0.4) for _ in range(axes))]


def _text_shape(b, batch):
    sample = [b.size(1, 2, 5, 7, 16, 31, 50, 100), b.pick(*products.WIDTHS[2:])]
    return sample if b.chance(0.15) else [batch, *sample]


def _view_shape(b, _):
    return [b.size(0, 1, 1, 2, 3, 4, 4, 8, 17, varies=0.3) for _ in range(b.pick(1, 2, 3, 3, 4))]


def _quantised_shape(b, batch):
    if b.chance(0.4):
        return [b.size(1, 2, 7, 20), b.pick(*products.WIDTHS)]
    return _image_shape(b, batch)


GENERAL_STEPS = (
    elementwise.activation,
    elementwise.arithmetic,
    *[elementwise.residual] * 2,
    elementwise.select,
    layout.slice_axis,
    layout.concat,
    layout.split,
    layout.gather,
    layout.pad,
    reductions.reduce,
    reductions.softmax,
    elementwise.idle,
    control_flow.branch,
    control_flow.loop,
    elementwise.logic,
    layout.rearrange,
)
IMAGE_STEPS = (
    *GENERAL_STEPS,
    *[images.conv_block] * 9,
    *[images.bottleneck] * 3,
    *[windows.conv_transpose] * 2,
    *[windows.pool] * 2,
    images.batch_norm,
    images.channel_constant,
    *[images.image_norm] * 2,
    images.shuffle_channels,
    images.resize,
    *[images.squeeze_and_excite] * 2,
    images.channels_last_block,
    layout.permute,
)
TEXT_STEPS = (
    *GENERAL_STEPS,
    *[sequences.attention] * 9,
    *[products.linear] * 6,
    *[reductions.norm] * 5,
    sequences.rotary,
    *[sequences.recurrent] * 2,
    *[quantised.compressed_product] * 2,
    products.stacked_product,
)
VIEW_STEPS = (
    *GENERAL_STEPS,
    *[layout.permute] * 2,
    *[layout.expand] * 2,
    *[layout.regroup] * 2,
    layout.scatter,
    reductions.running_sum,
    products.linear,
    reductions.norm,
    layout.slice_axis,
    *[products.stacked_product] * 2,
    control_flow.scan,
    control_flow.tensor_sequence,
)
QUANTISED_STEPS = (
    *[quantised.quantised_layer] * 8,
    layout.slice_axis,
    layout.permute,
    *[quantised.integer_product] * 2,
)
FAMILIES = (
    *[Family("image", _image_shape, IMAGE_STEPS)] * 3,
    *[Family("text", _text_shape, TEXT_STEPS)] * 2,
    Family("view", _view_shape, VIEW_STEPS),
    Family("quantised", _quantised_shape, QUANTISED_STEPS),
)


@dataclass
class Case:
    """A model, its feeds, and what the checks must know of how it was made."""

    seed: int
    model: onnx.ModelProto
    feeds: list
    family: str
    dtype: type
    steps: list
    has_empty_values: bool

    def save(self, folder):
        """Writes SEED.onnx, and SEED_RUN.npz for each feed."""
        folder.mkdir(parents=True, exist_ok=True)
        onnx.save(self.model, folder / f"{self.seed}.onnx")
        for run, feed in enumerate(self.feeds):
            np.savez(folder / f"{self.seed}_{run}.npz", **feed)


def all_graphs(main):
    """A graph and all that are nested in it."""
    graphs = [main]
    for graph in graphs:
        graphs += [each.g for node in graph.node for each in node.attribute if each.HasField("g")]
    return graphs


def _localise_constants(b, main):
    """Moves each constant that only one subgraph reads into it, as exporters have them."""
    readers = {}
    for graph in all_graphs(main):
        for name in {name for node in graph.node for name in node.input}:
            readers.setdefault(name, []).append(graph)
    ports = {port.name for port in [*main.input, *main.output]}
    for tensor in b.initializers:
        home, *others = readers.get(tensor.name, [main])
        if home is main or others or tensor.name in ports:
            continue
        main.initializer.remove(tensor)
        if b.chance(0.5):
            home.initializer.append(tensor)
        else:
            home.node.insert(0, helper.make_node("Constant", [], [tensor.name], value=tensor))


def _first_input(b):
    while True:
        try:
            return b.input(b.family.first_shape(b, _batch(b)))
        except Misfit:  # It was too large.
            continue


def _build_graph(b):
    x = _first_input(b)
    b.values.append(x)
    for _ in range(b.random.randint(2, 9)):
        x = b.try_step(x if b.chance(0.9) else b.pick(*b.values))
        b.values.append(x)
    names = dict.fromkeys([*(value.name for value in b.values if b.chance(0.2)), x.name])
    outputs = [b.declare(name) for name in names]
    graph = helper.make_graph(b.nodes, "random", b.inputs, outputs, b.initializers)
    if b.chance(0.6):
        _localise_constants(b, graph)
    return graph


def generate(seed):
    """The case of a seed, which is the same each time."""
    b = Builder(seed, FAMILIES)
    imports = [helper.make_opsetid("", b.opset)]
    model = helper.make_model(_build_graph(b), ir_version=IR_VERSION, opset_imports=imports)
    return Case(seed, model, b.feeds, b.family.name, b.dtype, b.steps, b.has_empty_values)
