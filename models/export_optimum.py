"""Exports text generators with Optimum into the cache, skipping those that are there."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

import feeds

MODELS = {
    "smollm2": ("HuggingFaceTB/SmolLM2-135M-Instruct", "text-generation"),
    "distilgpt2": ("distilbert/distilgpt2", "text-generation"),
    "t5_small": ("google-t5/t5-small", "text2text-generation"),
    "whisper_tiny": ("openai/whisper-tiny", "automatic-speech-recognition"),
}


def folder_of(name: str) -> Path:
    return feeds.cache_folder() / "optimum" / name


def install_apart(requirements: Path, folder: Path) -> Path:
    """Installs just the listed packages into a folder, unless it has those already."""
    stamp = folder / requirements.name
    if not stamp.exists() or stamp.read_bytes() != requirements.read_bytes():
        shutil.rmtree(folder, ignore_errors=True)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        subprocess.run([*pip, "--target", folder, "--requirement", requirements], check=True)
        shutil.copy(requirements, stamp)
    return folder


def optimum_packages() -> Path:
    """The folder of Optimum and its own transformers, which go first on the path."""
    requirements = Path(__file__).with_name("requirements-optimum.txt")
    return install_apart(requirements, folder_of("packages"))


def export(name: str) -> None:
    from optimum.exporters.onnx import main_export

    repository, task = MODELS[name]
    draft = folder_of(f"{name}.part")
    main_export(repository, draft, task=f"{task}-with-past", do_validation=False)
    draft.rename(folder_of(name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=MODELS)
    missing = [name for name in parser.parse_args().names if not folder_of(name).exists()]
    if missing:
        sys.path.insert(0, str(optimum_packages()))
    for name in missing:
        export(name)


if __name__ == "__main__":
    main()
