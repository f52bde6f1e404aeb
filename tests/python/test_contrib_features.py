"""ONNX Runtime's hashes and distances, which scikit-learn's models are exported with."""

import numpy as np
import plait
import pytest
from support import assert_close, assert_same_as_oracles, run_plait, single_node

rng = np.random.default_rng(0)
NUMBERS = np.int32, np.uint32, np.int64, np.uint64, np.float32, np.float64


@pytest.mark.parametrize("options", [{}, {"seed": 7, "positive": 0}, {"seed": -1, "positive": 1}])
@pytest.mark.parametrize(
    "x",
    [
        np.array([["", "a", "té"], ["four", "seven é", "a longer text"]], object),
        *(np.frombuffer(rng.bytes(24), dtype) for dtype in NUMBERS),
    ],
)
def test_hashes(x, options):
    assert_same_as_oracles(*single_node("MurmurHash3", [x], domain="com.microsoft", **options))


def test_distances_between_near_points_are_accurate():
    x = np.float32(rng.standard_normal((4, 3)) + 1000)
    model, feeds = single_node("CDist", [x, x], domain="com.microsoft", metric="euclidean")
    exact = np.linalg.norm(np.float64(x)[:, None] - x, axis=2)
    assert_close(run_plait(model, feeds), [np.float32(exact)], 1e-4)
    assert np.isfinite(plait.load(model.SerializeToString()).gradients(feeds)["x0_grad"]).all()
