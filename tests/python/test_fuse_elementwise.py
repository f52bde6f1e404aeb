"""The fusion of elementwise nodes, and random graphs of the mathematical operators."""

import numpy as np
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
    "another type": ("t = Cast<to = 6>(a) u = Neg(t) y = Cast<to = 1>(u)", "y", 3),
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
