"""The command, as `python -m plait` and as the package's `plait` script."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    """Becomes the command, which is installed inside the package."""
    command = Path(__file__).parent / "bin" / "plait"
    if not command.exists():
        sys.exit("plait: this package was built without the command (CMake option PLAIT_COMMAND)")
    # Python ignores this signal, which the command would inherit.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # Where /proc is not mounted, the loader needs this to find the wheel's libraries.
    os.environ["LD_ORIGIN_PATH"] = str(command.parent)
    os.execv(command, ["plait", *sys.argv[1:]])


if __name__ == "__main__":
    main()
