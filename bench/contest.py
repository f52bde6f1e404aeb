"""Times several engines on one job, each in a process of its own, in turns."""

import multiprocessing
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from engines import Job, Open, Run

Engine = Callable[[Job], Open]
Clock = Callable[[], float]

TURNS = 4
STARTS = 3
# Long enough for one engine's threads to stop spinning before the next engine starts.
PAUSE_SECONDS = 0.06


@dataclass
class Result:
    """One engine's figures, in seconds and bytes."""

    outputs: Sequence[Any]
    peak_memory: int = 0
    times: list[float] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(self.times)


def _memory(name: str) -> int:
    """A field of the process's status, such as VmRSS, in bytes."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(name))


def _time_runs(run: Run, seconds: float, calls: int, clock: Clock) -> list[float]:
    """The time of a call, from as many groups of `calls` as fit in `seconds`."""
    times: list[float] = []
    end = clock() + seconds
    while (start := clock()) < end or not times:
        for _ in range(calls):
            run()
        times.append((clock() - start) / calls)
    return times


def _start(open_model: Open) -> tuple[Run, Sequence[Any], float]:
    """Also returns the seconds from opening the model to the end of its first run."""
    start = time.perf_counter()
    run = open_model()
    outputs = run()
    return run, outputs, time.perf_counter() - start


def _time_start(engine: Engine, job: Job) -> float:
    return _start(engine(job))[2]


def first_result(engine: Engine, job: Job) -> float:
    """The median of a few fresh processes. Under a hypervisor that takes free memory back, the
    first of them can take several times as long, in any engine."""
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        return statistics.median(pool.apply(_time_start, (engine, job)) for _ in range(STARTS))


def _serve(engine: Engine, job: Job, pipe: Connection, clock: Clock) -> None:
    try:
        open_model = engine(job)
    except ImportError as error:
        pipe.send(error)
        return
    Path("/proc/self/clear_refs").write_text("5")  # Starts the peak afresh.
    baseline = _memory("VmRSS")
    run, outputs, first = _start(open_model)
    # Sending copies the outputs, which is not the engine's memory.
    peak = _memory("VmHWM")
    pipe.send(Result(outputs))
    del outputs
    Path("/proc/self/clear_refs").write_text("5")
    calls = 1 if first > 0.1 else max(1, int(1e-4 / min(_time_runs(run, 0.01, 1, clock))))
    while seconds := pipe.recv():
        pipe.send(_time_runs(run, seconds, calls, clock))
    pipe.send(max(peak, _memory("VmHWM")) - baseline)


def compete(
    engines: Mapping[str, Engine], job: Job, seconds: float, clock: Clock = time.perf_counter
) -> dict[str, Result]:
    """Gives each engine about `seconds`. One that is not installed, or fails, is left out."""
    context = multiprocessing.get_context("spawn")
    for file in job.path.parent.glob(f"{job.path.name}*"):
        file.read_bytes()  # No engine should be the one that waits for the disk.
    results, pipes, processes = {}, {}, []
    for name, engine in engines.items():
        pipe, their_end = context.Pipe()
        arguments = (engine, job, their_end, clock)
        processes.append(context.Process(target=_serve, args=arguments, daemon=True))
        processes[-1].start()
        their_end.close()
        try:
            reply = pipe.recv()
        except EOFError:  # The process has printed why.
            continue
        if isinstance(reply, Result):
            results[name], pipes[name] = reply, pipe
    for _ in range(TURNS):
        for name, pipe in pipes.items():
            time.sleep(PAUSE_SECONDS)
            pipe.send(seconds / TURNS)
            results[name].times += pipe.recv()
    for name, pipe in pipes.items():
        pipe.send(0)
        results[name].peak_memory = pipe.recv()
    for process in processes:
        process.join()
    return results


def difference(got: Sequence[Any], expected: Sequence[Any]) -> float:
    """The greatest error in any output, as a share of that output's largest element."""
    errors = [
        np.abs(np.subtract(a, b, dtype=np.float64)).max() / max(np.abs(b).max(), 1e-30)
        if a.shape == b.shape
        else np.inf
        for a, b in zip(got, expected, strict=True)
        if b.size
    ]
    return float(np.max(errors))
