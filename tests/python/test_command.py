"""The command's frame, and info, test and bench."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from support import parse
from support.command import BUILD, COMMAND, MODELS, run_command, run_program

DIGITS = MODELS / "digits.onnx"
ENDLESS = """g (float x) => (float y) {
    go = Constant<value = bool {1}>()
    y = Loop("", go, x) <body = b (int64 i, bool c, float a) => (bool d, float s) {
        d = Identity(c) s = Add(a, x) }> }"""

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def subcommands():
    return re.findall(r"^  (\w+) ", run_command("--help").stdout, re.M)


def test_every_subcommand_has_help_with_an_example():
    assert {"info", "run", "test", "bench"} <= set(subcommands())
    for name in subcommands():
        text = run_command(name, "--help").stdout
        assert f"plait {name}" in text.partition("Examples:")[2]
        assert text == run_command("help", name).stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Usage"),
        (["rnu"], "did you mean 'run'"),
        (["run"], "MODEL"),
        (["run", DIGITS, "--thread", "1"], "did you mean '--threads'"),
        (["run", DIGITS, "--threads"], "needs a value"),
        (["run", DIGITS, "--threads=two"], "whole number"),
        (["run", DIGITS, "--random=1"], "takes no value"),
        (["run", DIGITS, "--batch-size", "0"], "at least 1"),
        (["run", DIGITS, "--dim", "batch"], "NAME=SIZE"),
        (["run", DIGITS, "--max-memory", "lots"], "512M"),
        (["run", DIGITS, "-o", "out.xls"], ".npz"),
        (["info", DIGITS, DIGITS], "too many"),
    ],
)
def test_wrong_usage_has_status_2(words, message):
    done = run_command(*words, status=2)
    assert message in done.stderr and not done.stdout


@pytest.mark.parametrize("content", [None, b"", b"<html>", DIGITS.read_bytes()[:3000]], ids=type)
def test_a_bad_model_gets_one_line_and_status_1(content):
    if content is not None:
        Path("bad.onnx").write_bytes(content)
    done = run_command("run", "bad.onnx", "--random", status=1)
    assert done.stderr.count("\n") == 1 and "bad.onnx" in done.stderr


def test_python_runs_the_command():
    environment = {**os.environ, "PYTHONPATH": str(BUILD / "python")}
    done = run_program(sys.executable, "-m", "plait", "info", DIGITS, env=environment)
    assert done.stdout == run_command("info", DIGITS).stdout


def test_info_counts_what_is_there():
    graph = "g (float[n, 3] x) => (float[n, 5] y) { a = MatMul(x, w) b = Relu(a) y = Relu(b) }"
    onnx.save(parse(graph, constants={"w": np.ones((3, 5), "f")}), "m.onnx")
    facts = json.loads(run_command("info", "m.onnx", "--json", "--dim", "n=2").stdout)
    assert facts["inputs"] == [{"name": "x", "type": "float32", "shape": ["n", 3]}]
    assert facts["operators"] == {"Relu": 2, "MatMul": 1}
    assert facts["weights"] == {"tensors": 1, "elements": 15, "bytes": 60}
    assert (facts["flops"], facts["opsets"]) == (2 * 2 * 3 * 5, {"ai.onnx": 21})


def test_info_marks_unsupported_operators():
    onnx.save(parse("g (float x) => (float y) { y = com.microsoft.Unheard(x) }"), "m.onnx")
    assert re.search(r"com.microsoft:Unheard +1 +unsupported", run_command("info", "m.onnx").stdout)


def test_names_cannot_control_the_terminal():
    name = "x\x1b[2J\n\x9b\u202eé"
    ports = [helper.make_tensor_value_info(name, 1, [name])]
    onnx.save(helper.make_model(helper.make_graph([], name, ports, ports)), "m.onnx")
    for words, status in [(["info"], 0), (["run", "--random"], 0), (["run"], 1)]:
        done = run_command(*words, "m.onnx", status=status)
        assert r"x\x1b[2J\n\xc2\x9b\xe2\x80\xaeé" in done.stdout + done.stderr
        assert not re.search("[\x1b\x9b\u202e]", done.stdout + done.stderr)


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal_obeys_no_color(no_color, coloured):
    reader, writer = pty.openpty()
    subprocess.run([COMMAND, "--help"], stdout=writer, env={"NO_COLOR": no_color}, check=True)
    assert (b"\x1b[" in os.read(reader, 4096)) == coloured
    os.close(reader)
    os.close(writer)


def test_limits_stop_a_run():
    onnx.save(parse(ENDLESS), "m.onnx")
    assert "timed out" in run_command("run", "m.onnx", "x=1", "--timeout=0.1", status=1).stderr
    words = ["run", DIGITS, "--random", "--dim", "batch=100000", "--max-memory", "10M"]
    assert "memory budget" in run_command(*words, status=1).stderr


def test_ctrl_c_stops_a_run_and_writes_nothing():
    onnx.save(parse(ENDLESS), "m.onnx")
    words = [COMMAND, "run", "m.onnx", "--random", "-o", "y.npz"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        assert "made up" in process.stderr.readline()
        time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.stderr.read()
    assert process.returncode == -signal.SIGINT and os.listdir() == ["m.onnx"]


def test_a_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:
        assert subprocess.run([COMMAND, "info", DIGITS], stdout=full).returncode == 1


def write_test_folder(name, x, y):
    data = Path("suite", name, "test_data_set_0")
    data.mkdir(parents=True)
    onnx.save(parse("g (float[n] x) => (float[n] y) { y = Neg(x) }"), data.parent / "model.onnx")
    for file, values in (("input_0.pb", x), ("output_0.pb", y)):
        (data / file).write_bytes(numpy_helper.from_array(np.float32(values)).SerializeToString())


def test_test_passes_and_fails_folders():
    write_test_folder("right", [1, np.nan], [-1.0005, np.nan])
    write_test_folder("wrong", [1, 2], [-1, -2.1])
    assert "1 passed, 0 failed" in run_command("test", "suite/right").stdout
    report = run_command("test", "suite", "nowhere", status=1).stdout
    assert "y: 1 of 2 elements differ, first at [1]" in report and "1 passed, 2 failed" in report
    run_command("test", "suite", "--rtol", "0.1")
    os.remove("suite/right/test_data_set_0/output_0.pb")
    run_command("test", "suite/right", status=1)


def test_bench_profiles_and_traces():
    done = run_command("bench", DIGITS, "--runs", "4", "--profile", "--plain", "--trace", "t.json")
    assert "median of 4 runs" in done.stdout and re.search(r"^Conv +2 .*% +\d+$", done.stdout, re.M)
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    assert [event["name"] for event in events].count("Conv") == 2


@pytest.mark.parametrize(
    ("line", "offered"),
    [("plait be", "bench"), ("plait run m --ran", "--random"), ("plait run --layout nh", "nhwc")],
)
def test_bash_completes(line, offered):
    *_, previous, current = line.split()
    script = run_command("help", "--completion", "bash").stdout
    script += f"COMP_WORDS=({line}); _plait plait {current} {previous}; echo ${{COMPREPLY[@]}}"
    assert run_program("bash", "-c", script).stdout.split() == [offered]
