"""Each attribute in an operator's schemas, of every version, is read or refused by that operator.

An operator's code is what its descriptor leads to, through functions, tables and macros, but for
the gradient. The attribute's name must stand there, in a place that does not write an attribute.
"""

import re
import runpy
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

HIT_RATES = "a hint at the order in which to lay out branches"

# Attributes that no operator's code names, by operator (or None for any) and attribute.
EXEMPT = {
    (None, "consumed_inputs"): "a hint of opset 1 that an input may be overwritten",
    (None, "nodes_hitrates"): HIT_RATES,
    (None, "nodes_hitrates_as_tensor"): HIT_RATES,
    (None, "output_sequence"): "the node's outputs already say whether the sequence is wanted",
    ("BatchNormalization", "is_test"): "the count of outputs tells training from inference",
    ("Dropout", "is_test"): "before opset 12 it is run for inference, as in ONNX Runtime",
    ("Dropout", "ratio"): "as an attribute it is from before opset 12, when nothing is dropped",
    ("Gemm", "broadcast"): "it only permits what is always permitted",
    ("GroupNormalization", "stash_type"): "the statistics have at least float32's precision",
    ("LinearClassifier", "multi_class"): "how it was fitted; post_transform says how it predicts",
    ("LinearAttention", "chunk_size"): "a hint that does not change results, by its schema",
    ("GatedDeltaNet", "chunk_size"): "a hint that does not change results, by its schema",
    ("TopK", "sorted"): "without it any order will do, and a sorted one is given",
    ("Gradient", "y"): "the pass that replaces the node reads it",
    ("Attention", "rotary_embedding_dim"): "it goes with do_rotary, which is refused",
    ("EmbedLayerNormalization", "mask_index_type"): "it only guides ONNX Runtime's inference",
    ("MatMulBnb4", "training_mode"): "it only tells ONNX Runtime to keep less in memory",
    ("MatMulNBits", "accuracy_level"): "the pass that replaces the node reads it",
    **{
        ("Constant", name): "its one attribute is read by kind, not by name"
        for kind in ("", "_float", "_floats", "_int", "_ints", "_string", "_strings")
        for name in (f"value{kind}", "sparse_value")
    },
}

TOKEN = re.compile(r"""/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|->|\S""", re.DOTALL)
DIRECTIVE = re.compile(r"^#(?:.*\\\n)*.*", re.MULTILINE)
# What these lead to serves every node that is emitted, and is no operator's own code.
FRAMEWORK = {"pl_emit_node", "pl_settle_ranks"}
WRITER = re.compile(r"pl_(int|float|string|tensor|graph)s?_attr")
# With these an operator hands its attributes to those that it names, or to its standard namesake.
FORWARDERS = {"pl_attrs_of", "pl_emit_without"}


def tokens_of(text):
    return [token for token in TOKEN.findall(text) if not token.startswith("/*")]


def split(tokens, is_end):
    """Cuts after each token that is outside all brackets, and at which a piece `is_end`."""
    piece, depth = [], 0
    for token in tokens:
        piece.append(token)
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if depth == 0 and is_end(piece):
            yield piece
            piece = []


def is_function(tokens):
    return "{" in tokens and tokens[tokens.index("{") - 1] == ")"


def definitions_in(text):
    """The name and tokens of each macro, function and initialised variable."""
    for directive in DIRECTIVE.findall(text):
        if directive.startswith("#define"):
            tokens = tokens_of(directive)
            yield tokens[2], tokens
    code = tokens_of(DIRECTIVE.sub("", text))
    for tokens in split(code, lambda piece: piece[-1] == ";" or is_function(piece)):
        end = next((i for i, token in enumerate(tokens) if token in ("(", "[", "=")), None)
        if end and (is_function(tokens) or "=" in tokens):
            yield tokens[end - 1], tokens


