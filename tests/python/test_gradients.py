"""Gradient models: their interface, their conventions, and what they refuse."""

import numpy as np
import onnx
import plait
import pytest
from onnx import helper
from support.command import MODELS, run_command
from support.compare import assert_close
from support.graphs import parse
from support.runners import run_ort


def floats(values):
    return np.array(values, np.float32)


def names(values):
    return [value.name for value in values]


def weights_of(model):
    loaded = plait.load(model)
    outputs = names(loaded.grad(wrt_weights=True).outputs[len(loaded.outputs) :])
    return {name.removesuffix("_grad") for name in outputs}


LAYERS = parse("""
    g (float[N,2] x, int64 unused) => (float[N,2] y, int64[N] best)
    <float[2,2] w1 = {1, 2, 3, 4}, float[2] w2 = {5, 6}, float[2] idle = {7, 8}> {
        [first] h = MatMul(x, w1)
        y = Mul(h, w2)
        best = ArgMax<axis = 1, keepdims = 0>(y)
    }""")
FEEDS = {"x": floats([[1, -1]]), "unused": np.array(0)}
CUBE = parse("""
    g (double x) => (double y) {
        square = Mul(x, x)
        y = Mul(square, x)
    }""")


def test_the_interface_is_kept_and_extended():
    gradient = plait.load(LAYERS).grad()
    assert names(gradient.inputs) == ["x", "unused", "y_grad"]
    assert names(gradient.outputs) == ["y", "best", "x_grad"]
    assert gradient.inputs[-1].shape == gradient.outputs[-1].shape == ["N", 2]
    tangent = plait.load(LAYERS).grad(forward=True)
    assert (tangent.inputs[-1].name, tangent.outputs[-1].name) == ("x_tangent", "y_tangent")


def test_globs_inner_values_and_weights():
    model = plait.load(LAYERS)
    assert_close(
        model.gradients(FEEDS, wrt=["w*", "h"]),
        {
            "w1_grad": floats([[5, 6], [-5, -6]]),
            "w2_grad": floats([-2, -2]),
            "h_grad": floats([[5, 6]]),
        },
    )
    seeded = FEEDS | {"h_grad": floats([[1, 0]])}
    assert_close(model.gradients(seeded, of="h"), {"x_grad": floats([[1, 3]])})
    assert weights_of(LAYERS) == {"w1", "w2"}


@pytest.mark.filterwarnings("ignore:'x_3' is zero")
def test_a_scalar_needs_no_seed_at_any_order():
    model, of = plait.load(CUBE), "y"
    for order, expected in enumerate([12, 12, 6, 0]):
        model, of = model.grad(of, "x", suffix=f"_{order}"), f"x_{order}"
        assert plait.InferenceSession(model).run([of], {"x": np.array(2.0)}) == [expected]


def test_a_gradient_stays_a_function_of_the_weights():
    # The sum of x_grad is the sum over i and j of w1[i, j] * w2[j].
    first = plait.load(plait.load(LAYERS).grad().to_bytes())
    feeds = FEEDS | {"y_grad": floats([[1, 1]])}
    assert_close(
        first.gradients(feeds, of="x_grad", wrt_weights=True),
        {"w1_grad": floats([[5, 6], [5, 6]]), "w2_grad": floats([4, 6])},
    )


def test_an_unused_value_gets_zeros_and_a_warning():
    model = plait.load(LAYERS)
    (warning,) = model.grad(wrt="idle").warnings
    assert "'idle_grad' is zero" in warning
    with pytest.warns(UserWarning, match="'idle_grad' is zero"):
        assert_close(model.gradients(FEEDS, wrt="idle"), {"idle_grad": floats([0, 0])})


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"wrt": "w3"}, "no float value matches 'w3'"),
        ({"wrt": "unused"}, "only floats have gradients"),
        ({"of": "first"}, "is a node, not a value; its output is 'h'"),
        ({"of": "y", "wrt": "y"}, "'y_grad' is taken.*suffix"),
        ({"wrt": "x", "suffix": ""}, "choose another suffix"),
    ],
)
def test_bad_requests_are_explained(request_, words):
    with pytest.raises(plait.Error, match=words):
        plait.load(LAYERS).grad(**request_)


