"""Attention and recurrent layers, on values of shape [batch, length, width]."""

from functools import partial

import numpy as np

from random_graphs.sizes import fixed, is_never_empty, least, need, plus, with_axis


def rotary(b, x):
    """A rotary embedding, or as a near miss one with its halves swapped."""
    need(x.rank > 1 and fixed(x.shape[-1]) % 2 == 0)
    half = x.shape[-1] // 2
    first, second = (
        b.op("Slice", [x, b.ints([start]), b.ints([end]), b.ints([-1])], [*x.shape[:-1], half])
        for start, end in ((0, half), (half, b.pick(2 * half, 2**62)))
    )
    if b.chance(0.1):
        first, second = second, first
    turned = b.op("Concat", [b.op("Neg", [second]), first], x.shape, axis=-1)
    cos, sin = (b.weight(b.pick(x.shape[-2:], b.narrowed(x.shape))) for _ in range(2))
    terms = b.either_way("Mul", x, cos), b.either_way("Mul", b.keep(turned), sin)
    return b.either_way("Add", *terms)


def _visible(b, style, fewest, sizes):
    """Which keys each query sees. Padding leaves at least `fewest`."""
    if style == "scattered" or not sizes:
        return b.numbers.random(sizes) < 0.8
    places = np.arange(sizes[-1])
    if style == "causal" and len(sizes) > 1:
        return np.broadcast_to(places <= np.arange(sizes[-2])[:, None], sizes)
    return places < b.numbers.integers(fewest, sizes[-1] + 2, [*sizes[:-1], 1])


def _mask_by_length(b, scores, shape, fewest):
    """A mask that the graph computes from how many keys each query sees."""
    count = b.op("Gather", [b.shape_of(scores), b.ints(-1)], [])
    if isinstance(scores.shape[-1], int):
        count = b.ints(scores.shape[-1])
    places = b.op("Range", [b.ints(0), count, b.ints(1)], scores.shape[-1:])
    lengths = b.input([*shape[:-1], 1], partial(b.numbers.integers, fewest, 40), np.int64)
    return b.op("Where", [b.op("Less", [places, lengths]), scores, b.constant(-np.inf)])


def _mask(b, scores):
    """Hides some keys, in one of the ways that exporters do."""
    shape = b.pick(scores.shape[-2:], scores.shape[-1:], scores.shape, b.narrowed(scores.shape))
    lowest = b.pick(-np.inf, np.finfo(np.float32).min, -1e4) if b.dtype == np.float32 else -np.inf
    style = b.pick("causal", "scattered", "padded", "padded")
    fewest = 0 if b.chance(0.3) else 1
    visible = partial(_visible, b, style, fewest if lowest == -np.inf else 1)
    form = b.pick("add", "add", "where", "where not", "length", "bias")
    if form == "add":
        mask = b.input(shape, lambda sizes: np.where(visible(sizes), 0, lowest))
        return b.either_way("Add", scores, mask)
    if form == "where":
        return b.op("Where", [b.input(shape, visible, bool), scores, b.scalar(lowest, scores)])
    if form == "where not":
        hidden = b.input(shape, lambda sizes: ~visible(sizes), bool)
        return b.op("Where", [hidden, b.scalar(lowest, scores), scores])
    if form == "length":
        return _mask_by_length(b, scores, shape, fewest)
    return b.either_way("Add", scores, b.weight(shape))


def _project(b, x, heads, size):
    """Queries, keys or values, of shape [batch, heads, length, size]."""
    batch, length, width = x.shape
    weights = b.weight([fixed(width), heads * size], width**-0.5)
    y = b.op("MatMul", [x, weights], [batch, length, heads * size])
    return b.keep(b.transpose(b.reshape(y, [batch, length, heads, size]), [0, 2, 1, 3]))


def _after_cache(b, x, past):
    cache = b.input(with_axis(x.shape, 2, past))
    return b.op("Concat", [cache, x], with_axis(x.shape, 2, plus(past, x.shape[2])), axis=2)


