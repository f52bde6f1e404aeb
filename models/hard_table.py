"""Architectures whose sizes are hard to follow: detectors, sliding windows, experts, and the like.

They are tiny and have random weights, like the toys, but only their shapes are of interest.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
import transformers as hf
from torch import Tensor, nn
from torchvision.models import detection
from torchvision.models.detection import anchor_utils, faster_rcnn, ssd
from torchvision.models.optical_flow import raft
from torchvision.ops import FeaturePyramidNetwork, MultiScaleRoIAlign

import feeds
from feeds import Input
from networks import ByKeyword, CachedDecoder, conv_block
from toy_table import POSITIONS, TWO_STACKS, WORDS, Architecture

SCRIPT = ("script",)
"""For what dynamo cannot export."""

# Detectors


class Pyramid(nn.Module):
    """A backbone with features at strides 4 and 8."""

    out_channels = 32  # FCOS normalises 32 groups.

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(conv_block(3, 4, stride=2), nn.MaxPool2d(3, 2, 1))
        self.coarse = conv_block(4, 6, stride=2)
        self.pyramid = FeaturePyramidNetwork([4, 6], self.out_channels)

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        fine = self.fine(image)
        return self.pyramid({"0": fine, "1": self.coarse(fine)})


class Detector(nn.Module):
    """One picture in, and its boxes, scores and labels out."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        found = self.model([image])[0]
        return found["boxes"], found["scores"], found["labels"]


_RESIZING = {"min_size": 40, "max_size": 67}


def _anchors(*ratios: float) -> nn.Module:
    return anchor_utils.AnchorGenerator(((8,), (16,)), (ratios, ratios))


def _faster_rcnn() -> nn.Module:
    return detection.FasterRCNN(
        Pyramid(),
        **_RESIZING,
        rpn_anchor_generator=_anchors(0.5, 1),
        rpn_pre_nms_top_n_test=50,
        rpn_post_nms_top_n_test=20,
        box_roi_pool=MultiScaleRoIAlign(["0", "1"], 2, 2),
        box_head=faster_rcnn.TwoMLPHead(4 * Pyramid.out_channels, 8),
        box_predictor=faster_rcnn.FastRCNNPredictor(8, 3),
        box_detections_per_img=10,
    )


def _one_stage(kind: Any, *ratios: float) -> nn.Module:
    limits = {"score_thresh": 0.05, "topk_candidates": 30, "detections_per_img": 10}
    return kind(Pyramid(), 3, **_RESIZING, anchor_generator=_anchors(*ratios), **limits)


def _ssd() -> nn.Module:
    backbone: Any = Pyramid()
    backbone.out_channels = [Pyramid.out_channels] * 2
    boxes = anchor_utils.DefaultBoxGenerator([[2], [2]])
    return ssd.SSD(backbone, boxes, (32, 32), 3, topk_candidates=30, detections_per_img=10)


def _detector(builder: Callable[[], nn.Module]) -> Architecture:
    return Architecture(
        lambda: Detector(builder()),
        [Input("image", (3, "height", "width"))],
        {"height": (30, 53), "width": (44, 21)},
        ("boxes", "scores", "labels"),
        SCRIPT,
    )


# Optical flow


