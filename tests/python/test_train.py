"""Training, against the losses and optimisers as PyTorch documents them, written out in numpy."""

import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import plait
import pytest
from support.command import COMMAND, MODELS, ROOT, run_command
from support.compare import assert_close
from support.devices import DEVICE, counting
from support.graphs import parse
from support.runners import run_ort
from support.training import initializers

pytestmark = [
    pytest.mark.usefixtures("in_scratch_folder"),
    pytest.mark.filterwarnings("ignore:the array"),  # DATA has a target for each loss.
]

RNG = np.random.default_rng(0)
START = {"w": RNG.standard_normal((4, 3)), "b": RNG.standard_normal(3)}
DATA = {
    "x": RNG.standard_normal((22, 4)),
    "cross-entropy": RNG.integers(0, 3, 22),
    "mse": RNG.standard_normal((22, 3)),
    "bce": RNG.integers(0, 2, (22, 3)).astype(float),
}


def linear(last="Identity", batch="N", dtype=np.float64):
    name = {np.float64: "double", np.float32: "float", np.float16: "float16"}[dtype]
    text = f"""g ({name}[{batch},4] x) => ({name}[{batch},3] y) {{
        z = Gemm(x, w, b)
        y = {last}(z)
    }}"""
    constants = {key: array.astype(dtype) for key, array in START.items()}
    return plait.load(parse(text, constants=constants))


def expected_gradients(weights, loss, rows):
    x, target = DATA["x"][rows], DATA[loss][rows]
    z = x @ weights["w"] + weights["b"]
    if loss == "cross-entropy":
        slope = (np.exp(z) / np.exp(z).sum(1, keepdims=True) - np.eye(3)[target]) / len(z)
    else:
        slope = (2 * (z - target) if loss == "mse" else 1 / (1 + np.exp(-z)) - target) / z.size
    return {"w": x.T @ slope, "b": slope.sum(0)}


def expected_weights(loss, optimizer="adamw", momentum=0, weight_decay=None, clip_norm=np.inf):
    """After four epochs in batches of five, the last of them short: twenty steps."""
    weights, lr = dict(START), 0.05
    first, second = dict.fromkeys(START, 0), dict.fromkeys(START, 0)
    decay = {"adamw": 0.01, "sgd": 0}[optimizer] if weight_decay is None else weight_decay
    for step in range(20):
        grads = expected_gradients(weights, loss, slice(step % 5 * 5, step % 5 * 5 + 5))
        norm = np.sqrt(sum(np.sum(grad**2) for grad in grads.values()))
        for name, raw in grads.items():
            grad = raw * min(1, clip_norm / (norm + 1e-6))
            if optimizer == "sgd":
                move = first[name] = momentum * first[name] + grad + decay * weights[name]
            else:
                first[name] = 0.9 * first[name] + 0.1 * grad
                second[name] = 0.999 * second[name] + 0.001 * grad**2
                spread = np.sqrt(second[name] / (1 - 0.999 ** (step + 1))) + 1e-8
                move = first[name] / (1 - 0.9 ** (step + 1)) / spread + decay * weights[name]
            weights[name] = weights[name] - lr * move
    return weights


def twenty_steps(model, loss, **settings):
    settings = {"lr": 0.05, "epochs": 4, "batch_size": 5, "shuffle": False} | settings
    return initializers(model.train(DATA, loss=loss, target=loss, **settings))


OPTIMIZERS = pytest.mark.parametrize(
    "settings",
    [
        {},
        {"weight_decay": 0, "clip_norm": 0.3},
        {"optimizer": "sgd"},
        {"optimizer": "sgd", "momentum": 0.9, "weight_decay": 0.1, "clip_norm": 0.5},
    ],
)


@pytest.mark.parametrize("loss", ["cross-entropy", "mse", "bce"])
@OPTIMIZERS
def test_twenty_steps(loss, settings):
    expected = expected_weights(loss, **settings)
    assert_close(twenty_steps(linear(), loss, **settings), expected, 1e-9)
    for dtype, tolerance in [(np.float32, 1e-5), (np.float16, 1e-2)]:
        narrow = {name: array.astype(dtype) for name, array in expected.items()}
        assert_close(twenty_steps(linear(dtype=dtype), loss, **settings), narrow, tolerance)


