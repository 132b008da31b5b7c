"""A mesh with a bad index imports, wherever it is named."""

import bpy
import pytest

from io_ovmesh.blender.preview.from_file import FilePreview
from io_ovmesh.blender.preview.options import FileOptions
from io_ovmesh.model.mesh import Lod
from support import objects, samples

NOTE = "triangle 1 of submesh 0 in bad.mesh"


@pytest.fixture
def folder(tmp_path):
    samples.write_spoilt(samples.quad(), tmp_path / "bad.mesh")
    near = samples.quad()
    near.lods = [Lod(10, mesh_name="bad.mesh")]
    samples.write(near, tmp_path / "near.mesh")
    (tmp_path / "a.scene").write_text(
        '<scene><nodes><node name="n"><entity meshFile="bad.mesh"/></node></nodes></scene>'
    )
    return tmp_path


@pytest.mark.parametrize(("name", "faces"), [("bad.mesh", [1]), ("a.scene", [1]), ("near.mesh", [2, 1])])
def test_the_other_triangles_are_imported(folder, name, faces):
    objects.imported(folder / name)
    assert [len(mesh.polygons) for mesh in bpy.data.meshes] == faces
    assert NOTE in objects.last_report()


def test_the_preview_draws_the_others(folder):
    content = FilePreview(folder / "bad.mesh", FileOptions()).content
    assert len(content.parts[0].indices) == 3
    assert NOTE in content.warnings[0]
