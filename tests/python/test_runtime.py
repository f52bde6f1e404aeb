"""What a session promises whatever it has assumed, remembered or optimised."""

import numpy as np
import plait
import pytest
from support import assert_close, assert_same_as_oracles, parse
from support.arrays import ramp


def session_of(graph, **constants):
    return plait.InferenceSession(parse(graph, constants=constants).SerializeToString())


def test_reshape_takes_a_new_target_on_each_call():
    session = session_of("""g (float[2,3,4] x, int64[K] target) => (float[] y) {
        shaped = Reshape(x, target)
        y = Neg(shaped) }""")
    x = ramp(2, 3, 4)
    for target, shape in [([6, 4], (6, 4)), ([4, 6], (4, 6)), ([0, -1, 2], (2, 6, 2))]:
        assert_close(session.run(None, {"x": x, "target": np.array(target)}), [-x.reshape(shape)])
    with pytest.raises(plait.Error, match="Reshape"):
        session.run(None, {"x": x, "target": np.array([5, 5])})


def test_sizes_of_one_name_may_differ():
    session = session_of("""g (float[N] a, float[N] b) => (int64[1] size) {
        both = Concat<axis = 0>(a, b)
        size = Shape(both) }""")
    for a, b in [(2, 2), (2, 5), (3, 3)]:
        assert session.run(None, {"a": ramp(a), "b": ramp(b)})[0] == [a + b]


def test_a_broken_condition_is_named_even_if_its_node_was_optimised_away():
    session = session_of("""g (float[N] x) => (int64[2] size) <int64[2] target = {-1, 4}> {
        rows = Reshape(x, target)
        size = Shape(rows) }""")
    assert_close(session.run(None, {"x": ramp(8)}), [np.array([2, 4])])
    with pytest.raises(plait.Error, match=r"N % 4 == 0.*N = 6"):
        session.run(None, {"x": ramp(6)})


def test_a_fixed_size_that_cannot_run_is_refused_by_its_condition():
    model = parse("g (float[N] x) => (float[?,4] y) <int64[2] t = {-1, 4}> { y = Reshape(x, t) }")
    options = plait.SessionOptions(fixed_sizes={"N": 6})
    with pytest.raises(plait.Error, match=r"N % 4 == 0.*N = 6"):
        plait.InferenceSession(model, options).run(None, {"x": ramp(6)})


def test_outputs_share_nothing():
    session = session_of(
        """g (float[4] x) => (float[4] a, float[4] b, float[4] c, float[4] d) {
            a = Identity(x)
            b = Identity(w)
            c = Neg(x)
            d = Neg(x) }""",
        w=ramp(4),
    )
    x = ramp(4)
    first = session.run(None, {"x": x})
    for output in first[:3]:
        output[:] = 9
    assert_close([x, first[3]], [ramp(4), -ramp(4)])
    assert_close(session.run(None, {"x": x}), [x, x, -x, -x])


@pytest.mark.parametrize(
    ("feeds", "words"),
    [
        ({}, "'x' is missing"),
        ({"x": ramp(2, 3).astype(np.float64)}, "float64"),
        ({"x": ramp(3)}, "rank 1, not 2"),
        ({"x": ramp(2, 4)}, "size 4, not 3"),
    ],
)
def test_wrong_inputs_are_explained(feeds, words):
    with pytest.raises(plait.Error, match=words):
        session_of("g (float[N,3] x) => (float[N,3] y) { y = Neg(x) }").run(None, feeds)


@pytest.mark.parametrize(
    "nodes",
    [
        "a = Transpose<perm = [1, 2, 0]>(x)  y = Transpose<perm = [1, 2, 0]>(a)",
        "a = Transpose(x)  y = Transpose(a)",
        "y = Slice(x, last, low, first, last)",
        "y = Pad(x, shift)",
        "a = LeakyRelu<alpha = 0.1>(x)  b = LeakyRelu<alpha = 0.2>(x)  y = Sub(a, b)",
        "a = Neg(x)  b = Reshape(a, last)  c = Abs(a)  d = Reshape(c, last)  y = Sub(b, d)",
        "a = ReduceSum(x)  y = Mul(a, ones)",
        "y = Sub(zero, x)",
    ],
)
def test_clean_ups_leave_near_misses_alone(nodes):
    constants = {
        "first": np.array([0]),
        "last": np.array([-1]),
        "low": np.array([-100]),
        "shift": np.array([1, 0, 0, -1, 0, 0]),
        "ones": np.ones(3, np.float32),
        "zero": np.float32(0),
    }
    model = parse(f"g (float[3,3,3] x) => (float[] y) {{ {nodes} }}", constants=constants)
    assert_same_as_oracles(model, {"x": ramp(3, 3, 3) - 9})
