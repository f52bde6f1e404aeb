"""Every backend test that the installed onnx package generates, or ships with a model file."""

import math
import re

import ml_dtypes
import numpy as np
import onnx
import plait
import plait.backend
import pytest
from onnx import helper, numpy_helper
from support import assert_close, run_ort, run_reference, with_constants
from support.backend import DATA, backend_cases, load
from support.devices import device_session

CASES = backend_cases()
LIGHT_MODELS = sorted(DATA.glob("light/*.onnx"))


def assert_matches(got, expected, rtol=1e-3, atol=1e-7):
    """The comparison of onnx's own test runner, with its tolerances."""
    if expected is None:
        assert got is None
    elif isinstance(expected, list):
        assert len(got) == len(expected)
        for got_item, expected_item in zip(got, expected, strict=True):
            assert_matches(got_item, expected_item, rtol, atol)
    else:
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        if "float" not in expected.dtype.name:
            np.testing.assert_array_equal(got, expected)
            return
        if expected.dtype.name == "bfloat16":
            rtol = max(rtol, 2**-6)
        np.testing.assert_allclose(
            got.astype(np.float64), expected.astype(np.float64), rtol=rtol, atol=atol
        )


def matches(got, expected, rtol=1e-3, atol=1e-7):
    try:
        assert_matches(got, expected, rtol, atol)
    except AssertionError:
        return False
    return True


# Cases whose stored results the standard does not prescribe. Each is held to what it does
# prescribe and, unless it draws at random, fails once the stored result would do.


def check_random_draw(model, inputs, got, stored):
    """These store numpy's own draws. test_random.py tests the operators' statistics."""
    assert [(y.dtype, y.shape) for y in got] == [(y.dtype, y.shape) for y in stored]


def check_cast_in_range(model, inputs, got, stored):
    """A float that an integer type cannot hold casts to an undefined value. The stored one is 0,
    and plait wraps around as it does from an integer."""
    x, limits = inputs[0], ml_dtypes.iinfo(stored[0].dtype)
    defined = (x >= limits.min) & (x <= limits.max)
    assert_matches(got[0][defined], stored[0][defined])


def check_exact_inverse_dft(model, inputs, got, stored):
    """These store the rounding errors of numpy's float32 FFT: 1.9e-7 where the true value is 0,
    against a tolerance of 1e-7."""
    x = inputs[0]
    y = np.fft.ifft(x[..., 0].astype(np.complex128) + 1j * x[..., 1], axis=1)
    exact = np.stack([y.real, y.imag], axis=-1).astype(np.float32)
    np.testing.assert_allclose(stored[0], exact, rtol=1e-6, atol=1e-6)
    assert_matches(got, [exact])


def check_graph_as_written(model, inputs, got, stored):
    """These store the result of LogSoftmax itself. Its older expansions take the logarithm of a sum
    that rounds to 1, so onnx's reference implementation misses that result too."""
    written = run_reference(model, {model.graph.input[0].name: inputs[0]})
    assert not matches(written, stored, atol=0)
    # The optimiser may keep float32 between the nodes of a float16 graph.
    assert matches(got, written, atol=0) or matches(got, stored, atol=0)


def check_exact_attention(model, inputs, got, stored):
    """These store the rounding of numpy's float16 at every step. plait must be nearer than that
    to the result in float64."""
    q, k, v = (np.float64(each) for each in inputs)
    scores = q @ k.swapaxes(-1, -2) / math.sqrt(q.shape[-1])
    powers = np.tril(np.exp(scores))
    exact = powers / powers.sum(-1, keepdims=True) @ v
    assert np.abs(got[0] - exact).max() < np.abs(stored[0] - exact).max() < 1e-3


def check_overhang_is_not_counted(model, inputs, got, stored):
    """This one's generator divides by the part of a window that ceil_mode hangs past the padding.
    PyTorch and ONNX Runtime leave that out, and PyTorch's exports rely on it."""
    assert_matches(got, run_ort(model, {"x": inputs[0]}), atol=1e-6)


