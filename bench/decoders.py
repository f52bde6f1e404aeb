"""Times the 4-bit SmolLM2-135M, in tokens a second: a prompt, and the steps after it. Beside plait
run onnxruntime-genai on the same file, and llama.cpp on the same checkpoint at Q4_0, with and
without flash attention. It also gives each one's perplexity on a text.

plait runs with a cache of float32, as onnxruntime-genai does, and of float16, as llama.cpp does.
The ratios are those two speeds over the better of the others, so above 1 plait is ahead.
"""

import argparse
import contextlib
import functools
import importlib.metadata
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers

import generators
import machine
from contest import PAUSE_SECONDS, TURNS, Clock
from generators import Engine, Job
from report import Report

sys.path.append(str(Path(__file__).resolve().parents[1] / "models"))
import catalog  # noqa: E402
import fetch  # noqa: E402

MODEL = "smollm2-int4"
# For each column, the settings of which the best counts.
ENGINES: dict[str, list[Callable[[Job], Engine]]] = {
    "plait": [generators.Plait],
    "plait-float16": [functools.partial(generators.Plait, precision="float16")],
    "onnxruntime-genai": [generators.GenAI],
    "llama.cpp": [
        functools.partial(generators.LlamaCpp, flash_attention=on) for on in (True, False)
    ],
}
OURS = ["plait", "plait-float16"]
PACKAGES = ["onnxruntime-genai", "llama-cpp-python"]
STEPS_IN_TURN = 16
# A prompt is repeated, in turns, until it has had about this many tokens.
PROMPT_TOKENS = 2048
WARM_UP_TOKENS, SCORED_TOKENS = 32, 1024
PERPLEXITY_MARGIN = 1.01


class Runner:
    """What an engine's process does on request."""

    def __init__(self, engine: Engine, clock: Clock) -> None:
        self.engine, self.clock = engine, clock
        self.tokens: Iterator[int] = iter(())

    def _time_token(self) -> float:
        start = self.clock()
        next(self.tokens)
        return self.clock() - start

    def prompt(self, ids: Sequence[int]) -> list[float]:
        self.tokens = iter(self.engine.generate(ids))
        return [self._time_token() / len(ids)]

    def steps(self, count: int) -> list[float]:
        return [self._time_token() for _ in range(count)]

    def perplexity(self, ids: Sequence[int]) -> list[float]:
        losses = [
            np.log(np.exp(row - row.max()).sum(dtype=np.float64)) + row.max() - row[target]
            for row, target in zip(self.engine.logits(ids[:-1]), ids[1:], strict=True)
        ]
        return [float(np.exp(np.mean(losses)))]


def _serve(make: Callable[[Job], Engine], job: Job, clock: Clock, pipe: Connection) -> None:
    runner = Runner(make(job), clock)
    while request := pipe.recv():
        pipe.send(getattr(runner, request[0])(request[1]))


@contextlib.contextmanager
def started(job: Job, options: argparse.Namespace) -> Iterator[dict[str, list[Connection]]]:
    """A process for each setting of each engine."""
    context = multiprocessing.get_context("spawn")
    clock = time.process_time if options.processor_time else time.perf_counter
    pipes: dict[str, list[Connection]] = {name: [] for name in options.engines}
    with contextlib.ExitStack() as stack:
        for name in options.engines:
            for make in ENGINES[name]:
                pipe, their_end = context.Pipe()
                process = context.Process(target=_serve, args=(make, job, clock, their_end))
                process.start()
                stack.callback(process.join)
                stack.callback(process.terminate)
                their_end.close()
                pipes[name].append(pipe)
        yield pipes


