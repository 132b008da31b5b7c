"""Small models of our own making."""

import numpy as np

import io_ovmesh
from io_ovmesh.geometry.vectors import unit
from io_ovmesh.model.animation import (
    BaseKey,
    BoneTrack,
    Clip,
    MorphKey,
    MorphTrack,
    Pose,
    PoseKey,
    PoseTrack,
    VertexClip,
)
from io_ovmesh.model.mesh import Lod, Mesh, Operation, Submesh
from io_ovmesh.model.skeleton import Bone, Skeleton
from io_ovmesh.model.vertices import Element, Geometry, Semantic, Storage, Weights

VERSIONS = ("1.30", "1.40", "1.41", "1.8", "1.100", "2.1")


def floats(rows):
    return np.array(rows, np.float32)


def read(path, **options):
    return io_ovmesh.read(path, report=io_ovmesh.Report(), **options)


def write(asset, path, **options):
    """Writes the asset and returns the report's text."""
    report = io_ovmesh.Report()
    io_ovmesh.write(asset, path, report=report, **options)
    return "\n".join(report.lines())


def rewritten(asset, path, **options):
    write(asset, path, **options)
    return read(path)


def geometry_of(positions, **channels):
    elements = [Element(Semantic[name.upper()], floats(values)) for name, values in channels.items()]
    return Geometry([Element(Semantic.POSITION, floats(positions)), *elements])


def mesh_of(positions, indices, operation=Operation.TRIANGLE_LIST, **channels):
    indices = np.array(indices, np.uint16).ravel()
    return Mesh([Submesh("Stone", indices, geometry_of(positions, **channels), operation)])


def quad():
    """A unit square facing +Z, with the image upright on it."""
    positions = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
    return mesh_of(positions, [0, 1, 2, 0, 2, 3], normal=[(0, 0, 1)] * 4, uv=[(0, 1), (1, 1), (1, 0), (0, 0)])


def sheet(size=4, lift=0.0):
    """A curved grid in the XY plane, and its triangles."""
    u, v = (values.ravel() for values in np.meshgrid(np.linspace(0, 1, size), np.linspace(0, 1, size)))
    normals = np.column_stack([-0.5 * u, np.zeros_like(u), np.ones_like(u)])
    geometry = geometry_of(
        np.column_stack([u, 3 * v, 0.25 * u * u + lift]),
        normal=normals / np.linalg.norm(normals, axis=1, keepdims=True),
        uv=np.column_stack([u, 1 - v]),
    )
    starts = np.array([row * size + column for row in range(size - 1) for column in range(size - 1)])
    return geometry, (starts[:, None] + [0, 1, size + 1, 0, size + 1, size]).astype(np.uint16).ravel()


def turn(axis, angle):
    return floats([np.cos(angle / 2), *(np.sin(angle / 2) * np.array(axis) / np.linalg.norm(axis))])


def track(bone, times, translations=None, angles=None, scales=None, axis=(0.2, 0.1, 1)):
    count = len(times)
    rotations = floats([turn(axis, angle) for angle in angles or [0] * count])
    return BoneTrack(
        bone,
        floats(times),
        floats(translations or [(0, 0, 0)] * count),
        rotations,
        floats(scales or [(1, 1, 1)] * count),
    )


def skeleton():
    """A chain of three with bind scale, and a second root. Keys lie between frames."""
    bones = [
        Bone("hip", None, floats([0.5, 0, 0]), turn((0, 1, 0), 0.4), floats([2, 2, 2])),
        Bone("knee", 0, floats([0, 0.5, 0]), turn((1, 0, 1), -0.3)),
        Bone("foot", 1, floats([0.1, 0.5, 0]), turn((1, 1, 0), 1.1)),
        Bone("prop", None, floats([2, 1, 0])),
    ]
    bend = [
        track(1, [0, 0.31, 1.27], angles=[0, 0.9, -0.4]),
        track(2, [0, 1.27], [(0, 0, 0), (0.1, 0.2, 0)], [0, 2.5], [(1, 1, 1), (1.5, 1.5, 1.5)]),
    ]
    hop = [track(0, [0, 0.2, 0.5], [(0, 0, 0), (0, 1, 0.3), (0, 0, 0)]), track(3, [0, 0.5], angles=[0, 1])]
    return Skeleton(bones, [Clip("Bend", 1.27, bend), Clip("Hop", 0.5, hop)])


