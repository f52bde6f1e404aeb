"""Times plait beside OpenVINO in bfloat16, or in float32 with both held to AVX2.

The ratios are OpenVINO's time over plait's, so above 1 plait is ahead.
"""

import argparse
import importlib.metadata
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import engines
import machine
from contest import Engine, compete
from jobs import make_inputs, make_job, names_in
from report import Report, common_parser, milliseconds

# An error under this passes, whatever OpenVINO's is.
TOLERANCE = 1e-4
# The error differs by a quarter from one input to the next.
SEEDS = range(6)
MODELS = ["resnet50", "mobilenet_v2", "vit_b16", "bert_base", "minilm", "gpt2"]


@dataclass(frozen=True)
class Setting:
    plait: Engine
    openvino: Engine
    models: list[str]


SETTINGS = {
    "bfloat16": Setting(
        partial(engines.plait, precision="bfloat16"),
        partial(engines.openvino, precision="bf16"),
        [*MODELS, "lstm"],
    ),
    "avx2": Setting(
        partial(engines.plait, isa="avx2"),
        partial(engines.openvino, isa="AVX2"),
        [*MODELS, "whisper_encoder"],
    ),
}


def error(got: Sequence[Any], exact: Sequence[Any]) -> float:
    """The norm of the error as a share of the output's own, in the output where that is most."""
    pairs = zip(got, exact, strict=True)
    return float(np.max([np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in pairs]))


def mean_errors(setting: Setting, job: engines.Job, batch: int) -> list[float]:
    """How far plait and OpenVINO stray from ONNX Runtime's float32."""
    oracle, *runs = (each(job)() for each in (engines.onnxruntime, setting.plait, setting.openvino))
    errors = []
    for seed in SEEDS:
        job.inputs.update(make_inputs(job.name, batch, seed))
        exact = oracle()
        errors.append([error(run(), exact) for run in runs])
    return list(np.mean(errors, axis=0))


def latencies(setting: Setting, job: engines.Job, options: argparse.Namespace) -> list[float]:
    pair = {"plait": setting.plait, "openvino": setting.openvino}
    results = compete(pair, job, options.seconds)
    if results.keys() != pair.keys():
        raise SystemExit(f"an engine could not run {job.name}")
    return [min(r.times) if options.least else r.median for r in results.values()]


def time_models(report: Report, setting: Setting, options: argparse.Namespace) -> int:
    """Adds a row for each model, and returns in how many plait strays further than OpenVINO."""
    ratios: dict[int, list[float]] = {threads: [] for threads in options.threads}
    failures = 0
    for name in (name for group in options.models or setting.models for name in names_in(group)):
        cells = [name]
        for threads, column in ratios.items():
            ours, theirs = latencies(setting, make_job(name, threads, options), options)
            column.append(theirs / ours)
            cells += [milliseconds(ours), milliseconds(theirs), f"{column[-1]:.2f}"]
        ours, theirs = mean_errors(setting, make_job(name, 1, options), options.batch)
        failures += not ours <= max(theirs, TOLERANCE)
        report.row([*cells, f"{ours:.1e}", f"{theirs:.1e}"])
    means = [["", "", f"**{statistics.geometric_mean(c):.2f}**"] for c in ratios.values()]
    report.row(["**Geometric mean**", *(cell for cells in means for cell in cells), "", ""])
    return failures


def main() -> None:
    parser = common_parser(__doc__, [])
    parser.add_argument("--setting", choices=SETTINGS, default="bfloat16")
    options = parser.parse_args()
    report = Report()
    report.add(f"{machine.cpu_name()}; openvino {importlib.metadata.version('openvino')}.")
    report.add()
    titles = ["Model"]
    for threads in options.threads:
        titles += [f"plait on {threads}, ms", "OpenVINO, ms", "Ratio"]
    report.header(*titles, "plait's error", "OpenVINO's")
    failures = time_models(report, SETTINGS[options.setting], options)
    if options.update:
        report.write_into(options.update, options.setting)
    raise SystemExit(1 if failures else 0)


if __name__ == "__main__":
    main()
