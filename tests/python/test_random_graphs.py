"""Random graphs agree across plait's paths and with ONNX Runtime, and the checks can tell."""

import os
import re
import signal
import time

import numpy as np
import onnx
import pytest
from random_graphs import __main__ as command
from random_graphs import checks
from random_graphs.cases import FAMILIES, Case, generate
from random_graphs.checks import Outcome, examine
from random_graphs.reference import Reference, Verdict
from random_graphs.runner import describe, shares_compared, try_seeds
from random_graphs.sessions import load
from support import parse

SEEDS = range(500)
BLOCK = 50
# Well under the usual shares. ONNX Runtime lacks some types, and most seeds are not differentiated.
LEAST_SHARES = {"optimised": 1, "simplified": 1, "shapes": 0.95, "ort": 0.7, "gradient": 0.1}
REPRODUCE = "PYTHONPATH=build/python:tests/python python -m random_graphs {0} {0} --keep found"


@pytest.mark.parametrize("first", SEEDS[::BLOCK])
def test_a_block_of_seeds_has_no_finding(first):
    outcomes = list(try_seeds(range(first, first + BLOCK)))
    reports = [f"{describe(o)}\n    {REPRODUCE.format(o.seed)}" for o in outcomes if o.findings]
    if reports:
        pytest.fail("\n".join(reports), pytrace=False)
    for check, share in shares_compared(outcomes).items():
        assert share >= LEAST_SHARES[check], f"'{check}' compared too few seeds"
    assert sum(outcome.is_ill_conditioned for outcome in outcomes) <= BLOCK // 10


def test_the_seeds_take_every_step():
    taken = {step for seed in SEEDS for step in generate(seed).steps}
    assert taken == {step.__name__ for family in FAMILIES for step in family.steps}


def test_a_seed_always_makes_the_same_case():
    first, second = generate(7), generate(7)
    assert first.model == second.model != generate(8).model
    np.testing.assert_equal(first.feeds, second.feeds)


# Telling faults from ill-conditioning


def case_of(graph, **feed):
    dtype = feed["x"].dtype.type
    return Case(0, parse(graph), [feed] * 3, "view", dtype, steps=[], has_empty_values=False)


def verdict_on(got, graph, **feed):
    case = case_of(graph, **feed)
    return Reference(case, load(case.model), case.feeds).judge(0, 0, got)[0]


@pytest.mark.parametrize(
    ("got", "verdict"),
    [
        (np.float32([1, 2.0001, np.inf]), Verdict.RIGHT),
        (np.float32([1, 2.002, np.inf]), Verdict.WRONG),
        (np.float32([1, np.nan, np.inf]), Verdict.WRONG),
        (np.float32([1, 2, -np.inf]), Verdict.WRONG),
        (np.float32([1, 2, 3e38]), Verdict.WRONG),
        (np.float32([[1, 2, np.inf]]), Verdict.WRONG),
        (np.float64([1, 2, np.inf]), Verdict.WRONG),
    ],
)
def test_a_result_must_be_close_and_of_the_same_type(got, verdict):
    graph = "g (float[3] x) => (float[3] y) { y = Neg(x) }"
    assert verdict_on(got, graph, x=np.float32([-1, -2, -np.inf])) is verdict


@pytest.mark.parametrize(
    ("got", "verdict"), [([-1, 1], Verdict.ILL_CONDITIONED), ([1, -1], Verdict.WRONG)]
)
def test_a_jump_excuses_only_the_element_that_is_at_it(got, verdict):
    graph = "g (float[2] x) => (float[2] y) <float one = {1}> { d = Sub(x, one) y = Sign(d) }"
    assert verdict_on(np.float32(got), graph, x=np.float32([1.0000001, 2])) is verdict


@pytest.mark.parametrize(
    ("got", "verdict"), [([300, 200], Verdict.ILL_CONDITIONED), ([300, 100], Verdict.WRONG)]
)
def test_an_overflow_of_float16_excuses_only_the_element_that_has_it(got, verdict):
    graph = "g (float16[2] x) => (float16[2] y) { square = Mul(x, x) y = Sqrt(square) }"
    assert verdict_on(np.float16(got), graph, x=np.float16([300, 200])) is verdict


# Planted faults


def scale_results(run, feed):
    return [result * np.float32(1.01) for result in run(feed)]


def write_to_input(run, feed):
    results = run(feed)
    feed["x"][0] = 0
    return results


def return_the_input(_, feed):
    return [feed["x"]]


def examine_with(monkeypatch, opener, fault):
    """The findings on a graph that copies its input, when the sessions of `opener` have `fault`."""
    real = getattr(checks, opener)
    monkeypatch.setattr(checks, opener, lambda *args: lambda feed: fault(real(*args), feed))
    monkeypatch.setattr(checks, "GRADIENT_SHARE", 1)
    graph = "g (float[n] x) => (float[n] y) { y = Relu(x) }"
    return "\n".join(examine(case_of(graph, x=np.float32([1, 2, 3]))).findings)


@pytest.mark.parametrize(
    ("opener", "fault", "finding"),
    [
        ("open_optimised", scale_results, "optimised: .* is off by 0.01"),
        ("open_optimised", scale_results, "gradient: .* is off by 0.01"),
        ("open_optimised", write_to_input, "optimised: .* an input was written to"),
        ("open_optimised", return_the_input, "optimised: .* shares memory"),
        ("open_ort", scale_results, "ort: .* is off by 0.01"),
        ("open_plain", scale_results, "simplified: .* is off by 0.01"),
        ("open_plain", lambda run, feed: [y[1:] for y in run(feed)], r"shapes: y is \(2,\)"),
    ],
)
def test_each_check_finds_a_planted_fault(monkeypatch, opener, fault, finding):
    assert re.search(finding, examine_with(monkeypatch, opener, fault))


# The runner


def misbehave(seed, announce):
    announce("stage")
    if seed == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    elif seed == 2:
        os._exit(3)
    elif seed == 3:
        signal.setitimer(signal.ITIMER_REAL, 0.01)  # Brings the timeout forward.
        time.sleep(60)
    elif seed == 4:
        raise KeyError
    return Outcome(seed)


@pytest.mark.parametrize("jobs", [1, 3])
def test_the_runner_outlives_a_seed_that_fails(jobs):
    outcomes = sorted(try_seeds(range(6), jobs, misbehave), key=lambda outcome: outcome.seed)
    assert [describe(outcome).split("\n")[0] for outcome in outcomes] == [
        "",
        "seed 1: stage: crashed with SIGKILL",
        "seed 2: stage: exited with status 3",
        "seed 3: stage: ran out of time",
        "seed 4: the test itself failed",
        "",
    ]


def test_the_command_reports_and_keeps_a_finding(monkeypatch, tmp_path, capsys):
    def check_seed(reference, _):
        if reference.case.seed == 1:
            raise checks.Finding("planted")
        yield Verdict.RIGHT

    monkeypatch.setitem(checks.CHECKS, "optimised", check_seed)
    assert command.main(["0", "0", "--keep", str(tmp_path)]) == 0
    assert command.main(["0", "2", "--keep", str(tmp_path)]) == 1
    assert "seed 1: optimised: planted\n3 seeds: 1 with findings" in capsys.readouterr().out
    assert sorted(os.listdir(tmp_path)) == ["1.onnx", "1_0.npz", "1_1.npz", "1_2.npz"]
    case = generate(1)
    assert onnx.load(tmp_path / "1.onnx") == case.model
    np.testing.assert_equal(dict(np.load(tmp_path / "1_2.npz")), case.feeds[2])
