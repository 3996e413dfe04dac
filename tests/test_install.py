"""install.py with the real pip, on a clone and indexes made here; and the versions that it and the bundle install."""

import importlib.util
import io
import os
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PINS = [Requirement(line) for line in (ROOT / "constraints.txt").read_text().splitlines() if line[0] != "#"]
BACKEND = """
import shutil
def build_editable(folder, *_, **__):
    return shutil.copy("clone-1-py3-none-any.whl", folder).rpartition("/")[2]
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere PyPI's torch is small")


def wheel(folder, name, version, *requires):
    folder.mkdir(parents=True, exist_ok=True)
    fields = [
        "Metadata-Version: 2.1",
        f"Name: {name}",
        f"Version: {version}",
        *map("Requires-Dist: {}".format, requires),
    ]
    files = {"METADATA": "\n".join(fields), "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true", "RECORD": ""}
    with zipfile.ZipFile(path := folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        for file, text in files.items():
            archive.writestr(f"{name}-{version}.dist-info/{file}", text)
    with (folder / "index.html").open("a") as index:
        index.write(f'<a href="{path.as_uri()}">{path.name}</a>')


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Runs install.py on a clone that needs only torch, and gives what is then installed. PyPI's torch needs CUDA."""
    spec = importlib.util.spec_from_file_location("install", ROOT / "install.py")
    spec.loader.exec_module(script := importlib.util.module_from_spec(spec))
    wheel(clone := tmp_path / "my clone", "clone", "1", "torch")
    (clone / "backend.py").write_text(BACKEND)
    (clone / "pyproject.toml").write_text('[build-system]\nrequires=[]\nbuild-backend="backend"\nbackend-path=["."]')
    (clone / "constraints.txt").write_text("torch==2.0")
    wheel(tmp_path / "pypi/torch", "torch", "2.0", "cuda")
    wheel(tmp_path / "pypi/cuda", "cuda", "13")
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    settings = {"CONFIG_FILE": os.devnull, "INDEX_URL": (tmp_path / "pypi").as_uri(), "DISABLE_PIP_VERSION_CHECK": "1"}
    for name, value in (settings | {"NO_COMPILE": "1", "NO_CACHE_DIR": "1"}).items():
        monkeypatch.setenv(f"PIP_{name}", value)
    monkeypatch.setattr(script, "ROOT", clone)
    monkeypatch.setattr(script, "CPU_INDEX", (tmp_path / "cpu").as_uri())
    monkeypatch.setattr(sys, "argv", ["install.py"])

    def installed():
        script.main()
        return {path.stem for path in clone.glob(".venv/lib/*/site-packages/[ct]*.dist-info")}

    return installed


@on_linux
def test_the_cpu_build_is_installed_and_cuda_is_not_forced_on_a_person(install, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", person := io.StringIO("\n"))
    person.isatty = lambda: True
    with pytest.raises(SystemExit, match="Nothing was installed"):
        install()
    for version in ("2.0+cpu", "2.1+cpu"):
        wheel(tmp_path / "cpu/torch", "torch", version)
    assert install() == {"clone-1", "torch-2.0+cpu"}


def needed_by(requirement, seen):
    """Adds to `seen` the installed packages that a requirement brings, each with its extras."""
    name = canonicalize_name(requirement.name)
    for extra in {"", *requirement.extras} - seen.setdefault(name, set()):
        seen[name].add(extra)
        for each in map(Requirement, metadata.requires(name) or []):
            if not each.marker or each.marker.evaluate({"extra": extra}):
                needed_by(each, seen)


def test_the_bundle_pins_everything_that_it_installs():
    printed = subprocess.check_output([sys.executable, ROOT / "bundle/project.py", ROOT], text=True)
    bundled, seen = tomllib.loads(printed), {"torch": {""}}  # what torch needs depends on its build
    assert bundled["project"]["dependencies"] == PROJECT["dependencies"]
    for requirement in PROJECT["dependencies"]:
        needed_by(Requirement(requirement), seen)
    pinned = {canonicalize_name(Requirement(pin).name) for pin in bundled["tool"]["uv"]["constraint-dependencies"]}
    assert seen.keys() - pinned == set()
    assert bundled["tool"]["uv"]["sources"]["torch"][0]["index"] == bundled["tool"]["uv"]["index"][0]["name"]


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14", "3.15"])
def test_each_python_has_one_pin_of_each_dependency_within_its_range(python):
    pins = [pin for pin in PINS if not pin.marker or pin.marker.evaluate({"python_version": python})]
    for requirement in map(Requirement, PROJECT["dependencies"]):
        (pin,) = (pin for pin in pins if canonicalize_name(pin.name) == canonicalize_name(requirement.name))
        assert requirement.specifier.contains(str(pin.specifier).removeprefix("=="), prereleases=True)
