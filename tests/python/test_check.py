"""`plait check`: formulas, conditions, errors, warnings and the forms of the report."""

import json
import re

import numpy as np
import onnx
import plait
import pytest
from support import parse, run_ort, run_plait
from support.command import run_command
from support.shapes import Observer, Score, accepts, evaluate, predict


def check(graph, opset=21, **constants):
    return plait.load(parse(graph, opset, constants)).check()


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def conditions(report):
    return [each["condition"] for each in report.requires]


# Kinds of fault from public bug reports against other tools: a graph, and the inputs' shapes.
REPORTED = {
    "slice-of-symbolic-axis": (
        """g (float[B,T,2] x) => (float[?,?,?] y)
        <int64[2] starts = {0, 0}, int64[2] ends = {9223372036854775807, 3}> {
            y = Slice(x, starts, ends) }""",
        [[(2, 7, 2)], [(4, 2, 2)]],
    ),
    "reshape-cancels-symbols": (
        """g (float[B,T,3,4] x) => (float[?,?,?] y) <int64[2] rest = {-1, 12}> {
            batch = Shape<end = 1>(x)
            target = Concat<axis = 0>(batch, rest)
            y = Reshape(x, target) }""",
        [[(2, 5, 3, 4)], [(3, 1, 3, 4)]],
    ),
    "shape-with-start-and-end": (
        """g (float[N,3,H,W] x) => (float[?,?] y) {
            middle = Shape<start = 1, end = -1>(x)
            y = ConstantOfShape(middle) }""",
        [[(1, 3, 4, 5)], [(2, 3, 6, 1)]],
    ),
    "broadcast-does-not-pin-symbol": (
        """g (float[M,T] m, float[4,T] x) => (float[?,?] y, bool[?,?] inverse) <float fill = {0}> {
            mask = Greater(m, fill)
            y = Where(mask, x, fill)
            inverse = Not(mask) }""",
        [[(1, 3), (4, 3)], [(4, 2), (4, 2)]],
    ),
    "declared-dim-with-fractions": (
        """g (float[1,1,L] x) => (float[?,?,?] y)
        <float[1,1,3] w = {1, 2, 1}, float[1,1,"floor(L/2 - 1/2) + 1"] half> {
            half = Conv<strides = [2], pads = [1, 1]>(x, w)
            y = Conv<strides = [2], pads = [1, 1]>(half, w) }""",
        [[(1, 1, 8)], [(1, 1, 11)]],
    ),
}

# What exporters write, on an input x of shape [N, T]. Each is tried on a grid that includes 0.
IDIOMS = {
    "expand-with-minus-one": """<int64[1] keep = {-1}, int64[1] three = {3}> {
        t = Shape<start = 1>(x)
        wanted = Concat<axis = 0>(three, keep, t)
        rank = Shape(wanted)
        ones = ConstantOfShape<value = int64[1] {1}>(rank)
        open = Equal(wanted, keep)
        target = Where(open, ones, wanted)
        y = Expand(x, target) }""",
    "pad-to-a-window": """<int64[1] w = {7}, int64[1] z = {0}, int64[2] pairs = {-1, 2},
            int64[1] last = {-1}, int64[1] low = {-9223372036854775807}> {
        t = Shape<start = 1>(x)
        rest = Mod(t, w)
        gap = Sub(w, rest)
        amount = Mod(gap, w)
        listed = Concat<axis = 0>(z, amount, z, z)
        paired = Reshape(listed, pairs)
        flipped = Slice(paired, last, low, z, last)
        turned = Transpose(flipped)
        pads = Reshape(turned, last)
        y = Pad(x, pads) }""",
    "size-through-float": """<float third = {3}, float scale = {1.5}> {
        s = Shape(x)
        f = Cast<to = 1>(s)
        part = Div(f, third)
        up = Ceil(part)
        more = Mul(up, scale)
        down = Floor(more)
        sizes = Cast<to = 7>(down)
        y = ConstantOfShape(sizes) }""",
    "position-table": """<int64 zero = {0}, int64 one = {1}, float[5] table = {1, 2, 3, 4, 5}> {
        s = Shape(x)
        t = Gather(s, one)
        positions = Range(zero, t, one)
        shifted = Add(positions, one)
        y = Gather(table, shifted) }""",
    "if-on-a-size": """<int64[1] four = {4}> {
        t = Shape<start = 1>(x)
        short = Less(t, four)
        y = If(short) <
            then_branch = a () => (float[?,?] wide) { wide = Concat<axis = 1>(x, x) },
            else_branch = b () => (float[?,?] same) { same = Identity(x) }> }""",
    "demand-in-a-branch": """<int64[1] four = {4}, int64[2] target = {-1, 3}> {
        t = Shape<start = 1>(x)
        long = Greater(t, four)
        y = If(long) <
            then_branch = a () => (float[?,?] cut) { cut = Reshape(x, target) },
            else_branch = b () => (float[?,?] same) { same = Identity(x) }> }""",
    "sequence": """<int64 one = {1}> {
        both = SequenceConstruct(x, x)
        second = SequenceAt(both, one)
        joined = ConcatFromSequence<axis = 1>(both)
        y = Concat<axis = 1>(joined, second) }""",
    "two-sizes-broadcast": "{ turned = Transpose(x) y = Add(x, turned) }",
}