class LastFlow(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        return self.model(first, second, num_flow_updates=1)[-1]


def _raft() -> nn.Module:
    encoder = partial(raft.FeatureEncoder, layers=(4, 4, 4, 4, 8), norm_layer=None)
    correlation = raft.CorrBlock(num_levels=2, radius=1)
    motion = raft.MotionEncoder(
        in_channels_corr=correlation.out_channels,
        corr_layers=(4,),
        flow_layers=(4, 4),
        out_channels=6,
    )
    update = raft.UpdateBlock(
        motion_encoder=motion,
        recurrent_block=raft.RecurrentBlock(
            input_size=10, hidden_size=4, kernel_size=(3,), padding=(1,)
        ),
        flow_head=raft.FlowHead(in_channels=4, hidden_size=4),
    )
    return LastFlow(
        raft.RAFT(
            feature_encoder=encoder(),
            context_encoder=encoder(),
            corr_block=correlation,
            update_block=update,
            mask_predictor=raft.MaskPredictor(in_channels=4, hidden_size=4),
        )
    )


# State spaces


class Mamba(nn.Module):
    """One block. Tracing unrolls its scan, and scripting makes a Loop of it."""

    def __init__(self, width: int = 4, inner: int = 6, state: int = 2) -> None:
        super().__init__()
        self.expand, self.contract = nn.Linear(width, 2 * inner), nn.Linear(inner, width)
        self.convolution = nn.Conv1d(inner, inner, 3, padding=2, groups=inner)
        self.step, self.select = nn.Linear(inner, inner), nn.Linear(inner, 2 * state)
        self.decay = nn.Parameter(torch.empty(inner, state))

    def forward(self, sequence: Tensor) -> Tensor:
        length = sequence.shape[1]
        x, gate = self.expand(sequence).chunk(2, -1)
        x = nn.functional.silu(self.convolution(x.transpose(1, 2))[:, :, :length]).transpose(1, 2)
        step = nn.functional.softplus(self.step(x)).unsqueeze(-1)
        write, read = self.select(x).chunk(2, -1)
        kept, added = (-step * self.decay.exp()).exp(), step * x.unsqueeze(-1) * write.unsqueeze(2)
        state, outputs = torch.zeros_like(kept[:, 0]), []
        for t in range(length):
            state = kept[:, t] * state + added[:, t]
            outputs.append((state * read[:, t].unsqueeze(1)).sum(2))
        return self.contract(torch.stack(outputs, 1) * nn.functional.silu(gate))


# The classes of transformers

Config = dict[str, Any]

_LAYER: Config = {
    "hidden_size": 8,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 12,
}
_TOKENS: Config = {"vocab_size": WORDS, "bos_token_id": 1, "eos_token_id": 2}
_TEXT: Config = {**_LAYER, **_TOKENS, "max_position_embeddings": POSITIONS}
_LONG_TEXT: Config = _TEXT | {"max_position_embeddings": 40}
_CONVOLUTIONS: Config = {
    "conv_dim": (6, 6),
    "conv_stride": (2, 2),
    "conv_kernel": (4, 3),
    "num_conv_pos_embeddings": 4,
    "num_conv_pos_embedding_groups": 2,
}

_IDS, _MASKED = feeds.text(WORDS)[:1], feeds.text(WORDS)[:2]
_SEQUENCE = [Input("sequence", ("batch", "steps", 4))]
_PIXELS = feeds.image(name="pixel_values")
_SEQ, _PICTURE = {"seq": (7, 11)}, {"height": (24, 17), "width": (32, 41)}


def _transformer(
    kind: str,
    inputs: Sequence[Input],
    sizes: dict[str, tuple[int, int]],
    output: str = "last_hidden_state",
    exporters: Sequence[str] = ("dynamo", "script"),
    **config: object,
) -> Architecture:
    def build() -> nn.Module:
        model = getattr(hf, kind)
        return ByKeyword(model(model.config_class(**config)), [x.name for x in inputs], output)

    return Architecture(build, inputs, sizes, exporters=exporters)


def _detr() -> nn.Module:
    backbone = hf.ResNetConfig(
        embedding_size=4, hidden_sizes=[8, 8], depths=[1, 1], out_features=["stage2"]
    )
    config = hf.DetrConfig(**TWO_STACKS, backbone_config=backbone, num_queries=3, num_labels=2)
    return ByKeyword(hf.DetrForObjectDetection(config), ["pixel_values"], "pred_boxes")


class Codec(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        sizes = {"hidden_size": 4, "num_filters": 2, "num_lstm_layers": 1, "codebook_size": 4}
        model = hf.EncodecModel(hf.EncodecConfig(**sizes, upsampling_ratios=[3, 2]))
        self.encoder, self.decoder = model.encoder, model.decoder

    def forward(self, audio: Tensor) -> Tensor:
        return self.decoder(self.encoder(audio))


class MergedDecoder(CachedDecoder):
    """`export_hard.py` joins this and `without_past()` under one If, as Optimum does."""

    def __init__(self) -> None:
        sizes = {"hidden_size": 8, "num_layers": 1, "num_heads": 2, "window_size": 4}
        config = hf.GPTNeoConfig(
            **_TOKENS, **sizes, attention_types=[[["local"], 1]], max_position_embeddings=POSITIONS
        )
        super().__init__(hf.GPTNeoForCausalLM(config))

    def without_past(self) -> nn.Module:
        return FirstStep(self.model).eval()


class FirstStep(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Tensor) -> tuple[Tensor, ...]:
        cache = hf.DynamicCache(config=self.model.config)
        logits = self.model(input_ids=input_ids, cache=cache, use_cache=True).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))


