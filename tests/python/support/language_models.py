"""Small language models in the forms that exporters write, and greedy search with ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper

from support.graphs import parse, with_constants

VOCABULARY, WIDTH, POSITIONS, WINDOW = 23, 8, 40, 5
CACHES = [f"{layer}.{part}" for layer in (0, 1) for part in ("key", "value")]


def weights():
    random = np.random.default_rng(0)
    shapes = {"words": (VOCABULARY, WIDTH), "places": (POSITIONS, WIDTH)}
    shapes |= {"head": (WIDTH, VOCABULARY)}
    shapes |= {f"w{part}{layer}": (WIDTH, WIDTH) for part in "qkv" for layer in (0, 1)}
    numbers = {name: random.standard_normal(shape, "f") for name, shape in shapes.items()}
    lists = {"axis1": [1], "axis2": [2], "last": [-1], "axes13": [1, 3], "axes12": [1, 2]}
    lists |= {"kept": [1 - WINDOW], "end": [2**62], "zero": 0, "one": 1, "two": 2, "span": WINDOW}
    return numbers | {"nought": np.float32(0), "never": np.float32(-1e9)} | lists


def _update(cache, layer, part):
    """The lines that make `all_NAME`, every position's keys or values, and the present."""
    name, index = f"{part[0]}{layer}", CACHES.index(f"{layer}.{part}")
    past, present = f'"past_key_values.{layer}.{part}"', f'"present.{layer}.{part}"'
    joined = f"Concat <axis = 2> ({past}, {name})"
    return {
        "none": f"all_{name} = Identity ({name})",
        "first": f"{present} = Identity ({name})\n all_{name} = Identity ({name})",
        "concat": f"{present} = {joined}\n all_{name} = Identity ({present})",
        "window": f"all_{name} = {joined}\n {present} = Slice (all_{name}, kept, end, axis2)",
        "scatter": f"{present} = TensorScatter ({past}, {name}, write_indices)\n"
        f"all_{name} = Identity ({present})",
        "stacked": f"i{name} = Constant <value_int = {index}> ()\n"
        f"{past} = Gather (past, i{name})\n all_{name} = {joined}\n"
        f"s{name} = Unsqueeze (all_{name}, zero)",
    }[cache]


def _visibility(cache, mask, causal, windowed):
    """The lines that make `bias`."""
    text = """
        lengths = Shape (all_k0)  total = Gather (lengths, two)  keys = Range (zero, total, one)
        sizes = Shape (input_ids)  count = Gather (sizes, one)  before = Sub (total, count)
        rows = Range (before, total, one)
    """
    queries = "position_ids, axes13" if cache == "scatter" else "rows, last"
    text += f"queries = Unsqueeze ({queries})\n"
    text += "seen = LessOrEqual (keys, queries)\n" if causal else "seen = Less (keys, total)\n"
    seen = "seen"
    if windowed:
        text += "oldest = Sub (queries, span)  near = Greater (keys, oldest)\n"
        text, seen = text + "close = And (seen, near)\n", "close"
    if mask == "flat":
        text += "truth = Cast <to = 9> (attention_mask)  wide = Unsqueeze (truth, axes12)\n"
        text, seen = text + f"shown = And ({seen}, wide)\n", "shown"
    added = "bias = Identity (attention_mask)\n"
    return added if mask == "square" else text + f"bias = Where ({seen}, nought, never)\n"


def decoder(cache="concat", mask="flat", *, length="seq", room="past", causal=True, windowed=False):
    """Two layers of attention. But for `causal` and `windowed`, all forms compute one function.

    The cache is "concat", "window", "scatter" or "stacked"; or "none"; or "first", for presents
    with no past. The mask is "flat", "square" or None.
    """
    total = {"none": length, "first": length, "scatter": room}.get(cache, "total")
    inputs = [f"int64[batch, {length}] input_ids", f"int64[batch, {length}] position_ids"]
    inputs += [f"int64[batch, {total}] attention_mask"] * (mask == "flat")
    inputs += [f"float[batch, 1, {length}, {total}] attention_mask"] * (mask == "square")
    inputs += ["int64[batch] write_indices"] * (cache == "scatter")
    outputs = ["float[?, ?, ?] logits"]
    if cache in ("concat", "window", "scatter"):
        inputs += [f'float[batch, 1, {room}, {WIDTH}] "past_key_values.{name}"' for name in CACHES]
    if cache in ("concat", "window", "scatter", "first"):
        outputs += [f'float[?, ?, ?, ?] "present.{name}"' for name in CACHES]
    text = "e = Gather (words, input_ids)  p = Gather (places, position_ids)  x0 = Add (e, p)\n"
    for layer in (0, 1):
        for part in "qkv":
            text += f"flat_{part}{layer} = MatMul (x{layer}, w{part}{layer})\n"
            text += f"{part}{layer} = Unsqueeze (flat_{part}{layer}, axis1)\n"
        text += _update(cache, layer, "key") + "\n" + _update(cache, layer, "value") + "\n"
        text += _visibility(cache, mask, causal, windowed) if layer == 0 else ""
        text += """
            tN = Transpose <perm = [0, 1, 3, 2]> (all_kN)  rawN = MatMul (qN, tN)
            scoresN = Add (rawN, bias)  weightsN = Softmax (scoresN)
            mixedN = MatMul (weightsN, all_vN)  aN = Squeeze (mixedN, axis1)
            rN = Add (xN, aN)
        """.replace("N", str(layer))
        text += f"x{layer + 1} = Sin (r{layer})\n"
    text += "logits = MatMul (x2, head)\n"
    if cache == "stacked":
        inputs.append(f"float[4, batch, 1, past, {WIDTH}] past")
        outputs.append("float[?, ?, ?, ?, ?] present")
        text += "present = Concat <axis = 0> (sk0, sv0, sk1, sv1)\n"
    graph = f"decoder ({', '.join(inputs)}) => ({', '.join(outputs)}) {{ {text} }}"
    return parse(graph, 24, weights())


