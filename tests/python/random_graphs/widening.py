"""Models computed in a wider type, which shows what the narrow one alone does to a result."""

import copy

import onnx
from onnx import TensorProto, helper, numpy_helper

from random_graphs.cases import all_graphs

WIDER = {TensorProto.FLOAT16: TensorProto.FLOAT, TensorProto.FLOAT: TensorProto.DOUBLE}


def widen_array(array, narrow=TensorProto.FLOAT16):
    is_narrow = array.dtype == helper.tensor_dtype_to_np_dtype(narrow)
    return array.astype(helper.tensor_dtype_to_np_dtype(WIDER[narrow])) if is_narrow else array


def _widen_tensor(tensor, narrow):
    if tensor.data_type == narrow:
        wide = widen_array(numpy_helper.to_array(tensor), narrow)
        tensor.CopyFrom(numpy_helper.from_array(wide, tensor.name))


def _is_narrow(declaration, narrow=TensorProto.FLOAT16):
    return declaration.type.tensor_type.elem_type == narrow


def widened(model, narrow=TensorProto.FLOAT16):
    """A copy with the next wider type wherever `model` has `narrow`."""
    wide = copy.deepcopy(model)
    for graph in all_graphs(wide.graph):
        for tensor in graph.initializer:
            _widen_tensor(tensor, narrow)
        for port in [*graph.input, *graph.output]:
            if _is_narrow(port, narrow):
                port.type.tensor_type.elem_type = WIDER[narrow]
        for attribute in (each for node in graph.node for each in node.attribute):
            _widen_tensor(attribute.t, narrow)
            if attribute.name == "to" and attribute.i == narrow:
                attribute.i = WIDER[narrow]
    return wide


def _narrow_names(model):
    graphs = all_graphs(onnx.shape_inference.infer_shapes(model).graph)
    declarations = (each for graph in graphs for each in [*graph.value_info, *graph.output])
    return {each.name for each in declarations if _is_narrow(each)}


def _round_outputs(graph, position, names):
    """Sends those outputs of a node that are among `names` to float16 and back."""
    outputs = graph.node[position].output
    for i, name in enumerate(outputs):
        if name in names:
            outputs[i], narrow = f"{name}_wide", f"{name}_narrow"
            there = helper.make_node("Cast", [outputs[i]], [narrow], to=TensorProto.FLOAT16)
            back = helper.make_node("Cast", [narrow], [name], to=TensorProto.FLOAT)
            graph.node.insert(position + 1, there)
            graph.node.insert(position + 2, back)


def widened_and_rounded(model):
    """Like `widened`, but each node's result is rounded to float16, and may overflow."""
    rounded, names = widened(model), _narrow_names(model)
    for graph in all_graphs(rounded.graph):
        for position in reversed(range(len(graph.node))):
            _round_outputs(graph, position, names)
    return rounded
