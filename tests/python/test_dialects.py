"""The reshape dialects: statically, at run time, lowered, and from the command."""

import json
import os
import random

import numpy as np
import onnx
import plait
import pytest
from support import assert_close, run_ort, run_plait, single_node
from support.arrays import ramp
from support.command import run_command, run_program
from support.shapes import accepts, predict

# The dialect, the input's shape, the target, and the result or None for an error.
ROWS = [
    ("torch", (2, 3, 4), (-1, -1, 2, 2), (2, 3, 2, 2)),
    ("torch", (2, 3, 4), (-1, 0, -1), (6, 4)),
    ("torch", (2, 3, 4, 5), (-1, 0, -2), (6, 20)),
    ("torch", (2, 3, 4), (0, -1, -1), None),
    ("torch", (2, 3, 4), (-2, 4), None),
    ("torch", (2, 3, 4), (-1, 5, -2), None),
    ("keras", (5, 2, 3, 4), (3, -1), (5, 3, 8)),
    ("keras", (0, 2, 3, 4), (3, -1), (0, 3, 8)),
    ("keras", (5, 6), (6, -1), (5, 6, 1)),
    ("keras", (5, 6), (2, -1), (5, 2, 3)),
    ("keras", (5, 12), (2, -1), (5, 2, 6)),
    ("keras", (5, 6), (0, 6), None),
    ("keras", (5, 6), (-1, -1), None),
    ("keras", (5, 6), (4, -1), None),
    ("mxnet", (2, 3, 5, 5), (0, -1), (2, 75)),
    ("mxnet", (2, 3, 4), (-3, -2), (6, 4)),
    ("mxnet", (2, 3, 4), (-2, 1, 1), (2, 3, 4, 1, 1)),
    ("mxnet", (2, 3, 4), (2, -4, -1, 3, -2), (2, 1, 3, 4)),
    ("mxnet", (2, 3, 4), (-4, 1, 2, -1), (1, 2, 12)),
    ("mxnet", (2, 3, 4), (0, 0, -3), None),
    ("mxnet", (2, 3, 4), (-4, -1, -1), None),
    ("mxnet", (2, 3, 4), (-5,), None),
]
ENTRIES = {
    "torch": (-1, -1, -1, 0, 0, -2, -2, 1, 2, 3, 4, 6, -3),
    "keras": (-1, -1, -1, 1, 1, 2, 2, 3, 4, 6, 0, -2),
    "mxnet": (0, 0, -1, -1, -1, -2, -2, -3, -4, -4, 1, 2, 2, 3, 6, -5),
}


def reshape(dialect, shape, target, dtype=np.int64, **options):
    inputs = [ramp(*shape), np.array(target, dtype)]
    return single_node("Reshape", inputs, domain="ai.plait", dialect=dialect, **options)


def shape_from(run, model, feeds):
    """The shape that a runner gives, after checking the elements; None if it refuses."""
    try:
        (y,) = run(model, feeds)
    except Exception:  # ONNX Runtime's errors share no narrower base.
        return None
    assert_close(y.ravel(), feeds["x0"].ravel())
    return y.shape


def run_lowered(model, feeds):
    lowered = onnx.load_from_string(plait.load(model).simplify().to_bytes())
    return run_ort(lowered, feeds)


def static_shape(model, feeds):
    report = plait.load(model).check()
    possible = all("declared dynamic" in each["message"] for each in report.errors)
    return tuple(predict(report, feeds)["y0"]) if possible and accepts(report, feeds) else None


def all_results(dialect, shape, target):
    """The result by each route: a constant or fed target, on fixed or symbolic sizes."""
    results = {}
    for symbolic in (False, True):
        model, feeds = reshape(dialect, shape, target, constant=[1], symbolic=symbolic)
        results["static", symbolic] = static_shape(model, feeds)
        results["run", symbolic] = shape_from(run_plait, model, feeds)
        results["lowered", symbolic] = shape_from(run_lowered, model, feeds)
    model, feeds = reshape(dialect, shape, target, symbolic=True)
    results["fed"] = shape_from(run_plait, model, feeds)
    if dialect != "mxnet":
        results["fed and lowered"] = shape_from(run_lowered, model, feeds)
    return results


