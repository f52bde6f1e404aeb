"""Each loss and its gradient, against the formula in numpy and central differences of that."""

import itertools

import numpy as np
import onnx
import plait
import pytest
from plait import Loss
from support.command import run_command
from support.compare import assert_close
from support.graphs import parse
from support.runners import run_ort
from support.training import assert_minimises, differences, initializers, log_softmax

pytestmark = [
    pytest.mark.usefixtures("in_scratch_folder"),
    pytest.mark.filterwarnings("error"),
]

RNG = np.random.default_rng(0)
W, V = RNG.standard_normal((3, 4)), RNG.standard_normal((3, 2))
X = RNG.standard_normal((5, 6, 3))
LABELS = RNG.integers(0, 4, (5, 6))
SPARSE = np.where(np.arange(6) < np.array([0, 0, 6, 2, 4])[:, None], LABELS, -100)
CLASS_WEIGHTS = np.array([0.5, 2, 0, 1.5])


def tagger(last="Identity(z)", sizes="N,T"):
    text = f"g (double[{sizes},3] x) => (y) {{ z = MatMul(x, w) \n y = {last} }}"
    return parse(text, constants={"w": W})


def cross_entropy(z, labels, smoothing=0, weights=None):
    """As PyTorch documents it, with the classes last."""
    weights = np.ones(z.shape[-1]) if weights is None else weights
    logs, labels = log_softmax(z)[labels != -100], labels[labels != -100]
    shares = (1 - smoothing) * np.eye(len(weights))[labels] + smoothing / len(weights)
    return -(shares * weights * logs).sum() / weights[labels].sum()


# Cross-entropy


@pytest.mark.parametrize("weights", [None, CLASS_WEIGHTS])
@pytest.mark.parametrize("smoothing", [0, 0.2])
@pytest.mark.parametrize(
    "last",
    ["Identity(z)", "LogSoftmax(z)", "Transpose<perm=[0,2,1]>(z)", "Transpose<perm=[1,0,2]>(z)"],
)
def test_means_are_over_the_targets_that_count(last, smoothing, weights):
    data = {"x": X, "t": SPARSE}
    trainer = assert_minimises(
        lambda p: cross_entropy(X @ p["w"], SPARSE, smoothing, weights),
        *(tagger(last), data),
        **{"loss": "cross-entropy", "target": "t"},
        **{"label_smoothing": smoothing, "class_weights": weights},
    )
    right = (X @ trainer.weights["w"]).argmax(-1) == SPARSE
    assert trainer.evaluate(data).accuracy == pytest.approx(right[SPARSE != -100].mean())


def test_shares_with_smoothing_and_weights():
    shares = np.exp(log_softmax(RNG.standard_normal((5, 6, 4))))
    assert_minimises(
        lambda p: -((0.8 * shares + 0.05) * CLASS_WEIGHTS * log_softmax(X @ p["w"])).sum() / 30,
        *(tagger(), {"x": X, "t": shares}),
        **{"loss": "cross-entropy", "target": "t"},
        **{"label_smoothing": 0.2, "class_weights": CLASS_WEIGHTS},
    )


def test_an_epoch_and_its_validation_weigh_by_targets():
    data, reports = {"x": X[[2, 3, 0, 4, 3]], "t": SPARSE[[2, 3, 0, 4, 3]]}, []
    trainer = plait.Trainer(tagger(), data, loss="cross-entropy", target="t", lr=0)
    with pytest.warns(UserWarning, match="every target of a step is ignored"):
        trainer.fit(data, shuffle=False, validation=0.4, progress=reports.append)
    for metrics, rows in [(reports[-1].training, [2, 3]), (reports[-1].validation, [4, 3])]:
        assert metrics.loss == pytest.approx(cross_entropy(X[rows] @ W, SPARSE[rows]))
    assert np.isnan(trainer.evaluate({"x": X[:2], "t": SPARSE[:2]}).loss)


def test_a_fixed_batch_size_weighs_by_targets():
    assert_minimises(
        lambda p: cross_entropy(X @ p["w"], SPARSE),
        *(tagger(sizes="1,6"), {"x": X, "t": SPARSE}),
        **{"loss": "cross-entropy", "target": "t"},
    )


