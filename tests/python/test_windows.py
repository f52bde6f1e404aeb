"""Convolutions, pools and channel normalisations, against the oracles and the specification."""

import itertools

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
from support.arrays import normal

SEEDS = range(60)


def random_window(rng, automatic=True):
    """The sizes of an image, and the attributes of a window that fits it."""
    rank = int(rng.integers(1, 4))
    kernel, strides, dilations = (rng.integers(1, top, rank) for top in (5, 4, 3))
    attrs = {"kernel_shape": kernel.tolist(), "strides": strides.tolist()}
    if automatic and rng.random() < 0.3:
        # ONNX Runtime has no dilation with these, and lets their padding go negative.
        attrs["auto_pad"] = str(rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"]))
        attrs["strides"] = np.minimum(strides, kernel).tolist()
    else:
        attrs["dilations"] = dilations.tolist()
        attrs["pads"] = rng.integers(0, np.tile(kernel, 2)).tolist()
    return ((kernel - 1) * dilations + rng.integers(2, 7, rank)).tolist(), attrs


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
def test_convolutions(op, seed):
    rng = np.random.default_rng(seed)
    sizes, attrs = random_window(rng)
    groups, inputs, outputs = (int(n) for n in rng.integers(1, 4, 3))
    shape = (groups * outputs, inputs) if op == "Conv" else (groups * inputs, outputs)
    if op == "ConvTranspose" and "pads" in attrs:
        attrs["output_padding"] = rng.integers(0, attrs["strides"]).tolist()
    operands = [
        normal(rng, 2, groups * inputs, *sizes),
        normal(rng, *shape, *attrs["kernel_shape"]),
        normal(rng, groups * outputs) if seed % 3 else None,
    ]
    constant = (1, 2) if seed % 2 else ()
    model, feeds = single_node(
        op, operands, constant=constant, symbolic=seed % 5 == 0, group=groups, **attrs
    )
    assert_same_as_oracles(model, feeds)


@pytest.mark.parametrize("dtype, tolerance", [(np.float64, 1e-13), (np.float16, 2e-3)])
@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
def test_convolutions_in_other_types_and_four_dimensions(op, dtype, tolerance):
    rng = np.random.default_rng(0)
    for rank in (2, 4):
        x = rng.standard_normal((1, 2, *[4] * rank)).astype(dtype)
        w = rng.standard_normal((2, 2, *[2] * rank)).astype(dtype)
        expected = np.zeros((1, 2, *[3 if op == "Conv" else 5] * rank))
        for tap in itertools.product(range(2), repeat=rank):
            weights = w[(..., *tap)].astype(np.float64)
            under = (..., *(slice(t, t + (3 if op == "Conv" else 4)) for t in tap))
            if op == "Conv":
                expected += np.einsum("nc...,mc->nm...", x[under], weights)
            else:
                expected[under] += np.einsum("nc...,cm->nm...", x, weights)
        model, feeds = single_node(op, [x, w], constant=(1,))
        for optimize in (False, True):
            assert_close(run_plait(model, feeds, optimize), [expected.astype(dtype)], tolerance)


@pytest.mark.parametrize("shape", [[9], [10], [12], [1, 2, 10]])
def test_transposed_convolution_to_a_stated_shape(shape):
    rng = np.random.default_rng(0)
    operands = [normal(rng, 1, 2, 4), normal(rng, 2, 2, 4)]
    expected = run_ort(
        *single_node("ConvTranspose", operands, strides=[3], output_shape=shape[-1:])
    )
    model, feeds = single_node("ConvTranspose", operands, strides=[3], output_shape=shape)
    assert_close(run_plait(model, feeds), expected)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
def test_pools(op, seed):
    rng = np.random.default_rng(seed)
    sizes, attrs = random_window(rng)
    if "pads" in attrs:
        attrs["ceil_mode"] = int(rng.integers(2))
    option = {"MaxPool": "storage_order", "AveragePool": "count_include_pad", "LpPool": "p"}[op]
    attrs[option] = int(rng.integers(2)) + (op == "LpPool") * int(rng.integers(1, 3))
    x = np.round(normal(rng, 2, int(rng.integers(1, 20)), *sizes) * 2)
    outputs = 2 if op == "MaxPool" and seed % 2 else 1
    assert_same_as_oracles(*single_node(op, [x], outputs=outputs, opset=22, **attrs))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.float16, np.float64])
