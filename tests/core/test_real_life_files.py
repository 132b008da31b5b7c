"""Files as people have them give what a clean one gives."""

import re
import struct

import pytest

import io_ovmesh
from io_ovmesh.formats.common import xml_input
from io_ovmesh.geometry.comparison import differences
from support import samples
from support.equality import assert_equal
from support.samples import read, write


def reversed_attributes(text):
    def turned(match):
        return f"<{match[1]} " + " ".join(reversed(re.findall(r'\w+="[^"]*"', match[2])))

    return re.sub(r'<([a-z_]+) ((?:\w+="[^"]*" ?)+)', turned, text)


def without_declaration(text):
    return text.partition("\n")[2]


VARIANTS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("UTF-8", "UTF-16").encode("utf-16"),
    "UTF-16 that says UTF-8": lambda text: text.encode("utf-16"),
    "UTF-16 big-endian": lambda text: ("\ufeff" + without_declaration(text)).encode("utf-16-be"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "comments": lambda text: text.replace(">\n", "><!-- note -->\n").replace("<position", "<!--x--><position").encode(),
    "attribute order": lambda text: reversed_attributes(text).encode(),
    "True": lambda text: text.replace('"true"', '"True"').replace('"false"', '"False"').encode(),
    "1": lambda text: text.replace('"true"', '"1"').replace('"false"', '"0"').encode(),
    "decimal commas": lambda text: re.sub(r"(\d)\.(\d)", r"\1,\2", without_declaration(text)).encode(),
    "wrong counts": lambda text: re.sub(r'(count|numfaces)="\d+"', r'\1="999999999"', text).encode(),
    "no ids": lambda text: re.sub(r' id="\d+"', "", text).encode(),
    "DTD": lambda text: ('<!DOCTYPE mesh SYSTEM "ogremeshxml.dtd">' + without_declaration(text)).encode(),
    "blank first line": lambda text: ("\n  " + text).encode(),
    "one line": lambda text: re.sub(r">\s+<", "><", text).encode(),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(("make", "name"), [(samples.everything, "a.mesh.xml"), (samples.skeleton, "a.skeleton.xml")])
def test_xml_variants(tmp_path, variant, make, name):
    path = tmp_path / name
    clean = samples.rewritten(make(), path)
    path.write_bytes(VARIANTS[variant](path.read_text()))
    assert_equal(clean, read(path))


@pytest.mark.parametrize("block_size", [7, 61, 500])
def test_xml_reads_alike_wherever_its_blocks_end(tmp_path, monkeypatch, block_size):
    clean = samples.rewritten(samples.everything(), tmp_path / "a.mesh.xml")
    monkeypatch.setattr(xml_input, "BLOCK_SIZE", block_size)
    assert_equal(clean, read(tmp_path / "a.mesh.xml"))


def test_xml_with_undeclared_legacy_names_needs_their_encoding(tmp_path):
    path = tmp_path / "a.mesh.xml"
    write(samples.quad(), path)
    path.write_bytes(without_declaration(path.read_text()).replace("Stone", "Камень").encode("cp1251"))
    with pytest.raises(io_ovmesh.OvmeshError, match="name_encoding"):
        read(path)
    assert read(path, name_encoding="cp1251").submeshes[0].material == "Камень"


@pytest.mark.parametrize("length", [0, 6, 50, 0x7FFFFFFF])
def test_stored_lengths_do_not_matter(tmp_path, length):
    clean = samples.rewritten(samples.quad(), tmp_path / "a.mesh")
    data = bytearray((tmp_path / "a.mesh").read_bytes())
    mesh = data.index(b"\n") + 1
    for start in (mesh, mesh + 7, data.index(b"\x00\x50", mesh + 13)):
        struct.pack_into("<I", data, start + 2, length)
    (tmp_path / "b.mesh").write_bytes(data)
    assert_equal(clean, read(tmp_path / "b.mesh"))


@pytest.mark.parametrize(("tail", "said"), [(b"\n", False), (bytes(40), False), (b"made with a tool", True)])
def test_trailing_bytes(tmp_path, tail, said):
    path, report = tmp_path / "a.mesh", io_ovmesh.Report()
    clean = samples.rewritten(samples.quad(), path)
    path.write_bytes(path.read_bytes() + tail)
    assert_equal(clean, io_ovmesh.read(path, report=report))
    assert bool(report) == said


def test_an_unknown_chunk_is_named_and_what_follows_is_kept(tmp_path):
    path, report = tmp_path / "a.mesh", io_ovmesh.Report()
    clean = samples.rewritten(samples.skinned(), path)
    weight = struct.pack("<HI", 0x4100, 16)
    path.write_bytes(path.read_bytes().replace(weight, struct.pack("<HI", 0x7777, 9) + b"abc" + weight, 1))
    assert_equal(clean, io_ovmesh.read(path, report=report))
    assert [notice.subject for notice in report] == ["0x7777"]


def test_upper_case_spaces_and_any_script_in_paths(tmp_path):
    path = tmp_path / "мои модели" / "机器人 ROBOT.MESH"
    assert not differences(samples.quad(), samples.rewritten(samples.quad(), path))
