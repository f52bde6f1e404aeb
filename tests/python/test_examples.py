"""The programs in examples/."""

import json
import math
import os
import sys
from functools import partial

import numpy as np
from support import run_ort
from support.command import BUILD, MODELS, ROOT, run_program
from support.language_models import greedy, ort_logits, ort_session


def example(name, *words, **options):
    return run_program(BUILD / "bin" / f"example-{name}", *words, **options)


def test_run_runs_a_model_or_says_why_not():
    assert len(example("run", MODELS / "digits.onnx").stdout.split()) == 1 + 10
    assert "missing.onnx" in example("run", "missing.onnx", status=1).stderr


def test_build_checks_runs_differentiates_and_saves(tmp_path):
    text = example("build", tmp_path / "m.onnx").stdout
    report, end = json.JSONDecoder().raw_decode(text)
    assert report["values"]["rows"]["shape"] == ["batch", 2, 3]
    # The rows weigh -5 and -8, so the gradient is -10 * [1, 2, 3] - 16 * [4, 5, 6].
    assert "loss = 89\n" in text[end:] and "w_grad = -74 -100 -126\n" in text[end:]
    assert run_ort(tmp_path / "m.onnx", {"x": np.arange(1, 7, dtype="f")[None]}) == [89]


def test_operator_is_run_and_differentiated():
    expected = f"y = {1 + math.sin(1) ** 2:.4f}, dy/dx = {1 + math.sin(2):.4f}\n"
    assert example("operator").stdout == expected


def test_drop_in_prints_the_same_with_either_import():
    path = ROOT / "examples" / "drop_in.py"
    original = path.read_text().replace("import plait as", "import onnxruntime as")
    theirs = run_program(sys.executable, "-c", f"__file__ = {str(path)!r}\n{original}")
    ours = run_program(sys.executable, path, env={**os.environ, "PYTHONPATH": BUILD / "python"})
    assert ours.stdout == theirs.stdout and "accuracy" in ours.stdout


def test_generate_prints_the_likeliest_ids_or_says_why_not():
    path = MODELS / "toys" / "gpt2.dynamo.onnx"
    expected = greedy(partial(ort_logits, ort_session(path)), [3, 4, 5], 6)
    assert example("generate", path, 6, 3, 4, 5).stdout.split() == [str(i) for i in expected]
    assert "the model's limit is 24" in example("generate", path, 30, 3, status=1).stderr
    assert "usage" in example("generate", path, 6, "x", status=1).stderr
    assert len((ROOT / "examples" / "generate.c").read_text().splitlines()) < 80
