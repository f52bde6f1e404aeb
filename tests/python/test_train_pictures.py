"""From a folder of pictures for each class to a classifier."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import plait
import pytest
from PIL import Image, ImageDraw
from support.command import run_command
from support.graphs import parse
from support.runners import run_ort
from support.training import initializers

pytestmark = [pytest.mark.usefixtures("in_scratch_folder"), pytest.mark.filterwarnings("error")]

COLOURS = {"blue": (20, 20, 230), "grün": (20, 230, 20), "red": (230, 20, 20)}


def write_colours(folder="pictures", count=4, names=COLOURS):
    rng = np.random.default_rng(len(folder))
    for name in names:
        Path(folder, name).mkdir(parents=True)
        for i in range(count):
            pixels = COLOURS[name] + rng.integers(-20, 20, (9 + i, 14 - i % 8, 3))
            Image.fromarray(pixels.astype(np.uint8)).save(f"{folder}/{name}/{i}.png")


def network(classes=7, sizes="3,H,W"):
    text = f"""g (float[N,{sizes}] image) => (float[N,{classes}] scores) {{
        pooled = GlobalAveragePool(image)
        flat = Flatten(pooled)
        features = MatMul(flat, spread)
        scores = Gemm(features, w, b)
    }}"""
    rng = np.random.default_rng(0)
    shapes = {"spread": (3, 32), "w": (32, classes), "b": (classes,)}
    constants = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    model = plait.load(parse(text, constants=constants))
    model.save("m.onnx")
    return model


def kept(path):
    return {p.key: json.loads(p.value) for p in onnx.load(path).metadata_props}


def labels_in(output):
    return [line.split()[2] for line in output.splitlines()[1:]]


def test_the_model_the_folder_and_the_output_are_enough():
    write_colours(count=16)
    model = network()
    done = run_command("train", "m.onnx", "pictures", "-o", "o.onnx")
    assert "found 48 pictures in 3 classes: blue, grün, red" in done.stderr
    assert kept("o.onnx") == {
        "plait.classes": [*COLOURS],
        "plait.picture": {"version": 1, "width": 224, "height": 224},
    }
    write_colours("new", 2)
    files = sorted(Path("new").glob("*/*"))
    assert labels_in(run_command("run", "o.onnx", *files).stdout) == [f.parent.name for f in files]
    assert model.train("pictures").to_bytes() == Path("o.onnx").read_bytes()


def test_pictures_are_prepared_as_pillow_does_and_the_result_remembers_how():
    write_colours()
    model = network(3)
    options = {"resize": (6, 5), "bgr": True, "mean": [0.1, 0.2, 0.3], "std": 0.5}
    files = sorted(Path("pictures").glob("*/*"))
    planes = [
        [np.asarray(c.convert("F").resize((6, 5), Image.BILINEAR)) for c in Image.open(f).split()]
        for f in files
    ]
    images = (np.array(planes)[:, ::-1] / 255 - np.reshape(options["mean"], (3, 1, 1))) / 0.5
    arrays = {"image": np.float32(images), "label": np.arange(12) // 4}
    (batch,) = plait.Dataset("pictures", model, **options).read(range(12))
    np.testing.assert_allclose(batch["image"], arrays["image"], atol=1e-5)
    assert batch["label"].tolist() == arrays["label"].tolist()

    words = ["--resize=6x5", "--bgr", "--mean=0.1,0.2,0.3", "--std=0.5", "--validation=0.25"]
    run_command("train", "m.onnx", "pictures", *words, "--optimizer=sgd", "--lr=0.1", "-oo.onnx")
    settings = {"loss": "cross-entropy", "target": "label", "optimizer": "sgd", "lr": 0.1}
    expected = model.train(arrays, epochs=5, batch_size=8, validation=0.25, **settings)
    for name, weight in initializers("o.onnx").items():
        np.testing.assert_allclose(weight, initializers(expected)[name], atol=1e-4)

    np.testing.assert_allclose(plait.read_picture(files[5], "o.onnx"), images[5:6], atol=1e-5)
    run_command("run", "o.onnx", files[5], "-o", "scores.npy")
    (scores,) = run_ort(onnx.load("o.onnx"), {"image": arrays["image"][5:6]})
    np.testing.assert_allclose(np.load("scores.npy"), scores, 1e-4)
    assert plait.read_picture(files[5], "o.onnx", resize=3).shape == (1, 3, 3, 3)


@pytest.mark.parametrize(
    ("type_", "shape"),
    [
        ("uint8[N,6,5,3]", (2, 6, 5, 3)),
        ("float[N,6,5]", (2, 6, 5)),
        ("double[N,1,6,5]", (2, 1, 6, 5)),
    ],
)
def test_a_batch_has_the_form_of_the_input(type_, shape):
    write_colours()
    model = parse(f"g ({type_} x) => ({type_} y) {{ y = Identity(x) }}")
    (batch,) = plait.Dataset("pictures", model, target="kind").read([0, 11])
    assert (batch["x"].shape, batch["kind"].tolist()) == (shape, [0, 2])
    pixels = np.reshape([COLOURS["blue"], COLOURS["red"]], (2, 1, 1, 3))
    expected = pixels if "uint8" in type_ else pixels @ [0.299, 0.587, 0.114] / 255
    difference = batch["x"].reshape(2, 6, 5, -1) - expected.reshape(2, 1, 1, -1)
    assert np.abs(difference).max() <= (20 if "uint8" in type_ else 20 / 255)


def test_strays_bad_pictures_and_empty_classes_are_left_out():
    write_colours()
    for litter in (".DS_Store", "red/._0.png", "red/Thumbs.db", ".cache/0.png", "__MACOSX/0.png"):
        Path("pictures", litter).parent.mkdir(exist_ok=True)
        Path("pictures", litter).write_text("litter")
    for stray in ("README.md", "blue/notes.txt"):
        Path("pictures", stray).write_text("words")
    os.truncate("pictures/blue/0.png", 60)
    Path("pictures/blue/1.png").write_bytes(b"")
    Path("pictures/empty").mkdir()
    Path("pictures/red/more").mkdir()
    Image.new("L", (5, 5)).save("pictures/red/more/GREY.JPG")
    Image.new("RGBA", (5, 5)).save("pictures/red/more/no extension", "PNG")
    Path("pictures/red/more/loop").symlink_to("..")
    with pytest.warns(UserWarning) as caught:
        dataset = plait.Dataset("pictures/", network())
    assert [str(each.message).split(":")[0] for each in caught] == [
        "pictures/blue/0.png is left out",
        "pictures/blue/1.png is left out",
        "3 files are left out that are no pictures in a class's folder, such as pictures/README.md",
        "pictures/empty is left out",
    ]
    assert dataset.classes == [*COLOURS]
    assert dataset.read(range(dataset.count()))[0]["label"].tolist() == [0] * 2 + [1] * 4 + [2] * 6


def test_validation_pictures_take_the_numbers_of_the_training():
    write_colours()
    write_colours("held", 3, ["red"])
    model, seen = network(), []
    result = model.train("pictures", validation="held", resize=4, std=2, progress=seen.append)
    images = np.concatenate([plait.read_picture(f, result) for f in Path("held/red").iterdir()])
    (scores,) = run_ort(onnx.load_from_string(result.to_bytes()), {"image": images})
    expected = np.mean(np.log(np.exp(scores).sum(1)) - scores[:, 2])
    assert seen[-1].validation.loss == pytest.approx(expected, 1e-4)
    shutil.move("held/red", "held/pink")
    words = ["train", "m.onnx", "pictures", "--validation", "held", "-o", "o.onnx"]
    assert "held/pink is not among the classes" in run_command(*words, status=1).stderr


def test_a_head_stays_only_for_its_own_classes():
    write_colours()
    network()
    words = ["pictures", "--resize=4", "--epochs=1", "-o"]
    assert "a new head" in run_command("train", "m.onnx", *words, "a.onnx").stderr
    assert "a new head" not in run_command("train", "a.onnx", *words, "b.onnx").stderr
    shutil.move("pictures/red", "pictures/scarlet")
    assert "a new head" in run_command("train", "b.onnx", *words, "c.onnx").stderr
    assert kept("c.onnx")["plait.classes"] == ["blue", "grün", "scarlet"]
    run_command("train", "m.onnx", "--classes=3", *words, "d.onnx")
    assert kept("d.onnx") == kept("c.onnx")
    done = run_command("train", "m.onnx", "--classes=4", *words, "d.onnx", status=1)
    assert "--classes is 4, and pictures has 3" in done.stderr
    assert "plait.classes" not in plait.load("c.onnx").with_head(3).metadata.custom_metadata_map


def test_resuming_is_exact_and_other_pictures_are_refused():
    write_colours()
    model = network()
    settings = {"resize": 4, "epochs": 2, "checkpoint": "state", "resume": True}
    for _ in range(4):
        resumed = model.train("pictures", progress=lambda state: True, **settings)
    assert resumed.to_bytes() == model.train("pictures", resize=4, epochs=2).to_bytes()
    with pytest.raises(plait.Error, match="other data"):
        model.train("pictures", **settings | {"resize": 5})
    shutil.copy("pictures/red/0.png", "pictures/red/1.png")
    with pytest.raises(plait.Error, match="other data"):
        model.train("pictures", **settings)


@pytest.mark.parametrize(
    ("folder", "words"),
    [
        ("set", "set/train holds folders, and so seems to be no class"),
        ("set/test", "has pictures of only one class, 'red'"),
        ("set/test/red", "has neither .npz or safetensors files, nor a folder of pictures"),
    ],
)
def test_a_folder_of_the_wrong_level_is_explained(folder, words):
    write_colours("set/train")
    write_colours("set/test", names=["red"])
    network()
    assert words in run_command("train", "m.onnx", folder, "-o", "o.onnx", status=1).stderr


def draw_shapes(folder, count, seed):
    """Colour, size and place say nothing of the class."""
    rng = np.random.default_rng(seed)
    for name in ("circle", "square", "triangle"):
        Path(folder, name).mkdir(parents=True)
        for i in range(count):
            dark, light = (tuple(rng.integers(low, low + 110, 3).tolist()) for low in (0, 146))
            picture = Image.new("RGB", rng.integers(200, 240, 2).tolist(), light)
            circle = (*rng.integers(85, 115, 2).tolist(), int(rng.integers(45, 80)))
            sides = {"circle": 90, "square": 4, "triangle": 3}[name]
            ImageDraw.Draw(picture).regular_polygon(circle, sides, int(rng.integers(90)), dark)
            picture.save(f"{folder}/{name}/{i}.jpg")


@pytest.mark.models
def test_one_command_takes_a_pretrained_resnet_to_a_new_classifier():
    import fetch

    draw_shapes("shapes", 12, 0)
    draw_shapes("unseen", 10, 1)
    run_command("train", fetch.fetch("resnet18").path(), "shapes", "-o", "o.onnx")
    files = sorted(Path("unseen").glob("*/*"))
    found = labels_in(run_command("run", "o.onnx", *files).stdout)
    assert np.mean([name == f.parent.name for name, f in zip(found, files, strict=True)]) >= 0.9
    images = np.concatenate([plait.read_picture(file, "o.onnx") for file in files])
    (scores,) = run_ort(onnx.load("o.onnx"), {"image": images})
    assert [kept("o.onnx")["plait.classes"][best] for best in scores.argmax(1)] == found
