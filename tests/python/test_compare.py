"""`plait compare`."""

import json

import numpy as np
import onnx
import plait
import pytest
import toys
from onnx import numpy_helper
from support import parse, run_plait
from support.command import run_command


def chain(offset=1.0, ending="Neg(shifted)", x="x", y="y", size="N"):
    return parse(f"""g (float[{size},3] {x}) => (float[] {y}) <float offset = {{{offset}}}> {{
        bent = Tanh({x})
        [shift] shifted = Add(bent, offset)
        {y} = {ending} }}""")


def test_the_first_value_that_parts_is_named_with_its_node():
    feeds = {"x": np.zeros((2, 3), np.float32)}
    result = plait.compare(chain(), chain(1.5), feeds)
    assert not result and not result.ok
    assert result.first == {
        "value": "shifted",
        "node": "shift",
        "operator": "Add",
        "difference": "6 of 6 elements differ, first at [0, 0]: 1 and 1.5",
        "largest_error": 0.5,
        "step": None,
    }
    assert [each["value"] for each in result["values"] if each["difference"]] == ["shifted", "y"]
    assert plait.load(chain()).compare(chain(), feeds).first is None


def test_tolerances():
    assert plait.compare(chain(), chain(1.0001))
    assert not plait.compare(chain(), chain(1.0001), rtol=0)
    assert plait.compare(chain(), chain(1.5), rtol=0, atol=0.51)
    for tolerance in ({"atol": -1}, {"rtol": np.nan}):
        with pytest.raises(plait.Error, match="tolerance"):
            plait.compare(chain(), chain(), **tolerance)


def giving(array):
    kind = onnx.TensorProto.DataType.Name(numpy_helper.from_array(array).data_type).lower()
    return parse(f"g () => ({kind}[] y) {{ y = Identity(c) }}", constants={"c": array})


@pytest.mark.parametrize(
    "a, b, words",
    [
        ([np.nan, np.inf, 1.0], [np.nan, np.inf, 1.0], None),
        ([np.nan, 1.0], [0.0, 1.0], "nan and 0"),
        ([1.0, 1.0], [np.inf, 1.0], "1 and inf"),
        ([-3e38, 1.0, 1.0], [-3e38, 1.0, 1.1], "first at [2]"),
        ([1e3, 1e3, 0.0], [1e3, 1e3, 1e-3], None),  # What is left of a sum that cancels.
        ([2**60], [2**60 + 1], "1 of 1"),
        ([5000], [5001], "5000 and 5001"),
        ([1.0], [[1.0]], "shapes differ"),
        ([1.0], [1], "types differ"),
        (["a", "b"], ["a", "c"], "'b' and 'c'"),
    ],
)
def test_what_counts_as_a_difference(a, b, words):
    result = plait.compare(giving(np.array(a)), giving(np.array(b)))
    assert words in result.first["difference"] if words else result.ok


def test_a_difference_that_no_output_shows_still_counts():
    a, b = (chain(offset, "Sign(shifted)") for offset in (2.0, 3.0))
    assert plait.compare(a, b).first["value"] == "shifted"
    assert plait.compare(a, b, outputs_only=True)


def test_a_name_that_an_optimiser_keeps_for_another_value_is_passed_over():
    head = "g (float[3] x) => (float[3] y) <float two = {2}, float four = {4}, float one = {1}>"
    original = parse(head + "{ a = Mul(x, two) b = Mul(a, two) c = Tanh(b) y = Add(c, two) }")
    folded = head + "{ a = Mul(x, four) c = Tanh(a) y = Add(c, two) }"
    result = plait.compare(original, parse(folded))
    assert result and [each["value"] for each in result["values"] if each["namesake"]] == ["a"]
    assert plait.compare(original, parse(folded.replace("c, two", "c, one"))).first["value"] == "y"


def test_numbers_that_two_exports_give_to_other_values_are_passed_over():
    def export(first, second, last):
        return parse(f"""g (float[2,3] p, float[4,3] q) => (float[] y) {{
            {first} = Exp(p) {first}a = Neg({first})
            {second} = Exp(q) {second}a = Neg({second})
            joined = Concat<axis = 0>({first}a, {second}a)
            y = {last}(joined) }}""")

    assert plait.compare(export("v1", "v2", "Sin"), export("v2", "v1", "Sin"))
    assert plait.compare(export("v1", "v2", "Sin"), export("v2", "v1", "Cos")).first["value"] == "y"


def test_renamed_inputs_and_outputs_are_matched_by_position():
    assert plait.compare(chain(), chain(x="in", y="out"))
    assert plait.compare(chain(), chain(ending="Abs(shifted)", y="out")).first["value"] == "y"


