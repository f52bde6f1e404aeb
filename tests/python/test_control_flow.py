"""If, Loop, Scan and sequences, beyond what the backend tests reach."""

from functools import partial

import numpy as np
import plait
import pytest
from support import (
    arrays,
    assert_close,
    assert_same_as_oracles,
    parse,
    run_ort,
    run_plait,
    single_node,
)

ramp = partial(arrays.ramp, start=-2)


GROWING_LOOP = """
g (int64 trips, float[N,2] x) => (float[?,?] grown, float[?,?] sums, int64[?] size)
<bool go = {1}, int64[1] first = {0}, float[1,2] seed = {1, 2}> {
    grown, sums = Loop(trips, go, seed) <
        body = step (int64 i, bool more, float[?,?] v) => (bool again, float[?,?] w, float[?] s) {
            again = Identity(more)
            w = Concat<axis = 0>(v, x)
            s = ReduceSum<keepdims = 0>(w, first)
        }>
    size = Shape(grown)
}"""


@pytest.mark.parametrize("trips", [0, 1, 4])
def test_carried_value_may_grow(trips):
    x = ramp(3, 2)
    stages = [np.concatenate([np.float32([[1, 2]])] + [x] * n) for n in range(trips + 1)]
    sums = np.float32([stage.sum(0) for stage in stages[1:]]).reshape(trips, 2)
    got = run_plait(parse(GROWING_LOOP), {"trips": np.array(trips), "x": x})
    assert_close(got, [stages[-1], sums, np.array(stages[-1].shape)])


@pytest.mark.parametrize("trips", ["int64 n = {3}", "int64 n = {5}"])
def test_carried_value_may_change_rank(trips):
    model = parse(f"""
        g (float[N] x) => (int64[?] size) <{trips}, bool go = {{1}}, int64[1] first = {{0}}> {{
            y = Loop(n, go, x) <body = step (int64 i, bool c, float[] v) => (bool d, float[] w) {{
                d = Identity(c)
                w = Unsqueeze(v, first)
            }}>
            size = Shape(y)
        }}""")
    count = int(trips[-2])
    assert_close(run_plait(model, {"x": ramp(4)}), [np.array([1] * count + [4])])


def test_carried_values_may_swap_shapes():
    model = parse("""
        g (int64 n, float[A] a, float[B] b) => (int64[1] size) <bool go = {1}> {
            p, q = Loop(n, go, a, b) <body = step (int64 i, bool c, float[?] u, float[?] v)
                    => (bool d, float[?] s, float[?] t) {
                d = Identity(c)
                s = Identity(v)
                t = Identity(u)
            }>
            size = Shape(p)
        }""")
    for n, size in [(0, 2), (1, 5), (2, 2)]:
        assert run_plait(model, {"n": np.array(n), "a": ramp(2), "b": ramp(5)})[0] == [size]


def test_while_loop_around_if_sees_outer_values():
    model = parse("""
        g (float[N] x, float limit) => (float[N] y) <bool go = {1}, float zero = {0}> {
            step = Abs(x)
            y = Loop("", go, x) <body = b (int64 i, bool c, float[N] v) => (bool d, float[N] w) {
                total = ReduceSum<keepdims = 0>(v)
                negative = Less(total, zero)
                w = If(negative) <
                    then_branch = t () => (float[N] up) { up = Neg(v) },
                    else_branch = e () => (float[N] on) { on = Add(v, step) }>
                d = Less(total, limit)
            }>
        }""")
    for size in (3, 7):
        assert_same_as_oracles(model, {"x": ramp(size), "limit": np.array(40, np.float32)})


def test_a_branch_that_cannot_run_fails_only_when_taken():
    model = parse("""
        g (bool c, float[2,3] x) => (float[?] y) <int64[1] bad = {5}, int64[1] flat = {-1}> {
            y = If(c) <then_branch = t () => (float[?] a) { a = Reshape(x, bad) },
                       else_branch = e () => (float[?] b) { b = Reshape(x, flat) }>
        }""")
    assert_close(run_plait(model, {"c": np.array(False), "x": ramp(2, 3)}), [ramp(6)])
    with pytest.raises(plait.Error, match="Reshape"):
        run_plait(model, {"c": np.array(True), "x": ramp(2, 3)})


@pytest.mark.parametrize("size", [1, 4])
def test_if_on_a_size_gives_each_branch_its_shape(size):
    model = parse("""
        g (float[N] x) => (int64[1] length) <int64 two = {2}> {
            n = Size(x)
            long = Greater(n, two)
            y = If(long) <then_branch = t () => (float[?] a) { a = Concat<axis = 0>(x, x) },
                          else_branch = e () => (float[?] b) { b = Neg(x) }>
            length = Shape(y)
        }""")
    assert_same_as_oracles(model, {"x": ramp(size)})


