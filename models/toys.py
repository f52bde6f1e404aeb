"""Lists the committed toy models with their samples and expected results. Needs only numpy."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

import feeds

FOLDER = Path(__file__).resolve().parent / "toys"
CONVERTED_FOLDER = FOLDER.with_name("converted")
PIPELINE_FOLDER = FOLDER.with_name("pipelines")


def _group(arrays: feeds.Arrays, prefix: str) -> feeds.Arrays:
    return {key.removeprefix(prefix): a for key, a in arrays.items() if key.startswith(prefix)}


@dataclass(frozen=True)
class Sample:
    """Inputs and expected outputs, by name.

    `gradients` holds, for each float input, the gradient of the sum over the outputs of
    sum(output * cotangent).
    """

    inputs: feeds.Arrays
    outputs: feeds.Arrays
    cotangents: feeds.Arrays
    gradients: feeds.Arrays

    @staticmethod
    def load(path: Path, index: int = 0) -> "Sample":
        arrays = feeds.load_arrays(path)
        groups = ("input", "output", "cotangent", "gradient")
        return Sample(*(_group(arrays, f"{index}/{group}/") for group in groups))


@dataclass(frozen=True)
class Export:
    """One architecture through one exporter, "dynamo" or "script"."""

    name: str
    exporter: str
    inputs: list[feeds.Input]
    outputs: list[str]
    sizes: list[feeds.Sizes]
    weights: dict[str, tuple[str, bool]]
    """For each initializer that is one PyTorch parameter: its name, and if it is transposed."""

    def __str__(self) -> str:
        return f"{self.name}.{self.exporter}"

    @property
    def path(self) -> Path:
        return FOLDER / f"{self}.onnx"

    def sample(self, index: int = 0) -> Sample:
        """The sample at `sizes[index]`, with PyTorch's float64 results."""
        return Sample.load(FOLDER / f"{self.name}.npz", index)

    def samples(self) -> list[Sample]:
        return [self.sample(index) for index in range(len(self.sizes))]

    def weight_gradients(self) -> feeds.Arrays:
        """PyTorch's float64 gradients on sample 0, for the initializers in `weights`."""
        gradients = _group(feeds.load_arrays(FOLDER / f"{self.name}.npz"), "parameter/")
        return {
            initializer: gradients[parameter].T if transposed else gradients[parameter]
            for initializer, (parameter, transposed) in self.weights.items()
        }

    def make_inputs(self, seed: int = 0, **sizes: int) -> feeds.Arrays:
        """Valid inputs; a size that is not given is that of `sizes[0]`."""
        return feeds.draw(self.inputs, {**self.sizes[0], **sizes}, seed)

    def variant_path(self, variant: str, suffix: str = "onnx") -> Path:
        """The "fixed" or "unfolded" export, which `export_toys.py --variants` puts in the cache."""
        return feeds.cache_folder() / "toys" / f"{self}.{variant}.{suffix}"

    def fixed_sample(self) -> Sample:
        """PyTorch's results at batch 3, where the fixed export takes only batch 1."""
        return Sample.load(self.variant_path("fixed", "npz"))

    def unfolded_weight_gradients(self) -> feeds.Arrays:
        """PyTorch's float64 gradients on sample 0, by the unfolded export's initializers."""
        return feeds.load_arrays(self.variant_path("unfolded", "npz"))

    def batch_axes(self) -> dict[str, int]:
        """The batch axis of each input that has one."""
        return {x.name: x.shape.index("batch") for x in self.inputs if "batch" in x.shape}


@cache
def exports() -> tuple[Export, ...]:
    """Every committed export. `str` of one is a good test id."""
    index = json.loads((FOLDER / "index.json").read_text())
    return tuple(
        Export(
            name,
            exporter,
            [feeds.Input(**each) for each in entry["inputs"]],
            entry["outputs"],
            entry["sizes"],
            {key: (value[0], value[1]) for key, value in weights.items()},
        )
        for name, entry in index.items()
        for exporter, weights in entry["exports"].items()
    )


def get(name: str) -> Export:
    """The export with a name such as "bert.dynamo"."""
    return {str(export): export for export in exports()}[name]


def conversions() -> list[tuple[Export, Path]]:
    """The files that ONNX Runtime's tools made, each with the export that it came from."""
    paths = sorted(CONVERTED_FOLDER.glob("*.onnx"))
    return [(get(path.stem.rpartition(".")[0]), path) for path in paths]


def pipelines() -> list[Path]:
    """The ONNX files of the scikit-learn pipelines."""
    return sorted(PIPELINE_FOLDER.glob("*.onnx"))


def pipeline_sample(path: Path) -> Sample:
    """Inputs and scikit-learn's outputs. Strings come as object arrays.

    Where the model returns a list of maps, the expected array has a column per sorted key.
    """
    sample = Sample.load(path.with_suffix(".npz"))
    for arrays in (sample.inputs, sample.outputs):
        strings = [name for name, array in arrays.items() if np.issubdtype(array.dtype, np.str_)]
        arrays.update({name: arrays[name].astype(object) for name in strings})
    return sample
