import io
import random
import struct

import numpy as np
import pytest

from io_ovmesh import OvmeshError, Report
from io_ovmesh.formats.ogre.codec import read_ogre, write_ogre
from io_ovmesh.model.options import WriteOptions
from io_ovmesh.model.skeleton import Bone, Skeleton
from support import samples
from support.samples import read, write

FIXTURES = {
    "1.100": (samples.everything, False, {}),
    "1.30 big": (samples.everything, False, {"version": "1.30", "byte_order": "big"}),
    "2.1": (samples.everything, False, {"version": "2.1", "qtangents": True, "half_floats": True}),
    "mesh xml": (samples.everything, True, {}),
    "skeleton": (samples.skeleton, False, {}),
    "skeleton xml": (samples.skeleton, True, {}),
}


def encoded(make, as_xml, options):
    file = io.BytesIO()
    write_ogre(file, make(), as_xml, WriteOptions(**options), Report())
    return file.getvalue()


def outcome(data):
    """`refused`, `warned` or `read`. Any other exception fails the test."""
    report = Report()
    try:
        asset = read_ogre(io.BytesIO(data), "utf-8", report)
        for as_xml in (False, True):
            write_ogre(io.BytesIO(), asset, as_xml, WriteOptions(), Report())
    except OvmeshError:
        return "refused"
    return "warned" if report else "read"


@pytest.mark.parametrize("name", FIXTURES)
def test_cut_files_are_refused(name):
    data = encoded(*FIXTURES[name]).rstrip(b"\n")
    cuts = random.Random(1).sample(range(len(data)), 300)
    unnoticed = [cut for cut in cuts if outcome(data[:cut]) == "read"]
    # Where a cut falls exactly between two top-level chunks of an old or skeleton file, what is left is a valid file.
    assert len(unnoticed) <= (0 if name in ("1.100", "2.1", "mesh xml", "skeleton xml") else 12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FIXTURES)
def test_changed_bytes_raise_nothing_but_our_error(name):
    data, chance = encoded(*FIXTURES[name]), random.Random(2)
    outcomes = set()
    for _ in range(150):
        damaged = bytearray(data)
        for _ in range(chance.randint(1, 4)):
            damaged[chance.randrange(len(data))] = chance.choice([0, 255, 127, 48, 45, chance.randrange(256)])
        outcomes.add(outcome(bytes(damaged)))
    assert "refused" in outcomes


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options", [{"target": "kenshi"}, {"version": "2.1", "qtangents": True}, {"vertex_layout": "engine"}]
)
def test_signalling_nans_pass_without_numpy_warnings(options):
    mesh = samples.quad()
    for element in mesh.submeshes[0].geometry.elements:
        element.values.view(np.uint32)[0, 0] = 0x7FA00000
    assert outcome(encoded(lambda: mesh, False, options)) == "read"


BOMB = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
GEOMETRY = (
    '<geometry><vertexbuffer positions="true"><vertex><position x="{}" y="0" z="0"/></vertex></vertexbuffer></geometry>'
)


