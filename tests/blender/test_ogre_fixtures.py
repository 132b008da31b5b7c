"""Blender's playback against Ogre's stored poses. No Ogre need be installed."""

import bpy
import pytest

from harness.playback import largest_gap
from support.objects import exported, imported
from support.ogre_fixtures import FOLDER, PLAYED, stored_poses


@pytest.mark.parametrize("suffix", ["", ".xml"])
@pytest.mark.parametrize("name", PLAYED)
def test_blender_plays_the_import_as_ogre_did(name, suffix):
    meta, poses = stored_poses(name)
    assert meta["animations"]
    assert largest_gap(imported(FOLDER / (name + suffix)), meta, poses) < 1e-5


@pytest.mark.parametrize("name", PLAYED)
def test_blender_plays_our_export_as_ogre_played_the_original(tmp_path, name):
    imported(FOLDER / name)
    exported(tmp_path / name)
    bpy.ops.wm.read_homefile(use_empty=True)
    assert largest_gap(imported(tmp_path / name), *stored_poses(name)) < 1e-5
