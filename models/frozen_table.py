"""The architectures on which `plait fix` is measured, and the sizes that they are tried at."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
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

_SAMPLES = (133, 160, 310, 171, 424)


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
    heights = (side, side * 3 // 2, side // 2, 75, side + 1, side + 4, side + 64)
    widths = (side, side // 2, side * 2, 53, side + 2, side, side + 32)
    return _case(builder, feeds.image(), height=heights, width=widths)


def _hugging_face(
    kind: Any, inputs: Sequence[Input], output: str, config: dict[str, object]
) -> Callable[[], nn.Module]:
    return lambda: ByKeyword(kind(kind.config_class(**config)), [x.name for x in inputs], output)


def _text(kind: Any, output: str = "last_hidden_state", /, **config: object) -> Case:
    inputs = feeds.text(WORDS)[:2]
    config |= {"vocab_size": WORDS, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    return _case(_hugging_face(kind, inputs, output, config), inputs, seq=(12, 5, 9, 17, 2, 22))


def _decoder(kind: Any, **config: object) -> Case:
    return _text(kind, "logits", use_cache=False, **config)


def _waveform(kind: Any, frozen: int = 200, /, **config: object) -> Case:
    inputs = [Input("input_values", ("batch", "samples"))]
    config |= _LAYER | {"conv_dim": (6, 6), "conv_stride": (5, 2), "conv_kernel": (10, 3)}
    config |= {"num_conv_pos_embeddings": 4, "num_conv_pos_embedding_groups": 2}
    builder = _hugging_face(kind, inputs, "last_hidden_state", config)
    return _case(builder, inputs, samples=(frozen, *_SAMPLES))


def _vision(kind: Any, output: str = "logits", side: int = 64, /, **config: object) -> Case:
    return _pictures(_hugging_face(kind, feeds.image(name="pixel_values"), output, config), side)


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


def _by(exporter: str, case: Case) -> Case:
    """For code that the other exporter fails on, or makes an invalid model of."""
    return replace(case, architecture=replace(case.architecture, exporters=(exporter,)))


def _timm(name: str, **options: object) -> Case:
    return _pictures(partial(timm.create_model, name, num_classes=5, **options))


def _sound(builder: Callable[[], nn.Module]) -> Case:
    return _case(builder, [Input("audio", ("batch", 1, "samples"))], samples=(200, *_SAMPLES))


def _encodec() -> nn.Module:
    sizes = {"num_filters": 4, "hidden_size": 8, "codebook_size": 16, "num_lstm_layers": 1}
    return hf.EncodecModel(hf.EncodecConfig(upsampling_ratios=[4, 2], **sizes)).encoder


def _dac() -> nn.Module:
    sizes = {"encoder_hidden_size": 2, "decoder_hidden_size": 8, "codebook_size": 16}
    return hf.DacModel(hf.DacConfig(downsampling_ratios=[2, 4], n_codebooks=1, **sizes)).encoder


def _swin() -> nn.Module:
    return torchvision.models.SwinTransformer([4, 4], 8, [2, 2], [1, 2], [4, 4], num_classes=5)


_STAGES: dict[str, object] = {"embed_dim": 8, "depths": [2, 2]}
_FOCAL = _STAGES | {"hidden_sizes": [8, 16], "focal_levels": [1, 1], "focal_windows": [3, 3]}
_SWIN = _STAGES | {"num_heads": [1, 2], "window_size": 4, "attn_implementation": "eager"}
_BIT = {"embedding_size": 8, "hidden_sizes": [32, 32], "depths": [1, 1], "num_groups": 2}
_MOBILE_VIT = {"hidden_sizes": [8] * 3, "neck_hidden_sizes": [8] * 7, "num_attention_heads": 1}
_GROUPED = _TEXT | {"num_key_value_heads": 1}
_TWO_LAYERS = {"num_hidden_layers": 2}
_T5 = {"d_model": 8, "d_kv": 4, "d_ff": 12, "num_layers": 1, "num_heads": 2}
_FUNNEL = {"d_model": 8, "n_head": 2, "d_head": 4, "d_inner": 12, "num_decoder_layers": 1}
_RELATIVE = {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]}

# Chosen to draw out wrong repairs. Many have code that does nothing at some sizes, and those called
# "odd" are frozen at a size where other parts of it act.
HARD = {
    # Pictures
    "focalnet": _vision(hf.FocalNetForImageClassification, **_FOCAL),
    "focalnet_odd": _vision(hf.FocalNetForImageClassification, "logits", 70, **_FOCAL),
    "swin": _vision(hf.SwinForImageClassification, **_SWIN),
    "swin_v2": _vision(hf.Swinv2ForImageClassification, **_SWIN, pretrained_window_sizes=[0, 0]),
    "swin_torchvision": _pictures(_swin),
    "swin2sr": _vision(
        hf.Swin2SRForImageSuperResolution, "reconstruction", 16, **_SWIN | {"depths": [2]}
    ),
    "davit": _timm(
        "davit_tiny", depths=(1, 1), embed_dims=(8, 16), num_heads=(1, 2), window_size=4
    ),
    "mobilevit": _vision(
        hf.MobileViTForImageClassification, **_MOBILE_VIT, expand_ratio=1.0, output_stride=8
    ),
    "xcit": _timm("xcit_nano_12_p8_224", embed_dim=16, depth=1, num_heads=2, cls_attn_layers=1),
    "edgenext": _timm("edgenext_xx_small", depths=(1, 1, 1, 1), dims=(8, 8, 8, 8)),
    "convnext_v2": _vision(
        hf.ConvNextV2ForImageClassification, num_stages=2, hidden_sizes=[6, 10], depths=[1, 1]
    ),
    "mobilenet_v1": _vision(hf.MobileNetV1ForImageClassification, depth_multiplier=1 / 64),
    "mobilenet_v1_odd": _vision(
        hf.MobileNetV1ForImageClassification, "logits", 75, depth_multiplier=1 / 64
    ),
    "bit": _vision(hf.BitForImageClassification, **_BIT, global_padding="same"),
    "resnet_d": _timm("resnet10t", stem_width=8, channels=(8, 8, 8, 8)),
    "squeezenet": _pictures(partial(torchvision.models.squeezenet1_1, num_classes=5)),
    "pooled_context": _pictures(networks.PooledContext, 16),
    "padded_autoencoder": _pictures(networks.PaddedAutoencoder, 16),
    "padded_autoencoder_odd": _pictures(networks.PaddedAutoencoder, 21),
    # Sound
    "sew": _waveform(hf.SEWModel),
    "sew_odd": _waveform(hf.SEWModel, 213),
    "sew_d": _waveform(hf.SEWDModel, position_buckets=8),
    "conformer": _waveform(
        hf.Wav2Vec2ConformerModel, position_embeddings_type="rotary", conv_depthwise_kernel_size=3
    ),
    "encodec": _by("script", _sound(_encodec)),
    "dac": _sound(_dac),
    # Text
    "mistral_narrow": _decoder(hf.MistralForCausalLM, **_GROUPED, sliding_window=4),
    "mistral_wide": _decoder(hf.MistralForCausalLM, **_GROUPED, sliding_window=14),
    "gemma2": _decoder(
        hf.Gemma2ForCausalLM, **_GROUPED | _TWO_LAYERS, head_dim=4, sliding_window=5
    ),
    "gpt_neo": _decoder(
        hf.GPTNeoForCausalLM,
        hidden_size=12,
        num_layers=2,
        num_heads=3,
        attention_types=[[["global", "local"], 1]],
        window_size=14,
        max_position_embeddings=POSITIONS,
    ),
    "gptj": _decoder(
        hf.GPTJForCausalLM, n_embd=12, n_layer=1, n_head=3, rotary_dim=2, n_positions=POSITIONS
    ),
    "xglm": _decoder(hf.XGLMForCausalLM, d_model=12, num_layers=1, attention_heads=3, ffn_dim=16),
    "mpt": _decoder(hf.MptForCausalLM, d_model=12, n_heads=3, n_layers=1, max_seq_len=POSITIONS),
    "mamba": _by(
        "dynamo", _text(hf.MambaModel, hidden_size=8, num_hidden_layers=1, use_cache=False)
    ),
    "t5_encoder": _text(hf.T5EncoderModel, **_T5, attn_implementation="eager"),
    "modernbert": _text(
        hf.ModernBertModel,
        **_TEXT | _TWO_LAYERS,
        local_attention=24,
        cls_token_id=1,
        sep_token_id=2,
    ),
    "deberta_buckets": _text(hf.DebertaV2Model, **_TEXT, **_RELATIVE, position_buckets=28),
    "convbert": _text(hf.ConvBertModel, **_TEXT | {"num_attention_heads": 2}, embedding_size=12),
    "mobilebert": _text(hf.MobileBertModel, **_TEXT, embedding_size=4, intra_bottleneck_size=6),
    "roformer": _text(hf.RoFormerModel, **_TEXT),
    "funnel": _text(hf.FunnelModel, **_FUNNEL, block_sizes=[1, 1]),
    "longformer": _by("script", _text(hf.LongformerModel, **_TEXT, attention_window=4)),
}

GROUPS = {"toys": TOYS, "fresh": FRESH, "held_out": HELD_OUT, "hard": HARD}
