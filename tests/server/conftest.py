import pytest

from roomwright import tools
from roomwright.server.app import build_server
from tests.support.clients import connected


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "documents").mkdir()
    return folder


@pytest.fixture
def workspace(tmp_path, folder):
    """It holds the scene `room`, at revision 2."""
    workspace = tools.Workspace(tmp_path / "workspace", [folder])
    tools.create_scene(workspace, scene="room", size=[5, 4])
    tools.add_objects(workspace, scene="room", objects=[{"id": "Bed", "category": "bed", "size": [1.6, 2, 0.5]}])
    return workspace


@pytest.fixture
def client(workspace):
    with connected(build_server(workspace)) as client:
        yield client


@pytest.fixture(params=["auto", "legacy"])
def each_client(request, workspace):
    """One for each generation of the protocol."""
    with connected(build_server(workspace), mode=request.param) as client:
        assert (client.client.protocol_version >= "2026") == (request.param == "auto")
        yield client
