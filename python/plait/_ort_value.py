"""Values that stay where they are, on the host or on a device."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from plait import _core, _dlpack
from plait._arrays import DTYPE_OF, NAME_OF, NUMBER_OF, ndarray
from plait._errors import Error, Status
from plait._memory import OrtMemoryInfo, device_name

_STRING = NAME_OF.index("string")


def _type_number(element_type: Any) -> int:
    """ONNX's number for a numpy type, or that number itself."""
    if isinstance(element_type, int):
        number = element_type if 0 < element_type < len(DTYPE_OF) else None
    else:
        number = NUMBER_OF.get(element_type := np.dtype(element_type))
    if number is None or number == _STRING:
        raise Error(f"ONNX has no type of number like {element_type}")
    return number


def _unpacked_type(element_type: Any) -> int:
    """The same, for memory that was laid out for ONNX Runtime."""
    number = _type_number(element_type)
    if not _dlpack.can_describe(number):
        message = f"ONNX Runtime packs {NAME_OF[number]}, but plait needs an array of ml_dtypes"
        raise Error(message, status=Status.UNSUPPORTED)
    return number


class OrtValue:
    """A tensor on the host or on a device, with the interface of ONNX Runtime's class.

    Other libraries share its memory through their `from_dlpack`. A result of
    `run_with_ort_values` may also be a sequence, a map or an empty optional.
    """

    def __init__(self, content: Any, is_read_only: bool = False) -> None:
        """Is not for users, who have the functions below."""
        self._content = content
        self._is_read_only = is_read_only

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Any, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> OrtValue:
        """Shares an array on the CPU, or copies it to "cuda" or "opencl"."""
        array, device = np.asarray(numpy_obj), device_name(device_type, device_id)
        if device == "cpu":
            return cls(array, not array.flags.writeable)
        return cls(_core.copy_to(array, device))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: Any, onnx_element_type: int) -> OrtValue:
        """Shares an array whose bits are those of another type of its width, such as bfloat16."""
        array, dtype = np.asarray(data), DTYPE_OF[_unpacked_type(onnx_element_type)]
        if array.itemsize != dtype.itemsize:
            raise Error(f"an array of {array.dtype} cannot hold the bits of {dtype}")
        return cls.ortvalue_from_numpy(array.view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: Any,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
        memory_info: OrtMemoryInfo | None = None,
    ) -> OrtValue:
        """Zeros of a numpy type, or of the type that has this number in ONNX."""
        if memory_info:
            device_type, device_id = memory_info.device.kind, memory_info.device_id
        device = device_name(device_type, device_id)
        return cls(_core.tensor_zeros(device, _type_number(element_type), tuple(shape)))

    @classmethod
    def from_dlpack(cls, data: Any, is_bool_tensor: bool = False) -> OrtValue:
        """Shares the memory of an array that has `__dlpack__`, or of a DLPack capsule.

        `is_bool_tensor` is for producers that give booleans as uint8.
        """
        if isinstance(data, OrtValue):
            return data
        owner, fields = _core.dlpack_take(
            _dlpack.ask(data) if hasattr(data, "__dlpack__") else data
        )
        if fields is None:
            return cls.from_dlpack(owner)
        layout = _dlpack.Layout(*fields)
        if is_bool_tensor and layout.element == _dlpack.UINT8:
            layout = layout._replace(element=_dlpack.BOOL)
        return cls(_dlpack.take(owner, layout), bool(layout.flags & _dlpack.READ_ONLY))

    def has_value(self) -> bool:
        """Whether it is anything but an empty optional."""
        return self._content is not None

    def is_tensor(self) -> bool:
        """Whether it is one, as the functions from `shape` on require."""
        return not isinstance(self._content, list | dict | None)

    def is_sparse_tensor(self) -> bool:
        """False, since plait makes sparse tensors dense as it loads them."""
        return False

    def is_tensor_sequence(self) -> bool:
        """Whether it is a sequence."""
        return isinstance(self._content, list)

    def numpy(self) -> Any:
        """Its array if that is on the host, and else a copy there, in the form that `run` gives."""
        if isinstance(self._content, ndarray):
            return self._content
        return _core.copy_to(self._content, "cpu")

    @property
    def _place(self) -> _dlpack.Place:
        if not self.is_tensor():
            raise Error("this OrtValue is not a tensor")
        return _dlpack.place_of(self._content)

    def shape(self) -> list[int]:
        """The size of each axis."""
        return list(self._place.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """Its element type, as numpy knows it."""
        is_array = isinstance(self._content, ndarray)
        dtype: np.dtype[Any] = self._content.dtype if is_array else DTYPE_OF[self._place.dtype]
        return dtype

    def element_type(self) -> int:
        """The number of that type in ONNX."""
        return _STRING if self.dtype.kind in "OSUT" else NUMBER_OF[self.dtype.newbyteorder("=")]

    def data_type(self) -> str:
        """Such as "tensor(float)"."""
        return f"tensor({NAME_OF[self.element_type()]})"

    def tensor_size_in_bytes(self) -> int:
        """The size of its elements together."""
        return math.prod(self._place.shape) * self.dtype.itemsize

    def device_name(self) -> str:
        """Is "cpu", "cuda" or "opencl"."""
        return self._place.device.partition(":")[0]

    def data_ptr(self) -> int:
        """The address of its first element. OpenCL has none, so there it is the `cl_mem`."""
        place = self._place
        return place.handle + (0 if self.device_name() == "opencl" else place.offset)

    def update_inplace(self, data: Any) -> None:
        """Copies the elements of an array of its type and shape, wherever that lies."""
        _core.transfer(writable(self, "this OrtValue"), data)

    def __getitem__(self, index: slice | tuple[slice, ...]) -> OrtValue:
        """A view of a range of each leading axis, such as the filled part of a cache."""
        ranges, shape = index if isinstance(index, tuple) else (index,), self._place.shape
        if len(ranges) > len(shape) or not all(
            isinstance(each, slice) and each.step in (None, 1) for each in ranges
        ):
            raise TypeError("an OrtValue takes a slice with no step for each leading axis")
        view = self._content
        if self.device_name() == "cpu":
            return OrtValue(view[(*ranges, ...)], self._is_read_only)
        for axis, each in enumerate(ranges):
            begin, end, _ = each.indices(shape[axis])
            view = _core.tensor_slice(view, axis, begin, max(begin, end))
        return OrtValue(view, self._is_read_only)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False and self.device_name() != "cpu":
            raise ValueError(f"a tensor on {self._place.device} cannot be read without a copy")
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.device_of(self._place.device)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """No `stream` has anything to wait for, since each of plait's calls ends its work."""
        value, flags = self, _dlpack.READ_ONLY if self._is_read_only else 0
        moves = dl_device is not None and tuple(dl_device) != self.__dlpack_device__()
        if moves and (copy is False or dl_device != _dlpack.device_of("cpu")):
            raise BufferError(f"the tensor is on {self._place.device}, not on {dl_device}")
        if moves or copy:
            value = OrtValue(_core.copy_to(self._content, "cpu" if moves else self._place.device))
            flags = _dlpack.IS_COPIED
        is_versioned = max_version is not None and max_version[0] >= _dlpack.VERSION[0]
        return _dlpack.give(value, value._place, flags, is_versioned)

    def to_dlpack(self) -> object:
        """A capsule of the form before DLPack 1.0."""
        return self.__dlpack__()

    @property
    def _ortvalue(self) -> OrtValue:
        """ONNX Runtime's clients reach `to_dlpack` through this."""
        return self

    def __repr__(self) -> str:
        if not self.is_tensor():
            return f"OrtValue({type(self._content).__name__})"
        return f"OrtValue({self.dtype}{self.shape()} on {self._place.device})"


def at_address(device: str, element_type: Any, shape: Sequence[int], address: int) -> OrtValue:
    """The dense tensor whose `data_ptr` that is. Its memory stays the caller's."""
    sizes = tuple(map(operator.index, shape))
    if min(sizes, default=0) < 0 or (not address and 0 not in sizes):
        raise Error(f"there can be no tensor of shape {list(sizes)} at the address {address}")
    place = _dlpack.Place(device, _unpacked_type(element_type), sizes, (), int(address), 0)
    return OrtValue(_dlpack.adopt(None, place))


def copy_tensors(src: Sequence[OrtValue], dst: Sequence[OrtValue], stream: object = None) -> None:
    """Copies each tensor into its counterpart, and waits for that."""
    for source, target in zip(src, dst, strict=True):
        target.update_inplace(source)


def as_ort_value(result: Any) -> OrtValue:
    """Wraps a result of the extension's, which may be a caller's destination."""
    is_foreign = not isinstance(result, ndarray) and hasattr(result, "__dlpack__")
    return OrtValue.from_dlpack(result) if is_foreign else OrtValue(result)


def readable(producer: Any) -> Any:
    """What the extension reads in place of an object that has `__dlpack__`."""
    try:
        return OrtValue.from_dlpack(producer)._content
    except (BufferError, RuntimeError, TypeError) as refusal:
        if not hasattr(producer, "__array__"):
            raise
        try:  # Its own library may still copy it to the host.
            return np.asarray(producer)
        except (RuntimeError, TypeError):
            raise refusal from None


def writable(target: object, role: str) -> Any:
    """What the extension writes to in place of `target`, if it can do so where that lies."""
    if not isinstance(target, ndarray):
        if not hasattr(target, "__dlpack__"):
            kind = type(target).__name__
            raise Error(f"{role} must be a numpy array or have __dlpack__, not {kind}")
        try:
            value = OrtValue.from_dlpack(target)
        except (BufferError, RuntimeError, TypeError) as refusal:
            raise Error(f"{role}: {refusal}") from None
        if value._is_read_only or not value.is_tensor():
            raise Error(f"{role} is {'read-only' if value.is_tensor() else 'not a tensor'}")
        target = value._content
        if not isinstance(target, ndarray):
            return target
    if target.dtype not in NUMBER_OF:
        raise Error(f"{role} must hold numbers in native byte order, not {target.dtype}")
    if not target.flags.writeable:
        raise Error(f"{role} is read-only")
    if any(stride % target.itemsize for stride in target.strides):
        raise Error(f"{role} has strides that are not whole elements")
    return target
