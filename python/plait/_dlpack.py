"""The DLPack protocol, by which array libraries share memory.

A tensor is a numpy array here if it is on the host, and else a handle of the extension's.
"""

import enum
from typing import Any, NamedTuple

import numpy as np

from plait import _core
from plait._arrays import DTYPE_OF, NAME_OF, NUMBER_OF, ndarray

VERSION = (1, 1)
READ_ONLY, IS_COPIED = 1, 2
_LEGACY_DEFAULT_STREAM = 1


class Kind(enum.IntEnum):
    """DLDeviceType."""

    CPU = 1
    CUDA = 2
    CUDA_HOST = 3
    OPENCL = 4
    ROCM_HOST = 11
    CUDA_MANAGED = 13


_ON_HOST = Kind.CPU, Kind.CUDA_HOST, Kind.ROCM_HOST
_ON_CUDA = Kind.CUDA, Kind.CUDA_MANAGED

# DLDataTypeCode. Types narrower than a byte are left out: DLPack packs them, and plait does not.
_CODES = {
    0: "int8 int16 int32 int64",
    1: "uint8 uint16 uint32 uint64",
    2: "float16 float double",
    4: "bfloat16",
    5: "complex64 complex128",
    6: "bool",
    10: "float8e4m3fn",
    11: "float8e4m3fnuz",
    12: "float8e5m2",
    13: "float8e5m2fnuz",
    14: "float8e8m0",
}
_NUMBER_FOR = {
    (code, 8 * DTYPE_OF[number].itemsize, 1): number
    for code, names in _CODES.items()
    for number in map(NAME_OF.index, names.split())
}
_ELEMENT_FOR = {number: element for element, number in _NUMBER_FOR.items()}
UINT8, BOOL = (1, 8, 1), (6, 8, 1)


class Layout(NamedTuple):
    """A DLTensor and its flags."""

    device: tuple[int, int]
    element: tuple[int, int, int]
    """The code, the bits and the lanes."""
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    """In elements; none for row-major order."""
    data: int
    offset: int
    flags: int


class Place(NamedTuple):
    """Where and how a tensor lies, in plait's terms."""

    device: str
    dtype: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    handle: int
    offset: int


def place_of(tensor: Any) -> Place:
    """Describes a tensor. An array that plait cannot read in place has the type 0."""
    if not isinstance(tensor, ndarray):
        return Place(*_core.tensor_place(tensor))
    is_whole = not any(stride % tensor.itemsize for stride in tensor.strides)
    number = NUMBER_OF.get(tensor.dtype, 0) if is_whole else 0
    strides = tuple(stride // tensor.itemsize for stride in tensor.strides)
    return Place("cpu", number, tensor.shape, strides, tensor.ctypes.data, 0)


def can_describe(number: int) -> bool:
    """Whether DLPack lays out the type with that number as plait does."""
    return number in _ELEMENT_FOR


def device_of(name: str) -> tuple[Kind, int]:
    """DLPack's form of a device's name."""
    driver, _, ordinal = name.partition(":")
    return Kind[driver.upper()], int(ordinal or 0)


def give(owner: object, place: Place, flags: int, is_versioned: bool) -> object:
    """A capsule of the memory that `owner` keeps alive."""
    if not can_describe(place.dtype):
        raise BufferError("DLPack cannot describe this tensor's type or strides")
    if flags & READ_ONLY and not is_versioned:
        raise BufferError("the tensor is read-only, which DLPack before 1.0 cannot say")
    device = device_of(place.device)
    data, offset = place.handle, place.offset
    if device[0] != Kind.OPENCL:  # Some consumers pass over the offset.
        data, offset = data + offset, 0
    element = _ELEMENT_FOR[place.dtype]
    layout = Layout(device, element, place.shape, place.strides, data, offset, flags)
    return _core.dlpack_give(owner, is_versioned, layout)


def ask(producer: Any) -> object:
    """The capsule of an array, whose pending work the stream that plait follows will wait for."""
    is_on_cuda = producer.__dlpack_device__()[0] in _ON_CUDA
    stream = {"stream": _LEGACY_DEFAULT_STREAM} if is_on_cuda else {}
    try:
        return producer.__dlpack__(**stream, max_version=VERSION)
    except TypeError:
        return producer.__dlpack__(**stream)


def take(owner: object, layout: Layout) -> Any:
    """A tensor over another library's memory, which keeps `owner` alive."""
    if layout.element not in _NUMBER_FOR:
        raise BufferError(f"plait has no type for DLPack's (code, bits, lanes) {layout.element}")
    number = _NUMBER_FOR[layout.element]
    kind, ordinal = layout.device
    if kind == Kind.OPENCL:
        raise BufferError("another library's OpenCL buffer is not of plait's context")
    if kind not in (*_ON_HOST, *_ON_CUDA):
        raise BufferError(f"plait has no driver for DLPack's device type {kind}")
    device = "cpu" if kind in _ON_HOST else f"cuda:{ordinal}"
    place = Place(device, number, layout.shape, layout.strides, layout.data, layout.offset)
    return adopt(owner, place, bool(layout.flags & READ_ONLY))


def adopt(owner: object, place: Place, is_read_only: bool = False) -> Any:
    """The same for any place, where no strides mean row-major order."""
    is_on_host = place.device == "cpu"
    return _view(owner, place, is_read_only) if is_on_host else _core.tensor_adopt(owner, place)


class _Memory:
    def __init__(self, owner: object, interface: dict[str, Any]) -> None:
        self.owner, self.__array_interface__ = owner, interface


def _view(owner: object, place: Place, is_read_only: bool) -> Any:
    dtype = DTYPE_OF[place.dtype]
    if 0 in place.shape:
        return np.empty(place.shape, dtype)
    if not place.handle:
        raise BufferError("the DLPack tensor has no data")
    interface = {
        "version": 3,
        "typestr": f"|V{dtype.itemsize}",
        "shape": place.shape,
        "strides": tuple(stride * dtype.itemsize for stride in place.strides) or None,
        "data": (place.handle + place.offset, is_read_only),
    }
    return np.asarray(_Memory(owner, interface)).view(dtype)
