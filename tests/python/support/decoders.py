"""One layer of a decoder in each of the ways that exporters keep its cache."""

from dataclasses import dataclass

import numpy as np
import plait
from onnx import TensorProto

from support.graphs import parse

HEADS, SIZE = 4, 16
SPELT_OUT = """
    keys = Unsqueeze(K, two) shape = Shape(keys) longer = Max(shape, twice)
    repeated_keys = Expand(keys, longer) all_keys = Reshape(repeated_keys, merged)
    values = Unsqueeze(V, two) repeated_values = Expand(values, longer)
    all_values = Reshape(repeated_values, merged)
    turned = Transpose<perm=[0, 1, 3, 2]>(all_keys) products = MatMul(q, turned)
    sizes = Shape<start=2>(products) fitted = Reshape(mask, sizes)
    scores = Add(products, fitted) weights = Softmax(scores) y = MatMul(weights, all_values)"""
APPEND = "K = Concat<axis=2>(past_k, k) V = Concat<axis=-2>(past_v, v)"
GROUP_QUERY = """y, K, V = com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2 {}>(
    flat_q, flat_k, flat_v, past_k, past_v, last, total)"""
MULTI_HEAD = """y, K, V = com.microsoft.MultiHeadAttention<num_heads=4, unidirectional=1>(
    flat_q, flat_k, flat_v, "", "", "", past_k, past_v {})"""


def _branch(body, suffix):
    """`body` as a branch of an If, with names of its own."""
    for name in ("y", "K", "V"):
        body = body.replace(f"{name} =", f"{name}{suffix} =").replace(
            f"({name},", f"({name}{suffix},"
        )
    return f"{suffix} () => (y{suffix}, K{suffix}, V{suffix}) {{ {body} }}"


MERGED = f"""y, K, V = If(has_past) <
    then_branch = {_branch(APPEND + SPELT_OUT, "_later")},
    else_branch = {_branch("K = Sum(k) V = Max(v, v)" + SPELT_OUT, "_first")}>"""


@dataclass(frozen=True)
class Form:
    """`is_shared`: one buffer is both past and present. `like`: the form that is its oracle."""

    body: str
    key_heads: int = 2
    is_shared: bool = False
    like: str | None = None

    def inputs(self, step):
        """The inputs that its body names, from all that a step could give."""
        words = self.body.translate(str.maketrans("(),", "   ")).split()
        return {name: value for name, value in step.items() if name in words}

    def model(self, dtype=np.float32):
        real = TensorProto.DataType.Name(
            TensorProto.FLOAT if dtype == np.float32 else TensorProto.FLOAT16
        ).lower()
        keys, past = self.key_heads, f"{real}[b, {self.key_heads}, p, {SIZE}]"
        types = {
            "q": f"{real}[b, {HEADS}, s, {SIZE}]",
            "k": f"{real}[b, {keys}, s, {SIZE}]",
            "v": f"{real}[b, {keys}, s, {SIZE}]",
            "flat_q": f"{real}[b, s, {HEADS * SIZE}]",
            "flat_k": f"{real}[b, s, {keys * SIZE}]",
            "flat_v": f"{real}[b, s, {keys * SIZE}]",
            "mask": f"{real}[s, t]",
            "starts": "int64[b]",
            "counts": "int64[b]",
            "last": "int32[b]",
            "total": "int32",
            "filled": "int32[1]",
            "has_past": "bool",
            "past_k": past,
            "past_v": past,
        }
        inputs = ", ".join(f"{type_} {name}" for name, type_ in self.inputs(types).items())
        constants = {"two": [2], "twice": [1, 1, 2, 0, 1], "merged": [0, HEADS, -1, SIZE]}
        graph = f"g ({inputs}) => (y, K, V) {{ {self.body} }}"
        return parse(graph, opset=24, constants=self.inputs(constants))


FORMS = {
    "Concat": Form(APPEND + SPELT_OUT),
    "If": Form(MERGED),
    "Attention": Form('y, K, V = Attention<is_causal=1>(q, k, v, "", past_k, past_v)'),
    "TensorScatter": Form(
        """K = TensorScatter(past_k, k, starts) V = TensorScatter(past_v, v, starts)
        y = Attention<is_causal=1>(q, K, V, "", "", "", counts)""",
        is_shared=True,
        like="Attention",
    ),
    "GroupQuery": Form(GROUP_QUERY.format("")),
    "GroupQuery, shared": Form(GROUP_QUERY.format(""), is_shared=True, like="GroupQuery"),
    "GroupQuery, window": Form(GROUP_QUERY.format(", local_window_size=3")),
    "MultiHead": Form(MULTI_HEAD.format(""), key_heads=HEADS),
    "MultiHead, shared": Form(
        MULTI_HEAD.format(", filled"), key_heads=HEADS, is_shared=True, like="MultiHead"
    ),
}


def draw_step(rng, key_heads, filled, length, batch=1, dtype=np.float32):
    """All that any form may want for `length` more positions, but for the cache."""
    step, total = {}, filled + length
    for name, heads in (("q", HEADS), ("k", key_heads), ("v", key_heads)):
        x = (rng.standard_normal((batch, length, heads, SIZE)) / 2).astype(dtype)
        step[name], step[f"flat_{name}"] = x.swapaxes(1, 2).copy(), x.reshape(batch, length, -1)
    is_seen = np.arange(total) <= np.arange(filled, total)[:, None]
    return step | {
        "mask": np.where(is_seen, 0, -np.inf).astype(dtype),
        "starts": np.full(batch, filled),
        "counts": np.full(batch, total),
        "last": np.full(batch, total - 1, np.int32),
        "total": np.array(total, np.int32),
        "filled": np.array([filled], np.int32),
        "has_past": np.array(filled > 0),
    }


def session_of(model, precision="float32", threads=1, plain=False, **limits):
    options = plait.SessionOptions(threads, precision=precision)
    if plain:
        options.graph_optimization_level = plait.GraphOptimizationLevel.ORT_DISABLE_ALL
    return plait.InferenceSession(plait.load(model, **limits), options)