def in_turns(pipes: Mapping[str, list[Connection]], turns: int, *request: Any) -> dict[str, float]:
    """For each engine, the least over its settings of the median reply."""
    replies: dict[Connection, list[float]] = {pipe: [] for own in pipes.values() for pipe in own}
    for _ in range(turns):
        for pipe, figures in replies.items():
            time.sleep(PAUSE_SECONDS)
            pipe.send(request)
            figures += pipe.recv()
    return {name: min(statistics.median(replies[p]) for p in own) for name, own in pipes.items()}


def add_speeds(report: Report, title: str, threads: int, seconds: Mapping[str, float]) -> None:
    others = [figure for name, figure in seconds.items() if name not in OURS]
    ratios = [f"{min(others) / seconds[name]:.2f}" for name in OURS if others and name in seconds]
    speeds = [f"{1 / figure:,.0f}" for figure in seconds.values()]
    report.row([title, str(threads), *speeds, ", ".join(ratios)])


def time_prompt(report: Report, job: Job, ids: list[int], options: argparse.Namespace) -> None:
    with started(job, options) as pipes:
        in_turns(pipes, 1, "prompt", ids[:WARM_UP_TOKENS])
        in_turns(pipes, 1, "steps", 2)
        prompt = in_turns(pipes, min(max(PROMPT_TOKENS // len(ids), 1), TURNS), "prompt", ids)
        steps = in_turns(pipes, TURNS, "steps", STEPS_IN_TURN)
    add_speeds(report, f"A prompt of {len(ids):,}", job.threads, prompt)
    add_speeds(report, f"Steps after {len(ids):,}", job.threads, steps)


def score(report: Report, job: Job, ids: list[int], options: argparse.Namespace) -> bool:
    """Whether plait is as good as ONNX Runtime, within the margin."""
    with started(job, options) as pipes:
        scores = in_turns({name: own[:1] for name, own in pipes.items()}, 1, "perplexity", ids)
    report.row(["Perplexity", "", *(f"{figure:.3f}" for figure in scores.values()), ""])
    limit = scores.get("onnxruntime-genai", np.inf) * PERPLEXITY_MARGIN
    return all(scores.get(name, 0) <= limit for name in OURS)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, nargs="*", default=[512, 4096], help="in a prompt")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    parser.add_argument("--no-perplexity", action="store_true")
    parser.add_argument(
        "--text", type=Path, default="/usr/share/common-licenses/GPL-3", help="(%(default)s)"
    )
    parser.add_argument(
        "--processor-time", action="store_true", help="for one thread on a busy machine"
    )
    parser.add_argument("--update", type=Path, metavar="PAGE", help="put the table in this page")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    folder = fetch.fetch_built(MODEL).folder()
    gguf = folder.with_name("smollm2-q4_0.gguf")
    if "llama.cpp" in options.engines and not gguf.exists():
        import gguf_export

        gguf_export.export_q4_0(catalog.BUILT[MODEL].source, gguf)
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    ids = tokenizer.encode(options.text.read_text()).ids
    if len(ids) < (needed := max([SCORED_TOKENS, *options.tokens])):
        raise SystemExit(f"{options.text} has {len(ids)} tokens, and {needed} are needed")

    report = Report()
    versions = [f"{name} {importlib.metadata.version(name)}" for name in PACKAGES]
    report.add(f"{machine.cpu_name()}, {', '.join(versions)}.")
    report.add()
    report.header("Tokens a second", "Threads", *options.engines, "Ratios")
    for count in options.tokens:
        for threads in options.threads:
            job = Job(folder, gguf, threads, count + TURNS * STEPS_IN_TURN + 2)
            time_prompt(report, job, ids[:count], options)
    job = Job(folder, gguf, max(options.threads), SCORED_TOKENS)
    is_good = options.no_perplexity or score(report, job, ids[:SCORED_TOKENS], options)
    if options.update:
        report.write_into(options.update, "decoders")
    if not is_good:
        print("plait's perplexity is more than 1% above ONNX Runtime's", file=sys.stderr)
    return 0 if is_good else 1


if __name__ == "__main__":
    sys.exit(main())
