"""Runs onnxruntime-genai's model builder, on published checkpoints and on tiny random ones.

A result is a folder with model.onnx, its weights, genai_config.json and a tokenizer.
"""

import contextlib
import io
import json
import runpy
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

import safetensors.torch
import tokenizers
import torch  # Ahead of onnxruntime_genai, which would load an older C++ library than it needs.
import transformers

import tiny_decoders


def build(source: str | Path, precision: str, target: Path, options: Sequence[str] = ()) -> None:
    """Builds for the CPU from a checkpoint's folder, or from its name on Hugging Face."""
    with tempfile.TemporaryDirectory(dir=target.parent) as work:
        partial = Path(work, "model")
        arguments = ["builder", "-i" if isinstance(source, Path) else "-m", str(source)]
        arguments += ["-p", precision, "-e", "cpu", "-o", str(partial), "-c", f"{work}/cache"]
        arguments += ["--extra_options", "hf_token=false", *options]
        with mock.patch.object(sys, "argv", arguments), contextlib.redirect_stdout(io.StringIO()):
            runpy.run_module("onnxruntime_genai.models.builder", run_name="__main__")
        partial.replace(target)


def _save_tokenizer(folder: Path) -> None:
    """One token for each byte, so that any text has ids."""
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    bytewise = tokenizers.Tokenizer(
        tokenizers.models.BPE({letter: i for i, letter in enumerate(alphabet)}, [])
    )
    bytewise.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    bytewise.decoder = tokenizers.decoders.ByteLevel()
    transformers.PreTrainedTokenizerFast(tokenizer_object=bytewise).save_pretrained(folder)


def _add_mxfp4_experts(path: Path) -> None:
    """The builder quantises gpt-oss's experts only from the MXFP4 form that it is published in."""
    tensors = safetensors.torch.load(path.read_bytes())
    for name in [name for name in tensors if name.endswith(("gate_up_proj", "down_proj"))]:
        experts, inputs, outputs = tensors[name].shape
        blocks = (experts, outputs, inputs // 32)
        tensors[f"{name}_blocks"] = torch.randint(256, (*blocks, 16), dtype=torch.uint8)
        tensors[f"{name}_scales"] = torch.randint(121, 124, blocks, dtype=torch.uint8)
    safetensors.torch.save_file(tensors, path, {"format": "pt"})


def _save_checkpoint(decoder: tiny_decoders.Decoder, folder: Path) -> None:
    torch.manual_seed(0)
    kind = getattr(transformers, decoder.architecture)
    module = kind(kind.config_class(**decoder.config))
    with torch.no_grad():
        # Biases start at 0 and norms' scales at 1, where a mistake in them would not show.
        for weights in module.parameters():
            weights += 0.1 * torch.randn_like(weights)
    module.save_pretrained(folder)
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | decoder.saved))
    if decoder.architecture == "GptOssForCausalLM":
        _add_mxfp4_experts(folder / "model.safetensors")
    _save_tokenizer(folder)


def build_tiny(name: str, precision: str, target: Path) -> None:
    """Builds one of `tiny_decoders.DECODERS`."""
    decoder = tiny_decoders.DECODERS[name]
    # The builder reads an attribute that transformers 5 no longer keeps.
    gemma3 = mock.patch.object(
        transformers.Gemma3TextConfig, "rope_local_base_freq", 1e4, create=True
    )
    with tempfile.TemporaryDirectory() as folder, gemma3:
        _save_checkpoint(decoder, Path(folder))
        build(Path(folder), precision, target, decoder.options)
