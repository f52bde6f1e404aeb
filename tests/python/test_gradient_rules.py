"""Checks every gradient rule, through the tables in gradient_cases/."""

import importlib
import pkgutil
from collections import Counter

import gradient_cases
import numpy as np
import onnx
import onnxruntime
import plait
import pytest
from support import run_ort
from support.runners import ORT_REFUSALS


def collect():
    seen = Counter()
    for family in pkgutil.iter_modules(gradient_cases.__path__):
        for case in importlib.import_module(f"gradient_cases.{family.name}").CASES:
            label = f"{family.name}-{case.name}"
            seen[label] += 1
            yield pytest.param(case, id=f"{label}-{seen[label]}")


CASES = list(collect())

# Linear operators have no second derivative, and differences check each zero like any other value.
pytestmark = pytest.mark.filterwarnings("ignore:.* is zero, since no differentiable path")

# The step of a central difference, and the error that it may leave, relative to the largest slope.
PRECISION = {np.float64: (1e-6, 2e-6), np.float32: (1e-2, 5e-4)}


class Function:
    """A model as a function from arrays by name to arrays by name."""

    def __init__(self, model):
        self.model = plait.load(model)
        options = plait.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = plait.InferenceSession(self.model, options)
        self.inputs = [each.name for each in self.model.inputs]
        self.outputs = [each.name for each in self.model.outputs]

    def __call__(self, feeds):
        return dict(zip(self.outputs, self.session.run(None, feeds), strict=True))


def is_float(array):
    return np.issubdtype(array.dtype, np.floating)


def random_like(rng, array):
    return np.asarray(rng.standard_normal(array.shape), array.dtype)


def draw_seeds(derivative, values, suffix):
    """Random values for the seeds that a derivative takes, by their own names."""
    rng = np.random.default_rng(len(suffix))
    seeded = [name for name in values if name + suffix in derivative.inputs]
    return {name + suffix: random_like(rng, values[name]) for name in seeded}


def central_difference(function, feeds, direction, step):
    ahead, behind = (
        function(feeds | {k: np.asarray(feeds[k] + s * d, d.dtype) for k, d in direction.items()})
        for s in (step, -step)
    )
    floats = [name for name, array in ahead.items() if is_float(array)]
    return {name: (ahead[name].astype(float) - behind[name]) / (2 * step) for name in floats}


def difference(function, feeds, direction, step):
    """The derivative of each float output along `direction`.

    Float32 needs a long step, whose leading error Richardson's extrapolation removes.
    """
    near = central_difference(function, feeds, direction, step)
    if all(each.dtype == np.float64 for each in direction.values()):
        return near
    far = central_difference(function, feeds, direction, 2 * step)
    return {name: (4 * near[name] - far[name]) / 3 for name in near}


def assert_same_slopes(actual, expected, tolerance, what):
    assert np.shape(actual) == np.shape(expected), what
    bound = tolerance * max(np.abs(expected).max(initial=0), 1)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=bound, err_msg=what, equal_nan=False)


def directions(array, most):
    """Each element alone if they are few, or else `most` random directions."""
    if array.size <= most:
        return np.eye(array.size, dtype=array.dtype).reshape(array.size, *array.shape)
    rng = np.random.default_rng(0)
    return [random_like(rng, array) / array.dtype.type(array.size**0.5) for _ in range(most)]


def check_reverse(function, gradient, of, wrt, feeds, suffix, most_directions):
    """Compares a gradient model with differences of `function`, and returns its feeds."""
    seeds = draw_seeds(gradient, function(feeds), suffix)
    results = gradient(feeds | seeds)
    for name in wrt:
        step, tolerance = PRECISION[feeds[name].dtype.type]
        grad = results[name + suffix]
        assert (grad.shape, grad.dtype) == (feeds[name].shape, feeds[name].dtype)
        actual, expected = [], []
        for direction in directions(feeds[name], most_directions):
            slopes = difference(function, feeds, {name: direction}, step)
            expected.append(sum(np.sum(slopes[y] * seeds.get(y + suffix, 1)) for y in of))
            actual.append(np.sum(grad * direction))
        assert_same_slopes(actual, expected, tolerance, name + suffix)
    return feeds | seeds


def check_forward(function, tangent, of, wrt, feeds):
    seeds = draw_seeds(tangent, feeds, "_tangent")
    step, tolerance = PRECISION[feeds[wrt[0]].dtype.type]
    expected = difference(function, feeds, {x: seeds[x + "_tangent"] for x in wrt}, step)
    results = tangent(feeds | seeds)
    for name in of:
        assert_same_slopes(results[name + "_tangent"], expected[name], tolerance, name + "_tangent")


