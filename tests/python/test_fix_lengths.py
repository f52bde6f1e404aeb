"""`plait fix` on heights, widths and lengths.

A case is a function from sizes to a graph that is frozen at them. The repair of the first graph
must give, in ONNX Runtime, what each of the others gives.
"""

import numpy as np
import onnx
import plait
import pytest
import toys
from support import assert_close, frozen, parse, run_ort
from support.command import run_command
from support.runners import ORT_REFUSALS
from support.stretching import (
    ATTEND,
    SIDES,
    band,
    expect_bound,
    expect_like,
    floats,
    ints,
    picture,
    sequence,
    weights,
)

HALVE = "half = Conv<pads = [1,1,1,1], strides = [2,2]>(x, k)"


def half(size):
    return (size + 1) // 2


def cells(h, w):
    return floats(np.stack(np.meshgrid(np.arange(w), np.arange(h))).reshape(2, -1))


def anchors(h, w):
    levels = [(h, w, 1), (half(h), half(w), 2)]
    return picture(
        h,
        w,
        HALVE
        + """ a = Reshape(x, fine) b = Reshape(half, coarse) both = Concat<axis = 2>(a, b)
        moved = Add(both, centres) y = Mul(moved, strides)""",
        fine=ints(1, 2, h * w),
        coarse=ints(1, 2, half(h) * half(w)),
        centres=np.concatenate([cells(a, b) + 0.5 for a, b, _ in levels], 1),
        strides=floats(np.concatenate([np.full(a * b, s) for a, b, s in levels])),
    )


def same_padding(h, w):
    def pads(a, b):
        return [a % 2, b % 2, 1, 1]

    body = f"""a = Conv<pads = {pads(h, w)}, strides = [2,2]>(x, k)
        b = Conv<pads = {pads(half(h), half(w))}, strides = [2,2]>(a, k)
        c = Conv<pads = {pads(half(half(h)), half(half(w)))}, strides = [2,2]>(b, k)
        y = Relu(c)"""
    return picture(h, w, body)


PICTURES = {
    "resize-back-to-the-input": lambda h, w: picture(
        h, w, HALVE + ' y = Resize<mode = "linear">(half, , , to)', to=ints(1, 2, h, w)
    ),
    "resize-by-a-scale": lambda h, w: picture(
        h, w, "y = Resize(x, , , to)", to=ints(1, 2, 3 * h, 3 * w)
    ),
    "pooled-and-spread": lambda h, w: picture(
        h,
        w,
        "m = GlobalAveragePool(x) r = Resize(m, , , to) y = Concat<axis = 1>(x, r)",
        to=ints(1, 2, h, w),
    ),
    "sides-told-apart-by-flow": lambda h, w: picture(
        h,
        w,
        """t = Transpose<perm = [0,3,2,1]>(x) rows = Reshape(t, flat) soft = Softmax<axis = 1>(rows)
        y = Reshape(soft, whole)""",
        flat=ints(1, w * h, 2),
        whole=ints(1, w, h, 2),
    ),
    "grid": lambda h, w: picture(h, w, "y = Add(x, grid)", grid=cells(h, w).reshape(2, h, w) - 0.5),
    "anchors-of-two-levels": anchors,
    "coordinates-as-a-channel": lambda h, w: picture(
        h,
        w,
        "y = Concat<axis = 1>(x, ramp)",
        ramp=floats(np.broadcast_to(np.linspace(-1, 1, w), (1, 1, h, w))),
    ),
    "pool-over-everything": lambda h, w: picture(
        h, w, f"y = AveragePool<kernel_shape = [{h},{w}], strides = [{h},{w}]>(x)"
    ),
    "mean-as-a-sum": lambda h, w: picture(
        h, w, "s = ReduceSum(x, sides) y = Div(s, count)", sides=ints(2, 3), count=floats(h * w)
    ),
    "levels-parted-again": lambda h, w: picture(
        h,
        w,
        HALVE
        + """ a = Reshape(x, flat) b = Reshape(half, flat) both = Concat<axis = 2>(a, b)
        soft = Softmax(both) first, second = Split<axis = 2>(soft, sizes)
        y = Reshape(second, whole)""",
        flat=ints(1, 2, -1),
        sizes=ints(h * w, half(h) * half(w)),
        whole=ints(1, 2, half(h), half(w)),
    ),
    "column-of-a-peak": lambda h, w: picture(
        h,
        w,
        "f = Reshape(x, flat) at = ArgMax<axis = 2>(f) m = Mod(at, width) y = Cast<to = 1>(m)",
        flat=ints(1, 2, -1),
        width=np.int64(w),
    ),
    "padding-that-follows-the-size": same_padding,
}


