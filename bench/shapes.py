"""Measures `plait check` and `plait fix` on the toy exports, beside other tools.

ONNX Runtime's runs are the truth for shapes and for failures, and PyTorch's results for repairs.
The repairs need `models/export_toys.py --variants`, and the hard architectures
`models/export_hard.py`. A peer that is not installed is left out.
"""

# ruff: noqa: E402

import argparse
import contextlib
import io
import math
import operator
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

for folder in ("build/python", "tests/python", "models"):
    sys.path.append(str(Path(__file__).resolve().parents[1] / folder))

import numpy as np
import onnx
import plait
from support import run_ort, scoring
from support import shapes as judge
from support.command import COMMAND

import catalog
import hard
import toys
from report import Report, milliseconds

Shapes = dict[str, list[int | None] | None]
Feeds = dict[str, np.ndarray]
# A peer writes a file into the working folder when it fails.
SCRATCH = tempfile.TemporaryDirectory()


def onnx_inference(model: onnx.ModelProto) -> onnx.ModelProto:
    return onnx.shape_inference.infer_shapes(model, data_prop=True)


def ort_script(model: onnx.ModelProto) -> Any:
    from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

    return SymbolicShapeInference.infer_shapes(model, auto_merge=True)


def onnx_shape_inference(model: onnx.ModelProto) -> Any:
    import onnx_ir
    from onnx_shape_inference import infer_symbolic_shapes

    return onnx_ir.to_proto(infer_symbolic_shapes(onnx_ir.from_proto(model)))


PEERS = {
    "onnx": onnx_inference,
    "ONNX Runtime's script": ort_script,
    "onnx-shape-inference": onnx_shape_inference,
}


SYMPY_FUNCTIONS: dict[str, Any] = {"floor": math.floor, "ceiling": math.ceil, "Mod": operator.mod}
SYMPY_FUNCTIONS |= {"Min": min, "Max": max, "min": min, "max": max, "Abs": abs}


def peer_size(dim: onnx.TensorShapeProto.Dimension, sizes: dict[str, int]) -> int | None:
    """A peer writes a size in SymPy's language, or makes up a name for it."""
    if dim.HasField("dim_value"):
        return int(dim.dim_value)
    if dim.dim_param in sizes:
        return sizes[dim.dim_param]
    exact = re.sub(r"\b\d+(\.\d+)?\b", r"Fraction('\g<0>')", dim.dim_param)
    names = {name: Fraction(size) for name, size in sizes.items()}
    try:
        return int(eval(exact, {"Fraction": Fraction, **SYMPY_FUNCTIONS}, names))
    except (NameError, SyntaxError, TypeError, ZeroDivisionError):
        return None


def peer_predictor(peer: str, model: onnx.ModelProto) -> Callable[[Feeds], Shapes]:
    """What a peer's annotations say at given inputs. One that fails has said nothing."""
    try:
        with contextlib.redirect_stderr(io.StringIO()), contextlib.chdir(SCRATCH.name):
            graph = PEERS[peer](judge.without_annotations(model)).graph
    except ImportError:
        raise
    except Exception:
        graph = onnx.GraphProto()
    types = {x.name: x.type.tensor_type for x in [*graph.value_info, *graph.output]}

    def predict(feeds: Feeds) -> Shapes:
        sizes = {
            dim.dim_param: size
            for x in model.graph.input
            for dim, size in zip(x.type.tensor_type.shape.dim, feeds[x.name].shape, strict=True)
        }
        known: dict[tuple[int, str], int | None] = {}
        for dim in (dim for each in types.values() for dim in each.shape.dim):
            if (dim.dim_value, dim.dim_param) not in known:
                known[dim.dim_value, dim.dim_param] = peer_size(dim, sizes)
        return {
            name: [known[dim.dim_value, dim.dim_param] for dim in each.shape.dim]
            for name, each in types.items()
            if each.HasField("shape")
        }

    return predict


def score_export(export: toys.Export, grid: int, totals: dict[str, Counter[str]]) -> None:
    model = judge.without_annotations(onnx.load(export.path))
    report, observer = plait.load(model).check(), judge.Observer(model)
    tools = {"plait": lambda feeds: judge.predict(report, feeds)}
    for peer in PEERS:
        with contextlib.suppress(ImportError):
            tools[peer] = peer_predictor(peer, model)
    scores = {tool: judge.Score() for tool in tools}
    runs = totals.setdefault("runs", Counter())
    for sizes in judge.grid_of(export, grid):
        feeds = export.make_inputs(**sizes)
        seen = observer.shapes(feeds)
        runs += scoring.score_run(report, feeds, seen is not None)
        for tool in tools if seen else ():
            scores[tool].add(tools[tool](feeds), seen)
    for tool, score in scores.items():
        counts = {"values": len(score.seen), "exact": len(score.exact), "wrong": len(score.wrong)}
        totals.setdefault(tool, Counter()).update(counts)


def formulas_and_conditions(out: Report, grid: int) -> None:
    totals: dict[str, Counter[str]] = {}
    for export in toys.exports():
        score_export(export, grid, totals)
    runs = totals.pop("runs")
    out.header(f"Formulas, on {len(toys.exports())} exports", "Values", "Exact", "Wrong")
    for tool, n in totals.items():
        out.row([tool, str(n["values"]), f"{n['exact'] / n['values']:.1%}", str(n["wrong"])])
    out.add()
    conditions(out, {"Toys": runs} | hard_formulas(out, grid))


