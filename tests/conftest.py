import os
import signal
import sys
from pathlib import Path

import pytest

from roomwright.tools import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace", allow=[tmp_path])


def pytest_configure(config):
    # A shell's background job ignores SIGINT, and so would every process that the tests start and interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if config.option.markexpr == "not external":
        hide_outside_programs_and_models(config)


def hide_outside_programs_and_models(config):
    """A test that lacks its `external` mark then fails everywhere, not only on a new machine."""
    os.environ["PATH"] = str(Path(sys.executable).parent)
    os.environ["HF_HUB_CACHE"] = str(config.rootpath / ".pytest_cache" / "no-models")
    os.environ["HF_HUB_OFFLINE"] = "1"
