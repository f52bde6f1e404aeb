"""Files that must be refused, quickly, with a message that names the cause."""

import gzip
import io
import os
import pickle
import struct
import zipfile
from pathlib import Path

import numpy as np
import onnx
import plait
import pytest
from onnx import AttributeProto, TensorProto, helper
from onnx.helper import make_node as node
from support.command import MODELS
from support.pieces import (
    WEIGHTS,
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
RELU = node("Relu", ["x"], ["y"])
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"5e" * 32


def assert_refused(contents, words, *options, path=Path("model.onnx")):
    path.write_bytes(contents if isinstance(contents, bytes) else contents.SerializeToString())
    assert words in run_capped("run", path, "--random", *options, status=1).stderr


def table(cases):
    """One test for each (contents, words of the message), named by the words."""
    return pytest.mark.parametrize(("contents", "words"), cases, ids=[words for _, words in cases])


def checkpoint():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps({}))
    return buffer.getvalue()


def with_bytes(more):
    return model([RELU]).SerializeToString() + more


@table(
    [
        (b"", "empty"),
        (LFS_POINTER, "git lfs pull"),
        (b"\n\n<!DOCTYPE html><html>Not Found</html>", "HTML"),
        (checkpoint(), "PyTorch checkpoint"),
        (pickle.dumps({"w": 1}), "pickle"),
        (struct.pack("<Q", 8) + b'{"w":{}}', "safetensors"),
        (b"GGUF\3\0\0\0", "GGUF"),
        (b"\x89HDF\r\n\x1a\n", "Keras"),
        (b"\x1c\0\0\0TFL3", "TensorFlow Lite"),
        (b"\x14\0\0\0ORTM", ".ort"),
        (gzip.compress(with_bytes(b"")), "unpack"),
        (str(model([RELU])).encode(), "text"),
        (bytes(64), "not an ONNX model"),
        (constant("w", WEIGHTS).SerializeToString(), "not ONNX"),
        (with_bytes(bytes(64)), "impossible number"),
        (with_bytes(field(7, b"")), "comes twice"),
        (with_bytes(b"\x38\x01"), "wrong type"),
        (model([node("Relu", ["x"], ["y"], name="a\0b")]), "NUL"),
    ]
)
def test_not_a_model(contents, words):
    assert_refused(contents, words)


def test_a_download_cut_anywhere():
    whole = adding(constant("w", WEIGHTS)).SerializeToString()
    last_import = len(field(8, helper.make_opsetid("local", 1).SerializeToString()))
    for size in range(1, len(whole) - last_import):
        with pytest.raises(plait.Error, match="truncated"):
            plait.InferenceSession(whole[:size])


@pytest.mark.parametrize(
    ("path", "words"), [("absent.onnx", "No such file"), (MODELS, "directory")]
)
def test_no_file(path, words):
    assert words in run_capped("info", path, status=1).stderr


def tensor(dims, dtype=TensorProto.FLOAT, **data):
    return adding(TensorProto(name="w", data_type=dtype, dims=dims, **data))


def sparse(indices, dims=(2, 3)):
    w = helper.make_sparse_tensor(constant("w", [1], np.float32), constant("", indices), dims)
    return model([node("Add", ["x", "w"], ["y"])], sparse_initializer=[w])


@table(
    [
        (tensor([2, 3], raw_data=bytes(20)), "has 20 bytes"),
        (tensor([2, 3], raw_data=bytes(28)), "has 28 bytes"),
        (tensor([2, 3], float_data=[1]), "has 4 bytes"),
        (tensor([2, 3], TensorProto.INT64, int64_data=[1]), "has 1 values"),
        (tensor([2, 3], TensorProto.INT32, float_data=[1] * 6), "its data is float32"),
        (tensor([2**40], TensorProto.STRING), "has 0 values"),
        (tensor([-2, -3], raw_data=bytes(24)), "negative"),
        (tensor([2**32, 2**32]), "overflows"),
        (tensor([2**62]), "too large"),
        (tensor([1] * 17, raw_data=bytes(4)), "rank is 17"),
        (tensor([1], 99), "number 99"),
        (sparse([6]), "out of bounds"),
        (sparse([[0, -1]]), "out of bounds"),
        (sparse([0, 1]), "do not match"),
        (sparse([0], [2**20, 2**20]), "memory"),
    ]
)
def test_bad_tensor(contents, words):
    assert_refused(contents, words)


