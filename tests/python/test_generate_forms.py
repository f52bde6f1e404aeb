"""The forms of decoders and encoder-decoders that a generator works out, against ONNX Runtime."""

import json
from contextlib import nullcontext
from functools import partial

import numpy as np
import onnx
import plait
import pytest
from support import assert_close, parse
from support import language_models as lm
from support.command import MODELS
from support.devices import ALSO_ON_DEMAND, DEVICE, counting

pytestmark = pytest.mark.filterwarnings("error")

PROMPT = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5]
EXPORTERS = ["dynamo", "script"]


def assert_continues_as(oracle, generator):
    """Greedy tokens over two calls, and then the logits of the whole sequence."""
    logits_of = partial(lm.ort_logits, lm.ort_session(oracle))
    first = list(generator.generate(PROMPT, 3))
    assert first == lm.greedy(logits_of, PROMPT, 3)
    so_far = [*PROMPT, *first, 7, 2, 8]
    assert list(generator.generate([7, 2, 8], 3)) == lm.greedy(logits_of, so_far, 3)
    sequence = generator.tokens
    generator.reset()
    assert_close(generator.logits(sequence), logits_of(sequence), 1e-4)


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("name", ["gpt2", "llama"])
@pytest.mark.parametrize("seed", [None, 0, 1], ids=["named", "disguised", "shuffled_again"])
def test_pytorch_exports(name, exporter, seed):
    path = MODELS / "toys" / f"{name}.{exporter}.onnx"
    source = path if seed is None else lm.disguised(onnx.load(path), seed)
    generator = plait.Generator(source, threads=1, chunk=4)
    assert_continues_as(path, generator)
    facts = generator.describe()
    assert sorted(facts["inputs"].values()) == [*["cache"] * 4, "ids", "mask", "positions"]
    assert facts["copied"] == [] and generator.limit == {"gpt2": 24, "llama": None}[name]


@pytest.mark.parametrize(
    "name",
    [
        "gpt2.dynamo.extended",
        "gpt2.script.transformer",
        "llama.script.extended",
        "llama.script.4bit",
    ],
)
def test_exports_after_onnx_runtimes_tools(name):
    path = MODELS / "converted" / f"{name}.onnx"
    assert_continues_as(path, plait.Generator(path, threads=1, chunk=4))


def test_a_float16_model_gives_float32_logits():
    generator = plait.Generator(MODELS / "converted" / "llama.script.float16.onnx", chunk=4)
    expected = lm.ort_logits(lm.ort_session(MODELS / "toys" / "llama.script.onnx"), PROMPT)
    assert_close(generator.logits(PROMPT), expected, 1e-2)


FORMS = {
    "concat": {},
    "no_mask": {"mask": None},
    "square_mask": {"mask": "square"},
    "one_token": {"length": 1},
    "stacked": {"cache": "stacked"},
    "no_cache": {"cache": "none"},
    "no_cache_fixed_length": {"cache": "none", "length": 24},
    "fixed_buffer": {"cache": "scatter", "room": 24},
    "fixed_buffer_square_mask": {"cache": "scatter", "room": 24, "mask": "square"},
    "free_buffer": {"cache": "scatter"},
    "window": {"cache": "window", "mask": None, "windowed": True},
}


COPYING = ("stacked", "window")


def expecting_copies(form):
    warns = pytest.warns(RuntimeWarning, match="each step copies the cache")
    return warns if form in COPYING else nullcontext()


@pytest.mark.parametrize("form", FORMS)
@ALSO_ON_DEMAND
def test_forms_of_cache_and_mask(form, device):
    oracle = lm.decoder("none", windowed=form == "window")
    generator = plait.Generator(lm.decoder(**FORMS[form]), chunk=4, device=device)
    with expecting_copies(form):
        assert_continues_as(oracle, generator)
    assert generator.limit == (24 if "fixed" in form else lm.POSITIONS)
    assert bool(generator.describe()["copied"]) == (form in COPYING)


