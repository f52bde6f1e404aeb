"""Descriptions of a model's inputs, outputs and metadata, in ONNX Runtime's terms."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from plait import _core
from plait._arrays import NAME_OF

_TENSOR, _SEQUENCE, _MAP, _OPTIONAL = 1, 2, 3, 4


Shape: TypeAlias = list[int | str | None]


class _FreshShape:
    """A field that gives a new list each time, as ONNX Runtime's does: programs write into it."""

    def __get__(self, instance: object, owner: type) -> Shape:
        if instance is None:
            raise AttributeError("there is no default shape")
        return list(vars(instance)["shape"])

    def __set__(self, instance: object, shape: Shape) -> None:
        vars(instance)["shape"] = shape


@dataclass(frozen=True)
class NodeArg:
    """An input or output. A size is a number, a name or formula, or None if it is unknown."""

    name: str
    type: str
    shape: _FreshShape = _FreshShape()

    def with_sizes(self, sizes: Mapping[str, int]) -> NodeArg:
        """The same, with numbers in place of those names."""
        shape = [sizes.get(size, size) if isinstance(size, str) else size for size in self.shape]
        return NodeArg(self.name, self.type, shape)


@dataclass(frozen=True)
class Cache:
    """An output that continues an input along an axis, as a decoder's present does its past."""

    past: str
    present: str
    axis: int
    dtype: np.dtype[Any]
    """The best type to keep it in, which under a 16-bit precision may not be the declared one."""
    in_place: bool
    """Whether it can grow where it lies."""


@dataclass(frozen=True)
class ModelMetadata:
    """What a model says about itself."""

    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def _type_name(type_: _core.Type) -> str:
    if type_ is None:
        return "undefined"
    kind, dtype, _, element = type_
    names = {
        _TENSOR: f"tensor({NAME_OF[dtype]})",
        _SEQUENCE: f"seq({_type_name(element)})",
        _MAP: f"map({NAME_OF[dtype]},{_type_name(element)})",
        _OPTIONAL: f"optional({_type_name(element)})",
    }
    return names.get(kind, "undefined")


def _shape(type_: _core.Type) -> Shape | None:
    if type_ is None:
        return None
    kind, _, shape, element = type_
    return _shape(element) if kind == _OPTIONAL else shape


def describe(name: str, declared: _core.Type, inferred: _core.Type = None) -> NodeArg:
    """Describes a value as the file declares it, with inference to fill in and correct that."""
    shape, known = _shape(declared), _shape(inferred)
    if known is not None and shape is not None and len(known) == len(shape):
        shape = [
            found if isinstance(found, int) or stated is None else stated
            for stated, found in zip(shape, known, strict=True)
        ]
    elif known is not None:
        shape = known
    type_name = _type_name(declared)
    if "undefined" in type_name:
        type_name = _type_name(inferred)
    return NodeArg(name, type_name, shape or [])
