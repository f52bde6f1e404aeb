"""Fine-tuning."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plait import _core, _losses, _model
from plait._gradients import Names, as_names
from plait._thread_pool import ThreadPool, pool_handle

Data: TypeAlias = Mapping[str, ArrayLike] | str | os.PathLike[str]
"""Arrays by name, with the samples along their first axis; or the path of an .npz of those."""

Schedule: TypeAlias = Literal["constant", "cosine", "linear"] | None

_OPTIMIZERS = ("adamw", "sgd")
_SCHEDULES = ("constant", "cosine", "linear")
_UNUSED_ARRAY = "the array "  # How the library's warning of one starts.


class Metrics(NamedTuple):
    """Means over the targets that count. `accuracy` runs from 0 to 1, or is NaN."""

    loss: float
    accuracy: float


class Progress(NamedTuple):
    """Where training stands after a step. Epochs, and the steps in each, count from 1."""

    epoch: int
    epochs: int
    step: int
    steps: int
    training: Metrics
    """Over the epoch so far."""
    validation: Metrics | None
    """After an epoch's last step, if samples are held out."""


def as_arrays(data: Data) -> dict[str, NDArray[Any]]:
    """The arrays of a data set, read if need be."""
    if isinstance(data, str | os.PathLike):
        with np.load(data) as archive:
            return dict(archive)
    return {name: np.asarray(array) for name, array in data.items()}


def _position(what: str, name: str, choices: tuple[str, ...]) -> int:
    if name not in choices:
        raise ValueError(f"{what} must be one of {', '.join(choices)}, not {name!r}")
    return choices.index(name)


