"""Data-parallel training on a Ray cluster."""

from __future__ import annotations

import math
import numbers
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray

from plait._batches import Batch, Batches
from plait._data import Data, Opened, open_data, settle
from plait._dataset import Dataset
from plait._errors import Error, Status
from plait._model import Model, Source, load
from plait._trainer import UNUSED_ARRAY, Metrics, Progress, Schedule, Trainer
from plait._warnings import warn

Rows = NDArray[np.int64]
Samples = Batch | Dataset


def _read(data: Samples, rows: Rows, keys: list[str]) -> list[Batch]:
    if isinstance(data, Dataset):
        return data.read(rows, keys)
    return [{key: data[key][rows] if data[key].ndim else data[key] for key in keys}]


def _cut(rows: Rows, size: int) -> Iterator[Rows]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


class _Replica:
    """A worker's copy of the trainer. All take the same steps, so their weights stay equal."""

    def __init__(self, model: Model, data: Samples, settings: dict[str, Any], seed: int) -> None:
        warnings.simplefilter("ignore")  # The driver issues them.
        self._data = data
        self._trainer = Trainer(model, data, **settings)
        self._trainer.seed(seed)
        self._keys = self._trainer.keys
        self._like = {name: (w.shape, w.dtype) for name, w in self._trainer.weights.items()}
        self._batches: list[tuple[Batch, NDArray[np.float64]]] = []
        self._best: Model | None = None

    def count(self, shares: list[Rows]) -> Any:
        """Reads this worker's share of each batch of a step, and counts its targets."""
        read = (b for rows in shares if len(rows) for b in _read(self._data, rows, self._keys))
        self._batches = [(batch, self._trainer.counts(batch)) for batch in read]
        return sum(counts for _, counts in self._batches)

    def gradients(self, totals: NDArray[np.float64], workers: int) -> tuple[Any, ...]:
        """Sums for the metrics, and then the gradients in a flat piece for each worker."""
        sizes = [math.prod(shape) for shape, _ in self._like.values()]
        vector = np.zeros(sum(sizes), np.result_type(*(dtype for _, dtype in self._like.values())))
        sums = np.zeros(3)
        for batch, counts in self._batches:
            found, metrics = self._trainer.gradients(batch, totals)
            for name, piece in zip(self._like, np.split(vector, np.cumsum(sizes)), strict=False):
                piece += found[name].ravel()
            if counts[0] > 0:
                sums += counts[0] * np.array([1, *metrics])
        return sums, *np.array_split(vector, workers)

    def add(self, *pieces: NDArray[Any]) -> NDArray[Any]:
        """Sums this worker's piece of everybody's gradients."""
        return sum(pieces[1:], pieces[0])

    def apply(self, *pieces: NDArray[Any]) -> None:
        """Takes a step with the summed pieces."""
        ends = np.cumsum([math.prod(shape) for shape, _ in self._like.values()])
        flat = zip(self._like.items(), np.split(np.concatenate(pieces), ends), strict=False)
        self._trainer.apply({name: piece.reshape(shape) for (name, (shape, _)), piece in flat})

    def evaluate(self, data: Samples | None, rows: Rows, size: int) -> Metrics:
        """Measures rows of other data, or else of the data that is trained on."""
        samples = self._data if data is None else data
        batches = (b for part in _cut(rows, size) for b in _read(samples, part, self._keys))
        return self._trainer.evaluate(batches)

    def keep_best(self) -> None:
        self._best = self._trainer.model()

    def model(self) -> Model:
        return self._best or self._trainer.model()

    def warnings(self) -> list[str]:
        return self._trainer.warnings


def _step(replicas: list[Any], batches: list[Rows]) -> NDArray[np.float64]:
    """Takes a step, and gives its count of targets and the sums of its metrics.

    The gradients are summed by a reduce-scatter and an all-gather: each worker adds up one piece of
    them all, and then fetches the other sums. So it sends and receives under twice their size,
    however many workers there are, and the driver only passes references.
    """
    workers = len(replicas)
    shares = [np.array_split(batch, workers) for batch in batches]
    counts = [each.count.remote([share[i] for share in shares]) for i, each in enumerate(replicas)]
    totals = sum(ray.get(counts))
    if not np.any(totals):
        warn("every target of a step is ignored, so its gradient is zero")
    made = [
        each.gradients.options(num_returns=1 + workers).remote(totals, workers) for each in replicas
    ]
    sums = [each.add.remote(*(own[1 + i] for own in made)) for i, each in enumerate(replicas)]
    ray.get([each.apply.remote(*sums) for each in replicas])
    return np.asarray(sum(ray.get([own[0] for own in made])))


def _sharable(data: Opened) -> Samples:
    if isinstance(data, Batches):
        raise TypeError("workers cannot share an iterable of batches; give arrays or files")
    return data


def _samples(opened: Opened, keys: list[str]) -> tuple[Samples, int]:
    """The arrays that the trainer takes, and the count of their samples."""
    data = _sharable(opened)
    if isinstance(data, Dataset):
        return data, data.count(keys)
    for key in set(keys) - data.keys():
        raise Error(f"the data has no array {key!r}", status=Status.INVALID_DATA)
    counts = {len(data[key]) for key in keys if data[key].ndim}
    if len(counts) != 1:
        raise Error("the arrays do not have the same number of samples", status=Status.INVALID_DATA)
    return {key: data[key] for key in keys}, counts.pop()


