"""Assets as plain data, for `ovmesh info`."""

import math
from collections.abc import Iterable
from functools import singledispatch
from typing import Any

from ..geometry.primitives import primitives
from ..model.animation import MorphTrack
from ..model.mesh import Mesh, Submesh, target_name
from ..model.skeleton import Skeleton
from ..model.vertices import Geometry, channel_name

Fields = dict[str, Any]


def number(value: float) -> float | None:
    """JSON has no NaN."""
    return float(f"{value:.7g}") if math.isfinite(value) else None


def numbers(values: Iterable[float]) -> list[float | None]:
    return [number(value) for value in values]


@singledispatch
def describe(asset: object) -> Fields:
    return {"kind": type(asset).__name__.lower()}


def _form(asset: Mesh | Skeleton) -> Fields:
    if asset.version is None:
        return {"format": "XML", "version": None}
    return {"format": "binary", "version": asset.version, "byte_order": asset.byte_order}


def _geometry(geometry: Geometry | None) -> Fields | None:
    if geometry is None:
        return None
    buffers = [
        {"elements": [f"{channel_name(e.channel)} {e.storage.value} x{e.values.shape[1]}" for e in elements]}
        for elements in geometry.buffers().values()
    ]
    return {"vertices": len(geometry), "weights": len(geometry.weights) or None, "buffers": buffers}


def _submesh(mesh: Mesh, submesh: Submesh) -> Fields:
    return {
        "name": submesh.name,
        "material": submesh.material,
        "operation": submesh.operation.name.lower(),
        ("points", "lines", "triangles")[submesh.operation.corners - 1]: len(primitives(mesh, submesh)),
        "index_bits": submesh.indices.itemsize * 8 if len(submesh.indices) else None,
        "uses_shared_geometry": submesh.geometry is None,
        **(_geometry(submesh.geometry) or {}),
        "texture_aliases": [f"{alias} = {texture}" for alias, texture in submesh.texture_aliases],
        "extremes": None if submesh.extremes is None else len(submesh.extremes),
    }


@describe.register
def _mesh(mesh: Mesh) -> Fields:
    bounds = mesh.bounds
    return {
        "kind": "mesh",
        **_form(mesh),
        "vertices": sum(map(len, mesh.geometries().values())),
        "triangles": sum(len(primitives(mesh, s)) for s in mesh.submeshes if s.operation.corners == 3),
        "bounds": bounds
        and {"minimum": numbers(bounds.minimum), "maximum": numbers(bounds.maximum), "radius": number(bounds.radius)},
        "skeleton": mesh.skeleton_link,
        "edge_lists": bool(mesh.edge_lists),
        "shared_geometry": _geometry(mesh.shared_geometry),
        "submeshes": [_submesh(mesh, submesh) for submesh in mesh.submeshes],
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
def _skeleton(skeleton: Skeleton) -> Fields:
    bones = skeleton.bones
    return {
        "kind": "skeleton",
        **_form(skeleton),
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
