"""plait, under the names of ONNX Runtime's package.

After `install()`, or under `python -m plait.onnxruntime`, `import onnxruntime` gives these.
"""

from plait._environment import set_default_logger_severity, set_global_thread_pool_sizes, set_seed
from plait._io_binding import IOBinding
from plait._io_binding import IOBinding as SessionIOBinding
from plait._memory import (
    OrtAllocatorType,
    OrtDevice,
    OrtDeviceMemoryType,
    OrtDeviceVendorId,
    OrtMemoryInfo,
    OrtMemoryInfoDeviceType,
    OrtMemType,
)
from plait._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from plait._ort_value import OrtValue, copy_tensors
from plait._provider_devices import (
    OrtEpAssignedNode,
    OrtEpAssignedSubgraph,
    OrtEpDevice,
    OrtExecutionProviderDevicePolicy,
    OrtHardwareDevice,
    OrtHardwareDeviceType,
    get_ep_devices,
)
from plait._providers import get_all_providers, get_available_providers, get_device
from plait._signature import ModelMetadata, NodeArg
from plait.onnxruntime._about import (
    cuda_version,
    get_build_info,
    get_version_string,
    package_name,
    print_debug_info,
    version,
)
from plait.onnxruntime._idle import (
    OrtArenaCfg,
    create_and_register_allocator,
    create_and_register_allocator_v2,
    disable_telemetry_events,
    enable_telemetry_events,
    has_collective_ops,
    preload_dlls,
    register_execution_provider_library,
    set_default_logger_callback,
    set_default_logger_verbosity,
    unregister_execution_provider_library,
)
from plait.onnxruntime._session import InferenceSession

__version__ = version

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtAllocatorType",
    "OrtArenaCfg",
    "OrtDevice",
    "OrtDeviceMemoryType",
    "OrtDeviceVendorId",
    "OrtEpAssignedNode",
    "OrtEpAssignedSubgraph",
    "OrtEpDevice",
    "OrtExecutionProviderDevicePolicy",
    "OrtHardwareDevice",
    "OrtHardwareDeviceType",
    "OrtMemType",
    "OrtMemoryInfo",
    "OrtMemoryInfoDeviceType",
    "OrtValue",
    "RunOptions",
    "SessionIOBinding",
    "SessionOptions",
    "__version__",
    "copy_tensors",
    "create_and_register_allocator",
    "create_and_register_allocator_v2",
    "cuda_version",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_ep_devices",
    "get_version_string",
    "has_collective_ops",
    "package_name",
    "preload_dlls",
    "print_debug_info",
    "register_execution_provider_library",
    "set_default_logger_callback",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_global_thread_pool_sizes",
    "set_seed",
    "unregister_execution_provider_library",
    "version",
]

# These two list the names above.
from plait.onnxruntime import capi as capi  # noqa: E402
from plait.onnxruntime._install import install as install  # noqa: E402
