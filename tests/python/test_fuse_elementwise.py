"""The fusion of elementwise nodes, and random graphs of the mathematical operators."""

import ml_dtypes
import numpy as np
import onnx
import plait
import pytest
from support import assert_close, assert_same_as_oracles, parse, run_plait
from support.plans import planned_operators

# Each is continuous and keeps numbers small, so that rounding errors do not grow.
UNARY = "Abs Neg Relu Tanh Sigmoid Erf Sin Softplus Softsign Elu LeakyRelu HardSwish Gelu"
BINARY = "Add Sub Mul Min Max Sum Mean"
REDUCTIONS = "ReduceMean ReduceMax ReduceMin ReduceL2 ReduceLogSumExp"
INPUTS = "float[N,3,M] a, float[N,3,M] b, float[M] row, float[3,1] column, bool[N,1,M] mask"


def feeds_for(n, m, seed=0):
    rng = np.random.default_rng(seed)
    shapes = {"a": (n, 3, m), "b": (n, 3, m), "row": (m,), "column": (3, 1)}
    feeds = {name: rng.normal(size=shape).astype("f") for name, shape in shapes.items()}
    return {**feeds, "mask": rng.random((n, 1, m)) < 0.5}


def model_of(body, outputs):
    constants = {"low": np.float32(-1), "high": np.float32(2), "last": np.int64([-1])}
    return parse(f"g ({INPUTS}) => ({outputs}) {{ {body} }}", constants=constants)


def random_graph(rng):
    values, lines = ["row", "column", "high", "a", "b"], []

    def pick():
        return values[-1] if rng.random() < 0.5 else rng.choice(values)

    for i in range(rng.choice([3, 10, 60])):
        choices = [
            f"{rng.choice(UNARY.split())}({pick()})",
            f"{rng.choice(BINARY.split())}({pick()}, {pick()})",
            f"Where(mask, {pick()}, {pick()})",
            f"Clip({pick()}, low, high)",
            f"{rng.choice(REDUCTIONS.split())}(t{i}, last)",
            f"Where(t{i}, {pick()}, {pick()})",
        ]
        kind = rng.choice(len(choices), p=[0.3, 0.35, 0.05, 0.1, 0.1, 0.1])
        if kind == 4:
            lines.append(f"t{i} = Add({pick()}, row)")
        elif kind == 5:
            lines.append(f"c{i} = Less(a, {rng.choice(['b', 'row'])}) t{i} = Xor(c{i}, mask)")
        lines.append(f"v{i} = {choices[kind]}")
        values.append(f"v{i}")
    outputs = [name for name in values[5:-1] if rng.random() < 0.25]
    return model_of(" ".join(lines), ", ".join([values[-1], *outputs]))


def assert_fusion_changes_nothing(model, feeds):
    """The steps are the plain operators' own loops, so even the rounding is the same."""
    plain = run_plait(model, feeds, optimize=False)
    for threads in (1, 2):
        assert_close(run_plait(model, feeds, threads=threads), plain, 0)


@pytest.mark.parametrize("seed", range(80))
def test_random_graphs(seed):
    rng = np.random.default_rng(seed)
    model, feeds = random_graph(rng), feeds_for(rng.choice([1, 20]), rng.choice([1, 7, 300]), seed)
    assert_same_as_oracles(model, feeds, 1e-4)
    assert_close(run_plait(model, feeds, threads=2), run_plait(model, feeds), 0)


BRANCH = "g () => (float[?,?,?] r) { r = Identity(t) }"
PATTERNS = {
    "chain": ("t = Add(a, row) u = Exp(t) y = Mul(u, column)", "y", 1),
    "diamond": ("t = Neg(a) u = Exp(t) v = Abs(t) y = Div(u, v)", "y", 1),
    "several outputs": ("t = Less(a, b) u = Where(t, a, b) y = Sin(u)", "y, t, u", 1),
    "cast": ("t = Less(a, b) u = Cast<to = 1>(t) y = Sub(u, a)", "y", 1),
    "open clip": ('t = Neg(a) y = Clip(t, "", high)', "y", 1),
    "used afterwards": ("t = Neg(a) y = Exp(t) z = ReduceMax(t)", "y, z", 2),
    "used in between": ("t = Neg(a) m = ReduceMax(t) y = Sub(t, m)", "y", 3),
    "used in a branch in between": (
        "c = ReduceMax<keepdims = 0>(mask) t = Neg(a) "
        f"z = If(c) <then_branch = {BRANCH}, else_branch = {BRANCH.replace('Identity', 'Abs')}> "
        "y = Exp(t)",
        "y, z",
        4,
    ),
    "smaller producer": ("t = Exp(row) y = Mul(a, t)", "y", 2),
    "another type": ("t = Cast<to = 6>(a) u = Neg(t) y = Cast<to = 1>(u)", "y", 1),
    "variadic": ("t = Mean(a, b, row) u = Max(t, column, a) y = Sum(u)", "y", 1),
    "float16 rounds": ("t = Cast<to = 10>(a) u = Cast<to = 1>(t) y = Sub(u, a)", "y", 1),
    "unsaturated": ("t = Exp(a) u = Cast<to = 17, saturate = 0>(t) y = Cast<to = 1>(u)", "y", 1),
    "whole exponent": ("t = Neg(a) y = Pow(t, last)", "y", 1),
    "wide exponent": ("n = Cast<to = 7>(b) t = Exp(a) y = Pow(t, n)", "y", 3),
    "strings": ("t = Neg(a) u = Cast<to = 8>(t) y = Equal(u, u)", "y", 3),
}


