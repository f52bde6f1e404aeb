"""CSV tables: every row is accounted for, columns go by name, and text stays text."""

import csv
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import assert_close, parse
from support.command import run_command

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

NAN = float("nan")


def save(graph, **constants):
    onnx.save(parse(graph, constants=constants), "m.onnx")


def save_echo(**types):
    inputs = ", ".join(f"{type_} {name}" for name, type_ in types.items())
    outputs = ", ".join(f"{type_} out_{name}" for name, type_ in types.items())
    nodes = " ".join(f"out_{name} = Identity({name})" for name in types)
    save(f"g ({inputs}) => ({outputs}) {{ {nodes} }}")


def read(text, *words, status=0, operand="t.csv"):
    """The inputs that a table gives, and the messages about it."""
    Path("t.csv").write_bytes(text.encode())
    done = run_command("run", "m.onnx", operand, *words, "-o", "out.npz", status=status)
    messages = done.stderr.replace("plait: note: wrote out.npz\n", "")
    if status:
        return messages
    return {name[4:]: array.tolist() for name, array in np.load("out.npz").items()}, messages


@pytest.mark.parametrize(
    ("type_", "text", "expected"),
    [
        ("float[n, 2]", "1,2\n3,4\n\n\n", [[1, 2], [3, 4]]),
        ("float[n, 2]", "sep=;\n2;1\n0,5;4\n", [[2, 1], [0.5, 4]]),
        ("float[n, 2]", ",,1,2\n,,3,4\n", [[1, 2], [3, 4]]),
        ("float[n]", "x\n1\n2\n", [1, 2]),
        ("string[n]", "only one, with a comma\n", ["only one, with a comma"]),
    ],
)
def test_a_plain_table_gets_no_note(type_, text, expected):
    save_echo(x=type_)
    assert read(text) == ({"x": expected}, "")


@pytest.mark.parametrize(
    ("type_", "text", "expected", "words"),
    [
        ("float[n, 2]", "a,b\n1,2\n,\n3,4\n", [[1, 2], [3, 4]], "line 3: left out, as all"),
        ("float[n, 2]", "1,2\n3,4\n,\n,\n", [[1, 2], [3, 4]], "line 3 and 1 more: left out"),
        ("float[n, m]", "x,y\n0,1\n0.5,2\n", [[0, 1], [0.5, 2]], "in their order: x, y"),
        ("float[n]", 'Report\n""\nsize\n3\n', [3], "line 1 and 1 more: left out as a title"),
        ("float[n]", "item,x\na,1\nb,2\nTotal,3\n", [1, 2, 3], "line 4 looks like a total"),
        ("float[n]", "1\n\n3\n", [1, 3], "line 2: left out as blank"),
        ("float[n]", "\n1\n3\n", [1, 3], "line 1: left out as blank"),
        ("string[n]", "a\r\n \r\nb\r\n", ["a", "b"], "line 2: left out as blank"),
        (
            "float[n, 3]",
            "1;x\n1;2;3\n4;5;6\n",
            [[1, 2, 3], [4, 5, 6]],
            "line 1: left out as a title",
        ),
        ("float[n, 2]", "1,2\n#3,4\n5,6\n", [[1, 2], [5, 6]], "line 2: left out as a comment"),
        ("float[n, 2]", "a,b\n1,2\na,b\n5,6\n", [[1, 2], [5, 6]], "line 3: left out as a copy"),
        ("float[n, 2]", "1.5kg,2kg\n1,2\n", [[1, 2]], "line 1 could be a header"),
        ("float[n]", "l.5\n1\n2\n", [1, 2], "line 1 could be a header"),
        ("float[n, 2]", "0,1\n0.5,2\n0,1\n", [[0.5, 2], [0, 1]], "line 1 could be a header"),
        ("float[n, 2]", "0,1\n5,2\n", [[0, 1], [5, 2]], "use --header yes"),
        ("float[n, 2]", "2020,2021\n0.5,2\n", [[2020, 2021], [0.5, 2]], "use --header yes"),
        ("float[n, 2]", ",a,b\n0,5,6\n", [[5, 6]], "column 1 has no name"),
        ("float[n, 2]", "5\n6\n", [[5, 6]], "2 rows as 1 sample"),
        ("float[n, 1]", "1,5\n2,5\n", [[1.5], [2.5]], "line 1: the comma in '1,5'"),
        ("double[n, 2]", "1.234;5\n", [[1.234, 5]], "line 1: the point in '1.234'"),
        ("string[n]", "review\ngood\n", ["review", "good"], "use --header yes"),
        ("string[n]", "x\ngood\nx\n", ["good", "x"], "use --header no"),
        ("string[n]", 'a\n"b\nc"\nd\n', ["a", "b\nc", "d"], "line 2: a cell in quotes goes on"),
    ],
)
def test_each_guess_and_each_line_left_out_gets_a_note(type_, text, expected, words):
    save_echo(x=type_)
    inputs, messages = read(text)
    assert inputs == {"x": expected}
    assert words in messages


