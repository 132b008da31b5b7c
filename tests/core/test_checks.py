"""The rules of `ovmesh check`, through the Python API."""

import numpy as np
import pytest

import io_ovmesh
from io_ovmesh.model.material import Texture
from io_ovmesh.textures.convert import TextureConverter
from support import samples
from support.materials import put, script


def test_a_file_is_checked_with_what_it_links_to(tmp_path):
    path = samples.write_rig(tmp_path / "mod")
    put(tmp_path / "far/away/skin.material", script("Skin"))
    assert io_ovmesh.check(path, search_folders=str(tmp_path / "far")) == []
    path.with_suffix(".skeleton").unlink()
    for asset in (path, io_ovmesh.read(path)):
        assert ["leg.skeleton" in issue.problem for issue in io_ovmesh.check(asset) if issue.is_fault] == [True]


def test_an_asset_of_no_file_is_checked_by_itself():
    mesh = samples.skinned()
    assert io_ovmesh.check(mesh) == []
    next(iter(mesh.geometries().values())).positions[0, 0] = np.inf
    assert "1 values are NaN or infinite" in io_ovmesh.check(mesh)[0].problem


def test_a_normal_of_strength_two_leans_as_in_blender():
    converter = TextureConverter(lambda _: np.array([[[0.8, 0.5, 0.9, 1]]], np.float32))
    x, _, z = converter.apply_normal_strength(Texture("bumps.png"), 2)[0, 0] * 2 - 1
    assert np.degrees(np.arctan2(x, z)) == pytest.approx(56.3, abs=0.1)
