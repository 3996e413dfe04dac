"""The HTTP server. Rules for addresses other than loopback are tried on the app in process, which listens nowhere."""

import hashlib
import json
import signal
from contextlib import asynccontextmanager, contextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from starlette.testclient import TestClient

from benchmarks import service_load
from benchmarks.service_processes import HELLO, http_server
from roomwright import tools
from roomwright.errors import Refusal
from roomwright.server import transfers
from roomwright.server.http import Site, build_app
from roomwright.server.tokens import Tokens
from tests.support.clients import Blocking, connected

URL = "https://rooms.example.org"
STREAMS = {"Accept": "application/json, text/event-stream"}
GREETING = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}


@pytest.fixture
def tokens(tmp_path):
    return Tokens(tmp_path / "tokens")


@pytest.fixture
def headers(tokens):
    return {name: {"Authorization": f"Bearer {tokens.issue(name)}"} | STREAMS for name in ("ana", "ben")}


@pytest.fixture
def app(workspace, tokens, headers):
    return build_app(tools.Workspace(workspace.folder), Site("0.0.0.0", 8765, [f"{URL}:443/mcp"], tokens.path))


@pytest.fixture
def web(app):
    with TestClient(app, URL) as web:
        yield web


@asynccontextmanager
async def transport(url, **options):
    async with (
        httpx2.AsyncClient(trust_env=False, timeout=120, **options) as http,
        streamable_http_client(f"{url}/mcp", http_client=http) as streams,
    ):
        yield streams


@contextmanager
def user(web, headers):
    """An MCP client of the app, on the event loop that runs it."""
    client = Client(transport(URL, transport=httpx2.ASGITransport(web.app), headers=headers))
    with web.portal.wrap_async_context_manager(client):
        yield Blocking(web.portal, client)


@pytest.mark.parametrize(
    ("site", "words"),
    [
        ({"host": "0.0.0.0", "url": [URL]}, "needs --tokens"),
        ({"host": "192.0.2.7"}, "needs --tokens"),
        ({"host": "::"}, "needs --tokens"),
        ({"url": [URL]}, "needs --tokens"),
        ({"host": ""}, "IP address"),
        ({"host": "rooms.example.org", "tokens": "tokens"}, "IP address"),
        ({"host": "0.0.0.0", "tokens": "tokens"}, "needs --url"),
        ({"url": ["rooms.example.org"], "tokens": "tokens"}, "should be like"),
        ({"url": ["https://*"], "tokens": "tokens"}, "should be like"),
        ({"tokens": "tokens"}, "--allow would share"),
        ({"port": 70000}, "--port"),
    ],
)
def test_a_site_that_would_be_open_is_refused(workspace, site, words):
    with pytest.raises(Refusal, match=words):
        build_app(workspace, Site(**site))


def statuses(web, headers):
    return {
        web.post("/mcp", json=GREETING, headers=STREAMS | headers).status_code,
        web.put("/files?path=a.txt", content=b"a", headers=headers).status_code,
        web.get("/files?path=a.txt", headers=headers).status_code,
    }


def test_every_route_needs_a_living_token(web, tokens, headers):
    assert statuses(web, headers["ana"]) == {200, 201}
    digest = tokens.digests()["ana"]
    for wrong in ({}, {"Authorization": "Bearer "}, {"Authorization": f"Bearer {digest}"}, {"Authorization": "ana"}):
        assert statuses(web, wrong) == {401}
    assert headers["ana"]["Authorization"].split()[1] not in tokens.path.read_text()
    tokens.revoke("ben")
    renewed = {"Authorization": f"Bearer {tokens.issue('ana')}"}
    assert statuses(web, headers["ben"]) == statuses(web, headers["ana"]) == {401}
    assert web.get("/files?path=a.txt", headers=renewed).content == b"a"


def test_every_route_checks_host_and_origin(web, headers):
    assert statuses(web, headers["ana"] | {"Origin": URL}) == {200, 201}
    assert statuses(web, headers["ana"] | {"Host": "rooms.example.org.example.net"}) == {421}
    for origin in ("https://example.net", "http://rooms.example.org", "null"):
        assert statuses(web, headers["ana"] | {"Origin": origin}) == {403}


def test_loopback_needs_no_token_but_checks_headers_and_serves_no_allowed_folder(workspace, folder):
    (folder / "plan.dxf").write_text("plan")
    with TestClient(build_app(workspace, Site()), "http://localhost:8765") as web:
        assert statuses(web, {}) == {200, 201}
        assert statuses(web, {"Host": "example.net:8765"}) == {421}
        assert statuses(web, {"Origin": "http://example.net"}) == {403}
        assert web.get("/files", params={"path": str(folder / "plan.dxf")}).status_code == 404


