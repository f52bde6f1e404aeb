"""The conformance suite again, on a simulator that reports races, stray accesses and divergence."""

from pathlib import Path

import pytest
from support.command import run_python

SUITE = Path(__file__).with_name("test_device_primitives.py")
CHECKS = ["--check-api", "--data-races", "--uniform-writes"]
# The least local memory that OpenCL promises, and the compute units that the suite is sized for.
DEVICE = ["--local-mem-size", "32768", "--compute-units", "2", "--num-threads", "1"]
PARTS = ["attention", "functions_of_integers"]
PARTS.append(f"not ({' or '.join(PARTS)})")


@pytest.fixture
def run_checked(tmp_path, monkeypatch):
    """Runs Python under Oclgrind, which must have nothing to report."""
    monkeypatch.setenv("PLAIT_TEST_DEVICE", "opencl")
    monkeypatch.setenv("PLAIT_KERNEL_CACHE", "")
    log = tmp_path / "log"

    def run(*words):
        output = run_python(*words, under=["oclgrind", *CHECKS, *DEVICE, "--log", log])
        assert log.read_text()[:4000] == ""
        return output

    return run


def test_the_simulator_is_the_device(run_checked):
    assert "Oclgrind" in run_checked("-c", "import plait; print(plait.device('opencl').model)")


@pytest.mark.parametrize("part", PARTS)
def test_the_primitives_are_clean(run_checked, part, monkeypatch):
    if part == "functions_of_integers":  # Optimising and inlining make intrinsics that it lacks.
        monkeypatch.setenv("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable -Dalways_inline=unused")
    assert " passed" in run_checked("-m", "pytest", "-p", "no:cacheprovider", SUITE, "-k", part)
