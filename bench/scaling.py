"""How the time and memory of each job grow with the number of nodes.

Each figure is one run of the command: its processor time, and its peak resident memory. Growth is
the ratio between the largest and the smallest size, so linear growth equals the ratio of the sizes.
"""

import argparse
import os
import subprocess
import tempfile
from itertools import pairwise
from pathlib import Path

import onnx
from onnx import TensorProto, helper

COMMAND = Path(__file__).parents[1] / "build/bin/plait"
JOBS = {
    "info": ["info"],
    "check": ["check"],
    "grad": ["grad", "-o", "gradient.onnx"],
    "run": ["run", "--random", "--threads=1"],
}


def chain(size: int) -> list[onnx.NodeProto]:
    names = ["x", *(f"v{i}" for i in range(1, size)), "y"]
    return [helper.make_node("Tanh", [a], [b]) for a, b in pairwise(names)]


def fan_out(size: int) -> list[onnx.NodeProto]:
    """Each branch has a slope of its own, so that none can be merged with another."""
    names = [f"v{i}" for i in range(1, size)]
    branches = [
        helper.make_node("LeakyRelu", ["x"], [name], alpha=i / size) for i, name in enumerate(names)
    ]
    return [*branches, helper.make_node("Sum", names, ["y"])]


def write_model(nodes: list[onnx.NodeProto], path: Path) -> None:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", 4]) for name in "xy")
    graph = helper.make_graph(nodes, "scaling", [x], [y])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def measure(job: list[str], model: Path) -> tuple[float, float]:
    """Seconds and MiB. GNU time measures, since a child of Python starts with Python's peak."""
    report = model.with_suffix(".usage")
    timer = ["time", "--format=%U %S %M", f"--output={report}"]
    command = [*timer, os.fspath(COMMAND), job[0], model.name, *job[1:]]
    subprocess.run(command, cwd=model.parent, check=True, capture_output=True)
    user, system, kibibytes = map(float, report.read_text().split())
    return user + system, kibibytes / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[20_000, 200_000])
    sizes = parser.parse_args().sizes
    print("| Graph | Job |", *(f"{size:,} nodes |" for size in sizes), "Growth |")
    print("|---" * (len(sizes) + 3) + "|")
    for shape in (chain, fan_out):
        with tempfile.TemporaryDirectory() as folder:
            models = [Path(folder, f"{size}.onnx") for size in sizes]
            for size, model in zip(sizes, models, strict=True):
                write_model(shape(size), model)
            for name, job in JOBS.items():
                costs = [measure(job, model) for model in models]
                cells = (f"{seconds:.2f} s, {memory:.0f} MiB |" for seconds, memory in costs)
                time, memory = (b / max(a, 0.01) for a, b in zip(costs[0], costs[-1], strict=True))
                growth = f"{time:.1f}, {memory:.1f} |"
                print(f"| {shape.__name__} | {name} |", *cells, growth, flush=True)


if __name__ == "__main__":
    main()
