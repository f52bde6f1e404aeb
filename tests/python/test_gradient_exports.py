"""The gradients of exported architectures, against PyTorch's in float64."""

import sys

import numpy as np
import onnx
import plait
import pytest
import toys
from support.command import ROOT, run_program
from support.runners import run_ort, run_plait


def assert_gradients(got, expected, tolerance):
    """Errors count against the largest gradient, since some are zero but for rounding."""
    largest = max((np.abs(array).max() for array in expected.values()), default=0)
    for name, array in expected.items():
        assert got[f"{name}_grad"].shape == array.shape
        np.testing.assert_allclose(
            got[f"{name}_grad"], array, rtol=0, atol=tolerance * largest, err_msg=name
        )


def run_gradient_model(run, gradient, inputs, cotangents):
    seeds = {f"{name}_grad": array.astype(np.float32) for name, array in cotangents.items()}
    names = [output.name for output in gradient.graph.output]
    return dict(zip(names, run(gradient, inputs | seeds), strict=True))


def differentiate(path, wrt):
    gradient = plait.load(path).grad(wrt=wrt, wrt_weights=True).to_bytes()
    onnx.checker.check_model(gradient, full_check=True)
    return onnx.load_from_string(gradient)


@pytest.mark.parametrize("export", toys.exports(), ids=str)
def test_toy(export):
    gradient = differentiate(export.path, list(export.sample().gradients))
    for index, sample in enumerate(export.samples()):
        for run in (run_plait, run_ort):
            got = run_gradient_model(run, gradient, sample.inputs, sample.cotangents)
            assert_gradients(got, sample.gradients, 1e-4)
            assert_gradients(got, export.weight_gradients() if index == 0 else {}, 1e-4)


def is_trainable(export):
    return len(export.outputs) == 1 and all(x.shape[0] == "batch" for x in export.inputs)


@pytest.mark.parametrize("export", list(filter(is_trainable, toys.exports())), ids=str)
def test_a_trainer_finds_the_same_gradients(export):
    """A target that lies the cotangent away from the output gives the cotangent's gradients."""
    sample = export.sample()
    ((name, cotangent),) = sample.cotangents.items()
    batch = sample.inputs | {"target": sample.outputs[name] - cotangent * cotangent.size / 2}
    trainer = plait.Trainer(export.path, batch, loss="mse", target="target", threads=1)
    got = {f"{name}_grad": array for name, array in trainer.gradients(batch)[0].items()}
    assert_gradients(got, export.weight_gradients(), 1e-4)


@pytest.mark.models
@pytest.mark.parametrize("export", toys.exports(), ids=str)
def test_every_parameter_of_an_unfolded_toy(export):
    if not export.variant_path("unfolded").exists():
        run_program(sys.executable, ROOT / "models" / "export_toys.py", "--variants")
    sample = export.sample()
    gradient = differentiate(export.variant_path("unfolded"), [])
    for run in (run_plait, run_ort):
        got = run_gradient_model(run, gradient, sample.inputs, sample.cotangents)
        assert_gradients(got, export.unfolded_weight_gradients(), 1e-4)


@pytest.mark.parametrize(
    "name", ["loop_if.script", "generator.dynamo", "llama.dynamo", "lstm.script"]
)
def test_verification_promotes_a_toy(name):
    export = toys.get(name)
    report = plait.load(export.path).verify_grad(export.sample().inputs, wrt_weights=True)
    assert report["ok"], report
