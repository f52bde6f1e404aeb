"""Puts some toy exports through ONNX Runtime's tools, into `converted/EXPORT.TOOL.onnx`."""

import converting
import toys

CHOSEN = {
    "dynamic": ["bert.script", "lstm.script", "resnet.script", "llama.dynamo"],
    "qdq": ["resnet.script", "mobilenet_v2.script", "unet.script", "vit.script"],
    "qoperator": [
        "resnet.script",
        "mobilenet_v2.script",
        "efficientnet.script",
        "inception.script",
    ],
    "4bit": ["llama.script", "bert.dynamo"],
    "float16": ["resnet.dynamo", "bert.script", "llama.script", "gru.script", "unet.dynamo"],
    "extended": [
        "resnet.script",
        "bert.script",
        "llama.script",
        "efficientnet.dynamo",
        "gpt2.dynamo",
    ],
    "transformer": ["bert.script", "roberta.script", "gpt2.script"],
}


def main() -> None:
    toys.CONVERTED_FOLDER.mkdir(exist_ok=True)
    for tool, names in CHOSEN.items():
        for export in map(toys.get, names):
            samples = [sample.inputs for sample in export.samples()]
            converting.TOOLS[tool](
                export.path, toys.CONVERTED_FOLDER / f"{export}.{tool}.onnx", samples
            )


if __name__ == "__main__":
    main()
