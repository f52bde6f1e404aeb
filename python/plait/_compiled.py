"""A model compiled for one provider, which is what a session runs."""

import json
import time
from collections.abc import Iterable, Mapping
from typing import Any

from plait import _config_entries, _core, _environment
from plait._arrays import DTYPE_OF
from plait._errors import Error, Status
from plait._model import Model
from plait._options import GraphOptimizationLevel, RunOptions, SessionOptions, precision_number
from plait._ort_value import writable
from plait._profile import Profile, Step
from plait._providers import CPU, Provider
from plait._signature import Cache, NodeArg, describe
from plait._thread_pool import pool_handle


def is_plain(options: SessionOptions) -> bool:
    """Whether the graph is to run as it is written."""
    return int(options.graph_optimization_level) == GraphOptimizationLevel.ORT_DISABLE_ALL


def _compile(model: Model, options: SessionOptions, provider: Provider) -> "_core.SessionHandle":
    _require_not_cancelled(options._loading)
    shared_pool = None if options.use_per_session_threads else _environment.current.thread_pool
    takes_tf32 = provider.use_tf32 and options.precision == "float32"
    return _core.compile(
        model._handle,
        max(options.intra_op_num_threads, 0),  # Programs write -1 for the default too.
        is_plain(options),
        options.enable_winograd,
        tuple(options.fixed_sizes.items()),
        pool_handle(options.thread_pool or shared_pool),
        precision_number("tf32" if takes_tf32 else options.precision),
        provider.device,
        _environment.current.seed,
        options._loading,
    )


def _require_not_cancelled(options: RunOptions) -> None:
    if options.terminate:
        raise Error("cancelled", status=Status.INTERRUPTED)


def _destinations(out: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    if not isinstance(out, Mapping):
        raise Error("destinations come in a dict, by the output's name")
    return {
        name: (writable(array, f"the destination of output {name!r}"), array)
        for name, array in out.items()
    }


def _donations(names: Iterable[str], feeds: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(names, str):
        raise Error(f"donated inputs come in a list, such as [{names!r}]")
    donations = {}
    for name in names:
        if name not in feeds:
            raise Error(f"input {name!r} is donated, but not fed")
        donations[name] = writable(feeds[name], f"donated input {name!r}")
    return donations


class Compiled:
    """Any number of threads may run it at once."""

    def __init__(self, model: Model, options: SessionOptions, provider: Provider) -> None:
        self.model, self.provider = model, provider
        self.profile: Profile | None = None
        self._handle = _compile(model, options, provider)
        self._fixed_sizes = options.fixed_sizes
        self._inputs, self._outputs = _core.inputs(model._handle), _core.outputs(model._handle)
        self.input_positions = {each[0]: i for i, each in enumerate(self._inputs)}
        self.output_positions = {each[0]: i for i, each in enumerate(self._outputs)}
        if options._entries.get(_config_entries.NO_CPU_FALLBACK) == "1":
            self._require_all_on_device()

    def _require_all_on_device(self) -> None:
        if left := [step["node"] for step in self.plan() if step["device"] == "cpu"]:
            setting = _config_entries.NO_CPU_FALLBACK
            message = f"node {left[0]!r} would run on the CPU, which {setting} forbids"
            raise Error(message, status=Status.UNSUPPORTED)

    def run(
        self,
        output_names: Iterable[str] | None,
        feeds: Mapping[str, Any],
        run_options: RunOptions | None = None,
        out: Mapping[str, Any] | None = None,
        donate: Iterable[str] | None = None,
        stays_on_device: bool = False,
    ) -> list[Any]:
        """See `InferenceSession.run`. What stays on a device is a handle of the extension's."""
        if run_options is not None:
            _require_not_cancelled(run_options)
        if type(feeds) is not dict:
            if not isinstance(feeds, Mapping):
                raise Error("inputs come in a dict, by name")
            feeds = dict(feeds)
        steps: list[Step] | None = None
        if profile := self.profile:
            start, steps = time.monotonic(), []
        results = _core.run(
            self._handle,
            self.input_positions,
            self.output_positions,
            output_names,
            feeds,
            run_options,
            None if out is None else _destinations(out),
            None if donate is None else _donations(donate, feeds),
            stays_on_device,
            steps,
        )
        if profile:
            profile.add("model_run", start, steps or ())
        return results

    def set_adapters(self, adapters: Model | None) -> None:
        """Swaps in those of another model, or with None switches them off."""
        _core.set_adapters(self._handle, adapters._handle if adapters else None)

    def plan(self) -> list[dict[str, Any]]:
        """The steps in order."""
        return list(json.loads(_core.plan(self._handle))["steps"])

    def provider_of(self, step: Mapping[str, Any]) -> str:
        """The name of the provider that runs a step of the plan."""
        return CPU if step["device"] == "cpu" else self.provider.name

    def caches(self) -> list[Cache]:
        """The outputs that continue an input."""
        caches = []
        for index, (name, _) in enumerate(self._outputs):
            if found := _core.cache(self._handle, index):
                past, axis, dtype, in_place = found
                caches.append(
                    Cache(self._inputs[past][0], name, axis, DTYPE_OF[dtype], bool(in_place))
                )
        return caches

    def inputs(self, *, with_default: bool) -> list[NodeArg]:
        """The inputs that have a default, or else those that have none."""
        return [
            describe(name, type_).with_sizes(self._fixed_sizes)
            for name, type_, has_default in self._inputs
            if has_default == with_default
        ]

    def outputs(self) -> list[NodeArg]:
        """The outputs as the file declares them, corrected by inference."""
        return [
            describe(name, declared, _core.output_type(self._handle, index))
            for index, (name, declared) in enumerate(self._outputs)
        ]
