"""The engines of decoders.py. Each generates greedily, and scores a text."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class Job:
    folder: Path
    """What onnxruntime-genai's builder wrote."""
    gguf: Path
    threads: int
    length: int
    """The most tokens that a generation reaches."""


class Engine(Protocol):
    def generate(self, ids: Sequence[int]) -> Iterator[int]:
        """Empties the cache now. The prompt runs when the first token is asked for."""

    def logits(self, ids: Sequence[int]) -> np.ndarray:
        """Those of every position."""


class Plait:
    def __init__(self, job: Job, precision: str = "float32") -> None:
        import plait

        self.job = job
        self.generator = plait.Generator(job.folder, threads=job.threads, precision=precision)

    def generate(self, ids: Sequence[int]) -> Iterator[int]:
        self.generator.reset()
        count = self.job.length - len(ids)
        return self.generator.generate(ids, max_tokens=count, temperature=0, stop_tokens=[])

    def logits(self, ids: Sequence[int]) -> np.ndarray:
        self.generator.reset()
        return self.generator.logits(ids)


class GenAI:
    def __init__(self, job: Job) -> None:
        import onnxruntime_genai

        self.job, self.genai = job, onnxruntime_genai
        config = onnxruntime_genai.Config(str(job.folder))
        options = {"session_options": {"intra_op_num_threads": job.threads}}
        config.overlay(json.dumps({"model": {"decoder": options}}))
        self.model = onnxruntime_genai.Model(config)

    def generate(self, ids: Sequence[int]) -> Iterator[int]:
        params, length = self.genai.GeneratorParams(self.model), self.job.length
        params.set_search_options(do_sample=False, min_length=length, max_length=length)
        generator = self.genai.Generator(self.model, params)

        def tokens() -> Iterator[int]:
            generator.append_tokens(np.array(ids, np.int32))
            while not generator.is_done():
                generator.generate_next_token()
                yield int(generator.get_next_tokens()[0])

        return tokens()

    def logits(self, ids: Sequence[int]) -> np.ndarray:
        import onnxruntime

        folder = self.job.folder
        decoder = json.loads((folder / "genai_config.json").read_text())["model"]["decoder"]
        empty = np.zeros((1, decoder["num_key_value_heads"], 0, decoder["head_size"]), np.float32)
        session = onnxruntime.InferenceSession(folder / "model.onnx")
        feeds: dict[str, np.ndarray] = {each.name: empty for each in session.get_inputs()}
        feeds["input_ids"] = np.array([ids], np.int64)
        feeds["attention_mask"] = np.ones_like(feeds["input_ids"])
        return np.asarray(session.run(["logits"], feeds)[0][0])


class LlamaCpp:
    """Through its C API, with its default cache of float16."""

    def __init__(self, job: Job, flash_attention: bool) -> None:
        import llama_cpp as llama

        self.llama = llama
        llama._logger.set_verbose(False)
        llama.llama_backend_init()
        path = bytes(job.gguf)
        model = llama.llama_model_load_from_file(path, llama.llama_model_default_params())
        if not model:
            raise RuntimeError(f"llama.cpp cannot load {job.gguf}")
        params = llama.llama_context_default_params()
        params.n_ctx = params.n_batch = job.length
        params.n_threads = params.n_threads_batch = job.threads
        params.flash_attn_type = int(flash_attention)
        self.context = llama.llama_init_from_model(model, params)
        self.batch = llama.llama_batch_init(job.length, 0, 1)
        self.vocabulary = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))

    def _decode(self, ids: Sequence[int], start: int, scored: int) -> np.ndarray:
        """The logits of the last `scored` of `ids`, which follow `start` others."""
        batch = self.batch
        batch.n_tokens = len(ids)
        for i, token in enumerate(ids):
            batch.token[i], batch.pos[i], batch.n_seq_id[i] = token, start + i, 1
            batch.seq_id[i][0], batch.logits[i] = 0, i >= len(ids) - scored
        if status := self.llama.llama_decode(self.context, batch):
            raise RuntimeError(f"llama_decode gave {status}")
        logits = self.llama.llama_get_logits(self.context)
        return np.ctypeslib.as_array(logits, (scored, self.vocabulary))

    def _reset(self) -> None:
        self.llama.llama_memory_clear(self.llama.llama_get_memory(self.context), True)

    def generate(self, ids: Sequence[int]) -> Iterator[int]:
        self._reset()

        def tokens() -> Iterator[int]:
            start, fresh = 0, ids
            while True:
                token = int(self._decode(fresh, start, 1).argmax())
                yield token
                start, fresh = start + len(fresh), [token]

        return tokens()

    def logits(self, ids: Sequence[int]) -> np.ndarray:
        self._reset()
        return self._decode(ids, 0, len(ids))
