"""The kernels under the real NVRTC. The mock collects their sources, without running them."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import plait
import pytest
import toys
from support.command import ROOT, run_program
from support.cuda import FOLDER, SOURCES, cuda_session, mock_environment, on_mock

SAMPLES_OF_A_KIND = 4
# sin() and its kin keep an array on the stack for huge arguments.
TRIGONOMETRY, ITS_STACK = re.compile(r"\b(sin|cos|tan)\("), 40


def kernels_in(text):
    return frozenset(re.findall(r"(?<!define )\bKERNEL\((\w+)", text))


def run_toys():
    for export in toys.exports():
        sample = export.sample()
        seeds = {f"{name}_grad": x.astype(np.float32) for name, x in sample.cotangents.items()}
        gradient = plait.load(export.path).grad(wrt=list(sample.gradients), wrt_weights=True)
        for precision in ("float32", "tf32"):
            session = cuda_session(gradient, precision)
            with suppress(plait.Error):  # A step on the CPU may refuse what was never computed.
                session.run(None, sample.inputs | seeds)


def spread(paths):
    """A few sources for each set of kernels, from the shortest to the longest."""
    kinds = defaultdict(list)
    for path in sorted(paths, key=lambda path: (path.stat().st_size, path.name)):
        text = path.read_text()
        kinds[kernels_in(text)].append(path)
    return {
        kind[round(place)]
        for kind in kinds.values()
        for place in np.linspace(0, len(kind) - 1, SAMPLES_OF_A_KIND)
    }


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    programs, models = (tmp_path_factory.mktemp(name) for name in ("programs", "models"))
    environment = os.environ | mock_environment(dry=1, sources=programs)
    run_program(FOLDER / "map_everything", env=environment)
    on_mock(run_toys, dry=1, sources=models, fail="cublasCreate=1")
    if SOURCES:
        folders = (programs, models, Path(SOURCES))
        return list({path.name: path for each in folders for path in each.iterdir()}.values())
    return [*programs.iterdir(), *spread(models.iterdir())]


def test_every_kernel_compiles_with_no_spills(sources):
    wanted = kernels_in("".join(x.read_text() for x in ROOT.glob("src/device/kernels/*.cl")))
    for architecture in (80, 90):
        compiled = set()
        for path in sources:
            report = run_program(FOLDER / "report_kernels", architecture, path).stdout
            stacks = re.findall(r"(\d+) bytes stack frame, 0 bytes spill stores", report)
            allowed = ITS_STACK if TRIGONOMETRY.search(path.read_text()) else 0
            assert len(stacks) == report.count("spill stores") > 0, f"{path}\n{report}"
            assert max(map(int, stacks)) <= allowed, f"{path}\n{report}"
            compiled |= set(re.findall(r"entry function 'pl_(\w+)'", report))
        assert compiled >= wanted - {"name"}
