"""Loads a model through the real Assimp, and takes the steps that Overload's parser takes after it."""

import ctypes as c
import ctypes.util
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest

from io_ovmesh.formats.overload.ini_files import meta_path, read_ini
from io_ovmesh.geometry import quaternions

MASKS = {"v1.8": 0x0C36094B, "current": 0x08364A4B}
FLAGS = {
    "JOIN_IDENTICAL_VERTICES": 0x2,
    "MAKE_LEFT_HANDED": 0x4,
    "PRE_TRANSFORM_VERTICES": 0x100,
    "REMOVE_REDUNDANT_MATERIALS": 0x1000,
    "FIND_INVALID_DATA": 0x20000,
    "FLIP_UVS": 0x800000,
    "FLIP_WINDING_ORDER": 0x1000000,
    "DEBONE": 0x4000000,
    "GLOBAL_SCALE": 0x8000000,
    "FORCE_GEN_NORMALS": 0x20000000,
    "DROP_NORMALS": 0x40000000,
}
INCOMPLETE = 1
uint, address, Matrix = c.c_uint, c.c_void_p, c.c_float * 16


def struct(**fields):
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


def pointers(kind):
    return c.POINTER(c.POINTER(kind))


Text = struct(length=uint, data=c.c_char * 1024)
Floats = c.POINTER(c.c_float)
Face = struct(count=uint, indices=c.POINTER(uint))
Weight = struct(vertex=uint, weight=c.c_float)
Bone = struct(name=Text, count=uint, armature=address, node=address, weights=c.POINTER(Weight), offset=Matrix)
Mesh = struct(
    types=uint, vertex_count=uint, face_count=uint, positions=Floats, normals=Floats, tangents=Floats,
    bitangents=Floats, colours=address * 8, uvs=Floats * 8, widths=uint * 8, faces=c.POINTER(Face), bone_count=uint,
    bones=pointers(Bone), material=uint,
)  # fmt: skip
Node = struct(
    name=Text, matrix=Matrix, parent=address, child_count=uint, children=c.POINTER(address), mesh_count=uint,
    meshes=c.POINTER(uint),
)  # fmt: skip
VectorKey = struct(time=c.c_double, value=c.c_float * 3, interpolation=uint)
RotationKey = struct(time=c.c_double, value=c.c_float * 4, interpolation=uint)
Channel = struct(
    name=Text, position_count=uint, positions=c.POINTER(VectorKey), rotation_count=uint,
    rotations=c.POINTER(RotationKey), scale_count=uint, scales=c.POINTER(VectorKey),
)  # fmt: skip
Animation = struct(name=Text, duration=c.c_double, rate=c.c_double, count=uint, channels=pointers(Channel))
Scene = struct(
    flags=uint, root=address, mesh_count=uint, meshes=pointers(Mesh), material_count=uint,
    materials=c.POINTER(address), animation_count=uint, animations=pointers(Animation),
)  # fmt: skip


@cache
def library():
    try:
        assimp = c.CDLL(ctypes.util.find_library("assimp") or pytest.skip("Assimp is not installed"))
    except OSError as error:  # An emulated Python finds the host's library, which is for another processor.
        pytest.skip(f"Assimp is not installed for this Python: {error}")
    if (assimp.aiGetVersionMajor(), assimp.aiGetVersionMinor()) < (5, 4):
        pytest.skip("this Assimp is older than Overload's")
    assimp.aiImportFile.restype, assimp.aiGetErrorString.restype = c.POINTER(Scene), c.c_char_p
    return assimp


@dataclass
class Part:
    corners: np.ndarray
    """(triangles, 3, 14)."""
    material: int
    bones: list
    """The name, offset matrix, and weight at each corner, of each bone."""


