"""ONNX Runtime's execution providers, as plait's devices."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from plait._devices import count_devices, device
from plait._errors import Error

CPU = "CPUExecutionProvider"
DRIVER_OF = {"CUDAExecutionProvider": "cuda", "OpenCLExecutionProvider": "opencl"}

Providers: TypeAlias = Sequence[str | tuple[str, Mapping[Any, Any]]]
ProviderOptions: TypeAlias = Sequence[Mapping[Any, Any]]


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
    """The first that is available, or else the CPU. Warnings go to whoever called the caller."""
    for name, given in _pair_up(providers or [], options):
        if name != CPU and name not in DRIVER_OF:
            warnings.warn(f"{name} is passed over: plait has no such provider", stacklevel=3)
            continue
        provider = Provider(name, _number(given, "device_id"), bool(_number(given, "use_tf32")))
        if reason := _why_missing(provider):
            warnings.warn(f"{name} is passed over: {reason}", stacklevel=3)
            continue
        if idle := sorted(map(str, given.keys() - provider.options.keys())):
            warnings.warn(f"{name} has no use in plait for {', '.join(idle)}", stacklevel=3)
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