# From a pattern of names, to how many cases have them and how they are checked.
EXCEPTIONS = {
    "bernoulli(_double|_seed)?(_expanded)?": (6, check_random_draw),
    "training_dropout(_default)?(_mask)?": (4, check_random_draw),
    "cast(like)?_FLOAT(16)?_to_U?INT[24](_expanded)?": (24, check_cast_in_range),
    "dft_inverse(_opset19)?": (2, check_exact_inverse_dft),
    "logsoftmax_small_log_probability_.*_expanded(_ver18)?": (18, check_graph_as_written),
    "attention_4d_causal_fp16(_expanded)?": (2, check_exact_attention),
    "averagepool_3d_dilations_large_.*_is_1_.*_is_True": (1, check_overhang_is_not_counted),
}


def is_named(case, pattern):
    return re.fullmatch("test_" + pattern, case.name) is not None


def prepare(model, optimize):
    options = plait.SessionOptions()
    if not optimize:
        options.graph_optimization_level = plait.GraphOptimizationLevel.ORT_DISABLE_ALL
    return plait.backend.prepare(model, sess_options=options)


def test_the_suites_are_all_there():
    assert len(CASES) >= 2228 + 23
    assert len(LIGHT_MODELS) >= 9
    for pattern, (count, _) in EXCEPTIONS.items():
        assert sum(is_named(case, pattern) for case in CASES) == count, pattern


def exception_for(case):
    return next((each for name, (_, each) in EXCEPTIONS.items() if is_named(case, name)), None)


def assert_passes(case, model, inputs, got, stored):
    if check := exception_for(case):
        check(model, inputs, got, stored)
    else:
        assert_matches(got, stored, case.rtol, case.atol)


@pytest.mark.devices
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case_on_a_device(case):
    model, data_sets = load(case)
    prepared = plait.backend.Representation(device_session(model))
    for inputs, stored in data_sets:
        assert_passes(case, model, inputs, list(prepared.run(inputs)), stored)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case):
    model, data_sets = load(case)
    assert data_sets
    check = exception_for(case)
    for inputs, stored in data_sets:
        results = [list(prepare(model, optimize).run(inputs)) for optimize in (False, True)]
        for got in results:
            assert_passes(case, model, inputs, got, stored)
        # A random draw may equal the stored one by chance.
        if check and check is not check_random_draw:
            assert not matches(results[0], stored, case.rtol, case.atol), "it needs no exception"


# The light models are real architectures whose weights are filled with one number.


def random_weight(rng, shape):
    """Layers of 4,096 units get 256, since they hold most of the weights and add nothing."""
    shape = [256 if size == 4096 else size for size in shape]
    if len(shape) == 1:  # A bias, a scale, a mean or a variance.
        return rng.uniform(0.8, 1.2, shape).astype(np.float32)
    fan_in = math.prod(shape) // next(size for size in shape if size > 1)
    return (2 * rng.random(shape, np.float32) - 1) * math.sqrt(6 / fan_in)


def with_random_weights(model, rng):
    """It also loses its last Softmax, which would hide errors in all but the greatest logits."""
    graph = model.graph
    constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    nodes = []
    for node in graph.node:
        if node.op_type == "ConstantOfShape":
            constants[node.output[0]] = random_weight(rng, constants[node.input[0]].tolist())
        elif node.op_type == "Softmax":
            nodes.append(helper.make_node("Identity", node.input, node.output))
        else:
            nodes.append(node)
    inputs = [each for each in graph.input if each.name not in constants]
    graph = helper.make_graph(nodes, graph.name, inputs, graph.output)
    model = helper.make_model(graph, opset_imports=model.opset_import, ir_version=4)
    return with_constants(model, constants)


@pytest.mark.parametrize("path", LIGHT_MODELS, ids=lambda path: path.stem)
def test_light_model(path):
    rng = np.random.default_rng(0)
    model = with_random_weights(onnx.load(path), rng)
    (image,) = model.graph.input
    shape = [dim.dim_value for dim in image.type.tensor_type.shape.dim]
    feeds = {image.name: rng.uniform(-128, 128, shape).astype(np.float32)}
    session = plait.InferenceSession(model.SerializeToString())
    (expected,) = run_ort(model, feeds)
    assert_close(session.run(None, feeds), [expected], 2e-5)
    # The comparison covers the first layers only if the image still shows in the result.
    (blank,) = session.run(None, {image.name: np.zeros(shape, np.float32)})
    assert np.abs(blank - expected).max() > 1e-2 * np.abs(expected).max()
