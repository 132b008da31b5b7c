"""A model with what goes wrong between engines: a flat card of 4 by 2 squares, which faces Ogre's +Z."""

import bpy
import numpy as np
from mathutils import Color

from support.material_nodes import new_material
from support.objects import animate, mesh_object, rig

WIDTH, HEIGHT = 4, 2
# The sRGB colour of each square, by column and row. Two columns share a texture, and the last has no material.
COLOURS = {
    (0, 0): (180, 80, 60),
    (1, 0): (70, 180, 90),
    (0, 1): (60, 100, 180),
    (1, 1): (180, 170, 70),
    (2, 0): (150, 150, 150),
    (2, 1): (180, 90, 150),
    (3, 0): (231, 231, 231),
}
VERTEX_COLOUR = (1, 0, 0, 1)
BONE_CLIPS, SHAPE_CLIP = ("Bend", "Stretch", "Still"), "Bulge"


def build(tilted):
    """Returns the card, which has a rig, a shape key, clips of both, and two levels of detail.

    The bone that is stretched lies along X, unless it is `tilted`.
    """
    tail = (4, 0, 2) if tilted else (4, 0.3, 1)
    armature = rig({"root": ((0, 0, 0), (2, 0.3, 1), None), "tip": ((2, 0.3, 1), tail, "root")})
    materials = [_painted(), _plain("Grey", COLOURS[2, 0]), _plain("Pink", COLOURS[2, 1]), None]
    slots = {(0, 0): 0, (1, 0): 0, (0, 1): 0, (1, 1): 0, (2, 0): 1, (2, 1): 2, (3, 0): 3, (3, 1): 3}
    card = _squares("Card", slots, materials, armature)
    _squares("Card_LOD_1", {place: slot for place, slot in slots.items() if place != (1, 1)}, materials, armature)
    _squares("Card_LOD_2", {place: slot for place, slot in slots.items() if slot in (1, 2, 3)}, materials, armature)
    _animate_shape(card)
    _animate_bones(armature)
    return card


def _painted():
    pixels = np.array([[(*COLOURS[x, y], 255) for x in (0, 1)] for y in (0, 1)]).repeat(16, 0).repeat(16, 1)
    image = bpy.data.images.new("paint", 32, 32)
    image.pixels = (pixels / 255).ravel()
    image.pack()
    return new_material("Painted", Base_Color=image)


def _plain(name, colour):
    return new_material(name, Base_Color=(*Color(np.divide(colour, 255)).from_srgb_to_scene_linear(), 1))


def _squares(name, slots, materials, armature):
    corners = [[(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)] for x, y in slots]
    points = sorted({point for square in corners for point in square})
    obj = mesh_object(name, [(x, 0, y) for x, y in points], [list(map(points.index, square)) for square in corners])
    for material in materials:
        obj.data.materials.append(material)
    obj.data.polygons.foreach_set("material_index", list(slots.values()))
    obj.data.uv_layers.new().uv.foreach_set("vector", np.ravel(corners).astype(np.float32) / 2)
    obj.data.color_attributes.new("Mask", "BYTE_COLOR", "POINT").data.foreach_set("color", VERTEX_COLOUR * len(points))
    root, tip = (obj.vertex_groups.new(name=bone) for bone in ("root", "tip"))
    for number, (x, _) in enumerate(points):
        root.add([number], 1 - x / WIDTH, "REPLACE")
        tip.add([number], x / WIDTH, "REPLACE")
    obj.parent = obj.modifiers.new("Armature", "ARMATURE").object = armature
    return obj


def _animate_shape(card):
    card.shape_key_add(name="Basis")
    key = card.shape_key_add(name="Out", from_mix=False)
    for point in key.data:
        point.co.y -= 0.3 * (point.co.z == 1) * point.co.x
    animate(key, "value", {1: 0, 9: 1, 17: 0.2}, SHAPE_CLIP)


def _animate_bones(armature):
    root, tip = armature.pose.bones
    root.rotation_mode = tip.rotation_mode = "XYZ"
    animate(tip, "rotation_euler", {1: (0, 0, 0), 25: (0.9, 0.2, 0.4)}, "Bend")
    animate(root, "location", {1: (0, 0, 0), 10: (0.2, 0.5, 0)})  # This track ends before its clip.
    animate(tip, "scale", {1: (1, 1, 1), 13: (1, 1.8, 0.7)}, "Stretch")
    animate(root, "rotation_euler", {1: (0.3, 0, 0.5)}, "Still")
    armature.animation_data.action = None
    for bone in (root, tip):
        bone.matrix_basis.identity()
