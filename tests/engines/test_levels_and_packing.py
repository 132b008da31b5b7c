"""Generated levels and packed vertices load in the engine of each target, which draws the mesh as it was."""

import numpy as np
import pytest

from harness.playback import shown_positions
from io_ovmesh.blender.exporter.files import export_file
from io_ovmesh.model.options import ExportOptions
from io_ovmesh.model.report import Report
from support import objects
from support.judged_targets import each_target
from support.scenes import farthest

pytestmark = [each_target(), pytest.mark.usefixtures("empty_scene")]


def test_levels_and_packed_vertices_load_with_a_clean_log(engine, target, tmp_path):
    head = objects.add("monkey")
    head.data.shade_smooth()
    for name in ("Skin", "Speck"):
        head.data.materials.append(objects.textured_material(name))
    # The lower levels may lose this material.
    min(head.data.polygons, key=lambda face: face.area).material_index = 1
    plain, packed = tmp_path / "plain.mesh", tmp_path / "packed.mesh"
    export_file(plain, ExportOptions(target=target, generated_lods=3, edge_lists="BUILD"), Report())
    export_file(packed, ExportOptions(target=target, generated_lods=3, half_floats=True, qtangents=True), Report())
    assert engine.load([plain]) | engine.load([packed]) == {plain: [], packed: []}
    meta, arrays = engine.dump(packed)
    assert (meta["submeshes"], meta["lods"]) == (2, 4)
    points = np.concatenate([arrays[f"{number}/position"][..., :3].reshape(-1, 3) for number in range(2)])
    assert farthest(points, shown_positions([head])) < 2e-3
