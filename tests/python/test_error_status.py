"""The status on plait.Error."""

import copy
import pickle
import re
from pathlib import Path

import numpy as np
import plait
import pytest

ROOT = Path(__file__).parents[2]
DIGITS = ROOT / "models/digits.onnx"


def run_digits(feeds, **options):
    return plait.InferenceSession(DIGITS).run(None, feeds, plait.RunOptions(**options))


@pytest.mark.parametrize(
    ("status", "fail"),
    [
        ("IO_ERROR", lambda: plait.load(ROOT / "models/missing.onnx")),
        ("INVALID_MODEL", lambda: plait.load(DIGITS.read_bytes()[:100])),
        ("OUT_OF_MEMORY", lambda: plait.load(DIGITS, max_memory=1000)),
        ("INVALID_DATA", lambda: run_digits({"image": np.zeros(3, np.float32)})),
        ("INVALID_DATA", lambda: run_digits({"image": object()})),
        ("INTERRUPTED", lambda: run_digits({}, terminate=True)),
        ("INVALID_ARGUMENT", lambda: plait.ThreadPool(-1)),
    ],
)
def test_an_error_keeps_its_status_when_pickled_or_copied(status, fail):
    with pytest.raises(plait.Error) as caught:
        fail()
    error = caught.value
    assert error.args == (str(error),)
    for each in (error, pickle.loads(pickle.dumps(error)), copy.copy(error)):
        assert (type(each), str(each)) == (plait.Error, str(error))
        assert each.status is plait.Status[status]


def test_the_statuses_are_those_of_the_c_header():
    header = (ROOT / "include/plait/base.h").read_text()
    body = header.split("enum plait_status {")[1].split("}")[0]
    declared = list(enumerate(re.findall(r"PLAIT_(\w+)", body)))
    assert [(status.value, status.name) for status in plait.Status] == declared[1:]
