"""Pictures as input files, against Pillow."""

import struct
import zlib
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image, ImageOps
from support import assert_close, parse, run_ort, run_plait, single_node
from support.command import run_command

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

ORIENTATION = 274


def noise(*shape, dtype="u1"):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max + 1, shape, dtype)


def load(type_, *words):
    onnx.save(parse(f"g ({type_} x) => ({type_} y) {{ y = Identity(x) }}"), "m.onnx")
    run_command("run", "m.onnx", *words, "-o", "y.npy")
    return np.load("y.npy")


def decode(name):
    return run_plait(*single_node("ImageDecoder", [np.fromfile(name, "u1")]))[0]


def test_pictures_are_laid_out_and_normalised():
    Image.fromarray(pixels := noise(6, 10, 3)).save("p.png")
    assert_close(load("uint8[n, h, w, 3]", "p.png", "--bgr"), pixels[None, :, :, ::-1])
    got = load("float[n, 3, h, w]", "p.png", "--mean", "0.1,0.2,0.3", "--std", "0.5")
    expected = (pixels / 255 - [0.1, 0.2, 0.3]) / 0.5
    assert_close(got, expected.transpose(2, 0, 1)[None].astype("f"))
    assert_close(load("uint8[6, 6, 3]", "p.png", "--crop", "1"), pixels[:, 2:8])


@pytest.mark.parametrize("size", [(7, 5), (40, 33)])
def test_pictures_are_resized_with_antialiasing(size):
    Image.fromarray(pixels := noise(20, 30, 3)).save("p.png")
    oracle = parse(
        """g (float[1, 3, 20, 30] x) => (float[] y) {
            y = Resize<mode = "linear", antialias = 1, exclude_outside = 1>(x, "", "", sizes) }""",
        constants={"sizes": np.int64([1, 3, *size])},
    )
    (expected,) = run_ort(oracle, {"x": (pixels.transpose(2, 0, 1)[None] / 255).astype("f")})
    assert_close(load(f"float[1, 3, {size[0]}, {size[1]}]", "p.png"), expected, 1e-4)


def test_a_picture_is_known_by_its_content():
    Image.fromarray(pixels := noise(4, 5, 3)).save("download", "PNG")
    assert_close(load("float[h, w, 3]", "download"), (pixels / 255).astype("f"))


