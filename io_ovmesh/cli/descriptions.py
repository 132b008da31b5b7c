"""Assets as plain data, for `ovmesh info`."""

import math
from collections.abc import Iterable
from functools import singledispatch
from typing import Any

from ..files.suffixes import JSON_SUFFIX
from ..formats.ogre.material.references import key_of
from ..geometry.colliders import bounds_of, colliders_in_world
from ..geometry.primitives import primitives
from ..model.animation import MorphTrack
from ..model.collider import Collider, Shape
from ..model.collision import Collision
from ..model.material import Material, MaterialLibrary, to_srgb
from ..model.mesh import Mesh, Submesh, target_name
from ..model.scene import Scene
from ..model.skeleton import Skeleton
from ..model.vertices import Geometry, channel_name

Fields = dict[str, Any]


def number(value: float) -> float | None:
    """Returns a number for JSON, which has no NaN."""
    return float(f"{value:.7g}") if math.isfinite(value) else None


def numbers(values: Iterable[float]) -> list[float | None]:
    return [number(value) for value in values]


@singledispatch
def describe(asset: object) -> Fields:
    return {"kind": type(asset).__name__.lower()}


def _describe_format(asset: Mesh | Skeleton) -> Fields:
    if asset.version is None:
        return {"format": "XML", "version": None}
    return {"format": "binary", "version": asset.version, "byte_order": asset.byte_order}


def _describe_geometry(geometry: Geometry | None) -> Fields | None:
    if geometry is None:
        return None
    buffers = [
        {"elements": [f"{channel_name(e.channel)} {e.storage.value} x{e.values.shape[1]}" for e in elements]}
        for elements in geometry.buffers().values()
    ]
    return {"vertices": len(geometry), "weights": len(geometry.weights) or None, "buffers": buffers}


def _describe_submesh(mesh: Mesh, submesh: Submesh) -> Fields:
    return {
        "name": submesh.name,
        "material": submesh.material,
        "operation": submesh.operation.name.lower(),
        ("points", "lines", "triangles")[submesh.operation.corners - 1]: len(primitives(mesh, submesh)),
        "index_bits": submesh.indices.itemsize * 8 if len(submesh.indices) else None,
        "uses_shared_geometry": submesh.geometry is None,
        **(_describe_geometry(submesh.geometry) or {}),
        "texture_aliases": [f"{alias} = {texture}" for alias, texture in submesh.texture_aliases],
        "extremes": None if submesh.extremes is None else len(submesh.extremes),
    }


@describe.register
def _describe_mesh(mesh: Mesh) -> Fields:
    bounds = mesh.bounds
    return {
        "kind": "mesh",
        **_describe_format(mesh),
        "vertices": sum(map(len, mesh.geometries().values())),
        "triangles": sum(len(primitives(mesh, s)) for s in mesh.submeshes if s.operation.corners == 3),
        "bounds": bounds
        and {"minimum": numbers(bounds.minimum), "maximum": numbers(bounds.maximum), "radius": number(bounds.radius)},
        "skeleton": mesh.skeleton_link,
        "edge_lists": bool(mesh.edge_lists),
        "shared_geometry": _describe_geometry(mesh.shared_geometry),
        "submeshes": [_describe_submesh(mesh, submesh) for submesh in mesh.submeshes],
        "lod_strategy": mesh.lod_strategy if mesh.lods else None,
        "lods": [
            {"value": number(lod.value), "mesh": lod.mesh_name, "indices": sum(map(len, lod.indices)) or None}
            for lod in mesh.lods
        ],
        "poses": [{"name": p.name, "target": target_name(p.target), "vertices": len(p.vertices)} for p in mesh.poses],
        "animations": [
            {
                "name": clip.name,
                "seconds": number(clip.length),
                "tracks": ["morph" if isinstance(track, MorphTrack) else "pose" for track in clip.tracks],
            }
            for clip in mesh.clips
        ],
    }


@describe.register
def _describe_skeleton(skeleton: Skeleton) -> Fields:
    bones = skeleton.bones
    return {
        "kind": "skeleton",
        **_describe_format(skeleton),
        "blend_mode": "cumulative" if skeleton.cumulative else "average",
        "bones": [
            {"name": bone.name, "parent": None if bone.parent is None else bones[bone.parent].name} for bone in bones
        ],
        "animations": [
            {
                "name": clip.name,
                "seconds": number(clip.length),
                "tracks": len(clip.tracks),
                "keys": sum(len(track.times) for track in clip.tracks),
                "additive": clip.base_key is not None,
            }
            for clip in skeleton.clips
        ],
        "links": [{"skeleton": link.skeleton, "scale": number(link.scale)} for link in skeleton.links],
    }


def _describe_material(material: Material) -> Fields:
    return {
        "name": material.name,
        "colour": numbers(round(to_srgb(value), 4) for value in material.base_colour),
        "alpha": number(material.alpha),
        "alpha_mode": material.alpha_mode.lower(),
        "metallic": number(material.metallic),
        "roughness": number(material.roughness),
        "unlit": material.unlit,
        "two_sided": material.two_sided,
        "textures": [f"{role}: {texture.name}" for role, texture in material.textures().items()],
    }


@describe.register
def _describe_library(library: MaterialLibrary) -> Fields:
    others = [f"{d.keyword} {d.name}" for d in library.definitions if key_of(d)[0] != "material"]
    return {
        "kind": "materials",
        "format": "JSON" if library.source and library.source.suffix == JSON_SUFFIX else "script",
        "materials": [_describe_material(material) for material in library.materials],
        "other_definitions": others,
    }


@describe.register
def _describe_scene(scene: Scene) -> Fields:
    nodes = scene.nodes
    return {
        "kind": "scene",
        "engine": scene.engine.value,
        "nodes": len(nodes),
        "depth": len(scene.generations()),
        "meshes": [{"name": name, "uses": uses} for name, uses in scene.mesh_uses().items()],
        "materials": scene.material_names(),
        "lights": [{"name": light.name or node.name, "type": light.kind} for node in nodes for light in node.lights],
        "cameras": [camera.name or node.name for node in nodes for camera in node.cameras],
        "colliders": [_describe_collider(one, node=node.name) for node in nodes for one in node.colliders],
        "animations": [
            {"name": clip.name, "node": node.name, "seconds": number(clip.length), "keys": len(clip.track.times)}
            for node in nodes
            for clip in node.clips
        ],
    }


def _describe_collider(collider: Collider, **holder: str) -> Fields:
    sizes: dict[Shape, Fields] = {
        Shape.BOX: {"size": numbers(collider.size)},
        Shape.SPHERE: {"radius": number(collider.radius)},
        Shape.CAPSULE: {"radius": number(collider.radius), "height": number(collider.height)},
    }
    counts = {"vertices": len(collider.vertices), "triangles": len(collider.triangles)}
    return {
        **holder,
        "name": collider.name,
        "shape": collider.shape.value,
        **sizes.get(collider.shape, {"mesh": collider.file} if collider.file else counts),
        "motion": collider.motion.value,
        "trigger": collider.trigger,
        **{name: number(getattr(collider, name)) for name in ("mass", "friction", "bounce")},
    }


@describe.register
def _describe_collision(collision: Collision) -> Fields:
    minimum, maximum = bounds_of([one for actor in collision.actors for one in colliders_in_world(actor)])
    return {
        "kind": "collision",
        "actors": len(collision.actors),
        "bounds": {"minimum": numbers(minimum), "maximum": numbers(maximum)},
        "colliders": [_describe_collider(c, actor=actor.name) for actor in collision.actors for c in actor.colliders],
    }
