"""`plait fix` on programs with code that does nothing at some sizes.

A case is a function from sizes to the graph that such a program would export there. The repair of
one graph must give what each of the others gives, or fail, or have warned of that very size.
"""

import numpy as np
import plait
import pytest
from support import frozen, run_ort
from support.runners import ORT_REFUSALS
from support.shapes import accepts
from support.stretching import (
    ATTEND,
    SIDES,
    band,
    expect_like,
    feeds_for,
    floats,
    ints,
    picture,
    sequence,
    weights,
)

HALVE = "Conv<pads = [1,1,1,1], strides = [2,2]>"


def padded(body, h, w, pads, keeps_idle_pad=True, **constants):
    """`body` reads the picture as `p`, with `pads` added at the end of its sides."""
    pad = 'p = Pad<mode = "edge">(x, pads)' if any(pads) or keeps_idle_pad else "p = Identity(x)"
    return picture(h, w, f"{pad} {body}", pads=ints(0, 0, 0, 0, 0, 0, *pads), **constants)


def patches_as_tokens(h, w=12):
    body = "c = Conv<strides = [3,3]>(p, embed) f = Reshape(c, flat) y = Softmax(f)"
    constants = {"embed": weights(5, 2, 3, 3), "flat": ints(1, 5, -1)}
    return padded(body, h, w, (-h % 3, -w % 3), keeps_idle_pad=False, **constants)


def padded_for_two_strides(h, w=12):
    return padded(f"a = {HALVE}(p, k) y = {HALVE}(a, k)", h, w, (-h % 4, -w % 4))


def padded_under_an_if(h):
    """As traced with its arithmetic: `if h % 4: pad(4 - h % 4)`."""
    if h % 4 == 0:
        return picture(h, 12, "y = Softmax<axis = 2>(x)")
    body = """size = Shape<start = 2, end = 3>(x) rest = Mod(size, four) more = Sub(four, rest)
        pads = Concat<axis = 0>(six, more, one) p = Pad(x, pads) y = Softmax<axis = 2>(p)"""
    return picture(h, 12, body, four=ints(4), six=ints(*[0] * 6), one=ints(0))


def cropped_to_the_input(h):
    body = f"""a = {HALVE}(x, k) u = ConvTranspose<strides = [2,2]>(a, up)
        y = Slice(u, start, end, axis)"""
    crop = {"start": ints(1), "end": ints(1 + h), "axis": ints(2)}
    return picture(h, 12, body, up=weights(2, 2, 4, 4), **crop)


