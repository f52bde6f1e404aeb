"""`plait fix`. A repair is judged in ONNX Runtime, against the original run a sample at a time."""

from functools import partial

import numpy as np
import onnx
import plait
import pytest
import toys
from support import arrays, assert_close, parse, run_ort
from support.command import MODELS, run_command

RNG = np.random.default_rng(0)


normal = partial(arrays.normal, RNG)


def ints(*values):
    return np.array(values, np.int64)


def repair(model, dynamic="x:0=batch"):
    fixed = onnx.load_from_string(plait.load(model).fix(dynamic).to_bytes())
    onnx.checker.check_model(fixed, full_check=True)
    assert fixed.opset_import == model.opset_import
    return fixed


# Graphs from x, float[1,4,6], to y, whose first axis is the batch.
FROZEN = {
    "heads-folded-with-the-batch": (
        """{ heads = Reshape(x, split)
        front = Transpose<perm = [0, 2, 1, 3]>(heads)
        q = Reshape(front, folded)
        k = Transpose<perm = [0, 2, 1]>(q)
        scores = MatMul(q, k)
        biased = Add(scores, bias)
        soft = Softmax<axis = 2>(biased)
        y = Reshape(soft, flat) }""",
        {
            "split": ints(1, 4, 2, 3),
            "folded": ints(2, 4, 3),
            "bias": normal(2, 4, 4),
            "flat": ints(1, 32),
        },
    ),
    "time-first-attention": (
        """{ steps = Transpose<perm = [1, 0, 2]>(x)
        heads = Reshape(steps, split)
        q = Transpose<perm = [1, 0, 2]>(heads)
        k = Transpose<perm = [1, 2, 0]>(heads)
        scores = MatMul(q, k)
        y = Reshape(scores, flat) }""",
        {"split": ints(4, 2, 3), "flat": ints(1, -1)},
    ),
    "class-token": ("{ y = Concat<axis = 1>(token, x) }", {"token": normal(1, 1, 6)}),
    "initial-state": (
        """{ steps = Transpose<perm = [1, 0, 2]>(x)
        all, last = GRU<hidden_size = 5>(steps, w, r, , , state)
        y = Reshape(last, flat) }""",
        {
            "w": normal(1, 15, 6),
            "r": normal(1, 15, 5),
            "state": normal(1, 1, 5),
            "flat": ints(1, 5),
        },
    ),
    "expand": (
        "{ row = ReduceMean<axes = [1]>(x) y = Expand(row, target) }",
        {"target": ints(1, 3, 6)},
    ),
    "slice-that-names-the-batch": (
        "{ y = Slice(x, starts, ends) }",
        {"starts": ints(0, 1), "ends": ints(1, 3)},
    ),
    "resize-to-sizes": ("{ y = Resize(x, , , sizes) }", {"sizes": ints(1, 4, 9)}),
    "row-picked-by-each-sample": (
        """{ sums = ReduceMean<axes = [2], keepdims = 0>(x)
        best = ArgMax<axis = 1>(sums)
        pairs = Concat<axis = 1>(arange, best)
        y = GatherND(x, pairs) }""",
        {"arange": ints([0])},
    ),
    "batch-cut-by-a-later-reshape": (
        """{ steps = Transpose<perm = [1, 0, 2]>(x)
        odd = Reshape(steps, cut)
        soft = Softmax(odd)
        y = Reshape(soft, flat) }""",
        {"cut": ints(6, 4), "flat": ints(1, 24)},
    ),
    "loop-with-a-state": (
        """{ y = Loop(trips, , state) <body = step (int64 i, bool go, float[1,6] h)
                => (bool on, float[1,6] next) {
            on = Identity(go)
            row = Gather<axis = 1>(x, i)
            sum = Add(h, row)
            viewed = Reshape(sum, flat)
            next = Tanh(viewed) }> }""",
        {"trips": np.int64(4), "state": normal(1, 6), "flat": ints(1, 6)},
    ),
    "size-used-as-a-number": (
        """{ count = Size(x)
        scale = Cast<to = 1>(count)
        y = Div(x, scale) }""",
        {},
    ),
}


def expect_batched_like_one_by_one(model, fixed, shape, size=1):
    for batch in (size, 5 * size):
        x = normal(batch, *shape)
        expected = [run_ort(model, {"x": x[i : i + size]})[0] for i in range(0, batch, size)]
        assert_close(run_ort(fixed, {"x": x})[0], np.concatenate(expected))