def merged(with_past, without_past):
    """Both under one If, with their weights outside it, as Optimum joins them."""

    def branch(model, prefix):
        outer = {each.name for each in [*with_past.graph.input, *with_past.graph.initializer]}
        inner = {name for node in model.graph.node for name in node.output} - outer
        graph = renamed(model, {name: prefix + name for name in inner}).graph
        return helper.make_graph(graph.node, prefix, [], graph.output)

    graph = with_past.graph
    switch = helper.make_tensor_value_info("use_cache_branch", onnx.TensorProto.BOOL, [1])
    branches = {"then_branch": branch(with_past, "a/"), "else_branch": branch(without_past, "b/")}
    node = helper.make_node("If", [switch.name], [each.name for each in graph.output], **branches)
    whole = helper.make_graph([node], "merged", [*graph.input, switch], graph.output)
    model = helper.make_model(whole, opset_imports=with_past.opset_import, ir_version=10)
    model.graph.initializer.extend(graph.initializer)
    return model


def renamed(model, names):
    """A copy in which some values of the main graph have other names."""
    copy = onnx.ModelProto.FromString(model.SerializeToString())
    for value in [*copy.graph.input, *copy.graph.output, *copy.graph.value_info]:
        value.name = names.get(value.name, value.name)
    for node in copy.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
    return copy


def disguised(model, seed=0):
    """A copy with its inputs and outputs in another order, and no name that tells anything."""
    graph, random = model.graph, np.random.default_rng(seed)
    values = [*graph.input, *graph.output]
    copy = renamed(model, {each.name: f"v_{i}" for i, each in enumerate(values)})
    del copy.graph.value_info[:]
    for values in (copy.graph.input, copy.graph.output):
        shuffled = [values[int(i)] for i in random.permutation(len(values))]
        shuffled = [onnx.ValueInfoProto.FromString(each.SerializeToString()) for each in shuffled]
        del values[:]
        values.extend(shuffled)
        for value in values:
            for axis, dim in enumerate(value.type.tensor_type.shape.dim):
                if dim.dim_param:
                    dim.dim_param = f"{value.name}_dynamic_axes_{axis}"
    return copy


def bigram(table):
    """A model whose logits are the row of `table` for the last token."""
    size = len(table)
    graph = (
        f"g (int64[1, n] ids) => (float[1, n, {size}] logits) {{ logits = Gather (table, ids) }}"
    )
    return with_constants(parse(graph), {"table": np.float32(table)})


def ort_session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return onnxruntime.InferenceSession(source, options)


def ort_logits(session, ids):
    """The logits after each id, from a decoder with the usual names that is run token by token."""
    inputs = {each.name: each.shape for each in session.get_inputs()}
    outputs = [each.name for each in session.get_outputs()]
    pasts = [name for name in inputs if name.startswith("past")]
    if not pasts:
        feeds = {"input_ids": [ids], "position_ids": [range(len(ids))]}
        feeds["attention_mask"] = [[1] * len(ids)]
        return session.run(None, {name: np.array(feeds[name]) for name in inputs})[0][0]
    state, rows = {}, []
    for name in pasts:
        sizes = [size if isinstance(size, int) else 0 for size in inputs[name][1:]]
        state[name] = np.zeros([1, *sizes], "f")
    for position, token in enumerate(ids):
        feeds = {"input_ids": [[token]], "position_ids": [[position]]}
        feeds["attention_mask"] = [[1] * (position + 1)]
        feeds = {name: np.array(value) for name, value in feeds.items() if name in inputs}
        results = dict(zip(outputs, session.run(None, feeds | state), strict=True))
        state = {name: results["present." + name.split(".", 1)[1]] for name in pasts}
        rows.append(results["logits"][0, -1])
    return np.array(rows)


def greedy(logits_of, prompt, count):
    """The likeliest `count` tokens after `prompt`, by a function from ids to their logits."""
    ids = list(prompt)
    for _ in range(count):
        ids.append(int(logits_of(ids)[-1].argmax()))
    return ids[len(prompt) :]