@table(
    [
        (external("absent.bin"), "absent.bin"),
        (external(""), "no valid location"),
        (external("w.bin\0x"), "no valid location"),
        (external("w.bin", offset=8192), "past the end"),
        (external("w.bin", offset=2**63 - 1, length=24), "past the end"),
        (external("w.bin", offset=2**64), "too large"),
        (external("w.bin", offset=-4), "negative"),
        (external("w.bin", length=20), "length is 20"),
        (external("../secret.bin"), "outside"),
        (external("folder/../../secret.bin"), "outside"),
        (external("../inner-twin/secret.bin"), "outside"),
        (external("link.bin"), "outside"),
        (external("twin/secret.bin"), "outside"),
        (external("folder"), "not a regular file"),
        (external("pipe"), "not a regular file"),
        (external("pointer.bin"), "Git LFS"),
    ]
)
def test_bad_external_data(contents, words):
    Path("inner/folder").mkdir(parents=True)
    Path("inner-twin").mkdir()
    for name in ("inner/w.bin", "secret.bin", "inner-twin/secret.bin"):
        WEIGHTS.tofile(name)
    Path("inner/link.bin").symlink_to("../secret.bin")
    Path("inner/twin").symlink_to("../inner-twin")
    Path("inner/pointer.bin").write_bytes(LFS_POINTER)
    os.mkfifo("inner/pipe")
    assert_refused(adding(contents), words, path=Path("inner/model.onnx"))


def test_external_data_needs_a_relative_path_and_a_model_file():
    WEIGHTS.tofile("w.bin")
    assert_refused(adding(external(Path("w.bin").absolute())), "absolute")
    with pytest.raises(plait.Error, match="by its path"):
        plait.InferenceSession(adding(external("w.bin")).SerializeToString())


def branch(*nodes):
    return helper.make_graph(nodes, "branch", [], [value(nodes[-1].output[0])])


def choice(output, inner):
    other = branch(node("Neg", ["x"], ["other"]))
    return node("If", ["c"], [output], then_branch=inner, else_branch=other)


def with_attributes(op, *attributes):
    result = model([node(op, ["x"], ["y"])])
    result.graph.node[0].attribute.extend(attributes)
    return result


TRUE = [constant("c", True)]
ALPHA = helper.make_attribute("alpha", 0.5)
IMAGE = [value("x", (1, 4, 5, 5))]
FILTERS = [constant("w", np.ones((2, 4, 3, 3), np.float32))]
RESHAPE = [node("Reshape", ["x", "s"], ["y"])]


@table(
    [
        (model([node("Add", ["x", "b"], ["y"]), node("Relu", ["y"], ["b"])]), "cycle"),
        (model([choice("y", branch(node("Neg", ["y"], ["z"])))], TRUE), "cycle"),
        (model([node("Add", ["x", "ghost"], ["y"])]), "'ghost'"),
        (model([choice("z", branch(RELU)), node("Neg", ["other"], ["y"])], TRUE), "'other'"),
        (model([]), "the output 'y'"),
        (model([RELU, RELU]), "'y' is defined twice"),
        (model([RELU], inputs=[value("x"), value("x")]), "'x' is defined twice"),
        (model([RELU], TRUE * 2), "'c' is defined twice"),
        (model([RELU], inputs=[value("x", [1] * 17)]), "rank is 17"),
        (model([RELU], opset=999), "opset 999"),
        (model([RELU], opset=-1), "no opset -1"),
        (model([node("Gelu", ["x"], ["y"])]), "Gelu (domain ai.onnx, version 17)"),
        (model([node("Conv", ["x"], ["y"], domain="ai.plait.fused")]), "unsupported"),
        (model([node("Add", ["x"], ["y"])]), "number of inputs"),
        (model([node("Add", ["x", ""], ["y"])]), "input 1 (B) is required"),
        (model([node("Relu", ["x"], ["y", "z"])]), "number of outputs"),
        (model([node("LeakyRelu", ["x"], ["y"], alpha="0.1")]), "'alpha' must be a float"),
        (model([node("LeakyRelu", ["x"], ["y"], alhpa=0.1)]), "no attribute 'alhpa'"),
        (model([node("MaxPool", ["x"], ["y"])]), "'kernel_shape' is missing"),
        (with_attributes("Elu", ALPHA, ALPHA), "'alpha' twice"),
        (with_attributes("Elu", AttributeProto(name="alpha", type="GRAPH")), "no value"),
        (with_attributes("Elu", AttributeProto(name="alpha", ref_attr_name="a")), "outside a"),
        (model([node("Not", ["x"], ["y"])]), "it takes bool"),
        (adding(constant("w", 1)), "float32 and int64"),
        (adding(constant("w", np.ones((2, 4), np.float32))), "broadcast"),
        (model(RESHAPE, [constant("s", [-1, -1])]), "second size to infer"),
        (model(RESHAPE, [constant("s", [4, 2])]), "6 elements"),
        (model([node("Conv", ["x", "w"], ["y"], strides=[0, 0])], FILTERS, inputs=IMAGE), "stride"),
    ]
)
def test_bad_graph(contents, words):
    assert_refused(contents, words)