@pytest.mark.parametrize(
    ("type_", "text", "expected"),
    [
        ("string[n]", 'good\n""\nbad\n""\n', ["good", "", "bad", ""]),
        ("string[n]", '"Fine" she said\n5" disk\n#1\n', ['"Fine" she said', '5" disk', "#1"]),
        ("string[n, m]", 'a,\n"",""\n,d\n', [["a", ""], ["", ""], ["", "d"]]),
        ("string[n, m]", '"a",""\n"b",""\n', [["a", ""], ["b", ""]]),
        ("string[n, 2]", "a,,\nb,,\n", [["a", ""], ["b", ""]]),
        ("string[n, 2]", '"a;b",c\nd,e\n', [["a;b", "c"], ["d", "e"]]),
        ("string[n, 2]", "a, b;c\nd;e\n", [["a, b", "c"], ["d", "e"]]),
    ],
)
def test_text_keeps_its_empty_cells_and_its_quotes(type_, text, expected):
    save_echo(x=type_)
    assert read(text)[0] == {"x": expected}


@pytest.mark.parametrize(
    ("type_", "text", "words"),
    [
        ("string[n]", 'a\n"b\nc\n"d\n', "line 2: a quote is not closed until"),
        ("float[n]", '1\n""\n3\n', "line 2, column 1: it is empty"),
        ("float[n, m]", "a,b,c\n1,2,\n", "line 2, column 3: it is empty"),
        ("float[n, m]", "1,2\n3,4,5\n", "line 2 has 3 values, but line 1 has 2"),
        ("float[n, 2]", "id,2020\n1,2\n", "use --header yes"),
    ],
)
def test_damage_is_refused_with_its_line(type_, text, words):
    save_echo(x=type_)
    assert words in read(text, status=1)


@pytest.mark.parametrize(
    ("type_", "text", "header", "expected"),
    [
        ("float[n, 2]", "0,1\n0.5,2\n", "no", [[0, 1], [0.5, 2]]),
        ("float[n, 2]", "7,3\n7,3\n", "yes", [[7, 3]]),
        ("float[n, 2]", "id,2020\n1,2\n", "yes", [[1, 2]]),
        ("float[n, 2]", "a,b\n0,1\n0.5,2\n", "yes", [[0, 1], [0.5, 2]]),
        ("string[n]", "review\ngood\n", "yes", ["good"]),
        ("string[n]", "x\ngood\n", "no", ["x", "good"]),
    ],
)
def test_the_header_option_decides(type_, text, header, expected):
    save_echo(x=type_)
    assert read(text, "--header", header) == ({"x": expected}, "")


def test_the_header_option_is_never_ignored():
    save_echo(x="float[n, 2]")
    assert "line 1, column 1: 'a'" in read("a,b\n1,2\n", "--header", "no", status=1)
    inputs, messages = read("# a,b\n1,2\n", "--header", "yes")
    assert inputs == {"x": [[1, 2]]} and "line 1: the comment is taken as the header" in messages
    assert "no effect" in read("", "--header", "no", operand="x=[[1,2]]")[1]


PASSENGER_TYPES = {"age": "float[n, 1]", "home_port": "string[n, 1]", "rank": "int64[n]"}
PASSENGERS = {"age": [[31.5], [4]], "home_port": [["#1, Cork"], ["007"]], "rank": [3, 1]}


@pytest.mark.parametrize(
    "text",
    [
        'home_port,rank,age\n"#1, Cork",3,31.5\n007,1,4\n',
        "\ufeffRank;Age ;Home port\r\n3;31,5;#1, Cork\r\n1;4;007\r\n",
        'Passengers\n\n,age,name,rank,home.port\n0,31.5,"Ng, A",3,"#1, Cork"\n1,4,,1,007\n',
        "# age\trank\thome_port\n31.5\t3\t#1, Cork\n# a child\n4\t1.0\t007\n",
    ],
)
def test_columns_feed_the_inputs_of_their_names(text):
    save_echo(**PASSENGER_TYPES)
    assert read(text)[0] == PASSENGERS


def test_unused_missing_and_double_columns_are_told():
    save_echo(**PASSENGER_TYPES)
    assert "column 2 ('id')" in read("age,id,rank,home_port\n1,2,3,4\n")[1]
    missing = read("age,rnk,home_port\n1,2,3\n", status=1)
    assert "'rank' (int64[n]) is missing, and t.csv has no column" in missing and "'rnk'" in missing
    assert "two columns are called 'age'" in read("age,rank,age\n1,2,3\n", status=1)
    assert "line 3 has 4 values" in read("age,rank,home_port\n1,2,a\n1,2,a,b\n", status=1)
    assert "name its columns" in read("1,2,3\n", status=1)