@OPTIMIZERS
def test_twenty_steps_on_a_device(settings):
    expected = {name: np.float32(w) for name, w in expected_weights("mse", **settings).items()}
    for batches in [{}, {"batch_size": 1, "accumulate": 5}]:
        got = twenty_steps(linear(dtype=np.float32), "mse", device=DEVICE, **settings, **batches)
        assert_close(got, expected, 1e-5)


def test_a_step_on_a_device_moves_only_the_batch_and_a_few_numbers():
    wide = {"w": np.ones((4, 4000), np.float32), "b": np.ones(4000, np.float32)}
    model = parse("g (float[N,4] x) => (y) { y = Gemm(x, w, b) }", constants=wide)
    batch = {"x": np.ones((2, 4), np.float32), "t": np.zeros((2, 4000), np.float32)}
    settings = {"loss": "mse", "target": "t", "schedule": "cosine", "total_steps": 9}
    trainer = plait.Trainer(model, batch, clip_norm=1, device=DEVICE, **settings)
    first = trainer.step(batch)
    with counting(DEVICE) as moved:
        assert trainer.step(batch).loss < first.loss
    assert moved["allocations"] == moved["compilations"] == 0 and moved["waits"] == 3
    assert moved["downloaded_bytes"] <= 32
    assert moved["uploaded_bytes"] < batch["x"].nbytes + batch["t"].nbytes + 256


def test_a_precision_is_for_a_device():
    with pytest.warns(UserWarning, match="precision has no effect"):
        plait.Trainer(linear(), DATA, loss="mse", target="mse", precision="tf32")


def test_the_command_trains_on_a_device():
    linear(dtype=np.float32).save("m.onnx")
    np.savez("data.npz", x=DATA["x"], t=DATA["mse"])
    words = "m.onnx data.npz --loss mse --target t --lr 0.05 --epochs 4 --batch-size 5 --no-shuffle"
    run_command("train", *words.split(), "--device", DEVICE, "-o", "out.onnx")
    expected = {name: np.float32(w) for name, w in expected_weights("mse").items()}
    assert_close(initializers("out.onnx"), expected, 1e-5)
    done = run_command("train", *words.split(), "--device", "tpu", "-o", "out.onnx", status=2)
    assert "--device" in done.stderr


def test_the_halves_of_a_step_on_a_device():
    settings = {"loss": "mse", "target": "mse", "optimizer": "sgd", "lr": 0.5, "lr_for": {"b": 2}}
    trainer = plait.Trainer(linear(dtype=np.float32), DATA, device=DEVICE, **settings)
    expected = expected_gradients(START, "mse", slice(None))
    for _ in range(2):
        grads = trainer.gradients(DATA)[0]
        assert_close({name: np.float64(grad) for name, grad in grads.items()}, expected, 1e-5)
    with pytest.raises(plait.Error, match="gradient of 'b' is NaN"):
        trainer.apply(grads | {"b": np.full(3, np.inf)})
    trainer.apply(expected)
    moved = {"w": START["w"] - 0.5 * expected["w"], "b": START["b"] - 2 * expected["b"]}
    assert_close(trainer.weights, {name: np.float32(w) for name, w in moved.items()}, 1e-6)


@pytest.mark.parametrize("devices", [("cpu", DEVICE), (DEVICE, "cpu")], ids="-".join)
def test_a_checkpoint_moves_between_the_cpu_and_a_device(devices):
    model, kept = linear(dtype=np.float32), {"checkpoint": "state", "resume": True}
    twenty_steps(model, "mse", device=devices[0], epochs=2, **kept)
    written = Path("state").read_bytes()
    twenty_steps(model, "mse", device=devices[1], epochs=2, **kept)
    assert Path("state").read_bytes() == written
    expected = {name: np.float32(w) for name, w in expected_weights("mse").items()}
    assert_close(twenty_steps(model, "mse", device=devices[1], **kept), expected, 1e-5)


def test_a_device_clips_by_the_norm_of_a_long_gradient():
    x = np.random.default_rng(1).standard_normal((1, 100_003), np.float32)
    model = parse("g (float[N,K] x) => (y) { y = Mul(x, w) }", constants={"w": 0 * x[0]})
    settings = {"loss": "own", "optimizer": "sgd", "lr": 1, "clip_norm": 0.5, "device": DEVICE}
    trainer = plait.Trainer(model, {"x": x}, **settings)
    trainer.apply({"w": x[0]})
    np.testing.assert_allclose(trainer.weights["w"], -0.5 * x[0] / np.linalg.norm(x), 1e-5)


