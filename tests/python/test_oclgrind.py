"""The conformance suite again, on a simulator that reports races, stray accesses and divergence."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SUITE = Path(__file__).with_name("test_device_primitives.py")
# Oclgrind has the least that OpenCL promises of local memory, and PoCL's two compute units.
CHECKS = ["--check-api", "--data-races", "--uniform-writes", "--local-mem-size", "32768"]
PARTS = ["attention", "products or tiles or weights or epilogue"]
PARTS.append(f"not ({' or '.join(PARTS)})")


def run_checked(log, *command):
    """Gives what Oclgrind has to report."""
    done = subprocess.run(
        ["oclgrind", *CHECKS, "--compute-units", "2", "--num-threads", "1", "--log", log, *command],
        env=os.environ | {"PLAIT_TEST_DEVICE": "opencl", "PLAIT_KERNEL_CACHE": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return log.read_text()


@pytest.mark.parametrize("part", PARTS)
def test_the_primitives_are_clean(tmp_path, part):
    command = sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", SUITE, "-k", part
    assert run_checked(tmp_path / "log", *command)[:4000] == ""


def test_the_simulator_is_the_device(tmp_path):
    check = "import plait; assert 'Oclgrind' in plait.device('opencl').model"
    path = os.pathsep.join(sys.path)
    run_checked(tmp_path / "log", "env", f"PYTHONPATH={path}", sys.executable, "-c", check)
