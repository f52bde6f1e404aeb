"""Options for sessions and runs, under ONNX Runtime's names."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from plait import _config_entries
from plait._errors import Error
from plait._provider_devices import (
    OrtEpDevice,
    OrtExecutionProviderDevicePolicy,
    providers_by_policy,
)
from plait._thread_pool import ThreadPool
from plait._warnings import suggestion, warn

PRECISIONS = ("float32", "tf32", "bfloat16", "float16")


def precision_number(name: str) -> int:
    """The C API's `plait_precision` of that name."""
    if name not in PRECISIONS:
        raise Error(f"the precision must be one of {', '.join(PRECISIONS)}, not {name!r}")
    return PRECISIONS.index(name)


class GraphOptimizationLevel(IntEnum):
    """ORT_DISABLE_ALL runs the graph node by node as written. Any other level optimises fully."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    """With either, nodes run in sequence, each on all the threads."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    """With any, nodes run in the order that plait's plan gives them."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass
class _Options:
    """What the two kinds of options share."""

    def __setattr__(self, name: str, value: object) -> None:
        if name not in self.__dataclass_fields__ and not name.startswith("_"):
            guess = suggestion(name, self._public_names())
            warn(f"{type(self).__name__} has no option {name!r}{guess}")
        super().__setattr__(name, value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle from an earlier release lacks some fields."""
        vars(self).update(vars(type(self)()), **state)

    @classmethod
    def _public_names(cls) -> list[str]:
        return [name for name in cls.__dataclass_fields__ if not name.startswith("_")]


def _look_up(entries: Mapping[str, str], key: str) -> str:
    if key not in entries:
        raise _MissingEntry(f"the options have no setting {key!r}")
    return entries[key]


class _MissingEntry(Error, KeyError):
    """ONNX Runtime raises a RuntimeError for this, and plait has always raised a KeyError."""


@dataclass
class RunOptions(_Options):
    """Setting `terminate`, from any thread, stops the runs that were given these options."""

    terminate: bool = False
    timeout: float = 0
    """The seconds after which each run fails; 0 for no limit."""

    # plait keeps no log, and never computes what only other outputs need.
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False
    _entries: dict[str, str] = field(default_factory=dict, repr=False, init=False)

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Records a setting of ONNX Runtime's, with a warning unless it only tunes that."""
        _config_entries.review(key, value)
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        """A setting that was recorded."""
        return _look_up(self._entries, key)


@dataclass
class SessionOptions(_Options):
    """How to load and compile a model."""

    intra_op_num_threads: int = 0
    """The threads of each run; 0 for one on each usable core."""
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    fixed_sizes: dict[str, int] = field(default_factory=dict)
    """Named sizes that every run will have."""

    # These tune machinery that plait does not have. Programs may set and read them.
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True

    enable_profiling: bool = False
    """Times the steps of every run, for `InferenceSession.end_profiling`."""

    # Results always repeat, and there is no log.
    use_deterministic_compute: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    _: dataclasses.KW_ONLY
    enable_winograd: bool = True
    """False sums each convolution's windows directly: slower, and zeros stay exact."""
    thread_pool: ThreadPool | None = None
    """In place of the default pool. Its size limits `intra_op_num_threads`, and is what 0 means."""
    precision: str = "float32"
    """The least that products may use: one of `PRECISIONS`. The last two allow 16-bit caches."""
    optimized_model_filepath: str | os.PathLike[str] = ""
    """Where to write the simplified model."""
    profile_file_prefix: str = "onnxruntime_profile_"
    use_per_session_threads: bool = True
    """False takes the pool of `set_global_thread_pool_sizes`."""
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    _providers: dict[str, Mapping[str, str]] = field(default_factory=dict, repr=False)
    _initializers: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    _data_files: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    _loading: RunOptions = field(default_factory=RunOptions, repr=False)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Fixes a named size of the inputs."""
        self.fixed_sizes[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """Only warns, since plait knows sizes by their names."""
        warn(f"the sizes denoted {denotation} stay free: plait fixes sizes only by name")

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Records a setting of ONNX Runtime's, with a warning if it matters and is not honoured."""
        _config_entries.review(key, value)
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        """A setting that was recorded."""
        return _look_up(self._entries, key)

    def add_initializer(self, name: str, ort_value: Any) -> None:
        """Has a copy of this tensor replace the model's initializer of that name."""
        self._initializers[name] = ort_value

    def add_external_initializers(self, names: Sequence[str], ort_values: Sequence[Any]) -> None:
        """The same for several, whose external data then need not exist."""
        self._initializers.update(zip(names, ort_values, strict=True))

    def add_external_initializers_from_files_in_memory(
        self, names: Sequence[str], buffers: Sequence[Any], lengths: Sequence[int]
    ) -> None:
        """Gives files of external data by their locations, as the first bytes of buffers."""
        for name, buffer, length in zip(names, buffers, lengths, strict=True):
            self._data_files[name] = memoryview(buffer).cast("B")[:length]

    def add_provider(self, name: str, options: Mapping[str, str]) -> None:
        """Adds to the providers of a session that is given none of its own."""
        self._providers[name] = dict(options)

    def add_provider_for_devices(
        self, devices: Sequence[OrtEpDevice], options: Mapping[str, str]
    ) -> None:
        """The same for the first of some devices from `get_ep_devices`."""
        self.add_provider(devices[0].ep_name, {**devices[0].ep_options, **options})

    def set_provider_selection_policy(self, policy: OrtExecutionProviderDevicePolicy) -> None:
        """The same for the providers that suit a policy."""
        self._providers.update({name: {} for name in providers_by_policy(policy)})

    def has_providers(self) -> bool:
        """Whether any was added."""
        return bool(self._providers)

    def set_load_cancellation_flag(self, is_set: bool) -> None:
        """Stops, from any thread, the compiling of the sessions that were given these options."""
        self._loading.terminate = is_set

    def register_custom_ops_library(self, path: str) -> None:
        """Only warns. A model that needs one of its operators is refused, by that one's name."""
        warn(f"{path} is not loaded: plait cannot call operators written for ONNX Runtime")


def own_options(given: Any) -> SessionOptions:
    """A session's own copy of its options, which may be None or ONNX Runtime's."""
    if given is None:
        return SessionOptions()
    if isinstance(given, SessionOptions):
        options = copy.copy(given)
        vars(options).update({k: dict(v) for k, v in vars(given).items() if isinstance(v, dict)})
        return options
    if not hasattr(given, "get_session_config_entry"):
        raise TypeError(f"sess_options must be SessionOptions, not {type(given).__name__}")
    return _from_onnx_runtime(given)


def _from_onnx_runtime(given: Any) -> SessionOptions:
    """Its class cannot list its settings, so each known key is tried."""
    options = SessionOptions()
    for name in filter(lambda name: hasattr(given, name), options._public_names()):
        setattr(options, name, type(getattr(options, name))(_plain(getattr(given, name))))
    for key in _config_entries.KNOWN:
        with contextlib.suppress(RuntimeError):
            options.add_session_config_entry(key, given.get_session_config_entry(key))
    return options


def _plain(value: Any) -> Any:
    """The number of a member of an enumeration, or any other value as it is."""
    return getattr(value, "value", value)
