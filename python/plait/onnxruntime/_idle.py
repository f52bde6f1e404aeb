"""ONNX Runtime's calls for machinery that plait does not have."""

from dataclasses import dataclass
from typing import Any

from plait._warnings import warn


def disable_telemetry_events() -> None:
    """Does nothing, since plait sends nothing anywhere."""


def enable_telemetry_events() -> None:
    """Does nothing, since plait sends nothing anywhere."""


def set_default_logger_verbosity(verbosity: int) -> None:
    """Does nothing, since plait keeps no log."""


def set_default_logger_callback(callback: object, severity: int = 2) -> None:
    """Does nothing. What plait has to say goes through Python's warnings."""


def preload_dlls(
    cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None
) -> None:
    """Does nothing, since plait loads a device's libraries when it opens the device."""


@dataclass
class OrtArenaCfg:
    """Settings of an arena, in order or as one dict. plait plans the memory of a run instead."""

    max_mem: Any = 0
    arena_extend_strategy: int = -1
    initial_chunk_size_bytes: int = -1
    max_dead_bytes_per_chunk: int = -1
    initial_growth_chunk_size_bytes: int = -1
    max_power_of_two_extend_bytes: int = -1

    def __post_init__(self) -> None:
        if isinstance(self.max_mem, dict):
            vars(self).update({"max_mem": 0, **self.max_mem})


def create_and_register_allocator(memory_info: object, arena: OrtArenaCfg | None) -> None:
    """There are no arenas to share, so this only warns of a limit that would not hold."""
    if arena and arena.max_mem > 0:
        warn("an arena's max_mem has no effect in plait: use plait.load(path, max_memory=)")


def create_and_register_allocator_v2(
    provider: str, memory_info: object, options: object, arena: OrtArenaCfg | None
) -> None:
    """The same."""
    create_and_register_allocator(memory_info, arena)


def register_execution_provider_library(name: str, path: str) -> None:
    """Only warns, since such a library calls into ONNX Runtime."""
    warn(f"{path} is not loaded: plait cannot use providers written for ONNX Runtime")


def unregister_execution_provider_library(name: str) -> None:
    """Does nothing, since none is ever registered."""


def has_collective_ops() -> bool:
    """False: there are no operators that pass tensors between processes."""
    return False
