"""Writes src/ops/core/schema_table.inc from the operator schemas of onnx and onnxruntime.

Run it after either package's pinned version changes. With --check it only compares.
"""

import argparse
import re
import sys
import textwrap
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import onnx
from onnxruntime.capi import _pybind_state as runtime

TABLE = Path(__file__).resolve().parent.parent / "src/ops/core/schema_table.inc"

# ONNX Runtime's own operators that its optimisers and quantisers leave in saved models.
CONTRIB = {
    "": """Affine Crop DynamicSlice ImageScaler LayerNormalization MeanVarianceNormalization
        ParametricSoftplus Scale ScaledTanh SimplifiedLayerNormalization ThresholdedRelu""",
    "com.microsoft": """Attention BiasAdd BiasGelu BiasSoftmax BiasSplitGelu CDist
        CausalConvWithState DecoderMaskedMultiHeadAttention DequantizeLinear DynamicQuantizeLSTM
        DynamicQuantizeMatMul EmbedLayerNormalization FastGelu FusedConv FusedGemm FusedMatMul
        GatedAdd GatedDeltaNet GatedRMSNorm GatherBlockQuantized Gelu GemmFastGelu GridSample
        GroupNorm GroupQueryAttention LinearAttention LinearAttentionGate MRotaryEmbedding
        MatMulBnb4 MatMulIntegerToFloat MatMulNBits MoE MultiHeadAttention MurmurHash3 NhwcConv
        NhwcMaxPool QAttention QEmbedLayerNormalization QGemm QLinearAdd QLinearAveragePool
        QLinearConcat QLinearConv QLinearGlobalAveragePool QLinearLeakyRelu QLinearMul
        QLinearSigmoid QLinearSoftmax QLinearWhere QMoE QuantizeLinear QuickGelu RotaryEmbedding
        SkipGroupNorm SkipLayerNormalization SkipSimplifiedLayerNormalization SparseAttention
        Tokenizer TransposeMatMul Trilu""",
}
OPTIONS = {"Single": "REQUIRED", "Optional": "OPTIONAL", "Variadic": "VARIADIC"}
# The containers that a type can lie in, in the order of the C struct `type_set`.
CONTAINERS = ("tensor", "seq(tensor", "optional(tensor", "optional(seq(tensor", "map", "seq(map")
ALL_TENSORS = [f"tensor({name.lower()})" for name in onnx.TensorProto.DataType.keys()[1:]]


class Parameter(NamedTuple):
    name: str
    types: Sequence[str]
    variable: str = ""  # Parameters with the same variable have the same type.
    option: str = "Single"


class Attribute(NamedTuple):
    name: str
    kind: str
    required: bool = False
    default: str = ""  # As text, for an integer or a string.


class Schema(NamedTuple):
    domain: str
    name: str
    since: int
    standing: str
    inputs: list[Parameter]
    outputs: list[Parameter]
    attributes: list[Attribute]
    min_inputs: int
    min_outputs: int


def default_of(attribute: Any) -> str:
    """Only onnx's own schemas say, and only theirs are written for other opsets."""
    value = getattr(attribute, "default_value", None)
    if value is None or value.type not in (value.INT, value.STRING):
        return ""
    return str(value.i) if value.type == value.INT else str(value.s.decode())


def convert(schema: Any, standing: str) -> Schema:
    """The two packages' classes differ only in how they spell two fields."""
    variables = {c.type_param_str: c.allowed_type_strs for c in schema.type_constraints}

    def parameter(formal: Any) -> Parameter:
        if hasattr(formal, "type_str"):
            type_name, alike = formal.type_str, formal.is_homogeneous
        else:
            type_name, alike = formal.typeStr, formal.isHomogeneous
        variable = type_name if alike and type_name in variables else ""
        types = variables.get(type_name, [type_name])
        return Parameter(formal.name, types, variable, formal.option.name)

    attributes = [
        Attribute(name, attribute.type.name, attribute.required, default_of(attribute))
        for name, attribute in sorted(schema.attributes.items())
    ]
    return Schema(
        schema.domain,
        schema.name,
        schema.since_version,
        "DEPRECATED" if schema.deprecated else standing,
        [parameter(formal) for formal in schema.inputs],
        [parameter(formal) for formal in schema.outputs],
        attributes,
        schema.min_input,
        schema.min_output,
    )


def dialect_schemas() -> Iterator[Schema]:
    data, result = Parameter("data", ALL_TENSORS, "T"), Parameter("result", ALL_TENSORS, "T")
    numbers = [name for name in ALL_TENSORS if not re.search("string|bool|complex", name)]
    inputs, dialect = [data, Parameter("target", numbers)], Attribute("dialect", "STRING", True)
    attributes = [dialect, Attribute("reverse", "INT")]
    yield Schema("ai.plait", "Reshape", 1, "EXTENSION", inputs, [result], attributes, 2, 1)
    axis = Attribute("axis", "INT")
    yield Schema("ai.plait", "Flatten", 1, "EXTENSION", [data], [result], [axis], 1, 1)


