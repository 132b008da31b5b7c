"""Builds a small scene, and writes Cycles' and Ogre's pictures of it side by side, for the README.

python3 tools/run.py script --blender new tools/readme_pictures.py
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import bpy
from mathutils import Vector

from harness import ROOT
from harness.judge import find_judge
from harness.pictures import compare, frame_meshes
from io_ovmesh.blender import registration
from io_ovmesh.blender.common.lights import import_world


def add_node(tree: Any, kind: str, **inputs: Any) -> Any:
    node = tree.nodes.new(f"ShaderNode{kind}")
    feed(node, **inputs)
    return node


def feed(node: Any, **inputs: Any) -> None:
    for name, value in inputs.items():
        socket = node.inputs[name.replace("_", " ")]
        if hasattr(value, "is_output"):
            node.id_data.links.new(value, socket)
        else:
            socket.default_value = value


def add_ramp(tree: Any, factor: Any, stops: dict[float, tuple[float, float, float]]) -> Any:
    node = add_node(tree, "ValToRGB", Fac=factor)
    elements = node.color_ramp.elements
    for number, (position, colour) in enumerate(stops.items()):
        element = elements[number] if number < 2 else elements.new(position)
        element.position, element.color = position, (*colour, 1)
    return node.outputs[0]


def add_shape(kind: str, is_smooth: bool = True, **options: Any) -> tuple[Any, Any]:
    """Returns the node tree of a new object's material, and its Principled BSDF."""
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")(**options)
    obj: Any = bpy.context.object
    material: Any = bpy.data.materials.new(kind)
    obj.data.materials.append(material)
    if is_smooth:
        obj.data.shade_smooth()
    return material.node_tree, material.node_tree.nodes["Principled BSDF"]


def build_scene() -> None:
    scene: Any = bpy.context.scene
    scene.world = import_world("Dusk", (0, 0, 0))
    tree = scene.world.node_tree
    height = add_node(tree, "SeparateXYZ", Vector=add_node(tree, "TexCoord").outputs["Generated"]).outputs["Z"]
    level = add_node(tree, "MapRange", Value=height, From_Min=-1).outputs[0]
    stops = {0.2: (0.03, 0.03, 0.05), 0.47: (0.22, 0.13, 0.1), 0.52: (1, 0.6, 0.3), 0.7: (0.15, 0.3, 0.7)}
    feed(tree.nodes["Background"], Color=add_ramp(tree, level, stops))
    bpy.ops.object.light_add(type="SUN", rotation=(0.9, 0, -0.5))
    scene.objects["Sun"].data.energy = 2.5

    tree, shader = add_shape("cube", False, size=1.7, location=(-1.1, 0.8, 0.85), rotation=(0, 0, 0.9))
    bricks = add_node(tree, "TexBrick", Vector=add_node(tree, "TexCoord").outputs["UV"], Scale=6).outputs
    feed(bricks[0].node, Color1=(0.55, 0.12, 0.05, 1), Color2=(0.3, 0.08, 0.05, 1), Mortar=(0.5, 0.47, 0.4, 1))
    feed(shader, Base_Color=bricks[0], Roughness=0.8)
    _, shader = add_shape("uv_sphere", segments=64, ring_count=32, radius=0.9, location=(1.2, 1, 0.9))
    feed(shader, Base_Color=(0.95, 0.75, 0.4, 1), Metallic=1, Roughness=0.15)
    tree, shader = add_shape("torus", major_radius=0.75, minor_radius=0.32, minor_segments=24, location=(0.5, -1, 0.3))
    veins = add_node(tree, "TexNoise", Scale=4, Distortion=1.5).outputs[0]
    feed(shader, Base_Color=add_ramp(tree, veins, {0.4: (0.02, 0.25, 0.2), 0.65: (0.8, 0.85, 0.8)}), Roughness=0.3)
    frame_meshes(Vector((0.3, -1, 0.32)))


def main() -> None:
    judge = find_judge() or sys.exit("Ogre 14 is needed: run `python3 tools/run.py setup --blender new` first")
    registration.register()
    bpy.ops.wm.read_homefile(use_empty=True)
    build_scene()
    with tempfile.TemporaryDirectory() as scratch:
        comparison = compare(judge, Path(scratch, "far", "away"), 440, shows_sky=True)
    comparison.write_pair(ROOT / "docs" / "images" / "blender-and-ogre.png")
    print(f"The pictures differ by {comparison.difference:.1f} of 255", *comparison.notes, sep="\n")


if __name__ == "__main__":
    main()
