"""An ONNX model as a differentiable block in PyTorch."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from numpy.typing import NDArray

from plait._gradients import Names
from plait._model import Model, Source, load
from plait._options import SessionOptions
from plait._ort_value import OrtValue
from plait._providers import providers_for
from plait._session import InferenceSession

__all__ = ["Module"]


class _Block:
    """Some outputs of a model, and the blocks that give their gradients."""

    def __init__(self, model: Model, outputs: Sequence[str], threads: int, order: int = 0) -> None:
        self.model, self.outputs = model, list(outputs)
        self.inputs = {x.name for x in model.inputs}
        self.suffix = f"/gradient {order + 1}"
        self._threads, self._order = threads, order
        self._sessions: dict[str, InferenceSession] = {}
        self._gradients: dict[tuple[tuple[str, ...], ...], _Block] = {}

    def session(self, device: str) -> InferenceSession:
        if device not in self._sessions:
            options, providers = SessionOptions(self._threads), providers_for(device)
            with warnings.catch_warnings():
                if self._order > 0:
                    warnings.simplefilter("ignore")  # A gradient of zero is no news in PyTorch.
                self._sessions[device] = InferenceSession(self.model, options, providers)
        return self._sessions[device]

    def gradient(self, of: tuple[str, ...], wrt: tuple[str, ...]) -> _Block:
        if (of, wrt) not in self._gradients:
            model = self.model.grad(of, wrt, suffix=self.suffix)
            outputs = [name + self.suffix for name in wrt]
            self._gradients[of, wrt] = _Block(model, outputs, self._threads, self._order + 1)
        return self._gradients[of, wrt]

    def __call__(self, feeds: dict[str, torch.Tensor]) -> tuple[torch.Tensor, ...]:
        return tuple(_Run.apply(self, tuple(feeds), *feeds.values()))


class _Run(torch.autograd.Function):
    """Its backward pass is a run of the gradient model, which can be differentiated in turn."""

    @staticmethod
    def forward(block: _Block, names: tuple[str, ...], *tensors: torch.Tensor) -> Any:
        device = next((str(tensor.device) for tensor in tensors if tensor.is_cuda), "cpu")
        feeds = {name: tensor.detach() for name, tensor in zip(names, tensors, strict=True)}
        results = block.session(device).run_with_ort_values(block.outputs, feeds)
        return tuple(map(torch.from_dlpack, results))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.block, ctx.names, *tensors = inputs
        ctx.save_for_backward(*tensors)
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, *grads: torch.Tensor | None) -> Any:
        block: _Block = ctx.block
        seeds = {y: grad for y, grad in zip(block.outputs, grads, strict=True) if grad is not None}
        wrt = tuple(
            x for x, needed in zip(ctx.names, ctx.needs_input_grad[2:], strict=True) if needed
        )
        feeds = dict(zip(ctx.names, ctx.saved_tensors, strict=True))
        found = _pull_back(block, feeds, seeds, wrt)
        return None, None, *(found[x].to(feeds[x].device) if x in found else None for x in feeds)


def _pull_back(
    block: _Block,
    feeds: dict[str, torch.Tensor],
    seeds: dict[str, torch.Tensor],
    wrt: tuple[str, ...],
) -> dict[str, torch.Tensor]:
    if not seeds:
        return {}
    gradient = block.gradient(tuple(seeds), wrt)
    named = {name + block.suffix: seed for name, seed in seeds.items()}
    if named.keys() & gradient.inputs:
        return dict(zip(wrt, gradient(feeds | named), strict=True))
    [scale] = seeds.values()  # The gradient model of one scalar takes no seed.
    return {name: grad * scale for name, grad in zip(wrt, gradient(feeds), strict=True)}


class Module(torch.nn.Module):
    """A model whose weights are parameters, under the names that the file gives them.

    `wrt` chooses the weights by name or glob, by default those that `Model.train` would train. The
    others stay in the model as they are, compressed or not. Inputs are given in order or by name,
    as tensors. If any input or parameter is on a CUDA device, the model runs there, and its outputs
    stay there. One output is returned as a tensor, and several as a tuple.
    """

    def __init__(
        self, model: Model | Source, wrt: Names = None, *, threads: int | None = None
    ) -> None:
        super().__init__()
        self._source = model if isinstance(model, Model) else load(model)
        for output in self._source.outputs:
            if not output.type.startswith("tensor(") or output.type == "tensor(string)":
                raise TypeError(f"output '{output.name}' is {output.type}, which PyTorch has not")
        opened, weights = self._source.open_weights(wrt)
        threads = torch.get_num_threads() if threads is None else threads
        self._block = _Block(opened, [y.name for y in opened.outputs], threads)
        self._block.session("cpu")  # So that a model that cannot run says so at once.
        self._inputs = [x.name for x in opened.inputs if x.name not in weights]
        self._paths = {name: self._register(name, array) for name, array in weights.items()}

    def _register(self, name: str, array: NDArray[Any]) -> list[str]:
        """Nests the parameter as its name says. A part that is taken gains underscores."""
        *parts, leaf = name.split(".")
        owner: torch.nn.Module = self
        path = []
        for part in parts:
            while not part or (hasattr(owner, part) and part not in owner._modules):
                part += "_"
            if not hasattr(owner, part):
                owner.add_module(part, torch.nn.Module())
            owner = owner.get_submodule(part)
            path.append(part)
        while not leaf or hasattr(owner, leaf):
            leaf += "_"
        owner.register_parameter(
            leaf, torch.nn.Parameter(torch.from_dlpack(OrtValue.ortvalue_from_numpy(array)))
        )
        return [*path, leaf]

    def _weights(self) -> dict[str, Any]:
        return {name: functools.reduce(getattr, path, self) for name, path in self._paths.items()}

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Runs the model. The backward pass runs it again, so no activations are kept."""
        if len(args) > len(self._inputs):
            raise TypeError(f"the model takes {self._inputs}, but {len(args)} inputs were given")
        given = dict(zip(self._inputs, args, strict=False))
        weights = self._weights()
        if repeated := kwargs.keys() & (given.keys() | weights.keys()):
            raise TypeError(f"'{min(repeated)}' has a value already")
        feeds = {name: torch.as_tensor(value) for name, value in (given | kwargs).items()}
        outputs = self._block(feeds | weights)
        return outputs[0] if len(outputs) == 1 else outputs

    def to_model(self) -> Model:
        """The model with the parameters as they are now, to save or to run."""
        return self._source.with_weights({k: w.detach() for k, w in self._weights().items()})
