"""Pretrained language models as Optimum and onnxruntime-genai export them, against transformers."""

import json
import os
import sys

import export_optimum
import fetch
import plait
import pytest
import tiny_decoders
from support.command import BUILD, MODELS, run_program
from support.devices import DEVICE

pytestmark = pytest.mark.models

QUESTION = [{"role": "user", "content": "What is the capital of France?"}]


def exported(name):
    run_program(sys.executable, MODELS / "export_optimum.py", name, timeout=1800)
    return export_optimum.folder_of(name)


def pretrained(name, kind):
    import torch
    import transformers

    repository, _ = export_optimum.MODELS[name]
    model = getattr(transformers, kind).from_pretrained(repository, dtype=torch.float32)
    return model, transformers.AutoProcessor.from_pretrained(repository)


def test_smollm2_chats_as_transformers_does():
    model, tokenizer = pretrained("smollm2", "AutoModelForCausalLM")
    generator, messages = plait.Generator(exported("smollm2"), chunk=16), list(QUESTION)
    for turn in range(2):
        prompt = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        ids = model.generate(**prompt, max_new_tokens=20, do_sample=False)[0].tolist()
        reply = "".join(generator.chat(messages, max_tokens=20))
        assert generator.tokens == ids
        assert reply == tokenizer.decode(ids[prompt.input_ids.shape[1] :], skip_special_tokens=True)
        assert generator.describe()["computed"] == len(ids) - 1, f"turn {turn} read old tokens"
        messages += [{"role": "assistant", "content": reply}]
        messages += [{"role": "user", "content": "And of Italy?"}]


@pytest.mark.parametrize("penalty", [1.0, 1.3])
def test_distilgpt2_continues_as_transformers_does(penalty):
    model, tokenizer = pretrained("distilgpt2", "AutoModelForCausalLM")
    text = "The history of the bicycle begins in"
    prompt = tokenizer(text, return_tensors="pt")
    ids = model.generate(**prompt, max_new_tokens=24, do_sample=False, repetition_penalty=penalty)
    generator = plait.Generator(exported("distilgpt2"), chunk=4)
    rest = "".join(generator.complete(text, max_tokens=24, repetition_penalty=penalty))
    assert text + rest == tokenizer.decode(ids[0], skip_special_tokens=True)
    assert generator.limit == 1024


@pytest.mark.parametrize("file", ["", "decoder_model.onnx"], ids=["merged", "separate"])
def test_t5_translates_as_transformers_does(file):
    model, tokenizer = pretrained("t5_small", "AutoModelForSeq2SeqLM")
    text = "translate English to German: The house is wonderful, and the garden is large."
    ids = model.generate(**tokenizer(text, return_tensors="pt"), max_new_tokens=30, do_sample=False)
    generator = plait.Generator(exported("t5_small") / file)
    translation = "".join(generator.complete(text, max_tokens=30))
    assert generator.tokens == ids[0].tolist()
    assert translation == tokenizer.decode(ids[0], skip_special_tokens=True)


def test_whisper_transcribes_as_transformers_does():
    import real_inputs

    model, processor = pretrained("whisper_tiny", "AutoModelForSpeechSeq2Seq")
    fetch.fetch("piper")
    speech = real_inputs.speech()["input"].ravel()
    features = processor(speech, sampling_rate=16000, return_tensors="pt").input_features
    ids = model.generate(features, max_new_tokens=40, do_sample=False)
    tokens = list(plait.Generator(exported("whisper_tiny")).generate(features.numpy(), 40))
    expected = processor.decode(ids[0], skip_special_tokens=True)
    assert processor.decode(tokens, skip_special_tokens=True) == expected
    assert len(expected.split()) > 3


def test_the_prompt_holds_a_conversation_with_smollm2():
    lines = "What is the capital of France?\nAnd of Italy?\n"
    words = sys.executable, "-m", "plait.chat", exported("smollm2"), "--max-tokens", "12"
    environment = {**os.environ, "PYTHONPATH": BUILD / "python"}
    first, second = run_program(*words, input=lines, env=environment).stdout.splitlines()
    assert "Paris" in first and "Rome" in second


@pytest.mark.parametrize("name", tiny_decoders.DECODERS)
@pytest.mark.parametrize("device", ["cpu", DEVICE])
def test_what_the_builder_writes_continues_as_in_onnxruntime_genai(name, device):
    import torch  # noqa: F401, I001 - onnxruntime_genai would load an older C++ library.
    import onnxruntime_genai as genai

    folder, prompt = fetch.fetch_built(f"{name}-fp32").folder(), list(range(3, 40))
    config = genai.Config(str(folder))
    config.overlay('{"model": {"eos_token_id": 2}}')  # Some have one beyond their vocabulary.
    model = genai.Model(config)
    settings = genai.GeneratorParams(model)
    settings.set_search_options(max_length=len(prompt) + 30, do_sample=False)
    theirs = genai.Generator(model, settings)
    theirs.append_tokens(prompt)
    while not theirs.is_done():
        theirs.generate_next_token()
    expected = theirs.get_sequence(0)[len(prompt) :].tolist()
    generator = plait.Generator(folder, chunk=16, device=device)
    assert expected and list(generator.generate(prompt, len(expected), stop_tokens=[2])) == expected
    assert generator.describe()["copied"] == []


PEAK = """
import json, sys, plait
def kilobytes(key):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(key))
before = kilobytes("VmRSS")
generator = plait.Generator(sys.argv[1])
list(generator.generate(range(4096), 16, stop_tokens=[]))
print(json.dumps([1024 * (kilobytes("VmHWM") - before), generator.describe()]))
"""


def test_a_long_prompt_takes_little_more_than_the_weights_and_the_cache():
    folder = fetch.fetch_built("smollm2-int4").folder()
    environment = {**os.environ, "PYTHONPATH": BUILD / "python"}
    peak, facts = json.loads(
        run_program(sys.executable, "-c", PEAK, folder, env=environment).stdout
    )
    weights, cache = (folder / "model.onnx.data").stat().st_size, 30 * 2 * 3 * 64 * 4 * (4096 + 16)
    assert facts["cache_bytes"] == cache and facts["copied"] == []
    assert peak < weights + cache + 100e6, f"{(peak - weights - cache) / 1e6:.0f} MB more"
