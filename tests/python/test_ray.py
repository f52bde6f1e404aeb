"""plait.ray, on a local cluster of two workers."""

import os
import signal

import numpy as np
import onnx
import plait
import pytest
from support import assert_close, run_plait
from support.command import BUILD, MODELS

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
