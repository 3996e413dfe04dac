"""Times render_scene over stdio, and redraws the manual's pictures: python -m benchmarks.pictures [--images DIR]"""

import argparse
import base64
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import anyio
from mcp import Client, StdioServerParameters

from roomwright.tools import Workspace, call
from tests.render.rooms import apartment, banquet, bedroom

REPEATS = 5
ALL_OVERLAYS = {"overlays": ["routes", "clearances", "dimensions"]}
VIEWS: dict[str, dict[str, Any]] = {
    "plan": {},
    "overlays": ALL_OVERLAYS,
    "corner": {"view": "corner"},
    "above": {"view": "above"},
    "eye": {"view": "eye"},
    "elevation": {"view": "elevation", "wall": "wall_3"},
}
MANUAL: dict[str, dict[str, Any]] = {
    "plan": {},
    "overlays": ALL_OVERLAYS,
    "corner": {"view": "corner"},
    "eye": {"view": "eye"},
    "elevation": {"view": "elevation", "wall": "wall_1"},
}


async def time_views(folder: str, scenes: list[str]) -> None:
    server = StdioServerParameters(
        command=str(Path(sys.executable).with_name("roomwright")), args=["serve", "--workspace", folder]
    )
    print(f"Median of {REPEATS} warm round trips in ms, and the PNG's size in kB\n")
    print(f"{'objects':>8}" + "".join(f"{view:>14}" for view in VIEWS))
    async with Client(server) as client:
        for scene in scenes:
            cells = []
            for view in VIEWS.values():
                seconds = []
                for _ in range(REPEATS + 1):
                    start = time.perf_counter()
                    result = await client.call_tool("render_scene", {"scene": scene, **view})
                    seconds.append(time.perf_counter() - start)
                size = len(base64.b64decode(result.content[0].data))
                cells.append(f"{1000 * statistics.median(seconds[1:]):8.0f}{size / 1000:6.0f}")
            print(f"{len(Workspace(folder).store.load(scene).scene.objects):8}" + "".join(cells), flush=True)


def draw_manual(workspace: Workspace, folder: Path) -> None:
    scene = apartment(workspace)
    call(workspace, "edit_scene", {"scene": scene, "objects": [{"id": "*", "pinned": True}]})
    print(call(workspace, "optimize_layout", {"scene": scene})["summary"])
    folder.mkdir(parents=True, exist_ok=True)
    for name, view in MANUAL.items():
        (folder / f"apartment-{name}.png").write_bytes(call(workspace, "render_scene", {"scene": scene, **view}).png)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, help="write the manual's pictures here, and time nothing")
    images = parser.parse_args().images
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(folder)
        if images:
            draw_manual(workspace, images)
        else:
            halls = [banquet(workspace, *tables, f"hall_{n}") for n, tables in enumerate([(5, 1), (7, 1), (7, 4)])]
            anyio.run(time_views, folder, [bedroom(workspace), apartment(workspace), *halls])


if __name__ == "__main__":
    main()
