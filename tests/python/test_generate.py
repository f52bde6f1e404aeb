"""A generator's sequence, its limits, and how it chooses tokens."""

import json
from functools import partial

import numpy as np
import onnx
import plait
import pytest
from support import assert_close, parse
from support import language_models as lm

PROMPT = [3, 1, 4, 1, 5, 9, 2, 6]


@pytest.fixture(scope="module")
def greedy():
    return partial(lm.greedy, partial(lm.ort_logits, lm.ort_session(lm.decoder("none"))))


@pytest.fixture
def generator():
    return plait.Generator(lm.decoder(), threads=2, chunk=3)


def computed(generator):
    return generator.describe()["computed"]


def test_tokens_are_computed_when_they_are_asked_for(generator, greedy):
    tokens = generator.generate(np.array([PROMPT], np.int32))
    assert computed(generator) == 0
    first = [next(tokens), next(tokens)]
    assert computed(generator) == len(PROMPT) + 1
    assert [*first, *generator.generate([], 3)] == greedy(PROMPT, 5)
    assert computed(generator) == len(PROMPT) + 4
    with pytest.raises(plait.Error, match="the sequence has changed"):
        next(tokens)


def test_reset_forgets_the_cache_too(generator, greedy):
    for turn in (1, 2):
        assert list(generator.generate(PROMPT, 1)) == greedy(PROMPT, 1)
        assert computed(generator) == turn * len(PROMPT)
        generator.reset()
        assert generator.tokens == []


def test_a_common_prefix_is_not_computed_again(generator, greedy):
    list(generator.generate(PROMPT, 4))
    for ids, cost in [([*PROMPT[:5], 7, 7], 2), (PROMPT[:3], 1), ([8], 1)]:
        before = computed(generator)
        assert list(generator.generate(ids, 1, replace=True)) == greedy(ids, 1)
        assert computed(generator) - before == cost


def test_generating_goes_on_from_logits_and_from_no_tokens(generator, greedy):
    assert list(generator.generate(PROMPT[:5], 0)) == []
    assert generator.logits([]).shape == (0, lm.VOCABULARY)
    last = generator.logits(PROMPT[5:])[-1]
    assert list(generator.generate([], 2)) == greedy(PROMPT, 2)
    assert last.argmax() == greedy(PROMPT, 1)[0] and computed(generator) == len(PROMPT) + 1


def test_it_stops_after_a_stop_token_which_the_configuration_may_give(greedy, tmp_path):
    expected = greedy(PROMPT, 8)
    stop = expected[3]
    until_stop = expected[: expected.index(stop) + 1]
    onnx.save(lm.decoder(), tmp_path / "any_name.onnx")
    (tmp_path / "config.json").write_text('{"eos_token_id": 99}')
    (tmp_path / "generation_config.json").write_text(json.dumps({"eos_token_id": stop}))
    for source in (tmp_path, plait.load(tmp_path / "any_name.onnx")):
        generate = partial(plait.Generator(source).generate, PROMPT, 8, replace=True)
        assert list(generate()) == until_stop
        assert list(generate(stop_tokens=[])) == expected
        assert list(generate(stop_tokens=[99, expected[0]])) == expected[:1]


# Limits


def positions_from_sizes():
    graph = """g (int64[1, n] ids) => (float[1, n, 23] logits) {
        sizes = Shape (ids)  n = Gather (sizes, one)  positions = Range (zero, n, one)
        e = Gather (words, ids)  p = Gather (places, positions)  x = Add (e, p)
        logits = MatMul (x, head) }"""
    return parse(graph, constants=lm.weights())


@pytest.mark.parametrize(
    ("model", "options", "limit", "reason"),
    [
        (lm.decoder(), {}, lm.POSITIONS, "table of positions"),
        (lm.decoder(), {"max_length": 12}, 12, "max_length"),
        (lm.decoder("scatter", room=16), {}, 16, "input 'attention_mask'"),
        (lm.decoder("scatter", None, room=16), {}, 16, "input 'past_key_values.0.key'"),
        (positions_from_sizes(), {}, lm.POSITIONS, "node 'p'"),
    ],
    ids=["table", "option", "mask", "buffer", "condition"],
)
def test_it_stops_at_the_limit(model, options, limit, reason):
    generator, tokens = plait.Generator(model, **options), []
    assert generator.limit == limit
    words = f"has {limit + 1} tokens, and the model's limit is {limit}: .*{reason}"
    with pytest.raises(plait.Error, match=words) as caught:
        tokens.extend(generator.generate(PROMPT))
    assert caught.value.status == plait.Status.LIMIT_EXCEEDED
    assert generator.tokens == PROMPT + tokens and len(generator.tokens) == limit + 1
    with pytest.raises(plait.Error, match=words):
        list(generator.generate([1] * (limit + 1), replace=True))
    assert list(generator.generate(PROMPT, 2, replace=True)) == tokens[:2]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"ids": [1, 23]}, "token 1 has the id 23, but ids go from 0 to 22"),
        ({"ids": [-1]}, "the id -1"),
        ({"ids": [1.5]}, "must be integers"),
        ({"ids": "text"}, "text goes to chat"),
        ({"ids": [[1], [2]]}, "one sequence"),
        ({"replace": True}, "at least one token"),
        ({"source": [1]}, "no encoder"),
        ({"max_tokens": -1}, "max_tokens"),
        ({"temperature": -1}, "temperature"),
        ({"temperature": np.nan}, "temperature"),
        ({"top_k": -1}, "top_k"),
        ({"top_p": 1.5}, "top_p"),
        ({"repetition_penalty": 0}, "repetition_penalty"),
    ],
)
def test_a_bad_call_changes_nothing(generator, arguments, words):
    generator.logits(PROMPT)
    with pytest.raises(plait.Error, match=words):
        list(generator.generate(**arguments))
    assert generator.tokens == PROMPT


