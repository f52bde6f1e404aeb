"""A gradient holds a frozen matrix once, and a frozen table hardly at all."""

import ml_dtypes
import numpy as np
import plait
import pytest
from support import assert_close, parse

K, N = 2051, 2100
RNG = np.random.default_rng(0)
PRODUCTS = {
    "MatMul": ("p = MatMul(x, w)", False),
    "bias": ("q = MatMul(x, w) p = Add(q, bias)", False),
    "Gemm": ("p = Gemm<transB = 1>(x, w, bias)", True),
    "Transpose": ("t = Transpose(w) p = MatMul(x, t)", True),
}


@pytest.mark.parametrize(
    ("name", "stored", "rows"),
    [
        ("MatMul", np.float32, 1),
        ("MatMul", ml_dtypes.bfloat16, 5),
        ("bias", np.float32, 40),
        ("Gemm", np.float32, 5),
        ("Transpose", ml_dtypes.bfloat16, 40),
    ],
)
def test_the_gradient_reads_the_same_packed_copy(name, stored, rows, tmp_path):
    product, is_transposed = PRODUCTS[name]
    w = (RNG.standard_normal((K, N), np.float32) / 32).astype(stored).astype(np.float32)
    bias = np.zeros(N, np.float32)
    model = parse(
        f"g (float[n, {K}] x) => (float[n, {N}] y) {{ {product} y = Sin(p) }}",
        constants={"w": w.T.copy() if is_transposed else w, "bias": bias},
    )
    (path := tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    x = RNG.standard_normal((rows, K), np.float32)
    once = w.size * np.dtype(stored).itemsize
    got = plait.load(path, max_memory=int(1.7 * once)).gradients({"x": x})
    expected = np.cos(x.astype(np.float64) @ w) @ w.T
    assert_close(got["x_grad"], expected.astype(np.float32), 1e-4)


def test_a_large_table_is_read_a_slab_at_a_time(tmp_path):
    table = RNG.random((9001, 1000), np.float32)
    model = parse(
        """g (int64[n] ids, float[n, 1000] x) => (float[n, 1000] y) {
            rows = Gather(table, ids) y = Mul(rows, x)
        }""",
        constants={"table": table},
    )
    (path := tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    ids = np.array([9000, 0, 2097, 2098, -1, 2098, *RNG.integers(0, 9001, 50)])
    got = plait.load(path).gradients({"ids": ids, "x": np.zeros((len(ids), 1000), np.float32)})
    assert_close(got["x_grad"], table[ids], 0)
