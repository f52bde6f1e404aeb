"""Element types as numpy knows them, and the conversions that the extension leaves to Python."""

from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

ndarray = np.ndarray

# ONNX's name and numpy's type for each element type, in the order of ONNX's numbers.
_TYPES: list[tuple[str, Any]] = [
    ("undefined", np.void),
    ("float", np.float32),
    ("uint8", np.uint8),
    ("int8", np.int8),
    ("uint16", np.uint16),
    ("int16", np.int16),
    ("int32", np.int32),
    ("int64", np.int64),
    ("string", np.object_),
    ("bool", np.bool_),
    ("float16", np.float16),
    ("double", np.float64),
    ("uint32", np.uint32),
    ("uint64", np.uint64),
    ("complex64", np.complex64),
    ("complex128", np.complex128),
    ("bfloat16", ml_dtypes.bfloat16),
    ("float8e4m3fn", ml_dtypes.float8_e4m3fn),
    ("float8e4m3fnuz", ml_dtypes.float8_e4m3fnuz),
    ("float8e5m2", ml_dtypes.float8_e5m2),
    ("float8e5m2fnuz", ml_dtypes.float8_e5m2fnuz),
    ("uint4", ml_dtypes.uint4),
    ("int4", ml_dtypes.int4),
    ("float4e2m1", ml_dtypes.float4_e2m1fn),
    ("float8e8m0", ml_dtypes.float8_e8m0fnu),
    ("uint2", ml_dtypes.uint2),
    ("int2", ml_dtypes.int2),
    ("float6e2m3", ml_dtypes.float6_e2m3fn),
    ("float6e3m2", ml_dtypes.float6_e3m2fn),
]
NAME_OF = [name for name, _ in _TYPES]
DTYPE_OF = [np.dtype(scalar) for _, scalar in _TYPES]
NUMBER_OF = {
    dtype: number
    for number, dtype in enumerate(DTYPE_OF)
    if NAME_OF[number] not in ("undefined", "string")
}


def encode(item: object) -> bytes:
    """The bytes of an element of an array of strings."""
    if isinstance(item, bytes):
        return item
    if isinstance(item, str):
        return item.encode(errors="surrogateescape")
    raise TypeError(f"expected an array of numbers or strings, but found {type(item).__name__}")


def usable(value: Any, wanted: int) -> NDArray[Any] | tuple[tuple[int, ...], list[Any]]:
    """An array that can be read in place, or the shape and elements of an array of strings.

    Plain numbers and lists have no element type of their own, so they take the wanted one.
    """
    is_plain = isinstance(value, list | tuple | int | float) and not isinstance(value, np.generic)
    array = np.asarray(value, DTYPE_OF[wanted] if is_plain and wanted else None)
    if is_plain and array.dtype.kind in "iu" and not np.array_equal(array, value):
        raise ValueError(f"{array.dtype} cannot hold a fraction")
    if array.dtype.kind in "OSUT":
        return array.shape, array.ravel().tolist()
    native = array.dtype.newbyteorder("=")
    if native not in NUMBER_OF:
        raise TypeError(f"ONNX has no element type like {array.dtype}")
    return array.astype(native, order="C", copy=False)


def strings(items: list[str], shape: tuple[int, ...]) -> NDArray[np.object_]:
    """An array of strings."""
    return np.fromiter(items, object, len(items)).reshape(shape)
