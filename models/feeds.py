"""Describes a model's inputs, and draws valid values for them at any size. Needs only numpy."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

Size = int | str
"""A number, a symbol such as "batch", or a sum of symbols such as "past + seq"."""
Sizes = Mapping[str, int]
Arrays = dict[str, np.ndarray]


def cache_folder() -> Path:
    """The folder for models that are too large to commit."""
    return Path(os.environ.get("PLAIT_MODEL_CACHE") or Path(__file__).resolve().parent / "cache")


def resolve(size: Size, sizes: Sizes) -> int:
    """The value of `size` once its symbols take the values in `sizes`."""
    return size if isinstance(size, int) else sum(sizes[term] for term in size.split(" + "))


@dataclass(frozen=True)
class Input:
    """One input. `fill` says which values are valid:

    normal     float32, with standard deviation `value`
    index      int64 in [0, `value`)
    position   int64 counting up from `value` along the last axis
    mask       int64 ones; every sample but the first has one padded position at index `value`
    constant   `value`, broadcast to the shape
    """

    name: str
    shape: Sequence[Size]
    fill: str = "normal"
    value: float | str | Sequence[float] = 1
    dtype: str = ""

    @property
    def dynamic_axes(self) -> dict[int, str]:
        return {axis: size for axis, size in enumerate(self.shape) if isinstance(size, str)}

    def draw(self, sizes: Sizes, rng: np.random.Generator) -> np.ndarray:
        shape = tuple(resolve(size, sizes) for size in self.shape)
        value = np.asarray(
            resolve(self.value, sizes) if isinstance(self.value, str) else self.value
        )
        if self.fill == "normal":
            return np.array(rng.standard_normal(shape) * value, self.dtype or "float32")
        array: np.ndarray
        if self.fill == "index":
            array = rng.integers(0, max(int(value), 1), shape)
        elif self.fill == "position":
            array = np.broadcast_to(value + np.arange(shape[-1]), shape)
        elif self.fill == "mask":
            array = np.ones(shape)
            # A short row stays whole, since attention over nothing is undefined.
            if shape[-1] > 2:
                array[1:, int(value)] = 0
        elif self.fill == "constant":
            array = np.broadcast_to(value, shape)
        else:
            raise ValueError(f"input {self.name} has the unknown fill {self.fill!r}")
        return np.array(array, self.dtype or "int64", order="C")


def draw(inputs: Sequence[Input], sizes: Sizes, seed: int = 0) -> Arrays:
    """Seeded values for all of `inputs`, by name and in order."""
    rng = np.random.default_rng(seed)
    return {each.name: each.draw(sizes, rng) for each in inputs}


def load_arrays(path: Path) -> Arrays:
    with np.load(path) as archive:
        return dict(archive)


def save_arrays(path: Path, arrays: Arrays, compress: bool = False) -> None:
    (np.savez_compressed if compress else np.savez)(path, allow_pickle=False, **arrays)


def image(height: Size = "height", width: Size = "width", name: str = "image") -> list[Input]:
    return [Input(name, ("batch", 3, height, width))]


def text(vocabulary: int) -> list[Input]:
    """The inputs of a BERT-like encoder."""
    return [
        Input("input_ids", ("batch", "seq"), "index", vocabulary),
        Input("attention_mask", ("batch", "seq"), "mask", -1),
        Input("token_type_ids", ("batch", "seq"), "index", 2),
    ]


def cache_names(prefix: str, layers: int) -> list[str]:
    return [f"{prefix}.{layer}.{part}" for layer in range(layers) for part in ("key", "value")]


def decoder(vocabulary: int, layers: int, heads: int, head_size: int) -> list[Input]:
    """The inputs of a decoder with a key-value cache, named as in published exports."""
    cache_shape = ("batch", heads, "past", head_size)
    return [
        Input("input_ids", ("batch", "seq"), "index", vocabulary),
        Input("attention_mask", ("batch", "past + seq"), "mask", 1),
        Input("position_ids", ("batch", "seq"), "position", "past"),
        *(Input(name, cache_shape) for name in cache_names("past_key_values", layers)),
    ]


def decoder_outputs(layers: int) -> list[str]:
    return ["logits", *cache_names("present", layers)]
