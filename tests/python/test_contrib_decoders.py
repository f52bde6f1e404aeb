"""The layers of onnxruntime-genai's decoders, but for the experts, against ONNX Runtime."""

from functools import partial

import numpy as np
import onnx
import onnxruntime
import plait
import pytest
from support import (
    assert_close,
    assert_gives,
    assert_same_as_oracles,
    assert_same_as_plain,
    run_ort,
    run_plait,
    single_node,
)
from support.arrays import normal

rng = np.random.default_rng(20)
floats = partial(normal, rng)


def ints(*values):
    return np.array(values, np.int32)


def contrib(op, *inputs, **options):
    return pytest.param(*single_node(op, list(inputs), domain="com.microsoft", **options), id=op)


def linear(queries, keys, states, length=5, size=(6, 5), by_key=False, past=True, **options):
    k, v = size
    inputs = [floats(2, length, width) for width in (queries * k, keys * k, states * v)]
    inputs[1] /= np.float32(k**0.5)
    inputs.append(floats(2, states, k, v) if past else None)
    inputs.append(-np.abs(floats(2, length, states * k if by_key else states)))
    inputs.append(rng.random((2, length, options.pop("rates", states)), np.float32))
    counts = {"q_num_heads": queries, "kv_num_heads": states}
    return contrib("LinearAttention", *inputs, outputs=2, **counts, **options)


def delta_net(tokens=(2, 5), decay=(4,), bias=(4,), past=True, **options):
    inputs = [floats(*tokens, 2, 8), floats(*tokens, 2, 8) / 3, floats(*tokens, 4, 6), None]
    inputs += [-np.abs(floats(*tokens, *decay)), rng.random((*tokens, 4), np.float32)]
    inputs.append(floats(2, 4, 6, 8) if past else None)
    inputs += [floats(4), floats(*bias)] if "gate_activation" in options else []
    return contrib("GatedDeltaNet", *inputs, outputs=2, **options)


def convolution(x, past, taps=4, **options):
    inputs = [floats(*x), floats(6, 1, taps), floats(6), past and floats(*past)]
    return contrib("CausalConvWithState", *inputs, outputs=2, constant=(1, 2), **options)


def multimodal(shape, pairs, section, **options):
    angles, positions = floats(12, pairs), rng.integers(0, 12, (3, 2, 5))
    inputs = [floats(*shape), positions, np.cos(angles), np.sin(angles)]
    return contrib("MRotaryEmbedding", *inputs, mrope_section=section, **options)