def submesh_xml(content):
    return f"<mesh>\n<submeshes><submesh material='m'>\n{content}</submesh></submeshes></mesh>".encode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS"),
        (b"MeshVersionFormatted 2\nDimension 3\n", "not an Ogre mesh"),
        (b"\x00\x10[MeshSerializer_v1.00]\n", "v1.00"),
        (b"\x00\x10[MeshSerializer_v9.9]\n", r"unknown version.*v9\.9"),
        (b"\x00\x10[MeshSerializer_v1.100]\n", "byte 26.*cut short"),
        (b"<html></html>", "<html>"),
        (b"<mesh><nodes/></mesh>", "not an Ogre mesh"),
        (f'<!DOCTYPE mesh [<!ENTITY e0 "x">{BOMB}]><mesh a="&e11;"/>'.encode(), "[Ee]ntit"),
        (f'<!DOCTYPE mesh [<!ENTITY e0 "x">{BOMB}]><mesh>&e11;</mesh>'.encode(), "entities"),
        (b'<!DOCTYPE mesh [<!ENTITY x SYSTEM "other.txt">]><mesh>&x;</mesh>', "entities"),
        (b'<mesh><a/><b v1:="1"/></mesh>', "not well-formed"),
        (b"<mesh>" + b"<a>" * 5000, "line 1"),
        (submesh_xml(GEOMETRY.format("abc")), "line 3: x='abc'"),
        (submesh_xml('<faces><face v1="0" v2="0" v3="7"/></faces>' + GEOMETRY.format(0)), "submesh 0: index 2 is out"),
        (submesh_xml('<faces><face v1="-1" v2="0" v3="0"/></faces>' + GEOMETRY.format(0)), "line 3: v1='-1'"),
        (submesh_xml(GEOMETRY.format(0).replace("positions=", 'normals="1" positions=')), "lacks its <normal>"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_file_and_cause(tmp_path, content, message):
    (tmp_path / "bad.mesh").write_bytes(content)
    with pytest.raises(OvmeshError, match=rf"bad\.mesh: .*{message}"):
        read(tmp_path / "bad.mesh")


def test_a_huge_count_is_checked_before_anything_is_allocated(tmp_path):
    data = encoded(samples.quad, False, {}).replace(b"Stone\n\0" + struct.pack("<I", 6), b"Stone\n\0\xff\xff\xff\xff")
    (tmp_path / "a.mesh").write_bytes(data)
    with pytest.raises(OvmeshError, match=r"byte \d+: .*4,294,967,295 indices"):
        read(tmp_path / "a.mesh")


def test_a_bone_cycle_is_refused(tmp_path):
    data = encoded(samples.skeleton, False, {}) + struct.pack("<HIHH", 0x3000, 10, 0, 2)
    (tmp_path / "a.skeleton").write_bytes(data)
    with pytest.raises(OvmeshError, match=r"bone 'hip'.*cycle"):
        read(tmp_path / "a.skeleton")


def test_a_missing_file_and_a_folder(tmp_path):
    for path in (tmp_path / "none.mesh", tmp_path):
        with pytest.raises(OvmeshError, match=path.name):
            read(path)


def spoilt(change):
    mesh = samples.quad()
    change(mesh.submeshes[0])
    return mesh


@pytest.mark.parametrize(
    ("asset", "name", "options", "message"),
    [
        (spoilt(lambda s: setattr(s, "indices", np.array([0, 1, 9]))), "a.mesh", {}, "out of range"),
        (spoilt(lambda s: setattr(s, "material", "two\nlines")), "a.mesh", {}, "line break"),
        (spoilt(lambda s: setattr(s, "material", "bell\a")), "a.mesh.xml", {}, "control character"),
        (spoilt(lambda s: s.geometry.positions.fill(1e6)), "a.mesh", {"version": "2.1", "half_floats": True}, "half"),
        (samples.quad(), "a.skeleton", {}, r"written as \.mesh"),
        (samples.quad(), "a.mesh", {"version": "1.20"}, "choose from"),
        (Skeleton([Bone(str(number)) for number in range(257)]), "a.skeleton", {}, "257 bones"),
    ],
)
def test_a_refused_write_leaves_the_old_file(tmp_path, asset, name, options, message):
    (tmp_path / name).write_bytes(b"old")
    with pytest.raises(OvmeshError, match=message):
        write(asset, tmp_path / name, **options)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {name: b"old"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
@pytest.mark.parametrize("padding", [3, 70_000])
@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.mesh.xml", "<mesh><submeshes><submesh><faces>", '<face v1="x"/></faces></submesh></submeshes></mesh>'),
        ("a.skeleton.xml", "<skeleton><bones>", '<bone id="x" name="a"/></bones></skeleton>'),
        ("a.scene", "<scene><nodes><node>", '<position x="x" y="0" z="0"/></node></nodes></scene>'),
    ],
    ids=["mesh", "skeleton", "scene"],
)
def test_a_fault_in_long_xml_has_its_own_line(tmp_path, name, before, after, padding, encoding):
    filler = '<face v1="0" v2="0" v3="0"/>' if name == "a.mesh.xml" else "<!-- -->"
    lines = [before, *[filler] * padding, after.replace("/>", "/>\r\n\r\n")]
    (tmp_path / name).write_bytes("\r\n".join(lines).encode(encoding))
    with pytest.raises(OvmeshError, match=f"line {padding + 2}: .*is not a number"):
        read(tmp_path / name, name_encoding="gbk" if encoding == "gbk" else "utf-8")
