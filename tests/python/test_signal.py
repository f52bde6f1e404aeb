"""Fourier transforms, windows and the mel filter bank."""

import numpy as np
import plait
import pytest
from support import (
    assert_close,
    assert_same_as_oracles,
    run_ort,
    run_plait,
    run_reference,
    single_node,
)


@pytest.mark.parametrize("length", [*range(1, 41), 64, 127, 360, 400, 961, 1009, 2 * 37 * 41])
def test_any_length(length):
    x = np.random.default_rng(length).normal(size=(2, length, 2))
    expected = np.fft.fft(x.view(np.complex128), axis=1).copy().view(np.float64)
    assert_close(run_plait(*single_node("DFT", [x]))[0], expected, 1e-13)


@pytest.mark.parametrize("seed", range(60))
def test_dft_forms(seed):
    rng = np.random.default_rng(seed)
    inverse, onesided = seed % 2, seed // 2 % 2
    parts = 1 + inverse if onesided else rng.integers(1, 3)
    x = rng.normal(size=(*rng.integers(2, 9, 3), parts)).astype(np.float32)
    length = np.int32(rng.integers(1, 12)) if rng.random() < 0.6 else None
    axis, attrs = int(rng.choice([0, 1, 2, -2, -3])), {"inverse": inverse, "onesided": onesided}
    for model, feeds in [
        single_node("DFT", [x, length, np.int64(axis)], symbolic=True, **attrs),
        single_node("DFT", [x, length], opset=17, axis=axis, constant=[1], **attrs),
    ]:
        assert_same_as_oracles(model, feeds, oracles=[run_reference])


@pytest.mark.parametrize(("parts", "onesided"), [(1, 1), (1, 0), (2, 0)])
@pytest.mark.parametrize("windowed", [False, True])
def test_stft(parts, onesided, windowed):
    rng = np.random.default_rng(0)
    signal, window = rng.normal(size=(2, 70, parts)).astype("f"), rng.random(12, np.float32)
    inputs = [signal, np.int64(5), *([window] if windowed else [None, np.int64(12)])]
    model, feeds = single_node("STFT", inputs, onesided=onesided, symbolic=True)
    assert_same_as_oracles(model, feeds, oracles=[run_reference])


@pytest.mark.parametrize("periodic", [0, 1])
@pytest.mark.parametrize("op", ["HannWindow", "HammingWindow", "BlackmanWindow"])
def test_windows(op, periodic):
    for size in (2, 9, 400):
        model, feeds = single_node(op, [np.int32(size)], periodic=periodic)
        np.testing.assert_allclose(run_plait(model, feeds), run_reference(model, feeds), atol=1e-6)


@pytest.mark.parametrize(
    ("opset", "attrs", "alpha", "beta"),
    [
        (17, {}, 25 / 46, 21 / 46),
        (28, {}, 25 / 46, 21 / 46),
        (29, {}, 0.54, 0.46),
        (29, {"alpha": 0.75, "beta": 0.125}, 0.75, 0.125),
    ],
)
def test_hamming_windows_keep_the_weights_of_their_opset(opset, attrs, alpha, beta):
    model, feeds = single_node("HammingWindow", [np.int64(4)], opset=opset, **attrs)
    expected = [np.float32([alpha - beta, alpha, alpha + beta, alpha])]
    assert_close(run_plait(model, feeds), expected, 1e-6)
    simplified = plait.load(model.SerializeToString()).simplify().to_bytes()
    assert_close(run_ort(simplified, feeds), expected, 1e-6)


@pytest.mark.parametrize("dtype", [-1, 8, 99])
def test_a_window_must_be_of_numbers(dtype):
    with pytest.raises(plait.Error, match=f"'output_datatype' is {dtype}"):
        run_plait(*single_node("HammingWindow", [np.int64(4)], output_datatype=dtype))


@pytest.mark.parametrize("sizes", [(8, 16, 8192), (80, 400, 16000), (40, 511, 22050)])
def test_mel_filters(sizes):
    edges = np.float32([20, 0.45 * sizes[2]])
    assert_same_as_oracles(*single_node("MelWeightMatrix", [*np.int64(sizes), *edges]))


@pytest.mark.parametrize(
    ("op", "inputs", "message"),
    [
        ("DFT", [np.ones((4, 3), "f")], "not 1 or 2"),
        ("DFT", [np.ones((4, 1), "f"), np.int64(0)], "must be positive"),
        ("DFT", [np.ones((4, 1), "f"), None, np.int64(-1)], "last axis"),
        ("STFT", [np.ones((1, 9, 1), "f"), np.int64(0), None, np.int64(4)], "frame_step"),
        ("HannWindow", [np.int64(-1)], "negative"),
        ("MelWeightMatrix", [*np.int64([4, 16, 100]), *np.float32([0, 9000])], "sample rate"),
    ],
)
def test_refusals(op, inputs, message):
    with pytest.raises(plait.Error, match=message):
        run_plait(*single_node(op, inputs, constant=[1, 2, 3]))