def all_schemas() -> list[Schema]:
    schemas = [convert(schema, "STANDARD") for schema in onnx.defs.get_all_schemas_with_history()]
    schemas += [
        convert(schema, "EXTENSION")
        for schema in runtime.get_all_operator_schema()
        if schema.name in CONTRIB.get(schema.domain, "").split() and schema.since_version == 1
    ]
    return sorted([*schemas, *dialect_schemas()], key=lambda schema: schema[:3])


Item = TypeVar("Item", bound=Hashable)


class Pool(Generic[Item]):
    """An array in which equal runs of items are stored once."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self.starts: dict[tuple[Item, ...], int] = {}

    def add(self, *run: Item) -> int:
        if run not in self.starts:
            self.starts[run] = len(self.items)
            self.items += run
        return self.starts[run]


def row(*fields: object) -> str:
    return "{" + ",".join(map(str, fields)) + "}"


def type_set(types: Sequence[str]) -> str:
    masks = dict.fromkeys(CONTAINERS, 0)
    for name in types:
        container, _, element = name.rstrip(")").rpartition("(")
        masks[container] |= 1 << onnx.TensorProto.DataType.Value(element.split()[-1].upper())
    return row(*(hex(mask) if mask else 0 for mask in masks.values()))


class Tables:
    """The arrays of schema.c. They refer to each other by index, and so need no relocation."""

    def __init__(self) -> None:
        self.text: Pool[str] = Pool()
        self.type_sets: Pool[str] = Pool()
        self.parameters: Pool[str] = Pool()
        self.attributes: Pool[str] = Pool()

    def name(self, name: str) -> int:
        return self.text.add(*name, "\0")

    def parameter(self, parameter: Parameter, variables: list[str]) -> str:
        types = self.type_sets.add(type_set(parameter.types))
        variable = variables.index(parameter.variable)
        return row(self.name(parameter.name), types, variable, OPTIONS[parameter.option])

    def attribute(self, attribute: Attribute) -> str:
        kind = onnx.AttributeProto.AttributeType.Value(attribute.kind.removeprefix("SPARSE_"))
        default = self.name(attribute.default)
        return row(self.name(attribute.name), kind, int(attribute.required), default)

    def schema(self, schema: Schema) -> str:
        variables = list(dict.fromkeys(["", *(p.variable for p in schema.inputs + schema.outputs)]))
        lists = [
            row(self.parameters.add(*(self.parameter(p, variables) for p in run)), len(run), least)
            for run, least in [
                (schema.inputs, schema.min_inputs),
                (schema.outputs, schema.min_outputs),
            ]
        ]
        attributes = self.attributes.add(*map(self.attribute, schema.attributes))
        head = self.name(schema.domain), self.name(schema.name), schema.since, schema.standing
        return row(*head, *lists, attributes, len(schema.attributes))


def array(declaration: str, rows: Sequence[str]) -> str:
    lines = textwrap.wrap(", ".join(rows), 96)
    return "\n    ".join([f"static const {declaration}[] = {{", *lines]) + "\n};\n"


def render() -> str:
    tables = Tables()
    schemas = all_schemas()
    rows = "".join(f"    {tables.schema(s)}, /* {s.name} */\n" for s in schemas)
    newest = {s.domain: s.since for s in sorted(schemas, key=lambda schema: schema.since)}
    domains = [row(tables.name(name), version) for name, version in sorted(newest.items())]
    words = "".join(tables.text.items).split("\0")
    lines = textwrap.wrap(" ".join(word + r"\0" for word in words[:-1]), 94)
    names = "".join(f'\n    "{line.replace(" ", "")}"' for line in lines)
    names = re.sub(r"\\0(?=\d)", r"\\000", names)  # A digit would lengthen the escape.
    return "\n".join(
        [
            "/* Written by scripts/generate_schemas.py; do not edit. */\n",
            f"static const char names[] ={names};\n",
            array("known_domain domains", domains),
            array("type_set type_sets", tables.type_sets.items),
            array("parameter parameters", tables.parameters.items),
            array("attribute attributes", tables.attributes.items),
            f"static const pl_schema schemas[] = {{\n{rows}}};\n",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the table is out of date")
    if not parser.parse_args().check:
        TABLE.write_text(render())
    elif TABLE.read_text() != render():
        sys.exit(f"{TABLE} is out of date: run {sys.argv[0]}")


if __name__ == "__main__":
    main()
