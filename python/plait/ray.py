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
from plait._ray_training import train
from plait._session import InferenceSession

__all__ = ["predict", "train"]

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
