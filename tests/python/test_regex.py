"""Regular expressions mean what they do in RE2, which ONNX Runtime uses."""

import itertools
import random

import numpy as np
import plait
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, RuntimeException
from support import run_ort, run_plait, single_node

# With the Kelvin sign and the long s, which fold to ASCII letters; a mark that Greek uses but does
# not own; and an unassigned character.
LETTERS = "abAk1_-] \n\v\0{,}éÉ\u03b1\u212a\u017f\u0342\u0378"
TEXTS = [
    *("".join(each) for size in range(3) for each in itertools.product(LETTERS, repeat=size)),
    *("".join(each) for each in itertools.product("ab\n", repeat=3)),
    *[
        "a{,2}",
        "a{01}",
        "a{ 1}",
        "tea-pot.v2",
        "a\vb",
        "a.",
        "a\\",
        "[",
        "[a]",
        "a]",
        "a{2",
        "\r",
        "\b",
    ],
]


def full_matches(run, pattern):
    return run(*single_node("RegexFullMatch", [np.array(TEXTS, object)], pattern=pattern))[0]


def assert_same_matches(pattern, expected):
    differing = np.array(TEXTS, object)[full_matches(run_plait, pattern) != expected]
    assert differing.tolist() == [], pattern


CLASSES = r"""
    [\w-.]+ [\d-a] [a-b-k] [--a] []a] [^]a] [a\]] [[:] [[:]+ [:alpha:] [[.a.]] \s \S [\s] [^\S]
    [\S\n] [^\W1] [[:space:]] [[:^alpha:]1] [^[:^alpha:]a] [[:punct:]] [[:word:]] [[:cntrl:]] \pL
    \PL \p{^Lu} \P{^Ll} \pC \p{Greek} \p{Inherited} \p{Any} [\PL\pN] [^\p{Latin}]
    [\x{d000}-\x{dfff}a]
"""
ESCAPES = (
    r"""a\vb [\v] \0 \12 \141 \010 \x41 \x{3b1} \_ \- \Qa.\E \Qa \Qa\\E \Qab\E* a\Q\E+ \r|\f|\a"""
)
FLAGS = r"""
    (?i)k (?i)é (?i)\w (?i)\W (?i)[^k] (?i)[\W] (?i)[[:upper:]] (?i)[[:^lower:]] (?i)\p{Lu}
    (?i)\P{Ll} (?i:a)a a(?i)b|a ((?i)a)\p{Ll} (?i)(?-i)a (?s). . (?U)a+ (?i-s:.a) (?)a (?i-U)a
    a(?i)*b (?i)a(?-i)b|k
"""
ANCHORS = r"""
    a$ a$\n (?m)a$\n (?m)a\n^ (?m)a$\n^b ^*a a$+ \Aa\z a\b. .\B. \b*a
"""
REPEATS = r"""
    a{,2} a{01} a{2 a{2} a{1,} a{0,2}? a{0} { } a+?b* (a|)+ (?P<x>a)(?<y>b) (|a)b a|abk
"""


@pytest.mark.parametrize("pattern", " ".join([CLASSES, ESCAPES, FLAGS, ANCHORS, REPEATS]).split())
def test_meaning(pattern):
    expected = full_matches(run_ort, pattern)
    assert expected.any() or pattern == r"a$\n"
    assert_same_matches(pattern, expected)


REFUSED = r"""
    (a)\1 (?=a)a (?!b)a (?<=a) (?<!a) (?>a) (?#c) (?|a) (?x)a (?-)a (?i-)a (?P=x) (?R) (*UTF)a a*+
    a** a{2}{2} a*?? *a {2} a|* a{2,1} a{1001} \h \R \X \K \G \Z \e \cA \8 \E \N \é \x4 \x{110000}
    [\b] [\Qa\E] [b-a] [a-\d] [[:foo:]] [a [] \p{Cn} \p{L&} \p{greek} \p{Alphabetic} \p{L a( a)
    (?P<>a)
"""


@pytest.mark.parametrize("pattern", [*REFUSED.split(), "a\\"])
def test_what_re2_refuses_is_refused(pattern):
    with pytest.raises((Fail, RuntimeException), match="Invalid regex"):
        full_matches(run_ort, pattern)
    with pytest.raises(plait.Error, match="the pattern"):
        full_matches(run_plait, pattern)


def test_a_byte_of_a_character_is_refused_by_name():
    with pytest.raises(plait.Error, match=r"\\C, one byte of a character, is not supported"):
        full_matches(run_plait, r"a\C")


PIECES = r"""
    a b k é - , 1 . ^ $ | * + ? { } {2} {0,1} [ [ ] ] [^ ( ) (?: (?i: (?m: (?s: \w \W \s \S \d \b \B
    \n \v \pL \P{Lu} [:alpha:] [:^word:] \Qa\E \z
"""


def test_random_patterns():
    rng, accepted = random.Random(0), 0
    for _ in range(600):
        pattern = rng.choice(["", "(?i)", "(?m)"]) + "".join(
            rng.choices(PIECES.split(), k=rng.randint(1, 6))
        )
        try:
            expected = full_matches(run_ort, pattern)
        except (Fail, RuntimeException):
            with pytest.raises(plait.Error, match="the pattern"):
                full_matches(run_plait, pattern)
        else:
            assert_same_matches(pattern, expected)
            accepted += 1
    assert accepted > 200
