from collections.abc import Iterable
from typing import Any, NewType, TypeAlias

from plait._errors import Error as Error

ModelHandle = NewType("ModelHandle", object)
DerivativeHandle = NewType("DerivativeHandle", object)
TrainerHandle = NewType("TrainerHandle", object)
ReportHandle = NewType("ReportHandle", object)
SessionHandle = NewType("SessionHandle", object)
# The kind, the element type, the shape, and what a container holds.
Type: TypeAlias = tuple[int, int, list[int | str | None] | None, Type] | None
# What is differentiated, with respect to what, and then wrt_weights, forward, suffix and the stops.
GradientRequest: TypeAlias = tuple[
    tuple[str, ...], tuple[str, ...], bool, bool, str | None, tuple[str, ...]
]
# The fields of each loss, wrt, the stops, the rates by glob, the optimiser's numbers (None for a
# default), the schedule with its warm-up and total, threads and the pool.
TrainerSettings: TypeAlias = tuple[
    tuple[tuple[object, ...], ...],
    tuple[str, ...],
    tuple[str, ...],
    tuple[tuple[str, float], ...],
    tuple[float | None, ...],
    tuple[int, int, int],
    int,
    object,
]

version: str

def load(path: bytes, budget: int, /) -> ModelHandle: ...
def parse(content: bytes | bytearray | memoryview, budget: int, /) -> ModelHandle: ...
def save(model: ModelHandle, path: bytes, /) -> None: ...
def serialize(model: ModelHandle, /) -> bytes: ...
def expose(model: ModelHandle, names: tuple[str, ...], /) -> ModelHandle: ...
def metadata(model: ModelHandle, /) -> str: ...
def inputs(model: ModelHandle, /) -> list[tuple[str, Type, bool]]: ...
def outputs(model: ModelHandle, /) -> list[tuple[str, Type]]: ...
def data_files(model: ModelHandle, /) -> list[bytes]: ...
def warnings(model: ModelHandle, /) -> list[str]: ...
def grad(model: ModelHandle, request: GradientRequest, /) -> ModelHandle: ...
def verify_grad(model: ModelHandle, request: GradientRequest, inputs: dict[str, Any], /) -> str: ...
def derivative_create(
    model: ModelHandle, kind: int, request: GradientRequest, example: dict[str, Any], /
) -> DerivativeHandle: ...
def derivative_warning(derivative: DerivativeHandle, index: int, /) -> str | None: ...
def derivative_compute(
    derivative: DerivativeHandle, inputs: dict[str, Any], /
) -> dict[str, Any]: ...
def shuffle(seed: int, epoch: int, positions: object, /) -> None: ...
def thread_pool_create(threads: int, /) -> tuple[object, int]: ...
def trainer_create(
    model: ModelHandle, example: dict[str, Any], optimizer: int, settings: TrainerSettings, /
) -> TrainerHandle: ...
def trainer_rates(trainer: TrainerHandle, /) -> tuple[float, float]: ...
def trainer_set_rate(trainer: TrainerHandle, rate: float, /) -> None: ...
def trainer_warning(trainer: TrainerHandle, index: int, /) -> str | None: ...
def trainer_weights(trainer: TrainerHandle, /) -> dict[str, Any]: ...
def trainer_model(trainer: TrainerHandle, /) -> ModelHandle: ...
def trainer_counts(trainer: TrainerHandle, batch: dict[str, Any], /) -> bytes: ...
def trainer_measure(
    trainer: TrainerHandle, batch: dict[str, Any], with_gradients: bool, totals: bytes | None, /
) -> tuple[float, float, Any]: ...
def trainer_apply(trainer: TrainerHandle, gradients: dict[str, Any], /) -> None: ...
def trainer_fit(
    trainer: TrainerHandle,
    data: dict[str, Any],
    epochs: int,
    batch_size: int,
    accumulate: int,
    shuffle: bool,
    seed: int,
    validation: float,
    checkpoint: bytes,
    checkpoint_steps: int,
    resume: bool,
    schedule: int,
    warmup: int,
    patience: int,
    min_delta: float,
    report: object,
    /,
) -> None: ...
def check(
    model: ModelHandle,
    sizes: tuple[tuple[str, int], ...],
    values: dict[str, Any],
    shapes: tuple[tuple[str, str], ...],
    independent: tuple[str, ...],
    assume_declared: bool,
    strict: bool,
    /,
) -> ReportHandle: ...
def report_json(report: ReportHandle, /) -> str: ...
def report_dot(report: ReportHandle, /) -> str: ...
def report_annotate(report: ReportHandle, /) -> ModelHandle: ...
def simplify(model: ModelHandle, sizes: tuple[tuple[str, int], ...], /) -> ModelHandle: ...
def fix(
    model: ModelHandle,
    axes: tuple[tuple[str, int, str], ...],
    sizes: tuple[tuple[str, int], ...],
    /,
) -> ModelHandle: ...
def compile(
    model: ModelHandle,
    threads: int,
    plain: bool,
    winograd: bool,
    sizes: tuple[tuple[str, int], ...],
    thread_pool: object,
    /,
) -> SessionHandle: ...
def output_type(session: SessionHandle, index: int, /) -> Type: ...
def run(
    session: SessionHandle,
    input_positions: dict[str, int],
    output_positions: dict[str, int],
    names: Iterable[str] | None,
    feeds: dict[str, Any],
    run_options: object,
    out: dict[str, Any] | None,
    donate: dict[str, Any] | None,
    /,
) -> list[Any]: ...
def plan(session: SessionHandle, /) -> str: ...
