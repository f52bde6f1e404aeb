"""Toy exports that ONNX Runtime's tools have quantised, halved or fused."""

import numpy as np
import onnx
import plait
import pytest
import toys
from support import assert_close, run_ort, run_plait

CONVERSIONS = [pytest.param(export, path, id=path.stem) for export, path in toys.conversions()]
EXACT = [each for each in CONVERSIONS if each.id.endswith(("extended", "transformer"))]


def stray(outputs, sample):
    """The root mean square error over all outputs, relative to that of PyTorch's answer."""
    expected = np.concatenate([each.ravel() for each in sample.outputs.values()])
    got = np.concatenate([each.ravel() for each in outputs])
    return np.linalg.norm(got - expected) / np.linalg.norm(expected)


def rounded(feeds):
    return {k: np.float32(np.float16(x)) if x.dtype == np.float32 else x for k, x in feeds.items()}


@pytest.mark.parametrize(("export", "path"), CONVERSIONS)
def test_strays_no_further_than_in_onnx_runtime(export, path):
    for sample in export.samples():
        # ONNX Runtime skips a Cast of the inputs to float16, so it is given them rounded.
        feeds = rounded(sample.inputs) if path.stem.endswith("float16") else sample.inputs
        # Rounding to integers falls either way, and ONNX Runtime's two paths differ by that too.
        theirs = max(stray(run_ort(path, feeds, level), sample) for level in (False, True))
        assert stray(run_plait(path, sample.inputs), sample) <= 1.25 * theirs + 1e-6


@pytest.mark.parametrize(("export", "path"), CONVERSIONS)
def test_passes_the_check_and_lowers_to_standard_onnx(export, path, tmp_path):
    model = plait.load(path)
    assert model.check()["errors"] == []
    model.simplify().save(tmp_path / "lowered.onnx")
    lowered = onnx.load(tmp_path / "lowered.onnx")
    onnx.checker.check_model(lowered, full_check=True)
    assert [each.domain for each in lowered.opset_import] == [""]
    sample = export.sample(1)
    theirs = stray(run_ort(path, sample.inputs), sample)
    assert stray(run_ort(lowered, sample.inputs), sample) <= 2 * theirs + 1e-6


@pytest.mark.parametrize(("export", "path"), [e for e in EXACT if e.values[0].sample().gradients])
def test_gradients_pass_through_fused_operators(export, path):
    sample = export.sample()
    session = plait.InferenceSession(plait.load(path).grad())
    seeds = {f"{name}_grad": np.float32(seed) for name, seed in sample.cotangents.items()}
    got = session.run([f"{name}_grad" for name in sample.gradients], sample.inputs | seeds)
    assert_close(got, [np.float32(each) for each in sample.gradients.values()], 1e-4)


# How far each kind of rounding may take a gradient from the float model's, as a share of its norm.
# Weights are rounded and kinks move; with fixed scales, what saturates also passes nothing.
DRIFT = {"float16": 0.005, "dynamic": 0.2, "4bit": 0.2, "qdq": 0.6}
ROUNDED = [e for e in CONVERSIONS if e.id.endswith(tuple(DRIFT))]


@pytest.mark.parametrize(("export", "path"), [e for e in ROUNDED if e.values[0].sample().gradients])
def test_gradients_pass_through_rounding(export, path):
    sample, gradient = export.sample(), plait.load(path).grad().to_bytes()
    onnx.checker.check_model(onnx.load_from_string(gradient), full_check=True)
    seeds = {f"{name}_grad": np.float32(seed) for name, seed in sample.cotangents.items()}
    outputs = run_plait(gradient, sample.inputs | seeds)[len(sample.outputs) :]
    got, exact = (
        np.concatenate([*map(np.ravel, each)]) for each in (outputs, sample.gradients.values())
    )
    drift = DRIFT[path.stem.rpartition(".")[2]]
    assert np.linalg.norm(got - exact) < drift * np.linalg.norm(exact)
    # Most of that is noise across the true direction, so the scale along it is held closer.
    assert got @ exact == pytest.approx(exact @ exact, rel=drift / 2)