@pytest.mark.parametrize(("last", "taken"), [("Tanh(z)", 2), ("Transpose<perm=[0,2,1]>(z)", 1)])
def test_a_class_axis_in_doubt_is_said(last, taken):
    data = {"x": X[:, :4], "t": LABELS[:, :4]}
    with pytest.warns(UserWarning, match=f"axis 1 or on axis 2; axis {taken} is taken"):
        trainer = plait.Trainer(tagger(last, "N,4"), data, loss="cross-entropy", target="t")
    assert len(trainer.warnings) == 1
    z = data["x"] @ W
    expected = cross_entropy(np.tanh(z) if taken == 2 else z, data["t"])
    assert trainer.evaluate(data).loss == pytest.approx(expected)


@pytest.mark.parametrize("axis", [1, 2, 3, -1])
def test_the_class_axis_can_be_given(axis):
    x, labels = RNG.standard_normal((3, 4, 4, 3)), RNG.integers(0, 4, (3, 4, 4))
    assert_minimises(
        lambda p: cross_entropy(np.moveaxis(x @ p["w"], axis, -1), labels),
        *(tagger(sizes="N,4,4"), {"x": x, "t": labels}),
        **{"loss": "cross-entropy", "target": "t", "class_axis": axis},
    )


# Next-token

EMBEDDINGS = RNG.standard_normal((4, 3))
MASK = (np.arange(6) >= np.array([0, 4, 2, 5, 1])[:, None]).astype(np.int64)
TOKENS = {"input_ids": LABELS, "attention_mask": MASK}
LANGUAGE_MODEL = parse(
    """g (int64[N,T] input_ids, int64[N,T] attention_mask) => (double[N,T,4] logits) {
        x = Gather(e, input_ids)
        logits = MatMul(x, w)
    }""",
    constants={"e": EMBEDDINGS, "w": W},
)


def next_token(p, labels, smoothing=0):
    return cross_entropy((p["e"][LABELS] @ p["w"])[:, :-1], labels, smoothing)


def test_padding_neither_predicts_nor_is_predicted():
    labels = np.where(MASK[:, :-1] & MASK[:, 1:], LABELS[:, 1:], -100)
    settings = {"loss": "next-token", "target": "input_ids", "label_smoothing": 0.1}
    assert_minimises(lambda p: next_token(p, labels, 0.1), LANGUAGE_MODEL, TOKENS, **settings)
    data = TOKENS | {"labels": LABELS, "real": MASK == 1}
    settings = {"loss": "next-token", "target": "labels", "mask": "real"}
    assert_minimises(lambda p: next_token(p, labels), LANGUAGE_MODEL, data, **settings)


def test_labels_decide_what_counts():
    labels = np.where(MASK, LABELS, -100)
    data, settings = TOKENS | {"labels": labels}, {"loss": "next-token", "target": "labels"}
    trainer = assert_minimises(
        lambda p: next_token(p, labels[:, 1:]), LANGUAGE_MODEL, data, **settings
    )
    for length in (2, 4):
        shorter, p = {key: array[:, -length:] for key, array in data.items()}, trainer.weights
        z, wanted = (p["e"][LABELS] @ p["w"])[:, -length:-1], shorter["labels"][:, 1:]
        loss, accuracy = trainer.evaluate(shorter)
        assert trainer.gradients(shorter)[1].loss == pytest.approx(loss)
        assert loss == pytest.approx(cross_entropy(z, wanted))
        assert accuracy == pytest.approx((z.argmax(-1) == wanted)[wanted != -100].mean())
    with pytest.warns(UserWarning, match="the loss counts padding"):
        plait.Trainer(LANGUAGE_MODEL, TOKENS | {"labels": LABELS}, **settings)


# CTC

SPELLINGS = [[1, 1], [], [2, 3, 1], [3], [2, 1]]
FRAMES = np.array([4, 2, 4, 1, 3])


def ctc(z, frames, blank):
    """The sum over every alignment."""
    total = 0
    for logs, count, spelling in zip(log_softmax(z), frames, SPELLINGS, strict=True):
        wanted = [(label + blank) % 4 for label in spelling]
        paths = [
            path
            for path in itertools.product(range(4), repeat=count)
            if [label for label, _ in itertools.groupby(path) if label != blank] == wanted
        ]
        chance = np.exp(logs[np.arange(count), paths].sum(1)).sum()
        total -= np.log(chance) / max(len(spelling), 1)
    return total / len(z)


def padded(padding, blank=0):
    return np.array([[(c + blank) % 4 for c in s] + [padding] * (3 - len(s)) for s in SPELLINGS])


