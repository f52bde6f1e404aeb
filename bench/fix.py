"""Measures `plait fix` on models that PyTorch exported with every size frozen.

Each repair is run in ONNX Runtime at other heights, widths and lengths, and compared with PyTorch.
The exports come from `models/export_frozen.py`.
"""

# ruff: noqa: E402

import argparse
import sys
from collections import Counter
from pathlib import Path

for folder in ("build/python", "tests/python", "models"):
    sys.path.append(str(Path(__file__).resolve().parents[1] / folder))

from support import frozen

from report import Report

TITLES = {"toys": "Toys", "fresh": "Fresh", "held_out": "Held out", "hard": "Hard"}


def measure(out: Report, groups: list[str], with_batch: bool, verbose: bool) -> None:
    title = "Batch too" if with_batch else "Heights, widths and lengths"
    kinds = ("Repaired", "Of those, with bounds", "Refused", "Wrong as warned", "Wrong")
    out.header(title, "Exports", *kinds)
    for group in groups:
        outcomes = {path.stem: frozen.judge(path, with_batch) for path in frozen.exports(group)}
        n = Counter(each.verdict for each in outcomes.values())
        bounded = sum(each.verdict == "repaired" and each.bounded for each in outcomes.values())
        counts = (len(outcomes), n["repaired"], bounded, n["refused"], n["warned"], n["wrong"])
        out.row([TITLES[group], *map(str, counts)])
        for name, each in outcomes.items():
            if verbose or each.verdict != "repaired":
                print(f"  {name}: {each.verdict}: {each.detail}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=list(TITLES), help=f"of {', '.join(TITLES)}")
    parser.add_argument("--verbose", action="store_true", help="also describe each repair")
    parser.add_argument("--write", action="store_true", help="put the tables into docs/fix.md")
    options, out = parser.parse_args(), Report()
    if not all(frozen.exports(group) for group in options.groups):
        parser.error("the exports are missing; run models/export_frozen.py")
    for with_batch in (False, True):
        measure(out, options.groups, with_batch, options.verbose)
        out.add()
    if options.write:
        out.write_into(Path(__file__).resolve().parents[1] / "docs" / "fix.md", "figures")


if __name__ == "__main__":
    main()
