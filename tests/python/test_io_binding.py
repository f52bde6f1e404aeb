"""I/O binding, asynchronous runs, and the values that they use."""

import queue
import warnings

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import plait
import pytest
from plait import OrtValue
from support import assert_close, parse
from support.devices import counting
from support.runners import OPENCL

ARITHMETIC = parse("g (float[n, m] x) => (float[n, m] y, float[n, m] z) { y = Neg(x) z = Abs(x) }")
NEGATION = parse("g (float[n,m] x) => (float[n,m] y) { y = Neg(x) }")
X = np.arange(-3, 3, dtype=np.float32).reshape(2, 3)

both_engines = pytest.mark.parametrize("ort", [onnxruntime, plait])


def bound(ort, model=ARITHMETIC, **options):
    session = ort.InferenceSession(model.SerializeToString(), **options)
    return session, session.io_binding()


@both_engines
@pytest.mark.parametrize("element_type", [np.float32, onnx.TensorProto.FLOAT])
def test_addresses_are_read_and_written_on_each_run(ort, element_type):
    (session, binding), x, y = bound(ort), X.copy(), np.zeros_like(X)
    binding.bind_input("x", "cpu", 0, element_type, x.shape, x.ctypes.data)
    binding.bind_output("y", "cpu", 0, element_type, y.shape, y.ctypes.data)
    for _ in range(2):
        x += 1
        binding.synchronize_inputs()
        session.run_with_iobinding(binding)
        binding.synchronize_outputs()
        assert_close(y, -x)
    (value,), (copy,) = binding.get_outputs(), binding.copy_outputs_to_cpu()
    assert value.data_ptr() == y.ctypes.data != copy.ctypes.data
    assert_close(copy, y)


@both_engines
def test_outputs_come_in_the_order_bound_and_follow_later_runs(ort):
    (session, binding), x = bound(ort), X.copy()
    binding.bind_cpu_input("x", x)
    binding.bind_output("z")
    binding.bind_ortvalue_output("y", ort.OrtValue.ortvalue_from_shape_and_type([2, 3], np.float32))
    assert not binding.get_outputs()[0].has_value()
    session.run_with_iobinding(binding)
    held = binding.get_outputs()
    x *= 2
    session.run_with_iobinding(binding)
    assert_close([each.numpy() for each in held], [abs(x), -x])

    binding.clear_binding_outputs()
    binding.bind_output("z")
    binding.bind_ortvalue_input("x", ort.OrtValue.ortvalue_from_numpy(X[:1]))
    session.run_with_iobinding(binding)
    assert_close([*binding.copy_outputs_to_cpu(), held[0].numpy()], [abs(X[:1]), abs(x)])


@both_engines
def test_one_buffer_may_be_input_and_output(ort):
    (session, binding), value = bound(ort, NEGATION), ort.OrtValue.ortvalue_from_numpy(X.copy())
    binding.bind_ortvalue_input("x", value)
    binding.bind_ortvalue_output("y", value)
    session.run_with_iobinding(binding)
    assert_close(value.numpy(), -X)


def test_a_bound_run_holds_no_copy():
    """The budget has no room for the input or the output."""
    x = np.ones((1024, 1024), np.float32)
    y, session = np.empty_like(x), plait.InferenceSession(plait.load(NEGATION, max_memory=2 << 20))
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_output("y", "cpu", 0, np.float32, y.shape, y.ctypes.data)
    session.run_with_iobinding(binding)
    assert_close(y, -x)
    with pytest.raises(plait.Error, match="budget"):
        session.run(None, {"x": x})


def test_a_cache_in_two_buffers_is_no_cause_for_a_warning():
    text = (
        "g (float[1, n] past, float[1, 1] new) => (present) { present = Concat<axis=1>(past, new) }"
    )
    session, binding = bound(plait, parse(text))
    present = OrtValue.ortvalue_from_shape_and_type([1, 4], np.float32)
    binding.bind_cpu_input("past", X[:1])
    binding.bind_cpu_input("new", [[7]])
    binding.bind_ortvalue_output("present", present)
    with warnings.catch_warnings(action="error"):
        session.run_with_iobinding(binding)
    assert present.numpy().tolist() == [[-3, -2, -1, 7]]


