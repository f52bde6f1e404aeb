"""Memory budgets, and files that change while their models are in use."""

import copy
import os
import pickle
import threading
from pathlib import Path

import numpy as np
import onnx
import plait
import pytest
from support.graphs import parse

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

MIB = 1 << 20


def convolutions():
    text = """g (float[N,16,H,W] x) => (float[N,16,H,W] y) {
        a = Conv<pads = [1,1,1,1]>(x, w)
        b = Relu(a)
        c = Conv<pads = [1,1,1,1]>(b, w)
        y = Add(c, x)
    }"""
    return parse(text, constants={"w": np.full((16, 16, 3, 3), 0.01, np.float32)})


def picture(side):
    return {"x": np.ones((1, 16, side, side), np.float32)}


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


def assert_has_budget(session, mebibytes):
    feeds = {each.name: picture(300)["x"] for each in session.get_inputs()}
    with pytest.raises(plait.Error, match=f"memory budget of {mebibytes}.0 MiB"):
        session.run(None, feeds)


@pytest.mark.parametrize("duplicate", [pickled, copy.copy, copy.deepcopy])
def test_a_budget_survives_pickling_and_copying(duplicate):
    model = plait.load(convolutions(), max_memory=MIB)
    assert_has_budget(plait.InferenceSession(duplicate(duplicate(model))), 1)
    assert_has_budget(duplicate(plait.InferenceSession(model)), 1)


@pytest.mark.parametrize(
    "derive",
    [
        lambda model: model.expose("b"),
        lambda model: model.grad(),
        lambda model: model.simplify(),
        lambda model: model.fix("x:0=batch"),
        lambda model: model.check().annotated(),
        lambda model: model.train(picture(4) | {"y": picture(4)["x"]}, loss="mse", target="y"),
    ],
    ids=["expose", "grad", "simplify", "fix", "annotated", "train"],
)
def test_models_that_are_made_from_one_are_pickled_with_its_budget(derive):
    model = derive(plait.load(convolutions(), max_memory=4 * MIB))
    assert_has_budget(plait.InferenceSession(pickled(model)), 4)


@pytest.mark.parametrize("duplicate", [pickled, copy.copy, copy.deepcopy])
def test_a_trainer_is_not_duplicated(duplicate):
    trainer = plait.Trainer(convolutions(), picture(4), loss="mse", target="x")
    with pytest.raises(TypeError, match="Trainer cannot be pickled or copied"):
        duplicate(trainer)


def test_a_negative_budget_is_refused():
    with pytest.raises(ValueError, match="max_memory"):
        plait.load(convolutions(), max_memory=-1)


def test_earlier_runs_do_not_use_up_the_budget():
    model = plait.load(convolutions(), max_memory=50 * MIB)
    session, other = plait.InferenceSession(model), plait.InferenceSession(model)
    for each, side in [*((session, side) for side in (150, 300, 350, 400, 450)), (other, 450)]:
        assert each.run(None, picture(side))[0][0, 0, 9, 9] == pytest.approx(1 + 1.44**2, rel=1e-4)


# A model whose table stays in the file, while its matrix is packed into memory.
FEEDS = {"i": np.array([1400]), "x": np.ones((1, 1024), np.float32)}


def lookup(version):
    """A model that gives 11 times `version`."""
    text = """g (int64[1] i, float[1,1024] x) => (float[1,1024] y) {
        e = Gather(table, i)
        m = MatMul(x, w)
        y = Add(e, m)
    }"""
    table = np.full((1500, 1024), version, np.float32)
    return parse(text, constants={"table": table, "w": table[:1024] * 10 / 1024})


@pytest.fixture(params=["m.onnx", "m.data"])
def weights(request):
    """Saves m.onnx, and gives the path of the file that holds its weights."""
    is_external = request.param == "m.data"
    onnx.save(lookup(1), "m.onnx", save_as_external_data=is_external, location="m.data")
    os.utime(request.param, (1, 1))  # So that a write shows, however coarse the clock.
    return Path(request.param)


def doubled(path):
    """The bytes of the file with the weights of version 2."""
    content = path.read_bytes()
    for old in (1, 10 / 1024):
        content = content.replace(np.float32(old).tobytes(), np.float32(2 * old).tobytes())
    return content


def overwrite(path):
    path.write_bytes(doubled(path))


def truncate(path):
    os.truncate(path, 1000)


def move_and_overwrite(path):
    overwrite(path.rename("moved"))


def answer(session):
    return session.run(None, FEEDS)[0][0, 0]


@pytest.mark.parametrize("change", [overwrite, truncate, move_and_overwrite])
def test_whatever_needs_changed_weights_names_their_file(weights, change):
    model = plait.load("m.onnx")
    derived = model.expose("e")
    session = plait.InferenceSession(model)
    batch = FEEDS | {"y": FEEDS["x"]}
    trainer = plait.Trainer(model, batch, loss="mse", target="y", wrt="w")
    assert answer(session) == 11
    change(weights)
    for use in [
        lambda: answer(session),
        lambda: plait.InferenceSession(model),
        lambda: plait.InferenceSession(derived),
        lambda: model.gradients(FEEDS),
        lambda: model.save("copy.onnx"),
        lambda: trainer.step(batch),
        lambda: pickle.dumps(model),
        model.to_bytes,
        model.simplify,
        model.check,
        trainer.model,
    ]:
        with pytest.raises(plait.Error, match=f"{weights} was changed while in use"):
            use()


def test_a_file_may_be_replaced_by_renaming(weights):
    model = plait.load("m.onnx")
    session = plait.InferenceSession(model)
    weights.chmod(0o600)
    os.link(weights, "link")
    Path("new").write_bytes(doubled(weights))
    Path("new").replace(weights)
    assert answer(plait.InferenceSession("m.onnx")) == 22
    weights.unlink()
    assert answer(session) == 11
    assert answer(plait.InferenceSession(pickled(model))) == 11


def test_a_file_is_overwritten_during_runs(weights):
    session = plait.InferenceSession("m.onnx")
    writer = threading.Thread(target=overwrite, args=[weights])
    writer.start()
    answers = set()
    with pytest.raises(plait.Error, match=f"{weights} was changed"):  # noqa: PT012
        while writer.is_alive():
            answers.add(answer(session))
        answer(session)
    writer.join()
    assert answers <= {11}


def test_a_model_past_its_budget_is_pickled_as_its_path():
    onnx.save(lookup(1), "m.onnx")
    content = pickle.dumps(plait.load("m.onnx", max_memory=8 * MIB))
    assert len(content) < 1000
    model = pickle.loads(content)
    assert answer(plait.InferenceSession(model)) == 11
    with pytest.raises(plait.Error, match=r"budget of 8\.0 MiB"):
        model.to_bytes()
    plait.load(lookup(2)).save("m.onnx")
    with pytest.raises(plait.Error, match=r"m\.onnx has changed since"):
        pickle.loads(content)
