"""Gradients of pretrained models, and training, against PyTorch itself."""

import os
import re
import sys

import numpy as np
import onnx
import plait
import pytest
from onnx import numpy_helper
from support.command import BUILD, ROOT, run_program
from support.runners import run_ort, run_plait

pytestmark = [pytest.mark.models, pytest.mark.usefixtures("in_scratch_folder")]


@pytest.fixture(scope="module")
def torch():
    import torch

    return torch


def fetch(name):
    from fetch import fetch

    return fetch(name)


def initializers(model):
    return {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}


def parameter_gradients(module, model):
    """PyTorch's gradient for each initializer that holds one parameter, or its transpose."""
    by_bytes = {}
    for parameter in module.parameters():
        values, grad = parameter.detach().float().numpy(), parameter.grad.numpy()
        by_bytes |= {values.T.tobytes(): grad.T, values.tobytes(): grad}
    stored = {name: array.tobytes() for name, array in initializers(model).items()}
    return {name: by_bytes[key] for name, key in stored.items() if key in by_bytes}


def off_the_kinks(torch, module, feeds):
    """The feeds, scaled a little if need be so that no ReLU of a small layer is within float32's
    rounding of its kink. Either slope would be right there, and one moves the gradient by 1%."""
    margins = []

    def note(_, inputs):
        if inputs[0].numel() < 100_000:
            margins.append(inputs[0].abs().min().item())

    relus = [each for each in module.modules() if isinstance(each, torch.nn.ReLU)]
    hooks = [each.register_forward_pre_hook(note) for each in relus]
    for step in range(100):
        scaled = {k: x * (1 + step / 1000) if x.dtype.kind == "f" else x for k, x in feeds.items()}
        margins.clear()
        with torch.no_grad():
            module(
                *(
                    torch.tensor(x.astype(float) if x.dtype.kind == "f" else x)
                    for x in scaled.values()
                )
            )
        if min(margins, default=1) > 1e-5:
            break
    for hook in hooks:
        hook.remove()
    return scaled


@pytest.mark.parametrize(
    ("name", "exporter", "least_matched"),
    [("resnet18", "dynamo", 3), ("resnet18", "script", 3), ("minilm", None, 100)],
)
def test_a_pretrained_model(torch, name, exporter, least_matched):
    import full_networks

    source = fetch(name)
    module = full_networks.build(name).double()
    feeds = off_the_kinks(torch, module, source.sample(1))
    inputs = {key: torch.tensor(array) for key, array in feeds.items()}
    floats = {k: x.double().requires_grad_() for k, x in inputs.items() if x.is_floating_point()}
    output = module(*(inputs | floats).values())
    seed = np.random.default_rng(0).standard_normal(output.shape, np.float32)
    output.backward(torch.tensor(seed).double())
    expected = parameter_gradients(module, onnx.load(source.path(exporter)))
    expected |= {key: x.grad.numpy() for key, x in floats.items()}
    assert len(expected) >= least_matched

    gradient = plait.load(source.path(exporter)).grad(wrt=list(floats), wrt_weights=True)
    gradient.save("gradient.onnx")
    onnx.checker.check_model("gradient.onnx", full_check=True)
    largest = max(np.linalg.norm(array) for array in expected.values())
    for run in (run_plait, run_ort):
        results = run("gradient.onnx", feeds | {gradient.inputs[-1].name: seed})
        got = dict(zip((output.name for output in gradient.outputs), results, strict=True))
        for key, array in expected.items():
            # By norm: in float32, one of a million ReLUs may fall on the other side of its kink.
            error = np.linalg.norm(got[f"{key}_grad"] - array)
            assert error <= 2e-3 * np.linalg.norm(array) + 1e-6 * largest, key


def fresh_network(nn):
    """Its normalisations start alike, so exporters store their parameters once."""
    return nn.Sequential(
        *(nn.BatchNorm1d(6), nn.Linear(6, 6), nn.GELU(), nn.LayerNorm(6)),
        *(nn.Linear(6, 6), nn.Tanh(), nn.LayerNorm(6), nn.Dropout(), nn.Linear(6, 3)),
    ).eval()


@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize(
    ("optimizer", "settings"), [("SGD", {"lr": 0.1, "momentum": 0.9}), ("AdamW", {"lr": 0.01})]
)
def test_twenty_steps_of_a_fresh_export(torch, dynamo, optimizer, settings):
    torch.manual_seed(0)
    module, x, y = fresh_network(torch.nn), torch.randn(160, 6), torch.randint(3, (160,))
    torch.onnx.export(module, (x[:8],), "net.onnx", input_names=["x"], dynamo=dynamo)
    descent = getattr(torch.optim, optimizer)(module.parameters(), **settings)
    for rows in torch.arange(160).split(8):
        descent.zero_grad()
        torch.nn.functional.cross_entropy(module(x[rows]), y[rows]).backward()
        descent.step()

    trained = plait.load("net.onnx").train(
        {"x": x.numpy(), "y": y.numpy()},
        **{"loss": "cross-entropy", "target": "y", "batch_size": 8, "shuffle": False},
        **{"optimizer": optimizer.lower(), **settings},
    )
    got = initializers(onnx.load_from_string(trained.to_bytes()))
    for name, parameter in module.named_parameters():
        expected = parameter.detach().numpy()
        alike = [array for array in got.values() if array.shape == expected.shape]
        assert min(np.abs(array - expected).max() for array in alike) < 2e-5, name


def run_example(name, *words):
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    return run_program(sys.executable, ROOT / "examples" / name, *words, env=environment).stdout


def test_the_saliency_example_looks_at_the_flower():
    from PIL import Image
    from sklearn.datasets import load_sample_image

    Image.fromarray(load_sample_image("flower.jpg")).save("flower.png")
    run_example("saliency.py", fetch("resnet18").path(), "flower.png", "out.png")
    _, gradient, cam = np.split(np.asarray(Image.open("out.png"))[..., 0], 3, axis=1)
    for panel in (gradient, cam):
        assert panel[56:168, 56:168].mean() > 1.2 * panel.mean()


def test_the_fine_tuning_example_generalises():
    printed = run_example("fine_tune.py", fetch("minilm").path(), "topics.onnx")
    head, everything = map(float, re.findall(r"loss (\S+)", printed))
    assert everything < head < np.log(4) / 2
    onnx.checker.check_model("topics.onnx", full_check=True)
