"""Our reader and writer against files that Ogre's tools wrote. No Ogre need be installed."""

import struct

import numpy as np
import pytest

from io_ovmesh.geometry.comparison import differences
from support import samples
from support.ogre_fixtures import FOLDER, MODELS, UPGRADED
from support.samples import read, rewritten, write

SOURCES = (
    {name: source for name, (source, *_) in UPGRADED.items()}
    | {name + suffix: name for name in MODELS for suffix in ("", ".xml")}
    | {"leg-big.skeleton": "leg.skeleton"}
)
ROCKS = [name for name, (source, *_) in UPGRADED.items() if source == "rock.mesh"]


def sample_of(name):
    sample = MODELS[SOURCES[name]]()
    if name.startswith(("rock-1.30", "rock-1.40")):
        sample.lods = []  # The upgrader leaves them out of these versions, and says so.
    return sample


@pytest.mark.parametrize("name", SOURCES)
def test_we_read_the_values_that_ogre_wrote(name):
    assert differences(sample_of(name), read(FOLDER / name)) == []


@pytest.mark.parametrize("name", UPGRADED)
def test_we_read_the_version_and_byte_order(name):
    mesh = read(FOLDER / name)
    assert (mesh.version, mesh.byte_order) == UPGRADED[name][1:]


@pytest.mark.parametrize("name", [name for name in SOURCES if name.endswith(".mesh")])
def test_we_write_ogres_bytes_again(tmp_path, name):
    write(read(FOLDER / name), tmp_path / name)
    assert (tmp_path / name).read_bytes() == (FOLDER / name).read_bytes()


@pytest.mark.parametrize("name", [name for name in UPGRADED if name not in ROCKS])
def test_we_write_ogres_bytes_from_the_sample(tmp_path, name):
    source, version, order = UPGRADED[name]
    write(MODELS[source](), tmp_path / name, version=version, byte_order=order)
    assert (tmp_path / name).read_bytes() == (FOLDER / name).read_bytes()


@pytest.mark.parametrize("name", ["leg.skeleton", "leg-big.skeleton"])
def test_we_write_ogres_bytes_for_bones(tmp_path, name):
    # The clips differ: Ogre leaves out the scale key by key, and we track by track.
    skeleton = read(FOLDER / name)
    skeleton.clips = []
    write(skeleton, tmp_path / name)
    assert (FOLDER / name).read_bytes().startswith((tmp_path / name).read_bytes())


@pytest.mark.parametrize("name", ROCKS)
def test_we_build_ogres_edge_lists(tmp_path, name):
    def neighbours(mesh):
        # Ogre lists the edges in another order.
        return [sorted(np.sort(level.groups[0].edges["triangles"]).tolist()) for level in mesh.edge_lists]

    theirs = read(FOLDER / name)
    ours = rewritten(sample_of(name), tmp_path / name, version=theirs.version, edge_lists="build")
    assert [len(level.triangles) for level in theirs.edge_lists] == [18, 8, 2][: 1 + len(ours.lods)]
    assert neighbours(ours) == neighbours(theirs)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("version", "stored_v"), [("1.10", 0.75), ("1.20", 0.25)])
def test_we_read_the_versions_that_no_tool_writes(tmp_path, version, stored_v, order):
    def pack(form, *values):
        return struct.pack(order + form, *values)

    def chunk(number, *parts):
        return pack("HI", number, 6 + sum(map(len, parts))) + b"".join(parts)

    positions = [(0, 0, 0), (1, 0, 0), (0, 2, 0)]
    geometry = chunk(
        0x5000,
        pack("I9f", 3, *np.ravel(positions)),
        chunk(0x5100, pack("9f", *(0, 0, 1) * 3)),
        chunk(0x5200, pack("3I", *[0xFF0033FF] * 3)),
        chunk(0x5300, pack("H6f", 2, *(0.5, stored_v) * 3)),
    )
    submesh = chunk(0x4000, b"Stone\n", pack("?I?3H", False, 3, False, 0, 1, 2), geometry)
    content = chunk(0x3000, b"\0", submesh, chunk(0x2201, chunk(0x2202, pack("H", 0), b"top\n")))
    (tmp_path / "a.mesh").write_bytes(pack("H", 0x1000) + f"[MeshSerializer_v{version}]\n".encode() + content)
    expected = samples.mesh_of(
        positions, [0, 1, 2], normal=[(0, 0, 1)] * 3, colour=[(1, 0.2, 0, 1)] * 3, uv=[(0.5, 0.25)] * 3
    )
    expected.submeshes[0].name = "top"
    mesh = read(tmp_path / "a.mesh")
    assert mesh.version == version
    assert differences(expected, mesh) == []
