"""Outputs that are skipped or bound in place, and inputs that are donated."""

import gc
import weakref
from functools import partial

import numpy as np
import plait
import pytest
from random_graphs.cases import generate
from support import arrays, assert_close, parse
from support.backend import backend_cases, load

LARGE = 1 << 20


def session_of(graph, plain=False, max_memory=None):
    options = plait.SessionOptions()
    options.intra_op_num_threads = 1
    if plain:
        options.graph_optimization_level = plait.GraphOptimizationLevel.ORT_DISABLE_ALL
    model = parse(graph) if isinstance(graph, str) else graph
    limits = {"max_memory": max_memory} if max_memory else {}
    return plait.InferenceSession(plait.load(model, **limits), options)


ramp = partial(arrays.ramp, start=-2)


either_plan = pytest.mark.parametrize("plain", [False, True])

# Skipping

LOOKUP = """g (float[n] x, int64[1] i) => (float[n] a, float[1] b, float[?, 2] c)
    <int64[2] pairs = {-1, 2}> { a = Neg(x) b = Gather(x, i) c = Reshape(x, pairs) }"""


@either_plan
@pytest.mark.parametrize(
    ("size", "index", "failing", "words"), [(4, 9, "b", "Gather"), (3, 0, "c", "Reshape")]
)
def test_what_only_unwanted_outputs_need_cannot_fail(plain, size, index, failing, words):
    session, feeds = session_of(LOOKUP, plain), {"x": ramp(size), "i": [index]}
    for _ in range(2):
        assert_close(session.run(["a"], feeds), [-ramp(size)])
        for names in [None, [], ["a", failing]]:
            with pytest.raises(plait.Error, match=words):
                session.run(names, feeds)


def test_inputs_of_unwanted_outputs_are_still_required():
    with pytest.raises(plait.Error, match="input 'i' is missing"):
        session_of(LOOKUP).run(["a"], {"x": ramp(4)})


BRANCHES = """g (float[n] x, bool c) => (float[n] y, float[n] z) {
    doubled = Add(x, x)
    z = Abs(x)
    y = If(c) <then_branch = yes () => (float[n] p) { p = Neg(doubled) },
               else_branch = no () => (float[n] q) { q = Identity(doubled) }>
}"""


@either_plan
def test_a_value_that_a_subgraph_captures_is_computed(plain):
    session = session_of(BRANCHES, plain)
    assert_close(session.run(["y"], {"x": ramp(5), "c": np.array(True)}), [-2 * ramp(5)])


def test_a_broken_condition_lists_only_the_sizes_in_it():
    session = session_of("""g (float[length] x, float[n] z) => (float[?, 2] y, float[n] w)
        <int64[2] pairs = {-1, 2}> { y = Reshape(x, pairs) w = Neg(z) }""")
    with pytest.raises(plait.Error, match="but length = 3: "):
        session.run(None, {"x": ramp(3), "z": ramp(1)})


# Binding


