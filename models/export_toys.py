"""Exports the toy zoo, with PyTorch's float64 outputs and gradients as the expected results.

An export is written only if ONNX Runtime reproduces PyTorch on its samples.
"""

import argparse
import dataclasses
import json
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch

import exporting
import feeds
import toys
from toy_table import ARCHITECTURES, Architecture

TOLERANCE = 2e-5
"""The largest error of an export, as a share of its largest output."""

WeightSources = dict[str, tuple[str, bool]]


class ExportError(Exception):
    """The exporter failed, or wrote a model that does not match PyTorch."""


def evaluate(toy: Architecture, sizes: feeds.Sizes) -> tuple[toys.Sample, feeds.Arrays]:
    """A sample with float64 results, and the gradients of the parameters on it."""
    module = toy.build().double()
    inputs = feeds.draw(toy.inputs, sizes)
    arguments = [
        x.double().requires_grad_() if x.is_floating_point() else x
        for x in exporting.tensors(inputs)
    ]
    outputs = dict(zip(toy.outputs, exporting.as_tuple(module(*arguments)), strict=True))
    # Eighths are exact in every float type, and compress well.
    rng = np.random.default_rng(1)
    cotangents = {k: rng.integers(-8, 9, y.shape).astype("float32") / 8 for k, y in outputs.items()}
    torch.autograd.backward(list(outputs.values()), exporting.tensors(cotangents))

    def gradients(named: Any) -> feeds.Arrays:
        return {name: x.grad.numpy() for name, x in named if x.grad is not None}

    results = {name: y.detach().numpy() for name, y in outputs.items()}
    sample = toys.Sample(
        inputs, results, cotangents, gradients(zip(inputs, arguments, strict=True))
    )
    return sample, gradients(module.named_parameters())


def flatten(samples: Sequence[toys.Sample]) -> feeds.Arrays:
    """The layout that `toys.Sample.load` reads."""
    return {
        f"{index}/{group.removesuffix('s')}/{name}": array
        for index, sample in enumerate(samples)
        for group, arrays in vars(sample).items()
        for name, array in arrays.items()
    }


def find_weights(
    model: onnx.ModelProto, module: torch.nn.Module, gradients: feeds.Arrays
) -> WeightSources:
    """Matches initializers to parameters by value, since exporters rename and transpose them.

    A parameter that became several initializers is left out: each has a part of its gradient.
    """
    parameters = {k: p.detach().numpy() for k, p in module.named_parameters() if k in gradients}
    found: WeightSources = {}
    for initializer in model.graph.initializer:
        value = onnx.numpy_helper.to_array(initializer)
        for name, parameter in parameters.items():
            if np.array_equal(value, parameter):
                found[initializer.name] = (name, False)
            elif parameter.ndim == 2 and np.array_equal(value, parameter.T):
                found[initializer.name] = (name, True)
    copies = Counter(name for name, _ in found.values())
    return {key: source for key, source in found.items() if copies[source[0]] == 1}


def verify(model: onnx.ModelProto, samples: Sequence[toys.Sample]) -> None:
    onnx.checker.check_model(model)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    for sample in samples:
        results = session.run(list(sample.outputs), sample.inputs)
        for result, (name, expected) in zip(results, sample.outputs.items(), strict=True):
            limit = TOLERANCE * np.abs(expected).max()
            if result.shape != expected.shape or not np.abs(result - expected).max() <= limit:
                raise ExportError(f"{name} differs from PyTorch's")


def export_verified(
    toy: Architecture,
    exporter: str,
    sizes: feeds.Sizes,
    samples: Sequence[toys.Sample],
    **options: bool,
) -> onnx.ModelProto:
    try:
        model = exporting.export(toy.build(), exporter, toy.inputs, toy.outputs, sizes, **options)
        verify(model, samples)
    except Exception as error:  # The exporters and ONNX Runtime share no base class of errors.
        raise ExportError(f"{type(error).__name__}: {str(error)[:600]}") from error
    return model


def write_toy(name: str) -> dict[str, Any]:
    """Writes the toy's exports and samples, and returns its entry in the index."""
    toy = ARCHITECTURES[name]
    module, sizes = toy.build(), toy.sample_sizes()
    (first, gradients), (second, _) = (evaluate(toy, each) for each in sizes)
    exports = {}
    for exporter in toy.exporters:
        model = export_verified(toy, exporter, sizes[0], [first, second])
        exporting.save(model, toys.FOLDER / f"{name}.{exporter}.onnx")
        exports[exporter] = find_weights(model, module, gradients)
    used = sorted({source for weights in exports.values() for source, _ in weights.values()})
    arrays = flatten([first, second]) | {f"parameter/{key}": gradients[key] for key in used}
    feeds.save_arrays(toys.FOLDER / f"{name}.npz", arrays, compress=True)
    inputs = [dataclasses.asdict(each) for each in toy.inputs]
    return {"inputs": inputs, "outputs": toy.outputs, "sizes": sizes, "exports": exports}


def update_index(name: str, entry: dict[str, Any]) -> None:
    path = toys.FOLDER / "index.json"
    index = (json.loads(path.read_text()) if path.exists() else {}) | {name: entry}
    lines = [f'"{key}": {json.dumps(index[key])}' for key in ARCHITECTURES if key in index]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_fixed(export: toys.Export) -> None:
    toy = ARCHITECTURES[export.name]
    one, three = ({**export.sizes[0], "batch": batch} for batch in (1, 3))
    traced, wanted = (evaluate(toy, sizes)[0] for sizes in (one, three))
    model = export_verified(toy, export.exporter, one, [traced], dynamic=False)
    feeds.save_arrays(export.variant_path("fixed", "npz"), flatten([wanted]))
    exporting.save(model, export.variant_path("fixed"))


def write_unfolded(export: toys.Export) -> None:
    toy = ARCHITECTURES[export.name]
    module = toy.build()
    _, gradients = evaluate(toy, export.sizes[0])
    model = export_verified(toy, export.exporter, export.sizes[0], export.samples(), fold=False)
    arrays = {
        initializer: gradients[source].T if transposed else gradients[source]
        for initializer, (source, transposed) in find_weights(model, module, gradients).items()
    }
    feeds.save_arrays(export.variant_path("unfolded", "npz"), arrays)
    exporting.save(model, export.variant_path("unfolded"))


def write_variants(name: str) -> None:
    """Writes the variants of the toy's committed exports that the cache lacks."""
    (feeds.cache_folder() / "toys").mkdir(parents=True, exist_ok=True)
    for export in (each for each in toys.exports() if each.name == name):
        # After a fixed export of a recurrent layer, dynamo freezes its length in later ones too.
        for variant, write in (("unfolded", write_unfolded), ("fixed", write_fixed)):
            if not export.variant_path(variant).exists():
                write(export)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every toy")
    parser.add_argument(
        "--variants",
        action="store_true",
        help="write the fixed and the unfolded exports to the cache, and no committed file",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(ARCHITECTURES):
        parser.error(f"no toy is called {min(unknown)}; choose from {', '.join(ARCHITECTURES)}")
    status = 0
    for name in arguments.names or ARCHITECTURES:
        try:
            if arguments.variants:
                write_variants(name)
            else:
                update_index(name, write_toy(name))
            print(name, flush=True)
        except ExportError as error:
            print(f"cannot export {name}: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
