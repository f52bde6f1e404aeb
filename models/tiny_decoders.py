"""Tiny configurations of the decoders that onnxruntime-genai's builder knows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Decoder:
    architecture: str
    """A class of transformers."""
    config: dict[str, Any]
    options: Sequence[str] = ()
    """The builder's --extra_options."""
    saved: dict[str, Any] = field(default_factory=dict)
    """What replaces entries of the saved config.json."""


# The builder takes any layer with vocab_size outputs for the last, so no other may have that many.
_SIZES = {
    "vocab_size": 256,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 0,
}
_HEADS = _SIZES | {"head_dim": 32}
_WINDOWS = _HEADS | {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]}
_EXPERTS = {"num_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
_LONG_ROPE = {
    "original_max_position_embeddings": 16,
    "rope_parameters": {
        "rope_type": "longrope",
        "type": "longrope",
        "rope_theta": 10000.0,
        "short_factor": [1.0] * 8,
        "long_factor": [1.0 + i for i in range(8)],
    },
}
_HYBRID = _HEADS | {
    "num_attention_heads": 6,
    "layer_types": ["linear_attention", "full_attention"],
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "linear_key_head_dim": 16,
    "linear_value_head_dim": 24,
    "rope_parameters": {
        "rope_type": "default",
        "rope_theta": 10000.0,
        "partial_rotary_factor": 0.5,
        "mrope_section": [3, 3, 2],
        "mrope_interleaved": True,
    },
}
_VISION = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2}
_CONVOLVING = _SIZES | {"layer_types": ["conv", "full_attention"], "block_multiple_of": 32}
# The builder reads this as transformers 4 wrote it.
_GEMMA3 = {"rope_parameters": {"rope_type": "default", "rope_theta": 1e6}}
_GPT_OSS = _WINDOWS | {"num_local_experts": 8, "num_experts_per_tok": 2}
_WHOLE_CACHE = ["windowed_kv_cache=false"]


def _qwen(architecture: str, text: dict[str, Any], *options: str) -> Decoder:
    """The text half of a model that also sees."""
    config = {"text_config": text, "vision_config": _VISION | {"out_hidden_size": 64}}
    return Decoder(architecture, config, ["exclude_embeds=false", *options])


DECODERS = {
    "llama": Decoder("LlamaForCausalLM", _HEADS),
    "llama_tied": Decoder(
        "LlamaForCausalLM", _HEADS | {"tie_word_embeddings": True}, ["shared_embeddings=true"]
    ),
    "qwen2": Decoder("Qwen2ForCausalLM", _SIZES),
    "qwen3": Decoder("Qwen3ForCausalLM", _HEADS),
    "qwen3_5": _qwen("Qwen3_5ForConditionalGeneration", _HYBRID),
    "qwen3_5_moe": _qwen(
        "Qwen3_5MoeForConditionalGeneration",
        _HYBRID | _EXPERTS | {"shared_expert_intermediate_size": 32},
    ),
    "gemma2": Decoder("Gemma2ForCausalLM", _WINDOWS, _WHOLE_CACHE),
    "gemma3": Decoder("Gemma3ForCausalLM", _WINDOWS, _WHOLE_CACHE, _GEMMA3),
    "gemma3_windowed": Decoder("Gemma3ForCausalLM", _WINDOWS, (), _GEMMA3),
    "phi2": Decoder("PhiForCausalLM", _SIZES | {"hidden_size": 128}),
    "phi3": Decoder("Phi3ForCausalLM", _SIZES | _LONG_ROPE),
    "gpt_oss": Decoder("GptOssForCausalLM", _GPT_OSS, _WHOLE_CACHE),
    "gpt_oss_windowed": Decoder("GptOssForCausalLM", _GPT_OSS),
    "lfm2": Decoder("Lfm2ForCausalLM", _CONVOLVING),
    "lfm2_moe": Decoder("Lfm2MoeForCausalLM", _CONVOLVING | _EXPERTS | {"num_dense_layers": 1}),
}
