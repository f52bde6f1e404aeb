"""Models written as nested formulas, for the tests of patterns."""

import re

import numpy as np

from support.graphs import parse

SIZES = {"B": 2, "S": 29, "T": 70}
TOKEN = re.compile(r"\[[^]]*\]|-?(?:inf|[\d.]+(?:e-?\d+)?)|\w+(?:<[^>]*>)?|[(),]")


def build(formulas, inputs, weights=None, opset=21, **sizes):
    """A model from lines `name = Op<attrs>(Op(x, 0.5), [0, 1])`, in which a number is a float and
    a list is of integers. Its outputs are the names that start with y."""
    rng, nodes = np.random.default_rng(0), []
    constants = {
        name: rng.standard_normal(shape).astype(np.float32)
        for name, shape in (weights or {}).items()
    }

    def emit(tokens, name=None):
        head = tokens.pop(0)
        if head[0] in "[-.0123456789":
            value = (
                np.array(head[1:-1].split(","), np.int64) if head[0] == "[" else np.float32(head)
            )
            constants[name := f"c{len(constants)}"] = value
            return name
        if not head[0].isupper():
            return head
        operands = []
        while tokens.pop(0) != ")":
            operands.append(emit(tokens))
        name = name or f"t{len(nodes)}"
        nodes.append(f"{name} = {head}({', '.join(operands)})")
        return name

    lines = [line.strip().split(" = ", 1) for line in re.split(r"[;\n]", formulas) if line.strip()]
    names = [emit(TOKEN.findall(formula), name) for name, formula in lines]
    feeds, declared = {}, []
    for name, shape in inputs.items():
        values = rng.standard_normal([(SIZES | sizes).get(size, size) for size in shape])
        feeds[name] = values > -0.5 if name == "keep" else values.astype(np.float32)
        kind = "bool" if name == "keep" else "float"
        declared.append(f"{kind}[{', '.join(map(str, shape))}] {name}")
    outputs = ", ".join(name for name in names if name.startswith("y"))
    text = f"g ({', '.join(declared)}) => ({outputs}) {{ {' '.join(nodes)} }}"
    return parse(text, opset, constants), feeds
