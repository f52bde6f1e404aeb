"""Whatever is made from one model holds its packed weights once."""

import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import plait
import pytest
from support.compare import assert_close
from support.graphs import parse
from support.runners import run_ort

WIDTH, LAYERS = 256, 12
WEIGHT_BYTES = LAYERS * WIDTH * WIDTH * 9 * 4
X = np.random.default_rng(0).standard_normal((1, WIDTH, 2, 2), np.float32)


@pytest.fixture(scope="module")
def net(tmp_path_factory):
    """Convolutions with batch norms, and then a gain that is an input with a default."""
    rng = np.random.default_rng(1)
    constants, body = {"gain": np.ones(1, np.float32), "head": np.ones(1, np.float32)}, ""
    for i in range(LAYERS):
        constants[f"w{i}"] = rng.standard_normal((WIDTH, WIDTH, 3, 3), np.float32) / 32
        constants[f"s{i}"] = rng.uniform(0.5, 1.5, WIDTH).astype(np.float32)
        body += f"""c{i} = Conv <pads = [1, 1, 1, 1]> (x{i}, w{i})
                    x{i + 1} = BatchNormalization(c{i}, s{i}, s{i}, s{i}, s{i}) """
    graph = f"""g (float[1, {WIDTH}, 2, 2] x0, float[1] gain) => (float[1, {WIDTH}, 2, 2] y) {{
        {body} gained = Mul(x{LAYERS}, gain) y = Mul(gained, head) }}"""
    path = tmp_path_factory.mktemp("net") / "net.onnx"
    onnx.save(parse(graph, constants=constants), path)
    return path


def with_room_for_one_copy(path):
    return plait.load(path, max_memory=WEIGHT_BYTES * 7 // 4)


def test_sessions_and_their_later_plans_share_one_copy(net):
    model = with_room_for_one_copy(net)
    sessions = [plait.InferenceSession(model) for _ in range(6)]
    (expected,) = run_ort(net, {"x0": X})
    for session in sessions:
        assert_close(session.run(None, {"x0": X})[0], expected, 1e-4)
        doubled = session.run(None, {"x0": X, "gain": np.float32([2])})
        assert_close(doubled[0], 2 * expected, 1e-4)


def test_gradient_models_and_trainers_share_frozen_weights(net):
    model = with_room_for_one_copy(net)
    session = plait.InferenceSession(model)
    gradient = plait.InferenceSession(model.grad(wrt="head"))
    trainer = plait.Trainer(model, {"x0": X, "y": X}, target="y", wrt="head", loss="mse")
    (y,) = session.run(None, {"x0": X})
    (slope,) = gradient.run(["head_grad"], {"x0": X, "y_grad": y})
    assert_close(slope, np.float32([(y * y).sum()]), 1e-4)
    assert trainer.evaluate({"x0": X, "y": X}).loss == pytest.approx(((y - X) ** 2).mean(), 1e-4)


def save_scaling(path, factor, external):
    graph = "g (float[1] x) => (float[1024] y) { y = Mul(x, w) }"
    model = parse(graph, constants={"w": np.full(1024, factor, np.float32)})
    onnx.save(model, path, save_as_external_data=external, location="weights")


def factor_of(session):
    return session.run(None, {"x": np.float32([1])})[0][0]


def test_sessions_of_one_path_share_a_model_while_they_live(net):
    time.sleep(0.02)
    with ThreadPoolExecutor(2) as pool:
        first = plait.InferenceSession(net)
        sessions = list(pool.map(plait.InferenceSession, [str(net)] * 5))
    assert all(session._sess.model is first._sess.model for session in sessions)
    model = weakref.ref(first._sess.model)
    del first, sessions
    assert model() is None


@pytest.mark.parametrize("pause", [0, 0.02])
@pytest.mark.parametrize("external", [False, True])
def test_a_changed_file_is_loaded_again(tmp_path, external, pause):
    path = tmp_path / "model.onnx"
    save_scaling(path, 2, external)
    time.sleep(pause)
    old = plait.InferenceSession(path)
    if external:
        np.full(1024, 3, np.float32).tofile(tmp_path / "weights")
    else:
        save_scaling(path, 3, external)
    assert (factor_of(old), factor_of(plait.InferenceSession(path))) == (2, 3)
