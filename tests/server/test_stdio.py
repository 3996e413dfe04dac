"""The server as a process, with no client library to smooth anything over."""

import subprocess

from benchmarks.service_processes import STATELESS, stdio_server


def test_a_session_survives_bad_messages_and_ends_cleanly(workspace):
    with stdio_server("--workspace", workspace.folder, cwd="/", stderr=subprocess.PIPE) as (process, wire):
        assert wire.greet()["serverInfo"]["name"] == "roomwright"
        for line in (b"", b"{not json", b"[]", b"\xff\xfe"):
            wire.write(line)
        assert wire.ask("no/such")["error"]["code"] == -32601
        for number in (float("nan"), float("inf")):
            answer = wire.ask("tools/call", name="edit_room", arguments={"scene": "room", "height": number})
            assert "height: should be a finite number" in answer["result"]["content"][0]["text"]
        wire.call("edit_scene", scene="room", objects=[{"id": "bed", "label": "lit d'été \N{BED}"}])
        assert "été \N{BED}" in wire.call("inspect_scene", scene="room")["poses"][0]
        assert wire.call("export_scene", scene="room", path="room.json")["path"] == str(workspace.exports / "room.json")

        solve = {"name": "optimize_layout", "arguments": {"scene": "room", "method": "paper"}}
        number = wire.send("tools/call", **solve, _meta={"progressToken": "solve"})
        assert wire.read()["params"]["progressToken"] == "solve"
        wire.notify("notifications/cancelled", requestId=number)
        assert wire.ask("ping")["result"] == {}

        process.stdin.close()
        while message := wire.read():
            assert "result" not in message
        assert process.wait() == 0
        assert b"Traceback" not in process.stderr.read()
    assert workspace.store.heads() == {"room": 3}


def test_the_stateless_protocol_needs_no_greeting(workspace):
    with stdio_server("--workspace", workspace.folder) as (_, wire):
        result = wire.ask("tools/call", name="inspect_scene", arguments={}, _meta=STATELESS)["result"]
    assert result["structuredContent"]["scenes"] == ["room (revision 2)"]
