"""Tries the seeds from FIRST to LAST, both included. The status is 1 if any has a finding."""

import argparse
import os
import sys
from pathlib import Path

from random_graphs.cases import generate
from random_graphs.runner import describe, shares_compared, try_seeds


def parse_arguments(words):
    parser = argparse.ArgumentParser(prog="python -m random_graphs", description=__doc__)
    parser.add_argument("first", type=int, metavar="FIRST")
    parser.add_argument("last", type=int, metavar="LAST")
    parser.add_argument(
        "--jobs",
        type=int,
        default=len(os.sched_getaffinity(0)),
        metavar="N",
        help="how many seeds to try at once; by default one for each core",
    )
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="where to save each finding's model and feeds"
    )
    arguments = parser.parse_args(words)
    if not 0 <= arguments.first <= arguments.last:
        parser.error("FIRST must be between 0 and LAST")
    if arguments.jobs < 1:
        parser.error("--jobs must be 1 or more")
    return arguments


def summarise(outcomes):
    faulty = sum(bool(outcome.findings) for outcome in outcomes)
    excused = sum(outcome.is_ill_conditioned for outcome in outcomes)
    shares = ", ".join(f"{name} {share:.0%}" for name, share in shares_compared(outcomes).items())
    print(f"{len(outcomes)} seeds: {faulty} with findings, {excused} ill-conditioned")
    print(f"compared: {shares}")


def main(words=None):
    arguments, outcomes = parse_arguments(words), []
    for outcome in try_seeds(range(arguments.first, arguments.last + 1), arguments.jobs):
        outcomes.append(outcome)
        if outcome.findings:
            print(describe(outcome), flush=True)
            if arguments.keep:
                generate(outcome.seed).save(arguments.keep)
    summarise(outcomes)
    return int(any(outcome.findings for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
