"""Cross-entropies whose log-probabilities are never held, and whose scores are made in blocks."""

import numpy as np
import onnx
import plait
import pytest
from support import assert_close, parse, run_ort, run_plait
from support.plans import planned_operators

WORDS, DEPTH = 2053, 8
RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.standard_normal(shape).astype(np.float32)


def labels_for(shape, classes, ignored=True):
    labels = RNG.integers(0, classes, shape)
    if ignored:
        labels.flat[::3] = -100
    return labels


def check(model, feeds, wrt):
    """Holds the loss and its gradients against ONNX Runtime's run of the plain formulas."""
    assert_close(run_plait(model, feeds), run_ort(model, feeds))
    loss = run_ort(model, feeds)[0]
    seeded = feeds | ({"y_grad": normal(*loss.shape)} if loss.ndim else {})
    saved = onnx.load_from_string(plait.load(model).grad(of="y", wrt=wrt).to_bytes())
    assert {node.domain for node in saved.graph.node} == {""}
    expected = run_ort(saved, seeded)[len(model.graph.output) :]
    got = plait.load(model).gradients(seeded, of="y", wrt=wrt)
    assert_close(list(got.values()), expected, 3e-5)
    return list(got.values())


def softmax(x):
    terms = np.exp(x.astype(np.float64) - x.max(-1, keepdims=True))
    return terms / terms.sum(-1, keepdims=True)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_standard_loss_has_the_gradient_of_its_formula(reduction, weighted):
    model = parse(
        f"""g (float[n, 37] x, int64[n] t) => (float{"[n]" * (reduction == "none")} y) {{
            y = SoftmaxCrossEntropyLoss<ignore_index = -100, reduction = "{reduction}">
                (x, t{", w" * weighted})
        }}""",
        constants={"w": np.abs(w := normal(37))} if weighted else {},
    )
    feeds = {"x": 3 * normal(10, 37), "t": (t := labels_for(10, 37))}
    assert planned_operators(model, feeds)["LogLikelihood"] == 1
    (got,) = check(model, feeds, ["x"])
    if reduction != "none":
        shares = np.where(t < 0, 0, np.abs(w)[t.clip(0)] if weighted else 1)
        shares = shares / (shares.sum() if reduction == "mean" else 1)
        expected = shares[:, None] * (softmax(feeds["x"]) - np.eye(37)[t.clip(0)])
        assert_close(got, expected.astype(np.float32))


def test_classes_that_a_transpose_put_second_are_read_where_they_lie():
    model = parse("""g (float[b, s, 11] x, int32[b, s] t) => (float y) {
        moved = Transpose<perm = [0, 2, 1]>(x)
        y = SoftmaxCrossEntropyLoss<ignore_index = -100>(moved, t)
    }""")
    feeds = {"x": normal(2, 5, 11), "t": labels_for((2, 5), 11).astype(np.int32)}
    plan = plait.InferenceSession(plait.load(model)).get_plan()
    (step,) = [step for step in plan if step["operator"] == "LogLikelihood"]
    assert step["inputs"][0]["name"] == "x"
    check(model, feeds, ["x"])


PICK = "logs = LogSoftmax(x) picked = GatherElements<axis = -1>(logs, t)"


@pytest.mark.parametrize(
    ("rest", "is_found"),
    [
        ("rest = ReduceMean(logs, last)", True),
        ("terms = Mul(w, logs) rest = ReduceSum(terms, last)", True),
        ("rest = ReduceMax(logs, last)", False),
        ("terms = Mul(logs, logs) rest = ReduceSum(terms, last)", False),
        ("u = Abs(t) rest = GatherElements<axis = -1>(logs, u)", False),
    ],
)
def test_a_sum_over_the_classes_joins_in_and_other_readers_do_not(rest, is_found):
    model = parse(
        f"""g (float[b, s, 19] x, int64[b, s, 1] t, float[19] w) => (float[b, s, 1] y) {{
            {PICK} {rest} y = Sub(picked, rest)
        }}""",
        constants={"last": np.array([-1])},
    )
    feeds = {"x": normal(2, 3, 19), "t": RNG.integers(-18, 19, (2, 3, 1)), "w": normal(19)}
    assert planned_operators(model, feeds)["LogLikelihood"] == is_found
    check(model, feeds, ["x", "w"] if "w," in rest else ["x"])
    step = 1e-2 * normal(2, 3, 19)
    ahead, behind = (run_ort(model, feeds | {"x": feeds["x"] + s * step})[0] for s in (1, -1))
    ones = plait.load(model).gradients(feeds, of="y", wrt=["x"])["x_grad"]
    assert np.sum(ones * step) == pytest.approx(np.sum(ahead - behind) / 2, rel=0.02, abs=2e-4)


LOSS = """g (float[n, 5] x, int64[n] t) => (float y) {
    y = SoftmaxCrossEntropyLoss<ignore_index = -100>(x, t)
}"""


def test_an_ignored_row_may_hold_anything():
    x = normal(4, 5)
    x[1], x[2] = -np.inf, np.nan
    feeds = {"x": x, "t": np.array([4, -100, -100, 0])}
    (got,) = plait.load(parse(LOSS)).gradients(feeds).values()
    expected = np.zeros((4, 5), np.float32)
    expected[[0, 3]] = (softmax(x[[0, 3]]) - np.eye(5)[[4, 0]]) / 2
    assert_close(got, expected)


