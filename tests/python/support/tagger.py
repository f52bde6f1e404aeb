"""A tagger of sequences of any length, with its training written out in numpy."""

import numpy as np
import plait

from support.graphs import parse
from support.training import log_softmax

START = np.random.default_rng(0).standard_normal((3, 4))
SGD = {"loss": "cross-entropy", "target": "t", "class_axis": -1, "optimizer": "sgd", "lr": 0.5}
SGD_WORDS = [f"--{name.replace('_', '-')}={setting}" for name, setting in SGD.items()]


def tagger():
    text = "g (double[N,T,3] x) => (double[N,T,4] y) { y = MatMul(x, w) }"
    return plait.load(parse(text, constants={"w": START}))


def sequences(count, length, seed=0):
    """Samples, of whose targets about a fifth are ignored."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 5, (count, length))
    labels[:, 0] %= 4
    return {"x": rng.standard_normal((count, length, 3)), "t": np.where(labels < 4, labels, -100)}


def _counted(batches):
    x = np.concatenate([batch["x"][batch["t"] >= 0] for batch in batches])
    return x, np.eye(4)[np.concatenate([batch["t"][batch["t"] >= 0] for batch in batches])]


def loss_of(w, batches):
    x, wanted = _counted(batches)
    return -(log_softmax(x @ w) * wanted).sum() / len(x)


def descend(steps, paces=None):
    """The weights after steps that are each a list of batches."""
    w = START
    for batches, pace in zip(steps, paces or [1] * len(steps), strict=True):
        x, wanted = _counted(batches)
        w = w - pace * SGD["lr"] * x.T @ (np.exp(log_softmax(x @ w)) - wanted) / len(x)
    return w
