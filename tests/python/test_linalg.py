"""Matrix products, softmaxes and layer normalisations, against numpy and ONNX Runtime."""

import ml_dtypes
import numpy as np
import plait
import pytest
from support import assert_close, assert_same_as_oracles, parse, run_plait, single_node


def draw(*shape, dtype=np.float32, seed=0):
    values = np.random.default_rng([seed, *shape]).standard_normal(shape) * 3
    return np.asarray(np.abs(values) if np.dtype(dtype).kind == "u" else values).astype(dtype)


def check(expected, op, inputs, tolerance=1e-5, **options):
    for symbolic in (False, True):
        model, feeds = single_node(op, inputs, symbolic=symbolic, **options)
        assert_close(run_plait(model, feeds, threads=2)[0], expected, tolerance)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16, np.int32, np.uint64])
@pytest.mark.parametrize("constant", [(), (0,), (1,)])
def test_matmul_follows_numpy(dtype, constant):
    for left, right in [
        ((5,), (5,)),
        ((5,), (2, 5, 3)),
        ((2, 3, 5), (5,)),
        ((2, 3, 17), (17, 70)),
        ((2, 1, 3, 5), (4, 5, 2)),
        ((3, 4, 1, 5), (3, 1, 5, 2)),
        ((3, 0), (0, 4)),
        ((0, 3), (3, 4)),
    ]:
        a, b = draw(*left, dtype=dtype), draw(*right, dtype=dtype, seed=1)
        check(a @ b, "MatMul", [a, b], 2e-3 if dtype == np.float16 else 1e-5, constant=constant)


@pytest.mark.parametrize("narrow", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize("spoilt", [False, True])
def test_weights_that_fit_16_bits_lose_nothing(narrow, transposed, spoilt):
    b = draw(1100, 1030, dtype=narrow).astype(np.float32)
    b[-1, -1] += spoilt * 2.0**-17
    picks = np.eye(1100, dtype=np.float32)[[0, 1023, 1024, 1099]]
    for a in (picks, picks[-1:]):
        inputs = [a, b.T.copy() if transposed else b]
        check(a @ b, "Gemm", inputs, 0, constant=(1,), transB=transposed)


def test_matmul_reads_transposed_and_sliced_operands():
    model = parse("""g (float[3, 20, 4] a, float[9, 4, 20] b) => (y) {
        left = Transpose<perm = [2, 0, 1]>(a)
        first = Constant<value_ints = [8]>()
        last = Constant<value_ints = [-99]>()
        axis = Constant<value_ints = [0]>()
        step = Constant<value_ints = [-2]>()
        some = Slice(b, first, last, axis, step)
        right = Transpose<perm = [1, 2, 0]>(some)
        y = MatMul(left, right)
    }""")
    assert_same_as_oracles(model, {"a": draw(3, 20, 4), "b": draw(9, 4, 20)})


@pytest.mark.parametrize("trans_a", [0, 1])
@pytest.mark.parametrize("trans_b", [0, 1])
@pytest.mark.parametrize("c_shape", [(), (1,), (7,), (3, 1), (3, 7)])
@pytest.mark.parametrize(("alpha", "beta"), [(1.0, 1.0), (2.0, -3.0)])
def test_gemm(trans_a, trans_b, c_shape, alpha, beta):
    for dtype in (np.float32, np.float64, np.int64):
        a, b, c = (draw(*shape, dtype=dtype) for shape in [(3, 5), (5, 7), c_shape])
        expected = (alpha * (a @ b) + beta * c).astype(dtype)
        inputs = [a.T.copy() if trans_a else a, b.T.copy() if trans_b else b, c]
        attrs = {"transA": trans_a, "transB": trans_b, "alpha": alpha, "beta": beta}
        check(expected, "Gemm", inputs, constant=(1,), **attrs)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ij,jk", [(2, 3), (3, 4)]),
        ("Ba, aA", [(2, 3), (3, 4)]),
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("...ij,...jk->...ik", [(2, 1, 3, 4), (5, 4, 2)]),
        ("i...j->...", [(2, 3, 4, 5)]),
        ("abcd,dcef->fbae", [(2, 3, 4, 5), (5, 4, 2, 3)]),
        ("ii", [(3, 3)]),
        ("iji->ji", [(3, 2, 3)]),
        ("iii,jj->i", [(2, 2, 2), (3, 3)]),
        ("i,j->ij", [(2,), (3,)]),
        ("ij,ij->ij", [(2, 3), (2, 1)]),
        (",i->i", [(), (3,)]),
        ("ij,jk,kl->li", [(2, 3), (3, 4), (4, 5)]),
        ("ij,ij,ij->", [(2, 3), (2, 3), (2, 3)]),
        ("ijk,kl->il", [(2, 0, 3), (3, 2)]),
        ("ij->ij", [(2, 3)]),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_einsum_follows_numpy(equation, shapes, dtype):
    inputs = [draw(*shape, dtype=dtype, seed=i) for i, shape in enumerate(shapes)]
    check(np.einsum(equation, *inputs), "Einsum", inputs, equation=equation)


@pytest.mark.parametrize(
    ("equation", "words"),
    [
        ("ij", "one term for each input"),
        ("ij,jk,kl", "one term for each input"),
        ("ijk,jk", "input 0 has 2 axes"),
        ("ij,jk->iz", "must come from an input"),
        ("ij,jk->ii", "appear once"),
        ("i1,jk", "only letters"),
        ("ij,kj", "inner sizes"),
    ],
)
def test_a_bad_equation_is_refused(equation, words):
    with pytest.raises(plait.Error, match=words):
        run_plait(*single_node("Einsum", [draw(2, 3), draw(3, 4)], equation=equation))


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax", "Hardmax"])
@pytest.mark.parametrize("opset", [11, 13])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_softmaxes(op, opset, axis):
    for shape in [(3, 37), (2, 5, 70), (4, 1, 1), (2, 0, 3)]:
        x = draw(*shape) * 20
        assert_same_as_oracles(*single_node(op, [x], opset=opset, axis=axis, symbolic=True))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("axis", [0, 1])
def test_softmax_of_values_that_are_not_finite(dtype, axis):
    x = np.array([[0, -np.inf, 0], [-np.inf] * 3, [1, np.nan, 2], [1e30, -1e30, 1e30]], dtype)
    y = np.array([[0.5, 0, 0.5], [np.nan] * 3, [np.nan] * 3, [0.5, 0, 0.5]], dtype)
    check(y if axis else y.T, "Softmax", [x if axis else x.T.copy()], axis=axis)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("shape", "axis", "scale_shape"),
    [((3, 70), -1, (70,)), ((2, 3, 5), 1, (5,)), ((2, 3, 5), 2, (2, 1, 5)), ((9000,), 0, ())],
)
def test_layer_norms(dtype, shape, axis, scale_shape):
    # An offset far above the spread would ruin a variance taken from the mean of squares.
    x = draw(*shape, dtype=dtype) + 1000
    scale, bias = draw(*scale_shape, dtype=dtype), draw(shape[-1], dtype=dtype, seed=1)
    axes, wide = tuple(range(axis % len(shape), len(shape))), x.astype(np.float64)
    mean, inverse = wide.mean(axes, keepdims=True), (wide.var(axes, keepdims=True) + 0.25) ** -0.5
    expected = [((wide - mean) * inverse * scale + bias).astype(dtype)]
    expected += [mean.astype(np.float32), inverse.astype(np.float32)]
    attrs = {"axis": axis, "epsilon": 0.25}
    model, feeds = single_node("LayerNormalization", [x, scale, bias], outputs=3, **attrs)
    assert_close(run_plait(model, feeds), expected, 1e-4)
    rms = wide / np.sqrt((wide**2).mean(axes, keepdims=True) + 0.25) * scale
    check(rms.astype(dtype), "RMSNormalization", [x, scale], opset=23, **attrs)


