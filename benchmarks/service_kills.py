"""Kills servers at random moments while they edit, and checks that every acknowledged change survives.

usage: python -m benchmarks.service_kills [--kills 200] [--seed 0]

Two servers at a time share one scene. Each is the real stdio server, forked from this process so that its life is
spent opening the store and editing, not importing. A new workspace is begun every 20 kills, so creation is hit too.
"""

import argparse
import json
import os
import random
import signal
import sqlite3
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from benchmarks.service_processes import HELLO, Wire
from roomwright.server.app import serve_stdio
from roomwright.server.loading import SOLVER, load
from roomwright.tools import Workspace

KILLS_A_WORKSPACE, CALLS = 20, 12


class Life:
    """A server that is sent all its calls at once. Each edit adds two objects, so half of one would show."""

    def __init__(self, folder, name):
        (its_input, outgoing), (incoming, its_output) = os.pipe(), os.pipe()
        sys.stdout.flush()
        if not (pid := os.fork()):
            try:
                os.dup2(its_input, 0), os.dup2(its_output, 1), os.close(outgoing)
                serve_stdio(Workspace(folder))
            except BaseException:
                sys.excepthook(*sys.exc_info())
            finally:
                os._exit(1)
        os.close(its_input), os.close(its_output)
        self.pid, self.name, self.wire = pid, name, Wire(os.fdopen(outgoing, "wb"), os.fdopen(incoming, "rb"))
        self.sent, self.added, self.exported = {}, set(), []

    def start_editing(self):
        self.wire.ask("initialize", **HELLO)
        self.wire.notify("notifications/initialized")
        self.wire.call("create_scene", scene="hall", size=[50, 50])
        for number in range(CALLS):
            objects = [{"id": f"{self.name}n{number}", "category": "stool", "count": 2}]
            tool, arguments = ("add_objects", {"objects": objects}) if number % 4 < 3 else ("export_scene", {})
            self.sent[self.wire.send("tools/call", name=tool, arguments={"scene": "hall", **arguments})] = objects[0]

    def hear(self):
        if (message := self.wire.read()) is None:
            return False
        assert not message["result"].get("isError"), message
        if path := message["result"]["structuredContent"].get("path"):
            self.exported.append(Path(path))
        else:
            self.added.add(self.sent[message["id"]]["id"])
        return True

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)
        assert os.waitpid(self.pid, 0)[1] == signal.SIGKILL, "the server had stopped by itself"
        while self.hear():
            pass
        self.wire.incoming.close()
        with suppress(BrokenPipeError):
            self.wire.outgoing.close()


def lost_from(folder, acknowledged):
    """Opens the store as the next server would, and counts what is missing or half done."""
    store = Workspace(folder).store
    with closing(sqlite3.connect(folder / "scenes.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    scene, revision = store.load("hall") if store.heads() else (None, 1)
    ids = {item.id for item in scene.objects} if scene else set()
    assert len(ids) == 2 * (revision - 1), "a call was applied in part"
    for path in folder.glob("exports/*.json"):
        json.loads(path.read_bytes())
    return sum(not {f"{name}_1", f"{name}_2"} <= ids for name in acknowledged)


def run(root, kills, rng):
    totals = dict.fromkeys(("kills", "while_starting", "with_calls_in_flight", "acknowledged", "lost"), 0)
    for first in range(0, kills, KILLS_A_WORKSPACE):
        folder, acknowledged = root / str(first), set()
        for pair in range(first, min(first + KILLS_A_WORKSPACE, kills), 2):
            lives = [Life(folder, f"k{pair + number}") for number in range(2)]
            if rng.random() < (0.5 if pair == first else 0.1):
                time.sleep(rng.uniform(0, 0.02))
            else:
                for life in lives:
                    life.start_editing()
            for life in lives:
                for _ in range(rng.randrange(CALLS - 2) if life.sent else 0):
                    life.hear()
                time.sleep(rng.uniform(0, 0.005))
                life.kill()
                acknowledged |= life.added
                totals["kills"] += 1
                totals["while_starting"] += not life.sent
                totals["with_calls_in_flight"] += len(life.added) + len(life.exported) < len(life.sent)
                totals["acknowledged"] += len(life.added) + len(life.exported)
                totals["lost"] += sum(not path.exists() for path in life.exported)
            totals["lost"] += lost_from(folder, acknowledged)
    return totals


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    load(SOLVER)
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(result := run(Path(scratch), options.kills, random.Random(options.seed))))
    sys.exit(result["lost"] > 0)
