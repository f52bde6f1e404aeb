"""Running on the mock of CUDA, which tests/cuda builds where the toolkit is installed."""

import ctypes
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

import plait

from support.command import BUILD

FOLDER = BUILD / "tests" / "cuda"
MOCK = FOLDER / "mock"
IS_BUILT = (MOCK / "libcuda.so.1").exists()


def mock_environment(**settings):
    """What a program needs to run on the mock. Settings are those of mock.h, less their prefix."""
    named = {f"MOCK_CUDA_{name.upper()}": str(value) for name, value in settings.items()}
    return {"LD_LIBRARY_PATH": str(MOCK), "PLAIT_KERNEL_CACHE": "", **named}


def on_mock(function, *arguments, **settings):
    """Calls a function in a process of its own, since a process keeps the driver that it finds."""
    context = multiprocessing.get_context("spawn")
    with (
        mock.patch.dict(os.environ, mock_environment(**settings)),
        ProcessPoolExecutor(1, context) as pool,
    ):
        return pool.submit(function, *arguments).result()


def calls(name):
    """In such a process: how often a function of CUDA's has been called."""
    return ctypes.CDLL(MOCK / "libcuda.so.1").mock_cuda_calls(name.encode())


def cuda_session(model, precision="float32"):
    options = plait.SessionOptions()
    options.precision = precision
    session = plait.InferenceSession(model, options, ["CUDAExecutionProvider"])
    assert session.get_providers()[0] == "CUDAExecutionProvider"
    return session