@pytest.mark.parametrize(
    "nodes",
    [
        "[culprit] bits = BitCast<to = 6>(x) \n y = Cast<to = 1>(bits)",
        """[culprit] q, scale, zero = DynamicQuantizeLinear(x)
           y = Cast<to = 1>(q)""",
    ],
)
def test_a_path_without_a_gradient_names_its_node(nodes):
    model = parse(f"g (float[N] x, float[N] w) => (float[?] z) {{ {nodes} \n z = Mul(y, w) }}", 26)
    with pytest.raises(plait.Error, match="'culprit'.*no gradient"):
        plait.load(model).grad(wrt="x")
    assert not plait.load(model).grad(wrt="w").warnings


def test_sizes_of_the_same_name_need_not_be_known_to_broadcast():
    model = parse("g (float[A,B] x, float[C,D] w) => (float[?,?] y) { y = Mul(x, w) }")
    gradient = plait.InferenceSession(plait.load(model).grad())
    for x_shape, w_shape in [((2, 1), (1, 3)), ((2, 3), (2, 3)), ((1, 1), (0, 2))]:
        x, w = np.ones(x_shape, np.float32), np.ones(w_shape, np.float32)
        _, x_grad, w_grad = gradient.run(None, {"x": x, "w": w, "y_grad": x * w})
        assert_close(
            [x_grad, w_grad], [x * (x * w).size / x.size, w * (x * w).size / max(w.size, 1)]
        )


# Modelled on public reports against other tools, which the ids name.
REPORTED = {
    "pytorch#1631": (
        """g (float[3,2] x) => (float[?,?] y)
        <int64[3] rows = {2, 0, -1}, int64[3,2] columns = {1, 1, 0, 1, 1, 0},
         float[3,2] weight = {1, 2, 4, 8, 16, 32}> {
            picked = Gather(x, rows)
            cells = GatherElements<axis = 1>(picked, columns)
            y = Mul(cells, weight)
        }""",
        [[1, 2], [3, 4], [5, 6]],
        [[4, 8], [0, 0], [32, 19]],
    ),
    "theano#6470": (
        """g (float[4] x) => (float[?] y) <float low = {-1}, float high = {1}> {
            clipped = Clip(x, low, high)
            y = Max(x, clipped)
        }""",
        [-3, -0.5, 0.25, 2],
        [0, 1, 1, 1],
    ),
    "pytorch#23395": (
        """g (float[4] x) => (float[?] y) <float one = {1}> {
            large = Greater(x, one)
            root = Sqrt(x)
            y = Where(large, root, x)
        }""",
        [-9, 0, 4, 64],
        [1, 1, 1 / 4, 1 / 16],
    ),
    "mxnet#17864": (
        """g (float[3,3] x) => (float[?] y) <int64[1] axes = {1}> {
            y = ReduceProd<keepdims = 0>(x, axes)
        }""",
        [[2, 3, 5], [7, 0, -2], [0, 6, 0]],
        [[15, 10, 6], [0, -14, 0], [0, 0, 0]],
    ),
}


@pytest.mark.parametrize(("text", "x", "expected"), REPORTED.values(), ids=REPORTED)
def test_reported_faults(text, x, expected):
    model, feeds = plait.load(parse(text)), {"x": floats(x)}
    assert_close(model.gradients(feeds), {"x_grad": floats(expected)})
    (y,) = plait.InferenceSession(model).run(None, feeds)
    saved = onnx.load_from_string(model.grad().to_bytes())
    assert_close(run_ort(saved, feeds | {"y_grad": np.ones_like(y)})[1], floats(expected))


def test_a_discarded_branch_poisons_no_order_or_mode():
    text, x, _ = REPORTED["pytorch#23395"]
    feeds = {"x": floats(x), "y_grad": floats([1, 1, 1, 1])}
    second = plait.load(parse(text)).grad().gradients(feeds, "x_grad", "x", suffix="_2")
    assert_close(second, {"x_2": floats([0, 0, -1 / 32, -1 / 2048])})
    rectified = parse("g (float[2] x) => (float[2] y) { r = Relu(x) \n y = Sqrt(r) }")
    tangents = plait.load(rectified).gradients({"x": floats([-1, 4])}, forward=True)
    assert_close(tangents, {"y_tangent": floats([0, 0.25])})


