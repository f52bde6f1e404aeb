"""Models, and what can be made from them."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

from plait import _core
from plait._signature import ModelMetadata, NodeArg, describe


class _Serializable(Protocol):
    def SerializeToString(self) -> bytes: ...


class Model:
    """An ONNX model, from `plait.load`. It never changes: its methods make new models."""

    def __init__(self, handle: _core.ModelHandle) -> None:
        self._handle = handle

    @property
    def inputs(self) -> list[NodeArg]:
        """The inputs that have no default."""
        found = _core.inputs(self._handle)
        return [describe(name, type_) for name, type_, has_default in found if not has_default]

    @property
    def outputs(self) -> list[NodeArg]:
        """The outputs, as the file declares them."""
        return [describe(name, type_) for name, type_ in _core.outputs(self._handle)]

    @property
    def metadata(self) -> ModelMetadata:
        """What the model says about itself."""
        facts = json.loads(_core.metadata(self._handle))
        return ModelMetadata(
            producer_name=facts["producer"],
            graph_name=facts["graph"],
            domain=facts["domain"],
            description=facts["doc"],
            graph_description=facts["graph_doc"],
            version=facts["version"],
            custom_metadata_map=facts["properties"],
        )

    @property
    def warnings(self) -> list[str]:
        """What loading or making this model had to tell."""
        return _core.warnings(self._handle)

    def expose(self, *names: str) -> Model:
        """A model that also outputs the named inner values."""
        return Model(_core.expose(self._handle, names))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes an ONNX file, replacing any that is there whole or not at all."""
        _core.save(self._handle, os.fsencode(path))

    def to_bytes(self) -> bytes:
        """The bytes of an ONNX file."""
        return _core.serialize(self._handle)

    def __reduce__(self) -> tuple[Callable[[bytes], Model], tuple[Any, ...]]:
        return load, (self.to_bytes(),)

    def __repr__(self) -> str:
        inputs = ", ".join(value.name for value in self.inputs)
        outputs = ", ".join(value.name for value in self.outputs)
        return f"<plait.Model ({inputs}) -> ({outputs})>"


Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | Model | _Serializable


def load(path_or_bytes: Source) -> Model:
    """Loads a model from a path, from the bytes of an ONNX file, or from an `onnx.ModelProto`."""
    if isinstance(path_or_bytes, Model):
        return path_or_bytes
    if isinstance(path_or_bytes, str | os.PathLike):
        return Model(_core.load(os.fsencode(path_or_bytes)))
    if isinstance(path_or_bytes, bytes | bytearray | memoryview):
        return Model(_core.parse(path_or_bytes))
    if hasattr(path_or_bytes, "SerializeToString"):
        return Model(_core.parse(path_or_bytes.SerializeToString()))
    raise TypeError(f"cannot load a model from {type(path_or_bytes).__name__}")
