"""Pack, Unpack and DequantizePacked, against onnx's reference."""

import numpy as np
import plait
import pytest
from onnx import TensorProto
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS
from support import assert_close, assert_same_as_oracles, run_plait, run_reference, single_node

SPELLINGS = [
    *({"bits": bits} for bits in range(1, 9)),
    *({"radix": r, "group_size": g} for r, g in [(3, 5), (5, 3), (3, 39), (256, 7), (2, 62)]),
]
NEED_CODEBOOKS = [
    f"gguf:iq{name}" for name in ("1_s", "1_m", "2_xxs", "2_xs", "2_s", "3_xxs", "3_s")
]


@pytest.mark.parametrize("spelling", SPELLINGS, ids=str)
@pytest.mark.parametrize("word", [TensorProto.UINT8, TensorProto.UINT32])
def test_codes_are_packed_and_come_back(spelling, word):
    rng, radix = np.random.default_rng(0), spelling.get("radix") or 2 ** spelling["bits"]
    for shape, axis in [((131,), 0), ((2, 43, 3), 1), ((3, 1), -1), ((2, 0), 1), ((0, 9), 1)]:
        codes = rng.integers(0, radix, shape).astype(np.uint8)
        options = {"opset": 29, "symbolic": True, "axis": axis, **spelling}
        model, feeds = single_node("Pack", [codes], output_type=word, **options)
        (words,) = run_reference(model, feeds)
        assert_close(run_plait(model, feeds), [words])
        assert_close(run_plait(*single_node("Unpack", [words, shape[axis]], **options)), [codes])


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "words"),
    [
        ("Pack", [[1]], {}, "either bits, or radix and group_size"),
        ("Pack", [[1]], {"bits": 2, "radix": 4}, "either bits, or radix and group_size"),
        ("Pack", [[1]], {"bits": 9}, "from 1 to 8"),
        ("Pack", [[1]], {"radix": 1, "group_size": 2}, "from 2 to 256"),
        ("Pack", [[1]], {"radix": 2, "group_size": 63}, "does not fit 63 bits"),
        ("Pack", [[1]], {"bits": 2, "output_type": TensorProto.INT8}, "uint8 or uint32"),
        ("Pack", [[4]], {"bits": 2}, "the code 4 is not under 4"),
        ("Unpack", [[1], 3], {"bits": 4}, "the words that the count needs do not match: 1 and 2"),
        ("Unpack", [[1], -1], {"bits": 4}, "the count -1 is negative"),
        ("Unpack", [[243], 5], {"radix": 3, "group_size": 5}, "243 is not under 243"),
        ("DequantizePacked", [[0]], {"format": "q4_0", "shape": [32]}, "'q4_0' is unknown"),
        ("DequantizePacked", [[0]], {"format": "gguf:q4_0", "shape": [32]}, "1 and 18"),
        ("DequantizePacked", [[0]], {"format": "gguf:q4_0", "shape": [2, 16]}, "blocks of 32"),
        ("DequantizePacked", [[0]], {"format": "gguf:q4_0", "shape": [-32]}, "negative"),
    ],
)
def test_bad_nodes_are_refused(op, inputs, attributes, words):
    with pytest.raises(plait.Error, match=words):
        run_plait(*single_node(op, [np.uint8(inputs[0]), *inputs[1:]], opset=29, **attributes))


def random_blocks(name, **attributes):
    elements, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[name]]
    x = np.random.default_rng(0).integers(0, 256, 600 * size).astype(np.uint8)
    shape = [200, 3 * elements]
    return single_node("DequantizePacked", [x], opset=29, format=name, shape=shape, **attributes)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # Random scales overflow, or are NaN.
@pytest.mark.parametrize("name", sorted(set(GGUF_FORMATS) - set(NEED_CODEBOOKS)))
@pytest.mark.parametrize("dtype", [TensorProto.FLOAT, TensorProto.FLOAT16])
def test_each_format_decodes_exactly(name, dtype):
    assert_same_as_oracles(*random_blocks(name, output_dtype=dtype), 0, [run_reference])


@pytest.mark.parametrize("name", NEED_CODEBOOKS)
def test_formats_with_codebooks_are_refused(name):
    with pytest.raises(plait.Error, match=f"'{name}' is not supported"):
        run_plait(*random_blocks(name))
