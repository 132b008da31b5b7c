"""What an export does for the engine of its target."""

from dataclasses import replace

import bpy
import numpy as np
import pytest

import io_ovmesh
from io_ovmesh.blender.common import compat
from io_ovmesh.blender.ui.export_dialog import suited_engines
from io_ovmesh.geometry.scale_rules import play_clip
from io_ovmesh.model.animation import Clip
from io_ovmesh.model.options import ExportOptions
from io_ovmesh.model.skeleton import AnimationLink
from support import samples
from support.folders import RED, prop
from support.material_nodes import load, new_material
from support.materials import png, put, quads, script
from support.objects import exported, imported
from support.scenes import Y_UP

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
    options = ExportOptions(target=target)
    assert suited_engines(options, [prop("Rock", colour=RED)]) == words


def stretched_rig(folder, version):
    """The knee stretches along its own X, and the foot's track ends early."""
    tracks = [
        samples.track(1, [0, 1], angles=[0, 0.5], scales=[(1, 1, 1), (2, 1, 0.5)]),
        samples.track(2, [0, 0.5], angles=[0, 1]),
    ]
    samples.write(replace(samples.skeleton(), clips=[Clip("Kick", 1, tracks)]), folder / "leg.skeleton")
    samples.write(samples.skinned(), folder / "leg.mesh", version=version)
    return folder / "leg.mesh"


def armature_at(seconds):
    """Returns the armature, and what each bone does to the skin in the file's axes."""
    armature = next(obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    (action,) = bpy.data.actions
    compat.assign_action(armature.animation_data, action, next(compat.slots_for(action, armature), None))
    frame = action.frame_range[0] + seconds * bpy.context.scene.render.fps
    bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
    bones = sorted(armature.pose.bones, key=lambda bone: bone.bone.ovmesh.handle)
    return armature, np.array(
        [Y_UP @ np.array(b.matrix @ b.bone.matrix_local.inverted()) @ np.linalg.inv(Y_UP) for b in bones]
    )


def test_a_rig_of_ogre_next_plays_by_its_rules_and_comes_back_as_it_was(tmp_path):
    imported(stretched_rig(tmp_path, "2.1"))
    skeleton = samples.read(tmp_path / "leg.skeleton")
    # Three quarters through, the foot is half way back to its first key, as it was a quarter through.
    skeleton.clips[0].tracks[1] = samples.track(2, [0, 0.5, 1], angles=[0, 1, 0])
    wanted = play_clip(skeleton, skeleton.clips[0], np.array([0.75]), by_matrix=True)[:, 0]
    assert armature_at(0.75)[1] == pytest.approx(wanted, abs=1e-3)
    exported(tmp_path / "out/leg.mesh")
    assert (tmp_path / "out/leg.skeleton").read_bytes() == (tmp_path / "leg.skeleton").read_bytes()


def test_a_rig_of_ogre_goes_to_ogre_next_as_blender_shows_it(tmp_path):
    imported(stretched_rig(tmp_path, "1.100"))
    shown = armature_at(0.4)[1]
    exported(tmp_path / "out/leg.mesh", target="OGRE_NEXT")
    skeleton = samples.read(tmp_path / "out/leg.skeleton")
    assert play_clip(skeleton, skeleton.clips[0], np.array([0.4]), by_matrix=True)[:, 0] == pytest.approx(
        shown, abs=2e-3
    )


def test_an_edited_track_ends_with_its_clip_and_the_others_stay(tmp_path):
    tracks = [samples.track(bone, [0, 0.5], angles=[0, 1]) for bone in (1, 2)]
    imported(samples.write_rig(tmp_path, rig=replace(samples.skeleton(), clips=[Clip("Kick", 1, tracks)])))
    (action,) = bpy.data.actions
    curves = compat.curves_of(action, next(iter(getattr(action, "slots", ())), None))
    next(c for c in curves if c.data_path == 'pose.bones["foot"].location').keyframe_points[1].co.y = 0.3
    exported(tmp_path / "out/leg.mesh")
    (clip,) = samples.read(tmp_path / "out/leg.skeleton").clips
    assert {track.bone: track.times[-1] for track in clip.tracks} == pytest.approx({1: 0.5, 2: 1})


def test_ogre_next_gets_borrowed_clips_in_one_file(tmp_path):
    samples.write(samples.skeleton(), tmp_path / "moves.skeleton")
    imported(
        samples.write_rig(tmp_path, rig=replace(samples.skeleton(), clips=[], links=[AnimationLink("moves.skeleton")]))
    )
    exported(tmp_path / "out/leg.mesh", target="OGRE_NEXT")
    assert [path.name for path in (tmp_path / "out").glob("*.skeleton")] == ["leg.skeleton"]
    assert len(samples.read(tmp_path / "out/leg.skeleton").clips) == len(samples.skeleton().clips)


@pytest.mark.parametrize(("target", "has_normals"), [("AS_IMPORTED", False), ("OGRE_1_9", False), ("OGRE_14", True)])
def test_a_new_shape_key_on_a_games_mesh_stops_no_old_engine(tmp_path, target, has_normals):
    obj = imported(quads(tmp_path / "a.mesh", "M"))
    obj.shape_key_add()
    obj.shape_key_add(name="Up").data[0].co.y += 1
    assert (exported(tmp_path / "out/a.mesh", target=target).poses[0].normals is not None) == has_normals
