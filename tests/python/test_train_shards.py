"""Training on files that are read as they are needed."""

import json
import os
import pickle
import resource
import shutil
from pathlib import Path

import numpy as np
import plait
import pytest
from support.command import IS_SANITIZED, run_command
from support.graphs import parse
from support.tagger import SGD, SGD_WORDS, descend, loss_of, sequences, tagger
from support.training import initializers

pytestmark = [pytest.mark.usefixtures("in_scratch_folder"), pytest.mark.filterwarnings("error")]

DATA = sequences(23, 5)
CUTS = [slice(0, 7), slice(7, 7), slice(7, 8), slice(8, 23)]


def rows(data, which):
    return {key: array[which] for key, array in data.items()}


def save_safetensors(path, **arrays):
    header, elements = {}, b""
    for name, array in arrays.items():
        dtype = f"{array.dtype.kind.upper()}{8 * array.itemsize}"
        offsets = [len(elements), len(elements) + array.nbytes]
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": offsets}
        elements += array.tobytes()
    text = json.dumps(header).encode()
    Path(path).write_bytes(len(text).to_bytes(8, "little") + text + elements)


def save_awkwardly(path, x, t):
    np.savez(path, x=np.asfortranarray(x), t=t.astype(">i8"))


WRITERS = {
    "stored": (np.savez, "npz"),
    "compressed": (np.savez_compressed, "npz"),
    "by columns and big-endian": (save_awkwardly, "npz"),
    "safetensors": (save_safetensors, "safetensors"),
}


def write_shards(parts, kind="stored", folder="shards"):
    save, extension = WRITERS[kind]
    Path(folder).mkdir()
    paths = [f"{folder}/{i}.{extension}" for i in range(len(parts))]
    for path, part in zip(paths, parts, strict=True):
        save(path, **part)
    return paths


def trained(data, **settings):
    return initializers(tagger().train(data, **SGD, **settings))["w"]


@pytest.mark.parametrize("kind", WRITERS)
def test_shards_are_shuffled_as_one_array(kind):
    paths = write_shards([rows(DATA, cut) for cut in CUTS], kind)
    for stray in (".DS_Store", "._0.npz", "README.md"):
        Path("shards", stray).write_text("no arrays")
    orders = [plait.Trainer.order(23, 7, epoch) for epoch in (1, 2)]
    expected = descend([[rows(DATA, o[at : at + 6])] for o in orders for at in range(0, 23, 6)])
    for data in ("shards", "shards/[0-9].*", paths, plait.Dataset(Path("shards"))):
        found = trained(data, epochs=2, batch_size=3, accumulate=2, seed=7)
        np.testing.assert_allclose(found, expected, 1e-12)


@pytest.mark.parametrize("shuffle", [True, False])
def test_every_setting_gives_the_bits_that_it_does_in_memory(shuffle):
    write_shards([rows(DATA, cut) for cut in CUTS])
    settings = {"epochs": 9, "batch_size": 2, "accumulate": 2, "validation": 0.25, "patience": 1}
    settings |= {"schedule": "cosine", "warmup": 2, "min_delta": 0.1, "shuffle": shuffle}
    on_disk, in_memory = [], []
    found = trained("shards", progress=on_disk.append, **settings)
    assert np.array_equal(found, trained(DATA, progress=in_memory.append, **settings))
    assert repr(on_disk) == repr(in_memory)
    assert on_disk[-1].epoch < 9


def test_shards_may_differ_in_their_lengths_and_types():
    parts = [sequences(4, 2, 1), sequences(5, 6, 2), sequences(3, 2, 3), sequences(2, 2, 4)]
    parts[3]["t"] = parts[3]["t"].astype(np.int32)
    write_shards(parts)
    samples = [rows(part, [i]) for part in parts for i in range(len(part["t"]))]
    order = plait.Trainer.order(14, 0, 1)
    expected = descend([[samples[i] for i in order[at : at + 5]] for at in range(0, 14, 5)])
    np.testing.assert_allclose(trained("shards", batch_size=5), expected, 1e-12)


def test_validation_may_have_data_of_its_own():
    held_out = [sequences(4, 2, 1), sequences(5, 6, 2)]
    write_shards(held_out)
    for validation in ("shards", held_out):
        trainer, seen = plait.Trainer(tagger(), DATA, **SGD), []
        trainer.fit(DATA, batch_size=23, validation=validation, progress=seen.append)
        expected = loss_of(descend([[DATA]]), held_out)
        assert seen[0].validation.loss == pytest.approx(expected, 1e-12)
        assert trainer.evaluate(validation).loss == pytest.approx(expected, 1e-12)


def test_resuming_is_exact_and_other_data_is_refused():
    paths = write_shards([rows(DATA, cut) for cut in CUTS])
    settings = {"epochs": 2, "batch_size": 5, "momentum": 0.9, "validation": 0.1}
    whole = trained("shards", **settings)
    settings |= {"checkpoint": "state", "resume": True}
    for _ in range(10):
        found = trained("shards", progress=lambda state: True, **settings)
    assert np.array_equal(found, whole)
    shutil.move("shards", "moved")
    assert np.array_equal(trained("moved", **settings), whole)
    shutil.move("moved", "shards")
    np.savez(paths[2], **rows(DATA, [0]))
    with pytest.raises(plait.Error, match="other data"):
        trained("shards", **settings)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_run_on_arrays_resumes_on_their_file(kind):
    """It is large enough to be hashed in blocks, and to be unpacked into a temporary file."""
    data = sequences(1801, 101)
    settings = {"batch_size": 700, "checkpoint": "state", "resume": True}
    trained(data, progress=lambda state: True, **settings)
    found = trained(write_shards([data], kind)[0], **settings)
    assert np.array_equal(found, trained(data, batch_size=700))