def masked_step(past, mask=False, scores=False, beams=None, bias=False, outputs=3, **options):
    """Four samples of two heads, in a cache with room for 6 positions."""
    inputs = [floats(4, 1, 16) for _ in "qkv"]
    kept = (rng.random((4, past + 1)) > 0.3) | (np.arange(past + 1) == past)
    inputs.append(np.int32(kept) if mask else None)
    inputs.append(floats(1, 2, 1, past + 1) if scores else None)
    inputs += [floats(4, 2, 6, 8), floats(4, 2, 6, 8), ints(past)]
    sources = beams and rng.integers(0, beams, (4 // beams, beams, 6), np.int32)
    inputs += [beams and ints(beams), sources]
    inputs.append(floats(48) if bias else None)
    options = {"num_heads": 2, "past_present_share_buffer": 1} | options
    return contrib("DecoderMaskedMultiHeadAttention", *inputs, outputs=outputs, **options)


def cross_step(*extra, **options):
    inputs = [floats(3, 1, 16), floats(3, 2, 7, 8), floats(3, 2, 7, 8), *extra]
    return contrib("DecoderMaskedMultiHeadAttention", *inputs, num_heads=2, **options)


CASES = [
    *(linear(*heads) for heads in [(2, 2, 2), (4, 2, 2), (2, 2, 6), (4, 1, 2), (1, 2, 4)]),
    *(linear(2, 2, 4, update_rule=rule) for rule in ("linear", "gated", "delta")),
    *(linear(1, 1, 2, length, size) for length in (1, 40) for size in [(1, 1), (19, 70), (8, 128)]),
    linear(2, 2, 2, by_key=True, size=(21, 3)),
    linear(2, 2, 2, past=False, rates=1, scale=0.5, chunk_size=2),
    linear(2, 2, 4, symbolic=True),
    delta_net(),
    delta_net((10,), decay=(4, 8), scale=0.3),
    delta_net(past=False, qk_l2_norm=1, gate_activation="qwen", beta_activation="sigmoid"),
    delta_net(decay=(4, 8), bias=(32,), gate_activation="kda", gate_lower_bound=-2.0),
    convolution((2, 6, 9), (2, 6, 3), activation="silu"),
    convolution((2, 6, 1), (2, 6, 3), activation="swish"),
    convolution((1, 6, 2), None, taps=3, dilation=2),
    convolution((2, 5, 2, 3), (2, 3, 2, 3), channels_last=1),
    contrib("GatedRMSNorm", floats(2, 3, 12), floats(4), floats(2, 3, 12), epsilon=0.1),
    contrib("GatedRMSNorm", floats(3, 8), floats(8), floats(3, 8), activation="sigmoid"),
    contrib("GatedAdd", floats(2, 3, 8), floats(2, 3, 8), floats(2, 3, 1)),
    contrib("LinearAttentionGate", 30 * floats(2, 3, 4), floats(4), floats(4)),
    contrib(
        "LinearAttentionGate", floats(2, 3, 4), floats(4), floats(4), floats(2, 3, 4), outputs=2
    ),
    multimodal((2, 5, 32), 8, [2, 3, 3], num_heads=2),
    multimodal((2, 5, 32), 8, [4, 3, 1], num_heads=2, mrope_layout=1, scale=2.0),
    multimodal(
        (2, 3, 5, 16),
        4,
        [0, 1, 3],
        num_heads=3,
        rotary_embedding_dim=8,
        mrope_layout=1,
        interleaved=1,
    ),
    masked_step(0),
    masked_step(5, bias=True, scale=0.7),
    masked_step(3, mask=True, scores=True, mask_filter_value=-3.0),
    masked_step(3, beams=2),
    masked_step(4, beams=4, mask=True, scores=True, bias=True),
    cross_step(),
    cross_step(np.int32(rng.random((3, 7)) > 0.3), *[None] * 6, floats(48)),
]


@pytest.mark.parametrize(("model", "feeds"), CASES)
def test_operator(model, feeds):
    assert_same_as_oracles(model, feeds, 2e-5)


@pytest.mark.parametrize(("model", "feeds"), CASES[::3])
def test_simplify_writes_standard_operators(model, feeds):
    written = plait.load(model).simplify().to_bytes()
    assert {each.domain for each in onnx.load_from_string(written).graph.node} == {""}
    assert_close(run_ort(written, feeds), run_ort(model, feeds), 2e-5)


@pytest.mark.usefixtures("any_isa")
def test_linear_attention_is_the_same_on_any_threads():
    model, feeds = linear(4, 2, 2, 60, (33, 81), by_key=True).values
    assert_same_as_plain(model, feeds)
    assert_close(run_plait(model, feeds, threads=2), run_ort(model, feeds), 2e-5)


@pytest.mark.usefixtures("any_isa")
def test_a_wide_convolution_is_the_same_on_any_threads():
    inputs = [floats(2, 1101, 30), floats(1101, 1, 4), None, floats(2, 1101, 3)]
    model, feeds = contrib("CausalConvWithState", *inputs, outputs=2, activation="silu").values
    assert_same_as_plain(model, feeds)
    assert_close(run_plait(model, feeds, threads=2), run_ort(model, feeds))


@pytest.mark.parametrize(("model", "feeds"), [linear(2, 2, 4), convolution((2, 6, 9), (2, 6, 3))])
def test_float16_is_computed_in_float32(model, feeds):
    arrays = feeds | {x.name: onnx.numpy_helper.to_array(x) for x in model.graph.initializer}
    node = model.graph.node[0]
    halves = [np.float16(arrays[name]) for name in node.input]
    options = {x.name: onnx.helper.get_attribute_value(x) for x in node.attribute}
    wide = run_ort(*contrib(node.op_type, *map(np.float32, halves), outputs=2, **options).values)
    narrow = contrib(node.op_type, *halves, outputs=2, **options).values
    assert_gives(*narrow, [np.float16(y) for y in wide], 1e-3)


def test_a_projected_gate():
    x, y, gate, weight = floats(3, 8), floats(3, 8), floats(3, 5), floats(5, 1)
    expected = x + y / (1 + np.exp(-gate @ weight))
    assert_gives(*contrib("GatedAdd", x, y, gate, weight).values, [expected])


def test_the_scores_of_cross_attention():
    model, feeds = cross_step(outputs=4, output_qk=1).values
    model.graph.node[0].output[1:3] = ["", ""]
    del model.graph.output[1:3]
    model.graph.output[1].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    assert_same_as_oracles(model, feeds)


def test_the_scores_of_a_step():
    model, feeds = masked_step(3, mask=True, scores=True, outputs=4, output_qk=1).values
    model.graph.output[3].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    assert_same_as_oracles(model, feeds)


@pytest.mark.parametrize("size", [0, 1e-6, 1e-3])
def test_small_keys_are_normalised_alike(size):
    model, feeds = delta_net(qk_l2_norm=1).values
    assert_same_as_oracles(model, feeds | {"x1": feeds["x1"] * np.float32(size)}, 2e-5)


def test_a_step_may_pack_its_query_key_and_value():
    model, feeds = masked_step(2, bias=True).values
    packed = np.concatenate([feeds[f"x{i}"] for i in range(3)], 2)
    rest = [feeds.get(f"x{i}") for i in range(3, 11)]
    options = {"outputs": 3, "num_heads": 2, "past_present_share_buffer": 1}
    case = contrib("DecoderMaskedMultiHeadAttention", packed, None, None, *rest, **options)
    assert_gives(*case.values, run_ort(model, feeds))


@pytest.mark.parametrize(("length", "totals"), [(50, (50, 50)), (1, (50, 35)), (1, (64, 1))])
@pytest.mark.parametrize("rotary", [0, 1])
def test_sparse_attention(length, totals, rotary):
    starts = ints([0, 1, 3, 5, 8], [0, 1, 2, 4, 6])
    columns = ints([0, 0, 1, 1, 2, 1, 2, 3], [0, 1, 0, 2, 0, 3, -1, -1])
    angles, filled = floats(64, 8), np.arange(64) < ints(*totals)[:, None] - length
    caches = [floats(2, 2, 64, 16) * filled[:, None, :, None] for _ in "kv"]
    inputs = [floats(2, length, width) for width in (64, 32, 32)]
    inputs += [*caches, starts, columns, ints(max(totals)), ints(*totals)]
    inputs += [np.cos(angles), np.sin(angles)] if rotary else []
    options = {"num_heads": 4, "kv_num_heads": 2, "sparse_block_size": 16, "do_rotary": rotary}

    def alone(i):
        """ONNX Runtime gets a step wrong, even to NaN, for a sample that is not the longest."""
        own = [*(x[i : i + 1] for x in inputs[:5]), starts, columns, *[ints(totals[i])] * 2]
        case = contrib("SparseAttention", *own, *inputs[9:], outputs=3, **options)
        return run_ort_in_place(*case.values, {"y1": "x3", "y2": "x4"})

    expected = [np.concatenate(each) for each in zip(alone(0), alone(1), strict=True)]
    assert_gives(*contrib("SparseAttention", *inputs, outputs=3, **options).values, expected, 2e-5)


def run_ort_in_place(model, feeds, shared):
    """Each output in `shared` has the memory of that input, as some operators demand."""
    session = onnxruntime.InferenceSession(model.SerializeToString())
    binding = session.io_binding()
    values = {name: onnxruntime.OrtValue.ortvalue_from_numpy(x.copy()) for name, x in feeds.items()}
    for name, value in values.items():
        binding.bind_ortvalue_input(name, value)
    for output in model.graph.output:
        if output.name in shared:
            binding.bind_ortvalue_output(output.name, values[shared[output.name]])
        else:
            binding.bind_output(output.name)
    session.run_with_iobinding(binding)
    return binding.copy_outputs_to_cpu()


def with_input(case, index, value):
    model, feeds = case.values
    shape = model.graph.input[list(feeds).index(f"x{index}")].type.tensor_type.shape
    for dim, size in zip(shape.dim, value.shape, strict=True):
        dim.dim_value = size
    return pytest.param(model, feeds | {f"x{index}": value})


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (linear(2, 2, 2, state_window=2), "state_window"),
        (linear(2, 2, 2, update_rule="hebbian"), "update_rule"),
        (linear(2, 2, 3), "must divide"),
        (with_input(linear(2, 2, 2), 2, floats(2, 5, 9)), "not a multiple"),
        (with_input(linear(2, 2, 2), 2, floats(2, 4, 10)), "lengths"),
        (with_input(linear(2, 2, 2), 3, floats(2, 2, 5, 6)), "LinearAttention"),
        (with_input(linear(2, 2, 2), 4, floats(2, 5, 4)), "decay must"),
        (with_input(linear(2, 2, 2), 5, floats(2, 5, 3)), "beta must"),
        (delta_net(state_update_capacity=2), "state_update_capacity"),
        (delta_net(gate_activation="cube"), "gate_activation"),
        (convolution((2, 6, 9), None, state_window=2), "state_window"),
        (convolution((2, 6, 9), None, ndim=2), "ndim"),
        (convolution((2, 6, 9), (2, 6, 2)), "CausalConvWithState"),
        (contrib("GatedRMSNorm", floats(3, 8), floats(3), floats(3, 8)), "GatedRMSNorm"),
        (contrib("GatedRMSNorm", floats(3, 8), floats(4), floats(1, 8)), "axis 0 of input 2"),
        (contrib("GatedAdd", floats(3, 8), floats(3, 8), floats(3, 8)), "GatedAdd"),
        (multimodal((2, 5, 32), 8, [2, 3], num_heads=2), "mrope_section"),
        (multimodal((2, 5, 32), 8, [2, 3, 2], num_heads=2), "mrope_section"),
        (multimodal((2, 5, 32), 8, [2, 3, 3], is_packed_batching=1), "is_packed_batching"),
        (masked_step(2, past_present_share_buffer=0), "past_present_share_buffer"),
        (masked_step(6), "DecoderMaskedMultiHeadAttention"),
    ],
)
def test_what_does_not_fit_is_refused(case, words):
    with pytest.raises(plait.Error, match=words):
        run_plait(*case.values)
