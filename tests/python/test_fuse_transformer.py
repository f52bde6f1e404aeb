"""The fusions for transformers: each agrees with the plain path, and its near misses stay apart."""

import numpy as np
import pytest
import toys
from support import assert_same_as_plain, parse, run_ort, run_plait, single_node
from support.compare import assert_close
from support.formulas import build
from support.plans import planned_operators


def check(model, feeds, present=(), absent=()):
    assert_same_as_plain(model, feeds, 1e-5)
    plan = planned_operators(model, feeds)
    assert all(plan[op] for op in present) and not any(plan[op] for op in absent), plan
    return plan


TURN = "Transpose<perm = [2, 0, 1]>"
CUBIC = "Mul(0.7978846, Add(x, Mul(Pow(x, 3), 0.044715)))"


@pytest.mark.parametrize(
    ("formula", "operator"),
    [
        ("Mul(Mul(x, Add(Erf(Div(x, 1.4142135)), 1)), 0.5)", "Gelu"),
        ("Mul(Mul(0.5, x), Add(1, Erf(Mul(x, 0.70710678))))", "Gelu"),
        ("Mul(x, Sub(0.5, Mul(-0.5, Erf(Div(x, 1.41421)))))", "Gelu"),
        (f"Mul(Mul(x, 0.5), Add(Tanh({CUBIC}), 1))", "Gelu"),
        ("Mul(x, Sigmoid(Mul(Mul(x, 1.5957691), Add(1, Mul(0.044715, Mul(x, x))))))", "Gelu"),
        ("Mul(x, Sigmoid(x))", "Swish"),
        ("Mul(Sigmoid(Mul(x, 1.702)), x)", "Swish"),
        ("Div(Mul(x, Clip(Add(x, 3), 0, 6)), 6)", "HardSwish"),
        ("Mul(x, HardSigmoid<alpha = 0.3>(x))", "GatedRamp"),
        ("Div(Clip(Add(x, 3), 0, 6), 6)", "HardSigmoid"),
        ("Add(Mul(Clip(x, -2, 2), 0.25), 0.5)", "Ramp"),
        ("Mul(Mul(x, Add(Erf(Div(x, 1.42)), 1)), 0.5)", "Elementwise"),
        ("Mul(Mul(x, Add(Erf(Div(x, 1.4142135)), 1.01)), 0.5)", "Elementwise"),
        ("Mul(Mul(z, Add(Erf(Div(x, 1.4142135)), 1)), 0.5)", "Elementwise"),
        (f"Mul(Mul(x, 0.5), Add(Tanh({CUBIC.replace('3', '2')}), 1))", "Elementwise"),
        ("Mul(x, Sigmoid(Add(x, 1)))", "Elementwise"),
        ("Div(x, Sigmoid(x))", "Elementwise"),
    ],
)
def test_activations(formula, operator):
    plan = check(*build(f"y = {formula}", {"x": ("S", 37), "z": ("S", 37)}))
    assert plan == {operator: 1}


