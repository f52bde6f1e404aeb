"""The kernels of a backward pass are reached, from a trainer's graph and from a saved one.

`check` holds both against ONNX Runtime, and that against finite differences.
"""

from collections import Counter

import numpy as np
import onnx
import plait
import pytest
from support import assert_close, parse, run_ort, run_plait
from support.formulas import build
from test_gradient_composites import NORM, NORM_INPUTS, check

IMAGE = {"x": ("B", 20, "S", 6)}
WEIGHTS = {"w": (20, 20, 3, 3), "g": (20,), "b": (20,)}
CONV = "Conv<pads = [1, 1, 1, 1]>(x, w)"
STATISTICS = {"mean": (20,), "variance": (20,)}
GROUPS = "Reshape(InstanceNormalization(Reshape(c, [0, 4, -1]), ones, zeros), Shape(c))"
NORMS = {
    "batch": "BatchNormalization<training_mode = 1>(c, g, b, mean, variance)",
    "instance": "InstanceNormalization(c, g, b)",
    "group": "GroupNormalization<num_groups = 5>(c, g, b)",
    "exported group": f"Add(Mul({GROUPS}, Unsqueeze(g, [1, 2])), Unsqueeze(b, [1, 2]))",
}
ACTIVATIONS = ["Identity(n)", "Relu(n)", "Clip(n, -1, 0.5)", "Mul(n, Sigmoid(n))", "HardSwish(n)"]


def build_norm(norm, result, **sizes):
    constants = STATISTICS | {"ones": (4,), "zeros": (4,)}
    formulas = f"c = {CONV}; n = {NORMS[norm]}; y = {result}"
    model, feeds = build(formulas, IMAGE | WEIGHTS, constants, **sizes)
    for node in model.graph.node:
        if node.op_type == "BatchNormalization":
            node.output.extend(["next_mean", "next_variance"])
    return model, feeds


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("norm", NORMS)
def test_a_norm_and_its_gradient_take_the_activation_in(norm, activation):
    # The reference implementation measures a GroupNormalization in float32.
    plan = check(*build_norm(norm, activation), ["x", *WEIGHTS], differences=norm != "group")
    assert plan["ImageNormGradient"] == plan["ImageNorm"] + plan["ImageBatchNorm"] == 1, plan
    assert plan["ImageMoments"] == (norm == "batch"), plan
    assert not plan.keys() & {"Relu", "Clip", "Swish", "ClampMask", "Slope", "ReduceMean"}, plan


@pytest.mark.parametrize("term", ["x", "c"])
def test_a_batch_norm_takes_a_residual(term):
    plan = check(*build_norm("batch", f"Relu(Add(n, {term}))"), ["x", *WEIGHTS])
    assert plan["ImageBatchNorm"] == plan["ImageNormGradient"] == 1 and not plan["Relu"], plan


@pytest.mark.parametrize("result", ["Relu(Mul(n, x))", "Mul(Relu(x), n)", "Add(Relu(n), n)"])
def test_a_gate_that_is_not_the_norms_own_stays_apart(result):
    check(*build_norm("batch", result), ["x", *WEIGHTS])


@pytest.mark.parametrize("wrt", ["x", "g", "b"])
def test_one_gradient_of_a_norm(wrt):
    check(*build_norm("batch", "Relu(n)"), [wrt])


def test_a_fresh_scale_of_ones_is_found_again():
    model, feeds = build_norm("group", "Relu(n)")
    model.graph.input.remove(next(each for each in model.graph.input if each.name == "g"))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones_like(feeds.pop("g")), "g"))
    plan = check(model, feeds, ["x", "g"], differences=False)
    assert plan["ImageNormGradient"] == 1 and not plan["ClampMask"] + plan["Relu"], plan


def test_a_batch_norm_updates_its_statistics():
    model, feeds = build_norm("batch", "Relu(n)")
    names = ["next_mean", "next_variance"]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    assert_close(run_plait(model, feeds), run_ort(model, feeds))


@pytest.mark.parametrize("norm", ["batch", "group"])
def test_the_norm_of_an_empty_batch_has_zero_gradients(norm):
    model, feeds = build_norm(norm, "Relu(n)", B=0)
    zeros = {f"{name}_grad": np.zeros_like(array) for name, array in feeds.items()}
    assert_close(plait.load(model).gradients(feeds), zeros, 0)


