"""Generating tokens and text with a language model."""

from __future__ import annotations

import json
import operator
import os
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plait import _core
from plait._errors import Error, Status
from plait._model import Model, Source, load
from plait._options import precision_number
from plait._text import Message, Text
from plait._thread_pool import ThreadPool, pool_handle
from plait._warnings import warn

Ids: TypeAlias = Iterable[int] | NDArray[Any]
EncoderInput: TypeAlias = ArrayLike | Mapping[str, ArrayLike]

# The files that the library looks for in a folder.
_USUAL_NAMES = {"model", "decoder_model", "decoder_model_merged", "decoder_with_past_model"}


def _as_array(ids: Ids) -> NDArray[Any]:
    if isinstance(ids, str | bytes):
        raise Error("token ids are numbers; text goes to chat() or complete()")
    return np.asarray(ids if hasattr(ids, "__array__") else list(ids))


def _pack(ids: Ids) -> bytes:
    """One sequence of ids, which may be a batch of one, as the extension takes it."""
    array = _as_array(ids)
    if array.size and array.dtype.kind not in "iu":
        raise Error(f"token ids must be integers, not {array.dtype}", status=Status.INVALID_DATA)
    if array.ndim not in (1, 2) or (array.ndim == 2 and len(array) != 1):
        problem = f"a generator takes one sequence of ids, not an array of shape {array.shape}"
        raise Error(problem, status=Status.INVALID_DATA)
    return array.astype(np.int64).tobytes()


def _unpack(packed: bytes) -> list[int]:
    return memoryview(packed).cast("q").tolist()


def _decoder_at(path: Path) -> Path:
    """A folder's only ONNX file is its decoder, whatever its name."""
    files = list(path.glob("*.onnx")) if path.is_dir() else []
    return files[0] if len(files) == 1 and files[0].stem not in _USUAL_NAMES else path


