"""The attention operators, against onnx's reference, and on rows that see no key."""

import numpy as np
import plait
import pytest
from onnx import parser
from support import assert_close, assert_gives, parse, run_plait, run_reference, single_node
from support.arrays import normal
from support.plans import planned_operators


def draw_mask(rng, queries, keys):
    """Boolean or additive, of any rank, and with rows that are shut throughout."""
    shape = [rng.choice([1, 2]), rng.choice([1, 4]), queries, keys][rng.integers(3) :]
    is_open = rng.random(shape) < 0.5
    is_open[..., rng.integers(queries), :] = False
    return (
        is_open if rng.integers(2) else np.where(is_open, normal(rng, *shape), np.float32("-inf"))
    )


def draw_attention(seed):
    rng = np.random.default_rng(seed)
    queries, keys = int(rng.choice([1, 3, 30])), int(rng.choice([1, 6, 37]))
    inputs = [normal(rng, 2, 4, queries, 8), normal(rng, 2, 2, keys, 8), normal(rng, 2, 2, keys, 5)]
    cache = rng.choice(["none", "past", "outside"])
    inputs.append(draw_mask(rng, queries, keys + 3 * (cache == "past")) if seed % 3 else None)
    if cache == "past":
        inputs += [normal(rng, 2, 2, 3, 8), normal(rng, 2, 2, 3, 5)]
    elif cache == "outside":
        inputs += [None, None, rng.integers(0, keys + 1, 2)]
    attributes = {
        "is_causal": int(rng.integers(2)),
        "left_window_size": int(rng.choice([-1, -1, 0, 2])),
        "right_window_size": int(rng.choice([-1, -1, 0, 2])),
    }
    return inputs, attributes


@pytest.mark.parametrize("seed", range(80))
def test_masks_caches_and_windows(seed):
    inputs, attributes = draw_attention(seed)
    model, feeds = single_node("Attention", inputs, opset=25, **attributes)
    for declared in model.graph.input[: 3 * (seed % 2)]:
        declared.type.tensor_type.shape.dim[2].dim_param = "S" if declared.name == "x0" else "T"
    assert_gives(model, feeds, run_reference(model, feeds))
    plan = planned_operators(model, feeds)
    assert plan["Attention"] and not plan["Softmax"], plan


@pytest.mark.parametrize("seed", range(12))
def test_the_weights_of_a_row_that_sees_nothing(seed):
    inputs, attributes = draw_attention(seed)
    model, feeds = single_node(
        "Attention", inputs, outputs=4, opset=25, qk_matmul_output_mode=3, **attributes
    )
    assert_gives(model, feeds, run_reference(model, feeds))


VALUES = np.float32([3, 8]).reshape(1, 1, 2, 1)
SECOND_SEES_ITSELF = np.array([[False, False], [False, True]])


@pytest.mark.parametrize("opset", [23, 24, 25])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("is_causal", [0, 1])
def test_a_row_that_sees_nothing_is_zero_and_has_no_gradient(opset, dtype, is_causal):
    q, v = np.ones((1, 1, 2, 1), dtype), VALUES.astype(dtype)
    inputs = [q, q, v, SECOND_SEES_ITSELF]
    model, feeds = single_node("Attention", inputs, opset=opset, is_causal=is_causal)
    assert_gives(model, feeds, [v * np.array([[0], [1]], dtype)])
    gradient = plait.load(model).grad(["y0"], ["x0", "x1", "x2"]).to_bytes()
    for optimize in (False, True):
        got = run_plait(gradient, feeds | {"y0_grad": q}, optimize)[-3:]
        assert_close(got, [0 * q, 0 * q, q * np.array([[0], [1]], dtype)])


def test_only_the_mask_decides_that_a_row_sees_nothing():
    q = np.full((1, 1, 2, 1), np.nan, np.float32)
    model, feeds = single_node("Attention", [q, VALUES, VALUES, SECOND_SEES_ITSELF], opset=23)
    assert_gives(model, feeds, [np.float32([0, np.nan]).reshape(q.shape)])


