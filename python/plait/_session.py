"""Running models, through the interface of ONNX Runtime's sessions."""

import copy
import json
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from plait import _core
from plait._arrays import DTYPE_OF
from plait._errors import Status
from plait._loaded import shared_model
from plait._model import Model, Source
from plait._options import GraphOptimizationLevel, RunOptions, SessionOptions, precision_number
from plait._ort_value import OrtValue, as_ort_value, writable
from plait._providers import CPU, Provider, ProviderOptions, Providers, choose_provider
from plait._signature import Cache, ModelMetadata, NodeArg, describe
from plait._thread_pool import pool_handle


def set_default_logger_severity(severity: int) -> None:
    """Does nothing, since plait keeps no log."""


def _destinations(out: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    if not isinstance(out, Mapping):
        raise _core.Error("destinations come in a dict, by the output's name")
    return {
        name: (writable(array, f"the destination of output {name!r}"), array)
        for name, array in out.items()
    }


def _donations(names: Iterable[str], feeds: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(names, str):
        raise _core.Error(f"donated inputs come in a list, such as [{names!r}]")
    donations = {}
    for name in names:
        if name not in feeds:
            raise _core.Error(f"input {name!r} is donated, but not fed")
        donations[name] = writable(feeds[name], f"donated input {name!r}")
    return donations


class InferenceSession:
    """A compiled model. Any number of threads may run it at once."""

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        **ignored: Any,
    ) -> None:
        provider = choose_provider(providers, provider_options)
        self._options = copy.deepcopy(sess_options) or SessionOptions()
        self._swapped: dict[str, Model | None] = {}
        with shared_model(path_or_bytes) as self._model:
            for warning in self._model.warnings:
                warnings.warn(warning, stacklevel=2)
            self._compile(provider)
        self._inputs = _core.inputs(self._model._handle)
        self._outputs = _core.outputs(self._model._handle)
        self._input_positions = {each[0]: i for i, each in enumerate(self._inputs)}
        self._output_positions = {each[0]: i for i, each in enumerate(self._outputs)}

    def _compile(self, provider: Provider) -> None:
        options = self._options
        takes_tf32 = provider.use_tf32 and options.precision == "float32"
        handle = _core.compile(
            self._model._handle,
            options.intra_op_num_threads,
            options.graph_optimization_level == GraphOptimizationLevel.ORT_DISABLE_ALL,
            options.enable_winograd,
            tuple(options.fixed_sizes.items()),
            pool_handle(options.thread_pool),
            precision_number("tf32" if takes_tf32 else options.precision),
            provider.device,
        )
        for adapters in self._swapped.values():
            _core.set_adapters(handle, adapters._handle if adapters else None)
        self._handle, self._provider = handle, provider

    def run(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
        *,
        out: Mapping[str, Any] | None = None,
        donate: Iterable[str] | None = None,
    ) -> list[Any]:
        """Computes the named outputs, or all of them, from inputs by name.

        Arrays, and any objects with `__dlpack__`, are read in place, so no other thread may change
        them meanwhile. The results are the caller's own: no later run touches them. What only other
        outputs need is not computed.

        `out` gives arrays to compute outputs into, which are then those outputs' results. `donate`
        names inputs that the run may overwrite, and whose memory a result may take over. If the run
        fails, the elements of both are unspecified.
        """
        return self._run(output_names, input_feed, run_options, out, donate, False)

    def run_with_ort_values(
        self,
        output_names: Iterable[str] | None,
        input_dict_ort_values: Mapping[str, Any],
        run_options: RunOptions | None = None,
        *,
        out: Mapping[str, Any] | None = None,
        donate: Iterable[str] | None = None,
    ) -> list[OrtValue]:
        """As `run`, but the results are `OrtValue`s, and stay on the session's device."""
        results = self._run(output_names, input_dict_ort_values, run_options, out, donate, True)
        return [as_ort_value(result) for result in results]

    def _run(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None,
        out: Mapping[str, Any] | None,
        donate: Iterable[str] | None,
        stays_on_device: bool,
    ) -> list[Any]:
        if run_options is not None and run_options.terminate:
            raise _core.Error("cancelled", status=Status.INTERRUPTED)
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
            None if out is None else _destinations(out),
            None if donate is None else _donations(donate, input_feed),
            stays_on_device,
        )

    def set_adapters(self, adapters: str | os.PathLike[str] | Model | None) -> None:
        """Swaps in the adapters of a file or of another model, or with None switches them off.

        Nothing is compiled again. The session's own model must have adapters on those layers, of
        any rank. A run on another thread keeps the adapters that it started with.
        """
        if isinstance(adapters, str | os.PathLike):
            adapters = self._model.load_adapters(adapters)
        if not isinstance(adapters, Model | None):
            raise TypeError(f"cannot take adapters from {type(adapters).__name__}")
        _core.set_adapters(self._handle, adapters._handle if adapters else None)
        self._swapped = {"adapters": adapters}

    def get_plan(self) -> list[dict[str, Any]]:
        """The compiled steps in order, as `plait info --plan --json` gives them."""
        return list(json.loads(_core.plan(self._handle))["steps"])

    def get_caches(self) -> list[Cache]:
        """The outputs that continue an input, in the order of the outputs."""
        caches = []
        for index, (name, _) in enumerate(self._outputs):
            if found := _core.cache(self._handle, index):
                past, axis, dtype, in_place = found
                caches.append(
                    Cache(self._inputs[past][0], name, axis, DTYPE_OF[dtype], bool(in_place))
                )
        return caches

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
        """The provider that runs the model, and then the CPU, which does what a device cannot."""
        return list(self.get_provider_options())

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """The options of each of those."""
        return {self._provider.name: self._provider.options, CPU: {}}

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        """Compiles the model again, if the first of these that is available is another."""
        provider = choose_provider(providers, provider_options)
        if provider != self._provider:
            self._compile(provider)

    def __reduce__(self) -> tuple[type, tuple[Any, ...], dict[str, Model | None] | None]:
        providers = list(self.get_provider_options().items())
        return type(self), (self._model, self._options, providers), self._swapped or None

    def __setstate__(self, swapped: dict[str, Model | None]) -> None:
        self.set_adapters(swapped["adapters"])