def random_case(dialect, rng, sizes=(1, 2, 2, 3, 4, 6)):
    shape = tuple(rng.choices(sizes, k=rng.randint(1, 4)))
    return shape, tuple(rng.choices(ENTRIES[dialect], k=rng.randint(1, 4)))


def listed(numbers):
    return ",".join(map(str, numbers))


@pytest.mark.parametrize("dialect, shape, target, expected", ROWS)
def test_rows(dialect, shape, target, expected):
    results = all_results(dialect, shape, target)
    assert results == dict.fromkeys(results, expected)
    words = ["reshape", "--dialect", dialect, listed(shape), listed(target)]
    done = run_command(*words, status=0 if expected else 1)
    if expected:
        assert done.stdout == listed(expected) + "\n"
    else:
        named = [dialect, "entry", str(list(shape)), str(list(target))]
        assert all(each in done.stderr for each in named)


@pytest.mark.parametrize("dialect", ENTRIES)
def test_all_routes_agree_on_random_cases(dialect):
    rng, valid = random.Random(dialect), 0
    for _ in range(150):
        shape, target = random_case(dialect, rng)
        results = all_results(dialect, shape, target)
        assert len(set(results.values())) == 1, (shape, target, results)
        valid += results["fed"] is not None
    assert 10 < valid < 140


@pytest.mark.parametrize("dialect", ENTRIES)
def test_empty_tensors_lower_to_what_they_run_to(dialect):
    rng = random.Random(dialect)
    for _ in range(80):
        shape, target = random_case(dialect, rng, sizes=(0, 0, 1, 2, 6))
        results = all_results(dialect, shape, target)
        expected = results["fed"]
        assert results["lowered", False] == results.get("fed and lowered", expected) == expected
        assert results["static", True] in (expected, None), (shape, target, results)
        assert results["static", True] in (results["lowered", True], None), (shape, target, results)


# MXNet's symbolic reshape leaves it to the caller to see that the count is kept.
MXNET_PROGRAM = """
import json, math, sys, mxnet
def shape_of(shape, target):
    try:
        reshaped = mxnet.sym.reshape(mxnet.sym.var("x"), shape=tuple(target))
        result = reshaped.infer_shape(x=tuple(shape))[1][0]
    except mxnet.MXNetError:
        return None
    return result if math.prod(result) == math.prod(shape) else None
print(json.dumps([shape_of(*case) for case in json.load(sys.stdin)]))
"""


def mxnet_checks(target):
    """Whether MXNet reads the target soundly; docs/reshape.md lists where it does not."""
    splits = [target[i + 1 : i + 3] for i, entry in enumerate(target) if entry == -4]
    sound = all(len(parts) == 2 and all(n == -1 or n > 0 for n in parts) for parts in splits)
    misplaced = any(
        n == -1 and {-2, -4} & {*target[:i]} and -4 not in target[max(i - 2, 0) : i]
        for i, n in enumerate(target)
    )
    return sound and not misplaced and -5 not in target


@pytest.mark.skipif("PLAIT_MXNET_PYTHON" not in os.environ, reason="needs a Python with MXNet")
def test_against_mxnet():
    rng = random.Random(0)
    cases = [case for _ in range(3000) if mxnet_checks((case := random_case("mxnet", rng))[1])]
    done = run_program(
        os.environ["PLAIT_MXNET_PYTHON"], "-c", MXNET_PROGRAM, input=json.dumps(cases)
    )
    for (shape, target), expected in zip(
        cases, json.loads(done.stdout.splitlines()[-1]), strict=True
    ):
        got = shape_from(run_plait, *reshape("mxnet", shape, target))
        assert got == (expected and tuple(expected)), (shape, target)


