"""Choosing a device in Python and in the command, keeping tensors there, and what goes wrong."""

import json
import os
import pickle
import re
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import plait
import pytest
from onnx import numpy_helper
from plait import OrtValue
from support import assert_close, capsules, parse, run_ort
from support.capsules import Disguised
from support.command import BUILD, run_command, run_program
from support.devices import counting
from support.runners import CPU, OPENCL

# Each elementwise program is a compilation, so the tests share few.
NEGATION = parse("g (float[n,m] x) => (float[n,m] y) { y = Neg(x) }")
X = np.arange(6, dtype=np.float32).reshape(2, 3)


def on_opencl(model=NEGATION):
    return plait.InferenceSession(model, providers=[OPENCL])


def there(array):
    return OrtValue.ortvalue_from_numpy(array, "opencl")


# Providers


def test_a_session_tells_its_provider_and_keeps_it_when_pickled():
    assert {CPU, OPENCL} <= set(plait.get_available_providers())
    assert plait.device("opencl") in plait.devices()
    session = plait.InferenceSession(NEGATION, providers=[CPU, OPENCL])
    assert session.get_providers() == [CPU]
    session.set_providers([OPENCL], [{"device_id": "0", "use_tf32": True}])
    for each in (session, pickle.loads(pickle.dumps(session))):
        assert each.get_providers() == [OPENCL, CPU]
        assert each.get_provider_options()[OPENCL] == {"device_id": "0", "use_tf32": "1"}
        assert [step["device"] for step in each.get_plan()] == ["opencl"]


def test_a_missing_provider_is_a_warning_and_the_next_is_taken():
    providers = ["CoreMLExecutionProvider", (OPENCL, {"device_id": 63}), (OPENCL, {"arena": 1})]
    with pytest.warns(UserWarning) as caught:
        assert plait.InferenceSession(NEGATION, None, providers).get_providers()[0] == OPENCL
    reasons = ["no such provider", "opencl:63 is not available: the last is", "no use in plait for"]
    for warning, reason in zip(caught, reasons, strict=True):
        assert reason in str(warning.message) and warning.filename == __file__


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((OPENCL,), "come in a list"),
        (([OPENCL], [{}, {}]), "a dict for each provider"),
        (([(OPENCL, {"device_id": -1})],), "device_id must be a whole number"),
    ],
)
def test_wrong_providers(arguments, words):
    with pytest.raises(plait.Error, match=words):
        plait.InferenceSession(NEGATION, None, *arguments)


# Tensors that stay


def test_tensors_pass_between_sessions_with_no_transfer():
    first, second, x, z = on_opencl(), on_opencl(), there(X), there(0 * X)
    with counting() as moved:
        [y] = first.run_with_ort_values(None, {"x": x})
        assert second.run(None, {"x": Disguised(y)}, out={"y": z})[0] is z
    assert (moved["kernels"], moved["waits"]) == (2, 2)
    assert moved["uploads"] == moved["downloads"] == 0
    first.run(None, {"x": 5 * X})
    del first, second
    assert (y.device_name(), y.shape(), y.dtype) == ("opencl", [2, 3], np.float32)
    assert_close([y.numpy(), np.asarray(z), x.numpy()], [-X, X, X], 0)


def test_a_result_shares_nothing_with_an_input_or_another_result():
    model = parse("g (float[n,m] x) => (float[n,m] a, float[n,m] b, float[n,m] c, int64[2] s)"
                  "{ a = Identity(x) b = Neg(x) c = Identity(b) s = Shape(x) }")  # fmt: skip
    x = there(X)
    results = on_opencl(model).run_with_ort_values(None, {"x": x})
    assert len({each.data_ptr() for each in (x, *results)}) == 5
    assert_close([each.numpy() for each in results], [X, -X, -X, np.array([2, 3])], 0)


def test_destinations_may_be_strided_empty_or_the_input_itself():
    session, whole = on_opencl(), there(X)
    session.run(None, {"x": whole[:, :2]}, out={"y": whole[:, 1:]})
    expected = np.concatenate([X[:, :1], -X[:, :2]], 1)
    np.testing.assert_array_equal(whole.numpy(), expected)
    session.run(None, {"x": whole[:0]}, out={"y": whole[2:]})
    with counting() as moved:
        session.run(None, {"x": whole}, out={"y": whole}, donate=["x"])
    assert moved["kernels"] == 1
    [y] = session.run(None, {"x": whole}, donate=["x"])
    np.testing.assert_array_equal(y, expected)
    host = np.zeros_like(X)
    session.run(None, {"x": there(X)}, out={"y": host})
    np.testing.assert_array_equal(host, -X)


