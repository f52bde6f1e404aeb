"""GPUs, and the other devices that OpenCL drives."""

import itertools
from dataclasses import dataclass

from plait import _core


@dataclass(frozen=True)
class Device:
    """What `plait devices` says of one."""

    name: str
    """Such as "cuda:0"."""
    model: str
    memory: int
    compute_units: int
    is_gpu: bool
    has_float64: bool
    has_tensor_cores: bool

    def counters(self) -> dict[str, int]:
        """The kernels, launches, waits, transfers and so on that this process has asked of it."""
        return _core.device_counters(self.name)


def device(name: str) -> Device:
    """Opens "cuda" or "opencl", with ":N" for another than the first, or says why it cannot."""
    return Device(*_core.device_facts(name))


def count_devices() -> dict[str, int]:
    """How many devices each driver has, of the drivers that have any."""
    drivers = itertools.takewhile(bool, map(_core.driver, itertools.count()))
    return {name: count for name, count in filter(None, drivers) if count}


def devices() -> list[Device]:
    """Opens every device that there is."""
    return [device(f"{name}:{i}") for name, count in count_devices().items() for i in range(count)]