@pytest.mark.parametrize(("last", "loss"), [("Softmax", "cross-entropy"), ("Sigmoid", "bce")])
def test_probabilities_are_traced_to_their_logits(last, loss):
    assert_close(twenty_steps(linear(last), loss), expected_weights(loss), 1e-9)


def test_accumulation_and_a_fixed_batch_size_change_nothing():
    expected = expected_weights("mse")
    assert_close(twenty_steps(linear(), "mse", batch_size=1, accumulate=5), expected, 1e-9)
    assert_close(twenty_steps(linear(batch=1), "mse"), expected, 1e-9)


def test_the_halves_of_a_step():
    trainer = plait.Trainer(linear(), DATA, loss="bce", target="bce", optimizer="sgd", lr=0.5)
    grads, metrics = trainer.gradients(DATA)
    assert_close(grads, expected_gradients(START, "bce", slice(None)), 1e-12)
    z = DATA["x"] @ START["w"] + START["b"]
    assert metrics.loss == pytest.approx(np.mean(np.logaddexp(0, z) - DATA["bce"] * z))
    assert metrics.accuracy == pytest.approx(np.mean((z > 0) == DATA["bce"]))
    assert trainer.evaluate(DATA) == pytest.approx(metrics)
    with pytest.raises(plait.Error, match="gradient of 'b' is NaN"):
        trainer.apply(grads | {"b": np.full(3, np.nan)})
    trainer.apply(grads)
    assert_close(trainer.weights, {name: START[name] - 0.5 * grads[name] for name in START})


@pytest.mark.parametrize(
    "labels",
    [np.eye(3)[DATA["cross-entropy"]], DATA["cross-entropy"][:, None], DATA["cross-entropy"] * 1.0],
    ids=["shares", "column", "floats"],
)
def test_forms_of_labels(labels):
    batch = {"x": DATA["x"], "y": labels}
    grads, _ = plait.Trainer(linear(), batch, loss="cross-entropy", target="y").gradients(batch)
    assert_close(grads, expected_gradients(START, "cross-entropy", slice(None)), 1e-12)


def test_classes_on_the_last_axis_with_some_ignored():
    text = "g (double[N,T,4] x) => (double[N,T,3] y) { p = MatMul(x, w) \n y = Add(p, b) }"
    labels = np.where(np.arange(22) < 20, DATA["cross-entropy"], -100)
    batch = {"x": DATA["x"].reshape(2, 11, 4), "y": labels.reshape(2, 11)}
    trainer = plait.Trainer(parse(text, constants=START), batch, loss="cross-entropy", target="y")
    assert_close(
        trainer.gradients(batch)[0], expected_gradients(START, "cross-entropy", slice(20)), 1e-12
    )


def test_a_glob_freezes_the_rest():
    trained = twenty_steps(linear(), "mse", wrt="b*")
    assert np.array_equal(trained["w"], START["w"])
    assert not np.allclose(trained["b"], START["b"])


def test_statistics_that_share_a_tensor_with_weights_stay():
    model = parse("""
        g (double[N,4] x) => (double[N,4] y)
        <double[4] ones = {1, 1, 1, 1}, double[4] zeros = {0, 0, 0, 0}> {
            y = BatchNormalization(x, ones, zeros, zeros, ones)
        }""")
    trained = plait.load(model).train({"x": DATA["x"], "y": 2 * DATA["x"]}, loss="mse", target="y")
    values = initializers(trained)
    (node,) = onnx.load_from_string(trained.to_bytes()).graph.node
    scale, _, mean, variance = (values[name] for name in node.input[1:])
    assert (scale > 1).all()
    assert (mean == 0).all()
    assert (variance == 1).all()


def test_held_out_samples_are_measured_and_not_trained_on():
    reports = []
    settings = {"loss": "mse", "target": "mse", "shuffle": False, "batch_size": 4}
    trained = linear().train(DATA, validation=0.25, progress=reports.append, **settings)
    first, rest = ({k: v[rows] for k, v in DATA.items()} for rows in (slice(16), slice(16, 22)))
    assert_close(initializers(trained), initializers(linear().train(first, **settings)), 0)
    assert [report.validation is None for report in reports] == [True, True, True, False]
    measured = plait.Trainer(trained, rest, loss="mse", target="mse").evaluate(rest)
    assert reports[-1].validation.loss == pytest.approx(measured.loss)