def test_one_session_infers_afresh_on_each_run():
    model, _ = reshape("keras", (5, 6), (2, -1), constant=[1], symbolic=True)
    session = plait.InferenceSession(model.SerializeToString())
    shapes = [session.run(None, {"x0": ramp(5, n)})[0].shape for n in (6, 12)]
    assert shapes == [(5, 2, 3), (5, 2, 6)]


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.float16, np.float32, np.float64])
def test_targets_of_any_type_and_floats_truncate(dtype):
    model, feeds = reshape("torch", (2, 3, 4), np.array([-1.9, 0.9, 4.5]), dtype)
    assert shape_from(run_plait, model, feeds) == shape_from(run_lowered, model, feeds) == (6, 4)


@pytest.mark.parametrize("entry", [np.nan, np.inf, -np.inf])
def test_a_target_that_is_not_finite(entry):
    with pytest.raises(plait.Error, match="keras dialect: entry 1"):
        run_plait(*reshape("keras", (2, 6), (2, entry), np.float32))


def test_a_fed_mxnet_target_stays_and_simplify_says_why():
    simplified = plait.load(reshape("mxnet", (2, 3), (-3,))[0]).simplify()
    (warning,) = simplified.warnings
    assert "known only at run time" in warning
    feeds = {"x0": ramp(2, 3), "x1": np.array([-3])}
    assert shape_from(run_plait, simplified.to_bytes(), feeds) == (6,)


@pytest.mark.parametrize(
    "axis, expected", [(0, (24,)), (1, (2, 12)), (3, (24, 1)), (4, None), (-1, None)]
)
def test_flatten(axis, expected):
    model, feeds = single_node(
        "Flatten", [ramp(2, 3, 4)], domain="ai.plait", symbolic=True, axis=axis
    )
    assert static_shape(model, feeds) == expected
    assert shape_from(run_plait, model, feeds) == shape_from(run_lowered, model, feeds) == expected


@pytest.mark.parametrize(
    "dialect, target", [("torch", (-1, 0, -2)), ("keras", (-1, 2)), ("mxnet", (-3, -2))]
)
def test_gradient_and_lowering_keep_symbolic_sizes(dialect, target):
    model, feeds = reshape(dialect, (2, 3, 4), target, constant=[1], symbolic=True)
    loaded = plait.load(model)
    assert loaded.simplify().check().shape("y0") == loaded.check().shape("y0")
    (y,) = run_plait(model, feeds)
    _, gradient = run_ort(loaded.grad().to_bytes(), feeds | {"y0_grad": y + 1})
    assert_close(gradient, feeds["x0"] + 1)


@pytest.mark.parametrize(
    "words, shape, condition",
    [
        ("mxnet N,3,4 0,-3", "N,12", ""),
        ("keras N,2,3,4 3,-1", "N,3,8", ""),
        ("keras N,T 4,-1", "N,4,T//4", "T % 4 == 0"),
        ("singa N,3,4,5 1", "N,60", ""),
        ("onnx N,T,6 T,N,6", "T,N,6", "N >= 1 or T == 0"),
    ],
)
def test_command_on_names(words, shape, condition):
    done = run_command("reshape", "--dialect", *words.split())
    assert done.stdout == shape + "\n" and condition in done.stderr


