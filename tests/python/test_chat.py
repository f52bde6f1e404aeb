"""Text and conversations, with a tokenizer of bytes and a model that knows one reply."""

import json
import os
import sys
from itertools import pairwise

import numpy as np
import onnx
import plait
import pytest
from support import language_models as lm
from support.command import BUILD, ROOT, run_program
from support.devices import DEVICE
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

# No byte occurs twice, so each tells the next.
REPLY = "Hé, 世🙂\x1b!"
TEMPLATE = """{% for message in messages %}
{% if message.role == 'tool' %}{{ raise_exception('no tools') }}{% endif %}
{{ bos_token }}{{ message.role }}:{% generation %}{{ message.content }}{% endgeneration %}
{{ eos_token }}
{%- endfor %}
{% if add_generation_prompt %}{{ bos_token }}{{ speaker | default('bot') }}:{% endif %}"""
HELLO = [{"role": "user", "content": "Hi"}]


def configure(folder, **settings):
    settings |= {"bos_token": {"content": "<s>"}, "eos_token": "</s>"}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


@pytest.fixture
def tokenizer():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: i for i, letter in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<s>", "</s>"])
    return tokenizer


@pytest.fixture
def folder(tokenizer, tmp_path):
    table = np.zeros((258, 258))
    for token, following in pairwise(tokenizer.encode(f":{REPLY}</s>").ids):
        table[token, following] = 1
    onnx.save(lm.bigram(table), tmp_path / "model.onnx")
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    configure(tmp_path, chat_template=TEMPLATE)
    return tmp_path


def test_pieces_are_whole_characters(folder):
    generator = plait.Generator(folder)
    assert list(generator.chat(HELLO)) == list(REPLY)
    assert "".join(generator.chat(HELLO, max_tokens=7)) == "Hé, "
    assert "".join(generator.complete("世")) == "🙂\x1b!"


def test_each_chat_is_the_whole_conversation(folder, tokenizer):
    generator = plait.Generator(folder / "model.onnx")
    messages = [*HELLO, {"role": "bot", "content": "".join(generator.chat(HELLO))}, *HELLO]
    list(generator.chat(messages, max_tokens=1, template_variables={"speaker": "me"}))
    expected = f"<s>user:Hi</s><s>bot:{REPLY}</s><s>user:Hi</s><s>me:H"
    assert tokenizer.decode(generator.tokens, skip_special_tokens=False) == expected


def test_a_word_keeps_the_space_that_the_tokenizer_drops_at_the_start(tmp_path):
    tokenizer = Tokenizer(models.WordLevel({"▁one": 0, "▁two": 1, "s": 2}))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    generator = plait.Generator(lm.bigram(np.roll(np.eye(3), 1, 1)), tokenizer=tmp_path)
    assert list(generator.complete("one", max_tokens=4)) == [" two", "s", " one", " two"]


def test_a_template_may_be_in_a_file_or_in_a_list(folder, tokenizer):
    def prompt():
        generator = plait.Generator(folder)
        list(generator.chat([{"role": "user", "content": "<é>"}], max_tokens=0))
        return tokenizer.decode(generator.tokens)

    configure(folder, chat_template=[{"name": "default", "template": "listed"}])
    assert prompt() == "listed"
    (folder / "chat_template.jinja").write_text("{{ messages[0].content | tojson }}")
    assert prompt() == '"<é>"'


@pytest.mark.parametrize(
    ("template", "messages", "words"),
    [
        (TEMPLATE, [{"role": "tool"}], "refuses the messages: no tools"),
        (TEMPLATE, "Hi", "messages come in a list"),
        (None, HELLO, "no chat template"),
        ("{% for %}", HELLO, "the chat template failed"),
        ("{{ messages.clear() }}", HELLO, "unsafe"),
        ("{{ messages.__class__.__name__ }}", HELLO, "unsafe"),
    ],
)
def test_a_bad_template_or_message_is_refused(folder, template, messages, words):
    configure(folder, chat_template=template)
    with pytest.raises(plait.Error, match=words):
        plait.Generator(folder).chat(messages)


def test_what_text_lacks_is_named(folder, monkeypatch):
    with pytest.raises(plait.Error, match="tokenizer=FOLDER"):
        plait.Generator(lm.decoder()).chat(HELLO)
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(plait.Error, match=r"pip install 'plait\[text\]'"):
        plait.Generator(folder).chat(HELLO)
    (folder / "tokenizer.json").unlink()
    with pytest.raises(plait.Error, match=r"has no tokenizer\.json"):
        plait.Generator(folder).chat(HELLO)


def python(*words, **options):
    path = os.pathsep.join([str(BUILD / "python"), os.environ.get("PYTHONPATH", "")])
    return run_program(sys.executable, *words, env={**os.environ, "PYTHONPATH": path}, **options)


def test_the_prompt_holds_a_conversation_up_to_the_limit(folder):
    (folder / "config.json").write_text('{"max_position_embeddings": 62}')
    result = python("-m", "plait.chat", folder, input="a\n\nb\nc\n/reset\nd\n/exit\ne\n")
    shown = REPLY.replace("\x1b", "\\x1b")
    assert result.stdout.splitlines() == [shown, shown, "", shown]
    assert "the model's limit is 62" in result.stderr and "Traceback" not in result.stderr


def test_the_prompt_refuses_a_bad_option_at_once(folder):
    result = python("-m", "plait.chat", folder, "--top-p", "2", input="", status=1)
    assert result.stderr == "plait: top_p must be from 0 to 1, not 2\n"


def test_the_prompt_takes_a_device(folder):
    result = python("-m", "plait.chat", folder, "--device", DEVICE, input="a\n")
    assert result.stdout == REPLY.replace("\x1b", "\\x1b") + "\n"
    result = python("-m", "plait.chat", folder, "--device", "opencl:99", input="", status=1)
    assert "99" in result.stderr and "Traceback" not in result.stderr


def test_the_example_answers(folder):
    assert python(ROOT / "examples" / "generate.py", folder, "Why?").stdout == REPLY + "\n"
