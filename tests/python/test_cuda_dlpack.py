"""Sharing memory on a CUDA device through DLPack, on the mock of CUDA."""

import numpy as np
import plait
import pytest
from plait import OrtValue
from support import assert_close, capsules, parse
from support.capsules import Producer
from support.cuda import calls, cuda_session, on_mock

NEGATION = parse("g (float[n,m] x) => (float[n,m] y) { y = Neg(x) }")
X = np.arange(6, dtype=np.float32).reshape(2, 3)


def share(kind, major):
    """The other library's memory is plait's, in capsules that do not say so."""
    session, device = cuda_session(NEGATION), plait.device("cuda")
    x, y = (OrtValue.ortvalue_from_numpy(each, "cuda") for each in (X, np.zeros(7, np.float32)))
    source = Producer(x.data_ptr(), (3, 2), (1, 3), device=(kind, 0), major=major)
    target = Producer(y.data_ptr(), (3, 2), offset=4, device=(kind, 0), major=major)
    before, waits = device.counters(), calls("cuStreamWaitEvent")
    assert session.run(None, {"x": source}, out={"y": target})[0] is target
    assert calls("cuStreamWaitEvent") == waits + 1
    assert all(device.counters()[name] == before[name] for name in ("uploads", "downloads"))
    assert [(each.streams, each.deletions) for each in (source, target)] == [([1], 1)] * 2
    np.testing.assert_array_equal(y.numpy()[1:].reshape(3, 2), -X.T)

    [result] = session.run_with_ort_values(None, {"x": X})
    capsule = result[1:].__dlpack__(stream=7, max_version=(1, 0))
    tensor = capsules.read(capsule).tensor
    assert (tensor.device_type, tensor.device_id) == (capsules.CUDA, 0)
    assert (tensor.data, tensor.byte_offset) == (result.data_ptr() + 12, 0)

    # Its consumer may still be reading a result that it has given back.
    del result, capsule
    waits = calls("cuStreamWaitEvent")
    assert_close(session.run(None, {"x": X}), [-X], 0)
    assert calls("cuStreamWaitEvent") == waits + 1

    empty = Producer(None, (0, 3), device=(kind, 0), major=major)
    assert session.run(None, {"x": empty})[0].shape == (0, 3)
    assert_close(plait.InferenceSession(NEGATION).run(None, {"x": source}), [-X.T], 0)


def share_each_kind():
    share(capsules.CUDA, 1)
    share(capsules.CUDA_MANAGED, 0)


def test_memory_is_shared_in_the_order_of_the_default_stream():
    on_mock(share_each_kind)


def use_two_devices():
    assert plait.get_device() == "GPU"
    assert plait.get_available_providers()[0] == "CUDAExecutionProvider"
    session = plait.InferenceSession(NEGATION, None, [("CUDAExecutionProvider", {"device_id": 1})])
    first = OrtValue.ortvalue_from_numpy(X, "cuda", 0)
    [second] = session.run_with_ort_values(None, {"x": first})
    assert second.__dlpack_device__() == (capsules.CUDA, 1)
    first.update_inplace(second)
    np.testing.assert_array_equal(first.numpy(), -X)
    with pytest.raises(plait.Error, match="on cuda:0, but the session runs on cuda:1"):
        session.run(None, {"x": X}, out={"y": first})


def test_tensors_cross_between_devices():
    on_mock(use_two_devices, devices=2)


def bind_addresses():
    session, device = cuda_session(NEGATION), plait.device("cuda")
    x, y = (OrtValue.ortvalue_from_numpy(X, "cuda") for _ in range(2))
    binding, before, waits = session.io_binding(), device.counters(), calls("cuStreamWaitEvent")
    binding.bind_input("x", "cuda", 0, np.float32, X.shape, x.data_ptr())
    binding.bind_output("y", "cuda", 0, np.float32, X.shape, y.data_ptr())
    for _ in range(3):
        session.run_with_iobinding(binding)
    assert calls("cuStreamWaitEvent") == waits + 3
    assert all(device.counters()[name] == before[name] for name in ("uploads", "downloads"))
    np.testing.assert_array_equal(y.numpy(), -X)


def test_bound_addresses_are_used_in_the_order_of_the_default_stream():
    on_mock(bind_addresses)
