"""Fixtures that several test files use."""

import pytest


@pytest.fixture
def in_scratch_folder(tmp_path, monkeypatch):
    """Runs the test in an empty folder of its own."""
    monkeypatch.chdir(tmp_path)
