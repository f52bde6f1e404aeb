"""Times training. A whole step of plait's Trainer runs beside one of eager PyTorch, and a forward
and a backward pass of a CNN beside plait's own forward pass.

The ratios are PyTorch's figure over plait's, so above 1 plait is ahead.
"""

import argparse
import importlib.metadata
import statistics
import time
from collections.abc import Mapping

import engines
import machine
import trainers
import workloads
from contest import Engine, Result, compete, difference
from jobs import make_job
from report import Report, common_parser, milliseconds
from workloads import SMALL_UNET, WORKLOADS

TRAINERS = {"plait": trainers.plait, "torch": trainers.torch}
PASSES = {"forward": engines.plait, "both": engines.plait_gradients}
CNNS = ["resnet50", "mobilenet_v2", "efficientnet_b0", "convnext_tiny", "unet", "deeplab_v3"]
GROUPS = {
    "steps": list(WORKLOADS),
    "passes": [f"passes:{name}" for name in [*CNNS, SMALL_UNET.name]],
}
TOLERANCE = 1e-3


def contend(
    chosen: Mapping[str, Engine], job: engines.Job, options: argparse.Namespace
) -> list[Result]:
    clock = time.process_time if options.processor_time else time.perf_counter
    results = compete(chosen, job, options.seconds, clock)
    if results.keys() != chosen.keys():
        raise SystemExit(f"{job.name} did not run in {' or '.join(chosen.keys() - results.keys())}")
    return list(results.values())


def seconds(result: Result, options: argparse.Namespace) -> float:
    return min(result.times) if options.least else result.median


def megabytes(result: Result) -> str:
    return f"{result.peak_memory / 1e6:.0f}"


def mean(ratios: list[float]) -> str:
    return f"**{statistics.geometric_mean(ratios):.2f}**" if ratios else ""


def time_steps(report: Report, names: list[str], threads: int, options: argparse.Namespace) -> None:
    workloads.fetch([WORKLOADS[name] for name in names])
    chosen = {name: engine for name, engine in TRAINERS.items() if name not in options.without}
    report.add()
    report.header(
        "Step", "plait, ms", "PyTorch, ms", "Ratio", "plait, MB", "PyTorch, MB", "Ratio",
        "First loss", "PyTorch's",
    )  # fmt: skip
    speeds, memories = [], []
    for name in names:
        job = engines.Job(name, WORKLOADS[name].path, WORKLOADS[name].batch(), threads)
        ours, *peers = contend(chosen, job, options)
        cells = [milliseconds(seconds(ours, options)), "", "", megabytes(ours), "", ""]
        losses = [f"{result.outputs[0][0]:.5g}" for result in (ours, *peers)]
        for theirs in peers:
            if not difference(ours.outputs, theirs.outputs) <= TOLERANCE:
                raise SystemExit(f"the losses of {name} differ: {' and '.join(losses)}")
            speeds.append(seconds(theirs, options) / seconds(ours, options))
            memories.append(theirs.peak_memory / ours.peak_memory)
            cells[1:3] = milliseconds(seconds(theirs, options)), f"{speeds[-1]:.2f}"
            cells[4:6] = megabytes(theirs), f"{memories[-1]:.2f}"
        report.row([name, *cells, *losses])
    report.row(["**Geometric mean**", "", "", mean(speeds), "", "", mean(memories), "", ""])


def passes_job(name: str, threads: int, options: argparse.Namespace) -> engines.Job:
    if name != SMALL_UNET.name:
        return make_job(name, threads, options)
    workloads.fetch([SMALL_UNET])
    return engines.Job(name, SMALL_UNET.path, SMALL_UNET.draw_inputs(options.batch), threads)


def time_passes(
    report: Report, names: list[str], threads: int, options: argparse.Namespace
) -> None:
    report.add()
    report.header(f"CNN, batch {options.batch}", "Forward, ms", "And backward, ms", "Multiple")
    multiples = []
    for name in names:
        results = contend(PASSES, passes_job(name, threads, options), options)
        forward, both = (seconds(result, options) for result in results)
        multiples.append(both / forward)
        report.row([name, milliseconds(forward), milliseconds(both), f"{multiples[-1]:.2f}"])
    report.row(["**Geometric mean**", "", "", mean(multiples)])


def main() -> None:
    parser = common_parser(__doc__, list(GROUPS))
    known = [*GROUPS, *GROUPS["steps"], *GROUPS["passes"]]
    parser.epilog = f"The names are {', '.join(known)}. --batch is for the passes alone."
    parser.set_defaults(threads=[1])
    parser.add_argument("--without", nargs="+", default=[], choices=["torch"])
    parser.add_argument(
        "--processor-time", action="store_true", help="count that, as on a busy machine"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.models if name not in known]:
        parser.error(f"nothing is called {unknown[0]}; there are {', '.join(known)}")
    names = [name for each in options.models for name in GROUPS.get(each, [each])]
    steps = [name for name in names if name in WORKLOADS]
    passes = [name.removeprefix("passes:") for name in names if name not in WORKLOADS]
    peer = f"; PyTorch {importlib.metadata.version('torch')}" if not options.without else ""
    clock = "; processor time" * options.processor_time
    report = Report()
    for threads in options.threads:
        report.add()
        report.add(f"{machine.cpu_name()}{peer}; {threads} thread{'s' * (threads > 1)}{clock}.")
        if steps:
            time_steps(report, steps, threads, options)
        if passes:
            time_passes(report, passes, threads, options)
    if options.update:
        report.write_into(options.update, "train")


if __name__ == "__main__":
    main()