class Sources:
    """The C files of the operators, from a dictionary of their texts by path."""

    def __init__(self, texts):
        self.definitions = defaultdict(list)  # By name, or by path and name if private to a file.
        families = []
        for path, text in texts.items():
            for name, tokens in definitions_in(text):
                is_private = path.endswith(".c") and tokens[0] in ("static", "#")
                self.definitions[(path, name) if is_private else name].append((path, tokens))
                if tokens[:2] == ["const", "pl_op"] and tokens[3] == "[":
                    families.append((path, tokens[tokens.index("{") + 1 : -2]))
        self.descriptors = {
            (self.domain_of(path, entry), name[1:-1]): (path, entry)
            for path, tokens in families
            for entry in split(tokens, lambda piece: piece[-1] == ",")
            if (name := next((token for token in entry if token.startswith('"')), None))
        }

    def key_of(self, path, name):
        return (path, name) if (path, name) in self.definitions else name

    def domain_of(self, path, tokens):
        """A descriptor names its domain by a macro, or has another macro do so."""
        for token in filter(str.isupper, tokens):
            for inner_path, body in self.definitions.get(self.key_of(path, token), []):
                if token.endswith("_DOMAIN"):
                    return body[3][1:-1]
                if body[0] == "#" and (domain := self.domain_of(inner_path, body[3:])):
                    return domain
        return ""

    def reach(self, operator):
        """The identifiers and the strings in an operator's code."""
        identifiers, strings, pending = set(FRAMEWORK), set(), [self.descriptors[operator]]
        while pending:
            path, tokens = pending.pop()
            for earlier, last, token in zip(["", "", *tokens], ["", *tokens], tokens, strict=False):
                if token.startswith('"') and not WRITER.fullmatch(earlier):
                    strings.add(token[1:-1])
                key = self.key_of(path, token)
                if key not in identifiers and earlier != "vjp" and last not in (".", "->"):
                    identifiers.add(key)
                    pending += self.definitions.get(key, [])
        return identifiers, strings

    def names_read_by(self, operator):
        identifiers, strings = self.reach(operator)
        if identifiers & FORWARDERS:
            for name in [*strings, operator[1].removeprefix("QLinear")]:
                if ("", name) in self.descriptors:
                    strings |= self.reach(("", name))[1]
        return strings

    def unread(self, operator, attributes):
        """The ML operators find a list of any type by the start of its name."""
        names = self.names_read_by(operator)
        prefixes = tuple(name for name in names if name.endswith("_"))
        return {
            name
            for name in attributes
            if name.removesuffix("_as_tensor") not in names and not name.startswith(prefixes)
        }


@pytest.fixture(scope="module")
def texts():
    return {str(path): path.read_text() for path in (ROOT / "src/ops").rglob("*.[ch]")}


@pytest.fixture(scope="module")
def attributes():
    found = defaultdict(set)
    for schema in runpy.run_path(str(ROOT / "scripts/generate_schemas.py"))["all_schemas"]():
        found[schema.domain, schema.name] |= {each.name for each in schema.attributes}
    return found


def unread_in(texts, attributes):
    sources = Sources(texts)
    return {
        (operator[1], name)
        for operator in attributes.keys() & sources.descriptors.keys()
        for name in sources.unread(operator, attributes[operator])
    }


@pytest.fixture(scope="module")
def unread(texts, attributes):
    return unread_in(texts, attributes)


def test_every_attribute_is_read_or_refused(unread):
    ignored = sorted(each for each in unread if not {each, (None, each[1])} & EXEMPT.keys())
    assert not ignored, f"neither read nor refused: {ignored}"


def test_every_exemption_is_needed(unread):
    assert EXEMPT.keys() - unread - {(None, name) for _, name in unread} == set()


def test_every_registered_operator_is_found(texts):
    page, listed = (ROOT / "docs/operators.md").read_text(), set()
    for domain, table in re.findall(r"^## (\S+), through.*\n((?:\n|\|.*)+)", page, re.MULTILINE):
        names = re.findall(r"^\| (\w+) \| \d", table, re.MULTILINE)
        listed |= {("" if domain == "ai.onnx" else domain, name) for name in names}
    assert len(listed) > 250
    assert listed - Sources(texts).descriptors.keys() == set()


@pytest.mark.parametrize(
    ("file", "operator", "name"),
    [
        ("contrib/rotary.c", "RotaryEmbedding", "scale"),
        ("contrib/quantized.c", "QLinearConcat", "axis"),
        ("contrib/experimental.c", "Affine", "beta"),
    ],
)
def test_an_attribute_is_missed_though_other_operators_read_its_name(
    texts, attributes, file, operator, name
):
    path = str(ROOT / "src/ops" / file)
    forgetful = texts | {path: texts[path].replace(f'"{name}"', '"other"')}
    own = {key: names for key, names in attributes.items() if key[1] == operator}
    assert unread_in(forgetful, own) - unread_in(texts, own) == {(operator, name)}