def test_a_cache_grows_on_the_device():
    graph = "g (float[2,p] past, float[2,1] x) => (float[2,q] y) { y = Concat<axis=1>(past, x) }"
    session = on_opencl(parse(graph))
    cache = OrtValue.ortvalue_from_shape_and_type([2, 3], np.float32, "opencl")
    with warnings.catch_warnings(action="error"), counting() as moved:
        for n in range(3):
            feeds = {"past": cache[:, :n], "x": X[:, n : n + 1]}
            session.run(None, feeds, out={"y": cache[:, : n + 1]})
    assert moved["kernels"] == 3 and moved["downloads"] == 0
    np.testing.assert_array_equal(cache.numpy(), X)


def test_sequences_stay_too():
    model = parse(
        "g (float[n,m] x) => (seq(float[n,m]) s) { y = Neg(x) s = SequenceConstruct(x, y) }"
    )
    [pair] = on_opencl(model).run_with_ort_values(None, {"x": X})
    assert pair.is_tensor_sequence()
    assert_close(pair.numpy(), [X, -X], 0)
    last = parse("g (seq(float[n,m]) s) => (float[n,m] y) { y = SequenceAt(s, i) }", 21, {"i": 1})
    for session in (on_opencl(last), plait.InferenceSession(last)):
        assert_close(session.run(None, {"s": pair}), [-X], 0)


def test_the_cpu_copies_what_it_reads_and_refuses_what_it_would_write():
    session, x = plait.InferenceSession(NEGATION), there(X)
    x.update_inplace(2 * X)
    assert_close(session.run(None, {"x": x}), [-2 * X], 0)
    assert plait.compare(NEGATION, feeds={"x": x})
    with pytest.raises(plait.Error, match="on opencl:0, but the session runs on the CPU"):
        session.run(None, {"x": X}, out={"y": x})
    with pytest.raises(plait.Error, match="cannot hold elements of type string"):
        there(np.array(["a"]))


def test_a_capsule_of_a_view_on_opencl():
    view = there(X)[1:, 1:]
    capsule = view.__dlpack__(max_version=(1, 0))
    tensor = capsules.read(capsule).tensor
    assert (
        view.__dlpack_device__() == (tensor.device_type, tensor.device_id) == (capsules.OPENCL, 0)
    )
    assert (tensor.data, tensor.byte_offset) == (view.data_ptr(), 16)
    assert (tensor.shape[:2], tensor.strides[:2]) == ([1, 2], [3, 1])
    np.testing.assert_array_equal(np.from_dlpack(view, device="cpu"), X[1:, 1:])
    with pytest.raises(BufferError, match="is on opencl:0"):
        np.from_dlpack(view, device="cpu", copy=False)


def test_adapters_are_uploaded_when_they_are_set():
    weights = {"w": np.ones((3, 200), np.float32)}
    base = plait.load(
        parse("g (float[n,3] x) => (float[n,200] y) { y = MatMul(x, w) }", 21, weights)
    )
    edited = onnx.load_from_string(base.add_lora(2).to_bytes())
    [b] = [each for each in edited.graph.initializer if each.name == "w/lora_B"]
    b.CopyFrom(numpy_helper.from_array(np.full((2, 200), 0.5, np.float32), b.name))
    session = on_opencl(base.add_lora(1))
    session.set_adapters(plait.load(edited))
    session.run(None, {"x": X})
    with counting() as moved:
        assert_close(session.run(None, {"x": X}), run_ort(edited, {"x": X}), 1e-5)
    assert moved["uploaded_bytes"] == X.nbytes and moved["downloads"] == 1


def test_threads_share_a_session():
    session = on_opencl()

    def work(seed):
        for rows in range(1, 30):
            x = np.full((rows, 50), seed + rows, np.float32)
            [y] = session.run_with_ort_values(None, {"x": there(x) if rows % 2 else x})
            assert_close([y.numpy(), *session.run(None, {"x": y})], [-x, x], 0)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(0, 400, 100)))


# Derivatives


def test_each_kind_of_derivative():
    model = plait.load(parse("g (float[n,m] x) => (float[n,m] y) { y = Mul(x, x) }"))
    ones = np.eye(6, dtype=np.float32).reshape(2, 3, 2, 3)
    for compute, expected in [
        (lambda **how: model.gradients(**how)["x_grad"], 2 * X),
        (lambda **how: model.per_sample_gradients(wrt="x", **how)["x_grad"], 2 * X[:, None]),
        (model.jacobian, 2 * X * ones),
        (model.hessian, 2 * np.einsum("abcd,abef->abcdef", ones, ones)),
    ]:
        with counting() as moved:
            assert_close([compute(feeds={"x": there(X)}, device="opencl")], [expected], 0)
        assert moved["kernels"] > 0
    with pytest.raises(plait.Error, match="opencl:63 is not available"):
        model.gradients({"x": X}, device="opencl:63")


def test_verifying_and_comparing_use_the_device():
    model = plait.load(NEGATION)
    for check in (lambda **how: model.verify_grad({"x": X}, **how), model.compare):
        with counting() as moved:
            assert check(device="opencl")["ok"]
        assert moved["kernels"] > 0
    with pytest.raises(plait.Error, match="two models both run plainly"):
        model.compare(model, device="opencl")


