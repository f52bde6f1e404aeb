"""Matrix products."""

from random_graphs.sizes import at, fixed, need
from random_graphs.steps.elementwise import activation, arithmetic, residual
from random_graphs.steps.layout import permute, regroup

# Around the widths of the kernels' vectors and tiles.
WIDTHS = (1, 2, 3, 4, 8, 10, 16, 17, 32, 48, 64, 65, 96, 130, 256, 520)


def flipped_if(flip, shape):
    return shape[::-1] if flip else shape


def _gemm(b, x, width):
    (rows, depth), flip_a, flip_b = x.shape, b.pick(0, 0, 1), b.pick(0, 1)
    inputs = [
        b.swap(x) if flip_a else x,
        b.weight(flipped_if(flip_b, [depth, width]), depth**-0.5),
        *b.maybe(b.weight(b.narrowed([rows, width])), 0.7),
    ]
    factors = {"alpha": b.pick(1.0, 1.0, 0.5), "beta": b.pick(1.0, 1.0, 0.0, 2.0)}
    return b.op("Gemm", inputs, [rows, width], transA=flip_a, transB=flip_b, **factors)


def _matmul(b, x, width):
    depth, flip = x.shape[-1], b.chance(0.2)
    weights = b.weight(flipped_if(flip, [depth, width]), depth**-0.5)
    return b.op("MatMul", [x, b.swap(weights) if flip else weights], [*x.shape[:-1], width])


def linear(b, x):
    """A product by weights, and what may be fused into it."""
    need(x.rank > 0)
    width = b.pick(fixed(x.shape[-1]), b.pick(*WIDTHS))
    y = _gemm(b, x, width) if x.rank == 2 and b.chance(0.6) else _matmul(b, x, width)
    if b.chance(0.6):
        y = b.either_way("Add", y, b.weight([width]))
    if b.chance(0.25):
        y = b.epilogue(y, permute, regroup, permute)
    return b.epilogue(y, residual, activation, arithmetic, residual)


def stacked_product(b, x):
    """A product of stacks of matrices that broadcast, or by a vector."""
    need(x.rank > 1)
    *outer, rows, depth = x.shape
    stack, scale = b.narrowed(outer), max(at(depth, 0), 1) ** -0.5
    form = b.pick("gram", "right", "left", "vector", "einsum")
    if form == "gram":
        gram = b.op("MatMul", [x, b.swap(x)], [*outer, rows, rows])
        return b.op("Tanh", [b.scaled(gram, scale**2)])
    if form == "right":
        return b.op("MatMul", [x, b.weight([*stack, depth, 9], scale)], [*outer, rows, 9])
    if form == "left":
        return b.op("MatMul", [b.weight([*stack, 5, rows], 0.3), x], [*outer, 5, depth])
    if form == "vector":
        return b.op("MatMul", [x, b.weight([depth], scale)], [*outer, rows])
    need(b.opset >= 12)
    weights = b.weight([7, depth], scale)
    return b.op("Einsum", [x, weights], [*outer, 7, rows], equation="...ij,kj->...ki")
