"""The gradients of exported architectures, against PyTorch's in float64."""

import sys

import plait
import pytest
import toys
from support.command import ROOT, run_program
from support.exports import assert_gradients, differentiate, run_gradient_model
from support.runners import run_ort, run_plait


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
