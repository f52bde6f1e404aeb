"""The models to time, from the catalog in models/."""

import argparse
import sys
from pathlib import Path

from engines import Arrays, Job

sys.path.append(str(Path(__file__).resolve().parents[1] / "models"))
import catalog  # noqa: E402


def names_in(group_or_name: str) -> list[str]:
    if group_or_name not in catalog.GROUPS | catalog.MODELS:
        known = ", ".join(catalog.GROUPS | catalog.MODELS)
        raise SystemExit(f"no model or group is called {group_or_name}; there are {known}")
    return list(catalog.GROUPS.get(group_or_name, [group_or_name]))


def make_inputs(name: str, batch: int, seed: int = 0) -> Arrays:
    return catalog.MODELS[name].make_inputs(seed, batch=batch)


def make_job(name: str, threads: int, options: argparse.Namespace) -> Job:
    model = catalog.MODELS[name]
    if not model.path().exists():
        raise SystemExit(f"{model.path()} is missing; run models/fetch.py {name}")
    return Job(name, model.path(), make_inputs(name, options.batch), threads)


def unquantized_path(name: str) -> Path:
    """The file of the model that a quantised one was made from."""
    conversion = catalog.MODELS[name].conversion
    return catalog.MODELS[conversion[0] if conversion else name.removesuffix("_int8")].path()