@pytest.mark.parametrize("declared", ["1", "batch"])
@pytest.mark.parametrize("name", FROZEN)
def test_repairs(name, declared):
    graph, constants = FROZEN[name]
    model = parse(f"g (float[{declared},4,6] x) => (float[] y)" + graph, 17, constants)
    fixed = repair(model)
    assert plait.load(fixed).check().shape("y")[0] == "batch"
    expect_batched_like_one_by_one(model, fixed, (4, 6))


@pytest.mark.parametrize(
    "name",
    [
        "converted/inception.script.qoperator",
        "converted/lstm.script.dynamic",
        "pipelines/text_tfidf",
    ],
)
def test_follows_the_batch_through_quantised_and_text_operators(name):
    model = plait.load(MODELS / f"{name}.onnx")
    fixed = model.fix({each.name: {0: "rows"} for each in model.inputs})
    # StringNormalizer makes one row of none.
    assert fixed.check().shape(model.outputs[0].name)[0] in ("rows", "max(rows, 1)")


def test_an_old_opset_stays():
    graph = """g (float[1,4,6] x) => (float[1,18] y) {
        wide = Unsqueeze<axes = [0]>(x)
        narrow = Squeeze<axes = [0]>(wide)
        joined = Concat<axis = 1>(token, narrow)
        cut = Slice<starts = [0, 0], ends = [1, 3]>(joined)
        rows = Reshape(cut, flat)
        y = Softmax(rows) }"""
    model = parse(graph, 9, {"token": normal(1, 1, 6), "flat": ints(1, 18)})
    expect_batched_like_one_by_one(model, repair(model), (4, 6))


def test_an_export_at_batch_4():
    graph = """g (float[4,2,3] x) => (float[4,3,3] y) {
        rows = Reshape(x, flat)
        soft = Softmax(rows)
        back = Reshape(soft, whole)
        y = Concat<axis = 1>(token, back) }"""
    token = np.repeat(normal(1, 1, 3), 4, axis=0)
    model = parse(graph, 17, {"flat": ints(8, 3), "whole": ints(4, 2, 3), "token": token})
    fixed = repair(model)
    expect_batched_like_one_by_one(model, fixed, (2, 3), size=4)
    assert run_ort(fixed, {"x": normal(1, 2, 3)})[0].shape == (1, 3, 3)


def test_other_sizes_stay_dynamic():
    graph = """g (float[1,T,6] x) => (float[1,T,2,3] y) {
        rows = Reshape(x, flat)
        soft = Softmax(rows)
        y = Reshape(soft, split) }"""
    model = parse(graph, 17, {"flat": ints(-1, 6), "split": ints(1, -1, 2, 3)})
    fixed = repair(model, {"x": {0: "batch"}})
    for steps in (1, 7):
        expect_batched_like_one_by_one(model, fixed, (steps, 6))


def test_two_sizes_at_once():
    graph = "g (float[1,5,6] x) => (float[1,5,2,3] y) { y = Reshape(x, split) }"
    fixed = repair(parse(graph, 17, {"split": ints(1, 5, 2, 3)}), ["x:0=batch", "x:1=seq"])
    x = normal(3, 7, 6)
    assert_close(run_ort(fixed, {"x": x})[0], x.reshape(3, 7, 2, 3))


def test_a_final_squeeze_keeps_the_batch():
    fixed = repair(parse("g (float[1,1] x) => (float y) { y = Squeeze(x) }", 17))
    x = normal(3, 1)
    assert_close(run_ort(fixed, {"x": x})[0], x[:, 0])


JOINED = {
    "split": ("p, q = Split(soft, sizes)", {"sizes": ints(1, 1)}),
    "split-evenly": ("p, q = Split(soft)", {}),
    "sliced": (
        "p = Slice(soft, zero, one) q = Slice(soft, one, two)",
        {"zero": ints(0), "one": ints(1), "two": ints(2)},
    ),
}


@pytest.mark.parametrize("name", JOINED)
def test_pictures_that_are_joined_along_the_batch(name):
    parting, constants = JOINED[name]
    graph = f"""g (float[1,4,6] x) => (float[] y) {{
        other = Neg(x)
        both = Concat<axis = 0>(x, other)
        rows = Reshape(both, flat)
        soft = Softmax(rows)
        {parting}
        y = Sub(p, q) }}"""
    model = parse(graph, 17, constants | {"flat": ints(2, 24)})
    expect_batched_like_one_by_one(model, repair(model), (4, 6))


def detector(tail):
    graph = f"""g (float[1,9,6] x) => (float[] y) {{
        boxes, classes = Split<axis = 2>(x, parts)
        scores = Transpose<perm = [0, 2, 1]>(classes)
        chosen = NonMaxSuppression(boxes, scores, most, overlap, least)
        {tail} }}"""
    settings = {"most": ints(5), "overlap": np.float32([0.3]), "least": np.float32([0.2])}
    return parse(graph, 17, settings | {"parts": ints(4, 2), "where": ints(0, 2), "box": ints(2)})