@pytest.mark.parametrize("form", ["concat", "square_mask", "stacked", "no_cache", "window"])
def test_forms_without_telling_names(form):
    generator = plait.Generator(lm.disguised(lm.decoder(**FORMS[form])), chunk=4)
    with expecting_copies(form):
        assert_continues_as(lm.decoder("none", windowed=form == "window"), generator)


def test_a_mask_that_is_declared_as_long_as_the_ids_still_covers_the_past():
    model = lm.decoder(room="seq")
    model.graph.input[2].type.tensor_type.shape.dim[1].dim_param = "seq"
    assert_continues_as(lm.decoder("none"), plait.Generator(model, chunk=4))


@pytest.mark.parametrize("form", ["concat", "free_buffer"])
@ALSO_ON_DEMAND
def test_a_cache_keeps_its_positions_when_it_is_enlarged(form, device):
    generator = plait.Generator(lm.decoder(**FORMS[form]), device=device)
    rows, sizes = [], set()
    for token in PROMPT:
        rows.append(generator.logits([token])[0])
        sizes.add(generator.describe()["cache_bytes"])
    assert len(sizes) > 3 and generator.describe()["computed"] == len(PROMPT)
    assert_close(np.array(rows), lm.ort_logits(lm.ort_session(lm.decoder("none")), PROMPT), 1e-4)


@pytest.mark.parametrize("causal", [True, False], ids=["causal", "traced_on_one_token"])
@pytest.mark.parametrize("layout", ["merged", "separate", "hub"])
def test_optimum_layouts(layout, causal, tmp_path):
    with_past, without_past = lm.decoder(causal=causal), lm.decoder("first")
    folder = tmp_path / "onnx" if layout == "hub" else tmp_path
    folder.mkdir(exist_ok=True)
    if layout == "separate":
        onnx.save(with_past, folder / "decoder_with_past_model.onnx")
        onnx.save(without_past, folder / "decoder_model.onnx")
    else:
        onnx.save(lm.merged(with_past, without_past), folder / "decoder_model_merged.onnx")
    (tmp_path / "config.json").write_text('{"n_positions": 3e1, "layers": [{"a": [1, null]}]}')
    for path in [tmp_path, *folder.glob("*.onnx")]:
        generator = plait.Generator(path, chunk=4)
        assert_continues_as(lm.decoder("none"), generator)
        assert generator.describe()["chunk"] == (4 if causal else 1) and generator.limit == 30


def edited(model, old, new):
    text = onnx.printer.to_text(model)
    assert old in text
    return onnx.parser.parse_model(text.replace(old, new))


def test_a_padding_mask_is_true_of_what_is_hidden():
    model = edited(lm.decoder(), "truth = Cast <to: int = 9>", "truth = Not")
    model.graph.input[2].type.tensor_type.elem_type = onnx.TensorProto.BOOL
    model = lm.renamed(model, {"attention_mask": "key_padding_mask"})
    assert_continues_as(lm.decoder("none"), plait.Generator(model))


def test_a_causal_mask_may_be_a_matrix():
    model = lm.decoder("none", "square")
    del model.graph.input[2].type.tensor_type.shape.dim[:2]
    assert_continues_as(lm.decoder("none"), plait.Generator(model))


def test_ids_that_are_also_returned_are_no_state():
    model = lm.renamed(lm.decoder(), {"input_ids": "tokens"})
    model.graph.node.append(onnx.helper.make_node("Neg", ["tokens"], ["next_tokens"]))
    model.graph.output.append(onnx.ValueInfoProto(name="next_tokens"))
    assert_continues_as(lm.decoder("none"), plait.Generator(model))


