"""OpenUSD text with UsdPhysics: instanced looks and colliders under a prim for each thing."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pxr import Gf, Sdf, Tf, Vt

from roomwright.catalog.curves import Floats
from roomwright.formats.exported import Exported
from roomwright.formats.standing import standing_of
from roomwright.formats.text import printable
from roomwright.meshes.convex import Collider, cuboid
from roomwright.meshes.graph import Mesh, Primitive
from roomwright.meshes.materials import linear
from roomwright.meshes.occupancy import spawn_of
from roomwright.meshes.physics import RigidBody, rigid_bodies
from roomwright.meshes.scene import scene_graph
from roomwright.schemas.scene import Pose, Scene

# Specs are written straight into the layer: through a stage, every attribute would recompose it.
Prim = Any
Types = Sdf.ValueTypeNames
BOX_ORDER = Vt.TokenArray(["xformOp:translate", "xformOp:scale"])


@cache
def _applied(schemas: tuple[str, ...]) -> Any:
    return Sdf.TokenListOp.Create(prependedItems=list(schemas))


def _prim(parent: Prim, name: str, kind: str, *schemas: str) -> Prim:
    name = Tf.MakeValidIdentifier("_" * name[0].isdigit() + name.lstrip("#"))
    while name in parent.nameChildren:
        name += "_"
    prim = Sdf.PrimSpec(parent, name, Sdf.SpecifierDef, kind)
    if schemas:
        prim.SetInfo("apiSchemas", _applied(schemas))
    return prim


def _set(prim: Prim, name: str, kind: Any, value: object = None, uniform: bool = False) -> Any:
    attribute = Sdf.AttributeSpec(prim, name, kind, Sdf.VariabilityUniform if uniform else Sdf.VariabilityVarying)
    if value is not None:
        attribute.default = value
    return attribute


def _points(values: Any) -> Any:
    return Vt.Vec3fArray.FromNumpy(np.round(values, 5).astype(np.float32))


def _place(prim: Prim, pose: Pose, yaw: float) -> None:
    _set(prim, "xformOp:translate", Types.Double3, (pose.x, pose.y, pose.z))
    _set(prim, "xformOp:orient", Types.Quatd, Gf.Rotation((0, 0, 1), yaw).GetQuat())
    _set(prim, "xformOpOrder", Types.TokenArray, ["xformOp:translate", "xformOp:orient"], uniform=True)


def _mesh(prim: Prim, vertices: Floats, faces: NDArray[np.int64]) -> None:
    _set(prim, "points", Types.Point3fArray, _points(vertices))
    _set(prim, "extent", Types.Float3Array, _points([vertices.min(0), vertices.max(0)]))
    _set(prim, "faceVertexCounts", Types.IntArray, Vt.IntArray.FromNumpy(np.full(len(faces), 3, np.int32)))
    _set(prim, "faceVertexIndices", Types.IntArray, Vt.IntArray.FromNumpy(faces.astype(np.int32).ravel()))
    _set(prim, "subdivisionScheme", Types.Token, "none", uniform=True)


def _look(parent: Prim, primitive: Primitive, library: Prim) -> None:
    mesh = _prim(parent, primitive.material.name, "Mesh", "MaterialBindingAPI")
    _mesh(mesh, primitive.vertices, primitive.faces)
    varied = primitive.vertex_colours is not None
    colours = _points(
        linear([primitive.material.colour] if primitive.vertex_colours is None else primitive.vertex_colours)
    )
    _set(mesh, "primvars:displayColor", Types.Color3fArray, colours).SetInfo(
        "interpolation", "vertex" if varied else "constant"
    )
    _set(mesh, "doubleSided", Types.Bool, primitive.material.double_sided, uniform=True)
    # An instance cannot bind to anything outside its prototype, so the shared material is referenced into it.
    material = _prim(parent, f"{primitive.material.name}_material", "Material")
    shared = library.nameChildren.get(primitive.material.name) or _material(library, primitive)
    material.referenceList.Prepend(Sdf.Reference(primPath=shared.path))
    Sdf.RelationshipSpec(mesh, "material:binding", custom=False).targetPathList.explicitItems = [material.path]


def _material(library: Prim, primitive: Primitive) -> Prim:
    material = _prim(library, primitive.material.name, "Material")
    shader = _prim(material, "surface", "Shader")
    _set(shader, "info:id", Types.Token, "UsdPreviewSurface", uniform=True)
    diffuse = _set(shader, "inputs:diffuseColor", Types.Color3f, tuple(linear(primitive.material.colour).round(4)))
    _set(shader, "inputs:metallic", Types.Float, primitive.material.metallic)
    _set(shader, "inputs:opacity", Types.Float, float(primitive.material.opacity))
    if primitive.vertex_colours is not None:
        reader = _prim(material, "colours", "Shader")
        _set(reader, "info:id", Types.Token, "UsdPrimvarReader_float3", uniform=True)
        _set(reader, "inputs:varname", Types.String, "displayColor")
        diffuse.connectionPathList.explicitItems = [_set(reader, "outputs:result", Types.Float3).path]
    output = _set(shader, "outputs:surface", Types.Token)
    _set(material, "outputs:surface", Types.Token).connectionPathList.explicitItems = [output.path]
    return material


def _collider(parent: Prim, number: int, shape: Collider) -> None:
    if shape.faces is None:
        prim = _prim(parent, f"box_{number}", "Cube", "PhysicsCollisionAPI")
        middle, half = np.round([(shape.low + shape.high) / 2, (shape.high - shape.low) / 2], 6).tolist()
        _set(prim, "xformOp:translate", Types.Double3, Gf.Vec3d(*middle))
        _set(prim, "xformOp:scale", Types.Double3, Gf.Vec3d(*half))
        _set(prim, "xformOpOrder", Types.TokenArray, BOX_ORDER, uniform=True)
    else:
        prim = _prim(parent, f"hull_{number}", "Mesh", "PhysicsCollisionAPI", "PhysicsMeshCollisionAPI")
        _mesh(prim, shape.vertices, shape.faces)
        _set(prim, "physics:approximation", Types.Token, "convexHull", uniform=True)


def _instance(parent: Prim, name: str, prototype: Prim) -> Prim:
    prim = _prim(parent, name, "Xform")
    prim.referenceList.Prepend(Sdf.Reference(primPath=prototype.path))
    prim.instanceable = True
    return prim


def _thing(parent: Prim, rigid: RigidBody) -> Prim:
    node = rigid.node
    prim = _prim(parent, node.name, "Xform", *(("PhysicsRigidBodyAPI", "PhysicsMassAPI") if rigid.mass else ()))
    about = node.item.model_dump(include={"category", "label"}, exclude_none=True) if node.item else {}
    prim.kind = "component"
    prim.customData = {"id": node.name, "role": node.role} | {key: printable(text) for key, text in about.items()}
    _place(prim, node.pose, node.pose.yaw)
    if rigid.mass:
        _set(prim, "physics:mass", Types.Float, rigid.mass)
        _set(prim, "physics:centerOfMass", Types.Point3f, tuple(rigid.centre.round(6).tolist()))
        _set(prim, "physics:diagonalInertia", Types.Float3, tuple(rigid.inertia.tolist()))
        _set(prim, "physics:principalAxes", Types.Quatf, Gf.Quatf(1))
    return prim


def write(scene: Scene, files: Path) -> Exported:
    standing, spawn = standing_of(scene), spawn_of(scene)
    rigids, notes = rigid_bodies(scene, scene_graph(scene, files), standing.clashing)
    for floor in (rigid for rigid in rigids if rigid.node.role == "floor"):
        slab = floor.node.mesh.vertices
        floor.colliders = [cuboid(slab.min(0), slab.max(0))]
    layer = Sdf.Layer.CreateAnonymous(".usda")
    with Sdf.ChangeBlock():
        layer.documentation, layer.defaultPrim = f"{scene.name}: {standing.label}", "World"
        for key, value in {"upAxis": "Z", "metersPerUnit": 1.0, "kilogramsPerUnit": 1.0}.items():
            layer.pseudoRoot.SetInfo(key, value)
        world = _prim(layer.pseudoRoot, "World", "Xform")
        world.kind, world.customData = "assembly", {"layout": standing.label}
        _prim(world, "Physics", "PhysicsScene")
        room, objects, prototypes = (
            _prim(world, "Room", "Xform"),
            _prim(world, "Objects", "Xform"),
            _prim(world, "Prototypes", "Scope"),
        )
        room.kind, objects.kind, prototypes.specifier = "group", "group", Sdf.SpecifierClass
        materials = _prim(prototypes, "Materials", "Scope")
        looks: dict[Mesh, Prim] = {}
        solids: dict[str, Prim] = {}
        for rigid in rigids:
            prim, mesh = _thing(objects if rigid.node.item else room, rigid), rigid.node.mesh
            if mesh not in looks:
                looks[mesh] = _prim(prototypes, f"{mesh.name}_visual", "Xform")
                for primitive in mesh.by_material():
                    _look(looks[mesh], primitive, materials)
            _instance(prim, "visual", looks[mesh])
            if rigid.colliders and rigid.colliders_name not in solids:
                solids[rigid.colliders_name] = _prim(prototypes, f"{rigid.colliders_name}_collision", "Xform")
                for number, shape in enumerate(rigid.colliders):
                    _collider(solids[rigid.colliders_name], number, shape)
            if rigid.colliders:
                _set(
                    _instance(prim, "collision", solids[rigid.colliders_name]),
                    "purpose",
                    Types.Token,
                    "guide",
                    uniform=True,
                )
        if spawn:
            start = _prim(world, "spawn", "Xform")
            start.customData = {"radius": spawn.radius}
            _place(start, spawn.pose, spawn.pose.yaw + 90)  # a robot's own forward is +x
    return Exported(
        layer.ExportToString().encode(), [*notes, spawn.note if spawn else "No floor is free, so there is no spawn."]
    )
