"""Six mostly hidden chairs round a table become six whole ones, through the real server.

usage: python examples/reconstruct_demo.py FOLDER
The scans are simulated, which needs the `train` extra.
"""

import asyncio
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from mcp import Client, StdioServerParameters

from roomwright.training.evaluation import Subject, Truth
from roomwright.training.pieces import FIRST_HELD_OUT_STYLE, catalogue_piece

SEATS = [(x, y, yaw) for y, yaw in [(1.15, 0.0), (2.85, np.pi)] for x in (1.8, 2.5, 3.2)]


def write_scans(folder: Path) -> dict[Path, Truth]:
    """Scans of a design that the model never trained on, each with the true surface to score it by."""
    chair, rng = Subject(catalogue_piece("dining_chair", "chair", FIRST_HELD_OUT_STYLE)), np.random.default_rng(0)
    scans = {}
    for number, (x, y, yaw) in enumerate(SEATS, 1):
        points, truth = chair.scan(rng, pose=(x, y, yaw + rng.normal(0, 0.2)))
        trimesh.PointCloud(points).export(path := folder / f"chair_{number}_scan.ply")
        scans[path] = truth
    return scans


async def call(client: Client, tool: str, **arguments: Any) -> dict[str, Any]:
    result = await client.call_tool(tool, arguments)
    if result.is_error:
        sys.exit(f"{tool}: {result.content[0].text}")
    reply = json.loads(result.content[0].text)
    print(f"{tool}: {reply['summary']}")
    return reply


async def main(folder: Path, workspace: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    scans = write_scans(folder)
    arguments = ["serve", "--workspace", workspace, "--allow", str(folder)]
    server = StdioServerParameters(command=str(Path(sys.executable).with_name("roomwright")), args=arguments)
    async with Client(server) as client:
        await call(client, "create_scene", scene="dining", size=[5, 4])
        instances = [{"path": str(path), "id": path.stem.removesuffix("_scan")} for path in scans]
        reply = await call(
            client, "reconstruct_group", instances=instances, floor=0, scene="dining", category="dining chair"
        )
        while reply.get("state") == "running":
            reply = await call(client, "job", id=reply["job"])
        await call(client, "export_scene", scene="dining", format="glb", path=str(folder / "dining.glb"))
    for row, (path, truth) in zip(reply["instances"], scans.items(), strict=True):
        mesh = trimesh.load_mesh(shutil.copy(row["mesh"], folder / f"{row['id']}.glb"))
        points = trimesh.load(path).vertices
        before, after = truth.score(points, np.zeros_like(points)), truth.score_mesh(mesh.vertices, mesh.faces)
        shares = ", ".join(f"{row[source]:.0%} {source}" for source in ("observed", "borrowed", "generated"))
        print(f"  {row['id']}: {before.chamfer:.1f}% of its size from the truth, now {after.chamfer:.1f}%; {shares}")
    print(f"Scans beside results: {shutil.copy(reply['pictures'][0], folder / 'reconstruction.png')}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(sys.argv[1] if len(sys.argv) > 1 else "out").resolve() / "reconstruction", scratch))
