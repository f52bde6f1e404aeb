"""Whole models on a device: their results against PyTorch's, and what a run asks of the device."""

import re

import numpy as np
import plait
import pytest
import toys
from support import assert_close, parse, run_ort
from support.command import run_python
from support.devices import DEVICE, DRIVER, all_steps, device_session, operators_on, share_on_device
from support.exports import assert_gradients, assert_outputs, differentiate, run_gradient_model

SAMPLE = {"resnet.dynamo", "bert.dynamo", "loop_if.script"}
EXPORTS = [
    pytest.param(each, id=str(each), marks=() if str(each) in SAMPLE else pytest.mark.devices)
    for each in toys.exports()
]


def gradient_of(export):
    return differentiate(export.path, list(export.sample().gradients))


def asked_by(work):
    """What a call adds to the device's counters."""
    before = plait.device(DEVICE).counters()
    work()
    return {name: count - before[name] for name, count in plait.device(DEVICE).counters().items()}


@pytest.mark.parametrize("export", toys.exports(), ids=str)
def test_a_toy_and_its_gradient_compute_on_the_device(export):
    for model in (export.path, gradient_of(export)):
        assert share_on_device(device_session(model)) >= 0.98


@pytest.mark.parametrize("export", EXPORTS)
def test_a_toy_matches_pytorch_at_two_sizes(export):
    session = device_session(export.path)
    for sample in export.samples():
        assert_outputs(export, sample, session.run(None, sample.inputs))


@pytest.mark.parametrize("export", EXPORTS)
def test_its_gradient_matches_too(export):
    gradient = gradient_of(export)
    session = device_session(gradient)
    for index, sample in enumerate(export.samples()):
        got = run_gradient_model(
            lambda _, feeds: session.run(None, feeds), gradient, sample.inputs, sample.cotangents
        )
        assert_gradients(got, sample.gradients, 1e-4)
        assert_gradients(got, export.weight_gradients() if index == 0 else {}, 1e-4)


@pytest.mark.parametrize("name", ["resnet.dynamo", "bert.dynamo"])
def test_a_repeated_run_moves_only_its_inputs_and_outputs(name):
    export = toys.get(name)
    session, (first, second) = device_session(export.path), export.samples()
    outputs = session.run(None, first.inputs)
    asked = asked_by(lambda: session.run(None, first.inputs))
    assert asked["uploaded_bytes"] == sum(x.nbytes for x in first.inputs.values())
    assert asked["downloaded_bytes"] == sum(y.nbytes for y in outputs)
    assert (asked["waits"], asked["allocations"]) == (1, 0)
    resized = asked_by(lambda: session.run(None, second.inputs))
    assert resized["compilations"] + resized["cache_hits"] == 0


def test_what_a_device_lacks_runs_on_the_cpu_between_transfers():
    model = parse(
        """g (float[n, 70] x) => (y) {
            r = Relu(x) at = NonZero(r) f = Cast<to = 1>(at) y = Neg(f)
        }"""
    )
    session, feeds = device_session(model), {"x": np.float32(np.arange(140).reshape(2, 70) % 3 - 1)}
    places = [(step["operator"], step["device"]) for step in all_steps(session.get_plan())]
    assert places == [
        ("Relu", DRIVER),
        ("ToHost", "none"),
        ("NonZero", "cpu"),
        ("ToDevice", "none"),
        ("Elementwise", DRIVER),
    ]
    assert_close(session.run(None, feeds), run_ort(model, feeds))


def test_sizes_and_counters_stay_on_the_host():
    """So a loop whose trips do not depend on the data waits only once."""
    model = parse(
        """g (float[n, 70] x) => (y) {
            shape = Shape(x) trips = Gather(shape, zero)
            y = Loop(trips, "", x) <body = b (int64 i, bool go, float[n, 70] sum) => (on, next) {
                on = Identity(go) j = Sub(zero, i) row = Gather(x, j) next = Add(sum, row)
            }>
        }""",
        constants={"zero": np.int64(0)},
    )
    session, x = device_session(model), np.float32(np.arange(350).reshape(5, 70))
    assert operators_on(session, DRIVER) == ["Gather", "Add"]
    assert_close(session.run(None, {"x": x}), [x + x.sum(0)])
    assert asked_by(lambda: session.run(None, {"x": x}))["waits"] == 1


def test_names_from_a_model_never_reach_a_kernel(tmp_path, monkeypatch):
    """The cache on the disk keeps each source whole."""
    monkeypatch.setenv("PLAIT_KERNEL_CACHE", str(tmp_path))
    model = parse("g (float[n] x) => (y) { y = LeakyRelu<alpha = 0.3125>(x) }")
    hostile = '*/ #error "hostile\n'
    model.graph.node[0].name = model.graph.node[0].input[0] = model.graph.input[0].name = hostile
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "hostile"
    assert_close(
        device_session(model).run(None, {hostile: np.float32([-2])}), [np.float32([-0.625])]
    )
    sources = [entry.read_bytes() for entry in tmp_path.iterdir()]
    assert any(b"0x3ea00000" in source for source in sources)
    assert not any(b"hostile" in source for source in sources)


def test_random_graphs():
    """In a process of its own, since their workers are forked."""
    report = run_python("-m", "random_graphs", "0", "5", "--on-device", "--jobs", "1")
    assert "0 with findings" in report and "device 100%" in report


COUNT_KERNELS = """
import catalog, plait
from support.devices import DEVICE, device_session
model = catalog.MODELS[{name!r}]
session = device_session(model.path())
session.run(None, model.sample())
print(plait.device(DEVICE).counters()["kernels"], "kernels")
"""


@pytest.mark.models
@pytest.mark.parametrize(("name", "most"), [("bert_base", 150), ("resnet50", 120)])
def test_the_kernels_of_a_full_model_are_few(name, most, monkeypatch):
    """PoCL is given the compute units of an H100, on which most products are cut into spans."""
    import fetch

    fetch.fetch(name)
    monkeypatch.setenv("POCL_MAX_PTHREAD_COUNT", "132")
    report = run_python("-c", COUNT_KERNELS.format(name=name))
    assert 50 < int(re.search(r"(\d+) kernels", report)[1]) <= most
