"""Models in several `.blend` files, and what an engine would show of the folder that they share."""

import bpy

from io_ovmesh.model.scene import Scene
from support import objects
from support.material_nodes import new_material
from support.materials import defined_in
from support.samples import read

RED, GREEN, BLUE = (1, 0, 0), (0, 1, 0), (0, 0, 1)


def new_file():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)


def save_as(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))


def open_file(path):
    bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False)


def prop(name, sides=3, colour=None, material="Material"):
    """A polygon, which gives `sides - 2` triangles."""
    obj = objects.add("circle", vertices=sides, fill_type="NGON")
    obj.name = obj.data.name = name
    if colour:
        obj.data.materials.append(new_material(material, Base_Color=(*colour, 1)))
    return obj


def rigged(obj, bones, step=1):
    """Binds an object to the last of a chain of bones."""
    chain = {f"b{n}": ((0, 0, n * step), (0, 0, n * step + 1), f"b{n - 1}" if n else None) for n in range(bones)}
    armature = objects.rig(chain, f"{obj.name} rig")
    obj.vertex_groups.new(name=f"b{bones - 1}").add(range(len(obj.data.vertices)), 1, "REPLACE")
    obj.modifiers.new("Armature", "ARMATURE").object = obj.parent = armature
    objects.select(obj)
    return obj


def shown(path):
    """Triangles, colour, texture and the height of each bone, of a mesh or of each mesh of a scene."""
    asset = read(path)
    if isinstance(asset, Scene):
        return sorted((shown(path.with_name(entity.mesh)) for entity in asset.entities()), key=repr)
    (submesh,) = asset.submeshes
    material = defined_in(path.parent).get(submesh.material)
    assert material or submesh.material == "BaseWhite"
    bones = read(path.with_name(asset.skeleton_link)).bones if asset.skeleton_link else []
    assert submesh.geometry.weights.bones.max(initial=0) < max(len(bones), 1)
    return {
        "triangles": len(submesh.indices) // 3,
        "colour": material and tuple(round(part, 3) for part in material.base_colour),
        "texture": material and material.base_texture and material.base_texture.path.read_bytes(),
        "bones": [round(float(abs(bone.position).max()), 3) for bone in bones],
    }
