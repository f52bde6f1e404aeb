"""Builds the PyTorch module behind each full-sized model, with the weights of its export."""

from collections.abc import Callable
from typing import Any

import timm
import torch
import torchvision
import transformers
from torch import nn

from networks import ByKeyword, CachedDecoder, Recurrent, UNet, calibrate, text_encoder


def _pretrained(kind: Any, repository: str, **options: object) -> nn.Module:
    return kind.from_pretrained(repository, dtype=torch.float32, **options)


def _timm(name: str) -> nn.Module:
    return timm.create_model(name, pretrained=True)


def _encoder(repository: str) -> nn.Module:
    return text_encoder(_pretrained(transformers.BertModel, repository, add_pooling_layer=False))


def _decoder(repository: str) -> nn.Module:
    return CachedDecoder(_pretrained(transformers.AutoModelForCausalLM, repository))


def _calibrated(module: nn.Module) -> nn.Module:
    return calibrate(module, torch.randn(4, 3, 128, 128))


def _vit() -> nn.Module:
    model = _pretrained(transformers.ViTForImageClassification, "google/vit-base-patch16-224")
    return ByKeyword(model, ["pixel_values"], "logits")


def _deeplab() -> nn.Module:
    model = torchvision.models.segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None)
    return _calibrated(ByKeyword(model, ["x"], "out"))


def _whisper_encoder() -> nn.Module:
    model = _pretrained(transformers.WhisperModel, "openai/whisper-tiny")
    return ByKeyword(model.get_submodule("encoder"), ["input_features"], "last_hidden_state")


def _wav2vec2() -> nn.Module:
    model = _pretrained(transformers.Wav2Vec2ForCTC, "facebook/wav2vec2-base-960h")
    return ByKeyword(model, ["input_values"], "logits")


_BUILDERS: dict[str, Callable[[], nn.Module]] = {
    "resnet18": lambda: _timm("resnet18.a1_in1k"),
    "minilm": lambda: _encoder("sentence-transformers/all-MiniLM-L6-v2"),
    "distilgpt2": lambda: _decoder("distilbert/distilgpt2"),
    "resnet50": lambda: _timm("resnet50.a1_in1k"),
    "mobilenet_v2": lambda: _calibrated(torchvision.models.mobilenet_v2()),
    "vit_b16": _vit,
    "bert_base": lambda: _encoder("google-bert/bert-base-uncased"),
    "gpt2": lambda: _decoder("openai-community/gpt2"),
    "lstm": lambda: Recurrent(nn.LSTM(256, 256, 2, batch_first=True, bidirectional=True)),
    "mlp": lambda: nn.Sequential(
        nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10)
    ),
    "efficientnet_b0": lambda: _calibrated(timm.create_model("efficientnet_b0")),
    "convnext_tiny": lambda: timm.create_model("convnext_tiny", ls_init_value=0.5),
    "unet": lambda: _calibrated(UNet([32, 64, 128, 256], classes=2)),
    "deeplab_v3": _deeplab,
    "whisper_encoder": _whisper_encoder,
    "wav2vec2": _wav2vec2,
    "smollm2": lambda: _decoder("HuggingFaceTB/SmolLM2-135M-Instruct"),
}


def build(name: str) -> nn.Module:
    """The module in evaluation mode. It takes the model's inputs as positional tensors.

    Weights that are not pretrained are seeded, and so the same on each call.
    """
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return _BUILDERS[name]().eval()
