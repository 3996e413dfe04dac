import os
import signal
import sys
import threading
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from roomwright.tools import Workspace

# What each requirement of the dev extra is imported as, where that is not its name.
MODULES = {"usd-core": ["pxr"], "roomwright": ["laspy", "pye57", "pypcd4", "pyproj"]}
MOST_WORKERS = 4  # each loads torch


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace", allow=[tmp_path])


def pytest_configure(config):
    # A shell's background job ignores SIGINT, and so would every process that the tests start and interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if config.getoption("numprocesses", None):
        os.environ["OMP_NUM_THREADS"] = "1"  # for the workers, whose thread pools would fight over the cores
    if config.option.markexpr == "not external":
        hide_outside_programs_and_models(config)
        sys.meta_path.append(SkipWhatHasNoBuild(config.rootpath / "pyproject.toml"))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_WORKERS)


def hide_outside_programs_and_models(config):
    """A test that lacks its `external` mark then fails everywhere, not only on a new machine."""
    os.environ["PATH"] = str(Path(sys.executable).parent)
    os.environ["HF_HUB_CACHE"] = str(config.rootpath / ".pytest_cache" / "no-models")
    os.environ["HF_HUB_OFFLINE"] = "1"


class SkipWhatHasNoBuild:
    """The last import finder: skips a test that imports a package which the dev extra leaves out on this platform.

    Any other missing package is still an error. On CI's platform nothing is left out.
    """

    def __init__(self, pyproject):
        dev = map(Requirement, tomllib.loads(pyproject.read_text())["project"]["optional-dependencies"]["dev"])
        left_out = [each.name for each in dev if each.marker and not each.marker.evaluate()]
        self.modules = {module for name in left_out for module in MODULES.get(name, [name])}

    def find_spec(self, name, path, target=None):
        # A skip would kill a server's thread. There, the tool refuses the call as it does for any missing extra.
        if name in self.modules and threading.current_thread() is threading.main_thread():
            pytest.skip(f"{name} is not installed on this platform: see docs/install.md", allow_module_level=True)
