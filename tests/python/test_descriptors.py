"""What an operator is lives in its descriptor, and nowhere else in the sources."""

import re

import pytest
from support.command import ROOT

OPS = ROOT / "src" / "ops"
HOOK = r"\bop(_of\([^()]*\))?->(upgrade|lower|expand|infer|contents|prepare|run|vjp|flops|axes)\b"
GUESSES = {
    "compares a function pointer": re.compile(rf"{HOOK}\s*[=!]=\s*(?!\s|NULL)|[=!]=\s*\S*{HOOK}"),
    "looks at part of a name": re.compile(r"\b(strncmp|strstr)\([^;]*?op_type"),
}


@pytest.mark.parametrize("guess", GUESSES)
def test_no_pass_guesses_the_kind_of_an_operator(guess):
    found = [
        f"{path.relative_to(ROOT)}: {match[0]}"
        for path in sorted((ROOT / "src").rglob("*.[ch]"))
        if OPS not in path.parents
        for match in GUESSES[guess].finditer(path.read_text())
    ]
    assert found == []


def test_families_are_listed_in_order_and_named_after_their_files():
    defined = {
        "_".join(path.relative_to(OPS).with_suffix("").parts): name
        for path in sorted(OPS.rglob("*.c"), key=str)
        for name in re.findall(r"^const pl_op pl_(\w+)_ops\[\]", path.read_text(), re.MULTILINE)
    }
    listed = re.findall(r"^PL_FAMILY\((\w+)\)", (OPS / "core/families.inc").read_text(), re.M)
    assert list(defined) == list(defined.values()) == listed
