"""Products of one value by several constant matrices are one step, whose parts are views."""

import pytest
from support import assert_close, assert_same_as_plain, run_plait
from support.formulas import build
from support.plans import planned_operators

INPUTS = {"x": ("B", "S", 90), "z": ("B", "S", 90), "fed": (90, 70), "r": ("B", "S", 70)}
WEIGHTS = {"q": (90, 70), "k": (90, 5), "v": (90, 131), "t": (70, 90), "u": (33, 90), "b": (70,)}
WEIGHTS |= {"c": (90, 1), "d": (90, 64)}
FLAT = "Flatten<axis = 2>(x)"


def side_by_side(*products):
    return f"y = Concat<axis = -1>({', '.join(products)})"


@pytest.mark.parametrize(
    ("formulas", "joined", "apart"),
    [
        (side_by_side("Add(MatMul(x, q), b)", "MatMul(x, k)", "Add(MatMul(x, v), 2)"), 1, 0),
        (side_by_side("MatMul(x, v)", "Mul(Add(MatMul(x, q), b), 0.125)"), 1, 0),
        (side_by_side(f"Gemm<transB = 1>({FLAT}, t, b)", f"Gemm<transB = 1>({FLAT}, u, 1)"), 1, 0),
        (
            "s = Transpose<perm = [1, 0, 2]>(x); " + side_by_side("MatMul(s, k)", "MatMul(s, q)"),
            1,
            0,
        ),
        (side_by_side(*(f"MatMul(x, {w})" for w in "qkvcd")), 1, 1),
        # Near misses: another input, weights that are fed, other epilogues, and outputs.
        (side_by_side("MatMul(x, q)", "MatMul(z, v)"), 0, 2),
        (side_by_side("MatMul(x, fed)", "MatMul(x, v)"), 0, 2),
        (side_by_side("Relu(MatMul(x, q))", "MatMul(x, v)"), 0, 2),
        (side_by_side("Add(MatMul(x, q), r)", "MatMul(x, v)"), 0, 2),
        ("y0 = MatMul(x, q); y1 = MatMul(x, v)", 0, 2),
    ],
)
def test_projections(formulas, joined, apart):
    model, feeds = build(formulas, INPUTS, WEIGHTS)
    assert_same_as_plain(model, feeds, 1e-5)
    plan = planned_operators(model, feeds)
    assert (plan["JoinedLinear"], plan["Linear"] + plan["MatMul"]) == (joined, apart), plan


@pytest.mark.parametrize("rows", [1, 150])
def test_threads_share_parts_that_end_within_a_panel(rows):
    weights = {"q": (2000, 70), "k": (2000, 5), "v": (2000, 131)}
    formulas = side_by_side(*(f"MatMul(x, {name})" for name in weights))
    model, feeds = build(formulas, {"x": (rows, 2000)}, weights)
    assert_close(run_plait(model, feeds, threads=5), run_plait(model, feeds), 0)
