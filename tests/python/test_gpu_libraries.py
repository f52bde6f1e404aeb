"""Sharing an NVIDIA GPU with PyTorch, JAX and CuPy, in their builds for CUDA."""

import os

import numpy as np
import pytest
from support import assert_close, parse
from support.cuda import cuda_session
from support.devices import counting

pytestmark = pytest.mark.gpu

# Otherwise JAX takes most of the GPU's memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

NEGATION = parse("g (float[n,m] x) => (float[n,m] y) { y = Neg(x) }")
X = np.arange(6, dtype=np.float32).reshape(2, 3)


def negate_without_transfers(x):
    session = cuda_session(NEGATION)
    with counting("cuda") as moved:
        [y] = session.run_with_ort_values(None, {"x": x})
    assert moved["uploads"] == moved["downloads"] == 0
    return y


def test_pytorch_shares_tensors(torch):
    y = negate_without_transfers(torch.from_numpy(X).cuda().T)
    shared = torch.from_dlpack(y)
    assert shared.data_ptr() == y.data_ptr()
    np.testing.assert_array_equal(shared.cpu(), -X.T)


def test_cupy_shares_arrays():
    import cupy

    y = negate_without_transfers(cupy.asarray(X)[:, 1:])
    shared = cupy.from_dlpack(y)
    assert shared.data.ptr == y.data_ptr()
    np.testing.assert_array_equal(shared.get(), -X[:, 1:])


def test_jax_shares_arrays():
    import jax

    y = negate_without_transfers(jax.numpy.asarray(X))
    shared = jax.numpy.from_dlpack(y)
    assert shared.unsafe_buffer_pointer() == y.data_ptr()
    np.testing.assert_array_equal(shared, -X)


@pytest.mark.parametrize("has_own_stream", [False, True])
def test_a_run_follows_the_work_that_makes_its_input(torch, has_own_stream):
    session = cuda_session(NEGATION)
    x, y = torch.zeros(2, 1024, 1024, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream() if has_own_stream else None):
        for value in range(1, 6):
            torch.cuda._sleep(20_000_000)  # In cycles. The fill is still to come as the run starts.
            x.fill_(value)
            session.run(None, {"x": x}, out={"y": y})
            assert (y == -value).all()


def test_a_module_learns_on_the_gpu_as_its_twin_does(torch):
    import plait.torch

    weight = np.linspace(-1, 1, 12, dtype=np.float32).reshape(3, 4)
    text = "g (float[n,3] x) => (float[n,4] y) { p = MatMul(x, w) y = Tanh(p) }"
    module = plait.torch.Module(parse(text, constants={"w": weight}).SerializeToString()).cuda()
    x = torch.from_numpy(X / 5).cuda()
    twin = torch.from_numpy(weight).cuda().requires_grad_()
    module(x).square().sum().backward()
    (x @ twin).tanh().square().sum().backward()
    [w] = module.parameters()
    assert_close([w.grad.cpu().numpy()], [twin.grad.cpu().numpy()])