@pytest.mark.parametrize("told_by", ["graph", "configuration"])
def test_a_long_sequence_has_other_angles_at_every_position(told_by, tmp_path):
    """As with LongRoPE, whose second table serves once there are more than 13 tokens."""
    length = "sizes0 = Shape (attention_mask)  n = Gather (sizes0, one)"
    choice = """table = If (is_long) <then_branch = a () => (float[?, ?] y) { y = Neg (places) },
        else_branch = b () => (float[?, ?] z) { z = Identity (places) }>"""
    if told_by == "configuration":
        length = "n = ReduceSum <keepdims = 0> (attention_mask)"
        rope = {"long_factor": [2], "original_max_position_embeddings": 13}
        (tmp_path / "config.json").write_text(json.dumps({"rope_parameters": rope}))
    lines = f"{length}  turn = Constant <value_int = 13> ()  is_long = Greater (n, turn)  {choice}"
    whole, cached = (
        edited(lm.decoder(cache), "p = Gather (places,", f"{lines}  p = Gather (table,")
        for cache in ("none", "concat")
    )
    onnx.save(cached, tmp_path / "model.onnx")
    generator = plait.Generator(tmp_path, chunk=4)
    logits_of = partial(lm.ort_logits, lm.ort_session(whole))
    for ids in (PROMPT, PROMPT * 2, [*PROMPT[:5], *PROMPT], PROMPT[:7]):
        assert list(generator.generate(ids, 6, replace=True)) == lm.greedy(logits_of, ids, 6)


def genai_model(**attention):
    """A convolution with a state, then GroupQueryAttention, as onnxruntime-genai writes them."""
    random = np.random.default_rng(1)
    shapes = {"words": (23, 32), "taps": (32, 1, 3), "wk": (32, 16), "wv": (32, 16)}
    constants = {name: random.standard_normal(shape, "f") / 2 for name, shape in shapes.items()}
    angles = np.outer(np.arange(64), 0.5 ** np.arange(8)).astype("f")
    constants |= {"cos": np.cos(angles), "sin": np.sin(angles), "one": 1, "axis1": [1]}
    constants |= {"head": random.standard_normal((32, 23), "f"), "axis2": [2], "tail": [-2]}
    settings = "".join(f", {name} = {value}" for name, value in attention.items())
    graph = f"""g (int64[batch, seq] input_ids, int64[batch, total] attention_mask,
           float[batch, 1, past, 16] "past_key_values.0.key",
           float[batch, 1, past, 16] "past_key_values.0.value", float[batch, 32, 2] "past.0.conv")
        => (float[batch, seq, 23] logits, float[batch, 1, total, 16] "present.0.key",
            float[batch, 1, total, 16] "present.0.value", float[batch, 32, 2] "present.0.conv") {{
        e = Gather (words, input_ids)  columns = Transpose <perm = [0, 2, 1]> (e)
        joined = Concat <axis = 2> ("past.0.conv", columns)
        "present.0.conv" = Slice (joined, tail, end, axis2)
        c = Conv <group = 32> (joined, taps)  x = Transpose <perm = [0, 2, 1]> (c)
        k = MatMul (x, wk)  v = MatMul (x, wv)
        seen = ReduceSum <keepdims = 0> (attention_mask, axis1)  last = Sub (seen, one)
        sizes = Shape (attention_mask)  length = Gather (sizes, one)
        last32 = Cast <to = 6> (last)  length32 = Cast <to = 6> (length)
        a, "present.0.key", "present.0.value" = com.microsoft.GroupQueryAttention
            <num_heads = 2, kv_num_heads = 1, do_rotary = 1 {settings}>
            (x, k, v, "past_key_values.0.key", "past_key_values.0.value",
             last32, length32, cos, sin)
        r = Add (x, a)  logits = MatMul (r, head)
    }}"""
    return parse(graph, constants=constants | {"end": [2**62]})


