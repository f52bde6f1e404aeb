"""Inference and training on a Ray cluster. This module needs the extra `plait[ray]`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray

from plait import _core
from plait._arrays import DTYPE_OF
from plait._errors import Error, Status
from plait._model import Model, Source, load
from plait._options import SessionOptions
from plait._session import InferenceSession
from plait._trainer import Data, Trainer, as_arrays

Batch = dict[str, NDArray[Any]]


def _column(values: NDArray[Any], type_: _core.Type) -> NDArray[Any]:
    """A column in the element type of an input, since tables tend to hold 64-bit numbers."""
    if type_ is None or values.dtype.kind not in "iuf":
        return values
    wanted = DTYPE_OF[type_[1]]
    if wanted.kind not in "iuf":
        return values
    converted = values.astype(wanted, copy=False)
    return converted if wanted.kind == "f" or np.array_equal(converted, values) else values


class _Predictor:
    """A worker, which compiles the model once."""

    def __init__(self, model: list[ray.ObjectRef[Model]], threads: int, outputs: list[str]) -> None:
        loaded = ray.get(model[0]).expose(*outputs)
        self._session = InferenceSession(loaded, SessionOptions(intra_op_num_threads=threads))
        self._types = {name: type_ for name, type_, _ in _core.inputs(loaded._handle)}
        self._outputs = outputs

    def __call__(self, batch: Batch) -> dict[str, Any]:
        rows = len(next(iter(batch.values())))
        feeds = {
            name: _column(batch[name], self._types[name]) for name in batch.keys() & self._types
        }
        columns: dict[str, Any] = {name: batch[name] for name in batch if name not in feeds}
        for name, value in zip(self._outputs, self._session.run(self._outputs, feeds), strict=True):
            if np.shape(value)[:1] != (rows,):
                raise Error(
                    f"output {name!r} has no row for each sample; leave it out",
                    status=Status.INVALID_DATA,
                )
            columns[name] = value
        return columns


def predict(
    model: Source,
    dataset: ray.data.Dataset,
    *,
    outputs: Iterable[str] | None = None,
    batch_size: int = 64,
    workers: int = 2,
    threads: int = 1,
) -> ray.data.Dataset:
    """Runs a model over a dataset whose columns are named after its inputs.

    The result has a column for each output, and keeps the columns that are not inputs. It is lazy,
    and its rows may come in any order. Ray replaces a worker that dies, and runs its batches again.
    """
    model = load(model)
    names = [output.name for output in model.outputs] if outputs is None else list(outputs)
    return dataset.map_batches(
        _Predictor,
        # The list keeps Ray from fetching the model before it reaches the worker.
        fn_constructor_args=([ray.put(model)], threads, names),
        batch_size=batch_size,
        batch_format="numpy",
        compute=ray.data.ActorPoolStrategy(size=workers),
        num_cpus=threads,
    )


class _Replica:
    """A worker's copy of the trainer. All take the same steps, so their weights stay equal."""

    def __init__(self, model: Model, data: Batch, settings: dict[str, Any]) -> None:
        self._data = data
        self._trainer = Trainer(model, data, **settings)

    def gradients(self, rows: NDArray[np.int64], share: float) -> Batch:
        found, _ = self._trainer.gradients({name: self._data[name][rows] for name in self._data})
        return {name: gradient * gradient.dtype.type(share) for name, gradient in found.items()}

    def apply(self, *parts: Batch) -> None:
        self._trainer.apply({name: sum(part[name] for part in parts) for name in parts[0]})

    def model(self) -> Model:
        return self._trainer.model()


def _terms_of_each_sample(labels: NDArray[Any], loss: str) -> NDArray[np.int64]:
    """How much each sample counts in a batch's mean loss, which leaves out the class -100."""
    if loss == "cross-entropy" and labels.dtype.kind == "i":
        return np.asarray((labels != -100).reshape(len(labels), -1).sum(axis=1))
    return np.ones(len(labels), np.int64)


def _step(replicas: list[Any], batch: NDArray[np.int64], terms: NDArray[np.int64]) -> None:
    total = terms[batch].sum()
    if total == 0:
        raise Error("every label of a batch is -100, so it has no loss", status=Status.INVALID_DATA)
    parts = [
        replica.gradients.remote(rows, terms[rows].sum() / total)
        for replica, rows in zip(replicas, np.array_split(batch, len(replicas)), strict=True)
        if terms[rows].any()
    ]
    ray.get([replica.apply.remote(*parts) for replica in replicas])


def train(
    model: Source,
    data: Data,
    *,
    loss: str,
    target: str,
    batch_size: int,
    epochs: int = 1,
    shuffle: bool = True,
    seed: int = 0,
    workers: int = 2,
    threads: int = 1,
    **settings: Any,
) -> Model:
    """Fine-tunes as `Model.train` does, with each batch split among the workers.

    Further settings are those of `Trainer`. Each worker's machine holds one copy of the data.
    """
    if min(batch_size, epochs, workers) < 1:
        raise ValueError("batch_size, epochs and workers must be at least 1")
    model, arrays = load(model), as_arrays(data)
    wanted = {target, *(name for name, _, _ in _core.inputs(model._handle))}
    arrays = {name: array for name, array in arrays.items() if name in wanted}
    settings |= {"loss": loss, "target": target, "threads": threads}
    # A mistake in the settings is clearer here than as the death of a worker.
    Trainer(model, arrays, **settings)
    if len({len(array) for array in arrays.values()}) > 1:
        raise Error("the arrays do not have the same number of samples", status=Status.INVALID_DATA)

    terms = _terms_of_each_sample(arrays[target], loss)
    shared = ray.put(model), ray.put(arrays)
    actor: Any = ray.remote(num_cpus=threads)(_Replica)
    replicas = [actor.remote(*shared, settings) for _ in range(workers)]
    try:
        for epoch in range(1, epochs + 1):
            order = Trainer.order(len(terms), seed, epoch) if shuffle else np.arange(len(terms))
            for start in range(0, len(order), batch_size):
                _step(replicas, order[start : start + batch_size], terms)
        return load(ray.get(replicas[0].model.remote()))
    finally:
        for replica in replicas:
            ray.kill(replica)
