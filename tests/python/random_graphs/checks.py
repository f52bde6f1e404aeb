"""Each of plait's jobs on one case, compared with the plain path."""

import random
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import plait
from support.devices import device_session
from support.runners import ORT_REFUSALS
from support.shapes import Score, bind, evaluate, predict

from random_graphs.layouts import in_any_layout
from random_graphs.reference import Reference, Verdict
from random_graphs.sessions import instruction_sets, load, open_optimised, open_ort, open_plain
from random_graphs.sizes import RUNS

THREADS = 1, 2, 3, 7
GRADIENT_SHARE = 0.4
GRADIENT_SLACK = 10  # A weight's gradient is a long sum, whose terms mostly cancel.


class Finding(Exception):
    """A fault of plait's. It ends the check that found it."""


@dataclass
class Outcome:
    """What came of one seed: `compared` names the checks that had something to compare."""

    seed: int
    findings: list = field(default_factory=list)
    compared: set = field(default_factory=set)
    is_ill_conditioned: bool = False


def compare(reference, run, results, label):
    """The verdicts on a run's results, none of which is WRONG."""
    if len(results) != len(reference.results[run]):
        raise Finding(f"{label}run {run} has {len(results)} outputs")
    verdicts = []
    for output, got in enumerate(results):
        verdict, difference = reference.judge(run, output, got)
        if verdict is Verdict.WRONG:
            raise Finding(f"{label}run {run}, {reference.model.outputs[output].name} {difference}")
        verdicts.append(verdict)
    return verdicts


def _compare_each_run(reference, run_once, label=""):
    for run, feed in enumerate(reference.feeds):
        yield from compare(reference, run, run_once(feed), label)


def _as_bytes(arrays):
    return [array.tobytes() for array in arrays]


def _check_ownership(feed, given, results, label):
    """A run that was `given` copies of `feed` left them alone, and each result is its own."""
    if _as_bytes(given.values()) != _as_bytes(feed.values()):
        raise Finding(f"{label}an input was written to")
    for i, result in enumerate(results):
        if any(np.shares_memory(result, other) for other in [*given.values(), *results[:i]]):
            raise Finding(f"{label}output {i} shares memory")


def _check_session(reference, run_once, label, chooser):
    """Runs one session on each feed, and then on the first again."""
    kept, snapshots = [], []
    for run in [*range(RUNS), 0]:
        feed = reference.feeds[run]
        given = {name: in_any_layout(x, chooser) if run else x.copy() for name, x in feed.items()}
        kept.append(run_once(given))
        snapshots.append(_as_bytes(kept[-1]))
        if len(kept) <= RUNS:  # The last is compared with the first, bit for bit.
            yield from compare(reference, run, kept[-1], label)
        _check_ownership(feed, given, kept[-1], label)
    if snapshots[0] != snapshots[-1]:
        raise Finding(f"{label}a run did not repeat bit for bit")
    if snapshots != [_as_bytes(results) for results in kept]:
        raise Finding(f"{label}a later run changed an output")


def check_optimised(reference, chooser):
    """The optimised plan, on each instruction set and with inputs in any layout."""
    for isa in instruction_sets():
        threads = chooser.choice(THREADS)
        run_once = open_optimised(reference.model, isa, threads)
        yield from _check_session(reference, run_once, f"{isa}, {threads} threads, ", chooser)


def check_ort(reference, _):
    """ONNX Runtime with no optimisation, which judges the plain path itself."""
    if reference.case.has_empty_values:  # Some of those crash it.
        return
    try:
        run_once = open_ort(reference.case.model)
    except ORT_REFUSALS:  # It lacks an operator in this type.
        return
    # Its Relu, Clip, Max and pools drop NaN.
    for run in filter(reference.is_finite, range(RUNS)):
        try:
            results = run_once(reference.feeds[run])
        except ORT_REFUSALS:
            continue
        yield from compare(reference, run, results, "")


def check_simplified(reference, _):
    """The simplified model, saved and loaded again."""
    yield from _compare_each_run(reference, open_plain(load(reference.model.simplify().to_bytes())))


