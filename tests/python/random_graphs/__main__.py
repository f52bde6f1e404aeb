"""Tries the seeds from FIRST to LAST, both included. The status is 1 if any has a finding."""

import argparse
import os
import sys
from functools import partial
from pathlib import Path

from random_graphs.cases import generate
from random_graphs.checks import CHECKS, DEVICE_CHECKS
from random_graphs.runner import describe, shares_compared, try_seed, try_seeds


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
    parser.add_argument(
        "--on-device",
        action="store_true",
        help="check OpenCL's first device, or the one in PLAIT_TEST_DEVICE, and not the CPU",
    )
    arguments = parser.parse_args(words)
    if not 0 <= arguments.first <= arguments.last:
        parser.error("FIRST must be between 0 and LAST")
    if arguments.jobs < 1:
        parser.error("--jobs must be 1 or more")
    return arguments


def summarise(outcomes, checks):
    faulty = sum(bool(outcome.findings) for outcome in outcomes)
    excused = sum(outcome.is_ill_conditioned for outcome in outcomes)
    compared = shares_compared(outcomes, checks)
    shares = ", ".join(f"{name} {share:.0%}" for name, share in compared.items())
    print(f"{len(outcomes)} seeds: {faulty} with findings, {excused} ill-conditioned")
    print(f"compared: {shares}")


def main(words=None):
    arguments, outcomes = parse_arguments(words), []
    checks = DEVICE_CHECKS if arguments.on_device else CHECKS
    seeds = range(arguments.first, arguments.last + 1)
    for outcome in try_seeds(seeds, arguments.jobs, partial(try_seed, checks=checks)):
        outcomes.append(outcome)
        if outcome.findings:
            print(describe(outcome), flush=True)
            if arguments.keep:
                generate(outcome.seed).save(arguments.keep)
    summarise(outcomes, checks)
    return int(any(outcome.findings for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