@pytest.mark.parametrize(("body", "outputs", "steps"), PATTERNS.values(), ids=PATTERNS)
def test_patterns_and_near_misses(body, outputs, steps):
    model = model_of(body, outputs)
    assert planned_operators(model, feeds_for(2, 5)).total() == steps
    for n, m in [(0, 5), (2, 5), (30, 700)]:
        assert_fusion_changes_nothing(model, feeds_for(n, m))


def test_more_inputs_and_steps_than_one_node_takes():
    constants = {f"k{i}": np.float32(i / 64) for i in range(100)}
    body = " ".join(f"v{i + 1} = Max(v{i}, k{i}) " for i in range(100))
    model = parse(f"g (float[N] v0) => (v100) {{ {body} }}", constants=constants)
    assert_fusion_changes_nothing(model, {"v0": np.linspace(-3, 3, 999, dtype="f")})


def typed_model(dtype, body):
    name = onnx.TensorProto.DataType.Name(onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
    inputs = "T[N,M] a, T[N,M] b, T[M] row".replace("T", name.lower())
    return parse(f"g ({inputs}) => (y) {{ {body} }}")


def typed_feeds(dtype, n, m):
    rng = np.random.default_rng(0)
    shapes = {"a": (n, m), "b": (n, m), "row": (m,)}
    return {name: rng.integers(1, 120, shape).astype(dtype) for name, shape in shapes.items()}


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f8"])
@pytest.mark.parametrize("shape", [(2, 5), (70, 300)])
def test_a_chain_of_any_type_is_one_step(dtype, shape):
    """Narrow integers wrap after each step, though some steps compute in 64 bits."""
    model = typed_model(dtype, "t = Mul(a, b) u = Max(t, row) c = Less(u, a) y = Where(c, t, u)")
    feeds = typed_feeds(dtype, *shape)
    t = feeds["a"] * feeds["b"]
    u = np.maximum(t, feeds["row"])
    assert planned_operators(model, feeds) == {"Elementwise": 1}
    assert_close(run_plait(model, feeds), [np.where(u < feeds["a"], t, u)], 0)
    assert_fusion_changes_nothing(model, feeds)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_a_chain_of_halves_is_one_step_and_rounds_once(dtype):
    model = typed_model(dtype, "t = Mul(a, b) u = Add(t, a) v = Sub(u, t) y = Div(v, b)")
    feeds = typed_feeds(dtype, 70, 300)
    assert planned_operators(model, feeds) == {"Elementwise": 1}
    exact = np.float32(feeds["a"]) / np.float32(feeds["b"])
    assert_close(run_plait(model, feeds), [exact.astype(dtype)], 0)


@pytest.mark.parametrize("op", ["Sum", "Mean", "Max"])
def test_one_node_with_more_inputs_than_a_program(op):
    feeds = {f"x{i}": np.float16(np.arange(5) * i % 7) for i in range(20)}
    inputs = ", ".join(f"float16[5] {name}" for name in feeds)
    model = parse(f"g ({inputs}) => (y) {{ y = {op}({', '.join(feeds)}) }}")
    expected = np.float16(getattr(np, op.lower())(np.float32(list(feeds.values())), axis=0))
    for optimize in (False, True):
        assert_close(run_plait(model, feeds, optimize), [expected], 0)


ACTIVATIONS = "Relu LeakyRelu Elu Selu Celu Sigmoid Tanh HardSigmoid HardSwish Softplus Mish Gelu"


@pytest.mark.parametrize("op", [*ACTIVATIONS.split(), 'Gelu<approximate = "tanh">', "Swish"])
def test_an_activation_and_its_gradient_are_a_step_each_at_most(op):
    model = parse(f"g (float[N] x) => (float[N] y) {{ y = {op}(x) }}", 24)
    derived = onnx.load_from_string(plait.load(model.SerializeToString()).grad().to_bytes())
    feeds = {"x": np.float32([1, 2]), "y_grad": np.float32([3, 4])}
    assert planned_operators(derived, feeds).total() <= 2
