"""`plait check` as a gate: its verdict on small models, under contracts."""

import json

import numpy as np
import onnx
import plait
import pytest
from support import parse
from support.command import run_command
from support.shapes import evaluate

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

RELU = "g (float[batch,3] x) => (float[batch,3] y) { y = Relu(x) }"
QUARTERS = "g (float[n] x) => (float[?,4] y) <int64[2] t = {-1, 4}> { y = Reshape(x, t) }"
PLUGIN = """g (float[n,3] x) => (float[?,?] y) <float[5,1] w = {1, 2, 3, 4, 5}, float[n,3] p> {
    p = my.domain.Plugin(x)  y = %s }"""
BRANCHES = """g (float[n] x, bool c) => (float[] y) <int64[2] t = {-1, 4}> {
    y = If(c) <then_branch = a () => (float[] p) { p = Reshape(x, t) },
               else_branch = b () => (float[] q) { r = Relu(x)  q = %s }> }"""
NEVER_RUNS = """g (float[n,3] x, bool c) => (float[?,?] y) <float[5,1] w = {1, 2, 3, 4, 5}> {
    y = If(c) <then_branch = a () => (float[?,?] p) { p = MatMul(x, w) },
               else_branch = b () => (float[?,?] q) { q = Relu(x) }> }"""

# A graph, options, the verdict, and what `requires` must amount to.
GATES = {
    "both-branches-need-it": (BRANCHES % "Reshape(r, t)", "", "ok", "n % 4 == 0"),
    "one-branch-is-chosen": (BRANCHES % "Neg(r)", "--value c=true", "ok", "n % 4 == 0"),
    "the-other-branch-is-chosen": (BRANCHES % "Neg(r)", "--value c=false", "ok", "True"),
    "a-branch-never-runs": (NEVER_RUNS, "", "warning", None),
    "that-branch-is-chosen": (NEVER_RUNS, "--value c=true", "error", None),
    "that-branch-is-not-chosen": (NEVER_RUNS, "--value c=false", "ok", "True"),
    "unknown-operator": (PLUGIN % "Relu(p)", "", "error", None),
    "unknown-operator-is-passed": (PLUGIN % "Relu(p)", "--assume-declared", "warning", None),
    "fault-after-an-unknown-operator": (
        PLUGIN % "MatMul(p, w)",
        "--assume-declared",
        "error",
        None,
    ),
    "frozen-but-for-broadcasting": (
        "g (float[n] x) => (float[?] y) <float[4] p = {1, 2, 3, 4}> { y = Add(x, p) }",
        "",
        "error",
        None,
    ),
    "frozen-area": (
        "g (float[1,3,h,w] x) => (float[1,3,64] y) <int64[3] t = {1, 3, 64}> { y = Reshape(x, t) }",
        "",
        "error",
        None,
    ),
    "range-holds": (QUARTERS, "--dim n=4..1000000:4", "ok", "n % 4 == 0"),
    "range-fails": (QUARTERS, "--dim n=4..64:2", "error", "n % 4 == 0"),
    "expected-shape-holds": (QUARTERS, "--expect y=n//4,4", "ok", None),
    "expected-shape-fails": (RELU, "--expect y=batch,10", "error", None),
    "declared-output-is-stale": (RELU.replace("batch,3] y", "batch,10] y"), "", "warning", None),
    "samples-are-independent": (RELU, "--independent batch", "ok", None),
    "softmax-over-the-batch": (
        RELU.replace("Relu", "Softmax<axis = 0>"),
        "--independent batch",
        "error",
        None,
    ),
}


def build(graph, opset=21):
    model = parse(graph, opset)
    model.opset_import.add(domain="my.domain", version=1)
    return model


def check(graph, dims=None, **contract):
    return plait.load(build(graph)).check(dims, **contract)