@pytest.mark.parametrize("window", [False, True], ids=["whole", "window"])
@ALSO_ON_DEMAND
def test_genai_hybrid(window, device, tmp_path):
    attention = {"local_window_size": 3} if window else {}
    model = genai_model(**attention, **({"sliding_window_cache": 1} if window else {}))
    for cache in model.graph.input[2:4]:
        cache.type.tensor_type.shape.dim[3].dim_param = "kv_cache_dim"
    onnx.save(lm.renamed(model, {"input_ids": "pos"}), tmp_path / "net.onnx")
    onnx.save(lm.bigram(np.eye(3)), tmp_path / "model.onnx")
    decoder = {"filename": "net.onnx", "head_size": 16, "inputs": {"input_ids": "pos"}}
    config = {"model": {"context_length": 50, "eos_token_id": [30, 31], "decoder": decoder}}
    (tmp_path / "genai_config.json").write_text(json.dumps(config))
    generator = plait.Generator(tmp_path, chunk=4, device=device)
    assert_continues_as(genai_model(**attention), generator)
    assert generator.limit == 50 and generator.stop_tokens == (30, 31)
    facts = generator.describe()
    assert facts["inputs"]["past.0.conv"] == "state" and facts["copied"] == []

    # A state cannot be taken back, so a sequence that parts from the old one is read afresh.
    logits_of = partial(lm.ort_logits, lm.ort_session(genai_model(**attention)))
    other = [*PROMPT[:6], 8]
    assert list(generator.generate(other, 30, replace=True)) == lm.greedy(logits_of, other, 30)


def attention_alone():
    """The result of its attention is its logits, so a device has few kernels to compile."""
    angles = np.outer(np.arange(64), 0.5 ** np.arange(8)).astype("f")
    words = np.random.default_rng(2).standard_normal((32, 64), "f")
    constants = {"words": words, "cos": np.cos(angles), "sin": np.sin(angles), "one": 1}
    graph = """g (int64[batch, seq] input_ids, int64[batch, total] attention_mask,
           float[batch, 1, past, 16] "past.0.key", float[batch, 1, past, 16] "past.0.value")
        => (float[batch, seq, 32] logits, float[batch, 1, total, 16] "present.0.key",
            float[batch, 1, total, 16] "present.0.value") {
        packed = Gather (words, input_ids)
        seen = ReduceSum <keepdims = 0> (attention_mask, axis1)  last = Sub (seen, one)
        sizes = Shape (attention_mask)  length = Gather (sizes, one)
        last32 = Cast <to = 6> (last)  length32 = Cast <to = 6> (length)
        logits, "present.0.key", "present.0.value" = com.microsoft.GroupQueryAttention
            <num_heads = 2, kv_num_heads = 1, do_rotary = 1>
            (packed, , , "past.0.key", "past.0.value", last32, length32, cos, sin)
    }"""
    return parse(graph, constants=constants | {"axis1": [1]})


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("float16", 3e-3)])
def test_a_device_keeps_the_cache_and_a_step_waits_for_it_once(precision, tolerance):
    generator = plait.Generator(attention_alone(), chunk=4, precision=precision, device=DEVICE)
    rows = [*generator.logits(PROMPT), *generator.logits([7]), *generator.logits([2])]
    with counting(DEVICE) as moved:
        rows += [*generator.logits([8])]
    expected = lm.ort_logits(lm.ort_session(attention_alone()), [*PROMPT, 7, 2, 8])
    assert_close(np.array(rows), expected, tolerance)
    # The kernels look the word up, turn the heads, attend, and pick the row of logits.
    assert (moved["waits"], moved["kernels"], moved["downloaded_bytes"]) == (1, 4, 32 * 4)
    assert moved["allocations"] == moved["compilations"] == 0 and moved["uploaded_bytes"] < 128
    facts = generator.describe()
    assert (
        facts["copied"] == [] and facts["cache_bytes"] == 2 * 16 * 16 * np.dtype(precision).itemsize
    )


def test_the_limit_of_rotary_tables_needs_no_configuration():
    assert plait.Generator(genai_model()).limit == 64


