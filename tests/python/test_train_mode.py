"""Models that were exported in training mode."""

import numpy as np
import onnx
import plait
import pytest
from support.compare import assert_close
from support.devices import DEVICE
from support.graphs import parse
from support.runners import run_ort
from support.training import differences, initializers

pytestmark = [pytest.mark.usefixtures("in_scratch_folder"), pytest.mark.filterwarnings("error")]

RNG = np.random.default_rng(0)
DATA = {"x": 5 + 3 * RNG.standard_normal((12, 3, 2)), "t": RNG.standard_normal((12, 3, 2))}
START = {"s": np.array([1, 2, 0.5]), "b": np.array([0, 1, -1.0]), "m": np.zeros(3), "v": np.ones(3)}
MSE = {"loss": "mse", "target": "t"}
NORM = "BatchNormalization<training_mode=1, momentum=0.75, epsilon=0.125>"
DROPPING = f"""n, m2, v2 = {NORM}(x, s, b, m, v)
    share = Constant<value = double {{0.5}}>()
    on = Constant<value = bool {{1}}>()
    y = Dropout(n, share, on)"""


def network(body, opset=21, inputs="", outputs="", **constants):
    text = f"g (double[N,3,2] x{inputs}) => (double[N,3,2] y{outputs}) {{ {body} }}"
    return parse(text, opset, START | constants)


def normalised(x, p, mean, variance):
    standard = (x - mean[:, None]) / np.sqrt(variance[:, None] + 0.125)
    return standard * p["s"][:, None] + p["b"][:, None]


def running(batches):
    """PyTorch's statistics, whose variance is unbiased."""
    mean, variance = START["m"], START["v"]
    for x in batches:
        mean = 0.75 * mean + 0.25 * x.mean((0, 2))
        variance = 0.75 * variance + 0.25 * x.var((0, 2), ddof=1)
    return mean, variance


def statistics(trainer, names="mv"):
    return [initializers(trainer.model())[name] for name in names]


@pytest.mark.parametrize(
    "model",
    [
        network(f"y, m2, v2 = {NORM}(x, s, b, m, v)"),
        network(f"y = {NORM}(x, s, b, m, v)"),
        network(f"y, m2, v2 = {NORM}(x, s, b, m, v)", outputs=", double[3] m2, double[3] v2"),
        network(f"y, m2, v2, m3, v3 = {NORM.replace('training_mode=1,', '')}(x, s, b, m, v)", 13),
    ],
    ids=["usual", "one output", "statistics as outputs", "opset 13"],
)
def test_statistics_follow_the_batches_and_serve_inference(model):
    x = DATA["x"]
    trainer = plait.Trainer(model, DATA, of="y", **MSE)
    batch_loss = np.mean((normalised(x, START, x.mean((0, 2)), x.var((0, 2))) - DATA["t"]) ** 2)
    assert trainer.gradients(DATA)[1].loss == pytest.approx(batch_loss)
    assert_close(statistics(trainer), running([]), 0)

    trainer.fit(DATA, batch_size=3, accumulate=2, shuffle=False)
    trainer.step(DATA)
    expected = running([*np.split(x, 4), x])
    assert_close(statistics(trainer), expected, 1e-12)
    y = normalised(x, trainer.weights, *expected)
    assert trainer.evaluate(DATA).loss == pytest.approx(np.mean((y - DATA["t"]) ** 2))
    trained = onnx.load_from_string(trainer.model().to_bytes())
    onnx.checker.check_model(trained, full_check=True)
    assert trained.graph.output == model.graph.output
    assert_close(run_ort(trained, {"x": x[:1]})[0], y[:1], 1e-9)


def test_the_gradient_passes_through_the_batch_statistics():
    model = network(f"h = Pow(x, k) \n y, m2, v2 = {NORM}(h, s, b, m, v)", k=np.ones((3, 2)))
    data = {"x": np.abs(DATA["x"]), "t": DATA["t"]}

    def formula(p):
        h = data["x"] ** p["k"]
        return np.mean((normalised(h, p, h.mean((0, 2)), h.var((0, 2))) - DATA["t"]) ** 2)

    trainer = plait.Trainer(model, data, wrt=["k", "s", "b"], **MSE)
    assert_close(trainer.gradients(data)[0], differences(formula, trainer.weights), 1e-6)


def test_narrow_statistics_are_kept_in_float32():
    """In float16 each step would round to nothing."""
    text = """g (float16[N,3,2] x) => (y) {
        y = BatchNormalization<training_mode=1, momentum=0.9999>(x, s, b, m, v)
    }"""
    start = {name: np.ones(3, np.float16) for name in START}
    trainer = plait.Trainer(parse(text, constants=start), DATA, **MSE)
    trainer.fit(DATA, epochs=100, batch_size=12)
    expected = 0.99 + 0.01 * DATA["x"].mean((0, 2))
    assert_close(statistics(trainer, "m"), [expected.astype(np.float16)], 2e-3)


def test_a_layer_that_is_called_twice_updates_twice_and_equal_layers_part():
    body = f"p = {NORM}(x, s, b, m, v) \n other = Neg(x) \n q = {NORM}(other, S, b, m, v)"
    for scale in ["s", "s2"]:
        model = network(body.replace("S", scale) + "\n y = Mul(p, q)", s2=START["s"])
        trainer = plait.Trainer(model, DATA, **MSE)
        trainer.step(DATA)
        nodes = onnx.load_from_string(trainer.model().to_bytes()).graph.node
        first, second = (statistics(trainer, nodes[i].input[3:]) for i in (0, 2))
        batches = [DATA["x"], -DATA["x"]]
        assert_close(first, running(batches if scale == "s" else batches[:1]), 1e-12)
        assert_close(second, running(batches if scale == "s" else batches[1:]), 1e-12)


