"""Whole models through CUDA, on its mock. tests/cuda has the tests of the driver alone."""

import os
import shutil

import numpy as np
import pytest
import toys
from support import assert_close, parse
from support.command import COMMAND, MODELS, run_command, run_program
from support.cuda import MOCK, calls, cuda_session, mock_environment, on_mock
from support.exports import assert_gradients, differentiate, run_gradient_model

DIGITS = MODELS / "digits.onnx"
pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def match_outputs(name, precision, tolerance):
    export = toys.get(name)
    session = cuda_session(export.path, precision)
    for sample in export.samples():
        for got, output in zip(session.run(None, sample.inputs), export.outputs, strict=True):
            assert_close(got, sample.outputs[output].astype(got.dtype), tolerance)
    assert calls("cuGraphLaunch") == 2


# TF32 rounds each operand of each product by up to 2^-11.
@pytest.mark.parametrize(
    "case", [("bert.dynamo", "float32", 1e-4), ("resnet.dynamo", "tf32", 1e-2)], ids=str
)
def test_a_toy_matches_pytorch_at_two_sizes(case):
    on_mock(match_outputs, *case)


def match_gradients(name):
    export = toys.get(name)
    sample, gradient = export.sample(), differentiate(export.path, [])
    run = cuda_session(gradient.SerializeToString()).run
    got = run_gradient_model(
        lambda _, feeds: run(None, feeds), gradient, sample.inputs, sample.cotangents
    )
    assert_gradients(got, export.weight_gradients(), 1e-4)


def test_gradients_match_pytorch():
    on_mock(match_gradients, "bert.dynamo")


def multiply(rows, depth, columns):
    """Returns how many products cuBLAS did. The operands fit TF32 but for a part that it drops."""
    model = parse("""g (float[2, M, K] a, float[2, N, K] b, float[N] c) => (float[2, M, N] y) {
        t = Transpose <perm = [0, 2, 1]> (b)  p = MatMul(a, t)  s = Add(p, c)  y = Relu(s) }""")
    random = np.random.default_rng(0)
    shapes = [(2, rows, depth), (2, columns, depth), columns]
    a, b, c = (random.integers(-9, 10, shape).astype(np.float32) for shape in shapes)
    feeds = {"a": a * np.float32(1 + 2**-13), "b": b, "c": c}
    (got,) = cuda_session(model.SerializeToString(), "tf32").run(None, feeds)
    np.testing.assert_array_equal(got, np.maximum(a @ b.transpose(0, 2, 1) + c, 0))
    return calls("CUBLAS_COMPUTE_32F_FAST_TF32")


def test_cublas_does_large_products_on_tensor_cores():
    assert on_mock(multiply, 70, 133, 45) == 1


@pytest.mark.parametrize(
    ("sizes", "units"), [((70, 133, 45), 132), ((250, 36, 124), 1)], ids=["small", "large"]
)
def test_tiles_on_tensor_cores_stand_in_for_cublas(sizes, units):
    assert on_mock(multiply, *sizes, units=units, fail="cublasCreate=1") == 0


def calls_of_runs(name):
    """What a repeated run asks of CUDA, and then one at other sizes. Each run's results are
    still held during the next, as in any loop."""
    names = ["cuGraphLaunch", "cuStreamSynchronize", "cuLaunchKernel", "cuMemAlloc"]
    names += ["cuGraphExecUpdate", "nvrtcCompileProgram"]
    export = toys.get(name)
    session, made = cuda_session(export.path), []
    for index in (0, 0, 0, 0, 1):
        before = {name: calls(name) for name in names}
        held = session.run_with_ort_values(None, export.sample(index).inputs)  # noqa: F841
        made.append({name: calls(name) - before[name] for name in names})
    return [{name: count for name, count in each.items() if count} for each in made[3:]]


def test_a_repeated_run_is_one_graph_and_other_sizes_update_it():
    repeated, resized = on_mock(calls_of_runs, "bert.dynamo")
    assert repeated == {"cuGraphLaunch": 1, "cuStreamSynchronize": 1}
    assert resized["cuGraphExecUpdate"] == resized["cuGraphLaunch"] == 1
    assert "nvrtcCompileProgram" not in resized


def run_digits(status=0, **variables):
    environment = os.environ | mock_environment() | variables
    return run_command("run", DIGITS, "--random", "--device=cuda", status=status, env=environment)


def test_a_second_process_compiles_only_what_is_damaged(tmp_path):
    def compile_into(folder):
        (tmp_path / folder).mkdir()
        printed = run_digits(PLAIT_KERNEL_CACHE="cache", MOCK_CUDA_SOURCES=folder).stdout
        return len(os.listdir(folder)), printed

    count, printed = compile_into("first")
    assert count == len(os.listdir("cache")) > 0
    assert compile_into("second") == (0, printed)
    entry = next((tmp_path / "cache").iterdir())
    entry.write_bytes(entry.read_bytes()[:-3])
    assert compile_into("third") == (1, printed)
    assert compile_into("fourth") == (0, printed)


def test_a_missing_driver_is_named(tmp_path):
    (tmp_path / "libcuda.so.1").touch()
    message = run_digits(status=1, LD_LIBRARY_PATH=str(tmp_path)).stderr
    assert "the device cuda is not available: NVIDIA's driver is not installed" in message


def without_nvrtc(folder):
    """The driver is for CUDA 12, and an empty file hides any NVRTC 12 that the loader knows."""
    for name in ("libnvrtc.so.12", "libnvrtc.so.11.2"):
        (folder / name).touch()
    shutil.copy(MOCK / "libcuda.so.1", folder)
    older = {"LD_LIBRARY_PATH": str(folder), "MOCK_CUDA_DRIVER": "12040", "MOCK_CUDA_NVRTC": "12"}
    return older | {"CUDA_HOME": "none", "CUDA_PATH": "none", "CONDA_PREFIX": "none"}


def test_the_python_packages_command_finds_nvidias_package(tmp_path):
    environment = os.environ | mock_environment() | without_nvrtc(tmp_path)
    for folder in ("plait/bin", "nvidia/cuda_nvrtc/lib"):
        os.makedirs(folder)
    os.symlink(tmp_path / "libcuda.so.1", "nvidia/cuda_nvrtc/lib/libnvrtc.so.12")
    command = shutil.copy(COMMAND, "plait/bin")
    run_program(command, "run", DIGITS, "--random", "--device=cuda", env=environment)


@pytest.mark.parametrize("variable", ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"])
def test_nvrtc_is_sought_where_the_environment_says_and_for_this_driver(tmp_path, variable):
    older = without_nvrtc(tmp_path)
    message = run_digits(status=1, **older).stderr
    assert "NVRTC, which compiles the kernels, is not installed (libnvrtc.so.12" in message
    folder = tmp_path / "toolkit" / ("lib" if variable == "CONDA_PREFIX" else "lib64")
    folder.mkdir(parents=True)
    (folder / "libnvrtc.so.12").symlink_to(tmp_path / "libcuda.so.1")
    run_digits(**older | {variable: str(folder.parent)})
