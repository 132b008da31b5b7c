"""What the benchmark exports and imports."""

from collections.abc import Callable
from functools import partial
from math import ceil
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from io_ovmesh.blender.common import access, arrays, compat
from io_ovmesh.blender.common.clip_sources import held_actions

BONES, CLIPS, FRAMES, FRAMES_PER_KEY = 100, 20, 100, 5
LINEAR, BEZIER = 1, 2


def torus(quads: int, name: str = "Torus") -> Any:
    """Smooth, with a UV seam each way and three materials."""
    side = round((quads / 2) ** 0.5)
    rings, ring, step = 2 * side, *np.divmod(np.arange(2 * side * side), side)
    around, across = ring * 2 * np.pi / rings, step * 2 * np.pi / side
    radius = 1 + 0.3 * np.cos(across)
    corner_rings, corner_steps = ring[:, None] + [0, 1, 1, 0], step[:, None] + [0, 0, 1, 1]
    mesh = bpy.data.meshes.new(name)
    positions = np.column_stack([radius * np.cos(around), radius * np.sin(around), 0.3 * np.sin(across)])
    arrays.add_faces(mesh, positions, corner_rings % rings * side + corner_steps % side, np.full(len(ring), 4))
    arrays.write(mesh.uv_layers.new().uv, "vector", np.dstack([corner_rings / rings, corner_steps / side]))
    arrays.write_attribute(mesh, "material_index", "INT", "FACE", ring * 3 // rings)
    for material in "ABC":
        mesh.materials.append(bpy.data.materials.get(material) or bpy.data.materials.new(material))
    return mesh


def add(name: str, data: Any) -> Any:
    obj = bpy.data.objects.new(name, data)
    access.scene().collection.objects.link(obj)
    return obj


def build_torus(scale: float) -> None:
    add("Torus", torus(int(500_000 * scale)))


def build_shaded_torus(scale: float) -> None:
    """With normals other than Blender's own, which an import has to set as custom normals."""
    mesh = add("Torus", torus(int(500_000 * scale))).data
    normals = arrays.read(mesh.vertex_normals, "vector", width=3) + np.array([0, 0, 0.2])
    mesh.normals_split_custom_set_from_vertices(normals.tolist())


def build_creased_torus(scale: float, is_shaded: bool = False) -> None:
    """With one edge in twenty sharp, so that the corners of a vertex have normals of their own."""
    mesh = add("Torus", torus(int(500_000 * scale))).data
    arrays.write_attribute(
        mesh, "sharp_edge", "BOOLEAN", "EDGE", np.random.default_rng(0).random(len(mesh.edges)) < 0.05
    )
    if is_shaded:
        normals = arrays.read(mesh.corner_normals, "vector", width=3) + np.array([0, 0, 0.2])
        mesh.normals_split_custom_set(normals.tolist())


def build_crowd(scale: float) -> None:
    """2,000 objects on 200 meshes of 1,000 triangles."""
    meshes = [torus(500, f"Prop{number}") for number in range(ceil(200 * scale))]
    for number, mesh in enumerate(meshes * 10):
        add(f"Object{number}", mesh).location = (number % 50 * 3, number // 50 * 3, 0)


def build_level(scale: float) -> None:
    """40 props, a fourth with hulls, with four materials of images and three to bake; cloth; and a sky."""
    scene: Any = access.scene()
    scene.world, scene.frame_end = bpy.data.worlds.new("Sky"), FRAMES
    _feed(scene.world, "Background", "Color", "ShaderNodeTexGradient")
    materials = [bpy.data.materials.new(f"Material{number}") for number in range(7)]
    for number, material in enumerate(materials):
        for role in ("Base Color", "Roughness", "Metallic"):
            node = _feed(
                material, "Principled BSDF", role, "ShaderNodeTexImage" if number < 4 else "ShaderNodeTexNoise"
            )
            if number < 4:
                node.image = _random_image(f"{material.name} {role}", ceil(2048 * scale), role != "Base Color")
    for number in range(40):
        prop = add(f"Prop{number:02}", torus(2000, f"Prop{number}"))
        prop.location.x = 3 * number
        prop.data.materials.clear()
        prop.data.materials.append(materials[number if number < 7 else number % 4])
        if number % 4 == 1:
            access.view_layer().objects.active = prop
            bpy.ops.rigidbody.object_add(type="PASSIVE")
    add("Cloth", torus(400, "Cloth")).modifiers.new("Cloth", "CLOTH")
    add("Sun", bpy.data.lights.new("Sun", "SUN"))


def _feed(owner: Any, shader: str, socket: str, kind: str) -> Any:
    tree = compat.turn_on_nodes(owner)
    tree.links.new((node := tree.nodes.new(kind)).outputs["Color"], tree.nodes[shader].inputs[socket])
    return node


def _random_image(name: str, size: int, is_data: bool) -> Any:
    image: Any = bpy.data.images.new(name, size, size, is_data=is_data)
    blocks = np.random.default_rng(len(bpy.data.images)).random((ceil(size / 8),) * 2 + (4,), np.float32)
    blocks[..., 3] = 1
    image.pixels.foreach_set(blocks.repeat(8, 0).repeat(8, 1)[:size, :size].ravel())
    image.pack()
    return image


def build_shape_keys(scale: float, moved: int = 500, mirrored: bool = False) -> None:
    """500 shape keys on 20,000 vertices, each of which moves a patch of its own."""
    obj = add("Face", torus(20_000))
    obj.data.transform(Matrix.Translation((1.5, 0, 0)))
    rest = arrays.positions_of(obj.data)
    obj.shape_key_add(name="Basis")
    for number, start in enumerate(np.linspace(0, len(rest) - moved, ceil(500 * scale), dtype=int)):
        key, points = obj.shape_key_add(name=f"Key{number}", from_mix=False), rest.copy()
        points[start : start + moved, 2] += 0.1
        arrays.write(key.points, "co", points)
        key.value = 0
    if mirrored:
        obj.modifiers.new("Mirror", "MIRROR")


def build_rig(scale: float, baked: bool = False, bone_count: int = BONES, clip_count: int = CLIPS) -> None:
    """100,000 vertices with four weights each. Clips have an animator's Bezier keys, or a linear key on every frame."""
    skin, armature = add("Skin", torus(int(100_000 * scale))), add("Rig", bpy.data.armatures.new("Rig"))
    access.view_layer().objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    bones = [armature.data.edit_bones.new(f"bone{number}") for number in range(bone_count)]
    for number, bone in enumerate(bones):
        bone.head, bone.tail = (
            (np.cos(a), np.sin(a), 0) for a in np.array([number, number + 1]) * 2 * np.pi / bone_count
        )
        bone.parent = bones[number - 1] if number % 10 else None
    bpy.ops.object.mode_set(mode="OBJECT")
    skin.parent, skin.modifiers.new("Armature", "ARMATURE").object = armature, armature
    groups = [skin.vertex_groups.new(name=f"bone{number}") for number in range(bone_count)]
    chance, count = np.random.default_rng(0), len(skin.data.vertices)
    for vertex, weights in enumerate(chance.dirichlet(np.ones(4), count).tolist()):
        for offset, weight in enumerate(weights):
            groups[(vertex * bone_count // count + offset) % bone_count].add([vertex], weight, "REPLACE")
    for number in range(clip_count):
        _add_clip(armature, f"Clip{number}", chance, baked)


def build_rigs(scale: float, plays_tracks: bool = False) -> None:
    """200 rigs, each with 200 triangles, two bones and a clip of its own, as its action or on an NLA track."""
    build_rig(0.001, bone_count=2, clip_count=0)
    originals: list[Any] = bpy.data.objects[:]
    chance = np.random.default_rng(0)
    for number in range(ceil(200 * scale)):
        armature, skin = (add(original.name, original.data.copy()) for original in originals)
        armature.location.x = 3 * number
        skin.parent, skin.modifiers.new("Armature", "ARMATURE").object = armature, armature
    bpy.data.batch_remove(originals)
    access.view_layer().update()
    for armature in (obj for obj in bpy.data.objects if obj.pose):
        _add_clip(armature, f"{armature.name} clip", chance, baked=True)
        data: Any = armature.animation_data
        if plays_tracks:
            data.nla_tracks[0].mute = False
        else:
            compat.assign_action(data, *next(held_actions(armature)))


def _add_clip(armature: Any, name: str, chance: np.random.Generator, baked: bool) -> None:
    action = bpy.data.actions.new(name)
    curves, slot = compat.new_curves(action, armature)
    frames = np.arange(0, FRAMES + 1, 1 if baked else FRAMES_PER_KEY)
    for bone in armature.pose.bones:
        waves = 0.15 * np.sin(frames[:, None] / 12 + chance.random(6) * 7)
        rotations = np.column_stack([np.sqrt(1 - (waves[:, :3] ** 2).sum(axis=1)), waves[:, :3]])
        for path, table in (("rotation_quaternion", rotations), ("location", waves[:, 3:] / 20)):
            for index, values in enumerate(table.T):
                curve = curves.fcurves.new(bone.path_from_id(path), index=index)
                curve.keyframe_points.add(len(frames))
                arrays.write(curve.keyframe_points, "co", np.column_stack([frames, values]))
                curve.keyframe_points.foreach_set("interpolation", [LINEAR if baked else BEZIER] * len(frames))
                curve.update()
    track = (armature.animation_data or armature.animation_data_create()).nla_tracks.new()
    track.name, track.mute = name, True
    compat.assign_action(track.strips.new(name, 0, action), action, slot)


BUILDERS: dict[str, Callable[[float], None]] = {
    "torus": build_torus,
    "shaded torus": build_shaded_torus,
    "creased torus": build_creased_torus,
    "creased, shaded torus": partial(build_creased_torus, is_shaded=True),
    "crowd": build_crowd,
    "level": build_level,
    "shape keys": build_shape_keys,
    "mirrored shape keys": partial(build_shape_keys, mirrored=True),
    "small shape keys": partial(build_shape_keys, moved=50),
    "rig": build_rig,
    "baked rig": partial(build_rig, baked=True),
    "rigs": build_rigs,
    "rigs on tracks": partial(build_rigs, plays_tracks=True),
}