def test_max_pool_types(dtype):
    x = np.random.default_rng(0).integers(-128, 128, (1, 2, 5, 5)).astype(dtype)
    model, feeds = single_node("MaxPool", [x], kernel_shape=[2, 2], pads=[1, 1, 1, 1])
    assert_same_as_oracles(model, feeds, 0)


@pytest.mark.parametrize("optimize", [False, True])
def test_max_pool_passes_nan_on(optimize):
    x = np.array([[[1, np.nan, 3, 2, -np.inf, -np.inf]]], np.float32)
    (y,) = run_plait(*single_node("MaxPool", [x], kernel_shape=[2]), optimize)
    np.testing.assert_array_equal(y, [[[np.nan, np.nan, 3, 2, -np.inf]]])


@pytest.mark.parametrize("op", ["GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"])
@pytest.mark.parametrize("sizes", [(5,), (3, 4), (2, 3, 2)])
def test_global_pools(op, sizes):
    assert_same_as_oracles(*single_node(op, [normal(np.random.default_rng(0), 2, 3, *sizes)]))


@pytest.mark.parametrize("shape", [(4, 3), (2, 3, 5), (2, 3, 4, 5)])
@pytest.mark.parametrize("opset, training", [(7, 0), (9, 0), (15, 0), (15, 1)])
def test_batch_normalization(shape, opset, training):
    rng = np.random.default_rng(0)
    operands = [normal(rng, *shape), *normal(rng, 3, 3), np.abs(normal(rng, 3))]
    attrs = {"training_mode": 1, "momentum": 0.7, "outputs": 3} if training else {}
    model, feeds = single_node("BatchNormalization", operands, opset=opset, epsilon=0.01, **attrs)
    assert_same_as_oracles(model, feeds, oracles=[run_reference if training else run_ort])


@pytest.mark.parametrize("shape", [(2, 6, 5), (1, 6, 70, 50)])
@pytest.mark.parametrize("groups, opset", [(None, 17), (2, 18), (3, 21)])
def test_group_normalizations_with_a_large_mean(shape, groups, opset):
    rng = np.random.default_rng(0)
    x, (scale, bias) = normal(rng, *shape) + 100, normal(rng, 2, groups if opset == 18 else 6)
    rows = x.astype(np.float64).reshape(shape[0], groups or 6, -1)
    rows = (rows - rows.mean(-1, keepdims=True)) / np.sqrt(rows.var(-1, keepdims=True) + 1e-5)
    expected = rows.reshape(shape[0], len(scale), -1) * scale[:, None] + bias[:, None]
    op, attrs = (
        ("GroupNormalization", {"num_groups": groups}) if groups else ("InstanceNormalization", {})
    )
    model, feeds = single_node(op, [x, scale, bias], opset=opset, **attrs)
    for optimize in (False, True):
        assert_close(
            run_plait(model, feeds, optimize), [expected.reshape(shape).astype(np.float32)], 2e-5
        )


@pytest.mark.parametrize("size", [1, 3, 9])
def test_lrn(size):
    x = normal(np.random.default_rng(0), 2, 6, 3, 4)
    assert_same_as_oracles(*single_node("LRN", [x], size=size, alpha=0.7, beta=0.6, bias=1.5))


