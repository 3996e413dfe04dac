import signal

import pytest

from roomwright.tools import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace", allow=[tmp_path])


def pytest_configure():
    # A shell's background job ignores SIGINT, and so would every process that the tests start and interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