def test_options_for_pictures_are_not_ignored():
    onnx.save(parse("g (float x) => (float y) { y = Neg(x) }"), "m.onnx")
    assert "--mean has no effect" in run_command("run", "m.onnx", "x=1", "--mean", "2").stderr


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("name", "mode"),
    [("p.jpg", "L"), ("p.png", "RGB"), ("p.webp", "RGB"), ("p.tif", "RGB"), ("p.tif", "P")],
)
def test_photos_are_turned_upright(name, mode, orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    exif.endian = "<>"[orientation % 2]
    Image.fromarray(noise(5, 7, 3)).convert(mode).save(name, exif=exif, lossless=True)
    with Path(name).open("rb") as file, Image.open(file) as photo:
        as_opened = np.array(photo.convert("RGB"))
        upright = np.array(ImageOps.exif_transpose(photo).convert("RGB"))
    assert upright.shape[:2] == ((7, 5) if orientation > 4 else (5, 7))
    np.testing.assert_array_equal(load("uint8[h, w, 3]", name), upright)
    np.testing.assert_array_equal(decode(name), as_opened)


@pytest.mark.parametrize("exif", [b"Exif\0\0", b"Exif\0\0MM\0*\xff\xff\xff\xff", b"Exif\0\0junk"])
def test_damaged_exif_data_leaves_the_picture_alone(exif):
    Image.new("L", (7, 5)).save("p.jpg", exif=exif)
    assert load("uint8[h, w]", "p.jpg").shape == (5, 7)


@pytest.mark.parametrize("name", ["p.png", "p.tif", "p.pgm", "p.jp2"])
def test_sixteen_bits_are_kept(name):
    Image.fromarray(levels := noise(9, 7, dtype="u2")).save(name)
    np.testing.assert_array_equal(load("uint16[h, w]", name), levels)
    np.testing.assert_allclose(load("float[h, w]", name), levels / 65535, rtol=1e-6)
    np.testing.assert_allclose(load("float[h, w]", name, "--scale", "1"), levels / 257, rtol=1e-6)
    np.testing.assert_array_equal(load("uint8[h, w]", name), np.round(levels / 257))
    np.testing.assert_allclose(decode(name)[..., 0], levels / 257, atol=1)


def test_sixteen_bits_of_colour_in_png():
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    pixels = noise(5, 7, 4, dtype="u2")
    header = struct.pack(">IIBBBBB", 7, 5, 16, 6, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels))
    chunks = map(chunk, [b"IHDR" + header, b"IDAT" + rows, b"IEND"])
    Path("p.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    np.testing.assert_array_equal(load("uint16[h, w, 4]", "p.png"), pixels)


def write_tiff(pixels, *, tile=None, planar=False, alpha=2):
    """Big-endian RGBA, in forms that Pillow does not write."""
    height, width, _ = pixels.shape
    down, across = (tile, tile) if tile else (2, width)
    stored = np.pad(pixels, [(0, -height % down), (0, -width % across), (0, 0)])
    blocks = [
        plane[y : y + down, x : x + across].astype(pixels.dtype.newbyteorder(">")).tobytes()
        for plane in (stored.transpose(2, 0, 1) if planar else [stored])
        for y in range(0, height, down)
        for x in range(0, width, across)
    ]
    size, count = len(blocks[0]), len(blocks)
    lists = 8 + size * count
    fields = {256: width, 257: height, 258: 8 * pixels.itemsize, 262: 2, 277: 4, 338: alpha}
    fields |= {284: 1 + planar} | ({322: tile, 323: tile} if tile else {278: down})
    entries = {tag: struct.pack(">HHIHxx", tag, 3, 1, value) for tag, value in fields.items()}
    for i, tag in enumerate((324, 325) if tile else (273, 279)):
        entries[tag] = struct.pack(">HHII", tag, 4, count, lists + 4 * count * i)
    Path("p.tif").write_bytes(
        struct.pack(">2sHI", b"MM", 42, lists + 8 * count)
        + b"".join(blocks)
        + struct.pack(f">{2 * count}IH", *range(8, lists, size), *[size] * count, len(entries))
        + b"".join(entries[tag] for tag in sorted(entries))
        + bytes(4)
    )


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("tile", [None, 16])
@pytest.mark.parametrize("type_", ["uint8", "uint16"])
def test_tiff_in_strips_tiles_and_planes(type_, tile, planar):
    write_tiff(pixels := noise(19, 21, 4, dtype=type_), tile=tile, planar=planar)
    np.testing.assert_array_equal(load(f"{type_}[h, w, 4]", "p.tif"), pixels)


@pytest.mark.parametrize(
    ("name", "mode"),
    [(name, "RGBA") for name in ("p.tif", "p.png", "p.webp", "p.jp2", "p.bmp")]
    + [(name, "LA") for name in ("p.tif", "p.png", "p.jp2")],
)
def test_alpha_does_not_darken(name, mode):
    picture = Image.fromarray(noise(5, 7, 4)).convert(mode)
    picture.save(name, lossless=True, exact=True)
    np.testing.assert_array_equal(load("uint8[h, w, 3]", name), picture.convert("RGB"))
    np.testing.assert_array_equal(decode(name), picture.convert("RGB"))


def test_colours_that_are_stored_multiplied_by_alpha_are_restored():
    picture = Image.fromarray(noise(5, 7, 4)).convert("RGBa")
    write_tiff(np.array(picture), alpha=1)
    with Image.open("p.tif") as expected:
        np.testing.assert_allclose(load("uint8[h, w, 4]", "p.tif").astype(int), expected, atol=1)


def test_a_compression_that_libtiff_lacks_is_named():
    Image.fromarray(noise(5, 7, 3)).save("p.tif")
    plain, unknown = (struct.pack("<HHIH", 259, 3, 1, number) for number in (1, 4321))
    Path("p.tif").write_bytes(Path("p.tif").read_bytes().replace(plain, unknown))
    onnx.save(parse("g (uint8[h, w, 3] x) => (uint8[h, w, 3] y) { y = Identity(x) }"), "m.onnx")
    assert "compression, number 4321" in run_command("run", "m.onnx", "p.tif", status=1).stderr


@pytest.mark.parametrize("name", ["p.png", "p.jpg", "p.jp2", "p.tif", "p.webp", "p.bmp", "p.ppm"])
def test_damaged_pictures_decode_to_nothing(name):
    Image.fromarray(noise(32, 32, 3)).save(name)
    assert decode(name).shape == (32, 32, 3)
    content = Path(name).read_bytes()
    for size in len(content) // 2, 9:
        Path(name).write_bytes(content[:size])
        assert decode(name).shape == (0, 0, 3)


@pytest.mark.parametrize(
    "content",
    [b"P1 3 1 010", b"P2\n# grey\n3 1 4\n4 0 4", b"P4 3 1 \x40", b"P5 3 1 256 \1\0\0\0\1\0"],
)
def test_every_kind_of_netpbm(content):
    Path("p.pnm").write_bytes(content)
    assert decode("p.pnm")[..., 0].tolist() == [[255, 0, 255]]


def test_photos_are_not_kept_at_full_size():
    Image.new("RGB", (1000, 750)).save("p.jpg")
    got = load("float[n, 3, h, w]", *["p.jpg"] * 12, "--resize", "32", "--max-memory", "4M")
    assert got.shape == (12, 3, 32, 32)