def test_an_infinite_slope_shows_where_it_matters():
    model = plait.load(parse("g (float[1] x) => (float[1] y) { y = Sqrt(x) }"))
    for forward in (False, True):
        (slope,) = model.gradients({"x": floats([0])}, forward=forward).values()
        assert slope == np.inf


def test_random_values_in_a_loop_are_drawn_once():
    model = plait.load(
        parse("""
        g (int64 n, float[4] x) => (float[4] y) {
            y = Loop(n, , x) <body = b (int64 i, bool go, float[4] h) => (bool on, float[4] next) {
                on = Identity(go)
                noise = RandomNormalLike(h)
                next = Mul(h, noise)
            }>
        }""")
    )
    ones = floats([1, 1, 1, 1])
    feeds = {"n": np.array(3), "x": ones, "y_grad": ones}
    y, x_grad = plait.InferenceSession(model.grad()).run(None, feeds)
    assert_close(x_grad, y)


def test_sequences_and_optionals_at_the_interface():
    model = plait.load(
        parse("""
        g (seq(float[?]) items, optional(float[2]) maybe) => (seq(float[?]) longer) {
            present = OptionalHasElement(maybe)
            longer = If(present) <
                then_branch = a () => (seq(float[?]) p) {
                    x = OptionalGetElement(maybe)
                    square = Mul(x, x)
                    p = SequenceInsert(items, square)
                },
                else_branch = b () => (seq(float[?]) q) { q = Identity(items) }>
        }""")
    )
    onnx.checker.check_model(model.grad().to_bytes(), full_check=True)
    items = [floats([5]), floats([6, 7])]
    ones = [np.ones_like(item) for item in items]
    expected = {"items_grad": ones, "maybe_grad": floats([2, 6])}
    assert_close(model.gradients({"items": items, "maybe": floats([1, 3])}), expected)
    absent = model.gradients({"items": items, "maybe": None, "longer_grad": items})
    assert absent["maybe_grad"] is None
    assert_close(absent["items_grad"], items)


def test_constants_are_told_from_weights():
    mask = np.triu(np.full((4, 4), -np.inf, np.float32), 1)
    constants = {name: floats([1, 2]) for name in ("a", "b", "c", "d", "frequencies", "offset")}
    model = parse(
        """
        g (float[1,2,2,2] x, float[4,1] t) => (float[?,?,?,?] y, float[?,?] wave)
        <float[4] s = {1, 1, 2, 2}, float[1] e = {0.001}, float k = {0.5}> {
            normal = BatchNormalization(x, a, b, c, d)
            shifted = Add(normal, offset)
            large = Resize(shifted, , s)
            safe = Add(large, e)
            root = Sqrt(safe)
            scaled = Mul(root, k)
            y = Add(scaled, m)
            angles = Mul(t, frequencies)
            sine = Sin(angles)
            cosine = Cos(angles)
            wave = Add(sine, cosine)
        }""",
        constants=constants | {"m": mask},
    )
    assert weights_of(model) == {"a", "b", "offset"}


def test_weights_are_found_wherever_exporters_keep_them():
    in_branch = parse("""
        g (bool c, float[2] x) => (float[2] y) {
            y = If(c) <then_branch = a () => (float[2] p) <float[2] w = {1, 2}> { p = Mul(x, w) },
                       else_branch = b () => (float[2] q) { q = Neg(x) }>
        }""")
    in_node = parse("""
        g (bool c, float[2] x) => (float[2] y) {
            w = Constant<value = float[2] {1, 2}>()
            y = Mul(x, w)
        }""")
    old = parse("g (bool c, float[2] w = {1, 2}, float[2] x) => (float[2] y) { y = Mul(x, w) }", 8)
    old.ir_version = 3
    feeds = {"c": np.array(True), "x": floats([3, 4])}
    for model in map(plait.load, (in_branch, in_node, old)):
        assert_close(model.gradients(feeds, wrt_weights=True), {"w_grad": feeds["x"]})
        assert model.verify_grad(feeds, wrt_weights=True)["ok"]
        data = {"c": feeds["c"], "x": feeds["x"], "y": floats([0, 0])}
        trained = model.train(data, loss="mse", target="y", optimizer="sgd", lr=0.01)
        onnx.checker.check_model(trained.to_bytes(), full_check=True)
        assert_close(run_ort(trained.to_bytes(), feeds), [floats([3 * 0.91, 8 * 0.84])])


