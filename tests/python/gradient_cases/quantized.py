"""Quantised values have no gradient, but their scales do."""

import numpy as np

from gradient_cases import op, uniform

LEVELS = np.arange(-3, 3, dtype=np.int8).reshape(2, 3)

CASES = [
    op("DequantizeLinear", LEVELS, uniform(1, 2), np.int8(1), float64=False),
    op("DequantizeLinear", LEVELS, uniform(1, 2, 3), float64=False),
]
