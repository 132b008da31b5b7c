"""An everyday export loads, plays and looks right in the engine of each target."""

import shutil

import bpy
import numpy as np
import pytest

from harness import playback
from io_ovmesh.blender.exporter.files import export_file
from io_ovmesh.model.choices import ClipFiles
from io_ovmesh.model.options import ExportOptions
from io_ovmesh.model.report import Report
from io_ovmesh.model.targets import TARGETS
from support import card
from support.judged_targets import each_target
from support.material_nodes import levels_of

pytestmark = [each_target(), pytest.mark.usefixtures("empty_scene")]


@pytest.fixture
def mesh(target, tmp_path):
    card.build(tilted=target == "OGRE_NEXT")  # The others can stretch only along the model's axes.
    path = tmp_path / "export" / "card.mesh"
    export_file(path, ExportOptions(target=target, scope="VISIBLE"), Report())
    return path


def with_clip_file(mesh, clip):
    """Torchlight loads such a file for each clip; to the bare engine it is the mesh's skeleton."""
    folder = shutil.copytree(mesh.parent, mesh.parent.with_name(clip))
    (folder / f"{clip}.skeleton").replace(folder / "card.skeleton")
    return folder / mesh.name


def test_it_loads_with_a_clean_log(engine, mesh):
    assert engine.load([mesh]) == {mesh: []}


def test_it_plays_as_in_blender(engine, target, mesh):
    has_clip_files = TARGETS[target].clip_files is ClipFiles.PER_CLIP
    gaps = {}
    for path in [with_clip_file(mesh, clip) for clip in card.BONE_CLIPS] if has_clip_files else [mesh]:
        meta, arrays = engine.dump(path)
        assert (meta["submeshes"], meta["lods"]) == (4, 3)
        assert np.allclose(arrays["0/colour"], card.VERTEX_COLOUR)
        for clip, times in meta["animations"].items():
            gaps[clip] = playback.largest_gap(bpy.data.objects["Card"], meta | {"animations": {clip: times}}, arrays)
    # Ogre-Next's format holds no poses.
    assert set(gaps) == {*card.BONE_CLIPS, *([] if target == "OGRE_NEXT" else [card.SHAPE_CLIP])}
    assert {clip: gap for clip, gap in gaps.items() if not gap < 0.001} == {}


def pixel_at(picture, column, row):
    """The middle of a square, as the judges' camera sees it."""
    towards_camera = np.array([0.5, 0.35, 1.15])
    camera = np.array([card.WIDTH, card.HEIGHT, 0]) / 2 + towards_camera * 1.1 * np.hypot(card.WIDTH, card.HEIGHT)
    back = towards_camera / np.linalg.norm(towards_camera)
    right = np.cross([0, 1, 0], back) / np.hypot(back[0], back[2])
    x, y, z = np.array([right, np.cross(back, right), back]) @ ([column + 0.5, row + 0.5, 0] - camera)
    across, up = (np.array([x, y]) / -z / np.tan(np.pi / 8) + 1) / 2 * len(picture)
    return picture[len(picture) - int(up), int(across), :3]


def test_it_is_drawn_in_its_colours(engine, mesh, tmp_path):
    assert engine.render(mesh, tmp_path / "picture.png") == []
    picture = levels_of(tmp_path / "picture.png")
    drawn = np.array([pixel_at(picture, *square) for square in card.COLOURS])
    colours = np.array(list(card.COLOURS.values()))
    # The judges' lights are not equally strong, which dims all squares alike.
    brightness = np.median(drawn / colours)
    assert 0.5 < brightness < 1.25
    np.testing.assert_allclose(drawn / brightness, colours, atol=8)