@pytest.mark.parametrize("name", GATES)
def test_verdict(name):
    graph, options, verdict, condition = GATES[name]
    onnx.save(build(graph), "m.onnx")
    words = ["check", "m.onnx", *options.split()]
    report = json.loads(run_command(*words, "--json", status=verdict == "error").stdout)
    assert bool(report["errors"]) == (verdict == "error") != report["ok"]
    assert verdict == "error" or bool(report["warnings"]) == (verdict == "warning")
    last_line = run_command(*words, "--strict", status=verdict != "ok").stdout.splitlines()[-1]
    assert last_line.startswith("OK") == (verdict == "ok")
    for n in range(1, 13) if condition else []:
        accepted = all(evaluate(each["condition"], {"n": n}) for each in report["requires"])
        assert accepted == evaluate(condition, {"n": n})


class TestExpectedShapes:
    HALVED = """g (float[b,1,h] x, float[k] z) => (float[?,?,?] y, int64[?,?] found, float[] open)
        <float[1,1,2] w = {1, 1}> {
        half = Conv<strides = [2]>(x, w)
        y = Concat<axis = 1>(half, half)
        found = NonZero(x)
        target = Cast<to = 7>(z)
        open = Reshape(x, target) }"""

    @pytest.mark.parametrize(
        "shape",
        [
            "b,2,h//2",
            " [ b, 1 + 1, (h - h % 2) // 2 ] ",
            "min(b, 2*b, b + 1), ?, max(h//2, 1)",
            "b, 2, -((1 - h)//2)",
            ["b", np.int64(2), None],
        ],
    )
    def test_one_shape_in_many_spellings(self, shape):
        assert check(self.HALVED, expect={"y": shape}, strict=True)

    @pytest.mark.parametrize(
        "value, shape, words",
        [
            ("y", "b,2,(h+1)//2", "axis 2 is 1, not 2, at h = 3"),
            ("half", "b,1,min(h//2, 50000)", "axis 2 is 50001, not 50000, at h = 100002"),
            ("y", "k,2,?", "axis 0 is"),
            ("y", "b,2", "but is float32[b, 2, h//2]"),
            ("y", "", "the shape []"),
            ("found", "3,b", "depends on data"),
            ("open", "?", "float32[...]"),
        ],
    )
    def test_a_miss_says_where(self, value, shape, words):
        (error,) = check(self.HALVED, expect={value: shape}).errors
        assert error["node"] == value and words in error["message"]

    def test_only_accepted_sizes_count(self):
        assert check(QUARTERS, expect={"y": "(n + 3)//4, 4"}, strict=True)

    def test_a_fixed_size_keeps_its_name(self):
        assert check(QUARTERS, {"n": 8}, expect={"y": "n//4, n//2"}, strict=True)

    @pytest.mark.parametrize(
        "expect, words",
        [
            ({"halv": "b"}, "no value called 'halv'; did you mean 'half'"),
            ({"y": "b,2,w"}, "no input has a size called 'w'"),
            ({"y": "b,2,h/2"}, "expected '//'"),
            ({"y": "b,2,"}, "expected a size at the end"),
            ({"y": "b 2"}, "expected a comma"),
            ({"y": "[b"}, "expected a comma"),
            ({"y": "h//0"}, "divided by zero"),
            ({"y": "9" * 30}, "overflows"),
            ({"y": "(" * 9999}, "fewer brackets"),
            ({"y": "1," * 99}, "more than"),
        ],
    )
    def test_a_bad_contract_is_no_verdict(self, expect, words):
        with pytest.raises(plait.Error, match=words):
            check(self.HALVED, expect=expect)