def with_gradient_operators(text):
    model = parse(text)
    model.opset_import.append(helper.make_opsetid("ai.onnx.preview.training", 1))
    return model


def test_the_gradient_operator_nests_and_moves_to_another_point():
    model = with_gradient_operators("""
        g (float a, float b, float other) => (float da, float db, float daa, float at) {
            square = Mul(a, a)
            y = Mul(square, b)
            da, db = ai.onnx.preview.training.Gradient<xs = ["a", "b"], y = "y">(a, b)
            daa = ai.onnx.preview.training.Gradient<xs = ["a"], zs = ["b"], y = "da">(a, b)
            at = ai.onnx.preview.training.Gradient<xs = ["b"], zs = ["square"], y = "y">(b, other)
        }""")
    feeds = {"a": floats(3), "b": floats(5), "other": floats(7)}
    assert plait.InferenceSession(model).run(None, feeds) == [30, 9, 10, 7]
    assert plait.load(model).gradients(feeds, "da", "b") == {"b_grad": 6}


@pytest.mark.parametrize(("y", "words"), [("z", "no value 'z'"), ("d", "its own result")])
def test_a_bad_gradient_operator_is_refused(y, words):
    model = with_gradient_operators(f"""
        g (float a) => (float d) {{
            d = ai.onnx.preview.training.Gradient<xs = ["a"], y = "{y}">(a)
        }}""")
    with pytest.raises(plait.Error, match=words):
        plait.InferenceSession(model)


@pytest.mark.parametrize("forward", [False, True])
def test_verification_passes_in_float64(forward):
    report = plait.load(LAYERS).verify_grad(FEEDS, wrt=["x", "h", "w1"], forward=forward)
    assert report["ok"]
    assert not report["moved"]
    assert list(report["errors"]) == ["x", "h", "w1"]
    assert max(report["errors"].values()) < 1e-8


def test_verification_steps_off_a_kink():
    model = plait.load(parse("g (float[2] x) => (float[2] y) { y = Relu(x) }"))
    report = model.verify_grad({"x": floats([0, 1])})
    assert (report["ok"], report["moved"]) == (True, True)


@pytest.mark.usefixtures("in_scratch_folder")
class TestCommand:
    def test_it_writes_a_model(self):
        run_command("grad", MODELS / "digits.onnx", "--wrt", "conv1.*", "-o", "g.onnx")
        onnx.checker.check_model("g.onnx", full_check=True)
        assert names(plait.load("g.onnx").outputs)[1:] == ["conv1.weight_grad", "conv1.bias_grad"]

    def test_it_computes_and_verifies(self):
        samples = MODELS / "digits_samples.npz"
        done = run_command("grad", MODELS / "digits.onnx", samples, "--verify", "-o", "g.npz")
        assert "match float64 finite differences" in done.stdout
        assert "all ones" in done.stderr
        assert np.load("g.npz")["image_grad"].shape == (10, 1, 8, 8)

    def test_it_takes_a_seed_beside_a_bare_file(self):
        onnx.save(parse("g (float[N] x) => (float[N] y) { y = Mul(x, x) }"), "m.onnx")
        np.save("x.npy", floats([1, 2]))
        run_command("grad", "m.onnx", "x.npy", "y_grad=[10,100]", "-o", "g.npz")
        assert_close(dict(np.load("g.npz")), {"x_grad": floats([20, 400])})

    def test_verification_fails_on_a_staircase_of_small_steps(self):
        # Its gradient is zero, though it looks like a slope to any finite difference.
        text = """g (float[2] x) => (float[2] y) <float k = {1e12}> {
            fine = Mul(x, k)
            y = Floor(fine)
        }"""
        onnx.save(parse(text), "m.onnx")
        done = run_command("grad", "m.onnx", "x=[1,2]", "--verify", status=1)
        assert "WRONG" in done.stdout

    @pytest.mark.parametrize("words", [[], ["--verify"], ["--random", "-o", "g.onnx"]])
    def test_wrong_usage(self, words):
        run_command("grad", MODELS / "digits.onnx", *words, status=2)
