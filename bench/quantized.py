"""Times quantised models in plait, ONNX Runtime and OpenVINO, and their float32 sources in plait.

The ratio is the better peer's time over plait's. A quantised network magnifies rounding, so engines
are not compared with each other: each one's error is its distance from the float model's answer.
"""

import argparse
import dataclasses
import statistics
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

import engines
import machine
from contest import Engine, compete
from jobs import make_job, names_in, unquantized_path
from report import Report, common_parser, milliseconds

TITLES = "plait, ms", "ORT, ms", "OpenVINO, ms", "Ratio", "Float32, ms", "Error", "ORT's error"
# The rounding falls either way, so plait's error may be this many times ONNX Runtime's.
MARGIN = 1.25


def plait_on_source(job: engines.Job) -> engines.Open:
    return engines.plait(dataclasses.replace(job, path=unquantized_path(job.name)))


OURS: dict[str, Engine] = {"plait": engines.plait, "float32": plait_on_source}
# OpenVINO's precision is that of the layers that it does not run on integers.
PEERS: dict[str, Engine] = {
    "onnxruntime": engines.onnxruntime,
    "openvino": engines.openvino,
    "openvino-bf16": partial(engines.openvino, precision="bf16"),
}


def error(got: Sequence[Any], expected: Sequence[Any]) -> float:
    """The root mean square error over all outputs, relative to that of the expected ones."""
    a, b = (np.concatenate([np.ravel(each) for each in outputs]) for outputs in (got, expected))
    return float(np.linalg.norm(a - b) / np.linalg.norm(b))


def time_model(report: Report, job: engines.Job, options: argparse.Namespace) -> tuple[float, bool]:
    """Adds the model's row. Returns its ratio, and whether plait's answer is near enough."""
    results = compete(OURS | PEERS, job, options.seconds)
    if missing := {*OURS, "onnxruntime"} - results.keys():
        raise SystemExit(f"{job.name} did not run as {', '.join(sorted(missing))}")
    times = {name: min(r.times) if options.least else r.median for name, r in results.items()}
    openvino = [time for name, time in times.items() if name.startswith("openvino")]
    ratio = min([times["onnxruntime"], *openvino]) / times["plait"]
    answer = results["float32"].outputs
    ours, theirs = (error(results[name].outputs, answer) for name in ("plait", "onnxruntime"))
    cells = [milliseconds(times["plait"]), milliseconds(times["onnxruntime"])]
    cells += [milliseconds(min(openvino)) if openvino else "", f"{ratio:.2f}"]
    report.row([job.name, *cells, milliseconds(times["float32"]), f"{ours:.3f}", f"{theirs:.3f}"])
    return ratio, ours <= MARGIN * theirs


def main() -> None:
    options = common_parser(__doc__, ["quantized"]).parse_args()
    names = [name for group in options.models for name in names_in(group)]
    report, all_near = Report(), True
    report.add(f"{machine.cpu_name()}; batch {options.batch}.")
    for threads in options.threads:
        report.add()
        report.add(f"**{threads} thread{'s' * (threads > 1)}**:")
        report.add()
        report.header("Model", *TITLES)
        rows = [time_model(report, make_job(name, threads, options), options) for name in names]
        mean = statistics.geometric_mean(ratio for ratio, _ in rows)
        report.row(["**Geometric mean**", "", "", "", f"**{mean:.2f}**", "", "", ""])
        all_near &= all(is_near for _, is_near in rows)
    if options.update:
        report.write_into(options.update, "quantized")
    if not all_near:
        raise SystemExit(f"plait's error is more than {MARGIN} times ONNX Runtime's")


if __name__ == "__main__":
    main()
