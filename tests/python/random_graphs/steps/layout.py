"""Steps that only move elements, many of which plait runs as views."""

from random_graphs.sizes import fixed, is_never_empty, least, lift, need, plus, product, with_axis


def permute(b, x):
    need(x.rank > 1)
    return b.transpose(x, b.random.sample(range(x.rank), x.rank))


def slice_axis(b, x):
    axis, step = b.axis(x), b.pick(1, 1, 1, 2, -1, -2)
    start, end = b.pick((0, 999), (1, 999), (0, -1), (-3, 999), (0, 4), (1, 3))
    if step < 0:
        start, end = b.pick((-1, -999), (999, 0), (2, -999))
    size = lift(lambda n: len(range(n)[start:end:step]), x.shape[axis])
    need(least(size) > 0 or (b.family.name == "view" and step > 0))
    bounds = [b.ints([n]) for n in (start, end, axis, step)]
    return b.op("Slice", [x, *bounds], with_axis(x.shape, axis, size))


def concat(b, x):
    axis = b.axis(x)
    parts = [x, *(b.like(x) for _ in range(b.pick(1, 1, 2)))]
    b.random.shuffle(parts)
    size = product([x.shape[axis], len(parts)])
    return b.op("Concat", parts, with_axis(x.shape, axis, size), axis=axis)


def split(b, x):
    """One of two parts. The other may be read later, or never."""
    axis = b.axis(x)
    whole = fixed(x.shape[axis])
    need(whole > 1)
    first = b.pick(whole // 2, 1)
    sizes = b.ints([first, whole - first])
    parts = [
        b.op("Split", [x, sizes], with_axis(x.shape, axis, first), axis=axis),
        b.another_output(with_axis(x.shape, axis, whole - first)),
    ]
    b.random.shuffle(parts)
    b.values.append(parts[0])
    return parts[1]


def gather(b, x):
    axis = b.axis(x)
    size = least(x.shape[axis])
    need(size > 0)
    indices = b.ints(b.numbers.integers(-size, size, b.pick([], [1], [3], [8])))
    return b.op("Gather", [x, indices], with_axis(x.shape, axis, *indices.shape), axis=axis)


def scatter(b, x):
    need(x.rank > 0 and least(x.shape[0]) > 0)
    return b.op("ScatterND", [x, b.ints([[0]]), b.weight([1, *x.shape[1:]])], x.shape)


def pad(b, x):
    """Pads or crops, seldom along the first two axes."""
    mode = b.pick("constant", "constant", "constant", "reflect", "edge")
    need(x.rank > 0 and is_never_empty(x.shape))
    widths = (0, 1, 1, 2, -1) if mode == "constant" else (0, 1, 1, 2)
    pads = [b.pick(*widths) * (i % x.rank > 1 or b.chance(0.1)) for i in range(2 * x.rank)]
    need(all(abs(width) * 2 < least(x.shape[i % x.rank]) for i, width in enumerate(pads)))
    shape = [plus(size, *pads[i :: x.rank]) for i, size in enumerate(x.shape)]
    filler = b.pick(None, b.constant(0), b.constant(0.5))
    return b.op("Pad", [x, b.ints(pads), filler], shape, mode=mode)


def expand(b, x):
    need(x.rank < 5)
    shape = [b.pick(1, 3) if size == 1 else size for size in [1] * b.pick(0, 1) + x.shape]
    need(shape)
    return b.op("Expand", [x, b.sizes_of(shape, x)], shape)


def regroup(b, x):
    """Adds an axis, merges two, or splits one."""
    need(1 < x.rank < 6)
    i = b.random.randrange(x.rank - 1)
    if b.chance(0.3):
        return b.op("Unsqueeze", [x, b.ints([i])], with_axis(x.shape, i, 1, x.shape[i]))
    if b.chance(0.5):
        return b.reshape(x, [*x.shape[:i], product(x.shape[i : i + 2]), *x.shape[i + 2 :]])
    need(fixed(x.shape[i]) % 2 == 0)
    return b.reshape(x, with_axis(x.shape, i, 2, x.shape[i] // 2))


def _tile(b, x):
    repeats = [b.pick(1, 1, 2) for _ in x.shape]
    shape = [product(pair) for pair in zip(x.shape, repeats, strict=True)]
    return b.op("Tile", [x, b.ints(repeats)], shape)


def _triangle(b, x):
    need(b.opset >= 14)
    return b.op("Trilu", [x, b.ints(b.pick(-1, 0, 1))], x.shape, upper=b.pick(0, 1))


def _flatten(b, x):
    return b.op("Flatten", [x], [x.shape[0], product(x.shape[1:])])


def _depth_to_space(b, x):
    need(x.rank == 4 and fixed(x.shape[1]) % 4 == 0)
    shape = [x.shape[0], x.shape[1] // 4, *(product([2, size]) for size in x.shape[2:])]
    return b.op("DepthToSpace", [x], shape, blocksize=2, mode=b.pick("DCR", "CRD"))


def rearrange(b, x):
    need(x.rank > 1)
    return b.pick(_tile, _triangle, _flatten, _depth_to_space)(b, x)
