"""DLPack's structures in ctypes, from its specification: a producer and a reader of capsules."""

import ctypes as c

CPU, CUDA, CUDA_HOST, OPENCL, METAL, CUDA_MANAGED = 1, 2, 3, 4, 8, 13
READ_ONLY, IS_COPIED = 1, 2
FLOAT32 = (2, 32, 1)

Deleter = c.CFUNCTYPE(None, c.c_void_p)


class Tensor(c.Structure):
    _fields_ = [
        ("data", c.c_void_p),
        ("device_type", c.c_int32),
        ("device_id", c.c_int32),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    ]


class Legacy(c.Structure):
    _fields_ = [("tensor", Tensor), ("manager", c.c_void_p), ("deleter", Deleter)]


class Versioned(c.Structure):
    _fields_ = [
        ("major", c.c_uint32),
        ("minor", c.c_uint32),
        ("manager", c.c_void_p),
        ("deleter", Deleter),
        ("flags", c.c_uint64),
        ("tensor", Tensor),
    ]


_new = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(("PyCapsule_New", c.pythonapi))
_open = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(("PyCapsule_GetPointer", c.pythonapi))
_NAMES = {Legacy: b"dltensor", Versioned: b"dltensor_versioned"}


def read(capsule, form=Versioned):
    """The structure in a capsule, for as long as that lasts."""
    return form.from_address(_open(capsule, _NAMES[form]))


class Producer:
    """Another library's array. It notes the streams that it is given, and its deleter's calls."""

    def __init__(
        self, data, shape, strides=None, *, device=(CPU, 0), element=FLOAT32, offset=0,
        flags=0, major=1,
    ):  # fmt: skip
        """With `major` 0 it is from before DLPack 1.0."""
        self.streams, self.deletions, self.device = [], 0, device
        sizes = [each and (c.c_int64 * len(each))(*each) or None for each in (shape, strides)]
        tensor = Tensor(data, *device, len(shape), *element, *sizes, offset)
        deleter = Deleter(self._delete)
        self._managed = (
            Versioned(major, 0, None, deleter, flags, tensor)
            if major
            else Legacy(tensor, None, deleter)
        )

    def _delete(self, managed):
        self.deletions += 1

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, stream=None, **later):
        if later and isinstance(self._managed, Legacy):
            raise TypeError("unexpected keyword argument")
        self.streams.append(stream)
        return _new(c.addressof(self._managed), _NAMES[type(self._managed)], None)


class Disguised:
    """An array that offers nothing but DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__