@pytest.mark.parametrize("precision", ["float16", "bfloat16"])
def test_a_16_bit_cache_takes_half_the_memory(precision):
    wide, narrow = (plait.Generator(genai_model(), precision=p) for p in ("float32", precision))
    assert_close(narrow.logits(PROMPT), wide.logits(PROMPT), 3e-2)
    states = 2 * 32 * 2 * 4
    assert wide.describe()["cache_bytes"] - states == 2 * len(PROMPT) * 16 * 4
    assert narrow.describe()["cache_bytes"] - states == 2 * len(PROMPT) * 16 * 2


def test_a_limit_below_the_length_of_the_trial_of_chunks():
    generator = plait.Generator(lm.merged(lm.decoder(), lm.decoder("first")), max_length=2)
    expected = lm.greedy(partial(lm.ort_logits, lm.ort_session(lm.decoder("none"))), [3], 2)
    assert list(generator.generate([3], 2)) == expected


@ALSO_ON_DEMAND
def test_a_16_bit_cache_takes_over_from_a_decoder_without_a_past(device):
    model = lm.merged(lm.decoder(), lm.decoder("first"))
    wide = plait.Generator(model, chunk=4)
    narrow = plait.Generator(model, chunk=4, precision="float16", device=device)
    assert_close(narrow.logits(PROMPT), wide.logits(PROMPT), 3e-2)
    assert narrow.describe()["cache_bytes"] * 2 == wide.describe()["cache_bytes"]


def test_a_recurrent_network_with_its_batch_last_and_only_the_last_logits():
    random = np.random.default_rng(2)
    shapes = {"words": (23, 8), "w": (1, 32, 8), "r": (1, 32, 8), "head": (8, 23)}
    constants = {name: random.standard_normal(shape, "f") for name, shape in shapes.items()}
    graph = """g (int64[time, batch] text, float[1, batch, 8] h0, float[1, batch, 8] c0)
        => (float[batch, 23] scores, float[1, batch, 8] hn, float[1, batch, 8] cn) {
        e = Gather (words, text)  y, hn, cn = LSTM <hidden_size = 8> (e, w, r, , , h0, c0)
        h = Squeeze (hn, zero)  scores = MatMul (h, head)
    }"""
    model = parse(graph, constants=constants | {"zero": [0]})
    session, zeros = lm.ort_session(model), np.zeros((1, 1, 8), "f")

    def logits_of(ids):
        texts = [np.array(ids[: i + 1])[:, None] for i in range(len(ids))]
        return np.array(
            [session.run(None, {"text": x, "h0": zeros, "c0": zeros})[0][0] for x in texts]
        )

    generator = plait.Generator(model, chunk=4)
    assert list(generator.generate(PROMPT, 4)) == lm.greedy(logits_of, PROMPT, 4)
    generator.reset()
    assert_close(generator.logits(PROMPT), logits_of(PROMPT), 1e-4)


# Encoders


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("name", ["t5", "bart", "whisper"])
def test_an_encoder_and_a_decoder_in_one_graph(name, exporter):
    path = MODELS / "toys" / f"{name}.{exporter}.onnx"
    source = {"input_ids": np.array([PROMPT]), "attention_mask": np.int64([[1] * 9 + [0] * 2])}
    if name == "whisper":
        source = {"input_features": np.random.default_rng(0).standard_normal((1, 6, 20), "f")}
    session = lm.ort_session(path)

    def logits_of(ids):
        mask = {"decoder_attention_mask": np.ones((1, len(ids)), np.int64)}
        feeds = {"decoder_input_ids": np.array([ids]), **(mask if name == "whisper" else {})}
        return session.run(None, source | feeds)[0][0]

    generator = plait.Generator(path)
    assert list(generator.generate([2], 5, source=source)) == lm.greedy(logits_of, [2], 5)
    assert_close(generator.logits([4, 5]), logits_of(generator.tokens)[-2:], 1e-4)


