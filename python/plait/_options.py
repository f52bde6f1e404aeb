"""Options for sessions and runs, under ONNX Runtime's names."""

from dataclasses import dataclass, field
from enum import IntEnum

from plait._errors import Error
from plait._thread_pool import ThreadPool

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
    """Accepted and ignored: nodes run in sequence, each on all the threads."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass
class SessionOptions:
    """How to compile a model."""

    intra_op_num_threads: int = 0
    """The threads of each run; 0 for one on each usable core."""
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    fixed_sizes: dict[str, int] = field(default_factory=dict)
    """Named sizes that every run will have."""
    enable_winograd: bool = field(default=True, kw_only=True)
    """False sums each convolution's windows directly: slower, and zeros stay exact."""
    thread_pool: ThreadPool | None = field(default=None, kw_only=True)
    """In place of the default pool. Its size limits `intra_op_num_threads`, and is what 0 means."""
    precision: str = field(default="float32", kw_only=True)
    """The least that products may use: one of `PRECISIONS`. The last two allow 16-bit caches."""

    # These tune machinery that plait does not have. Programs may set and read them.
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    use_deterministic_compute: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Fixes a named size of the inputs."""
        self.fixed_sizes[name] = size

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Records a setting of ONNX Runtime's, which has no effect."""
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        """A setting that was recorded."""
        return self._entries[key]


@dataclass
class RunOptions:
    """Setting `terminate`, from any thread, stops the runs that were given these options."""

    terminate: bool = False
    timeout: float = 0
    """The seconds after which each run fails; 0 for no limit."""
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Accepts a setting of ONNX Runtime's, which has no effect."""
