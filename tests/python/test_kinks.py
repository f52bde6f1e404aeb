"""Gradients at ties, kinks and singular points, where finite differences say nothing.

The expected slopes are PyTorch's.
"""

import numpy as np
import plait
import pytest
from support import assert_close, parse, run_plait, single_node


def gradients(model, feeds):
    """Of the sum of the only output, for each input."""
    (y,) = run_plait(model, feeds)
    derived = plait.load(model.SerializeToString()).grad().to_bytes()
    seed = {model.graph.output[0].name + "_grad": np.ones_like(y)} if y.ndim else {}
    return run_plait(derived, {**feeds, **seed})[1:]


@pytest.mark.parametrize(
    ("op", "attrs", "inputs", "slopes"),
    [
        ("Abs", {}, [[0]], [[0]]),
        ("Relu", {}, [[0]], [[0]]),
        ("LeakyRelu", {"alpha": 0.25}, [[0]], [[0.25]]),
        ("Elu", {"alpha": 2.0}, [[0]], [[2]]),
        ("Celu", {"alpha": 2.0}, [[0]], [[1]]),
        ("Selu", {}, [[0]], [[1.7580993]]),
        ("HardSwish", {}, [[-3, 3]], [[0, 1]]),
        ("HardSigmoid", {"alpha": 0.25}, [[-2, 2]], [[0, 0]]),
        ("Shrink", {"bias": 0.5}, [[-0.5, 0.5]], [[0, 0]]),
        ("ThresholdedRelu", {}, [[1]], [[0]]),
        ("PRelu", {}, [[0], [0.25]], [[0.25], [0]]),
        ("Clip", {}, [[-1, 1], -1, 1], [[1, 1], 0, 0]),
        ("Clip", {}, [[0, 1, 2], 1, 1], [[0, 1, 0], 0, 1]),
        ("Max", {}, [[1], [1]], [[0.5], [0.5]]),
        ("ReduceMax", {}, [[1, 1, 0]], [[0.5, 0.5, 0]]),
        ("ReduceL2", {}, [[0, 0]], [[0, 0]]),
        ("Pow", {}, [[0, 0, 0, 0], [0, 1, 2, 0.5]], [[0, 1, 0, np.inf], [0, 0, 0, 0]]),
        ("Sqrt", {}, [[0]], [[np.inf]]),
    ],
)
def test_slopes(op, attrs, inputs, slopes):
    model, feeds = single_node(op, [np.float32(x) for x in inputs], **attrs)
    assert_close(gradients(model, feeds), [np.float32(slope) for slope in slopes])


@pytest.mark.parametrize(
    "branch",
    [
        *(
            f"{op}(x)"
            for op in ("Sqrt", "Log", "Reciprocal", "Exp", "Cosh", "Asin", "Acosh", "Atanh")
        ),
        "Div(x, x)",
        "Pow(x, x)",
        "ReduceLogSum(x)",
    ],
)
def test_a_discarded_branch_passes_nothing_back(branch):
    text = f"g (float[4] x, bool[4] take) => (y) {{ t = {branch} y = Where(take, t, x) }}"
    feeds = {"x": np.float32([0, -1001, 1, 1000]), "take": np.zeros(4, bool)}
    assert_close(gradients(parse(text), feeds), [np.ones(4, np.float32)], 0)


def test_the_mean_of_more_elements_than_float16_can_count():
    model, feeds = single_node("ReduceMean", [np.ones(2**16, np.float16)])
    assert_close(gradients(model, feeds), [np.full(2**16, 2.0**-16, np.float16)], 0)
