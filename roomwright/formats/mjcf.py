"""MuJoCo's XML, in one file: meshes are written inline."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from numpy.typing import NDArray

from roomwright.catalog.curves import Floats
from roomwright.formats.exported import Exported
from roomwright.formats.standing import standing_of
from roomwright.formats.text import numbers, printable
from roomwright.meshes.graph import Mesh
from roomwright.meshes.occupancy import spawn_of
from roomwright.meshes.physics import RigidBody, rigid_bodies
from roomwright.meshes.scene import scene_graph
from roomwright.schemas.scene import Pose, Scene

GRAIN = 1e-4  # vertices are whole tenths of a millimetre, which are short and quick to write


def _placement(pose: Pose, yaw: float) -> dict[str, str]:
    half_turn = math.radians(yaw) / 2
    return {
        "pos": numbers((pose.x, pose.y, pose.z)),
        "quat": numbers((math.cos(half_turn), 0, 0, math.sin(half_turn)), 9),
    }


class _Geoms:
    """Each body's geoms, with their meshes and materials declared once."""

    def __init__(self, assets: Element) -> None:
        self.assets, self.materials = assets, set[str]()
        self.drawn: dict[Mesh, list[Element]] = {}
        self.solid: dict[str, list[Element]] = {}

    def _mesh(self, name: str, vertices: Floats, faces: NDArray[np.int64]) -> str:
        grains = (vertices / GRAIN).round().astype(int)
        # MuJoCo wants four vertices, even of one triangle.
        SubElement(
            self.assets,
            "mesh",
            name=name,
            vertex=numbers(np.resize(grains, (max(len(grains), 4), 3))),
            face=numbers(faces),
        )
        return name

    def of(self, rigid: RigidBody) -> list[Element]:
        mesh, shapes = rigid.node.mesh, rigid.colliders_name
        if mesh not in self.drawn:
            self.drawn[mesh] = []
            for primitive in mesh.by_material():
                material = primitive.material
                if material.name not in self.materials:
                    self.materials.add(material.name)
                    rgba = (*np.divide(material.colour, 255), material.opacity)
                    SubElement(self.assets, "material", name=material.name, rgba=numbers(rgba, 3))
                asset = self._mesh(f"{mesh.name}:{material.name}", primitive.vertices, primitive.faces)
                self.drawn[mesh].append(Element("geom", {"class": "room_visual"}, mesh=asset, material=material.name))
        if rigid.colliders and shapes not in self.solid:
            self.solid[shapes] = []
            for number, (vertices, low, high, faces) in enumerate(rigid.colliders):
                if faces is None:
                    form = {"type": "box", "pos": numbers((low + high) / 2), "size": numbers((high - low) / 2)}
                else:
                    form = {"type": "mesh", "mesh": self._mesh(f"{shapes}:{number}", vertices, faces)}
                self.solid[shapes].append(Element("geom", {"class": "room_collision"} | form))
        return self.drawn[mesh] + (self.solid[shapes] if rigid.colliders else [])


def write(scene: Scene, files: Path) -> Exported:
    standing = standing_of(scene)
    rigids, notes = rigid_bodies(scene, scene_graph(scene, files), standing.clashing)
    root = Element("mujoco", model=f"{scene.name} ({standing.label})" if standing.failing else scene.name)
    SubElement(root, "option", integrator="implicitfast")
    SubElement(root, "size", memory=f"{32 + len(rigids)}M")
    defaults = SubElement(root, "default")
    visual = {"type": "mesh", "contype": "0", "conaffinity": "0", "group": "2", "density": "0"}
    SubElement(SubElement(defaults, "default", {"class": "room_visual"}), "geom", visual)
    SubElement(SubElement(defaults, "default", {"class": "room_collision"}), "geom", group="3")
    SubElement(
        SubElement(defaults, "default", {"class": "room_mesh"}), "mesh", scale=numbers([GRAIN] * 3), inertia="shell"
    )
    assets, world, custom = (SubElement(root, tag) for tag in ("asset", "worldbody", "custom"))
    SubElement(custom, "text", name="layout", data=standing.label)
    SubElement(world, "light", directional="true", dir="0.2 0.3 -1", castshadow="false", diffuse="0.5 0.5 0.5")
    SubElement(world, "geom", {"class": "room_collision"}, name="#ground", type="plane", size="0 0 1")

    geoms = _Geoms(assets)
    for rigid in rigids:
        name, item = rigid.node.name, rigid.node.item
        # MuJoCo keeps the name "world" for its own.
        body = SubElement(
            world, "body", _placement(rigid.node.pose, rigid.node.pose.yaw), name=name + "#" * (name == "world")
        )
        if rigid.mass:
            SubElement(body, "freejoint", name=name)
            SubElement(
                body,
                "inertial",
                pos=numbers(rigid.centre),
                mass=str(rigid.mass),
                diaginertia=numbers(rigid.inertia, 12),
            )
        body.extend(geoms.of(rigid))
        for key, text in {"category": item.category, "label": item.label}.items() if item else ():
            if text and printable(text).strip():
                SubElement(custom, "text", name=f"{name}:{key}", data=printable(text))
    for mesh in assets.iter("mesh"):
        mesh.set("class", "room_mesh")
    if spawn := spawn_of(scene):
        # A robot's own forward is +x.
        SubElement(world, "site", _placement(spawn.pose, spawn.pose.yaw + 90), name="spawn", size="0.05", group="4")
        SubElement(custom, "numeric", name="spawn_radius", data=str(spawn.radius))
    indent(root)
    return Exported(
        tostring(root, "utf-8"), [*notes, spawn.note if spawn else "No floor is free, so there is no spawn."]
    )