def judge(model, all_feeds, frozen=()):
    """The report must accept just what ONNX Runtime runs, and give every shape there."""
    report, observer, score = plait.load(model).check(), Observer(model), Score()
    assert [each.get("dynamic") for each in report.errors] == list(frozen) and not report.warnings
    for feeds in all_feeds:
        shapes = observer.shapes(feeds)
        assert accepts(report, feeds) == (shapes is not None), [x.shape for x in feeds.values()]
        score.add(predict(report, feeds), shapes or {})
    assert score.seen and score.exact == score.seen


@pytest.mark.parametrize("name", REPORTED)
def test_reported_faults(name):
    graph, cases = REPORTED[name]
    model = parse(graph, 18)
    names = [x.name for x in model.graph.input]
    all_feeds = [{x: zeros(*s) for x, s in zip(names, case, strict=True)} for case in cases]
    # A size that must be 1 or 4 keeps its formulas, but is frozen all the same.
    judge(model, all_feeds, ["m:0=M"] if name == "broadcast-does-not-pin-symbol" else [])


@pytest.mark.parametrize("name", IDIOMS)
def test_idioms(name):
    model = parse("g (float[N,T] x) => (float[] y)" + IDIOMS[name])
    judge(model, [{"x": zeros(n, t)} for n in range(4) for t in range(16)])


def test_branches_that_differ_in_one_size():
    report = check("""g (bool widen, float[N,3] x) => (float[?,?] y) {
        y = If(widen) <
            then_branch = a () => (float[?,?] wide) { wide = Concat<axis = 1>(x, x) },
            else_branch = b () => (float[?,?] same) { same = Identity(x) }> }""")
    rows, columns = report.shape("y")
    assert rows == "N" and columns.isidentifier() and columns not in report["symbols"]


HALVED_TWICE = """g (float[batch,1,height] x) => (float[?,?,?] y) <float[3] scales = {1, 1, 4}> {
    half = MaxPool<kernel_shape = [2], strides = [2]>(x)
    quarter = MaxPool<kernel_shape = [2], strides = [2]>(half)
    back = Resize(quarter, , scales)
    [join] y = Concat<axis = 1>(x, back) }"""


def test_a_condition_names_its_node_and_a_run_is_refused_in_its_words():
    report = check(HALVED_TWICE)
    (found,) = [each for each in report.requires if each["condition"] == "height % 4 == 0"]
    assert found["node"] == "join" and report.shape("half") == ["batch", 1, "height//2"]
    with pytest.raises(plait.Error, match="height % 4 == 0.*join"):
        run_plait(parse(HALVED_TWICE), {"x": zeros(1, 1, found["fails_at"]["height"])})


def test_fixed_sizes():
    model = plait.load(parse(HALVED_TWICE))
    assert model.check({"height": 8}).shape("y") == ["batch", 2, 8]
    assert [each["node"] for each in model.check({"height": 6}).errors] == ["join"]
    with pytest.raises(plait.Error, match="heigth"):
        model.check({"heigth": 8})


def test_symbols_are_python_identifiers_whatever_they_were_called():
    report = check("""g (float["a b","a-b","lambda","2x","min",?] x) => (float[?,?] y) {
        y = Flatten<axis = 0>(x) }""")
    sizes = {name: axis + 2 for name, (_, axis) in report["symbols"].items()}
    assert evaluate(report.shape("y")[1], sizes) == 2 * 3 * 4 * 5 * 6 * 7


CLASHES = """g (float[N,4,5] x) => (float[?,?] y, float[?,?] z) <int64[2] target = {3, 7}> {
    [flatten] flat = Flatten(x)
    active = Relu(flat)
    [dense] product = MatMul(active, weight)
    y = Relu(product)
    [cut] z = Reshape(x, target) }"""


