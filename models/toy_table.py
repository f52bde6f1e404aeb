"""The toy zoo: how each architecture is built, what it takes, and the sizes of its samples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import timm.models
import torch
import torchvision.models
import transformers as hf
from timm.models._efficientnet_blocks import SqueezeExcite
from timm.models._efficientnet_builder import decode_arch_def
from torch import nn

import feeds
import toy_networks
from feeds import Input
from networks import ByKeyword, CachedDecoder, Recurrent, UNet, text_encoder

WORDS, POSITIONS = 20, 24


@dataclass(frozen=True)
class Architecture:
    """`sizes` gives each symbol but the batch in the two samples. The first is also traced."""

    builder: Callable[[], nn.Module]
    inputs: Sequence[Input]
    sizes: dict[str, tuple[int, int]]
    outputs: Sequence[str] = ("output",)
    exporters: Sequence[str] = ("dynamo", "script")

    def sample_sizes(self) -> list[feeds.Sizes]:
        pairs = {"batch": (2, 1), **self.sizes}
        return [{symbol: pair[index] for symbol, pair in pairs.items()} for index in (0, 1)]

    def build(self) -> nn.Module:
        """The module in evaluation mode, with the same weights on each call."""
        module = self.builder().eval()
        _randomise(module)
        return module


def _randomise(module: nn.Module) -> None:
    """Replaces the usual zeros and ones, which hide faults and which exporters merge or drop."""
    generator = torch.Generator().manual_seed(0)
    statistics = [(name, value) for name, value in module.named_buffers() if "running_" in name]
    for name, value in [*module.named_parameters(), *statistics]:
        noise = torch.randn(value.shape, generator=generator)
        if value.ndim > 1:
            value.data.copy_(noise / value[0].numel() ** 0.5)
        else:
            is_scale = name.endswith(("weight", "gamma", "running_var"))
            value.data.copy_(0.1 * noise + (1 if is_scale else 0.05))


def _model(kind: Any, **config: object) -> nn.Module:
    return kind(kind.config_class(**config))


def _vision(kind: Any, **config: object) -> nn.Module:
    return ByKeyword(_model(kind, num_labels=5, **config), ["pixel_values"], "logits")


def _mobile(kind: Any, blocks: Sequence[str], **options: object) -> nn.Module:
    stages = decode_arch_def([[block] for block in blocks])
    return kind(stages, num_classes=5, stem_size=8, num_features=16, **options)


_ENCODER = {
    "hidden_size": 12,
    "num_hidden_layers": 2,
    "num_attention_heads": 3,
    "intermediate_size": 16,
}
_TEXT = {**_ENCODER, "vocab_size": WORDS, "max_position_embeddings": POSITIONS}
_TOKENS = {"vocab_size": WORDS, "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": None}
TWO_STACKS: dict[str, Any] = {
    "d_model": 8,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 12,
    "decoder_ffn_dim": 12,
}
_ENCODER_DECODER = {**_TOKENS, **TWO_STACKS, "decoder_start_token_id": 1, "use_cache": False}
_TARGET = Input("decoder_input_ids", ("batch", "target"), "index", WORDS)
_TRANSLATION = [*feeds.text(WORDS)[:2], _TARGET]
_SPEECH = [
    Input("input_features", ("batch", 6, 20)),
    _TARGET,
    Input("decoder_attention_mask", ("batch", "target"), "mask", -1),
]
_SEQUENCE = [Input("sequence", ("batch", "steps", 4))]


def _named(model: nn.Module, inputs: Sequence[Input], output: str = "logits") -> nn.Module:
    return ByKeyword(model, [each.name for each in inputs], output)


def _resnet() -> nn.Module:
    return _vision(
        hf.ResNetForImageClassification, embedding_size=6, hidden_sizes=[16, 24], depths=[2, 1]
    )


def _mobilenet_v2() -> nn.Module:
    blocks = ["ds_r1_k3_s1_c8", "ir_r2_k3_s2_e3_c8"]
    return _mobile(timm.models.EfficientNet, blocks, act_layer=nn.ReLU6)


def _mobilenet_v3() -> nn.Module:
    blocks = ["ds_r1_k3_s1_c8_nre", "ir_r1_k5_s2_e2_c8_se0.25", "cn_r1_k1_s1_c16"]
    gated = partial(SqueezeExcite, gate_layer=nn.Hardsigmoid)
    return _mobile(timm.models.MobileNetV3, blocks, act_layer=nn.Hardswish, se_layer=gated)


def _efficientnet() -> nn.Module:
    blocks = ["er_r1_k3_s1_e1_c8", "ir_r2_k5_s2_e2_c8_se0.25"]
    return _mobile(timm.models.EfficientNet, blocks, act_layer=nn.SiLU, pad_type="same")


def _convnext() -> nn.Module:
    sizes = {"num_stages": 2, "hidden_sizes": [6, 10], "depths": [1, 1]}
    return _vision(hf.ConvNextForImageClassification, **sizes)


def _densenet() -> nn.Module:
    return torchvision.models.DenseNet(3, (2, 2), 6, bn_size=2, num_classes=5)


def _shufflenet() -> nn.Module:
    return torchvision.models.ShuffleNetV2([2, 1, 1], [4, 8, 12, 12, 16], num_classes=5)


def _segformer() -> nn.Module:
    return _vision(
        hf.SegformerForSemanticSegmentation,
        num_encoder_blocks=2,
        depths=[1, 1],
        sr_ratios=[2, 1],
        hidden_sizes=[6, 8],
        patch_sizes=[3, 3],
        strides=[2, 2],
        num_attention_heads=[1, 2],
        mlp_ratios=[2, 2],
        decoder_hidden_size=6,
    )


def _vit() -> nn.Module:
    return _vision(hf.ViTForImageClassification, **_ENCODER, image_size=12, patch_size=4)


def _swin() -> nn.Module:
    return timm.models.SwinTransformer(
        img_size=16,
        patch_size=2,
        num_classes=5,
        embed_dim=6,
        depths=(2, 1),
        num_heads=(2, 2),
        window_size=4,
        mlp_ratio=1.5,
    )


def _mixer() -> nn.Module:
    return timm.models.MlpMixer(5, img_size=12, patch_size=4, num_blocks=2, embed_dim=8)


def _bert() -> nn.Module:
    config = hf.BertConfig(**_TEXT, pad_token_id=None)
    return text_encoder(hf.BertModel(config, add_pooling_layer=False))


def _roberta() -> nn.Module:
    model = _model(hf.RobertaForSequenceClassification, **{**_TEXT, "num_hidden_layers": 1})
    # PyTorch zeroes the gradient of a padding row, and ONNX has no such notion.
    for each in model.modules():
        if isinstance(each, nn.Embedding):
            each.padding_idx = None
    return _named(model, feeds.text(WORDS)[:2])


def _gpt2() -> nn.Module:
    sizes = {"n_embd": 12, "n_layer": 2, "n_head": 3, "n_inner": 16, "n_positions": POSITIONS}
    return CachedDecoder(_model(hf.GPT2LMHeadModel, **_TOKENS, **sizes))


def _llama() -> nn.Module:
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 4}
    return CachedDecoder(_model(hf.LlamaForCausalLM, **{**_TEXT, **_TOKENS, **heads}))


def _t5() -> nn.Module:
    model = _model(
        hf.T5ForConditionalGeneration,
        vocab_size=WORDS,
        d_model=8,
        d_kv=4,
        d_ff=12,
        num_layers=1,
        num_heads=2,
        relative_attention_num_buckets=8,
        relative_attention_max_distance=20,
        use_cache=False,
        attn_implementation="eager",
    )
    return _named(model, _TRANSLATION)


def _bart() -> nn.Module:
    kind = hf.BartForConditionalGeneration
    return _named(_model(kind, **_ENCODER_DECODER, max_position_embeddings=POSITIONS), _TRANSLATION)


def _whisper() -> nn.Module:
    sizes = {"num_mel_bins": 6, "max_source_positions": 10, "max_target_positions": POSITIONS}
    return _named(_model(hf.WhisperForConditionalGeneration, **_ENCODER_DECODER, **sizes), _SPEECH)


def _wav2vec2() -> nn.Module:
    model = _model(
        hf.Wav2Vec2ForCTC,
        **{**_ENCODER, "num_hidden_layers": 1},
        vocab_size=7,
        conv_dim=(6, 6, 6),
        conv_stride=(5, 2, 2),
        conv_kernel=(10, 3, 2),
        num_conv_pos_embeddings=4,
        num_conv_pos_embedding_groups=2,
    )
    return ByKeyword(model, ["input_values"], "logits")


def _torch_transformer() -> nn.Module:
    layer = nn.TransformerEncoderLayer(8, 2, 12, batch_first=True, norm_first=True)
    return nn.Sequential(
        nn.Linear(4, 8), nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
    )


def _lstm() -> nn.Module:
    return Recurrent(nn.LSTM(4, 5, 2, batch_first=True, bidirectional=True))


def _mlp() -> nn.Module:
    return nn.Sequential(nn.Linear(6, 9), nn.BatchNorm1d(9), nn.ReLU(), nn.Linear(9, 4))


def _on_images(
    builder: Callable[[], nn.Module],
    height: tuple[int, int] = (18, 13),
    width: tuple[int, int] = (20, 23),
    outputs: Sequence[str] = ("output",),
) -> Architecture:
    return Architecture(builder, feeds.image(), {"height": height, "width": width}, outputs)


def _with_cache(builder: Callable[[], nn.Module], heads: int) -> Architecture:
    inputs = feeds.decoder(WORDS, layers=2, heads=heads, head_size=4)
    return Architecture(builder, inputs, {"seq": (5, 1), "past": (7, 9)}, feeds.decoder_outputs(2))


_SEQ, _STEPS, _TARGETS = {"seq": (7, 11)}, {"steps": (7, 10)}, {"target": (5, 3)}

ARCHITECTURES = {
    "mlp": Architecture(_mlp, [Input("features", ("batch", 6))], {}),
    "resnet": _on_images(_resnet),
    "mobilenet_v2": _on_images(_mobilenet_v2),
    "mobilenet_v3": _on_images(_mobilenet_v3),
    "efficientnet": _on_images(_efficientnet),
    "convnext": _on_images(_convnext),
    "densenet": _on_images(_densenet),
    "shufflenet": _on_images(_shufflenet, (34, 13), (36, 23)),
    "inception": _on_images(toy_networks.Inception),
    "unet": _on_images(lambda: UNet([3, 4, 6], classes=2), (12, 8), (16, 20)),
    "fpn": _on_images(toy_networks.FeaturePyramid, outputs=("fine", "middle", "coarse")),
    "deeplab": _on_images(toy_networks.DeepLab, (14, 9), (12, 17)),
    "segformer": _on_images(_segformer, (16, 13), (20, 18)),
    "warp": _on_images(toy_networks.SpatialTransformer, (6, 9), (8, 5)),
    "generator": Architecture(
        toy_networks.generator,
        [Input("latent", ("batch", 4, "height", "width"))],
        {"height": (3, 2), "width": (4, 5)},
    ),
    "video": Architecture(
        toy_networks.video,
        [Input("clip", ("batch", 2, "frames", "height", "width"))],
        {"frames": (4, 5), "height": (8, 5), "width": (10, 7)},
    ),
    "vit": Architecture(_vit, feeds.image(12, 12), {}),
    "swin": Architecture(_swin, feeds.image(16, 16), {}),
    "mixer": Architecture(_mixer, feeds.image(12, 12), {}),
    "bert": Architecture(_bert, feeds.text(WORDS), _SEQ),
    "roberta": Architecture(_roberta, feeds.text(WORDS)[:2], _SEQ),
    # TorchScript freezes the length inside nn.MultiheadAttention.
    "transformer": Architecture(_torch_transformer, [Input("sequence", ("batch", 7, 4))], {}),
    "gpt2": _with_cache(_gpt2, heads=3),
    "llama": _with_cache(_llama, heads=2),
    "t5": Architecture(_t5, _TRANSLATION, _SEQ | _TARGETS),
    "bart": Architecture(_bart, _TRANSLATION, _SEQ | _TARGETS),
    "whisper": Architecture(_whisper, _SPEECH, _TARGETS),
    "wav2vec2": Architecture(
        _wav2vec2, [Input("input_values", ("batch", "samples"))], {"samples": (160, 233)}
    ),
    "tcn": Architecture(
        toy_networks.temporal_convolution, [Input("signal", ("batch", 4, "steps"))], _STEPS
    ),
    "lstm": Architecture(_lstm, _SEQUENCE, _STEPS),
    "gru": Architecture(lambda: toy_networks.GruClassifier(WORDS), feeds.text(WORDS)[:1], _SEQ),
    "gnn": Architecture(
        toy_networks.GraphNetwork,
        [Input("x", ("batch", "nodes", 4)), Input("edge_index", (2, "edges"), "index", "nodes")],
        {"nodes": (6, 9), "edges": (11, 20)},
    ),
    "recommender": Architecture(
        lambda: toy_networks.Recommender(WORDS),
        [Input("features", ("batch", 4)), Input("history", ("batch", "seq"), "index", WORDS)],
        _SEQ,
    ),
    "loop_if": Architecture(
        lambda: torch.jit.script(toy_networks.LoopAroundIf()),
        _SEQUENCE,
        _STEPS,
        exporters=("script",),
    ),
    "branch": Architecture(
        toy_networks.Branch,
        [*_SEQUENCE, Input("route", (1,), "constant", "steps")],
        _STEPS,
        exporters=("dynamo",),
    ),
}
