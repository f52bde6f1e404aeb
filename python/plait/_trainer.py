"""Fine-tuning."""

from __future__ import annotations

import contextlib
import itertools
import math
import numbers
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, NoReturn, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plait import _core, _losses, _model
from plait._batches import Batches
from plait._data import Arrays, Data, Opened, as_arrays, example_of, handle_of, open_data, settle
from plait._gradients import Names, as_names
from plait._options import precision_number
from plait._thread_pool import ThreadPool, pool_handle
from plait._warnings import warn

Schedule: TypeAlias = Literal["constant", "cosine", "linear"] | None

_OPTIMIZERS = ("adamw", "sgd")
_SCHEDULES = ("constant", "cosine", "linear")
UNUSED_ARRAY = "the array "  # How the library's warning of one starts.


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
    """0 until the last, for batches of an unknown count."""
    training: Metrics
    """Over the epoch so far."""
    validation: Metrics | None
    """After an epoch's last step, if samples are held out."""


def _is_one_batch(data: Any) -> bool:
    if isinstance(data, str | os.PathLike):
        return os.path.isfile(data) and os.fspath(data).endswith(".npz")
    return hasattr(data, "items")


def _check_batches(data: Opened | None, epochs: int, shuffle: bool | None = None) -> None:
    if not isinstance(data, Batches):
        return
    if epochs > 1 and data._is_spent_by_a_pass:
        raise ValueError(
            "an iterator is spent after one epoch; give a list, an iterable that can start again, "
            "or a function from the epoch to an iterator"
        )
    if shuffle and not data._is_list:
        raise ValueError("only a list of batches can be shuffled; an iterable sets its own order")


def _position(what: str, name: str, choices: tuple[str, ...]) -> int:
    if name not in choices:
        raise ValueError(f"{what} must be one of {', '.join(choices)}, not {name!r}")
    return choices.index(name)