def test_made_up_inputs_suit_a_frozen_model():
    assert plait.compare(chain(), chain(size=7))["made_up"] == ["x"]
    assert plait.compare(chain(size=7), chain())


def test_parts_are_compared_with_the_whole():
    whole = plait.load(chain())
    front = whole.compare(whole.cut(outputs="shifted"))
    assert front and front["unmatched"] == ["y"]
    assert whole.compare(whole.cut("bent"))
    assert whole.compare(plait.load(chain(2.0)).cut("bent")).first["value"] == "shifted"


def test_errors_say_which_model():
    with pytest.raises(plait.Error, match="the second model: .*'x'"):
        plait.compare(chain(), chain(size=7), {"x": np.zeros((2, 3), np.float32)})
    with pytest.raises(plait.Error, match="no input called 'z'"):
        plait.compare(chain(), chain(), {"z": np.zeros((2, 3), np.float32)})
    other = parse("g (float[2,3] p) => (float[] q, float[] r) { q = Neg(p) r = Abs(p) }")
    with pytest.raises(plait.Error, match="no value in common"):
        plait.compare(chain(), other)


@pytest.mark.parametrize("export", list(toys.exports())[::3], ids=str)
def test_a_toy_agrees_with_its_older_form_and_with_its_plain_plan(export):
    model = plait.load(export.path)
    assert model.compare(model.simplify(opset=16), threads=1).first is None
    assert model.compare(threads=1).first is None


def test_a_changed_weight_is_found_in_a_toy():
    (export,) = [each for each in toys.exports() if each.path.name == "resnet.script.onnx"]
    changed = onnx.load(export.path)
    node = [node for node in changed.graph.node if node.op_type == "Conv"][3]
    (weight,) = [each for each in changed.graph.initializer if each.name == node.input[1]]
    weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight) * 1.1, weight.name))
    assert plait.compare(export.path, changed).first["node"] == node.name


def test_a_fusion_is_found_without_being_switched_off():
    """The plain plan rounds to float16 after each node, and the fused step only at its end."""
    text = """g (float16[64] x) => (float[64] y) <float16 big = {26624}> {
        same = Neg(x)
        sorted, at = TopK(same, k)
        raised = Add(sorted, big)
        lowered = Sub(raised, big)
        again, where = TopK(lowered, k)
        y = Cast<to = 1>(again) }"""
    model = plait.load(parse(text, constants={"k": [64]}))
    feeds = {"x": np.linspace(-1, 1, 64, dtype=np.float16)}
    plain, optimised = (run_plait(model.to_bytes(), feeds, level)[0] for level in (False, True))
    first = model.compare(feeds=feeds).first
    assert first["value"] == "lowered" and first["step"]
    assert np.abs(plain - optimised).max() > 0.1
    assert model.compare(feeds=feeds, outputs_only=True).first["value"] == "y"


@pytest.mark.usefixtures("in_scratch_folder")
def test_command():
    onnx.save(chain(), "a.onnx")
    onnx.save(chain(1.5), "b.onnx")
    assert "OK: no difference in 3 values" in run_command("compare", "a.onnx", "a.onnx").stdout
    assert "OK" in run_command("compare", "a.onnx", "x=[[1,2,3]]").stdout
    done = run_command("compare", "a.onnx", "b.onnx", "--dim", "N=5", status=1)
    assert "'shifted', from node 'shift' (Add)\n  15 of 15 elements" in done.stdout
    assert "'x' is made up" in done.stderr
    done = run_command("compare", "a.onnx", "b.onnx", "x=[[0,0,0]]", "--json", status=1)
    feeds = {"x": np.zeros((1, 3), np.float32)}
    assert json.loads(done.stdout) == plait.compare("a.onnx", "b.onnx", feeds)
    run_command("compare", "a.onnx", "b.onnx", "--atol", 0.6)
    run_command("compare", "a.onnx", "b.onnx", "--rtol", -1, status=2)


@pytest.mark.usefixtures("in_scratch_folder")
def test_command_takes_an_input_that_only_the_second_model_has():
    onnx.save(chain(), "a.onnx")
    text = "g (float[N,3] x, float fed) => (float[] y) { t = Tanh(x) s = Add(t, fed) y = Neg(s) }"
    onnx.save(parse(text), "b.onnx")
    assert "'fed'" in run_command("compare", "a.onnx", "b.onnx", status=1).stderr
    run_command("compare", "a.onnx", "b.onnx", "fed=1")
