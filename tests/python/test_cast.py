"""Cast between every pair of types, against numpy and ml_dtypes."""

import ml_dtypes
import numpy as np
import onnx
import plait
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import assert_close, parse, run_plait, single_node

FLOAT8 = [
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e4m3fnuz,
    ml_dtypes.float8_e5m2,
    ml_dtypes.float8_e5m2fnuz,
]
FLOAT6 = [ml_dtypes.float6_e2m3fn, ml_dtypes.float6_e3m2fn]
SMALL_FLOATS = [np.float16, ml_dtypes.bfloat16, *FLOAT8, *FLOAT6]
NARROW_INTEGERS = [ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2, ml_dtypes.uint2]
INTEGERS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
NUMBERS = [np.float32, np.float64, bool, *SMALL_FLOATS, *INTEGERS, *NARROW_INTEGERS]


def cast(x, dtype, op="Cast", **attrs):
    to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return run_plait(*single_node(op, [x], opset=29, to=to, **attrs))[0]


def every_value(dtype):
    size = np.dtype(dtype).itemsize
    return np.arange(2 ** ml_dtypes.finfo(dtype).bits).astype(f"u{size}").view(dtype)


def assert_same_floats(got, expected):
    assert got.dtype == expected.dtype
    got, expected = got.astype(np.float32), expected.astype(np.float32)
    np.testing.assert_array_equal(got, expected)
    np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(expected[got == 0]))


pytestmark = pytest.mark.usefixtures("quiet_numpy")


@pytest.fixture(params=["", "portable"])
def _with_and_without_hardware(request, monkeypatch):
    monkeypatch.setenv("PLAIT_ISA", request.param)


@pytest.mark.parametrize("source", NUMBERS)
def test_every_pair_keeps_zeros_and_ones(source):
    x = np.random.default_rng(0).integers(0, 2, 600)
    for target in NUMBERS:
        assert_close(cast(x.astype(source), target), x.astype(target), 0)


@pytest.mark.usefixtures("_with_and_without_hardware")
@pytest.mark.parametrize(
    "dtype", [*SMALL_FLOATS, ml_dtypes.float4_e2m1fn, ml_dtypes.float8_e8m0fnu]
)
def test_every_small_float_widens(dtype):
    assert_same_floats(cast(every_value(dtype), np.float32), every_value(dtype).astype(np.float32))


@pytest.mark.usefixtures("_with_and_without_hardware")
@pytest.mark.parametrize("source", [np.float32, np.float64])
@pytest.mark.parametrize("dtype", [*SMALL_FLOATS, ml_dtypes.float4_e2m1fn])
def test_every_tie_and_its_neighbours_round(dtype, source):
    exact = np.unique(every_value(dtype).astype(np.float64))
    exact = exact[np.isfinite(exact)]
    beyond = 2 * exact[-1] - exact[-2]
    exact = np.concatenate([[-beyond], exact, [beyond]])
    ties = ((exact[1:] + exact[:-1]) / 2).astype(np.float32)
    around = [np.nextafter(ties, np.float32(side)) for side in (-np.inf, np.inf)]
    x = np.concatenate([exact, ties, *around, [np.inf, -np.inf, np.nan, -0.0]]).astype(np.float32)
    assert_same_floats(cast(x.astype(source), dtype, saturate=0), x.astype(dtype))
    if dtype in FLOAT8:
        largest = float(ml_dtypes.finfo(dtype).max)
        assert_same_floats(cast(x.astype(source), dtype), x.clip(-largest, largest).astype(dtype))


def test_float64_rounds_only_once():
    assert cast(np.float64([1 + 2**-11 + 2**-40]), np.float16) == 1 + 2**-10


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("up", [1, 2, 2, 2]), ("down", [1, 1, 1, 1]), ("nearest", [1, 1, 2, 2])],
)
def test_rounding_to_a_power_of_two(mode, expected):
    x = np.float32([1, 1.25, 1.5, 1.75, 0, np.inf, np.nan])
    for saturate, ends in [(1, [2.0**-127, 2.0**127]), (0, [np.nan, np.nan])]:
        got = cast(x, ml_dtypes.float8_e8m0fnu, round_mode=mode, saturate=saturate)
        np.testing.assert_array_equal(got.astype(np.float64), [*expected, *ends, np.nan])


@pytest.mark.parametrize("source", INTEGERS)
def test_integers_wrap_and_round(source):
    x = np.random.default_rng(0).integers(0, 2**64, 300, np.uint64).astype(source)
    for target in [*INTEGERS, *NARROW_INTEGERS, np.float32, np.float64, bool]:
        assert_close(cast(x, target), x.astype(target), 0)


def test_floats_truncate():
    x = np.float32([-2.9, -0.5, 2.9, 2**40, np.nan])
    assert_close(cast(x, np.int64), np.int64([-2, 0, 2, 2**40, 0]))
    assert_close(cast(x, bool), np.ones(5, bool))
    assert_close(cast(np.float64([2.0**63]), np.uint64), np.uint64([2**63]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64, np.uint64])
