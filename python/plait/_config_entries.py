"""What becomes of the settings that ONNX Runtime takes as a key and a value."""

from plait._warnings import suggestion, warn

DATA_FOLDER = "session.model_external_initializers_file_folder_path"
NO_CPU_FALLBACK = "session.disable_cpu_ep_fallback"

# These change no result, beyond the rounding that any optimisation may.
_TUNING = [
    "disable_synchronize_execution_providers",
    "gpu_graph_id",
    "memory.enable_memory_arena_shrinkage",
    "optimization.disable_specified_optimizers",
    "session.allow_released_opsets_only",
    "session.disable_aot_function_inlining",
    "session.disable_double_qdq_remover",
    "session.disable_prepacking",
    "session.dynamic_block_base",
    "session.enable_quant_qdq_cleanup",
    "session.force_spinning_stop",
    "session.graph_optimizations_loop_level",
    "session.inter_op.allow_spinning",
    "session.inter_op.spin_backoff_max",
    "session.inter_op.spin_duration_us",
    "session.intra_op.allow_spinning",
    "session.intra_op.spin_backoff_max",
    "session.intra_op.spin_duration_us",
    "session.optimized_model_external_initializers_min_size_in_bytes",
    "session.qdqisint8allowed",
    "session.record_ep_graph_assignment_info",
    "session.use_device_allocator_for_initializers",
    "session.use_env_allocators",
    "session.use_ort_model_bytes_directly",
    "session.use_ort_model_bytes_for_initializers",
    "session.x64quantprecision",
]

_ONLY_ONNX = "ONNX is the one format of models"

# What plait does in place of those that would change a result or write a file.
_INSTEAD = {
    "ep.context_enable": "no compiled model is written",
    "mlas.enable_gemm_fastmath_arm64_bfloat16": "set precision = 'bfloat16'",
    "optimization.enable_gelu_approximation": "GELU is computed as the model spells it",
    "session.collect_node_memory_stats_to_file": "`plait check` gives the peak of memory",
    "session.disable_quant_qdq": "only ORT_DISABLE_ALL keeps quantised layers in floats",
    "session.intra_op_thread_affinities": "threads may use all the cores that the process may",
    "session.load_model_format": _ONLY_ONNX,
    "session.optimized_model_external_initializers_file_name": (
        "weights get a file of their own only in a model over 2 GiB"
    ),
    "session.qdq_matmulnbits_accuracy_level": "activations are rounded only as the model says",
    "session.save_model_format": _ONLY_ONNX,
    "session.set_denormal_as_zero": "subnormal numbers are kept",
    "session.strict_shape_type_inference": "`plait check` is the strict test of shapes",
}
_DEFAULT_VALUES = "", "0", "ONNX"

KNOWN = [DATA_FOLDER, NO_CPU_FALLBACK, *_TUNING, *_INSTEAD]


def review(key: str, value: str) -> None:
    """Warns of a setting that plait does not know, or that matters and is not honoured."""
    if key not in KNOWN:
        # Long keys with one prefix are all somewhat alike.
        warn(f"the setting {key!r} has no effect in plait{suggestion(key, KNOWN, 0.8)}")
    elif key in _INSTEAD and value not in _DEFAULT_VALUES:
        warn(f"the setting {key!r} has no effect in plait: {_INSTEAD[key]}")
