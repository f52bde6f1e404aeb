"""`plait cut`."""

from pathlib import Path

import numpy as np
import onnx
import plait
import pytest
import toys
from support import assert_close, parse, run_ort
from support.arrays import ramp
from support.command import run_command

TEXT = """g (float[N,1,H] x, float[1] gain) => (float[] y, float[] early)
    <float[2,1,2] w = {1,2,3,4}> {
    [conv] summed = Conv<strides = [2]>(x, w)
    early = Sin(summed)
    left, right = Split<axis = 1>(summed)
    soft = Softmax(left)
    mixed = Mul(soft, right)
    y = Mul(mixed, gain) }"""
FEEDS = {"x": ramp(2, 1, 6) / 9, "gain": np.float32([3])}


@pytest.fixture
def model():
    return plait.load(parse(TEXT, 11))


def saved(part):
    proto = onnx.load_from_string(part.to_bytes())
    onnx.checker.check_model(proto, full_check=True)
    return proto


def names(values):
    return [each.name for each in values]


def value_of(name, model=None, feeds=FEEDS):
    model = model or parse(TEXT, 11)
    model.graph.output.append(onnx.ValueInfoProto(name=name))
    return run_ort(model, feeds)[-1]


def test_the_start_of_a_model_keeps_only_what_it_needs(model):
    part = model.cut(outputs="soft")
    proto = saved(part)
    assert [node.op_type for node in proto.graph.node] == ["Conv", "Split", "Softmax"]
    assert (proto.opset_import[0].version, names(proto.graph.input)) == (11, ["x"])
    assert part.outputs[0].shape == ["N", 1, "H//2"]
    assert names(proto.graph.value_info) == ["summed", "left", "right"]
    assert_close(run_ort(proto, {"x": FEEDS["x"]}), [value_of("soft")])


def test_the_end_has_the_outputs_that_depend_on_its_start(model):
    part = model.cut(["right", "left"])
    assert (names(part.inputs), names(part.outputs)) == (["right", "left", "gain"], ["y"])
    assert part.warnings == ["the part still needs the input 'gain'"]
    assert not saved(part).graph.initializer
    assert part.check()
    feeds = {"left": value_of("left"), "right": value_of("right"), "gain": FEEDS["gain"]}
    assert_close(run_ort(saved(part), feeds), [value_of("y")])


def test_a_node_may_stay_for_its_other_output(model):
    part = model.cut("left", "mixed")
    assert names(part.inputs) == ["left", "x"]
    feeds = {"x": FEEDS["x"], "left": np.zeros((2, 1, 3), np.float32)}
    assert_close(run_ort(saved(part), feeds), [value_of("right") / 3])


def test_weights_inputs_and_outputs_may_be_ends(model):
    part = model.cut(["w", "x", "w"], ["early", "early", "x"], {"H": 6})
    assert [(each.name, each.shape) for each in part.inputs] == [
        ("w", [2, 1, 2]),
        ("x", ["N", 1, 6]),
    ]
    feeds = {"x": FEEDS["x"], "w": np.float32([[[1, 2]], [[3, 4]]])}
    assert_close(run_ort(saved(part), feeds), [value_of("early"), FEEDS["x"]])


def test_a_start_that_nothing_uses_is_warned_of(model):
    assert model.cut(["left", "early"], "soft").warnings == ["no output depends on 'early'"]


def test_values_that_only_a_subgraph_uses_are_followed():
    text = """g (bool c, float[2] x) => (float[2] y) {
        a = Exp(x)
        y = If(c) <then_branch = t () => (float[2] s) { inner = Neg(a) s = Abs(inner) },
                   else_branch = e () => (float[2] r) { r = Sin(a) }> }"""
    model = plait.load(parse(text))
    feeds = {"a": np.float32([-1, 2]), "c": np.array(True)}
    assert_close(run_ort(saved(model.cut("a")), feeds), [np.float32([1, 2])])
    with pytest.raises(plait.Error, match=r"lies inside node 'y' \(If\)"):
        model.cut("inner")


def test_a_model_that_cannot_run_can_be_cut_ahead_of_its_fault():
    text = """g (float[2,3] x) => (float[] y) {
        a = Exp(x) b = com.microsoft.Unheard(a) c = MatMul(a, x) y = Add(b, c) }"""
    model = plait.load(parse(text))
    assert model.cut(outputs="a").outputs[0].shape == [2, 3]
    with pytest.raises(plait.Error, match="the type of 'c' is neither.*MatMul"):
        model.cut("c")


@pytest.mark.parametrize(
    "inputs, outputs, words",
    [
        (None, None, "no value is named"),
        ("sofft", None, "did you mean 'soft'"),
        (None, "conv", "is a node, not a value; its output is 'summed'"),
        ("mixed", "soft", "nothing lies between"),
    ],
)
def test_bad_requests(model, inputs, outputs, words):
    with pytest.raises(plait.Error, match=words):
        model.cut(inputs, outputs)


@pytest.mark.parametrize("export", list(toys.exports())[::4], ids=str)
def test_two_halves_of_a_toy_make_the_whole(export):
    model, feeds = plait.load(export.path), export.sample(1).inputs
    nodes = [node for node in onnx.load(export.path).graph.node if node.op_type != "Constant"]
    middle = nodes[len(nodes) // 2].output[0]
    front, back = model.cut(outputs=middle), model.cut(middle)
    (value,) = run_ort(saved(front), {name: feeds[name] for name in names(front.inputs)})
    feeds_back = {name: (feeds | {middle: value})[name] for name in names(back.inputs)}
    whole = dict(zip(names(model.outputs), run_ort(export.path, feeds), strict=True))
    assert_close(run_ort(saved(back), feeds_back), [whole[name] for name in names(back.outputs)])
    assert back.check()


@pytest.mark.usefixtures("in_scratch_folder")
def test_command(model):
    model.save("m.onnx")
    done = run_command("cut", "m.onnx", "--from", "summed", "--to", "soft", "-o", "part.onnx")
    assert "summed  float32[N, 2, H//2]" in done.stdout
    assert Path("part.onnx").read_bytes() == model.cut("summed", "soft").to_bytes()
    assert "--from or --to" in run_command("cut", "m.onnx", "-o", "none.onnx", status=2).stderr
