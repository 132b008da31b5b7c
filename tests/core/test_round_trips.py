import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import io_ovmesh
from io_ovmesh.formats.ogre import element_types
from io_ovmesh.geometry.comparison import differences
from io_ovmesh.model.animation import BaseKey
from io_ovmesh.model.vertices import Element, Semantic, Storage
from support import samples, strategies
from support.equality import assert_equal
from support.samples import read, rewritten, write

FORM = ("version", "byte_order", "bounds")
byte_orders = st.sampled_from(["little", "big"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips")


@given(strategies.meshes(), st.sampled_from(samples.VERSIONS[:-1]), byte_orders)
def test_any_mesh_survives_every_ogre_1_version(folder, mesh, version, byte_order):
    again = rewritten(mesh, folder / "a.mesh", version=version, byte_order=byte_order)
    assert (again.version, again.byte_order) == (version, byte_order)
    assert_equal(mesh, again, ignore=(*FORM, "lod_strategy"))


@given(strategies.meshes(animated=False), byte_orders)
def test_any_mesh_survives_ogre_next(folder, mesh, byte_order):
    mesh.skeleton_link = mesh.skeleton_link or "a.skeleton"  # It takes no weights without one.
    assert not differences(mesh, rewritten(mesh, folder / "a.mesh", version="2.1", byte_order=byte_order))


@given(strategies.meshes())
def test_any_mesh_survives_xml_to_the_bit(folder, mesh):
    again = rewritten(mesh, folder / "a.mesh.xml")
    for geometry in again.geometries().values():
        geometry.elements.sort(key=lambda element: element.channel)
    assert_equal(mesh, again, ignore=FORM)


@given(strategies.skeletons(), st.sampled_from(["1.40", "1.100"]), byte_orders)
def test_any_skeleton_survives_binary(folder, skeleton, version, byte_order):
    again = rewritten(skeleton, folder / "a.skeleton", version=version, byte_order=byte_order)
    assert again.version == {"1.40": "1.10", "1.100": "1.80"}[version]
    assert_equal(skeleton, again, ignore=FORM)


@given(strategies.skeletons())
def test_any_skeleton_survives_xml_to_the_bit(folder, skeleton):
    assert_equal(skeleton, rewritten(skeleton, folder / "a.skeleton.xml"), ignore=FORM)


@pytest.mark.parametrize("byte_order", ["little", "big"])
def test_every_chunk_comes_back(tmp_path, byte_order):
    first = rewritten(samples.everything(), tmp_path / "a.mesh", byte_order=byte_order)
    assert not differences(samples.everything(), first)
    assert [level.triangles is None for level in first.edge_lists] == [False, False, True]
    write(first, tmp_path / "b.mesh")
    assert (tmp_path / "a.mesh").read_bytes() == (tmp_path / "b.mesh").read_bytes()
    assert not differences(first, rewritten(first, tmp_path / "a.mesh.xml"))


@pytest.mark.parametrize("kind", {**element_types.OGRE_14_TYPES}.values(), ids=str)
@pytest.mark.parametrize("prefix", "<>")
def test_every_element_type_gives_its_bytes_back(kind, prefix):
    raw = np.random.default_rng(1).integers(0, 256, (200, element_types.size_of(kind)), np.uint8)
    values = element_types.decode(raw, 0, kind, prefix)
    numbers = np.isfinite(values).all(axis=1)
    assert np.array_equal(element_types.encode(values, kind[0], prefix)[numbers], raw[numbers])


@pytest.mark.parametrize(
    ("storage", "raw", "values"),
    [
        (Storage.COLOUR_ARGB, bytes([255, 0, 51, 102]), (0.2, 0, 1, 0.4)),
        (Storage.COLOUR_ABGR, bytes([255, 0, 51, 102]), (1, 0, 0.2, 0.4)),
        (Storage.PACKED, struct.pack("<I", 511 | 513 << 10 | 3 << 30), (1, -1, 0, -1)),
    ],
)
def test_known_bytes_have_known_values(storage, raw, values):
    decoded = element_types.decode(np.frombuffer(raw, np.uint8)[None], 0, (storage, 4), "<")
    assert decoded[0] == pytest.approx(values)


def test_old_versions_get_only_types_that_they_know(tmp_path):
    mesh = samples.quad()
    geometry = mesh.submeshes[0].geometry
    geometry.elements[0].storage = Storage.HALF
    geometry.elements.append(Element(Semantic.COLOUR, np.full((4, 4), 0.2, np.float32), storage=Storage.UBYTE_NORM))
    assert "position" in write(mesh, tmp_path / "a.mesh", version="1.8")
    stored = [element.storage for element in read(tmp_path / "a.mesh").submeshes[0].geometry.elements]
    assert stored == [Storage.FLOAT, Storage.FLOAT, Storage.FLOAT, Storage.COLOUR_ABGR]


def test_what_a_version_cannot_hold_is_named(tmp_path):
    lost = write(samples.everything(), tmp_path / "a.mesh", version="2.1")
    for what in ("poses", "morph animations", "manual levels", "texture aliases", "extreme points"):
        assert what in lost
    lost = write(samples.everything(), tmp_path / "a.mesh", version="1.40")
    for what in ("normals in poses", "base keys", "manual and generated"):
        assert what in lost


def test_a_base_key_is_applied_for_the_skeleton_version_without_them(tmp_path):
    skeleton = samples.skeleton()
    skeleton.clips[1].base_key = BaseKey("", 0.2)
    assert rewritten(skeleton, tmp_path / "a.skeleton").clips[1].base_key == BaseKey("", pytest.approx(0.2))
    old = rewritten(skeleton, tmp_path / "a.skeleton", version="1.40")
    assert old.clips[1].tracks[0].translations[0] == pytest.approx([0, -1, -0.3])


def test_halves_and_qtangents(tmp_path):
    mesh = samples.quad()
    mesh.submeshes[0].geometry.uvs[0][:, 0] *= -1
    geometry = (
        rewritten(mesh, tmp_path / "a.mesh", version="2.1", half_floats=True, qtangents=True).submeshes[0].geometry
    )
    assert {element.storage for element in geometry.elements} == {Storage.HALF, Storage.QTANGENT}
    assert geometry.normals[0] == pytest.approx([0, 0, 1], abs=1e-3)
    assert geometry.tangents[0] == pytest.approx([-1, 0, 0, -1], abs=1e-3)


@pytest.mark.parametrize(("name", "numbers"), [("a.mesh.xml", [2]), ("a.mesh", [0, 1, 2])])
def test_uv_sets_keep_their_numbers_across_a_gap(tmp_path, name, numbers):
    mesh = samples.quad()
    mesh.submeshes[0].geometry.elements[2].index = 2
    geometry = rewritten(mesh, tmp_path / name, version="2.1").submeshes[0].geometry
    assert [element.index for element in geometry.elements if element.semantic is Semantic.UV] == numbers
    assert geometry.values((Semantic.UV, 2))[0].tolist() == [0, 1]


def test_as_a_target_1_10_means_1_100(tmp_path):
    assert rewritten(samples.quad(), tmp_path / "a.mesh", version="1.10").version == "1.100"
    for version in ("1.10", "1.80"):
        assert rewritten(samples.skeleton(), tmp_path / "a.skeleton", version=version).version == version


@pytest.mark.parametrize("version", ["1.100", "2.1"])
def test_bounds_follow_edited_arrays(tmp_path, version):
    mesh = rewritten(samples.quad(), tmp_path / "a.mesh", version=version)
    mesh.submeshes[0].geometry.positions *= 3
    bounds = rewritten(mesh, tmp_path / "b.mesh").bounds
    assert (bounds.maximum, bounds.radius) == ((3, 3, 0), pytest.approx(18**0.5))


def test_edge_lists_follow_edited_arrays(tmp_path):
    mesh = rewritten(samples.quad(), tmp_path / "a.mesh", edge_lists="build")
    assert mesh.edge_lists[0].groups[0].edges["open"].tolist() == [1, 1, 0, 1, 1]
    mesh.submeshes[0].indices = mesh.submeshes[0].indices[:3]
    assert len(rewritten(mesh, tmp_path / "b.mesh").edge_lists[0].triangles) == 1


@pytest.mark.parametrize(("encoding", "name"), [("gbk", "石头材质"), ("cp1251", "Материал"), ("latin-1", "Größe")])
def test_names_in_other_encodings(tmp_path, encoding, name):
    mesh = samples.quad()
    mesh.submeshes[0].material = name
    write(mesh, tmp_path / "a.mesh", name_encoding=encoding)
    assert read(tmp_path / "a.mesh", name_encoding=encoding).submeshes[0].material == name
    with pytest.warns(io_ovmesh.OvmeshWarning, match="name_encoding"):
        undecoded = io_ovmesh.read(tmp_path / "a.mesh")
    write(undecoded, tmp_path / "b.mesh")
    assert (tmp_path / "a.mesh").read_bytes() == (tmp_path / "b.mesh").read_bytes()
    with pytest.raises(io_ovmesh.OvmeshError, match="name_encoding"):
        write(undecoded, tmp_path / "b.mesh.xml")


@pytest.mark.parametrize(
    ("target", "version", "channels"),
    [("kenshi", "1.100", {"BINORMAL", "TANGENT"}), ("torchlight", "1.40", set()), ("ogre-next", "2.1", {"TANGENT"})],
)
def test_targets(tmp_path, target, version, channels):
    mesh = samples.quad()
    mesh.shared_geometry, mesh.submeshes[0].geometry = mesh.submeshes[0].geometry, None
    again = rewritten(mesh, tmp_path / "a.mesh", target=target)
    assert (again.version, again.shared_geometry) == (version, None)
    assert {e.semantic.name for e in again.submeshes[0].geometry.elements} == {"POSITION", "NORMAL", "UV", *channels}


def test_reprs_are_short_and_say_what_is_there():
    assert repr(samples.skinned()) == "Mesh(16 vertices, materials ['Skin'], skeleton 'leg.skeleton')"
    assert repr(samples.skeleton()) == "Skeleton(4 bones, clips ['Bend', 'Hop'])"