@pytest.mark.parametrize(
    ("last", "arrays", "settings"),
    [
        ("Identity(z)", {"t": padded(-100)}, {}),
        ("Softmax(z)", {"t": padded(3, 3), "input_lengths": FRAMES}, {"blank": 3}),
        ("Transpose<perm=[1,0,2]>(z)", {"t": padded(-1), "n": FRAMES}, {"input_lengths": "n"}),
        (
            "Transpose<perm=[0,2,1]>(z)",
            {"t": padded(2), "target_lengths": np.int32([len(s) for s in SPELLINGS])},
            {"class_axis": 1},
        ),
    ],
)
def test_ctc_sums_over_the_alignments(last, arrays, settings):
    frames = arrays.get("input_lengths", arrays.get("n", [4] * 5))
    assert_minimises(
        lambda p: ctc(X[:, :4] @ p["w"], frames, settings.get("blank", 0)),
        *(tagger(last), {"x": X[:, :4]} | arrays),
        **{"loss": "ctc", "target": "t"} | settings,
    )


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"input_lengths": np.full(5, 2)}, "2 labels need 3 frames, and it has 2"),
        ({"input_lengths": np.full(5, 7)}, "said to have 7 frames, and there are 6"),
        ({"t": padded(4)}, "a label is 4, and there are 4 classes"),
    ],
)
def test_ctc_explains_what_cannot_be_aligned(arrays, words):
    data = {"x": X, "t": padded(0)} | arrays
    with pytest.raises(plait.Error, match=words):
        plait.Trainer(tagger(), data, loss="ctc", target="t").step(data)


# A graph's own loss, and a second model


def test_an_own_loss_is_the_mean_of_an_output():
    trainer = assert_minimises(
        lambda p: np.cos(X @ p["w"]).mean(), tagger("Cos(z)"), {"x": X}, loss="own"
    )
    assert np.isnan(trainer.evaluate({"x": X}).accuracy)
    scalar = tagger("ReduceMean<keepdims=0>(z)")
    assert_minimises(lambda p: (X @ p["w"]).mean(), scalar, {"x": X}, loss="own", of="y")


def test_an_own_cross_entropy_weighs_by_its_targets():
    model = parse(
        """g (double[N,T,3] x, int64[N,T] t) => (double loss) {
            z = MatMul(x, w)
            scores = Transpose<perm=[0,2,1]>(z)
            loss = SoftmaxCrossEntropyLoss<ignore_index=-100>(scores, t, classes)
        }""",
        constants={"w": W, "classes": CLASS_WEIGHTS},
    )
    assert_minimises(
        lambda p: cross_entropy(X @ p["w"], SPARSE, 0, CLASS_WEIGHTS),
        *(model, {"x": X, "t": SPARSE}),
        loss="own",
    )


def test_an_own_loss_takes_arrays_of_any_first_size_whole():
    text = """g (double[atoms,3] x, int64[bonds] ends) => (y) {
        z = MatMul(x, w)
        y = Gather(z, ends)
    }"""
    data = {"x": X[0], "ends": np.array([0, 5, 5])}
    trainer = plait.Trainer(parse(text, constants={"w": W}), data, loss="own")
    assert trainer.step(data).loss == pytest.approx((X[0] @ W)[[0, 5, 5]].mean())
    with pytest.raises(plait.Error, match="'ends' has 3 samples, and the input 'x' has 6"):
        trainer.fit(data)


def cosh_loss(first, second):
    """Its inner names are also the tagger's, and it is of an older opset."""
    text = f"""g (double[T,N,4] {first}, double[T,N,4] {second}) => (double[T,N,4] loss) {{
        z = Sub({first}, {second})
        scaled = Mul(z, w)
        loss = Cosh(scaled)
    }}"""
    return parse(text, 13, {"w": CLASS_WEIGHTS / 4})


WANTED = RNG.standard_normal((5, 6, 4))


@pytest.mark.parametrize(
    ("inputs", "settings"),
    [(("y", "t"), {}), (("guess", "t"), {}), (("guess", "truth"), {"of": "z", "target": "t"})],
)
def test_a_second_model_is_joined_and_not_trained(inputs, settings):
    trainer = assert_minimises(
        lambda p: np.cosh((X @ p["w"] - WANTED) * CLASS_WEIGHTS / 4).mean(),
        *(tagger(), {"x": X, "t": WANTED}),
        **{"loss": cosh_loss(*inputs)} | settings,
    )
    assert list(trainer.weights) == list(initializers(trainer.model())) == ["w"]


