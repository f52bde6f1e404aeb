"""Running models, through the interface of ONNX Runtime's CPU sessions."""

import copy
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from plait import _core
from plait._model import Source, load
from plait._options import GraphOptimizationLevel, RunOptions, SessionOptions
from plait._signature import ModelMetadata, NodeArg, describe

_CPU = "CPUExecutionProvider"
Providers = Sequence[str | tuple[str, dict[Any, Any]]]


def get_available_providers() -> list[str]:
    """The one provider that plait has."""
    return [_CPU]


def get_device() -> str:
    """The one device that plait runs on."""
    return "CPU"


def set_default_logger_severity(severity: int) -> None:
    """Does nothing, since plait keeps no log."""


def _warn_unless_cpu(providers: Providers | None) -> None:
    names = [each if isinstance(each, str) else each[0] for each in providers or [_CPU]]
    if _CPU not in names:
        warnings.warn(f"plait runs on the CPU, not on {', '.join(names)}", stacklevel=3)


class InferenceSession:
    """A compiled model. Any number of threads may run it at once."""

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
        **ignored: Any,
    ) -> None:
        _warn_unless_cpu(providers)
        self._model = load(path_or_bytes)
        for warning in self._model.warnings:
            warnings.warn(warning, stacklevel=2)
        self._options = options = copy.deepcopy(sess_options) or SessionOptions()
        self._handle = _core.compile(
            self._model._handle,
            options.intra_op_num_threads,
            options.graph_optimization_level == GraphOptimizationLevel.ORT_DISABLE_ALL,
            options.enable_winograd,
            tuple(options.fixed_sizes.items()),
        )
        self._inputs = _core.inputs(self._model._handle)
        self._outputs = _core.outputs(self._model._handle)
        self._input_positions = {each[0]: i for i, each in enumerate(self._inputs)}
        self._output_positions = {each[0]: i for i, each in enumerate(self._outputs)}

    def run(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Computes the named outputs, or all of them, from inputs by name.

        Arrays are read in place, so no other thread may change them meanwhile. The results are the
        caller's own: no later run touches them.
        """
        if run_options is not None and run_options.terminate:
            raise _core.Error("cancelled")
        if type(input_feed) is not dict:
            if not isinstance(input_feed, Mapping):
                raise _core.Error("inputs come in a dict, by name")
            input_feed = dict(input_feed)
        return _core.run(
            self._handle,
            self._input_positions,
            self._output_positions,
            output_names,
            input_feed,
            run_options,
        )

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that have no default."""
        return self._model.inputs

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a default."""
        return [describe(name, type_) for name, type_, has_default in self._inputs if has_default]

    def get_outputs(self) -> list[NodeArg]:
        """The outputs."""
        return [
            describe(name, declared, _core.output_type(self._handle, index))
            for index, (name, declared) in enumerate(self._outputs)
        ]

    def get_modelmeta(self) -> ModelMetadata:
        """What the model says about itself."""
        return self._model.metadata

    def get_session_options(self) -> SessionOptions:
        """The options that the session was made with."""
        return self._options

    def get_providers(self) -> list[str]:
        """The one provider that plait has."""
        return [_CPU]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """The provider has no options."""
        return {_CPU: {}}

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
    ) -> None:
        """Changes nothing, since there is one provider."""
        _warn_unless_cpu(providers)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), (self._model, self._options)
