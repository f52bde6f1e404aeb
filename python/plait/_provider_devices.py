"""ONNX Runtime's descriptions of the providers' devices, and of the work that each is given."""

from dataclasses import dataclass, field
from enum import IntEnum

from plait._devices import device, devices
from plait._memory import (
    OrtAllocatorType,
    OrtDevice,
    OrtDeviceMemoryType,
    OrtDeviceVendorId,
    OrtMemoryInfo,
    OrtMemType,
)
from plait._providers import (
    CPU,
    DRIVER_OF,
    Provider,
    choose_provider,
    get_available_providers,
    providers_for,
)


class OrtExecutionProviderDevicePolicy(IntEnum):
    """PREFER_GPU and MAX_PERFORMANCE take a GPU if there is one, and the others the CPU."""

    DEFAULT = 0
    PREFER_CPU = 1
    PREFER_NPU = 2
    PREFER_GPU = 3
    MAX_PERFORMANCE = 4
    MAX_EFFICIENCY = 5
    MIN_OVERALL_POWER = 6


def providers_by_policy(policy: OrtExecutionProviderDevicePolicy) -> list[str]:
    """The providers to try, in order."""
    return get_available_providers() if policy.name in ("PREFER_GPU", "MAX_PERFORMANCE") else [CPU]


class OrtHardwareDeviceType(IntEnum):
    """The kinds of device."""

    CPU = 0
    GPU = 1
    NPU = 2


@dataclass(frozen=True)
class OrtHardwareDevice:
    """A CPU or a GPU. Its maker is known only for CUDA."""

    type: OrtHardwareDeviceType
    device_id: int
    vendor_id: int
    vendor: str
    metadata: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class OrtEpDevice:
    """A device, with the provider and the options that choose it."""

    ep_name: str
    ep_options: dict[str, str]
    device: OrtHardwareDevice
    ep_vendor: str = "plait"
    ep_metadata: dict[str, str] = field(default_factory=dict)

    def memory_info(self, mem_type: OrtDeviceMemoryType) -> OrtMemoryInfo:
        """The device's own memory, or the host's."""
        is_own = int(mem_type) == OrtDeviceMemoryType.DEFAULT
        name = DRIVER_OF.get(self.ep_name, "cpu").capitalize() if is_own else "Cpu"
        allocator = OrtAllocatorType.ORT_DEVICE_ALLOCATOR
        return OrtMemoryInfo(name, allocator, self.device.device_id, OrtMemType.DEFAULT)


def ep_device_of(provider: Provider) -> OrtEpDevice:
    """The device that a provider has chosen."""
    is_gpu = provider.name != CPU and device(provider.device).is_gpu
    kind = OrtHardwareDeviceType.GPU if is_gpu else OrtHardwareDeviceType.CPU
    driver = DRIVER_OF.get(provider.name, "cpu")
    maker = OrtDeviceVendorId(OrtDevice.make(driver, provider.device_id).device_vendor_id())
    hardware = OrtHardwareDevice(kind, provider.device_id, maker, maker.name if maker else "")
    return OrtEpDevice(provider.name, provider.options, hardware)


def get_ep_devices() -> list[OrtEpDevice]:
    """The CPU, and then every device that there is."""
    chosen = [choose_provider(providers_for(each.name), None) for each in devices()]
    return [ep_device_of(provider) for provider in (Provider(), *chosen)]


@dataclass(frozen=True)
class OrtEpAssignedNode:
    """A compiled step, which may stand for several nodes."""

    name: str
    op_type: str
    domain: str = ""


@dataclass(frozen=True)
class OrtEpAssignedSubgraph:
    """The steps that one provider runs."""

    ep_name: str
    _nodes: list[OrtEpAssignedNode]

    def get_nodes(self) -> list[OrtEpAssignedNode]:
        """In the order in which they run."""
        return self._nodes