@pytest.mark.parametrize(
    ("formulas", "nodes"),
    [
        ("y = Add(b, MatMul(x, w))", 1),
        ("y = Mish(MatMul(x, w))", 1),
        ("y = Asinh(MatMul(x, w))", 1),
        ("y = Relu(Add(Add(MatMul(x, w), b), r))", 1),
        ("y = Add(Mul(Gelu(Add(MatMul(x, w), b)), b), r)", 1),
        ("y = Mul(Add(MatMul(x, w), 2), 0.125)", 1),
        ("y = Add(Add(MatMul(x, w), b), Neg(r))", 2),
        ("g = MatMul(x, w); y = Mul(Mul(g, Sigmoid(g)), MatMul(x, u))", 2),
        ("y = Add(Tanh(Reshape(Gemm(Flatten<axis = 2>(x), w, b), Shape(r))), r)", 4),
        ("y = Relu(Gemm<transA = 1, transB = 1>(u, Flatten<axis = 2>(x)))", 3),
        (f"y = Add(Mul({TURN}(MatMul(x, w)), Unsqueeze(b, [1, 2])), {TURN}(r))", 2),
        # Near misses: the order is wrong, a term is a column, or the product is needed as it is.
        ("y = Relu(Mul(MatMul(x, w), r))", 2),
        ("y = Add(MatMul(x, w), column)", 2),
        (f"y = Mul({TURN}(MatMul(x, w)), {TURN}(column))", 4),
        ("y0 = MatMul(x, w); y1 = Add(y0, b)", 2),
        ("p = MatMul(x, w); y = Add(p, p)", 2),
        ("y = Relu(Gemm<alpha = 2.0>(Flatten<axis = 2>(x), w, b))", 3),
    ],
)
def test_linear_layers(formulas, nodes):
    inputs = {"x": ("B", "S", 300), "r": ("B", "S", 70), "column": ("B", "S", 1)}
    plan = check(*build(formulas, inputs, {"w": (300, 70), "u": (300, 70), "b": (70,)}))
    assert plan.total() <= nodes if "Linear" in plan else plan.total() == nodes, plan


CENTRE = "d = Sub(x, ReduceMean(x, [-1]))"
VARIANCE = "v = Add(ReduceMean(Pow(d, 2), [-1]), 0.01)"


@pytest.mark.parametrize(
    ("formulas", "plan"),
    [
        (f"{CENTRE}; {VARIANCE}; y = Add(Mul(Div(d, Sqrt(v)), g), b)", "LayerNormalization"),
        (f"{CENTRE}; {VARIANCE}; y = Mul(Pow(v, -0.5), d)", "LayerNormalization"),
        (f"d = Identity(x); {VARIANCE}; y = Mul(g, Mul(d, Div(1, Sqrt(v))))", "RMSNormalization"),
        (
            "y = Mul(x, Reciprocal(Sqrt(Add(0.01, ReduceMean(Mul(x, x), [2, 1])))))",
            "RMSNormalization",
        ),
        (f"{CENTRE}; {VARIANCE}; y = Div(x, Sqrt(v))", None),
        (f"{CENTRE}; {VARIANCE.replace('2', '4')}; y = Div(d, Sqrt(v))", None),
        (f"{CENTRE}; {VARIANCE.replace('-1', '1')}; y = Div(d, Sqrt(v))", None),
        (f"{CENTRE}; y = Div(d, Add(Sqrt(ReduceMean(Pow(d, 2), [-1])), 0.01))", None),
    ],
)
def test_layer_norms(formulas, plan):
    got = check(*build(formulas, {"x": ("B", "S", 37)}, {"g": (37,), "b": (37,)}))
    assert got == {plan: 1} if plan else not any("Normalization" in op for op in got), got


def test_a_mean_over_other_axes_is_not_part_of_the_norm():
    formulas = f"{CENTRE.replace('-1', '1')}; {VARIANCE}; y = Div(d, Sqrt(v))"
    check(*build(formulas, {"x": ("B", "S", 37)}), ["RMSNormalization", "ReduceMean"])


@pytest.mark.parametrize(
    ("turned", "fuses"),
    [
        ("Neg(Slice(x, [20], [99], [3])), Slice(x, [0], [20], [-1])", True),
        ("Neg(Slice(x, [0], [20], [3])), Slice(x, [20], [99], [3])", False),
        ("Slice(x, [20], [99], [3]), Neg(Slice(x, [0], [20], [3]))", False),
        ("Neg(Slice(x, [1], [99], [3], [2])), Slice(x, [0], [99], [3], [2])", False),
    ],
)
def test_rotary(turned, fuses):
    formulas = f"""x = Transpose<perm = [0, 2, 1, 3]>(z)
        y = Add(Mul(x, cos), Mul(sin, Concat<axis = -1>({turned})))"""
    plan = check(*build(formulas, {"z": ("B", "S", 3, 40), "cos": ("S", 40), "sin": ("S", 1)}))
    assert ("Rotary" in plan) == fuses


