"""The extension as Blender sees it, and what users have stored with it."""

import errno

import bpy
import pytest

from io_ovmesh.blender import registration
from io_ovmesh.blender.ui import export_dialog, ogre_operators
from io_ovmesh.files import staging
from io_ovmesh.geometry.comparison import differences
from io_ovmesh.model.option_fields import described
from io_ovmesh.model.options import ExportOptions, ImportOptions
from support import objects, samples
from support.objects import exported, imported

OPERATORS = ("import_scene.ogre", "export_scene.ogre", "import_scene.overload", "export_scene.overload")


@pytest.mark.parametrize("name", OPERATORS)
def test_every_option_has_a_tooltip_and_hides_nothing_of_blenders(name):
    module, _, operator = name.partition(".")
    properties = getattr(getattr(bpy.ops, module), operator).get_rna_type().properties[1:]
    shown = [option for option in properties if not option.is_hidden and option.identifier != "filepath"]
    assert len(shown) > 1
    for option in shown:
        assert option.description, option
        assert all(item.description for item in getattr(option, "enum_items", ())), option
        assert option.identifier not in bpy.types.Operator.bl_rna.properties


def test_every_group_of_options_has_a_panel():
    for kind, panels in ((ImportOptions, ogre_operators.IMPORT_PANELS), (ExportOptions, export_dialog.PANELS)):
        assert {about.group for _, _, about in described(kind)} - {""} == set(panels)


def test_a_preset_is_saved_without_the_path():
    properties = bpy.ops.export_scene.ogre.get_rna_type().properties
    assert [properties[name].is_skip_preset for name in ("filepath", "collection", "target")] == [True, True, False]


def test_a_file_saved_without_the_extension_keeps_our_settings(tmp_path):
    path = samples.write_rig(tmp_path / "in")
    imported(path)
    registration.unregister()
    try:
        assert not hasattr(bpy.types.Mesh, "ovmesh")
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
        bpy.ops.wm.save_mainfile()
    finally:
        registration.register()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    assert differences(samples.read(path), exported(tmp_path / "leg.mesh")) == []
    assert (tmp_path / "leg.skeleton").read_bytes() == path.with_suffix(".skeleton").read_bytes()


def test_an_empty_scene_is_a_clear_error(tmp_path):
    with pytest.raises(RuntimeError, match="nothing to export"):
        exported(tmp_path / "a.mesh")
    assert not list(tmp_path.iterdir())


def test_a_full_disk_changes_neither_files_nor_scene(tmp_path, monkeypatch):
    armature, _ = objects.arm()
    objects.select(armature)
    (tmp_path / "a.mesh").write_bytes(b"old")
    before = objects.snapshot()

    def fill_up(self, path, *_, **__):
        with self.open(path):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(staging.Staging, "write", fill_up)
    with pytest.raises(RuntimeError, match=r"a\.skeleton: No space"):
        exported(tmp_path / "a.mesh")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a.mesh": b"old"}
    assert (objects.snapshot(), armature.data.bones[0].ovmesh.handle) == (before, -1)
