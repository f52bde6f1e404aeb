"""The formula for peak memory, against a count of the values that ONNX Runtime makes."""

import numpy as np
import onnx
import plait
import pytest
import toys
from support import parse
from support.command import ROOT, run_command
from support.shapes import Observer, bind, evaluate, grid_of

RESHAPES = {"Reshape", "Flatten", "Squeeze", "Unsqueeze"}
CONSTANTS, SIZES, DATA = range(3)


def count_peak(graph, feeds, runs):
    """The most bytes alive at any node in the first run. The others show which sizes vary."""
    tensors = runs[0] | feeds
    sources, owners = dict.fromkeys(feeds, DATA), {name: name for name in feeds}
    lives = {name: [0, len(graph.node)] for name in feeds}
    for at, node in enumerate(graph.node):
        for name in filter(owners.__contains__, node.input):
            lives[owners[name]][1] = max(lives[owners[name]][1], at)
        operands = node.input[:1] if node.op_type in RESHAPES else node.input
        source = max((sources.get(name, CONSTANTS) for name in operands), default=CONSTANTS)
        if node.op_type in ("Shape", "Size"):
            source = min(source, SIZES)
        for name in filter(None, node.output):
            sources[name] = source
            is_small = tensors[name].size <= 64 and len({run[name].shape for run in runs}) == 1
            if node.op_type in RESHAPES:
                if node.input[0] in owners:
                    owners[name] = owners[node.input[0]]
            elif source == DATA or (source == SIZES and not is_small):
                owners[name], lives[name] = name, [at, at]
    for output in graph.output:
        lives[owners[output.name]][1] = len(graph.node)
    held = np.zeros(len(graph.node) + 1, int)
    for name, (first, last) in lives.items():
        held[first : last + 1] += tensors[name].nbytes
    return held.max()


@pytest.mark.parametrize("export", toys.exports(), ids=str)
def test_exports(export):
    model = onnx.load(export.path)
    report, observer = plait.load(model).check(), Observer(model)
    assert not report["peak_omits"] and not report["peak_rounded_up"]
    feeds = [export.make_inputs(**sizes) for sizes in grid_of(export, 6)]
    pairs = [(each, run) for each in feeds if (run := observer.tensors(each))]
    for each, run in pairs:
        expected = count_peak(model.graph, each, [run] + [other for _, other in pairs])
        found = evaluate(report.peak_bytes, bind(report, each))
        # ONNX Runtime does not show the values inside a subgraph.
        assert found > expected if report.subgraphs else found == expected


def check(graph, dims=None):
    return plait.load(parse(graph, 21)).check(dims)


def test_only_moments_that_can_be_the_peak_are_kept():
    report = check("""g (float[n] x) => (y) <int64[1] one = {1}, int64[1] five = {5}> {
        a = Relu(x)
        [long] b = Tile(a, five)
        c = ReduceSum(b)
        d = Add(x, c)
        column = Unsqueeze(d, one)
        [square] y = Mul(column, d) }""")
    assert report["peaks"] == [
        {"node": "square", "bytes": "4*n*n + 8*n"},
        {"node": "long", "bytes": "28*n"},
        {"node": "c", "bytes": "24*n + 4"},
    ]
    assert report.peak_bytes == "max(4*n*n + 8*n, 28*n, 24*n + 4)"


def test_a_size_that_depends_on_data_counts_by_its_bound():
    report = check("g (float[n, 3] x) => (y) { y = NonZero(x) }")
    assert report.peak_bytes == "60*n" and report["peak_omits"] == 0


def test_a_size_with_no_bound_is_left_out_and_said_to_be(in_scratch_folder):
    graph = "g (int64[2] sizes) => (y) { y = ConstantOfShape(sizes) }"
    assert (check(graph).peak_bytes, check(graph)["peak_omits"]) == ("16", 1)
    onnx.save(parse(graph, 21), "m.onnx")
    assert "and 1 value of unknown size" in run_command("check", "m.onnx").stdout


def test_a_branch_holds_what_it_captures_and_adds_its_own():
    report = check("""g (float[n] x, bool c) => (y) <int64[1] three = {3}> {
        kept = Relu(x)
        y = If(c) <then_branch = a () => (p) { t = Neg(kept)  p = Tile(t, three) },
                   else_branch = b () => (q) { q = Neg(kept) }> }""")
    assert report.peak_bytes == f"{4 + 4 + 4 + 12}*n + 1" and report["peak_omits"] == 0


def test_very_many_peaks_are_rounded_up():
    inputs = ", ".join(f"float[n{i}] x{i}" for i in range(40))
    nodes = " ".join(f"y{i} = Relu(x{i})" for i in range(40))
    report = check(f"g ({inputs}) => (y39) {{ {nodes} }}")
    assert report["peak_rounded_up"] and len(report["peaks"]) == 32
    for large in range(40):
        sizes = {f"n{i}": 1000 * (i == large) for i in range(40)}
        assert evaluate(report.peak_bytes, sizes) == 8000


def test_the_command_shows_the_peak_that_leads_at_large_sizes():
    path = ROOT / "models" / "toys" / "bert.script.onnx"
    first, *others = (each["bytes"] for each in plait.load(path).check()["peaks"])
    assert all(evaluate(f"{first} > {each}", {"batch": 9, "seq": 24}) for each in others)
    text, everything = (run_command("check", path, *words).stdout for words in ([], ["--all"]))
    assert first in text and all(each in everything and each not in text for each in others)
    assert "KiB" in run_command("check", path, "--dim=batch=2", "--dim=seq=8").stdout