def test_independent_errors_come_together_and_say_where_sizes_come_from():
    dense, cut = check(CLASHES, weight=zeros(16, 2)).errors
    assert (dense["node"], cut["node"]) == ("dense", "cut")
    assert "[N, 20]" in dense["message"]
    assert re.search("20 in 'active' comes from node 'flatten'", dense["message"])
    assert "16 comes from axis 0 of the weight 'weight'" in dense["message"]


@pytest.mark.parametrize(
    "node, other, traced",
    [
        ("MatMul(x, w)", (16, 2), ["5", "16"]),
        ("Concat<axis = 1>(x, w)", (2, 7, 6), ["5", "6"]),
        ("Conv(x, w)", (8, 3, 3), ["4", "3"]),
        ("Add(x, w)", (3, 5), ["4", "3"]),
        ("Concat<axis = 7>(x, w)", (2, 4, 5), []),
    ],
)
def test_only_the_sizes_that_clash_are_traced(node, other, traced):
    error = check(f"g (float[N,4,5] x) => (float[] y) {{ y = {node} }}", w=zeros(*other)).errors[0]
    assert re.findall(r"; (\w+) comes from", error["message"]) == traced


def test_a_clash_names_the_condition_that_causes_it():
    report = check("""g (float[n] x) => (float[] y) <int64[2] by4 = {-1, 4}, int64[1] six = {6}> {
        [quarters] q = Reshape(x, by4)
        y = Reshape(x, six) }""")
    assert "n % 4 == 0 for 'quarters'" in report.errors[0]["message"]


def test_a_run_at_the_example_fails_at_the_node_named():
    graph = """g (float[1,1,n] x) => (float[] y) {
        [narrow] a = Conv(x, w) [pool] b = MaxPool<kernel_shape = [2], strides = [2]>(a)
        [wide] y = Conv(b, w) }"""
    model = parse(graph, constants={"w": zeros(1, 1, 5)})
    (found,) = plait.load(model).check().requires
    with pytest.raises(Exception, match=f"Name:'{found['node']}'"):
        run_ort(model, {"x": zeros(1, 1, found["fails_at"]["n"])})


def test_a_forced_size_is_blamed_on_the_node_that_refuses_more():
    graph = """g (float[n] x) => (float[] y) <int64[1] low = {2}, float[3] table = {1, 2, 3}> {
        size = Shape(x)
        [most] top, at = TopK(table, size)
        [least] y = Gather(x, low) }"""
    assert [each["node"] for each in check(graph).errors] == ["most"]


PICTURE = """g (float[{}] x) => (float[] y) <int64[2] target = {{2, 12}}> {{
    features = Conv(x, filters) flat = Reshape(features, target) y = {} }}"""


@pytest.mark.parametrize(
    "sizes, head, advice",
    [
        ("batch,3,8", "MatMul(flat, w)", "x:0=batch"),
        ("2,3,width", "Relu(flat)", "x:2=width"),
        ("2,3,width", "MatMul(flat, w)", None),
        ("2,channels,8", "Relu(flat)", None),
    ],
)
def test_fix_is_not_suggested_for_a_size_that_weights_are_made_for(sizes, head, advice):
    (error,) = check(PICTURE.format(sizes, head), filters=zeros(2, 3, 3), w=zeros(12, 5)).errors
    assert error.get("dynamic") == advice and ("weights" in error["message"]) == (not advice)


def test_fix_is_not_suggested_for_a_model_that_cannot_run():
    graph = PICTURE.format("batch,3,8", "MatMul(flat, w)")
    errors = check(graph, filters=zeros(2, 3, 3), w=zeros(11, 5)).errors
    assert len(errors) == 2 and not any("dynamic" in each for each in errors)


def test_a_forced_size_is_an_error_that_suggests_fix():
    report = check("""g (float[batch,6] x) => (float[?,?,?] y) <int64[3] target = {1, 2, 3}> {
        [view] y = Reshape(x, target) }""")
    (error,) = report.errors
    assert not report and error["node"] == "view"
    assert error["dynamic"] == "x:0=batch" and "fixing the model" in error["message"]


