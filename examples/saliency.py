"""Shows which parts of a picture make an ImageNet classifier choose its class.

    python models/fetch.py resnet18
    python examples/saliency.py models/cache/resnet18.dynamo.onnx photo.jpg saliency.png

It writes the picture, its smoothed gradient, and its Grad-CAM map side by side. It needs the
packages onnx and Pillow.
"""

import argparse
from pathlib import Path

import numpy as np
import onnx
import plait
from numpy.typing import NDArray
from PIL import Image, ImageFilter, ImageOps

SIDE = 224
COPIES, NOISE = 16, 0.5
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def last_feature_map(path: Path) -> str:
    """The name of the value that the network's last pooling averages."""
    nodes = onnx.load(path, load_external_data=False).graph.node
    return str([n for n in nodes if n.op_type in ("GlobalAveragePool", "ReduceMean")][-1].input[0])


def as_picture(heat: NDArray[np.float32]) -> Image.Image:
    """Grey levels, of which the top hundredth are white."""
    levels = np.clip(heat / max(float(np.quantile(heat, 0.99)), 1e-30), 0, 1)
    grey = Image.fromarray((255 * levels).astype(np.uint8))
    return grey.resize((SIDE, SIDE), Image.Resampling.BICUBIC)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("model", "picture", "output"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()

    picture = ImageOps.fit(Image.open(arguments.picture).convert("RGB"), (SIDE, SIDE))
    pixels = ((np.asarray(picture) / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)
    model, features = plait.load(arguments.model), last_feature_map(arguments.model)
    image, logits = model.inputs[0].name, model.outputs[0].name
    feeds = {image: pixels[None].astype(np.float32)}
    scores, maps = plait.InferenceSession(model.expose(features)).run([logits, features], feeds)

    # A seed of one for the best class, and zero for the others, picks out that class's score.
    seed = (scores == scores.max()).astype(np.float32)
    (grad,) = model.gradients(feeds | {f"{logits}_grad": seed}, wrt=features).values()
    cam = as_picture(np.tensordot(grad[0].mean(axis=(1, 2)), maps[0], axes=1))

    # One gradient is mostly speckle, so average it over noisy copies of the picture.
    noise = NOISE * np.random.default_rng(0).standard_normal((COPIES, *pixels.shape))
    copies = {image: (pixels + noise).astype(np.float32), f"{logits}_grad": seed.repeat(COPIES, 0)}
    (grad,) = model.gradients(copies, wrt=image).values()
    saliency = as_picture(np.square(grad).mean(axis=(0, 1)))

    panels = [
        picture,
        saliency.filter(ImageFilter.GaussianBlur(1)),
        Image.composite(picture, Image.new("RGB", picture.size), cam),
    ]
    sheet = Image.new("RGB", (SIDE * len(panels), SIDE))
    for position, panel in enumerate(panels):
        sheet.paste(panel, (SIDE * position, 0))
    sheet.save(arguments.output)
    print(f"class {scores.argmax()}; wrote {arguments.output}")


if __name__ == "__main__":
    main()
