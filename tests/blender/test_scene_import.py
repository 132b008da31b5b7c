import shutil

import bpy
import numpy as np
import pytest

import io_ovmesh
from io_ovmesh.geometry.placement import world_matrices
from support.scenes import Y_UP, add, in_ogre, start_again, wedge

SCENE = """<scene formatVersion="1.1"><nodes>
  <node name="Base">
    <position x="1" y="2" z="3"/><rotation angleX="10" angleY="20" angleZ="30"/><scale x="1" y="2" z="3"/>
    <entity name="Body" meshFile="wedge.mesh" castShadows="false" mass="3"/>
    <particleSystem name="Smoke" template="Examples/Smoke"/>
    <node name="Turned">
      <position x="1" y="1" z="0"/><rotation axisX="0" axisY="0.6" axisZ="0.8" angle="1"/>
      <entity name="Turned" meshFile="wedge.mesh"/>
      <light name="Glow" type="spot" powerScale="2">
        <colourSpecular r="0.1" g="0.2" b="0.3"/><lightAttenuation range="50" constant="1" linear="0.1" quadratic="0"/>
      </light>
    </node>
  </node>
  <node name="Ghost"><entity name="Ghost" meshFile="absent.mesh" material="Mist"/></node>
  <node name="Flier"><position x="5" y="0" z="0"/><rotation qw="0.8" qx="0.6" qy="0" qz="0"/><animations>
    <animation name="Fly" length="3" enable="true" loop="true" interpolationMode="{}" rotationInterpolationMode="{}">
      <keyframe time="0"/>
      <keyframe time="1"><position x="1" y="2" z="0"/><rotation axisX="0" axisY="1" axisZ="0" angle="{}"/></keyframe>
      <keyframe time="3"><position x="4" y="0" z="1"/><scale x="2" y="1" z="1"/></keyframe>
    </animation></animations></node>
</nodes><environment><fog mode="exp" density="0.01"/><colourAmbient r="0.1" g="0.2" b="0.3"/></environment></scene>"""


@pytest.fixture
def scene_file(tmp_path):
    add("wedge", wedge())
    bpy.ops.export_scene.ogre(filepath=str(tmp_path / "wedge.mesh"))
    start_again()
    (tmp_path / "a.scene").write_text(SCENE.format("linear", "linear", 2))
    return tmp_path / "a.scene"


def load(path):
    assert bpy.ops.import_scene.ogre(filepath=str(path)) == {"FINISHED"}
    return bpy.data.objects


@pytest.mark.parametrize("modes", [("linear", "linear", 2), ("linear", "spherical", 2), ("spline", "linear", 0)])
def test_objects_stand_and_move_as_in_ogre(scene_file, judge, modes):
    scene_file.write_text(SCENE.format(*modes).replace("particleSystem", "billboardSet"))
    frames = (0, 7, 24, 41, 60)
    nodes, _ = in_ogre(judge, scene_file, *(frame / 24 for frame in frames))
    objects = load(scene_file)
    for step, frame in enumerate(frames):
        bpy.context.scene.frame_set(frame)
        for name, node in nodes.items():
            assert np.allclose(Y_UP @ np.array(objects[name].matrix_world) @ Y_UP.T, node["played"][step], atol=0.01)
    aim = Y_UP @ np.array(objects["Glow"].matrix_world)[:, 2]
    assert np.allclose(-aim[:3] / np.linalg.norm(aim), nodes["Turned"]["direction"], atol=1e-5)


def test_entities_of_one_mesh_share_a_datablock(scene_file):
    objects = load(scene_file)
    assert [mesh.users for mesh in bpy.data.meshes] == [2]
    assert not objects["Base"].visible_shadow
    assert set(bpy.context.selected_objects) == set(objects)
    assert "absent.mesh" in bpy.context.window_manager.ovmesh_report


