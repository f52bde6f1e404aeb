"""Weights as inputs, and storing them again."""

import numpy as np
import onnx.parser
import plait
import pytest
from support.runners import run_ort

X = np.array([[1, 2], [3, -4]], np.float32)
W = np.array([[0.5, -1], [2, 3]], np.float32)
B = np.array([0.25, -0.75], np.float32)


def layer(tail="y = Identity(z)"):
    return plait.load(
        onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        layer (float[n, 2] x) => (float[n, 2] y)
        <float[2, 2] w = {{0.5, -1, 2, 3}}, float[2] b = {{0.25, -0.75}},
         float half = {{0.5}}, bool on = {{1}}> {{
            z = Gemm(x, w, b)
            {tail}
        }}""")
    )


def test_the_weights_become_required_inputs():
    opened, weights = layer().open_weights()
    assert [x.name for x in opened.inputs] == ["x", "w", "b"]
    np.testing.assert_equal(weights, {"w": W, "b": B})
    [y] = plait.InferenceSession(opened).run(None, {"x": X, "w": 2 * W, "b": B})
    np.testing.assert_equal(y, X @ (2 * W) + B)


@pytest.mark.parametrize(("wrt", "names"), [("b", ["b"]), (["w*"], ["w"]), ([], [])])
def test_wrt_chooses_them(wrt, names):
    assert list(layer().open_weights(wrt)[1]) == names


def test_the_arrays_are_copies():
    model = layer()
    model.open_weights()[1]["w"][:] = 0
    np.testing.assert_equal(model.open_weights()[1]["w"], W)


def test_stored_weights_take_the_models_type_and_run_anywhere():
    changed = layer().with_weights({"w": W.T.astype(np.float64)})
    [y] = run_ort(onnx.load_from_string(changed.to_bytes()), {"x": X})
    np.testing.assert_equal(y, X @ W.T + B)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"w": B}, r"'w' must be float32\[2, 2\]"),
        ({"z": W}, "no weight 'z'"),
        ({"missing": W}, "no weight 'missing'"),
        ({1: W}, "by name"),
    ],
)
def test_weights_that_do_not_fit_are_refused(weights, message):
    with pytest.raises(plait.Error, match=message):
        layer().with_weights(weights)


def test_dropout_is_switched_off_with_a_warning():
    opened, weights = layer("y = Dropout(z, half, on)").open_weights()
    with pytest.warns(UserWarning, match="training mode"):
        [y] = plait.InferenceSession(opened).run(None, {"x": X, **weights})
    np.testing.assert_equal(y, X @ W + B)


def test_random_numbers_are_refused():
    with pytest.raises(plait.Error, match="RandomNormalLike.* draws random numbers"):
        layer("noise = RandomNormalLike(z) y = Add(z, noise)").open_weights()
