"""Models that demand given conditions of their input sizes, and nothing else."""

import ast

import plait

from support import parse

OPERATORS = {ast.Add: "Add", ast.Sub: "Sub", ast.Mult: "Mul", ast.FloorDiv: "Div", ast.Mod: "Mod"}


class _Writer:
    def __init__(self):
        self.lines, self.symbols = [], set()

    def emit(self, text, label=""):
        name = f"v{len(self.lines)}"
        self.lines.append(f"{label} {name} = {text}")
        return name

    def size(self, node):
        if isinstance(node, ast.Constant):
            return self.emit(f"Constant<value = int64[1] {{{node.value}}}>()")
        if isinstance(node, ast.Name):
            self.symbols.add(node.id)
            return self.emit(f"Shape(x_{node.id})")
        if isinstance(node, ast.Call):
            return self.emit(f"{node.func.id.title()}({', '.join(map(self.size, node.args))})")
        left, right = self.size(node.left), self.size(node.right)
        return self.emit(f"{OPERATORS[type(node.op)]}({left}, {right})")

    def demand(self, condition, label):
        test = ast.parse(condition, mode="eval").body
        left, right = self.size(test.left), self.size(test.comparators[0])
        if isinstance(test.ops[0], ast.Eq):
            left, right = (self.emit(f"ConstantOfShape({size})") for size in (left, right))
            return self.emit(f"MatMul({left}, {right})", label)
        if isinstance(test.ops[0], ast.LtE):
            left, right = right, left
        return self.emit(f"ConstantOfShape({self.emit(f'Sub({left}, {right})')})", label)


def demanding(*conditions):
    """The model whose node `c0` needs the first condition, and so on.

    Each compares two sizes by ==, <= or >=. No dividend, and no side of an equation, is negative.
    """
    writer = _Writer()
    outputs = [writer.demand(each, f"[c{i}]") for i, each in enumerate(conditions)]
    inputs = ", ".join(f"float[{name}] x_{name}" for name in sorted(writer.symbols))
    body = "\n".join(writer.lines)
    return parse(f"g ({inputs}) => ({', '.join(outputs)}) {{ {body} }}", 21)


def check_demands(conditions, dims=None, **contract):
    return plait.load(demanding(*conditions)).check(dims, **contract)