def hard_formulas(out: Report, grid: int) -> dict[str, Counter[str]]:
    groups: dict[str, Counter[str]] = {}
    for export in hard.exports():
        name = "Hard, held out" if export.name in hard.HELD_OUT else "Hard"
        groups.setdefault(name, Counter()).update(scoring.score_export(export, grid), exports=1)
    out.header("plait's formulas", "Exports", "Values", "Depend on data", "Exact", "Wrong")
    for name, n in groups.items():
        counts = [str(n[key]) for key in ("exports", "values", "of_data")]
        out.row([name, *counts, f"{n['exact'] / n['values']:.1%}", str(n["wrong"])])
    out.add()
    return groups


def conditions(out: Report, groups: dict[str, Counter[str]]) -> None:
    kinds = ("Runs", "Fail", "By a condition", "By a warning", "Foreseen", "False alarms")
    out.header("Conditions", *kinds)
    for name, n in groups.items():
        counts = [str(n[key]) for key in ("runs", "failed", "refused", "warned")]
        foreseen = (n["refused"] + n["warned"]) / max(n["failed"], 1)
        out.row([name, *counts, f"{foreseen:.1%}", str(n["alarms"])])


def fix_by_plait(export: toys.Export) -> bytes:
    axes = {name: {axis: "batch"} for name, axis in export.batch_axes().items()}
    return plait.load(export.variant_path("fixed")).fix(axes).to_bytes()


def fix_by_renaming(export: toys.Export) -> bytes:
    model = judge.without_annotations(onnx.load(export.variant_path("fixed")))
    for declared in model.graph.input:
        if (axis := export.batch_axes().get(declared.name)) is not None:
            declared.type.tensor_type.shape.dim[axis].dim_param = "batch"
    return bytes(model.SerializeToString())


def outcome_of(repair: Callable[[toys.Export], bytes], export: toys.Export) -> str:
    try:
        model = repair(export)
    except plait.Error:
        return "Refused"
    sample = export.fixed_sample()
    try:
        results = run_ort(model, sample.inputs)
    except Exception:
        return "Broken"
    same = all(
        a.shape == b.shape and np.abs(a - b).max() <= 1e-4 * np.abs(b).max()
        for a, b in zip(results, sample.outputs.values(), strict=True)
    )
    return "Repaired" if same else "Broken"


def frozen_toys() -> list[toys.Export]:
    return [export for export in toys.exports() if export.variant_path("fixed").exists()]


def repairs(out: Report) -> None:
    exports = frozen_toys()
    kinds = ("Repaired", "Refused", "Broken")
    out.header(f"Batch 1 to batch 3, on {len(exports)} exports", *kinds)
    for name, repair in {"plait fix": fix_by_plait, "Renaming the size": fix_by_renaming}.items():
        outcomes = Counter(outcome_of(repair, export) for export in exports)
        out.row([name, *(str(outcomes[kind]) for kind in kinds)])


def processor_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best_time(work: Callable[[Path], object], path: Path) -> float:
    times = []
    for _ in range(3):
        start = processor_time()
        work(path)
        times.append(processor_time() - start)
    return min(times)


def check_by_command(path: Path) -> None:
    subprocess.run([COMMAND, "check", path, "--json"], stdout=subprocess.DEVNULL, check=True)


def chain_of(count: int) -> bytes:
    """Blocks of five nodes that reshape by a computed target and add the result back."""
    blocks = " ".join(
        f"s{i} = Shape(x{i}) n{i} = Slice(s{i}, zero, two) t{i} = Concat<axis = 0>(n{i}, eight) "
        f"r{i} = Reshape(x{i}, t{i}) x{i + 1} = Add(r{i}, x{i})"
        for i in range(count // 5)
    )
    text = f"""<ir_version: 10, opset_import: ["" : 21]>
        g (float[N,T,8] x0) => (float[] x{count // 5})
        <int64[1] zero = {{0}}, int64[1] two = {{2}}, int64[1] eight = {{8}}> {{ {blocks} }}"""
    return bytes(onnx.parser.parse_model(text).SerializeToString())


def speed(out: Report) -> None:
    out.header("Load and infer", "`plait check --json`, ms", "onnx, ms", "Ratio")
    models = {}
    for count in (10_000, 100_000):
        path = models[f"{count:,} nodes"] = Path(SCRATCH.name) / f"{count}.onnx"
        path.write_bytes(chain_of(count))
    if (bert := catalog.MODELS["bert_base"].path()).exists():
        models["BERT-base"] = bert
    for name, path in models.items():
        ours = best_time(check_by_command, path)
        theirs = best_time(lambda each: onnx_inference(onnx.load(each)), path)
        out.row([name, milliseconds(ours), milliseconds(theirs), f"{theirs / ours:.1f}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grid", type=int, default=24, help="sizes at which to try each export")
    parser.add_argument("--write", action="store_true", help="put the tables into docs/shapes.md")
    options, out = parser.parse_args(), Report()
    if not frozen_toys():
        parser.error("the frozen toys are missing; run models/export_toys.py --variants")
    if not hard.exports():
        parser.error("the hard architectures are missing; run models/export_hard.py")
    formulas_and_conditions(out, options.grid)
    for part in (repairs, speed):
        out.add()
        part(out)
    if options.write:
        out.write_into(Path(__file__).resolve().parents[1] / "docs" / "shapes.md", "figures")


if __name__ == "__main__":
    main()
