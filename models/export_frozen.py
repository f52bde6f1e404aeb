"""Exports the architectures of `frozen_table.py` to the cache, with every size frozen.

Beside each lie PyTorch's results at other sizes: with a batch of 1, and then once with one of 3.
"""

import argparse
import json
import sys

import torch

import exporting
import feeds
from frozen_table import GROUPS, Case


def results_at(case: Case, sizes: feeds.Sizes) -> feeds.Arrays:
    """The inputs and outputs; nothing if the module itself does not take these sizes."""
    inputs = feeds.draw(case.architecture.inputs, sizes)
    try:
        with torch.no_grad():
            outputs = exporting.as_tuple(case.architecture.build()(*exporting.tensors(inputs)))
    except (RuntimeError, IndexError, ValueError):
        return {}
    named = zip(case.architecture.outputs, outputs, strict=True)
    return {f"input/{k}": x for k, x in inputs.items()} | {
        f"output/{k}": y.numpy() for k, y in named
    }


def write_case(group: str, name: str, case: Case) -> None:
    folder, toy = feeds.cache_folder() / "frozen" / group, case.architecture
    points = [{"batch": batch, **each} for batch in (1, 3) for each in case.sizes]
    index = folder / f"{name}.json"
    if index.exists() and json.loads(index.read_text())["sizes"] == points:
        return
    for exporter in toy.exporters:
        sizes = {"batch": 1, **case.sizes[0]}
        model = exporting.export(
            toy.build(), exporter, toy.inputs, toy.outputs, sizes, dynamic=False
        )
        exporting.save(model, folder / f"{name}.{exporter}.onnx")
    samples = [results_at(case, each) for each in points]
    arrays = {f"{i}/{key}": x for i, sample in enumerate(samples) for key, x in sample.items()}
    feeds.save_arrays(folder / f"{name}.npz", arrays)
    axes = {each.name: each.dynamic_axes for each in toy.inputs}
    index.write_text(json.dumps({"axes": axes, "sizes": points}))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    torch.set_num_threads(1)
    status = 0
    for group in parser.parse_args().groups or GROUPS:
        for name, case in GROUPS[group].items():
            try:
                write_case(group, name, case)
                print(name, flush=True)
            except Exception as error:  # The exporters share no base class of errors.
                print(f"cannot export {name}: {str(error)[:600]}", file=sys.stderr)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
