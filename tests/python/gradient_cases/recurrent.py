"""RNN, GRU and LSTM."""

import numpy as np

from gradient_cases import fed, normal, op


def _layer(op_type, gates, *rest, ways=1, x=("T", 2, 3), **attrs):
    weights = normal(ways, 2 * gates, 3), normal(ways, 2 * gates, 2), normal(ways, 4 * gates)
    outputs = 3 if op_type == "LSTM" else 2
    return op(op_type, normal(*x), *weights, *rest, hidden_size=2, outputs=outputs, **attrs)


_LENGTHS, _STATE = fed(np.array([2, 1], np.int32)), normal(2, 2, 2)
_BOTH = {"ways": 2, "direction": "bidirectional"}

CASES = [
    _layer("RNN", 1, x=("T", "B", 3)),
    _layer("RNN", 1, activations=["Softsign"], direction="reverse"),
    _layer("GRU", 3, x=("T", "B", 3), linear_before_reset=1),
    _layer("GRU", 3, _LENGTHS, _STATE, **_BOTH),
    _layer("LSTM", 4, x=("B", "T", 3), layout=1, onnxruntime=False),
    _layer("LSTM", 4, input_forget=1),
    _layer("LSTM", 4, _LENGTHS, _STATE, _STATE, normal(2, 6), **_BOTH),
    # Float32 has steps and gradients of its own.
    _layer("RNN", 1, _LENGTHS, _STATE, **_BOTH, float64=False),
    _layer("GRU", 3, _LENGTHS, _STATE, **_BOTH, linear_before_reset=1, float64=False),
    _layer("LSTM", 4, _LENGTHS, _STATE, _STATE, **_BOTH, float64=False),
    _layer("LSTM", 4, x=("B", "T", 3), layout=1, onnxruntime=False, float64=False),
]
