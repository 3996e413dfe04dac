"""Many clients make mixed calls on one HTTP server. Reports failures, lost updates, memory and latency.

usage: python -m benchmarks.service_load [--clients 20] [--calls 10000] [--pause 0.4] [--seed 0]

Each client designs a room of its own and edits a hall that all share, waiting a random time with mean --pause seconds
between calls. Half speak each generation of the protocol. Memory is read from /proc, so it needs Linux.
"""

import argparse
import json
import random
import re
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.service_processes import HELLO, STATELESS, http_server

MIX = {
    **{"move": 20, "add or remove": 15, "relate": 10, "edit the hall": 15},
    **{"inspect": 24, "search": 5, "history": 4, "check": 2, "export": 3, "draw": 1, "solve": 1},
}
EDITS = ("move", "add or remove", "relate", "edit the hall")
FURNITURE = ("bed", "desk", "chair", "wardrobe", "nightstand", "bookcase", "plant", "armchair")


class Connection:
    """Plain HTTP, because twenty of the library's clients would cost more than the server that they measure."""

    def __init__(self, url, modern):
        self.http, self.modern, self.ids = HTTPConnection(url.removeprefix("http://"), timeout=300), modern, count()
        self.headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        if not modern:
            greeting, _ = self._post({"id": "hello", "method": "initialize", "params": HELLO})
            self.headers["Mcp-Session-Id"] = greeting.headers["mcp-session-id"]
            self._post({"method": "notifications/initialized"})
        self.headers["MCP-Protocol-Version"] = "2026-07-28" if modern else HELLO["protocolVersion"]

    def _post(self, message, headers=()):
        self.http.request(
            "POST", "/mcp", json.dumps({"jsonrpc": "2.0"} | message).encode(), self.headers | dict(headers)
        )
        response = self.http.getresponse()
        return response, response.read().decode()

    def call(self, tool, /, **arguments):
        params = {"name": tool, "arguments": arguments} | ({"_meta": STATELESS} if self.modern else {})
        message = {"id": next(self.ids), "method": "tools/call", "params": params}
        _, body = self._post(message, {"Mcp-Method": "tools/call", "Mcp-Name": tool})
        answer = json.loads((re.findall(r"^data: (.+)$", body, re.MULTILINE) or [body])[-1])
        if "result" not in answer or answer["result"].get("isError"):
            raise RuntimeError(f"{tool}: {answer}")
        return answer["result"].get("structuredContent", {})

    def close(self):
        self.http.close()


class Designer:
    """Every change that it makes is a real one, so it knows what revision each must get."""

    def __init__(self, call, name, rng):
        self.call, self.name, self.rng = call, name, rng
        self.stool, self.label, self.hall_revisions, self.gaps = None, None, [], count(1)
        call("create_scene", scene=name, size=[6, 5], doors=[{"id": "door", "center": [1, 0]}])
        call("add_objects", scene=name, objects=[{"id": thing, "category": thing} for thing in FURNITURE])
        relations = [{"kind": "against_wall", "source": thing, "target": "any"} for thing in ("bed", "wardrobe")]
        relations += [{"kind": "seats", "source": "chair", "target": "desk"}]
        relations += [{"kind": "left_of", "source": "nightstand", "target": "bed", "align": "back", "id": "beside"}]
        call("add_relation", scene=name, relations=relations)
        self.revision, self.lost = self.solved()["revision"], 0

    def solved(self):
        reply = self.call("optimize_layout", scene=self.name, seed=self.rng.randrange(10**9))
        while reply.get("state") == "running":
            reply = self.call("job", id=reply["job"])
        return reply

    def changed(self, reply):
        self.lost += reply["revision"] != self.revision + 1
        self.revision = reply["revision"]

    def act(self, action, step):
        call, scene, rng = self.call, self.name, self.rng
        match action:
            case "move":
                place = {"id": rng.choice(FURNITURE), "x": rng.uniform(1, 5), "y": rng.uniform(1, 4)}
                self.changed(call("edit_scene", scene=scene, objects=[place]))
            case "add or remove" if self.stool:
                self.changed(call("edit_scene", scene=scene, remove=[self.stool]))
                self.stool = None
            case "add or remove":
                self.stool = f"stool_{step}"
                self.changed(call("add_objects", scene=scene, objects=[{"id": self.stool, "category": "stool"}]))
            case "relate":
                self.changed(
                    call("edit_scene", scene=scene, relations=[{"id": "beside", "gap": next(self.gaps) / 1e4}])
                )
            case "edit the hall":
                self.label = f"step {step}"
                reply = call("edit_scene", scene="hall", objects=[{"id": scene, "label": self.label}])
                self.hall_revisions.append(reply["revision"])
            case "inspect":
                call(
                    "inspect_scene", scene=rng.choice([scene, "hall"]), show=rng.choice(["poses", "relations", "room"])
                )
            case "search":
                call("search_catalog", query=rng.choice(FURNITURE))
            case "history":
                call("scene_history", scene=scene)
            case "check":
                call("check_collisions", scene=scene)
            case "export":
                call("export_scene", scene=scene, format=rng.choice(["json", "csv", "svg"]))
            case "draw":
                call("render_scene", scene=scene)
            case "solve":
                self.changed(self.solved())


