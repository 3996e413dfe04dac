"""Six mostly hidden chairs become six whole ones."""

import shutil
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import KDTree

from roomwright.demo.agent import Agent
from roomwright.formats.glb import Y_UP
from roomwright.scans.frame import Array, turn

SCENE = "dining"
SAMPLE = Path(__file__).with_name("chairs.npz")  # written by roomwright.demo.sample
MILLIMETRE, NEAR = 0.001, 0.02


def _covered(truth: Array, points: Array) -> float:
    return float(np.mean(KDTree(points).query(truth)[0] < NEAR))


async def reconstruct(agent: Agent) -> None:
    print("\nReconstruct six chairs from simulated partial scans")
    (folder := agent.folder / "chairs").mkdir(exist_ok=True)
    with np.load(SAMPLE) as sample:
        scans = {name: sample[name] * MILLIMETRE for name in sample if name.startswith("chair_")}
        truths = [turn(sample["surface"] * MILLIMETRE, yaw) + np.array([x, y, 0]) for x, y, yaw in sample["poses"]]
    instances = [{"id": name, "path": str(folder / f"{name}_scan.ply")} for name in scans]
    for instance, points in zip(instances, scans.values(), strict=True):
        trimesh.PointCloud(points).export(instance["path"])

    await agent.call("create_scene", scene=SCENE, size=[5, 4])
    reply = await agent.call("reconstruct_group", instances=instances, floor=0, scene=SCENE, category="dining chair")
    for row, points, truth in zip(reply["instances"], scans.values(), truths, strict=True):
        mesh = trimesh.load_mesh(shutil.copyfile(row["mesh"], folder / f"{row['id']}.glb"))
        surface = trimesh.sample.sample_surface(mesh, 20_000, seed=0)[0] @ Y_UP
        before, after = _covered(truth, points), _covered(truth, surface)
        shares = ", ".join(f"{row[source]:.0%} {source}" for source in ("observed", "borrowed", "generated"))
        print(f"    {row['id']}: within 2 cm of {before:.0%} of the true surface as scanned, now {after:.0%}; {shares}")
    print(f"  Scans beside results: {shutil.copyfile(reply['pictures'][0], agent.folder / 'reconstruction.png')}")
    await agent.export("dining.glb", SCENE)