def _check_report(report, feed, tensors):
    """The report holds for a run that made `tensors`, by name."""
    sizes, score = bind(report, feed), Score()
    score.add(predict(report, feed), {name: tensor.shape for name, tensor in tensors.items()})
    if score.wrong:
        name = min(score.wrong)
        raise Finding(f"{name} is {tensors[name].shape}, not {report.shape(name)}, at {sizes}")
    # A condition may exclude a size of 0 that the operator allows.
    if all(array.size for array in [*feed.values(), *tensors.values()]):
        for each in report.requires:
            if evaluate(each["condition"], sizes) is False:
                raise Finding(f"it runs at {sizes} despite {each['condition']}")
    if score.exact:
        yield Verdict.RIGHT


def check_shapes(reference, _):
    """The formula for the shape of each value, and the conditions on the sizes."""
    report = reference.model.check()
    for error in report.errors:
        if "declared dynamic" not in error["message"]:  # The builder does leave fixed sizes open.
            raise Finding(f"{error['node']}: {error['message']}")
    shaped = {name for name, value in report["values"].items() if value.get("shape") is not None}
    made = [name for node in reference.case.model.graph.node for name in node.output]
    exposed = reference.model.expose(*(name for name in made if name in shaped))
    run_once, names = open_plain(exposed), [output.name for output in exposed.outputs]
    for feed in reference.feeds:
        yield from _check_report(report, feed, dict(zip(names, run_once(feed), strict=True)))


def _is_differentiable(reference):
    case, graph = reference.case, reference.case.model.graph
    # The gradient of such an output would have the name of its seed.
    sources = {graph.input[0].name, *(tensor.name for tensor in graph.initializer)}
    return (
        case.family != "quantised"
        and case.dtype == np.float32
        and all(map(reference.is_finite, range(RUNS)))
        and not any(output.name in sources for output in graph.output)
    )


def _seeded_feeds(reference, backward):
    """The feeds, with a random seed for each output."""
    numbers = np.random.default_rng(reference.case.seed)
    seeds = [f"{output.name}_grad" for output in reference.model.outputs]
    needed = {each.name for each in backward.inputs}
    for feed, results in zip(reference.feeds, reference.results, strict=True):
        yield feed | {
            name: numbers.standard_normal(result.shape, np.float32)
            for name, result in zip(seeds, results, strict=True)
            if name in needed
        }


def _differentiate(reference, chooser, doubts_plain=False):
    """For some of the cases that have one, the gradient model on the plain path."""
    if chooser.random() >= GRADIENT_SHARE or not _is_differentiable(reference):
        return None
    case = reference.case
    wrt_weights = "conv_block" in case.steps and chooser.random() < 0.7
    backward = reference.model.grad(wrt=case.model.graph.input[0].name, wrt_weights=wrt_weights)
    feeds = list(_seeded_feeds(reference, backward))
    return Reference(case, backward, feeds, GRADIENT_SLACK, doubts_plain)


def check_gradient(reference, chooser):
    """The gradient model, optimised, against the same on the plain path."""
    if wanted := _differentiate(reference, chooser):
        isa, threads = chooser.choice(instruction_sets()), chooser.choice(THREADS)
        run_once = open_optimised(wanted.model, isa, threads)
        yield from _compare_each_run(wanted, run_once, f"{isa}, {threads} threads, ")


def check_device(reference, chooser):
    """The device under test, with inputs in any layout."""
    run_once = partial(device_session(reference.model).run, None)
    yield from _check_session(reference, run_once, "", chooser)


def check_gradient_on_device(reference, chooser):
    if wanted := _differentiate(reference, chooser, doubts_plain=True):
        yield from _compare_each_run(wanted, partial(device_session(wanted.model).run, None))


# A check yields a verdict for each thing that it compares, or raises a Finding.
CHECKS = {
    "optimised": check_optimised,
    "ort": check_ort,
    "simplified": check_simplified,
    "shapes": check_shapes,
    "gradient": check_gradient,
}
DEVICE_CHECKS = {"device": check_device, "gradient": check_gradient_on_device}


def examine(case, announce=lambda stage: None, checks=CHECKS):
    """Makes every check of `case`. `announce` hears each stage's name first, in case it crashes."""
    outcome = Outcome(case.seed)
    try:
        announce("plain")
        reference = Reference(case, load(case.model), case.feeds)
    except plait.Error as error:
        return Outcome(case.seed, [f"plain: {error}"])
    for name, check in checks.items():
        announce(name)
        try:
            for verdict in check(reference, random.Random(f"{name} {case.seed}")):
                outcome.compared.add(name)
                outcome.is_ill_conditioned |= verdict is Verdict.ILL_CONDITIONED
        except (Finding, plait.Error) as error:
            outcome.findings.append(f"{name}: {error}")
    return outcome