def test_a_label_that_is_no_class_is_refused():
    with pytest.raises(plait.Error, match="index 5 is out of range"):
        run_plait(parse(LOSS), {"x": normal(2, 5), "t": np.array([1, 5])})


def test_the_second_derivative_is_the_softmaxs():
    x, v = normal(1, 5), normal(1, 5)
    second = plait.load(parse(LOSS)).grad(wrt=["x"]).grad(of="x_grad", wrt=["x"], suffix="_2")
    got = run_plait(second.to_bytes(), {"x": x, "t": np.array([2]), "x_grad_2": v})[-1]
    p = softmax(x)
    assert_close(got, (p * (v - np.sum(p * v))).astype(np.float32))


def head(scores, loss="y = SoftmaxCrossEntropyLoss<ignore_index = -100>(rows, labels)", more=""):
    return parse(
        f"""g (float[b, s, {DEPTH}] h, int64[b, s] t) => (float y{more}) {{
            {scores}
            rows = Flatten<axis = 2>(scores)
            labels = Reshape(t, flat)
            {loss}
        }}""",
        constants={
            "w": normal(DEPTH, WORDS),
            "wt": normal(WORDS, DEPTH),
            "bias": normal(WORDS),
            "a": normal(DEPTH, 2),
            "up": normal(2, WORDS),
            "flat": np.array([-1]),
            "cap": np.float32(3),
            "unflat": np.array([2, -1, WORDS]),
        },
    )


HEADS = {
    "product": ("scores = MatMul(h, w)", ["h", "w"]),
    "bias": ("p = MatMul(h, w) scores = Add(p, bias)", ["h", "w", "bias"]),
    "frozen": ("scores = MatMul(h, w)", ["h"]),
    "capped": ("p = MatMul(h, w) q = Tanh(p) scores = Mul(q, cap)", ["h", "w"]),
    "adapter": (
        "p = MatMul(h, w) low = MatMul(h, a) q = MatMul(low, up) scores = Add(p, q)",
        ["h", "a", "up"],
    ),
    "gemm": (
        "m = Flatten<axis = 2>(h) p = Gemm<transB = 1>(m, wt, bias) scores = Reshape(p, unflat)",
        ["h", "wt", "bias"],
    ),
}
ROWS = 2 * 1100  # A block has 2**22 // WORDS rows, so these make two.


@pytest.mark.parametrize("name", HEADS)
def test_scores_from_a_product_are_made_in_blocks(name):
    scores, wrt = HEADS[name]
    model = head(scores)
    feeds = {"h": normal(2, ROWS // 2, DEPTH), "t": labels_for((2, ROWS // 2), WORDS)}
    assert planned_operators(model, feeds)["RowBlocks"] == 1
    check(model, feeds, wrt)


@pytest.mark.parametrize("name", ["bias", "adapter", "gemm"])
def test_the_scores_are_never_whole(name):
    scores, wrt = HEADS[name]
    model, rows = head(scores), 4 * ROWS
    feeds = {"h": normal(2, rows // 2, DEPTH), "t": labels_for((2, rows // 2), WORDS)}
    got = plait.load(model, max_memory=int(0.8 * rows * WORDS * 4)).gradients(feeds, wrt=wrt)
    assert_close(got, plait.load(model).gradients(feeds, wrt=wrt), 0)


@pytest.mark.parametrize("rows", [0, 1])
def test_blocks_take_few_rows(rows):
    loss = 'y = SoftmaxCrossEntropyLoss<reduction = "sum">(rows, labels)'
    model = head(HEADS["bias"][0], loss)
    feeds = {"h": normal(1, rows, DEPTH), "t": labels_for((1, rows), WORDS, ignored=False)}
    w, bias = (onnx.numpy_helper.to_array(model.graph.initializer[i]) for i in (0, 2))
    errors = softmax(feeds["h"][0] @ w + bias) - np.eye(WORDS)[feeds["t"][0]]
    got = plait.load(model).gradients(feeds, wrt=["w"])["w_grad"]
    assert_close(got, (feeds["h"][0].T @ errors).astype(np.float32), 1e-4)


def test_a_seed_that_depends_on_the_loss_holds_the_scores_once():
    loss = "z = SoftmaxCrossEntropyLoss(rows, labels) y = Mul(z, z)"
    model = head(HEADS["product"][0], loss)
    feeds = {"h": normal(2, ROWS // 2, DEPTH), "t": labels_for((2, ROWS // 2), WORDS, False)}
    expected = check(model, feeds, ["h", "w"])
    capped = plait.load(model, max_memory=int(1.4 * ROWS * WORDS * 4))
    assert_close(list(capped.gradients(feeds, wrt=["h", "w"]).values()), expected, 0)


def test_scores_that_are_wanted_stay_whole():
    model = head(HEADS["product"][0], more=f", float[b, s, {WORDS}] scores")
    feeds = {"h": normal(2, 3, DEPTH), "t": labels_for((2, 3), WORDS)}
    assert planned_operators(model, feeds)["RowBlocks"] == 0
    assert_close(run_plait(model, feeds), run_ort(model, feeds))
