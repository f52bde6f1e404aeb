"""Checks that each folder includes only the layers beneath it, and that the library reaches the
operating system only through base/os.h."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# What each layer includes directly. It may include whatever those may, too.
BENEATH = {
    "plait": [],
    "base": ["plait"],
    "shape": ["base"],
    "kernels": ["base"],
    "codecs": ["base"],
    "device": ["kernels"],
    "ir": ["shape"],
    "io": ["ir", "codecs"],
    "ops": ["ir", "device", "codecs"],
    "passes": ["ops"],
    "runtime": ["passes"],
    "tools": ["runtime"],
    "train": ["runtime", "io"],
    "generate": ["runtime", "io"],
    "viewer": ["passes"],
    "api": ["tools", "train", "generate", "viewer"],
    "cli": ["plait"],
    "python": ["plait"],
    "examples": ["plait"],
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^/">]+)/')

# The library's implementation of base/os.h, and the headers that are for it alone.
PORT = ROOT / "src/base/posix"
SYSTEM_INCLUDE = re.compile(
    r"""\s*\#\s*include\s*["<](
        (?:sys|linux|asm|mach|net|netinet|arpa|base/posix)/[^">]+
        | (?:aio|dirent|dlfcn|fcntl|fnmatch|ftw|glob|grp|iconv|langinfo|libgen|locale|malloc|netdb
            |poll|pthread|pwd|sched|semaphore|signal|spawn|syscall|syslog|termios|threads|time
            |ucontext|unistd|utime|windows|wordexp)\.h
    )[">]""",
    re.VERBOSE,
)


def reachable(layer: str) -> set[str]:
    return {layer}.union(*(reachable(lower) for lower in BENEATH[layer]))


def violations(path: Path) -> Iterator[str]:
    parts = path.relative_to(ROOT).parts
    layer = parts[1] if parts[0] in ("src", "include") else parts[0]
    if layer not in BENEATH:
        yield f"{path}: '{layer}' is not a known layer"
        return
    allowed = reachable(layer) | ({"proto"} if layer == "io" else set())
    is_portable = parts[0] in ("src", "include") and layer != "cli" and PORT not in path.parents
    for number, line in enumerate(path.read_text().splitlines(), 1):
        found = INCLUDE.match(line)
        if found and found[1] in {*BENEATH, "proto", ".."} - allowed:
            yield f"{path}:{number}: {layer} may not include {found[1]}/"
        if is_portable and (system := SYSTEM_INCLUDE.match(line)):
            yield f"{path}:{number}: use base/os.h, not {system[1]}"


def main() -> int:
    problems = [
        problem
        for folder in ("include", "src", "python", "examples")
        for path in sorted((ROOT / folder).rglob("*"))
        if path.suffix in (".c", ".h", ".inc")
        for problem in violations(path)
    ]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
