"""ONNX Runtime's execution providers, as plait's devices."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from plait._devices import count_devices, device
from plait._errors import Error
from plait._warnings import suggestion, warn

CPU = "CPUExecutionProvider"
DRIVER_OF = {"CUDAExecutionProvider": "cuda", "OpenCLExecutionProvider": "opencl"}

# These options change no result.
_TUNING = {
    "arena_extend_strategy",
    "cudnn_conv1d_pad_to_nc1d",
    "cudnn_conv_algo_search",
    "cudnn_conv_use_max_workspace",
    "do_copy_in_default_stream",
    "enable_cuda_graph",
    "prefer_nhwc",
    "tunable_op_enable",
    "tunable_op_tuning_enable",
}

Providers: TypeAlias = Sequence[str | tuple[str, Mapping[Any, Any]]]
ProviderOptions: TypeAlias = Sequence[Mapping[Any, Any]]


def get_all_providers() -> list[str]:
    """The providers that plait has, with a device or without."""
    return [*DRIVER_OF, CPU]


def get_available_providers() -> list[str]:
    """The providers that have a device, best first. OpenCL with no GPU comes after the CPU."""
    drivers = count_devices()
    found = [name for name, driver in DRIVER_OF.items() if driver in drivers]
    return [*found, CPU] if get_device() == "GPU" else [CPU, *found]


def get_device() -> str:
    """Is "GPU" if plait can run on one, and else "CPU"."""
    drivers = count_devices()
    try:
        return "GPU" if "cuda" in drivers or device("opencl").is_gpu else "CPU"
    except Error:
        return "CPU"


def providers_for(name: str) -> Providers:
    """The providers that stand for a device, by its name. It is an error if that is missing."""
    if name == "cpu":
        return [CPU]
    driver, _, ordinal = device(name).name.partition(":")
    return [(each, {"device_id": ordinal}) for each in DRIVER_OF if DRIVER_OF[each] == driver]


@dataclass(frozen=True)
class Provider:
    """The provider that a session runs on, and the options of it that plait honours."""

    name: str = CPU
    device_id: int = 0
    use_tf32: bool = False

    @property
    def device(self) -> str:
        """The name of its device."""
        return "cpu" if self.name == CPU else f"{DRIVER_OF[self.name]}:{self.device_id}"

    @property
    def options(self) -> dict[str, str]:
        """Its options, as ONNX Runtime writes them."""
        if self.name == CPU:
            return {}
        return {"device_id": str(self.device_id), "use_tf32": str(int(self.use_tf32))}


def choose_provider(providers: Providers | None, options: ProviderOptions | None) -> Provider:
    """The first that is available, or else the CPU."""
    for name, given in _pair_up(providers or [], options):
        if name != CPU and name not in DRIVER_OF:
            guess = suggestion(name, get_all_providers(), 0.92)
            warn(f"{name} is passed over: plait has no such provider{guess}")
            continue
        provider = Provider(name, _number(given, "device_id"), bool(_number(given, "use_tf32")))
        if reason := _why_missing(provider):
            warn(f"{name} is passed over: {reason}")
            continue
        known = {"device_id", *provider.options, *_TUNING}
        for key in sorted(map(str, given.keys() - known)):
            warn(f"{name} has no use in plait for {key}{suggestion(key, known)}")
        return provider
    return Provider()


def _pair_up(
    providers: Providers, options: ProviderOptions | None
) -> Iterator[tuple[str, Mapping[Any, Any]]]:
    if isinstance(providers, str):
        raise Error(f"providers come in a list, such as [{providers!r}]")
    if options and (isinstance(options, Mapping) or len(options) != len(providers)):
        raise Error("provider_options is a list with a dict for each provider")
    for index, each in enumerate(providers):
        name, own = (each, {}) if isinstance(each, str) else each
        yield name, {**own, **((options[index] or {}) if options else {})}


def _number(options: Mapping[Any, Any], key: str) -> int:
    text = str(options.get(key, 0)).lower()
    text = {"false": "0", "true": "1"}.get(text, text)
    if not text.isdecimal():
        raise Error(f"the provider's {key} must be a whole number, not {options[key]!r}")
    return int(text)


def _why_missing(provider: Provider) -> str | None:
    try:
        if provider.name != CPU:
            device(provider.device)
    except Error as error:
        return str(error)
    return None
