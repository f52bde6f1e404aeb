"""The forms that data to train on may take."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from plait import _core
from plait._batches import Batch, Batches
from plait._dataset import Dataset, Path, PictureOptions

if TYPE_CHECKING:
    from plait import _model

Arrays: TypeAlias = Mapping[str, ArrayLike] | Path
"""Arrays by name, with the samples along their first axis; or the path of an .npz of those."""

Data: TypeAlias = Arrays | Dataset | Batches | Iterable[Any] | Callable[[int], Iterable[Any]]
"""Those, or whatever `Dataset` or `Batches` takes."""

Opened: TypeAlias = Batch | Dataset | Batches


def as_arrays(data: Arrays) -> Batch:
    """The arrays of a batch, read if need be."""
    if isinstance(data, str | os.PathLike):
        with np.load(data) as archive:
            return dict(archive)
    return {name: np.asarray(array) for name, array in data.items()}


def _is_paths(data: Any) -> bool:
    items = data if isinstance(data, list | tuple) else [data]
    return len(items) > 0 and all(isinstance(item, str | os.PathLike) for item in items)


def open_data(data: Any, model: _model.Model, like: Opened | None = None, **options: Any) -> Opened:
    """Tells the forms apart. `like` and the options are as for a `Dataset`."""
    if _is_paths(data):
        return Dataset(data, model, like=like if isinstance(like, Dataset) else None, **options)
    for name in options.keys() & PictureOptions.__optional_keys__:
        raise TypeError(f"{name} is for the path of a folder of pictures")
    if isinstance(data, Dataset | Batches):
        return data
    return as_arrays(data) if hasattr(data, "items") else Batches(data)


def example_of(data: Opened, names: Sequence[str]) -> Batch:
    """A batch that shows the form of the data. `names` are those of a tuple's arrays."""
    if isinstance(data, Batches):
        return data._example(names)
    return data.example if isinstance(data, Dataset) else data


@contextlib.contextmanager
def handle_of(
    data: Opened | None, names: Sequence[str], ahead: int = 1
) -> Iterator[_core.DatasetHandle | None]:
    """The data as the extension takes it, for one call that may want `ahead` batches at once."""
    if isinstance(data, Batches):
        with data._opened(names, ahead) as handle:
            yield handle
    elif isinstance(data, Dataset):
        yield data._handle
    else:
        yield None if data is None else _core.dataset_of_arrays(data)


def settle(
    model: _model.Model, data: Data, settings: dict[str, Any]
) -> tuple[_model.Model, Opened, dict[str, Any]]:
    """Opens the data of a whole run. For pictures, it does what the command does by itself."""
    options = {k: v for k, v in settings.items() if k in PictureOptions.__optional_keys__}
    settings = {k: v for k, v in settings.items() if k not in options}
    threads = settings.get("threads", 0)
    opened = open_data(data, model, target=settings.get("target"), threads=threads, **options)
    if not isinstance(opened, Dataset) or not opened.classes:
        return model, opened, settings
    loss = settings.setdefault("loss", "cross-entropy")
    if loss == "cross-entropy":
        settings.setdefault("target", opened._target)
    if loss == "cross-entropy" and not settings.get("of"):
        model = opened.classifier(model, seed=settings.get("seed", 0))
    else:
        model = opened.annotate(model)
    epochs, batch_size, rate, head, head_rate = _core.picture_recipe(model._handle)
    usual: dict[str, Any] = {"epochs": epochs, "batch_size": batch_size or None}
    sets_rates = settings.keys() & {"lr", "lr_for", "wrt"} or settings.get("optimizer") == "sgd"
    if head and not sets_rates:
        usual |= {"lr": rate, "lr_for": {head: head_rate}}
    return model, opened, usual | settings