class Generator:
    """A language model, with one sequence of tokens and its cache.

    `model` is a decoder's ONNX file, the folder of an export, or a `Model`. `threads` is 0 for one
    on each usable core. A `precision` of "float16" or "bfloat16" keeps the cache in that type. At
    most `chunk` tokens of a prompt run at once. `max_length` lowers the model's limit, and sets the
    cache's memory aside at once. `tokenizer` is the folder that has tokenizer.json, if that is not
    with the model. With a `device`, such as "cuda" or "opencl:1", the cache stays there.
    """

    def __init__(
        self,
        model: Source,
        threads: int = 0,
        *,
        precision: str = "float32",
        chunk: int = 512,
        max_length: int | None = None,
        tokenizer: str | os.PathLike[str] | None = None,
        thread_pool: ThreadPool | None = None,
        device: str = "cpu",
    ) -> None:
        if chunk < 1 or (max_length is not None and max_length < 1):
            raise Error(f"{'chunk' if chunk < 1 else 'max_length'} must be at least 1")
        source: bytes | _core.ModelHandle
        if isinstance(model, str | os.PathLike):
            home: str | None = os.path.abspath(model)
            source = os.fsencode(_decoder_at(Path(model)))
        else:
            loaded = model if isinstance(model, Model) else load(model)
            home, source = loaded._file.path if loaded._file else None, loaded._handle
        compiling = threads, precision_number(precision), pool_handle(thread_pool), device
        self._handle = _core.generator(source, *compiling, chunk, max_length or 0)
        self._home = os.path.abspath(tokenizer) if tokenizer is not None else home
        self._lock = threading.Lock()
        self._turn = self._generated = 0
        vocabulary, limit, stop_tokens = _core.generator_facts(self._handle)
        #: The number of logits at each position.
        self.vocabulary: int = vocabulary
        #: The most positions that the model can read, or None if it is not known to have a limit.
        self.limit: int | None = limit or None
        #: The tokens that end a text, in the model's configuration.
        self.stop_tokens: tuple[int, ...] = tuple(_unpack(stop_tokens))

    @contextmanager
    def _alone(self) -> Iterator[_core.GeneratorHandle]:
        if not self._lock.acquire(blocking=False):
            raise Error("the generator is in use by another thread")
        try:
            yield self._handle
        finally:
            self._lock.release()

    def generate(
        self,
        ids: Ids = (),
        max_tokens: int | None = None,
        temperature: float = 0,
        stop_tokens: Ids | None = None,
        *,
        top_k: int | None = None,
        top_p: float | None = None,
        repetition_penalty: float | None = None,
        seed: int | None = None,
        replace: bool = False,
        source: EncoderInput | None = None,
    ) -> Iterator[int]:
        """Adds `ids` to the sequence, and yields the tokens that follow, each when it is asked for.

        It ends after `max_tokens`, or after yielding one of `stop_tokens`, which are by default the
        configuration's. A temperature of 0 takes the likeliest token. With `replace`, the ids are
        the whole sequence, and the cache is kept as far as it agrees with them.

        An encoder reads `source`, and then `ids` are the decoder's first tokens. Without a `source`
        it reads `ids`, which may also be an array of features.
        """
        if max_tokens is not None and max_tokens < 0:
            raise Error("max_tokens cannot be negative")
        if repetition_penalty == 0:
            raise Error("repetition_penalty must be finite and above 0, not 0")
        array = _as_array(ids)
        if source is None and array.ndim > 1 and array.size and array.dtype.kind == "f":
            array, source = np.array([], np.int64), array
        if isinstance(source, Mapping):
            source = {name: np.asarray(value) for name, value in source.items()}
        elif source is not None:
            source = np.asarray(source)
        # The library's 0 means "none" for both: here it is no token, and only the likeliest one.
        most = 0 if max_tokens is None else max(operator.index(max_tokens), 1)
        nucleus = 0 if top_p is None else top_p or sys.float_info.min
        seed = None if seed is None else operator.index(seed)
        sampling = temperature, top_k or 0, nucleus, repetition_penalty or 0, seed
        stop = None if stop_tokens is None else _pack(stop_tokens)
        request = _pack(array), most, *sampling, stop, replace, source
        return self._run(request, yields=max_tokens != 0)

    def _run(self, request: tuple[Any, ...], yields: bool) -> Iterator[int]:
        with self._alone() as handle:
            turn = self._turn = self._turn + 1
            _core.generator_start(handle, *request)
        while yields:
            with self._alone() as handle:
                if turn != self._turn:
                    raise Error("the sequence has changed since this generation began")
                token = _core.generator_next(handle)
            if token is None:
                return
            self._generated += 1
            if self._generated == 2:  # The first step on top of a cache shows how that grows.
                self._warn_of_copies()
            yield token

    def _warn_of_copies(self) -> None:
        if copied := self.describe()["copied"]:
            others = f" and {len(copied) - 1} others" if len(copied) > 1 else ""
            problem = f"each step copies the cache {copied[0]!r}{others}"
            reason = "the model does not make it by adding positions to that input"
            warn(f"{problem}, since {reason}", RuntimeWarning)

    def logits(self, ids: Ids) -> NDArray[np.float32]:
        """Adds `ids` to the sequence, and gives for each a row of logits for the token after it."""
        packed = _pack(ids)
        rows = np.empty((len(packed) // 8, self.vocabulary), np.float32)
        with self._alone() as handle:
            self._turn += 1
            _core.generator_logits(handle, packed, rows)
        return rows

    def reset(self) -> None:
        """Forgets the sequence and its cache."""
        with self._alone() as handle:
            self._turn += 1
            _core.generator_reset(handle)

    @property
    def tokens(self) -> list[int]:
        """The sequence so far: what was given, and what was generated."""
        with self._alone() as handle:
            return _unpack(_core.generator_tokens(handle))

    def describe(self) -> dict[str, Any]:
        """The role that each input was found to have, and the state of the cache."""
        with self._alone() as handle:
            return dict(json.loads(_core.generator_describe(handle)))

    @cached_property
    def _text(self) -> Text:
        if self._home is None:
            raise Error("the model has no folder, so text needs Generator(..., tokenizer=FOLDER)")
        return Text(Path(self._home))

    def _reply(self, ids: list[int], options: dict[str, Any]) -> Iterator[str]:
        stop = options.pop("stop_tokens", None)
        stop = {*self.stop_tokens, *self._text.end_tokens} if stop is None else {*stop}
        tokens = self.generate(ids, stop_tokens=stop, replace=True, **options)
        context = [] if self.describe()["has_encoder"] else ids
        return self._text.pieces((token for token in tokens if token not in stop), context)

    def chat(
        self,
        messages: Sequence[Message],
        *,
        template_variables: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Iterator[str]:
        """Yields the reply to a whole conversation, in pieces that never split a character.

        Each message has a "role" and a "content". What the conversation shares with the last one is
        not computed again. The options are those of `generate`.
        """
        return self._reply(self._text.encode_chat(messages, template_variables or {}), options)

    def complete(self, text: str, **options: Any) -> Iterator[str]:
        """Like `chat`, for the text that follows `text`, or that an encoder-decoder makes of it."""
        return self._reply(self._text.encode(text), options)
