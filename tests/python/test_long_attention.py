"""Attention over a long sequence, whose scores alone would take 512 MiB."""

import onnx
import pytest
from support.command import run_command
from support.formulas import build

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

LIMIT = ["--random", "--dim", "S=4096", "--max-memory", "300M"]


@pytest.fixture(autouse=True)
def attention(in_scratch_folder):
    formula = "y = MatMul(Softmax(MatMul(q, Transpose<perm = [0, 1, 3, 2]>(k))), v)"
    onnx.save(build(formula, dict.fromkeys("qkv", (1, 8, "S", 64)))[0], "m.onnx")


def test_its_gradient_fits_in_linear_memory():
    assert "v_grad" in run_command("grad", "m.onnx", *LIMIT).stdout


def test_so_does_its_saved_gradient_model():
    run_command("grad", "m.onnx", "-o", "backward.onnx")
    assert "v_grad" in run_command("run", "backward.onnx", *LIMIT).stdout
