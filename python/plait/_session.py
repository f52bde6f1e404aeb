"""Running models, through the interface of ONNX Runtime's sessions.

The attributes that start with an underscore are mostly ONNX Runtime's too, since its clients read
them and derive classes that have attributes of their own.
"""

import functools
import os
import time
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from plait._compiled import Compiled
from plait._errors import Error
from plait._io_binding import IOBinding
from plait._memory import OrtDeviceMemoryType, OrtMemoryInfo
from plait._model import Model, Source
from plait._options import RunOptions, SessionOptions, own_options
from plait._ort_value import OrtValue, as_ort_value
from plait._profile import Profile
from plait._provider_devices import (
    OrtEpAssignedNode,
    OrtEpAssignedSubgraph,
    OrtEpDevice,
    ep_device_of,
)
from plait._providers import (
    CPU,
    Provider,
    ProviderOptions,
    Providers,
    choose_provider,
)
from plait._session_files import model_for, without_files, write_optimized
from plait._signature import Cache, ModelMetadata, NodeArg
from plait._warnings import suggestion, warn

_PARAMETERS = "sess_options", "providers", "provider_options"


def _review_keywords(keywords: Mapping[str, Any]) -> None:
    for name, value in keywords.items():
        if name == "read_config_from_model":
            if int(value):
                warn("read_config_from_model has no effect in plait")
        elif name not in ("disabled_optimizers", "enable_fallback"):
            warn(f"InferenceSession has no option {name!r}{suggestion(name, _PARAMETERS)}")


def _drop_idle_sizes(options: SessionOptions, model: Model) -> None:
    """One set of options often serves several models, so a size that one lacks is no error."""
    known = {size for each in model.inputs for size in each.shape if isinstance(size, str)}
    for name in [name for name in options.fixed_sizes if name not in known]:
        warn(f"no input has a size {name!r} to fix{suggestion(name, known)}")
        del options.fixed_sizes[name]


@functools.cache
def _executor() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="plait")


os.register_at_fork(after_in_child=_executor.cache_clear)


