"""Exports the hard architectures to the cache, through each exporter that can take them.

An export is written if ONNX Runtime runs it at the traced sizes. It may well fail at others: those
are the failures that `plait check` has to foresee.
"""

import argparse
import dataclasses
import json
import sys
from collections.abc import Sequence

import onnx
import onnxruntime
from onnx import compose, helper

import exporting
import feeds
import hard
from hard_table import ARCHITECTURES, MergedDecoder
from toy_table import Architecture

SWITCH = feeds.Input("use_cache_branch", (1,), "constant", "past", "bool")


def as_branch(model: onnx.ModelProto, prefix: str) -> onnx.GraphProto:
    """The model's graph, reading its inputs from the enclosing one."""
    graph = compose.add_prefix_graph(model.graph, prefix, rename_inputs=False)
    del graph.input[:]
    return graph


def merge(with_past: onnx.ModelProto, without_past: onnx.ModelProto) -> onnx.ModelProto:
    graph = with_past.graph
    choice = helper.make_node(
        "If",
        [SWITCH.name],
        [each.name for each in graph.output],
        then_branch=as_branch(with_past, "with_past/"),
        else_branch=as_branch(without_past, "without_past/"),
    )
    switch = helper.make_tensor_value_info(SWITCH.name, onnx.TensorProto.BOOL, [1])
    merged = helper.make_graph([choice], "merged", [*graph.input, switch], graph.output)
    return helper.make_model(
        merged, opset_imports=with_past.opset_import, ir_version=with_past.ir_version
    )


def export(toy: Architecture, exporter: str) -> tuple[onnx.ModelProto, Sequence[feeds.Input]]:
    module, sizes = toy.build(), toy.sample_sizes()[0]
    model = exporting.export(module, exporter, toy.inputs, toy.outputs, sizes)
    if not isinstance(module, MergedDecoder):
        return model, toy.inputs
    first = toy.build().without_past()
    without_past = exporting.export(first, exporter, toy.inputs[:1], toy.outputs, sizes)
    return merge(model, without_past), [*toy.inputs, SWITCH]


def write(name: str, exporter: str) -> None:
    toy = ARCHITECTURES[name]
    model, inputs = export(toy, exporter)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    session.run(None, feeds.draw(inputs, toy.sample_sizes()[0]))
    used = {size for each in inputs for size in each.shape}
    entry = {
        "inputs": [dataclasses.asdict(each) for each in inputs],
        "outputs": toy.outputs,
        "sizes": [{k: n for k, n in each.items() if k in used} for each in toy.sample_sizes()],
    }
    (hard.folder() / f"{name}.json").write_text(json.dumps(entry))
    exporting.save(model, hard.folder() / f"{name}.{exporter}.onnx")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every architecture")
    parser.add_argument("--exporter", choices=("dynamo", "script"), help="default: both")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(ARCHITECTURES):
        parser.error(f"nothing is called {min(unknown)}; choose from {', '.join(ARCHITECTURES)}")
    hard.folder().mkdir(parents=True, exist_ok=True)
    status = 0
    for name in arguments.names or ARCHITECTURES:
        for exporter in ARCHITECTURES[name].exporters:
            if arguments.exporter not in (None, exporter):
                continue
            try:
                write(name, exporter)
                print(f"{name}.{exporter}", flush=True)
            except Exception as error:  # The exporters and ONNX Runtime share no narrower base.
                cause = error.__cause__ or error
                print(f"cannot export {name}.{exporter}: {str(cause)[:400]}", file=sys.stderr)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
