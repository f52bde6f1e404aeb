"""Times plait and ONNX Runtime on a small model, by turns in this process."""

import os
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime
import plait

TURNS = 3
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Outcome:
    """The least time of a call in each engine, in seconds."""

    ours: float
    theirs: float
    agree: bool

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def open_session(runtime: Any, model: bytes, threads: int) -> Any:
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    return runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _least_time(session: Any, feeds: dict[str, Any], seconds: float) -> float:
    least, end = float("inf"), time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        session.run(None, feeds)
        least = min(least, time.perf_counter() - start)
    return least


def _agree(got: Any, expected: Any) -> bool:
    """Floats must be close. Rounding may tip a few labels or indices the other way."""
    if isinstance(expected, list):
        return len(got) == len(expected) and all(map(_agree, got, expected))
    if isinstance(expected, dict):
        return list(got) == list(expected) and np.allclose(
            list(got.values()), list(expected.values()), rtol=0, atol=TOLERANCE
        )
    if got.shape != expected.shape or got.dtype != expected.dtype:
        return False
    if expected.dtype == np.uint8:  # ONNX Runtime truncates resized pixels, which ONNX rounds.
        return bool(np.mean(np.abs(got.astype(int) - expected) > 1) < 0.01)
    if expected.dtype.kind != "f":
        return bool(np.mean(got != expected) < 0.01)
    share = max(TOLERANCE, 4 * float(np.finfo(expected.dtype).eps))
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return np.allclose(got, expected, rtol=0, atol=share * scale, equal_nan=True)


def duel(model: bytes, feeds: dict[str, Any], threads: int, seconds: float) -> Outcome:
    """Gives each engine about `seconds`. A session ends with its turn, and so do its threads."""
    times, outputs = {plait: float("inf"), onnxruntime: float("inf")}, {}
    for _ in range(TURNS):
        for runtime, least in times.items():
            session = open_session(runtime, model, threads)
            outputs[runtime] = session.run(None, feeds)
            times[runtime] = min(least, _least_time(session, feeds, seconds / TURNS))
            del session
    return Outcome(times[plait], times[onnxruntime], _agree(outputs[plait], outputs[onnxruntime]))


def peer_runs(model: bytes, feeds: dict[str, Any]) -> bool:
    try:
        open_session(onnxruntime, model, 1).run(None, feeds)
    except Exception:  # Its errors have no common class.
        return False
    return True
