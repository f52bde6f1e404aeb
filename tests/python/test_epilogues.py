"""One epilogue follows every kind of product, whatever its weights are stored as."""

import numpy as np
import pytest
from support import assert_same_as_oracles, parse, run_plait
from support.plans import planned_operators

K, N = 128, 150
DYNAMIC = "q, s, z = DynamicQuantizeLinear(x)"
PRODUCTS = {
    "float32": ("p = MatMul(x, floats)", {"Linear"}),
    "float16": ("w = Cast<to = 1>(halves)  p = MatMul(x, w)", {"Linear"}),
    "compressed": ("w = DequantizeLinear(signed, scales)  p = MatMul(x, w)", {"CompressedLinear"}),
    "4 bits": (
        f"p = com.microsoft.MatMulNBits<K = {K}, N = {N}, block_size = {K}>(x, nibbles, scales)",
        {"NBitsLinear"},
    ),
    "int8": (
        f"{DYNAMIC}  p = com.microsoft.MatMulIntegerToFloat(q, signed, s, scales, z)",
        {"DynamicQuantizeLinear", "Int8Linear"},
    ),
}
EPILOGUES = {
    "residual": "a = Add(p, bias)  b = Add(r, a)  y = Relu(b)",
    "factor and skip": "a = Add(p, half)  b = Tanh(a)  c = Mul(b, bias)  y = Add(c, r)",
    "clamp mask": "a = Mul(p, half)  t = Greater(r, zero)  y = Where(t, a, zero)",
}


def model_and_feeds(nodes, rows):
    rng = np.random.default_rng(0)
    constants = {
        "floats": np.float32(rng.standard_normal((K, N)) / 10),
        "halves": np.float16(rng.standard_normal((K, N)) / 10),
        "signed": rng.integers(-60, 60, (K, N), np.int8),
        "nibbles": rng.integers(0, 256, (N, 1, K // 2), np.uint8),
        "scales": np.float32(rng.uniform(1, 2, N) / 500),
        "bias": np.float32(rng.standard_normal(N)),
        "half": np.float32(0.5),
        "zero": np.float32(0),
    }
    text = f"g (float[2,M,{K}] x, float[2,M,{N}] r) => (float[] y) {{ {nodes} }}"
    feeds = {
        "x": np.float32(rng.standard_normal((2, rows, K))),
        "r": np.float32(rng.standard_normal((2, rows, N))),
    }
    return parse(text, constants=constants), feeds


@pytest.mark.parametrize("rows", [1, 70])
@pytest.mark.parametrize("epilogue", EPILOGUES)
@pytest.mark.parametrize("product", PRODUCTS)
def test_products_take_epilogues(any_isa, product, epilogue, rows):
    nodes, steps = PRODUCTS[product]
    model, feeds = model_and_feeds(f"{nodes}  {EPILOGUES[epilogue]}", rows)
    assert_same_as_oracles(model, feeds)
    assert set(planned_operators(model, feeds)) == steps


@pytest.mark.parametrize("epilogue", EPILOGUES)
def test_an_epilogue_changes_no_bit_of_an_integer_product(any_isa, epilogue):
    model, feeds = model_and_feeds(f"{PRODUCTS['int8'][0]}  {EPILOGUES[epilogue]}", 70)
    np.testing.assert_array_equal(run_plait(model, feeds), run_plait(model, feeds, optimize=False))


@pytest.mark.parametrize("attrs", ["transB = 0", "alpha = 2.0, beta = 0.5", "beta = 0.0"])
def test_a_gemm_by_narrow_weights_is_one_step(attrs):
    nodes = f"w = Cast<to = 1>(halves)  a = Flatten<axis = 2>(x)  y = Gemm<{attrs}>(a, w, bias)"
    model, feeds = model_and_feeds(nodes, 3)
    assert_same_as_oracles(model, feeds)
    assert set(planned_operators(model, feeds)) - {"Flatten", "Reshape"} == {"Linear"}


@pytest.mark.parametrize("ending", ["Identity(b)", "Relu(b)", "Clip(b, low, high)"])
def test_an_unfolded_batch_norm_takes_a_clamp(any_isa, ending):
    rng = np.random.default_rng(1)
    constants = {name: np.float32(rng.uniform(0.5, 2, 19)) for name in ("g", "s", "m", "v")}
    constants |= {"low": np.float32(-1), "high": np.float32(0.5)}
    text = f"""g (float[1,19,H,W] x) => (float[] y) {{
        p = MaxPool<kernel_shape = [2, 2]>(x)  b = BatchNormalization(p, g, s, m, v)
        c = {ending}  y = MaxPool<kernel_shape = [1, 2]>(c) }}"""
    model = parse(text, constants=constants)
    feeds = {"x": np.float32(rng.standard_normal((1, 19, 5, 6)))}
    assert_same_as_oracles(model, feeds)
    assert set(planned_operators(model, feeds)) == {"Transpose", "ImagePool", "MulAdd"}