def test_on_a_device_nothing_crosses_to_the_host():
    session, binding = bound(plait, NEGATION, providers=[OPENCL])
    x, y = (OrtValue.ortvalue_from_numpy(X, "opencl") for _ in range(2))
    binding.bind_input("x", "opencl", 0, np.float32, X.shape, x.data_ptr())
    with counting() as moved:
        binding.bind_output("y", "opencl", 0, np.float32, X.shape, y.data_ptr())
        session.run_with_iobinding(binding)
        binding.bind_ortvalue_input("x", y)
        binding.bind_output("y", "opencl")
        session.run_with_iobinding(binding)
    assert moved["uploads"] == moved["downloads"] == 0
    assert binding.get_outputs()[0].device_name() == "opencl"
    assert_close([y.numpy(), *binding.copy_outputs_to_cpu()], [-X, X])


@pytest.mark.parametrize("providers", [[], [OPENCL]])
@pytest.mark.parametrize("device", ["cpu", "opencl"])
@pytest.mark.parametrize("has_memory", [False, True])
def test_an_output_goes_to_the_device_that_is_asked_for(providers, device, has_memory):
    session, binding = bound(plait, NEGATION, providers=providers)
    binding.bind_cpu_input("x", X)
    binding.bind_output("y", device)
    if has_memory:
        binding.bind_ortvalue_output("y", OrtValue.ortvalue_from_numpy(X.copy(), device))
    session.run_with_iobinding(binding)
    (y,) = binding.get_outputs()
    assert y.device_name() == device
    assert_close(y.numpy(), -X)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda s, b: b.bind_cpu_input("xx", X), "no input 'xx'; did you mean 'x'"),
        (lambda s, b: b.bind_output("w"), "no output 'w'"),
        (lambda s, b: b.bind_output("y", buffer_ptr=8), "needs a type and a shape"),
        (lambda s, b: b.bind_input("x", "cpu", 0, np.float32, [1], 0), "at the address 0"),
        (lambda s, b: b.bind_input("x", "cpu", 0, np.float32, [-1], 8), r"of shape \[-1\]"),
        (lambda s, b: b.bind_input("x", "cpu", 0, 99, [1], 8), "no type of number like 99"),
        (lambda s, b: b.bind_input("x", "cpu", 0, onnx.TensorProto.INT4, [2], 8), "packs int4"),
        (lambda s, b: s.run_with_iobinding(b), "no output is bound"),
        (lambda s, b: (b.bind_output("y"), s.run_with_iobinding(b)), "'x' is missing"),
        (lambda s, b: bound(plait)[0].run_with_iobinding(b), "another session's"),
    ],
)
def test_bad_bindings(call, words):
    with pytest.raises((plait.Error, ValueError), match=words):
        call(*bound(plait))


def test_a_destination_of_another_shape_is_refused():
    session, binding = bound(plait)
    binding.bind_cpu_input("x", X)
    binding.bind_ortvalue_output("y", OrtValue.ortvalue_from_shape_and_type([3, 3], np.float32))
    with pytest.raises(plait.Error, match="output 'y'"):
        session.run_with_iobinding(binding)


@both_engines
def test_asynchronous_runs_report_results_and_failures(ort):
    options, calls = ort.SessionOptions(), queue.Queue()
    options.intra_op_num_threads = 2
    session, _ = bound(ort, sess_options=options)
    session.run_async(["z"], {"x": X}, lambda *args: calls.put(args), "first")
    assert_close(calls.get(timeout=60), ([abs(X)], "first", ""))
    session.run_async(None, {"x": X[0]}, lambda *args: calls.put(args), "second")
    results, tag, error = calls.get(timeout=60)
    assert (results, tag) == ([], "second") and "rank" in error


def test_bits_take_another_type_and_values_copy():
    bits = np.array([0x3F80, 0xC000], np.uint16)
    value = OrtValue.ortvalue_from_numpy_with_onnx_type(bits, onnx.TensorProto.BFLOAT16)
    assert value.data_ptr() == bits.ctypes.data and not value.is_sparse_tensor()
    memory = plait.OrtMemoryInfo("Cpu", plait.OrtAllocatorType(0), 0, plait.OrtMemType.DEFAULT)
    copy = OrtValue.ortvalue_from_shape_and_type([2], ml_dtypes.bfloat16, memory_info=memory)
    plait.copy_tensors([value], [copy])
    assert copy.numpy().tolist() == [1, -2]
    with pytest.raises(plait.Error, match="cannot hold the bits"):
        OrtValue.ortvalue_from_numpy_with_onnx_type(bits, onnx.TensorProto.FLOAT)


def test_onnx_runtimes_own_values_are_taken():
    (session, binding), y = bound(plait), np.zeros_like(X)
    binding.bind_ortvalue_input("x", onnxruntime.OrtValue.ortvalue_from_numpy(X))
    binding.bind_ortvalue_output("y", onnxruntime.OrtValue.ortvalue_from_numpy(y))
    session.run_with_iobinding(binding)
    assert_close(y, -X)
