"""Jacobians, Hessians and the gradients of each sample."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import plait
import pytest
import toys
from support import assert_close, parse
from support.command import MODELS, run_command
from support.exports import assert_gradients
from test_gradient_rules import (
    CASES,
    PRECISION,
    Function,
    assert_same_slopes,
    difference,
    is_float,
    random_like,
)

pytestmark = pytest.mark.filterwarnings("ignore:.* is zero, since no differentiable path")

RNG = np.random.default_rng(0)
W = RNG.standard_normal((3, 4))
LAYER = parse(
    "g (double[N,3] x) => (double[N,4] y) { h = MatMul(x, w)  y = Tanh(h) }", constants={"w": W}
)


@pytest.mark.parametrize("case", CASES)
def test_every_rule_runs_on_a_batch_of_passes(case):
    dtype = np.float64 if case.float64 else np.float32
    function, feeds = Function(case.build(dtype)), case.feeds(1, dtype)
    step, tolerance = PRECISION[dtype]
    of = next(name for name, y in function(feeds).items() if is_float(y))
    for wrt, each in zip(function.inputs, case.inputs, strict=True):
        if each.differentiated:
            direction = random_like(RNG, feeds[wrt]) / dtype(max(feeds[wrt].size, 1) ** 0.5)
            expected = difference(function, feeds, {wrt: direction}, step)[of]
            for forward in (False, True):
                jacobian = function.model.jacobian(feeds, of, wrt, forward=forward)
                along = np.tensordot(jacobian, direction, direction.ndim)
                assert_same_slopes(along, expected, tolerance, f"{wrt}, {forward=}")


@pytest.mark.parametrize("export", toys.exports(), ids=str)
def test_a_toys_jacobian_gives_pytorchs_gradients(export):
    sample, model = export.sample(), plait.load(export.path)
    for wrt in list(sample.gradients)[:1]:
        rows = [
            np.tensordot(cotangent, model.jacobian(sample.inputs, of, wrt), cotangent.ndim)
            for of, cotangent in sample.cotangents.items()
        ]
        assert_gradients({f"{wrt}_grad": sum(rows)}, {wrt: sample.gradients[wrt]}, 1e-4)


def has_samples_first(export):
    return all(x.shape[0] == "batch" for x in export.inputs) and len(export.outputs) == 1


@pytest.mark.parametrize("export", list(filter(has_samples_first, toys.exports())), ids=str)
def test_a_toys_samples_add_up_to_pytorchs_gradients(export):
    sample, model = export.sample(), plait.load(export.path)
    seeds = {f"{name}_grad": np.float32(array) for name, array in sample.cotangents.items()}
    feeds = sample.inputs | seeds
    # A batch of three passes, after the first one, in which each sample is there twice.
    twice = {name: np.concatenate([array, array]) for name, array in feeds.items()}
    each = model.per_sample_gradients(twice)
    total = {name: array.sum(0) / 2 for name, array in each.items()}
    assert_gradients(total, export.weight_gradients(), 1e-4)
    last = model.gradients({name: array[-1:] for name, array in feeds.items()}, wrt_weights=True)
    last = {name.removesuffix("_grad"): array for name, array in last.items()}
    assert_gradients({name: array[-1] for name, array in each.items()}, last, 1e-4)


@pytest.mark.parametrize("rows", [0, 1, 2, 150])
@pytest.mark.parametrize("forward", [False, True])
def test_one_compiled_jacobian_serves_any_size(rows, forward):
    model, x = plait.load(LAYER), RNG.standard_normal((rows, 3))
    model.jacobian({"x": np.ones((5, 3))}, forward=forward)
    slope = 1 - np.tanh(x @ W) ** 2
    expected = np.einsum("nj,ij,nm->njmi", slope, W, np.eye(rows))
    assert_close([model.jacobian({"x": x}, forward=forward)], [expected], 1e-12)
    expected = np.einsum("nj,ni,jk->njik", slope, x, np.eye(4))
    assert_close([model.jacobian({"x": x}, wrt="w", forward=forward)], [expected], 1e-12)


def test_the_hessian_of_a_tensor():
    x = RNG.standard_normal((2, 3))
    y, same = np.tanh(x @ W), np.eye(2)
    expected = np.einsum("nj,ij,kj,nm,nl->njmilk", -2 * y * (1 - y**2), W, W, same, same)
    assert_close([plait.load(LAYER).hessian({"x": x})], [expected], 1e-12)


def test_the_hessian_of_a_scalar():
    text = "g (double[n] x) => (double y) { y = ReduceLogSumExp<keepdims = 0>(x) }"
    x = RNG.standard_normal(300)
    p = np.exp(x) / np.exp(x).sum()
    model = plait.load(parse(text))
    assert_close([model.hessian({"x": x})], [np.diag(p) - np.outer(p, p)], 1e-12)
    assert_close([model.jacobian({"x": x})], [p], 1e-12)


def test_samples_whose_inner_shapes_differ():
    text = """g (double[N,5] x) => (double y) <double zero = {0}, int64[1] flat = {-1}> {
        row = Reshape(x, flat)  keep = Greater(row, zero)  kept = Compress(row, keep)
        scaled = Mul(kept, w)  y = ReduceSum<keepdims = 0>(scaled) }"""
    x = RNG.standard_normal((6, 5))
    model = plait.load(parse(text, constants={"w": np.float64(2)}))
    each = model.per_sample_gradients({"x": x}, wrt="w")
    assert_close([each["w_grad"]], [np.maximum(x, 0).sum(1)], 1e-12)


DROPOUT = """g (float[N,400] x) => (float[N,400] y) <float p = {0.5}, bool on = {1}> {
    d = Dropout(x, p, on)  zero = Constant<value_int = 1>()  y = CumSum(d, zero) }"""


def test_the_rows_of_a_jacobian_share_their_random_numbers():
    jacobian = plait.load(parse(DROPOUT)).jacobian({"x": np.ones((1, 400), np.float32)})[0, :, 0]
    assert set(jacobian[-1]) == {0, 2}
    np.testing.assert_array_equal(jacobian, np.tril(np.ones((400, 1)) * jacobian[-1]))


def test_each_sample_draws_its_own_random_numbers():
    feeds = {"x": np.ones((4, 400), np.float32)}
    each = plait.load(parse(DROPOUT)).per_sample_gradients(feeds, wrt="x")["x_grad"]
    assert len({row.tobytes() for row in each}) == 4


def test_gradients_compile_once(monkeypatch):
    compiled, create = [], plait._core.derivative_create
    monkeypatch.setattr(
        plait._core, "derivative_create", lambda *a: compiled.append(a) or create(*a)
    )
    model = plait.load(LAYER)

    def check(rows):
        x = np.full((rows, 3), 0.1 * rows)
        assert_close(model.gradients({"x": x}), {"x_grad": (1 - np.tanh(x @ W) ** 2) @ W.T}, 1e-12)

    check(1)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, range(20)))
    assert len(compiled) == 1
    seeded = model.gradients({"x": np.ones((1, 3)), "y_grad": np.zeros((1, 4))})
    assert not seeded["x_grad"].any()


PAIR = parse("g (float[N] a, float[M] b) => (float[N] y, float[M] z) { y = Neg(a)  z = Neg(b) }")
ONES = {"a": np.ones(2, np.float32), "b": np.ones(3, np.float32)}


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda model: model.jacobian(ONES, wrt="a"), "could be of 'y' or 'z'"),
        (lambda model: model.hessian(ONES, of="y"), "with respect to 'a' or 'b'"),
        (lambda model: model.jacobian({"a": ONES["a"]}, "y", "a"), "'b'"),
        (
            lambda model: model.per_sample_gradients(ONES, wrt="a"),
            "'b' has 3 samples, but 'a' has 2",
        ),
    ],
)
def test_mistakes_are_named(call, words):
    with pytest.raises(plait.Error, match=words):
        call(plait.load(PAIR))


@pytest.mark.usefixtures("in_scratch_folder")
def test_the_command():
    plait.load(LAYER).save("layer.onnx")
    x = RNG.standard_normal((2, 3))
    np.save("x.npy", x)
    slope = 1 - np.tanh(x @ W) ** 2
    for flag in ("--jacobian", "--hessian", "--per-sample"):
        run_command("grad", "layer.onnx", "x.npy", flag, "-o", f"{flag[2:]}.npz")
    assert_close([np.load("jacobian.npz")["x_jacobian"][0, :, 0]], [(slope[0] * W).T], 1e-12)
    assert np.load("hessian.npz")["x_hessian"].shape == (2, 4, 2, 3, 2, 3)
    assert_close([np.load("per-sample.npz")["w_grad"]], [np.einsum("ni,nj->nij", x, slope)], 1e-12)
    refused = run_command("grad", MODELS / "digits.onnx", "--jacobian", "-o", "j.onnx", status=2)
    assert "need an INPUT" in refused.stderr