@pytest.mark.parametrize(
    ("outputs", "body"),
    [
        ("float[n] y", "y = Neg(x)"),
        ("float[?, 4] y", "s = Constant<value_ints = [-1, 4]>() t = Neg(x) y = Reshape(t, s)"),
        (
            "float[n] y",
            """y = If(c) <then_branch = yes () => (float[n] p) { p = Neg(x) },
                          else_branch = no () => (float[n] q) { q = Abs(x) }>""",
        ),
    ],
)
def test_a_bound_output_takes_no_memory(outputs, body):
    session = session_of(f"g (float[n] x, bool c) => ({outputs}) {{ {body} }}", max_memory=LARGE)
    feeds = {"x": ramp(LARGE), "c": np.array(True)}
    y = np.empty((LARGE // 4, 4) if "Reshape" in body else LARGE, np.float32)
    assert session.run(None, feeds, out={"y": y})[0] is y
    np.testing.assert_array_equal(y.ravel(), -ramp(LARGE))
    with pytest.raises(plait.Error, match="out of memory"):
        session.run(None, feeds)


PAIR = "g (float[n] x) => (float[n] a, float[n] b) { a = Neg(x) b = Softmax(x) }"


def softmax(x):
    return np.exp(x) / np.exp(x).sum()


def unaligned(count):
    return np.frombuffer(bytearray(4 * count + 1), np.float32, offset=1)


@pytest.mark.parametrize("donate", [None, ["x"]])
@pytest.mark.parametrize(
    "choose",
    [
        lambda memory: (memory[8:16:2], memory[9:17:2]),
        lambda memory: (memory[11:7:-1], unaligned(4)),
        lambda memory: (memory[:4], memory[8:12]),
        lambda memory: (memory[8:12], memory[:4]),
        lambda memory: (memory[2:6], memory[8:12]),
        lambda memory: (memory[3::-1], memory[4:8]),
    ],
)
def test_destinations_may_have_any_layout_and_overlap_an_input(choose, donate):
    memory = ramp(20)
    a, b = choose(memory)
    session_of(PAIR).run(None, {"x": memory[:4]}, out={"a": a, "b": b}, donate=donate)
    assert_close([a, b], [-ramp(4), softmax(ramp(4))])
    np.testing.assert_array_equal(memory[17:], ramp(20)[17:])


@either_plan
@pytest.mark.parametrize("donate", [None, ["x", "y"]])
def test_two_states_can_swap(plain, donate):
    graph = "g (float[n] x, float[n] y) => (float[n] a, float[n] b) { a = Neg(y) b = Identity(x) }"
    x, y = ramp(4), 10 * ramp(4)
    session_of(graph, plain).run(None, {"x": x, "y": y}, out={"a": x, "b": y}, donate=donate)
    assert_close([x, y], [-10 * ramp(4), ramp(4)])


def test_a_bound_output_is_computed_though_it_is_not_named():
    b = np.empty(4, np.float32)
    assert_close(session_of(PAIR).run(["a"], {"x": ramp(4)}, out={"b": b}), [-ramp(4)])
    assert_close([b], [softmax(ramp(4))])


@pytest.mark.parametrize("donate", [None, ["k", "v"]])
def test_interleaved_caches_grow_where_they_lie(donate):
    graph = """g (float[2, n] k, float[2, n] v, float[2, 1] new) => (float[2, ?] k2, float[2, ?] v2)
        { k2 = Concat<axis = 1>(k, new) minus = Neg(new) v2 = Concat<axis = 1>(v, minus) }"""
    session, cache = session_of(graph, max_memory=LARGE), np.zeros((2, 2, LARGE), np.float32)
    for n in [0, 1, LARGE - 1]:
        feeds = {"k": cache[:, 0, :n], "v": cache[:, 1, :n], "new": ramp(2, 1)}
        out = {"k2": cache[:, 0, : n + 1], "v2": cache[:, 1, : n + 1]}
        session.run(None, feeds, out=out, donate=donate)
    expected = np.zeros_like(cache)
    expected[:, :, [0, 1, -1]] = np.stack([ramp(2, 1), -ramp(2, 1)], axis=1)
    np.testing.assert_array_equal(cache, expected)


def test_a_growing_cache_is_not_overwritten_though_donated():
    graph = """g (float[n] past, float[1] new) => (float[?] present, float[n] minus)
        { present = Concat<axis = 0>(past, new) minus = Neg(past) }"""
    cache = ramp(5)
    feeds = {"past": cache[:4], "new": [7]}
    results = session_of(graph).run(None, feeds, out={"present": cache}, donate=["past"])
    assert_close(results, [np.float32([-2, -1, 0, 1, 7]), -ramp(4)])


SHARED = np.zeros(6, np.float32)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"out": {"a": np.zeros(5, np.float32)}}, "output 'a': the shapes differ"),
        ({"out": {"a": np.zeros((2, 2), np.float32)}}, "output 'a': the shapes differ"),
        ({"out": {"a": np.zeros(4)}}, "output 'a': .*float64"),
        ({"out": {"a": SHARED[:4], "b": SHARED[2:]}}, "outputs 'a' and 'b' overlap"),
        ({"out": {"a": np.broadcast_to(SHARED[0], 4)}}, "output 'a' is read-only"),
        ({"out": {"a": np.ndarray(4, np.float32, SHARED, strides=[0])}}, "share an address"),
        ({"out": {"a": np.zeros(4, "f4,i1")["f0"]}}, "not whole elements"),
        ({"out": {"a": np.zeros(4, ">f4")}}, "native byte order"),
        ({"out": {"a": [0.0] * 4}}, "must be a numpy array or have __dlpack__, not list"),
        ({"out": {"c": SHARED}}, "'c'"),
        ({"out": SHARED}, "come in a dict"),
        ({"donate": ["x"]}, "donated input 'x' is read-only"),
        ({"donate": ["z"]}, "'z' is donated, but not fed"),
        ({"donate": "x"}, "come in a list"),
    ],
)
def test_bad_memory_is_refused(arguments, words):
    with pytest.raises(plait.Error, match=words):
        session_of(PAIR).run(None, {"x": np.frombuffer(bytes(16), np.float32)}, **arguments)


