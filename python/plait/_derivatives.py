"""The derivatives that have been compiled for a model."""

import enum
import itertools
import threading
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

from plait import _core
from plait._gradients import Names, as_names
from plait._options import precision_number
from plait._warnings import warn

# Each holds a plan and its workspace.
_MOST_KEPT = 8


class Kind(enum.IntEnum):
    """plait_derivative_kind."""

    GRADIENTS = 0
    JACOBIAN = 1
    HESSIAN = 2
    PER_SAMPLE_GRADIENTS = 3


class Request(NamedTuple):
    """plait_grad_options."""

    of: tuple[str, ...]
    wrt: tuple[str, ...]
    wrt_weights: bool
    forward: bool
    suffix: str | None
    stop_gradient: tuple[str, ...]
    device: str
    precision: int


def request_for(
    of: Names,
    wrt: Names,
    wrt_weights: bool = False,
    forward: bool = False,
    suffix: str | None = None,
    stop_gradient: Names = None,
    device: str = "cpu",
    precision: str = "float32",
) -> Request:
    """The request for a caller's arguments."""
    stopped, number = as_names(stop_gradient), precision_number(precision)
    return Request(
        as_names(of), as_names(wrt), wrt_weights, forward, suffix, stopped, device, number
    )


class Derivatives:
    """Compiles each request once, and forgets those that were used longest ago."""

    def __init__(self, model: "_core.ModelHandle") -> None:
        self._model = model
        self._kept: OrderedDict[object, _core.DerivativeHandle] = OrderedDict()
        self._lock = threading.Lock()

    def compute(
        self, kind: Kind, request: Request, feeds: Mapping[str, Any]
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
            warn(warning)
        return _core.derivative_compute(derivative, request.device, feeds)
