"""Small models, from text or from one node."""

import numpy as np
import onnx
import onnx.parser
from onnx import helper, numpy_helper

IR_VERSION = 10
OTHER_DOMAINS = {"ai.onnx.ml": 3, "com.microsoft": 1, "ai.plait": 1}


def parse(graph, opset=21, constants=None):
    """A model from the text of its graph, with `constants` (arrays by name) as initializers."""
    imports = [f'"" : {opset}']
    imports += [f'"{name}" : {version}' for name, version in OTHER_DOMAINS.items() if name in graph]
    header = f"<ir_version: {IR_VERSION}, opset_import: [{', '.join(imports)}]>"
    return with_constants(onnx.parser.parse_model(header + graph), constants or {})


def with_constants(model, constants):
    """Adds initializers to `model`, and returns it."""
    for name, array in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    return model


def single_node(
    op, inputs, *, outputs=1, opset=21, domain="", constant=(), symbolic=False, **attrs
):
    """A model of one node, and its feeds.

    `inputs` are arrays, or None where absent, and are called x0, x1, ... Those whose positions are
    in `constant` become initializers. With `symbolic` every other size has a name of its own.
    """
    arrays = {f"x{i}": np.asarray(x) for i, x in enumerate(inputs) if x is not None}
    constants = {name: x for name, x in arrays.items() if int(name[1:]) in constant}
    feeds = {name: x for name, x in arrays.items() if name not in constants}
    declared = [
        helper.make_tensor_value_info(
            name,
            helper.np_dtype_to_tensor_dtype(x.dtype),
            [f"{name}_{axis}" for axis in range(x.ndim)] if symbolic else x.shape,
        )
        for name, x in feeds.items()
    ]
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    results = [f"y{i}" for i in range(outputs)]
    node = helper.make_node(op, names, results, domain=domain, **attrs)
    graph = helper.make_graph([node], op, declared, [onnx.ValueInfoProto(name=y) for y in results])
    imports = [helper.make_opsetid("", opset)]
    if domain:
        imports.append(helper.make_opsetid(domain, OTHER_DOMAINS.get(domain, 1)))
    model = helper.make_model(graph, opset_imports=imports, ir_version=IR_VERSION)
    return with_constants(model, constants), feeds
