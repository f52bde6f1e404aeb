"""Caches that grow where they lie, in 32 and 16 bits, against ONNX Runtime's copies."""

import ml_dtypes
import numpy as np
import plait
import pytest
from support import assert_close, assert_same_as_oracles, parse, run_ort, run_plait, single_node
from support.command import run_command
from support.decoders import FORMS, SIZE, draw_step, session_of

pytestmark = pytest.mark.filterwarnings("error")
every_form = pytest.mark.parametrize("name", FORMS)
HALVES = {"float16": np.float16, "bfloat16": ml_dtypes.bfloat16}


def grow(session, form, step, cache, filled, length):
    """Runs a step on `cache`, which is [2, batch, heads, capacity, size], and gives its result."""
    ends = [None, None] if form.is_shared else [filled, filled + length]
    past, present = (cache[..., :end, :] for end in ends)
    feeds = form.inputs(step) | {"past_k": past[0], "past_v": past[1]}
    return session.run(["y"], feeds, out={"K": present[0], "V": present[1]})[0]


def converse(name, session, cache_type, tolerance, dtype=np.float32):
    """A prompt, steps and a chunk. The oracle computes in float32, on what the cache can hold."""
    form, rng = FORMS[name], np.random.default_rng(1)
    oracle = FORMS[form.like or name]
    cache = np.full((2, 1, form.key_heads, 40, SIZE), 7, cache_type)
    copies, filled = cache[..., :0, :].astype(np.float32), 0
    for length in (5, 1, 1, 20, 1):
        step = draw_step(rng, form.key_heads, filled, length, dtype=dtype)
        y = grow(session, form, step, cache, filled, length)
        for each, value in step.items():
            if value.dtype == dtype:
                held = value.astype(cache_type) if each[-2:] in ("k", "v", "_k", "_v") else value
                step[each] = held.astype(np.float32)
        feeds = oracle.inputs(step) | {"past_k": copies[0], "past_v": copies[1]}
        expected, *copies = run_ort(oracle.model(), feeds)
        # The first branch of a merged decoder attends to its keys before they are stored.
        allowed = 2e-2 if name == "If" and not filled and cache_type != np.float32 else tolerance
        assert_close(y, expected.astype(dtype), allowed)
        filled += length
        assert_close(cache[..., :filled, :], np.stack(copies).astype(cache_type), 0)
        assert (cache[..., filled:, :] == 7).all()


@every_form
def test_a_cache_grows_where_it_lies(name):
    session = session_of(FORMS[name].model())
    float32 = np.dtype(np.float32)
    assert session.get_caches() == [
        plait.Cache("past_k", "K", 2, float32, True),
        plait.Cache("past_v", "V", 2, float32, True),
    ]
    converse(name, session, np.float32, 1e-5)


@every_form
@pytest.mark.parametrize("precision", HALVES)
def test_a_precision_allows_caches_of_16_bits_and_of_32(name, precision):
    session = session_of(FORMS[name].model(), precision)
    assert [cache.dtype for cache in session.get_caches()] == [HALVES[precision]] * 2
    converse(name, session, HALVES[precision], 1e-5)
    converse(name, session, np.float32, 1e-5)


@every_form
def test_a_model_in_float16(name):
    session = session_of(FORMS[name].model(np.float16))
    converse(name, session, np.float16, 2e-3, np.float16)


@every_form
@pytest.mark.parametrize(
    ("declared", "kept"),
    [(np.float32, np.float32), (np.float32, np.float16), (np.float16, np.float16)],
)
def test_a_step_has_no_room_for_a_copy_of_the_cache(name, declared, kept):
    form, filled = FORMS[name], 1 << 15
    cache = np.zeros((2, 1, form.key_heads, filled + 8, SIZE), kept)
    session = session_of(form.model(declared), "float16", max_memory=cache[0].nbytes * 3 // 4)
    step = draw_step(np.random.default_rng(2), form.key_heads, filled, 1, dtype=declared)
    assert grow(session, form, step, cache, filled, 1).any()
    assert_close(cache[1, ..., filled : filled + 1, :], step["v"].astype(kept), 0)


@pytest.mark.parametrize("name", ["Concat", "If", "TensorScatter"])
def test_the_plain_plan_grows_them_too(name):
    converse(name, session_of(FORMS[name].model(), plain=True), np.float32, 1e-5)


STACKED = """g (float[1, s, 8] x, float[2, 1, 2, p, 4] past, int32 filled) => (y, present) {{
    y, present = com.microsoft.Attention<num_heads=2, unidirectional=1 {}>(
        x, w, bias, "", past, "" {}) }}"""


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("float16", 5e-3)])
def test_keys_and_values_in_one_cache(is_shared, precision, tolerance):
    rng = np.random.default_rng(3)
    weights = {"w": rng.standard_normal((8, 24), np.float32) / 3, "bias": np.zeros(24, np.float32)}
    copying = parse(STACKED.format("", ""), constants=weights)
    shared = parse(STACKED.format(", past_present_share_buffer=1", ", filled"), constants=weights)
    session = session_of(shared if is_shared else copying, precision)
    assert session.get_caches() == [plait.Cache("past", "present", 3, np.dtype(precision), True)]
    cache, filled = np.zeros((2, 1, 2, 9, 4), precision), 0
    copy = np.zeros((2, 1, 2, 0, 4), np.float32)
    for length in (3, 1, 2):
        feeds = {"x": rng.standard_normal((1, length, 8), np.float32)}
        feeds["filled"] = np.array(filled, np.int32)
        past, present = (
            cache[..., : None if is_shared else n, :] for n in (filled, filled + length)
        )
        y, _ = session.run(None, feeds | {"past": past}, out={"present": present})
        expected, copy = run_ort(copying, feeds | {"past": copy})
        filled += length
        assert_close([y, cache[..., :filled, :].astype(np.float32)], [expected, copy], tolerance)