def test_resuming_at_any_step_gives_the_same_weights():
    settings = {"shuffle": True, "seed": 3, "validation": 0.1, "checkpoint": "state"}
    whole = twenty_steps(linear(), "mse", **settings)
    for last in [(1, 1), (2, 4), (4, 3)]:
        Path("state").unlink()
        twenty_steps(
            linear(), "mse", progress=lambda p, at=last: (p.epoch, p.step) == at, **settings
        )
        reports = []
        resumed = twenty_steps(linear(), "mse", resume=True, progress=reports.append, **settings)
        assert_close(resumed, whole, 0)
        assert len(reports) == 16 - 4 * (last[0] - 1) - last[1]
    with pytest.raises(plait.Error, match="other settings"):
        twenty_steps(linear(), "mse", resume=True, **settings | {"seed": 4})


def names_in_folder():
    return sorted(path.name for path in Path().iterdir())


def test_other_runs_checkpoints_are_kept_and_can_be_resumed():
    def stop_early(progress):
        return progress.epoch == 2

    twenty_steps(linear(), "mse", checkpoint="state", progress=stop_early)
    for number, loss in [(1, "bce"), (2, "mse")]:
        with pytest.warns(UserWarning, match=f"state was there .* kept as state.old-{number}"):
            twenty_steps(linear(), loss, checkpoint="state", checkpoint_steps=3)
    assert names_in_folder() == ["state", "state.old-1", "state.old-2"]
    reports = []
    resumed = twenty_steps(
        linear(), "mse", checkpoint="state.old-1", resume=True, progress=reports.append
    )
    assert len(reports) == 14
    assert_close(resumed, expected_weights("mse"), 1e-9)


def test_a_checkpoint_is_kept_with_its_external_weights():
    twenty_steps(linear(), "mse", checkpoint="state")
    before = initializers("state")
    onnx.save(
        onnx.load("state"),
        "state",
        save_as_external_data=True,
        location="state.data",
        size_threshold=0,
    )
    with pytest.warns(UserWarning, match="kept as state.old-1"):
        twenty_steps(linear(), "bce", checkpoint="state")
    Path("state.data").unlink()
    assert_close(initializers("state.old-1"), before, 0)


def test_a_checkpoint_behind_a_link_is_kept():
    Path("real").write_text("earlier")
    Path("state").symlink_to("real")
    with pytest.warns(UserWarning, match="real.old-1"):
        twenty_steps(linear(), "mse", checkpoint="state")
    assert Path("real.old-1").read_text() == "earlier"
    assert Path("state").is_symlink()
    assert "counters" in initializers("real")


@pytest.mark.filterwarnings("error")
def test_a_trainer_replaces_its_own_checkpoint_and_an_empty_file():
    Path("state").touch()
    trainer = plait.Trainer(linear(), DATA, loss="mse", target="mse")
    trainer.fit(DATA, checkpoint="state")
    trainer.fit(DATA, checkpoint="state")
    assert names_in_folder() == ["state"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"y": None}, "no array for the target 'y'; it has 'x'"),
        ({"x": DATA["x"][:5]}, "'x' has 5 samples, and the target 'y' has 22"),
        ({"x": DATA["x"][:, :2]}, "input 'x'"),
        ({"y": np.zeros((22, 2))}, "does not suit"),
        ({"y": np.full(22, 3)}, "holds 3, and classes are numbered from 0 to 2"),
        ({"y": np.full(22, -1)}, "holds -1"),
    ],
)
def test_bad_data_is_explained(change, words):
    data = {"x": DATA["x"], "y": DATA["cross-entropy"]} | change
    with pytest.raises(plait.Error, match=words):
        linear().train(
            {k: v for k, v in data.items() if v is not None}, loss="cross-entropy", target="y"
        )


DIGITS = [
    *("train", MODELS / "digits_untrained.onnx", MODELS / "digits_train.npz"),
    *("--loss", "cross-entropy", "--target", "label", "--batch-size", "32", "--threads", "1"),
]


