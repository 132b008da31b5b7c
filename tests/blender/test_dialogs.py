"""What the dialogs offer, grey and remember."""

import bpy
import pytest

from io_ovmesh.blender.ui import export_again, overload_operators
from io_ovmesh.blender.ui.export_dialog import idle_options
from io_ovmesh.blender.ui.export_folder import overload_scene_of
from io_ovmesh.blender.ui.ogre_operators import ExportOgre
from io_ovmesh.blender.ui.text_rows import first_rows
from io_ovmesh.model.option_fields import described
from io_ovmesh.model.options import ExportOptions
from io_ovmesh.model.overload_options import OverloadExportOptions
from support import samples
from support.folders import RED, new_file, open_file, prop, save_as
from support.objects import exported, imported


@pytest.mark.parametrize(
    ("target", "greyed"),
    [
        ("AS_IMPORTED", {"kenshi_maps"}),
        ("OGRE_NEXT", {"kenshi_maps"}),
        ("OGRE_1_9", {"kenshi_maps", "half_floats"}),
        ("KENSHI", {"half_floats"}),
    ],
)
def test_a_new_mesh_is_offered_what_its_target_can_use(target, greyed):
    idle = idle_options(ExportOptions(target=target), ".mesh", [prop("Rock")])
    assert idle & {"kenshi_maps", "half_floats"} == greyed


def test_the_top_of_each_export_dialog_stays_small():
    tops = [
        [name for name, _, about in described(kind) if not about.group]
        for kind in (ExportOptions, OverloadExportOptions)
    ]
    assert tops == [["target", "scope", "split"], ["scope"]]
    assert {about.group for _, _, about in described(OverloadExportOptions)} == {"", *overload_operators.PANELS}


def test_a_long_list_counts_what_it_leaves_out():
    rows = [(name, "FILE") for name in "abcd"]
    assert first_rows(rows, 4) == rows
    assert first_rows(rows, 2) == [*rows[:2], ("and 2 more", "BLANK1")]


def test_restore_is_still_offered_after_further_exports_and_imports(tmp_path):
    samples.write(samples.skinned(), path := tmp_path / "hero.mesh")
    original, vertex = path.read_bytes(), prop("Rock").data.vertices[0]
    exported(path)
    vertex.co.z += 1
    bpy.ops.export_scene.ovmesh_again()
    imported(path)
    bpy.ops.wm.ovmesh_restore()
    assert path.read_bytes() == original
    assert not bpy.ops.wm.ovmesh_restore.poll()


def test_a_reopened_file_offers_the_place_of_its_last_export(tmp_path):
    prop("Rock")
    save_as(tmp_path / "rock.blend")
    exported(path := tmp_path / "game" / "rock.mesh")
    save_as(tmp_path / "rock.blend")
    open_file(tmp_path / "rock.blend")
    assert [ExportOgre.last_file(), overload_operators.ExportOverload.last_file()] == [str(path), ""]
    save_as(tmp_path / "copy.blend")
    assert ExportOgre.last_file() == ""


@pytest.mark.parametrize("name", ["Scenes/level.ovscene", "crate.ovprefab"])
def test_an_imported_overload_scene_is_offered_again_and_a_prefab_is_not(tmp_path, name):
    prop("Rock")
    bpy.ops.export_scene.overload(filepath=(path := str(tmp_path / "Game" / "Assets" / name)))
    new_file()
    bpy.ops.import_scene.overload(filepath=path)
    prop("Added")
    assert overload_scene_of(bpy.context.scene.objects) == (path if name.endswith(".ovscene") else "")


def test_saving_shows_each_warning_of_its_export_once_and_each_failure(tmp_path, monkeypatch):
    shown = []
    monkeypatch.setattr(export_again, "show_report", lambda: shown.append(bpy.context.window_manager.ovmesh_report))
    rock = prop("Rock", colour=RED)
    save_as(tmp_path / "rock.blend")
    exported(tmp_path / "rock.mesh")
    bpy.context.scene.ovmesh.export_on_save = True
    bpy.ops.wm.save_mainfile()
    assert shown == []
    rock.active_material.node_tree.nodes["Principled BSDF"].inputs["Coat Weight"].default_value = 1
    for _ in range(2):
        bpy.ops.wm.save_mainfile()
    assert len(shown) == 1
    assert "coat" in shown[0].lower()
    bpy.data.objects.remove(rock)
    for _ in range(2):
        bpy.ops.wm.save_mainfile()
    assert ["failed" in text for text in shown] == [False, True, True]
