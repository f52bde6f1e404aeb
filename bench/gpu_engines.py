"""How plait and PyTorch are made to run a model on a GPU, as engines.py does for the CPU.

Inputs and outputs stay on the device, and each run ends with a wait for it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engines import Job, Open, Run

WARM_UP_RUNS = 3


@dataclass(frozen=True)
class Setting:
    device: str
    torch_device: str
    precision: str
    backward: bool
    """Whether to find the gradient of the first output by every weight, too."""


class _Results(list[Any]):
    """Tensors on a device. They reach the host only when they are sent to be compared."""

    def __reduce__(self) -> tuple[Any, ...]:
        on_host = [x.detach().float().cpu() if hasattr(x, "detach") else x for x in self]
        return list, ([x.numpy() for x in on_host],)


def _cotangent(shape: Sequence[int]) -> Any:
    return np.random.default_rng(0).standard_normal(tuple(shape), dtype=np.float32)


def plait(setting: Setting, job: Job) -> Open:
    import plait

    options = plait.SessionOptions()
    options.precision = setting.precision
    driver, _, ordinal = plait.device(setting.device).name.partition(":")
    provider = {"cuda": "CUDAExecutionProvider", "opencl": "OpenCLExecutionProvider"}[driver]
    providers = [(provider, {"device_id": ordinal})]

    def send(array: Any) -> Any:
        return plait.OrtValue.ortvalue_from_numpy(array, driver, int(ordinal))

    def open_model() -> Run:
        model = plait.load(job.path)
        inputs = {name: send(array) for name, array in job.inputs.items()}
        run = plait.InferenceSession(model, options, providers).run_with_ort_values
        if not setting.backward:
            return lambda: _Results(run(None, inputs))
        first = model.outputs[0].name
        inputs[f"{first}_grad"] = send(_cotangent(run(None, inputs)[0].shape()))
        gradient = model.grad(of=[first], wrt=[], wrt_weights=True)
        run = plait.InferenceSession(gradient, options, providers).run_with_ort_values
        return lambda: _Results(run(None, inputs)[:1])

    return open_model


def _torch_step(setting: Setting, job: Job) -> Run:
    """Starts one run's work. In 16 bits, PyTorch keeps its weights and its values so."""
    import torch

    import exporting
    import full_networks

    is_exact = setting.precision == "float32"
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = not is_exact
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(setting.backward)
    dtype = getattr(torch, setting.precision, torch.float32)

    def send(array: Any) -> Any:
        tensor = torch.from_numpy(array).to(setting.torch_device)
        return tensor.to(dtype) if tensor.is_floating_point() else tensor

    module = full_networks.build(job.name).to(setting.torch_device, dtype)
    inputs = [send(array) for array in job.inputs.values()]
    if not is_exact and inputs[0].ndim == 4:  # cuDNN's tensor cores need the channels last.
        module.to(memory_format=torch.channels_last)  # type: ignore[call-overload,unused-ignore]
        inputs[0] = inputs[0].contiguous(memory_format=torch.channels_last)
    if not setting.backward:
        return lambda: exporting.as_tuple(module(*inputs))

    for layer in module.modules():
        if isinstance(layer, torch.nn.RNNBase):
            layer.train()  # Otherwise cuDNN refuses to go backward.
    weights = list(module.parameters())
    with torch.no_grad():
        cotangent = send(_cotangent(exporting.as_tuple(module(*inputs))[0].shape))

    def step() -> Sequence[Any]:
        first = exporting.as_tuple(module(*inputs))[0]
        torch.autograd.grad(first, weights, cotangent, allow_unused=True)
        return [first.detach()]

    return step


def _recorded(step: Run) -> Run:
    import torch

    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(WARM_UP_RUNS):
            step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        outputs = step()

    # The graph has only the addresses of the weights and inputs, which `step` keeps alive.
    def replay(owner: Run = step) -> Sequence[Any]:
        graph.replay()
        return outputs

    return replay


def _torch(setting: Setting, job: Job, prepare: Callable[[Run], Run]) -> Open:
    import torch

    is_on_gpu = setting.torch_device != "cpu"
    if is_on_gpu:
        torch.cuda.set_device(setting.torch_device)
    step = _torch_step(setting, job)

    def open_model() -> Run:
        start = prepare(step)

        def run() -> Sequence[Any]:
            results = _Results(start())
            if is_on_gpu:
                torch.cuda.synchronize()
            return results

        return run

    return open_model


def torch_eager(setting: Setting, job: Job) -> Open:
    return _torch(setting, job, lambda step: step)


def torch_graph(setting: Setting, job: Job) -> Open:
    return _torch(setting, job, _recorded)