def test_the_command_learns_the_digits():
    done = run_command(*DIGITS, "--epochs", 30, "--lr", 0.003, "-o", "out.onnx")
    assert "epoch 30/30: loss" in done.stderr
    trained, untrained = onnx.load("out.onnx"), onnx.load(DIGITS[1])
    assert (trained.graph.input, trained.graph.output) == (
        untrained.graph.input,
        untrained.graph.output,
    )
    held_out = np.load(MODELS / "digits_held_out.npz")
    (logits,) = run_ort(trained, {"image": held_out["image"]})
    assert np.mean(logits.argmax(1) == held_out["label"]) > 0.97


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_command_resumes_after_a_signal(how):
    words = [COMMAND, *DIGITS, "--epochs", "100000", "--checkpoint-steps", "7", "-o", "out.onnx"]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not Path("out.onnx.checkpoint").exists():
            time.sleep(0.01)
        process.send_signal(how)
    assert not Path("out.onnx").exists()
    epochs = int(initializers("out.onnx.checkpoint")["counters"][2]) + 1
    run_command(*DIGITS, "--epochs", epochs, "--resume", "-o", "out.onnx")
    run_command(*DIGITS, "--epochs", epochs, "-o", "whole.onnx")
    assert Path("out.onnx").read_bytes() == Path("whole.onnx").read_bytes()


def test_the_command_says_where_it_keeps_an_earlier_checkpoint():
    assert "warning" not in run_command(*DIGITS, "-o", "out.onnx").stderr
    earlier = Path("out.onnx.checkpoint").read_bytes()
    done = run_command(*DIGITS, "--lr", 0.01, "-o", "out.onnx")
    assert done.stderr.count("is kept as out.onnx.checkpoint.old-1") == 1
    assert Path("out.onnx.checkpoint.old-1").read_bytes() == earlier


def test_the_command_warns_of_settings_that_sgd_lacks():
    done = run_command(*DIGITS, "--optimizer", "sgd", "--eps", 0.1, "-o", "out.onnx")
    assert "--eps have no effect" in done.stderr


def test_a_checkpoint_of_the_first_release_is_resumed():
    """It holds one epoch at these settings. It must never be made again: users have its like."""
    released = ROOT / "tests/models/digits.checkpoint"
    stored = initializers(released)
    words = [*DIGITS, "--lr", 0.003, "--resume", "--checkpoint", shutil.copy(released, "state")]
    assert "epoch" not in run_command(*words, "--epochs", 1, "-o", "first.onnx").stderr
    for name, weight in initializers("first.onnx").items():
        assert np.array_equal(weight, stored[f"weight/{name}"])

    done = run_command(*words, "--epochs", 2, "-o", "second.onnx")
    assert "epoch 1/2" not in done.stderr
    assert "epoch 2/2" in done.stderr
    fingerprint, steps, _, _ = stored["counters"]
    assert initializers("state")["counters"].tolist() == [fingerprint, 2 * steps, 2, 0]
    run_command(*DIGITS, "--lr", 0.003, "--epochs", 2, "-o", "whole.onnx")

    # Rounding can put one sample on the other side of a kink, which moves a few weights by a part
    # of a step. So runs are compared over all the weights, and one that lost its moments must fail.
    forgetful = onnx.load(released)
    for tensor in forgetful.graph.initializer:
        if "/" in tensor.name and not tensor.name.startswith("weight/"):
            tensor.raw_data = bytes(len(tensor.raw_data))
    onnx.save(forgetful, "state")
    run_command(*words, "--epochs", 2, "-o", "forgetful.onnx")
    first, second, whole, forgetful = (
        np.concatenate([weight.ravel() for weight in initializers(f"{name}.onnx").values()])
        for name in ("first", "second", "whole", "forgetful")
    )
    epoch = np.linalg.norm(whole - first)
    assert np.linalg.norm(second - whole) < 1e-3 * epoch < 0.01 * np.linalg.norm(forgetful - whole)


def test_a_nan_loss_leaves_the_last_good_files():
    linear().save("m.onnx")
    np.savez("data.npz", x=DATA["x"], y=np.where(np.arange(22)[:, None] == 9, np.nan, DATA["mse"]))
    Path("out.onnx").write_text("earlier")
    words = ["m.onnx", "data.npz", "--loss", "mse", "--target", "y", "--no-shuffle"]
    done = run_command("train", *words, "--checkpoint-steps", 4, "-o", "out.onnx", status=1)
    assert "epoch 1, step 10: the loss is NaN" in done.stderr
    assert Path("out.onnx").read_text() == "earlier"
    assert all(
        np.isfinite(a).all() for k, a in initializers("out.onnx.checkpoint").items() if "/" in k
    )
