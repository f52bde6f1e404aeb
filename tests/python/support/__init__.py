"""What the Python tests share: building small models, running them, and comparing results."""

from support.compare import assert_close, assert_gives, assert_same_as_oracles, assert_same_as_plain
from support.graphs import parse, single_node, with_constants
from support.runners import run_ort, run_plait, run_reference

__all__ = [
    "assert_close",
    "assert_gives",
    "assert_same_as_oracles",
    "assert_same_as_plain",
    "parse",
    "run_ort",
    "run_plait",
    "run_reference",
    "single_node",
    "with_constants",
]
