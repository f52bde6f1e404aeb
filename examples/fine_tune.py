"""Gives the MiniLM sentence encoder a new head, and teaches it to sort requests by topic.

    python models/fetch.py minilm
    python examples/fine_tune.py models/cache/minilm.onnx topics.onnx

It needs onnx, and tokenizers to download and run the encoder's tokenizer.
"""

import argparse
import itertools
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import plait
from numpy.typing import NDArray
from tokenizers import Tokenizer

WIDTH = 384
TOPICS = {
    "food": "bread, soup, a mango, grilled fish, noodles, cheesecake, lentils, an omelette",
    "travel": "a ferry, my passport, the night train, a hotel, the airport, a visa, luggage, a map",
    "music": "a violin, the chorus, jazz, a drum solo, the orchestra, a ballad, the piano, opera",
    "weather": "rain, the forecast, a heat wave, fog, thunder, snowfall, a cold wind, humidity",
}
PHRASINGS = ["tell me about {}", "I have a question on {}", "what do you think of {}?"]

# The mean of the tokens that are not padding, and a linear layer on that.
HEAD = """
<ir_version: 7, opset_import: ["" : 11]>
head (float[batch, tokens, 384] last_hidden_state, int64[batch, tokens] attention_mask)
        => (float[batch, 4] logits) {
    head_mask = Cast<to = 1>(attention_mask)
    head_row = Unsqueeze<axes = [1]>(head_mask)
    head_sums = MatMul(head_row, last_hidden_state)
    head_sum = Squeeze<axes = [1]>(head_sums)
    head_count = ReduceSum<axes = [1]>(head_mask)
    head_mean = Div(head_sum, head_count)
    logits = Gemm(head_mean, head_weight, head_bias)
}"""


def with_new_head(path: Path) -> plait.Model:
    model, head = onnx.load(path), onnx.parser.parse_model(HEAD).graph
    model.graph.node.extend(head.node)
    for name, shape in [("head_weight", (WIDTH, len(TOPICS))), ("head_bias", (len(TOPICS),))]:
        zeros = np.zeros(shape, np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(zeros, name))
    del model.graph.output[:]
    model.graph.output.extend(head.output)
    return plait.load(model)


def make_data(tokenizer: Tokenizer, subjects: slice) -> dict[str, NDArray[Any]]:
    """Each phrasing of some of the subjects in each topic."""
    requests = [
        (phrasing.format(subject), topic)
        for topic, listed in enumerate(TOPICS.values())
        for subject, phrasing in itertools.product(listed.split(", ")[subjects], PHRASINGS)
    ]
    rows = tokenizer.encode_batch([text for text, _ in requests])
    return {
        "input_ids": np.array([row.ids for row in rows]),
        "attention_mask": np.array([row.attention_mask for row in rows]),
        "token_type_ids": np.array([row.type_ids for row in rows]),
        "topic": np.array([topic for _, topic in requests]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("encoder", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()

    tokenizer = Tokenizer.from_pretrained("Xenova/all-MiniLM-L6-v2")
    tokenizer.enable_padding()
    seen, unseen = make_data(tokenizer, slice(6)), make_data(tokenizer, slice(6, None))
    model = with_new_head(arguments.encoder)

    # The head goes first, so that the encoder is not pulled about by one that knows nothing.
    for stage, wrt, lr, epochs in [("head", "head_*", 1e-2, 4), ("everything", None, 2e-5, 2)]:
        trainer = plait.Trainer(model, seen, loss="cross-entropy", target="topic", wrt=wrt, lr=lr)
        trainer.fit(seen, epochs=epochs, batch_size=8)
        loss, accuracy = trainer.evaluate(unseen)
        print(f"trained {stage}: on unseen subjects, loss {loss:.3f} and accuracy {accuracy:.0%}")
        model = trainer.model()
    model.save(arguments.output)


if __name__ == "__main__":
    main()