def same_padding_beside_a_plain_pool(h):
    def pads(n):
        return [n % 2, 0, 1, 1]

    pooled = ((h + 1) // 2 - 1) // 2
    body = f"""a = Conv<pads = {pads(h)}, strides = [2,2]>(x, k)
        b = MaxPool<kernel_shape = [3,1], strides = [2,1]>(a)
        y = Conv<pads = {pads(pooled)}, strides = [2,2]>(b, k)"""
    return picture(h, 12, body)


def shifted_windows(h):
    """The sizes are read from the picture, as in a traced Swin. One window is not shifted."""
    roll = """tail = Slice(x, one, far, two) head = Slice(x, zero, one, two)
        r = Concat<axis = 2>(tail, head)"""
    body = f"""{roll if h > 4 else "r = Identity(x)"}
        size = Shape<start = 2, end = 3>(x) count = Div(size, four)
        to = Concat<axis = 0>(front, count, back) y = Reshape(r, to)"""
    numbers = {"zero": ints(0), "one": ints(1), "two": ints(2), "four": ints(4), "far": ints(2**62)}
    return picture(h, 12, body, front=ints(1, 2), back=ints(4, 12), **numbers)


def pooled_and_spread(t):
    """SEW's: each pooled step gives two, and the result is padded to the input's length."""
    body = f"""c = Transpose<perm = [0,2,1]>(x)
        p = AveragePool<kernel_shape = [2], strides = [2]>(c)
        s = Transpose<perm = [0,2,1]>(p) wide = MatMul(s, w) r = Reshape(wide, to)
        y = {"Pad(r, pads)" if t % 2 else "Identity(r)"}"""
    return sequence(
        t, body, w=weights(4, 8), to=ints(1, t // 2 * 2, 4), pads=ints(0, 0, 0, 0, 1, 0)
    )


def distances(t):
    return np.subtract.outer(np.arange(t), np.arange(t))


def clipped_distances(t):
    at = np.clip(distances(t), -9, 9) + 15
    return sequence(t, f"bias = Gather(table, at) {ATTEND}", table=weights(31), at=at)


def distances_in_buckets(t):
    body = f"""at = Where(near, apart, last) bias = Gather(table, at) {ATTEND}"""
    tests = {"near": abs(distances(t)) < 9, "apart": distances(t), "last": np.int64(15)}
    return sequence(t, body, table=weights(31), **tests)


def outcomes(build, size, dynamic, others):
    """The repair, and the sizes at which it is right, fails, and is wrong."""
    fixed = plait.load(build(size)).fix(dynamic)
    model, report, found = fixed.to_bytes(), fixed.check(), {"right": [], "fails": [], "wrong": []}
    for other in others:
        feeds = feeds_for(build(other))
        (expected,) = run_ort(build(other), feeds)
        if not accepts(report, feeds):
            with pytest.raises(ORT_REFUSALS):
                run_ort(model, feeds)
            found["fails"].append(other)
            continue
        (got,) = run_ort(model, feeds)
        is_right = got.shape == expected.shape and np.allclose(got, expected, atol=1e-5)
        found["right" if is_right else "wrong"].append(other)
    return fixed, found


HEIGHT, SEQ = "x:2=height", "x:1=seq"

BOUNDED = {
    "patches-as-tokens": (patches_as_tokens, 12, HEIGHT, [9, 12, 15, 18]),
    "pad-that-adds-nothing": (padded_for_two_strides, 12, HEIGHT, [8, 12, 16]),
    "pad-to-a-multiple": (padded_for_two_strides, 11, HEIGHT, [7, 11, 15, 19]),
    "pad-under-an-if": (padded_under_an_if, 11, HEIGHT, [7, 11, 15, 19]),
    "crop": (cropped_to_the_input, 12, HEIGHT, [8, 10, 12, 14, 16, 18]),
    "same-padding": (same_padding_beside_a_plain_pool, 16, HEIGHT, [8, 14, 16]),
    "pooled-and-spread": (pooled_and_spread, 18, SEQ, [8, 10, 12, 14, 16, 18]),
    "pooled-spread-and-padded": (pooled_and_spread, 19, SEQ, [7, 9, 11, 13, 15, 17, 19]),
    "clipped-distances": (clipped_distances, 8, SEQ, [7, 8]),
    "distances-in-buckets": (distances_in_buckets, 8, SEQ, [7, 8]),
}


@pytest.mark.parametrize("name", BOUNDED)
def test_the_sizes_that_would_be_a_guess_fail(name):
    build, size, dynamic, accepted = BOUNDED[name]
    fixed, found = outcomes(build, size, dynamic, range(7, 20))
    assert (found["right"], found["wrong"]) == (accepted, [])
    assert fixed.warnings and all("the repaired model requires" in each for each in fixed.warnings)


def test_one_window_is_not_taken_where_windows_are_shifted():
    _, found = outcomes(shifted_windows, 24, HEIGHT, [4, 8, 20])
    assert found == {"right": [8, 20], "fails": [4], "wrong": []}


# Warnings


def patches(h):
    body = "y = Conv<strides = [3,3]>(p, embed)"
    return padded(body, h, 12, (-h % 3, 0), keeps_idle_pad=False, embed=weights(5, 2, 3, 3))


def autoencoder(h):
    crop = "Slice(u, start, end, axis)" if h % 2 else "Identity(u)"
    body = f"a = {HALVE}(x, k) u = Resize(a, , scales) y = {crop}"
    return picture(
        h, 12, body, scales=floats([1, 1, 2, 2]), start=ints(0), end=ints(h), axis=ints(2)
    )


def quarter(h):
    return picture(h, 12, f"a = {HALVE}(x, k) y = Resize(a, , , to)", to=ints(1, 2, h // 4, 6))


def wide_window(t):
    return sequence(t, ATTEND, bias=band(t, 10))


def wide_window_on_both_sides(t):
    return sequence(t, ATTEND, bias=floats(np.where(abs(distances(t)) < 10, 0, -np.inf)))


def four_bins(h):
    window = [h // 4, 2]
    return picture(h, 12, f"y = AveragePool<kernel_shape = {window}, strides = {window}>(x)")


WARNED = {
    "patches": (patches, 12, HEIGHT, "(Conv) drops the rest", "height % 3 == 0"),
    "autoencoder": (autoencoder, 12, HEIGHT, "(Resize) brings back", "height % 2 == 0"),
    "rounded-twice": (quarter, 12, HEIGHT, "(Resize) scales a size", "height % 4 <= 2"),
    "wide-window": (wide_window, 8, SEQ, "no sliding window", "seq <= 8"),
    "on-both-sides": (wide_window_on_both_sides, 8, SEQ, "no sliding window", "seq <= 8"),
    "adaptive-pool": (four_bins, 8, HEIGHT, "(AveragePool) gives so few bins", "height == 8"),
}


@pytest.mark.parametrize("name", WARNED)
def test_a_warning_names_every_size_that_is_wrong(name):
    build, size, dynamic, cause, condition = WARNED[name]
    fixed, found = outcomes(build, size, dynamic, range(7, 20))
    (warning,) = fixed.warnings
    assert cause in warning and warning.endswith(f"the repair is a guess unless {condition}")
    assert found["wrong"] and not found["fails"]
    assert all(frozen.guesses(fixed, {"height": n, "seq": n}) for n in found["wrong"])


def test_a_guess_that_a_bound_rules_out_is_not_warned_of():
    body = "a = MaxPool<kernel_shape = [2,2], strides = [2,2]>(x) u = Resize(a, , scales) "
    model = picture(8, 8, body + "y = Concat<axis = 1>(x, u)", scales=floats([1, 1, 2, 2]))
    assert all("requires" in each for each in plait.load(model).fix(SIDES).warnings)


# Ordinary layers keep every size, and bring no warning.

ORDINARY = {
    "strides": lambda h, w: picture(h, w, f"a = {HALVE}(x, k) y = {HALVE}(a, k)"),
    "reflected-margins": lambda h, w: picture(
        h,
        w,
        """a = Pad<mode = "reflect">(x, one) b = Conv<strides = [2,2]>(a, k) c = Pad(b, none)
        d = Conv(c, point) y = Conv<strides = [2,2]>(d, k)""",
        one=ints(0, 0, 1, 1, 0, 0, 1, 1),
        none=ints(*[0] * 8),
        point=weights(2, 2, 1, 1),
    ),
    "even-kernel": lambda h, w: padded(
        f"a = Conv(p, even) y = {HALVE}(a, k)", h, w, (1, 1), even=weights(2, 2, 2, 2)
    ),
    "more-channels": lambda h, w: picture(
        h,
        w,
        f"p = Pad(x, pads) y = {HALVE}(p, wide)",
        pads=ints(0, 0, 0, 0, 0, 1, 0, 0),
        wide=weights(2, 3, 3, 3),
    ),
    "transitions": lambda h, w: padded(
        """a = AveragePool<kernel_shape = [2,2], strides = [2,2]>(p)
        y = AveragePool<kernel_shape = [2,2], strides = [2,2]>(a)""",
        h,
        w,
        (0, 0),
    ),
    "shortened-keys": lambda h, w: picture(
        h, w, "c = Conv<strides = [3,3]>(x, k) y = Reshape(c, flat)", flat=ints(1, 2, -1)
    ),
    "doubled-and-resized": lambda h, w: picture(
        h,
        w,
        f"a = {HALVE}(x, k) u = Resize(a, , scales) y = Resize(u, , , to)",
        scales=floats([1, 1, 2, 2]),
        to=ints(1, 2, h, w),
    ),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_layers(name):
    build = ORDINARY[name]
    fixed = plait.load(build(24, 24)).fix(SIDES)
    assert not fixed.warnings
    expect_like(fixed, build(13, 19), build(30, 7))


def test_a_window_may_be_as_wide_as_the_frozen_length():
    def build(t):
        body = f"d = Abs(apart) near = LessOrEqual(d, width) bias = Where(near, on, off) {ATTEND}"
        return sequence(
            t, body, apart=distances(t), width=np.int64(8), on=floats(0), off=floats(-99)
        )

    expect_like(plait.load(build(8)).fix(SEQ), build(5), build(13))


# Refusals


def test_the_adaptive_pool_of_torchscript_is_refused():
    model = four_bins(8)
    model.producer_name = "pytorch"
    with pytest.raises(plait.Error, match="AveragePool.*may be an adaptive pool"):
        plait.load(model).fix(HEIGHT)


def test_a_pad_up_to_a_number_is_refused():
    body = """size = Shape<start = 1, end = 2>(x) more = Sub(total, size)
        pads = Concat<axis = 0>(four, more, one) [culprit] y = Pad(x, pads)"""
    model = sequence(8, body, total=ints(9), four=ints(0, 0, 0, 0), one=ints(0))
    with pytest.raises(plait.Error, match="node 'culprit'.*pads seq to 9"):
        plait.load(model).fix(SEQ)


def test_one_window_after_shifted_ones_is_refused():
    model = shifted_windows(12)
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_value = 4
    with pytest.raises(plait.Error, match="Reshape.*makes one window"):
        plait.load(model).fix(HEIGHT)