@pytest.mark.parametrize(
    "shape, target, expected",
    [
        ((10, 5, 4), (-1, 0), (50, 4)),  # The example in MXNet's documentation.
        ((2, 3, 5, 5), (0, -1), (5, 30)),
        ((2, 3, 5, 5), (0, 0, -1), (3, 5, 10)),
        ((2, 3, 4), (-2, -3), (2, 12)),
        ((2, 3, 4), (-2, -1, 2, -4), (2, 3, 2, 2)),
        ((2, 6, 4), (0, -1, 3, -4, 0), (2, 2, 3, 4)),
        ((2, 3, 4), (0, 0, 0, 0), None),
    ],
)
def test_mxnet_in_reverse(shape, target, expected):
    results = {}
    for symbolic in (False, True):
        model, feeds = reshape("mxnet", shape, target, constant=[1], symbolic=symbolic, reverse=1)
        results["static", symbolic] = static_shape(model, feeds)
        results["run", symbolic] = shape_from(run_plait, model, feeds)
        results["lowered", symbolic] = shape_from(run_lowered, model, feeds)
    assert results == dict.fromkeys(results, expected)
    words = ["reshape", "--dialect", "mxnet", "--reverse", listed(shape), listed(target)]
    done = run_command(*words, status=0 if expected else 1)
    if expected:
        assert done.stdout == listed(expected) + "\n"
        assert plait.resolve_reshape(shape, target, "mxnet", reverse=True) == expected
    else:
        assert f"{list(shape)} to {list(target)} in the mxnet dialect, in reverse" in done.stderr


def test_reverse_is_the_rule_on_both_lists_backwards():
    rng = random.Random(5)
    for shape, target in (random_case("mxnet", rng) for _ in range(150)):
        forward, feeds = reshape("mxnet", shape[::-1], target[::-1], constant=[1])
        expected = shape_from(run_plait, forward, feeds)
        model, feeds = reshape("mxnet", shape, target, constant=[1], symbolic=True, reverse=1)
        for run in (run_plait, run_lowered):
            assert shape_from(run, model, feeds) == (expected and expected[::-1]), (shape, target)


def test_only_mxnet_has_reverse():
    with pytest.raises(plait.Error, match="only the mxnet dialect has reverse"):
        run_plait(*reshape("keras", (2, 3), (3,), reverse=1))
    with pytest.raises(ValueError, match="only the mxnet dialect"):
        plait.resolve_reshape((2, 3), (6,), reverse=True)
    assert "--dialect mxnet" in run_command("reshape", "--reverse", "2,3", "6", status=2).stderr


@pytest.mark.parametrize(
    "shape, target, dialect, expected, conditions",
    [
        (np.array([2, 3, 4]), [0, -1], "onnx", (2, 12), ()),
        ((None, 3, 4), (-1,), "keras", (None, 12), ()),
        (("?", None, 4), (0, -3), "mxnet", (None, "4*axis_1"), ()),
        ("(None, 3, 4)", "[None, 12]", "onnx", (None, 12), ()),
        (("N", "H*W", 8), (-1, "H", "W"), "keras", ("N", 8, "H", "W"), None),
        (("N", "T"), (4, -1), "keras", ("N", 4, "T//4"), ("T % 4 == 0",)),
        (("N", 3, 4, 5), 1, "singa", ("N", 60), ()),
        ((), (1, 1), "onnx", (1, 1), ()),
    ],
)
def test_resolver_in_python(shape, target, dialect, expected, conditions):
    result = plait.resolve_reshape(shape, target, dialect)
    assert result == expected
    assert conditions is None or result.requires == conditions


def test_spaces_part_sizes_but_not_the_terms_of_a_formula():
    result = plait.resolve_reshape("N (H + 1) // 2 6", "0 -1", "mxnet")
    assert [eval(size, {"N": 2, "H": 5}) for size in result] == [2, 18]


def test_command_takes_unnamed_sizes_and_formulas():
    assert run_command("reshape", "--dialect", "keras", "None,3,4", "-1").stdout == "?,12\n"
    assert run_command("reshape", "--dialect", "keras", "?,H*W,2", "H,W,2").stdout == "?,H,W,2\n"


@pytest.mark.parametrize("size", ["H/2", "2.5", "H W", "3,4", "(H", "", "9" * 30, "H//0", "for"])
def test_resolver_refuses_what_is_no_size(size):
    with pytest.raises(plait.Error, match="is neither a whole number nor a name"):
        plait.resolve_reshape([size, 2], [-1])
