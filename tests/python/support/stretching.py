"""Small graphs that are frozen at given sizes, and what is expected of their repairs."""

import numpy as np
import onnx
import pytest

from . import assert_close, parse, run_ort
from .runners import ORT_REFUSALS


def ints(*values):
    return np.array(values, np.int64)


def floats(values):
    return np.asarray(values, np.float32)


def weights(*shape):
    return floats(np.random.default_rng(0).standard_normal(shape))


def picture(h, w, body, /, opset=17, **constants):
    graph = f"g (float[1,2,{h},{w}] x) => (float[] y) {{ {body} }}"
    return parse(graph, opset, {"k": weights(2, 2, 3, 3)} | constants)


def sequence(t, body, /, opset=17, **constants):
    return parse(f"g (float[1,{t},4] x) => (float[] y) {{ {body} }}", opset, constants)


def feeds_for(model):
    rng = np.random.default_rng(1)
    shapes = {
        x.name: [d.dim_value for d in x.type.tensor_type.shape.dim] for x in model.graph.input
    }
    return {
        name: np.ones(shape, np.float32) if name == "mask" else floats(rng.standard_normal(shape))
        for name, shape in shapes.items()
    }


def expect_like(fixed, *references):
    written = onnx.load_from_string(fixed.to_bytes())
    onnx.checker.check_model(written, full_check=True)
    for reference in references:
        assert written.opset_import == reference.opset_import
        feeds = feeds_for(reference)
        for got, expected in zip(run_ort(written, feeds), run_ort(reference, feeds), strict=True):
            assert_close(got, expected, 1e-5)


def expect_bound(fixed, condition, beyond):
    assert f"the repaired model requires {condition}" in fixed.warnings
    with pytest.raises(ORT_REFUSALS):
        run_ort(fixed.to_bytes(), feeds_for(beyond))


SIDES = ["x:2=height", "x:3=width"]
ATTEND = """keys = Transpose<perm = [0,2,1]>(x) scores = MatMul(x, keys) masked = Add(scores, bias)
    soft = Softmax(masked) y = MatMul(soft, x)"""


def band(t, window):
    behind = np.subtract.outer(np.arange(t), np.arange(t))
    return floats(np.where((behind >= 0) & (behind < window), 0, -np.inf))