@pytest.mark.parametrize(
    "target, mixes",
    [((1, -1), True), ((-1,), True), ((12, -1), True), ((-1, 4), False), ((0, -1), False)],
)
def test_warning_of_samples_that_mix(target, mixes):
    graph = """g (float[batch,3,4] x) => (float[?,?,?] y) {
        [view] folded = Reshape(x, target)
        soft = Softmax(folded)
        shape = Shape(x)
        y = Reshape(soft, shape) }"""
    report = check(graph, target=np.array(target))
    assert report.ok and [each["node"] for each in report.warnings] == ["view"] * mixes


@pytest.mark.parametrize(("dtype", "mixes"), [("float", True), ("int64", False)])
def test_counting_over_all_tokens_is_no_mixing(dtype, mixes):
    graph = f"""g ({dtype}[batch,seq,4] x) => ({dtype}[1,4] y) {{
        [view] tokens = Reshape(x, target)
        y = ReduceSum(tokens, first) }}"""
    report = check(graph, target=np.array([-1, 4]), first=np.array([0]))
    assert [each["node"] for each in report.warnings] == ["view"] * mixes


def test_a_size_is_not_traced_to_one_that_equals_it_by_chance():
    graph = """g (float[1,3,6] x, float[1,3,2] other) => (float[] y) {
        [pool] half = MaxPool<kernel_shape = [2], strides = [2]>(x)
        y = Add(half, other) }"""
    [error] = check(graph).errors
    assert "3 comes from node 'pool'" in error["message"]


def test_patches_and_heads_folded_with_the_batch_get_no_warning():
    graph = """g (float[batch,H,W] x) => (float[] y) {
        patches = SpaceToDepth<blocksize = 4>(image)
        image = Unsqueeze(x, second)
        tokens = Reshape(patches, by_token)
        heads = Reshape(tokens, by_head)
        soft = Softmax(heads)
        shape = Shape(tokens)
        y = Reshape(soft, shape) }"""
    by_token, by_head = np.array([0, -1, 16]), np.array([-1, 8])
    report = check(graph, second=np.array([1]), by_token=by_token, by_head=by_head)
    assert not report.warnings and report.shape("y") == ["batch", "(H//4)*(W//4)", 16]


def test_a_stale_annotation_is_only_a_warning():
    report = check("""g (float[N,3] x) => (float[1,3] y) <float[N,4] a, float[N,3] b> {
        [first] a = Relu(x)
        b = Relu(a)
        [last] y = Relu(b) }""")
    assert report.ok and not report.requires and report.shape("y") == ["N", 3]
    assert sorted(each["node"] for each in report.warnings) == ["first", "last"]


def test_a_bound_that_tightens_layer_after_layer_is_one_condition():
    layers = " ".join(f"x{i + 1} = Conv(x{i}, w)" for i in range(3000))
    report = check(f"g (float[1,1,T] x0) => (float[?,?,?] x3000) {{ {layers} }}", w=zeros(1, 1, 3))
    assert conditions(report) == ["T >= 6001"]


@pytest.mark.usefixtures("in_scratch_folder")
class TestCommand:
    def test_forms_of_a_report(self):
        onnx.save(parse(HALVED_TWICE), "m.onnx")
        assert json.loads(run_command("check", "m.onnx", "--json").stdout) == check(HALVED_TWICE)
        assert "height % 4 == 0" in run_command("check", "m.onnx").stdout
        table = run_command("check", "m.onnx", "--all").stdout
        assert re.search(r"quarter +float32\[batch, 1, height//4\]", table)

    def test_annotated_model(self):
        onnx.save(parse(HALVED_TWICE, 19), "m.onnx")
        run_command("check", "m.onnx", "-o", "shapes.onnx")
        model = onnx.load("shapes.onnx")
        onnx.checker.check_model(model, full_check=True)
        declared = {each.name: each.type.tensor_type.shape for each in model.graph.value_info}
        assert declared["half"].dim[2].dim_param == "height//2"
        assert model.opset_import[0].version == 19

    def test_faults_are_red_and_the_status_is_1(self):
        onnx.save(parse(CLASHES, constants={"weight": zeros(16, 2)}), "m.onnx")
        picture = run_command("check", "m.onnx", "--dot", status=1).stdout
        assert picture.startswith("digraph") and 'label="float32[N, 20]"' in picture
        assert re.search(r'label="MatMul\\ndense.*color=red', picture)
        assert not json.loads(run_command("check", "m.onnx", "--json", status=1).stdout)["ok"]

    def test_json_is_printed_for_a_file_that_does_not_load(self):
        report = json.loads(run_command("check", "absent.onnx", "--json", status=1).stdout)
        assert "absent.onnx" in report["errors"][0]["message"]
