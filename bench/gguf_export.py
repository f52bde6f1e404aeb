"""Writes a checkpoint of the Llama architecture for llama.cpp, which quantises it itself."""

import ctypes
import json
import tempfile
from pathlib import Path

import gguf
import huggingface_hub
import llama_cpp
import ml_dtypes  # noqa: F401  It gives numpy the bfloat16 that checkpoints are in.
import numpy as np
import safetensors.numpy


def _interleave_halves(weights: np.ndarray, heads: int) -> np.ndarray:
    """llama.cpp rotates neighbouring elements of a head, and transformers its two halves."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _write_floats(repository: str, path: Path) -> None:
    """There is no tokenizer in it, since every engine is given the same ids."""
    config = json.loads(
        Path(huggingface_hub.hf_hub_download(repository, "config.json")).read_text()
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    checkpoint = huggingface_hub.hf_hub_download(repository, "model.safetensors")
    for name, stored in safetensors.numpy.load_file(checkpoint).items():
        weights, layer = stored.astype(np.float32), name.split(".")[-2]
        if layer in heads:
            weights = _interleave_halves(weights, heads[layer])
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def export_q4_0(repository: str, target: Path) -> None:
    """Every matrix is Q4_0, as every one has 4 bits in the ONNX file. By default the output's would
    have 8, which is slower."""
    llama_cpp._logger.set_verbose(False)
    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype, params.pure = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0, True
    with tempfile.TemporaryDirectory(dir=target.parent) as work:
        floats, partial = Path(work, "floats.gguf"), Path(work, target.name)
        _write_floats(repository, floats)
        if llama_cpp.llama_model_quantize(bytes(floats), bytes(partial), ctypes.byref(params)):
            raise RuntimeError(f"llama.cpp could not quantise {repository}")
        partial.replace(target)