def test_a_step_that_fails_leaves_the_statistics():
    trainer = plait.Trainer(network(DROPPING), DATA, **MSE)
    with pytest.raises(plait.Error, match="NaN"):
        trainer.step(DATA | {"t": DATA["t"] * np.nan})
    trainer.step(DATA)
    assert_close(statistics(trainer), running([DATA["x"]]), 1e-12)


def test_a_device_keeps_the_statistics_of_the_steps_that_succeed():
    text = f"g (float[N,3,2] x) => (y) {{ y = {NORM}(x, s, b, m, v) }}"
    model = parse(text, constants={name: np.float32(start) for name, start in START.items()})
    trainer = plait.Trainer(model, DATA, device=DEVICE, **MSE)
    trainer.fit(DATA, batch_size=3, accumulate=2, shuffle=False)
    with pytest.raises(plait.Error, match="NaN"):
        trainer.step({"x": -DATA["x"], "t": DATA["t"] * np.nan})
    trainer.step(DATA)
    expected = running([*np.split(DATA["x"], 4), DATA["x"]])
    assert_close(statistics(trainer), [np.float32(each) for each in expected], 1e-5)


def test_dropout_is_on_only_in_training():
    trainer = plait.Trainer(network(DROPPING), DATA, lr=0, **MSE)
    assert len({trainer.step(DATA).loss for _ in range(3)}) == 3
    y = normalised(DATA["x"], START, *running([DATA["x"]] * 3))
    assert trainer.evaluate(DATA).loss == pytest.approx(np.mean((y - DATA["t"]) ** 2))
    trained = onnx.load_from_string(trainer.model().to_bytes())
    assert_close(run_ort(trained, {"x": DATA["x"]})[0], y, 1e-9)


def test_dropouts_draw_apart_and_keep_their_share():
    text = """g (float[N,K] x) => (float[N,K] y) <float share = {0.25}, bool on = {1}> {
        h = Mul(x, weight)
        once = Dropout(h, share, on)
        y = Dropout(once, share, on)
    }"""
    data = {"x": np.ones((1, 4000), np.float32)}
    model = parse(text, constants={"weight": data["x"][0]})
    grad = plait.Trainer(model, data, loss="own").gradients(data)[0]["weight"]
    assert np.mean(grad > 0) == pytest.approx(0.75**2, abs=0.03)
    assert grad.max() == pytest.approx(1 / 0.75**2 / 4000)


def test_the_gradient_of_an_image_network_has_the_mask_of_its_loss():
    """The loss is linear in the first weights, so it is their product with its gradient."""
    text = """g (float[N,8,6,6] x) => (y) <float share = {0.5}, bool on = {1}> {
        h = Conv<pads=[1,1,1,1]>(x, first)
        kept = Dropout(h, share, on)
        y = Conv(kept, second)
    }"""
    first, second, x = (RNG.standard_normal((8, 8, k, k), np.float32) for k in (3, 3, 6))
    model = parse(text, constants={"first": first, "second": second})
    grads, metrics = plait.Trainer(model, {"x": x}, loss="own").gradients({"x": x})
    assert np.sum(grads["first"] * first) == pytest.approx(metrics.loss, abs=1e-4)


def test_a_switch_that_is_an_input_stays_one():
    model = network("h = Mul(x, k) \n y = Dropout(h, , on)", inputs=", bool on", k=np.ones((3, 2)))
    data = DATA | {"on": np.array(True)}
    trainer = plait.Trainer(model, data, **MSE)
    assert trainer.evaluate(data).loss == pytest.approx(np.mean((DATA["x"] - DATA["t"]) ** 2))
    assert onnx.load_from_string(trainer.model().to_bytes()).graph.node[1].input[2] == "on"


def test_resuming_is_exact_with_statistics_and_dropout():
    def train(**settings):
        usual = {"epochs": 2, "batch_size": 3, "accumulate": 2, "seed": 1, "lr": 0.1} | MSE
        return initializers(plait.load(network(DROPPING)).train(DATA, **usual | settings))

    whole = train()
    for last in [(1, 1), (1, 2), (2, 1)]:
        train(checkpoint=f"{last}", progress=lambda p, at=last: (p.epoch, p.step) == at)
        assert_close(train(checkpoint=f"{last}", resume=True), whole, 0)
    assert {"statistic/m", "statistic/v"} < initializers("(2, 1)").keys()
    assert not np.allclose(train(shuffle=False)["s"], train(shuffle=False, seed=2)["s"])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (
            "noise = RandomNormalLike(x) \n h = Add(x, noise) \n y = Mul(h, k)",
            "RandomNormalLike.* draws random numbers in evaluation",
        ),
        (
            f"""yes = Constant<value = bool {{1}}>()
            y = If(yes) <then_branch = a () => (double[N,3,2] p) {{ p = {NORM}(x, s, b, m, v) }},
                         else_branch = c () => (double[N,3,2] q) {{ q = Neg(x) }}>""",
            "not updated, since it lies in a subgraph",
        ),
    ],
)
def test_what_cannot_be_switched_is_said(body, words):
    with pytest.warns(UserWarning, match=words):
        trainer = plait.Trainer(network(body, k=np.ones((3, 2))), DATA, **MSE)
    trainer.step(DATA)
    assert trainer.evaluate(DATA).loss == trainer.evaluate(DATA).loss


def test_batches_of_one_value_are_said():
    model = parse(f"g (double[N,3] x) => (y) {{ y = {NORM}(x, s, b, m, v) }}", constants=START)
    with pytest.warns(UserWarning, match="only one value for each channel"):
        plait.load(model).train({key: array[..., 0] for key, array in DATA.items()}, **MSE)