class InferenceSession:
    """A compiled model. Any number of threads may run it at once."""

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        **kwargs: Any,
    ) -> None:
        _review_keywords(kwargs)
        options = self._sess_options = own_options(sess_options)
        provider = choose_provider(providers or list(options._providers.items()), provider_options)
        is_path = isinstance(path_or_bytes, str | os.PathLike)
        self._model_path = os.fspath(path_or_bytes) if is_path else None  # type: ignore[arg-type]
        self._swapped_adapters: dict[str, Model | None] = {}
        self._enable_fallback = False
        profile = Profile(options.profile_file_prefix) if options.enable_profiling else None
        start = time.monotonic()
        with model_for(path_or_bytes, options) as model:
            for warning in model.warnings:
                warn(warning)
            if options.fixed_sizes:
                _drop_idle_sizes(options, model)
            self._create_inference_session(model, provider, profile)
        write_optimized(model, options)
        self._profiling_start_time_ns = profile.start_time_ns if profile else 0
        self._write_profile = weakref.finalize(self, profile.end) if profile else None
        if profile:
            profile.add("session_initialization", start)

    def _create_inference_session(
        self, model: Model, provider: Provider, profile: Profile | None
    ) -> None:
        compiled = Compiled(model, self._sess_options, provider)
        for adapters in self._swapped_adapters.values():
            compiled.set_adapters(adapters)
        if profile:
            profile.providers = {s["node"]: compiled.provider_of(s) for s in compiled.plan()}
        compiled.profile = profile
        self._sess = compiled
        self._provider_options = {provider.name: provider.options, CPU: {}}
        self._providers = list(self._provider_options)

    # Running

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
        return self._sess.run(output_names, input_feed, run_options, out, donate)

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
        results = self._sess.run(
            output_names, input_dict_ort_values, run_options, out, donate, True
        )
        return [as_ort_value(result) for result in results]

    def run_async(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on another thread, which then calls `callback(results, user_data, error)`.

        On failure there are no results, and otherwise the error is empty. What the callback raises
        is logged. Python waits for such runs before it exits.
        """
        feeds = dict(input_feed)

        def work() -> None:
            try:
                results, error = self.run(output_names, feeds, run_options), ""
            except Exception as failure:
                results, error = [], str(failure)
            callback(results, user_data, error)

        _executor().submit(work).add_done_callback(Future.result)

    def io_binding(self) -> IOBinding:
        """An empty binding for `run_with_iobinding`."""
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        """Computes the bound outputs from the bound inputs."""
        if iobinding._session is not self:
            raise ValueError("this binding is another session's")
        iobinding._run(self._sess, run_options)

    create_ortvalue_from_shape_and_type = staticmethod(OrtValue.ortvalue_from_shape_and_type)

    def set_adapters(self, adapters: str | os.PathLike[str] | Model | None) -> None:
        """Swaps in the adapters of a file or of another model, or with None switches them off.

        Nothing is compiled again. The session's own model must have adapters on those layers, of
        any rank. A run on another thread keeps the adapters that it started with.
        """
        if isinstance(adapters, str | os.PathLike):
            adapters = self._sess.model.load_adapters(adapters)
        if not isinstance(adapters, Model | None):
            raise TypeError(f"cannot take adapters from {type(adapters).__name__}")
        self._sess.set_adapters(adapters)
        self._swapped_adapters = {"adapters": adapters}

    # The model

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that have no default."""
        return list(self._inputs_meta)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a default."""
        return list(self._overridable_initializers)

    def get_outputs(self) -> list[NodeArg]:
        """The outputs."""
        return list(self._outputs_meta)

    def get_modelmeta(self) -> ModelMetadata:
        """What the model says about itself."""
        return self._sess.model.metadata

    def get_plan(self) -> list[dict[str, Any]]:
        """The compiled steps in order, as `plait info --plan --json` gives them."""
        return self._sess.plan()

    def get_caches(self) -> list[Cache]:
        """The outputs that continue an input, in the order of the outputs."""
        return self._sess.caches()

    def get_session_options(self) -> SessionOptions:
        """The options that the session was made with."""
        return self._sess_options

    @functools.cached_property
    def _inputs_meta(self) -> list[NodeArg]:
        return self._sess.inputs(with_default=False)

    @functools.cached_property
    def _overridable_initializers(self) -> list[NodeArg]:
        return self._sess.inputs(with_default=True)

    @functools.cached_property
    def _outputs_meta(self) -> list[NodeArg]:
        return self._sess.outputs()

    @functools.cached_property
    def _model_meta(self) -> ModelMetadata:
        return self._sess.model.metadata

    @functools.cached_property
    def _model_bytes(self) -> bytes | None:
        return None if self._model_path else self._sess.model.to_bytes()

    # Providers

    def get_providers(self) -> list[str]:
        """The provider that runs the model, and then the CPU, which does what a device cannot."""
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """The options of each of those."""
        return {name: dict(options) for name, options in self._provider_options.items()}

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        """Compiles the model again, if the first of these that is available is another."""
        provider = choose_provider(providers, provider_options)
        if provider != self._sess.provider:
            self._create_inference_session(self._sess.model, provider, self._sess.profile)

    def get_provider_graph_assignment_info(self) -> list[OrtEpAssignedSubgraph]:
        """The compiled steps of each provider."""
        nodes: dict[str, list[OrtEpAssignedNode]] = {}
        for step in self.get_plan():
            node = OrtEpAssignedNode(step["node"], step["operator"])
            nodes.setdefault(self._sess.provider_of(step), []).append(node)
        return [OrtEpAssignedSubgraph(*each) for each in nodes.items()]

    def get_input_epdevices(self) -> list[OrtEpDevice]:
        """The device that reads each input."""
        return [ep_device_of(self._sess.provider) for _ in self._inputs_meta]

    def get_input_memory_infos(self) -> list[OrtMemoryInfo]:
        """Where each input is read with no copy."""
        return [_memory_of(self._sess.provider) for _ in self._inputs_meta]

    def get_output_memory_infos(self) -> list[OrtMemoryInfo]:
        """Where each output is computed."""
        return [_memory_of(self._sess.provider) for _ in self._outputs_meta]

    def disable_fallback(self) -> None:
        """Does nothing, since a run that fails on a device is never tried again on the CPU."""

    def enable_fallback(self) -> None:
        """Only warns that there is none."""
        warn("plait does not fall back to the CPU when a device fails")

    def set_ep_dynamic_options(self, options: Mapping[str, str]) -> None:
        """Only warns, since the providers have none."""
        warn(f"the providers have no use in plait for {', '.join(options)}")

    def release_captured_graph(self, graph_annotation_id: int = 0) -> None:
        """Does nothing, since a device's recorded work is replaced when it no longer fits."""

    def get_tuning_results(self) -> list[Any]:
        """None, since kernels are chosen without trials."""
        return []

    def set_tuning_results(self, results: Sequence[Any], *, error_on_invalid: bool = False) -> None:
        """Has no use for any."""
        if results and error_on_invalid:
            raise Error("plait has no use for ONNX Runtime's tuning results")

    # Profiling

    def end_profiling(self) -> str:
        """Writes the profile, and gives the file's name; or "" if none is under way.

        Without this call it is written when the session is collected, or Python exits.
        """
        self._sess.profile = None
        return (self._write_profile and self._write_profile()) or ""

    def get_profiling_start_time_ns(self) -> int:
        """The time of day from which the profile counts, or 0."""
        return self._profiling_start_time_ns

    # Pickling

    def __getstate__(self) -> dict[str, Any]:
        providers = list(self._provider_options.items())
        return {
            "arguments": (self._sess.model, without_files(self._sess_options), providers),
            "path": self._model_path,
            "adapters": list(self._swapped_adapters.values()),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        InferenceSession.__init__(self, *state["arguments"])
        self._model_path = state["path"]
        for adapters in state["adapters"]:
            self.set_adapters(adapters)


def _memory_of(provider: Provider) -> OrtMemoryInfo:
    return ep_device_of(provider).memory_info(OrtDeviceMemoryType.DEFAULT)
