"""Comparing results."""

import numpy as np

from support.runners import run_ort, run_plait


def _allowed_errors(expected, tolerance):
    """`tolerance` of the largest element, and less for elements far below it.

    A sum that cancels keeps the error of its terms, so a typical element is the least that counts.
    Nor does anything count that is near float32's subnormal numbers, which kernels may flush.
    """
    sizes = np.abs(expected)
    typical = max(np.median(sizes[sizes > 0]), 1e-30) if sizes.any() else 0
    return tolerance * np.minimum(sizes.max(initial=0), 10 * np.maximum(sizes, typical))


def assert_close(got, expected, tolerance=1e-5):
    """Same structure, types and shapes, and floats within the bounds of `_allowed_errors`."""
    if isinstance(expected, dict):
        assert got.keys() == expected.keys()
        got, expected = [got[key] for key in expected], list(expected.values())
    if isinstance(expected, (list, tuple)):
        assert len(got) == len(expected)
        for got_item, expected_item in zip(got, expected, strict=True):
            assert_close(got_item, expected_item, tolerance)
        return
    got, expected = np.asarray(got), np.asarray(expected)
    assert got.shape == expected.shape
    assert got.dtype == expected.dtype or {got.dtype.kind, expected.dtype.kind} <= {"O", "U"}
    if "float" not in expected.dtype.name:
        np.testing.assert_array_equal(got, expected)
        return
    got, expected = got.astype(np.float64), expected.astype(np.float64)
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(got[~finite], expected[~finite])
    got, expected = got[finite], expected[finite]
    errors, allowed = np.abs(got - expected), _allowed_errors(expected, tolerance)
    wrong = np.flatnonzero(~(errors <= allowed))
    assert not wrong.size, (
        f"{wrong.size} of {got.size} finite elements differ, such as {got[wrong[:4]]} "
        f"where {expected[wrong[:4]]} is expected, give or take {allowed[wrong[:4]]}"
    )


def assert_gives(model, feeds, expected, tolerance=1e-5):
    """plait, with and without optimisation, gives the expected outputs."""
    for optimize in (False, True):
        assert_close(run_plait(model, feeds, optimize), expected, tolerance)


def assert_same_as_oracles(model, feeds, tolerance=1e-5, oracles=(run_ort,)):
    """plait, with and without optimisation, agrees with each oracle."""
    results = [run_plait(model, feeds, optimize) for optimize in (False, True)]
    for oracle in oracles:
        expected = oracle(model, feeds)
        for got in results:
            assert_close(got, expected, tolerance)


def assert_same_as_plain(model, feeds, tolerance=1e-4):
    """The optimised plan agrees with the plain one, and with itself bit for bit on two threads."""
    optimised = run_plait(model, feeds)
    assert_close(optimised, run_plait(model, feeds, optimize=False), tolerance)
    assert_close(run_plait(model, feeds, threads=2), optimised, 0)
