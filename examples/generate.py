"""Greedy text generation with a pretrained decoder and its key-value cache.

python models/fetch.py smollm2 smollm2_4bit
python examples/generate.py models/cache/smollm2.dynamo.onnx "Why is the sky blue?"
python examples/generate.py models/cache/smollm2_4bit.onnx "Why is the sky blue?"
"""

import argparse
import sys
import time
from collections.abc import Iterator

import numpy as np
import plait
from transformers import AutoTokenizer


def generate(session: plait.InferenceSession, prompt: list[int]) -> Iterator[int]:
    """The most likely next token, over and over."""
    caches = [each for each in session.get_inputs() if each.name.startswith("past_key_values")]
    feeds = {}
    for cache in caches:
        _, heads, _, size = cache.shape
        feeds[cache.name] = np.zeros((1, int(heads or 0), 0, int(size or 0)), np.float32)
    new, seen = prompt, 0
    while True:
        tokens = {
            "input_ids": np.array([new]),
            "position_ids": np.arange(seen, seen + len(new))[None],
            "attention_mask": np.ones((1, seen + len(new)), np.int64),
        }
        logits, *presents = session.run(None, feeds | tokens)
        feeds = {cache.name: present for cache, present in zip(caches, presents, strict=True)}
        new, seen = [int(logits[0, -1].argmax())], seen + len(new)
        yield new[0]


def main() -> None:
    parser = argparse.ArgumentParser(description="Answers a question with a chat model.")
    parser.add_argument("model")
    parser.add_argument("question")
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tokens", type=int, default=60, help="the most to generate")
    arguments = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(arguments.tokenizer)
    chat = [{"role": "user", "content": arguments.question}]
    text = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
    tokens = generate(plait.InferenceSession(arguments.model), tokenizer.encode(text))
    answer: list[int] = []
    start = time.perf_counter()
    while len(answer) < arguments.tokens and tokenizer.eos_token_id not in answer:
        answer.append(next(tokens))
    print(tokenizer.decode(answer, skip_special_tokens=True))
    print(f"{len(answer) / (time.perf_counter() - start):.1f} tokens a second", file=sys.stderr)


if __name__ == "__main__":
    main()
