"""`roomwright design`: from a sentence to a scene, its pictures and a transcript."""

import json
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import anyio
from mcp import Client

from roomwright.commands.shell import command_line
from roomwright.errors import Refusal
from roomwright.evals.api import Stopped, Tokens, connect
from roomwright.evals.claude import Claude
from roomwright.evals.gateway import gateway, replayable
from roomwright.evals.storage import Line
from roomwright.formats import scene_json
from roomwright.formats.standing import standing_of
from roomwright.formats.text import printable
from roomwright.store.atomic import write_atomically
from roomwright.tools import Picture, Workspace, call

SCENE = "room"
VIEWS = {"plan.png": "plan", "view.png": "corner"}


def _show(line: Line) -> None:
    if "tool" in line:
        text = f"  {line['tool']}{' was refused' * line['refused']}: {line['reply']['summary']}"
    else:
        text = line["said"]
    print(*map(printable, text.splitlines()), sep="\n", flush=True)


def _keep_scene(workspace: Workspace, folder: Path) -> str:
    """Writes the scene and its pictures, and says how it stands."""
    if not (names := [name.lower() for name in workspace.store.heads()]):
        return "No scene was made."
    scene = workspace.store.load(SCENE if SCENE in names else names[0]).scene
    write_atomically(folder / "scene.json", scene_json.write(scene, workspace.store.files))
    for name, view in VIEWS.items():
        picture = call(workspace, "render_scene", {"scene": scene.name, "view": view})
        assert isinstance(picture, Picture)
        write_atomically(folder / name, picture.png)
    return f"The scene is {standing_of(scene).label}. It is kept in {folder}: scene.json, {', '.join(VIEWS)}."


def design(request: str, claude: Claude, folder: Path | None = None, allow: Sequence[Path] = ()) -> None:
    """Whatever stops Claude, what it made is kept. A stop before it had finished is then raised as a refusal."""
    if not request.strip():
        raise Refusal('Say what to design, such as "a 4 by 3 m study for two".')
    folder = folder or next(path for number in count(1) if not (path := Path(f"design-{number}")).exists())
    if folder.exists() and any(folder.iterdir()):
        raise Refusal(f"--out: {folder} is not empty. Give a new folder.")
    connect()
    workspace, tokens, log = Workspace(folder / "workspace", allow), Tokens(), list[Line]()
    prompt = f'{request}\n\nName the scene "{SCENE}". Nobody can answer questions: assume what is usual, and say so.'

    def record(line: Line) -> None:
        log.append(line)
        _show(line)

    async def converse() -> Stopped | None:
        async with gateway(workspace, record, hidden=()) as server, Client(server) as client:
            try:
                await claude.run(prompt, client, tokens, lambda text: record({"said": text}))
            except Stopped as stopped:
                return stopped
        return None

    print(f"Designing with {claude.model}, within {claude.budget:,} tokens and {claude.turns} turns.", flush=True)
    stop: Stopped | None = Stopped("interrupted", "Interrupted.")
    try:
        stop = anyio.run(converse)
    finally:
        heading = {"request": request, "author": claude.model, "stop": stop.reason if stop else "end_turn"}
        transcript = heading | {"tokens": tokens, "calls": replayable(log), "log": log}
        write_atomically(path := folder / "transcript.json", json.dumps(transcript, indent=1).encode())
        print(f"\nUsed {tokens}.\n{_keep_scene(workspace, folder)}")
        again = ["roomwright", "replay", str(path), "--workspace", str(folder / "replayed")]
        again += [f"--allow={place}" for place in allow]
        print(f"To repeat it with no key: {command_line(again)}", flush=True)
    if stop:
        raise Refusal(f"Stopped before the design was finished. {stop}")
