"""The losses, the normalisations without weights, Det and the optimisers."""

import numpy as np
import plait
import pytest
from onnx import AttributeProto
from support import assert_close, assert_same_as_oracles, run_plait, run_reference, single_node


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("op", ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])
def test_losses(op, seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(6, 4, *rng.integers(1, 4, rng.integers(0, 3)))).astype("f")
    labels, ignored = rng.integers(0, 4, scores[:, 0].shape), [None, 2, -100][seed // 3 % 3]
    labels[0] = ignored or 0
    inputs = [scores, labels, *([rng.random(4, np.float32)] if seed % 2 else [])]
    attrs = {"reduction": ["none", "sum", "mean"][seed % 3], "ignore_index": ignored}
    model, feeds = single_node(op, inputs, symbolic=True, **attrs)
    assert_same_as_oracles(model, feeds, oracles=[run_reference])


@pytest.mark.parametrize(("labels", "message"), [([0, 1], "shape of the scores"), ([0, 1, 4], "4")])
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(plait.Error, match=message):
        run_plait(*single_node("SoftmaxCrossEntropyLoss", [np.ones((3, 4), "f"), np.int64(labels)]))


@pytest.mark.parametrize("axes", [None, [1], [-1, 0]])
def test_mean_variance_normalization(axes):
    x = np.random.default_rng(0).normal(100, 1, (3, 4, 5, 6)).astype("f")
    how = {"axis": tuple(axes or [0, 2, 3]), "keepdims": True, "dtype": np.float64}
    got = run_plait(*single_node("MeanVarianceNormalization", [x], axes=axes))[0]
    assert_close(got, np.float32((x - x.mean(**how)) / x.std(**how)), 1e-4)


def test_mean_variance_normalization_over_no_named_axis_with_an_epsilon():
    x = np.random.default_rng(0).normal(size=(3, 4)).astype("f")
    model, feeds = single_node("MeanVarianceNormalization", [x], opset=29, epsilon=0.5)
    model.graph.node[0].attribute.add(name="axes", type=AttributeProto.INTS)
    assert_close(run_plait(model, feeds)[0], (x - x.mean()) / (x.std() + 0.5))


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("p", [1, 2])
def test_lp_normalization(p, axis):
    x = np.random.default_rng(0).normal(size=(3, 4, 5)).astype("f")
    x[0] = 0
    assert_same_as_oracles(*single_node("LpNormalization", [x], p=p, axis=axis))


@pytest.mark.parametrize("shape", [(0, 0), (1, 1), (2, 3, 4, 4), (0, 2, 2), (70, 70)])
def test_determinants(shape):
    x = np.random.default_rng(0).integers(-1, 2, shape).astype(np.float64)
    assert_close(run_plait(*single_node("Det", [x]))[0], np.linalg.det(x), 1e-11)


@pytest.mark.parametrize("count", [0, 7])
@pytest.mark.parametrize(
    ("op", "states", "attrs"),
    [
        ("Adagrad", 1, {"decay_factor": 0.1, "epsilon": 0.01}),
        ("Momentum", 1, {"alpha": 0.9, "beta": 0.5, "mode": "standard"}),
        ("Momentum", 1, {"alpha": 0.9, "beta": 0.5, "mode": "nesterov"}),
        ("Adam", 2, {"alpha": 0.8, "beta": 0.9, "norm_coefficient_post": 0.1}),
    ],
)
def test_optimizers(op, states, attrs, count):
    tensors = np.random.default_rng(0).random((2 * (2 + states), 5), np.float32)
    model, feeds = single_node(
        op,
        [np.float32(0.1), np.int64(count), *tensors],
        outputs=2 * (1 + states),
        domain="ai.onnx.preview.training",
        norm_coefficient=0.01,
        **attrs,
    )
    assert_close(run_plait(model, feeds), [np.float32(y) for y in run_reference(model, feeds)])