@pytest.mark.parametrize(
    ("a_shape", "c_shape"),
    [
        ((5,), ()),
        ((5,), (7,)),
        ((2, 3, 5), (7,)),
        ((2, 3, 5), (3, 1)),
        ((2, 1, 3, 5), (2, 1, 1, 7)),
    ],
)
@pytest.mark.parametrize("trans_a", [0, 1])
@pytest.mark.parametrize(("alpha", "beta"), [(1.0, 1.0), (2.0, -3.0)])
def test_gemm_of_any_rank(a_shape, c_shape, trans_a, alpha, beta):
    a, b, c = draw(*a_shape), draw(7, 5), draw(*c_shape)
    given = a.swapaxes(-1, -2).copy() if trans_a and a.ndim > 1 else a
    attrs = {"transA": trans_a, "transB": 1, "alpha": alpha, "beta": beta}
    expected = alpha * (a @ b.T) + beta * c
    check(expected, "Gemm", [given, b, c], opset=29, constant=(1, 2), **attrs)


@pytest.mark.parametrize(
    ("opset", "shapes", "words"),
    [
        (28, [(2, 3, 5), (5, 7)], "needs rank 2"),
        (29, [(), (1, 7)], "has no axes"),
        (29, [(5,), (5, 7), (1, 7)], "more axes than the product"),
        (29, [(1, 3, 5), (5, 7), (2, 3, 7)], "broadcast"),
    ],
)
def test_a_gemm_of_the_wrong_ranks_is_refused(opset, shapes, words):
    with pytest.raises(plait.Error, match=words):
        run_plait(*single_node("Gemm", [draw(*shape) for shape in shapes], opset=opset))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16])
@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize("depth", [0, 37])
def test_grouped_matmul(dtype, transposed, depth):
    x, w, bias = (draw(*shape, dtype=dtype) for shape in [(50, depth), (6, depth, 21), (6, 21)])
    groups = np.random.default_rng(0).choice(np.int32([0, 1, 1, 3, 4]), (50, 3))
    expected = np.einsum("mk,mskn->msn", x.astype(float), w[groups]) + bias[groups]
    inputs = [x, w.swapaxes(1, 2).copy() if transposed else w, groups, bias]
    tolerance = 1e-3 if dtype == np.float16 else 1e-5
    options = {"opset": 29, "constant": (1,), "transB": transposed}
    check(expected.astype(dtype), "GroupedMatMul", inputs, tolerance, **options)


@pytest.mark.parametrize("group", [-1, 2])
def test_a_group_that_is_not_there_is_refused(group):
    with pytest.raises(plait.Error, match=f"group {group} is not among the 2"):
        run_plait(*single_node("GroupedMatMul", [draw(1, 3), draw(2, 3, 4), [[group]]], opset=29))


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax"])
def test_a_discarded_row_of_nan_gets_no_gradient(op):
    x = np.float32([[0.5, -1], [-np.inf, -np.inf], [-np.inf, -np.inf]])
    seed = np.float32([[1, 4], [0, 0], [1, 2]])
    p = np.exp(x[0]) / np.exp(x[0]).sum()
    first = p * (seed[0] - p @ seed[0]) if op == "Softmax" else seed[0] - p * seed[0].sum()
    model, feeds = single_node(op, [x])
    gradient = plait.load(model).grad(["y0"], ["x0"]).to_bytes()
    for optimize in (False, True):
        got = run_plait(gradient, feeds | {"y0_grad": seed}, optimize)[-1]
        assert_close(got, np.float32([first, [0, 0], [np.nan, np.nan]]))
