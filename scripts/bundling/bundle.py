"""Copies into an unpacked wheel every library that it needs but glibc, and their licences.

auditwheel would leave out zlib, which manylinux assumes, and would collect no licence.
"""

import argparse
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

GLIBC = re.compile(r"(libc|libm|libdl|libpthread|librt|ld-linux.*)\.so\.\d")

# The licences under which a wheel that is MIT itself may carry a shared library.
ALLOWED = {
    *("0BSD", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "bzip2-1.0.6", "HPND", "IJG", "MIT"),
    *("Zlib", "zlib-acknowledgement", "LGPL-2.1-only", "LGPL-2.1-or-later"),
}

# Some packages' own licence files only refer to these, which they install.
INSTALLED_LICENCE = re.compile(r"share/doc/.*/(LICEN[CS]E[^/]*|README\.ijg)")

NOTICE = """\
The folder plait.libs holds these libraries, as conda-forge built them. Their licences are in the
folders beside this file. Each is a shared object, which you may replace with your own build under
the same name. libLerc is only a stand-in, and part of plait. This software is based in part on the
work of the Independent JPEG Group.
"""


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    licence: str
    files: tuple[str, ...]
    folder: Path  # As it was downloaded: installing writes the environment's path into libraries.

    def licence_files(self) -> list[Path]:
        """Its licence's texts. Exits if it has none, or if the wheel may not carry it."""
        if not ALLOWED.issuperset(self.licence.split(" AND ")):
            sys.exit(f"error: the wheel may not carry {self.name}, which is under {self.licence}")
        texts = [path for path in self.folder.glob("info/licenses/**/*") if path.is_file()]
        texts += [self.folder / file for file in self.files if INSTALLED_LICENCE.fullmatch(file)]
        if not texts:
            sys.exit(f"error: the wheel would carry {self.name}, which has no licence file")
        return texts

    def describe(self) -> str:
        about = json.loads((self.folder / "info/about.json").read_text())
        return f"{self.name} {self.version}\n  Licence: {self.licence}\n  Source: {about['home']}\n"


def read_packages(environment: Path) -> list[Package]:
    records = [json.loads(path.read_text()) for path in environment.glob("conda-meta/*.json")]
    return [
        Package(
            name=record["name"],
            version=record["version"],
            licence=record.get("license", "no stated licence"),
            files=tuple(record["files"]),
            folder=Path(record["extracted_package_dir"]),
        )
        for record in records
    ]


def patchelf(*words: str | Path) -> str:
    return subprocess.check_output(["patchelf", *words], text=True)


class Bundle:
    """The libraries of one wheel."""

    def __init__(self, wheel: Path, environment: Path, stand_ins: list[Path]) -> None:
        self.folder = wheel / "plait.libs"
        self.owners = {file: each for each in read_packages(environment) for file in each.files}
        self.stand_ins = {path.name: path for path in stand_ins}
        self.packages: set[Package] = set()
        self.folder.mkdir()

    def relink(self, binary: Path) -> None:
        """Bundles what a program or library needs, and has it load those copies."""
        for soname in patchelf("--print-needed", binary).split():
            if not GLIBC.fullmatch(soname):
                patchelf("--replace-needed", soname, self.add(soname), binary)
        patchelf("--set-rpath", f"$ORIGIN/{os.path.relpath(self.folder, binary.parent)}", binary)

    def add(self, soname: str) -> str:
        """Copies a library, under a name that no other build in the process can have."""
        original = self.find(soname)
        digest = hashlib.sha256(original.read_bytes()).hexdigest()[:8]
        copy = self.folder / soname.replace(".so", f"-{digest}.so", 1)
        if not copy.exists():
            subprocess.check_call([os.environ.get("STRIP", "strip"), "-o", copy, original])
            patchelf("--set-soname", copy.name, copy)
            self.relink(copy)
        return copy.name

    def find(self, soname: str) -> Path:
        if soname in self.stand_ins:
            return self.stand_ins[soname]
        package = self.owners.get(f"lib/{soname}")
        if not package:
            sys.exit(f"error: the wheel needs {soname}, which is in none of the packages")
        self.packages.add(package)
        return package.folder / "lib" / soname


def write_licences(packages: set[Package], folder: Path) -> None:
    for package in packages:
        (folder / package.name).mkdir(parents=True)
        for text in package.licence_files():
            shutil.copyfile(text, folder / package.name / text.name)
    entries = sorted(package.describe() for package in packages)
    (folder / "NOTICE").write_text("\n".join([NOTICE, *entries]))


def is_elf(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(b"\x7fELF")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path, help="the folder that the wheel is unpacked in")
    parser.add_argument("environment", type=Path, help="the conda environment it was built in")
    parser.add_argument("stand_ins", type=Path, nargs="*", help="libraries of plait's own making")
    arguments = parser.parse_args()

    binaries = sorted(filter(is_elf, arguments.wheel.rglob("*")))
    bundle = Bundle(arguments.wheel, arguments.environment, arguments.stand_ins)
    for binary in binaries:
        bundle.relink(binary)
    (metadata,) = arguments.wheel.glob("*.dist-info")
    write_licences(bundle.packages, metadata / "licenses" / "bundled")


if __name__ == "__main__":
    main()