@pytest.mark.parametrize("name", PICTURES)
def test_a_square_picture(name):
    build = PICTURES[name]
    fixed = plait.load(build(12, 12)).fix(SIDES)
    expect_like(fixed, build(12, 12), build(7, 18), build(16, 5))


def test_one_side_alone():
    expect_like(plait.load(anchors(8, 8)).fix("x:3=width"), anchors(8, 13))


def test_patches_keep_their_size():
    def build(h, w):
        body = "a = Reshape(x, split) b = Transpose<perm = [0,1,3,5,2,4]>(a) y = Reshape(b, to)"
        sizes = {"split": ints(1, 2, h // 2, 2, w // 2, 2), "to": ints(1, 8, h // 2, w // 2)}
        return picture(h, w, body, **sizes)

    fixed = plait.load(build(8, 8)).fix(SIDES)
    expect_like(fixed, build(4, 14))
    expect_bound(fixed, "height % 2 == 0", picture(7, 8, "y = Relu(x)"))


def test_uneven_padding_is_kept_to_the_sizes_where_it_is_no_guess():
    def build(h, w):
        return picture(h, w, "y = Conv<pads = [0,0,1,1], strides = [2,2]>(x, k)")

    fixed = plait.load(build(8, 8)).fix(SIDES)
    expect_like(fixed, build(14, 6))
    expect_bound(fixed, "width % 2 == 0", build(8, 7))


SEQUENCES = {
    "causal-mask": lambda t: sequence(t, ATTEND, bias=band(t, 99)),
    "sliding-window": lambda t: sequence(t, ATTEND, bias=band(t, 3)),
    "mask-of-an-attention-node": lambda t: sequence(
        t, "y = Attention<q_num_heads = 2, kv_num_heads = 2>(x, x, x, bias)", 23, bias=band(t, 99)
    ),
    "rows-of-a-longer-table": lambda t: sequence(
        t, "p = Gather(table, at) y = Add(x, p)", table=weights(20, 4), at=np.arange(t)
    ),
    "slice-of-a-longer-table": lambda t: sequence(
        t, "p = Slice(table, a, b) y = Add(x, p)", table=weights(20, 4), a=ints(0), b=ints(t)
    ),
    "rotary-angles": lambda t: sequence(
        t,
        "c = Cos(angles) y = Mul(x, c)",
        angles=floats(np.arange(t))[:, None] * floats([1, 0.1, 0.01, 0.001]),
    ),
    "heads-as-many-as-positions": lambda t: sequence(
        t,
        """one = Unsqueeze(x, second) heads = Expand(one, to) y = Mul(heads, gains)""",
        second=ints(1),
        to=ints(1, 8, t, 4),
        gains=weights(8, 1, 1),
    ),
    "summary-beside-each-step": lambda t: sequence(
        t,
        "m = ReduceMax<axes = [1]>(x) e = Tile(m, times) y = Concat<axis = 2>(x, e)",
        times=ints(1, t, 1),
    ),
    "class-token-dropped-again": lambda t: sequence(
        t,
        "j = Concat<axis = 1>(token, x) s = Softmax<axis = 1>(j) y = Slice(s, a, b, a)",
        token=weights(1, 1, 4),
        a=ints(1),
        b=ints(t + 1),
    ),
    "shifted-by-one": lambda t: sequence(
        t,
        "early = Slice(x, a, b, time) late = Concat<axis = 1>(zero, early) y = Sub(x, late)",
        a=ints(0),
        b=ints(t - 1),
        time=ints(1),
        zero=np.zeros((1, 1, 4), np.float32),
    ),
    "last-step": lambda t: sequence(t, "y = Gather<axis = 1>(x, last)", last=np.int64(t - 1)),
    "unbiased-variance": lambda t: sequence(
        t,
        "q = Mul(x, x) m = ReduceMean<axes = [1]>(q) s = Mul(m, n) y = Div(s, less)",
        n=floats(t),
        less=floats(t - 1),
    ),
    "loop-over-the-steps": lambda t: sequence(
        t,
        """y = Loop(trips, , state) <body = step (int64 i, bool go, float[1,4] h)
                => (bool on, float[1,4] next) {
            on = Identity(go) row = Gather<axis = 1>(x, i) sum = Add(h, row) next = Tanh(sum) }>""",
        trips=np.int64(t),
        state=weights(1, 4),
    ),
    "inside-a-branch": lambda t: sequence(
        t,
        """m = ReduceMax<keepdims = 0>(x) big = Greater(m, zero)
        y = If(big) <then_branch = a () => (float[] p) { p = Reshape(x, to) },
            else_branch = b () => (float[] q) { n = Neg(x) q = Reshape(n, to) }>""",
        zero=floats(0),
        to=ints(1, t, 2, 2),
    ),
    "old-opset": lambda t: sequence(
        t,
        f"s = Slice<starts = [1], ends = [{t}], axes = [1]>(x) r = Reshape(s, to) y = Softmax(r)",
        9,
        to=ints(t - 1, 4),
    ),
}


@pytest.mark.parametrize("name", SEQUENCES)
def test_a_length(name):
    build = SEQUENCES[name]
    expect_like(plait.load(build(8)).fix("x:1=seq"), build(8), build(5), build(13))


def with_table(t):
    return sequence(t, "y = Add(x, table)", table=weights(20, 4)[:t])


def test_a_folded_table_is_cut_and_the_bound_is_stated():
    fixed = plait.load(with_table(8)).fix("x:1=seq")
    expect_like(fixed, with_table(8), with_table(3), with_table(1))
    expect_bound(fixed, "seq <= 8", with_table(9))


def test_the_batch_and_the_sides_at_once():
    fixed = plait.load(anchors(8, 8)).fix(["x:0=batch", *SIDES]).to_bytes()
    x = weights(3, 2, 5, 11)
    expected = [run_ort(anchors(5, 11), {"x": each[None]})[0] for each in x]
    assert_close(run_ort(fixed, {"x": x})[0], np.concatenate(expected))


def test_a_batch_that_is_forced_to_1_stays_so():
    model = sequence(8, "y = Reshape(x, to)", to=ints(1, 8, 2, 2))
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    fixed = plait.load(model).fix("x:-2=seq").to_bytes()
    assert run_ort(fixed, {"x": weights(1, 5, 4)})[0].shape == (1, 5, 2, 2)
    with pytest.raises(ORT_REFUSALS):
        run_ort(fixed, {"x": weights(2, 5, 4)})


# Refusals


def guess(body, **constants):
    return picture(32, 32, body, **constants)


GUESSES = {
    "learnt-positions-of-a-picture": guess("[culprit] y = Add(x, p)", p=weights(2, 32, 32)),
    "learnt-positions-of-patches": guess(
        "f = Reshape(x, to) [culprit] y = Add(f, p)", to=ints(1, 2, -1), p=weights(1024)
    ),
    "dense-layer": guess("f = Flatten(x) [culprit] y = MatMul(f, w)", w=weights(2048, 2)),
    "adaptive-pool": guess("[culprit] y = AveragePool<kernel_shape = [8,8], strides = [8,8]>(x)"),
    "resize-to-a-size-of-its-own": guess("[culprit] y = Resize(x, , , to)", to=ints(1, 2, 16, 16)),
    "windows-or-a-grid": guess("[culprit] y = Reshape(x, to)", to=ints(1, 2, 4, 8, 32)),
    "reshape-across-the-sides": picture(6, 4, "[culprit] y = Reshape(x, to)", to=ints(1, 2, 4, 6)),
    "coordinates-over-the-width": guess(
        "a = Add(x, grid) [culprit] y = Div(a, w)", grid=floats(np.arange(32)), w=floats(31)
    ),
    "grid-about-the-centre": guess("[culprit] y = Add(x, g)", g=floats(np.arange(32) - 15.5)),
    "flat-index-as-a-grid": guess(
        "[culprit] y = Add(x, g)", g=floats(np.arange(1024).reshape(32, 32))
    ),
    "running-sum-over-its-total": guess(
        """r = CumSum(ones, first) total = ReduceMax(r) share = Div(r, total) s = Sin(share)
        scaled = Mul(s, s) [culprit] y = Add(x, scaled)""",
        ones=floats(np.full(32, 3)),
        first=np.int64(0),
    ),
}


@pytest.mark.parametrize("name", GUESSES)
def test_a_guess_about_a_picture_is_refused_by_node(name):
    with pytest.raises(plait.Error, match="cannot free 'height' and 'width': node 'culprit'"):
        plait.load(GUESSES[name]).fix(SIDES)


LENGTH_GUESSES = {
    "window-function": sequence(8, "[culprit] y = Mul(x, w)", w=floats(np.hanning(8)[:, None])),
    "positions-from-the-end": sequence(8, "[culprit] y = Add(x, p)", p=floats(np.c_[-7:1])),
    "unrolled-steps": sequence(8, "[culprit] y = Gather<axis = 1>(x, at)", at=np.int64(3)),
    "first-half": sequence(8, "[culprit] y = Slice(x, a, b, t)", a=ints(0), b=ints(4), t=ints(1)),
    "second-half": sequence(8, "[culprit] y = Slice(x, a, b, t)", a=ints(4), b=ints(8), t=ints(1)),
    "sorted": sequence(8, "[culprit] y, at = TopK<axis = 1>(x, k)", k=ints(8)),
    "token-mixing": sequence(8, "[culprit] y = MatMul(w, x)", w=weights(8, 8)),
    "repeated-as-often-by-chance": sequence(
        8, "m = ReduceMax<axes = [1]>(x) [culprit] y = Expand(m, to)", to=ints(1, 8, 4)
    ),
    "over-the-length": sequence(
        40, "s = Softmax<axis = 1>(x) [culprit] y = Div(s, n)", n=floats(40)
    ),
    "frozen-at-1": sequence(1, "[culprit] y = Softmax<axis = 1>(x)"),
}


@pytest.mark.parametrize("name", LENGTH_GUESSES)
def test_a_guess_about_a_length_is_refused_by_node(name):
    with pytest.raises(plait.Error, match="cannot free 'seq': node 'culprit'"):
        plait.load(LENGTH_GUESSES[name]).fix("x:1=seq")


def test_priors_that_are_an_output_are_refused():
    graph = f"g (float[1,2,8,8] x) => (float[] half, float[] out) {{ {HALVE} out = Neg(priors) }}"
    model = parse(graph, 17, {"k": weights(2, 2, 3, 3), "priors": weights(16, 4)})
    with pytest.raises(plait.Error, match="output 'out'.*would stay as it is"):
        plait.load(model).fix(SIDES)


def test_a_cache_needs_an_input_of_positions():
    graph = """g (float[1,2,5,4] past, float[1,2,1,4] x) => (float[] y) {
        turned = Mul(x, angle) all = Concat<axis = 2>(past, turned) y = Softmax<axis = 2>(all) }"""
    with pytest.raises(plait.Error, match="input 'past' is a cache"):
        plait.load(parse(graph, 17, {"angle": weights(4)})).fix("past:2=past")


MASKED = """g (float[1,8,4] x, float[1,8,1] mask) => (float[] y) {{
    kept = Mul(x, mask) {} }}"""


def test_an_input_that_is_left_frozen_is_named():
    model = parse(MASKED.format("y = Softmax<axis = 1>(kept)"), 17)
    with pytest.raises(plait.Error, match="axis 1 of input 'mask', which must be freed too"):
        plait.load(model).fix("x:1=seq")


def test_running_finds_what_following_the_length_cannot():
    body = "e = Exp(kept) y = ReduceSum(e, time)"
    model = parse(MASKED.format(body), 17, {"time": ints(1)})
    with pytest.raises(plait.Error, match="at seq = 6: output 'y' is not what the original"):
        plait.load(model).fix(["x:1=seq", "mask:1=seq"])


def test_the_weights_of_a_layer_are_not_cut():
    graph = (
        "g (float[1,4] x, float[1,8] z) => (float[] y) { h = MatMul(x, w) [culprit] y = Add(h, z) }"
    )
    with pytest.raises(plait.Error, match="node 'culprit'"):
        plait.load(parse(graph, 17, {"w": weights(4, 8)})).fix("z:1=size")


# Evidence


@pytest.mark.parametrize("axis", [0, 1])
def test_a_trial_that_gives_only_nan_is_warned_of(axis):
    model = sequence(8, "e = Exp(x) n = Neg(e) y = Log(n)")
    assert "only NaN in 'y'" in plait.load(model).fix(f"x:{axis}=size").warnings[0]


@pytest.mark.parametrize(
    "model, dynamic, evidence",
    [
        (anchors(16, 16), ["x:2=size"], "crop"),
        (SEQUENCES["causal-mask"](16), ["x:1=size"], "prefix"),
        (sequence(16, "y = Softmax<axis = 1>(x)"), ["x:1=size"], "shapes"),
        (
            parse(MASKED.format("y = ReduceSum(kept, time)"), 17, {"time": ints(1)}),
            ["x:1=size", "mask:1=size"],
            "padding",
        ),
        (sequence(16, "y = Relu(x)"), ["x:0=size"], "samples"),
    ],
    ids=["crop", "prefix", "shapes", "padding", "samples"],
)
def test_says_what_the_original_vouched_for(model, dynamic, evidence):
    shown = plait.load(model).fix(dynamic).verified["size"]
    assert shown.evidence == evidence and shown.tried_size not in (0, shown.frozen_size)


# Sizes that are declared dynamic


def declared_dynamic(model, **names):
    dims = model.graph.input[0].type.tensor_type.shape.dim
    for name, axis in names.items():
        dims[axis].dim_param = name
    return plait.load(model)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_free_size_is_only_renamed(axis):
    graph = """g (float[n,t] a, float[n,t] b) => (float[n,t] y) {
        s = Add(a, b) u = Softmax<axis = 0>(s) y = Softmax<axis = 1>(u) }"""
    fixed = plait.load(parse(graph)).fix(f"a:{axis}=new")
    assert fixed.verified["new"] == ("renamed", 0, 0)
    assert [x.shape[axis] for x in fixed.inputs + fixed.outputs] == ["new"] * 3
    assert onnx.load_from_string(fixed.to_bytes()).graph.node == parse(graph).graph.node


def test_a_free_batch_is_only_renamed():
    model = plait.load(toys.get("resnet.script").path)
    fixed = model.fix("image:0=pictures")
    assert fixed.verified["pictures"].evidence == "renamed"
    assert fixed.outputs[0].shape[0] == "pictures"


def test_a_length_that_only_broadcasting_leaves_a_second_value():
    build = SEQUENCES["causal-mask"]
    expect_like(declared_dynamic(build(8), seq=1).fix("x:1=seq"), build(5), build(13))


def test_sides_that_are_tied_to_their_product_must_be_given():
    def build(h, w):
        return picture(h, w, "f = Reshape(x, to) y = Softmax(f)", to=ints(1, 2, h * w))

    model = declared_dynamic(build(8, 8), height=2, width=3)
    with pytest.raises(plait.Error, match="give the one that it was exported at"):
        model.fix(SIDES)
    expect_like(model.fix(SIDES, {"height": 8, "width": 8}), build(5, 11))


def test_fixed_sizes_are_never_ignored():
    model = declared_dynamic(sequence(8, "y = Relu(x)"), seq=1)
    with pytest.raises(plait.Error, match="no input has a size called 'sqe'"):
        model.fix("x:1=steps", {"sqe": 3})
    assert "not held at 3" in model.fix("x:0=batch", {"batch": 3}).warnings[0]


# Exports


def with_sizes():
    return [each for each in toys.exports() if len(each.sizes[0]) > 1]


@pytest.mark.parametrize("export", with_sizes(), ids=str)
def test_exports_frozen_by_simplify(export):
    # A table of positions can only be cut, so a text is frozen at its longer sample's length.
    is_text = "seq" in export.sizes[0] and "past" not in export.sizes[0]
    samples = export.samples() if is_text else [export.sample()]
    sizes, axes = {}, {}
    for x in onnx.load(export.path).graph.input:
        for axis, dim in enumerate(x.type.tensor_type.shape.dim):
            if dim.dim_param and axis != export.batch_axes().get(x.name):
                sizes[dim.dim_param] = max(each.inputs[x.name].shape[axis] for each in samples)
                axes.setdefault(x.name, {})[axis] = dim.dim_param
    fixed = plait.load(export.path).simplify(sizes).fix(axes).to_bytes()
    for sample in export.samples():
        for got, expected in zip(
            run_ort(fixed, sample.inputs), sample.outputs.values(), strict=True
        ):
            assert_close(got, expected.astype(got.dtype), 1e-4)


# Their graphs are those of ordinary models, which must run at any size.
LEFT_NO_TRACE = {"gpt_neo.script.onnx", "mistral_wide.script.onnx", "pooled_context.dynamo.onnx"}


@pytest.mark.models
@pytest.mark.parametrize("with_batch", [False, True])
@pytest.mark.parametrize("group", ["toys", "fresh", "held_out", "hard"])
def test_frozen_exports_match_pytorch(group, with_batch):
    import export_frozen

    for name, case in export_frozen.GROUPS[group].items():
        export_frozen.write_case(group, name, case)
    outcomes = {path.name: frozen.judge(path, with_batch) for path in frozen.exports(group)}
    assert not {name: each for name, each in outcomes.items() if each.verdict == "wrong"}
    share = 0.7 if group == "hard" else 0.85
    assert sum(each.verdict == "repaired" for each in outcomes.values()) >= share * len(outcomes)
    warned = {name for name, each in outcomes.items() if each.verdict == "warned"}
    assert warned == (LEFT_NO_TRACE if group == "hard" else set())


@pytest.mark.usefixtures("in_scratch_folder")
def test_command():
    onnx.save(with_table(8), "m.onnx")
    said = run_command("fix", "m.onnx", "--dynamic", "x:1=seq", "-o", "out.onnx").stderr
    assert "at seq = 8 the result is the original's; at 6 the prefix" in said
    assert "requires seq <= 8" in said
    said = run_command("fix", "out.onnx", "--dynamic", "x:1=steps", "-o", "again.onnx").stderr
    assert "'steps' was free already" in said
    assert plait.load("again.onnx").inputs[0].shape == [1, "steps", 4]
