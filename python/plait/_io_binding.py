"""Inputs and outputs that are bound once, and that runs then use where they lie."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from plait import _core
from plait._compiled import Compiled
from plait._errors import Error
from plait._memory import device_name
from plait._options import RunOptions
from plait._ort_value import OrtValue, at_address
from plait._warnings import suggestion

if TYPE_CHECKING:
    from plait._session import InferenceSession


class _Output(NamedTuple):
    value: OrtValue
    device: str
    has_memory: bool
    """Whether the caller gave it that. If not, each run puts a new result in `value`."""


def _require_known(name: str, known: Collection[str], role: str) -> str:
    if name not in known:
        raise Error(f"the model has no {role} {name!r}{suggestion(name, known)}")
    return name


class IOBinding:
    """What `InferenceSession.run_with_iobinding` reads and writes, for one run at a time.

    Memory that is given by its address must last for as long as it is bound.
    """

    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, _Output] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        """Binds anything that `run` takes. Each run reads what it holds by then."""
        known = self._session._sess.input_positions
        self._inputs[_require_known(name, known, "input")] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        """Binds a value on any device."""
        self.bind_cpu_input(name, ortvalue)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """Binds the dense tensor at an address, of a numpy type or a type's number in ONNX."""
        device = device_name(device_type, device_id)
        self.bind_ortvalue_input(name, at_address(device, element_type, shape, buffer_ptr))

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Has an output computed at an address, or without one in new memory on the device."""
        device = device_name(device_type, device_id)
        if buffer_ptr is None:
            self._bind(name, _Output(OrtValue(None), device, has_memory=False))
        elif element_type is None or shape is None:
            raise ValueError(f"output {name!r} has an address, so it needs a type and a shape")
        else:
            self.bind_ortvalue_output(name, at_address(device, element_type, shape, buffer_ptr))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        """Has an output computed into a value, which has its type and shape."""
        value = OrtValue.from_dlpack(ortvalue)
        self._bind(name, _Output(value, value._place.device, has_memory=True))

    def _bind(self, name: str, output: _Output) -> None:
        self._outputs[_require_known(name, self._session._sess.output_positions, "output")] = output

    def get_outputs(self) -> list[OrtValue]:
        """The outputs, in the order in which they were first bound."""
        return [output.value for output in self._outputs.values()]

    get_outputs_as_ortvaluevector = get_outputs

    def copy_outputs_to_cpu(self) -> list[Any]:
        """Copies of those, in the form that `run` gives."""
        return [_core.copy_to(value._content, "cpu") for value in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        """Unbinds all the inputs."""
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        """Unbinds all the outputs."""
        self._outputs.clear()

    def synchronize_inputs(self) -> None:
        """Does nothing, since a run follows the work that is pending on the default stream."""

    def synchronize_outputs(self) -> None:
        """Does nothing, since a run has ended its work when it returns."""

    def _run(self, compiled: Compiled, run_options: RunOptions | None) -> None:
        if not self._outputs:
            raise Error("no output is bound")
        own_device = compiled.provider.device
        in_place = {
            name: output.value
            for name, output in self._outputs.items()
            if output.has_memory and output.device in ("cpu", own_device)
        }
        others = {name: each for name, each in self._outputs.items() if name not in in_place}
        stays = any(output.device != "cpu" for output in others.values())
        names = [*others, *in_place]
        results = compiled.run(names, self._inputs, run_options, in_place, None, stays)
        for output, result in zip(others.values(), results, strict=False):
            if output.has_memory:
                output.value.update_inplace(result)
            elif output.device == (own_device if stays else "cpu"):
                output.value._content = result
            else:
                output.value._content = _core.copy_to(result, output.device)