def skinned():
    geometry, indices = sheet()
    rows = np.arange(16) // 4
    lower = np.minimum(rows // 2, 1)
    geometry.weights = Weights(
        np.repeat(np.arange(16, dtype=np.uint32), 2),
        np.column_stack([lower, lower + 1]).astype(np.uint16).ravel(),
        floats(np.column_stack([0.75 - rows % 2 / 2, 0.25 + rows % 2 / 2])).ravel(),
    )
    return Mesh([Submesh("Skin", indices, geometry, name="body")], skeleton_link="leg.skeleton")


def write_rig(folder, mesh=None, rig=None):
    """Returns the mesh's path."""
    write(rig or skeleton(), folder / "leg.skeleton")
    write(mesh or skinned(), folder / "leg.mesh")
    return folder / "leg.mesh"


def posed():
    """Two submeshes that one pose name moves together, and a pose that only the first has."""
    parts = [sheet(), sheet(lift=1)]
    mesh = Mesh([Submesh(name, indices, geometry) for name, (geometry, indices) in zip("AB", parts, strict=True)])
    vertices = np.array([5, 6], np.uint32)
    mesh.poses = [
        Pose("Smile", 0, vertices, floats([(0, 0, 0.5), (0, 0.25, 0.5)])),
        Pose("Wink", 0, vertices[:1] + 5, floats([(0.25, 0, 0)])),
        Pose("Smile", 1, vertices, floats([(0, 0, 0.25), (0, 0, 0.125)])),
    ]
    first = PoseTrack(0, [PoseKey(0, []), PoseKey(0.375, [(0, 1.5), (1, -0.5)]), PoseKey(1, [(0, 0.25)])])
    second = PoseTrack(1, [PoseKey(0, []), PoseKey(0.375, [(2, 1.5)]), PoseKey(1, [(2, 0.25)])])
    mesh.clips = [VertexClip("Speak", 1, [first, second])]
    return mesh


def morphed():
    geometry, indices = sheet()
    keys = [
        MorphKey(time, geometry.positions * floats([1, 1, 1 + 3 * time]), geometry.normals) for time in (0, 0.25, 1)
    ]
    return Mesh([Submesh("Flag", indices, geometry)], clips=[VertexClip("Wave", 1, [MorphTrack(0, keys)])])


def with_levels():
    geometry, indices = sheet()
    return Mesh([Submesh("Rock", indices, geometry)], lods=[Lod(10, [indices[:24]]), Lod(40, [indices[:6]])])


def everything():
    """Every chunk that a version 1.100 file can have."""
    mesh = posed()
    mesh.shared_geometry, indices = sheet(lift=2)
    mesh.shared_geometry.weights = skinned().submeshes[0].geometry.weights
    colours = floats(np.arange(64).reshape(16, 4) * 4 / 255)
    mesh.shared_geometry.elements += [
        Element(Semantic.COLOUR, colours, storage=Storage.COLOUR_ARGB, source=1),
        Element(Semantic.UV, colours[:, :3] * 7, index=1, source=1),
    ]
    mesh.submeshes.append(
        Submesh("C", indices.astype(np.uint32), name="shared", texture_aliases=[("Diffuse", "a.png")])
    )
    mesh.submeshes[0].extremes = floats([(0, 0, 0), (1, 3, 0.25)])
    mesh.skeleton_link, mesh.edge_lists = "leg.skeleton", []
    mesh.lods = [Lod(10, [submesh.indices[:12] for submesh in mesh.submeshes]), Lod(50, mesh_name="far.mesh")]
    keys = [MorphKey(time, mesh.shared_geometry.positions + time, mesh.shared_geometry.normals) for time in (0.0, 1.0)]
    mesh.clips.append(VertexClip("Wave", 1, [MorphTrack(None, keys)], BaseKey("", 0)))
    return mesh


def rich():
    """Attributes that Blender has no place for."""
    geometry, indices = sheet()
    noise = np.random.default_rng(5).random((16, 4)).astype(np.float32)
    geometry.elements += [
        Element(Semantic.SPECULAR, np.round(noise * 255) / 255, storage=Storage.COLOUR_ARGB, source=1),
        *(Element(Semantic.UV, noise[:, :width] * 3, index, source=1) for index, width in ((1, 1), (2, 3), (4, 4))),
        Element(Semantic.TANGENT, np.column_stack([unit(noise[:, :3]), -np.ones(16, np.float32)]), source=1),
        Element(Semantic.BINORMAL, unit(noise[:, 1:]), source=1),
    ]
    bare = mesh_of([(0, 0, 5), (1, 0, 5), (0, 1, 5)], [0, 1, 2]).submeshes[0]
    bare.extremes, bare.texture_aliases = floats([(1, 2, 3)]), [("Diffuse", "a.png")]
    return Mesh([Submesh("Rich", indices), bare], geometry, version="1.41", byte_order="big", edge_lists=[])


def write_spoilt(mesh, path):
    """Writes a mesh with each 3 in its indices turned into 229, which `write` itself refuses."""
    write(mesh, path)
    data = path.read_bytes()
    for indices in (mesh.submeshes[0].indices, *(lod.indices[0] for lod in mesh.lods if lod.indices)):
        data = data.replace(
            indices.astype("<u2").tobytes(), np.where(indices == 3, 229, indices).astype("<u2").tobytes()
        )
    path.write_bytes(data)
    return path


def cloud(count, submeshes=1, indices=(0, 1, 2)):
    """Submeshes that all draw the same indices from many shared vertices."""
    parts = [Submesh("Stone", np.array(indices, np.uint16)) for _ in range(submeshes)]
    return Mesh(parts, geometry_of(np.random.default_rng(0).random((count, 3))))


def with_poses(mesh, count):
    """Adds poses that each move one shared vertex."""
    mesh.poses = [Pose(f"p{n}", None, np.array([n % 3], np.uint32), floats([(0, 0, 1)])) for n in range(count)]
    return mesh
