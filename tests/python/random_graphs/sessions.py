"""Sessions that are compiled once and run on each feed. Each function here gives a `run(feed)`."""

import os
from functools import cache, partial

import onnxruntime
import plait
from support import parse

MAX_MEMORY = 2 << 30


def load(model):
    """A model under a memory budget, which unlike a limit on the process suits ASan."""
    return plait.load(model, max_memory=MAX_MEMORY)


def _open(engine, model, optimize, threads):
    options = engine.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    if not optimize:
        options.graph_optimization_level = engine.GraphOptimizationLevel.ORT_DISABLE_ALL
    return partial(engine.InferenceSession(model, options, ["CPUExecutionProvider"]).run, None)


def open_plain(model):
    return _open(plait, model, optimize=False, threads=1)


def open_optimised(model, isa, threads):
    before, os.environ["PLAIT_ISA"] = os.environ.get("PLAIT_ISA", ""), isa
    try:
        return _open(plait, model, optimize=True, threads=threads)
    finally:
        os.environ["PLAIT_ISA"] = before


def open_ort(model):
    return _open(onnxruntime, model.SerializeToString(), optimize=False, threads=1)


def _cpu_runs(isa):
    try:
        open_optimised(parse("g (float x) => (float y) { y = Neg(x) }"), isa, threads=1)
    except plait.Error:
        return False
    return True


@cache
def instruction_sets():
    """The names of the tables of kernels that this CPU runs."""
    return [*filter(_cpu_runs, ("avx512", "avx2", "neon")), "portable"]