def test_suppression_gives_the_rows_of_each_sample_with_its_number():
    model = detector("""at = Gather<axis = 1>(chosen, where)
        found = GatherND(boxes, at)
        numbers = Cast<to = 1>(chosen)
        y = Concat<axis = 1>(numbers, found)""")
    x = normal(4, 9, 6)
    expected = [run_ort(model, {"x": x[i : i + 1]})[0] for i in range(len(x))]
    for number, rows in enumerate(expected):
        rows[:, 0] = number
    assert_close(run_ort(repair(model), {"x": x})[0], np.concatenate(expected))


@pytest.mark.parametrize(
    "tail",
    [
        "[culprit] y = Gather<axis = 1>(chosen, box)",
        "[culprit] y = ReduceMax<axes = [0]>(chosen)",
        "[culprit] y = Shape(chosen)",
    ],
)
def test_rows_that_lose_their_sample_are_refused(tail):
    with pytest.raises(plait.Error, match="node 'culprit'"):
        plait.load(detector(tail)).fix("x:0=batch")


MIXING = {
    "softmax": "[culprit] y = Softmax<axis = 0>(x)",
    "batch-statistics": "f = Flatten(x) [culprit] m = ReduceMean<axes = [0]>(f) y = Sub(f, m)",
    "pairs": "t = Transpose(x) [culprit] y = MatMul(x, t)",
    "first-sample": "zero = Constant<value_int = 0>() [culprit] y = Gather(x, zero)",
    "stacked": "[culprit] y = Concat<axis = 0>(x, x)",
}


@pytest.mark.parametrize("name", MIXING)
def test_samples_that_mix_are_refused_by_node(name):
    model = parse(f"g (float[1,6] x) => (float[] y) {{ {MIXING[name]} }}", 17)
    with pytest.raises(plait.Error, match="node 'culprit'"):
        plait.load(model).fix("x:0=batch")


def test_running_finds_what_following_the_axis_cannot():
    graph = "g (float[3,2] x) => (float[3,2] y) { a = Relu(x) [culprit] b = Add(a, p) y = Neg(b) }"
    with pytest.raises(plait.Error, match="node 'culprit'.*not what the original model gives"):
        plait.load(parse(graph, 17, {"p": normal(3, 2)})).fix("x:0=seq")


@pytest.mark.parametrize("dynamic, words", [("z:0=n", "no input 'z'"), ("x:2=n", "no axis 2")])
def test_bad_axes(dynamic, words):
    with pytest.raises(plait.Error, match=words):
        plait.load(parse("g (float[1,6] x) => (float[1,6] y) { y = Relu(x) }")).fix(dynamic)


@pytest.mark.parametrize("export", [e for e in toys.exports() if e.batch_axes()], ids=str)
def test_exports_frozen_by_simplify(export):
    axes = {name: {axis: "batch"} for name, axis in export.batch_axes().items()}
    sample = export.sample()
    frozen_sizes = {}
    for declared in onnx.load(export.path).graph.input:
        dims = declared.type.tensor_type.shape.dim
        shape = sample.inputs[declared.name].shape
        frozen_sizes |= {d.dim_param: n for d, n in zip(dims, shape, strict=True) if d.dim_param}
    frozen = plait.load(export.path).simplify(frozen_sizes | {"batch": 1})
    results = run_ort(frozen.fix(axes).to_bytes(), sample.inputs)
    for got, expected in zip(results, sample.outputs.values(), strict=True):
        assert_close(got, expected.astype(got.dtype), 1e-4)


@pytest.mark.usefixtures("in_scratch_folder")
def test_command(tmp_path):
    onnx.save(parse("g (float[1,2] a, float[1,2] b) => (float[1,2] y) { y = Add(a, b) }"), "m.onnx")
    run_command("fix", "m.onnx", "--dynamic", "a:0=n", "b:0=n", "-o", "out.onnx")
    assert [x.shape for x in plait.load("out.onnx").outputs] == [["n", 2]]
    run_command("fix", "m.onnx", "--dynamic", "a", "-o", "no.onnx", status=2)
    onnx.save(parse(f"g (float[1,6] x) => (float[] y) {{ {MIXING['softmax']} }}"), "m.onnx")
    refusal = run_command("fix", "m.onnx", "--dynamic", "x:0=n", "-o", "no.onnx", status=1)
    assert "culprit" in refusal.stderr and not (tmp_path / "no.onnx").exists()