def test_an_empty_cell_under_a_name_is_nan_or_empty_text():
    save_echo(**PASSENGER_TYPES)
    inputs, messages = read("rank,age,home_port\n1,2,a\n1,,\n")
    np.testing.assert_equal(inputs["age"], [[2], [NAN]])
    assert inputs["home_port"] == [["a"], [""]] and "line 3: an empty cell is NaN" in messages
    assert "line 2, column 1: it is empty" in read("rank,age,home_port\n,2,a\n", status=1)


def test_named_tables_join_and_mix_with_other_operands():
    save_echo(a="float[n]", b="float[m]")
    Path("u.csv").write_text("b,a\n4,3\n")
    assert read("a,b\n1,2\n", "u.csv")[0] == {"a": [1, 3], "b": [2, 4]}
    assert read("a,b\n1,2\n", "b=[7]")[0] == {"a": [1], "b": [7]}
    assert read("a,b\n1,2\n", "b=u.csv")[0] == {"a": [1], "b": [4]}


def test_text_that_is_not_utf8_gets_a_note():
    save_echo(x="string[n]")
    Path("old.csv").write_bytes("Zürich\n".encode("latin-1"))
    inputs, messages = read("", operand="old.csv")
    assert inputs == {"x": ["Zürich"]} and "Latin-1" in messages


def test_members_of_a_json_object_take_the_types_of_their_inputs():
    save_echo(a="float[n]", b="string[n]")
    Path("t.json").write_text('{"b": ["NaN"], "a": ["1.5"]}')
    assert read("", operand="t.json")[0] == {"a": [1.5], "b": ["NaN"]}
    Path("t.json").write_text('{"b": ["x"], "a": [1, "n/a"]}')
    assert "'a': element [1] is text" in read("", operand="t.json", status=1)


def test_standard_input_may_start_as_a_picture_does():
    save_echo(BMI="float[n]", P1="float[n]")
    for text in "BMI,P1\n1,2\n", "P1,BMI\n2,1\n":
        run_command("run", "m.onnx", "-", "-o", "out.npz", input=text)
        assert dict(np.load("out.npz")) == {"out_BMI": [1], "out_P1": [2]}


def test_grad_takes_named_columns():
    save("g (float[n, 1] a, float[n, 1] b) => (float[n, 1] y) { y = Mul(a, b) }")
    Path("t.csv").write_text("b,a\n2,3\n5,7\n")
    run_command("grad", "m.onnx", "t.csv", "--header", "yes", "--wrt", "a", "-o", "out.npz")
    assert_close(list(np.load("out.npz").values()), [np.float32([[2], [5]])])


@pytest.mark.parametrize(("loss", "width"), [("mse", 1), ("cross-entropy", 3)])
def test_train_takes_a_table_as_it_does_arrays(loss, width):
    random = np.random.default_rng(0)
    x, label = random.integers(-8, 8, (6, 2)) / 4, random.integers(0, 3, 6)
    save(
        f"g (float[n, 2] x) => (float[n, {width}] y) {{ y = MatMul(x, w) }}",
        w=np.ones((2, width), "f"),
    )
    np.savez("t.npz", x=x, label=label)
    np.savetxt("t.csv", np.c_[x[:, 0], label, x[:, 1]], "%g", ",", header="x,label,z")
    words = ["--loss", loss, "--target", "label", "-o"]
    run_command("train", "m.onnx", "t.npz", *words, "arrays.onnx")
    run_command("train", "m.onnx", "t.csv", *words, "table.onnx")
    assert onnx.load("table.onnx") == onnx.load("arrays.onnx") != onnx.load("m.onnx")
    Path("t.csv").write_text("a,b\n1,2\n")
    assert "'label'" in run_command("train", "m.onnx", "t.csv", *words, "o.onnx", status=1).stderr


def test_text_cannot_become_a_formula_and_is_read_back():
    formulas = ["=1+1", "@SUM(A1)", "+a", "-2+3", "\t=1", "\r=1", " =1", "＝1", "'=1", "-inf"]
    harmless = ["-5", "+1.5e3", "a=b", "'tis", "", "x"]
    save_echo(x="string[n]")
    np.save("x.npy", np.array(formulas + harmless))
    run_command("run", "m.onnx", "x.npy", "-o", "out.csv")
    with Path("out.csv").open(newline="") as file:
        assert [cell for (cell,) in csv.reader(file)] == [f"'{f}" for f in formulas] + harmless
    assert read("", "--header", "no", operand="out.csv")[0] == {"x": formulas + harmless}


def test_negative_numbers_are_written_bare():
    save_echo(x="float[n]")
    run_command("run", "m.onnx", "x=[-1.5,2]", "-o", "out.csv")
    assert Path("out.csv").read_text() == "-1.5\n2.0\n"
