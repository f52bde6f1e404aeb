"""What this machine can do at best, and how much of that a model needs."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from engines import Job


@dataclass(frozen=True)
class Limits:
    """Per second."""

    flops: float
    bytes: float


def cpu_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.split(": ")[1] for line in lines if line.startswith("model name")), "CPU")


@cache
def limits(threads: int) -> Limits:
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder, "limits"), Path(__file__).with_name("limits.c")
        flags = ["-O3", "-march=native", "-ffp-contract=fast", "-fopenmp"]
        subprocess.run([os.environ.get("CC", "cc"), *flags, source, "-o", program], check=True)
        output = subprocess.check_output([program], env={"OMP_NUM_THREADS": str(threads)})
    return Limits(*(float(figure) * 1e9 for figure in output.split()))


def share_of_limit(job: Job, symbols: dict[str, int], seconds: float) -> str:
    """The share of the FMA peak that a run reaches; with Winograd's method it can pass 100%. For a
    run that does less than one operation for each byte of weights, the share of the bandwidth."""
    sizes = [f"--dim={name}={size}" for name, size in symbols.items()]
    command = [sys.executable, "-m", "plait", "info", "--json", str(job.path), *sizes]
    facts = json.loads(subprocess.check_output(command))
    flops, weights, best = facts["flops"], facts["weights"]["bytes"], limits(job.threads)
    if not isinstance(flops, int):
        return ""
    if flops < weights:
        return f"{weights / seconds / best.bytes:.0%} memory"
    return f"{flops / seconds / best.flops:.0%} FMA"