@pytest.mark.parametrize(("axis", "backwards"), [(0, 0), (1, 1), (-1, 0)])
def test_scan_axes_and_directions(axis, backwards):
    model = parse(f"""
        g (float[3] start, float[3,3] xs) => (float[3] last, float[3,3] all) {{
            last, all = Scan(start, xs) <
                num_scan_inputs = 1, scan_input_axes = [{axis}], scan_output_axes = [{axis}],
                scan_input_directions = [{backwards}], scan_output_directions = [{1 - backwards}],
                body = b (float[3] s, float[3] x) => (float[3] t, float[3] y) {{
                    twice = Add(s, s)
                    t = Add(twice, x)
                    y = Mul(t, x)
                }}>
        }}""")
    assert_same_as_oracles(model, {"start": ramp(3), "xs": ramp(3, 3)})


@pytest.mark.parametrize("length", [4, 5])
def test_sequence_edits_keep_each_items_shape(length):
    model = parse("""
        g (float[N,2] x, int64 at) => (float[?,?] joined, int64[2] size, int64 count)
        <int64 two = {2}, int64 first = {0}> {
            pieces = SplitToSequence(x, two)
            more = SequenceInsert(pieces, x, first)
            fewer = SequenceErase(more, at)
            joined = ConcatFromSequence<axis = 0>(fewer)
            last = SequenceAt(more, at)
            size = Shape(last)
            count = SequenceLength(more)
        }""")
    for at in (-1, 0, 1):
        assert_same_as_oracles(model, {"x": ramp(length, 2), "at": np.array(at)})
    with pytest.raises(plait.Error, match="position 9 is out of range"):
        run_plait(model, {"x": ramp(length, 2), "at": np.array(9)})


def test_deeply_nested_loops_compile_quickly():
    body = "w0 = Concat<axis = 0>(v0, x)"
    for level in range(1, 25):
        below = level - 1
        body = f"""w{level} = Loop(one, go, v{level}) <body = b{level}
            (int64 i{below}, bool c{below}, float[?] v{below}) => (bool d{below}, float[?] w{below})
            {{ d{below} = Identity(c{below}) {body} }}>"""
    model = parse(f"""g (float[2] x, float[1] v24) => (float[?] w24)
        <int64 one = {{1}}, bool go = {{1}}> {{ {body} }}""")
    assert_close(run_plait(model, {"x": ramp(2), "v24": ramp(1)}), [np.float32([-2, -2, -1])])


def test_empty_optional_is_refused():
    model = parse("g (optional(float[2]) x) => (float[2] y) { y = OptionalGetElement(x) }")
    assert_close(run_plait(model, {"x": ramp(2)}), [ramp(2)])
    with pytest.raises(plait.Error, match="optional is empty"):
        run_plait(model, {})


def test_constant_needs_one_value():
    model, feeds = single_node("Constant", [], value_int=1, value_float=2.0)
    with pytest.raises(plait.Error, match="exactly one attribute"):
        run_plait(model, feeds)


BREAKING_LOOP = """
g (float x) => (float y, float[?] steps, int64 count, int64 length)
<int64 trips = {6}, float enough = {20}, float[1] seed = {0}> {
    y, grown, steps = Loop(trips, "", x, seed) <
        body = b (int64 i, bool c, float s, float[?] u)
                => (bool more, float t, float[?] v, float w) {
            t = Add(s, s)
            v = Concat<axis = 0>(u, seed)
            w = Identity(t)
            more = Less(t, enough)
        }>
    count = Size(steps)
    length = Size(grown)
}"""


@pytest.mark.parametrize(("x", "trips"), [(30, 1), (3, 3), (0.25, 6)])
def test_loop_without_a_condition_input_stops_when_its_body_says(x, trips):
    model, feeds = parse(BREAKING_LOOP), {"x": np.array(x, np.float32)}
    steps = np.float32(x * 2.0 ** np.arange(1, trips + 1))
    expected = [steps[-1], steps, np.array(trips), np.array(trips + 1)]
    assert_same_as_oracles(model, feeds, oracles=(run_ort, lambda *_: expected))
    gradients = plait.load(model.SerializeToString()).gradients(feeds, of="y")
    assert gradients["x_grad"] == 2**trips


def test_loop_with_neither_input_stops_when_its_body_says():
    model = parse(BREAKING_LOOP.replace('Loop(trips, ""', 'Loop("", ""'))
    assert run_plait(model, {"x": np.array(0.125, np.float32)})[0] == 32
