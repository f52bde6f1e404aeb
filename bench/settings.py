"""Times plait beside OpenVINO in bfloat16, and in float32 with both held to AVX2.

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
from contest import Engine, Result, compete
from jobs import make_job, names_in
from report import Report, common_parser, milliseconds

# An error under this passes, whatever OpenVINO's is.
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Setting:
    plait: Engine
    openvino: Engine
    models: list[str]


SETTINGS = {
    "bfloat16": Setting(
        partial(engines.plait, precision="bfloat16"),
        partial(engines.openvino, precision="bf16"),
        ["resnet50", "mobilenet_v2", "vit_b16", "bert_base", "minilm", "gpt2", "lstm"],
    ),
    "avx2": Setting(
        partial(engines.plait, isa="avx2"),
        partial(engines.openvino, isa="AVX2"),
        ["resnet50", "mobilenet_v2", "vit_b16", "bert_base", "minilm", "gpt2", "whisper_encoder"],
    ),
}


def error(result: Result, exact: Sequence[Any]) -> float:
    """The norm of the error, as a share of the output's own, in the output where that is most."""
    pairs = zip(result.outputs, exact, strict=True)
    return float(np.max([np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in pairs]))


def time_setting(report: Report, setting: Setting, options: argparse.Namespace) -> int:
    """Adds the setting's rows, and returns in how many plait strays further than OpenVINO."""
    names = [name for group in options.models or setting.models for name in names_in(group)]
    pair = {"plait": setting.plait, "openvino": setting.openvino}
    failures = 0
    for threads in options.threads:
        ratios = []
        for name in names:
            job = make_job(name, threads, options)
            results = list(compete(pair, job, options.seconds).values())
            if len(results) < len(pair):
                raise SystemExit(f"an engine could not run {name}")
            ours, theirs = (min(r.times) if options.least else r.median for r in results)
            exact = engines.onnxruntime(job)()()
            our_error, their_error = (error(result, exact) for result in results)
            ratios.append(theirs / ours)
            failures += not our_error <= max(their_error, TOLERANCE)
            speed = [milliseconds(ours), milliseconds(theirs), f"{ratios[-1]:.2f}"]
            report.row([name, str(threads), *speed, f"{our_error:.1e}", f"{their_error:.1e}"])
        mean = f"**{statistics.geometric_mean(ratios):.2f}**"
        report.row(["**Geometric mean**", str(threads), "", "", mean, "", ""])
    return failures


def main() -> None:
    parser = common_parser(__doc__, [])
    parser.add_argument("--setting", choices=SETTINGS, default="bfloat16")
    options = parser.parse_args()
    report = Report()
    report.add(f"{machine.cpu_name()}; openvino {importlib.metadata.version('openvino')}.")
    report.add()
    report.header(
        "Model", "Threads", "plait, ms", "OpenVINO, ms", "Ratio", "plait's error", "OpenVINO's"
    )
    failures = time_setting(report, SETTINGS[options.setting], options)
    if options.update:
        report.write_into(options.update, options.setting)
    raise SystemExit(1 if failures else 0)


if __name__ == "__main__":
    main()
