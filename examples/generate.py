"""Answers a question with a chat model. It needs `pip install 'plait[text]'`.

python models/fetch.py smollm2-int4
python examples/generate.py models/cache/smollm2-int4 "Why is the sky blue?"
"""

import argparse
from pathlib import Path

import plait


def find_tokenizer(model: Path, given: str | None) -> str | None:
    """The folder of the tokenizer, unless that is with the model. A bare file gets SmolLM2's."""
    if given is None and (model.is_dir() or model.with_name("tokenizer.json").exists()):
        return None
    if given and Path(given).is_dir():
        return given
    from huggingface_hub import snapshot_download

    repository = given or "HuggingFaceTB/SmolLM2-135M-Instruct"
    return str(snapshot_download(repository, allow_patterns=["tokenizer*", "chat_template*"]))


def main() -> None:
    parser = argparse.ArgumentParser(description="Answers a question with a chat model.")
    parser.add_argument("model", type=Path, help="the folder of an export, or its decoder's file")
    parser.add_argument("question")
    parser.add_argument("--tokenizer", help="its folder or its repository, if it is elsewhere")
    parser.add_argument("--tokens", type=int, default=60, help="the most to generate")
    arguments = parser.parse_args()

    tokenizer = find_tokenizer(arguments.model, arguments.tokenizer)
    generator = plait.Generator(arguments.model, tokenizer=tokenizer)
    messages = [{"role": "user", "content": arguments.question}]
    for piece in generator.chat(messages, max_tokens=arguments.tokens):
        print(piece, end="", flush=True)
    print()


if __name__ == "__main__":
    main()
