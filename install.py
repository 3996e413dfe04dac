"""Installs this clone into .venv, at the versions in constraints.txt. It needs only Python, on any system.

On Linux, PyPI's torch is a CUDA build of several gigabytes, so the CPU build is installed first.
"""

import argparse
import os
import platform
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
OLDEST_PYTHON = (3, 11)


def environment(folder: Path) -> Path:
    """The Python of a virtual environment, which is made if it is missing or was left without pip."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists() or subprocess.run([python, "-m", "pip", "--version"], capture_output=True).returncode:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    return python


def install_cpu_torch(python: Path) -> bool:
    """False if it could not be had. No index is asked if the pinned version is installed, or in pip's find-links."""
    install = [python, "-m", "pip", "install", "--no-deps", "-c", "constraints.txt", "torch"]
    if subprocess.run([*install, "--no-index"], cwd=ROOT, capture_output=True).returncode == 0:
        return True
    return subprocess.run([*install, "--index-url", CPU_INDEX], cwd=ROOT).returncode == 0


def accepts_cuda_torch() -> bool:
    """A person is asked. A script goes on, since behind a package mirror there may be no other build."""
    print("The CPU build of torch could not be fetched. PyPI's also runs on a CPU, but is several gigabytes.")
    return not sys.stdin.isatty() or input("Install PyPI's? [y/N] ").strip().lower() in ("y", "yes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extras", nargs="*", help="such as scans or usd; dev for the tests")
    parser.add_argument("--cuda", action="store_true", help="on Linux, take PyPI's CUDA build of torch")
    options = parser.parse_args()
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(
            f"Roomwright needs Python 3.11 or later, and this is {platform.python_version()}. "
            "Name a newer one, as in: make demo PYTHON=python3.13"
        )

    python = environment(ROOT / ".venv")
    print("Installing Roomwright into .venv. The first time takes a minute or two.", flush=True)
    if sys.platform == "linux" and not (options.cuda or install_cpu_torch(python) or accepts_cuda_torch()):
        sys.exit(f"Nothing was installed. Check that {CPU_INDEX} can be reached, and try again.")
    project = f".[{','.join(options.extras)}]" if options.extras else "."
    install = [python, "-m", "pip", "install", "--quiet", "-c", "constraints.txt", "-e", project]
    subprocess.run(install, cwd=ROOT, check=True)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:  # the command has said why
        sys.exit(error.returncode)