@pytest.mark.parametrize("formulas", [NORM, NORM.replace("Sub(x, ReduceMean(x, [-1]))", "Neg(x)")])
def test_the_gradient_of_a_layer_norm_is_found_again(formulas):
    plan = check(*build(formulas, NORM_INPUTS), list(NORM_INPUTS))
    assert plan["NormGradient"] == 1 and not plan["ReduceMean"], plan


@pytest.mark.parametrize(
    "activation",
    ["Gelu(x)", 'Gelu<approximate = "tanh">(x)', "Mul(x, Sigmoid(Mul(x, 1.7)))", "HardSwish(x)"],
)
def test_a_slope_is_one_function(activation):
    model, feeds = build(f"y = {activation}", IMAGE)
    # The reference implementation has Erf in float32 alone.
    check(model, feeds, ["x"], differences=activation != "Gelu(x)")
    plan = plait.InferenceSession(plait.load(model).grad()).get_plan()
    programs = [step["attributes"].get("functions", "").split() for step in plan]
    slopes = [names for names in programs if any(name.endswith("Slope") for name in names)]
    assert len(slopes) == 1 and len(slopes[0]) <= 3, programs


@pytest.mark.parametrize(("shape", "window"), [((8, 24, 16, 16), (3, 3)), ((4, 48, 400), (3,))])
def test_weights_that_sparse_maps_never_use_have_gradients_of_zero(shape, window):
    """Adam would make whole steps of the noise that Winograd's method leaves in its place."""
    pads = f"<pads = {[1] * 2 * len(window)}>"
    model, feeds = build(f"y = Conv{pads}(x, w)", {"x": shape, "w": (shape[1], shape[1], *window)})
    rng = np.random.default_rng(1)
    for name in ("x", "y_grad"):
        feeds[name] = np.float32(rng.standard_normal(shape) * (rng.random(shape) < 0.025))
    saved = plait.load(model).grad(wrt="w").to_bytes()
    got, expected = run_plait(saved, feeds)[1], run_ort(saved, feeds)[1]
    assert_close(got, expected)
    assert 0.1 < np.mean(expected == 0) < 0.9
    # Noise can outlast the test for it only where all the points of a tile cancel.
    assert np.mean(got[expected == 0] != 0) < 0.01


def build_resize(mode, shape, scales):
    kernel = [20, 20] + [1] * (len(shape) - 2)
    sizes = ", ".join(map(str, shape))
    constants = {
        "w": np.random.default_rng(0).standard_normal(kernel).astype(np.float32),
        "scales": np.array(scales, np.float32),
    }
    body = f'c = Conv(x, w) r = Resize<mode = "{mode}">(c, "", scales) y = Conv(r, w)'
    model = parse(f"g (float[{sizes}] x) => (y) {{ {body} }}", 21, constants)
    dims = [size if isinstance(size, int) else 9 for size in shape]
    return model, {"x": np.random.default_rng(1).standard_normal(dims).astype(np.float32)}


@pytest.mark.parametrize(
    ("mode", "shape", "scales"),
    [
        ("nearest", (1, 20, "H", "W"), (1, 1, 2, 2)),
        ("nearest", (1, 20, 12, 16), (1, 1, 0.5, 1.5)),
        ("linear", (1, 20, 9, 8), (1, 1, 2, 3)),
        ("cubic", (1, 20, "H", "W"), (1, 1, 1.5, 0.75)),
        ("linear", (1, 20, "D", 8, "W"), (1, 1, 2, 2, 0.5)),
    ],
)
def test_the_gradient_of_a_resize_stays_channels_last(mode, shape, scales):
    model, feeds = build_resize(mode, shape, scales)
    assert check(model, feeds, ["x"], differences=False)["AxisProduct"] == len(shape) - 2
    plan = plait.InferenceSession(plait.load(model).grad()).get_plan()
    products = [step for step in plan if step["operator"] == "AxisProduct"]
    assert all(step["outputs"][0]["type"].endswith(" 20]") for step in products), products


