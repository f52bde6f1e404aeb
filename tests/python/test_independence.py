"""`plait check --independent`. ONNX Runtime confirms each verdict that a case expects."""

import numpy as np
import plait
import pytest
from support import parse, run_ort
from support.command import MODELS

CONSTANTS = """<int64 zero = {0}, int64 one = {1}, int64 four = {4}, int64[1] first = {0},
    int64[1] second = {1}, int64[1] back = {-1}, int64[1] end = {9223372036854775807},
    int64[1] low = {-9223372036854775807}, int64[2] pairs = {-1, 2}, int64[2] rows = {4, -1},
    float[1,1,1] tap = {2}, float[1,1,3] taps = {1, 2, 3}, float[4] start = {0, 0, 0, 0},
    float half = {0.5}>"""
SIZES = """shape = Shape(x) count = Gather(shape, zero) counts = Shape<end = 1>(x)
    samples = Range(zero, count, one) """


def loop(limit, outputs, body, start="x", kind="float[]"):
    more = ", float[] out" * ("," in outputs)
    return f"""{outputs} = Loop({limit}, , {start})
        <body = b (int64 i, bool go, {kind} s) => (bool on, {kind} next{more}) {{
            on = Identity(go) {body} }}>"""


def scan(body, attributes=""):
    return f"""last, y = Scan(start, x) <num_scan_inputs = 1, {attributes}
        body = b (float[4] s, float[4] item) => (float[4] next, float[4] out) {{ {body} }}>"""


def branches(condition, then):
    return f"""y = If({condition}) <then_branch = a () => (float[] p) {{ {then} }},
        else_branch = b () => (float[] q) {{ q = Neg(x) }}>"""


# Each makes y, with the samples first, from x of shape [batch, 4]. Any mixing is at node "bad".
CASES = {
    "softmax-of-features": "y = Softmax(x)",
    "softmax-of-samples": "[bad] s = Softmax<axis = 0>(x) y = Relu(s)",
    "centred": "[bad] mean = ReduceMean(x, first) y = Sub(x, mean)",
    "unused-mean": "mean = ReduceMean(x, first) y = Relu(x)",
    "shape-of-a-mix": "s = Softmax<axis = 0>(x) t = Shape(s) y = Reshape(x, t)",
    "count-of-a-mix": "[bad] i = NonZero(x) n = Size(i) f = Cast<to = 1>(n) y = Mul(x, f)",
    "gram-matrix": "t = Transpose(x) [bad] gram = MatMul(x, t) y = MatMul(gram, x)",
    "transposed-twice": "t = Transpose(x) s = Softmax<axis = 0>(t) y = Transpose(s)",
    "folded-with-heads": "p = Reshape(x, pairs) s = Softmax(p) y = Reshape(s, shape)",
    "softmax-of-the-fold": """p = Reshape(x, pairs) [bad] s = Softmax<axis = 0>(p)
        y = Reshape(s, shape)""",
    "cut-and-restored": "p = Reshape(x, rows) e = Exp(p) y = Reshape(e, shape)",
    "cut-and-combined": "[bad] p = Reshape(x, rows) s = Softmax(p) y = Reshape(s, shape)",
    "reshape-for-transpose": "t = Transpose(x) [bad] y = Reshape(t, shape)",
    "flipped": "[bad] y = Slice(x, back, low, first, back)",
    "rolled": """[bad] a = Slice(x, second, end, first) b = Slice(x, first, second, first)
        y = Concat<axis = 0>(a, b)""",
    "running-sum": "[bad] y = CumSum(x, zero)",
    "stacked-and-split": """e = Exp(x) both = Concat<axis = 0>(x, e) s = Softmax(both)
        a, b = Split<num_outputs = 2>(s) y = Mul(a, b)""",
    "stacked-and-sliced": "both = Concat<axis = 0>(x, x) y = Slice(both, counts, end, first)",
    "stacked-and-shifted": """both = Concat<axis = 0>(x, x) stop = Add(counts, second)
        [bad] y = Slice(both, second, stop, first)""",
    "gathered-in-order": "y = Gather(x, samples)",
    "gathered-backwards": "n = Neg(samples) i = Sub(n, one) [bad] y = Gather(x, i)",
    "gathered-from-the-first": "i = Mul(samples, zero) [bad] y = Gather(x, i)",
    "picked-from-flat": """flat = Reshape(x, back) best = ArgMax<axis = 1, keepdims = 0>(x)
        base = Mul(samples, four) i = Add(base, best) y = Gather(flat, i)""",
    "picked-from-the-one-before": """flat = Reshape(x, back) base = Mul(samples, four)
        i = Sub(base, one) [bad] y = Gather(flat, i)""",
    "picked-by-tuples": """best = ArgMax<axis = 1>(x) own = Unsqueeze(samples, second)
        i = Concat<axis = 1>(own, best) y = GatherND(x, i)""",
    "put-by-tuples": """best = ArgMax<axis = 1>(x) own = Unsqueeze(samples, second)
        i = Concat<axis = 1>(own, best) v = ReduceMin<keepdims = 0>(x, second)
        y = ScatterND(x, i, v)""",
    "window-of-one": """t = Transpose(x) u = Unsqueeze(t, second) c = Conv(u, tap)
        y = Transpose<perm = [2, 0, 1]>(c)""",
    "window-of-three": """t = Transpose(x) u = Unsqueeze(t, second)
        [bad] c = Conv<pads = [1, 1]>(u, taps) y = Transpose<perm = [2, 0, 1]>(c)""",
    "branch-by-size": "many = Greater(count, one) " + branches("many", "p = Exp(x)"),
    "mix-in-a-branch": "many = Greater(count, one) "
    + branches("many", "[bad] p = CumSum(x, zero)"),
    "mix-in-a-dead-branch": "never = Less(one, zero) " + branches("never", "p = CumSum(x, zero)"),
    "branch-by-data": "[bad] top = ReduceMax<keepdims = 0>(x) big = Greater(top, half) "
    + branches("big", "p = Exp(x)"),
    "loop": loop("four", "y", "next = Add(s, x)"),
    "mix-on-the-second-trip": "zeros = ConstantOfShape(shape) "
    + loop("four", "y", "[bad] sum = CumSum(s, zero) next = Add(sum, x)", "zeros"),
    "loop-over-samples": loop("count", "last, y", "next = Identity(s) out = Gather(x, i)", "start"),
    "loop-that-carries": "[bad] "
    + loop("count", "last, y", "r = Gather(x, i) next = Add(s, r) out = Neg(next)", "start"),
    "loop-that-collects": "empty = SequenceEmpty() "
    + loop("count", "all", "r = Gather(x, i) next = SequenceInsert(s, r)", "empty", "seq(float[])")
    + " y = ConcatFromSequence<axis = 0, new_axis = 1>(all)",
    "scan": scan("next = Identity(s) out = Softmax(item)"),
    "scan-that-carries": "[bad] " + scan("next = Add(s, item) out = Neg(next)"),
    "scan-that-reverses": "[bad] "
    + scan("next = Identity(s) out = Neg(item)", "scan_output_directions = [1],"),
    "sequence": """parts = SplitToSequence<axis = 1, keepdims = 0>(x)
        y = ConcatFromSequence<axis = 1, new_axis = 1>(parts)""",
}