class TestKnownValues:
    SHAPED = """g (int64[k] sizes, float[k] x, bool[1] flag) => (float[] y) {
        y = ConstantOfShape(sizes) }"""

    def test_a_value_settles_its_sizes_and_what_follows(self):
        report = check(self.SHAPED, values={"sizes": [2, 5], "flag": True})
        assert report.shape("y") == [2, 5] and report.shape("x") == [2] and not report["symbols"]

    @pytest.mark.parametrize(
        "dims, values, words",
        [
            (None, {"size": [1]}, "no input 'size'"),
            (None, {"sizes": [[1]]}, r"is int64\[1, 1\], but the model needs int64\[k\]"),
            (None, {"sizes": np.ones(1, np.float32)}, "but the model needs"),
            (None, {"sizes": None}, "only a tensor"),
            (None, {"sizes": [1], "x": [1.0, 2.0]}, "makes k 2, but it is 1"),
            ({"k": 3}, {"sizes": [1]}, "makes k 1, but it is 3"),
        ],
    )
    def test_a_value_must_suit_its_input(self, dims, values, words):
        with pytest.raises(plait.Error, match=words):
            check(self.SHAPED, dims, values=values)

    def test_the_annotated_model_holds_the_value(self):
        sizes = np.array([2, 5])
        report = check(self.SHAPED, values={"sizes": sizes})
        sizes[:] = 0
        model = onnx.load_from_string(report.annotated().to_bytes())
        onnx.checker.check_model(model, full_check=True)
        assert [x.name for x in model.graph.input] == ["x", "flag"]
        assert onnx.numpy_helper.to_array(model.graph.initializer[0]).tolist() == [2, 5]

    def test_the_command_reads_json(self):
        onnx.save(build(self.SHAPED), "m.onnx")
        done = run_command("check", "m.onnx", "--value", "sizes=[2,5]", "--value", "flag=true")
        assert "float32[2, 5]" in done.stdout and not done.stderr
        assert "INPUT=JSON" in run_command("check", "m.onnx", "--value", "flag", status=2).stderr
        assert (
            "'sizes'" in run_command("check", "m.onnx", "--value", "sizes=[1.5]", status=1).stderr
        )


class TestUnknownOperators:
    SEVERAL = """g (float[n,3] x) => (float[?,?] y, float[?,?] z, float[?,?] v)
        <int64[2] t = {-1, 2}, float[5,1] w = {1, 2, 3, 4, 5}> {
        [first] a = my.domain.Plugin(x)
        y = my.domain.Plugin(a)
        [misused] b = Relu<slope = 1>(x)
        [dense] z = MatMul(x, w)
        v = Reshape(x, t) }"""

    def test_the_rest_is_still_reported(self):
        report = check(self.SEVERAL)
        errors = {each["node"]: each["message"] for each in report.errors}
        assert sorted(errors) == ["dense", "first", "misused"] and "slope" in errors["misused"]
        assert "Plugin (domain my.domain, version 1); 2 nodes use it" in errors["first"]
        assert [each["condition"] for each in report.requires] == ["n % 2 == 0"]
        assert report.shape("y") is None

    def test_a_misused_operator_is_not_passed(self):
        report = check(self.SEVERAL, assume_declared=True)
        assert [each["node"] for each in report.errors] == ["misused", "dense"]
        assert "declares no type" in report.warnings[0]["message"]

    def test_declared_sizes_may_be_names_and_formulas(self):
        graph = """g (float[n] x) => (float[?,?] y, float[k,n] z) <float[k,"2*n + 1"] p> {
            p, z = my.domain.Plugin(x)
            y = Concat<axis = 1>(p, z) }"""
        report = check(graph, assume_declared=True)
        assert report.shape("y") == [report.shape("z")[0], "3*n + 1"]

    def test_such_a_model_still_does_not_run(self):
        with pytest.raises(plait.Error, match="unsupported operator"):
            plait.InferenceSession(build(PLUGIN % "Relu(p)").SerializeToString())


def test_strict_counts_what_loading_warns_of():
    model = plait.load(build(RELU, onnx.defs.onnx_opset_version() + 3))
    assert model.check() and model.warnings
    report = model.check(strict=True)
    assert not report and [each["message"] for each in report.warnings] == model.warnings
