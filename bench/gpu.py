"""Times plait on a GPU beside PyTorch, both eager and replayed from a CUDA graph, at one precision,
and checks that their outputs agree.

The ratios are PyTorch's time over plait's, so above 1 plait is ahead. PyTorch must be a build for
CUDA. Beside a device that is no GPU, it runs on the CPU, which serves only to try this script.
"""

import argparse
import statistics
from dataclasses import replace
from functools import partial
from pathlib import Path

import gpu_engines
from contest import Result, compete, difference
from gpu_engines import Setting
from jobs import make_job, names_in
from report import Report, milliseconds

PEERS = {"eager": gpu_engines.torch_eager, "graph": gpu_engines.torch_graph}
TITLES = ("plait, ms", "Eager PyTorch, ms", "Ratio", "Its CUDA graph, ms", "Ratio")
# As shares of an output's largest element. Both sides round, and not in the same places.
TOLERANCES = {"float32": 1e-4, "tf32": 2e-2, "float16": 5e-2, "bfloat16": 2e-1}
# For the geometric means of the ratios, by whether the run goes backward too, and by its batch.
TARGETS = {
    (False, 1): {"eager": 4.0, "graph": 1.5},
    (False, 32): {"eager": 1.0, "graph": 1.0},
    (True, 1): {"eager": 3.0},
    (True, 32): {"eager": 1.0},
}


def label_of(name: str, results: dict[str, Result], setting: Setting) -> str:
    """The model's name, with anything that went wrong."""
    if not {"plait", "eager"} <= results.keys():
        return f"{name} **failed**"
    error = difference(results["plait"].outputs, results["eager"].outputs)
    return name if error <= TOLERANCES[setting.precision] else f"{name} **differs by {error:.1e}**"


def summary(ratios: list[float], models: int, target: float | None) -> str:
    if not ratios:
        return ""
    mean = statistics.geometric_mean(ratios)
    notes = [f"of {len(ratios)}"] if len(ratios) < models else []
    notes += [f"{'meets' if mean >= target else 'misses'} {target:g}"] if target else []
    return ", ".join([f"**{mean:.2f}**", *notes])


def time_table(report: Report, setting: Setting, batch: int, options: argparse.Namespace) -> int:
    """Adds a table, and returns how many models went wrong."""
    names = [name for each in options.models for name in names_in(each)]
    engines = {"plait": gpu_engines.plait, **PEERS}
    if setting.torch_device == "cpu":
        del engines["graph"]
    ratios: dict[str, list[float]] = {peer: [] for peer in PEERS}
    failures = 0
    report.add()
    report.header(f"Forward{' and backward' * setting.backward}, batch {batch}", *TITLES)
    for name in names:
        job = make_job(name, 0, argparse.Namespace(batch=batch))
        bound = {each: partial(engine, setting) for each, engine in engines.items()}
        results = compete(bound, job, options.seconds)
        ours = results["plait"].median if "plait" in results else None
        cells = [label_of(name, results, setting), milliseconds(ours) if ours else ""]
        failures += cells[0] != name
        for peer in PEERS:
            if ours and peer in results:
                ratios[peer].append(results[peer].median / ours)
                cells += [milliseconds(results[peer].median), f"{ratios[peer][-1]:.2f}"]
            else:
                cells += ["", ""]
        report.row(cells)
    targets = TARGETS.get((setting.backward, batch), {}) if "graph" in engines else {}
    eager, graph = (summary(ratios[peer], len(names), targets.get(peer)) for peer in PEERS)
    report.row(["**Geometric mean**", "", "", eager, "", graph])
    return failures


def find_setting(options: argparse.Namespace) -> tuple[Setting, str]:
    """Where each side is to run, and a line that says so."""
    import plait
    import torch

    try:
        device = plait.device(options.device)
    except plait.Error as error:
        raise SystemExit(str(error)) from None
    if device.is_gpu and not torch.cuda.is_available():
        raise SystemExit(f"PyTorch {torch.__version__} finds no GPU; install a build for CUDA")
    on_gpu = device.name if device.name.startswith("cuda") else "cuda:0"
    setting = Setting(device.name, on_gpu if device.is_gpu else "cpu", options.precision, False)
    return setting, (
        f"{device.model} as {device.name}; PyTorch {torch.__version__} on {setting.torch_device}; "
        f"{setting.precision}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["benchmark"], help="names or groups")
    parser.add_argument("--device", default="cuda", help="plait's: cuda[:N] or opencl[:N]")
    parser.add_argument("--precision", choices=TOLERANCES, default="float32")
    parser.add_argument("--batch", type=int, nargs="+", default=[1, 32])
    passes = ["forward", "backward"]
    parser.add_argument("--passes", nargs="+", choices=passes, default=passes)
    parser.add_argument("--seconds", type=float, default=0.8, help="for each engine and model")
    parser.add_argument("--update", type=Path, metavar="PAGE", help="put the tables in this page")
    options = parser.parse_args()
    setting, description = find_setting(options)
    report = Report()
    report.add(description)
    failures = sum(
        time_table(report, replace(setting, backward=each == "backward"), batch, options)
        for each in options.passes
        for batch in options.batch
    )
    if options.update:
        report.write_into(options.update, "gpu")
    raise SystemExit(1 if failures else 0)


if __name__ == "__main__":
    main()
