"""The string operators, against Python's own string functions and ONNX Runtime."""

import re

import numpy as np
import plait
import pytest
from support import assert_close, assert_same_as_oracles, run_plait, single_node


def random_texts(seed, shape, letters="ab ,é"):
    rng = np.random.default_rng(seed)
    count = int(np.prod(shape))
    items = ["".join(rng.choice(list(letters), rng.integers(0, 9))) for _ in range(count)]
    return np.array(items, object).reshape(shape)


def test_concatenation_broadcasts():
    x, y = random_texts(0, (4, 1)), random_texts(1, (3,))
    assert_close(run_plait(*single_node("StringConcat", [x, y]))[0], x + y)


@pytest.mark.parametrize("most", [None, 0, 2])
@pytest.mark.parametrize("delimiter", [None, ",", "ab", "é"])
def test_splitting(delimiter, most):
    x = random_texts(0, (10, 5), "ab ,é\t")
    model, feeds = single_node("StringSplit", [x], outputs=2, delimiter=delimiter, maxsplit=most)
    parts, counts = run_plait(model, feeds)
    assert parts.shape[-1] == counts.max()
    for at, text in np.ndenumerate(x):
        expected = (text if delimiter else text.strip()).split(
            delimiter, -1 if most is None else most
        )
        assert counts[at] == len(expected)
        assert parts[at].tolist() == expected + [""] * (parts.shape[-1] - len(expected))


@pytest.mark.parametrize("pattern", ["", "a|ab", "[^,]*?", ".{3}", r"(\w+ ?)*", "(?i)É.*"])
def test_full_matches(pattern):
    x = random_texts(0, (500,))
    flags = re.ASCII if "\\w" in pattern else 0
    expected = np.array([bool(re.fullmatch(pattern, text, flags)) for text in x])
    assert expected.any()
    assert_close(run_plait(*single_node("RegexFullMatch", [x], pattern=pattern))[0], expected)


def test_matching_does_not_backtrack():
    x = np.array(["a" * 200 + "b"], object)
    assert not run_plait(*single_node("RegexFullMatch", [x], pattern="(a|aa)*"))[0]


def test_a_bad_pattern_is_refused():
    with pytest.raises(plait.Error, match="wrong at byte"):
        run_plait(*single_node("RegexFullMatch", [random_texts(0, (1,))], pattern="a("))


@pytest.mark.parametrize(
    ("attrs", "expected"),
    [
        ({}, ["Été", "ⱥ", "the"]),
        ({"case_change_action": "UPPER"}, ["ÉTÉ", "Ⱥ", "THE"]),
        ({"case_change_action": "LOWER", "stopwords": ["THE"]}, ["été", "ⱥ"]),
        ({"stopwords": ["été", "the"], "is_case_sensitive": 1}, ["Été", "ⱥ"]),
        ({"stopwords": ["été", "Ⱥ", "The"]}, [""]),
    ],
)
def test_normalizing(attrs, expected):
    x = np.array(["Été", "ⱥ", "the"], object)
    assert run_plait(*single_node("StringNormalizer", [x], **attrs))[0].tolist() == expected
    assert run_plait(*single_node("StringNormalizer", [x[None]], **attrs))[0].tolist() == [expected]


def test_a_locale_with_cases_of_its_own_is_refused():
    def lower(locale):
        x, attrs = np.array(["I"], object), {"case_change_action": "LOWER", "locale": locale}
        return run_plait(*single_node("StringNormalizer", [x], **attrs))[0].tolist()

    assert lower("de_DE.UTF-8") == ["i"]
    with pytest.raises(plait.Error, match="locale 'tr_TR'"):
        lower("tr_TR")


@pytest.mark.parametrize(("mark", "shape"), [(0, (40,)), (1, (8, 5))])
@pytest.mark.parametrize(
    ("rule", "shortest"),
    [
        ({"tokenexp": "[a-z]+"}, 1),
        ({"tokenexp": "a|ab|é+"}, 2),
        ({"separators": [" ", ",+"]}, 1),
        ({"separators": ["ab", "é"]}, 2),
        ({"separators": [""]}, 1),
        ({"tokenexp": "."}, 1),
    ],
)
def test_tokenizer(rule, shortest, mark, shape):
    attrs = {"mark": mark, "mincharnum": shortest, "pad_value": "#", **rule}
    x = random_texts(0, shape, "ab ,é\n")
    assert_same_as_oracles(*single_node("Tokenizer", [x], domain="com.microsoft", **attrs))


@pytest.mark.parametrize("seed", range(30))
def test_counting_ngrams(seed):
    rng = np.random.default_rng(seed)
    grams = [np.unique(rng.integers(0, 3, (6, n)), axis=0) for n in (1, 2, 3)]
    count, pool = sum(map(len, grams)), np.concatenate([each.ravel() for each in grams])
    x = rng.integers(0, 4, [(25,), (3, 12), (2, 1)][seed % 3])
    shortest, longest = sorted(rng.integers(1, 4, 2))
    model, feeds = single_node(
        "TfIdfVectorizer",
        [x.astype(str).astype(object) if seed % 2 else x],
        mode=rng.choice(["TF", "IDF", "TFIDF"]),
        min_gram_length=shortest,
        max_gram_length=longest,
        max_skip_count=rng.integers(0, 4),
        ngram_counts=[0, grams[0].size, grams[0].size + grams[1].size],
        ngram_indexes=rng.permutation(count),
        weights=rng.random(count),
        **({"pool_strings": pool.astype(str).tolist()} if seed % 2 else {"pool_int64s": pool}),
    )
    assert_same_as_oracles(model, feeds)