ARCHITECTURES = {
    "faster_rcnn": _detector(_faster_rcnn),
    "retinanet": _detector(partial(_one_stage, detection.RetinaNet, 0.5, 1)),
    "fcos": _detector(partial(_one_stage, detection.FCOS, 1)),
    "ssd": _detector(_ssd),
    "detr": Architecture(_detr, _PIXELS, _PICTURE),
    "raft": Architecture(
        _raft,
        [*feeds.image(name="first"), *feeds.image(name="second")],
        {"height": (32, 48), "width": (40, 32)},
        exporters=SCRIPT,
    ),
    "longformer": _transformer(
        "LongformerModel",
        _MASKED,
        {"seq": (14, 9)},
        **_LONG_TEXT,
        attention_window=4,
        exporters=SCRIPT,
    ),
    "deberta": _transformer(
        "DebertaV2Model",
        _MASKED,
        _SEQ,
        **_TEXT,
        relative_attention=True,
        position_buckets=8,
        pos_att_type=["p2c", "c2p"],
    ),
    "xlnet": _transformer(
        "XLNetModel",
        _MASKED,
        _SEQ,
        vocab_size=WORDS,
        d_model=8,
        n_layer=1,
        n_head=2,
        d_inner=12,
        exporters=SCRIPT,
    ),
    "clip_text": _transformer("CLIPTextModel", _IDS, _SEQ, "pooler_output", **_TEXT),
    "opt": _transformer(
        "OPTForCausalLM", _MASKED, _SEQ, "logits", **_TEXT, ffn_dim=12, use_cache=False
    ),
    "mixtral": _transformer(
        "MixtralModel",
        _MASKED,
        _SEQ,
        **_TEXT,
        num_key_value_heads=1,
        num_local_experts=3,
        experts_implementation="eager",
        exporters=SCRIPT,
        use_cache=False,
    ),
    "mamba": Architecture(Mamba, _SEQUENCE, {"steps": (5, 4)}, exporters=SCRIPT),
    "mamba_loop": Architecture(
        lambda: torch.jit.script(Mamba()), _SEQUENCE, {"steps": (5, 4)}, exporters=SCRIPT
    ),
    "merged_decoder": Architecture(
        MergedDecoder,
        feeds.decoder(WORDS, layers=1, heads=2, head_size=4),
        {"seq": (5, 1), "past": (7, 9)},
        feeds.decoder_outputs(1),
    ),
    "conformer": _transformer(
        "Wav2Vec2ConformerModel",
        [Input("input_values", ("batch", "samples"))],
        {"samples": (40, 29)},
        **_LAYER,
        **_CONVOLUTIONS,
        conv_depthwise_kernel_size=3,
        exporters=SCRIPT,
        max_source_positions=12,
    ),
    "encodec": Architecture(
        Codec, [Input("audio", ("batch", 1, "samples"))], {"samples": (50, 77)}, exporters=SCRIPT
    ),
    "dinov2": _transformer("Dinov2Model", _PIXELS, _PICTURE, **_LAYER, image_size=12, patch_size=4),
    "swin2sr": _transformer(
        "Swin2SRForImageSuperResolution",
        _PIXELS,
        {"height": (12, 17), "width": (16, 8)},
        "reconstruction",
        image_size=8,
        embed_dim=4,
        depths=[2],
        num_heads=[2],
        window_size=4,
        upsampler="pixelshuffledirect",
    ),
    "mobilevit": _transformer(
        "MobileViTModel",
        _PIXELS,
        {"height": (72, 64), "width": (100, 33)},
        hidden_sizes=[8, 8, 8],
        neck_hidden_sizes=[8] * 7,
        num_attention_heads=2,
        expand_ratio=1.0,
    ),
    "funnel": _transformer(
        "FunnelModel",
        _MASKED,
        {"seq": (12, 9)},
        vocab_size=WORDS,
        block_sizes=[1, 1],
        exporters=SCRIPT,
        num_decoder_layers=1,
        d_model=8,
        n_head=2,
        d_head=4,
        d_inner=12,
    ),
    "speech2text": _transformer(
        "Speech2TextModel",
        [
            Input("input_features", ("batch", "frames", 6)),
            Input("decoder_input_ids", ("batch", "target"), "index", WORDS),
        ],
        {"frames": (20, 33), "target": (5, 3)},
        **TWO_STACKS,
        **_TOKENS,
        conv_channels=8,
        input_feat_per_channel=6,
        max_source_positions=12,
        max_target_positions=POSITIONS,
        use_cache=False,
    ),
}
