"""What users stored with release 0.1.0 must open whole. Its fixtures are never made again."""

import json
from pathlib import Path

import bpy
import pytest

from io_ovmesh.geometry.comparison import differences
from support import samples
from support.objects import exported, select

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def stored():
    bpy.ops.wm.open_mainfile(filepath=str(FIXTURES / "stored-0.1.0.blend"), load_ui=False)
    select()
    return bpy.data.objects


@pytest.mark.parametrize("name", ["rich", "posed", "morphed", "with_levels", "skinned"])
def test_each_imported_mesh_still_goes_out_as_it_came(stored, tmp_path, name):
    assert name in stored
    assert differences(getattr(samples, name)(), exported(tmp_path / f"{name}.mesh")) == []


def test_settings_of_meshes_bones_and_actions(stored, tmp_path):
    mesh = exported(tmp_path / "rich.mesh")
    assert (mesh.version, mesh.byte_order, bool(mesh.shared_geometry)) == ("1.41", "big", True)
    settings = stored["skinned"].data.ovmesh
    assert (settings.axes, settings.unit_size, settings.name_encoding) == ("Z_UP", 0.5, "cp1251")
    assert (stored["leg_rig"].data.bones["renamed"].ovmesh.handle, bpy.data.actions["Hop"].ovmesh.export) == (3, False)
    exported(tmp_path / "skinned.mesh")
    skeleton = samples.read(tmp_path / "leg.skeleton")
    assert differences(samples.skeleton(), skeleton) == [
        "bone 3 name: 'prop' against 'renamed'",
        "clip 'Hop' is only in the first",
    ]


def test_materials_keep_what_blender_cannot_show(stored, tmp_path):
    exported(tmp_path / "skinned.mesh")
    assert (tmp_path / "skinned.material").read_text().count("depth_bias 3") == 1
    assert bpy.data.materials["Rock"].ovmesh.name_only


def test_scene_nodes_keep_what_blender_cannot_show(stored, tmp_path):
    select(stored["Chimney"])
    bpy.ops.export_scene.ogre(filepath=str(tmp_path / "a.scene"), scope="SELECTED")
    assert 'template="Smoke"' in (tmp_path / "a.scene").read_text()


@pytest.mark.parametrize(("operator", "values"), json.loads((FIXTURES / "presets-0.1.0.json").read_text()).items())
def test_every_value_that_a_preset_may_hold_can_still_be_set(operator, values):
    properties = bpy.context.window_manager.operator_properties_last(operator)
    for name, choices in values.items():
        for choice in choices:
            setattr(properties, name, choice)
            assert getattr(properties, name) == pytest.approx(choice)
        properties.property_unset(name)