def test_what_blender_cannot_show_goes_out_again(scene_file, tmp_path):
    load(scene_file)["Glow"].data.energy *= 2
    bpy.ops.export_scene.ogre(filepath=str(tmp_path / "out" / "a.scene"))
    scene = io_ovmesh.read(tmp_path / "out" / "a.scene")
    nodes = {node.name: node for node in scene.nodes}
    assert (nodes["Base"].entities[0].name, nodes["Base"].entities[0].attributes) == ("Body", {"mass": "3"})
    assert "Examples/Smoke" in nodes["Base"].extras[0]
    assert (nodes["Ghost"].entities[0].mesh, nodes["Ghost"].entities[0].material) == ("absent.mesh", "Mist")
    light = nodes["Turned"].lights[0]
    assert (light.name, len(nodes), len(nodes["Turned"].entities)) == ("Glow", 4, 1)
    assert (light.intensity, *light.attenuation, light.reach) == pytest.approx((4 * np.pi, 1, 0.1, 0, 50), rel=1e-5)
    assert (*light.specular, *scene.ambient) == pytest.approx((0.1, 0.2, 0.3) * 2)
    assert "<fog" in scene.extras[0]
    assert [(clip.name, clip.length, clip.enabled, clip.loops) for clip in nodes["Flier"].clips] == [
        ("Fly", 3, True, True)
    ]
    assert [path.name for path in (tmp_path / "out").glob("*.mesh")] == ["wedge.mesh"]


def test_a_broken_mesh_leaves_nothing_behind(scene_file):
    (scene_file.parent / "absent.mesh").write_bytes(b"\x00\x10[MeshSerializer_v1.100]\n\x00\x30")
    with pytest.raises(RuntimeError, match=r"absent\.mesh"):
        load(scene_file)
    assert not [*bpy.data.objects, *bpy.data.meshes, *bpy.data.lights]


def test_skinned_entities_share_their_data_but_not_their_pose(corpus, tmp_path):
    for name in ("robot.mesh", "robot.skeleton"):
        shutil.copy(corpus / "ogre" / name, tmp_path)
    nodes = "".join(f'<node name="R{n}"><position x="{n}"/><entity meshFile="robot.mesh"/></node>' for n in range(3))
    (tmp_path / "a.scene").write_text(f"<scene><nodes>{nodes}</nodes></scene>")
    objects = load(tmp_path / "a.scene")
    assert [objects[f"R{n}_mesh"].modifiers[0].object.name for n in range(3)] == ["R0", "R1", "R2"]
    assert len(bpy.data.armatures) == 1
    bpy.ops.export_scene.ogre(filepath=str(tmp_path / "out" / "a.scene"))
    scene = io_ovmesh.read(tmp_path / "out" / "a.scene")
    assert [(node.name, node.entities[0].mesh) for node in scene.nodes] == [(f"R{n}", "robot.mesh") for n in range(3)]
    assert (tmp_path / "out" / "robot.skeleton").read_bytes() == (tmp_path / "robot.skeleton").read_bytes()


def test_the_corpus_scenes_survive_a_round_trip(corpus, tmp_path):
    paths = sorted(corpus.rglob("*.scene"))
    assert paths
    for number, path in enumerate(paths):
        start_again()
        load(path)
        output = tmp_path / str(number) / "a.scene"
        bpy.ops.export_scene.ogre(filepath=str(output))
        before, after = io_ovmesh.read(path), io_ovmesh.read(output)
        found = {node.name: (node, matrix) for node, matrix in zip(after.nodes, world_matrices(after), strict=True)}
        assert len(found) == len(before.nodes)
        for node, matrix in zip(before.nodes, world_matrices(before), strict=True):
            again, placed = found[node.name]
            assert np.allclose(placed, matrix, atol=1e-4)
            assert again.user_data == node.user_data
            assert [e.mesh.replace(":", "_") for e in again.entities] == [
                e.mesh.replace(":", "_") for e in node.entities
            ]
            assert [light.intensity for light in again.lights] == pytest.approx([one.intensity for one in node.lights])
            assert [camera.fov for camera in again.cameras] == pytest.approx([camera.fov for camera in node.cameras])
