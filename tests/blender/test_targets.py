"""What an export does for the engine of its target."""

from types import SimpleNamespace

import bpy
import pytest

import io_ovmesh
from io_ovmesh.blender.ui.export_dialog import suited_engines
from support.folders import RED, prop
from support.material_nodes import load, new_material
from support.materials import png, put, quads, script
from support.objects import exported, imported

METAL = "rtshader_system\n{\nlighting_stage metal_roughness\n}"


@pytest.mark.parametrize(
    ("neighbour", "options", "is_metal"), [("", {}, False), (METAL, {}, True), ("", {"target": "OGRE_14"}, True)]
)
def test_an_edited_material_keeps_to_the_words_of_its_game(tmp_path, neighbour, options, is_metal):
    put(tmp_path / "game/a.material", script("M", "diffuse 1 0 0") + script("Other", neighbour))
    material = imported(quads(tmp_path / "game/a.mesh", "M")).active_material
    material.node_tree.nodes["Principled BSDF"].inputs["Metallic"].default_value = 1
    exported(tmp_path / "out/a.mesh", **options)
    assert ("rtshader_system" in (tmp_path / "out/a.material").read_text()) == is_metal


def test_ogre_next_gets_the_uvs_that_a_texture_needs(tmp_path):
    prop("Rock").data.materials.append(new_material("M", Base_Color=load(put(tmp_path / "t.png", png(9)))))
    for layer in list(bpy.context.object.data.uv_layers):
        bpy.context.object.data.uv_layers.remove(layer)
    assert exported(tmp_path / "out/a.mesh", target="OGRE_NEXT").submeshes[0].geometry.uvs
    assert io_ovmesh.check(tmp_path / "out/a.mesh", target="OGRE_NEXT") == []


@pytest.mark.parametrize(("target", "has_colours"), [("OGRE_14", True), ("OGRE_1_9", False), ("OGRE_NEXT", False)])
def test_unused_colours_do_not_tint_an_unlit_material(tmp_path, target, has_colours):
    obj = prop("Rock", colour=RED)
    obj.data.color_attributes.new("Mask", "BYTE_COLOR", "CORNER")
    tree = obj.active_material.node_tree
    tree.links.new(tree.nodes.new("ShaderNodeEmission").outputs[0], tree.nodes["Material Output"].inputs[0])
    assert (exported(tmp_path / "a.mesh", target=target).submeshes[0].geometry.colours is not None) == has_colours


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("AS_IMPORTED", "Ogre 13.3 and later"),
        ("OGRE_1_10", "Ogre 1.10 and later"),
        ("TORCHLIGHT", "Ogre 1.6 and later"),
        ("OGRE_NEXT", "Ogre-Next"),
    ],
)
def test_the_dialog_says_which_engines_the_output_suits(target, words):
    options = SimpleNamespace(target=target, version="AUTO", materials="AUTO")
    assert suited_engines(options, [prop("Rock", colour=RED)]) == words
