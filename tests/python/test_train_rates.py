"""Learning rates over time and by weight, and stopping early."""

import numpy as np
import onnx
import plait
import pytest
from onnx import numpy_helper
from support.command import run_command
from support.compare import assert_close
from support.devices import DEVICE
from support.graphs import parse
from support.training import initializers

pytestmark = [pytest.mark.usefixtures("in_scratch_folder"), pytest.mark.filterwarnings("error")]

# Every gradient is 1, so SGD lowers each weight by the sum of its rates.
SUM = parse(
    "g (double[N] x) => (y) { y = Sum(x, body_weight, head_weight, head_bias) }",
    constants=dict.fromkeys(["body_weight", "head_weight", "head_bias"], np.zeros(1)),
)
ZEROS = {"x": np.zeros(4)}
SGD = {"loss": "own", "optimizer": "sgd", "lr": 0.5}
PACES = {
    (None, 4): [0, 0.25, 0.5, 0.75, 1, 1, 1, 1],
    ("linear", 0): [1, 0.875, 0.75, 0.625, 0.5, 0.375, 0.25, 0.125],
    ("linear", 4): [0, 0.25, 0.5, 0.75, 1, 0.75, 0.5, 0.25],
    ("cosine", 2): [0, 0.5, 1, 0.5 + 3**0.5 / 4, 0.75, 0.5, 0.25, 0.5 - 3**0.5 / 4],
}


def falls(trainer):
    return [-weight[0] for weight in trainer.weights.values()]


@pytest.mark.parametrize(("schedule", "warmup"), PACES)
@pytest.mark.parametrize("where", ["fit", "trainer", "steps"])
def test_schedules(where, schedule, warmup):
    settings, seen = {"schedule": schedule, "warmup": warmup}, []
    total = {"total_steps": 8} if where == "steps" and schedule else {}
    trainer = plait.Trainer(SUM, ZEROS, **SGD, **({} if where == "fit" else settings), **total)

    def note(*_):
        seen.append((trainer.last_lr, falls(trainer)[0]))

    if where == "steps":
        for _ in range(8):
            note(trainer.step(ZEROS))
    else:
        trainer.fit(ZEROS, epochs=2, progress=note, **(settings if where == "fit" else {}))
    rates = 0.5 * np.array(PACES[schedule, warmup])
    np.testing.assert_allclose(seen, np.transpose([rates, rates.cumsum()]), atol=1e-12)
    assert trainer.lr == 0.5


def test_rates_by_glob_follow_the_rate_that_is_set():
    trainer = plait.Trainer(SUM, ZEROS, lr_for={"head*": 2, "*bias": 0}, **SGD)
    trainer.step(ZEROS)
    assert falls(trainer) == [0.5, 2, 0]
    trainer.fit(ZEROS, batch_size=2, progress=lambda _: setattr(trainer, "lr", trainer.lr / 2))
    assert (falls(trainer), trainer.lr) == ([1.25, 5, 0], 0.125)
    trainer.lr = 0
    trainer.step(ZEROS)
    assert falls(trainer) == [1.25, 5, 0]
    with pytest.raises(plait.Error, match="learning rate cannot be -1"):
        trainer.lr = -1
    with pytest.raises(AttributeError):
        trainer.learning_rate = 1


def test_the_command_takes_rates_and_schedules():
    onnx.save(SUM, "m.onnx")
    np.savez("data.npz", **ZEROS)
    words = "--loss own --optimizer sgd --lr 0.5 --lr-for head_w*=2 --schedule linear --warmup 4"
    run_command("train", "m.onnx", "data.npz", *words.split(), "--epochs", 2, "-o", "out.onnx")
    assert [-weight[0] for weight in initializers("out.onnx").values()] == [2, 8, 2]


# Training pulls the weight from 0 to 1, past the 0.55 that the held-out samples want.
LINE = parse("g (double[N] x) => (y) { y = Mul(x, weight) }", constants={"weight": np.zeros(1)})
APART = {"x": np.ones(6), "t": np.array([1, 1, 1, 1, 0.55, 0.55])}
EARLY = {"loss": "mse", "target": "t", "optimizer": "sgd", "lr": 0.05}
EARLY |= {"epochs": 50, "batch_size": 2, "shuffle": False, "validation": 1 / 3, "patience": 2}


def stop_early(**settings):
    """The weight, and the last epoch that ran."""
    reports, stop = [], settings.pop("stop", None)

    def note(state):
        reports.append(state.epoch)
        return (state.epoch, state.step) == stop

    trained = plait.load(LINE).train(APART, progress=note, **EARLY | settings)
    return initializers(trained)["weight"][0], reports[-1] if reports else None


@pytest.mark.parametrize(
    ("settings", "best", "last"), [({}, 4, 6), ({"epochs": 5}, 4, 5), ({"min_delta": 0.01}, 3, 5)]
)
def test_stopping_early_keeps_the_best_epoch(settings, best, last):
    assert stop_early(**settings) == (pytest.approx(1 - 0.81**best), last)


