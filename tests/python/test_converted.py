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


@pytest.mark.parametrize(("export", "path"), CONVERSIONS)
def test_strays_no_further_than_in_onnx_runtime(export, path):
    for sample in export.samples():
        # Rounding to integers falls either way, and ONNX Runtime's two paths differ by that too.
        theirs = max(stray(run_ort(path, sample.inputs, level), sample) for level in (False, True))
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


ROUNDED = [e for e in CONVERSIONS if e.id.endswith(("dynamic", "qdq", "4bit", "float16"))]


@pytest.mark.parametrize(("export", "path"), [e for e in ROUNDED if e.values[0].sample().gradients])
def test_gradients_pass_through_rounding(export, path):
    sample, gradient = export.sample(), plait.load(path).grad().to_bytes()
    onnx.checker.check_model(onnx.load_from_string(gradient), full_check=True)
    seeds = {f"{name}_grad": np.float32(seed) for name, seed in sample.cotangents.items()}
    outputs = run_plait(gradient, sample.inputs | seeds)[len(sample.outputs) :]
    got, exact = (
        np.concatenate([*map(np.ravel, each)]) for each in (outputs, sample.gradients.values())
    )
    # The weights are rounded and some kinks have moved, so only the direction can agree.
    assert got @ exact > 0.8 * np.linalg.norm(got) * np.linalg.norm(exact)