# Logits


@pytest.mark.parametrize("flattens", [False, True])
def test_only_the_wanted_logits_are_computed(flattens):
    """The logits of one chunk would take 40 MB."""
    projection = np.random.default_rng(0).standard_normal((8, 20000), "f") / 100
    constants = lm.weights() | {"head": projection}
    constants |= {"matrix": [-1, 8], "cube": [1, -1, 20000]}
    head = "y = MatMul (x, head)  logits = Tanh (y)"
    if flattens:
        head = "f = Reshape (x, matrix)  y = Gemm (f, head)  logits = Reshape (y, cube)"
    graph = f"""g (int64[1, n] ids) => (float[1, n, 20000] logits, int64[1, n, 1] best) {{
        e = Gather (words, ids)  x = CumSum (e, one)  {head}
        best = ArgMax <axis = 2> (logits) }}"""
    model, ids = parse(graph, constants=constants), np.arange(500) % 23
    generator = plait.Generator(plait.load(model, max_memory=8 << 20))
    list(generator.generate(ids[:-1], 0))
    expected = lm.ort_session(model).run(None, {"ids": ids[None]})[0][0, -1:]
    assert_close(generator.logits(ids[-1:]), expected, 1e-4)


def test_logits_that_are_not_numbers_are_an_error():
    with pytest.raises(plait.Error, match="token 1 the logit nan"):
        next(plait.Generator(lm.bigram([[9, np.nan], [0, 0]])).generate([0]))


# Sampling

LOGITS = np.float32([0.5, 2, -1, 1, 1, -np.inf, 1.5, 0])


def chances(logits, temperature, top_k=None, top_p=None):
    """As transformers' warpers have it, in their order."""
    scores = np.float64(logits) / temperature
    if top_k:
        scores[scores < np.sort(scores)[-min(top_k, len(scores))]] = -np.inf
    result = np.exp(scores - scores.max())
    if top_p is not None:
        rising = np.argsort(result)
        result[rising[:-1][np.cumsum(result[rising] / result.sum())[:-1] <= 1 - top_p]] = 0
    return result / result.sum()


def draws(logits, count, **options):
    graph = f"""g (int64[1, 1] input_ids, float[1, 1, {len(logits)}] state)
        => (float[1, 1, {len(logits)}] logits, float[1, 1, {len(logits)}] state_out) {{
        z = Gather (zeros, input_ids)  logits = Add (z, row)  state_out = Add (state, z) }}"""
    constants = {"zeros": np.zeros((len(logits), 1), "f"), "row": logits}
    return list(plait.Generator(parse(graph, constants=constants)).generate([0], count, **options))


@pytest.mark.parametrize(
    "options",
    [
        {"temperature": 1},
        {"temperature": 0.4},
        {"temperature": 1e-42},
        {"temperature": 2, "top_k": 2},
        {"temperature": 1, "top_k": 3},
        {"temperature": 1, "top_k": 100},
        {"temperature": 1, "top_p": 0.5},
        {"temperature": 1, "top_p": 0},
        {"temperature": 3, "top_k": 6, "top_p": 0.8},
    ],
    ids=str,
)
def test_draws_have_the_distribution_that_transformers_gives(options):
    count, expected = 4000, chances(LOGITS, **options)
    found = np.bincount(draws(LOGITS, count, seed=1, **options), minlength=len(LOGITS)) / count
    assert np.all(np.abs(found - expected) <= 4 * np.sqrt(expected * (1 - expected) / count))


@pytest.mark.parametrize("options", [{"top_k": 17}, {"top_p": 0.01}])
def test_close_logits_of_a_large_vocabulary_are_told_apart(options):
    logits = np.float32(np.random.default_rng(0).permutation(2000) * 1e-5)
    expected = np.flatnonzero(chances(logits, 1, **options))
    assert sorted({*draws(logits, 400, temperature=1, seed=0, **options)}) == [*expected]


def test_a_seed_repeats_the_draws():
    sample = partial(draws, LOGITS, 60, temperature=1)
    assert sample(seed=0) == sample(seed=0) != sample(seed=1)
    assert sample() != sample()


@pytest.mark.parametrize("penalty", [1.7, 0.6])
@pytest.mark.parametrize("shift", [0, -3])
def test_each_token_of_the_sequence_is_penalised_once(penalty, shift):
    logits, sequence = LOGITS + np.float32(shift), [0]
    for _ in range(8):
        scores = logits.copy()
        seen = scores[sequence]
        scores[sequence] = np.where(seen < 0, seen * penalty, seen / penalty)
        sequence.append(int(scores.argmax()))
    assert draws(logits, 8, repetition_penalty=penalty) == sequence[1:]
