"""PyTorch modules that both the toys and the full-sized models use.

Each takes and returns plain tensors, in the order of the exported model's inputs and outputs.
"""

from collections.abc import Sequence

import torch
import transformers
from torch import Tensor, nn


class ByKeyword(nn.Module):
    """Passes positional tensors by keyword to a model that returns a mapping, and picks from it."""

    def __init__(self, model: nn.Module, inputs: Sequence[str], output: str) -> None:
        super().__init__()
        self.model, self.inputs, self.output = model, inputs, output

    def forward(self, *values: Tensor) -> Tensor:
        return self.model(**dict(zip(self.inputs, values, strict=True)))[self.output]


def text_encoder(model: nn.Module) -> nn.Module:
    return ByKeyword(model, ["input_ids", "attention_mask", "token_type_ids"], "last_hidden_state")


class CachedDecoder(nn.Module):
    """A causal language model whose cache goes in and out as key, value, key, value..."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, position_ids: Tensor, *past: Tensor
    ) -> tuple[Tensor, ...]:
        cache = transformers.DynamicCache(config=self.model.config)
        for layer, keys, values in zip(cache.layers, past[::2], past[1::2], strict=True):
            # `update` would export a needless Concat with an empty tensor of another rank.
            layer.lazy_initialization(keys, values)
            layer.keys, layer.values = keys, values
        logits = self.model(
            input_ids=input_ids,
            attention_mask=attention_mask,
            position_ids=position_ids,
            cache=cache,
            use_cache=True,
        ).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))


class Recurrent(nn.Module):
    """A recurrent layer's output at every step, from a zero initial state."""

    def __init__(self, layer: nn.RNNBase) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, sequence: Tensor) -> Tensor:
        return self.layer(sequence)[0]


def conv_block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def _double_conv(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv_block(inputs, outputs), conv_block(outputs, outputs))


class UNet(nn.Module):
    """Height and width must divide by 2 ** (len(widths) - 1), or the skips do not fit."""

    def __init__(self, widths: Sequence[int], classes: int) -> None:
        super().__init__()
        pairs = list(zip(widths, widths[1:], strict=False))
        self.stem = _double_conv(3, widths[0])
        self.down = nn.ModuleList(_double_conv(narrow, wide) for narrow, wide in pairs)
        self.up = nn.ModuleList(nn.ConvTranspose2d(wide, n, 2, 2) for n, wide in reversed(pairs))
        self.merge = nn.ModuleList(_double_conv(2 * n, n) for n, _ in reversed(pairs))
        self.head = nn.Conv2d(widths[0], classes, 1)

    def forward(self, image: Tensor) -> Tensor:
        x = self.stem(image)
        skips = []
        for down in self.down:
            skips.append(x)
            x = down(nn.functional.max_pool2d(x, 2))
        for up, merge in zip(self.up, self.merge, strict=True):
            x = merge(torch.cat([skips.pop(), up(x)], 1))
        return self.head(x)


def calibrate(module: nn.Module, *example: Tensor) -> nn.Module:
    """Sets running statistics from `example`, so that random weights give activations near 1."""
    norms = [each for each in module.modules() if isinstance(each, nn.BatchNorm2d)]
    module.eval()
    for norm in norms:
        norm.momentum = 1.0
        norm.train()
    with torch.no_grad():
        module(*example)
    for norm in norms:
        norm.momentum = 0.1
        # A channel that the example left flat would magnify rounding errors.
        norm.running_var.clamp_(min=0.05)
    return module.eval()
