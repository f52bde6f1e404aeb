"""Trains the small CNN that ships as digits.onnx, and writes it with a few held-out samples.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin and
C. Kaynak, from the UCI Machine Learning Repository.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import Tensor, nn

import exporting
import feeds

INPUTS = [feeds.Input("image", ("batch", 1, 8, 8))]
EPOCHS, BATCH_SIZE, LEARNING_RATE = 30, 32, 3e-3


class Digits(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 12, 3, padding=1)
        self.conv2 = nn.Conv2d(12, 24, 3, padding=1)
        self.classifier = nn.Linear(24 * 4 * 4, 10)

    def forward(self, image: Tensor) -> Tensor:
        x = self.conv2(self.conv1(image).relu()).relu()
        x = nn.functional.max_pool2d(x, 2)
        # Unlike `flatten`, this exports the Shape -> Reshape chain that the demo shows.
        return self.classifier(x.reshape(x.shape[0], -1))


def split_data() -> tuple[feeds.Arrays, feeds.Arrays]:
    """The training set and the held-out fifth, with pixels scaled to [0, 1]."""
    digits = load_digits()
    images = (digits.images[:, None] / 16).astype(np.float32)
    labels = digits.target.astype(np.int64)
    parts = train_test_split(np.arange(len(labels)), test_size=0.2, stratify=labels, random_state=0)
    training, held_out = ({"image": images[rows], "label": labels[rows]} for rows in parts)
    return training, held_out


def train(model: nn.Module, data: feeds.Arrays) -> None:
    images, labels = exporting.tensors(data)
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(labels)).split(BATCH_SIZE):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images[rows]), labels[rows]).backward()
            optimizer.step()


def accuracy(model: nn.Module, data: feeds.Arrays) -> float:
    images, labels = exporting.tensors(data)
    return float((model(images).argmax(1) == labels).float().mean())


def save_samples(folder: Path, held_out: feeds.Arrays) -> None:
    """Writes the first held-out image of each digit."""
    labels, rows = np.unique(held_out["label"], return_index=True)
    feeds.save_arrays(folder / "digits_samples.npz", {"image": held_out["image"][rows]})
    (folder / "digits_labels.txt").write_text(" ".join(map(str, labels)) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "-o", "--output", type=Path, default=Path(__file__).parent, metavar="FOLDER"
    )
    parser.add_argument(
        "--untrained",
        action="store_true",
        help="write digits_untrained.onnx, digits_train.npz and digits_held_out.npz instead",
    )
    arguments = parser.parse_args()
    folder = arguments.output
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    model, (training, held_out) = Digits(), split_data()
    if arguments.untrained:
        feeds.save_arrays(folder / "digits_train.npz", training, compress=True)
        feeds.save_arrays(folder / "digits_held_out.npz", held_out, compress=True)
    else:
        train(model, training)
        save_samples(folder, held_out)
    print(f"held-out accuracy: {accuracy(model, held_out):.1%} of {len(held_out['label'])}")
    proto = exporting.export(model.eval(), "script", INPUTS, ["logits"], {"batch": 2})
    proto.graph.output[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    name = "digits_untrained.onnx" if arguments.untrained else "digits.onnx"
    exporting.save(proto, folder / name)


if __name__ == "__main__":
    main()
