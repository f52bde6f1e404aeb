"""Runs published and converted files in plait and ONNX Runtime: the difference, and the speed.

A file that has real inputs gets those. The ratios are ONNX Runtime's time over plait's.
"""

import dataclasses

import numpy as np

import engines
import machine
from contest import compete, difference
from jobs import make_job, names_in
from report import Report, common_parser, milliseconds

ENGINES = {"plait": engines.plait, "onnxruntime": engines.onnxruntime}
MODELS = """minilm minilm_int8 converted piper silero_vad silero_vad_16k magika ocr_detect
    ocr_recognise ocr_orient"""


def with_real_inputs(job: engines.Job) -> engines.Job:
    real = job.path.with_suffix(".real.npz")
    return dataclasses.replace(job, inputs=dict(np.load(real))) if real.exists() else job


def main() -> None:
    options = common_parser(__doc__, MODELS.split()).parse_args()
    report = Report()
    report.add(f"{machine.cpu_name()}.")
    report.add()
    titles = [
        f"{title}, {n} thread{'s' * (n > 1)}" for n in options.threads for title in ("ms", "Ratio")
    ]
    report.header("Model", "Difference", *titles)
    for name in (name for group in options.models for name in names_in(group)):
        cells, error = [], 0.0
        for threads in options.threads:
            results = compete(
                ENGINES, with_real_inputs(make_job(name, threads, options)), options.seconds
            )
            if results.keys() != ENGINES.keys():
                raise SystemExit(f"{name} did not run in both plait and ONNX Runtime")
            ours, theirs = (min(r.times) if options.least else r.median for r in results.values())
            cells += [milliseconds(ours), f"{theirs / ours:.2f}"]
            error = max(error, difference(*(r.outputs for r in results.values())))
        report.row([name, f"{error:.0e}", *cells])
    if options.update:
        report.write_into(options.update, "published")


if __name__ == "__main__":
    main()