@pytest.mark.parametrize("groups, offset_groups", [(1, 1), (2, 1), (1, 2)])
def test_deform_conv(groups, offset_groups):
    rng = np.random.default_rng(0)
    taps = offset_groups * 6
    operands = [
        normal(rng, 2, 4, 5, 6),
        normal(rng, 2, 4 // groups, 2, 3),
        normal(rng, 2, 2 * taps, 3, 3),
    ]
    operands += [normal(rng, 2), normal(rng, 2, taps, 3, 3)]
    attrs = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 1, 1]}
    model, feeds = single_node(
        "DeformConv", operands, group=groups, offset_group=offset_groups, **attrs
    )
    assert_same_as_oracles(model, feeds, oracles=[run_reference])


@pytest.mark.parametrize("optimize", [False, True])
def test_empty_batches_and_no_channels(optimize):
    w, bias = np.ones((3, 2, 2), np.float32), np.arange(3, dtype=np.float32)
    (y,) = run_plait(*single_node("Conv", [np.ones((0, 2, 4), np.float32), w]), optimize)
    assert y.shape == (0, 3, 3)
    (y,) = run_plait(
        *single_node("Conv", [np.ones((1, 0, 2), np.float32), w[:, :0], bias]), optimize
    )
    np.testing.assert_array_equal(y, bias.reshape(1, 3, 1))
    (y,) = run_plait(
        *single_node("Conv", [np.ones((1, 2, 0), np.float32), w, bias], pads=[1, 1]), optimize
    )
    np.testing.assert_array_equal(y, bias.reshape(1, 3, 1))


@pytest.mark.parametrize(
    "attrs, words",
    [
        ({"strides": [0]}, "strides holds 0"),
        ({"dilations": [2**40]}, "dilations holds"),
        ({"pads": [1]}, "pads has 1 entries"),
        ({"pads": [-1, 0]}, "pads holds -1"),
        ({"group": 0}, "group is 0"),
        ({"group": 2}, "do not divide"),
        ({"auto_pad": "SAME"}, "auto_pad is 'SAME'"),
        ({"kernel_shape": [3]}, "kernel_shape says 3"),
        ({"dilations": [4]}, "too small for a window"),
    ],
)
def test_bad_windows_are_refused(attrs, words):
    operands = [np.ones((1, 2, 4), np.float32), np.ones((3, 2, 2), np.float32)]
    with pytest.raises(plait.Error, match=words):
        run_plait(*single_node("Conv", operands, **attrs))


@pytest.mark.parametrize(
    "op, dtype, weights",
    [
        ("Conv", np.float32, (4, 2, 1, 1)),
        ("ConvTranspose", np.float32, (4, 1, 1, 1)),
        ("ConvInteger", np.uint8, (4, 2, 1, 1)),
        ("DeformConv", np.float32, (4, 2, 1, 1)),
    ],
)
def test_an_error_about_channels_names_the_groups(op, dtype, weights):
    operands = [np.ones((1, 2, 3, 3), dtype), np.ones(weights, dtype)]
    operands += [np.ones((1, 2, 3, 3), dtype)] * (op == "DeformConv")
    with pytest.raises(plait.Error, match=r"do not match: 2 and 4 \(2 groups of 2\)"):
        run_plait(*single_node(op, operands, group=2))


@pytest.mark.parametrize("shape", [(2, 6), (2, 6, 3)])
def test_lrn_of_halves_whose_squares_overflow(shape):
    x = (normal(np.random.default_rng(0), *shape) * 900).astype(np.float16)
    assert_same_as_oracles(*single_node("LRN", [x], size=3), 1e-3, [run_reference])


def test_unpooling_counts_indices_in_the_stated_shape():
    x = normal(np.random.default_rng(0), 2, 3, 5, 7)
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    pooled, places = run_ort(*single_node("MaxPool", [x], outputs=2, **window))
    model, feeds = single_node("MaxUnpool", [pooled, places, x.shape], **window)
    assert_close(run_plait(model, feeds)[0], np.where(np.isin(x, pooled), x, 0))
