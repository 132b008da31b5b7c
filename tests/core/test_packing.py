import numpy as np
import pytest

import io_ovmesh
from io_ovmesh.cli.main import main
from io_ovmesh.model.mesh import Mesh, Submesh
from io_ovmesh.model.vertices import Storage, channel_name
from support import samples
from support.samples import read

BOTH = {"half_floats": True, "qtangents": True}


def sheet():
    geometry, indices = samples.sheet()
    return Mesh([Submesh("Rock", indices, geometry)])


def packed(mesh, path, **options):
    """The storage of each attribute, and the report."""
    report = io_ovmesh.Report()
    io_ovmesh.write(mesh, path, report=report, **BOTH | {"tangents": "PARITY"} | options)
    return {channel_name(e.channel): e.storage for e in read(path).submeshes[0].geometry.elements}, repr(report)


def test_a_still_mesh_gets_the_small_types_and_keeps_its_values(tmp_path):
    mesh = sheet()
    mesh.submeshes[0].geometry.uvs[0][:, 0] *= -1
    storages, report = packed(mesh, tmp_path / "a.mesh")
    assert storages == {
        "position": Storage.HALF,
        "uv0": Storage.HALF,
        "normal": Storage.PACKED,
        "tangent": Storage.PACKED,
    }
    assert "Ogre 14.3" in report
    full = samples.rewritten(mesh, tmp_path / "b.mesh", tangents="PARITY").submeshes[0].geometry
    small = read(tmp_path / "a.mesh").submeshes[0].geometry
    for name in ("positions", "normals", "tangents"):
        assert np.allclose(getattr(small, name), getattr(full, name), atol=2e-3)


def test_the_command_line_packs_without_adding_tangents(tmp_path):
    samples.write(sheet(), tmp_path / "a.mesh")
    assert main(["convert", str(tmp_path / "a.mesh"), str(tmp_path / "b.mesh"), "--pack-normals"]) == 0
    elements = read(tmp_path / "b.mesh").submeshes[0].geometry.elements
    assert [element.storage for element in elements] == [Storage.FLOAT, Storage.PACKED, Storage.FLOAT]


@pytest.mark.parametrize("make", [samples.skinned, samples.posed, samples.morphed])
def test_what_ogre_animates_stays_floats(tmp_path, make):
    storages, report = packed(make(), tmp_path / "a.mesh")
    assert (storages["position"], storages["normal"], storages["tangent"]) == (
        Storage.FLOAT,
        Storage.FLOAT,
        Storage.PACKED,
    )
    assert "Ogre animates" in report


def test_positions_and_uvs_stay_floats_where_halves_would_harm(tmp_path):
    assert packed(sheet(), tmp_path / "a.mesh", edge_lists="BUILD")[0]["position"] is Storage.FLOAT
    far = sheet()
    far.submeshes[0].geometry.positions += 1e5
    far.submeshes[0].geometry.uvs[0][:] += 50.01
    storages, report = packed(far, tmp_path / "a.mesh")
    assert (storages["position"], storages["uv0"], report.count("too coarse")) == (Storage.FLOAT, Storage.FLOAT, 2)


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("a.mesh", {"target": "kenshi"}, "does not know them"),
        ("a.mesh", {"version": "1.8"}, "cannot hold them"),
        ("a.mesh", {"target": "ogre-next", "version": "1.100"}, "version 2.1"),
        ("a.mesh", {"byte_order": "big"}, "big-endian"),
        ("a.mesh", {"vertex_layout": "engine"}, "engine layout"),
        ("a.mesh.xml", {}, "XML"),
    ],
)
def test_files_that_cannot_be_packed_get_floats_and_the_reason(tmp_path, name, options, reason):
    storages, report = packed(sheet(), tmp_path / name, **options)
    assert (set(storages.values()), reason in report) == ({Storage.FLOAT}, True)
