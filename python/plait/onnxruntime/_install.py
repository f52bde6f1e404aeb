"""Making `import onnxruntime` give plait."""

import importlib.metadata
import os
import re
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import plait.onnxruntime
from plait._warnings import warn
from plait.onnxruntime import _real
from plait.onnxruntime.capi import onnxruntime_pybind11_state


class _StandIn(ModuleType):
    """A module under one of ONNX Runtime's names, whose attributes are those of one of plait's."""

    def __init__(self, name: str, source: ModuleType, is_package: bool = False) -> None:
        super().__init__(name, source.__doc__)
        vars(self).update({each: getattr(source, each) for each in source.__all__})
        folders = _real.folders(name) if is_package else []
        self.__file__ = os.path.join(folders[0], "__init__.py") if folders else source.__file__
        self.__spec__ = ModuleSpec(name, None, origin=self.__file__, is_package=is_package)
        if is_package:
            self.__path__ = self.__spec__.submodule_search_locations = folders


class _Extension(_StandIn):
    """What plait lacks of the compiled part comes from the real one."""

    def __getattr__(self, name: str) -> Any:
        real = None if name.startswith("_") else _real.extension()
        if real is None:
            raise AttributeError(f"{self.__name__} has no {name!r} on plait")
        return getattr(real, name)


class _Distribution(importlib.metadata.Distribution):
    """Answers libraries that ask for the installed version, where the real package is missing."""

    def read_text(self, filename: str) -> str | None:
        metadata = f"Name: {_real.NAME}\nVersion: {plait.onnxruntime.__version__}\n"
        return {"METADATA": metadata, "top_level.txt": _real.NAME}.get(filename)

    def locate_file(self, path: Any) -> Any:
        return Path(_real.INHERITED, path)


class _DistributionFinder(importlib.metadata.DistributionFinder):
    def find_spec(self, *arguments: object) -> None:
        return None

    def find_distributions(self, context: Any = None) -> Iterator[_Distribution]:
        if (context and context.name or _real.NAME).lower() == _real.NAME:
            yield _Distribution()


def _forget_real_package() -> None:
    warn("onnxruntime was imported before install(), and modules that hold it keep the real one")
    _real.remember_extension()
    for name in [name for name in sys.modules if re.match(rf"{_real.NAME}\b", name)]:
        del sys.modules[name]


def install() -> None:
    """Makes `import onnxruntime` give sessions that run on plait, from now on.

    That holds in the processes that multiprocessing starts too. Where the real package is
    installed, its tools stay usable, and their sessions run on plait.
    """
    if isinstance(sys.modules.get(_real.NAME), _StandIn):
        return
    if sys.modules.get(_real.NAME):
        _forget_real_package()
    capi = f"{_real.NAME}.capi"
    for module in (
        _StandIn(_real.NAME, plait.onnxruntime, is_package=True),
        _StandIn(capi, plait.onnxruntime.capi, is_package=True),
        _StandIn(f"{capi}.onnxruntime_inference_collection", plait.onnxruntime),
        _Extension(f"{capi}._pybind_state", onnxruntime_pybind11_state),
        _Extension(_real.EXTENSION, onnxruntime_pybind11_state),
    ):
        sys.modules[module.__name__] = module
        parent, _, name = module.__name__.rpartition(".")
        if parent:
            setattr(sys.modules[parent], name, module)
    if _real.INHERITED not in sys.path:
        sys.path.insert(1, _real.INHERITED)
    if not any(importlib.metadata.distributions(name=_real.NAME)):
        sys.meta_path.append(_DistributionFinder())
