"""Times a forward and a backward pass, for all the weights, in plait and in eager PyTorch.

Both are in evaluation mode. The ratio is PyTorch's time over plait's.
"""

import statistics

import engines
import machine
from contest import compete, difference
from jobs import make_job, names_in
from report import Report, common_parser, milliseconds

ENGINES = {"plait": engines.plait_gradients, "torch": engines.torch_gradients}
TOLERANCE = 1e-3


def main() -> None:
    parser = common_parser(__doc__, ["resnet50", "mobilenet_v2", "bert_base", "minilm"])
    options = parser.parse_args()
    names = [name for group in options.models for name in names_in(group)]
    report = Report()
    report.add(f"{machine.cpu_name()}; batch {options.batch}.")
    report.add()
    report.header("Model", "Threads", "plait, ms", "PyTorch, ms", "Ratio")
    for threads in options.threads:
        ratios = []
        for name in names:
            results = compete(ENGINES, make_job(name, threads, options), options.seconds)
            if results.keys() != ENGINES.keys():
                raise SystemExit(f"{name} did not run in both plait and PyTorch")
            # The exporters fold and transpose weights, so only the forward output lines up.
            if not difference(*(r.outputs[:1] for r in results.values())) <= TOLERANCE:
                raise SystemExit(f"the outputs of {name} differ")
            ours, theirs = (min(r.times) if options.least else r.median for r in results.values())
            ratios.append(theirs / ours)
            times = [milliseconds(ours), milliseconds(theirs)]
            report.row([name, str(threads), *times, f"{ratios[-1]:.2f}"])
        mean = f"**{statistics.geometric_mean(ratios):.2f}**"
        report.row(["**Geometric mean**", str(threads), "", "", mean])
    if options.update:
        report.write_into(options.update, "train")


if __name__ == "__main__":
    main()
