"""Times plait beside ONNX Runtime and OpenVINO, and checks that their outputs agree.

The ratios are the other engine's figure over plait's, so above 1 plait is ahead.
"""

import argparse
import importlib.metadata
import statistics

import engines
import machine
from contest import Result, compete, difference, first_result
from jobs import make_job, names_in
from report import Report, common_parser, milliseconds

ENGINES = {"plait": engines.plait, "onnxruntime": engines.onnxruntime, "openvino": engines.openvino}
TOLERANCE = 1e-4
# Its first result and its memory are too small to measure.
TOO_SMALL = {"mlp"}
TITLES = (
    "Model", "plait, ms", "ORT, ms", "Ratio", "OpenVINO, ms", "Ratio", "Share of limit",
    "First result, ms", "Ratio to ORT", "Peak, MB", "Ratio to ORT",
)  # fmt: skip


def symbols_of(job: engines.Job) -> dict[str, int]:
    import plait

    return {
        symbol: size
        for declared in plait.load(job.path).inputs
        for symbol, size in zip(declared.shape, job.inputs[declared.name].shape, strict=True)
        if isinstance(symbol, str) and symbol.isidentifier()
    }


def figures(job: engines.Job, results: dict[str, Result], least: bool) -> list[str | float]:
    """The cells of a row, with the ratios as numbers."""
    latency = {name: min(r.times) if least else r.median for name, r in results.items()}
    cells: list[str | float] = [job.name, milliseconds(latency["plait"])]
    for peer in ("onnxruntime", "openvino"):
        seconds = latency.get(peer)
        cells += [milliseconds(seconds), seconds / latency["plait"]] if seconds else ["", ""]
    if job.name in TOO_SMALL:
        return cells + [""] * 5
    ours, theirs = results["plait"], results["onnxruntime"]
    our_start, their_start = (first_result(ENGINES[name], job) for name in ("plait", "onnxruntime"))
    return [
        *cells,
        machine.share_of_limit(job, symbols_of(job), latency["plait"]),
        milliseconds(our_start),
        their_start / our_start,
        f"{ours.peak_memory / 1e6:.0f}",
        theirs.peak_memory / ours.peak_memory,
    ]


def time_group(report: Report, names: list[str], threads: int, options: argparse.Namespace) -> int:
    """Adds the group's rows, and returns how many models went wrong."""
    chosen = {name: run for name, run in ENGINES.items() if name not in options.without}
    ratios: list[list[float]] = [[] for _ in TITLES]
    failures = 0
    for name in names:
        job = make_job(name, threads, options)
        results = compete(chosen, job, options.seconds)
        if not {"plait", "onnxruntime"} <= results.keys():
            report.row([name, "**failed**"])
            failures += 1
            continue
        cells = figures(job, results, options.least)
        error = difference(results["plait"].outputs, results["onnxruntime"].outputs)
        if not error <= TOLERANCE:
            cells[0] = f"{name} **differs by {error:.1e}**"
            failures += 1
        report.row(cell if isinstance(cell, str) else f"{cell:.2f}" for cell in cells)
        for column, cell in zip(ratios, cells, strict=True):
            column += [cell] if isinstance(cell, float) else []
    if len(names) > 1:
        means = [f"**{statistics.geometric_mean(c):.2f}**" if c else "" for c in ratios]
        report.row(["**Geometric mean**", *means[1:]])
    return failures


def versions(without: list[str]) -> str:
    installed = {package.name: package.version for package in importlib.metadata.distributions()}
    peers = [name for name in ENGINES if name in installed and name not in ["plait", *without]]
    return ", ".join(f"{name} {installed[name]}" for name in peers)


def main() -> None:
    parser = common_parser(__doc__, ["benchmark", "general"])
    parser.add_argument("--without", nargs="+", default=[], choices=["openvino"])
    options = parser.parse_args()
    groups = [names_in(name) for name in options.models]
    report, failures = Report(), 0
    report.add(f"{machine.cpu_name()}; {versions(options.without)}; batch {options.batch}.")
    for threads in options.threads:
        best = machine.limits(threads)
        report.add()
        report.add(
            f"**{threads} thread{'s' * (threads > 1)}**, whose limits are "
            f"{best.flops / 1e9:.0f} GFLOP/s and {best.bytes / 1e9:.0f} GB/s:"
        )
        report.add()
        report.header(*TITLES)
        failures += sum(time_group(report, names, threads, options) for names in groups)
    if options.update:
        report.write_into(options.update, "speed")
    raise SystemExit(1 if failures else 0)


if __name__ == "__main__":
    main()