def test_each_token_has_its_own_scenes_files_and_sessions(web, headers):
    with user(web, headers["ana"]) as ana, user(web, headers["ben"]) as ben:
        ana.call("create_scene", scene="den", size=[3, 3])
        path = ana.call("export_scene", scene="den", path="den.json")["path"]
        assert ben.call("inspect_scene")["summary"] == "0 scenes."
        assert not any("scenes/" in str(resource.uri) for resource in ben.list_resources().resources)
        ben.call("create_scene", scene="den", size=[9, 9])
        for way in (path, "../../ana/exports/den.json"):
            assert "outside" in ben.refusal("import_scene", scene="copy", path=way)
            assert "outside" in ben.refusal("export_scene", scene="den", path=way, overwrite=True)
            assert web.get("/files", params={"path": way}, headers=headers["ben"]).status_code == 404
            assert web.put("/files", params={"path": way, "overwrite": "true"}, headers=headers["ben"]).is_error
    assert web.get("/files", params={"path": path}, headers=headers["ana"]).json()["room"]["outline"][2] == [3, 3]
    session = {"Mcp-Session-Id": web.post("/mcp", json=GREETING, headers=headers["ana"]).headers["mcp-session-id"]}
    ping = {"jsonrpc": "2.0", "id": 2, "method": "ping"}
    assert [web.post("/mcp", json=ping, headers=own | session).status_code for own in headers.values()] == [200, 404]


def test_uploads_are_whole_or_absent_and_replace_nothing_unasked(web, headers, workspace, monkeypatch):
    def put(content, **params):
        return web.put("/files", params={"path": "scans/é 1.xyz"} | params, content=content, headers=headers["ana"])

    monkeypatch.setattr(transfers, "MOST_BYTES", 10)
    assert put(b"0123456789").json()["sha256"] == hashlib.sha256(b"0123456789").hexdigest()
    assert put(b"0123456789").status_code == 201
    assert put(b"other").status_code == 409
    assert put(b"0123456789+", overwrite="true").status_code == 413
    assert put(iter([b"012345", b"6789+"]), overwrite="true").status_code == 413  # no length is declared
    assert put(b"a", path="../scenes.db", overwrite="true").status_code == 400
    assert put(b"a", path="").status_code == 400
    (kept,) = (workspace.folder / "users/ana/exports/scans").iterdir()
    assert kept.read_bytes() == b"0123456789"
    assert put(b"<script>", overwrite="true").status_code == 201
    fetched = web.get("/files", params={"path": "scans/é 1.xyz"}, headers=headers["ana"])
    assert (fetched.content, fetched.headers["content-type"]) == (b"<script>", "application/octet-stream")
    assert fetched.headers["content-disposition"].startswith("attachment")


def test_a_tokens_file_is_never_quoted_or_half_read(tokens):
    tokens.path.write_text("ana a-real-password\n")
    with pytest.raises(Refusal, match="line 1") as refusal:
        tokens.issue("ben")
    assert "password" not in str(refusal.value)
    with pytest.raises(Refusal, match="name"):
        tokens.issue("../ana")


def test_the_real_server_takes_a_file_and_gives_one_back_in_both_generations(tmp_path, tokens, headers):
    with (
        http_server("--workspace", tmp_path / "shared", "--tokens", tokens.path) as (process, url),
        httpx2.Client(base_url=url, headers=headers["ana"], trust_env=False, timeout=120) as web,
    ):
        web.put("/files?path=list.csv", content=b"id,category\nsofa,sofa\n").raise_for_status()
        for mode in ("auto", "legacy"):
            with connected(transport(url, headers=headers["ana"]), mode=mode) as client:
                assert "/files" in client.client.instructions
                client.call("create_scene", scene=mode, size=[4, 4])
                client.call("import_scene", scene=mode, path="list.csv")
                path = client.call("export_scene", scene=mode)["path"]
            assert json.loads(web.get("/files", params={"path": path}).content)["objects"][0]["id"] == "sofa"
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130


def test_clients_at_once_lose_no_update(tmp_path):
    with http_server("--workspace", tmp_path) as (process, url):
        result = service_load.run(url, process.pid, clients=4, calls=160, pause=0, seed=0)
    assert (result["calls"], result["failures"], result["lost_updates"]) == (160, [], 0)
