"""Composite operators keep their identity through differentiation.

Each gradient is taken in three ways: by plait's private operators, by a saved model that plait
recognises again, and by that model in ONNX Runtime. Finite differences of the float64 model, in
the reference implementation, vouch for the last.
"""

from collections import Counter

import numpy as np
import onnx
import plait
import pytest
from onnx import numpy_helper
from support import assert_close, parse, run_ort, run_plait, run_reference
from support.formulas import build

HEADS = {"q": ("B", 4, "S", 20), "k": ("B", 4, "T", 20), "v": ("B", 4, "T", 70)}
MASKS = {"mask": ("B", 1, 1, "T"), "bias": (4, "S", "T"), "keep": ("S", "T"), "rows": ("S", 1)}
SCORES = "MatMul(q, Transpose<perm = [0, 1, 3, 2]>(k))"
PLAIN = f"y = MatMul(Softmax(Mul({SCORES}, 0.25)), v)"


def as_float64(model):
    wide = onnx.ModelProto.FromString(model.SerializeToString())
    for value in [*wide.graph.input, *wide.graph.output]:
        if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT:
            value.type.tensor_type.elem_type = onnx.TensorProto.DOUBLE
    for tensor in wide.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            widened = numpy_helper.to_array(tensor).astype(np.float64)
            tensor.CopyFrom(numpy_helper.from_array(widened, tensor.name))
    return wide


def assert_matches_differences(model, feeds, seed, gradients):
    rng, wide = np.random.default_rng(2), as_float64(model)
    point = {name: a.astype(np.float64) if a.dtype.kind == "f" else a for name, a in feeds.items()}
    for name, gradient in gradients.items():
        step = 1e-6 * rng.standard_normal(gradient.shape)
        ahead, behind = (
            run_reference(wide, point | {name: point[name] + sign * step})[0] for sign in (1, -1)
        )
        error = np.sum((ahead - behind) * seed) / 2 - np.sum(gradient * step)
        assert abs(error) <= 1e-4 * np.linalg.norm(gradient * step) + 1e-14, name


def check(model, feeds, wrt, differences=True):
    """Returns the steps of the saved model's plan."""
    y = run_plait(model, feeds)[0]
    seed = np.random.default_rng(1).standard_normal(y.shape).astype(y.dtype)
    seeded = feeds | {"y_grad": seed}
    saved = onnx.load_from_string(plait.load(model).grad(wrt=wrt).to_bytes())
    assert {node.domain for node in saved.graph.node} == {""}
    expected = run_ort(saved, seeded)
    assert_close(run_plait(saved, seeded), expected, 3e-5)
    assert_close(y, expected[0])
    direct = plait.load(model).gradients(seeded, wrt=wrt)
    assert_close(list(direct.values()), expected[1:], 3e-5)
    if differences:
        assert_matches_differences(model, feeds, seed, dict(zip(wrt, expected[1:], strict=True)))
    return Counter(step["operator"] for step in plait.InferenceSession(saved).get_plan())


@pytest.mark.parametrize("sizes", [{}, {"S": 1}, {"B": 1, "S": 130, "T": 300}], ids=str)
@pytest.mark.parametrize(
    ("formulas", "terms"),
    [
        (PLAIN, []),
        (f"y = MatMul(Softmax(Add(Div({SCORES}, 4), mask)), v)", ["mask"]),
        (f"y = MatMul(Softmax(Add(mask, Add(Div({SCORES}, 4), bias))), v)", ["bias"]),
        (f"y = MatMul(Softmax(Where(keep, Add(Mul({SCORES}, 0.3), bias), -1e9)), v)", ["bias"]),
        (f"y = MatMul(Softmax(Where(keep, -1, Mul({SCORES}, 0.3))), v)", []),
        (f"y = MatMul(Where(Less(rows, 0), 0, Softmax(Mul({SCORES}, 0.3))), v)", []),
        (f"y = MatMul(Softmax({SCORES.replace('(q,', '(Mul(Mul(q, 0.5), 0.4),')}), v)", []),
    ],
)
def test_attention(formulas, terms, sizes):
    plan = check(*build(formulas, HEADS | MASKS, **sizes), ["q", "k", "v", *terms])
    assert plan["Attention"] == plan["AttentionGradient"] == 1, plan
    assert not plan["Softmax"] + plan["MatMul"], plan


def test_attention_with_a_softcap():
    formulas = f"y = MatMul(Softmax(Add(Mul(Tanh(Div({SCORES}, 9)), 3), mask)), v)"
    check(*build(formulas, HEADS | MASKS), ["q", "k", "v", "mask"])


@pytest.mark.parametrize("wrt", ["q", "k", "v", "bias"])
def test_one_gradient_of_attention(wrt):
    formulas = f"y = MatMul(Softmax(Add(Mul({SCORES}, 0.25), bias)), v)"
    plan = check(*build(formulas, HEADS | MASKS), [wrt])
    assert plan["AttentionGradient"] == 1 and not plan["Softmax"], plan


def test_keys_and_values_that_all_heads_share():
    shared = HEADS | {"k": (1, 1, "T", 20), "v": ("B", 1, "T", 70)}
    assert check(*build(PLAIN, shared), ["q", "k", "v"])["AttentionGradient"]


