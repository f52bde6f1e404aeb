"""The PyTorch modules behind workloads.py, with seeded weights and no dropout.

Each entry of the table imports what it needs and returns a builder, so that a benchmark can count
memory from after the imports.
"""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor, nn

from workloads import OUTPUT, Workload

# isort: split
import feeds

Builder = Callable[[], nn.Module]


class Logits(nn.Module):
    """A causal language model without its cache."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        return self.model(input_ids, attention_mask=attention_mask, use_cache=False).logits


class CharacterModel(nn.Module):
    def __init__(self, characters: int = 128, width: int = 256) -> None:
        super().__init__()
        self.embedding = nn.Embedding(characters, width)
        self.lstm = nn.LSTM(width, width, 2, batch_first=True)
        self.head = nn.Linear(width, characters)

    def forward(self, input_ids: Tensor) -> Tensor:
        return self.head(self.lstm(self.embedding(input_ids))[0])


def _perceptron(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


class Interaction(nn.Module):
    """Each atom sums the others' features, weighted by a function of their distance."""

    def __init__(self, width: int, gaussians: int) -> None:
        super().__init__()
        self.filter = _perceptron(gaussians, width, width)
        self.before = nn.Linear(width, width, bias=False)
        self.after = _perceptron(width, width, width)

    def forward(self, features: Tensor, distances: Tensor) -> Tensor:
        messages = self.filter(distances) * self.before(features).unsqueeze(1)
        return features + self.after(messages.sum(2))


class ForceField(nn.Module):
    """The total energy of some molecules, after SchNet, over all pairs of atoms."""

    def __init__(self, width: int = 128, gaussians: int = 32, layers: int = 3) -> None:
        super().__init__()
        self.gaussians = gaussians
        self.embedding = nn.Embedding(10, width)
        self.interactions = nn.ModuleList(Interaction(width, gaussians) for _ in range(layers))
        self.energy = _perceptron(width, width // 2, 1)

    def forward(self, elements: Tensor, positions: Tensor) -> Tensor:
        offsets = positions.unsqueeze(2) - positions.unsqueeze(1)
        lengths = ((offsets * offsets).sum(-1, keepdim=True) + 1e-6).sqrt()
        distances = torch.exp(-4 * (lengths - torch.arange(self.gaussians) / 4) ** 2)
        features = self.embedding(elements)
        for interaction in self.interactions:
            features = interaction(features, distances)
        return self.energy(features).sum()


def _stage(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        *(
            layer
            for width in (inputs, outputs)
            for layer in (nn.Conv2d(width, outputs, 3, 1, 1), nn.GroupNorm(4, outputs), nn.SiLU())
        )
    )


class SmallUNet(nn.Module):
    """With group norms and bilinear enlargement, which the catalog's U-Net lacks."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = _stage(3, 16)
        self.down = nn.ModuleList([_stage(16, 32), _stage(32, 64)])
        self.up = nn.ModuleList([_stage(64 + 32, 32), _stage(32 + 16, 16)])
        self.head = nn.Conv2d(16, 3, 1)

    def forward(self, image: Tensor) -> Tensor:
        x = self.stem(image)
        skips = []
        for down in self.down:
            skips.append(x)
            x = down(nn.functional.max_pool2d(x, 2))
        for up in self.up:
            larger = nn.functional.interpolate(x, scale_factor=2, mode="bilinear")
            x = up(torch.cat([larger, skips.pop()], 1))
        return self.head(x)


def _llama() -> Builder:
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        vocab_size=16000,
        hidden_size=256,
        intermediate_size=704,
        num_hidden_layers=4,
        num_attention_heads=4,
        num_key_value_heads=2,
    )
    return lambda: Logits(LlamaForCausalLM(config))


def _lora() -> Builder:
    from peft import LoraConfig, get_peft_model
    from transformers import GPT2Config, GPT2LMHeadModel

    distilgpt2 = GPT2Config(n_layer=6, resid_pdrop=0, embd_pdrop=0, attn_pdrop=0)
    # Adapters as they are once training is under way: none is all zeros.
    adapters = LoraConfig(
        r=8, target_modules=["c_attn"], fan_in_fan_out=True, init_lora_weights=False
    )
    return lambda: Logits(get_peft_model(GPT2LMHeadModel(distilgpt2), adapters))


def _resnet18() -> Builder:
    from torchvision.models import resnet18

    return resnet18


def _mobilenet_v2() -> Builder:
    from torchvision.models import mobilenet_v2

    return lambda: mobilenet_v2(dropout=0)


def _vit() -> Builder:
    from timm import create_model

    return lambda: create_model("vit_tiny_patch16_224")


_NETWORKS: dict[str, Callable[[], Builder]] = {
    "llama": _llama,
    "lora": _lora,
    "resnet18": _resnet18,
    "mobilenet_v2": _mobilenet_v2,
    "vit": _vit,
    "lstm": lambda: CharacterModel,
    "force_field": lambda: ForceField,
    "small_unet": lambda: SmallUNet,
}


def builder(workload: Workload) -> Builder:
    """Does the imports, and returns what builds the module, the same on each call."""
    build = _NETWORKS[workload.name]()

    def seeded() -> nn.Module:
        torch.manual_seed(0)
        return build().train(workload.training_mode)

    return seeded


def export(workload: Workload) -> None:
    """Writes the workload's file, unfolded, so that its weights are PyTorch's parameters."""
    example = feeds.draw(workload.inputs, workload.traced)
    partial = workload.path.with_suffix(".partial")
    partial.parent.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            builder(workload)(),
            tuple(torch.from_numpy(array) for array in example.values()),
            str(partial),
            input_names=list(example),
            output_names=[OUTPUT],
            dynamic_axes={each.name: each.dynamic_axes for each in workload.inputs},
            dynamo=False,
            do_constant_folding=False,
            opset_version=17,
            training=torch.onnx.TrainingMode.PRESERVE,
        )
    partial.replace(workload.path)
