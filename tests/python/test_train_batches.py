"""Training on iterables of batches."""

import itertools
import threading

import numpy as np
import plait
import pytest
from support.tagger import SGD, descend, loss_of, sequences, tagger
from support.training import initializers

pytestmark = [pytest.mark.usefixtures("in_scratch_folder"), pytest.mark.filterwarnings("error")]

BATCHES = [sequences(1 + i % 3, 2 + i, i) for i in range(5)]
IN_TWOS = [BATCHES[:2], BATCHES[2:4], BATCHES[4:]]


class Loader:
    """It can start again, and has no length."""

    def __iter__(self):
        yield from BATCHES


def trained(data, **settings):
    return initializers(tagger().train(data, **SGD, **settings))["w"]


def refilling(epoch):
    x, t = np.empty(1000), np.empty(1000, int)
    for batch in BATCHES:
        views = [room[: a.size].reshape(a.shape) for room, a in ((x, batch["x"]), (t, batch["t"]))]
        views[0][...], views[1][...] = batch["x"], batch["t"]
        yield views


@pytest.mark.parametrize(
    "data",
    [
        BATCHES,
        [(batch["x"], batch["t"].tolist()) for batch in BATCHES],
        Loader(),
        refilling,
        plait.Batches(refilling, prefetch=False),
    ],
)
def test_batches_of_any_shape_make_one_step(data):
    seen = []
    found = trained(data, epochs=2, accumulate=2, validation=Loader(), progress=seen.append)
    np.testing.assert_allclose(found, descend(2 * IN_TWOS), 1e-12)
    assert [(s.epoch, s.step) for s in seen] == [*itertools.product((1, 2), (1, 2, 3))]
    assert [s.steps for s in seen[:3]] == ([3, 3, 3] if isinstance(data, list) else [0, 0, 3])
    assert seen[-1].validation.loss == pytest.approx(loss_of(found, BATCHES), 1e-12)


def test_a_generator_loses_no_batch_to_the_example():
    expected = descend([[batch] for batch in BATCHES])
    np.testing.assert_allclose(trained(iter(BATCHES)), expected, 1e-12)
    with pytest.raises(TypeError, match="would lose the batch"):
        plait.Trainer(tagger(), iter(BATCHES), **SGD)
    batches = plait.Batches(iter(BATCHES))
    trainer = plait.Trainer(tagger(), batches, **SGD)
    trainer.fit(batches)
    np.testing.assert_allclose(trainer.weights["w"], expected, 1e-12)
    with pytest.raises(plait.Error, match="epoch 1, step 1: there are no batches"):
        trainer.fit(batches)


def test_a_list_can_be_shuffled_and_held_out():
    kept, held_out = np.split(plait.Trainer.order(5, 3, 0), [3])
    steps = [[BATCHES[i]] for epoch in (1, 2) for i in kept[plait.Trainer.order(3, 3, epoch)]]
    seen = []
    found = trained(BATCHES, epochs=2, shuffle=True, seed=3, validation=0.4, progress=seen.append)
    np.testing.assert_allclose(found, descend(steps), 1e-12)
    expected = loss_of(found, [BATCHES[i] for i in held_out])
    assert seen[-1].validation.loss == pytest.approx(expected, 1e-12)


def test_schedules_count_steps_across_epochs():
    settings = {"epochs": 2, "accumulate": 2, "warmup": 2}
    expected = descend(2 * IN_TWOS, [0, 0.5, 1, 0.75, 0.5, 0.25])
    for data, more in [(plait.Batches(Loader(), count=5), {}), (Loader(), {"total_steps": 6})]:
        found = trained(data, schedule="linear", **settings, **more)
        np.testing.assert_allclose(found, expected, 1e-12)
    expected = descend(2 * IN_TWOS, [0, 0.25, 0.5, 0.75, 1, 1])
    np.testing.assert_allclose(trained(Loader(), **settings | {"warmup": 4}), expected, 1e-12)
    with pytest.warns(UserWarning, match="the schedule counts on 9 steps"):
        trained(plait.Batches(Loader(), count=9), schedule="cosine")


def test_early_stopping_keeps_the_best_epoch():
    held_out, seen = [sequences(9, 9, 99)], []
    found = trained(Loader(), epochs=30, validation=held_out, patience=2, progress=seen.append)
    losses = [state.validation.loss for state in seen if state.validation]
    assert len(losses) == np.argmin(losses) + 3 < 30
    assert loss_of(found, held_out) == pytest.approx(min(losses), 1e-12)