@dataclass
class Model:
    parts: list
    materials: list
    nodes: dict
    """The parent and matrix of each, parents first."""
    clips: dict
    """The length in seconds, and each node's position, rotation and scale keys."""

    def posed(self, clip, seconds):
        """The position of every corner."""
        tracks, worlds = self.clips[clip][1], {None: np.eye(4)}
        for name, (parent, rest) in self.nodes.items():
            local = rest
            if name in tracks:
                position, rotation, scale = (
                    np.array([np.interp(seconds, keys[:, 0], column) for column in keys[:, 1:].T])
                    for keys in tracks[name]
                )
                local = np.eye(4)
                local[:3, :3], local[:3, 3] = (
                    quaternions.to_matrices(quaternions.normalise(rotation)) * scale,
                    position,
                )
            worlds[name] = worlds[parent] @ local
        posed = []
        for part in self.parts:
            points = np.column_stack([part.corners[..., :3].reshape(-1, 3), np.ones(3 * len(part.corners))])
            moved = sum(weights[:, None] * (points @ (worlds[name] @ offset).T) for name, offset, weights in part.bones)
            moved = np.where(moved[:, 3:] > 0, moved, points) if part.bones else points
            posed.append(moved[:, :3] / moved[:, 3:])
        return np.concatenate(posed)


def matrix_of(stored):
    return np.array(stored[:], np.float64).reshape(4, 4)


def part_of(mesh, matrix):
    def table(pointer):
        return (
            np.ctypeslib.as_array(pointer, (mesh.vertex_count, 3)).copy()
            if pointer
            else np.zeros((mesh.vertex_count, 3))
        )

    def placed(pointer):
        # Overload moves directions as if they were points.
        return table(pointer) @ matrix[:3, :3].T + matrix[:3, 3]

    columns = [placed(mesh.positions), table(mesh.uvs[0])[:, :2], placed(mesh.normals), placed(mesh.tangents)]
    faces = np.array([face.indices[: face.count] for face in mesh.faces[: mesh.face_count]])
    bones = []
    for bone in (mesh.bones[number].contents for number in range(mesh.bone_count)):
        weights = np.zeros(mesh.vertex_count)
        for weight in bone.weights[: bone.count]:
            weights[weight.vertex] = weight.weight
        bones.append((bone.name.data.decode(), matrix_of(bone.offset) @ np.linalg.inv(matrix), weights[faces.ravel()]))
    return Part(np.hstack([*columns, -placed(mesh.bitangents)])[faces], mesh.material, bones)


def clip_of(animation):
    def keys(stored, count):
        return np.array([[key.time / animation.rate, *key.value] for key in stored[:count]])

    tracks = {}
    for channel in (pointer.contents for pointer in animation.channels[: animation.count]):
        rotations = keys(channel.rotations, channel.rotation_count)
        rotations[:, 1:] = quaternions.without_flips(rotations[:, 1:])
        tracks[channel.name.data.decode()] = (
            keys(channel.positions, channel.position_count), rotations, keys(channel.scales, channel.scale_count),
        )  # fmt: skip
    return animation.duration / animation.rate, tracks


def load(path, version):
    """With the flags of that version of Overload, as the model's `.meta` changes them."""
    assimp, flags = library(), MASKS[version]
    for name, value in read_ini(meta_path(path)).items():
        flags = flags | FLAGS[name] if value == "true" else flags & ~FLAGS[name]
    pointer = assimp.aiImportFile(bytes(path), uint(flags))
    assert pointer, assimp.aiGetErrorString()
    scene, model = pointer.contents, Model([], [], {}, {})
    assert not scene.flags & INCOMPLETE
    waiting = [(scene.root, None, np.eye(4))]
    for place, parent, above in waiting:
        node = Node.from_address(place)
        name, local = node.name.data.decode(), matrix_of(node.matrix)
        model.nodes[name] = parent, local
        model.parts += [
            part_of(scene.meshes[number].contents, above @ local) for number in node.meshes[: node.mesh_count]
        ]
        waiting.extend((child, name, above @ local) for child in node.children[: node.child_count])
    for material in scene.materials[: scene.material_count]:
        assimp.aiGetMaterialString(address(material), b"?mat.name", 0, 0, c.byref(text := Text()))
        model.materials.append(text.data.decode())
    for number in range(scene.animation_count):
        animation = scene.animations[number].contents
        model.clips[animation.name.data.decode()] = clip_of(animation)
    assimp.aiReleaseImport(pointer)
    return model