def megabytes_of(pid):
    return round(int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024)


def run(url, pid, clients, calls, pause, seed):
    seconds, failures, memory, made = defaultdict(list), [], {}, count(1)
    connections = [Connection(url, modern=number % 2) for number in range(clients)]
    names, call = [f"client_{number}" for number in range(clients)], connections[0].call
    call("create_scene", scene="hall", size=[20, 20])
    call("add_objects", scene="hall", objects=[{"id": name, "category": "chair"} for name in names])
    designers = [Designer(c.call, n, random.Random(f"{seed}{n}")) for c, n in zip(connections, names, strict=True)]

    def work(designer):
        for step, action in enumerate(designer.rng.choices(list(MIX), list(MIX.values()), k=calls // clients)):
            time.sleep(pause * designer.rng.expovariate(1))
            began = time.perf_counter()
            try:
                designer.act(action, step)
            except (RuntimeError, OSError, KeyError) as error:
                failures.append(repr(error))
            seconds["edits" if action in EDITS else action].append(time.perf_counter() - began)
            if (done := next(made)) % max(calls // 10, 1) == 0:
                memory[done] = megabytes_of(pid)

    began = time.perf_counter()
    with ThreadPoolExecutor(clients) as threads:
        list(threads.map(work, designers))
    elapsed = time.perf_counter() - began
    with closing(Connection(url, modern=True)) as checker:
        hall = json.loads(Path(checker.call("export_scene", scene="hall")["path"]).read_bytes())
    revisions = sorted(number for designer in designers for number in designer.hall_revisions)
    lost = sum(number != expected for expected, number in enumerate(revisions, 3))
    lost += sum(d.lost + (d.label != item.get("label")) for d, item in zip(designers, hall["objects"], strict=True))
    for connection in connections:
        connection.close()
    return {
        "calls": (total := sum(map(len, seconds.values()))),
        "calls_a_second": round(total / elapsed),
        "failures": failures[:5],
        "lost_updates": lost,
        "megabytes_after_calls": memory,
        "edits_within_100_ms": round(float(np.mean(np.array(seconds["edits"]) <= 0.1)), 4),
        "median_and_99th_ms": {
            name: (1000 * np.percentile(times, [50, 99])).round().tolist() for name, times in sorted(seconds.items())
        },
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"clients": 20, "calls": 10_000, "pause": 0.4, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    options = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as scratch, http_server("--workspace", scratch) as (process, address):
        print(json.dumps(result := run(address, process.pid, **options)))
    sys.exit(bool(result["failures"] or result["lost_updates"]))
