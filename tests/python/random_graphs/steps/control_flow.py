"""Branches, loops and sequences of tensors."""

import numpy as np
from onnx import TensorProto, helper

from random_graphs.builder import Value
from random_graphs.sizes import is_never_empty, need, with_axis
from random_graphs.steps.elementwise import activation

DEEPEST = 2


def _scalar(name, onnx_type):
    return helper.make_tensor_value_info(name, onnx_type, [])


def _body(b, x, inputs=(), condition=None):
    """A subgraph that gives a value of the shape of `x`, and captures what it likes.

    A Loop's body has `condition`, the node that makes its first output, and also a scan output.
    """
    outer = b.nodes, list(b.values), b.depth
    b.nodes, b.depth = [condition] if condition else [], b.depth + 1
    try:
        y = x
        for _ in range(b.pick(0, 1, 2, 3, 5)):
            z = b.try_step(y)
            y = z if z.shape == x.shape else y
        y = b.op("Tanh" if inputs and b.chance(0.5) else "Identity", [y])
        scanned = b.op("Identity", [b.pick(x, y)])  # Elsewhere than in a Loop, it is dead code.
        outputs = [b.declare(y.name)]
        if condition:
            go_on = _scalar(condition.output[0], TensorProto.BOOL)
            outputs = [go_on, *outputs, b.declare(scanned.name)]
        return helper.make_graph(b.nodes, b.name(), inputs, outputs)
    finally:
        b.nodes, b.values, b.depth = outer


def branch(b, x):
    """An If on an input, or on a constant so that a branch is inlined."""
    need(b.depth < DEEPEST)
    if b.chance(0.3):
        flag = b.constant(b.chance(0.5), bool)
    else:
        flag = b.input([], lambda _: b.chance(0.5), bool)
    return b.op("If", [flag], x.shape, then_branch=_body(b, x), else_branch=_body(b, b.like(x)))


def _holding(b, size):
    """A scalar that holds `size`."""
    if isinstance(size, int):
        return b.ints(size)
    in_each_run = iter(size)
    return b.input([], lambda _: next(in_each_run), np.int64)


def loop(b, x):
    need(b.depth < DEEPEST and x.rank < 5)
    trips, carried = b.size(1, 2, 3), Value(b.name(), x.shape)
    limit = _holding(b, trips)
    trip, go_on = _scalar(b.name(), TensorProto.INT64), _scalar(b.name(), TensorProto.BOOL)
    condition = helper.make_node("Identity", [go_on.name], [b.name()])
    body = _body(b, carried, [trip, go_on, b.declare(carried.name)], condition)
    y = b.op("Loop", [limit, b.constant(True, bool), x], x.shape, body=body)
    b.values.append(b.another_output([trips, *x.shape]))
    return y


def scan(b, x):
    need(b.depth < DEEPEST and x.rank > 1 and is_never_empty(x.shape))
    axis = b.random.randrange(x.rank)
    item = Value(b.name(), with_axis(x.shape, axis))
    return b.op(
        "Scan",
        [x],
        x.shape,
        body=_body(b, item, [b.declare(item.name)]),
        num_scan_inputs=1,
        scan_input_axes=[axis],
        scan_output_axes=[axis],
        scan_input_directions=[b.pick(0, 1)],
    )


def tensor_sequence(b, x):
    pair = b.op("SequenceConstruct", [x, b.like(x)], [])
    triple = b.op("SequenceInsert", [pair, activation(b, x)], [])
    b.values.append(b.op("ConcatFromSequence", [triple], [3, *x.shape], axis=0, new_axis=1))
    ends = b.op("SequenceErase", [triple, b.ints(1)], [])
    return b.op("SequenceAt", [ends, b.ints(b.pick(0, -1))], x.shape)
