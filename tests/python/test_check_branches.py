"""`plait check` inside If, Loop and Scan, held against ONNX Runtime."""

import itertools
import json
import re

import numpy as np
import onnx
import plait
import pytest
from support import parse
from support.command import run_command
from support.shapes import Observer, accepts, bind, evaluate

CONSTANTS = """<int64[2] by2 = {-1, 2}, int64[2] by3 = {-1, 3}, int64[2] by4 = {-1, 4},
    int64[1] zero = {0}, int64[1] four = {4}, int64 origin = {0}, int64 rate = {16000},
    float[5] table = {1, 2, 3, 4, 5}, float[5,1] w = {1, 2, 3, 4, 5}>"""


def choice(condition, then, otherwise, result="y"):
    """An If between bodies that end in the values RESULT1 and RESULT0."""
    return f"""{result} = If({condition}) <then_branch = a () => (float[] {result}1) {{ {then} }},
        else_branch = b () => (float[] {result}0) {{ {otherwise} }}>"""


def loop(limit, body, start="", carried="x"):
    return f"""y = Loop({limit}, {start}, {carried})
        <body = b (int64 i, bool go, float[] s) => (bool on, float[] next) {{
            on = Identity(go) {body} }}>"""


def build(body):
    inputs = "float[n] x, float[m] z, bool c, int64 sr"
    return parse(f"g ({inputs}) => (float[] y) {CONSTANTS} {{ {body} }}")


def check(body, dims=None, **contract):
    return plait.load(build(body)).check(dims, **contract)


def listed(conditions):
    return [(each["condition"], each["node"], each.get("when")) for each in conditions]


LONG = "size = Shape(x) long = Greater(size, four) "
LENGTH = "size = Shape(x) length = Gather(size, origin) "
NESTED = "fast = Equal(sr, rate) " + choice(
    "c", choice("fast", "y11 = Reshape(x, by4)", "y10 = Reshape(z, by3)", "y1"), "y0 = Neg(x)"
)

GRAPHS = {
    "one-branch": choice("c", "y1 = Reshape(x, by4)", "y0 = Neg(x)"),
    "stricter-branch": choice("c", "y1 = Reshape(x, by4)", "y0 = Reshape(x, by2)"),
    "unrelated-branches": choice("c", "y1 = Reshape(x, by4)", "y0 = Reshape(z, by3)"),
    "nested": NESTED,
    "sizes-within-data": LONG
    + choice("c", choice("long", "y11 = Reshape(x, by3)", "y10 = Neg(x)", "y1"), "y0 = Neg(x)"),
    "data-within-sizes": LONG
    + choice(
        "long", choice("c", "y11 = Reshape(x, by4)", "y10 = Reshape(x, by2)", "y1"), "y0 = Neg(x)"
    ),
    "data-and-sizes": LONG
    + "both = And(c, long) "
    + choice("both", "y1 = Reshape(x, by3)", "y0 = Neg(x)"),
    "loop-started-by-data": loop("four", "r = Reshape(z, by3) next = Neg(s)", "c"),
    "loop-counted-by-data": loop("sr", "r = Reshape(z, by3) next = Neg(s)"),
    "counter-indexes-a-table": LENGTH + loop("length", "r = Gather(table, i) next = Add(s, r)"),
    "counter-indexes-an-input": LENGTH + loop("length", "r = Gather(z, i) next = Add(s, r)"),
    "first-trip-of-a-growing-state": loop(
        "sr", "r = Reshape(s, by3) next = Concat<axis = 0>(s, s)"
    ),
    "second-trip-of-a-growing-state": LENGTH
    + loop("length", "r = Reshape(s, by2) next = Concat<axis = 0>(s, x)", carried="z"),
    "scan": """y = Scan(x) <num_scan_inputs = 1, body = b (float item) => (float[] out) {
        r = Reshape(z, by3) out = Mul(r, item) }>""",
}


@pytest.mark.parametrize("name", GRAPHS)
def test_conditions_foresee_what_fails(name):
    model = build(GRAPHS[name])
    report, observer = plait.load(model).check(strict=True), Observer(model)
    assert report and (report.requires or report.requires_if)
    for n, m, c, sr in itertools.product(range(1, 10), range(1, 7), (False, True), (0, 2, 16000)):
        if sr == 16000 and name != "nested":
            continue
        feeds = {"x": np.ones(n, "f"), "z": np.ones(m, "f"), "c": np.array(c), "sr": np.array(sr)}
        names = bind(report, feeds) | {"c": c, "sr": sr}
        applying = [each for each in report.requires_if if evaluate(each["when"], names)]
        foreseen = accepts(report, feeds) and all(evaluate(x["condition"], names) for x in applying)
        assert foreseen == (observer.shapes(feeds) is not None), names


def test_what_every_branch_needs_is_required_and_the_rest_says_when():
    report = check(GRAPHS["stricter-branch"])
    assert listed(report.requires) == [("n % 2 == 0", "y0", None)]
    assert listed(report.requires_if) == [("n % 4 == 0", "y1", "c")]
    assert report.requires_if[0]["fails_at"] == {"n": 2}


def test_a_branch_does_not_repeat_what_the_model_requires():
    report = check(GRAPHS["one-branch"] + " later = Reshape(x, by4)")
    assert listed(report.requires) == [("n % 4 == 0", "later", None)] and not report.requires_if


def test_two_choices_by_one_switch_give_a_condition_once():
    again = choice("c", "v1 = Reshape(x, by4)", "v0 = Neg(x)", "v")
    assert listed(check(GRAPHS["one-branch"] + again).requires_if) == [("n % 4 == 0", "y1", "c")]


