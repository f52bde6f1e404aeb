"""Batches that the caller makes."""

from __future__ import annotations

import contextlib
import itertools
import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from plait import _core

Batch: TypeAlias = dict[str, NDArray[Any]]


def _as_batch(item: Any, names: Sequence[str]) -> Batch:
    """Names a tuple's arrays. All are copied, since a source may fill the same ones again."""
    if hasattr(item, "items"):
        return {key: np.asarray(array).copy() for key, array in item.items()}
    arrays = item if isinstance(item, tuple | list) else [item]
    if len(arrays) != len(names):
        raise TypeError(
            f"a batch must be arrays by name, or a tuple with one for each of {', '.join(names)}; "
            f"this is a {type(item).__name__} that gives {len(arrays)}"
        )
    return {name: np.asarray(array).copy() for name, array in zip(names, arrays, strict=True)}


class _Prefetcher(Iterator[Batch]):
    """Takes batches from an iterator on another thread, up to `depth` ahead of need."""

    def __init__(self, batches: Iterator[Batch], depth: int) -> None:
        self._made: queue.SimpleQueue[Batch | BaseException] = queue.SimpleQueue()
        self._room = threading.Semaphore(depth)
        self._is_closed = False
        # A daemon, so that a source that never answers does not keep the program from ending.
        self._thread = threading.Thread(target=self._fill, args=(batches,), daemon=True)
        self._thread.start()

    def _fill(self, batches: Iterator[Batch]) -> None:
        try:
            while self._room.acquire() and not self._is_closed:
                self._made.put(next(batches))
        except BaseException as ending:  # StopIteration too is raised where the batches are taken.
            self._made.put(ending)

    def __next__(self) -> Batch:
        made = self._made.get()
        if isinstance(made, BaseException):
            raise made
        self._room.release()
        return made

    def close(self, wait: bool) -> None:
        self._is_closed = True
        self._room.release()
        if wait:
            self._thread.join()


class Batches:
    """Batches to train on, with what cannot be told from the iterable itself.

    `source` is an iterable of batches, or a function from the epoch, of which the first is 1, to
    such an iterable. A batch is arrays by name, or a tuple of the model's inputs and then the
    targets. `count` is the batches in an epoch, which a schedule needs; by default any `len`.
    `repeatable` promises that an epoch has the same batches each time, so that resuming is exact.
    With `prefetch`, another thread takes them from the iterable while the trainer computes.
    """

    def __init__(
        self,
        source: Iterable[Any] | Callable[[int], Iterable[Any]],
        *,
        count: int | None = None,
        repeatable: bool = False,
        prefetch: bool = True,
    ) -> None:
        if not isinstance(source, Iterable) and not callable(source):
            raise TypeError(
                f"data must be arrays by name, paths or batches, not {type(source).__name__}"
            )
        self._source: Any = source
        self._is_list = isinstance(source, list | tuple)
        if count is None or self._is_list:
            # A DataLoader has the method even where its data set has no length.
            with contextlib.suppress(TypeError, NotImplementedError):
                count = len(cast(Any, source))
        self._count = count or 0
        self._repeatable = repeatable
        self._prefetch = prefetch
        self._first_epoch: Iterator[Any] | None = None  # If it was begun for an example.

    @property
    def _is_spent_by_a_pass(self) -> bool:
        return isinstance(self._source, Iterator)

    def _begin(self, epoch: int) -> Iterator[Any]:
        begun, self._first_epoch = self._first_epoch, None
        if begun is not None and (epoch == 1 or self._is_spent_by_a_pass):
            return begun
        return iter(self._source if isinstance(self._source, Iterable) else self._source(epoch))

    def _example(self, names: Sequence[str]) -> Batch:
        """The first batch, which the first epoch will still have."""
        items = self._begin(1)
        for first in items:
            self._first_epoch = itertools.chain([first], items)
            return _as_batch(first, names)
        raise ValueError("there are no batches")

    @contextlib.contextmanager
    def _opened(self, names: Sequence[str], ahead: int) -> Iterator[_core.DatasetHandle]:
        """A data set for one call of a trainer, which may want `ahead` batches at once."""
        batches: Iterator[Batch] = iter(())

        def close(wait: bool) -> None:
            if isinstance(batches, _Prefetcher):
                batches.close(wait)

        def fetch(epoch: int, index: int) -> Batch | None:
            nonlocal batches
            if self._is_list:
                return _as_batch(self._source[index], names)
            if index == 0:
                close(wait=True)
                batches = (_as_batch(item, names) for item in self._begin(epoch))
                batches = _Prefetcher(batches, ahead + 1) if self._prefetch else batches
            return next(batches, None)

        try:
            yield _core.dataset_of_batches(fetch, self._count, self._is_list, self._repeatable)
            close(wait=True)
        finally:
            close(wait=False)
