"""Meshes that name a vertex that they lack."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import io_ovmesh
from io_ovmesh.cli.main import main
from io_ovmesh.geometry.bad_indices import drop_bad_indices
from io_ovmesh.geometry.primitives import primitives
from io_ovmesh.model.mesh import Lod, Operation
from io_ovmesh.model.validation import validate_mesh
from support import samples


@pytest.fixture
def bad(tmp_path):
    return str(samples.write_spoilt(samples.quad(), tmp_path / "bad.mesh"))


def test_read_refuses_and_names_the_option(bad):
    with pytest.raises(io_ovmesh.OvmeshError, match=r"submesh 0: index 5 .*skip_bad_indices=True"):
        samples.read(bad)


def test_convert_refuses_with_advice_that_works(bad, tmp_path, capsys):
    assert main(["convert", bad]) == 1
    assert "--skip-bad-indices" in capsys.readouterr().err
    assert main(["convert", bad, "--skip-bad-indices"]) == 0
    assert samples.read(tmp_path / "bad.mesh.xml").submeshes[0].indices.tolist() == [0, 1, 2]


def test_ogre_loads_what_is_left(tmp_path, judge):
    mesh = samples.quad()
    mesh.edge_lists = []
    source = samples.write_spoilt(mesh, tmp_path / "bad.mesh")
    again = samples.rewritten(samples.read(source, skip_bad_indices=True), tmp_path / "good.mesh")
    assert len(again.edge_lists[0].triangles) == 1
    mesh.submeshes[0].indices = mesh.submeshes[0].indices[:3]
    samples.write(mesh, tmp_path / "wanted.mesh")
    assert judge.same(tmp_path / "wanted.mesh", tmp_path / "good.mesh") == []


def test_check_names_submesh_and_triangle(bad, capsys):
    assert main(["check", bad]) == 1
    assert "fault: an index is out of range in triangle 1 of submesh 0" in capsys.readouterr().out


def test_info_and_diff_read_the_rest_and_say_so(bad, capsys):
    for words in (["info", bad], ["diff", bad, bad]):
        assert main(words) == 0
        assert "triangle 1 of submesh 0 in bad.mesh" in capsys.readouterr().err


def test_a_level_loses_only_its_own(tmp_path):
    mesh = samples.quad()
    mesh.submeshes[0].indices = np.array([0, 1, 2], np.uint16)
    mesh.lods = [Lod(5, [np.array([0, 2, 3, 2, 1, 0], np.uint16)])]
    with pytest.warns(io_ovmesh.OvmeshWarning, match="triangle 0 of submesh 0 at LOD 1"):
        again = io_ovmesh.read(samples.write_spoilt(mesh, tmp_path / "a.mesh"), skip_bad_indices=True)
    assert again.submeshes[0].indices.tolist() == [0, 1, 2]
    assert again.lods[0].indices[0].tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    ("mesh", "good", "count"),
    [
        (samples.skinned(), 'vertexindex="5"', lambda mesh: len(mesh.submeshes[0].geometry.weights)),
        (samples.posed(), ' index="5"', lambda mesh: sum(len(pose.vertices) for pose in mesh.poses)),
    ],
    ids=["weights", "offsets"],
)
def test_weights_and_offsets_are_left_out_too(tmp_path, mesh, good, count):
    samples.write(mesh, path := tmp_path / "a.mesh.xml")
    path.write_text(path.read_text().replace(good, good.replace("5", "500")))
    assert count(samples.read(path, skip_bad_indices=True)) == count(mesh) - 2


@given(st.lists(st.integers(0, 5), min_size=1, max_size=12), st.sampled_from(list(Operation)))
def test_exactly_the_good_primitives_stay(indices, operation):
    mesh = samples.mesh_of(np.eye(4, 3), indices, operation)
    rows = primitives(mesh, mesh.submeshes[0]).tolist()
    drop_bad_indices(mesh, "", io_ovmesh.Report())
    validate_mesh(mesh)
    good = [row for row in rows if max(row) < 4]
    assert primitives(mesh, mesh.submeshes[0]).tolist() == (good or [[0, 0, 0]] * (max(indices) > 3))