# The command


@pytest.fixture
def files(in_scratch_folder):
    os.makedirs("case/test_data_set_0")
    onnx.save(NEGATION, "case/model.onnx")
    for name, array in [("input", X), ("output", -X)]:
        onnx.save_tensor(numpy_helper.from_array(array), f"case/test_data_set_0/{name}_0.pb")
    np.save("x.npy", X)


JOBS = {
    "run": ["case/model.onnx", "x.npy"],
    "bench": ["case/model.onnx", "x.npy", "--runs", 3],
    "grad": ["case/model.onnx", "x.npy"],
    "compare": ["case/model.onnx", "x.npy"],
    "test": ["case"],
    "info": ["case/model.onnx", "--plan"],
}


@pytest.mark.parametrize(
    ("job", "pattern"),
    [
        ("run", r"min -5 "),
        ("bench", r"on opencl:0:\s+kernels +1\s+launches +1\s+waits +1\s+uploads +1 +24 B"),
        ("grad", r"x_grad .* min -1 +max -1"),
        ("compare", "OK: no difference"),
        ("test", "1 passed"),
        ("info", r"\(x\).*, on opencl"),
    ],
)
def test_each_job_takes_a_device(files, job, pattern):
    assert re.search(pattern, run_command(job, *JOBS[job], "--device", "opencl").stdout)
    refusal = run_command(job, *JOBS[job], "--device", "opencl:63", status=1)
    assert "opencl:63 is not available" in refusal.stderr


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("run case/model.onnx x.npy --device gpu", "'gpu' is not a device"),
        ("info case/model.onnx --device opencl", "add --plan"),
        ("grad case/model.onnx -o back.onnx --device opencl", "are for computing"),
        ("compare case/model.onnx case/model.onnx --device opencl", "are for one model"),
    ],
)
def test_a_device_that_would_do_nothing_is_wrong_usage(files, words, reason):
    assert reason in run_command(*words.split(), status=2).stderr


def test_the_command_lists_the_devices():
    device = plait.device("opencl")
    listed = {each["name"]: each for each in json.loads(run_command("devices", "--json").stdout)}
    assert listed["cpu"]["available"] and listed["opencl:0"]["model"] == device.model
    assert re.search(f"opencl:0 +{re.escape(device.model)}", run_command("devices").stdout)


# Errors


def run_script(text, **environment):
    preamble = "import os, numpy as np, plait\nx = np.ones((1, 1), np.float32)\n"
    environment = os.environ | environment | {"PYTHONPATH": str(BUILD / "python")}
    return run_program(sys.executable, "-c", preamble + text, env=environment)


def test_with_no_driver(files, tmp_path):
    (tmp_path / "vendors").mkdir()
    nothing = {"OCL_ICD_VENDORS": str(tmp_path / "vendors"), "OCL_ICD_FILENAMES": ""}
    reason = "OpenCL's loader finds no device"
    listing = run_command("devices", env=os.environ | nothing).stdout
    assert re.search(f"opencl +not available: {reason}", listing)
    words = ["run", *JOBS["run"], "--device", "opencl"]
    assert reason in run_command(*words, status=1, env=os.environ | nothing).stderr
    script = f"""
assert {OPENCL!r} not in plait.get_available_providers()
session = plait.InferenceSession("case/model.onnx", providers=[{OPENCL!r}])
print(session.get_providers(), session.run(None, dict(x=x))[0])
"""
    done = run_script(script, **nothing)
    assert reason in done.stderr and done.stdout == f"{[CPU]} [[-1.]]\n"


def test_a_tensor_too_large_for_the_device():
    session, side = on_opencl(), 1 << 21
    for attempt in (
        lambda: OrtValue.ortvalue_from_shape_and_type([side, side], np.float32, "opencl"),
        lambda: session.run_with_ort_values(None, {"x": np.broadcast_to(X[0, 0], (side, side))}),
    ):
        with pytest.raises(plait.Error, match=r"float32\[2097152, 2097152\] on opencl:0") as caught:
            attempt()
        assert caught.value.status == plait.Status.OUT_OF_MEMORY
    assert_close(session.run(None, {"x": X}), [-X], 0)


def test_after_a_fork(files):
    script = f"""
make = lambda: plait.InferenceSession("case/model.onnx", providers=[{OPENCL!r}])
session = make()
[y] = session.run_with_ort_values(None, dict(x=x))
if os.fork() == 0:
    for attempt in (lambda: session.run(None, dict(x=x)), y.numpy):
        try:
            attempt()
        except plait.Error as error:
            print(error.status.name, "forked" in str(error))
    del session, y, attempt
    print(make().run(None, dict(x=x))[0], flush=True)
    os._exit(0)
print(os.wait()[1], session.run(None, dict(x=y))[0])
"""
    done = run_script(script)
    assert done.stdout == "DEVICE_ERROR True\n" * 2 + "[[-1.]]\n0 [[1.]]\n"
    assert "is passed over" in done.stderr
