"""Reading and writing values, through a model that gives back its input."""

import json
import struct
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import assert_close, parse
from support.command import run_command

TABLE = np.array([[1.5, -2, 3000.25], [0.125, 5, 6e-7]])

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def echo(type_, file, output="y.npy", status=0):
    onnx.save(parse(f"g ({type_} x) => ({type_} y) {{ y = Identity(x) }}"), "m.onnx")
    done = run_command("run", "m.onnx", file, "-o", output, status=status)
    return done.stderr if status else np.load(output) if output.endswith("npy") else Path(output)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    ("type_", "code"),
    [
        ("float", ">f4"),
        ("float16", "<f2"),
        ("int64", ">i8"),
        ("uint8", "u1"),
        ("bool", "?"),
        ("complex64", ">c8"),
        ("string", ">U3"),
        ("string", "S2"),
    ],
)
def test_npy_in_any_byte_order_and_layout(type_, code, order):
    np.save("x.npy", x := np.arange(24).reshape(2, 3, 4).astype(code, order=order))
    np.testing.assert_array_equal(echo(f"{type_}[]", "x.npy"), x.astype(str) if "S" in code else x)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("x", [np.array("né語😀"), np.zeros((0, 3), "U1"), np.array(["", "a b"])])
def test_npz_scalars_empties_and_unicode(save, x):
    save("x.npz", x=x)
    assert_close(np.load(echo("string[]", "x.npz", "y.npz"))["y"], x)


def test_narrow_types_are_read_raw_and_written_wide():
    np.save("x.npy", np.array([1.5, -3], ml_dtypes.bfloat16))
    assert_close(echo("bfloat16[]", "x.npy"), np.float32([1.5, -3]))


def test_npz_keys_are_the_value_names():
    onnx.save(parse('g (float x) => (float "../a/é.b") { "../a/é.b" = Neg(x) }'), "m.onnx")
    run_command("run", "m.onnx", "x=1", "-o", "y.npz")
    assert dict(np.load("y.npz")) == {"../a/é.b": -1}


def safetensors(array):
    entry = {"dtype": "F64", "shape": array.shape, "data_offsets": [0, array.nbytes]}
    header = json.dumps({"__metadata__": {"format": "np"}, "x": entry}).encode()
    return struct.pack("<Q", len(header)) + header + array.tobytes()


def write_table(name):
    if name == "x.safetensors":
        Path(name).write_bytes(safetensors(TABLE))
    elif name == "x.pb":
        Path(name).write_bytes(numpy_helper.from_array(TABLE).SerializeToString())
    elif name == "x.json":
        Path(name).write_text(json.dumps(TABLE.tolist()))
    else:
        np.save(name, TABLE) if name == "x.npy" else np.savez(name, x=TABLE)
    return Path(name)


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.safetensors", "x.pb", "x.json"])
def test_whole_files_are_read_and_cut_ones_refused(name):
    content = write_table(name).read_bytes()
    np.testing.assert_array_equal(echo("double[n, 3]", name), TABLE)
    for size in (0, 5, len(content) // 2, len(content) - 1):
        Path(name).write_bytes(content[:size])
        assert name in echo("double[n, 3]", name, status=1)


def test_a_flipped_bit_in_an_npz_is_noticed():
    content = write_table("x.npz").read_bytes()
    Path("x.npz").write_bytes(content.replace(TABLE.tobytes(), (-TABLE).tobytes()))
    assert "damaged" in echo("double[n, 3]", "x.npz", status=1)


def test_pickles_are_refused_with_the_cure():
    np.save("x.npy", np.array(["a"], object))
    assert "astype(str)" in echo("string[]", "x.npy", status=1)


CLEAN = "1.5,-2,3000.25\n0.125,5,6e-7\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.rstrip().encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", "   ").encode(),
        CLEAN.replace("\n", ",,\n,,,\n\n").encode(),
        CLEAN.replace("3000.25", '"3,000.25"').replace("-2", " −2 ").encode(),
        f"# made by numpy\n{CLEAN}".encode(),
        f'Survey, 2024\n\n"width, cm",höhe,x2\n{CLEAN}'.encode("latin-1"),
        f"0,1,2\n{CLEAN}".encode(),
        b",a,b,c\n0,1.5,-2,3000.25\n1,0.125,5,6e-7\n",
        f"sep=;\na;b;c\n{GERMAN}".encode(),
        GERMAN.replace("3000", "3.000").encode(),
        b'"1,5",-2,"3000,25"\n"0,125",5,6e-7\n',
    ],
)
def test_csv_as_people_save_it(content):
    Path("x.csv").write_bytes(content)
    np.testing.assert_array_equal(echo("double[n, m]", "x.csv"), TABLE)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("x.csv", "1,2\n3\n", "line 2 has 1 values, but line 1 has 2"),
        ("x.csv", "1,,2\n", "line 1, column 2: it is empty"),
        ("x.csv", "1,N/A\n3,4\n", "line 1, column 2: 'N/A' is not a number"),
        ("x.csv", "1,2\n#DIV/0!,4\n", "line 2, column 1"),
        ("x.csv", "1,2\ntotal,2\n", "line 2, column 1"),
        ("x.csv", "1,234\t5\n", "decimals or thousands"),
        ("x.csv", "1,5;2.5\n", "decimal mark"),
        ("x.csv", "a,b\n", "no rows"),
        ("x.csv", '1,"2\n', "quote"),
        ("x.json", "[[1, 2], [3]]", "ragged"),
        ("x.json", "[[1, null]]", "element [0, 1] is null"),
        ("x.json", '[[1, "two"]]', "element [0, 1] is text"),
        ("x.json", "[[1,\n2,]]", "line 2"),
        ("x.csv", "<!DOCTYPE html>", "web page"),
    ],
)
def test_doubtful_text_is_refused_with_its_place(name, content, words):
    Path(name).write_text(content)
    assert words in echo("double[n, m]", name, status=1)


@pytest.mark.parametrize("name", ["y.csv", "y.json"])
@pytest.mark.parametrize(
    ("type_", "x"),
    [
        ("float", np.float32([[0.1, 1 / 3, np.nan], [-np.inf, 1e-40, 16777216]])),
        ("int64", np.int64([[2**63 - 1, -(2**62) - 1, 0]])),
        ("string", np.array([['say "hi", é', "two\nlines", " "]])),
    ],
)
def test_text_formats_lose_nothing(name, type_, x):
    np.save("x.npy", x)
    written = echo(f"{type_}[n, 3]", "x.npy", name)
    np.testing.assert_array_equal(echo(f"{type_}[n, 3]", f"x={name}"), x)
    if name == "y.json":
        np.testing.assert_array_equal(np.array(json.loads(written.read_text())["y"], x.dtype), x)


def test_json_takes_pythons_nan_and_sequences():
    assert_close(echo("float[]", "x=[NaN,-Infinity]"), np.float32([np.nan, -np.inf]))
    saved = np.load(echo("seq(float[n])", "x=[[1,2],[3]]", "y.npz"))
    assert_close(dict(saved), {"y/0": np.float32([1, 2]), "y/1": np.float32([3])})


def test_png_holds_a_picture_with_its_channels_first():
    pixels = np.random.default_rng(0).integers(0, 256, (5, 7, 3), "u1")
    np.save("x.npy", (pixels.transpose(2, 0, 1)[None] / 255).astype("f"))
    assert_close(echo("uint8[h, w, 3]", echo("float[]", "x.npy", "y.png")), pixels)
