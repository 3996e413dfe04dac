"""The optional packages."""

from importlib.util import find_spec

from roomwright.errors import Refusal


def require(package: str, purpose: str) -> None:
    """Each extra has the name of the package that it installs."""
    if find_spec(package) is None:
        raise Refusal(f"{purpose} needs the {package} package: run pip install '.[{package}]' in Roomwright's folder.")
