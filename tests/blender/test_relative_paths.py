"""Paths that start from the .blend file, as `//out/a.mesh` does. To Windows they look like network shares."""

import bpy
import pytest

from support.folders import prop, save_as
from support.objects import select

# Blender warns of such a path in a property that does not say that it takes one.
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(autouse=True)
def saved(empty_scene, tmp_path):
    select(prop("Rock"))
    save_as(tmp_path / "rock.blend")


@pytest.mark.parametrize("folder", ["", "out/", "out/deep/", "out/../"])
@pytest.mark.parametrize(("typed", "name"), [("a", "a.mesh"), ("a.mesh.xml", "a.mesh.xml"), ("a.scene", "a.scene")])
def test_export_and_import(tmp_path, folder, typed, name):
    bpy.ops.export_scene.ogre(filepath=f"//{folder}{typed}")
    assert (tmp_path / folder / name).resolve().is_file()
    bpy.ops.import_scene.ogre(filepath=f"//{folder}{name}")
    assert sum(obj.type == "MESH" for obj in bpy.data.objects) == 2


@pytest.mark.parametrize("folder", ["//", "//out/"])
@pytest.mark.parametrize("by_directory", [True, False])
def test_several_files_of_a_folder(folder, by_directory):
    for name in "ab":
        bpy.ops.export_scene.ogre(filepath=f"{folder}{name}.mesh")
    place = {"directory": folder} if by_directory else {"filepath": f"{folder}a.mesh"}
    bpy.ops.import_scene.ogre(files=[{"name": "a.mesh"}, {"name": "b.mesh"}], **place)
    assert sorted(obj.name for obj in bpy.data.objects) == ["Rock", "a", "b"]


def test_the_folder_alone_names_no_file():
    with pytest.raises(RuntimeError, match="no file is named"):
        bpy.ops.export_scene.ogre(filepath="//")