def test_numbers_survive_being_text(dtype):
    bits = np.random.default_rng(0).integers(0, 2**64, 200, np.uint64)
    np.testing.assert_array_equal(cast(cast(bits.view(dtype), object), dtype), bits.view(dtype))


def test_spellings():
    x = np.float32([0.1, 100, -2.5, np.inf, -np.inf, np.nan])
    assert cast(x, object).tolist() == ["0.1", "100", "-2.5", "INF", "-INF", "NaN"]
    text = np.array(["1E-1", "100", " -2.5 ", "+inf", "-Inf", "nAn"], object)
    assert_close(cast(text, np.float32), x, 0)
    assert_close(
        cast(np.array(["100.5", "-7", "1e3"], object), np.int32), np.int32([100, -7, 1000])
    )


@pytest.mark.parametrize("text", ["", "one", "1.5x"])
def test_text_that_is_no_number_is_refused(text):
    with pytest.raises(plait.Error, match=f"element 1, '{text}', is not a number"):
        cast(np.array(["1", text], object), np.float32)


def test_bit_cast():
    x = np.float32([[1, -2], [0.5, np.inf]])
    assert_close(cast(x, np.int32, "BitCast"), x.view(np.int32))
    with pytest.raises(plait.Error, match="float32 has 32 bits, but int64 has 64"):
        cast(x, np.int64, "BitCast")


@pytest.mark.parametrize("to", [-1, 0, 99, TensorProto.COMPLEX64])
def test_bad_targets_are_refused(to):
    with pytest.raises(plait.Error, match=r"no element type|cannot be complex64"):
        run_plait(*single_node("Cast", [np.float32([1])], to=to))


# Files hold four 6-bit floats in three bytes, but one in each number of a typed list.


def widening(tensor):
    model = parse("g () => (float[?] y) { y = Cast<to = 1>(w) }", opset=28)
    model.graph.initializer.append(tensor)
    return model


def as_typed_list(dtype, codes):
    number = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return TensorProto(name="w", data_type=number, dims=[len(codes)], int32_data=codes)


@pytest.mark.parametrize("count", [0, 1, 2, 3, 4, 5, 64])
@pytest.mark.parametrize("dtype", FLOAT6)
def test_six_bit_floats_are_read_and_written(dtype, count):
    w = np.random.default_rng(count).permutation(every_value(dtype))[:count]
    packed = numpy_helper.from_array(w, "w")
    for tensor in (packed, as_typed_list(dtype, w.view(np.uint8).tolist())):
        model = widening(tensor)
        assert_same_floats(run_plait(model, {})[0], w.astype(np.float32))
        saved = onnx.load_from_string(plait.load(model.SerializeToString()).to_bytes())
        assert saved.graph.initializer[0].raw_data == packed.raw_data


@pytest.mark.parametrize("code", [-1, 64])
def test_a_six_bit_float_with_more_bits_is_refused(code):
    with pytest.raises(plait.Error, match=f"value 1 is {code}, which has over 6 bits"):
        run_plait(widening(as_typed_list(FLOAT6[0], [0, code])), {})


@pytest.mark.parametrize(
    "body",
    ["y = Cast<to = 27>(x)", "y = Cast<to = 27>(w)", "t = Cast<to = 27>(x) y = Cast<to = 27>(t)"],
)
def test_simplified_six_bit_floats_are_valid(body):
    x = np.float32([0.3, -9])
    model = parse(f"g (float[2] x) => (y) {{ {body} }}", opset=28, constants={"w": x})
    simplified = plait.load(model.SerializeToString()).simplify().to_bytes()
    onnx.checker.check_model(simplified, full_check=True)
    assert onnx.load_from_string(simplified).ir_version == 14
    assert_same_floats(run_plait(simplified, {"x": x})[0], x.astype(FLOAT6[0]))


@pytest.mark.parametrize("dtype", [*FLOAT6, ml_dtypes.float4_e2m1fn, ml_dtypes.float8_e8m0fnu])
def test_new_types_pass_through_a_cast_to_themselves(dtype):
    to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    model, feeds = single_node("Cast", [every_value(dtype)], opset=28, to=to)
    simplified = plait.load(model.SerializeToString()).simplify().to_bytes()
    onnx.checker.check_model(simplified, full_check=True)
    for each in (model, simplified):
        assert_same_floats(run_plait(each, feeds)[0], every_value(dtype))


def test_a_float_survives_text_where_reading_rounds_twice():
    """Read as float64 and then narrowed, 7.038531e-26 is not the float32 that is nearest to it."""
    x = np.uint32([0x15AE43FC, 0x15AE43FD, 0x15AE43FE]).view(np.float32)
    (text,) = run_plait(*single_node("Cast", [x], to=TensorProto.STRING))
    assert np.float32([float(each) for each in text]).tolist() == x.tolist()
