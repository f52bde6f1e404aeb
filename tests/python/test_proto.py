"""proto/onnx.proto and the table of signatures, against the onnx package."""

import subprocess
import sys

import onnx
from google.protobuf import descriptor_pb2
from support.command import ROOT, run_program

Field = descriptor_pb2.FieldDescriptorProto


def describe(messages, prefix=""):
    """Every field and enum value, by its dotted name."""
    facts = {}
    for message in messages:
        path = prefix + message.name
        for field in message.field:
            group = field.HasField("oneof_index") and message.oneof_decl[field.oneof_index].name
            is_text = field.name == "doc_string" or message.name == "StringStringEntryProto"
            facts[f"{path}.{field.name}"] = {
                "number": field.number,
                "label": field.label,
                "type": Field.TYPE_BYTES if is_text else field.type,  # The same on the wire.
                "message": field.type_name.split(".")[2:],
                "packed": field.options.packed,
                "oneof": group,
            }
        for enum in message.enum_type:
            if enum.name != "DataType":  # No field has this type; they are plain integers.
                facts[f"{path}.{enum.name}"] = {value.name: value.number for value in enum.value}
        facts |= describe(message.nested_type, path + ".")
    return facts


def test_every_field_is_the_formats(tmp_path):
    compiled = tmp_path / "descriptors"
    command = ["protoc-c", f"--descriptor_set_out={compiled}", "onnx.proto"]
    subprocess.run(command, cwd=ROOT / "proto", check=True)
    [ours] = descriptor_pb2.FileDescriptorSet.FromString(compiled.read_bytes()).file
    theirs = {}
    for message in (onnx.ModelProto, onnx.SequenceProto):
        file = descriptor_pb2.FileDescriptorProto.FromString(message.DESCRIPTOR.file.serialized_pb)
        theirs |= describe(file.message_type)
    assert describe(ours.message_type) == theirs


def test_table_of_signatures_is_up_to_date():
    run_program(sys.executable, ROOT / "scripts/generate_schemas.py", "--check")
