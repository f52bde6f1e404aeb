"""Between text and token ids, by the tokenizer and the chat template that come with a model."""

import importlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

from plait._errors import Error, Status

Message: TypeAlias = Mapping[str, Any]

# A token's text can depend on those before it, as a word's leading space does.
_CONTEXT_TOKENS = 4
_INCOMPLETE = "\N{REPLACEMENT CHARACTER}"


def _require(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        problem = f"text needs the package {module.split('.')[0]}: pip install 'plait[text]'"
        raise Error(problem, status=Status.UNSUPPORTED) from error


def _find_folder(place: Path) -> Path:
    """Hubs keep the tokenizer above the folder that has the ONNX files."""
    folder = place if place.is_dir() else place.parent
    for candidate in [folder, *([folder.parent] if folder.name == "onnx" else [])]:
        if (candidate / "tokenizer.json").is_file():
            return candidate
    raise Error(f"{folder} has no tokenizer.json", status=Status.IO_ERROR)


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}
    except (ValueError, TypeError) as error:
        raise Error(f"{path}: {error}", status=Status.INVALID_DATA) from error


def _refuse(message: str) -> NoReturn:
    raise Error(f"the chat template refuses the messages: {message}", status=Status.INVALID_DATA)


def _to_json(value: Any, ensure_ascii: bool = False, **layout: Any) -> str:
    """Jinja's own filter escapes HTML, which the models were not trained on."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **layout)


def _sandbox() -> Any:
    """The environment that transformers gives templates. They come from strangers."""

    class GenerationBlock(_require("jinja2.ext").Extension):  # type: ignore[misc]
        """Marks what the assistant said, for training. Its contents are simply shown."""

        tags = frozenset({"generation"})

        def parse(self, parser: Any) -> Any:
            next(parser.stream)
            return parser.parse_statements(["name:endgeneration"], drop_needle=True)

    sandbox = _require("jinja2.sandbox").ImmutableSandboxedEnvironment(
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.loopcontrols", GenerationBlock],
    )
    sandbox.filters["tojson"] = _to_json
    sandbox.globals["raise_exception"] = _refuse
    sandbox.globals["strftime_now"] = lambda form: datetime.now().strftime(form)
    return sandbox


class Text:
    """The tokenizer and the chat template in a model's folder."""

    def __init__(self, place: Path) -> None:
        self._folder = _find_folder(place)
        path, tokenizers = self._folder / "tokenizer.json", _require("tokenizers")
        try:
            self._tokenizer = tokenizers.Tokenizer.from_file(str(path))
        except Exception as error:  # The package has no class of its own.
            raise Error(f"{path}: {error}", status=Status.INVALID_DATA) from error
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._config = _read_json(self._folder / "special_tokens_map.json")
        self._config |= _read_json(self._folder / "tokenizer_config.json")
        self._special = {
            key: value.get("content") if isinstance(value, dict) else value
            for key, value in self._config.items()
            if key.endswith("_token") and isinstance(value, str | dict)
        }
        end = self._tokenizer.token_to_id(self._special.get("eos_token") or "")
        #: The token that ends a text, if the tokenizer has one.
        self.end_tokens: list[int] = [] if end is None else [end]

    def _template_source(self) -> str:
        path = self._folder / "chat_template.jinja"
        if path.is_file():
            return path.read_text(encoding="utf-8")
        config = self._config | _read_json(self._folder / "chat_template.json")
        source = config.get("chat_template")
        if isinstance(source, list):
            source = {each["name"]: each["template"] for each in source}.get("default")
        if not isinstance(source, str):
            problem = f"{self._folder} has no chat template; complete() continues plain text"
            raise Error(problem, status=Status.UNSUPPORTED)
        return source

    @cached_property
    def _template(self) -> Any:
        return _sandbox().from_string(self._template_source())

    def encode(self, text: str, add_special_tokens: bool = True) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=add_special_tokens).ids)

    def encode_chat(self, messages: Sequence[Message], variables: Mapping[str, Any]) -> list[int]:
        """The ids of a conversation, up to where the assistant's reply begins."""
        if isinstance(messages, str) or not all(isinstance(m, Mapping) for m in messages):
            raise Error('messages come in a list, such as [{"role": "user", "content": "Hi"}]')
        usual = {"add_generation_prompt": True, "tools": None, "documents": None}
        try:
            text = self._template.render({**self._special, **usual, **variables}, messages=messages)
        except (_require("jinja2").TemplateError, TypeError, OverflowError) as error:
            raise Error(f"the chat template failed: {error}", status=Status.INVALID_DATA) from error
        return self.encode(text, add_special_tokens=False)

    def pieces(self, tokens: Iterable[int], context: Sequence[int]) -> Iterator[str]:
        """The text that `tokens` add to `context`. Bytes wait until their character is whole."""
        decode = self._tokenizer.decode
        window = list(context[-_CONTEXT_TOKENS:])
        shown, shown_count = decode(window), len(window)
        for token in tokens:
            window.append(token)
            text = decode(window)
            if len(text) > len(shown) and not text.endswith(_INCOMPLETE):
                yield text[len(shown) :]
                window = window[shown_count:]
                shown, shown_count = decode(window), len(window)
        # A character that the last token left unfinished is dropped.
        if rest := decode(window)[len(shown) :].rstrip(_INCOMPLETE):
            yield rest
