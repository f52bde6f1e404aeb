"""A conversation with a language model: `python -m plait.chat FOLDER`."""

import argparse
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from plait import Error, Generator, Status
from plait._options import PRECISIONS

# A model's text must not drive the terminal.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m plait.chat",
        description="Holds a conversation with a language model. Each line is a message. "
        "/reset starts again, Ctrl-C cuts a reply short, and /exit or Ctrl-D leaves.",
    )
    parser.add_argument("model", help="the folder of an export, or its decoder's file")
    parser.add_argument("--tokenizer", help="the folder of tokenizer.json, if it is elsewhere")
    parser.add_argument("--system", help="a first message that says how to behave")
    parser.add_argument("--device", default="cpu", help="cpu, cuda[:N] or opencl[:N] (cpu)")
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--precision", choices=PRECISIONS, default="float32", help="of the cache")
    parser.add_argument("--max-tokens", type=int, default=512, help="in each reply (512)")
    parser.add_argument("--temperature", type=float, default=0, help="0 takes the likeliest (0)")
    parser.add_argument("--top-k", type=int)
    parser.add_argument("--top-p", type=float)
    parser.add_argument("--repetition-penalty", type=float)
    parser.add_argument("--seed", type=int)
    return parser


def _lines() -> Iterator[str]:
    is_terminal = sys.stdin.isatty()
    if is_terminal:
        with suppress(ImportError):
            import readline  # noqa: F401 - It gives input() a history and line editing.
    with suppress(EOFError, KeyboardInterrupt):
        while (line := input("> " if is_terminal else "").strip()) not in ("/exit", "/quit"):
            if line:
                yield line


def _answer(generator: Generator, messages: list[dict[str, str]], options: dict[str, Any]) -> None:
    """Prints the reply to the last message, and adds it. Without one, that message is dropped."""
    reply = ""
    try:
        for piece in generator.chat(messages, **options):
            reply += piece
            print(_CONTROLS.sub(lambda found: ascii(found[0])[1:-1], piece), end="", flush=True)
    except KeyboardInterrupt:
        pass
    except Error as error:
        if error.status != Status.LIMIT_EXCEEDED:
            raise
        print(f"\nplait: {error}; /reset starts again", end="", file=sys.stderr, flush=True)
    print(flush=True)
    if reply:
        messages.append({"role": "assistant", "content": reply})
    else:
        messages.pop()


def main() -> int:
    options = vars(_parser().parse_args())
    model, system = options.pop("model"), options.pop("system")
    setup = {name: options.pop(name) for name in ("device", "threads", "precision", "tokenizer")}
    opening = [{"role": "system", "content": system}] if system else []
    messages = list(opening)
    try:
        generator = Generator(model, **setup)
        # What is wrong with the tokenizer, the template or the options shows before the prompt.
        trial: dict[str, Any] = options | {"max_tokens": 0}
        list(generator.chat([{"role": "user", "content": ""}], **trial))
        for line in _lines():
            if line == "/reset":
                messages = list(opening)
            else:
                messages.append({"role": "user", "content": line})
                _answer(generator, messages, options)
    except Error as error:
        print(f"plait: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