# Donating

SCATTER = """g (float[n] x, int64[1] i, float[1] u) => (float[n] y)
    { a = Neg(x) b = ScatterElements(a, i, u) y = Relu(b) }"""


@either_plan
@pytest.mark.parametrize("is_bound", [False, True])
def test_a_donated_input_needs_no_second_buffer(plain, is_bound):
    session, x = session_of(SCATTER, plain, max_memory=LARGE), -ramp(LARGE)
    feeds = {"x": x, "i": [5], "u": [0.5]}
    (y,) = session.run(None, feeds, out={"y": x} if is_bound else None, donate=["x"])
    expected = np.maximum(ramp(LARGE), 0)
    expected[5] = 0.5
    np.testing.assert_array_equal(y, expected)
    with pytest.raises(plait.Error, match="out of memory"):
        session.run(None, feeds)


def test_a_result_keeps_its_donor_alive_but_not_earlier_results():
    session, x = session_of("g (float[n] x) => (float[n] y) { y = Neg(x) }"), ramp(4)
    donor = weakref.ref(x)
    (x,) = session.run(None, {"x": x}, donate=["x"])
    first = weakref.ref(x)
    (x,) = session.run(None, {"x": x}, donate=["x"])
    gc.collect()
    assert x.base is donor()
    assert first() is None
    np.testing.assert_array_equal(x, ramp(4))


@either_plan
def test_an_array_that_is_fed_twice_is_not_overwritten(plain):
    graph = "g (float[n] x, float[n] z) => (float[n] y) { a = Softmax(x) y = Add(a, z) }"
    x = ramp(4)
    results = session_of(graph, plain).run(None, {"x": x, "z": x}, donate=["x", "z"])
    assert_close(results, [softmax(ramp(4)) + ramp(4)])


# All three, on many models

GUARD = 72  # In bytes: more than a vector, and not a multiple of one.


def guarded_like(array):
    memory = np.full(array.nbytes + 2 * GUARD, 0xA5, np.uint8)
    return np.ndarray(array.shape, array.dtype, memory, GUARD)


def holds_numbers(value):
    return isinstance(value, np.ndarray) and value.dtype.kind not in "OSU"


def assert_same_in_callers_memory(session, feeds, random, label):
    """Runs again with some outputs skipped, some bound, and all inputs donated."""
    names = [output.name for output in session.get_outputs()]
    expected = dict(zip(names, session.run(None, feeds), strict=True))
    wanted = [name for name in names if random.random() < 0.6] or names
    bound = [name for name in wanted if holds_numbers(expected[name]) and random.random() < 0.8]
    out = {name: guarded_like(expected[name]) for name in bound}
    donated = {name: guarded_like(x) for name, x in feeds.items() if holds_numbers(x)}
    for name, array in donated.items():
        array[...] = feeds[name]
    results = session.run(wanted, feeds | donated, out=out, donate=donated)
    for name, result in zip(wanted, results, strict=True):
        if holds_numbers(result):
            assert result.shape == expected[name].shape, label
            assert result.tobytes() == expected[name].tobytes(), label
    for array in [*out.values(), *donated.values()]:
        assert {*array.base[:GUARD], *array.base[-GUARD:]} == {0xA5}, label


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_random_graphs_give_the_same_results_in_the_callers_memory(first):
    for seed in range(first, first + 50):
        case, random = generate(seed), np.random.default_rng(seed)
        session = session_of(case.model, plain=seed % 4 == 0)
        for feeds in case.feeds:
            assert_same_in_callers_memory(session, feeds, random, f"seed {seed}")


def test_the_operators_give_the_same_results_in_the_callers_memory():
    random = np.random.default_rng(0)
    for case in backend_cases():
        if any(word in case.name for word in ["bernoulli", "dropout", "expanded", "image_decoder"]):
            continue  # They are random, repeat other cases, or need optional libraries.
        model, data_sets = load(case)
        feeds = {port.name: x for port, x in zip(model.graph.input, data_sets[0][0], strict=False)}
        assert_same_in_callers_memory(session_of(model), feeds, random, case.name)