def mixes_in_onnx_runtime(model):
    """Whether changing one sample changes the result for another."""
    x = np.random.default_rng(0).uniform(0.1, 0.4, (6, 4)).astype(np.float32)
    (before,) = run_ort(model, {"x": x})
    for sample in range(len(x)):
        changed = x.copy()
        changed[sample] = [3, 0, 1, 2]
        (after,) = run_ort(model, {"x": changed})
        if np.delete(after != before, sample, 0).any():
            return True
    return False


@pytest.mark.parametrize("name", CASES)
def test_verdict_and_blame(name):
    model = parse(f"g (float[batch,4] x) => (float[] y) {CONSTANTS} {{ {SIZES} {CASES[name]} }}")
    mixes = "[bad]" in CASES[name]
    assert mixes_in_onnx_runtime(model) == mixes
    for dims in (None, {"batch": 6}):
        report = plait.load(model).check(dims, independent="batch")
        assert [each["node"] for each in report.errors] == ["bad"] * mixes, report.errors


def test_each_axis_with_the_size_is_followed():
    graph = "g (float[n,n] x) => (float[?,?] y) { y = Softmax<axis = %d>(x) }"
    assert not any(plait.load(parse(graph % axis)).check(independent="n") for axis in (0, 1))


def test_an_input_whose_size_has_to_be_equal_is_followed():
    graph = """g (float[n,2] x, float[m,2] z) => (float[?,?] y) {
        s = Softmax<axis = 0>(z) y = Concat<axis = 1>(x, s) }"""
    assert [each["node"] for each in plait.load(parse(graph)).check(independent="n").errors] == [
        "s"
    ]


def test_a_size_must_exist_and_have_positions():
    model = plait.load(parse("g (float[batch] x) => (float[?] y) { y = Softmax(x) }"))
    assert "at most 1" in model.check({"batch": 1}, independent="batch").warnings[0]["message"]
    with pytest.raises(plait.Error, match="did you mean 'batch'"):
        model.check(independent=["bacth"])


@pytest.mark.parametrize("path", sorted(MODELS.glob("toys/*.onnx")), ids=lambda path: path.stem)
def test_the_samples_of_exports_are_independent(path):
    model = plait.load(path)
    sizes = model.check()["symbols"]
    assert not model.check(independent={"batch"} & set(sizes)).errors
    for name in {"seq", "height"} & set(sizes):
        assert model.check(independent=name).errors
