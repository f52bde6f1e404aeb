"""A step applies each gradient as soon as it can, and ends where `gradients` and `apply` do."""

import numpy as np
import plait
import pytest
from support import assert_close, parse

LAYERS, WIDTH = 12, 320  # Over 2**20 weights, from which gradients are applied early.
WEIGHTS = LAYERS * WIDTH * WIDTH * 4
RNG = np.random.default_rng(0)


def network(first="x1 = MatMul(x, w0)", last=f"y = Identity(x{LAYERS})"):
    """Its odd layers read their weights through a view, and the last one reads w1 again."""
    rng = np.random.default_rng(1)
    layers = "\n".join(
        f"""v{i} = {"Transpose" if i % 2 else "Identity"}(w{i}) p{i} = MatMul(x{i}, v{i})
            n{i} = Dropout(p{i}, ratio, training) t{i} = Tanh(n{i})
            x{i + 1} = {f"MatMul(t{i}, w1)" if i == LAYERS - 1 else f"Add(t{i}, x{i})"}"""
        for i in range(1, LAYERS)
    )
    constants = {
        f"w{i}": rng.standard_normal((WIDTH, WIDTH), np.float32) / 32 for i in range(LAYERS)
    }
    constants |= {"ratio": np.float32(0.1), "training": np.array(True)}
    graph = f"g (float[n, {WIDTH}] x) => (float[n, {WIDTH}] y) {{ {first} {layers} {last} }}"
    return parse(graph, constants=constants)


def batch(rows=8):
    return {name: RNG.standard_normal((rows, WIDTH), np.float32) for name in "xt"}


def trainer_for(model, **settings):
    return plait.Trainer(model, batch(), loss="mse", target="t", threads=1, **settings)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """The weights of a file are mapped, and so are outside the budget."""
    path = tmp_path_factory.mktemp("early") / "model.onnx"
    path.write_bytes(network().SerializeToString())
    return path


def halves(path, batches, **settings):
    trainer = trainer_for(path, **settings)
    for each in batches:
        trainer.apply(trainer.gradients(each)[0])
    return trainer.weights


@pytest.mark.parametrize(
    "settings", [{}, {"optimizer": "sgd", "momentum": 0.9}, {"clip_norm": 0.01}], ids=str
)
def test_a_step_is_its_two_halves(path, settings):
    batches = [batch(rows) for rows in (8, 3, 8)]
    trainer = trainer_for(path, **settings)
    for each in batches:
        trainer.step(each)
    assert_close(trainer.weights, halves(path, batches, **settings), 0)


def test_the_gradients_are_never_all_held(path):
    trainer = trainer_for(plait.load(path, max_memory=int(1.9 * WEIGHTS)), optimizer="sgd")
    data = batch()
    with pytest.raises(plait.Error, match="memory budget"):
        trainer.gradients(data)
    first = trainer.step(data).loss
    trainer.fit(data, batch_size=8, epochs=20)
    assert trainer.step(data).loss < first


def test_repeats_read_the_weights_from_before_the_step(path):
    batches = [batch(rows) for rows in (1000, 8, 1024)]
    saved = 3 * LAYERS * 1024 * WIDTH * 4
    trainer = trainer_for(plait.load(path, max_memory=3 * WEIGHTS + saved // 2))
    for each in batches:
        trainer.step(each)
    assert_close(trainer.weights, halves(path, batches), 0)


@pytest.mark.parametrize("rows", [400, 700, 1000, 1400])
def test_running_out_of_memory_changes_nothing(path, rows):
    trainer = trainer_for(plait.load(path, max_memory=3 * WEIGHTS), optimizer="sgd")
    data = [batch(rows)]
    try:
        trainer.step(data[0])
    except plait.Error as error:
        assert error.status == plait.Status.OUT_OF_MEMORY
        data = []
    assert_close(trainer.weights, halves(path, data, optimizer="sgd"), 0)


def test_a_loss_that_is_not_finite_changes_nothing(path):
    trainer, good = trainer_for(path), batch()
    with pytest.raises(plait.Error, match="the loss is infinite") as failure:
        trainer.step(good | {"t": np.full_like(good["t"], 1e30)})
    assert "already" not in str(failure.value)
    trainer.step(good)
    assert_close(trainer.weights, halves(path, [good]), 0)


def test_a_gradient_that_alone_is_not_finite_stops_the_step_there():
    model = network("p0 = MatMul(x, w0) a0 = Abs(p0) x1 = Sqrt(a0)")
    trainer, data = trainer_for(model), batch()
    before = trainer.weights
    data["x"][0] = 0
    with pytest.raises(plait.Error, match=r"'w0' is NaN.*11 of the 12 weights had already"):
        trainer.step(data)
    after = trainer.weights
    assert [name for name in after if np.array_equal(after[name], before[name])] == ["w0"]
    assert all(np.isfinite(weight).all() for weight in after.values())