def translator(part):
    """The parts of an encoder-decoder in Optimum's form: "encoder", "first" or "next"."""
    ids = "int64[batch, seq] input_ids"
    if part == "encoder":
        graph = f"""g ({ids}, int64[batch, seq] attention_mask) => (float[batch, seq, 8] hidden) {{
            e = Gather (words, input_ids)  m = Cast <to = 1> (attention_mask)
            column = Unsqueeze (m, last)  hidden = Mul (e, column) }}"""
        return parse(graph, constants=lm.weights())
    inputs = (
        f"{ids}, int64[batch, n] encoder_attention_mask, float[batch, n, 8] encoder_hidden_states"
    )
    own, cross = '"present.0.decoder.key"', '"present.0.encoder.key"'
    update = f"{own} = Identity (e)  {cross} = MatMul (encoder_hidden_states, wk0)"
    keys = cross
    if part == "next":
        keys, past = '"past_key_values.0.encoder.key"', '"past_key_values.0.decoder.key"'
        inputs += f", float[batch, past, 8] {past}, float[batch, n, 8] {keys}"
        update = f"{own} = Concat <axis = 1> ({past}, e)  {cross} = Identity (nothing)"
    graph = f"""g ({inputs})
        => (float[?, ?, 23] logits, float[?, ?, ?] {own}, float[?, ?, ?] {cross}) {{
        e = Gather (words, input_ids)  {update}
        summed = ReduceSum ({own}, axis1)  q = Add (e, summed)
        t = Transpose <perm = [0, 2, 1]> ({keys})  raw = MatMul (q, t)
        truth = Cast <to = 9> (encoder_attention_mask)  wide = Unsqueeze (truth, axis1)
        scores = Where (wide, raw, never)  weights = Softmax (scores)  a = MatMul (weights, {keys})
        r = Add (q, a)  x = Sin (r)  logits = MatMul (x, head) }}"""
    return parse(graph, constants=lm.weights() | {"nothing": np.zeros((0, 1, 8), "f")})


def save_translator(folder, layout="merged", device="cpu", **config):
    onnx.save(translator("encoder"), folder / "encoder_model.onnx")
    if layout == "merged":
        model = lm.merged(translator("next"), translator("first"))
        onnx.save(model, folder / "decoder_model_merged.onnx")
    else:
        onnx.save(translator("first"), folder / "decoder_model.onnx")
    if layout == "separate":
        onnx.save(translator("next"), folder / "decoder_with_past_model.onnx")
    (folder / "generation_config.json").write_text(json.dumps(config))
    return plait.Generator(folder, device=device)


def translation_logits(source, mask=None):
    mask = np.array([mask or [1] * len(source)])
    feeds = {"input_ids": np.array([source]), "attention_mask": mask}
    (hidden,) = lm.ort_session(translator("encoder")).run(None, feeds)
    session = lm.ort_session(translator("first"))
    encoded = {"encoder_hidden_states": hidden, "encoder_attention_mask": mask}
    return lambda ids: session.run(None, {"input_ids": np.array([ids]), **encoded})[0][0]


@pytest.mark.parametrize("layout", ["merged", "separate", "no_past"])
@ALSO_ON_DEMAND
def test_optimum_encoder_decoders(layout, device, tmp_path):
    generator = save_translator(tmp_path, layout, device, decoder_start_token_id=7)
    expected = lm.greedy(translation_logits(PROMPT), [7], 6)
    assert [*generator.generate(PROMPT, 4), *generator.generate([], 2)] == expected
    masked = {"input_ids": [5, 6, 2, 9], "attention_mask": [1, 1, 0, 0]}
    expected = lm.greedy(translation_logits(*masked.values()), [7, 3], 6)
    assert list(generator.generate([3], 6, source=masked)) == expected
    assert generator.tokens == [7, 3, *expected]


