"""Times single operators in plait and in ONNX Runtime, and checks that they agree.

A ratio is ONNX Runtime's least time over plait's. Types that ONNX Runtime lacks are passed over.
"""

import argparse
import re
import statistics
from pathlib import Path
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

import machine
from duel import Outcome, duel, peer_runs
from operator_cases import Case, Fed, cases
from report import Report, milliseconds

OPSETS = [helper.make_opsetid("", 23), helper.make_opsetid("ai.onnx.ml", 4)]


def model_of(case: Case) -> tuple[bytes, dict[str, Any]]:
    names = ["" if each is None else f"x{i}" for i, each in enumerate(case.inputs)]
    given = {name: each for name, each in zip(names, case.inputs, strict=True) if name}
    feeds = {name: np.asarray(each.draw()) for name, each in given.items() if isinstance(each, Fed)}
    constants = [numpy_helper.from_array(np.asarray(given[x]), x) for x in given if x not in feeds]
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feeds.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(f"y{i}") for i in range(case.outputs)]
    family, _, op = case.op.rpartition(".")
    domain = f"ai.onnx.{family}" if family else ""
    node = helper.make_node(op, names, [y.name for y in outputs], domain=domain, **case.attributes)
    graph = helper.make_graph([node], op, inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=OPSETS, ir_version=11).SerializeToString(), feeds


def measure(case: Case, options: argparse.Namespace) -> Outcome | None:
    model, feeds = model_of(case)
    if not peer_runs(model, feeds):
        return None
    outcome = duel(model, feeds, options.threads, options.seconds)
    if outcome.ratio < options.below:  # It may have been noise.
        outcome = duel(model, feeds, options.threads, 4 * options.seconds)
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="times the cases that it matches")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=0.03, help="for each engine and case")
    parser.add_argument("--below", type=float, default=0.7, help="lists the ratios under this")
    parser.add_argument("--update", type=Path, metavar="PAGE", help="put the table in this page")
    options, report = parser.parse_args(), Report()
    report.header("Case", "plait, ms", "ORT, ms", "Ratio")
    ratios, operators, all_agree = [], set(), True
    for case in cases():
        if not re.search(options.pattern, case.name) or not (outcome := measure(case, options)):
            continue
        ratios.append(outcome.ratio)
        operators.add(case.op)
        all_agree &= outcome.agree
        if outcome.ratio < options.below or not outcome.agree:
            name = case.name if outcome.agree else f"{case.name} **differs**"
            times = milliseconds(outcome.ours), milliseconds(outcome.theirs)
            report.row([name, *times, f"{outcome.ratio:.2f}"])
    if not ratios:
        raise SystemExit(f"no case matches {options.pattern}")
    report.add()
    report.add(
        f"{machine.cpu_name()}: {len(ratios)} cases of {len(operators)} operators, with a "
        f"geometric mean of {statistics.geometric_mean(ratios):.2f}. "
        f"{sum(ratio < options.below for ratio in ratios)} are under {options.below}."
    )
    if options.update:
        report.write_into(options.update, "operators")
    raise SystemExit(0 if all_agree else 1)


if __name__ == "__main__":
    main()