def test_all_unsupported_operators_are_named_at_once():
    inner = branch(call("Second", ["x"], ["z"]))
    nodes = [node("First", ["x"], ["a"]), choice("b", inner), call("Wrapper", ["b"], ["y"])]
    bad = model(nodes, TRUE, functions=[function("Wrapper", [node("Third", ["a"], ["b"])])])
    with pytest.raises(plait.Error) as refusal:
        plait.InferenceSession(bad.SerializeToString())
    for words in (
        "First (domain ai.onnx, version 17)",
        "Second (domain local, version 1)",
        "Third",
    ):
        assert words in str(refusal.value)


def calling(*functions):
    return model([call(functions[0].name, ["x"], ["y"])], functions=functions)


def tower(height, calls):
    """Functions that each call the next `calls` times."""
    names = ["a", *(f"t{i}" for i in range(1, calls)), "b"]
    floors = [
        function(f"F{k}", [call(f"F{k + 1}", [names[i]], [names[i + 1]]) for i in range(calls)])
        for k in range(height)
    ]
    return calling(*floors, function(f"F{height}", [node("Neg", ["a"], ["b"])]))


def nested_ifs(depth):
    """Built on the wire, because the protobuf library will not nest this deep."""
    graph = b""
    for _ in range(depth):
        graph = field(1, field(5, field(6, graph)))
    return b"\x08\x08" + field(7, graph)


def nested_sequences(depth):
    type_ = b""
    for _ in range(depth):
        type_ = field(4, field(1, type_))
    return b"\x08\x02" + field(7, field(11, field(1, b"x") + field(2, type_)))


def filled(shape):
    return model([node("ConstantOfShape", ["s"], ["y"])], [constant("s", shape)])


PING = function("Ping", [call("Pong", ["a"], ["b"])])
PONG = function("Pong", [call("Ping", ["a"], ["b"])])


@table(
    [
        (calling(PING, PONG), "recursive"),
        (calling(PING, PING), "defined twice"),
        (tower(1000, 1), "nested more than 64"),
        (tower(50, 2), "too many nodes"),
        (nested_ifs(5000), "nested more than 64"),
        (nested_sequences(5000), "nested more than 64"),
        (nested_sequences(100), "nested more than 64"),
        (with_attributes("Elu", *[ALPHA] * 2000), "too many attributes"),
        (filled([2**20, 2**20, 2**10]), "memory"),
        (filled([2**31]), "memory"),
        (filled([2**32, 2**32]), "overflow"),
    ]
)
def test_limits(contents, words):
    assert_refused(contents, words)


def test_too_many_nodes():
    assert_refused(b"\x08\x02" + field(7, field(1, b"") * 2_000_001), "too many nodes")


def test_memory_budget():
    assert_refused(filled([2**26]), "memory budget of 64", "--max-memory=64M")


def endless_loop():
    inputs = [value("i", [], TensorProto.INT64), value("go", [], TensorProto.BOOL), value("a")]
    outputs = [value("go", [], TensorProto.BOOL), value("b")]
    body = helper.make_graph([node("Neg", ["a"], ["b"])], "body", inputs, outputs)
    return model([node("Loop", ["", "c", "x"], ["y"], body=body)], TRUE)


def test_timeout_stops_an_endless_loop():
    assert_refused(endless_loop(), "timed out", "--timeout=0.2")


def test_an_endless_loop_on_constants_is_not_folded():
    loop = endless_loop()
    del loop.graph.input[:]
    loop.graph.initializer.append(constant("x", WEIGHTS))
    onnx.save(loop, "model.onnx")
    run_capped("check", "model.onnx", status=0)
    run_capped("simplify", "model.onnx", "-o", "out.onnx", status=0)