@pytest.mark.parametrize(("length", "filled", "beams"), [(3, 0, 2), (1, 4, 1), (1, 4, 2)])
def test_beams_share_the_buffers_of_multi_head_attention(length, filled, beams):
    rng = np.random.default_rng(6)
    inputs = [*rng.standard_normal((3, 4, length, 16), np.float32), None, None, None]
    inputs += [*np.zeros((2, 4, 2, 6, 8), np.float32), np.int32([filled])]
    for cache in inputs[6:8]:
        cache[:, :, :filled] = rng.standard_normal((4, 2, filled, 8))
    inputs.append(rng.integers(0, beams, (4 // beams, beams, 6), np.int32))
    options = {"domain": "com.microsoft", "symbolic": True, "num_heads": 2, "unidirectional": 1}
    assert_same_as_oracles(*single_node("MultiHeadAttention", inputs, outputs=3, **options))


# Copies


def test_a_past_that_another_node_reads_is_not_overwritten():
    model = parse(
        """g (float[1, n] past, float[1, 1] new) => (present, change) {
            present = TensorScatter<axis=1>(past, new) change = Sub(present, past) }""",
        opset=24,
    )
    session, cache = session_of(model), np.ones((1, 3), np.float32)
    assert not session.get_caches()[0].in_place
    with pytest.warns(RuntimeWarning, match="'present' was copied, since another node reads"):
        _, change = session.run(None, {"past": cache, "new": [[5]]}, out={"present": cache})
    assert (cache.tolist(), change.tolist()) == ([[5, 1, 1]], [[4, 0, 0]])


@pytest.mark.parametrize(
    ("body", "first", "words", "expected"),
    [
        ("present = Concat<axis=0>(past, new)", 1, "does not start with its past", [1, 2, 9]),
        ("all = Concat<axis=0>(past, new) present = Neg(all)", 0, "does not make it", [0, -1, -9]),
    ],
)
def test_a_cache_that_has_to_be_copied_is_warned_of(body, first, words, expected):
    session = session_of(parse(f"g (float[n] past, float[1] new) => (present) {{ {body} }}"))
    cache = np.arange(3, dtype=np.float32)
    with pytest.warns(RuntimeWarning, match=words) as caught:
        session.run(None, {"past": cache[first : first + 2], "new": [9]}, out={"present": cache})
    assert cache.tolist() == expected
    assert caught[0].filename == __file__


# Precision


def test_only_what_attention_reads_is_narrowed():
    model = parse("g (float[n] past, float[1] x) => (all) { all = Concat<axis=0>(past, x) }")
    session = session_of(model, "float16")
    assert session.get_caches()[0].dtype == np.float32
    with pytest.raises(plait.Error, match="the types differ"):
        session.run(None, {"past": np.zeros(2, np.float16), "x": [1]})


@pytest.mark.parametrize(
    ("precision", "values", "words"),
    [
        ("float16", np.float32, "either all of its caches are float16 or none"),
        ("bfloat16", np.float16, "the types differ"),
        ("tf32", np.float16, "the types differ"),
    ],
)
def test_caches_of_other_types_are_refused(precision, values, words):
    form, past = FORMS["GroupQuery"], np.zeros((1, 2, 3, SIZE), np.float16)
    feeds = form.inputs(draw_step(np.random.default_rng(4), 2, 3, 1))
    with pytest.raises(plait.Error, match=words):
        session_of(form.model(), precision).run(
            None, feeds | {"past_k": past, "past_v": past.astype(values)}
        )


def test_a_new_present_has_the_type_of_its_past_on_every_plan():
    form, past = FORMS["GroupQuery"], np.ones((1, 2, 3, SIZE), np.float16)
    model = form.model()
    model.graph.input[-1].type.tensor_type.shape.dim[0].dim_param = "s"  # Which the feeds belie.
    feeds = form.inputs(draw_step(np.random.default_rng(5), 2, 3, 2))
    y, keys, _ = session_of(model, "float16").run(None, feeds | {"past_k": past, "past_v": past})
    wide = past.astype(np.float32)
    expected = run_plait(form.model(), feeds | {"past_k": wide, "past_v": wide})
    assert_close([y, keys], [expected[0], expected[1].astype(np.float16)], 2e-3)


@pytest.mark.usefixtures("in_scratch_folder")
def test_the_command_times_caches_of_16_bits():
    form, past = FORMS["GroupQuery"], np.ones((1, 2, 3, SIZE), np.float32)
    feeds = form.inputs(draw_step(np.random.default_rng(7), 2, 3, 1))
    plait.load(form.model()).save("model.onnx")
    np.savez("in.npz", **feeds, past_k=past, past_v=past)
    words = ["bench", "model.onnx", "in.npz", "--runs", 1, "--precision"]
    assert "2 caches kept in 16 bits" in run_command(*words, "bfloat16").stderr
    assert "16 bits" not in run_command(*words, "tf32").stderr
    assert "float16" in run_command(*words, "half", status=2).stderr


def test_an_unknown_precision_is_refused():
    with pytest.raises(plait.Error, match="one of float32, tf32, bfloat16, float16, not 'half'"):
        session_of(FORMS["Concat"].model(), "half")
