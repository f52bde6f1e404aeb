"""Inputs such as the published models meet in use: sentences, speech, print and source code."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from PIL import Image, ImageDraw, ImageFont
from tokenizers import Tokenizer

import catalog
import feeds

SENTENCES = ["The river runs under the old stone bridge.", "Bread needs time."]
PHONEMES = "ðə ɹˈɪvɚ ɹˈʌnz ˌʌndɚ ðɪ ˈoʊld stˈoʊn bɹˈɪdʒ."
"""The first sentence, in the phonetic alphabet that the voices read."""


def _companion(name: str, member: str) -> Path:
    """Another file of the model's repository, where "{}" stands for the model's own file."""
    source = catalog.MODELS[name].download
    assert source is not None
    return Path(hf_hub_download(source.origin, member.format(source.member)))


def _read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def sentences() -> feeds.Arrays:
    tokenizer = Tokenizer.from_file(str(_companion("minilm", "tokenizer.json")))
    tokenizer.enable_padding()
    rows = tokenizer.encode_batch(SENTENCES)
    return {
        "input_ids": np.array([row.ids for row in rows]),
        "attention_mask": np.array([row.attention_mask for row in rows]),
        "token_type_ids": np.array([row.type_ids for row in rows]),
    }


def piper_phonemes() -> feeds.Arrays:
    table = _read_json(_companion("piper", "{}.json"))["phoneme_id_map"]
    # Piper wants a start mark, a blank after each phoneme, and an end mark.
    ids = [table[symbol][0] for symbol in "_".join(f"^{PHONEMES}$")]
    return catalog.MODELS["piper"].make_inputs(phonemes=len(ids)) | {"input": np.array([ids])}


def kokoro_phonemes() -> feeds.Arrays:
    """Real phonemes with an all-zero style, which spares the download of a voice."""
    table = _read_json(_companion("kokoro", "tokenizer.json"))["model"]["vocab"]
    return {
        "input_ids": np.array([[0, *(table[symbol] for symbol in PHONEMES), 0]]),
        "style": np.zeros((1, 256), np.float32),
        "speed": np.ones(1, np.float32),
    }


def speech() -> feeds.Arrays:
    """The piper voice at 16 kHz, cut into a batch of windows. Needs piper in the cache."""
    voice = onnxruntime.InferenceSession(catalog.MODELS["piper"].path())
    wave = voice.run(None, piper_phonemes())[0].ravel()
    wave = np.interp(np.arange(0, wave.size, 22050 / 16000), np.arange(wave.size), wave)
    windows = wave[: wave.size // 576 * 576].reshape(-1, 576).astype(np.float32)
    state = np.zeros((2, len(windows), 128), np.float32)
    return {"input": windows, "state": state, "sr": np.array(16000)}


def source_code() -> feeds.Arrays:
    """The two ends of this file, which is all that Magika reads of one."""
    content = Path(__file__).read_bytes().strip()
    return {"bytes": np.array([list(content[:1024] + content[-1024:])], np.int32)}


def _printed(text: str, width: int, height: int) -> feeds.Arrays:
    page = Image.new("RGB", (width, height), "white")
    ImageDraw.Draw(page).text((6, 6), text, "black", ImageFont.load_default(28), spacing=24)
    pixels = np.asarray(page, np.float32) / 127.5 - 1
    return {"x": np.ascontiguousarray(pixels.transpose(2, 0, 1)[None])}


MAKERS: dict[str, Callable[[], feeds.Arrays]] = {
    "minilm": sentences,
    "minilm_int8": sentences,
    "piper": piper_phonemes,
    "kokoro": kokoro_phonemes,
    "kokoro_int8": kokoro_phonemes,
    "silero_vad": speech,
    "silero_vad_16k": speech,
    "magika": source_code,
    "ocr_detect": lambda: _printed("\n".join(SENTENCES), 576, 128),
    "ocr_recognise": lambda: _printed(SENTENCES[1], 320, 48),
    "ocr_orient": lambda: _printed("Bread needs", 192, 48),
}
