"""Exports a PyTorch module through either of PyTorch's ONNX exporters."""

import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import onnx
import torch

import feeds


def tensors(arrays: feeds.Arrays) -> tuple[torch.Tensor, ...]:
    return tuple(torch.from_numpy(array) for array in arrays.values())


def as_tuple(outputs: torch.Tensor | Sequence[torch.Tensor]) -> tuple[torch.Tensor, ...]:
    return (outputs,) if isinstance(outputs, torch.Tensor) else tuple(outputs)


def graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """The graph and all that it nests."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs(attribute.g)


def strip_provenance(model: onnx.ModelProto) -> None:
    """Drops stack traces, which name local paths and outweigh a small model's weights."""
    for graph in graphs(model.graph):
        values = (*graph.input, *graph.output, *graph.value_info, *graph.initializer)
        for part in (graph, *graph.node, *values):
            part.ClearField("doc_string")
            part.ClearField("metadata_props")


def _export_dynamo(
    module: torch.nn.Module,
    example: feeds.Arrays,
    outputs: Sequence[str],
    axes: dict[str, dict[int, str]],
    fold: bool,
    opset: int | None,
) -> onnx.ModelProto:
    arguments = tensors(example)
    shapes = torch.export.ShapesCollection()
    for name, argument in zip(example, arguments, strict=True):
        shapes[argument] = axes.get(name, {})
    program = torch.onnx.export(
        module,
        arguments,
        input_names=list(example),
        output_names=list(outputs),
        dynamic_shapes=shapes.dynamic_shapes(module, arguments) if axes else None,
        dynamo=True,
        optimize=fold,
        opset_version=opset,
        verbose=False,
    )
    assert program is not None
    return program.model_proto


def _export_script(
    module: torch.nn.Module,
    example: feeds.Arrays,
    outputs: Sequence[str],
    axes: dict[str, dict[int, str]],
    fold: bool,
    opset: int | None,
) -> onnx.ModelProto:
    buffer = io.BytesIO()
    torch.onnx.export(
        module,
        tensors(example),
        buffer,
        input_names=list(example),
        output_names=list(outputs),
        dynamic_axes=axes,
        dynamo=False,
        do_constant_folding=fold,
        opset_version=opset or 17,
    )
    return onnx.load_from_string(buffer.getvalue())


def export(
    module: torch.nn.Module,
    exporter: str,
    inputs: Sequence[feeds.Input],
    outputs: Sequence[str],
    sizes: feeds.Sizes,
    *,
    dynamic: bool = True,
    fold: bool = True,
    opset: int | None = None,
) -> onnx.ModelProto:
    """Traces `module` at `sizes` with the "dynamo" or the "script" (TorchScript) exporter.

    Dynamo freezes a size that it sees as 0 or 1, so a dynamic export needs larger `sizes`.
    Without `opset`, dynamo chooses one and TorchScript writes 17.
    Without `fold`, weights keep the values that they have in PyTorch.
    Tracing can leave its own tensors in a module's caches, so export each module only once.
    """
    axes = {each.name: each.dynamic_axes for each in inputs} if dynamic else {}
    run = {"dynamo": _export_dynamo, "script": _export_script}[exporter]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = run(module, feeds.draw(inputs, sizes), outputs, axes, fold, opset)
    strip_provenance(model)
    return model


def save(model: onnx.ModelProto, path: Path) -> None:
    """Writes the file whole or not at all, so that one which exists can be trusted."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_bytes(model.SerializeToString())
    partial.replace(path)
