"""The real engine and real files as judges."""

import numpy as np
import pytest

from io_ovmesh import Mesh, OvmeshError
from io_ovmesh.geometry.comparison import differences
from io_ovmesh.geometry.edge_lists import build_edge_lists
from io_ovmesh.model.vertices import Element, Semantic, Storage
from support import samples
from support.corpus import encoding_of, ogre_files
from support.equality import assert_equal
from support.samples import read, rewritten, write


def coloured():
    mesh = samples.with_levels()
    colours = samples.floats(np.arange(64).reshape(16, 4) * 4 / 255)
    mesh.submeshes[0].geometry.elements.append(Element(Semantic.COLOUR, colours, storage=Storage.COLOUR_ARGB))
    return mesh


MAKERS = (coloured, samples.skinned, samples.posed, samples.morphed)


def test_ogre_plays_every_version_and_byte_order_alike(judge, tmp_path):
    pairs = []
    for make in MAKERS:
        reference = samples.write_rig(tmp_path / make.__name__, make())
        for version in samples.VERSIONS[:-1]:
            for order in ("little", "big"):
                folder = reference.parent / f"{version}-{order}"
                write(make(), folder / "leg.mesh", version=version, byte_order=order, edge_lists="build")
                write(samples.skeleton(), folder / "leg.skeleton", version=version, byte_order=order)
                pairs.append((folder / "leg.mesh", reference))
    assert judge.pairs(pairs) == {}


def test_ogre_sees_the_values_that_we_meant(judge, tmp_path):
    mesh = coloured()
    write(mesh, tmp_path / "a.mesh")
    dumped = judge.dump(tmp_path / "a.mesh")[1]
    geometry, triangles = mesh.submeshes[0].geometry, mesh.submeshes[0].indices.reshape(-1, 3)
    for name, values in (("position", geometry.positions), ("colour", geometry.colours), ("uv0", geometry.uvs[0])):
        assert np.allclose(dumped[f"0/{name}"], values[triangles], atol=1e-7)


@pytest.mark.parametrize("make", [*MAKERS, samples.skeleton])
def test_ogres_converter_and_we_read_each_others_xml(ogre_converter, tmp_path, make):
    name = "leg.skeleton" if make is samples.skeleton else "a.mesh"
    write(samples.skeleton(), tmp_path / "leg.skeleton")
    write(make(), tmp_path / f"{name}.xml")
    ogre_converter(tmp_path / f"{name}.xml", tmp_path / f"theirs-{name}")
    assert differences(make(), read(tmp_path / f"theirs-{name}")) == []
    write(make(), tmp_path / name)
    ogre_converter(tmp_path / name, tmp_path / f"theirs-{name}.xml")
    assert differences(make(), read(tmp_path / f"theirs-{name}.xml")) == []


@pytest.mark.slow
def test_every_real_file_survives_binary_and_xml(corpus, tmp_path):
    for path in ogre_files(corpus, "*"):
        encoding = {"name_encoding": encoding_of(path)}
        asset = read(path, **encoding)
        name = "a.mesh" if isinstance(asset, Mesh) else "a.skeleton"
        for output in (tmp_path / name, tmp_path / f"{name}.xml"):
            write(asset, output, **encoding)
            again = read(output, **encoding)
            if asset.version and again.version == asset.version:
                assert_equal(asset, again, place=str(path))
            else:
                assert differences(asset, again) == [], path


def test_version_1_00_is_refused_by_name(corpus):
    with pytest.raises(OvmeshError, match=r"v1\.00"):
        read(corpus / "attic-v1.00" / "cube.mesh")


@pytest.mark.slow
def test_ogre_finds_real_meshes_the_same_after_xml(corpus, judge, tmp_path):
    pairs = []
    for number, path in enumerate(ogre_files(corpus, ".mesh")):
        mesh, folder, encoding = read(path, name_encoding=encoding_of(path)), tmp_path / str(number), encoding_of(path)
        if mesh.version.startswith("2.1") or (
            mesh.clips and path.stem.startswith("morph") and "normals" not in path.stem
        ):
            continue  # Ogre 14 cannot play the original.
        write(rewritten(mesh, folder / "a.mesh.xml"), folder / path.name, name_encoding=encoding)
        for name in filter(None, [mesh.skeleton_link, *(lod.mesh_name for lod in mesh.lods)]):
            if path.with_name(name).exists():
                write(rewritten(read(path.with_name(name)), folder / f"{name}.xml"), folder / name)
        pairs.append((path, folder / path.name))
    assert len(pairs) > 180
    assert judge.pairs(pairs) == {}


def test_ogre_next_files_are_rewritten_byte_for_byte_but_for_wrong_lengths(corpus, tmp_path):
    rows = [line.split("\t") for line in (corpus / "index.tsv").read_text().splitlines()]
    files = {corpus / row[0]: "wrong-len" in row[5] for row in rows if "v2.1 R2" in row[2]}
    assert len(files) > 20
    for path, has_wrong_lengths in files.items():
        write(read(path), tmp_path / "a.mesh")
        ours, theirs = (np.frombuffer(file.read_bytes(), np.uint8) for file in (tmp_path / "a.mesh", path))
        assert len(ours) == len(theirs), path
        assert (ours != theirs).sum() <= (40 if has_wrong_lengths else 0), path


@pytest.mark.parametrize("name", ["ninja", "cube", "razor"])
def test_our_edge_lists_are_ogres(corpus, name):
    mesh = read(corpus / "ogre" / f"{name}.mesh")
    (ours,), (theirs,) = build_edge_lists(mesh), mesh.edge_lists
    assert ours.closed == theirs.closed
    assert np.array_equal(ours.triangles["vertices"], theirs.triangles["vertices"])
    for our_group, their_group in zip(ours.groups, theirs.groups, strict=True):
        assert our_group.triangle_range == their_group.triangle_range
        assert our_group.edges["open"].sum() == their_group.edges["open"].sum()
        # Ogre's releases list the edges in different orders.
        neighbours = [sorted(np.sort(group.edges["triangles"]).tolist()) for group in (our_group, their_group)]
        assert neighbours[0] == neighbours[1]


def test_a_morph_plays_after_ogres_converter(tmp_path, judge, ogre_converter):
    for name in ("ours.mesh", "a.mesh.xml"):
        samples.write(samples.morphed(), tmp_path / name)
    ogre_converter(tmp_path / "a.mesh.xml", tmp_path / "a.mesh")
    assert judge.same(tmp_path / "ours.mesh", tmp_path / "a.mesh") == []
