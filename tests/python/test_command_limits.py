"""Reading, making up, ranking and writing values keep to --max-memory, --timeout and Ctrl-C."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import onnx
import pytest
from support import parse
from support.command import COMMAND, run_command, run_program

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

# A child starts with its parent's peak, so it is measured from a small process.
PEAK_MIB = """import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
print(os.wait4(child.pid, 0)[2].ru_maxrss >> 10)"""


def save(graph):
    onnx.save(parse(graph), "m.onnx")


def save_echo():
    save("g (float[n, 2] x) => (float[n, 2] y) { y = Identity(x) }")


def save_spread(rows):
    """A model that is quick to give many numbers."""
    save(f"""g (float[1, 2] x) => (float[n, 2] y) <int64[2] shape = {{{rows}, 2}}> {{
        y = Expand(x, shape) }}""")


def write_rows(name, rows):
    text = "1,2\n" * rows if name == "x.csv" else "[" + "[1,2]," * rows + "[1,2]]"
    Path(name).write_text(text)


def assert_times_out(*words, **options):
    done = run_command("run", "m.onnx", *words, "--timeout", "0.1", status=1, timeout=5, **options)
    assert "timed out" in done.stderr


def test_top_does_not_keep_its_lines():
    save_spread(200_000)
    words = [COMMAND, "run", "m.onnx", "x=[[1,2]]", "--top", "2", "--max-memory", "16M"]
    done = run_program(sys.executable, "-c", PEAK_MIB, *words)
    assert int(done.stdout) < 60 and not done.stderr


@pytest.mark.parametrize("name", ["x.csv", "x.json"])
def test_readers_keep_to_the_budget(name):
    save_echo()
    write_rows(name, 600_000)
    words = [COMMAND, "run", "m.onnx", name, "--max-memory", "32M"]
    done = run_program(sys.executable, "-c", PEAK_MIB, *words)
    assert int(done.stdout) < 60 and "memory budget" in done.stderr


@pytest.mark.parametrize("name", ["x.csv", "x.json"])
def test_readers_keep_to_the_timeout(name):
    save("g (float[n, 3] x) => (float[n, 3] y) { y = Identity(x) }")
    write_rows(name, 3_000_000)
    assert_times_out(name)


def test_made_up_inputs_keep_to_the_limits():
    save_echo()
    assert_times_out("--random", "--dim", "n=200000000")
    words = ["run", "m.onnx", "--random", "--dim", "n=1000000", "--max-memory", "4M"]
    assert "memory budget" in run_command(*words, status=1).stderr


def test_top_keeps_to_the_timeout():
    save_spread(10_000_000)
    assert_times_out("x=[[1,2]]", "--top", "1")


@pytest.mark.parametrize("name", ["y.csv", "y.json"])
def test_a_write_that_is_cut_short_leaves_the_old_file(name):
    Path(name).write_text("old")
    save_spread(10_000_000)
    assert_times_out("x=[[0.123456789,0.3]]", "-o", name)
    save_spread(500_000)
    words = ["run", "m.onnx", "x=[[0.123456789,0.3]]", "-o", name, "--max-memory", "10M"]
    assert f"{name}: out of memory" in run_command(*words, status=1).stderr
    assert Path(name).read_text() == "old" and len(list(Path().iterdir())) == 2


@pytest.mark.parametrize("words", [["-"], ["x=[[1,2]]", "--top", "2"]])
def test_waiting_for_a_pipe_keeps_to_the_timeout(words):
    save_spread(100_000)
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([COMMAND, "run", "m.onnx", *words, "--timeout", "0.3"], **pipes) as child:
        assert child.wait(5) == 1 and b"timed out" in child.stderr.read()


def test_ctrl_c_stops_a_write():
    Path("y.csv").write_text("old")
    save_spread(20_000_000)
    words = [COMMAND, "run", "m.onnx", "x=[0.123456789,0.3]", "-o", "y.csv"]
    with subprocess.Popen(words, stderr=subprocess.PIPE) as child:
        assert b"added a batch axis" in child.stderr.readline()
        time.sleep(0.5)
        child.send_signal(signal.SIGINT)
        assert child.wait(5) == -signal.SIGINT
    assert Path("y.csv").read_text() == "old"
