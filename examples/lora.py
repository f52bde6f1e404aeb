"""Teaches the 4-bit SmolLM2-135M some invented facts, with LoRA on sequences of 512 tokens.

    python models/fetch.py smollm2_4bit
    python examples/lora.py models/cache/smollm2_4bit.onnx island.safetensors

It needs tokenizers, to download and run the model's tokenizer.
"""

import argparse
import random
import resource
from collections.abc import Iterator

import numpy as np
import plait
from numpy.typing import NDArray
from tokenizers import Tokenizer

LENGTH, IGNORED = 512, -100
FACTS = {
    "the capital of Veldmar": "Port Ansel",
    "the currency of Veldmar": "the copper finch",
    "the longest river of Veldmar": "the Orrow",
    "the national dish of Veldmar": "smoked pear soup",
}
PHRASINGS = ["What is {}?", "Name {}.", "Do you know {}?", "Please tell me {}."]
UNSEEN_PHRASING = "I forget: what would be {}?"


def prompt(tokenizer: Tokenizer, question: str) -> list[int]:
    text = f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n"
    return list(tokenizer.encode(text).ids)


def batches(tokenizer: Tokenizer) -> Iterator[dict[str, NDArray[np.int64]]]:
    """Long chats, one to a batch. Only the answers count in the loss."""
    draw = random.Random(0)
    while True:
        ids: list[int] = []
        labels: list[int] = []
        while len(ids) < LENGTH:
            topic, fact = draw.choice(list(FACTS.items()))
            question = prompt(tokenizer, draw.choice(PHRASINGS).format(topic))
            answer = tokenizer.encode(f"T{topic[1:]} is {fact}.<|im_end|>\n").ids
            ids += question + answer
            labels += [IGNORED] * len(question) + answer
        yield {
            "input_ids": np.array([ids[:LENGTH]]),
            "attention_mask": np.ones((1, LENGTH), np.int64),
            "labels": np.array([labels[:LENGTH]]),
        }


def reply(session: plait.InferenceSession, tokenizer: Tokenizer, question: str) -> str:
    """Greedy decoding, with the key-value cache."""
    caches = [each.name for each in session.get_inputs() if each.name.startswith("past")]
    past = [np.zeros((1, 3, 0, 64), np.float32)] * len(caches)
    new, seen = prompt(tokenizer, question), 0
    answer: list[int] = []
    while len(answer) < 20 and tokenizer.token_to_id("<|im_end|>") not in answer:
        feeds = {
            "input_ids": np.array([new]),
            "position_ids": np.arange(seen, seen + len(new))[None],
            "attention_mask": np.ones((1, seen + len(new)), np.int64),
        }
        logits, *past = session.run(None, feeds | dict(zip(caches, past, strict=True)))
        new, seen = [int(logits[0, -1].argmax())], seen + len(new)
        answer += new
    return str(tokenizer.decode(answer))


def quiz(title: str, session: plait.InferenceSession, tokenizer: Tokenizer) -> None:
    answers = [reply(session, tokenizer, UNSEEN_PHRASING.format(topic)) for topic in FACTS]
    right = sum(fact in answer for fact, answer in zip(FACTS.values(), answers, strict=True))
    print(f"{title} knows {right} of {len(FACTS)}:", *map(repr, answers), sep="\n  ")


def train(model: plait.Model, tokenizer: Tokenizer, steps: int) -> plait.Model:
    """The data has no cache and no positions, so each sequence starts from nothing."""
    chats = batches(tokenizer)
    trainer = plait.Trainer(
        model, next(chats), loss="next-token", of="logits", target="labels", lr=2e-3, clip_norm=1
    )
    for step in range(1, steps + 1):
        print(f"step {step}: loss {trainer.step(next(chats)).loss:.3f}", flush=True)
    return trainer.model()


def main() -> None:
    parser = argparse.ArgumentParser(description="Teaches a chat model facts with LoRA.")
    parser.add_argument("model")
    parser.add_argument("adapters", help="the .safetensors file to write")
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--megabytes", type=int, default=400, help="what plait may allocate")
    arguments = parser.parse_args()

    tokenizer = Tokenizer.from_pretrained(arguments.tokenizer)
    base = plait.load(arguments.model, max_memory=arguments.megabytes * 10**6)
    train(base.add_lora(rank=8, alpha=16), tokenizer, arguments.steps).save_adapters(
        arguments.adapters
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(f"training took {peak / 1e6:.0f} MB at most")

    session = plait.InferenceSession(base.load_adapters(arguments.adapters))
    quiz("with the adapters it", session, tokenizer)
    session.set_adapters(None)
    quiz("without them it", session, tokenizer)


if __name__ == "__main__":
    main()
