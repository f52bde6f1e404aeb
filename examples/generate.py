"""Answers a question with a chat model. It needs `pip install 'plait[text]'`.

python models/fetch.py smollm2-int4
python examples/generate.py models/cache/smollm2-int4 "Why is the sky blue?"
"""

import argparse

import plait


def main() -> None:
    parser = argparse.ArgumentParser(description="Answers a question with a chat model.")
    parser.add_argument("model", help="the folder of an export, or its decoder's file")
    parser.add_argument("question")
    parser.add_argument("--tokenizer", help="the folder of tokenizer.json, if it is elsewhere")
    parser.add_argument("--tokens", type=int, default=60, help="the most to generate")
    arguments = parser.parse_args()

    generator = plait.Generator(arguments.model, tokenizer=arguments.tokenizer)
    messages = [{"role": "user", "content": arguments.question}]
    for piece in generator.chat(messages, max_tokens=arguments.tokens):
        print(piece, end="", flush=True)
    print()


if __name__ == "__main__":
    main()
