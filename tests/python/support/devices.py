"""Running models on the device under test: OpenCL's first, unless PLAIT_TEST_DEVICE names one."""

import os
from contextlib import contextmanager

import onnx
import plait
import pytest

DEVICE = os.environ.get("PLAIT_TEST_DEVICE", "opencl")
DRIVER, _, ORDINAL = DEVICE.partition(":")
PROVIDER = {"opencl": "OpenCLExecutionProvider", "cuda": "CUDAExecutionProvider"}[DRIVER]

# For a test whose kernels take PoCL too long to compile on every run of the suite.
ALSO_ON_DEMAND = pytest.mark.parametrize(
    "device", ["cpu", pytest.param(DEVICE, marks=pytest.mark.models)]
)


@contextmanager
def counting(name="opencl"):
    """Gives a dict that afterwards says how far each of a device's counters has moved."""
    device, moved = plait.device(name), {}
    before = device.counters()
    yield moved
    moved.update({key: count - before[key] for key, count in device.counters().items()})


def device_session(model, options=None):
    """A session of a ModelProto, bytes, a path or a loaded model, which must be on the device."""
    if isinstance(model, onnx.ModelProto):
        model = model.SerializeToString()
    session = plait.InferenceSession(model, options, [(PROVIDER, {"device_id": int(ORDINAL or 0)})])
    assert session.get_providers()[0] == PROVIDER
    return session


def run_on_device(model, feeds):
    return device_session(model).run(None, feeds)


def all_steps(steps):
    """The steps of a plan, with those of its subgraphs."""
    for step in steps:
        yield step
        for graph in step["subgraphs"].values():
            yield from all_steps(graph["steps"])


def operators_on(session, device):
    return [step["operator"] for step in all_steps(session.get_plan()) if step["device"] == device]


def share_on_device(session):
    """Of the steps that compute."""
    there, here = (len(operators_on(session, each)) for each in (DRIVER, "cpu"))
    return there / (there + here)
