"""Runs a Python program whose `import onnxruntime` gives sessions that run on plait."""

import argparse
import runpy
import sys
from pathlib import Path

from plait.onnxruntime import install


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m plait.onnxruntime", description=__doc__)
    parser.add_argument("-m", dest="is_module", action="store_true", help="PROGRAM is a module")
    parser.add_argument("program", metavar="PROGRAM")
    parser.add_argument("rest", metavar="ARG", nargs=argparse.REMAINDER, help="passed on as it is")
    options = parser.parse_args()
    # argparse drops a "--", which may be meant for the program.
    sys.argv = sys.argv[sys.argv.index(options.program, 1) :]
    path = Path(options.program)
    if not options.is_module and not path.exists():
        parser.error(f"there is no file {options.program!r}")
    if not options.is_module and not sys.flags.safe_path:
        sys.path[0] = str(path.resolve().parent)
    install()
    if options.is_module:
        runpy.run_module(options.program, run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(options.program, run_name="__main__")


if __name__ == "__main__":
    main()
