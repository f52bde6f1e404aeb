"""Arrays to test with, and numpy's versions of common functions."""

import math

import numpy as np


def ramp(*shape, start=0):
    """float32 elements that count up from `start`, in an array that owns its memory."""
    return np.arange(start, start + math.prod(shape), dtype=np.float32).reshape(shape).copy()


def normal(rng, *shape):
    """float32 elements from the standard normal distribution."""
    return rng.standard_normal(shape).astype(np.float32)


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))
