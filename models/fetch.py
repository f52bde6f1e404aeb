"""Downloads or exports full-sized models into the cache, skipping the files that exist."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import catalog
import feeds
import tiny_decoders


def _copy_from_package(source: catalog.Download, target: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--only-binary=:all:", "--dest", folder, source.origin], check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            target.write_bytes(wheel.read(source.member))


def _download(source: catalog.Download, target: Path) -> None:
    partial = target.with_suffix(".partial")
    if source.is_package:
        _copy_from_package(source, partial)
    else:
        from huggingface_hub import hf_hub_download

        shutil.copyfile(hf_hub_download(source.origin, source.member), partial)
    partial.replace(target)


def _export(model: catalog.Model) -> None:
    # Importing PyTorch takes seconds, which a full cache should not cost.
    import exporting
    import full_networks

    for exporter in model.exporters:
        if not model.path(exporter).exists():
            module = full_networks.build(model.name)
            proto = exporting.export(module, exporter, model.inputs, model.outputs, model.sizes[1])
            exporting.save(proto, model.path(exporter))


def _convert(source: catalog.Model, tool: str, target: Path) -> None:
    import converting

    partial = target.with_suffix(".partial.onnx")
    converting.TOOLS[tool](source.path(), partial, [source.sample(0)])
    partial.replace(target)


def _write_real_sample(model: catalog.Model) -> None:
    import real_inputs

    make = real_inputs.MAKERS[model.name]
    if make is real_inputs.speech:
        fetch("piper")
    feeds.save_arrays(model.real_sample_path(), make())


def fetch(name: str) -> catalog.Model:
    """Makes sure that the model's ONNX files and sample inputs are in the cache."""
    model = catalog.MODELS[name]
    feeds.cache_folder().mkdir(parents=True, exist_ok=True)
    if not all(path.exists() for path in model.paths()):
        if model.download:
            _download(model.download, model.path())
        elif model.conversion:
            _convert(fetch(model.conversion[0]), model.conversion[1], model.path())
        else:
            _export(model)
    for index in range(len(model.sizes)):
        if not model.sample_path(index).exists():
            feeds.save_arrays(model.sample_path(index), model.sample(index))
    if model.download and not model.real_sample_path().exists():
        _write_real_sample(model)
    return model


def fetch_built(name: str) -> catalog.Built:
    """Makes sure that the builder's folder is in the cache."""
    built = catalog.BUILT[name]
    if not built.folder().exists():
        import building

        feeds.cache_folder().mkdir(parents=True, exist_ok=True)
        make = building.build_tiny if built.source in tiny_decoders.DECODERS else building.build
        make(built.source, built.precision, built.folder())
    return built


def main() -> int:
    known = [*catalog.GROUPS, *catalog.MODELS, *catalog.BUILT]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=known, metavar="NAME", help=", ".join(known))
    chosen = parser.parse_args().names
    status = 0
    for name in dict.fromkeys(name for each in chosen for name in catalog.GROUPS.get(each, [each])):
        try:
            model = fetch_built(name) if name in catalog.BUILT else fetch(name)
            print(*model.paths(), sep="\n", flush=True)
        except Exception as error:  # One model that is out of reach should not cost the others.
            print(f"cannot fetch {name}: {type(error).__name__}: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