@pytest.mark.parametrize(
    ("data", "settings", "words"),
    [
        (iter(BATCHES), {"epochs": 2}, "spent after one epoch"),
        (BATCHES, {"epochs": 2, "validation": iter(BATCHES)}, "spent after one epoch"),
        (Loader(), {"shuffle": True}, "only a list of batches can be shuffled"),
        (Loader(), {"validation": 0.5}, "give the validation data of its own"),
        (Loader(), {"schedule": "cosine"}, "a schedule needs the count of the batches"),
        (BATCHES, {"batch_size": 2}, "they take no batch size"),
        (BATCHES, {"resize": 2}, "resize is for the path of a folder"),
        ([], {}, "there are no batches"),
        (7, {}, "arrays by name, paths or batches, not int"),
        ([BATCHES[0]["x"]], {}, "a tuple with one for each of x, t"),
        ([*BATCHES, {"x": BATCHES[0]["x"]}], {}, "step 6: the data has no array for the target"),
    ],
)
def test_what_cannot_work_is_refused(data, settings, words):
    with pytest.raises((plait.Error, TypeError, ValueError), match=words):
        trained(data, **settings)


RESUMING = {"epochs": 2, "momentum": 0.9, "warmup": 7, "checkpoint": "state", "resume": True}


@pytest.mark.parametrize(
    "make", [lambda: BATCHES, lambda: plait.Batches(Loader(), repeatable=True)]
)
def test_resuming_at_every_step_is_exact(make):
    for _ in range(10):
        found = trained(make(), progress=lambda state: True, **RESUMING)
    assert np.array_equal(found, trained(BATCHES, **RESUMING | {"checkpoint": "other"}))


def test_resuming_says_when_it_may_not_be_exact():
    def resume(data):
        trained(data, progress=lambda state: True, **RESUMING)

    resume(Loader())
    with pytest.warns(UserWarning, match="their source does not promise"):
        resume(Loader())
    with pytest.raises(plait.Error, match="a run with other batches"):
        resume(plait.Batches(lambda epoch: BATCHES[::-1], repeatable=True))
    with pytest.warns(UserWarning) as caught:
        resume(lambda epoch: BATCHES[::-1])
    assert "epoch 1 starts with other batches than before" in str(caught[-1].message)


@pytest.mark.parametrize("good", [3, 5])
def test_an_exception_in_the_source_leaves_a_checkpoint(good):
    def failing(epoch):
        yield from BATCHES[:good]
        raise ConnectionError("gone")

    with pytest.raises(ConnectionError, match="gone"):
        trained(failing, **RESUMING)
    assert initializers("state")["counters"][1] == good
    found = trained(plait.Batches(Loader(), repeatable=True), **RESUMING)
    assert np.array_equal(found, trained(BATCHES, **RESUMING | {"checkpoint": "other"}))


def test_batches_are_made_ahead_on_another_thread_that_then_ends():
    threads, is_ahead = set(), threading.Event()

    def endless(epoch):
        for index in itertools.count():
            threads.add(threading.current_thread())
            if index == 3:
                is_ahead.set()
            yield BATCHES[0]

    trainer = plait.Trainer(tagger(), BATCHES[0], **SGD)
    trainer.fit(endless, progress=lambda state: is_ahead.wait(60) or pytest.fail("none is ahead"))
    assert [thread.is_alive() for thread in threads] == [False]
    trainer.fit(plait.Batches(endless, prefetch=False), progress=lambda state: True)
    assert threading.current_thread() in threads


@pytest.mark.models
@pytest.mark.parametrize("workers", [0, 1])
def test_a_data_loader_of_pytorch(workers):
    import torch
    from torch.utils.data import DataLoader, TensorDataset

    data = sequences(10, 4)
    samples = TensorDataset(torch.from_numpy(data["x"]), torch.from_numpy(data["t"]))
    seeded = torch.Generator().manual_seed(0)
    loader = DataLoader(samples, 4, shuffle=True, generator=seeded, num_workers=workers)
    steps = [[{"x": x.numpy(), "t": t.numpy()}] for _ in range(2) for x, t in loader]
    seeded.manual_seed(0)
    expected = descend(steps, [1 - step / 6 for step in range(6)])
    np.testing.assert_allclose(trained(loader, epochs=2, schedule="linear"), expected, 1e-12)
