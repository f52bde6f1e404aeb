"""The random operators, by their statistics. Each bound is five standard errors."""

import math

import numpy as np
import plait
import pytest
from onnx import TensorProto
from support import assert_close, run_plait, single_node

COUNT = 100_000


def draw(op, *inputs, **attrs):
    return run_plait(*single_node(op, inputs, opset=22, **attrs))


def assert_frequency(hits, chance):
    assert abs(hits.mean() - chance) <= 5 * math.sqrt(chance * (1 - chance) / hits.size)


def sample(op, dtype, **attrs):
    if op.endswith("Like"):
        return draw(op, np.zeros(COUNT, np.int8), dtype=dtype, seed=1.0, **attrs)[0]
    return draw(op, shape=[COUNT], dtype=dtype, seed=1.0, **attrs)[0]


@pytest.mark.parametrize("dtype", [TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16])
@pytest.mark.parametrize("suffix", ["", "Like"])
def test_uniform_and_normal(suffix, dtype):
    uniform = sample("RandomUniform" + suffix, dtype, low=-1.0, high=3.0)
    assert uniform.min() >= -1
    assert uniform.max() < 3
    normal = sample("RandomNormal" + suffix, dtype, mean=1.0, scale=2.0)
    for level in (-0.5, 0, 1, 2.5):
        assert_frequency(uniform < level, (level + 1) / 4)
        assert_frequency(normal < level, math.erfc((1 - level) / math.sqrt(8)) / 2)
    for values in (uniform, normal):
        assert_frequency((values[1:] < 1) == (values[:-1] < 1), 0.5)


def test_a_seed_fixes_the_stream_of_a_session():
    def two_runs(**attrs):
        model, _ = single_node("RandomNormal", [], shape=[8], **attrs)
        session = plait.InferenceSession(model.SerializeToString())
        return [session.run(None, {})[0].tolist() for _ in range(2)]

    first, second = two_runs(seed=3.0)
    assert first != second
    assert two_runs(seed=3.0) == [first, second]
    assert two_runs(seed=4.0)[0] != first
    assert two_runs() != two_runs()


def test_bernoulli():
    chances = np.float32([0, 0.1, 0.5, 1])
    (hits,) = draw("Bernoulli", np.tile(chances, (COUNT, 1)), dtype=TensorProto.BOOL, seed=1.0)
    assert hits.dtype == bool
    for column, chance in zip(hits.T, chances, strict=True):
        assert_frequency(column, chance)


def test_multinomial():
    chances = np.array([[0, 0.2, 0.8, 0], [0.25, 0.25, 0, 0.5]])
    with np.errstate(divide="ignore"):
        logits = np.float32(np.log(chances) + 500)
    (classes,) = draw("Multinomial", logits, sample_size=COUNT, seed=1.0)
    assert classes.dtype == np.int32
    for (row, column), chance in np.ndenumerate(chances):
        assert_frequency(classes[row] == column, chance)
    with pytest.raises(plait.Error, match="gives no class a chance"):
        draw("Multinomial", np.float32([[-np.inf, -np.inf]]))


@pytest.mark.parametrize("constant", [(), (1, 2)])
def test_dropout(constant):
    x, ratio = np.linspace(1, 2, COUNT, dtype=np.float32), np.float32(0.75)
    y, mask = draw("Dropout", x, ratio, np.True_, outputs=2, constant=constant, seed=1)
    assert_frequency(mask, 0.25)
    assert_close(y, 4 * x * mask)
    idle = draw("Dropout", x, ratio, np.False_, outputs=2, constant=constant)
    assert_close(idle, [x, np.ones(COUNT, bool)], 0)


def test_an_old_mask_has_the_type_of_the_data():
    x = np.float32([1, 2])
    assert_close(run_plait(*single_node("Dropout", [x], outputs=2, opset=7)), [x, np.ones_like(x)])
