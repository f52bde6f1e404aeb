"""MatMulNBits with int8 activations, and the embedding that is tied to it."""

import numpy as np
import onnx
import plait
import pytest
from support import assert_close, parse, run_ort, run_plait
from support.plans import planned_operators


def weights(k, n, bits=4, block=32, zeros=False, dtype=np.float32):
    rng, blocks = np.random.default_rng(k), -(-k // block)
    constants = {
        "codes": rng.integers(0, 256, (n, blocks, block * bits // 8), np.uint8),
        "scales": dtype(rng.uniform(0.01, 0.02, (n, blocks))),
    }
    if zeros:
        constants["zeros"] = rng.integers(0, 256, (n, -(-blocks * bits // 8)), np.uint8)
    return constants


def product_text(x, k, n, bits=4, block=32, zeros=False, level=4):
    return f"""com.microsoft.MatMulNBits<K={k}, N={n}, bits={bits}, block_size={block},
        accuracy_level={level}>({x}, codes, scales{", zeros" * zeros})"""


def product(k, n, bits=4, block=32, zeros=False, level=4, result="Identity(p)"):
    text = f"""g (float[M,{k}] x) => (float[M,{n}] y) {{
        p = {product_text("x", k, n, bits, block, zeros, level)}
        y = {result} }}"""
    return parse(text, constants=weights(k, n, bits, block, zeros))


def rows(m, k):
    return {"x": np.float32(np.random.default_rng(m).normal(size=(m, k)))}


def rounded(x, block):
    """What ONNX Runtime takes activations for: multiples of a 127th of each block's greatest."""
    parts = []
    for part in np.split(x, range(block, x.shape[1], block), axis=1):
        size = np.abs(part).max(1, keepdims=True)
        parts.append(np.rint(part * (np.float32(127) / size)) * (size / np.float32(127)))
    return np.hstack(parts)


@pytest.mark.parametrize("zeros", [False, True])
@pytest.mark.parametrize(
    "bits, block, k",
    [(4, 32, 96), (4, 16, 75), (4, 256, 300), (8, 32, 96), (8, 128, 200), (2, 32, 96)],
)
def test_level_4_is_the_float_product_of_rounded_rows(any_isa, bits, block, k, zeros):
    model, floats = (product(k, 70, bits, block, zeros, level) for level in (4, 1))
    assert planned_operators(model, rows(1, k)) == {"RoundedNBitsLinear": 1}
    for feeds in (rows(1, k), rows(13, k)):
        expected = run_ort(floats, {"x": rounded(feeds["x"], block)})
        assert_close(run_plait(model, feeds), expected, 1e-4)


@pytest.mark.parametrize("bits", [4, 8])
def test_rounding_loses_no_more_than_in_onnx_runtime(bits):
    model, feeds = product(256, 96, bits), rows(20, 256)
    (exact,) = run_ort(product(256, 96, bits, level=1), feeds)
    ours, theirs = (np.linalg.norm(run(model, feeds)[0] - exact) for run in (run_plait, run_ort))
    if theirs < 1e-5 * np.linalg.norm(exact):
        pytest.skip("ONNX Runtime has no int8 kernel for this CPU")
    assert ours <= 1.01 * theirs


@pytest.mark.parametrize("level", [0, 1, 2, 3])
def test_other_levels_keep_float32(level):
    model, feeds = product(96, 70, level=level), rows(5, 96)
    assert_close(run_plait(model, feeds), run_ort(product(96, 70, level=1), feeds), 1e-5)


def test_the_plain_plan_keeps_float32():
    feeds = rows(5, 96)
    expected = run_ort(product(96, 70, level=1), feeds)
    assert_close(run_plait(product(96, 70), feeds, optimize=False), expected, 1e-5)


def test_the_epilogue_stays_in_the_step():
    result, feeds = "Sigmoid(p)", rows(7, 96)
    model = product(96, 70, result=result)
    assert planned_operators(model, feeds) == {"RoundedNBitsLinear": 1}
    expected = run_ort(product(96, 70, level=1, result=result), {"x": rounded(feeds["x"], 32)})
    assert_close(run_plait(model, feeds), expected, 1e-4)


def test_threads_change_no_bit():
    model, feeds = product(512, 330, zeros=True), rows(150, 512)
    np.testing.assert_array_equal(run_plait(model, feeds, threads=3), run_plait(model, feeds))


def test_a_gradient_keeps_float32():
    feeds = rows(5, 256) | {"y_grad": rows(5, 70)["x"]}
    exact = onnx.load_from_string(plait.load(product(256, 70, level=1)).grad().to_bytes())
    saved = plait.load(product(256, 70)).grad().to_bytes()
    assert_close(run_plait(onnx.load_from_string(saved), feeds), run_ort(exact, feeds), 1e-5)


def test_training_keeps_float32():
    feeds = rows(8, 96)
    text = f"""g (float[M,96] x) => (float[M,70] y) {{
        h = Mul(x, gain)
        y = {product_text("h", 96, 70)} }}"""
    model = parse(text, constants=weights(96, 70) | {"gain": np.ones(96, np.float32)})
    (exact,) = run_ort(product(96, 70, level=1), feeds)
    batch = feeds | {"target": exact}
    trainer = plait.Trainer(plait.load(model), batch, loss="mse", target="target", wrt=["gain"])
    assert trainer.step(batch).loss < 1e-10 * np.mean(exact**2)


def embedding(k, n, bits=4, zeros=False, dtype=np.float32, tied=True):
    """As onnxruntime-genai's builder ties them: the table is a reshape of the product's weights."""
    kind = "float16" if dtype == np.float16 else "float"
    head = product_text("e", k, n, bits, 32, zeros, level=1) if tied else "Neg(e)"
    text = f"""g (int32[B,S] ids) => ({kind}[B,S,{k}] e, {kind}[B,S,{n if tied else k}] y) {{
        table = Reshape(codes, shape)
        e = com.microsoft.GatherBlockQuantized<bits={bits}, block_size=32>(
            table, ids, scales{", zeros" * zeros})
        y = {head} }}"""
    constants = weights(k, n, bits, 32, zeros, dtype) | {"shape": np.int64([n, -1])}
    return parse(text, constants=constants)


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(
    "bits, zeros, dtype",
    [(4, False, np.float32), (4, True, np.float32), (8, True, np.float32), (4, False, np.float16)],
)
def test_an_embedding_is_one_step(any_isa, bits, zeros, dtype, tied):
    model = embedding(320, 150, bits, zeros, dtype, tied)
    feeds = {"ids": np.int32([[0, 149, -1], [64, 7, -150]])}
    steps = planned_operators(model, feeds)
    assert steps["NBitsGather"] == 1 and "Gather" not in steps
    tolerance = 1e-4 if dtype == np.float32 else 1e-2
    assert_close(run_plait(model, feeds), run_ort(model, feeds), tolerance)


@pytest.mark.parametrize("tied", [False, True])
def test_an_index_out_of_range_gives_zeros(tied):
    rows, _ = run_plait(embedding(64, 150, tied=tied), {"ids": np.int32([[150, -151, 2**31 - 1]])})
    assert not rows.any()


def test_a_simplified_embedding_is_standard():
    model, feeds = embedding(64, 150, tied=False), {"ids": np.int32([[3, 149, -1]])}
    saved = onnx.load_from_string(plait.load(model).simplify().to_bytes())
    assert {node.domain for node in saved.graph.node} == {""}
    assert_close(run_ort(saved, feeds), run_ort(model, feeds), 1e-6)


def test_a_tied_embedding_shares_the_packed_weights(tmp_path):
    k, n = 2048, 4096  # Large enough for the file to be mapped, which the budget leaves out.
    model, feeds = embedding(k, n), {"ids": np.int32([[5]])}
    expected = run_ort(model, feeds)
    onnx.save(model, tmp_path / "tied.onnx")
    packed = n * (k // 2 + k // 32 * 4)
    session = plait.InferenceSession(plait.load(tmp_path / "tied.onnx", max_memory=packed * 7 // 4))
    assert_close(session.run(None, feeds), expected, 1e-4)
    assert any(step["attributes"].get("tied") for step in session.get_plan())
