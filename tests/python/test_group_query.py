"""GroupQueryAttention's one step, and the streaming kernel behind every decoder's attention."""

import ml_dtypes
import numpy as np
import plait
import pytest
from support import assert_close, parse, run_ort, run_plait, run_reference, single_node
from support.decoders import session_of
from support.devices import DRIVER, device_session, operators_on, run_on_device
from support.plans import planned_operators

NAMES = ["query", "key", "value", "past_key", "past_value", "last", "total", "cos", "sin"]
NAMES += ["positions", "bias", "sink", "k_scale", "v_scale", "q_norm", "k_norm", "query_lengths"]


def group_query(inputs, outputs=3, **attributes):
    listed = [inputs.get(name) for name in NAMES[: max(map(NAMES.index, inputs)) + 1]]
    options = {"domain": "com.microsoft", "outputs": outputs, "symbolic": True}
    return single_node("GroupQueryAttention", listed, **options, **attributes)


def draw(rng, length, ends, capacity, heads=(6, 2), size=16, positions=None):
    """The inputs and attributes of a step with rotary embeddings, which ends each sample so."""
    ends = np.array(ends, np.int32)
    widths = {"query": heads[0] * size, "key": heads[1] * size, "value": heads[1] * size}
    inputs = {
        name: rng.standard_normal((len(ends), length, width), np.float32)
        for name, width in widths.items()
    }
    for name in ("past_key", "past_value"):
        inputs[name] = rng.standard_normal((len(ends), heads[1], capacity, size), np.float32)
    angles = rng.uniform(-3, 3, (positions or ends.max() + length, size // 2)).astype(np.float32)
    inputs |= {"last": ends - 1, "total": ends.max(), "cos": np.cos(angles), "sin": np.sin(angles)}
    return inputs, {"num_heads": heads[0], "kv_num_heads": heads[1], "do_rotary": 1}


def test_it_is_one_step():
    inputs, attributes = draw(np.random.default_rng(0), 2, [5], 3)
    model, feeds = group_query(inputs, softcap=3.0, local_window_size=2, **attributes)
    assert planned_operators(model, feeds) == {"GroupQueryAttention": 1}


@pytest.mark.usefixtures("any_isa")
@pytest.mark.parametrize(
    ("length", "past", "heads", "size", "options"),
    [
        (1, 1500, (9, 3), 64, {}),
        (1, 900, (7, 1), 80, {"softcap": 4.0, "smooth_softmax": 1}),
        (1, 900, (18, 1), 16, {"local_window_size": 500}),
        (2, 801, (2, 2), 32, {"rotary_interleaved": 1}),
        (11, 1200, (3, 1), 48, {}),
        (230, 0, (4, 2), 32, {"local_window_size": 101, "softcap": 4.0}),
        (150, 70, (5, 1), 16, {"smooth_softmax": 1}),
    ],
)
def test_long_caches_and_prompts_on_any_threads(length, past, heads, size, options):
    inputs, attributes = draw(np.random.default_rng(1), length, [past + length], past, heads, size)
    model, feeds = group_query(inputs, **attributes, **options)
    results = run_plait(model, feeds)
    assert_close(results, run_ort(model, feeds), 2e-5)
    assert_close(run_plait(model, feeds, threads=3), results, 0)


def draw_features(seed):
    """Any mix of features, some of which ONNX Runtime has only for GPUs."""
    rng = np.random.default_rng(seed)
    length, size = int(rng.choice([1, 2, 7])), int(rng.choice([2, 10, 16, 24]))
    window, slides = int(rng.choice([-1, 1, 4])), rng.random() < 0.6
    ends = rng.integers(1, 15, 2) + length - 1
    slides = slides and window > 0
    capacity = window + rng.integers(4) if slides else rng.choice([ends.max() - length, 30])
    inputs, attributes = draw(rng, length, ends, capacity, size=size)
    optional = {
        "positions": rng.integers(0, ends.max(), (2, length)),
        "bias": rng.standard_normal((rng.integers(1, 3), 6, length, ends.max()), np.float32),
        "sink": rng.standard_normal(6, np.float32),
        "q_norm": rng.standard_normal(size, np.float32),
        "k_norm": rng.standard_normal(size, np.float32),
    }
    inputs |= {name: value for name, value in optional.items() if rng.random() < 0.4}
    if rng.random() < 0.3 and (slides or capacity == 30):
        inputs["query_lengths"] = np.minimum(rng.integers(0, length + 1, 2), ends).astype(np.int32)
    if rng.random() < 0.3:
        inputs["cos"], inputs["sin"] = inputs["cos"][:, :1], inputs["sin"][:, :1]
    if rng.random() < 0.3:
        inputs["query"] = np.concatenate([inputs.pop(name) for name in NAMES[:3]], 2)
    elif rng.random() < 0.2:
        inputs["key"] = inputs["value"] = inputs["key"][:, :0]
    attributes |= {"rotary_interleaved": seed % 2, "sliding_window_cache": int(slides)}
    return group_query(inputs, local_window_size=window, softcap=float(seed % 3), **attributes)


@pytest.mark.parametrize("seed", range(40))
def test_the_step_is_the_formula_that_is_saved(seed):
    model, feeds = draw_features(seed)
    results = run_plait(model, feeds)
    assert_close(results, run_plait(model, feeds, optimize=False), 2e-5)
    if seed % 10 == 0:
        saved = plait.load(model).simplify().to_bytes()
        assert b"com.microsoft" not in saved
        assert_close(results, run_ort(saved, feeds), 2e-5)


def with_known_widths(model, feeds):
    """A device must know the size of a head ahead of time."""
    for each in model.graph.input:
        if each.name in ("x0", "x1", "x2"):
            each.type.tensor_type.shape.dim[2].dim_value = feeds[each.name].shape[2]
    return model, feeds


@pytest.mark.parametrize("seed", range(40))
def test_a_device_runs_the_formula_as_one_step(seed):
    model, feeds = with_known_widths(*draw_features(seed))
    session = device_session(model)
    assert operators_on(session, DRIVER) == ["GroupQueryAttention"]
    assert_close(session.run(None, feeds), run_plait(model, feeds, optimize=False), 2e-5)


@pytest.mark.parametrize(
    "size",
    [16, pytest.param(272, marks=pytest.mark.models)],
    ids=["in spans", "too wide for one step"],
)
def test_a_device_attends_to_a_long_cache(size):
    inputs, attributes = draw(np.random.default_rng(5), 1, [700, 300], 699, size=size)
    model, feeds = with_known_widths(*group_query(inputs, **attributes))
    assert_close(run_on_device(model, feeds)[0], run_ort(model, feeds)[0], 2e-5)


def rows_held(total, capacity, window):
    at_once = capacity - window + 1
    return total - at_once * -(-max(total - capacity, 0) // at_once)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("capacity", [4, 7])
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_sliding_cache_evicts_where_it_lies(capacity, order):
    rng, total, session = np.random.default_rng(2), 0, None
    caches = [np.zeros((1, 2, capacity, 16), np.float32, order) for _ in "kv"]
    copies = [np.zeros((1, 2, capacity, 16), np.float32) for _ in "kv"]
    for length in (3, 1, 1, 1, 1, 1, 2, 11, 1, 5, 1, 1):
        total += length
        inputs, attributes = draw(rng, length, [total], capacity, positions=32)
        inputs["past_key"], inputs["past_value"] = copies
        inputs["bias"] = rng.standard_normal((1, 1, length, total), np.float32)
        attributes |= {"local_window_size": 4, "sliding_window_cache": 1}
        model, feeds = group_query(inputs, **attributes)
        session = session or session_of(model)
        expected, *copies = run_ort(model, feeds)
        feeds |= {"x3": caches[0], "x4": caches[1]}
        y, *_ = session.run(None, feeds, out={"y1": caches[0], "y2": caches[1]})
        held = rows_held(total, capacity, 4)
        assert_close(y, expected)
        assert_close(np.stack(caches)[..., :held, :], np.stack(copies)[..., :held, :])


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize(
    ("changes", "options", "words"),
    [
        ({"last": np.int32([9])}, {}, "do not fit a cache of 5"),
        ({"last": np.int32([4, 4])}, {}, "GroupQueryAttention"),
        ({"positions": np.array([[0, 99]])}, {}, "out of range"),
        ({"past_value": np.zeros((1, 2, 3, 8), np.float32)}, {}, "GroupQueryAttention"),
        ({}, {"local_window_size": 4, "sliding_window_cache": 1}, "GroupQueryAttention"),
    ],
)
def test_operands_that_do_not_fit_are_refused(changes, options, words, optimize):
    inputs, attributes = draw(np.random.default_rng(3), 2, [5], 3, positions=16)
    with pytest.raises(plait.Error, match=words):
        run_plait(*group_query(inputs | changes, **attributes, **options), optimize)


def test_a_borrowed_cache_is_not_copied():
    inputs, attributes = draw(np.random.default_rng(4), 1, [1 << 14], 1 << 14)
    inputs["key"] = inputs["value"] = inputs["key"][:, :0]
    model, feeds = group_query(inputs, **attributes)
    expected = run_ort(model, feeds)[:1]
    del model.graph.output[1:]
    session = session_of(model, max_memory=inputs["past_key"].nbytes // 2)
    assert_close(session.run(None, feeds), expected, 1e-4)


# The kernel behind the standard operator


@pytest.mark.usefixtures("any_isa")
@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize(("length", "size"), [(1, 32), (2, 20), (37, 32), (37, 5)])
def test_masks_that_hide_either_end_of_a_long_cache(length, size, dtype):
    rng, keys = np.random.default_rng(5), 800
    q = rng.standard_normal((2, 4, length, size), np.float32)
    k, v = (rng.standard_normal((2, 2, keys, n)).astype(dtype) for n in (size, size + 3))
    first, end = np.sort(rng.integers(0, keys, (2, 2, 1, length, 1)), 0)
    is_seen = (first <= np.arange(keys)) & (np.arange(keys) <= end)
    mask = np.where(is_seen, rng.standard_normal(is_seen.shape), -np.inf).astype(np.float32)
    mask[0, 0, 0] = np.finfo(np.float32).min  # A row of padding, which sees every key alike.
    wide = single_node("Attention", [q, k.astype("f"), v.astype("f"), mask], opset=23)
    model, feeds = single_node("Attention", [q, k, v, mask], opset=23)
    for i in (1, 2):
        cast = single_node("Cast", [k], to=1)[0].graph.node[0]
        cast.input[0], cast.output[0] = f"x{i}", f"wide{i}"
        model.graph.node[-1].input[i] = f"wide{i}"
        model.graph.node.insert(0, cast)
    assert "Cast" not in planned_operators(model, feeds)
    assert_close(run_plait(model, feeds), run_reference(*wide), 2e-5)


@pytest.mark.parametrize("is_causal", [0, 1])
def test_a_window_takes_no_mask(is_causal):
    rng, length = np.random.default_rng(6), 1500
    q, k, v = rng.standard_normal((3, 1, 1, length, 4), np.float32)
    model, feeds = single_node(
        "Attention", [q, k, v], opset=25, symbolic=True, is_causal=is_causal, left_window_size=9
    )
    for value in model.graph.input:
        for axis in (0, 1, 3):
            value.type.tensor_type.shape.dim[axis].dim_value = q.shape[axis]
    [y] = session_of(model, max_memory=length * length // 2).run(None, feeds)
    offsets = np.arange(length) - np.arange(length)[:, None]
    weights = np.exp(q @ k.swapaxes(2, 3) / 2) * ((offsets >= -9) & (offsets * is_causal <= 0))
    assert_close(y, weights / weights.sum(-1, keepdims=True) @ v, 2e-5)


@pytest.mark.parametrize("is_prefix", [True, False])
def test_a_constant_condition_is_a_limit_if_each_query_sees_the_first_keys(is_prefix):
    seen = np.tri(5, 7, 2, bool) if is_prefix else np.tri(5, 7, 2, bool)[:, ::-1].copy()
    model = parse(
        """g (float[2, 5, 4] q, float[2, 4, 7] k, float[2, 7, 4] v) => (y) {
            products = MatMul(q, k) scores = Where(seen, products, never)
            weights = Softmax(scores) y = MatMul(weights, v) }""",
        constants={"seen": seen, "never": np.float32(-np.inf)},
    )
    [step] = [each for each in session_of(model).get_plan() if each["operator"] == "Attention"]
    terms = [each["type"] for each in step["inputs"][3:] if each]
    assert terms == ["int64[5, 1]" if is_prefix else "bool[5, 7]"]
    rng, shapes = np.random.default_rng(7), {"q": (2, 5, 4), "k": (2, 4, 7), "v": (2, 7, 4)}
    feeds = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    assert_close(run_plait(model, feeds), run_ort(model, feeds))