def _split(count: int, share: float, shuffle: bool, seed: int) -> tuple[Rows, Rows]:
    """The rows to train on and those to hold out, as `Trainer.fit` chooses them."""
    if not 0 <= share < 1:
        raise ValueError(f"the share to hold out must be at least 0 and under 1, not {share}")
    held_out = max(int(share * count + 0.5), 1) if share else 0
    if held_out >= count:
        raise Error(
            f"holding out {held_out} of the samples leaves none to train on",
            status=Status.INVALID_DATA,
        )
    rows = Trainer.order(count, seed, 0) if shuffle and held_out else np.arange(count)
    return rows[: count - held_out], rows[count - held_out :]


class _Patience:
    """Early stopping, as in `Trainer.fit`."""

    def __init__(self, epochs: int | None, min_delta: float, validates: bool) -> None:
        if (epochs is not None and epochs < 1) or not min_delta >= 0:
            raise ValueError("patience must be at least 1, and min_delta at least 0")
        if epochs and not validates:
            raise ValueError("stopping early needs samples that are held out")
        if min_delta and not epochs:
            warn("the least improvement has no effect without patience")
        self._epochs, self._min_delta = epochs, min_delta
        self._best, self._waited = math.inf, 0

    def is_best(self, loss: float) -> bool:
        self._waited += 1
        if not self._epochs or not loss < self._best - self._min_delta:
            return False
        self._best, self._waited = loss, 0
        return True

    @property
    def is_spent(self) -> bool:
        return self._epochs is not None and self._waited >= self._epochs


def _probe(model: Model, data: Opened, workers: int, settings: dict[str, Any]) -> Trainer:
    """A trainer here, where a mistake in the settings is clearer than as the death of a worker."""
    for name in settings.keys() & {"checkpoint", "checkpoint_steps", "resume", "thread_pool"}:
        raise TypeError(f"training on Ray takes no {name}")
    trainer = Trainer(model, _sharable(data), **settings)
    if workers > 1 and trainer._may_join_samples:
        warn(
            "batch statistics and losses across samples see only each worker's share of a batch, "
            "and any running statistics are the first worker's"
        )
    return trainer


def _train(
    model: Model,
    data: Opened,
    *,
    workers: int,
    epochs: int = 1,
    batch_size: int | None = None,
    accumulate: int = 1,
    shuffle: bool | None = None,
    seed: int = 0,
    validation: float | Data = 0,
    schedule: Schedule = None,
    patience: int | None = None,
    min_delta: float = 0,
    progress: Callable[[Progress], bool | None] | None = None,
    **settings: Any,
) -> Model:
    size, shuffles = workers if batch_size is None else batch_size, shuffle is not False
    if min(size, epochs, accumulate, workers) < 1:
        raise ValueError("batch_size, epochs, accumulate and workers must be at least 1")
    probe = _probe(model, data, workers, settings | {"schedule": schedule})
    keys, told = probe.keys, {w for w in probe.warnings if not w.startswith(UNUSED_ARRAY)}
    unused = [w for w in probe.warnings if w not in told]
    del probe
    samples, count = _samples(data, keys)
    share = float(validation) if isinstance(validation, numbers.Real) else None
    rows, held_rows = _split(count, share or 0, shuffles, seed)
    held_out = None
    if share is None:
        held_samples, held_count = _samples(open_data(validation, model, data), keys)
        held_out, held_rows = ray.put(held_samples), np.arange(held_count)
    waiting = _Patience(patience, min_delta, len(held_rows) > 0)
    steps = math.ceil(len(rows) / (size * accumulate))
    if schedule not in (None, "constant") and not settings.get("total_steps"):
        settings["total_steps"] = steps * epochs

    def run_epoch(replicas: list[Any], epoch: int) -> bool:
        """Tells whether to go on."""
        order = rows[Trainer.order(len(rows), seed, epoch)] if shuffles else rows
        sums, measured = np.zeros(3), None
        for step, taken in enumerate(_cut(order, size * accumulate), 1):
            sums += _step(replicas, list(_cut(taken, size)))
            if step == steps and len(held_rows):
                measured = ray.get(replicas[0].evaluate.remote(held_out, held_rows, size))
                if waiting.is_best(measured.loss):
                    ray.get(replicas[0].keep_best.remote())
            means = Metrics(*(sums[1:] / (sums[0] or math.nan)).tolist())
            if progress and progress(Progress(epoch, epochs, step, steps, means, measured)):
                return False
        return not waiting.is_spent

    shared = ray.put(model), ray.put(samples), settings | {"schedule": schedule}
    actor: Any = ray.remote(num_cpus=settings["threads"])(_Replica)
    # With one seed, all the workers would drop the same elements of their shares.
    replicas = [actor.remote(*shared, seed * workers + i) for i in range(workers)]
    try:
        all(run_epoch(replicas, epoch) for epoch in range(1, epochs + 1))
        found = ray.get([each.warnings.remote() for each in replicas])
        for warning in dict.fromkeys(w for each in [unused, *found] for w in each if w not in told):
            warn(warning)
        return load(ray.get(replicas[0].model.remote()))
    except ray.exceptions.RayTaskError as failure:
        raise failure.cause from failure
    finally:
        for replica in replicas:
            ray.kill(replica)


def train(
    model: Source, data: Data, *, workers: int = 2, threads: int = 1, **settings: Any
) -> Model:
    """Fine-tunes as `Model.train` does, with each batch split among the workers.

    The settings are those of `Model.train`, but for checkpoints and `thread_pool`. By default a
    batch has a sample for each worker. Each worker's machine holds one copy of arrays, and must see
    files under the same paths.
    """
    loaded, opened, settings = settle(load(model), data, settings | {"threads": threads})
    return _train(loaded, opened, workers=workers, **settings)
