"""The experimental operators of early ONNX, against ONNX Runtime."""

import numpy as np
import onnx
import plait
import pytest
from support import assert_close, assert_same_as_oracles, run_ort, run_plait, single_node

IMAGES = np.random.default_rng(0).standard_normal((2, 3, 4, 5)).astype(np.float32)


def early(op, *inputs, **attrs):
    return pytest.param(*single_node(op, list(inputs), opset=7, symbolic=True, **attrs), id=op)


CASES = [
    early("ImageScaler", IMAGES, scale=0.5, bias=[1.0, -1.0, 3.0]),
    early("Crop", IMAGES, border=[1, 2, 2, 0]),
    early("Crop", IMAGES, border=[1, 2, 4, 0], scale=[2, 3]),
    early("Affine", IMAGES),
    early("Affine", IMAGES, alpha=-2.0, beta=0.3),
    early("Scale", IMAGES, scale=1.5),
    early("ScaledTanh", IMAGES, alpha=1.7, beta=0.6),
    early("ParametricSoftplus", IMAGES * 50, alpha=0.2, beta=5.0),
    early("ThresholdedRelu", IMAGES),
    early("ThresholdedRelu", IMAGES, alpha=0.2),
    early("DynamicSlice", IMAGES, np.array([1, -2]), np.array([9, 3]), constant=(1, 2)),
    early("DynamicSlice", IMAGES, np.int32([1]), np.int32([-1]), np.int32([3])),
    early("MeanVarianceNormalization", IMAGES),
    early("MeanVarianceNormalization", IMAGES, across_channels=1),
    early("MeanVarianceNormalization", IMAGES, across_channels=0, normalize_variance=0),
    early("MeanVarianceNormalization", IMAGES, across_channels=1, normalize_variance=0),
]


@pytest.mark.parametrize(("model", "feeds"), CASES)
def test_results(model, feeds):
    assert_same_as_oracles(model, feeds)


@pytest.mark.parametrize(("model", "feeds"), CASES)
def test_lowering_gives_standard_onnx(model, feeds):
    lowered = plait.load(model.SerializeToString()).simplify().to_bytes()
    onnx.checker.check_model(lowered, full_check=True)
    assert_close(run_ort(lowered, feeds), run_ort(model, feeds))


@pytest.mark.parametrize(
    ("model", "feeds"),
    [
        early("ImageScaler", IMAGES, bias=[1.0]),
        early("ImageScaler", IMAGES[0], bias=[1.0] * 4),
        early("Crop", IMAGES, scale=[1, 1]),
        early("Crop", IMAGES, border=[3, 0, 3, 0]),
        early("Crop", IMAGES, border=[0, -1, 0, 0]),
        early("Crop", IMAGES, border=[0, 2, 0, 0], scale=[3, 1]),
        early("ScaledTanh", IMAGES, alpha=1.0),
    ],
)
def test_attributes_that_do_not_fit_are_refused(model, feeds):
    with pytest.raises(plait.Error, match=model.graph.node[0].op_type):
        run_plait(model, feeds)
