"""Exports to, and looks into, an Overload project."""

import math
import wave

import bpy
import numpy as np
from lxml import etree

import io_ovmesh
from io_ovmesh.formats.overload.project import assets_folder
from support.objects import last_report
from support.scenes import add, wedge

SCRIPT = "<behaviour><type>Scripts/Spin.lua</type><data><speed>3</speed></data></behaviour>"
BOX = "<component><type>class OvCore::ECS::Components::CPhysicalBox</type><data><mass>7</mass></data></component>"
ACTOR = """<actor><name>{}</name><tag/><active>true</active><id>{}</id><parent>{}</parent><components>
<component><type>class OvCore::ECS::Components::CModelRenderer</type><data><model>{}</model></data></component>
<component><type>class OvCore::ECS::Components::CMaterialRenderer</type>
<data><materials>{}</materials></data></component>
</components><behaviours/></actor>"""


def export(path, **options):
    assert bpy.ops.export_scene.overload(filepath=str(path), **options) == {"FINISHED"}
    return io_ovmesh.read(path)


def load(path, **options):
    assert bpy.ops.import_scene.overload(filepath=str(path), **options) == {"FINISHED"}
    return bpy.data.objects


def level_in(folder, name="level.ovscene"):
    """A path in a new, empty project."""
    (folder / "Game" / "Assets").mkdir(parents=True)
    (folder / "Game" / "Game.ovproject").touch()
    return folder / "Game" / "Assets" / name


def asset(scene, reference):
    return assets_folder(scene.path) / reference


def by_name(scene):
    return {node.name: node for node in scene.nodes}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def material(name, **inputs):
    made = bpy.data.materials.new(name)
    if made.node_tree is None:
        made.use_nodes = True
    for socket, value in inputs.items():
        made.node_tree.nodes["Principled BSDF"].inputs[socket.replace("_", " ")].default_value = value
    return made


def mirrored_head():
    """Suzanne, smooth, with one half's UVs mirrored onto the other's, and slots out of order."""
    bpy.ops.mesh.primitive_monkey_add()
    obj = bpy.context.view_layer.objects.active
    mesh = obj.data
    for name in ("A", "Unused", "B", "Z"):
        mesh.materials.append(material(name))
    for face in mesh.polygons:
        face.use_smooth, face.material_index = True, (3, 0, 2)[face.index % 3]
    points = np.array([mesh.vertices[loop.vertex_index].co for loop in mesh.loops])
    uvs = np.column_stack([np.abs(points[:, 0]) * (0.6 + 0.2 * points[:, 1]), 0.4 * points[:, 2] + 0.1 * points[:, 1]])
    mesh.uv_layers[0].uv.foreach_set("vector", uvs.astype(np.float32).ravel())
    return obj


def actor_xml(name, own, parent, model, *materials):
    return ACTOR.format(name, own, parent, model, "".join(f"<material>{one}</material>" for one in materials))


class Editor:
    """Changes a scene file as Overload's editor would."""

    def __init__(self, path):
        self.path, self.root = path, etree.parse(path).getroot()

    def __enter__(self):
        return self

    def __getitem__(self, name):
        return self.root.find(f".//actor[name='{name}']")

    def __exit__(self, *_):
        self.path.write_bytes(etree.tostring(self.root))


def furnished():
    head = mirrored_head()
    head.name = "Head"
    add("Hat", wedge(), head, location=(0, 0, 1))
    sun = add("Sun", bpy.data.lights.new("Sun", "SUN"), rotation_euler=(0.6, 0.2, 0))
    spot = add("Spot", bpy.data.lights.new("Spot", "SPOT"), head, location=(0, 2, 3))
    sun.data.energy, spot.data.energy, spot.data.spot_size, spot.data.spot_blend = 3, 100, math.radians(80), 0.25
    add("Aerial", bpy.data.cameras.new("Aerial"))
    bpy.context.scene.camera = add("Eye", bpy.data.cameras.new("Eye"), location=(0, -6, 1), rotation_euler=(1.4, 0, 0))
    return head


def scene_of(path, *actors):
    path.write_text(f"<root><scene><actors>{''.join(actors)}</actors></scene></root>")
    return path


def data_of(actor, kind):
    return actor.find(f"components/component[type='class OvCore::ECS::Components::{kind}']/data")


def values_in(path):
    """Every value of a scene file by its place, with numbers as numbers and one sign for each rotation."""
    values = {}
    for actor in Editor(path).root.iter("actor"):
        rotation = list(actor.find(".//rotation"))
        sign = np.sign(
            sum(float(part.text) * weight for part, weight in zip(rotation, (1, 2.3, 3.7, 5.1), strict=True))
        )
        for leaf in (element for element in actor.iter() if len(element) == 0):
            try:
                value = float(leaf.text) * (sign if leaf in rotation else 1)
            except (TypeError, ValueError):
                value = (leaf.text or "").strip()
            values[actor.findtext("name"), etree.ElementTree(actor).getpath(leaf)] = value
    return values


def reported(words):
    """The lines of the last report that hold these words."""
    return "\n".join(line for line in last_report().splitlines() if words in line)


def hum(path):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(range(200)) * 8)
    return path


def speaker(name, path, **placement):
    obj = add(name, bpy.data.speakers.new(name), **placement)
    obj.data.sound = bpy.data.sounds.load(str(path))
    return obj


def probe(name, kind="SPHERE", **placement):
    return add(name, bpy.data.lightprobes.new(name, kind), **placement)
