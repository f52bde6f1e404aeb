"""How much of each model's time lies in steps that have work for all of many threads.

The times are those of one thread. The counts are those of `plait bench --profile`, which do not
depend on the cores that the machine has. The bound is Amdahl's: it is what those threads would gain
if handing out work and moving data between cores took no time.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from engines import Job
from jobs import make_job, names_in
from report import Report

WANTED_SHARE = 0.98
TURNS = 5


def trace(job: Job, threads: int, runs: int) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        inputs, saved = Path(folder, "inputs.npz"), Path(folder, "trace.json")
        np.savez(inputs, allow_pickle=False, **job.inputs)
        options = [f"--threads={threads}", f"--runs={runs}", f"--trace={saved}"]
        command = [sys.executable, "-m", "plait", "bench", str(job.path), str(inputs), *options]
        subprocess.run(command, check=True, capture_output=True)
        steps: list[dict[str, Any]] = json.loads(saved.read_text())["traceEvents"]
    return steps


def shares_of_time(job: Job) -> np.ndarray:
    """Of each step, by its least time."""
    times = np.min([[step["dur"] for step in trace(job, 1, 3)] for _ in range(TURNS)], axis=0)
    return np.asarray(times / times.sum())


def add_row(report: Report, job: Job, shares: np.ndarray, threads: int) -> float:
    """Returns the share of the time that has work for all the threads."""
    steps = trace(job, threads, 1)
    counts = np.array([step["args"]["threads"] for step in steps])
    short: Counter[str] = Counter()
    for step, count, share in zip(steps, counts, shares, strict=True):
        short[step["name"]] += share * (round(count) < threads)
    rest = ", ".join(f"{name} {share:.1%}" for name, share in short.most_common(3) if share > 0)
    covered, bound = 1 - short.total(), 1 / (shares / counts).sum()
    report.row([job.name, str(threads), f"{covered:.1%}", f"{bound:.1f}", rest])
    return covered


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["resnet50", "bert_base", "gpt2"])
    parser.add_argument("--threads", type=int, nargs="+", default=[32])
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--update", type=Path, metavar="PAGE", help="put the table in this page")
    options = parser.parse_args()
    report, least = Report(), 1.0
    report.header("Model", "Threads", "Time with work for all", "Bound on the gain", "The rest")
    for name in (name for group in options.models for name in names_in(group)):
        job = make_job(name, 1, options)
        shares = shares_of_time(job)
        least = min(least, *(add_row(report, job, shares, count) for count in options.threads))
    if options.update:
        report.write_into(options.update, "threads")
    raise SystemExit(0 if least >= WANTED_SHARE else 1)


if __name__ == "__main__":
    main()