def test_arrays_that_are_not_needed_may_be_anything():
    np.savez("a.npz", **DATA, names=np.array(["x", "y"]), version=3)
    with pytest.warns(UserWarning, match="the array '(names|version)' is ignored"):
        assert np.array_equal(trained("a.npz", batch_size=4), trained(DATA, batch_size=4))


def test_a_data_set_can_be_read_and_pickled():
    write_shards([rows(DATA, cut) for cut in CUTS])
    dataset = pickle.loads(pickle.dumps(plait.Dataset("shards")))
    assert (dataset.count(), dataset.classes) == (23, [])
    (batch,) = dataset.read([22, 7, 8, 9, 0], ["x"])
    assert list(batch) == ["x"]
    assert np.array_equal(batch["x"], DATA["x"][[22, 7, 8, 9, 0]])
    with pytest.raises(plait.Error, match="no sample 23 among 23"):
        dataset.read([23])


def flip_a_byte(path):
    damaged = bytearray(Path(path).read_bytes())
    damaged[len(damaged) // 2] ^= 1
    Path(path).write_bytes(damaged)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: np.savez(path, x=DATA["x"]), "1.npz: there is no array 't'; it has 'x'"),
        (lambda path: np.savez(path, x=DATA["x"], t=DATA["t"][1:]), "1.npz: 'x' has 23 .* 22"),
        (lambda path: os.truncate(path, 500), "1.npz: the archive is damaged or cut short"),
        (lambda path: os.truncate(path, 0), "1.npz: .*empty"),
        (lambda path: np.savez(path, x=DATA["x"], t=DATA["t"] % 5 + 1), "the target 't' holds 4"),
        (flip_a_byte, "1.npz: array 'x': .*CRC"),
        (lambda path: np.savez(path, x=np.array([{}])), "1.npz: array 'x': .*pickled"),
    ],
)
def test_a_bad_shard_is_refused_before_training(spoil, words):
    spoil(write_shards([DATA, sequences(900, 5)])[1])
    with pytest.raises(plait.Error, match=words):
        trained("shards", progress=pytest.fail)


def test_missing_and_changed_files_are_said():
    with pytest.raises(FileNotFoundError):
        trained("nowhere.npz")
    with pytest.raises(plait.Error, match=r"part-\*: there is no .npz or safetensors file"):
        trained("part-*")
    path = write_shards([DATA])[0]
    with pytest.raises(plait.Error, match="0.npz: the file was changed while in use"):
        trained("shards", epochs=2, progress=lambda state: os.truncate(path, 100))


def test_a_missing_temporary_folder_is_said(monkeypatch):
    np.savez_compressed("a.npz", x=np.zeros(1 << 20))
    monkeypatch.setenv("TMPDIR", "nowhere")
    with pytest.raises(plait.Error, match="set TMPDIR to a folder other than nowhere"):
        plait.Dataset("a.npz")


def test_the_command_takes_more_shards_than_it_may_open():
    data = sequences(100, 2)
    paths = write_shards([rows(data, [i]) for i in range(100)])
    np.savez("held_out.npz", **DATA)
    tagger().save("m.onnx")
    expected = descend([[rows(data, slice(at, at + 50))] for at in (0, 50)])
    words = [*SGD_WORDS, "--no-shuffle", "--batch-size", 50, "--validation", "held_out.npz"]
    done = run_command(
        *("train", "m.onnx", *paths, *words, "-o", "o.onnx"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)),
    )
    np.testing.assert_allclose(initializers("o.onnx")["w"], expected, 1e-12)
    assert f"validation loss {loss_of(expected, [DATA]):.4g}" in done.stderr


def test_the_command_asks_for_what_shards_need():
    write_shards([DATA])
    tagger().save("m.onnx")
    words = ["train", "m.onnx", "shards", "-o", "o.onnx"]
    assert "needs --loss" in run_command(*words, status=2).stderr
    assert "no file '0,1'" in run_command(*words, *SGD_WORDS, "--validation=0,1", status=2).stderr
    assert "--resize has no effect" in run_command(*words, *SGD_WORDS, "--resize", 8).stderr


@pytest.mark.skipif(IS_SANITIZED, reason="it is slow, and the budget is the same")
@pytest.mark.parametrize("kind", ["stored", "compressed", "safetensors"])
def test_one_file_of_ten_times_the_budget(kind):
    x = np.zeros((10240, 2048), np.float32)
    x[:, 0] = np.arange(10240) % 2
    (path,) = write_shards([{"x": x, "t": 3 * x[:, :1]}], kind)
    text = "g (float[N,2048] x) => (float[N,1] y) { y = MatMul(x, w) }"
    plait.load(parse(text, constants={"w": np.zeros((2048, 1), np.float32)})).save("m.onnx")
    words = ["--loss", "mse", "--target", "t", "--optimizer", "sgd", "--lr", 0.5, "--threads", 1]
    run_command("train", "m.onnx", path, *words, "--batch-size=64", "--max-memory=8M", "-oo.onnx")
    assert initializers("o.onnx")["w"][0, 0] == pytest.approx(3, 1e-5)