HEADS = {"q": ("B", 4, "S", 20), "k": ("B", 4, "T", 20), "v": ("B", 4, "T", 70)}
MASKS = {"mask": ("B", 1, 1, "T"), "bias": (4, "S", "T"), "keep": ("S", "T"), "rows": ("S", 1)}
SCORES = "MatMul(q, Transpose<perm = [0, 1, 3, 2]>(k))"
GUARDED = "y = MatMul(Where(IsNaN(p), 0, p), v)"


@pytest.mark.parametrize("sizes", [{}, {"S": 1}, {"S": 130, "T": 1}, {"T": 0}], ids=str)
@pytest.mark.parametrize(
    "formulas",
    [
        f"y = MatMul(Softmax(Add(Div({SCORES}, 4), mask)), v)",
        f"y = MatMul(Softmax(Add(mask, Add({SCORES}, bias))), v)",
        f"y = MatMul(Softmax(Add(Where(keep, Mul({SCORES}, 0.3), -1e9), rows)), v)",
        f"y = MatMul(Softmax(Where(keep, -inf, Mul(Tanh(Div({SCORES}, 9)), 3))), v)",
        "y = MatMul(Softmax(MatMul(Mul(q, 0.5), Mul(Transpose<perm = [0, 1, 3, 2]>(k), -0.4))), v)",
        f"p = Softmax(Add({SCORES}, Where(Less(rows, 0), 0, -inf))); {GUARDED}",
    ],
)
def test_attention(formulas, sizes):
    check(*build(formulas, HEADS | MASKS, **sizes), ["Attention"], ["Softmax", "MatMul", "Mul"])


@pytest.mark.parametrize(
    "formulas",
    [
        f"y = MatMul(Softmax<axis = 2>({SCORES}), v)",
        f"y = MatMul(Softmax(Mul(Add({SCORES}, mask), 0.5)), v)",
        f"y = MatMul(Softmax(Mul({SCORES}, bias)), v)",
        f"y0 = Softmax({SCORES}); y1 = MatMul(y0, v)",
        f"p = Softmax({SCORES}); {GUARDED.replace('0', '1')}",
    ],
)
def test_near_misses_of_attention(formulas):
    check(*build(formulas, HEADS | MASKS), ["Softmax"], ["Attention"])


@pytest.mark.parametrize("factor", [(4, 1, 1), ("B", 1, "S", 1), (1,)])
def test_attention_with_a_learnt_temperature(factor):
    formulas = f"y = MatMul(Softmax(Add(Mul(factor, {SCORES}), bias)), v)"
    check(*build(formulas, HEADS | MASKS | {"factor": factor}), ["Attention"], ["Softmax"])


@pytest.mark.parametrize(
    ("split", "mask", "fused"),
    [
        ([-1, 4, 3, 9, 9], (1, 4, 1, 9, 9), True),
        ([-1, 4, 3, 9, 9], (4, 3, 1, 9), True),
        ([-1, 4, 3, 9, 9], (1, 1, 1, 9, 9), True),
        # Near misses: a mask for each sample, and a split that takes in the heads.
        ([-1, 4, 3, 9, 9], (2, 1, 1, 9, 9), False),
        ([-1, 3, 4, 9, 9], (1, 3, 1, 9, 9), False),
    ],
)
def test_attention_in_shifted_windows(split, mask, fused):
    masked = f"Reshape(Add(Reshape(Add({SCORES}, bias), {split}), mask), [-1, 3, 9, 9])"
    inputs = dict.fromkeys("qkv", (8, 3, 9, 5)) | {"bias": (3, 9, 9), "mask": mask}
    plan = check(*build(f"y = MatMul(Softmax({masked}), v)", inputs))
    assert (plan["Attention"], plan["Softmax"]) == (fused, not fused)