class Derivatives:
    """A case's model in one float type, with its first and second gradient models."""

    def __init__(self, case, dtype):
        self.zeroth = Function(case.build(dtype))
        pairs = zip(self.zeroth.inputs, case.inputs, strict=True)
        self.wrt = [name for name, each in pairs if each.differentiated]
        self.of = [k for k, y in self.zeroth(case.feeds(0, dtype)).items() if is_float(y)]
        self.first = Function(self.zeroth.model.grad(self.of, self.wrt))
        self.second_of = [name + "_grad" for name in self.wrt]
        self.second_wrt = self.wrt + self.first.inputs[len(self.zeroth.inputs) :]
        self.second = Function(self.first.model.grad(self.second_of, self.second_wrt, suffix="_2"))


@pytest.mark.parametrize("case", CASES)
def test_rule_matches_finite_differences(case):
    dtype = np.float64 if case.float64 else np.float32
    d = Derivatives(case, dtype)
    tangent = Function(d.zeroth.model.grad(d.of, d.wrt, forward=True))
    for setting in (0, 1):
        feeds = case.feeds(setting, dtype)
        check_forward(d.zeroth, tangent, d.of, d.wrt, feeds)
        feeds = check_reverse(d.zeroth, d.first, d.of, d.wrt, feeds, "_grad", 24)
        check_reverse(d.first, d.second, d.second_of, d.second_wrt, feeds, "_2", 4)


# Operators from floats to floats that have no gradient to check.
FLAT = {"Ceil", "Floor", "Hardmax", "Round", "Sign", "EyeLike", "MelWeightMatrix"}
RANDOM = {"Bernoulli", "RandomNormalLike", "RandomUniformLike"}
ON_BITS = {"BitCast", "DynamicQuantizeLinear"}


def operators_in(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from operators_in(attribute.g)


def test_every_differentiable_operator_has_a_case():
    def has_floats(parameters):
        return any("tensor(float)" in type_ for each in parameters for type_ in each.types)

    differentiable = {
        schema.name
        for schema in onnx.defs.get_all_schemas()
        if not schema.domain and not schema.deprecated
        if has_floats(schema.inputs) and has_floats(schema.outputs)
    }
    tested = {op for case in CASES for op in operators_in(case.values[0].build(np.float32).graph)}
    assert differentiable - FLAT - RANDOM - ON_BITS - tested == set()


def open_in_onnxruntime(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.to_bytes(), options)


@pytest.mark.parametrize("case", CASES)
def test_gradient_model_is_standard(case):
    d = Derivatives(case, np.float32)
    for function in (d.first, d.second):
        onnx.checker.check_model(function.model.to_bytes(), full_check=True)
    if not case.onnxruntime:
        return
    peers = [open_in_onnxruntime(each.model) for each in (d.first, d.second)]
    for setting in (0, 1):
        feeds = case.feeds(setting, np.float32)
        values = d.zeroth(feeds)
        for function, peer, suffix in zip((d.first, d.second), peers, ("_grad", "_2"), strict=True):
            feeds |= draw_seeds(function, values, suffix)
            values = function(feeds)
            for name, expected in zip(function.outputs, peer.run(None, feeds), strict=True):
                assert_same_slopes(values[name], expected, 2e-4, name)


def runs_in_float16(case):
    """Whether the case has a float16 form, which ONNX Runtime runs."""
    try:
        run_ort(case.build(np.float16), case.feeds(0, np.float16))
    except ORT_REFUSALS:
        return False
    return True


def test_float16_gradient_models_run_in_onnxruntime():
    cases = [each for each in CASES if each.values[0].onnxruntime]
    cases = [each for each in cases if runs_in_float16(each.values[0])]
    assert len(cases) > 250
    for each in cases:
        d, feeds = Derivatives(each.values[0], np.float16), each.values[0].feeds(0, np.float16)
        onnx.checker.check_model(d.first.model.to_bytes(), full_check=True)
        feeds |= draw_seeds(d.first, d.zeroth(feeds), "_grad")
        theirs = run_ort(d.first.model.to_bytes(), feeds)
        for ours, expected in zip(d.first(feeds).values(), theirs, strict=True):
            assert_same_slopes(np.float64(ours), np.float64(expected), 1e-2, each.id)
