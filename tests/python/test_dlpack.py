"""Sharing memory on the host with other libraries, through DLPack and OrtValue."""

import gc
import weakref

import ml_dtypes
import numpy as np
import onnxruntime
import plait
import pytest
from plait import OrtValue
from support import capsules, parse
from support.capsules import Disguised, Producer

NEGATION = parse("g (float[n,m] x) => (float[n,m] y) { y = Neg(x) }")


@pytest.fixture(scope="module")
def session():
    return plait.InferenceSession(NEGATION)


def matrix():
    return np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.mark.parametrize("dtype", list("?bBhHiIqQefdFD"))
def test_numpy_and_plait_share_each_type(dtype):
    view = np.arange(24).astype(dtype).reshape(4, 6)[::-2, 1:4].T
    taken = OrtValue.from_dlpack(view)
    for array in (taken.numpy(), np.from_dlpack(taken)):
        assert array.__array_interface__ == view.__array_interface__


@pytest.mark.parametrize("shape", [(), (0, 3)])
def test_scalars_and_empty_tensors(shape):
    array = np.full(shape, 7, np.float32)
    np.testing.assert_array_equal(np.from_dlpack(OrtValue.from_dlpack(array)), array, strict=True)


@pytest.mark.parametrize(
    ("dtype", "code"),
    [(ml_dtypes.bfloat16, 4), (ml_dtypes.float8_e4m3fn, 10), (ml_dtypes.float8_e5m2, 12)],
)
def test_types_that_numpy_cannot_export(dtype, code):
    array = np.array([1, -2], dtype)
    producer = Producer(array.ctypes.data, (2,), element=(code, 8 * array.itemsize, 1))
    np.testing.assert_array_equal(OrtValue.from_dlpack(producer).numpy(), array, strict=True)
    capsule = OrtValue.ortvalue_from_numpy(array).to_dlpack()
    tensor = capsules.read(capsule, capsules.Legacy).tensor
    assert (tensor.code, tensor.bits, tensor.data) == (code, 8 * array.itemsize, array.ctypes.data)


@pytest.mark.parametrize("major", [0, 1])
@pytest.mark.parametrize("kind", [capsules.CPU, capsules.CUDA_HOST])
def test_a_run_reads_and_writes_in_place_and_gives_the_memory_back(session, major, kind):
    x, y = matrix(), np.zeros(7, np.float32)
    source = Producer(x.ctypes.data, (3, 2), (1, 3), device=(kind, 0), major=major)
    target = Producer(y.ctypes.data, (3, 2), offset=4, device=(kind, 0), major=major)
    assert session.run(None, {"x": source}, out={"y": target})[0] is target
    np.testing.assert_array_equal(y[1:].reshape(3, 2), -x.T)
    assert [(each.streams, each.deletions) for each in (source, target)] == [([None], 1)] * 2


def test_a_donated_array_is_taken_over(session):
    x = matrix()
    [y] = session.run(None, {"x": Disguised(x)}, donate=["x"])
    assert np.shares_memory(x, y) and np.array_equal(y, -matrix())


def test_memory_lasts_as_long_as_any_view_or_capsule():
    array = matrix()
    watch, value = weakref.ref(array), OrtValue.from_dlpack(array)
    holders = [np.from_dlpack(value[1:]), value.to_dlpack(), value.__dlpack__(max_version=(1, 0))]
    del array, value
    while holders:
        gc.collect()
        assert watch() is not None
        holders.pop()
    assert watch() is None


def test_what_is_read_only_stays_so(session):
    x = matrix()
    frozen = Producer(x.ctypes.data, (2, 3), flags=capsules.READ_ONLY)
    np.testing.assert_array_equal(session.run(None, {"x": frozen})[0], -x)
    for writing in ({"out": {"y": frozen}}, {"donate": ["x"]}):
        with pytest.raises(plait.Error, match="is read-only"):
            session.run(None, {"x": frozen}, **writing)
    value = OrtValue.from_dlpack(frozen)
    assert not value.numpy().flags.writeable and not np.from_dlpack(value).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        value.to_dlpack()
    copy = np.from_dlpack(value, copy=True)
    assert copy.flags.writeable and not np.shares_memory(copy, x) and np.array_equal(copy, x)


@pytest.mark.parametrize(
    ("fault", "words", "deletions"),
    [
        ({"element": (2, 32, 4)}, r"no type for .* \(2, 32, 4\)", 1),
        ({"device": (capsules.METAL, 0)}, "no driver for DLPack's device type 8", 1),
        ({"device": (capsules.OPENCL, 0)}, "not of plait's context", 1),
        ({"device": (capsules.CUDA, 63)}, "cuda:63", 1),
        ({"major": 2}, "reads DLPack 1, not 2", 0),  # The capsule is still its producer's.
    ],
)
def test_a_tensor_that_plait_cannot_take(session, fault, words, deletions):
    x = matrix()
    producer = Producer(x.ctypes.data, (2, 3), **fault)
    with pytest.raises(plait.Error, match=f"input 'x': .*{words}"):
        session.run(None, {"x": producer})
    gc.collect()
    assert producer.deletions == deletions
    producer.__array__ = lambda *_, **__: x  # Then its own library copies it.
    np.testing.assert_array_equal(session.run(None, {"x": producer})[0], -x)


def test_a_capsule_is_used_once():
    capsule = np.array([1, 0], np.uint8).__dlpack__()
    assert OrtValue.from_dlpack(capsule, True).numpy().tolist() == [True, False]
    with pytest.raises(BufferError, match="not an unused DLPack capsule"):
        OrtValue.from_dlpack(capsule)


def test_ort_values_answer_as_onnx_runtimes_do():
    def use(engine):
        x = matrix()
        value = engine.OrtValue.ortvalue_from_numpy(x)
        value.update_inplace(2 * matrix())
        session = engine.InferenceSession(NEGATION.SerializeToString())
        [y] = session.run_with_ort_values(["y"], {"x": value})
        empty = engine.OrtValue.ortvalue_from_shape_and_type([4, 1], np.int64)
        questions = (
            "shape data_type element_type device_name is_tensor is_tensor_sequence has_value"
        )
        return (
            [getattr(each, ask)() for each in (y, empty) for ask in questions.split()],
            (y.numpy().tolist(), x.tolist(), y.tensor_size_in_bytes()),
            value.data_ptr() == x.ctypes.data,
        )

    assert use(plait) == use(onnxruntime)


@pytest.mark.models
@pytest.mark.parametrize("name", ["float32", "bfloat16"])
def test_pytorch_shares_inputs_outputs_and_results(torch, name):
    kind = {"float32": "float"}.get(name, name)
    session = plait.InferenceSession(
        parse(f"g ({kind}[n,m] x) => ({kind}[n,m] y) {{ y = Neg(x) }}")
    )
    x = torch.randn(3, 2).to(getattr(torch, name)).T
    y = torch.zeros_like(x)
    assert session.run(None, {"x": x}, out={"y": y})[0] is y and torch.equal(y, -x)
    [result] = session.run_with_ort_values(None, {"x": x})
    shared = torch.from_dlpack(result)
    assert shared.data_ptr() == result.data_ptr() and torch.equal(shared, -x)
    with pytest.raises(plait.Error, match=r"input 'x': .*detach"):
        session.run(None, {"x": x.requires_grad_()})
