"""Comparing results."""

import numpy as np

from support.runners import run_ort, run_plait


def assert_close(got, expected, tolerance=1e-5):
    """Same structure, types and shapes; floats within `tolerance` of the largest finite one."""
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
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * largest)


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
