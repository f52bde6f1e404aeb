"""The compiled steps, as the command and a session report them."""

import json

import onnx
import plait
import pytest
from support import parse
from support.command import run_command

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

LAYER = """g (float[batch, 2] x, bool c) => (float[?] y, int64[2] size)
    <float[2, 3] w = {1, 2, 3, 4, 5, 6}, float[3] b = {1, 2, 3}, int64[1] flat = {-1}> {
    [product] p = MatMul(x, w)
    s = Add(p, b)
    r = Relu(s)
    size = Shape(r)
    f = Reshape(r, flat)
    [choice] y = If(c) <then_branch = yes () => (float[?] t) { t = Softmax<axis = 0>(f) },
                        else_branch = no () => (float[?] e) { e = Neg(f) }>
}"""


def info(*words, model=None, **options):
    onnx.save(model or parse(LAYER), "m.onnx")
    return run_command("info", "m.onnx", *words, **options)


def steps(*words):
    return json.loads(info("--plan", "--json", *words).stdout)["steps"]


def devices(steps):
    return {step["operator"]: step["device"] for step in steps}


def test_the_plan_shows_fusions_and_devices():
    assert devices(steps()) == {"Linear": "cpu", "Sizes": "none", "Reshape": "none", "If": "none"}
    assert steps() == plait.InferenceSession(parse(LAYER)).get_plan()
    assert steps()[-1]["node"] == "choice"
    (softmax,) = steps()[-1]["subgraphs"]["then_branch"]["steps"]
    assert (softmax["operator"], softmax["attributes"]) == ("Softmax", {"axis": 0})


def test_options_change_the_plan():
    assert list(devices(steps("--plain"))) == ["MatMul", "Add", "Relu", "Shape", "Reshape", "If"]
    fixed = steps("--dim", "batch=5")
    assert "Sizes" not in devices(fixed)
    assert fixed[0]["outputs"][0]["type"] == "float32[5, 3]"
    assert "add --plan" in info("--plain", status=2).stderr


def test_the_text_has_shapes_attributes_and_subgraphs():
    lines = info("--plan", "--plain").stdout.splitlines()
    assert "  p: float32[batch, 3] = MatMul(x, w: float32[2, 3])  # product" in lines
    start = lines.index("    then_branch():")
    assert lines[start + 1].endswith("= Softmax(f) axis=0  # t")
    assert lines[start + 2] == "      return t"


def test_text_from_the_model_stays_text():
    model = parse("""g (string[n] x) => (string[?, ?] y, int64[n] k)
        { y, k = StringSplit<delimiter = "-">(x) }""")
    node = model.graph.node[0]
    node.name, node.attribute[0].s = "\x1b[2J", b"\0\x1b\xff"
    node.output[0] = model.graph.output[0].name = "y\x07"
    text = info("--plan", model=model).stdout
    assert "# \\x1b[2J" in text
    assert not {*"\0\x07\x1b"} & {*text}


def test_run_computes_only_what_is_asked_for():
    graph = "g (float[n] x, int64[1] i) => (float[n] a, float[1] b) { a = Neg(x) b = Gather(x, i) }"
    onnx.save(parse(graph), "m.onnx")
    words = ["run", "m.onnx", "x=[1,2]", "i=[9]"]
    assert "-1  -2" in run_command(*words, "--only", "a").stdout
    assert "Gather" in run_command(*words, status=1).stderr