def test_attention_reads_the_parts_of_one_tensor_in_place():
    parts = "; ".join(f"{x} = Gather(all, Squeeze([{i}]))" for i, x in enumerate("qkv"))
    formulas = f"{parts}; y = MatMul(Softmax({SCORES}), v)"
    check(*build(formulas, {"all": (3, "B", 4, "S", 20)}), ["Attention"], ["Gather"])


@pytest.mark.parametrize("shut", [-np.inf, np.finfo(np.float32).min, -1e4])
def test_attention_with_masks_that_end_early(shut):
    formulas = f"p = Softmax(Add({SCORES}, mask)); {GUARDED}"
    model, feeds = build(formulas, HEADS | {"mask": ("B", 1, "S", "T")}, S=130)
    visible = np.arange(70) < np.arange(130)[:, None] - 3
    feeds["mask"] = np.where(visible, feeds["mask"], np.float32(shut))
    feeds["mask"][1, 0, 20, -1] = np.nan
    # Adding -1e4 rounds the scores of a row that sees no key.
    assert_same_as_plain(model, feeds, 1e-3 if shut == -1e4 else 1e-5)


def test_the_attention_of_every_exported_transformer_is_fused():
    for name in ("bert", "gpt2", "llama", "t5", "bart", "vit", "whisper", "transformer", "swin"):
        for exporter in ("dynamo", "script"):
            export = toys.get(f"{name}.{exporter}")
            plan = planned_operators(export.path, export.make_inputs())
            assert plan["Attention"] and not plan["Softmax"] + plan["Erf"] + plan["Sqrt"], name
            assert bool(plan["Rotary"]) == (name == "llama")


@pytest.mark.parametrize("queries", [1, 29])
@pytest.mark.parametrize(("axis", "grouped"), [(2, True), (1, False)])
def test_repeated_heads_are_never_expanded(queries, axis, grouped):
    def repeated(x):
        copies = [1, 1, 1, 1, 1]
        copies[axis] = 3
        return f"Reshape(Expand(Unsqueeze({x}, [{axis}]), {copies}), [2, 6, 70, 20])"

    formulas = f"k = {repeated('few')}; y = MatMul(Softmax(Add({SCORES}, bias)), {repeated('v')})"
    inputs = {"q": (2, 6, "S", 20), "few": (2, 2, 70, 20), "v": (2, 2, 70, 20)}
    plan = check(*build(formulas, inputs | {"bias": (6, "S", 70)}, S=queries), ["Attention"])
    assert ("Expand" not in plan) == grouped


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("queries", [1, 150])
def test_the_attention_operator_builds_no_causal_mask(queries, symbolic):
    rng = np.random.default_rng(0)
    shapes = [(2, 4, queries, 8), *[(2, 2, queries, 8)] * 2, None, *[(2, 2, 5, 8)] * 2]
    inputs = [shape and rng.standard_normal(shape).astype(np.float32) for shape in shapes]
    model, feeds = single_node("Attention", inputs, outputs=3, opset=23, is_causal=1)
    for declared in model.graph.input[: 3 * symbolic]:
        declared.type.tensor_type.shape.dim[2].dim_param = "S"
    assert_close(run_plait(model, feeds), run_ort(model, feeds))
    check(model, feeds, ["Attention"], ["Softmax", "Less", "Expand"])


def test_a_mask_that_each_layer_spells_out_is_computed_once():
    """Exporters give each layer constants of its own."""
    values = [("open", 0), ("shut", -9)]
    constants = {f"{name}{i}": np.float32([value]) for name, value in values for i in (0, 1)}
    model = parse(
        """g (bool[n, n] keep, float[n, n] x) => (y) {
            mask0 = Where(keep, open0, shut0) first = MatMul(x, mask0)
            mask1 = Where(keep, open1, shut1) y = MatMul(first, mask1)
        }""",
        constants=constants,
    )
    feeds = {"keep": np.tri(3, dtype=bool), "x": np.float32(np.arange(9).reshape(3, 3))}
    assert check(model, feeds)["Where"] == 1
