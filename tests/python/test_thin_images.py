"""Images that would leave vectors empty: those with few channels, and signals shaped as columns."""

import numpy as np
import pytest
from support import assert_same_as_oracles, assert_same_as_plain, parse
from support.plans import planned_operators


def normal(*shape):
    return np.random.default_rng(len(shape)).normal(0, 0.5, shape).astype(np.float32)


def on_image(body, shape, **constants):
    model = parse(f"g (float{list(shape)} x) => (y) {{ {body} }}", constants=constants)
    return model, {"x": normal(*shape)}


@pytest.mark.parametrize("channels", [1, 2, 3, 5])
@pytest.mark.parametrize(
    "body",
    [
        "y = Conv<group = {c}, pads = [2, 1, 0, 3]>(x, own, b)",
        "y = Conv<group = {c}, strides = [2, 3], dilations = [1, 2]>(x, own)",
        "c = Conv<pads = [1, 2, 1, 2]>(x, all, b) s = Add(c, x) y = Tanh(s)",
        "y = ConvTranspose<strides = [2, 2], pads = [1, 1, 0, 1]>(x, all, b)",
        "p = MaxPool<kernel_shape = [9, 9], pads = [4, 4, 4, 4]>(x) e = Equal(p, x) "
        "y = Cast<to = 1>(e)",
        "y = AveragePool<kernel_shape = [3, 7], pads = [1, 3, 0, 2]>(x)",
        "y = AveragePool<kernel_shape = [3, 4], strides = [2, 3], ceil_mode = 1>(x)",
        "y = InstanceNormalization(x, b, b)",
    ],
)
def test_few_channels(body, channels):
    weights = {"own": normal(channels, 1, 3, 5), "all": normal(channels, channels, 3, 5)}
    shape = (2, channels, 11, 149)
    assert_same_as_oracles(*on_image(body.format(c=channels), shape, b=normal(channels), **weights))


@pytest.mark.parametrize("channels", [1, 20])
@pytest.mark.parametrize(
    "body",
    [
        "y = Conv<pads = [2, 0, 1, 0]>(x, all)",
        "y = Conv<group = {c}, strides = [3, 2]>(x, own)",
        "y = Conv<pads = [0, 0, 0, 1]>(x, all)",
        "y = Conv<pads = [0, 1, 0, 0], strides = [1, 2]>(x, all)",
        "y = ConvTranspose<strides = [2, 3]>(x, all)",
        "y = MaxPool<kernel_shape = [5, 1], strides = [2, 1]>(x)",
    ],
)
def test_columns(body, channels):
    weights = {"own": normal(channels, 1, 5, 1), "all": normal(channels, channels, 5, 1)}
    assert_same_as_oracles(*on_image(body.format(c=channels), (2, channels, 300, 1), **weights))


def test_a_column_with_three_axes():
    assert_same_as_oracles(*on_image("y = Conv(x, w)", (2, 2, 90, 1, 1), w=normal(3, 2, 7, 1, 1)))


@pytest.mark.parametrize("length", [0, 1, 9000])
def test_a_bottleneck_of_a_column(length):
    model = parse(
        """g (float[2, 8, L, 1] x) => (y) {
            e = Conv<auto_pad = "SAME_UPPER">(x, expand) r = Relu(e)
            d = Conv<group = 24, pads = [2, 0, 2, 0]>(r, own) y = Conv(d, project) }""",
        constants={
            "expand": normal(24, 8, 1, 1),
            "own": normal(24, 1, 3, 1),
            "project": normal(3, 24, 1, 1),
        },
    )
    assert "Bottleneck" in planned_operators(model, {"x": normal(2, 8, 9, 1)})
    assert_same_as_plain(model, {"x": normal(2, 8, length, 1)})
