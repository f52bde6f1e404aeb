"""The real package, if it is installed. Nothing here runs its code unless a tool needs that."""

import functools
import importlib.metadata
import importlib.util
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

NAME = "onnxruntime"
EXTENSION = f"{NAME}.capi.onnxruntime_pybind11_state"

FOLLOWED_VERSION = "1.32.0"
"""The release whose interface plait has."""

INHERITED = str(Path(__file__).with_name("_inherited"))
"""A folder with a module of the real package's name, which is not that package."""

_imported_extension: ModuleType | None = None


def folders(name: str) -> list[str]:
    """Where the modules of the real package, or of one within it, are found."""
    spec = _find(name)
    return list(spec and spec.submodule_search_locations or ())


def _find(name: str) -> ModuleSpec | None:
    parent, _, own = name.rpartition(".")
    path = folders(parent) if parent else [each for each in sys.path if each != INHERITED]
    return PathFinder.find_spec(own, path)


def version() -> str:
    """The real package's, whose builds for GPUs have other names, or else the one followed."""
    for folder in folders(NAME):
        for info in Path(folder).parent.glob(f"{NAME}*.dist-info"):
            distribution = importlib.metadata.Distribution.at(info)
            if f"{NAME}/__init__.py" in (distribution.read_text("RECORD") or ""):
                return distribution.version
    return FOLLOWED_VERSION


def remember_extension() -> None:
    """Keeps the extension if it has been imported, since a process can load it only once."""
    global _imported_extension
    _imported_extension = sys.modules.get(EXTENSION)


@functools.cache
def extension() -> ModuleType | None:
    """The compiled part, which has the arithmetic of tools such as the 4-bit quantiser."""
    found = _find(EXTENSION)
    if _imported_extension or not found:
        return _imported_extension
    # Under its own name it would take the place of the stand-in.
    spec = importlib.util.spec_from_file_location(f"{__name__}.{found.name}", found.origin)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
