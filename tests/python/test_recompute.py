"""Under a memory budget a run computes values again, and gives the same bits."""

import numpy as np
import plait
import pytest
from support import assert_close, parse, run_ort

LAYERS, WIDTH, ROWS = 24, 64, 2048
VALUE = ROWS * WIDTH * 4  # The bytes in what a layer gives.
RNG = np.random.default_rng(0)

PLAIN = "p{i} = MatMul(x{i}, w{i}) x{j} = Tanh(p{i})"
BLOCKS = {
    "chain": PLAIN,
    "residual": """n{i} = LayerNormalization(x{i}, scale) p{i} = MatMul(n{i}, w{i})
        g{i} = Gelu(p{i}) q{i} = MatMul(g{i}, w{i}) x{j} = Add(x{i}, q{i})""",
    "views": """r{i} = Reshape(x{i}, heads) t{i} = Transpose<perm = [0, 2, 1]>(r{i})
        f{i} = Flatten(t{i}) a{i}, b{i} = Split<axis = 1, num_outputs = 2>(f{i})
        c{i} = Concat<axis = 1>(b{i}, a{i}) p{i} = MatMul(c{i}, w{i}) x{j} = Sin(p{i})""",
    "dropout": """p{i} = MatMul(x{i}, w{i}) t{i} = Tanh(p{i}) q{i} = MatMul(t{i}, w{i})
        s{i} = Sin(q{i}) x{j} = Dropout<seed = {j}>(s{i}, ratio, training)""",
}
# What the backward pass reads, in values, if nothing is computed again.
SAVED = {"chain": LAYERS, "residual": 4 * LAYERS, "views": 2 * LAYERS, "dropout": 3 * LAYERS}


def network(block, start="x0 = Identity(x)"):
    layers = "\n".join(block.format(i=i, j=i + 1) for i in range(LAYERS))
    rng = np.random.default_rng(1)
    weights = {
        f"w{i}": (rng.standard_normal((WIDTH, WIDTH)) / 8).astype(np.float32) for i in range(LAYERS)
    }
    settings = {
        "scale": np.ones(WIDTH, np.float32),
        "heads": np.array([0, 8, 8]),
        "ratio": np.float32(0.1),
        "training": np.array(True),
    }
    graph = f"""g (float[n, {WIDTH}] x, bool[n] keep) => (float y) {{
        {start} {layers} y = ReduceSumSquare<keepdims = 0>(x{LAYERS})
    }}"""
    return parse(graph, constants=weights | settings)


def batch(rows=ROWS):
    return {"x": RNG.standard_normal((rows, WIDTH)).astype(np.float32), "keep": np.ones(rows, bool)}


def gradient_file(model):
    return plait.load(model).grad(wrt=["w*"]).to_bytes()


def session(source, max_memory=0):
    return plait.InferenceSession(plait.load(source, max_memory=max_memory))


def budget_for(name):
    """Half of the saved values, and room for the model itself and for draws, which are kept."""
    draws = LAYERS * VALUE // 2 if name == "dropout" else 0
    return SAVED[name] * VALUE // 2 + draws + (4 << 20)


@pytest.mark.parametrize("name", BLOCKS)
def test_a_gradient_fits_in_half_of_what_it_saves(name):
    model, feeds = network(BLOCKS[name]), batch()
    expected = plait.load(model).gradients(feeds, wrt=["w*"])
    got = plait.load(model, max_memory=budget_for(name)).gradients(feeds, wrt=["w*"])
    assert_close(got, expected, 0)


@pytest.mark.parametrize("name", ["chain", "dropout"])
def test_a_saved_gradient_fits_at_each_size_and_draws_once(name):
    saved = gradient_file(network(BLOCKS[name]))
    free, capped = session(saved), session(saved, budget_for(name) + (4 << 20))
    for rows in (ROWS // 8, ROWS, 3, ROWS, ROWS - 100):
        feeds = batch(rows)
        assert_close(capped.run(None, feeds), free.run(None, feeds), 0)


def test_recomputed_gradients_are_onnx_runtimes():
    model, feeds = network(BLOCKS["views"]), batch()
    got = plait.load(model, max_memory=budget_for("views")).gradients(feeds, wrt=["w*"])
    assert_close(list(got.values()), run_ort(gradient_file(model), feeds)[1:], 1e-4)


def test_only_the_wanted_outputs_are_recomputed_for():
    saved, feeds = gradient_file(network(PLAIN)), batch()
    free, capped = session(saved), session(saved, budget_for("chain") + (2 << 20))
    for names in (["w0_grad"], ["y"], None, ["w9_grad", "y"]):
        assert_close(capped.run(names, feeds), free.run(names, feeds), 0)


def test_sizes_that_depend_on_data_fit_too():
    model, feeds = network(PLAIN, "x0 = Compress<axis = 0>(x, keep)"), batch()
    expected = plait.load(model).gradients(feeds, wrt=["w*"])
    got = plait.load(model, max_memory=budget_for("chain")).gradients(feeds, wrt=["w*"])
    assert_close(got, expected, 0)


def test_a_branch_reads_values_that_were_made_again():
    branch = """p{i} = MatMul(x{i}, w{i}) t{i} = Tanh(p{i})
        x{j} = If(flag) <then_branch = a () => (float[n, 64] u{i}) {{ u{i} = Neg(t{i}) }},
                         else_branch = b () => (float[n, 64] v{i}) {{ v{i} = Identity(t{i}) }}>"""
    start = "x0 = Identity(x) flag = ReduceMin<keepdims = 0>(keep)"
    model, feeds = network(branch, start), batch()
    expected = plait.load(model).gradients(feeds, wrt=["w*"])
    capped = plait.load(model, max_memory=3 * LAYERS * VALUE // 2 + (4 << 20))
    assert_close(capped.gradients(feeds, wrt=["w*"]), expected, 0)


def test_what_cannot_fit_is_refused_and_the_session_goes_on():
    saved = gradient_file(network(PLAIN))
    capped, small = session(saved, budget_for("chain")), batch(ROWS // 2)
    with pytest.raises(plait.Error, match="memory budget") as failure:
        capped.run(None, batch(8 * ROWS))
    assert failure.value.status == plait.Status.OUT_OF_MEMORY
    assert_close(capped.run(None, small), session(saved).run(None, small), 0)


def test_training_under_a_budget_ends_at_the_same_weights():
    model = network(BLOCKS["residual"])
    batches = [batch(rows) for rows in (ROWS, 100, ROWS - 1)]
    weights = []
    for budget in (0, budget_for("residual")):
        trainer = plait.Trainer(
            plait.load(model, max_memory=budget),
            batches[0],
            loss="mse",
            target="x",
            of=f"x{LAYERS}",
        )
        for each in batches:
            trainer.step(each)
        weights.append({name: np.array(array) for name, array in trainer.weights.items()})
    assert_close(weights[1], weights[0], 0)
