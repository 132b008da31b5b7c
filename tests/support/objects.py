"""Makes Blender objects, and sends them through the operators."""

import bpy
import numpy as np

import io_ovmesh
from io_ovmesh.blender.common import arrays, compat
from io_ovmesh.geometry.axes import Space, transform
from io_ovmesh.geometry.primitives import primitives
from support.samples import read


def link(name, data):
    obj = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(obj)
    return obj


def mesh_object(name, vertices, faces, edges=()):
    data = bpy.data.meshes.new(name)
    data.from_pydata(vertices, edges, faces)
    return link(name, data)


def add(kind, **options):
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")(**options)
    return bpy.context.view_layer.objects.active


def select(*objects):
    bpy.context.view_layer.update()
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0] if objects else None


def last_report():
    return bpy.context.window_manager.ovmesh_report


def imported(path, **options):
    assert bpy.ops.import_scene.ogre(filepath=str(path), **options) == {"FINISHED"}
    return bpy.context.view_layer.objects.active


def exported(path, **options):
    assert bpy.ops.export_scene.ogre(filepath=str(path), **options) == {"FINISHED"}
    return read(path)


def through_blender(mesh, **options):
    report = io_ovmesh.Report()
    return io_ovmesh.from_objects([io_ovmesh.to_object(mesh, report=report, **options)], report=report)


def corners(mesh, attribute):
    """An attribute, such as `normals`, at each corner of each triangle."""
    return np.concatenate([getattr(mesh.geometry_of(s), attribute)[primitives(mesh, s)] for s in mesh.submeshes])


def shown_corners(obj):
    """The positions and normals that Blender shows, by triangle, with Ogre's axes."""
    mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    triangles = arrays.read(mesh.loop_triangles, "loops", np.uint32, 3)
    positions = arrays.positions_of(mesh)[arrays.corner_vertices_of(mesh)]
    normals = arrays.read(mesh.corner_normals, "vector", width=3)
    return tuple(transform(Space().rotation, values)[triangles] for values in (positions, normals))


def rig(bones, name="Rig"):
    """`bones` maps a name to its head, tail and parent."""
    obj = link(name, bpy.data.armatures.new(name))
    with editing(obj) as edit_bones:
        for bone_name, (head, tail, parent) in bones.items():
            bone = edit_bones.new(bone_name)
            bone.head, bone.tail, bone.parent = head, tail, parent and edit_bones[parent]
    return obj


class editing:
    def __init__(self, armature):
        self.armature = armature

    def __enter__(self):
        select(self.armature)
        bpy.ops.object.mode_set(mode="EDIT")
        return self.armature.data.edit_bones

    def __exit__(self, *_):
        bpy.ops.object.mode_set(mode="OBJECT")


def animate(holder, path, keys, action=None, linear=False):
    """Keys a property. `action` starts a new action of that name."""
    owner = holder.id_data
    data = owner.animation_data or owner.animation_data_create()
    if action:
        data.action = None
    for frame, value in keys.items():
        setattr(holder, path, value)
        holder.keyframe_insert(path, frame=frame)
    if action:
        data.action.name, data.action.use_fake_user = action, True
    for curve in compat.curves_of(data.action, compat.slot_of(data)) if linear else ():
        for point in curve.keyframe_points:
            point.interpolation = "LINEAR"
    return data.action


def arm():
    """A skinned tube on a chain of two bones, as (armature, mesh)."""
    armature = rig({"upper": ((0, 0, 0), (0, 0.05, 1), None), "lower": ((0, 0.05, 1), (0, 0, 2), "upper")})
    rings = [(0.2 * np.cos(a), 0.2 * np.sin(a), z) for z in np.linspace(0, 2, 5) for a in np.arange(6) * np.pi / 3]
    faces = [
        (6 * r + n, 6 * r + (n + 1) % 6, 6 * r + 6 + (n + 1) % 6, 6 * r + 6 + n) for r in range(4) for n in range(6)
    ]
    tube = mesh_object("Tube", rings, faces)
    upper, lower = (tube.vertex_groups.new(name=name) for name in ("upper", "lower"))
    for vertex in tube.data.vertices:
        share = float(np.clip(vertex.co.z - 0.5, 0, 1))
        upper.add([vertex.index], 1 - share, "REPLACE")
        lower.add([vertex.index], share, "REPLACE")
    tube.parent = armature
    tube.modifiers.new("Armature", "ARMATURE").object = armature
    return armature, tube


def textured_material(name):
    material = bpy.data.materials.new(name)
    if not material.node_tree:
        material.use_nodes = True
    texture = material.node_tree.nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.new(name, 8, 8)
    texture.image.pixels = np.tile([0.8, 0.2, 0.1, 1], 64)
    texture.image.pack()
    material.node_tree.links.new(texture.outputs[0], material.node_tree.nodes["Principled BSDF"].inputs["Base Color"])
    return material


def snapshot():
    """What an export must leave as it was."""
    bpy.context.view_layer.update()
    kinds = ("objects", "meshes", "armatures", "actions", "shape_keys", "scenes", "materials", "images")
    state = {kind: sorted(block.name for block in getattr(bpy.data, kind)) for kind in kinds}
    for obj in bpy.context.scene.objects:
        data = obj.animation_data
        state[obj.name] = (
            obj.select_get(),
            obj.mode,
            obj.matrix_world.copy(),
            data and (data.action, data.use_nla, [track.mute for track in data.nla_tracks]),
            getattr(data, "last_slot_identifier", ""),
            obj.pose and [bone.matrix_basis.copy() for bone in obj.pose.bones],
            [modifier.show_viewport for modifier in obj.modifiers],
            (keys := getattr(obj.data, "shape_keys", None)) and [block.value for block in keys.key_blocks],
        )
    return state, bpy.context.scene.frame_current, bpy.context.view_layer.objects.active
