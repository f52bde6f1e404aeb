"""The models that sessions have loaded by path, so that sessions of one file share its weights."""

import os
import stat
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from plait import _core
from plait._model import Model, Source, load

_SECOND = 10**9


class _Stamp(NamedTuple):
    """What any write to a file, or its replacement, changes."""

    changed: int
    modified: int
    size: int
    device: int
    inode: int

    def is_settled(self) -> bool:
        """Whether a write now would get a later time: the file system's clock has ticked since."""
        tick = 2 * _SECOND if self.changed % _SECOND == 0 else _SECOND // 100
        return time.time_ns() > self.changed + tick


_Stamps = tuple[_Stamp | None, ...]

# By the path as given, which messages repeat, and the absolute path, which pickles hold.
_models: weakref.WeakValueDictionary[tuple[str, str], Model] = weakref.WeakValueDictionary()
_stamps: weakref.WeakKeyDictionary[Model, _Stamps] = weakref.WeakKeyDictionary()


def _stamp(path: str) -> _Stamp | None:
    try:
        facts = os.stat(path)
    except OSError:
        return None
    if not stat.S_ISREG(facts.st_mode):
        return None
    return _Stamp(facts.st_ctime_ns, facts.st_mtime_ns, facts.st_size, facts.st_dev, facts.st_ino)


def _stamp_files(path: str, model: Model) -> _Stamps:
    """The stamps of the model's file, and then of each place where its external data is sought."""
    folders = os.path.dirname(path), os.path.dirname(os.path.realpath(path))
    names = map(os.fsdecode, _core.data_files(model._handle))
    places = [os.path.join(folder, name) for name in names for folder in folders]
    return tuple(map(_stamp, [path, *places]))


def _recall(key: tuple[str, str]) -> Model | None:
    model = _models.get(key)
    return model if model and _stamps[model] == _stamp_files(key[0], model) else None


def _load_stamped(path: str) -> Model:
    """Loads a model, and records its stamps unless its files changed meanwhile."""
    start, before = time.time_ns(), _stamp(path)
    model = load(path)
    stamps = _stamp_files(path, model)
    if before and before == stamps[0] and all(each.changed <= start for each in stamps if each):
        _stamps[model] = stamps
    return model


def _offer(key: tuple[str, str], model: Model) -> None:
    if model in _stamps and all(each.is_settled() for each in _stamps[model] if each):
        _models[key] = model


@contextmanager
def shared_model(source: Source) -> Iterator[Model]:
    """Like `load`, but a path gives the model of a living session whose files are unchanged.

    The model is to be compiled within the context.
    """
    if not isinstance(source, str | os.PathLike):
        yield load(source)
        return
    path = os.fsdecode(source)
    key = path, os.path.abspath(path)
    model = _recall(key)
    if model is None:
        loaded = _load_stamped(path)
        model = _recall(key) or loaded  # Another thread may have been first.
        _offer(key, model)
    yield model
    _offer(key, model)  # A file that had just been written has usually settled by now.