def _repeat_heads(b, x, group, axis):
    """Gives each head to `group` others: in a row if `axis` is 2, or in turn if it is 1."""
    before, after = x.shape[:axis], x.shape[axis:]
    y = b.op("Unsqueeze", [x, b.ints([axis])], [*before, 1, *after])
    wide = [*before, group, *after]
    y = b.op("Expand", [y, b.sizes_of(wide, x)], wide)
    return b.reshape(y, with_axis(x.shape, 1, x.shape[1] * group))


def _probabilities(b, scores):
    """Caps, scales and masks the scores, takes their softmax, and may clear its NaNs."""
    for _ in range(b.pick(0, 1, 1, 2)):
        scores = b.op("Tanh", [scores]) if b.chance(0.25) else scores
        scores = b.scaled(scores, b.pick(0.3, 0.5, 2, -0.5))
    for _ in range(b.pick(0, 1, 1, 1, 2, 3)):
        scores = _mask(b, scores)
    y = b.op("Softmax", [scores], axis=b.pick(-1, -1, -1, 3, 3, 2))
    return b.op("Where", [b.op("IsNaN", [y]), b.constant(0), y]) if b.chance(0.6) else y


def _attend(b, queries, swapped_keys, values):
    batch, heads, length, _ = queries.shape
    factors = [b.scaled(y, 0.7) if b.chance(0.3) else y for y in (queries, swapped_keys)]
    scores = b.op("MatMul", factors, [batch, heads, length, swapped_keys.shape[-1]])
    size = values.shape[-1]
    y = b.op("MatMul", [_probabilities(b, scores), values], [batch, heads, length, size])
    return b.reshape(b.transpose(y, [0, 2, 1, 3]), [batch, length, heads * size])


def attention(b, x):
    """Self or cross attention, written out, perhaps with grouped heads, rotation and a cache."""
    need(x.rank == 3)
    batch, _, width = x.shape
    heads, size = b.pick(1, 2, 4, 6), b.pick(2, 4, 8, 16, 20)
    group = b.pick(1, 1, heads, 2 - heads % 2)
    source = x
    if not b.chance(0.5):
        source = b.input([b.pick(batch, batch, 1), b.size(1, 3, 16, 37, 70), width])
    broadcasts_one_head, repeat_axis = b.chance(0.5), b.pick(2, 2, 2, 1)
    q, k = _project(b, x, heads, size), _project(b, source, heads // group, size)
    v = _project(b, source, heads // group, b.pick(size, size, 5))
    if b.chance(0.3):
        q, k = rotary(b, q), rotary(b, k)
    if b.chance(0.3):
        past = b.size(0, 1, 5, 30)
        k, v = _after_cache(b, k, past), _after_cache(b, v, past)
        b.values += [k, v]
    if group == 1 or (group == heads and broadcasts_one_head):
        return _attend(b, q, b.swap(k), v)
    k = b.swap(_repeat_heads(b, k, group, repeat_axis))
    return _attend(b, q, k, _repeat_heads(b, v, group, repeat_axis))


def recurrent(b, x):
    need(x.rank == 3 and b.dtype == np.float32 and is_never_empty(x.shape))
    kind, gates = b.pick(("LSTM", 4), ("GRU", 3), ("RNN", 1))
    size, direction = b.pick(1, 5, 16, 33, 70), b.pick("forward", "reverse", "bidirectional")
    ways = 2 if direction == "bidirectional" else 1
    batch, length, width = *x.shape[:2], fixed(x.shape[2])
    lengths = b.input([batch], partial(b.numbers.integers, 1, least(length) + 1), np.int32)
    inputs = [
        b.transpose(x, [1, 0, 2]),
        b.weight([ways, gates * size, width], width**-0.5),
        b.weight([ways, gates * size, size], 0.5 * size**-0.5),
        b.weight([ways, 2 * gates * size]),
        b.pick(None, lengths),
        b.pick(None, b.weight([ways, batch, size])),
    ]
    attributes = {"hidden_size": size, "direction": direction}
    if kind == "GRU":
        attributes["linear_before_reset"] = b.pick(0, 1)
    y = b.op(kind, inputs, [length, ways, batch, size], **attributes)
    b.values.append(b.another_output([ways, batch, size]))
    return b.reshape(b.transpose(y, [2, 0, 1, 3]), [batch, length, ways * size])
