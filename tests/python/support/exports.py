"""Holding the toy exports, and their gradients, to what PyTorch gave."""

import numpy as np
import onnx
import plait

from support.compare import assert_close


def assert_outputs(export, sample, results):
    for got, name in zip(results, export.outputs, strict=True):
        expected = sample.outputs[name]
        if expected.dtype == np.float64:
            expected = expected.astype(np.float32)
        assert_close(got, expected, 1e-4)


def assert_gradients(got, expected, tolerance):
    """Errors count against the largest gradient, since some are zero but for rounding."""
    largest = max((np.abs(array).max() for array in expected.values()), default=0)
    for name, array in expected.items():
        assert got[f"{name}_grad"].shape == array.shape
        np.testing.assert_allclose(
            got[f"{name}_grad"], array, rtol=0, atol=tolerance * largest, err_msg=name
        )


def run_gradient_model(run, gradient, inputs, cotangents):
    seeds = {f"{name}_grad": array.astype(np.float32) for name, array in cotangents.items()}
    names = [output.name for output in gradient.graph.output]
    return dict(zip(names, run(gradient, inputs | seeds), strict=True))


def differentiate(path, wrt):
    gradient = plait.load(path).grad(wrt=wrt, wrt_weights=True).to_bytes()
    onnx.checker.check_model(gradient, full_check=True)
    return onnx.load_from_string(gradient)
