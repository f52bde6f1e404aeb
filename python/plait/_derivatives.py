"""The derivatives that have been compiled for a model."""

import enum
import itertools
import threading
import warnings
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from plait import _core

# Each holds a plan and its workspace.
_MOST_KEPT = 8


class Kind(enum.IntEnum):
    """plait_derivative_kind."""

    GRADIENTS = 0
    JACOBIAN = 1
    HESSIAN = 2
    PER_SAMPLE_GRADIENTS = 3


class Derivatives:
    """Compiles each request once, and forgets those that were used longest ago."""

    def __init__(self, model: "_core.ModelHandle") -> None:
        self._model = model
        self._kept: OrderedDict[object, _core.DerivativeHandle] = OrderedDict()
        self._lock = threading.Lock()

    def compute(
        self, kind: Kind, request: "_core.GradientRequest", feeds: Mapping[str, Any]
    ) -> dict[str, NDArray[Any]]:
        """The derivatives by name. Warnings go to whoever called the caller."""
        feeds = dict(feeds)
        key = kind, request, frozenset(feeds)  # The names tell which seeds are given.
        derivative = self._kept.get(key)
        if derivative is None:
            derivative = _core.derivative_create(self._model, kind, request, feeds)
        with self._lock:
            self._kept[key] = derivative
            self._kept.move_to_end(key)
            if len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)
        for index in itertools.count():
            if (warning := _core.derivative_warning(derivative, index)) is None:
                break
            warnings.warn(warning, stacklevel=3)
        return _core.derivative_compute(derivative, feeds)
