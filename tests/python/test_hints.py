"""The library's messages name no option or command. The command adds its own."""

import re

import numpy as np
import onnx
import pytest
from support import parse
from support.command import ROOT, run_command

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

# Comments and characters are matched too, so that a quote inside one starts no string.
C_TOKEN = re.compile(r"""/\*.*?\*/|'(?:\\.|[^'\\])'|(?:"(?:\\.|[^"\\])*"\s*)+""", re.S)


def strings_in(source):
    """The string literals of C source, with adjacent ones joined."""
    tokens = C_TOKEN.findall(source)
    return [re.sub(r'"\s*"', "", token.strip()) for token in tokens if token[0] == '"']


def test_no_string_in_the_library_names_an_option_or_a_command():
    listed = re.findall(r"^  ([a-z]+)  ", run_command("--help").stdout, re.M)
    assert {"check", "fix", "grad"} <= set(listed)
    mention = re.compile(rf"--[a-z]|\bplait ({'|'.join(listed)})\b")
    mentions = {
        (path.relative_to(ROOT / "src").parts[0], path.name, text)
        for path in (ROOT / "src").rglob("*.*")
        for text in strings_in(path.read_text())
        if mention.search(text)
    }
    in_command = {found for found in mentions if found[0] == "cli"}
    assert in_command and mentions == in_command


def failure_of(command, graph, *words):
    onnx.save(parse(graph), "m.onnx")
    done = run_command(command, "m.onnx", *words, status=1)
    return done.stdout + done.stderr


def test_check_spells_out_the_repair_of_a_forced_size():
    graph = "g (float[batch, 6] x) => (y) <int64[3] to = {1, 2, 3}> { y = Reshape(x, to) }"
    assert "\n  try plait fix --dynamic x:0=batch\n" in failure_of("check", graph)


@pytest.mark.parametrize(
    "graph, words, expected",
    [
        ("g (float[2] x) => (int64[1] y) { y = Shape(x) }", [], "no float output.*--of"),
        ("g (int64[2] x) => (y) { y = Cast<to = 1>(x) }", [], "no float input.*--wrt-weights"),
        ("g (float[2] x) => (y) { y = Neg(x) }", ["--wrt-weights"], "no trainable.*--wrt,"),
        ("g (float[2] x) => (y) { x_grad = Neg(x) y = Neg(x_grad) }", [], "is taken.*--suffix"),
    ],
)
def test_grad_names_its_options(graph, words, expected):
    assert re.search(expected, failure_of("grad", graph, *words, "-o", "g.onnx"))


def training_failure(signature, samples, width=2):
    np.savez("d.npz", x=np.ones((samples, width), np.float32), t=np.ones((samples, 2), np.float32))
    graph = signature + " <float[2, 2] w = {1, 2, 3, 4}> { y = MatMul(x, w) z = Neg(y) }"
    return failure_of("train", graph, "d.npz", "--loss=mse", "--target=t", "-o", "out.onnx")


def test_train_names_an_option_only_where_it_would_help():
    two_outputs = "g (float[n, 2] x) => (float[n, 2] y, float[n, 2] z)"
    assert re.search("could be of 'y' or of 'z'.*--of", training_failure(two_outputs, 4))
    frozen = "g (float[4, 2] x) => (float[4, 2] y)"
    assert "plait fix --dynamic x:0=batch" in training_failure(frozen, 6)
    other = training_failure("g (float[n, 2] x) => (float[n, 2] y)", 4, width=3)
    assert "--of" not in other and "plait fix" not in other
