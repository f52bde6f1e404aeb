"""plait.ray, on a local cluster of two workers."""

import os
import signal

import numpy as np
import onnx
import plait
import pytest
from support import assert_close, run_plait
from support.command import BUILD, MODELS
from support.graphs import parse
from support.tagger import SGD, descend, sequences, tagger

pytestmark = pytest.mark.ray

DIGITS = MODELS / "digits.onnx"
IMAGES = np.load(MODELS / "digits_held_out.npz")["image"]


@pytest.fixture(scope="module")
def ray(tmp_path_factory):
    """A cluster that keeps to the loopback interface."""
    home = tmp_path_factory.mktemp("home")
    # Without this file Ray probes the clouds' metadata services, even with statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("PYTHONPATH", str(BUILD / "python"))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        import ray

        ray.init(address="local", num_cpus=3, include_dashboard=False, object_store_memory=2**28)
        yield ray
        ray.shutdown()


def digits_dataset(ray):
    rows = [{"id": i, "image": image.astype(np.float64)} for i, image in enumerate(IMAGES)]
    return ray.data.from_items(rows, override_num_blocks=12)


def assert_all_rows_are_right(predictions):
    rows = sorted(predictions.take_all(), key=lambda row: row["id"])
    assert [row["id"] for row in rows] == list(range(len(IMAGES)))
    assert_close([np.stack([row["logits"] for row in rows])], run_plait(DIGITS, {"image": IMAGES}))


def test_inference_equals_one_process(ray):
    assert_all_rows_are_right(plait.ray.predict(DIGITS, digits_dataset(ray), batch_size=16))


def test_inference_loses_no_row_when_a_worker_is_killed(ray, tmp_path, monkeypatch):
    marker = tmp_path / "killed"

    class Doomed(plait.ray._Predictor):
        def __call__(self, batch):
            if 200 in batch["id"] and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return super().__call__(batch)

    monkeypatch.setattr(plait.ray, "_Predictor", Doomed)
    assert_all_rows_are_right(plait.ray.predict(DIGITS, digits_dataset(ray), batch_size=16))
    assert marker.exists()


def weights(model):
    found = onnx.load_from_string(model.to_bytes()).graph.initializer
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in found}


def test_training_equals_one_process(ray):
    # The last batch has one sample, fewer than the workers, and some labels are to be ignored.
    data = {name: array[:91] for name, array in np.load(MODELS / "digits_train.npz").items()}
    data["label"][:8] = -100
    model = plait.load(MODELS / "digits_untrained.onnx")
    settings = {"loss": "cross-entropy", "target": "label", "optimizer": "sgd", "lr": 0.1}
    settings |= {"momentum": 0.9, "batch_size": 15, "epochs": 2, "seed": 3}
    expected = weights(model.train(data, **settings))
    assert_close(weights(plait.ray.train(model, data, workers=2, **settings)), expected, 1e-4)
    assert any(
        np.abs(expected[name] - start).max() > 0.01 for name, start in weights(model).items()
    )


def language_model():
    text = """g (int64[N,T] input_ids) => (double[N,T,5] words, double[N,T,1] mood) {
        states = Gather(table, input_ids)
        words = MatMul(states, w)
        mood = MatMul(states, v)
    }"""
    rng = np.random.default_rng(0)
    shapes = {"table": (5, 3), "w": (3, 5), "v": (3, 1)}
    return plait.load(parse(text, constants={k: rng.standard_normal(v) for k, v in shapes.items()}))


