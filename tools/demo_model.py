"""A small dinosaur with a rig, a clip and a procedural skin, for the demo and the guides. It has no UV map."""

from typing import Any

import bpy
import numpy as np
from mathutils import Vector
from readme_pictures import add_node, add_ramp, feed

CLIP, CLIP_FRAMES = "Wave", 24
Ball = tuple[float, float, float, float]
# The parent of each bone, and the place and radius of the body at its two ends.
BONES: dict[str, tuple[str, Ball, Ball]] = {
    "Hips": ("", (0, 0.1, 0.62, 0.37), (0, -0.05, 1.0, 0.28)),
    "Neck": ("Hips", (0, -0.05, 1.0, 0.24), (0, -0.08, 1.45, 0.17)),
    "Head": ("Neck", (0, -0.1, 1.55, 0.28), (0, -0.48, 1.48, 0.18)),
    "Tail": ("Hips", (0, 0.25, 0.52, 0.25), (0, 0.8, 0.35, 0.13)),
    "Tip": ("Tail", (0, 0.8, 0.35, 0.13), (0, 1.3, 0.55, 0.05)),
    "Arm.L": ("Hips", (0.24, -0.1, 1.05, 0.09), (0.64, -0.22, 0.92, 0.07)),
    "Arm.R": ("Hips", (-0.24, -0.1, 1.05, 0.09), (-0.64, -0.22, 0.92, 0.07)),
    "Leg.L": ("Hips", (0.27, 0.05, 0.48, 0.2), (0.33, 0.05, 0.12, 0.11)),
    "Leg.R": ("Hips", (-0.27, 0.05, 0.48, 0.2), (-0.33, 0.05, 0.12, 0.11)),
    "Foot.L": ("Leg.L", (0.33, 0.05, 0.1, 0.1), (0.38, -0.25, 0.09, 0.09)),
    "Foot.R": ("Leg.R", (-0.33, 0.05, 0.1, 0.1), (-0.38, -0.25, 0.09, 0.09)),
}
# How far bones have turned about their own axes in the middle of the clip.
WAVE = {
    "Arm.R": (1.0, 0, 0),
    "Head": (0.2, 0.25, 0),
    "Neck": (0, 0, -0.12),
    "Tail": (0.2, 0, 0.5),
    "Tip": (0.4, 0, 0.5),
}
EYES = ((0.18, -0.27, 1.68), (-0.18, -0.27, 1.68))
BALLS_PER_BONE = 10
context: Any = bpy.context


def add_material(name: str, **inputs: Any) -> Any:
    material: Any = bpy.data.materials.new(name)
    if not material.node_tree:
        material.use_nodes = True
    feed(material.node_tree.nodes["Principled BSDF"], **inputs)
    return material


def _add_skin() -> Any:
    material = add_material("Skin", Roughness=0.45)
    tree = material.node_tree
    cells = add_node(tree, "TexVoronoi", Vector=add_node(tree, "TexCoord").outputs["Generated"], Scale=11)
    stops = {0.3: (0.9, 0.42, 0.03), 0.36: (0.01, 0.1, 0.09), 0.55: (0.03, 0.4, 0.24)}
    feed(tree.nodes["Principled BSDF"], Base_Color=add_ramp(tree, cells.outputs["Distance"], stops))
    return material


def _add_body(balls: Any) -> Any:
    """Melts the balls into one surface, and gives it eyes."""
    bpy.ops.object.metaball_add()
    blob = context.object.data
    blob.resolution, blob.threshold = 0.045, 0.6
    blob.elements.clear()
    for *place, radius in balls:
        element = blob.elements.new()
        element.co, element.radius = place, 1.25 * radius + 0.03
    bpy.ops.object.convert(target="MESH")
    body, eye = context.object, add_material("Eye", Base_Color=(0.01, 0.01, 0.015, 1), Roughness=0.25)
    body.name = body.data.name = "Dino"
    body.data.materials.clear()
    body.data.materials.append(_add_skin())
    for place in EYES:
        bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=3, radius=0.075, location=place, calc_uvs=False)
        context.object.data.materials.append(eye)
        body.select_set(True)
        context.view_layer.objects.active = body
        bpy.ops.object.join()
    while body.data.uv_layers:
        body.data.uv_layers.remove(body.data.uv_layers[0])
    body.data.shade_smooth()
    return body


def _add_rig() -> Any:
    bpy.ops.object.armature_add(enter_editmode=True)
    rig = context.object
    rig.name = rig.data.name = "DinoRig"
    bones = rig.data.edit_bones
    bones.remove(bones[0])
    for name, (parent, head, tail) in BONES.items():
        bone = bones.new(name)
        bone.head, bone.tail, bone.parent = head[:3], tail[:3], bones.get(parent)
    bpy.ops.object.mode_set(mode="OBJECT")
    for name, angles in WAVE.items():
        bone = rig.pose.bones[name]
        bone.rotation_mode = "XYZ"
        for frame, share in ((0, 0), (CLIP_FRAMES // 2, 1), (CLIP_FRAMES, 0)):
            bone.rotation_euler = Vector(angles) * share
            bone.keyframe_insert("rotation_euler", frame=frame)
    rig.animation_data.action.name = CLIP
    return rig


def add_dinosaur() -> Any:
    """Returns its mesh, whose parent is the armature. Only the armature is selected."""
    balls = np.array([np.linspace(head, tail, BALLS_PER_BONE) for _, head, tail in BONES.values()])
    body, rig = _add_body(balls.reshape(-1, 4).tolist()), _add_rig()
    body.parent = body.modifiers.new("Armature", "ARMATURE").object = rig
    points = np.array([vertex.co for vertex in body.data.vertices])
    gaps = (np.linalg.norm(points[:, None, None] - balls[..., :3], axis=3) - balls[..., 3]).min(axis=2)
    weights = np.clip(1 - (gaps - gaps.min(axis=1, keepdims=True)) / 0.08, 0, 1)
    for name, column in zip(BONES, (weights / weights.sum(axis=1, keepdims=True)).T, strict=True):
        group = body.vertex_groups.new(name=name)
        for index in np.flatnonzero(column).tolist():
            group.add([index], column[index], "REPLACE")
    return body
