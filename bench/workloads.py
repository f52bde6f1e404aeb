"""What train.py trains: each network's batch, loss and file. Needs only numpy."""

import multiprocessing
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import jobs  # noqa: F401  It puts models/ on the path.

# isort: split
import feeds
from feeds import Input

TARGET = "target"
OUTPUT = "output"
LEARNING_RATE = 1e-4


@dataclass(frozen=True)
class Workload:
    """A network of `training_networks`, which is exported at `traced` and run at `sizes`."""

    name: str
    inputs: Sequence[Input]
    target: Input
    loss: Literal["cross-entropy", "mse"]
    sizes: feeds.Sizes
    traced: feeds.Sizes
    wrt: str | None = None
    """A glob for the weights to train; by default all."""
    slope_by: str | None = None
    """If set, the loss is on the gradient of the output by this input."""
    training_mode: bool = False

    @property
    def path(self) -> Path:
        return feeds.cache_folder() / f"train.{self.name}.onnx"

    def batch(self) -> feeds.Arrays:
        return feeds.draw([*self.inputs, self.target], self.sizes)

    def draw_inputs(self, batch: int) -> feeds.Arrays:
        return feeds.draw(self.inputs, {**self.sizes, "batch": batch})


def _language(name: str, words: int, batch: int, seq: int, wrt: str | None = None) -> Workload:
    inputs = [
        Input("input_ids", ("batch", "seq"), "index", words),
        Input("attention_mask", ("batch", "seq"), "constant"),
    ]
    target = Input(TARGET, ("batch", "seq"), "index", words)
    sizes, traced = {"batch": batch, "seq": seq}, {"batch": 2, "seq": 9}
    return Workload(name, inputs, target, "cross-entropy", sizes, traced, wrt)


def _classifier(name: str, batch: int, training_mode: bool = True) -> Workload:
    target = Input(TARGET, ("batch",), "index", 1000)
    sizes, traced = {"batch": batch}, {"batch": 2}
    inputs = feeds.image(224, 224)
    return Workload(
        name, inputs, target, "cross-entropy", sizes, traced, training_mode=training_mode
    )


_ALL = [
    _language("llama", 16000, batch=1, seq=2048),
    _language("lora", 50257, batch=4, seq=128, wrt="*lora_*"),
    _classifier("resnet18", batch=8),
    _classifier("mobilenet_v2", batch=8),
    _classifier("vit", batch=8, training_mode=False),
    Workload(
        "lstm",
        [Input("input_ids", ("batch", "steps"), "index", 128)],
        Input(TARGET, ("batch", "steps"), "index", 128),
        "cross-entropy",
        {"batch": 32, "steps": 100},
        {"batch": 2, "steps": 5},
    ),
    Workload(
        "force_field",
        [
            Input("elements", ("batch", "atoms"), "index", 10),
            Input("positions", ("batch", "atoms", 3), value=1.5),
        ],
        Input(TARGET, ("batch", "atoms", 3)),
        "mse",
        {"batch": 32, "atoms": 21},
        {"batch": 2, "atoms": 5},
        slope_by="positions",
    ),
]
WORKLOADS = {workload.name: workload for workload in _ALL}

# It is not trained beside PyTorch: only its passes are timed, like those of the catalog's CNNs.
SMALL_UNET = Workload(
    "small_unet",
    feeds.image("height", "width"),
    Input(TARGET, ("batch", 3, "height", "width")),
    "mse",
    {"batch": 1, "height": 128, "width": 128},
    {"batch": 2, "height": 16, "width": 24},
)


def _export(workloads: Sequence[Workload]) -> None:
    import training_networks

    for workload in workloads:
        training_networks.export(workload)


def fetch(workloads: Sequence[Workload]) -> None:
    """Exports those that the cache lacks, in a process whose memory then goes back."""
    missing = [workload for workload in workloads if not workload.path.exists()]
    if not missing:
        return
    process = multiprocessing.get_context("spawn").Process(target=_export, args=(missing,))
    process.start()
    process.join()
    if process.exitcode:
        raise SystemExit("the networks could not be exported")