class Trainer:
    """A model's weights under training, with the state of their optimiser.

    `example` is a batch, or any data that `fit` takes. `loss` is a name or a model as in `Loss`,
    whose settings follow it here; or else one `Loss` or several, whose weighted sum is minimised.
    `wrt` picks weights by name or glob, and by default all are trained. No gradient passes through
    the values in `stop_gradient`.

    `lr_for` maps names or globs of weights to rates of their own. The rates rise from 0 over
    `warmup` steps, and a `schedule` then lowers them to 0 at `total_steps`, or without that at the
    end of each `fit`. `threads`, `thread_pool` and `precision` are as in `SessionOptions`. With a
    `device`, such as "cuda" or "opencl:1", the weights and the optimiser's state stay there. The
    other settings have PyTorch's meanings and defaults.
    """

    # So that setting a name that means nothing, such as `momentum`, is an error.
    __slots__ = ("__weakref__", "_handle", "_kinds", "_lock", "_names", "_source", "_targets")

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
        device: str = "cpu",
        precision: str = "float32",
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
            device,
            precision_number(precision),
        )
        self._kinds = [term[0] for term in terms]
        self._targets = [str(term[1]) for term in terms if term[1]]
        self._lock = threading.RLock()
        self._source = _model.load(model)
        # Of the arrays in a batch that is a tuple.
        self._names = list(dict.fromkeys([x.name for x in self._source.inputs] + self._targets))
        if isinstance(example, Iterator):
            raise TypeError(
                "an iterator would lose the batch that is taken as an example; give a batch, or "
                "the same plait.Batches(iterator) here and to fit"
            )
        self._handle = _core.trainer_create(
            self._source._handle,
            example_of(self._open(example), self._names),
            _position("optimizer", optimizer, _OPTIMIZERS),
            settings,
        )
        # One data set often serves several trainers, so its spare arrays are only listed.
        for warning in self.warnings:
            if not warning.startswith(UNUSED_ARRAY):
                warn(warning)

    def _open(self, data: Data, like: Opened | None = None) -> Opened:
        return open_data(data, self._source, like, target=next(iter(self._targets), None))

    @property
    def _may_join_samples(self) -> bool:
        """Whether a sample's gradient may depend on the rest of its batch."""
        return bool(self.statistics) or any(map(_losses.is_the_users, self._kinds))

    @property
    def keys(self) -> list[str]:
        """The names of the arrays that a batch must have."""
        return list(dict.fromkeys(_core.trainer_keys(self._handle)))

    def seed(self, seed: int) -> None:
        """Seeds dropout and the model's other random numbers, until a `fit` sets its own seed."""
        with self._lock:
            _core.trainer_set_seed(self._handle, seed)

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

    @property
    def statistics(self) -> dict[str, NDArray[Any]]:
        """A copy of the running statistics that training updates, by name."""
        with self._lock:
            return _core.trainer_statistics(self._handle)

    def model(self) -> _model.Model:
        """The model with the weights and running statistics as they are now, for inference."""
        with self._lock:
            return self._source._derive(_core.trainer_model(self._handle))

    def evaluate(self, batch: Data, *, batch_size: int | None = None) -> Metrics:
        """Measures the model in inference mode, on a batch or on any data that `fit` takes.

        Without `batch_size`, arrays or a single .npz file are run as one batch.
        """
        if batch_size is not None and batch_size < 1:
            raise ValueError("batch_size must be at least 1")
        with self._lock, self._issuing_warnings():
            if batch_size is None and _is_one_batch(batch):
                arrays = as_arrays(cast(Arrays, batch))
                return Metrics(*_core.trainer_measure(self._handle, arrays, False, None)[:2])
            with handle_of(self._open(batch), self._names) as handle:
                return Metrics(*_core.trainer_evaluate(self._handle, handle, batch_size or 0))

    def counts(self, batch: Arrays) -> NDArray[np.float64]:
        """How much a batch counts in the mean of each loss, such as its targets that count."""
        with self._lock, self._issuing_warnings():
            found = _core.trainer_counts(self._handle, as_arrays(batch))
        return np.frombuffer(found, np.float64, len(self._kinds)).copy()

    def gradients(
        self, batch: Arrays, totals: ArrayLike | None = None
    ) -> tuple[dict[str, NDArray[Any]], Metrics]:
        """The gradients of the batch's mean loss, by the weights' names, and its metrics.

        With `totals`, the sum of the `counts` of several batches, the gradients of those batches
        add up to the gradients of all their samples as one batch.
        """
        packed = None
        if totals is not None:
            packed = np.asarray(totals, np.float64).reshape(len(self._kinds)).tobytes()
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

    def step(self, batch: Arrays) -> Metrics:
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
        shuffle: bool | None = None,
        seed: int = 0,
        validation: float | Data = 0,
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_steps: int = 0,
        resume: bool = False,
        schedule: Schedule = None,
        warmup: int = 0,
        patience: int | None = None,
        min_delta: float = 0,
        progress: Callable[[Progress], bool | None] | None = None,
    ) -> None:
        """Trains on arrays by name, or on whatever `Dataset` or `Batches` takes.

        Samples are shuffled by default. Batches keep their order, unless they are a list and
        `shuffle` is true. `validation` is a share of the data to hold out, or data of its own.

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

        def report(epoch: int, last_epoch: int, step: int, steps: int, *means: float) -> bool:
            measured = None if math.isnan(means[2]) else Metrics(*means[2:])
            state = Progress(epoch, last_epoch, step, steps, Metrics(*means[:2]), measured)
            return bool(progress and progress(state))

        opened = self._open(data)
        share = float(validation) if isinstance(validation, numbers.Real) else None
        held_out = self._open(cast(Data, validation), opened) if share is None else None
        _check_batches(opened, epochs, shuffle)
        _check_batches(held_out, epochs)
        with (
            self._lock,
            self._issuing_warnings(),
            handle_of(opened, self._names, accumulate) as handle,
            handle_of(held_out, self._names) as held_out_handle,
        ):
            _core.trainer_fit(
                self._handle,
                handle,
                held_out_handle,
                epochs,
                batch_size or 0,
                accumulate,
                not isinstance(opened, Batches) if shuffle is None else shuffle,
                seed,
                share or 0,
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
                warn(warning)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Trainer cannot be pickled or copied; use its model(), or a checkpoint")


def train(model: _model.Model, data: Data, settings: dict[str, Any]) -> _model.Model:
    """Makes a trainer and fits it, giving each of the settings to the one that takes it."""
    model, opened, settings = settle(model, data, settings)
    of_fit = set(Trainer.fit.__kwdefaults__ or {})
    if settings.get("total_steps"):
        of_fit -= {"schedule", "warmup"}
    trainer = Trainer(model, opened, **{k: v for k, v in settings.items() if k not in of_fit})
    for warning in trainer.warnings:
        if warning.startswith(UNUSED_ARRAY):
            warn(warning)
    trainer.fit(opened, **{k: v for k, v in settings.items() if k in of_fit})
    return trainer.model()
