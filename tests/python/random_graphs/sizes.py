"""Sizes that differ between runs: a size is an int, or a tuple of its value in each run."""

import math

RUNS = 3


class Misfit(Exception):
    """The chosen step does not suit the value at hand."""


def need(condition):
    """Abandons the step unless `condition` holds."""
    if not condition:
        raise Misfit


def at(size, run):
    return size[run] if isinstance(size, tuple) else size


def from_runs(values):
    """The size that has these values, one for each run."""
    return values[0] if len(set(values)) == 1 else tuple(values)


def lift(function, *sizes):
    """Applies a function of ints to sizes."""
    return from_runs([function(*(at(size, run) for size in sizes)) for run in range(RUNS)])


def least(size):
    return min(at(size, run) for run in range(RUNS))


def greatest(size):
    return max(at(size, run) for run in range(RUNS))


def fixed(size):
    """Abandons the step unless `size` is positive and the same in each run."""
    need(isinstance(size, int) and size > 0)
    return size


def plus(*sizes):
    return lift(lambda *each: sum(each), *sizes)


def product(sizes):
    return lift(lambda *each: math.prod(each), *sizes)


def is_static(shape):
    return all(isinstance(size, int) for size in shape)


def is_never_empty(shape):
    return all(least(size) > 0 for size in shape)


def broadcast(*shapes):
    rank = max(map(len, shapes))
    padded = [[1] * (rank - len(shape)) + list(shape) for shape in shapes]
    return [
        lift(lambda *each: next((n for n in each if n != 1), 1), *sizes)
        for sizes in zip(*padded, strict=True)
    ]


def with_axis(shape, axis, *sizes):
    """`shape` with any number of sizes in place of one."""
    return [*shape[:axis], *sizes, *shape[axis % len(shape) + 1 :]]
