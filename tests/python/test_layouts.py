"""Copies between layouts, and the operators that turn short rows into columns, against numpy."""

import numpy as np
import pytest
from support import assert_close, assert_same_as_oracles, run_plait, run_reference, single_node

TYPES = ["u1", "i2", "f4", "i8", "O"]


def distinct(shape, dtype):
    numbers = np.random.default_rng(0).integers(0, 250, shape)
    return numbers.astype(str).astype(object) if dtype == "O" else numbers.astype(dtype)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(2, 3, 300), (2, 300, 3), (1, 16, 16), (3, 17, 83), (1, 70, 9)])
def test_planes_are_transposed(shape, dtype):
    x = distinct(shape, dtype)
    (y,) = run_plait(*single_node("Transpose", [x], perm=[0, 2, 1]))
    np.testing.assert_array_equal(y, x.transpose(0, 2, 1))


@pytest.mark.parametrize("dtype", TYPES)
def test_short_rows_are_joined(dtype):
    parts = [distinct((3, 40, width), dtype) for width in (1, 2, 3, 4, 8, 16)]
    parts += [np.broadcast_to(distinct((3, 1, 2), dtype), (3, 40, 2)), parts[2][..., ::-1]]
    (y,) = run_plait(*single_node("Concat", parts, axis=2))
    np.testing.assert_array_equal(y, np.concatenate(parts, 2))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("width", [33, 64, 101])
def test_elements_are_repeated(width, dtype):
    x = distinct((5, 1), dtype)
    (y,) = run_plait(*single_node("Expand", [x, np.int64([5, width])]))
    np.testing.assert_array_equal(y, np.broadcast_to(x, (5, width)))


@pytest.mark.parametrize("width", [1, 2, 5, 8, 12, 13])
@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax", "Hardmax", "ArgMax", "ArgMin"])
def test_many_short_rows(op, width):
    x = np.random.default_rng(width).integers(-4, 4, (301, width)).astype("f")
    assert_same_as_oracles(*single_node(op, [x], axis=1))


@pytest.mark.parametrize("dtype", ["u1", "i1"])
@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_resized_bytes_are_rounded_and_saturate(mode, dtype):
    x = np.random.default_rng(0).choice([0, 1, 100, 127, 128, 255], (7, 5, 3)).astype(dtype)
    sizes, limits = np.int64([14, 20, 3]), np.iinfo(dtype)
    (exact,) = run_reference(*single_node("Resize", [x.astype("d"), None, None, sizes], mode=mode))
    (y,) = run_plait(*single_node("Resize", [x, None, None, sizes], mode=mode))
    assert y.dtype == dtype
    assert_close(y.astype("d"), exact.round().clip(limits.min, limits.max), 0)