def test_a_device_goes_back_to_the_best_epoch():
    line = parse("g (float[N] x) => (y) { y = Mul(x, w) }", constants={"w": np.zeros(1, "f")})
    trainer = plait.Trainer(
        line, APART, loss="mse", target="t", optimizer="sgd", lr=0.05, device=DEVICE
    )
    trainer.fit(APART, epochs=50, batch_size=2, shuffle=False, validation=1 / 3, patience=2)
    assert trainer.weights["w"] == pytest.approx(1 - 0.81**4)
    assert trainer.evaluate({"x": np.ones(2), "t": np.ones(2)}).loss == pytest.approx(0.81**8, 1e-5)


def test_resuming_is_exact_with_a_schedule_and_patience():
    settings = {"schedule": "cosine", "warmup": 3}
    whole, last = stop_early(**settings)
    for stop in [(1, 1), (last - 2, 2), (last - 1, 1), (last, 1)]:
        stop_early(checkpoint=f"{stop}", stop=stop, **settings)
        assert stop_early(checkpoint=f"{stop}", resume=True, **settings) == (whole, last)
        assert stop_early(checkpoint=f"{stop}", resume=True, **settings) == (whole, None)


def test_patience_may_change_on_resuming():
    stop_early(checkpoint="state", epochs=4, patience=None)
    assert stop_early(checkpoint="state", resume=True) == (pytest.approx(1 - 0.81**4), 6)
    unhurried = stop_early(checkpoint="state", resume=True, epochs=8, patience=None)
    assert unhurried == (pytest.approx(1 - 0.81**8), 8)


def test_the_command_says_that_it_stopped_early():
    onnx.save(LINE, "m.onnx")
    np.savez("data.npz", **APART)
    words = """m.onnx data.npz --loss mse --target t --optimizer sgd --lr 0.05 --epochs 50
        --batch-size 2 --no-shuffle --patience 2 -o out.onnx"""
    done = run_command("train", *words.split(), "--validation", 0.33)
    assert "stopped early, and kept epoch 4" in done.stderr
    assert initializers("out.onnx")["weight"] == pytest.approx(1 - 0.81**4)
    assert "needs --validation" in run_command("train", *words.split(), status=2).stderr


def test_a_checkpoint_of_version_1_resumes_within_an_epoch():
    """It sums the loss over samples, where later ones sum over targets."""
    data = {"x": np.ones((6, 2)), "t": np.arange(12.0).reshape(6, 2)}
    model = parse("g (double[N,2] x) => (y) { y = Mul(x, w) }", constants={"w": np.array([1, 2.0])})

    def train(stop=None, **settings):
        reports = []
        trained = plait.load(model).train(
            *(data,),
            **{"loss": "mse", "target": "t", "batch_size": 2} | settings,
            progress=lambda state: reports.append(state.training) or state.step == stop,
        )
        return initializers(trained), reports[-1].loss

    _, loss_so_far = train(2, checkpoint="state")
    old = onnx.load("state")
    assert old.model_version == 2
    old.model_version = 1
    sums = numpy_helper.from_array(np.array([4 * loss_so_far, np.nan]), "sums")
    old.graph.initializer[1].CopyFrom(sums)
    onnx.save(old, "state")
    assert_close(train(checkpoint="state", resume=True), train(), 1e-14)
    with pytest.raises(plait.Error, match="other settings"):
        train(checkpoint="state", resume=True, loss=plait.Loss("mse", "t", weight=2), target=None)
    old.model_version = 3
    onnx.save(old, "state")
    with pytest.raises(plait.Error, match="version 3, and plait reads versions 1 to 2"):
        train(checkpoint="state", resume=True)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"betas": (0.5, 0.9)}, "no effect on SGD"),
        ({"total_steps": 5}, "no effect without a schedule"),
        ({"total_steps": 3, "schedule": "linear"}, "the schedule has ended"),
        ({"checkpoint_steps": 5}, "no effect without a checkpoint"),
        ({"min_delta": 1}, "no effect without patience"),
        ({"seed": 1, "shuffle": False}, "the seed has no effect"),
        ({"warmup": 4}, "never reached: the warm-up takes 4 steps, and there are 4"),
    ],
)
def test_a_setting_without_effect_is_said(settings, words):
    with pytest.warns(UserWarning, match=words):
        plait.load(SUM).train(ZEROS, **SGD, **settings)


def test_an_array_that_is_ignored_is_said_once():
    trainer = plait.Trainer(SUM, ZEROS | {"first": ZEROS["x"]}, **SGD)
    with pytest.warns(UserWarning, match="'second' is ignored"):
        trainer.step(ZEROS | {"second": ZEROS["x"]})
    trainer.step(ZEROS | {"second": ZEROS["x"]})
    assert [warning.split()[2] for warning in trainer.warnings] == ["'first'", "'second'"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"lr_for": {"tail*": 1}}, "no trained weight matches 'tail"),
        ({"lr_for": {"head*": -1}}, "cannot be -1"),
        ({"schedule": "step"}, "must be one of"),
        ({"warmup": -1}, "cannot be negative"),
        ({"patience": 1}, "needs samples that are held out"),
    ],
)
def test_settings_that_make_no_sense_are_refused(settings, words):
    with pytest.raises((plait.Error, ValueError), match=words):
        plait.load(SUM).train(ZEROS, **SGD, **settings)


def test_single_steps_need_the_length_of_their_schedule():
    with pytest.raises(plait.Error, match="needs the total of steps"):
        plait.Trainer(SUM, ZEROS, schedule="cosine", **SGD).step(ZEROS)
