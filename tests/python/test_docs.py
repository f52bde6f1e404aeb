"""The commands and programs that the README and the manual show.

A `console` block must print what it shows, where "..." stands for any text and a fraction may be
off by a thousandth of itself. `python` blocks run in order, as one program to a page. A `c` block
with a `main` is compiled and run. Other blocks, such as `py`, are illustrations.
"""

import os
import re
import subprocess
import sys

import pytest
from support.command import BUILD, MODELS, ROOT, run_program

PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
ENVIRONMENT = {
    **os.environ,
    "PATH": f"{BUILD / 'bin'}:{os.path.dirname(sys.executable)}:{os.environ['PATH']}",
    "PYTHONPATH": str(BUILD / "python"),
    "LD_LIBRARY_PATH": str(BUILD),
}
FRACTION = r"-?\d+(?:\.\d+)?e[-+]\d+|-?\d+\.\d+"

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def like_the_checkout(tmp_path):
    (tmp_path / "models").symlink_to(MODELS)
    (tmp_path / "build").symlink_to(BUILD)


def pattern_for(shown):
    """Rounding differs between processors, and with it the width of columns."""
    pieces = re.split(rf"(\s*\.\.\.\s*|\s+|{FRACTION})", shown.strip())
    wild = {"...": ".*", "": r"\s+"}
    return "".join(
        r"(?<![-+.\d])([-+.\de]+)"
        if re.fullmatch(FRACTION, piece)
        else wild.get(piece.strip(), re.escape(piece))
        for piece in pieces
        if piece
    )


@pages_with("console")
def test_commands_print_what_is_shown(page):
    for block in blocks(page, "console"):
        for entry in block.replace("\\\n", "").removeprefix("$ ").split("\n$ "):
            command, _, shown = entry.partition("\n")
            done = subprocess.run(
                ["bash", "-c", f"exec 2>&1; {command}"],
                env=ENVIRONMENT,
                capture_output=True,
                text=True,
            )
            match = re.fullmatch(pattern_for(shown), done.stdout.strip(), re.S)
            assert match, (command, done.stdout)
            for got, number in zip(match.groups(), re.findall(FRACTION, shown), strict=True):
                assert got == number or float(got) == pytest.approx(float(number), 1e-3), command
            assert done.returncode == 0 or "error" in shown, command


@pages_with("python")
def test_python_runs(page):
    run_program(sys.executable, "-c", "\n".join(blocks(page, "python")), env=ENVIRONMENT)


def test_c_programs_run():
    programs = [block for page in PAGES for block in blocks(page, "c") if "int main(" in block]
    assert programs
    for program in programs:
        flags = [f"-I{ROOT}/include", f"-L{BUILD}", "-lplait", "-Wall", "-Werror"]
        run_program("cc", "-x", "c", "-", *flags, input=program)
        run_program("./a.out", env=ENVIRONMENT)


def test_the_c_manual_names_every_header():
    manual = (ROOT / "docs/c-api.md").read_text()
    headers = {path.name for path in ROOT.glob("include/plait/*.h")} - {"plait.h"}
    assert {name for name in headers if f"`{name}`" not in manual} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "x", page.read_text(), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
