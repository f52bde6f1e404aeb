"""The losses that a trainer minimises."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from plait import _model

# In the order of plait_loss, in which a model comes next.
_NAMES = ("cross-entropy", "mse", "bce", "own", "next-token", "ctc")


@dataclasses.dataclass(frozen=True)
class Loss:
    """One of the losses whose weighted sum is minimised. A setting that it lacks is refused."""

    loss: _model.Source
    """"cross-entropy", "mse", "bce", "own", "next-token" or "ctc"; or a model that computes the
    loss, in any form that `plait.load` takes. A path that is a `str` must end in ".onnx"."""
    target: str | None = None
    """The array that the model should give. "own" has none."""
    of: str | None = None
    """The value that the loss is of; by default the only float output."""
    _: dataclasses.KW_ONLY
    weight: float = 1
    label_smoothing: float = 0
    class_weights: ArrayLike | None = None
    class_axis: int | None = None
    """Where `of` has its classes. By default that is inferred, and a warning tells of any doubt."""
    mask: str | None = None
    """Of "next-token": the array that is 0 at padding."""
    blank: int = 0
    """Of "ctc", like the next two, which name the arrays of each sample's frames and labels."""
    input_lengths: str | None = None
    target_lengths: str | None = None


Losses: TypeAlias = "_model.Source | Loss | Sequence[Loss]"


def _kind_and_model(loss: _model.Source) -> tuple[int, object]:
    if not isinstance(loss, str) or os.path.splitext(loss)[1].lower() == ".onnx":
        return len(_NAMES), _model.load(loss)._handle
    if loss not in _NAMES:
        raise ValueError(f"loss must be one of {', '.join(_NAMES)}, or a model, not {loss!r}")
    return _NAMES.index(loss), None


def is_the_users(kind: object) -> bool:
    """Whether a plait_loss is a graph's own or a second model's."""
    return kind in (_NAMES.index("own"), len(_NAMES))


def _class_weights(term: Loss) -> bytes | None:
    if term.class_weights is None:
        return None
    weights = np.asarray(term.class_weights, np.float64)
    if weights.ndim != 1 or weights.size == 0:
        raise ValueError(f"class_weights must be a vector, and its shape is {weights.shape}")
    return weights.tobytes()


def _fields(term: Loss) -> tuple[object, ...]:
    """The fields of a plait_loss_term."""
    if term.class_axis == 0:
        raise ValueError("class_axis cannot be 0, which is the axis of the samples")
    kind, model = _kind_and_model(term.loss)
    return (
        *(kind, term.target, term.of, term.weight),
        *(term.label_smoothing, _class_weights(term), term.class_axis or 0, term.mask),
        *(term.blank, term.input_lengths, term.target_lengths, model),
    )


def as_terms(loss: Losses, **settings: Any) -> tuple[tuple[object, ...], ...]:
    """What the extension takes, from a trainer's `loss` and the settings of a lone one."""
    if isinstance(loss, Loss):
        loss = [loss]
    if isinstance(loss, str | bytes | bytearray | memoryview) or not isinstance(loss, Sequence):
        return (_fields(Loss(loss, **settings)),)
    for name, setting in settings.items():
        if setting is not None and (getattr(Loss, name) is None or setting != 0):
            raise ValueError(f"with a Loss, {name} is a setting of that, not of the trainer")
    terms = [term for term in loss if isinstance(term, Loss)]
    if not terms or len(terms) < len(loss):
        raise ValueError("several losses must be a list of plait.Loss")
    return tuple(map(_fields, terms))
