"""ONNX Runtime's descriptions of where a tensor lies."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum


def device_name(device_type: str, device_id: int) -> str:
    """plait's name for what ONNX Runtime calls a type of device and a number."""
    kind = device_type.lower()
    return kind if kind == "cpu" or ":" in kind else f"{kind}:{device_id}"


class OrtAllocatorType(IntEnum):
    """plait has one allocator for each device, whichever is asked for."""

    INVALID = -1
    ORT_DEVICE_ALLOCATOR = 0
    ORT_ARENA_ALLOCATOR = 1


class OrtMemType(IntEnum):
    """All but DEFAULT mean the host's memory."""

    CPU_INPUT = -2
    CPU_OUTPUT = -1
    CPU = -1
    DEFAULT = 0


class OrtDeviceMemoryType(IntEnum):
    """HOST_ACCESSIBLE means the host's memory."""

    DEFAULT = 0
    HOST_ACCESSIBLE = 5


class OrtMemoryInfoDeviceType(IntEnum):
    """The kinds of device."""

    CPU = 0
    GPU = 1
    FPGA = 2
    NPU = 3


class OrtDeviceVendorId(IntEnum):
    """Makers of devices, by their numbers on the PCI bus."""

    NONE = 0
    AMD = 0x1002
    NVIDIA = 0x10DE
    ARM = 0x13B5
    MICROSOFT = 0x1414
    HUAWEI = 0x19E5
    QUALCOMM = 0x5143
    INTEL = 0x8086


@dataclass(frozen=True)
class OrtDevice:
    """A device, which need not exist."""

    kind: str
    ordinal: int

    @staticmethod
    def make(ort_device_name: str, device_id: int, vendor_id: int = -1) -> OrtDevice:
        """Describes "cpu", "cuda" or "opencl"."""
        return OrtDevice(ort_device_name.lower(), device_id)

    def device_id(self) -> int:
        """Its number among its driver's."""
        return self.ordinal

    def device_type(self) -> int:
        """One of `OrtMemoryInfoDeviceType`."""
        return OrtMemoryInfoDeviceType.CPU if self.kind == "cpu" else OrtMemoryInfoDeviceType.GPU

    def device_vendor_id(self) -> int:
        """Known only for CUDA."""
        return OrtDeviceVendorId.NVIDIA if self.kind == "cuda" else OrtDeviceVendorId.NONE

    def device_mem_type(self) -> int:
        """Always its own memory."""
        return OrtDeviceMemoryType.DEFAULT


@dataclass(frozen=True)
class OrtMemoryInfo:
    """Memory by the name of its allocator: "Cpu", "Cuda", "CudaPinned" or "OpenCL"."""

    name: str
    allocator_type: OrtAllocatorType
    device_id: int
    mem_type: OrtMemType

    @classmethod
    def create_v2(
        cls,
        name: str,
        device_type: OrtMemoryInfoDeviceType,
        vendor_id: int,
        device_id: int,
        mem_type: OrtDeviceMemoryType,
        alignment: int,
        allocator_type: OrtAllocatorType,
    ) -> OrtMemoryInfo:
        """The same, from ONNX Runtime's later form."""
        is_on_host = int(mem_type) == OrtDeviceMemoryType.HOST_ACCESSIBLE
        place = OrtMemType.CPU_OUTPUT if is_on_host else OrtMemType.DEFAULT
        return cls(name, allocator_type, device_id, place)

    @property
    def device(self) -> OrtDevice:
        """Where plait puts such memory."""
        is_on_host = self.mem_type != OrtMemType.DEFAULT or self.name.endswith("Pinned")
        return OrtDevice.make("cpu" if is_on_host else self.name, self.device_id)

    @property
    def device_vendor_id(self) -> int:
        """That device's."""
        return self.device.device_vendor_id()

    @property
    def device_mem_type(self) -> int:
        """That device's."""
        return self.device.device_mem_type()
