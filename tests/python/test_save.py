"""Loading and then saving loses nothing, and a failed save harms nothing."""

import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import plait
import pytest
from onnx import TensorProto, helper
from onnx.helper import make_node as node
from support.backend import backend_cases, load
from support.command import MODELS
from support.pieces import WEIGHTS, adding, call, constant, field, function, model, value

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def round_trip(proto):
    plait.load(proto.SerializeToString()).save("out.onnx")
    return onnx.load("out.onnx")


def messages(message):
    yield message
    for descriptor, content in message.ListFields():
        if descriptor.message_type:
            for item in content if descriptor.is_repeated else [content]:
                yield from messages(item)


def test_every_note_and_unknown_field_is_kept():
    body = helper.make_graph([node("Neg", ["x"], ["t"])], "body", [], [value("t")])
    nodes = [
        node("If", ["c"], ["a"], "choice", then_branch=body, else_branch=body, domain=""),
        node("Constant", [], ["k"], value=constant("named", WEIGHTS)),
        call("F", ["a"], ["y"]),
    ]
    inputs = [
        value("x", ["batch", -1, None, 3]),
        helper.make_tensor_sequence_value_info("s", TensorProto.INT64, [1]),
    ]
    functions = [function("F", [node("Elu", ["a"], ["b"], alpha=0.5)], attributes=["p"])]
    source = model(
        nodes, [constant("c", True)], inputs=inputs, value_info=[value("a")], functions=functions
    )
    source.producer_name, source.domain, source.model_version = "maker", "org.example", 7
    source.graph.quantization_annotation.add(tensor_name="a")
    source.training_info.add().algorithm.initializer.append(constant("state", WEIGHTS))
    for index, message in enumerate(list(messages(source))):
        names = message.DESCRIPTOR.fields_by_name
        if "doc_string" in names:
            message.doc_string = f"note\0{index}"
        if "denotation" in names:
            message.denotation = f"meaning {index}"
        if "metadata_props" in names:
            message.metadata_props.add(key="key", value=f"value\0{index}")
        message.MergeFromString(field(1000, b"from the future") + b"\xc0\x3e\x07")
    assert round_trip(source).SerializeToString() == source.SerializeToString()


def normalised(proto):
    """Without what saving may change: the encoding of elements, and the order of lists."""
    for message in list(messages(proto)):
        if isinstance(message, TensorProto):
            message.CopyFrom(constant(message.name, onnx.numpy_helper.to_array(message)))
        if isinstance(message, onnx.GraphProto):
            listed = {item.name for item in [*message.input, *message.output]}
            defined = {name for step in message.node for name in step.output} - listed
            notes = [note for note in message.value_info if note.name in defined]
            del message.value_info[:]
            message.value_info.extend(sorted(notes, key=lambda note: note.name))
            message.initializer.sort(key=lambda tensor: tensor.name)
            message.node.sort(key=lambda step: list(step.output))
    imports = {opset.domain: opset.version for opset in proto.opset_import}
    proto.ClearField("opset_import")
    return proto, imports


def test_real_files_come_back_as_they_were():
    paths = [*MODELS.glob("toys/*.onnx"), *MODELS.glob("pipelines/*.onnx")]
    sources = [*map(onnx.load, paths), *(load(case)[0] for case in backend_cases())]
    assert len(sources) > 2300
    changed = []
    for source in sources:
        written = onnx.load_from_string(plait.load(source.SerializeToString()).to_bytes())
        if written != source and normalised(written) != normalised(source):
            changed.append(source.graph.name)
    assert not changed


def test_saving_over_the_mapped_source():
    source = adding(constant("w", np.arange(3 << 20, dtype=np.float32).reshape(-1, 2, 3)))
    onnx.save(source, "model.onnx")
    Path("model.onnx").chmod(0o640)
    Path("link.onnx").symlink_to("model.onnx")
    loaded = plait.load("link.onnx")
    for _ in range(2):
        loaded.save("link.onnx")
        assert onnx.load("model.onnx") == source
    assert Path("link.onnx").is_symlink()
    assert Path("model.onnx").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("killed", [False, True], ids=["full disk", "kill"])
def test_a_save_that_stops_midway_leaves_the_earlier_file(killed):
    onnx.save(adding(constant("w", np.ones((100_000, 2, 3), np.float32))), "model.onnx")
    before = Path("model.onnx").read_bytes()
    script = f"""
import signal, sys
sys.path.insert(0, {str(Path(plait.__file__).parents[1])!r})
import plait
signal.signal(signal.SIGXFSZ, signal.{"SIG_DFL" if killed else "SIG_IGN"})
plait.load("model.onnx").save("model.onnx")
"""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    command = [sys.executable, "-c", script]
    done = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
    assert Path("model.onnx").read_bytes() == before
    if killed:
        assert done.returncode == -signal.SIGXFSZ
    else:
        assert "cannot write the file" in done.stderr
        assert list(Path().iterdir()) == [Path("model.onnx")]
