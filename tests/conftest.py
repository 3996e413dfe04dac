import pytest

from roomwright.tools import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace", allow=[tmp_path])