@pytest.mark.parametrize("shut", [-np.inf, np.finfo(np.float32).min])
def test_rows_that_see_few_keys_or_none(shut):
    """The least float leaves uniform weights, which one float for the log-sum-exp would lose."""
    formulas = f"p = Softmax(Add(Div({SCORES}, 4), mask)); y = MatMul(Where(IsNaN(p), 0, p), v)"
    model, feeds = build(formulas, HEADS | {"mask": ("S", "T")}, B=1, S=400, T=300)
    visible = np.arange(300) < np.arange(400)[:, None] - 3
    feeds["mask"] = np.where(visible, feeds["mask"], np.float32(shut))
    assert check(model, feeds, ["q", "k", "v"], differences=False)["AttentionGradient"]


def test_a_discarded_row_of_nan_adds_nothing():
    model, feeds = build(f"y = MatMul(Softmax(Add(Div({SCORES}, 4), rows)), v)", HEADS | MASKS)
    seed = np.ones((2, 4, 29, 70), np.float32)
    seed[:, :, 5] = 0
    expected = plait.load(model).gradients(feeds | {"y_grad": seed}, wrt=list(HEADS))
    feeds["rows"][5] = -np.inf
    feeds["y_grad"] = seed
    assert_close(plait.load(model).gradients(feeds, wrt=list(HEADS)), expected)
    saved = onnx.load_from_string(plait.load(model).grad(wrt=list(HEADS)).to_bytes())
    assert_close(run_ort(saved, feeds)[1:], list(expected.values()), 3e-5)


@pytest.mark.parametrize("sizes", [{"S": 0}, {"T": 0}, {"B": 0}], ids=str)
def test_empty_attention(sizes):
    model, feeds = build(PLAIN, HEADS, **sizes)
    zeros = {f"{name}_grad": np.zeros_like(feeds[name]) for name in HEADS}
    assert_close(plait.load(model).gradients(feeds), zeros, 0)


@pytest.mark.parametrize("heads", [1, 5])
def test_the_gradient_of_attention_is_the_same_on_any_threads(heads):
    model, feeds = build(PLAIN, dict.fromkeys(HEADS, (1, heads, 700, 24)))
    saved = plait.load(model).grad().to_bytes()
    feeds["y_grad"] = feeds["q"]
    assert_close(run_plait(saved, feeds, threads=4), run_plait(saved, feeds), 0)


def test_attention_to_the_second_order():
    model, feeds = build(PLAIN, HEADS, S=3, T=5)
    first = plait.load(model).grad(wrt="q")
    feeds["y_grad"] = np.zeros((2, 4, 3, 70), np.float32)
    feeds["y_grad"][0] = 1
    second = first.grad(of="q_grad", wrt=["k", "y_grad"], suffix="_2")
    seed = np.random.default_rng(0).standard_normal(feeds["q"].shape).astype(np.float32)
    *_, of_k, of_seed = run_plait(second.to_bytes(), feeds | {"q_grad_2": seed})
    alone = onnx.load_from_string(first.to_bytes())
    del alone.graph.output[0]
    assert_matches_differences(alone, feeds, seed, {"k": of_k, "y_grad": of_seed})


NORM = """d = Sub(x, ReduceMean(x, [-1])); v = Add(ReduceMean(Pow(d, 2), [-1]), 0.01)
    y = Add(Mul(Div(d, Sqrt(v)), g), b)"""
NORM_INPUTS = {"x": ("B", "S", 37), "g": (1, 37), "b": (37,)}


@pytest.mark.parametrize("formulas", [NORM, NORM.replace("Sub(x, ReduceMean(x, [-1]))", "Neg(x)")])
def test_a_norm_that_is_spelt_out_is_saved_spelt_out(formulas):
    model, feeds = build(formulas, NORM_INPUTS)
    check(model, feeds, list(NORM_INPUTS))
    assert b"Normalization" not in plait.load(model).grad().to_bytes()


@pytest.mark.parametrize("sin", [("S", 40), ("S", 1), (40,)])
def test_rotary(sin):
    rotated = "Concat<axis = -1>(Neg(Slice(x, [20], [99], [3])), Slice(x, [0], [20], [-1]))"
    inputs = {"x": ("B", 3, "S", 40), "cos": ("S", 40), "sin": sin}
    model, feeds = build(f"y = Add(Mul(x, cos), Mul(sin, {rotated}))", inputs)
    check(model, feeds, list(inputs))
    assert check(model, feeds, ["x"])["Rotary"] == 2


@pytest.mark.parametrize(
    ("formulas", "inputs", "inner", "rest"),
    [
        (f"s = {SCORES}; y = MatMul(Softmax(s), v)", HEADS, "s", "y = MatMul(Softmax(s), v)"),
        (NORM, NORM_INPUTS, "d", NORM.split(";", 1)[1]),
    ],
)
def test_a_value_within_a_composite_has_its_own_gradient(formulas, inputs, inner, rest):
    model, feeds = build(formulas, inputs)
    value = plait.InferenceSession(plait.load(model).expose(inner)).run([inner], feeds)[0]
    cut, _ = build(rest, inputs | {inner: value.shape})
    got = plait.load(model).gradients(feeds, wrt=inner)[f"{inner}_grad"]
    seed = np.ones_like(run_plait(model, feeds)[0])
    assert_matches_differences(cut, feeds | {inner: value}, seed, {inner: got})


def test_a_file_cannot_hold_a_private_operator():
    model = parse("g (float[2] x) => (float[2] y) { y = ai.plait.fused.Watch(x) }")
    with pytest.raises(plait.Error, match="unsupported operator: Watch"):
        plait.InferenceSession(model)
