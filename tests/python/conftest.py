"""Fixtures that several test files use."""

import os
from pathlib import Path

import numpy as np
import pytest
from support.cuda import IS_BUILT

# The IR is verified after every pass, here and in the programs that tests start.
os.environ.setdefault("PLAIT_VERIFY", "1")
# How a device's work is cut depends on its compute units, which in PoCL are its threads.
os.environ.setdefault("POCL_MAX_PTHREAD_COUNT", "2")

# These need the CUDA toolkit.
collect_ignore_glob = [] if IS_BUILT else ["test_cuda*.py"]


@pytest.fixture
def in_scratch_folder(tmp_path, monkeypatch):
    """Runs the test in an empty folder of its own."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def quiet_numpy():
    """Lets the expected values overflow or be undefined without a warning."""
    with np.errstate(all="ignore"):
        yield


@pytest.fixture(params=["best", "avx2", "portable"])
def any_isa(request, monkeypatch):
    """Runs the test on several tables of kernels; on the best where the CPU lacks one."""
    is_here = (
        request.param == "portable" or request.param in Path("/proc/cpuinfo").read_text().split()
    )
    monkeypatch.setenv("PLAIT_ISA", request.param if is_here else "")


@pytest.fixture
def torch():
    import torch

    torch.manual_seed(0)
    torch.set_num_threads(1)
    return torch
