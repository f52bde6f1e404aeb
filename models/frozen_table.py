"""The architectures on which `plait fix` is measured, and the sizes that they are tried at."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import timm
import torchvision.models
import transformers as hf
from torch import nn
from torchvision.models.segmentation import LRASPP

import feeds
import frozen_networks as networks
from feeds import Input
from networks import ByKeyword, conv_block
from toy_table import ARCHITECTURES, POSITIONS, WORDS, Architecture


@dataclass(frozen=True)
class Case:
    """The export is made at the first of `sizes`, and compared with PyTorch at the others."""

    architecture: Architecture
    sizes: Sequence[dict[str, int]]


def _toy(toy: Architecture) -> Case:
    first, second = ({name: pair[i] for name, pair in toy.sizes.items()} for i in (0, 1))
    shorter = {name: size - size // 3 for name, size in first.items()}
    return Case(toy, [first, second, shorter, {name: 2 * size for name, size in first.items()}])


def _case(
    builder: Callable[[], nn.Module],
    inputs: Sequence[Input],
    outputs: Sequence[str] = ("output",),
    **sizes: Sequence[int],
) -> Case:
    points = [dict(zip(sizes, each, strict=True)) for each in zip(*sizes.values(), strict=True)]
    return Case(Architecture(builder, inputs, {}, outputs), points)


def _pictures(builder: Callable[[], nn.Module], side: int = 64) -> Case:
    """A square picture, so that the height and the width are frozen to the same number."""
    heights, widths = (side, side * 3 // 2, side // 2, 75), (side, side // 2, side * 2, 53)
    return _case(builder, feeds.image(), height=heights, width=widths)


def _hugging_face(
    kind: Any, inputs: Sequence[Input], output: str, config: dict[str, object]
) -> Callable[[], nn.Module]:
    return lambda: ByKeyword(kind(kind.config_class(**config)), [x.name for x in inputs], output)


def _text(kind: Any, output: str = "last_hidden_state", /, **config: object) -> Case:
    inputs = feeds.text(WORDS)[:2]
    config |= {"vocab_size": WORDS, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    return _case(_hugging_face(kind, inputs, output, config), inputs, seq=(12, 5, 9, 17))


def _decoder(kind: Any, **config: object) -> Case:
    return _text(kind, "logits", use_cache=False, **config)


def _waveform(kind: Any, **config: object) -> Case:
    inputs = [Input("input_values", ("batch", "samples"))]
    config |= _LAYER | {"conv_dim": (6, 6), "conv_stride": (5, 2), "conv_kernel": (10, 3)}
    config |= {"num_conv_pos_embeddings": 4, "num_conv_pos_embedding_groups": 2}
    builder = _hugging_face(kind, inputs, "last_hidden_state", config)
    return _case(builder, inputs, samples=(200, 133, 160, 310))


def _vision(kind: Any, output: str = "logits", **config: object) -> Case:
    return _pictures(_hugging_face(kind, feeds.image(name="pixel_values"), output, config))


class _TwoLevels(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.low, self.high = conv_block(3, 4, stride=4), conv_block(4, 6, stride=2)

    def forward(self, x: Any) -> dict[str, Any]:
        low = self.low(x)
        return {"low": low, "high": self.high(low)}


def _lraspp() -> nn.Module:
    return ByKeyword(LRASPP(_TwoLevels(), 4, 6, 3, inter_channels=5), ["input"], "out")


def _regnet() -> nn.Module:
    blocks = torchvision.models.regnet.BlockParams([1, 1], [8, 16], [4, 4], [1, 1], [2, 2], 0.25)
    return torchvision.models.RegNet(blocks, num_classes=5, stem_width=8)


def _pvt() -> nn.Module:
    sizes = {"depths": (1, 1), "embed_dims": (8, 16), "num_heads": (1, 2), "sr_ratios": (4, 2)}
    return timm.models.PyramidVisionTransformerV2(num_classes=5, mlp_ratios=(2, 2), **sizes)


def _poolformer() -> nn.Module:
    return timm.models.MetaFormer(num_classes=5, depths=(1, 1), dims=(8, 16))


_LAYER: dict[str, object] = {
    "hidden_size": 12,
    "num_hidden_layers": 1,
    "num_attention_heads": 3,
    "intermediate_size": 16,
}
_TEXT = _LAYER | {"max_position_embeddings": POSITIONS}
_FRAMES = (40, 27, 33, 64)

TOYS = {name: _toy(toy) for name, toy in ARCHITECTURES.items() if toy.sizes}

FRESH = {
    "regnet": _pictures(_regnet),
    "lraspp": _pictures(_lraspp),
    "pspnet": _pictures(networks.PyramidPooling, 32),
    "non_local": _pictures(networks.NonLocal, 16),
    "restorer": _pictures(networks.Restorer, 16),
    "pvt": _pictures(_pvt),
    "yolo_v5": _pictures(networks.AnchorHead),
    "yolo_v8": _pictures(networks.AnchorFreeHead),
    "ssd": _pictures(networks.MultiBox),
    "crnn": _case(networks.LineReader, feeds.image(8), width=(32, 20, 45, 64)),
    "distilbert": _text(hf.DistilBertModel, dim=12, n_layers=1, n_heads=3, hidden_dim=16),
    "mpnet": _text(hf.MPNetModel, **_TEXT),
    "small_gpt": _case(
        partial(networks.SmallGpt, WORDS, POSITIONS),
        feeds.text(WORDS)[:1],
        ("states", "next"),
        seq=(8, 5, 3, 17),
    ),
    "qwen2": _decoder(hf.Qwen2ForCausalLM, **_TEXT, num_key_value_heads=1),
    "opt": _decoder(hf.OPTForCausalLM, **_TEXT, ffn_dim=16, word_embed_proj_dim=12),
    "hubert": _waveform(hf.HubertModel),
    "speech": _case(
        networks.SpeechEncoder, [Input("features", ("batch", "frames", 11))], frames=_FRAMES
    ),
    "speaker": _case(
        networks.SpeakerEncoder, [Input("features", ("batch", 4, "frames"))], frames=_FRAMES
    ),
}

# The rules were written without a look at these graphs, and none was changed for them.
HELD_OUT = {
    "poolformer": _pictures(_poolformer),
    "glpn": _vision(
        hf.GLPNForDepthEstimation,
        "predicted_depth",
        num_encoder_blocks=2,
        depths=[1, 1],
        sr_ratios=[2, 1],
        hidden_sizes=[8, 16],
        patch_sizes=[7, 3],
        strides=[4, 2],
        num_attention_heads=[1, 2],
        mlp_ratios=[2, 2],
        decoder_hidden_size=8,
    ),
    "yolox": _pictures(networks.DecoupledHead),
    "electra": _text(hf.ElectraModel, **_TEXT, embedding_size=8),
    "deberta": _text(
        hf.DebertaV2Model, **_TEXT, relative_attention=True, pos_att_type=["p2c", "c2p"]
    ),
    "bloom": _decoder(hf.BloomForCausalLM, hidden_size=12, n_layer=1, n_head=3),
    "gpt_neox": _decoder(hf.GPTNeoXForCausalLM, **_TEXT, rotary_pct=0.5),
    "wavlm": _waveform(hf.WavLMModel, num_buckets=8, max_bucket_distance=20),
}

GROUPS = {"toys": TOYS, "fresh": FRESH, "held_out": HELD_OUT}
