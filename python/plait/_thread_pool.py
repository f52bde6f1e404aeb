"""Pools of worker threads."""

import os
import weakref

from plait import _core

_by_identity: weakref.WeakValueDictionary[bytes, "ThreadPool"] = weakref.WeakValueDictionary()


class ThreadPool:
    """Worker threads for the sessions and trainers that are given it, in place of the default pool.

    One run can use `threads` of them, counting its caller; 0 means one for each usable core. The
    workers end when the pool and all that use it are gone. A copy of a pool is the same pool.
    Another process that unpickles it gets one of the same size, which its users again share.
    """

    def __init__(self, threads: int = 0) -> None:
        self._handle, self._threads = _core.thread_pool_create(threads)
        self._identity = os.urandom(16)
        _by_identity[self._identity] = self

    @property
    def threads(self) -> int:
        """The most threads that one run can use."""
        return self._threads

    def __repr__(self) -> str:
        return f"ThreadPool({self._threads})"

    def __reduce__(self) -> tuple[object, tuple[bytes, int]]:
        return _find_or_make, (self._identity, self._threads)


def _find_or_make(identity: bytes, threads: int) -> ThreadPool:
    pool = _by_identity.get(identity) or ThreadPool(threads)
    pool._identity = identity
    return _by_identity.setdefault(identity, pool)


def pool_handle(pool: ThreadPool | None) -> object:
    """What the extension takes for an option that is a pool."""
    if pool is not None and not isinstance(pool, ThreadPool):
        raise TypeError(f"thread_pool must be a ThreadPool, not {type(pool).__name__}")
    return pool and pool._handle
