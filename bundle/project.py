"""Prints the bundle's pyproject.toml: the project without its extras, held to the versions in constraints.txt.

usage: python3 bundle/project.py FOLDER, where FOLDER has the project's own pyproject.toml and constraints.txt
"""

import json
import sys
import tomllib
from pathlib import Path

PYTHON = "3.11"  # or uv takes the newest, for which some dependency may lack wheels
TORCH_FOR_THE_CPU = """
[tool.uv.sources]
torch = [{ index = "pytorch-cpu", marker = "sys_platform == 'linux'" }]

[[tool.uv.index]]
name = "pytorch-cpu"
url = "https://download.pytorch.org/whl/cpu"
explicit = true
"""


def table(name: str, values: dict[str, object]) -> str:
    """Strings and lists of strings are written alike in JSON and TOML."""
    return f"[{name}]\n" + "".join(f"{key} = {json.dumps(value, indent=4)}\n" for key, value in values.items())


def bundled_project(folder: Path) -> str:
    whole = tomllib.loads((folder / "pyproject.toml").read_text())
    project = {key: whole["project"][key] for key in ("name", "version", "description", "license", "dependencies")}
    pins = [line for line in (folder / "constraints.txt").read_text().splitlines() if line and line[0] != "#"]
    tables = {
        "build-system": whole["build-system"],
        "project": project | {"requires-python": f"=={PYTHON}.*"},
        "project.scripts": whole["project"]["scripts"],
        "tool.uv": {"constraint-dependencies": pins},
    }
    return "\n".join(table(name, values) for name, values in tables.items()) + TORCH_FOR_THE_CPU


if __name__ == "__main__":
    print(bundled_project(Path(sys.argv[1])), end="")
