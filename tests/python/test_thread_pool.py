"""Which threads sessions and trainers start, and when those end."""

import copy
import gc
import os
import pickle
import time
from pathlib import Path

import numpy as np
import plait
import pytest

DIGITS = Path(__file__).parents[2] / "models/digits.onnx"
DATA = {
    "image": np.random.default_rng(0).random((256, 1, 8, 8), np.float32),
    "label": np.zeros(256, np.int64),
}


@pytest.fixture
def has_new_threads():
    """Tells whether so many threads are new. Linux lists a thread for a moment after its end."""
    before = set(os.listdir("/proc/self/task"))

    def settles_at(count):
        gc.collect()
        give_up = time.monotonic() + 10
        while (new := len(set(os.listdir("/proc/self/task")) - before)) > count:
            if time.monotonic() > give_up:
                break
            time.sleep(0.001)
        return new == count

    return settles_at


def logits(session):
    return session.run(None, {"image": DATA["image"]})[0]


def test_sessions_and_trainers_share_the_pool_that_they_are_given(has_new_threads):
    expected = logits(plait.InferenceSession(DIGITS, plait.SessionOptions(1)))
    pool = plait.ThreadPool(5)
    assert pool.threads == 5 and has_new_threads(0)
    trainer = plait.Trainer(DIGITS, DATA, loss="cross-entropy", target="label", thread_pool=pool)
    trainer.step(DATA)
    assert has_new_threads(4)
    session = plait.InferenceSession(DIGITS, plait.SessionOptions(thread_pool=pool))
    del pool
    np.testing.assert_allclose(logits(session), expected, atol=1e-4)
    del session
    trainer.evaluate(DATA)
    assert has_new_threads(4)
    del trainer
    assert has_new_threads(0)


def test_sessions_that_are_unpickled_share_a_pool_again(has_new_threads):
    options = plait.SessionOptions(thread_pool=plait.ThreadPool(4))
    assert copy.deepcopy(options).thread_pool is options.thread_pool
    pickled = pickle.dumps(plait.InferenceSession(DIGITS, options))
    del options
    assert has_new_threads(0)
    first, second = pickle.loads(pickled), pickle.loads(pickled)
    np.testing.assert_array_equal(logits(first), logits(second))
    assert has_new_threads(3)


def test_a_wrong_pool_is_refused():
    with pytest.raises(plait.Error, match="from 1 to 256 threads, not 257"):
        plait.ThreadPool(257)
    with pytest.raises(TypeError, match="thread_pool must be a ThreadPool, not int"):
        plait.InferenceSession(DIGITS, plait.SessionOptions(thread_pool=4))
