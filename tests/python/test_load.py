"""Awkward but ordinary files, which must load and give the right answer."""

import json
import os
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import plait
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from onnx.helper import make_node as node
from support import assert_close, assert_same_as_oracles, run_plait
from support.command import run_command
from support.pieces import (
    WEIGHTS,
    X,
    adding,
    call,
    constant,
    external,
    field,
    function,
    model,
    run_capped,
    value,
)

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def assert_gives(source, *expected):
    assert_close(run_plait(source, {"x": X}), list(expected), 0)


def saved(proto, path="model.onnx"):
    Path(path).write_bytes(proto.SerializeToString())
    return Path(path)


def test_nodes_in_any_order():
    inner = [node("Neg", ["t"], ["u"]), node("Abs", ["late"], ["t"])]
    branch = helper.make_graph(inner, "branch", [], [value("u")])
    nodes = [
        node("If", ["c"], ["y"], then_branch=branch, else_branch=branch),
        node("Add", ["early", "x"], ["late"]),
        node("Relu", ["x"], ["early"]),
    ]
    assert_gives(model(nodes, [constant("c", True)]), -abs(X.clip(0) + X))


@pytest.mark.parametrize("step", [1, -1])
def test_long_chain(step):
    names = ["x", *(f"v{i}" for i in range(1, 20_000)), "y"]
    assert_gives(model([node("Neg", [a], [b]) for a, b in pairwise(names)][::step]), X)


def test_odd_declarations():
    nodes = [node("Abs", ["x"], ["a"], "n", domain="ai.onnx"), node("Neg", ["a"], ["y"], "n")]
    stale = [value("a", (7, 7, 7)), value("deleted", (1,))]
    outputs = [value("y", (-1, "")), value("x"), value("w")]
    odd = model(nodes, [constant("w", WEIGHTS)], outputs=outputs, value_info=stale)
    odd.opset_import[0].domain = "ai.onnx"
    odd.opset_import.append(helper.make_opsetid("ai.onnx.ml", 999))
    assert_gives(odd, -abs(X), X, WEIGHTS)


def test_old_file_with_weights_as_inputs_and_untyped_attributes():
    nodes = [node("Add", ["x", "w"], ["a"]), node("LeakyRelu", ["a"], ["y"], alpha=0.5)]
    old = model(nodes, [constant("w", WEIGHTS)], inputs=[value("w"), value("x")], opset=8)
    old.ir_version = 3
    old.graph.node[1].attribute[0].ClearField("type")
    assert_gives(old, np.maximum(X + WEIGHTS, (X + WEIGHTS) / 2))


def test_a_slightly_newer_opset_warns():
    path = saved(model([node("Neg", ["x"], ["y"])], opset=31))
    assert "opset 31 of ai.onnx is newer" in run_command("run", path, "--random").stderr


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("dtype", TensorProto.DataType.keys()[1:])
def test_every_element_type_in_and_out(dtype, raw):
    number = TensorProto.DataType.Value(dtype)
    if dtype == "STRING":
        array = np.array(["", "a\0b", "層"], object)
    else:
        numbers = [1, 2, 4, 1, 0.5] if "FLOAT" in dtype else [1, 0, -1, -2, 1]
        array = np.array(numbers).astype(helper.tensor_dtype_to_np_dtype(number))
    w = (
        numpy_helper.from_array(array, "w")
        if raw
        else helper.make_tensor("w", number, [len(array)], array)
    )
    expected = numpy_helper.to_array(w)
    source = model([], [w], outputs=[value("w", None, number)]).SerializeToString()
    [got] = run_plait(source, {"x": X})
    plait.load(source).save("out.onnx")
    written = numpy_helper.to_array(onnx.load("out.onnx").graph.initializer[0])
    for result in (got, written):
        assert result.dtype == expected.dtype
        assert result.tolist() == expected.tolist()


def test_any_byte_but_zero_is_true():
    w = TensorProto(name="w", data_type=TensorProto.BOOL, dims=[3], raw_data=b"\0\2\xff")
    assert_gives(model([node("Not", ["w"], ["y"])], [w]), np.array([True, False, False]))


def test_floats_in_several_pieces():
    head = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2, 3], float_data=WEIGHTS[0])
    whole = model([node("Add", ["x", "w"], ["y"])])
    graph = whole.graph.SerializeToString()
    graph += field(5, head.SerializeToString() + field(4, WEIGHTS[1].tobytes()))
    whole.ClearField("graph")
    assert_gives(whole.SerializeToString() + field(7, graph), X + WEIGHTS)


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_tensors(indices):
    w = helper.make_sparse_tensor(constant("w", [7, 9], np.float32), constant("", indices), [2, 3])
    nodes = [node("Constant", [], ["k"], sparse_value=w), node("Sum", ["x", "w", "k"], ["y"])]
    source = model(nodes, sparse_initializer=[w]).SerializeToString()
    plait.load(source).save("out.onnx")
    for version in (source, Path("out.onnx")):
        assert_gives(version, X + np.float32([[0, 14, 0], [0, 0, 18]]))