def test_a_decoding_step_sees_all_of_an_outside_cache():
    v = np.float32([1, 5, 9, 100] * 2).reshape(2, 1, 4, 1)
    inputs = [np.zeros((2, 1, 1, 1), np.float32), v, v, None, None, None, np.array([3, 2])]
    model, feeds = single_node("Attention", inputs, opset=24, is_causal=1)
    assert_gives(model, feeds, [np.float32([5, 3]).reshape(2, 1, 1, 1)])


def test_flex_attention_over_no_keys_is_zero():
    shut_first_row = parser.parse_graph("""
        mod (float[1,1,2,2] scores) => (float[1,1,2,2] shut) {
            mask = Constant<value = float[2,2] {-inf, -inf, -inf, 0}>()
            shut = Add(scores, mask)
        }""")
    model, feeds = single_node(
        "FlexAttention", [VALUES] * 3, domain="ai.onnx.preview", score_mod=shut_first_row
    )
    assert_gives(model, feeds, [np.float32([0, 8]).reshape(VALUES.shape)])


@pytest.mark.parametrize(
    ("weights", "first"),
    [
        ("Identity(p)", np.nan),
        ("Where(undefined, zero, p)", 0),
        ("Where(first_row, zero, p)", 0),
        ("Where(second_row, zero, p)", np.nan),
    ],
)
def test_a_spelt_out_attention_keeps_its_own_meaning(weights, first):
    constants = {
        "mask": np.where(SECOND_SEES_ITSELF, np.float32(0), np.float32("-inf")),
        "zero": np.float32(0),
        "first_row": np.array([[True], [False]]),
        "second_row": np.array([[False], [True]]),
    }
    text = f"""g (float[1,1,2,1] q, float[1,1,1,2] k, float[1,1,2,1] v) => (y) {{
        scores = MatMul(q, k) masked = Add(scores, mask) p = Softmax(masked)
        undefined = IsNaN(p) weights = {weights} y = MatMul(weights, v)
    }}"""
    model = parse(text, constants=constants)
    feeds = {"q": VALUES, "k": VALUES.reshape(1, 1, 1, 2), "v": VALUES}
    assert_gives(
        model, feeds, [np.float32([first, 0 if "second" in weights else 8]).reshape(1, 1, 2, 1)]
    )
    assert planned_operators(model, feeds)["Attention"]


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"left_window_size": -2}, "left_window_size must be -1 or more"),
        ({"q_num_heads": 2}, "q_num_heads is 2, but input 0 has 1 heads"),
    ],
)
def test_bad_attributes_are_refused(attributes, words):
    with pytest.raises(plait.Error, match=words):
        run_plait(*single_node("Attention", [VALUES] * 3, opset=25, **attributes))


def test_a_mask_cannot_enlarge_the_result():
    with pytest.raises(plait.Error, match="axis 0 of the mask does not broadcast from 3 to 1"):
        run_plait(*single_node("Attention", [VALUES] * 3 + [np.ones((3, 2, 2), bool)], opset=23))


@pytest.mark.parametrize("length", [0, 1, 5])
@pytest.mark.parametrize(("queries", "values"), [(4, 0), (2, 6)])
def test_linear_attention_with_its_states(length, queries, values):
    rng, heads = np.random.default_rng(0), values or 2
    widths = [queries * 3, 2 * 3, heads * 4, None, heads * 3, heads]
    inputs = [normal(rng, 2, length, n) / 3 if n else normal(rng, 2, heads, 3, 4) for n in widths]
    counts = {"q_num_heads": queries, "kv_num_heads": 2, "v_num_heads": values}
    model, feeds = single_node("LinearAttention", inputs, outputs=3, opset=29, **counts)
    assert_gives(model, feeds, run_reference(model, feeds))


@pytest.mark.parametrize("length", [0, 1, 9])
@pytest.mark.parametrize(("taps", "dilation"), [(1, 2), (3, 1), (3, 3)])
def test_causal_convolution(length, taps, dilation):
    rng = np.random.default_rng(0)
    shapes = [(2, 4, length), (4, 1, taps), (4,), (2, 4, (taps - 1) * dilation)]
    inputs = [normal(rng, *shape) for shape in shapes]
    model, feeds = single_node(
        "CausalConvWithState", inputs, outputs=2, opset=29, constant=(1, 2), dilation=dilation
    )
    assert_gives(model, feeds, run_reference(model, feeds))