def test_every_loss_and_setting_equals_one_process(ray):
    rng = np.random.default_rng(0)
    data = {"input_ids": rng.integers(0, 5, (23, 6)), "feeling": rng.standard_normal((23, 6, 1))}
    data["kept"] = np.arange(6) < rng.integers(2, 7, (23, 1))
    words = plait.Loss(
        "next-token", "input_ids", "words", mask="kept", class_weights=[1, 2, 3, 4, 5]
    )
    settings = {"loss": [words, plait.Loss("mse", "feeling", "mood", weight=0.5)], "lr": 0.1}
    settings |= {"epochs": 9, "batch_size": 5, "accumulate": 2, "seed": 1, "clip_norm": 1}
    settings |= {"schedule": "cosine", "warmup": 2, "validation": 0.2, "patience": 2}
    settings |= {"min_delta": 0.3}
    alone, together = [], []
    expected = weights(language_model().train(data, progress=alone.append, **settings))
    found = plait.ray.train(language_model(), data, workers=3, progress=together.append, **settings)
    assert_close(weights(found), expected, 1e-10)
    assert [state[:4] for state in together] == [state[:4] for state in alone]
    assert together[-1].epoch < 9
    assert together[-1].validation == pytest.approx(alone[-1].validation)


def test_workers_read_their_own_samples_from_shards(ray, tmp_path):
    parts = [sequences(4, 2, 1), sequences(5, 6, 2)]
    for i, part in enumerate(parts):
        np.savez(tmp_path / f"{i}.npz", **part)
    alone, together = [], []
    settings = SGD | {"batch_size": 9, "epochs": 2, "validation": parts[0]}
    tagger().train(tmp_path, progress=alone.append, **settings)
    found = plait.ray.train(tagger(), tmp_path, progress=together.append, **settings)
    np.testing.assert_allclose(weights(found)["w"], descend([parts, parts]), 1e-12)
    np.testing.assert_allclose([s[4:] for s in together], [s[4:] for s in alone], 1e-12)


def test_batch_statistics_are_those_of_the_first_workers_share(ray):
    text = """g (double[N,3] x) => (double[N,3] y) {
        y, m2, v2 = BatchNormalization<training_mode=1, momentum=0.75>(x, s, b, m, v)
    }"""
    start = {"s": np.ones(3), "b": np.zeros(3), "m": np.zeros(3), "v": np.ones(3)}
    model = plait.load(parse(text, constants=start))
    x, t = np.random.default_rng(0).standard_normal((2, 8, 3))
    settings = {"loss": "mse", "target": "t", "shuffle": False}
    with pytest.warns(UserWarning, match="only each worker's share of a batch"):
        found = weights(plait.ray.train(model, {"x": x, "t": t}, batch_size=8, **settings))
    np.testing.assert_allclose(found["m"], 0.25 * x[:4].mean(0))
    expected = weights(model.train({"x": x, "t": t}, batch_size=4, accumulate=2, **settings))
    assert_close([found["s"], found["b"]], [expected["s"], expected["b"]], 1e-10)


def test_a_workers_traffic_does_not_grow_with_their_number(ray, monkeypatch, tmp_path):
    """Each worker is handed one piece of everybody's gradients, and then each piece's sum."""
    from plait import _ray_training

    class Metered(_ray_training._Replica):
        def add(self, *pieces):
            self.received = sum(piece.size for piece in pieces)
            return super().add(*pieces)

        def apply(self, *pieces):
            (tmp_path / str(os.getpid())).write_text(str(self.received + sum(map(len, pieces))))
            super().apply(*pieces)

    monkeypatch.setattr(_ray_training, "_Replica", Metered)
    plait.ray.train(tagger(), sequences(3, 2), workers=3, **SGD)
    assert [int(path.read_text()) for path in tmp_path.iterdir()] == [2 * 12] * 3


def test_what_workers_cannot_do_is_refused(ray):
    with pytest.raises(TypeError, match="takes no checkpoint"):
        plait.ray.train(tagger(), sequences(3, 2), checkpoint="state", **SGD)
    with pytest.raises(TypeError, match="cannot share an iterable"):
        plait.ray.train(tagger(), [sequences(3, 2)], **SGD)
    with pytest.raises(plait.Error, match="holds 9, and classes are numbered"):
        plait.ray.train(tagger(), sequences(3, 2) | {"t": np.full((3, 2), 9)}, workers=1, **SGD)
