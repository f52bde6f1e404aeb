"""Every backend test that the installed onnx package generates, or ships with a model file."""

import json
import warnings
from pathlib import Path

import numpy as np
import onnx
import plait
import plait.backend
import pytest
from onnx import helper, numpy_helper
from onnx.backend.test.loader import load_model_tests

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
with warnings.catch_warnings(action="ignore"):  # The generators overflow on purpose.
    CASES = [*load_model_tests(kind="node"), *load_model_tests(kind="simple")]
LIGHT_MODELS = sorted(DATA.glob("light/*.onnx"))

# These expect numpy's own random draws, which the standard does not prescribe. Only their types and
# shapes are checked here; test_random.py tests the operators' statistics.
RANDOM_DRAWS = {
    "test_bernoulli",
    "test_bernoulli_double",
    "test_bernoulli_double_expanded",
    "test_bernoulli_expanded",
    "test_bernoulli_seed",
    "test_bernoulli_seed_expanded",
    "test_training_dropout",
    "test_training_dropout_default",
    "test_training_dropout_default_mask",
    "test_training_dropout_mask",
}

# The stored results of these hold the rounding errors of numpy's float32 FFT: 1.9e-7 where the true
# value is 0, against a tolerance of 1e-7. They are held to the same transform in float64.
INEXACT_RESULTS = {"test_dft_inverse", "test_dft_inverse_opset19"}

READERS = {
    "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
    "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
    "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
    "map_type": (onnx.MapProto, numpy_helper.to_dict),
}


def read_values(folder, prefix, declared):
    values = []
    for index in range(len(list(folder.glob(f"{prefix}_*.pb")))):
        message, convert = READERS[declared[index].type.WhichOneof("value")]
        values.append(convert(message.FromString((folder / f"{prefix}_{index}.pb").read_bytes())))
    return values


def as_array(value):
    """A generated value in the form that a stored one is read in."""
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    if isinstance(value, list):
        return [as_array(item) for item in value]
    return None if value is None else np.asarray(value)


def load(case):
    """The case's model, and pairs of its inputs and expected outputs."""
    if case.model:
        return case.model, [(as_array(list(x)), as_array(list(y))) for x, y in case.data_sets]
    folder = Path(case.model_dir)
    model = onnx.load(folder / "model.onnx")
    graph = model.graph
    return model, [
        (read_values(each, "input", graph.input), read_values(each, "output", graph.output))
        for each in sorted(folder.glob("test_data_set_*"))
    ]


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


def exact_inverse_dft(x, stored):
    y = np.fft.ifft(x[..., 0].astype(np.complex128) + 1j * x[..., 1], axis=1)
    exact = np.stack([y.real, y.imag], axis=-1).astype(np.float32)
    np.testing.assert_allclose(stored, exact, rtol=1e-6, atol=1e-6)
    assert not np.allclose(exact, stored, rtol=1e-3, atol=1e-7), "the stored result will do now"
    return exact


def tolerances(folder):
    file = folder / "data.json"
    stated = json.loads(file.read_text()) if file.exists() else {}
    return {key: stated[key] for key in ("rtol", "atol") if key in stated}


def prepare(model, optimize):
    options = plait.SessionOptions()
    if not optimize:
        options.graph_optimization_level = plait.GraphOptimizationLevel.ORT_DISABLE_ALL
    return plait.backend.prepare(model, sess_options=options)


def test_the_suites_are_all_there():
    assert len(CASES) >= 2228 + 23
    assert len(LIGHT_MODELS) >= 9
    assert RANDOM_DRAWS.issubset(case.name for case in CASES)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case):
    model, data_sets = load(case)
    assert data_sets
    for inputs, expected in data_sets:
        if case.name in INEXACT_RESULTS:
            expected = [exact_inverse_dft(inputs[0], expected[0])]
        for optimize in (False, True):
            got = list(prepare(model, optimize).run(inputs))
            if case.name in RANDOM_DRAWS:
                assert [(y.dtype, y.shape) for y in got] == [(y.dtype, y.shape) for y in expected]
            else:
                assert_matches(got, expected, case.rtol, case.atol)


@pytest.mark.parametrize("path", LIGHT_MODELS, ids=lambda path: path.stem)
def test_light_model(path):
    """Their weights are constant, and onnx's runner feeds them a ramp from 0 to 1."""
    graph = onnx.load(path).graph
    weights = {initializer.name for initializer in graph.initializer}
    feeds = {}
    for value in graph.input:
        if value.name not in weights:
            shape = [dim.dim_value or 1 for dim in value.type.tensor_type.shape.dim]
            dtype = helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
            ramp = np.arange(np.prod(shape)) / np.prod(shape)
            feeds[value.name] = ramp.reshape(shape).astype(dtype)
    expected = numpy_helper.to_array(onnx.load_tensor(path.with_name(f"{path.stem}_output_0.pb")))
    real = DATA / "real" / path.stem.replace("light_", "test_")
    assert_matches(
        plait.InferenceSession(str(path)).run(None, feeds), [expected], **tolerances(real)
    )