FAULTY = "square = Reshape(x, by2) [dense] y{} = MatMul(square, w)"


def test_a_faulty_branch_is_a_warning_and_leaves_the_other_required():
    report = check(choice("c", FAULTY.format(1), "y0 = Reshape(z, by3)"))
    (warning,) = report.warnings
    assert (warning["node"], warning["within"]) == ("dense", "y") and report.ok
    assert re.match("the then_branch of node 'y' .* can never run; MatMul", warning["message"])
    assert listed(report.requires) == [("m % 3 == 0", "y0", None)] and not report.requires_if


def test_a_faulty_branch_that_sizes_choose_is_a_condition_too():
    report = check(LONG + choice("long", FAULTY.format(1), "y0 = Neg(x)"))
    assert listed(report.requires) == [("n <= 4", "dense", None)]
    assert [each["node"] for each in report.warnings] == ["dense"]


def test_a_branch_that_the_rest_of_the_model_rules_out_is_a_warning():
    body = choice("c", "y1 = Reshape(x, four)", "y0 = Neg(x)") + " later = Reshape(x, by3)"
    (warning,) = check(body).warnings
    assert warning["node"] == "y1" and "needs n == 4" in warning["message"]


def test_an_error_lies_at_the_inner_node_of_each_branch_that_can_be_chosen():
    body = choice("c", FAULTY.format(1), "[cut] y0 = Reshape(table, by2)")
    report = check(body)
    assert [(x["node"], x["within"]) for x in report.errors] == [("dense", "y"), ("cut", "y")]
    assert re.search(r'label="If.*color=red', report.to_dot())
    assert [x["node"] for x in check(body, values={"c": False}).errors] == ["cut"]


def test_a_fault_in_a_later_trip():
    body = "twenty = Constant<value_int = 20>() " + loop("twenty", "[pick] next = Gather(table, i)")
    (error,) = check(body).errors
    assert error["node"] == "pick" and "index 19" in error["message"]


SQUEEZED = """g (float[b,3,n] x) => (float[] y) <int64[1] one = {1}, int64[1] last = {2}> {
    size = Shape<start = 2>(x)
    single = Equal(size, one)
    %s
    %s }"""


@pytest.mark.parametrize("order", [1, -1])
def test_a_branch_after_which_the_graph_fails_is_ruled_out(order):
    """This is how PyTorch exports x.squeeze(-1) on a dynamic size."""
    bodies = ["s{} = Squeeze(x, last)", "s{} = Identity(x)"][::order]
    branches = choice(
        "single" if order > 0 else "many", bodies[0].format(1), bodies[1].format(0), "s"
    )
    pooled = "many = Not(single) " + branches, "[pool] y = MaxPool<kernel_shape = [1]>(s)"
    report = plait.load(parse(SQUEEZED % pooled)).check(strict=True)
    assert report and report.shape("y") == ["b", 3, "n"]
    assert listed(report.requires) == [("n >= 2", "pool", None)]
    either = plait.load(parse(SQUEEZED % (pooled[0], "y = Relu(s)"))).check(strict=True)
    assert either and not either.requires and either.shape("y") is None


# As Optimum merges a decoder: the graph without a cache, the one with it, and a switch.
MERGED = """g (float[batch,seq,4] x, float[batch,past,4] cache, float[batch,1,total] mask,
        bool[1] use_cache_branch) => (float[?,?,?] y, float[?,?,?] present) {
    [merged] y, present = If(use_cache_branch) <
        then_branch = with_past () => (float[?,?,?] y, float[?,?,?] keys) {
            keys = Concat<axis = 1>(cache, x)
            y = MatMul(mask, keys) },
        else_branch = no_past () => (float[?,?,?] y, float[?,?,?] keys) {
            keys = Identity(x)
            y = MatMul(mask, keys) }> }"""


@pytest.mark.usefixtures("in_scratch_folder")
def test_a_merged_decoder_is_reported_branch_by_branch():
    onnx.save(parse(MERGED), "m.onnx")
    report = json.loads(run_command("check", "m.onnx", "--json", "--strict").stdout)
    assert not report["requires"] and "keys" not in report["values"]
    sizes = {"batch": 1, "seq": 2, "past": 3}
    for graph, each, total in zip(report["subgraphs"], report["requires_if"], (5, 2), strict=True):
        assert graph["node"] == "merged" and graph["when"] == each["when"]
        assert [n for n in range(9) if evaluate(each["condition"], sizes | {"total": n})] == [total]
        assert evaluate(graph["values"]["keys"]["shape"][1], sizes | {"total": total}) == total
    text = run_command("check", "m.onnx", "--all").stdout
    assert "Requires, when not use_cache_branch\n" in text
    assert re.search(r"then_branch of 'merged', when use_cache_branch\n +keys +float32\[", text)
    expected = "present=batch,past+seq,4"
    run_command("check", "m.onnx", "--value", "use_cache_branch=true", "--expect", expected)
    run_command(
        "check", "m.onnx", "--value", "use_cache_branch=false", "--expect", expected, status=1
    )


@pytest.mark.parametrize(
    "test", ["Not()", "Identity()", "Squeeze()", "Cast<to = 9>()", "And(c)", "Less(sr)", "Equal()"]
)
@pytest.mark.parametrize(
    "user", [choice("t", "y1 = Neg(x)", "y0 = Abs(x)"), loop("sr", "next = Neg(s)", "t")]
)
def test_a_condition_that_lacks_an_operand_is_an_error(test, user):
    model = build(f"t = {test} {user}")
    model.graph.value_info.append(
        onnx.helper.make_tensor_value_info("t", onnx.TensorProto.BOOL, [])
    )
    (error,) = plait.load(model).check().errors
    assert "input" in error["message"]
