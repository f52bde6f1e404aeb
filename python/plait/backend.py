"""plait as an `onnx.backend`. This module needs the onnx package."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from plait._devices import count_devices
from plait._errors import Error, Status
from plait._providers import providers_for
from plait._session import InferenceSession


class Representation(base.BackendRep):
    """A model that is ready to run."""

    def __init__(self, session: InferenceSession) -> None:
        self.session = session

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Runs on a dict of inputs, a list of them in order, or the only one."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            wanted = self.session.get_inputs() + self.session.get_overridable_initializers()
            if len(values) > len(wanted):
                raise Error(f"the model has {len(wanted)} inputs, but {len(values)} were given")
            inputs = {each.name: value for each, value in zip(wanted, values, strict=False)}
        names = [output.name for output in self.session.get_outputs()]
        return base.namedtupledict("Outputs", names)(*self.session.run(None, inputs))


class Backend(base.Backend):
    """Runs models on "CPU" or "CUDA[:N]". `prepare` takes `sess_options`."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        kind = device.partition(":")[0]
        return kind == "CPU" or (kind == "CUDA" and "cuda" in count_devices())

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> Representation:
        if not cls.supports_device(device):
            raise Error(f"plait has no device {device} here", status=Status.UNSUPPORTED)
        providers = providers_for("cpu" if device.startswith("CPU") else device.lower())
        return Representation(InferenceSession(model, kwargs.get("sess_options"), providers))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(filter(None, node.input), inputs, strict=True))
        arrays = {name: np.asarray(value) for name, value in inputs.items()}
        graph = helper.make_graph(
            [node],
            node.op_type,
            [
                helper.make_tensor_value_info(
                    name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
                )
                for name, array in arrays.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        version = kwargs.get("opset_version")
        if version is None:
            version = onnx.defs.get_schema(node.op_type, domain=node.domain).since_version
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid(node.domain, version)])
        return cls.prepare(model, device, **kwargs).run(arrays)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
