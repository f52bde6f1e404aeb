"""The page that `check --html` writes, in headless Chromium."""

import html
import json
import re
from pathlib import Path

import onnx
import plait
import pytest
from onnx import helper
from support import parse
from support.command import MODELS, run_command, run_program

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

# No name resolves, so whatever the page does, it does alone.
BROWSER = ["chromium-headless-shell", "--no-sandbox", "--disable-gpu", "--no-proxy-server"]
BROWSER += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
USER = """
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((each) => each.textContent);
const click = (target) => target.dispatchEvent(new MouseEvent("click"));
const saying = (selector, words) => all(selector).find((each) => each.textContent.includes(words));
const find = (words) => {
  const field = Object.assign(document.getElementById("search"), { value: words });
  field.dispatchEvent(new Event("input"));
  field.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
};
const overlaps = () => {
  const boxes = all(".box rect").map((each) => each.getBBox());
  return boxes.some((a, i) => boxes.slice(i + 1).some((b) =>
    a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height));
};
const seen = {};
"""


def browse(page, actions):
    """What a user who does `actions` on the page notes in `seen`."""
    script = f"""<script>{{ {USER} try {{ {actions} }} catch (error) {{ seen.error = error.stack; }}
        document.body.replaceChildren(JSON.stringify(seen)); }}</script>"""
    path = Path("page.html").resolve()
    path.write_text(page + script, "utf-8")
    shown = run_program(
        *BROWSER, "--user-data-dir=profile", "--dump-dom", path.as_uri(), timeout=120
    )
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", shown.stdout, re.DOTALL)[1]))
    assert "error" not in seen
    return seen


def test_modules_sizes_and_search():
    path = MODELS / "toys" / "bert.script.onnx"
    run_command("check", path, "--html", "bert.html")
    seen = browse(
        Path("bert.html").read_text("utf-8"),
        """
            click(saying("button", "Collapse")); seen.collapsed = all(".box").length;
            click(all(".module").at(-1)); seen.opened = all(".box").length;
            find("softmax"); seen.chosen = texts(".chosen .title");
        seen.found = texts("#matches h2");
            click(saying("button", "Expand")); seen.titles = texts(".box .title");
            seen.labels = texts(".edge text"); seen.overlaps = overlaps();
            document.getElementById("sizes").click(); seen.withSizes = texts(".box .title");
            seen.report = texts("#report code");
            """,
    )
    operators = [node.op_type for node in onnx.load(path).graph.node]
    assert seen["collapsed"] < seen["opened"] < len(seen["titles"]) < len(seen["withSizes"])
    assert seen["chosen"] == ["Softmax"]
    assert seen["found"] == [f"{operators.count('Softmax')} found"]
    assert seen["titles"].count("MatMul") == operators.count("MatMul")
    assert "Shape" not in seen["titles"] and "Shape" in seen["withSizes"]
    assert "int64[batch, seq]" in seen["labels"] and not seen["overlaps"]
    assert "seq <= 24" in seen["report"]


def test_a_fault_in_a_subgraph_is_red_and_in_view():
    model = parse("""g (float[n,3] x, bool c) => (float[?,?] y) <float[5,1] w = {1, 2, 3, 4, 5}> {
        y = If(c) <then_branch = a () => (float[?,?] p) { r = Relu(x)  p = MatMul(r, w) },
                   else_branch = b () => (float[?,?] q) { q = Gemm(x, w) }> }""")
    seen = browse(
        plait.load(model).check().to_html(),
        """
        seen.inner = texts(".box .title"); seen.labels = texts(".edge text");
        seen.colour = getComputedStyle(all(".chosen rect")[0]).stroke;
        click(all("#trail a")[0]); seen.outer = texts(".box.error .title");
        click(all(".box.error")[0]); click(saying("#details a", "else_branch"));
        seen.other = texts(".box.error .title");
        """,
    )
    assert (seen["outer"], seen["other"]) == (["If"], ["Gemm"])
    assert seen["inner"] == ["x", "Relu", "MatMul", "p"]
    assert seen["labels"].count("float32[n, 3]") == 2
    red, green, blue = map(int, re.findall(r"\d+", seen["colour"]))
    assert red > 2 * max(green, blue)


def test_dynamos_modules_come_from_metadata():
    model = parse("g (float[n] x) => (float[n] y) { a = Neg(x)  b = Abs(a)  y = Exp(b) }")
    for node in model.graph.node[:2]:
        node.metadata_props.add(key="pkg.torch.onnx.name_scopes", value="['', 'body', 'op']")
    actions = 'click(saying("button", "Collapse")); seen.titles = texts(".box .title");'
    assert browse(plait.load(model).check().to_html(), actions)["titles"] == [
        "x",
        "body",
        "Exp",
        "y",
    ]


HOSTILE = [
    "</script><script>document.title = 'taken'</script>",
    "<!--<script>",
    "<img src=x onerror=\"document.title = 'taken'\">",
    "__proto__",
    "/constructor/__proto__/toString",
    "@model@ \\ \" ' &amp; \u2028 \U0001f9f6",
    "long" * 2000,
]


def test_names_stay_text():
    pairs = zip(["x", *HOSTILE], HOSTILE, strict=False)
    nodes = [helper.make_node("Relu", [x], [y], y) for x, y in pairs]
    nodes.append(
        helper.make_node(HOSTILE[2], ["x"], ["z"], HOSTILE[0] + "!", **{HOSTILE[1]: HOSTILE[0]})
    )
    x, y = (helper.make_tensor_value_info(each, 1, [HOSTILE[2]]) for each in ("x", HOSTILE[-1]))
    model = helper.make_model(helper.make_graph(nodes, HOSTILE[0], [x], [y]), ir_version=10)
    seen = browse(
        plait.load(model).check().to_html(),
        """
        click(saying("button", "Expand")); seen.names = [];
        for (const box of all(".box.data")) { click(box); seen.names.push(texts("#details p")[0]); }
        seen.elements = all("img, script").length; seen.title = document.title;
        """,
    )
    assert seen["names"] == [node.name for node in nodes]
    assert seen["title"] == HOSTILE[0]
    assert seen["elements"] == 4  # The page's three scripts, and the user's.


def test_a_large_graph_with_no_modules():
    lines = [f"v{i + 1} = Add(v{i}, v{i - i % 7 if i % 100 else 0})" for i in range(2000)]
    model = parse(f"g (float[n] v0) => (float[n] v2000) {{ {' '.join(lines)} }}")
    page = plait.load(model).check().to_html()
    assert not re.search(r"https?://(?!www.w3.org/2000/svg)|\b(src|href)=", page)
    seen = browse(page, 'seen.boxes = all(".box").length; seen.overlaps = overlaps();')
    assert seen == {"boxes": 2002, "overlaps": False}