def test_the_opening_and_the_suppressed_tokens_of_whisper(tmp_path):
    logits_of, languages = translation_logits(PROMPT), [10, 11, 12]
    opening = [7, languages[logits_of([7])[-1][languages].argmax()], 13, 14]
    never, not_first, first = (int(i) for i in np.argsort(-logits_of(opening)[-1])[:3])
    config = {"decoder_start_token_id": 7, "forced_decoder_ids": [[1, None], [2, 13]]}
    config |= {"lang_to_id": dict(zip("abc", languages, strict=True)), "no_timestamps_token_id": 14}
    config |= {"task_to_id": {"translate": 0, "transcribe": 13}}
    config |= {"suppress_tokens": [never], "begin_suppress_tokens": [not_first]}
    generator = save_translator(tmp_path, **config)
    penalty = np.where(np.arange(lm.VOCABULARY) == never, np.inf, 0)
    rest = lm.greedy(lambda ids: logits_of(ids) - penalty, [*opening, first], 8)
    assert list(generator.generate(PROMPT, 9)) == [first, *rest]
    assert generator.tokens[:4] == opening


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "needs a source for its input 'input_ids'"),
        ({"ids": [1]}, "no configuration gives decoder_start_token_id"),
        ({"ids": [1], "source": {"input_id": [1]}}, "no input 'input_id'.*'input_ids'"),
        ({"ids": [1], "source": {"attention_mask": [1]}}, "lacks input 'input_ids'"),
        ({"ids": [1], "source": [1.5]}, "'input_ids' needs a tensor of integers"),
        ({"ids": [1], "source": [99]}, "the encoder: .*99"),
    ],
)
def test_a_bad_source_is_refused(arguments, words, tmp_path):
    generator = save_translator(tmp_path)
    with pytest.raises(plait.Error, match=words):
        list(generator.generate(**arguments))
    assert generator.tokens == []


# What cannot be worked out


def with_input(declaration, use):
    graph = f"""g (int64[batch, seq] input_ids, {declaration}) => (float[batch, seq, 23] logits) {{
        e = Gather (words, input_ids)  {use}  x = Add (e, extra)  logits = MatMul (x, head) }}"""
    return parse(graph, constants=lm.weights())


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (with_input("float[1] heat", "extra = Neg (heat)"), r"input 'heat' \(float32\[1\]\)"),
        (with_input("int64[1] speaker", "extra = Gather (places, speaker)"), "input 'speaker'"),
        (with_input("float[1, n, 8] past", "extra = ReduceSum (past)"), "input 'past'.*no output"),
        (lm.decoder(length=4), "input 'input_ids'.*free or 1"),
        (MODELS / "digits.onnx", "no input takes token ids.*the inputs are '"),
        (MODELS / "toys", "the folder has no"),
        (MODELS / "missing.onnx", "missing.onnx"),
    ],
    ids=["float", "integer", "no_present", "fixed_length", "classifier", "folder", "missing"],
)
def test_what_is_no_language_model_is_refused(model, words):
    with pytest.raises(plait.Error, match=words):
        plait.Generator(model)


def test_an_input_that_is_unused_or_has_a_default_needs_no_role():
    unused = with_input("float[1] heat", "extra = Neg (nought)")
    default = with_input("float nought", "extra = Neg (nought)")
    for model in (unused, default):
        assert plait.Generator(model).describe()["inputs"] == {"input_ids": "ids"}


@pytest.mark.parametrize("text", ["{", "[]", '{"eos_token_id": "end"}', '{"vocab_size": 1.5}'])
def test_a_bad_configuration_is_named(text, tmp_path):
    onnx.save(lm.decoder(), tmp_path / "model.onnx")
    (tmp_path / "config.json").write_text(text)
    with pytest.raises(plait.Error, match=r"config\.json: "):
        plait.Generator(tmp_path)