def test_a_second_model_may_have_functions_branches_and_defaults():
    loss = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 18, "mine": 1]>
        g (double[N,T,4] y, bool smooth) => (double[N,T,4] loss) <bool smooth = {1}> {
            size = mine.Size(y)
            loss = If(smooth) <then_branch = a () => (p) { p = Mul(size, size) },
                               else_branch = b () => (q) { q = Identity(size) }>
        }
        <domain: "mine", opset_import: ["": 18]>
        Size (x) => (y) { y = Abs(x) }""")
    assert_minimises(lambda p: np.mean((X @ p["w"]) ** 2), tagger(), {"x": X}, loss=loss)
    data = {"x": X, "smooth": np.array(False)}
    assert_minimises(lambda p: np.abs(X @ p["w"]).mean(), tagger(), data, loss=loss)


def test_a_second_model_may_read_weights_and_see_across_samples():
    loss = parse("""g (double[N,T,4] y, double[3,4] w) => (double loss) {
        rows = Flatten(y)
        pairs = Gemm<transB=1>(rows, rows)
        peak = ReduceLogSumExp<keepdims=0>(pairs)
        size = ReduceL2<keepdims=0>(w)
        loss = Add(peak, size)
    }""")

    def formula(p):
        rows = (X / 9 @ p["w"]).reshape(5, -1)
        return np.log(np.exp(rows @ rows.T).sum()) + np.linalg.norm(p["w"])

    assert_minimises(formula, tagger(), {"x": X / 9}, step=5, loss=loss)
    fixed = plait.Trainer(tagger(sizes="1,6"), {"x": X}, loss=loss)
    with pytest.warns(UserWarning, match="takes 1 samples at a time, so .* see only that many"):
        fixed.step({"x": X})


# Several losses, and stopped gradients

TWO_HEADS = parse(
    """g (double[N,T,3] x) => (double[N,T,4] y, double[N,T,2] box) {
        h = Mul(x, scale)
        y = MatMul(h, w)
        branch = Tanh(h)
        box = MatMul(branch, v)
    }""",
    constants={"scale": np.array([1, -0.5, 2]), "w": W, "v": V},
)
BOTH = {"x": X, "t": SPARSE, "b": WANTED[..., :2]}
TERMS = [Loss("mse", "b", "box", weight=0.25), Loss("cross-entropy", "t", "y", label_smoothing=0.1)]


def two_losses(p, scale_in_branch):
    boxes = np.tanh(X * scale_in_branch) @ p["v"]
    return (
        cross_entropy(X * p["scale"] @ p["w"], SPARSE, 0.1) + np.mean((boxes - BOTH["b"]) ** 2) / 4
    )


def test_each_of_several_losses_is_a_mean_of_its_own():
    assert_minimises(lambda p: two_losses(p, p["scale"]), TWO_HEADS, BOTH, loss=TERMS)


def test_batches_of_any_lengths_add_up_to_a_step():
    trainer = plait.Trainer(TWO_HEADS, BOTH, loss=TERMS)
    parts = [{k: array[:, span] for k, array in BOTH.items()} for span in (slice(2), slice(2, 6))]
    totals = sum(map(trainer.counts, parts))
    assert totals.tolist() == [60, 12]
    first, second = (trainer.gradients(part, totals)[0] for part in parts)
    expected = differences(lambda p: two_losses(p, p["scale"]), trainer.weights)
    assert_close({name: first[name] + second[name] for name in first}, expected, 1e-7)
    with pytest.raises(plait.Error, match="cannot be -1"):
        trainer.gradients(BOTH, [1, -1])


def test_a_stopped_value_is_a_constant_to_the_trainer():
    fixed = initializers(TWO_HEADS)["scale"]
    settings = {"loss": TERMS, "stop_gradient": "bra*"}
    assert_minimises(lambda p: two_losses(p, fixed), TWO_HEADS, BOTH, **settings)
    for stopped, left in [("h", ["w", "v"]), ("w", ["scale", "v"])]:
        trainer = plait.Trainer(TWO_HEADS, BOTH, loss=TERMS, stop_gradient=stopped)
        assert list(trainer.weights) == left


def test_a_stopped_value_is_a_constant_to_grad():
    text = "g (double[N] x) => (double[N] y) { s = Sin(x) \n y = Mul(s, x) }"
    model, x = plait.load(parse(text)), X[0, 0]
    grads = model.gradients({"x": x}, wrt=["x", "s"], stop_gradient="s")
    assert_close(grads, {"x_grad": np.sin(x), "s_grad": x}, 1e-12)
    tangents = model.gradients({"x": x}, forward=True, stop_gradient="s")
    assert_close(tangents, {"y_tangent": np.sin(x)}, 1e-12)
    model.save("m.onnx")
    run_command("grad", "m.onnx", "--stop-gradient", "s", "-o", "g.onnx")
    assert_close(run_ort(onnx.load("g.onnx"), {"x": x, "y_grad": x})[1], x * np.sin(x), 1e-12)
    run_command("grad", "m.onnx", "--random", "--stop-gradient", "s", "--verify", status=2)
    with pytest.raises(plait.Error, match="stopping a gradient: no float value matches 'q'"):
        model.grad(stop_gradient="q")


def test_the_command_takes_the_same_losses():
    onnx.save(TWO_HEADS, "m.onnx")
    onnx.save(cosh_loss("guess", "truth"), "loss.onnx")
    data = BOTH | {"wanted": WANTED, "spelt": padded(3, 3), "n": FRAMES, "real": MASK, "spare": X}
    np.savez("data.npz", **data)
    words = """--target b --loss mse --of box --loss-weight 0.25
        --loss next-token --of y --target t --mask real --label-smoothing 0.1
        --class-weights 0.5,2,0,1.5 --class-axis -1 --loss loss.onnx --of y --target wanted
        --loss ctc --of y --target spelt --blank 3 --input-lengths n --loss own --of h
        --stop-gradient branch --batch-size 5 --epochs 3 -o out.onnx"""
    done = run_command("train", "m.onnx", "data.npz", *words.split())
    assert done.stderr.count("warning") == done.stderr.count("the array 'spare' is ignored") == 1
    terms = [
        TERMS[0],
        Loss("next-token", "t", "y", mask="real", label_smoothing=0.1, class_weights=CLASS_WEIGHTS),
        Loss("loss.onnx", "wanted", "y"),
        Loss("ctc", "spelt", "y", blank=3, input_lengths="n"),
        Loss("own", of="h"),
    ]
    with pytest.warns(UserWarning, match="the array 'spare' is ignored"):
        trained = plait.load("m.onnx").train(
            data, loss=terms, stop_gradient="branch", batch_size=5, epochs=3
        )
    assert_close(initializers("out.onnx"), initializers(trained), 0)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"loss": "own"}, "own, as a loss, takes no target"),
        ({"loss": "mse", "label_smoothing": 0.1}, "takes no label smoothing"),
        ({"loss": "ctc", "class_weights": [1, 2]}, "takes no class weights"),
        ({"mask": "t"}, "takes no mask"),
        ({"blank": 1}, "takes no blank"),
        ({"target": None}, "needs a target"),
        ({"class_weights": [1, 2]}, "4 classes, and 2 class weights"),
        ({"class_weights": [1, 2, -1, 1]}, "class cannot be -1"),
        ({"label_smoothing": 2}, "from 0 to 1"),
        ({"class_axis": 3}, "cannot lie on axis 3"),
        ({"class_axis": 0}, "axis of the samples"),
        ({"loss": "ctc", "blank": 4}, "the blank is 4, and there are 4 classes"),
        ({"loss": "next-token", "mask": "m"}, "no array for the mask 'm'"),
        ({"loss": "next-token", "target": "x"}, r"a target \[samples, positions\]"),
        ({"loss": "hinge"}, "must be one of"),
        ({"loss": TERMS}, "target is a setting of that"),
        ({"loss": Loss("own", weight=0), "target": None}, "every loss has a weight of 0"),
        ({"loss": cosh_loss("a", "b"), "target": None}, "'b' is neither a value of the model nor"),
        ({"loss": cosh_loss("y", "x")}, "no input left for 't'"),
        ({"stop_gradient": "z"}, "depends on no weight"),
    ],
)
def test_settings_that_make_no_sense_are_refused(settings, words):
    with pytest.raises((plait.Error, ValueError), match=words):
        plait.Trainer(
            tagger(), {"x": X, "t": LABELS}, **{"loss": "cross-entropy", "target": "t"} | settings
        )