@pytest.mark.parametrize("rows", [1, 200_000])
def test_unaligned_external_data_in_a_subfolder(rows):
    """The larger file is mapped, and the smaller one read."""
    w = np.random.default_rng(0).standard_normal((rows, 2, 3), np.float32)
    Path("data").mkdir()
    Path("data/w.bin").write_bytes(bytes(3) + w.tobytes())
    assert_gives(saved(adding(external("./data/../data/w.bin", w.shape, offset=3))), X + w)


def test_model_and_data_linked_into_a_cache():
    snapshot = Path("snapshots/0123/onnx")
    snapshot.mkdir(parents=True)
    Path("blobs").mkdir()
    saved(adding(external("model.onnx_data")), "blobs/a1")
    WEIGHTS.tofile("blobs/b2")
    for name, blob in [("model.onnx", "blobs/a1"), ("model.onnx_data", "blobs/b2")]:
        (snapshot / name).symlink_to(os.path.relpath(blob, snapshot))
    assert_gives(snapshot / "model.onnx", X + WEIGHTS)


def referring(target, name, parameter, kind=AttributeProto.FLOAT):
    target.attribute.append(AttributeProto(name=name, ref_attr_name=parameter, type=kind))
    return target


def test_function_attributes_are_passed_defaulted_or_left_out():
    inner = function("Inner", [referring(node("LeakyRelu", ["a"], ["b"]), "alpha", "k")])
    inner.attribute.append("k")
    outer = function("Outer", [referring(call("Inner", ["a"], ["b"]), "k", "slope")])
    outer.attribute_proto.append(helper.make_attribute("slope", 0.25))
    nodes = [
        call("Outer", ["x"], ["p"], slope=0.5),
        call("Outer", ["x"], ["q"]),
        call("Inner", ["x"], ["r"]),
    ]
    source = model(nodes, outputs=[value(name) for name in "pqr"], functions=[outer, inner])
    assert_gives(source, *(np.maximum(X, X * np.float32(k)) for k in (0.5, 0.25, 0.01)))


def test_function_overloads_and_absent_operands():
    clip = function("F", [node("Clip", ["a", "low", "high"], ["b"])], ["a", "low", "high"])
    both = function("F", [node("Neg", ["a"], ["b"])], outputs=["b", "a", "b"], overload="both")
    nodes = [call("F", ["x", "", "one"], ["p"]), call("F", ["p"], ["", "q", "r"], overload="both")]
    outputs = [value(name) for name in "pqr"]
    source = model(nodes, [constant("one", 1, np.float32)], outputs=outputs, functions=[clip, both])
    assert_gives(source, X.clip(max=1), X.clip(max=1), -X.clip(max=1))


def test_function_called_in_and_holding_subgraphs():
    def choice(output, inner):
        graph = helper.make_graph([inner], "branch", [], [value(inner.output[0])])
        return node("If", ["c"], [output], then_branch=graph, else_branch=graph)

    elu = referring(node("Elu", ["a"], ["t"]), "alpha", "k")
    body = function("F", [choice("b", elu)], ["a", "c"], attributes=["k"])
    nodes = [choice("y", call("F", ["x", "c"], ["z"], k=2.0))]
    assert_same_as_oracles(model(nodes, [constant("c", True)], functions=[body]), {"x": X})


HOSTILE_NAMES = ['a "b" \\ 100%s%n', "\x1b[2J\x07\r\n", "../../層:0", "../../層/0", "\x9b31m<b>|{}"]


@pytest.fixture
def hostile_model():
    first, *others = HOSTILE_NAMES
    nodes = [node("Neg", [first], [name], name) for name in others]
    inputs = [value(first, [others[0], 3])]
    return saved(model(nodes, inputs=inputs, outputs=[value(name, None) for name in others]))


@pytest.mark.parametrize(
    "words",
    [
        ["info"],
        ["check", "--all"],
        ["check", "--dot"],
        ["run", "--random"],
        ["grad", "--random"],
        ["bench", "--runs=1", "--profile"],
    ],
)
def test_names_cannot_steer_the_terminal(hostile_model, words):
    done = run_capped(words[0], hostile_model, *words[1:], status=0)
    assert all(c == "\n" or c.isprintable() for c in done.stdout + done.stderr)


def test_names_cannot_steer_the_terminal_from_an_error():
    path = saved(model([node(HOSTILE_NAMES[1], ["x"], ["y"])]))
    assert run_capped("run", path, status=1).stderr.rstrip("\n").isprintable()


def test_names_survive_in_files(hostile_model):
    report = json.loads(run_command("check", hostile_model, "--json").stdout)
    assert list(report["values"]) == HOSTILE_NAMES
    run_command("run", hostile_model, "--random", "-o", "out.npz")
    assert list(np.load("out.npz")) == HOSTILE_NAMES[1:]
    run_command("bench", hostile_model, "--runs=1", "--trace=trace.json")
    assert json.loads(Path("trace.json").read_text())["traceEvents"]


@pytest.mark.parametrize("command", ["info", "check"])
def test_json_is_valid_where_names_are_not_utf8(command):
    source = model([node("Neg", ["x"], ["@@@"])], outputs=[value("@@@")]).SerializeToString()
    Path("model.onnx").write_bytes(source.replace(b"@@@", b"\xff\xc3("))
    assert json.loads(run_command(command, "model.onnx", "--json").stdout)
