"""The kernels under the real NVRTC. The mock collects their sources, without running them."""

import os
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import plait
import pytest
import toys
from support import parse
from support.command import ROOT, run_program
from support.cuda import FOLDER, cuda_session, mock_environment, on_mock

# scripts/test-cuda gathers every source here, and then all are compiled rather than a sample.
SOURCES = os.environ.get("MOCK_CUDA_SOURCES")
SETTING = re.compile(r"^(?:#define \w+ \d|typedef \w+ number;)$", re.MULTILINE)
PROPERTIES = re.compile(
    r"properties for (\w+)\n\D*(\d+) bytes stack frame, (\d+) bytes spill stores"
)
# sin() and its kin keep an array on the stack for huge arguments.
TRIGONOMETRY, ITS_STACK = re.compile(r"\b(sin|cos|tan)\("), 40


def kernels_in(text):
    return frozenset(re.findall(r"^KERNEL\((\w+)", text, re.MULTILINE))


def run_dry(model, inputs, precision="float32"):
    session = cuda_session(model, precision)
    with suppress(plait.Error):  # A step on the CPU may refuse what was never computed.
        session.run(None, inputs)


def run_toys():
    for export in toys.exports():
        if export.exporter == "script" and not SOURCES:
            continue
        sample = export.sample()
        seeds = {f"{name}_grad": x.astype(np.float32) for name, x in sample.cotangents.items()}
        gradient = plait.load(export.path).grad(wrt=list(sample.gradients), wrt_weights=True)
        for precision in ("float32", "tf32"):
            run_dry(gradient, sample.inputs | seeds, precision)
    for export, path in toys.conversions():
        for precision in ("float32", "tf32"):
            run_dry(path, export.sample().inputs, precision)


def run_other_keys():
    """Wide heads of attention, and folds of each type that they are done in."""
    for size in (128, 256):
        x, declared = np.zeros((1, 2, 8, size), np.float32), f"float[1, 2, 8, {size}]"
        text = f"""g ({declared} q, {declared} k, {declared} v) => ({declared} y) {{
            t = Transpose <perm = [0, 1, 3, 2]> (k)  s = MatMul(q, t)  p = Softmax(s)
            y = MatMul(p, v) }}"""
        gradient = plait.load(parse(text).SerializeToString()).grad()
        run_dry(gradient, dict.fromkeys(["q", "k", "v", "y_grad"], x))
    for name, dtype in {"double": np.float64, "int64": np.int64, "uint64": np.uint64}.items():
        text = f"""g ({name}[9] x, int64[9] i) => ({name}[1] y) {{
            s = ScatterElements <reduction = "add"> (x, i, x)  y = ReduceMax(s) }}"""
        run_dry(parse(text).SerializeToString(), {"x": np.zeros(9, dtype), "i": np.arange(9)})


def run_training_and_heads():
    """The optimiser, dropout and GroupQueryAttention, which no toy has."""
    text = """g (float[n, 4] x) => (y) <float share = {0.25}, bool on = {1}> {
        h = Mul(x, w)  y = Dropout(h, share, on) }"""
    batch = {"x": np.ones((1, 4), np.float32)}
    model = parse(text, constants={"w": batch["x"]})
    trainer = plait.Trainer(model, batch, loss="own", device="cuda")
    with suppress(plait.Error):
        trainer.gradients(batch)
    with suppress(plait.Error):
        trainer.apply({"w": batch["x"]})
    text = """g (float[1, 1, 24] x, int32[1] last, int32 total) => (y) {
        y = com.microsoft.GroupQueryAttention <num_heads = 1, kv_num_heads = 1>
            (x, , , , , last, total) }"""
    feeds = {"x": np.ones((1, 1, 24), np.float32), "last": np.int32([0]), "total": np.array(1, "i")}
    run_dry(parse(text).SerializeToString(), feeds)


def one_of_each_kind(paths):
    """The longest source for each set of kernels, of the host's settings and of types."""
    kinds = {}
    for path in sorted(paths, key=lambda path: (path.stat().st_size, path.name)):
        text = path.read_text()
        kinds[kernels_in(text), *SETTING.findall(text)] = path
    return kinds.values()


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    programs, models = (tmp_path_factory.mktemp(name) for name in ("programs", "models"))
    environment = os.environ | mock_environment(dry=1, sources=programs)
    run_program(FOLDER / "map_everything", env=environment)
    on_mock(run_toys, dry=1, sources=models, fail="cublasCreate=1")
    on_mock(run_other_keys, dry=1, sources=models)
    on_mock(run_training_and_heads, dry=1, sources=models)
    if SOURCES:
        folders = (programs, models, Path(SOURCES))
        return list({path.name: path for each in folders for path in each.iterdir()}.values())
    return [*programs.iterdir(), *one_of_each_kind(models.iterdir())]


def faults_of(path, architecture, compiled):
    """Yields each kernel that uses local memory, and adds all to `compiled`."""
    report = run_program(FOLDER / "report_kernels", architecture, path).stdout
    allowed = ITS_STACK if TRIGONOMETRY.search(path.read_text()) else 0
    found = PROPERTIES.findall(report)
    assert len(found) == report.count("Function properties") > 0, report
    for name, stack, spills in found:
        compiled.add(name.removeprefix("pl_"))
        if int(spills) or int(stack) > allowed:
            yield f"{name} in {path} for sm_{architecture}: stack {stack}, spills {spills}"


def test_every_kernel_compiles_with_no_spills(sources):
    wanted = kernels_in("".join(x.read_text() for x in ROOT.glob("src/device/kernels/*.cl")))
    for architecture in (80, 90):
        compiled = set()
        assert not [fault for path in sources for fault in faults_of(path, architecture, compiled)]
        assert compiled >= wanted