def test_the_zeros_of_a_banded_matrix_still_pass_nan_on():
    band = {"m": np.repeat(np.eye(6, dtype=np.float32), 2, axis=0)}
    model = parse("g (float[2, 3, 4, 12] x) => (y) { y = MatMul(x, m) }", 21, band)
    assert "AxisProduct" in [step["operator"] for step in plait.InferenceSession(model).get_plan()]
    x = np.random.default_rng(0).standard_normal((2, 3, 4, 12)).astype(np.float32)
    x[1, 2, 3, 4] = np.nan
    assert_close(run_plait(model, {"x": x})[0], x @ band["m"])


def build_layer(op_type, attributes, steps=7, batch=5, size=21):
    gates = {"RNN": 1, "GRU": 3, "LSTM": 4}[op_type] * size
    states = ["h", "c"] if op_type == "LSTM" else ["h"]
    shapes = {
        "x": (steps, batch, 6),
        "w": (2, gates, 6),
        "r": (2, gates, size),
        "b": (2, 2 * gates),
    }
    shapes |= dict.fromkeys(states, (2, batch, size))
    rng = np.random.default_rng(0)
    feeds = {name: rng.normal(0, 0.3, shape).astype(np.float32) for name, shape in shapes.items()}
    inputs = ", ".join(f"float{list(shape)} {name}" for name, shape in shapes.items())
    outputs = ", ".join(["y", *(f"last_{state}" for state in states)])
    settings = f'hidden_size = {size}, direction = "bidirectional"{attributes}'
    node = f"{outputs} = {op_type}<{settings}>(x, w, r, b, lengths, {', '.join(states)})"
    lengths = {"lengths": (np.arange(batch, dtype=np.int32) * 3 + steps) % (steps + 1)}
    return parse(f"g ({inputs}) => ({outputs}) {{ {node} }}", 21, lengths), feeds


LAYERS = [("RNN", ""), ("GRU", ", linear_before_reset = 1"), ("LSTM", "")]


@pytest.mark.parametrize(("op_type", "attributes"), LAYERS)
def test_the_kernels_of_a_recurrent_layer_match_its_saved_gradient(op_type, attributes):
    model, feeds = build_layer(op_type, attributes)
    outputs = run_ort(model, feeds)
    rng = np.random.default_rng(1)
    for declared, output in zip(model.graph.output, outputs, strict=True):
        feeds[f"{declared.name}_grad"] = rng.standard_normal(output.shape).astype(np.float32)
    saved = onnx.load_from_string(plait.load(model).grad().to_bytes())
    # A Scan each way for each direction, and none that computes the steps again.
    assert Counter(node.op_type for node in saved.graph.node)["Scan"] == 4
    expected = run_ort(saved, feeds)
    assert_close(expected[: len(outputs)], outputs)
    assert_close(list(plait.load(model).gradients(feeds).values()), expected[len(outputs) :], 3e-5)


@pytest.mark.parametrize("sizes", [{"S": 0}, {"B": 0}], ids=str)
def test_an_empty_recurrent_layer_has_zero_gradients(sizes):
    inputs = {"x": ("S", "B", 6), "w": (1, 12, 6), "r": (1, 12, 3)}
    model, feeds = build("y = LSTM<hidden_size = 3>(x, w, r)", inputs, **sizes)
    zeros = {f"{name}_grad": np.zeros_like(array) for name, array in feeds.items()}
    assert_close(plait.load(model).gradients(feeds), zeros, 0)


@pytest.mark.parametrize(("op_type", "attributes"), LAYERS)
def test_a_recurrent_gradient_is_the_same_on_any_threads(op_type, attributes):
    model, feeds = build_layer(op_type, attributes, steps=3, batch=200, size=130)
    batch = {"x": feeds.pop("x"), "target": np.ones((3, 2, 200, 130), np.float32)}
    del model.graph.input[1:]
    model.graph.initializer.extend(onnx.numpy_helper.from_array(a, k) for k, a in feeds.items())
    trainers = (
        plait.Trainer(model, batch, loss="mse", target="target", of="y", threads=count)
        for count in (1, 4)
    )
    alone, shared = (trainer.gradients(batch)[0] for trainer in trainers)
    assert alone["r"].any()
    assert_close(shared, alone, 0)