class Trainer:
    """A model's weights under training, with the state of their optimiser.

    `example` is a batch, which shows the form of the data. `loss` is a name or a model as in
    `Loss`, whose settings follow it here; or else one `Loss` or several, whose weighted sum is
    minimised. `wrt` picks weights by name or glob, and by default all are trained. No gradient
    passes through the values in `stop_gradient`.

    `lr_for` maps names or globs of weights to rates of their own. The rates rise from 0 over
    `warmup` steps, and a `schedule` then lowers them to 0 at `total_steps`, or without that at the
    end of each `fit`. `threads` and `thread_pool` are as in `SessionOptions`. The other settings
    have PyTorch's meanings and defaults.
    """

    # So that setting a name that means nothing, such as `momentum`, is an error.
    __slots__ = ("__weakref__", "_handle", "_lock", "_source", "_term_count")

    def __init__(
        self,
        model: _model.Source,
        example: Data,
        *,
        loss: _losses.Losses,
        target: str | None = None,
        of: str | None = None,
        label_smoothing: float = 0,
        class_weights: ArrayLike | None = None,
        class_axis: int | None = None,
        mask: str | None = None,
        blank: int = 0,
        input_lengths: str | None = None,
        target_lengths: str | None = None,
        wrt: Names = None,
        stop_gradient: Names = None,
        optimizer: Literal["adamw", "sgd"] = "adamw",
        lr: float = 1e-3,
        lr_for: Mapping[str, float] | None = None,
        schedule: Schedule = None,
        warmup: int = 0,
        total_steps: int | None = None,
        weight_decay: float | None = None,
        momentum: float = 0,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        clip_norm: float | None = None,
        threads: int = 0,
        thread_pool: ThreadPool | None = None,
    ) -> None:
        terms = _losses.as_terms(
            loss,
            target=target,
            of=of,
            label_smoothing=label_smoothing,
            class_weights=class_weights,
            class_axis=class_axis,
            mask=mask,
            blank=blank,
            input_lengths=input_lengths,
            target_lengths=target_lengths,
        )
        settings = (
            terms,
            as_names(wrt),
            as_names(stop_gradient),
            tuple((lr_for or {}).items()),
            (lr, weight_decay, momentum, *betas, eps, clip_norm),
            (_position("schedule", schedule or "constant", _SCHEDULES), warmup, total_steps or 0),
            threads,
            pool_handle(thread_pool),
        )
        self._term_count = len(terms)
        self._lock = threading.RLock()
        self._source = _model.load(model)
        self._handle = _core.trainer_create(
            self._source._handle,
            as_arrays(example),
            _position("optimizer", optimizer, _OPTIMIZERS),
            settings,
        )
        # One data set often serves several trainers, so its spare arrays are only listed.
        for warning in self.warnings:
            if not warning.startswith(_UNUSED_ARRAY):
                warnings.warn(warning, stacklevel=2)

    @property
    def lr(self) -> float:
        """The learning rate before any schedule. Setting it scales those of `lr_for` with it."""
        with self._lock:
            return _core.trainer_rates(self._handle)[0]

    @lr.setter
    def lr(self, rate: float) -> None:
        with self._lock:
            _core.trainer_set_rate(self._handle, rate)

    @property
    def last_lr(self) -> float:
        """What the schedule made of `lr` in the last step; NaN before the first."""
        with self._lock:
            return _core.trainer_rates(self._handle)[1]

    @property
    def warnings(self) -> list[str]:
        """What setting up the training, and then using it, had to tell."""
        found = (_core.trainer_warning(self._handle, index) for index in itertools.count())
        with self._lock:
            return [str(warning) for warning in itertools.takewhile(bool, found)]

    @property
    def weights(self) -> dict[str, NDArray[Any]]:
        """A copy of the weights that are trained, by name."""
        with self._lock:
            return _core.trainer_weights(self._handle)

    def model(self) -> _model.Model:
        """The model with the weights and running statistics as they are now, for inference."""
        with self._lock:
            return self._source._derive(_core.trainer_model(self._handle))

    def evaluate(self, batch: Data) -> Metrics:
        """Measures the model on a batch, in inference mode."""
        with self._lock, self._issuing_warnings():
            return Metrics(*_core.trainer_measure(self._handle, as_arrays(batch), False, None)[:2])

    def counts(self, batch: Data) -> NDArray[np.float64]:
        """How much a batch counts in the mean of each loss, such as its targets that count."""
        with self._lock, self._issuing_warnings():
            found = _core.trainer_counts(self._handle, as_arrays(batch))
        return np.frombuffer(found, np.float64, self._term_count).copy()

    def gradients(
        self, batch: Data, totals: ArrayLike | None = None
    ) -> tuple[dict[str, NDArray[Any]], Metrics]:
        """The gradients of the batch's mean loss, by the weights' names, and its metrics.

        With `totals`, the sum of the `counts` of several batches, the gradients of those batches
        add up to the gradients of all their samples as one batch.
        """
        packed = None
        if totals is not None:
            packed = np.asarray(totals, np.float64).reshape(self._term_count).tobytes()
        with self._lock, self._issuing_warnings():
            arrays = as_arrays(batch)
            loss, accuracy, grads = _core.trainer_measure(self._handle, arrays, True, packed)
        return grads, Metrics(loss, accuracy)

    def apply(self, gradients: Mapping[str, ArrayLike]) -> None:
        """Takes one step of the optimiser with these gradients.

        Any running statistics take in the batches that `gradients` has seen since the last step.
        """
        with self._lock, self._issuing_warnings():
            _core.trainer_apply(self._handle, as_arrays(gradients))

    def step(self, batch: Data) -> Metrics:
        """Takes one step on a batch, and gives its metrics from before that."""
        with self._lock, self._issuing_warnings():
            return Metrics(*_core.trainer_step(self._handle, as_arrays(batch)))

    @staticmethod
    def order(count: int, seed: int, epoch: int) -> NDArray[np.int64]:
        """The order in which `fit` takes `count` samples in an epoch, of which the first is 1."""
        positions = np.arange(count, dtype=np.int64)
        _core.shuffle(seed, epoch, positions)
        return positions

    def fit(
        self,
        data: Data,
        *,
        epochs: int = 1,
        batch_size: int | None = None,
        accumulate: int = 1,
        shuffle: bool = True,
        seed: int = 0,
        validation: float = 0,
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_steps: int = 0,
        resume: bool = False,
        schedule: Schedule = None,
        warmup: int = 0,
        patience: int | None = None,
        min_delta: float = 0,
        progress: Callable[[Progress], bool | None] | None = None,
    ) -> None:
        """Trains on a data set, holding out the share `validation` of it.

        A step is `accumulate` batches. `progress` is called after each, and stops the training by
        returning True. With `resume`, a new trainer goes on from `checkpoint`, if that exists.
        Without it, a file that another run left there is kept under a new name, with a warning.

        `schedule` and `warmup` span this call, in place of the trainer's. With `patience`, it stops
        once the validation loss has not fallen by more than `min_delta` for that many epochs, and
        ends with the weights of the best epoch.
        """
        if min(epochs, accumulate, 1 if batch_size is None else batch_size) < 1:
            raise ValueError("epochs, batch_size and accumulate must be at least 1")
        if patience is not None and patience < 1:
            raise ValueError("patience must be at least 1")

        def report(epoch: int, last_epoch: int, step: int, steps: int, *numbers: float) -> bool:
            held_out = None if math.isnan(numbers[2]) else Metrics(*numbers[2:])
            state = Progress(epoch, last_epoch, step, steps, Metrics(*numbers[:2]), held_out)
            return bool(progress and progress(state))

        with self._lock, self._issuing_warnings():
            _core.trainer_fit(
                self._handle,
                as_arrays(data),
                epochs,
                batch_size or 0,
                accumulate,
                shuffle,
                seed,
                validation,
                os.fsencode(checkpoint or ""),
                checkpoint_steps,
                resume,
                _position("schedule", schedule or "constant", _SCHEDULES),
                warmup,
                patience or 0,
                min_delta,
                report if progress else None,
            )

    @contextlib.contextmanager
    def _issuing_warnings(self) -> Iterator[None]:
        """Hands the warnings that arise within it to Python's `warnings`, even after an error."""
        known = len(self.warnings)
        try:
            yield
        finally:
            for warning in self.warnings[known:]:
                warnings.warn(warning, stacklevel=4)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Trainer cannot be pickled or copied; use its model(), or a checkpoint")


def train(model: _model.Model, data: Data, settings: dict[str, Any]) -> _model.Model:
    """Makes a trainer and fits it, giving each of the settings to the one that takes it."""
    arrays = as_arrays(data)
    of_fit = set(Trainer.fit.__kwdefaults__ or {})
    if settings.get("total_steps"):
        of_fit -= {"schedule", "warmup"}
    trainer = Trainer(model, arrays, **{k: v for k, v in settings.items() if k not in of_fit})
    for warning in trainer.warnings:
        if warning.startswith(_UNUSED_ARRAY):
            warnings.warn(warning, stacklevel=3)
    trainer.fit(arrays, **{k: v for k, v in settings.items() if k in of_fit})
    return trainer.model()
