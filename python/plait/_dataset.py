"""Data in files: shards of arrays, and folders of pictures."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

import plait
from plait import _core
from plait._batches import Batch
from plait._warnings import warn

if TYPE_CHECKING:
    from plait import _model

Path: TypeAlias = str | os.PathLike[str]

_LAYOUTS = (None, "nchw", "nhwc")


class PictureOptions(TypedDict, total=False):
    """The command's options for pictures. `resize` is a side, or a width and a height."""

    resize: int | tuple[int, int] | None
    crop: float | None
    layout: Literal["nchw", "nhwc"] | None
    bgr: bool | None
    scale: float | None
    mean: float | Sequence[float] | None
    std: float | Sequence[float] | None


def _picture_settings(options: dict[str, Any]) -> _core.PictureSettings:
    for name in options.keys() - PictureOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {name!r}")
    resize, crop, layout, bgr = map(options.get, ("resize", "crop", "layout", "bgr"))
    width, height = (0, 0) if resize is None else np.broadcast_to(resize, 2).tolist()
    if resize is not None and min(width, height) < 1:
        raise ValueError("resize takes sizes of at least 1")
    if crop == 0:
        raise ValueError("crop takes a share above 0, up to 1")
    if layout not in _LAYOUTS:
        raise ValueError(f"layout must be one of nchw, nhwc, not {layout!r}")
    mean, std = (
        None if numbers is None else np.asarray(numbers, np.float64).tobytes()
        for numbers in map(options.get, ("mean", "std"))
    )
    blue_first = None if bgr is None else bool(bgr)
    return (
        (width, height),
        crop,
        _LAYOUTS.index(layout),
        blue_first,
        options.get("scale"),
        mean,
        std,
    )


def read_picture(path: Path, model: _model.Source, **options: Any) -> NDArray[Any]:
    """A picture as the model's first input takes it, just as `plait run` would give it.

    The options are those of `Dataset`. By default they are those that the model was trained with.
    """
    handle = plait.load(model)._handle
    first = next((i for i, each in enumerate(_core.inputs(handle)) if not each[2]), 0)
    return _core.read_picture(os.fsencode(path), handle, first, _picture_settings(options))


def _as_batch(arrays: dict[str, Any]) -> Batch:
    return {key: np.asarray(array) for key, array in arrays.items()}


class Dataset:
    """Samples in files, which are read as they are needed.

    Each of `paths` is an .npz or safetensors file, a folder of those, or a glob. A single folder
    without such files has a folder of pictures for each class, whose numbers are under `target`.
    Those are prepared for the input of `model`, by the command's options: `resize`, `crop`,
    `layout`, `bgr`, `scale`, `mean` and `std`. Or they take the classes and the preparation of
    other pictures that they are `like`. `threads` decode them.
    """

    def __init__(
        self,
        paths: Path | Iterable[Path],
        model: _model.Source | None = None,
        *,
        target: str | None = None,
        like: Dataset | None = None,
        threads: int = 0,
        **options: Any,
    ) -> None:
        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        listed = [os.fspath(path) for path in given]
        for path in listed:
            if not set(path) & set("*?["):
                os.stat(path)
        loaded = None if model is None else plait.load(model)
        if like and like.classes and options:
            raise ValueError("pictures that are like others take no options of their own")
        self._handle: _core.DatasetHandle = _core.dataset_open(
            tuple(map(os.fsencode, listed)),
            loaded._handle if loaded else None,
            _picture_settings(options) if options else None,
            target,
            like._handle if like else None,
            threads,
        )
        self._target: str = like._target if like and like.classes else target or "label"
        settings = {"target": target, "like": like, "threads": threads, **options}
        self._reopen = functools.partial(
            Dataset, [*map(os.path.abspath, listed)], loaded, **settings
        )
        for warning in self.warnings:
            warn(warning)
        if options and not self.classes:
            warn(f"{', '.join(options)} can have no effect without pictures")

    def _texts(self, which: int) -> list[str]:
        found = (_core.dataset_texts(self._handle, index)[which] for index in itertools.count())
        return [str(text) for text in itertools.takewhile(bool, found)]

    @property
    def warnings(self) -> list[str]:
        """What opening it had to tell, such as the files that are left out."""
        return self._texts(0)

    @property
    def classes(self) -> list[str]:
        """The names of the pictures' classes, in the order of their numbers; or none."""
        return self._texts(1)

    @property
    def example(self) -> Batch:
        """The first few samples."""
        return _as_batch(_core.dataset_example(self._handle))

    def count(self, keys: Iterable[str] = ()) -> int:
        """The number of samples in the arrays with these keys, or by default in all."""
        return _core.dataset_count(self._handle, tuple(keys))

    def read(self, positions: ArrayLike, keys: Iterable[str] = ()) -> list[Batch]:
        """The samples at these positions, in a batch for each of their shapes."""
        packed = np.asarray(positions, np.int64).tobytes()
        return [_as_batch(each) for each in _core.dataset_read(self._handle, tuple(keys), packed)]

    def annotate(self, model: _model.Source) -> _model.Model:
        """A model that keeps the names of the pictures' classes, and how they are prepared."""
        loaded = plait.load(model)
        return loaded._derive(_core.dataset_annotate(self._handle, loaded._handle))

    def classifier(self, model: _model.Source, *, seed: int = 0) -> _model.Model:
        """As `annotate`, and with a new head unless the model's suits the classes."""
        loaded = plait.load(model)
        if self.classes and not _core.dataset_suits_head(self._handle, loaded._handle):
            loaded = loaded.with_head(len(self.classes), seed=seed)
        return self.annotate(loaded)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reopen, ()
