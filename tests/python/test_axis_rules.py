"""Checks each operator's axis rule against what the operator does.

Picking positions along a track from a node's inputs must pick the same ones from its outputs. The
positions are shifted and one is repeated, since a mere permutation would let Softmax's axis pass.
"""

import importlib
import json
import pkgutil
from collections import defaultdict
from typing import NamedTuple

import gradient_cases
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from support import run_plait, single_node
from support.backend import backend_cases, load
from support.command import BUILD, run_program

# Their results are not functions of their inputs.
RANDOM = {"Bernoulli", "Dropout", "Multinomial", "RandomNormalLike", "RandomUniformLike"}
# These values are positions in the whole batch. They follow it only from one to the other.
FLAT_INDICES = {"MaxPool": 1, "MaxUnpool": 0}


class Sample(NamedTuple):
    node: onnx.NodeProto
    opsets: list
    arrays: dict

    def model(self, arrays):
        """The node, with constants for inputs."""
        results = [onnx.ValueInfoProto(name=name) for name in self.node.output if name]
        constants = [numpy_helper.from_array(x, name) for name, x in arrays.items()]
        graph = helper.make_graph([self.node], "sample", [], results, constants)
        return helper.make_model(graph, opset_imports=self.opsets, ir_version=onnx.IR_VERSION)

    def run(self, arrays):
        names = filter(None, self.node.output)
        return dict(zip(names, run_plait(self.model(arrays), {}, optimize=False), strict=True))


def _normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def _rare_forms():
    """Forms that keep a shape and yet move elements, and those of old opsets."""
    x, floats = _normal(3, 3, 3, 3), lambda *values: np.float32(values)
    yield single_node("Pad", [x, np.int64([1, 0, 0, 0, -1, 0, 0, 0])])
    yield single_node("Pad", [x], opset=10, pads=[0, 1, 0, 0, 0, -1, 0, 0])
    yield single_node("Slice", [x, *np.int64([[-1, 0], [-9, 3], [0, 2], [-1, 1]])])
    yield single_node("Resize", [x, None, floats(1, 1, 1.3, 2)], mode="linear")
    yield single_node(
        "Resize",
        [x, floats(0, 0, 0.5, 0, 1, 1, 1, 1), floats(1, 1, 1, 1)],
        coordinate_transformation_mode="tf_crop_and_resize",
    )
    yield single_node("Add", [x, _normal(3)], opset=6, broadcast=1, axis=1)
    yield single_node("PRelu", [x, _normal(3)], opset=6)
    yield single_node("Concat", [x, x + 1], opset=3)
    yield single_node("Softmax", [x], opset=11, axis=2)
    yield single_node("ReduceMax", [x], opset=11, axes=[1], keepdims=0)
    yield single_node("LayerNormalization", [x, _normal(3, 1, 3)])
    yield single_node("Einsum", [x, _normal(3, 3)], equation="...ba,ac")
    yield single_node("Scaler", [x[0, 0]], domain="ai.onnx.ml", opset=1, scale=[1.0, 2.0, 3.0])
    yield single_node(
        "FusedMatMul", [x, x + 1], domain="com.microsoft", opset=1, transA=1, transB=1
    )


def _models():
    for case in backend_cases():
        model, data = load(case)
        yield model, dict(zip((x.name for x in model.graph.input), data[0][0], strict=False))
    for family in pkgutil.iter_modules(gradient_cases.__path__):
        for case in importlib.import_module(f"gradient_cases.{family.name}").CASES:
            yield case.build(np.float32), case.feeds(1, np.float32)
    yield from _rare_forms()


def _samples():
    """The models that are one node on tensors, by operator."""
    found = defaultdict(list)
    for model, feeds in _models():
        graph = model.graph
        if len(graph.node) != 1 or model.functions or graph.node[0].op_type in RANDOM:
            continue
        if all(isinstance(x, np.ndarray | np.generic) for x in feeds.values()):
            arrays = {x.name: numpy_helper.to_array(x) for x in graph.initializer} | feeds
            found[graph.node[0].op_type].append(Sample(graph.node[0], model.opset_import, arrays))
    return found


SAMPLES = _samples()


def _axes_by_track(sample, rules, values):
    """For each track whose axes have one size above 1, that size and the axis of each value."""
    sizes, axes = defaultdict(set), defaultdict(dict)
    for name, rule in zip([*sample.node.input, *sample.node.output], rules, strict=True):
        for axis, track in enumerate(rule["tracks"]):
            size = values[name].shape[axis]
            if track >= 0 and not (size == 1 and rule["broadcasts"]):
                sizes[track].add(size)
                axes[track][name] = axis
    return [(*sizes[t], axes[t]) for t in sizes if len(sizes[t]) == 1 and min(sizes[t]) > 1]


def _assert_same(got, expected, message):
    if got.dtype.kind in "OU":
        # Rows of strings are padded to the longest, which may be one that was not picked.
        expected = expected[tuple(map(slice, got.shape))]
    if "float" not in got.dtype.name:
        np.testing.assert_array_equal(got, expected, message)
        return
    tolerance = 1e-4 if got.dtype.itemsize > 2 else 1e-2
    np.testing.assert_allclose(
        np.float64(got), np.float64(expected), tolerance, tolerance, err_msg=message
    )


@pytest.mark.parametrize("operator", sorted(SAMPLES))
def test_positions_on_a_track_stay_apart(operator, tmp_path):
    samples = SAMPLES[operator]
    paths = [tmp_path / f"{i}.onnx" for i in range(len(samples))]
    for sample, path in zip(samples, paths, strict=True):
        onnx.save(sample.model(sample.arrays), path)
    lines = run_program(BUILD / "tests" / "c" / "print_tracks", *paths).stdout.splitlines()
    for sample, line in zip(samples, lines, strict=True):
        results = sample.run(sample.arrays)
        for size, axes in _axes_by_track(sample, json.loads(line), sample.arrays | results):
            positions = np.minimum(np.arange(size) + 1, size - 1)
            picked = {
                name: x.take(positions, axes[name]) if name in axes else x
                for name, x in (sample.arrays | results).items()
            }
            got = sample.run({name: picked[name] for name in sample.arrays})
            for index, name in enumerate(sample.node.output):
                if name in axes and FLAT_INDICES.get(operator) != index:
                    _assert_same(got[name], picked[name], f"{axes} of {sample.node}")
