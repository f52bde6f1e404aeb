"""Running the command, and where the checkout keeps things."""

import os
import subprocess
import sys
from pathlib import Path

import plait

ROOT = Path(__file__).parents[3]
BUILD = Path(plait.__file__).parents[2]  # The one under test, which may be a sanitizer's.
COMMAND = Path(os.environ.get("PLAIT_TEST_COMMAND", BUILD / "bin" / "plait"))
MODELS = ROOT / "models"
IS_SANITIZED = BUILD.name == "build-asan"


def run_program(*words, status=0, **options):
    """Runs a program, demands an exit status, and returns the finished process."""
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def run_command(*words, **options):
    return run_program(COMMAND, *words, **options)


def run_python(*words, under=()):
    """What another Python prints, which finds the modules that this one does."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return run_program(*under, sys.executable, *words, env=environment).stdout
